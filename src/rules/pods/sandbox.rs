use super::restart::is_starved;
use crate::rules::common::trouble::got_further;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "sandbox-failing",
    summary: "Pods stay in ContainerCreating because their sandbox or its network cannot be set up.",
    explanation: "\
Reads `FailedCreatePodSandBox` and `NetworkNotReady` Events and the kubelet's log, and goes by the error's last clause. \
It fires for pods that have waited 2 minutes and got no further, or 5 minutes where the node's network plugin is not up \
yet, as after a reboot. Failures before a pod started are told only if they lasted 10 minutes.

The workloads of one node are one finding, linked to a network pod that fails on that node. A missing network attachment \
is the workload's own fault, and is not put on the node.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { #[tables("sandbox-error")] Unknown: "the sandbox cannot be created" }

fn check(case: &Case) -> Vec<Finding> {
    let events = in_events(case, "Pod", &["FailedCreatePodSandBox", "NetworkNotReady"]);
    let still_waits = |pod: Object, seen: &[Trouble]| {
        pod.is_being_created()
            && !pod.is("PodReadyToStartContainers")
            && !got_further(case, pod, seen, &["Pulling", "Pulled"])
    };
    let found = victims(case, kind::POD, events.chain(in_logs(case, "sandbox-not-created")), still_waits).into_iter();
    let found = found.filter(|victim| victim.outlasts(case, Span::minutes(2)) && !is_starved(case, victim));
    let mut found: Vec<_> = found.map(|victim| victim.explained(case, "sandbox-error")).collect();
    found.retain(|victim| victim.why.get("passing").is_empty() || victim.outlasts(case, Span::minutes(5)));
    if found.is_empty() {
        return Vec::new();
    }
    let common = |victim: &Victim| match victim.why.get("scope") {
        "pod" => Common { object: None, reason: victim.why.get("cause").to_owned() },
        _ => Common { object: victim.node(), reason: String::new() },
    };
    // Those that use the host's network make the pod network. The others only depend on it.
    let network_pods =
        group_by(pod::unready_network_pods(case).filter(|pod| pod.get("spec.hostNetwork").is_true()), |pod| {
            pod.node_name()
        });
    let finding = |group: &Group| {
        let nodes = group.nodes();
        let unready = nodes.iter().filter_map(|node| network_pods.get(node.name.as_str())).flatten();
        finding(case, group, &unready.copied().collect::<Vec<_>>())
    };
    groups(found, 2, common).iter().map(finding).collect()
}

fn finding(case: &Case, group: &Group, network_pods: &[Object]) -> Finding {
    let (lead, nodes) = (&group.lead, group.nodes());
    let (cause, is_own_fault) = (lead.reason_or(Why::Unknown), lead.why.get("scope") == "pod");
    let network_pods = if is_own_fault { &[] } else { network_pods };
    let on = match nodes.len() {
        0 => String::new(),
        1 => format!(" on node {}", list(nodes.iter().map(|node| &node.name), 1)),
        many => format!(" on {}", count(many, "node")),
    };
    let unready = match list(network_pods.iter().map(|pod| pod.name()), 3) {
        names if names.is_empty() => names,
        names => format!("Of the node's network pods, {names} is not ready."),
    };
    let story = [
        format!("Pod {} got no sandbox {}, so none of its containers could start.", lead.name, group.period(case)),
        format!("The error ends in \"{}\".", innermost(lead.telling.error)),
        unready,
    ];
    let mut finding = group.finding(case, &RULE, format!("No sandbox for {}{on}: {cause}", group.who()), &story);
    finding.because(cause);
    finding.rule_out("Taints and the scheduler play no part: the pod already has a node.");
    let at = group.moment(case);
    network_pods.iter().for_each(|pod| finding.needed(Need::Runs, pod.reference(), at));
    if !is_own_fault {
        group.needed_nodes(
            case,
            if lead.why.get("beneath") == "runtime" { Need::Runtime } else { Need::Ready },
            &mut finding,
        );
    }
    let look_at = network_pods.first().map_or(lead.reference(), |pod| pod.reference());
    let advice = lead.why_or("advice", "Examine the network pod and the runtime on that node");
    finding.advise(format!("{advice}: {}", command("timeline", &look_at)));
    finding.advise("Do not rebuild the network's databases as a first move. Do not restart every network pod.");
    finding
}
