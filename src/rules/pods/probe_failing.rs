use super::probe_fault::Failures;
use super::restart::{self, Killer, is_looping};
use super::settings;
use crate::cluster::probe::{LIVENESS, Probe, READINESS, STARTUP};
use crate::cluster::workload::still_serving;
use crate::layout::Run;
use crate::rules::common::last_words::LastWords;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "probe-failing",
    summary: "A probe keeps restarting a container, or keeps it out of service.",
    explanation: "\
Reads `Unhealthy` and `Killing` Events, the kubelet's log and container statuses. The probe's output is compared with the \
pod's ports, the container's other probes and the length of its runs, which tells a wrong port, protocol, path or delay \
from an application that is unwell.

It fires for a restart loop whose runs a liveness or startup probe ends. Without a `Killing` Event, the last run must \
have lasted as long as its failing probe allows. A readiness probe counts after 3 failures if its settings are certainly \
wrong, and otherwise after a minute and 5 failures on an undeclared port, 90 seconds and 10 failures, or 5 minutes. The \
platform's own pods get 10 minutes, since guard pods and servers that shut down fail their probes in every rollout.

Readiness failures that are over, and those of terminating pods, are left alone. Probes of three or more workloads that \
time out on one node are one finding about that node.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    LivenessPort: "nothing listens on the probed port",
    LivenessProtocol: "the probe speaks the wrong protocol",
    LivenessPath: "the probed path or command does not exist",
    LivenessTiming: "the probe times out, or comes too early",
    LivenessUnhealthy: "the application reports itself unhealthy",
    ReadinessPort: "nothing listens on the probed port",
    ReadinessProtocol: "the probe speaks the wrong protocol",
    ReadinessPath: "the probed path or command does not exist",
    ReadinessTiming: "the probe times out",
    ReadinessUnhealthy: "the application reports itself unhealthy",
    Unknown: "the probe fails",
}

const IN_THE_PLATFORM: Span = Span::minutes(10);

fn check(case: &Case) -> Vec<Finding> {
    let failures = Failures::of(case);
    let mut found = restart::loops(case, Killer::Probe);
    for victim in &mut found {
        let own = failures.in_container((victim.namespace, victim.name, victim.container_name));
        let deadly = own.iter().filter(|seen| seen.reason != READINESS);
        // The last probe of a run often meets a container that is already stopping.
        victim.telling = *deadly.max_by_key(|seen| (seen.count, seen.until)).unwrap_or(&victim.telling);
        victim.why = failures.fault(case, spec(victim), victim.telling.error);
    }
    found.extend(unready(case, &failures, &found));
    let common = |victim: &Victim| Common {
        object: victim.node().filter(|_| victim.why.get("scope") == "node"),
        reason: if victim.why.get("scope") == "node" { "timeout" } else { probe_of(victim) }.to_owned(),
    };
    groups(found, 3, common).iter().map(|group| finding(case, group)).collect()
}

fn unready<'a>(case: &'a Case, failures: &Failures<'a>, killed: &[Victim<'a>]) -> Vec<Victim<'a>> {
    // A container that keeps restarting is unready for that reason.
    let restarting = killed.iter().map(|victim| (victim.namespace, victim.name, victim.container_name));
    let backing_off = in_logs(case, "container-backing-off").chain(in_events(case, "Pod", &["BackOff"]));
    let backing_off = backing_off.filter(|seen| case.now() - seen.until < IN_THE_PLATFORM);
    let restarting: HashSet<_> =
        restarting.chain(backing_off.map(|seen| (seen.namespace, seen.name, seen.container))).collect();
    let states = live_containers(case).filter(|container| !container.is_ready()).filter_map(|container| {
        let probed_from = container.running_since()? + Probe::of(container, READINESS)?.delay();
        // Until its startup probe passes, nothing else is probed.
        let has_started = container.status.key("started").str() != "false";
        let since = container.unready_since().max(Some(probed_from));
        (has_started && !is_looping(case, container))
            .then(|| of_container(case, container, "Running but not ready", since, container.status.key("ready")))
    });
    let is_lasting = |victim: &Victim| {
        let patience = match victim.times_seen() {
            _ if is_platform(victim.namespace) => IN_THE_PLATFORM,
            3.. if victim.why.get("lasting") == "yes" => Span(0),
            5.. if victim.why.get("word") == "wrong-port" => Span::minutes(1),
            10.. => Span::seconds(90),
            _ => Span::minutes(5),
        };
        match victim.sightings.iter().find(|seen| seen.is_state()) {
            // Earlier failures may belong to an earlier rollout.
            Some(state) => case.now() - state.at >= patience,
            None => !victim.is_over() && victim.times_seen() >= 10 && victim.outlasts(case, patience),
        }
    };
    let sightings = states.chain(failures.all().filter(|seen| seen.reason == READINESS));
    let found = victims(case, kind::POD, sightings, is_stated).into_iter();
    let found = found.filter(|it| !restarting.contains(&(it.namespace, it.name, it.container_name)));
    let explained = found.map(|victim| {
        let victim = victim.explained(case, "probe-error");
        Victim { why: failures.fault(case, spec(&victim), victim.telling.error), ..victim }
    });
    explained.filter(is_lasting).collect()
}

