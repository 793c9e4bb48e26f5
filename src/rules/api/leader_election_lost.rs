use super::fault::Fault;
use super::fault::Why;
use super::lease_loss::{self, Loss};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "leader-election-lost",
    summary: "Controllers lost their leader lease and exited.",
    explanation: "\
Reads \"failed to renew lease\" in every container's log, with the failed calls before it and the next leader after. A \
controller manager that takes the lease and exits before its controllers start counts too. Losses by three or more \
pods, less than 2 minutes apart, are one storm with the subject `control-plane`. The errors say whether the API, etcd \
or a webhook is to blame.

A loss is over once another leader took the lease, or after 10 minutes. A storm, and a loss by the controller manager \
or the scheduler, is a warning. One operator's loss that is over is information. In an install or update storms are \
history and single operators are left out. So are orderly stops, and sidecars that lose their own node's API server \
in a rollout.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

/// Deadlines run from 10 to 107 s, so one outage fells its victims up to this far apart.
const SAME_STORM: Span = Span::minutes(2);
const SAME_WAVE: Span = Span::seconds(30);
const STORM: usize = 3;
/// The longest lease in use runs out, and is taken again, well within this.
const RECOVERS_WITHIN: Span = Span::minutes(10);
const STEPS_TOLD: usize = 5;

fn check(case: &Case) -> Vec<Finding> {
    let mut losses = lease_loss::all(case);
    losses.retain(|loss| !loss.is_routine());
    let (mut findings, mut lone) = (Vec::new(), Vec::new());
    for together in episodes(&losses, SAME_STORM, |loss| loss.signal.at) {
        if together.iter().map(|loss| (loss.pod(), loss.pod().is_none().then_some(loss.lease))).unique().count()
            >= STORM
        {
            findings.extend(storm(case, &together.iter().collect_vec()));
        } else {
            lone.extend(together);
        }
    }

    for losses in group_by(lone, |loss| loss.component()).values() {
        let is_of_control_plane = losses.iter().any(|loss| loss.is_of_control_plane());
        let told = few_episodes(losses, RECOVERS_WITHIN, |loss| loss.signal.at).into_iter();
        let told = told.filter_map(|losses| of_component(case, losses));
        findings.extend(told.filter(|finding| is_of_control_plane || finding.within_maintenance(case).is_none()));
    }
    findings.into_iter().map(|finding| finding.excused(case)).collect()
}

/// What a storm and a single component's loss have in common.
fn outline(case: &Case, subject: ObjectRef, title: String, losses: &[&Loss]) -> Option<Finding> {
    let (first, last) = (losses.first()?, losses.last()?);
    let mut finding = Finding::new(RULE.name, subject, title, first.signal.place);
    let leaderless = losses.iter().filter(|loss| loss.takeover.is_none());
    let verdicts =
        leaderless.map(|loss| Watch::of(case, &[loss.signal.source()]).judge(loss.signal.at, RECOVERS_WITHIN));
    finding.status = verdicts.max().unwrap_or(Status::Resolved);
    finding.ended = finding.status.is_over().then_some(last.signal.at);
    // A lease is lost at the end of the trouble that causes it.
    finding.begins(first.signal.at);
    finding.affected = losses.iter().filter_map(|loss| loss.pod()).collect();
    finding.breaks(Need::Leads, finding.affected.clone());
    let (faults, timeout) = (faults(losses), Fault::TIMEOUT);
    finding.because(faults.first().map_or(Why::Unknown, |fault| fault.why));
    for fault in faults.iter().copied().chain(faults.is_empty().then_some(&timeout)) {
        if fault.is_no_answer() {
            let hit = losses.iter().filter(|loss| loss.error.as_ref().is_none_or(|(_, met)| met == fault));
            let onset = hit.map(|loss| loss.failed_calls.last().unwrap_or(&loss.signal).at).next();
            let at = onset.unwrap_or(first.onset());
            finding.needed([Need::Serves, Need::Speed], ObjectRef::component("kube-apiserver"), at);
        }
        fault.needs(case, &mut finding);
    }
    if let Ok(node) = losses.iter().map(|loss| loss.signal.writer_node()).all_equal_value() {
        finding.needed([Need::Ready, Need::Memory], ObjectRef::node(node), None);
    }
    finding.advise(format!("See what the API and etcd were doing: {}", timeline_around(first.onset())));
    finding.rule_out("This is no crash: a controller stops on purpose when it cannot renew its lease.");
    Some(finding)
}

/// The commonest first.
fn faults<'a>(losses: &[&'a Loss]) -> Vec<&'a Fault> {
    let faults = group_by(losses.iter().filter_map(|loss| loss.error.as_ref()), |(_, fault)| fault);
    faults.into_iter().sorted_by_key(|(_, met)| Reverse(met.len())).map(|(fault, _)| fault).collect()
}

