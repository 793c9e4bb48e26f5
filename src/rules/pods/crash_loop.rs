use super::restart::{self, Killer};
use super::settings;
use crate::cluster::container::Exit;
use crate::layout::Run;
use crate::rules::common::last_words::LastWords;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "crash-loop",
    summary: "A container keeps ending and being restarted.",
    explanation: "\
Reads container statuses, `BackOff` Events and the kubelet's log, and quotes the error that ended the last run: a fatal \
line or panic, the innermost exception, or the last complaint. It names the ConfigMap, Secret or variable that the error \
points at. A command that cannot be run counts at once. \
A container loops if it is in `CrashLoopBackOff` after two restarts, or if it has restarted three times, its last run was \
under 10 minutes and the present one has not clearly outlived it. Without the Pod, the back-offs must span a minute.

A loop that the memory limit drives is `oom-killed`, and one that a probe drives is `probe-failing`. A lost leader lease, \
an unreachable API server, and DNS and certificate errors are told from the application's own errors and linked to \
their causes. A workload is one finding, and so are three or more whose containers share name, image and exit code. A \
loop that is over is told if it lasted 10 minutes. Old restart counts, and containers that ended with their node, are left alone.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    #[tables("run-lost-lease", "run-ended-by", "known-error")]
    Command: "its command cannot be run",
    Killed: "it is killed from outside",
    Terminated: "it is told to stop",
    Exits: "its process ends without an error",
    Application: "it exits on an error of its own",
    Unknown: "the container keeps ending",
}

/// A longer error is left to the summary.
const LONGEST_IN_TITLE: usize = 110;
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
    victim.container()?.last_exit().filter(|exit| exit.has_code)
}

fn last_words(case: &Case, victim: &Victim) -> Option<LastWords> {
    match victim.container() {
        Some(container) => LastWords::of(case, container),
        None => LastWords::of_run(case, (victim.namespace, victim.name, victim.container_name), Run::Previous),
    }
}

fn explain(case: &Case, error: &str) -> FieldList {
    let mut tables = ["run-lost-lease", "run-ended-by", "known-error"].into_iter();
    tables.find_map(|table| case.read(table, error)).unwrap_or_default()
}

fn cause(lead: &Victim, why: &FieldList) -> Reason {
    match (Reason::read(why), last_exit(lead).map(|exit| exit.code)) {
        _ if lead.container().is_some_and(Container::failed_to_start) => Why::Command.into(),
        (_, Some(SIGKILL)) => Why::Killed.into(),
        (Some(reason), _) => reason,
        (None, Some(SIGTERM)) => Why::Terminated.into(),
        (None, Some(0)) => Why::Exits.into(),
        (None, Some(_)) => Why::Application.into(),
        (None, None) => Why::Unknown.into(),
    }
}

/// What follows "Crash loop in X". Where no table knows the error, it speaks for itself.
fn headline(cause: &Reason, exit: Option<Exit>, error: &str) -> String {
    let code = exit.map(|exit| exit.code.to_string()).unwrap_or_default();
    let mut tails = std::iter::once(error).chain(error.match_indices(": ").map(|(at, _)| &error[at + 2..]));
    let short = tails.find(|tail| (1..=LONGEST_IN_TITLE).contains(&tail.len()));
    match (cause.word.as_str(), short) {
        ("panic", Some(error)) => format!(": it panics with \"{}\"", quoted(error.trim_start_matches("panic: "))),
        ("application" | "unknown", Some(error)) => format!(": it exits on \"{}\"", quoted(error)),
        ("application", None) => format!(": it exits with code {code}"),
        ("unknown", None) => String::new(),
        _ => format!(": {cause}"),
    }
}

