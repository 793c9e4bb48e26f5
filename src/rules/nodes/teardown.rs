use crate::case::names::generic;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "teardown-failing",
    summary: "Pods stay in Terminating because the network plugin or the runtime fails to take them down.",
    explanation: "\
Reads `FailedKillPod` Events and the kubelet's log for pods that are 2 minutes past their deadline. The pods with one \
error are one finding, on whichever nodes. Where the error names a network plugin, its DaemonSet is the subject. A call \
that only times out is `runtime-timeout`.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    NetworkPlugin: "the network plugin fails to remove the pod's network",
    Runtime: "the runtime fails to stop the pod",
}

const PATIENCE: Span = Span::minutes(2);

struct Stuck<'a> {
    pod: Object<'a>,
    sightings: Vec<Sighting<'a>>,
    why: Why,
    error: String,
}

fn check(case: &Case) -> Vec<Finding> {
    let logged = LazyCell::new(|| group_by(case.signals("pod-not-stopped"), |line| line.pod()));
    let is_overdue = |pod: &Object| pod.deleted().is_some_and(|deadline| case.now() - deadline >= PATIENCE);
    let stuck = case.unparsed_objects(kind::POD).into_iter().filter(is_overdue).filter_map(|pod| {
        let lines = logged.get(&Some((pod.namespace(), pod.name()))).into_iter().flatten();
        let mut sightings = lines.map(Sighting::from).collect_vec();
        if sightings.is_empty() {
            let events = case.events_about(&pod.reference()).into_iter();
            sightings.extend(events.filter(|it| &*it.reason == "FailedKillPod").filter_map(Sighting::of_event));
        }
        let said = sightings.last()?.error;
        let (why, error) = match case.read("network-teardown-error", said) {
            Some(read) => (Why::NetworkPlugin, abridged(read.get("error"))),
            None if Failure::of(said) == Some(Failure::Timeout) => return None,
            None => (Why::Runtime, innermost(said)),
        };
        Some(Stuck { pod, sightings, why, error })
    });
    let alike = group_by(stuck, |it| (it.why, generic(&it.error.replace(it.pod.name(), ""))));
    alike.values().filter_map(|stuck| finding(case, stuck)).collect()
}

/// The pods of the plugin that the error names last, on these nodes. Multus passes on the errors of its delegates.
fn plugin_pods<'a>(case: &'a Case, error: &str, nodes: &BTreeSet<&str>) -> Vec<Object<'a>> {
    let pods = case.unparsed_objects(kind::POD).into_iter().filter(|pod| pod::is_of_network(*pod));
    let pods = pods.filter(|pod| nodes.contains(pod.node_name()) && pod.get("spec.hostNetwork").is_true());
    let named_at = |pod: &Object| {
        let workload = pod.workload().name;
        let plugin = workload.trim_start_matches("kube-").split('-').next()?.trim_end_matches("kube");
        Some((error.to_lowercase().rfind(plugin)?, Reverse(workload.len())))
    };
    pods.filter(|pod| named_at(pod).is_some()).max_set_by_key(named_at)
}

fn finding(case: &Case, stuck: &[Stuck]) -> Option<Finding> {
    let lead = stuck.iter().min_by_key(|it| it.pod.deleted())?;
    let (first, last) = (lead.sightings.first()?, lead.sightings.last()?);
    let nodes: BTreeSet<&str> = stuck.iter().map(|it| it.pod.node_name()).collect();
    let plugin = if lead.why == Why::NetworkPlugin { plugin_pods(case, &lead.error, &nodes) } else { Vec::new() };
    let subject = match plugin.first() {
        Some(pod) => pod.workload(),
        None if nodes.len() == 1 => ObjectRef::node(lead.pod.node_name()),
        None => ObjectRef::component(if lead.why == Why::Runtime { source::RUNTIME } else { "network-plugin" }),
    };
    let on = if nodes.len() > 1 { count(nodes.len(), "node") } else { format!("node {}", lead.pod.node_name()) };
    let who = plugin
        .first()
        .map_or(lead.why.to_string(), |pod| format!("{} fails to remove the network", pod.workload().told()));
    let title = format!("{} on {on} cannot be stopped: {who}", count(stuck.len(), "pod"));
    let mut finding = Finding::new(RULE.name, subject.clone(), title, last.place);
    finding.because(lead.why);
    finding.episode = generic(&lead.error);
    finding.say(format!("The kubelet has failed to stop pod {} since {}.", lead.pod.name(), when(case, first.at)));
    finding.say(format!("The error is \"{}\".", lead.error));
    if nodes.len() > 1 {
        finding.say(format!(
            "It is the same on {}, so neither one node nor one workload is at fault.",
            list(&nodes, TOLD)
        ));
    }
    let replaced = plugin.iter().filter_map(|pod| Some((pod.created()?, *pod))).max_by_key(|(at, _)| *at);
    if let Some((at, pod)) = replaced.filter(|(at, _)| lead.pod.created() < Some(*at) && *at <= first.at) {
        finding
            .say(format!("The plugin's pods were replaced at {}, after that pod had got its network.", when(case, at)));
        finding.cite([pod.cite("metadata.creationTimestamp")]);
    }
    for it in stuck.iter().take(TOLD) {
        finding.tell(Step::folded(
            "stop-failed",
            &it.sightings,
            format!("Kubelet could not stop pod {}", it.pod.name()),
        ));
    }
    finding.began = stuck.iter().filter_map(|it| it.pod.delete_requested()).min();
    finding.affected = stuck.iter().map(|it| it.pod.reference()).collect();
    finding.breaks(Need::Unhindered, finding.affected.clone());
    plugin.iter().for_each(|pod| finding.needed(Need::Runs, pod.reference(), case.now()));
    nodes.iter().for_each(|node| finding.needed(Need::Runtime, ObjectRef::node(node), case.now()));
    let look_at = plugin.first().map_or(subject, |pod| pod.reference());
    finding.advise(format!(
        "Read what it logged, and check what was last changed in it: {}",
        command("timeline", &look_at)
    ));
    finding.advise("Do not force-delete the pods: their sandboxes and addresses would stay behind.");
    Some(finding)
}
