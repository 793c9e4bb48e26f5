use std::cmp::Reverse;

use itertools::Itertools;

use super::clause::Reason;

use super::obstacle::tally;
use super::stuck::{self, Stuck};
use super::taint::{CORDON, is_control_plane};
use super::{placement, waiting};
use crate::case::{Case, Kind, ObjectRef};
use crate::rules::common::command;
use crate::rules::controllers::TOLD;
use crate::rules::{Confidence, Finding, Rule, Severity, Status, TestedOn};

use crate::wording::{count, list, shell_word};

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
    check,
};

const CSR: Kind = Kind::new("certificates.k8s.io", "CertificateSigningRequest");

fn check(case: &Case) -> Vec<Finding> {
    stuck::groups(case, &waiting::all(case)).iter().filter_map(|group| finding(case, group)).collect()
}

fn finding(case: &Case, group: &[Stuck]) -> Option<Finding> {
    let lead = group.iter().min_by_key(|pod| (Reverse(pod.waiting.status), pod.waiting.spell.start))?;
    let Stuck { waiting, obstacle, workload, .. } = lead;
    let (account, is_over) = (obstacle.account(waiting.pod), waiting.status == Status::Resolved);
    let workloads = group.iter().map(|pod| &pod.workload).unique().collect_vec();
    let pods = count(group.len(), "pod");
    let who = match workloads.len() {
        1 if workload.kind == "Pod" => format!("Pod {}", workload.name),
        1 => format!("{pods} of {} {}", workload.kind, workload.name),
        many => format!("{pods} of {many} workloads"),
    };
    let brief = match lead.displaced_by {
        Some(_) if workloads.len() > 1 => "a taint closed the nodes that they need",
        _ => &account.brief,
    };
    let title = format!("{who} {} be scheduled: {brief}", if is_over { "could not" } else { "cannot" });
    let mut finding = Finding::new(RULE.name, workload.clone(), title, waiting.place);
    finding.episode = format!("{}{}", account.cause, if is_over { ", over" } else { "" });
    finding.cause = if lead.displaced_by.is_some() { "a taint is not tolerated" } else { account.cause }.to_owned();
    finding.affected = group.iter().map(|pod| pod.waiting.reference()).collect();
    finding.touches = workloads.iter().copied().cloned().collect();
    finding.began = group.iter().map(|pod| pod.waiting.spell.start).min();
    finding.measure = Some((waiting.spell.length(), "waiting for a node"));
    finding.steps =
        waiting.spell.steps("pod-unschedulable", |it| format!("No node fits {}: {}", waiting.name.1, tally(it.error)));
    finding.steps.sort_by_key(|step| Reverse(step.count));
    let others = finding.steps.split_off(finding.steps.len().min(1));
    finding.evidence.extend(others.into_iter().flat_map(|step| step.evidence.last().copied()));
    let examples = group.iter().filter(|pod| pod.workload != *workload).unique_by(|pod| &pod.workload).take(TOLD);
    finding.evidence.extend(examples.map(|pod| pod.waiting.place));
    let (name, waited) = (waiting.name.1, waiting.spell.length());
    finding.say(match waiting.status {
        Status::Active => {
            format!("Pod {name} in {} had waited {waited} for a node at the gather: {}.", waiting.name.0, account.brief)
        }
        _ => format!("Pod {name} in {} waited at least {waited} for a node: {}.", waiting.name.0, account.brief),
    });
    explain(lead, &mut finding);
    if workloads.len() > 1 {
        let others = workloads.iter().filter(|other| **other != workload).map(|other| &other.name);
        finding.say(format!("The same cause holds up {}.", list(others, TOLD)));
    }
    if is_over {
        (finding.status, finding.severity) = (Status::Resolved, Severity::Info);
        finding.ended = group.iter().map(|pod| pod.waiting.spell.end).max();
    } else if waiting.pod.is_none() {
        finding.confidence = Confidence::Likely;
        let namespace = shell_word(&format!("ns/{}", waiting.name.0));
        finding.missing.push(format!("The pod was not gathered; the scheduler was still trying near the end. Ask for `oc adm inspect {namespace}`."));
    }
    let look = command(if waiting.pod.is_some() { "describe" } else { "timeline" }, &waiting.reference());
    let fix = if lead.displaced_by.is_some() { "Deal with the taint first" } else { account.fix };
    finding.next_steps = vec![format!("{fix}: {look}"), format!("{} Deleting the pod changes nothing.", account.not)];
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
    } else if lead.displaced_by.is_some() && !matches!(obstacle.reason, Reason::Taint(..)) {
        finding.say("A NoExecute taint closed the other nodes to it.");
    }
    let is_beside_the_point = |wanted: &dyn Fn(Reason) -> bool| {
        !wanted(obstacle.reason) && obstacle.clauses.iter().any(|it| wanted(it.reason))
    };
    if is_beside_the_point(&|reason| matches!(reason, Reason::Taint(key, _) if is_control_plane(key))) {
        finding.ruled_out.push(
            "The control-plane taint in the scheduler's message is normal: the pod is not meant for those nodes."
                .to_owned(),
        );
    }
    if is_beside_the_point(&|reason| reason == Reason::Selector) {
        finding
            .ruled_out
            .push("The nodes that do not match its selector are ones that it was never meant for.".to_owned());
    }
    if waiting.message.contains("Preemption is not helpful") {
        finding
            .ruled_out
            .push("\"Preemption is not helpful\" only says that evicting other pods would make no room.".to_owned());
    }
}

