//! The periods in which the API did not answer its clients. Every kubelet and every leader calls it every few seconds,
//! so their failed heartbeats are a probe that the cluster runs on itself.

use super::fault::{self, Fault};
use crate::rules::prelude::*;

/// A failed heartbeat is retried within seconds, but one that hangs is silent for most of a minute.
const SAME_OUTAGE: Span = Span::seconds(75);
/// A load balancer takes a few seconds to drop a server, and the controller manager rides out about as many.
const SHORTEST: Span = Span::seconds(10);
const RETRIED: Span = Span::seconds(5);
/// A kubelet renews every 10 s and waits 10 s for the answer.
const KUBELETS_NOTICE: Span = Span::seconds(25);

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
    let outages = episodes(&failures, SAME_OUTAGE, |failure| failure.signal.at).filter_map(|failures| {
        let (start, end) = (failures.first()?.signal.at, failures.last()?.signal.at);
        Some(Outage { failures: failures.to_vec(), start, end })
    });
    outages.filter(|outage| outage.end - outage.start >= SHORTEST && outage.is_general(case)).collect()
}

/// The nodes whose API server's log was gathered.
pub fn servers(case: &Case) -> impl Iterator<Item = &str> {
    case.covered(source::API_SERVER).map(|covered| covered.node.as_str())
}

impl<'a> Outage<'a> {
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
