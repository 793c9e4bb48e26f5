//! The pods that a NoExecute taint evicted, each once, with its node where anything tells it.

use super::{PodName, waiting};
use crate::rules::prelude::*;

/// The log line, the Event and the pod's condition all tell of one eviction.
const SAME_WITHIN: Span = Span::minutes(1);

#[derive(Clone, Copy)]
pub struct Eviction<'a> {
    pub name: PodName<'a>,
    /// The pod, if it was still there at the gather.
    pub pod: Option<Object<'a>>,
    pub at: Time,
    pub source: &'a str,
    pub place: Place,
    /// Empty if unknown.
    pub node: &'a str,
    /// Whether it had no toleration at all. Pods tolerate a node's failure for 5 minutes by default.
    pub is_immediate: bool,
}

impl<'a> Eviction<'a> {
    fn new(name: PodName<'a>, at: Time, source: &'a str, place: Place) -> Eviction<'a> {
        Eviction { name, pod: None, at, source, place, node: "", is_immediate: false }
    }

    fn of_line(line: Signal<'a>) -> Eviction<'a> {
        let eviction = Eviction::new((line.get("namespace"), line.get("pod")), line.at, line.source(), line.place);
        Eviction { node: line.get("node"), is_immediate: !line.get("node").is_empty(), ..eviction }
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef::pod(self.name.0, self.name.1)
    }
}

/// In order of time.
pub fn all(case: &Case) -> Vec<Eviction<'_>> {
    let lines = ["taint-deleting-pod", "taint-not-tolerated"].into_iter().flat_map(|name| case.signals(name));
    let mut reports: Vec<_> = lines.map(Eviction::of_line).collect();
    // "Cancelling deletion" has the same reason.
    let events = case.events_with("TaintManagerEviction").into_iter().filter(|it| it.text().starts_with("Marking"));
    reports.extend(events.filter_map(|event| {
        let name = (&*event.fields().object_namespace, &*event.fields().object_name);
        Some(Eviction::new(name, event.last?, source::EVENTS, event.place))
    }));
    let terminating = case.unparsed_objects(kind::POD).into_iter().filter(|pod| pod.deleted().is_some());
    reports.extend(terminating.filter_map(|pod| {
        let marked = pod.condition("DisruptionTarget").filter(|it| it.reason == "DeletionByTaintManager")?;
        let at = marked.since.or(pod.delete_requested())?;
        Some(Eviction::new((pod.namespace(), pod.name()), at, source::OBJECTS, marked.place()))
    }));
    reports.sort_by_key(|report| (report.at, report.place));
    let whereabouts = LazyCell::new(|| whereabouts(case));
    let mut evictions = Vec::new();
    for (name, reports) in group_by(reports, |report| report.name) {
        for same in episodes(&reports, SAME_WITHIN, |report| report.at) {
            let best =
                same.iter().min_by_key(|it| (!it.is_immediate, [source::EVENTS, source::OBJECTS].contains(&it.source)));
            let Some(mut eviction) = best.copied() else { continue };
            eviction.pod = case
                .object(kind::POD, name.0, name.1)
                .filter(|pod| pod.deleted().is_some() && pod.created() <= Some(eviction.at));
            if eviction.node.is_empty() {
                let stated = eviction.pod.map(|pod| pod.node_name());
                let logged =
                    || whereabouts.get(&name)?.iter().filter(|(at, _)| *at <= eviction.at).max().map(|(_, node)| *node);
                eviction.node = stated.or_else(logged).or_else(|| node_in_events(case, &eviction)).unwrap_or_default();
            }
            evictions.push(eviction);
        }
    }
    evictions.sort_by_key(|eviction| (eviction.at, eviction.name));
    evictions
}

/// The nodes on which the scheduler's and the kubelets' logs have seen each pod, and from when.
fn whereabouts(case: &Case) -> HashMap<PodName<'_>, Vec<(Time, &str)>> {
    let mut seen = waiting::bindings(case);
    for line in case.signals("pod-delete-seen").into_iter().filter(|line| !line.writer_node().is_empty()) {
        let name = (line.get("namespace"), line.get("pod"));
        seen.entry(name).or_default().push((line.at - Span::seconds(10), line.writer_node()));
    }
    seen
}

fn node_in_events<'a>(case: &'a Case, eviction: &Eviction) -> Option<&'a str> {
    let events = case.events_about(&eviction.reference());
    let earlier = events.into_iter().rev().filter(|event| event.first <= Some(eviction.at + Span::seconds(1)));
    let nodes = earlier.filter_map(|event| match &*event.fields().host {
        host if &*event.component == source::KUBELET && !host.is_empty() => Some(host),
        _ => event.text().strip_prefix("Successfully assigned ")?.rsplit(' ').next(),
    });
    nodes.into_iter().next()
}