fn probe_of(victim: &Victim) -> &'static str {
    let says = |text: &str| victim.sightings.iter().any(|seen| seen.error.contains(text));
    match victim.telling.reason {
        _ if !victim.sightings.iter().any(restart::is_probe_kill) => READINESS,
        STARTUP => STARTUP,
        LIVENESS => LIVENESS,
        _ if says("startup probe") => STARTUP,
        _ => LIVENESS,
    }
}

fn spec<'a>(victim: &Victim<'a>) -> Option<Probe<'a>> {
    Probe::of(victim.container()?, probe_of(victim))
}

fn reason(victim: &Victim) -> Reason {
    let (deadly, readiness) = match victim.why.get("word") {
        "port" | "wrong-port" => (Why::LivenessPort, Why::ReadinessPort),
        "protocol" | "wrong-protocol" => (Why::LivenessProtocol, Why::ReadinessProtocol),
        "path" => (Why::LivenessPath, Why::ReadinessPath),
        "timing" | "too-early" => (Why::LivenessTiming, Why::ReadinessTiming),
        "unhealthy" | "dropped" => (Why::LivenessUnhealthy, Why::ReadinessUnhealthy),
        _ => return Why::Unknown.into(),
    };
    Reason::from(if probe_of(victim) == READINESS { readiness } else { deadly }).told(victim.why.get("cause"))
}

fn finding(case: &Case, group: &Group) -> Finding {
    let (lead, who) = (&group.lead, group.who());
    let (probe, spec) = (probe_of(lead), spec(lead));
    let (name, is_readiness) = (probe.to_lowercase(), probe == READINESS);
    let how = spec.map(|spec| format!(" ({spec})")).unwrap_or_default();
    // A server of another protocol answers with bytes that mean nothing to a reader.
    let output = lead.telling.error.split(" \"\\x").next().map(innermost);
    let output = output.filter(|output| lead.telling.reason == probe && !output.is_empty());
    let what = if is_readiness {
        let (container, period) = (lead.container_name, group.period(case));
        format!(
            "Container {container} of pod {} has failed its readiness probe{how} {period}, so Services send it no traffic.",
            lead.name
        )
    } else {
        format!("{}, because the kubelet kills it when its {name} probe{how} fails.", restart::told(lead))
    };
    let cause = after(": ", lead.why.get("cause"));
    let title = match (group.is_shared(), is_readiness) {
        (true, _) => format!("Probes of {who} time out on node {}", group.subject.name),
        (false, true) if lead.object.is_some_and(|pod| !still_serving(case, pod).is_empty()) => {
            format!("Readiness probe fails in the new pods of {who}{cause}")
        }
        (false, true) => format!("Readiness probe keeps {who} out of service{cause}"),
        (false, false) => format!("{probe} probe keeps restarting {who}{cause}"),
    };
    let said = output.as_ref().map(|output| format!("The probe reports \"{output}\".")).unwrap_or_default();
    let mut finding = group.finding(case, &RULE, title, &[what, said, lead.why.get("detail").to_owned()]);
    finding.because(reason(lead));
    finding.cite(spec.map(Probe::place));
    if !is_readiness {
        explain_kills(lead, &mut finding);
    } else if lead.why.get("lasting") != "yes" {
        quote_log(case, lead, &mut finding);
    }
    if output.is_none() {
        finding.lacks("No Event or kubelet line gives the probe's output.");
    }
    if lead.why.get("scope") == "node" {
        group.needed_nodes(case, [Need::Memory, Need::Runtime], &mut finding);
    }
    if lead.why.get("lasting") != "yes" {
        finding.needed([Need::Allowed, Need::Reaches], lead.reference(), group.moment(case));
    }
    let advice = lead.why_or("advice", "Find why the check fails, or whether it checks the right thing");
    let is_own = matches!(lead.why.get("word"), "unhealthy" | "dropped");
    let logs = format!("`mustread {}`", logs_of(lead.namespace, lead.name, lead.container_name));
    finding.advise(format!("{advice}: {}", if is_own { logs } else { command("describe", &lead.reference()) }));
    finding.advise("Do not remove the probe: a broken pod would then go unnoticed.");
    finding
}

/// The complaint at the end of its log, and the setting that this points at.
fn quote_log(case: &Case, lead: &Victim, finding: &mut Finding) {
    let words = LastWords::of_run(case, (lead.namespace, lead.name, lead.container_name), Run::Current);
    let Some(words) = words.filter(|it| it.is_error && it.at.is_none_or(|at| case.now() - at < IN_THE_PLATFORM)) else {
        return;
    };
    finding.say(format!("Near the end, its log says \"{}\".", words.quoted()));
    finding.cite([words.place]);
    if let Some(setting) = lead.container().and_then(|container| settings::named_in(container, &words.text)) {
        finding.say(setting.told);
        finding.cite([setting.place]);
    }
}

fn explain_kills(lead: &Victim, finding: &mut Finding) {
    finding.steps = restart::steps(lead);
    if lead.sightings.iter().any(|seen| seen.reason == restart::KILLING) {
        let exit = lead.container().and_then(Container::last_exit);
        let ending = exit.map(|exit| format!(" Exit code {} only reflects the kill.", exit.code));
        finding.rule_out(format!("The application does not crash by itself.{}", ending.unwrap_or_default()));
    } else {
        finding.confidence = Confidence::Likely;
        finding.lacks("No Killing Event is on record. The last run lasted just as long as the failing probe allows.");
    }
    if lead.why.get("word") == "too-early" {
        finding.lacks("No run lived long enough to show whether the port opens later.");
    }
}
