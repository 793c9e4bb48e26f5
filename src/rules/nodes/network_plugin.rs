use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "network-plugin-missing",
    summary: "Nodes have no CNI configuration, and no failing network pod on them explains it.",
    explanation: "\
Reads the Ready condition of nodes, and the kubelet's log where the Node was not gathered. It fires when the network \
plugin has not been ready for 10 minutes on two or more nodes, or on one that only its log tells of. Where the pods of a \
plain Kubernetes cluster were listed and none is a network plugin's, it fires after 2 minutes and says that none is \
installed. All such nodes are one finding, with `node-not-ready` beneath it.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    NotInstalled: "no network plugin is installed",
    NoConfiguration: "the network plugin has written no configuration",
}

/// A new node waits for the plugin's images.
const PATIENCE: Span = Span::minutes(10);
const PATIENCE_WITHOUT_PLUGIN: Span = Span::minutes(2);
/// The kubelet repeats it every five seconds.
const PAUSE: Span = Span::minutes(2);
const DAEMON_SET: Kind = Kind::new("apps", "DaemonSet");

struct Lack<'a> {
    node: &'a str,
    seen: Sighting<'a>,
    status: Status,
}

fn check(case: &Case) -> Vec<Finding> {
    let mut lacks = stated(case).chain(logged(case)).collect_vec();
    if lacks.is_empty() {
        return Vec::new();
    }
    let is_absent = has_no_plugin(case);
    let failing: HashSet<&str> = pod::unready_network_pods(case)
        .filter(|pod| pod.get("spec.hostNetwork").is_true())
        .map(Pod::node_name)
        .collect();
    let patience = if is_absent { PATIENCE_WITHOUT_PLUGIN } else { PATIENCE };
    lacks.retain(|lack| lack.seen.until - lack.seen.at >= patience && !failing.contains(lack.node));
    let adds_nothing = matches!(&lacks[..], [only] if only.seen.is_state() && !is_absent);
    finding(case, &lacks, is_absent).filter(|_| !adds_nothing).into_iter().collect()
}

fn stated(case: &Case) -> impl Iterator<Item = Lack<'_>> {
    case.objects(kind::NODE).into_iter().filter_map(|node| {
        let ready = node
            .down()
            .filter(|ready| super::not_ready::Why::of(ready.message) == super::not_ready::Why::NetworkPlugin)?;
        Some(Lack { node: node.name(), seen: Sighting::of_condition(case, ready), status: Status::Active })
    })
}

fn logged(case: &Case) -> impl Iterator<Item = Lack<'_>> {
    let by_node = group_by(case.signals("network-plugin-not-ready"), |line| line.writer_node());
    by_node.into_iter().filter(|(node, _)| case.object(kind::NODE, "", node).is_none()).filter_map(|(node, lines)| {
        let lines = latest_run(lines, PAUSE);
        let (first, last) = (*lines.first()?, *lines.last()?);
        let status = Watch::on(case, &[last.source()], node).judge(last.at, PAUSE);
        let count = lines.iter().map(|line| line.count()).sum();
        let seen = Sighting { at: first.at, count, ..Sighting::of_signal(last) };
        // Where other nodes were gathered, this one has been removed.
        (!status.is_over() && case.unparsed_objects(kind::NODE).is_empty()).then_some(Lack { node, seen, status })
    })
}

/// A plugin under a name that is not known would still be a DaemonSet.
fn has_no_plugin(case: &Case) -> bool {
    let pods = case.objects(kind::POD);
    let owners = pods.iter().filter_map(|pod| pod.owner()).filter(|owner| owner.kind == DAEMON_SET.name);
    let mut sets = owners.chain(case.unparsed_objects(DAEMON_SET).into_iter().map(Object::reference));
    pods.iter().any(|pod| pod.namespace() == "kube-system")
        && !pods.iter().any(|pod| pod::is_of_network(*pod) || pod.namespace().starts_with("openshift-"))
        && sets.all(|set| set.name.starts_with("kube-proxy"))
}

fn finding(case: &Case, lacks: &[Lack], is_absent: bool) -> Option<Finding> {
    let first = lacks.iter().min_by_key(|lack| lack.seen.at)?;
    let names = lacks.iter().filter_map(|lack| given(lack.node)).collect_vec();
    let nodes = match names[..] {
        [] => "the node".to_owned(),
        [name] => format!("node {name}"),
        _ => count(names.len(), "node"),
    };
    let (why, title) = match is_absent {
        true => (Why::NotInstalled, format!("No network plugin is installed, so {nodes} cannot become ready")),
        false => {
            (Why::NoConfiguration, format!("No CNI configuration has been written, so {nodes} cannot become ready"))
        }
    };
    let mut finding = Finding::new(RULE.name, ObjectRef::component("network-plugin"), title, first.seen.place);
    finding.because(why);
    finding.status = lacks.iter().map(|lack| lack.status).max()?;
    finding.began = Some(first.seen.at);
    let error = first.seen.error.rsplit("returns error: ").next().unwrap_or_default();
    let whose = given(first.node).map_or("The kubelet".to_owned(), |node| format!("The kubelet of {node}"));
    finding.say(format!("{whose} has said \"{}\" since {}.", quoted(error), when(case, first.seen.at)));
    if names.len() > 1 {
        finding.say(format!("The same goes for {}.", list(names.iter().filter(|name| **name != first.node), TOLD)));
    }
    finding.say("Until the plugin writes its configuration, only pods on the host's network can start.");
    for lack in lacks.iter().take(TOLD) {
        let text = format!("The network plugin is not ready{}", after(" on ", lack.node));
        finding.tell(Step::folded("network-not-ready", [lack.seen], text));
    }
    finding.affected = names.iter().map(|name| ObjectRef::node(name)).collect();
    finding.breaks(Need::Unhindered, finding.affected.clone());
    finding.breaks(Need::Serves, [ObjectRef::component("pod-network")]);
    if is_absent {
        finding.say("No pod or DaemonSet that was collected belongs to a network plugin.");
        finding.advise("Install a network plugin whose pod range matches the cluster's.");
    } else {
        let operator = unready_pods(case, "openshift-network-operator");
        operator.for_each(|pod| finding.needed(Need::Runs, pod.reference(), case.now()));
        finding.advise("Check that the network plugin has a pod on each node: `oc get daemonsets -A`");
        finding.advise("If it has none, read the log of the operator or installer that should make them.");
    }
    finding.advise("Do not write a CNI configuration by hand.");
    Some(finding)
}
