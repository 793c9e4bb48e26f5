use super::alike;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "pleg-unhealthy",
    summary: "The kubelet could not list a node's containers for minutes, and stopped managing its pods.",
    explanation: "\
PLEG is the kubelet's loop that polls the container runtime. The rule reads \"pleg was last seen active\" in the \
kubelet's log and in the Node's Ready condition, and dates the stall by the age that the line gives. Stalls on one node \
less than 30 minutes apart are one finding. An NFS server that the kernel found silent at the time is named.

\"pleg has yet to be successful\", which every kubelet logs as it starts, is ignored.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { RuntimeStalled: "the container runtime stalled", HungMount: "a hung NFS mount" }

const SAME_EPISODE: Span = Span::minutes(30);
/// A stall is reported after three minutes, so one that recurs is silent for that long.
const PAUSE: Span = Span::minutes(4);
/// Up to Kubernetes 1.14 a starting kubelet counts from the year 1.
const NEVER_ACTIVE: Span = Span::hours(24 * 365 * 10);

struct Stall<'a> {
    node: &'a str,
    seen: Sighting<'a>,
    silence: Span,
    is_current: bool,
}

fn stalls(case: &Case) -> Vec<Stall<'_>> {
    let logged = case.signals("pleg-stalled").into_iter().filter_map(|signal| {
        let silence = Span::parse(signal.get("silence"))?;
        Some(Stall { node: signal.writer_node(), seen: Sighting::of_signal(signal), silence, is_current: false })
    });
    let stated = case.objects(kind::NODE).into_iter().filter_map(|node| {
        let ready = node.condition("Ready").filter(|ready| ready.is_false())?;
        let silence = Span::parse(case.read("pleg-stalled", ready.message)?.get("silence"))?;
        let at = ready.value.key("lastHeartbeatTime").time().or(ready.since)?;
        Some(Stall { node: node.name(), seen: Sighting::of_object(at, ready.place()), silence, is_current: true })
    });
    logged.chain(stated).filter(|stall| stall.silence < NEVER_ACTIVE).sorted_by_key(|stall| stall.seen.at).collect()
}

fn check(case: &Case) -> Vec<Finding> {
    let silent_servers = group_by(case.signals("nfs-server-silent"), |signal| signal.writer_node());
    let mut findings = Vec::new();
    for (node, stalls) in group_by(stalls(case), |stall| stall.node) {
        let silent_servers = silent_servers.get(node).map_or(&[][..], Vec::as_slice);
        let episodes = few_episodes(&stalls, SAME_EPISODE, |stall| stall.seen.at);
        findings.extend(episodes.into_iter().filter_map(|stalls| finding(case, stalls, silent_servers)));
    }
    alike::fold(case, findings, ["cannot manage their pods", "could not manage their pods"])
}

fn finding(case: &Case, stalls: &[Stall], silent_servers: &[Signal]) -> Option<Finding> {
    let (first, last) = (stalls.first()?, stalls.last()?);
    let name = if first.node.is_empty() { "unknown" } else { first.node };
    let (node, began) = (ObjectRef::node(name), first.seen.at - first.silence);
    let longest = stalls.iter().map(|stall| stall.silence).max()?;
    let title = format!("The container runtime on node {name} stalled for {longest} (PLEG is not healthy)");
    let mut finding = Finding::new(RULE.name, node.clone(), title, first.seen.place);
    if !stalls.iter().any(|stall| stall.is_current) {
        finding.status = Watch::on(case, &[last.seen.source], last.node).judge(last.seen.at, PAUSE);
    }
    finding.begins(began);
    finding.because(Why::RuntimeStalled);
    finding.measure = Some((longest, "without an answer from the runtime"));
    finding.say(format!(
        "From {} the kubelet of node {name} could not finish listing its containers, for up to {longest} at a time.",
        when(case, began)
    ));
    finding.say("After three minutes of that the node turns not ready, and no pod on it is started or stopped.");
    let text = format!("Kubelet of {name} last finished listing containers");
    finding.steps.push(Step::new("pleg-last-active", first.seen.source, began, text, first.seen.place));
    let reports = stalls.iter().map(|stall| stall.seen);
    finding.tell(Step::folded("pleg-unhealthy", reports, format!("Kubelet of {name} reports PLEG as not healthy")));
    let period = began - PAUSE..=last.seen.at;
    let silences = silent_servers.iter().copied().filter(|signal| period.contains(&signal.at)).collect_vec();
    if let Some(server) = silences.first().map(|signal| signal.get("server")) {
        finding.because(Why::HungMount);
        finding.say(format!("NFS server {server} was not responding then, and a hung mount blocks the runtime."));
        finding.tell(Step::folded("nfs-silent", &silences, format!("NFS server {server} is not responding")));
    }
    finding.breaks(Need::Runtime, [node.clone()]);
    finding.needed([Need::Unhindered, Need::Memory], node.clone(), None);
    finding.advise(format!("Find the first call that hung, and its pod's mounts: {}", command("timeline", &node)));
    finding.advise(format!("Read the runtime's journal: {}", journal_command(name, "crio")));
    finding.advise("Cordon the node, and move its work away, before you restart the runtime.");
    finding.advise("Do not force-delete pods: that hides containers that still run.");
    Some(finding)
}
