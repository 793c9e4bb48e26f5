use super::collector::{can_stall, false_leads, is_piling_up, orphans};
use super::collector_history::{Stall, Trigger, attempt};
use super::collector_silent;
use super::unlistable::{self, Unlistable};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "garbage-collector-stalled",
    summary: "The garbage collector has stopped, because one type cannot be listed.",
    explanation: "\
Up to Kubernetes 1.31 the collector stops all work until it has listed every type, and counts its attempts. Each takes \
30 seconds, so the counter dates the onset even when that part of the log is gone. The rule fires from the third failed \
attempt. It names the type, shows the restart or the new type that set the stall off, and lists the pods whose owners are \
gone, in namespaces whose owners were gathered. A stall that is over is `info` if it lasted under 10 minutes.

Without that log it fires on OpenShift's `GarbageCollectorSyncFailed` alert in the operator's status, or on three or more \
pods of at least two vanished owners. `GarbageCollectorDegraded: error fetching rules` is a fault of monitoring, and is \
left alone. From 1.32 collection continues, so only `crd-conversion-failing` is reported.

A collector can also hang without any error. The rule says so if such pods, ReplicaSets or Jobs pile up while the collector's \
log has been silent for 10 minutes: since it paused to sync, or since before they were made.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Crd: "a CRD cannot be listed",
    AggregatedApi: "an aggregated API cannot be listed",
    Silent: "it stopped without an error",
    Unknown: "a type cannot be listed",
}

const LONG: Span = Span::minutes(10);

fn check(case: &Case) -> Vec<Finding> {
    let stalls = Stall::all(case);
    if stalls.is_empty() {
        return inferred(case).or_else(|| collector_silent::finding(case)).into_iter().collect();
    }
    let types = unlistable::all(case);
    stalls.iter().map(|stall| logged(case, stall, &types)).collect()
}

pub fn new_finding(title: String, place: Place) -> Finding {
    let mut finding = Finding::new(RULE.name, ObjectRef::component(source::CONTROLLER_MANAGER), title, place);
    finding.breaks(Need::Reconciled, [finding.subject.clone()]);
    finding.touches.push(ObjectRef::operator(source::CONTROLLER_MANAGER));
    finding
}

/// An estimate from the counter does not deserve minutes.
fn roughly(span: Span) -> String {
    if span < Span::hours(2) { span.to_string() } else { format!("about {:.1} hours", span.as_seconds() / 3600.0) }
}

fn logged(case: &Case, stall: &Stall, types: &[Unlistable]) -> Finding {
    let types = stall.awaited(case, types);
    let (is_over, length) = (stall.status == Status::Resolved, stall.last.at - stall.onset);
    let waiting = if types.is_empty() { "a type that it cannot list".to_owned() } else { names(&types) };
    let stopped = if is_over { "was stopped" } else { "has been stopped" };
    let title = format!("Garbage collection {stopped} for {}, waiting for {waiting}", roughly(length));
    let mut finding = new_finding(title, stall.last.place);
    finding.status = stall.status;
    finding.severity = match stall.status {
        Status::Active => Severity::Critical,
        Status::Resolved if length < LONG => Severity::Info,
        _ => Severity::Warning,
    };
    finding.measure = Some((length, "without garbage collection"));
    finding.began = Some(stall.onset);
    finding.episode = if is_over { stall.last.at.to_string() } else { String::new() };
    let text = format!("Garbage collector timed out listing every type, up to attempt {}", attempt(stall.last));
    finding.tell(Step::folded("gc-sync-failed", &stall.timeouts, text));
    finding.tell(stall.recovery.map(|synced| Step::of_signal("gc-synced", synced, "Garbage collection resumed")));
    finding.say(format!(
        "Before Kubernetes 1.32 the garbage collector deletes nothing until it has listed every type, and it timed out waiting for {waiting}."
    ));
    date(case, stall, &mut finding);
    accuse(&types, stall.last.at, &mut finding);
    if is_over {
        finding.say("The timeouts have since stopped.");
        finding.advise("Nothing needs doing: the collector catches up by itself.");
        return finding;
    }
    list_ownerless(case, &orphans(case), &mut finding);
    if types.is_empty() {
        finding.rule_out("The \"added:\" list in the collector's lines does not name the culprit: after a restart it holds every type.");
        finding.lacks("No gathered line names the type. The controller manager does from log level 4, and the API server's log has the error.");
    }
    advise(case, &types, &mut finding);
    finding
}

