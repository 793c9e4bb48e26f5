use super::clause::Objection;
use super::obstacle::{Why, tally};
use super::room::Room;
use super::stuck::{self, Stuck};
use super::{family, waiting};
use crate::cluster::taint::{CORDON, is_control_plane};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "pod-unschedulable",
    summary: "The scheduler finds no node for a pod.",
    explanation: "\
Reads Pending pods, `FailedScheduling` Events and the scheduler's log. The scheduler gives a reason for every node; the \
rule matches the pod's selector and tolerations against the Nodes, and reports the reason of the nodes that the pod was \
meant for. Pods are grouped by workload, or together where they share a taint, a selector, cordoned nodes or a shortage.

It gives the figures of a shortage and only the selector's terms that fail, and names the cordoned or tainted nodes, a node \
that has lost the label, and a workload that preempted the pod.

It fires after 15 seconds where no node can fit and no room is coming free, and otherwise after a minute. A pod gets 10 minutes while it waits for an older pod of its workload to make way or \
for the autoscaler, and 30 while one of its nodes is being updated. A pod that was placed in the end is not reported, and \
an application's pod that was deleted after waiting 4 minutes or more is `info`.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

fn check(case: &Case) -> Vec<Finding> {
    let (waiting, room) = (waiting::all(case), Room::new(case));
    stuck::groups(case, &waiting, &room).iter().filter_map(|group| finding(case, group, &room)).collect()
}

fn finding(case: &Case, group: &[Stuck], room: &Room) -> Option<Finding> {
    let lead = group.iter().min_by_key(|pod| (Reverse(pod.waiting.status), pod.waiting.episode.start))?;
    let Stuck { waiting, obstacle, workload, .. } = lead;
    let ((account, own_brief), is_over) = (obstacle.account(case, waiting.pod), waiting.status == Status::Resolved);
    let workloads = group.iter().map(|pod| &pod.workload).unique().collect_vec();
    let pods = count(group.len(), "pod");
    let who = match workloads.len() {
        1 if workload.kind == "Pod" => workload.told(),
        1 if group.len() == 1 => format!("A pod of {}", workload.told()),
        1 => format!("{pods} of {}", workload.told()),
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
        Some(_) => format!("Pod {name} had waited {waited} for a node at the gather."),
        None => format!("Pod {name} waited at least {waited} for a node."),
    });
    if brief != own_brief {
        finding.say(format!("In its case, {own_brief}."));
    }
    explain(case, lead, room, &mut finding);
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
    if obstacle.unmet.iter().any(|wish| wish.key.starts_with("x-test.k8s.io/")) {
        finding.severity = Severity::Info;
        finding.say("Kubernetes' own tests ask for this label so that their pod never runs.");
    }
    let look = command(if waiting.pod.is_some() { "describe" } else { "timeline" }, &waiting.reference());
    let fix = if lead.displaced_by.is_some() { "Deal with the taint first" } else { account.get("advice") };
    finding.advise(format!("{fix}: {look}"));
    finding.advise(account.get("caution"));
    finding.advise("Do not just delete the pod: its replacement would wait too.");
    accuse(case, group, &mut finding);
    Some(finding)
}

