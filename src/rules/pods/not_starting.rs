use crate::rules::prelude::*;

pub const RULE: Net = Net {
    name: "pod-not-starting",
    summary: "Pods have a node but stay in ContainerCreating or Init, and nothing that was collected says why.",
    explanation: "\
Reads the status of Pending pods that have a node. It fires for those that have waited 10 minutes for a container to be \
created, or for one init container to finish, by the start of the gather. It does not know the cause, so its confidence is `possible`, and it says \
what to collect next. The workloads of one node are one finding, linked to a runtime that hangs there.

It is quiet about pods on a node that is not ready, and about those that another rule explains.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    InitContainer: "an init container does not finish",
    NotCreated: "the kubelet does not create the containers",
    NotReported: "the kubelet reports no container",
}

const PATIENCE: Span = Span::minutes(10);
const CREATING: &str = "ContainerCreating";
const INITIALIZING: &str = "Init";
const UNREPORTED: &str = "Pending";

fn check(case: &Case, broken: &Broken) -> Vec<Finding> {
    let listed = case.gather_start();
    let waiting = case.objects(kind::POD).into_iter().filter_map(|pod| wait(case, pod));
    let mut found = victims(case, kind::POD, waiting.filter(|seen| listed - seen.at >= PATIENCE), is_stated);
    found.retain(|victim| !broken.has(Need::Runs, victim.reference()));
    // An init container that runs is the workload's own affair.
    let common = |victim: &Victim| Common {
        object: victim.node().filter(|_| victim.telling.reason != INITIALIZING),
        reason: victim.telling.reason.to_owned(),
    };
    groups(found, 2, common).iter().map(|group| finding(case, group)).collect()
}

/// What a pod waits for, unless its status or its node's states an error.
fn wait<'a>(case: &'a Case, pod: Object<'a>) -> Option<Trouble<'a>> {
    let (phase, node) = (pod.get("status.phase"), pod.node_name());
    if phase.str() != "Pending" || node.is_empty() || !pod.is_live() {
        return None;
    }
    let ready = case.object(kind::NODE, "", node).and_then(|node| node.condition("Ready"));
    let has_error = |container: Container| {
        !matches!(container.waits_for(), "" | CREATING | "PodInitializing")
            || container.last_exit().is_some_and(|exit| exit.code != 0) && container.running_since().is_none()
    };
    if ready.is_some_and(|ready| !ready.is_true()) || pod.containers().any(has_error) {
        return None;
    }
    // A sidecar is an init container that is meant to keep running.
    let is_running_init = |container: &Container| {
        container.running_since().is_some()
            && pod.get("spec.initContainers").find("name", container.name()).exists()
            && container.spec().key("restartPolicy").str() != "Always"
    };
    let init = pod.containers().find(is_running_init);
    let unstarted = pod.containers().find(|container| !container.waits_for().is_empty());
    let (container, reason, shown_by) = match (init, unstarted) {
        (Some(init), _) => (init, INITIALIZING, init.status.get("state.running.startedAt")),
        (None, Some(next)) => (next, CREATING, next.status.get("state.waiting.reason")),
        (None, None) if pod.containers().next().is_some() => return None,
        (None, None) => (Container { pod, status: pod.get("status.containerStatuses") }, UNREPORTED, phase),
    };
    let progress = pod.containers().map(|it| it.running_since().or_else(|| it.last_exit()?.finished));
    let scheduled = pod.condition("PodScheduled").and_then(|scheduled| scheduled.since);
    let since = progress.chain([container.unready_since(), scheduled, ready.and_then(|ready| ready.since)]).max()?;
    Some(of_container(case, container, reason, since, shown_by))
}

fn finding(case: &Case, group: &Group) -> Finding {
    let (lead, nodes, period) = (&group.lead, group.nodes(), group.period(case));
    let (pod, node, state) = (lead.reference(), lead.node_name(), lead.telling.reason);
    let (cause, wait) = match state {
        INITIALIZING => (Why::InitContainer, format!("for its init container {} to finish", lead.container_name)),
        CREATING => (Why::NotCreated, "for its containers to be created".to_owned()),
        _ => (Why::NotReported, "for the kubelet to take it up".to_owned()),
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
    finding.because(cause);
    finding.tell(event.zip(told).and_then(|(event, told)| Step::of_events("last-event", &[event], told)));
    finding.rule_out("Taints and the scheduler play no part: the pod already has a node.");
    finding.advise(format!("See how far it got: {}", command("timeline", &pod)));
    let missing = if state == INITIALIZING {
        finding.needed(Need::Reaches, pod.clone(), group.moment(case));
        let logs = logs_of(lead.namespace, lead.name, lead.container_name);
        format!("Only the init container's log can say what it waits for: `oc {logs}`.")
    } else {
        group.needed_nodes(case, Need::Runtime, &mut finding);
        format!(
            "Events expire, and the node's journal may say more: `oc adm node-logs {} -u kubelet -u crio`.",
            shell_word(node)
        )
    };
    finding.lacks(missing);
    finding.advise("Save the logs before you delete the pod: its replacement may hide the cause.");
    finding
}