/// Says when the stall began, and what set it off.
fn date(case: &Case, stall: &Stall, finding: &mut Finding) {
    let onset = if case.clock.is_dated { stall.onset.format("%Y-%m-%d %H:%M:%S") } else { stall.onset.clock() };
    if stall.is_onset_seen() {
        finding.say(format!("That began at {onset}."));
    } else {
        let (number, earlier) = (attempt(stall.first), roughly(stall.first.at - stall.onset));
        finding.say(format!("The log starts at attempt {number}; at 30 seconds each, the stall began {earlier} before that, at or before {onset}."));
        let text = format!("Attempt 1 began no later than this, counting back from attempt {number}");
        finding.steps.push(Step::new("gc-stall-began", stall.first.source(), stall.onset, text, stall.first.place));
    }
    match stall.trigger(case) {
        Some(Trigger::Restart(step)) => {
            let update = stall.update(case);
            let during =
                update.as_ref().map(|(_, version)| format!(" during the update to {version}")).unwrap_or_default();
            finding.say(format!("A restart of the controller manager{during} exposed the fault, which can be much older: a type that was listed once is not checked again."));
            finding.began = finding.began.min(Some(step.at));
            finding.tell(update.map(|(step, _)| step).into_iter().chain([step]));
        }
        Some(Trigger::NewType(step)) => finding.steps.push(step),
        None => {
            finding.tell(stall.update(case).map(|(step, _)| step));
            finding.lacks("Nothing gathered shows what happened at the onset. Most often the controller manager restarted, as it does in an update.");
        }
    }
}

fn names(types: &[&Unlistable]) -> String {
    list(types.iter().map(|found| &found.name), TOLD)
}

fn accuse(types: &[&Unlistable], at: Time, finding: &mut Finding) {
    finding.culprits = types.iter().filter_map(|found| found.culprit()).collect();
    finding.culprits.clone().into_iter().for_each(|culprit| finding.needed(Need::Serves, culprit, at));
    finding.cite(types.iter().take(TOLD).filter_map(|it| Some(it.unsynced.as_ref().or(it.errors.as_ref())?.place)));
    finding.because(match finding.culprits.first() {
        Some(culprit) if culprit.kind == kind::CRD.name => Why::Crd,
        Some(_) => Why::AggregatedApi,
        None => Why::Unknown,
    });
}

pub fn tell_orphans(orphans: &[Object], finding: &mut Finding) {
    finding.affected = orphans.iter().map(|orphan| orphan.reference()).collect();
    let owner_line =
        |orphan: &Object| Some(orphan.place_of(orphan.get("metadata.ownerReferences").items().next()?.key("name")));
    finding.cite(orphans.iter().take(TOLD).filter_map(owner_line));
    finding.breaks(Need::Reconciled, finding.affected.clone());
    if !orphans.is_empty() {
        let mut owners = orphans.iter().filter_map(|orphan| orphan.owner()).map(|owner| owner.kind).sorted().dedup();
        let namespaces = list(orphans.iter().map(|orphan| orphan.namespace()).unique(), TOLD);
        let left = list(tally(orphans), TOLD);
        finding.say(format!("In {namespaces}, {left} outlived their {}.", owners.join(" or ")));
    }
}

/// `5 pods`, `1 ReplicaSet`.
fn tally(orphans: &[Object]) -> Vec<String> {
    let kinds = orphans.iter().map(|orphan| orphan.kind).dedup_with_count();
    kinds.map(|(number, kind)| count(number, if kind == kind::POD { "pod" } else { kind.name })).collect()
}

fn list_ownerless(case: &Case, pods: &[Object], finding: &mut Finding) {
    tell_orphans(pods, finding);
    let mut leads = false_leads(case);
    if pods.is_empty() {
        finding
            .say("Whatever loses its owner stays, such as the pods of finished Jobs, and foreground deletions hang.");
        finding.lacks("Ownerless pods can be listed only for namespaces that were gathered with their Jobs and ReplicaSets. Ask for `oc adm inspect ns/NAME` of one in which pods pile up.");
    }
    let has_jobs = pods.iter().filter_map(|pod| pod.owner()).any(|owner| owner.kind == "Job");
    if has_jobs && case.signals("cronjob-write-retried").is_empty() {
        leads.push("The CronJob controller is not at fault, and its \"requeuing\" errors about lost writes are harmless. It deletes old Jobs and leaves their pods to the garbage collector.".to_owned());
    }
    finding.ruled_out.extend(leads);
}