/// Adds the figures behind the obstacle, and the clauses that do not matter.
fn explain(case: &Case, lead: &Stuck, room: &Room, finding: &mut Finding) {
    let Stuck { waiting, obstacle, .. } = lead;
    match obstacle.reason {
        _ if lead.displaced_by.is_some() => {}
        Objection::Lacks(resource) => {
            room.explain_shortage(lead, resource, finding);
            obstacle.oversize(waiting.pod).is_none().then(|| room.explain_preemption(lead, finding));
        }
        Objection::Selector => explain_selector(case, lead, finding),
        Objection::NoClaim(name) => finding.accuse([ObjectRef::new(kind::CLAIM.name, waiting.name.0, name)]),
        Objection::ClaimInUse => explain_claim_in_use(case, lead, finding),
        _ => explain_closed(lead, finding),
    }
    let lost =
        obstacle.lost_nodes().filter(|_| obstacle.reason != Objection::Cordon).unique_by(|taint| taint.node.name());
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

fn explain_closed(lead: &Stuck, finding: &mut Finding) {
    let taints = lead.obstacle.closed_by_it().collect_vec();
    let Some(first) = taints.first() else { return };
    let nodes = list(taints.iter().map(|taint| taint.node.name()), TOLD);
    let (are, have) = if taints.len() == 1 { ("is", "has") } else { ("are", "have") };
    finding.say(match first.key {
        CORDON => format!("It could use {nodes}, which {are} cordoned."),
        _ => format!("It could use {nodes}, which {have} the taint {first}, and it has no toleration for that."),
    });
    finding.accuse(taints.iter().map(|taint| taint.node.reference()));
    finding.cite(taints.iter().take(TOLD).map(|taint| taint.place()));
}

fn explain_selector(case: &Case, lead: &Stuck, finding: &mut Finding) {
    let (Some(wish), nodes) = (lead.obstacle.unmet.first(), case.unparsed_objects(kind::NODE)) else { return };
    if !lead.obstacle.is_avoiding() && nodes.iter().any(|node| wish.fits(*node)) {
        return finding.say("Each of those terms fits some node, but no node fits them all.");
    }
    let values = list(nodes.iter().filter_map(|node| given(node.label(&wish.key).str())).sorted().dedup(), TOLD);
    if !values.is_empty() && !lead.obstacle.is_avoiding() {
        finding.say(format!("On the nodes, {} is {values}.", wish.key));
    }
    // Pods of one ReplicaSet ask for the same, so a node that took one had the label then.
    let is_replica = lead.waiting.pod.and_then(Object::owner).is_some_and(|owner| owner.kind == "ReplicaSet");
    let placed = case.events_with("Scheduled").into_iter().filter(|event| {
        is_replica && family((&event.object_namespace, &event.object_name)) == family(lead.waiting.name)
    });
    let former =
        placed.filter_map(|event| Some((event, case.object(kind::NODE, "", event.text().rsplit(' ').next()?)?)));
    if let Some((event, node)) = former.last() {
        finding.say(format!(
            "Node {} took a pod of the same template before, so its labels have changed since.",
            node.name()
        ));
        finding.accuse([node.reference()]);
        finding.cite([event.place]);
    }
}

fn explain_claim_in_use(case: &Case, lead: &Stuck, finding: &mut Finding) {
    let claims = lead.waiting.pod.into_iter().flat_map(Pod::claims).collect_vec();
    let placed = case.objects_in(kind::POD, lead.waiting.name.0).into_iter().filter(|pod| !pod.node_name().is_empty());
    let mut users = placed.filter(|pod| !pod.has_finished());
    if let Some((user, claim)) = users.find_map(|pod| Some((pod, pod.claims().find(|it| claims.contains(it))?))) {
        finding.say(format!("Pod {} uses claim {claim}.", user.name()));
        finding.accuse([user.reference()]);
    }
}

fn accuse(case: &Case, group: &[Stuck], finding: &mut Finding) {
    let at = finding.ended.unwrap_or(case.now());
    for pod in group.iter().filter(|pod| pod.displaced_by.is_some()) {
        finding.needed(Need::Placed, pod.waiting.reference(), at);
    }
    for pod in group
        .iter()
        .filter(|it| matches!(it.obstacle.reason, Objection::Claim | Objection::NoClaim(_) | Objection::NoVolume))
    {
        for name in pod.waiting.pod.into_iter().flat_map(Pod::claims) {
            finding.needed([Need::Bound, Need::Exists], ObjectRef::new(kind::CLAIM.name, pod.waiting.name.0, name), at);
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
            "node.kubernetes.io/pid-pressure" => &[Need::Unhindered],
            "node.cloudprovider.kubernetes.io/uninitialized" => &[Need::Reconciled],
            _ => &[Need::Ready, Need::Credentials],
        };
        finding.needed(needs, taint.node.reference(), at);
    }
    let lacks_workers = |pod: &Stuck| match pod.obstacle.reason {
        Objection::Taint(key, _) => is_control_plane(key),
        Objection::Selector => pod.obstacle.wishes.iter().any(|it| it.starts_with("node-role.kubernetes.io/worker")),
        reason => reason == Objection::NoNodes,
    };
    let lacks_room =
        |it: &Stuck| it.obstacle.lacking().next().is_some() && it.obstacle.oversize(it.waiting.pod).is_none();
    if group.iter().any(|pod| lacks_workers(pod) || lacks_room(pod)) {
        finding.needed(Need::Exists, ObjectRef::component("new-nodes"), at);
    }
    if group.iter().any(lacks_workers) {
        // A node that has never joined has no Node, only its request to join.
        let pending = case.unparsed_objects(kind::CSR).into_iter().filter(|request| request.condition_count() == 0);
        let joining = pending.filter(|request| request.get("spec.username").str().ends_with(":node-bootstrapper"));
        joining.for_each(|request| finding.needed(Need::Credentials, request.reference(), at));
    }
}
