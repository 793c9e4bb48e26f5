use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "connectivity-failing",
    summary: "The cluster's own connectivity checks cannot reach a node's pods, an API server or a load balancer.",
    explanation: "\
Reads PodNetworkConnectivityChecks that have been unreachable for 5 minutes, which outlasts an API server's restart. \
Checks are grouped by the node that they cannot reach. If the check pods of two or more nodes cannot be reached and no \
other node's can, the fault lies with the source's node or the whole pod network, and that is one finding.

Outages that are over are left alone, as are checks that have not run for 15 minutes and those of a node that no longer \
exists.

Where no checks were collected, it fires if the API servers of two or more nodes have timed out for 5 minutes on ready pods of \
other nodes, and on none of their own.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    PodNetwork: "the pod network is broken",
    Endpoint: "an endpoint cannot be reached",
    Node: "a node cannot be reached",
}

const CHECK: Kind = Kind::new("controlplane.operator.openshift.io", "PodNetworkConnectivityCheck");
const LASTING: Span = Span::minutes(5);
const STALE: Span = Span::minutes(15);
const POD_TARGET: &str = "network-check-target";
/// The targets of which there is one on each node, and whether they are reached over the pod network.
const PER_NODE: [(&str, bool); 4] = [
    (POD_TARGET, true),
    ("openshift-apiserver-endpoint", true),
    ("kubernetes-apiserver-endpoint", false),
    ("etcd-server", false),
];

/// A check is named `network-check-source-<node>-to-<target>`, and its target `<sort>-<node>` or a Service's or balancer's name.
#[derive(Clone, Copy)]
struct Check<'a> {
    object: Object<'a>,
    reachable: Condition<'a>,
    source_node: &'a str,
    target: &'a str,
    target_node: &'a str,
    uses_pod_network: bool,
}

impl<'a> Check<'a> {
    fn new(case: &'a Case, object: Object<'a>) -> Option<Check<'a>> {
        let (source, target) = object.name().split_once("-to-")?;
        let on_node =
            PER_NODE.iter().find_map(|(sort, is_pod)| Some((target.strip_prefix(sort)?.strip_prefix('-')?, *is_pod)));
        let (host, uses_pod_network) = on_node.unwrap_or(("", false));
        Some(Check {
            object,
            reachable: object.condition("Reachable")?,
            source_node: case.node_named(source.trim_start_matches("network-check-source-")),
            target,
            target_node: if host == "service-cluster" { "" } else { case.node_named(host) },
            uses_pod_network,
        })
    }

    fn is_failing(&self, case: &Case) -> bool {
        let last_run = self.object.get("status.failures").items().filter_map(|entry| entry.key("time").time()).max();
        let is_removed = !self.target_node.is_empty()
            && !case.unparsed_objects(kind::NODE).is_empty()
            && case.object(kind::NODE, "", self.target_node).is_none();
        self.reachable.since.is_some_and(|since| case.now() - since >= LASTING)
            && last_run.is_none_or(|at| case.now() - at < STALE)
            && !is_removed
    }
}

fn check(case: &Case) -> Vec<Finding> {
    let checks = case.objects(CHECK).into_iter().filter_map(|object| Check::new(case, object)).collect_vec();
    let failing =
        checks.iter().copied().filter(|check| check.reachable.is_false() && check.is_failing(case)).collect_vec();
    let crosses_nodes =
        |check: &&Check| check.uses_pod_network && !["", check.source_node].contains(&check.target_node);
    let is_everywhere = failing.iter().filter(crosses_nodes).map(|check| check.target_node).unique().count() >= 2
        && !checks.iter().filter(crosses_nodes).any(|check| check.reachable.is_true());
    let by_subject = group_by(failing, |check| match check.target_node {
        _ if is_everywhere && check.uses_pod_network => ObjectRef::component("pod-network"),
        "" => ObjectRef::component(check.target),
        node => ObjectRef::node(node),
    });
    let working = checks.iter().filter(|check| check.reachable.is_true()).count();
    let inferred = checks.is_empty().then(|| super::cross_node::finding(case)).flatten();
    by_subject
        .into_iter()
        .filter_map(|(subject, failing)| finding(case, subject, &failing, working))
        .chain(inferred)
        .collect()
}

fn finding(case: &Case, subject: ObjectRef, failing: &[Check], working: usize) -> Option<Finding> {
    let lead = failing.iter().min_by_key(|check| check.reachable.since)?;
    let (is_everywhere, source) = (subject == ObjectRef::component("pod-network"), lead.source_node);
    let (title, cause, suspect) = match lead.target_node {
        _ if is_everywhere => {
            (format!("Pods on node {source} reach no pod on any other node"), Why::PodNetwork, source)
        }
        "" => (format!("Connectivity checks cannot reach {}", lead.target), Why::Endpoint, ""),
        node => (format!("Connectivity checks cannot reach node {node}"), Why::Node, node),
    };
    let mut finding = Finding::new(RULE.name, subject, title, lead.reachable.place());
    finding.because(cause);
    finding.confidence = Confidence::Likely;
    finding.affected = failing.iter().map(|check| check.object.reference()).collect();
    finding.tell(failing.iter().take(TOLD).filter_map(|check| {
        Some(Step::of_object(
            "check-failing",
            check.reachable.since?,
            quoted(check.reachable.message),
            check.reachable.place(),
        ))
    }));
    let targets = list(failing.iter().map(|check| check.target), TOLD);
    finding.say(format!(
        "The check pod on node {source} had not reached {targets} for {} at the gather.",
        case.now() - lead.reachable.since?
    ));
    finding.say(format!("The error ends in \"{}\".", innermost(lead.reachable.message)));
    let is_refused = failing.iter().all(|check| Failure::of(check.reachable.message) == Some(Failure::Refused));
    if is_refused {
        finding.say("A refusal comes from the target's side, so the path works and nothing listens there.");
    } else if is_everywhere {
        finding.say("All checks start on that node, so the fault is either its own or the whole network's.");
    }
    if working > 0 {
        finding.rule_out(format!("The check pod itself works: it passes {}.", count(working, "other check")));
    }
    finding.breaks(Need::Serves, [finding.subject.clone()]);
    finding.needed([Need::Ready, Need::Unhindered], ObjectRef::node(suspect), case.now());
    finding.needed(Need::Unhindered, finding.subject.clone(), case.now());
    for pod in pod::unready_network_pods(case).filter(|pod| !suspect.is_empty() && pod.node_name() == suspect) {
        finding.needed(Need::Runs, pod.reference(), case.now());
    }
    let advice = match lead.uses_pod_network {
        _ if is_refused => "Find why the target is not serving",
        true => "Test pod to pod across the nodes, and check the MTU, the tunnel's UDP port and NIC offload",
        false => "Check the firewall and the load balancer on the way",
    };
    finding.advise(format!("{advice}: {}", command("describe", &lead.object.reference())));
    finding.advise("Do not restart each operator that complains: they only report this.");
    Some(finding)
}