fn advise(case: &Case, types: &[&Unlistable], finding: &mut Finding) {
    let gathered = finding.culprits.iter().find(|culprit| case.resolve(culprit).is_some());
    let look = gathered.map(|culprit| format!(": {}", command("describe", culprit))).unwrap_or(".".to_owned());
    if types.is_empty()
        && let suspects @ [_, ..] = unlistable::suspects(case).as_slice()
    {
        finding.advise(format!(
            "Try to list the CRDs that have a conversion webhook, since one of them is the usual cause: {}.",
            list(suspects, 10)
        ));
    }
    finding.advise(match types {
        [] => "Find the type: set `spec.logLevel: Debug` in `kubecontrollermanager/cluster`, and look for the one that \"monitor not yet synced\" keeps naming. Suspect CRDs of uninstalled products first.".to_owned(),
        _ => format!("Make {} listable again, and collection resumes and catches up by itself{look}", names(types)),
    });
    finding.advise("Do not restart the controller manager, which stalls again at once.");
    finding.advise("Do not delete the left-over pods by hand: that only hides the stall.");
}

fn alert(case: &Case) -> Option<Condition<'_>> {
    let degraded = case.object(kind::CLUSTER_OPERATOR, "", source::CONTROLLER_MANAGER)?.condition("Degraded")?;
    Some(degraded)
        .filter(|it| it.message.contains("alerts firing") && it.message.contains("GarbageCollectorSyncFailed"))
}

/// A stall whose log is missing. The leader's log would show one, since it fails twice a minute.
fn inferred(case: &Case) -> Option<Finding> {
    let has_leader_log = ["gc-synced", "gc-sync-failed"].iter().any(|signature| !case.signals(signature).is_empty());
    let alert = alert(case);
    if has_leader_log || !can_stall(case) {
        return None;
    }
    let types = unlistable::all(case);
    let types = types.iter().filter(|found| found.status(case) != Status::Resolved).collect_vec();
    if alert.is_none() && types.is_empty() && case.has(source::CONTROLLER_MANAGER) {
        return None;
    }
    let pods = orphans(case);
    let place = alert.map(Condition::place).or(pods.first().filter(|_| is_piling_up(&pods)).map(|pod| pod.place()))?;
    let sign = if pods.is_empty() {
        "its alert is firing".to_owned()
    } else {
        format!("{} outlived their owners", list(tally(&pods), TOLD))
    };
    let mut finding = new_finding(format!("Garbage collection seems to have stopped: {sign}"), place);
    finding.confidence = Confidence::Likely;
    finding.say(match types.as_slice() {
        [] => "Before Kubernetes 1.32 the garbage collector deletes nothing while any one type cannot be listed.".to_owned(),
        _ => format!("Before Kubernetes 1.32 the garbage collector deletes nothing while any one type cannot be listed, and {} cannot.", names(&types)),
    });
    finding.tell(alert.and_then(|alert| {
        Some(Step::of_object(
            "gc-alert",
            alert.since?,
            "The operator reported the alert GarbageCollectorSyncFailed",
            alert.place(),
        ))
    }));
    let oldest = pods.iter().filter_map(|pod| Some((pod.created()?, pod))).min_by_key(|(created, _)| *created);
    finding.tell(oldest.map(|(created, pod)| {
        Step::of_object(
            "pod-created",
            created,
            format!("{} {} was created, the oldest that has lost its owner", pod.kind.name, pod.name()),
            pod.place(),
        )
    }));
    accuse(&types, case.now(), &mut finding);
    list_ownerless(case, &pods, &mut finding);
    finding.lacks("The leading controller manager's log would confirm the stall, date it and name the type. Ask for `oc adm inspect ns/openshift-kube-controller-manager`.");
    advise(case, &types, &mut finding);
    Some(finding)
}
