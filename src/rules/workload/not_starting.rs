use foldhash::HashSet;

use super::container::{Container, containers, is_live};
use super::group::{Common, Group, groups};
use super::message::innermost;
use super::sighting::Sighting;
use super::victim::{Victim, is_stated, victims};
use super::{config_error, image_pull, listing, sandbox, volume_mount};
use crate::case::{Case, Object, kind};
use crate::rules::common::command;
use crate::rules::{Confidence, Finding, Rule, Status, Step, TestedOn};
use crate::time::Span;
use crate::wording::{count, shell_word};

pub const RULE: Rule = Rule {
    name: "pod-not-starting",
    summary: "Pods have a node but stay in ContainerCreating or Init, and nothing that was collected says why.",
    explanation: "\
Reads the status of Pending pods that have a node. It fires for those that have waited 10 minutes for a container to be \
created, or for one init container to finish, by the start of the gather. It does not know the cause, so its confidence is `possible`, and it says \
what to collect next. The workloads of one node are one finding, linked to a runtime that hangs there.

It is quiet about pods on a node that is not ready, and about those that `sandbox-failing`, `volume-mount-failing`, \
`image-pull-failing` or `container-config-error` explain.",
    tested_on: &[TestedOn::Constructed],
    check,
};

const PATIENCE: Span = Span::minutes(10);
const CREATING: &str = "ContainerCreating";
const INITIALIZING: &str = "Init";
const UNREPORTED: &str = "Pending";

fn check(case: &Case) -> Vec<Finding> {
    let listed = listing::earliest(case);
    let waiting = case.objects(kind::POD).into_iter().filter_map(|pod| wait(case, pod));
    let mut found = victims(case, kind::POD, waiting.filter(|seen| listed - seen.first >= PATIENCE), is_stated);
    for rule in [sandbox::RULE, volume_mount::RULE, image_pull::RULE, config_error::RULE] {
        if found.is_empty() {
            break;
        }
        let ongoing = (rule.check)(case).into_iter().filter(|finding| finding.status != Status::Resolved);
        let explained: HashSet<_> = ongoing.flat_map(|finding| finding.affected).collect();
        found.retain(|victim| !explained.contains(&victim.reference()));
    }
    // An init container that runs is the workload's own affair.
    let common = |victim: &Victim| Common {
        object: victim.node().filter(|_| victim.telling.reason != INITIALIZING),
        reason: victim.telling.reason.to_owned(),
    };
    groups(found, 2, common).iter().map(|group| finding(case, group)).collect()
}

/// What a pod waits for, unless its status or its node's states an error.
fn wait<'a>(case: &'a Case, pod: Object<'a>) -> Option<Sighting<'a>> {
    let (phase, node) = (pod.get("status.phase"), pod.get("spec.nodeName").str());
    if phase.str() != "Pending" || node.is_empty() || !is_live(pod) {
        return None;
    }
    let ready = case.object(kind::NODE, "", node).and_then(|node| node.condition("Ready"));
    let has_error = |container: Container| {
        !matches!(container.waits_for(), "" | CREATING | "PodInitializing")
            || container.last_exit().is_some_and(|exit| exit.code != 0) && container.running_since().is_none()
    };
    if ready.is_some_and(|ready| !ready.is_true()) || containers(pod).any(has_error) {
        return None;
    }
    // A sidecar is an init container that is meant to keep running.
    let is_running_init = |container: &Container| {
        container.running_since().is_some()
            && pod.get("spec.initContainers").find("name", container.name()).exists()
            && container.spec().key("restartPolicy").str() != "Always"
    };
    let init = containers(pod).find(is_running_init);
    let unstarted = containers(pod).find(|container| !container.waits_for().is_empty());
    let (container, reason, shown_by) = match (init, unstarted) {
        (Some(init), _) => (init, INITIALIZING, init.status.get("state.running.startedAt")),
        (None, Some(next)) => (next, CREATING, next.status.get("state.waiting.reason")),
        (None, None) if containers(pod).next().is_some() => return None,
        (None, None) => (Container { pod, status: pod.get("status.containerStatuses") }, UNREPORTED, phase),
    };
    let progress = containers(pod).map(|it| it.running_since().or_else(|| it.last_exit()?.finished));
    let scheduled = pod.condition("PodScheduled").and_then(|scheduled| scheduled.since);
    let since = progress.chain([container.unready_since(), scheduled, ready.and_then(|ready| ready.since)]).max()?;
    Some(container.sighting(case, reason, since, shown_by))
}

fn finding(case: &Case, group: &Group) -> Finding {
    let (lead, nodes, period) = (&group.lead, group.nodes(), group.period(case));
    let (pod, node, state) = (lead.reference(), lead.node_name(), lead.telling.reason);
    let (cause, wait) = match state {
        INITIALIZING => {
            ("an init container does not finish", format!("for its init container {} to finish", lead.container_name))
        }
        CREATING => ("the kubelet does not create the containers", "for its containers to be created".to_owned()),
        _ => ("the kubelet reports no container", "for the kubelet to take it up".to_owned()),
    };
    let on = if nodes.len() == 1 { format!("node {node}") } else { count(nodes.len(), "node") };
    let event = case.events_about(&pod).into_iter().max_by_key(|event| event.last);
    let told = event.map(|event| format!("{}: {}", event.reason, innermost(event.text())));
    let story = [
        format!("Pod {} on node {node} has been waiting {wait}, {period}.", lead.name),
        told.as_ref()
            .map_or("The case has no Event about it.".to_owned(), |told| format!("Its last Event is \"{told}\".")),
    ];
    let mut finding = group.finding(case, &RULE, format!("{} stuck in {state} on {on}", group.who()), &story);
    finding.confidence = Confidence::Possible;
    finding.cause = cause.to_owned();
    finding.steps.extend(event.zip(told).and_then(|(event, told)| Step::of_events("last-event", &[event], told)));
    finding.ruled_out.push("Taints and the scheduler play no part: the pod already has a node.".to_owned());
    finding.next_steps.push(format!("See how far it got: {}", command("timeline", &pod)));
    let missing = if state == INITIALIZING {
        let [name, namespace, container] = [lead.name, lead.namespace, lead.container_name].map(shell_word);
        format!(
            "Only the init container's log can say what it waits for: `oc logs {name} -n {namespace} -c {container}`."
        )
    } else {
        nodes.into_iter().for_each(|it| finding.blame_at(&["runtime-timeout", "pleg-unhealthy"], it, case.now()));
        format!(
            "No known error about a volume, sandbox or image was found, and Events expire. The node's journal may say more: \
             `oc adm node-logs {} -u kubelet -u crio`.",
            shell_word(node)
        )
    };
    finding.missing.push(missing);
    finding.next_steps.push("Save the logs before you delete the pod: its replacement may hide the cause.".to_owned());
    finding
}
