//! What stands beside a taint's victims, and looks like its cause or its effect.

use super::incident::Incident;
use crate::cluster::taint::{Taint, is_built_in, is_control_plane};
use crate::rules::prelude::*;

/// A healthy node has a pod's sandbox and volumes ready within this time.
const CREATED_WITHIN: Span = Span::minutes(2);

/// The pods that were made after the taint and have a node, but have not started there.
pub fn stuck_creating<'a>(case: &'a Case, incident: &Incident) -> Vec<Object<'a>> {
    if incident.standing.is_empty() {
        return Vec::new();
    }
    let since = incident.period().map(|(first, _)| first - Span::minutes(1));
    let is_stuck = |pod: &Object| {
        pod.created().is_some_and(|created| Some(created) >= since && case.now() - created > CREATED_WITHIN)
            && pod.deleted().is_none()
            && pod.containers().any(|container| container.waits_for() == "ContainerCreating")
    };
    case.unparsed_objects(kind::POD).into_iter().filter(is_stuck).collect()
}

pub fn rule_out(case: &Case, incident: &Incident, creating: &[Object], finding: &mut Finding) {
    if let Some(example) = creating.first() {
        let nodes = list(creating.iter().map(|pod| pod.node_name()).unique(), TOLD);
        let warning = |pod: &Object| {
            case.events_about(&pod.reference())
                .into_iter()
                .rfind(|it| it.is_warning && &*it.reason != "FailedScheduling")
        };
        let witness = creating.iter().find_map(|pod| Some((*pod, warning(pod)?)));
        let own = match witness {
            Some((pod, event)) => {
                format!("Pod {} has an error of its own, {}: {}", pod.name(), event.reason, shorten(event.text(), 160))
            }
            None => "No gathered Event says why; the kubelet's journal there would.".to_owned(),
        };
        let pods = count(creating.len(), "pod");
        finding.rule_out(format!("The taint alone does not explain {pods} in ContainerCreating: such a pod already has a node, here {nodes}. {own}"));
        finding.evidence.push(witness.map_or(example.place(), |(_, event)| event.place));
        let look = command("describe", &witness.map_or(*example, |(pod, _)| pod).reference());
        let before_warning = finding.next_steps.len().saturating_sub(1);
        finding.next_steps.insert(
            before_warning,
            format!("Treat ContainerCreating as a second question, of sandbox, volume or image: {look}"),
        );
    }
    if is_built_in(incident.key) {
        return;
    }
    if let Some(taint) = incident.standing.first() {
        let nodes: HashSet<_> = incident.standing.iter().map(|taint| taint.node.name()).collect();
        let stays = |pod: &Object| nodes.contains(pod.node_name()) && pod.deleted().is_none() && taint.spares(*pod);
        if let stayed @ 1.. = case.unparsed_objects(kind::POD).into_iter().filter(stays).count() {
            finding.rule_out(format!(
                "The taint does not affect {} on those nodes with a toleration for it.",
                count(stayed, "pod")
            ));
        }
    }
    let mut taints = case.unparsed_objects(kind::NODE).into_iter().flat_map(Taint::all_of);
    if taints.any(|taint| is_control_plane(taint.key) && taint.key != incident.key) {
        finding.rule_out("The control-plane taint, which the scheduler also counts, is normal and evicts nothing.");
    }
    if !incident.evictions.is_empty() {
        finding.rule_out("No disruption budget failed: a taint deletes pods directly, and budgets do not apply.");
    }
}
