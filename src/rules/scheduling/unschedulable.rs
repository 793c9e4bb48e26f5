use super::clause::Objection;
use super::obstacle::{Why, tally};
use super::stuck::{self, Stuck};
use super::{placement, waiting};
use crate::cluster::taint::{CORDON, is_control_plane};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "pod-unschedulable",
    summary: "The scheduler finds no node for a pod.",
    explanation: "\
Reads Pending pods, `FailedScheduling` Events and the scheduler's log. The scheduler gives a reason for every node; the \
rule matches the pod's selector and tolerations against the Nodes, and reports the reason of the nodes that the pod was \
meant for. Pods are grouped by workload, or together where they share a taint, a selector, cordoned nodes or a shortage.

It fires after a minute of waiting. A pod gets 10 minutes while it waits for an older pod of its workload to make way or \
for the autoscaler, and 30 while one of its nodes is being updated. A pod that was placed in the end is not reported, and \
an application's pod that was deleted after waiting 4 minutes or more is `info`.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

fn check(case: &Case) -> Vec<Finding> {
    stuck::groups(case, &waiting::all(case)).iter().filter_map(|group| finding(case, group)).collect()
}

fn finding(case: &Case, group: &[Stuck]) -> Option<Finding> {
    let lead = group.iter().min_by_key(|pod| (Reverse(pod.waiting.status), pod.waiting.episode.start))?;
    let Stuck { waiting, obstacle, workload, .. } = lead;
    let ((account, own_brief), is_over) = (obstacle.account(case, waiting.pod), waiting.status == Status::Resolved);
    let workloads = group.iter().map(|pod| &pod.workload).unique().collect_vec();
    let pods = count(group.len(), "pod");
    let who = match workloads.len() {
        1 if workload.kind == "Pod" => format!("Pod {}", workload.name),
        1 => format!("{pods} of {} {}", workload.kind, workload.name),
        many => format!("{pods} of {many} workloads"),
    };
    let brief = match lead.displaced_by {
        Some(_) if workloads.len() > 1 => "a taint closed the nodes that they need",
        _ => &own_brief,
    };
    let title = format!("{who} {} be scheduled: {brief}", if is_over { "could not" } else { "cannot" });
    let mut finding = Finding::new(RULE.name, workload.clone(), title, waiting.place);
    finding.episode = format!("{}{}", account.get("cause"), if is_over { ", over" } else { "" });
    finding.because(match (lead.displaced_by, obstacle.finer_reason(waiting.pod)) {
        (Some(_), _) => Reason::read(&case.meaning("obstacle", "taint"))?,
        (None, Some(why)) => Reason::from(why).told(account.get("cause")),
        (None, None) => Reason::read(&account)?,
    });
    finding.affected = group.iter().map(|pod| pod.waiting.reference()).collect();
    finding.breaks(Need::Runs, finding.affected.clone().into_iter().chain(workloads.iter().copied().cloned()));
    finding.began = group.iter().map(|pod| pod.waiting.episode.start).min();
    finding.measure = Some((waiting.episode.length(), "waiting for a node"));
    finding.steps = waiting
        .episode
        .steps("pod-unschedulable", |it| format!("No node fits {}: {}", waiting.name.1, tally(it.error)));
    finding.steps.sort_by_key(|step| Reverse(step.count));
    let others = finding.steps.split_off(finding.steps.len().min(1));
    finding.cite(others.into_iter().flat_map(|step| step.evidence.last().copied()));
    let examples = group.iter().filter(|pod| pod.workload != *workload).unique_by(|pod| &pod.workload).take(TOLD);
    finding.cite(examples.map(|pod| pod.waiting.place));
    let (name, waited) = (waiting.name.1, waiting.episode.length());
    finding.say(match waiting.pod {
        Some(_) => {
            format!("Pod {name} in {} had waited {waited} for a node at the gather: {}.", waiting.name.0, own_brief)
        }
        _ => format!("Pod {name} in {} waited at least {waited} for a node: {}.", waiting.name.0, own_brief),
    });
    explain(lead, &mut finding);
    if workloads.len() > 1 {
        let others = workloads.iter().filter(|other| **other != workload).map(|other| &other.name);
        finding.say(format!("The same cause holds up {}.", list(others, TOLD)));
    }
    finding.status = waiting.status;
    if is_over {
        finding.severity = Severity::Info;
        finding.ended = group.iter().map(|pod| pod.waiting.episode.end).max();
    } else if waiting.pod.is_none() {
        finding.confidence = Confidence::Likely;

        finding.lacks(format!(
            "The pod was not gathered; the scheduler was still trying when its log ends. {}",
            ask_to_inspect(waiting.name.0)
        ));
    }
    let look = command(if waiting.pod.is_some() { "describe" } else { "timeline" }, &waiting.reference());
    let fix = if lead.displaced_by.is_some() { "Deal with the taint first" } else { account.get("advice") };
    finding.advise(format!("{fix}: {look}"));
    finding.advise(format!("{} Deleting the pod changes nothing.", account.get("caution")));
    accuse(case, group, &mut finding);
    Some(finding)
}

