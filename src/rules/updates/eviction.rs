//! The pods that a drain could not remove, from the drainer's log and the audit log.

use crate::rules::prelude::*;

/// The machine config controller pauses for five minutes between tries.
const FRESH: Span = Span::minutes(10);
const EPISODE_GAP: Span = Span::minutes(20);
/// These evict one pod at a time from nodes in service. That is no drain.
const OTHER_EVICTORS: [&str; 3] = ["descheduler", "vpa-updater", "vertical-pod-autoscaler"];

pub struct Holdout<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub pod: Option<Object<'a>>,
    /// Empty if unknown.
    pub node: &'a str,
    /// The latest run of refusals. Never empty.
    pub refusals: Vec<Signal<'a>>,
    pub first: Time,
    pub last: Time,
    pub why: FieldList,
    pub is_active: bool,
    /// Whether only a log that ended long before the gather says so.
    pub is_stale: bool,
}

fn is_audit(signal: Signal) -> bool {
    !signal.get("verb").is_empty()
}

fn error(signal: Signal<'_>) -> &str {
    signal.get(if is_audit(signal) { "message" } else { "error" })
}

pub fn holdouts(case: &Case) -> Vec<Holdout<'_>> {
    let is_refused = |record: &Signal| {
        record.get("subresource") == "eviction"
            && matches!(record.get("code"), "429" | "500")
            && !OTHER_EVICTORS.iter().any(|name| record.get("user").contains(name))
    };
    let refusals = case.signals(AUDIT).into_iter().filter(is_refused).map(|record| (record.get("name"), record));
    let logged = case.signals("drain-eviction-failed").into_iter().map(|line| (line.get("pod"), line));
    let by_pod = group_by(refusals.chain(logged), |(name, signal)| (signal.get("namespace"), *name));
    let failed_drains = case.signals("drain-attempt-failed");
    let nodes: HashMap<_, _> = failed_drains.iter().map(|line| (line.get("pod"), line.get("node"))).collect();
    let holdout = |((namespace, name), refusals): ((_, _), Vec<(_, _)>)| {
        let refusals = refusals.into_iter().map(|(_, signal)| signal).collect();
        Holdout::new(case, namespace, name, refusals, nodes.get(name).copied())
    };
    by_pod.into_iter().filter_map(holdout).collect()
}

impl<'a> Holdout<'a> {
    fn new(
        case: &'a Case,
        namespace: &'a str,
        name: &'a str,
        all: Vec<Signal<'a>>,
        logged_node: Option<&'a str>,
    ) -> Option<Self> {
        let refusals = latest_run(all, EPISODE_GAP);
        let (first, latest) = (refusals.first()?.at, *refusals.last()?);
        let pod = case
            .object(kind::POD, namespace, name)
            .filter(|pod| pod.created().is_none_or(|created| created <= latest.at));
        let of_daemon = (latest.source() == "machine-config-daemon").then(|| latest.writer_node());
        let node = pod.map(|pod| pod.node_name()).or(logged_node).or(of_daemon).unwrap_or_default();
        let is_gone = pod.is_none() && case.was_listed(kind::POD, namespace);
        let watched = Watch::of(case, &[latest.source()]).judge(latest.at, FRESH);
        let (is_fresh, is_stale) = (!watched.is_over(), watched == Status::Unknown && pod.is_none());
        let is_active = match case.object(kind::NODE, "", node) {
            // A drain that has given up leaves the node cordoned, and the pod on it.
            Some(node) => (node.is_cordoned() || node.is_draining()) && (is_fresh || pod.is_some()),
            None => is_fresh,
        } && !is_gone;
        // An eviction from a node in service, which is still being tried, is somebody's tidying up.
        if is_fresh && !is_active && pod.is_some() && refusals.iter().all(|signal| is_audit(*signal)) {
            return None;
        }
        let why = refusals.iter().rev().find_map(|signal| case.read("eviction-error", error(*signal)));
        // Older API servers leave the message out of the audit record.
        let why = why.or_else(|| case.read("eviction-status", latest.get("code"))).unwrap_or_default();
        Some(Holdout { namespace, name, pod, node, first, last: latest.at, refusals, why, is_active, is_stale })
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef::pod(self.namespace, self.name)
    }

    pub fn steps(&self) -> Vec<Step> {
        let step = |refusals: Vec<Signal>| {
            let said = Some(innermost(error(*refusals.last()?))).filter(|said| !said.is_empty());
            let said = said.unwrap_or_else(|| "the API server refused".to_owned());
            Step::folded("eviction-refused", &refusals, format!("Pod {} was not evicted: {said}", self.name))
        };
        group_by(self.refusals.iter().copied(), |signal| signal.source()).into_values().filter_map(step).collect()
    }
}
