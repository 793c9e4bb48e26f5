use super::alike;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "runtime-timeout",
    summary: "The container runtime does not create, stop or list containers in time.",
    explanation: "\
Reads the kubelet's calls to the runtime that ran out of time or found a name still reserved, from its log and from \
Events. The node is at fault if three pods are hit, or if three calls fail that list containers or ask for the \
runtime's status.

Fewer pods point at the pod, usually at a volume. Such a pod is reported only if it has failed for 5 minutes, still \
does, and is not in a namespace that is being deleted, where the namespace rules tell of it. Timeouts of exec probes \
and of the network plugin are left to the rules for those.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { Node: "the runtime is overloaded or hung", OnePod: "the runtime hangs on one pod" }

const FEWEST_FOR_NODE: usize = 3;
const SAME_EPISODE: Span = Span::minutes(15);
/// A call has two minutes, plus the grace period, before it fails again.
const PAUSE: Span = Span::minutes(5);

struct Timeout<'a> {
    node: &'a str,
    call: &'a str,
    pod: Option<ObjectRef>,
    seen: Sighting<'a>,
}

impl Timeout<'_> {
    fn is_node_wide(&self) -> bool {
        self.call.starts_with("List") || matches!(self.call, "Status" | "Version")
    }
}

fn timeouts(case: &Case) -> Vec<Timeout<'_>> {
    let logged = case.signals("runtime-call-timed-out").into_iter().map(|signal| Timeout {
        node: signal.writer_node(),
        call: signal.get("call"),
        pod: signal.pod().map(|(namespace, name)| ObjectRef::pod(namespace, name)),
        seen: Sighting::of_signal(signal),
    });
    let calls = [
        ("FailedKillPod", "StopContainer"),
        ("Failed", "CreateContainer"),
        ("FailedCreatePodSandBox", "RunPodSandbox"),
    ];
    let recorded = calls.into_iter().flat_map(|(reason, call)| {
        let events = case.events_with(reason).into_iter().filter(|event| {
            !event.text().starts_with("Failed to pull") && case.read("runtime-timeout-event", event.text()).is_some()
        });
        events.flat_map(move |event| {
            let node = case.node_named(&event.fields().host);
            Sighting::ends_of(event).map(move |seen| Timeout { node, call, pod: Some(event.object()), seen })
        })
    });
    logged.chain(recorded).filter(|timeout| !timeout.node.is_empty()).sorted_by_key(|timeout| timeout.seen.at).collect()
}

fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    for timeouts in group_by(timeouts(case), |timeout| timeout.node).values() {
        for episode in few_episodes(timeouts, SAME_EPISODE, |timeout| timeout.seen.at) {
            let by_pod = group_by(episode, |timeout| timeout.pod.as_ref());
            let node_wide = episode.iter().filter(|timeout| timeout.is_node_wide()).count();
            if by_pod.keys().flatten().count().max(node_wide) >= FEWEST_FOR_NODE {
                findings.extend(of_node(case, &episode.iter().collect_vec()));
            } else {
                findings.extend(by_pod.iter().filter_map(|(pod, timeouts)| of_pod(case, (*pod)?, timeouts)));
            }
        }
    }
    alike::fold(case, findings, ["have a slow container runtime", "had a slow container runtime"])
}

fn outline(case: &Case, subject: ObjectRef, title: String, timeouts: &[&Timeout]) -> Option<Finding> {
    let (first, last) = (timeouts.first()?, timeouts.last()?);
    let mut finding = Finding::new(RULE.name, subject.clone(), title, first.seen.place);
    finding.status = Watch::on(case, &[source::KUBELET], last.node).judge(last.seen.at, PAUSE);
    finding.episode = episode_name(first.seen.at);
    finding.affected = timeouts.iter().filter_map(|timeout| timeout.pod.clone()).collect();
    let by_call = group_by(timeouts, |timeout| timeout.call);
    finding.say(format!(
        "From {} the container runtime on node {} did not answer {} in time, {} in all.",
        when(case, first.seen.at),
        first.node,
        list(by_call.keys(), 3),
        times(timeouts.iter().map(|timeout| timeout.seen.count).sum())
    ));
    for (call, timeouts) in by_call {
        let text = format!("{call} timed out on {}", first.node);
        finding.tell(Step::folded("runtime-timeout", timeouts.iter().map(|timeout| timeout.seen), text));
    }
    finding.needed([Need::Runtime, Need::Unhindered, Need::Memory, Need::Disk], ObjectRef::node(first.node), None);
    finding.advise(format!("Find the first call that hung: {}", command("timeline", &subject)));
    finding.advise(format!("Read the runtime's journal: {}", journal_command(first.node, "crio")));
    finding.advise("Do not force-delete pods: that hides containers that still run.");
    Some(finding)
}

fn of_node(case: &Case, timeouts: &[&Timeout]) -> Option<Finding> {
    let node = timeouts.first()?.node;
    let pods = timeouts.iter().filter_map(|timeout| timeout.pod.as_ref()).unique().count();
    let victims = if pods == 0 { String::new() } else { format!(", for {}", count(pods, "pod")) };
    let title = format!("Calls to the container runtime on node {node} timed out{victims}");
    let mut finding = outline(case, ObjectRef::node(node), title, timeouts)?;
    finding.because(Why::Node);
    finding.breaks(Need::Runtime, [ObjectRef::node(node)]);
    finding.say("It is not confined to one pod, which points at the node: its load, its disk or a hung mount.");
    Some(finding)
}

fn of_pod(case: &Case, pod: &ObjectRef, timeouts: &[&Timeout]) -> Option<Finding> {
    let lasted = timeouts.last()?.seen.at - timeouts.first()?.seen.at;
    let namespace = case.object(kind::NAMESPACE, "", pod.namespace());
    let is_there = case.resolve(pod).is_some() && namespace.is_none_or(|namespace| namespace.deleted().is_none());
    let title = format!("The container runtime has been timing out on pod {} for {lasted}", pod.name);
    let mut finding = outline(case, pod.clone(), title, timeouts)?;
    finding.because(Why::OnePod);
    finding.say(
        "Other pods on the node are not hit, which points at this pod: a hung mount, or a volume with very many files.",
    );
    (is_there && lasted >= PAUSE && finding.status == Status::Active).then_some(finding)
}