/// Adds the figures behind the obstacle, and the clauses that do not matter.
fn explain(lead: &Stuck, finding: &mut Finding) {
    let Stuck { waiting, obstacle, .. } = lead;
    let amount = |resource: &str, value: f64| match resource {
        "memory" | "ephemeral-storage" => bytesize::ByteSize(value as u64).to_string(),
        _ => ((value * 1000.0).round() / 1000.0).to_string(),
    };
    let requests = obstacle
        .lacking()
        .filter_map(|it| Some((it, placement::request(waiting.pod?, it))))
        .filter(|(_, it)| *it > 0.0);
    let requests =
        requests.map(|(resource, request)| format!("{} {resource}", amount(resource, request))).join(" and ");
    finding.say(match obstacle.oversize(waiting.pod) {
        Some((resource, _, most)) => format!(
            "It requests {requests}, and the largest node that it may use offers {} {resource} in all.",
            amount(resource, most)
        ),
        None if requests.is_empty() => format!("The scheduler counted: {}.", tally(waiting.message)),
        None => {
            format!("It requests {requests}, and the scheduler goes by other pods' requests, not by what they use.")
        }
    });
    let lost = obstacle.lost_nodes().unique_by(|taint| taint.node.name());
    let lost = lost.map(|it| {
        format!(
            "{} ({})",
            it.node.name(),
            if it.key == CORDON { "cordoned" } else { it.key.rsplit('/').next().unwrap_or(it.key) }
        )
    });
    if let names @ [_, ..] = lost.collect_vec().as_slice() {
        finding.say(format!("It could otherwise use {}.", list(names, TOLD)));
    } else if lead.displaced_by.is_some() && !matches!(obstacle.reason, Objection::Taint(..)) {
        finding.say("A NoExecute taint closed the other nodes to it.");
    }
    let is_beside_the_point = |wanted: &dyn Fn(Objection) -> bool| {
        !wanted(obstacle.reason) && obstacle.clauses.iter().any(|it| wanted(it.reason))
    };
    if is_beside_the_point(&|reason| matches!(reason, Objection::Taint(key, _) if is_control_plane(key))) {
        finding.rule_out(
            "The control-plane taint in the scheduler's message is normal: the pod is not meant for those nodes.",
        );
    }
    if is_beside_the_point(&|reason| reason == Objection::Selector) {
        finding.rule_out("The nodes that do not match its selector are ones that it was never meant for.");
    }
    if waiting.message.contains("Preemption is not helpful") {
        finding.rule_out("\"Preemption is not helpful\" only says that evicting other pods would make no room.");
    }
}

fn accuse(case: &Case, group: &[Stuck], finding: &mut Finding) {
    let at = finding.ended.unwrap_or(case.now());
    for pod in group.iter().filter(|pod| pod.displaced_by.is_some()) {
        finding.needed(Need::Placed, pod.waiting.reference(), at);
    }
    for pod in group.iter().filter(|pod| pod.obstacle.reason == Objection::Claim) {
        for name in pod.waiting.pod.into_iter().flat_map(Pod::claims) {
            finding.needed(Need::Bound, ObjectRef::new(kind::CLAIM.name, pod.waiting.name.0, name), at);
        }
    }
    // Pods share placements, so the first of each workload stands for the rest.
    let undisplaced = group.iter().filter(|pod| pod.displaced_by.is_none()).unique_by(|pod| &pod.workload);
    let lost = undisplaced
        .filter(|pod| pod.obstacle.oversize(pod.waiting.pod).is_none())
        .flat_map(|pod| pod.obstacle.lost_nodes());
    for taint in lost.filter(|taint| taint.key != CORDON).unique_by(|taint| (taint.node.name(), taint.key)) {
        let needs: &[Need] = match taint.key {
            "node.kubernetes.io/disk-pressure" => &[Need::Disk],
            "node.kubernetes.io/memory-pressure" => &[Need::Memory],
            _ => &[Need::Ready, Need::Credentials],
        };
        finding.needed(needs, taint.node.reference(), at);
    }
    let lacks_workers = |pod: &Stuck| match pod.obstacle.reason {
        Objection::Taint(key, _) => is_control_plane(key),
        Objection::Selector => pod.waiting.pod.is_some_and(|pod| {
            placement::wishes(pod).iter().any(|it| it.starts_with("node-role.kubernetes.io/worker"))
        }),
        reason => reason == Objection::NoNodes,
    };
    if group.iter().any(lacks_workers) {
        // A node that has never joined has no Node, only its request to join.
        let pending = case.unparsed_objects(kind::CSR).into_iter().filter(|request| request.condition_count() == 0);
        let joining = pending.filter(|request| request.get("spec.username").str().ends_with(":node-bootstrapper"));
        joining.for_each(|request| finding.needed(Need::Credentials, request.reference(), at));
    }
}
