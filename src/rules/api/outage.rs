//! The periods in which the API did not answer its clients. Every kubelet and every leader calls it every few seconds,
//! so their failed heartbeats are a probe that the cluster runs on itself.

use super::fault::{self, Fault, Why};
use crate::rules::prelude::*;

/// A failed heartbeat is retried within seconds, but one that hangs is silent for most of a minute.
const SAME_OUTAGE: Span = Span::seconds(75);
/// A load balancer takes a few seconds to drop a server, and the controller manager rides out about as many.
const SHORTEST: Span = Span::seconds(10);
const RETRIED: Span = Span::seconds(5);
/// The API server gives a write 34 s.
const LONGEST_WRITE: Span = Span::seconds(35);
/// A kubelet renews every 10 s and waits 10 s for the answer.
const KUBELETS_NOTICE: Span = Span::seconds(25);

/// Clients at the edges of an outage may fail a little longer than the API is down.
const MOST_PERCENT: i64 = 75;

/// A source, its node and its pod.
type Client<'a> = (&'a str, &'a str, Option<ObjectRef>);

#[derive(Clone)]
pub struct FailedCall<'a> {
    pub signal: Signal<'a>,
    pub fault: Fault,
}

/// Its failures are in order of time, and there are some.
pub struct Outage<'a> {
    pub failures: Vec<FailedCall<'a>>,
    pub start: Time,
    pub end: Time,
    /// What the API stored meanwhile, each with its kind as the reason. With any, only some clients were cut off.
    pub served: Vec<Sighting<'a>>,
}

pub fn all(case: &Case) -> Vec<Outage<'_>> {
    let signals = ["node-heartbeat-failed", "leader-lease-call-failed"].map(|signature| case.signals(signature));
    let failures = signals.into_iter().kmerge_by(|a, b| a.at < b.at).filter_map(|signal| {
        let error = signal.get("error");
        let fault = Fault::of(case, error).filter(Fault::is_no_answer)?;
        let is_witness = signal.is_timed() && (!fault::is_local(error) || servers(case).nth(1).is_none());
        is_witness.then_some(FailedCall { signal, fault })
    });
    let failures = failures.collect_vec();
    let (writes, births) = (LazyCell::new(|| writes(case)), LazyCell::new(|| births(case)));
    let outages = episodes(&failures, SAME_OUTAGE, |failure| failure.signal).filter_map(Outage::of);
    let outages = outages.filter(|outage| outage.end - outage.start >= SHORTEST && outage.is_general(case));
    let is_first_start =
        |outage: &Outage| births.iter().any(|at| (outage.start..=outage.end + SAME_OUTAGE).contains(at));
    outages.filter(|outage| !is_first_start(outage)).map(|outage| outage.beside(&writes)).collect()
}

/// When the API stored new pods and Events, in order. It stamps them itself.
fn writes(case: &Case) -> Vec<Sighting<'_>> {
    let pods = case.unparsed_objects(kind::POD).into_iter().map(|pod| (kind::POD, pod.created(), pod.place()));
    let events = case.events().map(|event| (kind::EVENT, event.fields().header.created, event.place));
    let write = |(kind, at, place): (Kind<'static>, Option<Time>, Place)| {
        Some(Sighting { reason: kind.name, ..Sighting::of_object(at?, place) })
    };
    pods.chain(events).filter_map(write).sorted_by_key(|write| write.at).collect()
}

/// When the cluster came into being. Before that its clients had no API to lose.
fn births(case: &Case) -> Vec<Time> {
    let first_node = case.unparsed_objects(kind::NODE).into_iter().filter_map(Object::created).min();
    // OpenShift's first nodes join an API that runs on the bootstrap machine.
    let first_node = first_node.filter(|_| case.is_plain_kubernetes());
    case.signals("apiserver-first-start").into_iter().map(|line| line.at).chain(first_node).collect()
}

/// The nodes whose API server's log was gathered.
pub fn servers(case: &Case) -> impl Iterator<Item = &str> {
    case.covered(source::API_SERVER).map(|covered| covered.node.as_str())
}