fn storm(case: &Case, losses: &[&Loss]) -> Option<Finding> {
    let (first, last) = (losses.first()?.signal.at, losses.last()?.signal.at);
    let containers = |losses: &[&Loss]| {
        count(losses.iter().map(|loss| (loss.signal.writer(), loss.lease)).unique().count(), "container")
    };
    let waves = episodes(losses, SAME_WAVE, |loss| loss.signal.at).collect_vec();
    let peak = waves.iter().max_by_key(|wave| wave.len())?;
    let peak_at = peak.first()?.signal.at;
    let title = format!("{} lost their leader lease around {}", containers(losses), when(case, peak_at));
    let mut finding = outline(case, ObjectRef::component("control-plane"), title, losses)?;
    finding.anchor = Some(peak_at);
    finding.headline = Some(format!("{}: {}", finding.title, finding.reason));
    let namespaces = finding.affected.iter().map(ObjectRef::namespace).unique().count();
    let spread = if namespaces > 1 { format!(" in {}", count(namespaces, "namespace")) } else { String::new() };
    let period = match last - first < Span::seconds(1) {
        true => format!("At {}", when(case, first)),
        false => format!("Between {} and {}", when(case, first), when_after(case, first, last)),
    };
    finding.say(format!("{period}, {}{spread} could not renew their leader lease, and exited.", containers(losses)));
    finding.say(format!("So many at once share one cause, and their errors say that {}.", finding.reason));
    finding.say(match finding.status {
        Status::Resolved => "It is over, and accounts for one restart of each.",
        _ => "Not all of them had a new leader by the gather.",
    });
    let calls = losses.iter().flat_map(|loss| loss.failed_calls.iter().copied()).sorted_by_key(|call| call.at);
    let typical = faults(losses).first().and_then(|fault| {
        losses.iter().filter_map(|loss| loss.error.as_ref()).find(|(_, met)| met == *fault).map(|(error, _)| *error)
    });
    let text = typical.map_or("Renewals fail".to_owned(), |error| format!("Renewals fail: {}", after_request(error)));
    finding.tell(Step::folded("renewal-failed", &calls.collect_vec(), text));
    for wave in waves.iter().sorted_by_key(|wave| Reverse(wave.len())).take(STEPS_TOLD) {
        let names = list(wave.iter().map(|loss| loss.component()).unique(), 3);
        let signals = wave.iter().map(|loss| loss.signal).collect_vec();
        finding.tell(Step::folded("lease-lost", &signals, format!("Lease lost: {names}")));
    }
    let takeovers = losses.iter().filter_map(|loss| loss.takeover).filter(|next| next.at - last <= RECOVERS_WITHIN);
    let takeovers = takeovers.sorted_by_key(|next| next.at).collect_vec();
    finding.tell(Step::folded("lease-acquired", &takeovers, "New leaders take over"));
    finding.advise("Do not chase each restart: they share one cause.");
    finding.advise("Do not lengthen the leases: that only hides it.");
    Some(finding)
}

fn of_component(case: &Case, losses: &[&Loss]) -> Option<Finding> {
    let last = losses.last()?;
    let (name, at) = (last.component(), when(case, last.signal.at));
    let who = if last.is_of_control_plane() { name.to_owned() } else { format!("The holder of {name}") };
    // A later leader may not have been the next: logs go with their pods.
    let takeover = last.takeover.filter(|next| next.at - last.signal.at <= RECOVERS_WITHIN);
    let gap = takeover.map(|next| next.at - last.signal.at);
    let how_often = if losses.len() > 1 { format!(" {}, last", times(losses.len())) } else { String::new() };
    let outcome = gap.map(|gap| format!("; no leader for {gap}")).unwrap_or_default();
    let title = format!("{who} lost its leader lease{how_often} at {at}{outcome}");
    let mut finding = outline(case, ObjectRef::component(name), title, losses)?;
    if finding.status == Status::Resolved && !last.is_of_control_plane() {
        finding.severity = Severity::Info;
    }
    finding.anchor = Some(last.signal.at);
    finding.measure = gap.map(|gap| (gap, "without a leader"));
    let on = |node: &str| after(" on ", node);
    let (here, because) = (on(last.signal.writer_node()), finding.reason.clone());
    finding.say(match last.acquired.filter(|_| last.failed_to_start) {
        Some(acquired) => format!(
            "{who}{here} took the lease at {} and exited {} later, unable to start its controllers{}.",
            when(case, acquired.at),
            last.signal.at - acquired.at,
            last.error.as_ref().map(|_| format!(": {because}")).unwrap_or_default()
        ),
        None => format!("{who}{here} could not renew its lease and exited at {at}: {because}."),
    });
    let idle = match last.signal.source() {
        source::CONTROLLER_MANAGER => "no built-in controller ran",
        source::SCHEDULER => "no pod was scheduled",
        _ => "its work stood still",
    };
    finding.say(match (takeover.zip(gap), finding.status) {
        (Some((next, gap)), _) => {
            format!("The instance{} took over after {gap}; until then {idle}.", on(next.writer_node()))
        }
        (None, Status::Resolved) => format!("Until another instance took over {idle}; no log shows when that was."),
        (None, _) => format!("No log shows a new leader by the gather. If there was none, {idle}."),
    });
    for loss in losses.iter().rev().take(STEPS_TOLD) {
        let why = loss.error.as_ref().map(|(error, _)| format!(": {}", after_request(error))).unwrap_or_default();
        let took =
            |next| Step::of_signal("lease-acquired", next, format!("{who}{} takes the lease", on(next.writer_node())));
        let lost = match loss.failed_to_start {
            true => format!("Exits, unable to start its controllers{why}"),
            false => format!("Lease lost{}", on(loss.signal.writer_node())),
        };
        finding.tell(loss.acquired.filter(|_| loss.failed_to_start).map(took));
        finding.tell(Step::folded("renewal-failed", &loss.failed_calls, format!("Renewals fail{why}")));
        finding.steps.push(Step::of_signal("lease-lost", loss.signal, lost));
        finding.tell(loss.takeover.filter(|next| next.at - loss.signal.at <= RECOVERS_WITHIN).map(took));
    }
    finding.next_steps.extend(last.pod().map(|pod| format!("See the pod's own story: {}", command("timeline", &pod))));
    finding.advise("Do not lengthen the lease: that only hides the cause, and slows every failover.");
    Some(finding)
}
