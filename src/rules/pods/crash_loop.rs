use super::restart::{self, Killer};
use crate::cluster::container::{Container, Exit};
use crate::layout::Run;
use crate::rules::common::last_words::LastWords;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "crash-loop",
    summary: "A container keeps ending and being restarted.",
    explanation: "\
Reads container statuses, `BackOff` Events and the kubelet's log, and quotes the telling last lines of the run that ended. \
A container loops if it is in `CrashLoopBackOff` after two restarts, or if it has restarted three times, its last run was \
under 10 minutes and the present one has not clearly outlived it. Without the Pod, the back-offs must span a minute.

A loop that the memory limit drives is `oom-killed`, and one that a probe drives is `probe-failing`. A lost leader lease, \
an unreachable API server, and DNS and certificate errors are told from the application's own errors and linked to \
their causes. A workload is one finding, and so are three or more whose containers share name, image and exit code. A \
loop that is over is told if it lasted 10 minutes. Old restart counts are left alone.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    #[tables("run-lost-lease", "run-ended-by")]
    Command: "its command cannot be run",
    Killed: "it is killed from outside",
    Terminated: "it is told to stop",
    Exits: "its process ends without an error",
    Application: "the application fails",
    Unknown: "the container keeps ending",
}

const SIGKILL: i64 = 137;
const SIGTERM: i64 = 143;

fn check(case: &Case) -> Vec<Finding> {
    let common = |victim: &Victim| {
        let code = last_exit(victim).map(|exit| exit.code.to_string()).unwrap_or_default();
        let image = victim.container().map(Container::image).filter(|image| !image.is_empty());
        let object = image.map(|image| ObjectRef::global("Image", image));
        Common { object, reason: format!("{} {code}", victim.container_name) }
    };
    groups(restart::loops(case, Killer::Nobody), 3, common).iter().map(|group| finding(case, group)).collect()
}

fn last_exit<'a>(victim: &Victim<'a>) -> Option<Exit<'a>> {
    victim.container()?.last_exit()
}

fn last_words(case: &Case, victim: &Victim) -> Option<LastWords> {
    match victim.container() {
        Some(container) => LastWords::of(case, container),
        None => LastWords::of_run(case, (victim.namespace, victim.name, victim.container_name), Run::Previous),
    }
}

fn explain(case: &Case, message: &str) -> FieldList {
    case.read("run-lost-lease", message).or_else(|| case.read("run-ended-by", message)).unwrap_or_default()
}

fn finding(case: &Case, group: &Group) -> Finding {
    let lead = &group.lead;
    let (exit, words) = (last_exit(lead), last_words(case, lead));
    // With `FallbackToLogsOnError` the status keeps the log's end, and a start error is only there.
    let in_status = exit.and_then(|exit| exit.message.lines().rfind(|line| !line.trim().is_empty()));
    let why = words
        .as_ref()
        .map(|words| explain(case, &words.text))
        .or(in_status.map(|line| explain(case, line)))
        .unwrap_or_default();
    let cause = match (Reason::read(&why), exit) {
        (_, Some(exit)) if matches!(exit.reason, "StartError" | "ContainerCannotRun") => Why::Command.into(),
        (_, Some(exit)) if exit.code == SIGKILL => Why::Killed.into(),
        (None, Some(exit)) if exit.code == SIGTERM => Why::Terminated.into(),
        (None, Some(exit)) if exit.code == 0 => Why::Exits.into(),
        (None, Some(_)) => Why::Application.into(),
        (None, None) => Why::Unknown.into(),
        (Some(reason), _) => reason,
    };
    let code = exit.map(|exit| format!(" (exit code {})", exit.code)).unwrap_or_default();
    let ended = exit.and_then(Exit::ran_for).map(|span| format!(", and its last run took {span}")).unwrap_or_default();
    let said = match (&words, in_status) {
        (Some(words), _) if words.is_last => format!("Its log ends with \"{}\".", words.quoted()),
        (Some(words), _) => format!("Near the end, its log says \"{}\".", words.quoted()),
        (None, Some(line)) => format!("Its status says \"{}\".", quoted(line)),
        (None, None) => String::new(),
    };
    let over = match lead.status {
        Status::Active => String::new(),
        Status::Unknown => format!("The loop was seen {}, where the evidence ends.", group.period(case)),
        Status::Resolved => format!("The loop lasted {} and is over.", group.period(case)),
    };
    let because = if cause == Why::Unknown.into() { String::new() } else { format!(": {cause}{code}") };
    let story = [format!("{}{ended}{because}.", restart::told(lead)), said, over];
    let mut finding = group.finding(case, &RULE, format!("Crash loop in {}{because}", group.who()), &story);
    finding.because(cause);
    finding.steps = restart::steps(lead);
    let ended_at = exit.and_then(|exit| exit.finished).unwrap_or(lead.last());
    let previous = if words.as_ref().is_some_and(|words| words.run == Run::Current) { "" } else { " --previous" };
    let [pod, namespace, container] = [lead.name, lead.namespace, lead.container_name].map(shell_word);
    let logs = format!("logs {pod} -n {namespace} -c {container}{previous}");
    match words {
        Some(words) => {
            finding.steps.push(words.step(lead.container_name, ended_at));
            finding.advise(format!("Read the run that ended: `mustread {logs}`"));
        }
        None => {
            finding.lacks(format!("The log of the run that ended was not gathered. Ask for `oc {logs}`."));
            finding.advise(format!("See what else is known of the pod: {}", command("timeline", &lead.reference())));
        }
    }
    finding.advise(why.get("advice"));
    finding.advise("Do not delete the pod before its log is saved: the previous run's log goes with it.");
    match exit {
        Some(exit) => rule_out(lead, exit, &mut finding),
        None => finding.lacks("Only the Pod says how a run ended, so it may have been OOM-killed."),
    }
    link(lead, why.get("beneath"), ended_at, &mut finding);
    finding
}

fn rule_out(lead: &Victim, exit: Exit, finding: &mut Finding) {
    let has_probe = lead.container().is_some_and(|container| {
        ["livenessProbe", "startupProbe"].iter().any(|probe| container.spec().key(probe).exists())
    });
    finding.rule_out(if exit.code == SIGKILL {
        "Exit code 137 is any SIGKILL. The runtime did not report an OOM kill, so nothing shows that memory ran out."
            .to_owned()
    } else {
        format!("It was not OOM-killed: the runtime gives the reason as {}.", exit.reason)
    });
    if !has_probe {
        finding.rule_out("No probe killed it: it has no liveness or startup probe.");
    } else if matches!(exit.code, 0 | SIGKILL | SIGTERM) {
        finding.lacks("A probe's kill would end it the same way, but no Event or kubelet line shows one.");
    }
}

fn link(lead: &Victim, beneath: &str, at: Time, finding: &mut Finding) {
    match beneath {
        "lease" => {
            finding.needed(Need::Leads, lead.reference(), at);
            finding.rule_out("The exit is no bug in the application: a leader that cannot renew its lease must stop.");
        }
        "api" => finding.needed(Need::Serves, ObjectRef::component("kube-apiserver"), at),
        "dns" => finding.needed(Need::Serves, ObjectRef::component("dns"), at),
        "certificate" => finding.needed(Need::Trusted, lead.reference(), at),
        "access" => finding.needed(Need::Allowed, lead.reference(), at),
        _ => {}
    }
    if let Some(node) = lead.node().filter(|_| last_exit(lead).is_some_and(|exit| exit.code == SIGKILL)) {
        finding.needed(Need::Memory, node, at);
    }
}