fn finding(case: &Case, group: &Group) -> Finding {
    let (lead, exit) = (&group.lead, last_exit(&group.lead));
    let never_ran = lead.container().is_some_and(Container::failed_to_start);
    let words = last_words(case, lead).filter(|_| !never_ran);
    // With `FallbackToLogsOnError` the status keeps the log's end, and a start error is only there.
    let in_status = exit.and_then(|exit| exit.message.lines().rfind(|line| !line.trim().is_empty()));
    let error = words.as_ref().map(|words| words.text.as_str()).or(in_status).unwrap_or_default();
    let why = explain(case, error);
    let confined = lead.container().filter(|_| why.get("word") == "read-only");
    let confined = confined.and_then(|container| settings::read_only_root(case, container, error));
    let why = if confined.is_some() { case.meaning("run-confined", "read-only") } else { why };
    let cause = cause(lead, &why);
    let code = exit.map(|exit| format!(" It last ended with exit code {}", exit.code));
    let ran_for = exit.and_then(Exit::ran_for).map(|span| format!(", after {span}")).unwrap_or_default();
    let said = match (&words, in_status) {
        (Some(words), _) if words.is_last => format!("Its log ends with \"{}\".", words.quoted()),
        (Some(words), _) => format!("Near the end, its log says \"{}\".", words.quoted()),
        (None, Some(line)) => format!("Its status says \"{}\".", innermost(line)),
        (None, None) => String::new(),
    };
    let is_own = !never_ran && why.get("beneath").is_empty() && matches!(why.get("lies"), "" | "own");
    let setting = confined.or_else(|| settings::named_in(lead.container().filter(|_| is_own)?, error));
    let story = [
        format!("{}.{}", restart::told(lead), code.map(|code| format!("{code}{ran_for}.")).unwrap_or_default()),
        said,
        setting.as_ref().map(|setting| setting.told.clone()).unwrap_or_default(),
        match lead.status {
            Status::Active => String::new(),
            Status::Unknown => format!("The loop was seen {}, where the evidence ends.", group.period(case)),
            Status::Resolved => format!("The loop lasted {} and is over.", group.period(case)),
        },
    ];
    let title = format!("Crash loop in {}{}", group.who(), headline(&cause, exit, error));
    let mut finding = group.finding(case, &RULE, title, &story);
    finding.because(cause);
    finding.steps = restart::steps(lead);
    if let Some(setting) = setting {
        finding.accuse(setting.holder);
        finding.cite([setting.place]);
    }
    if never_ran {
        let describe = command("describe", &lead.reference());
        finding.advise(format!("Compare the container's command and mounts with what its image holds: {describe}"));
        return finding;
    }
    let ended_at = exit.and_then(|exit| exit.finished).unwrap_or(lead.last());
    finding.tell(words.as_ref().map(|words| words.step(lead.container_name, ended_at)));
    advise(lead, words.map(|words| words.run), &why, &mut finding);
    match exit {
        Some(exit) => rule_out(lead, exit, &mut finding),
        None => finding.lacks("Only the Pod's whole status says how a run ended, so it may have been OOM-killed."),
    }
    link(case, lead, why.get("beneath"), ended_at, &mut finding);
    finding.needed(Need::Reaches, lead.reference(), group.moment(case));
    finding
}

/// `logged` is the run whose log was gathered.
fn advise(lead: &Victim, logged: Option<Run>, why: &FieldList, finding: &mut Finding) {
    let previous = if logged == Some(Run::Current) { "" } else { " --previous" };
    let logs = logs_of(lead.namespace, lead.name, lead.container_name) + previous;
    if logged.is_some() {
        finding.advise(format!("Read the run that ended: `mustread {logs}`"));
    } else {
        finding.lacks(format!("The log of the run that ended was not gathered. Ask for `oc {logs}`."));
        finding.advise(format!("See what else is known of the pod: {}", command("timeline", &lead.reference())));
    }
    finding.advise(given(why.get("advice")).map(|it| format!("{}.", it.trim_end_matches('.'))).unwrap_or_default());
    finding.advise("Do not delete the pod before its log is saved: the previous run's log goes with it.");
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

fn link(case: &Case, lead: &Victim, beneath: &str, at: Time, finding: &mut Finding) {
    match beneath {
        "lease" => {
            finding.needed(Need::Leads, lead.reference(), at);
            finding.rule_out("The exit is no bug in the application: a leader that cannot renew its lease must stop.");
        }
        "api" => finding.needed(Need::Serves, ObjectRef::component("kube-apiserver"), at),
        "network" => {
            let is_beneath = |it: &Object| it.node_name() == lead.node_name() && it.workload() != lead.workload();
            let makers = pod::unready_network_pods(case).filter(|pod| pod.get("spec.hostNetwork").is_true());
            makers.filter(is_beneath).for_each(|pod| finding.needed(Need::Runs, pod.reference(), at));
        }
        "dns" => finding.needed(Need::Serves, ObjectRef::component("dns"), at),
        "certificate" => finding.needed(Need::Trusted, lead.reference(), at),
        "access" => finding.needed(Need::Allowed, lead.reference(), at),
        _ => {}
    }
    if let Some(node) = lead.node().filter(|_| last_exit(lead).is_some_and(|exit| exit.code == SIGKILL)) {
        finding.needed(Need::Memory, node, at);
    }
}