fn accuse(case: &Case, group: &[Stuck], finding: &mut Finding) {
    let at = finding.ended.unwrap_or(case.now());
    for pod in group.iter().filter(|pod| pod.displaced_by.is_some()) {
        finding.blame_at(&["taint-eviction"], pod.waiting.reference(), at);
    }
    for pod in group.iter().filter(|pod| pod.obstacle.reason == Reason::Claim) {
        let volumes = pod.waiting.pod.into_iter().flat_map(|pod| pod.get("spec.volumes").items());
        let claims =
            volumes.map(|volume| volume.get("persistentVolumeClaim.claimName").str()).filter(|name| !name.is_empty());
        let claims = claims.map(|name| ObjectRef::new("PersistentVolumeClaim", pod.waiting.name.0, name));
        claims.chain([pod.waiting.reference()]).for_each(|object| finding.blame_at(&["claim-unbound"], object, at));
    }
    // Pods share placements, so the first of each workload stands for the rest.
    let undisplaced = group.iter().filter(|pod| pod.displaced_by.is_none()).unique_by(|pod| &pod.workload);
    let lost = undisplaced
        .filter(|pod| pod.obstacle.oversize(pod.waiting.pod).is_none())
        .flat_map(|pod| pod.obstacle.lost_nodes());
    for taint in lost.filter(|taint| taint.key != CORDON).unique_by(|taint| (taint.node.name(), taint.key)) {
        let rules: &[&str] = match taint.key {
            "node.kubernetes.io/disk-pressure" => &["node-disk-pressure"],
            "node.kubernetes.io/memory-pressure" => &["node-memory-pressure"],
            _ => &["node-not-ready", "csr-pending"],
        };
        finding.blame_at(rules, taint.node.reference(), at);
    }
    let lacks_workers = |pod: &Stuck| match pod.obstacle.reason {
        Reason::Taint(key, _) => is_control_plane(key),
        Reason::Selector => pod.waiting.pod.is_some_and(|pod| {
            placement::wishes(pod).iter().any(|it| it.starts_with("node-role.kubernetes.io/worker"))
        }),
        reason => reason == Reason::NoNodes,
    };
    if group.iter().any(lacks_workers) {
        // A node that has never joined has no Node, only its request to join.
        let pending = case.unparsed_objects(CSR).into_iter().filter(|request| request.condition_count() == 0);
        let joining = pending.filter(|request| request.get("spec.username").str().ends_with(":node-bootstrapper"));
        joining.for_each(|request| finding.blame_at(&["csr-pending"], request.reference(), at));
    }
}
