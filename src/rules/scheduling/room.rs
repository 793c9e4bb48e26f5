//! What holds the room on the nodes that a pod could use.

use std::cell::OnceCell;

use super::obstacle::Why;
use super::stuck::Stuck;
use super::{family, placement};
use crate::cluster::quantity::{amount, quantity};
use crate::rules::prelude::*;

pub struct Room<'a> {
    case: &'a Case,
    by_node: OnceCell<HashMap<&'a str, Vec<Object<'a>>>>,
}

impl<'a> Room<'a> {
    pub fn new(case: &'a Case) -> Room<'a> {
        Room { case, by_node: OnceCell::new() }
    }

    /// Those that were gathered. A must-gather lacks the applications' pods, so there may be more.
    fn pods_on(&self, node: &str) -> impl Iterator<Item = Object<'a>> {
        let pods = self.by_node.get_or_init(|| pod::by_node(self.case)).get(node);
        pods.into_iter().flatten().copied().filter(|pod| !pod.has_finished())
    }

    /// Whether a pod there is being deleted, or is a task that will end.
    pub fn is_coming_free(&self, nodes: &[Object]) -> bool {
        let will_go = |pod: Object| pod.deleted().is_some() || pod.owner().is_some_and(|owner| owner.kind == "Job");
        nodes.iter().any(|node| self.pods_on(node.name()).any(will_go))
    }

    /// Adds the figures for a resource that the open nodes lack.
    pub fn explain_shortage(&self, stuck: &Stuck, resource: &str, finding: &mut Finding) {
        let nodes = stuck.obstacle.placement.as_ref().map_or(&[][..], |placement| &placement.open);
        if resource == "pods" {
            return self.explain_pod_limit(nodes, finding);
        }
        let Some(pod) = stuck.waiting.pod.filter(|pod| placement::request(*pod, resource) > 0.0) else { return };
        let (resource, request, largest) = match stuck.obstacle.oversize(Some(pod)) {
            Some((resource, request, largest)) => (resource, request, Some(largest)),
            None => (resource, placement::request(pod, resource), None),
        };
        let free = |node: &Object<'_>| {
            let taken: f64 = self.pods_on(node.name()).map(|pod| placement::request(pod, resource)).sum();
            // `describe` has the sum over all of a node's pods.
            let taken = quantity(node.get("status.requested").key(resource).str()).unwrap_or(taken);
            Some(quantity(node.get("status.allocatable").key(resource).str())? - taken)
        };
        let most_free = nodes.iter().filter_map(free).reduce(f64::max).filter(|free| *free < request);
        let asked = format!("It requests {} {resource}", amount(resource, request));
        finding.say(match (largest, most_free) {
            (Some(it), _) => {
                format!("{asked}, and the largest node that it may use has {} in all.", amount(resource, it))
            }
            (_, Some(it)) => format!(
                "{asked}, and other pods' requests leave at most {} on any node that it may use.",
                amount(resource, it.max(0.0))
            ),
            _ => format!("{asked}. The scheduler goes by other pods' requests, not by what they use."),
        });
        let requests = pod.get("spec.containers").items().map(|it| it.get("resources.requests").key(resource));
        finding.cite(requests.filter(|request| request.exists()).take(1).map(|request| pod.place_of(request)));
    }

    fn explain_pod_limit(&self, nodes: &[Object], finding: &mut Finding) {
        finding.accuse(nodes.iter().map(|node| node.reference()));
        let Some(node) = nodes.first().filter(|node| node.get("status.allocatable.pods").exists()) else { return };
        let by_workload = group_by(self.pods_on(node.name()), |pod| pod.workload());
        let largest = by_workload.iter().max_by_key(|(_, pods)| pods.len()).filter(|(_, pods)| pods.len() > 1);
        let share = largest.map(|(workload, pods)| format!(", and {} there belong to {}", pods.len(), workload.told()));
        let limit = node.get("status.allocatable.pods").str();
        finding.say(format!("Node {} takes at most {limit} pods{}.", node.name(), share.unwrap_or_default()));
        finding.cite([node.cite("status.allocatable.pods")]);
    }

    /// Blames the pod of higher priority that took the place of this one's predecessor, if it is still there.
    pub fn explain_preemption(&self, stuck: &Stuck, finding: &mut Finding) -> Option<()> {
        let (case, waiting) = (self.case, stuck.waiting);
        let is_predecessor = |event: &Event| {
            family((&event.object_namespace, &event.object_name)) == family(waiting.name)
                && event.last.is_some_and(|at| (at - waiting.episode.start).abs() <= Span::minutes(5))
        };
        let event = case.events_with("Preempted").into_iter().rfind(is_predecessor)?;
        let read = case.read("pod-preempted", event.text())?;
        let (by, node) = (read.get("by"), read.get("node"));
        let is_named = |pod: &Object| match by.split_once('/') {
            Some(name) => name == (pod.namespace(), pod.name()),
            None => !by.is_empty() && pod.uid() == by,
        };
        let preemptor = self.pods_on(node).find(is_named);
        let class = preemptor.map_or("", |pod| pod.get("spec.priorityClassName").str());
        let who = preemptor.map_or("a pod of higher priority".to_owned(), |pod| pod.workload().told());
        let told = format!("{} was preempted on node {node} by {who}", event.object_name);
        finding.say(format!("Its predecessor {told}{}.", after(", of priority class ", class)));
        finding.title = format!("{} since {who} took its place", finding.title);
        finding.tell(Step::of_events("pod-preempted", &[event], told));
        finding.because(Why::Preempted);
        finding.accuse(preemptor.map(Object::workload));
        finding.advise("Decide which workload should have the room, and set their priority classes to match.");
        Some(())
    }
}
