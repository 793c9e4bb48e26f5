//! Changes in the number of replicas, from Events.

use itertools::Itertools;
use regex::regex;

use super::{ANSWERED_WITHIN, Change, Field, Witness};
use crate::case::{Case, Event, Object};
use crate::cluster::pod::is_platform;
use crate::time::{Span, Time};

/// A rollout scales one ReplicaSet up and another down within its progress deadline.
const ROLLOUT: Span = Span::minutes(10);

pub(super) fn changes(case: &Case, object: Object) -> Vec<Change> {
    let pattern = match object.kind.name {
        "Deployment" => {
            regex!(r"^Scaled \w+ replica set (?<set>\S+) (?:from (?<from>\d+) )?to (?<to>\d+)(?: from (?<old>\d+))?")
        }
        "HorizontalPodAutoscaler" => regex!(r"^New size: (?<to>\d+);"),
        _ => return Vec::new(),
    };
    let events = case.events_about(&object.reference()).into_iter();
    let scalings = events.filter_map(|event| Some((event, event.last?, pattern.captures(event.text())?))).collect_vec();
    let change = |(event, at, found): &(Event, Time, regex::Captures)| {
        let part = |name| found.name(name).map(|part| part.as_str());
        let is_rollout = scalings.iter().any(|(_, other_at, other)| {
            other.name("set").map(|it| it.as_str()) != part("set") && (*other_at - *at).abs() <= ROLLOUT
        });
        let is_new = |it: Object| it.created().is_some_and(|created| *at - created <= ANSWERED_WITHIN);
        let mut sets =
            case.kinds_named("ReplicaSet").filter_map(|kind| case.object(kind, object.namespace(), part("set")?));
        let is_first = is_new(object) && event.text().starts_with("Scaled up");
        // No rollout ends with no replicas at all.
        let is_stop = part("to") == Some("0") && object.get("spec.replicas").int() == Some(0);
        if (is_rollout && !is_stop) || is_first || (!is_stop && sets.any(is_new)) {
            return None;
        }
        let path = if part("set").is_some() { "spec.replicas" } else { "status.desiredReplicas" };
        Some(Change {
            fields: vec![Field::changed(path, part("from").or(part("old")), part("to"))],
            is_intent: part("set").is_some() && !is_platform(object.namespace()) && !is_autoscaled(case, object),
            ..Change::new(*at, object.reference(), "update", Witness::Event, event.place)
        })
    };
    scalings.iter().filter_map(change).collect()
}

fn is_autoscaled(case: &Case, workload: Object) -> bool {
    let kinds = case.kinds_named("HorizontalPodAutoscaler");
    let mut autoscalers = kinds.flat_map(|kind| case.objects_in(kind, workload.namespace()));
    autoscalers.any(|autoscaler| autoscaler.get("spec.scaleTargetRef.name").str() == workload.name())
}