impl<'a> Outage<'a> {
    fn of(failures: &[FailedCall<'a>]) -> Option<Outage<'a>> {
        let (start, end) = (failures.first()?.signal.at, failures.last()?.signal.at);
        Some(Outage { failures: failures.to_vec(), start, end, served: Vec::new() })
    }

    /// Notes the writes that succeeded within it. If they all lie near its ends, the time between them is the outage.
    fn beside(self, writes: &[Sighting<'a>]) -> Outage<'a> {
        let later = writes[writes.partition_point(|write| write.at <= self.start + RETRIED)..].iter().copied();
        // The API stamps an object before etcd commits it, so a late one may have waited for the outage to end.
        let has_timeouts = self.failures.iter().any(|failure| failure.fault.why == Why::Timeout);
        let latest = self.end - if has_timeouts { LONGEST_WRITE } else { RETRIED };
        let served = later.take_while(|write| write.at < latest).collect_vec();
        let times = [self.start].into_iter().chain(served.iter().map(|write| write.at)).chain([self.end]);
        let lull = times.tuple_windows::<(_, _)>().max_by_key(|&(from, to)| to - from);
        let lull = lull.filter(|&(from, to)| (to - from).0 * 100 >= (self.end - self.start).0 * MOST_PERCENT);
        let within = |(from, to): (Time, Time)| {
            Outage::of(&self.failures.iter().filter(|it| (from..=to).contains(&it.signal.at)).cloned().collect_vec())
        };
        lull.and_then(within).unwrap_or(Outage { served, ..self })
    }

    /// The nodes from which calls failed, as far as they are known.
    pub fn nodes(&self) -> Vec<&'a str> {
        let by_file = self.failures.iter().map(|failure| failure.signal);
        let writers = by_file.unique_by(|signal| (signal.place.file, signal.get("@host")));
        writers.map(Signal::writer_node).filter(|node| !node.is_empty()).sorted().dedup().collect()
    }

    /// When each kubelet and each container first and last failed.
    fn by_client(&self) -> HashMap<Client<'a>, (Time, Time)> {
        let by_log = self.failures.iter().map(|failure| failure.signal);
        let by_log = by_log.into_group_map_by(|signal| (signal.place.file, signal.get("@host"), signal.source()));
        let mut clients = HashMap::default();
        for (first, last) in by_log.values().filter_map(|signals| signals.first().zip(signals.last())) {
            let client = (first.source(), first.writer_node(), first.writer().map(|(pod, _)| pod));
            let (from, to) = clients.entry(client).or_insert((first.at, last.at));
            (*from, *to) = (first.at.min(*from), last.at.max(*to));
        }
        clients
    }

    pub fn clients(&self) -> usize {
        self.by_client().len()
    }

    /// One client, or one node among several, has its own network or its own server to blame. Clients that each fail
    /// once and then succeed have only had a connection closed.
    fn is_general(&self, case: &Case) -> bool {
        let (clients, nodes) = (self.by_client(), self.nodes());
        let logging = |log| {
            let at_the_time = case.covered(log).filter(|covered| covered.from <= self.start && self.end <= covered.to);
            at_the_time.map(|covered| covered.node.as_str()).filter(|node| !node.is_empty())
        };
        // Pods that fail beside a kubelet that does not have lost the service network, not the API.
        let has_failed = |node: &&str| match self.end - self.start < KUBELETS_NOTICE {
            true => nodes.binary_search(node).is_ok(),
            false => clients.contains_key(&(source::KUBELET, *node, None)),
        };
        let (failing, fine): (Vec<_>, Vec<_>) = logging(source::KUBELET).partition(has_failed);
        let is_one_of_several = nodes.len() == 1
            && logging(source::API_SERVER).chain(fine.iter().copied()).any(|node| !nodes.contains(&node));
        let has_persisted = clients.values().any(|(from, to)| *to - *from >= RETRIED);
        clients.len() > 1 && has_persisted && failing.len() >= fine.len() && !is_one_of_several
    }
}
