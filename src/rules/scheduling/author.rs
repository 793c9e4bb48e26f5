//! Who put a taint on a node, and when.

use super::incident::Incident;
use crate::rules::prelude::*;

/// A request is stamped when it ends, which under load is after its first eviction.
const MOMENT: Span = Span::seconds(15);
/// Pods that tolerate a taint for a while are evicted well after the write.
const LONGEST_DELAY: Span = Span::minutes(10);

pub struct Application {
    /// A user, a program, or both. None if nothing tells.
    pub by: Option<String>,
    pub step: Step,
}

/// For each node of which it is known, in order of time.
pub fn applications(case: &Case, incident: &Incident, taint: &str) -> Vec<Application> {
    let is_change = |record: &Signal| {
        let user = record.get("user");
        record.get("resource") == "nodes"
            && record.get("subresource").is_empty()
            && matches!(record.get("verb"), "patch" | "update")
            && record.get("code") == "200"
            && !(user.starts_with("system:node:")
                || user.starts_with("system:serviceaccount:kube-system:")
                || user == "system:kube-controller-manager")
    };
    let changes = group_by(case.signals(AUDIT).into_iter().filter(is_change), |record| record.get("name"));
    let evictions = group_by(&incident.evictions, |eviction| eviction.node);
    let standing: BTreeMap<_, _> = incident.standing.iter().map(|taint| (taint.node.name(), *taint)).collect();
    let application = |node: &str| {
        let standing = standing.get(node);
        let manager = standing.and_then(|taint| Some((taint.node, taint.manager()?.key("manager"))));
        let first_eviction = evictions.get(node).and_then(|evictions| evictions.first()).map(|eviction| eviction.at);
        let added = standing.and_then(|taint| taint.added());
        let record = added.into_iter().chain(first_eviction).min().and_then(|at| nearest(changes.get(node)?, at));
        let program = manager
            .map(|(_, name)| name.str())
            .or(record.map(|record| record.get("agent")))
            .filter(|it| !it.is_empty());
        let by = match (record.map(|record| record.get("user")), program) {
            (Some(user), Some(program)) => Some(format!("{user} (with {program})")),
            (user, program) => user.or(program).map(str::to_owned),
        };
        let text = match &by {
            // An audit record has no body, so only its time says that this change was the taint.
            Some(by) if manager.is_none() => format!("{by} changed node {node} just as it got {taint}"),
            Some(by) => format!("{by} put {taint} on node {node}"),
            None => format!("Node {node} got {taint}"),
        };
        let mut step = match record {
            Some(record) => Step::of_signal("taint-applied", record, text),
            None => Step::of_object("taint-applied", added?, text, standing?.place()),
        };
        // The write came before the eviction, whenever its request ended.
        step.at = first_eviction.filter(|at| step.at - *at <= MOMENT).map_or(step.at, |at| at.min(step.at));
        step.evidence.extend(manager.map(|(node, name)| node.place_of(name)));
        Some(Application { by, step })
    };
    incident.nodes().into_iter().filter_map(application).sorted_by_key(|application| application.step.at).collect()
}

/// Operators annotate nodes all the time, so a service account counts only at the very moment, and after any person.
fn nearest<'a>(changes: &[Signal<'a>], at: Time) -> Option<Signal<'a>> {
    let rank = |record: &Signal| {
        let (is_program, distance) = (record.get("user").starts_with("system:serviceaccount:"), (record.at - at).abs());
        (distance <= MOMENT || (!is_program && record.at < at && distance <= LONGEST_DELAY)).then_some((
            distance > MOMENT,
            is_program,
            distance,
        ))
    };
    changes
        .iter()
        .filter_map(|record| Some((rank(record)?, *record)))
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, record)| record)
}
