use crate::case::names::workload_by_name;
use crate::rules::common::trouble::stated;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "pod-evicted",
    summary: "The kubelet evicts a workload's pods for passing their own storage limit, or turns them away.",
    explanation: "\
Reads Failed pods and their Events for an `emptyDir` or ephemeral storage that outgrew its limit, and for a kubelet that \
refuses a pod which was placed on its node. A workload is one finding for each reason. It is active if it lost two pods, \
the last within 15 minutes of the gather. Otherwise a loss within 24 hours is told as resolved.

Evictions for a node's pressure belong to that node's finding, and those by a taint to `taint-eviction`.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Reasons { own: &[], tables: &["pod-turned-out"] },
    check,
};

const RECURS_WITHIN: Span = Span::minutes(15);
const REMEMBERED: Span = Span::hours(24);
const EVENT_REASONS: [&str; 8] = [
    "Evicted",
    "OutOfcpu",
    "OutOfmemory",
    "OutOfpods",
    "UnexpectedAdmissionError",
    "TopologyAffinityError",
    "SysctlForbidden",
    "AppArmor",
];

fn check(case: &Case) -> Vec<Finding> {
    let failed = case.objects(kind::POD).into_iter().filter(|pod| pod.phase() == "Failed").filter_map(|pod| {
        let ended = pod.containers().filter_map(|container| container.last_exit()?.finished).max();
        let (at, message) = (ended.or(pod.created())?, pod.get("status.message"));
        let seen = stated(case, pod, pod.get("status.reason").str(), Some(at), message);
        Some(Trouble { until: seen.at, error: message.str(), ..seen })
    });
    let recent = in_events(case, "Pod", &EVENT_REASONS).chain(failed).filter(|it| case.now() - it.until < REMEMBERED);
    let losses = recent.filter_map(|seen| Some((seen, case.read("pod-turned-out", seen.error)?)));
    let losses = losses.unique_by(|(seen, _)| (seen.namespace, seen.name, seen.until.0 / RECURS_WITHIN.0));
    let by_workload = group_by(losses.sorted_by_key(|(seen, _)| seen.until), |(seen, why)| {
        let pod = ObjectRef::pod(seen.namespace, seen.name);
        let workload = case.resolve(&pod).map_or_else(|| workload_by_name(pod), Object::workload);
        (workload, why.get("word").to_owned())
    });
    by_workload.into_iter().filter_map(|((workload, _), losses)| finding(case, workload, &losses)).collect()
}

fn finding(case: &Case, workload: ObjectRef, losses: &[(Trouble, FieldList)]) -> Option<Finding> {
    let (last, why) = losses.last()?;
    let pods = losses.iter().map(|(seen, _)| ObjectRef::pod(seen.namespace, seen.name)).unique().collect_vec();
    let (how, lost) = (why.get("how"), count(pods.len(), "pod"));
    let limit = after(" of ", why.get("limit"));
    let title = format!("The kubelet {how} {lost} of {}: {}{limit}", workload.told(), why.get("cause"));
    let mut finding = Finding::new(RULE.name, workload.clone(), title, last.place);
    finding.because(Reason::read(why)?);
    finding.episode = why.get("word").to_owned();
    let recurs = (pods.len() > 1 || losses.len() > 2) && case.now() - last.until <= RECURS_WITHIN;
    finding.status = if recurs { Status::Active } else { Status::Resolved };
    finding.say(format!(
        "The last was pod {}{} at {}, with \"{}\".",
        last.name,
        after(" on node ", last.node),
        when(case, last.until),
        quoted(last.error)
    ));
    finding.say(if recurs { "Its replacements meet the same end." } else { "It has not happened since." });
    finding.tell(Step::folded("pod-evicted", losses.iter().map(|(seen, _)| seen), format!("The kubelet {how} a pod")));
    finding.breaks(Need::Runs, pods.iter().cloned().chain([workload.clone()]));
    finding.affected = pods;
    finding.rule_out(why.get("innocent"));
    finding.advise(format!("{}: {}", why.get("advice"), command("describe", &workload)));
    finding.advise(why.get("caution"));
    Some(finding.excused(case))
}
