//! The three rules for a cluster operator's own account. An operator gets one finding, by its worst condition.

use super::{configuration, trace};
use crate::cluster::operator::{self, operand};
use crate::rules::prelude::*;

pub const DEGRADED: Rule = Rule {
    name: "operator-degraded",
    summary: "A cluster operator reports Degraded.",
    explanation: "\
Reads each ClusterOperator, and follows its message to what it waits for: a node, a pool, its operands, a Service, \
ingress, DNS, a certificate, a webhook, an aggregated API, etcd, a Machine or its configuration. It is then shown as that \
finding's symptom. Pods are blamed only where the message speaks of pods or replicas. Where the operator only sums up \
other objects, their own error is quoted, and so is a known error that its pods began to log at the same time.

An operator that is also unavailable is told once, by `operator-unavailable`. One that has been degraded for under 5 \
minutes while it or the cluster rolls out, or in the first hour of an install, is `info`. \
`GarbageCollectorDegraded: error fetching rules` is a fault of monitoring, and is told as one.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: REASONS,
    check: |case| findings(case, &DEGRADED, complaints(case), "degraded"),
};

pub const UNAVAILABLE: Rule = Rule {
    name: "operator-unavailable",
    summary: "A cluster operator reports that what it manages is not available.",
    explanation: "\
Reads each ClusterOperator for `Available=False`, and follows it as `operator-degraded` does, together with its \
`Degraded` condition. It is critical for the operators without which users cannot log in, reach the API, or run and \
reach their applications, and a warning for the rest.

An operator that has been unavailable for under 2 minutes while it or the cluster rolls out, or in the first hour of an \
install, is `info`.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: REASONS,
    check: |case| findings(case, &UNAVAILABLE, complaints(case), "unavailable"),
};

pub const STALLED: Rule = Rule {
    name: "operator-stalled",
    summary: "A cluster operator has no complaint, but its rollout does not end.",
    explanation: "\
Fires on an operator that is `Progressing` when the cluster version operator names it as too slow \
(`SlowClusterOperator`), or when it has been so for an hour and one of its pods has been unready for as long. It is \
followed as `operator-degraded` is. Any other rollout is `rollout-in-progress`.",
    tested_on: &[TestedOn::Constructed],
    reasons: REASONS,
    check: |case| findings(case, &STALLED, operator::stalled(case), "stuck rolling out"),
};

const REASONS: Reasons = Reasons { own: &[], tables: &["operator-error", "configuration-error", "known-error"] };
const ESSENTIAL: [&str; 12] = [
    "authentication",
    "console",
    "dns",
    "etcd",
    "image-registry",
    "ingress",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "network",
    "openshift-apiserver",
    "openshift-controller-manager",
];

fn findings<'a>(case: &'a Case, rule: &Rule, all: Vec<Complaint<'a>>, worst_state: &str) -> Vec<Finding> {
    let by_operator = all.chunk_by(|a, b| a.operator.name() == b.operator.name());
    by_operator.filter(|own| own[0].state() == worst_state).map(|own| finding(case, rule, own)).collect()
}

/// `complaints` are those of one operator, the worst first.
fn finding<'a>(case: &'a Case, rule: &Rule, complaints: &[Complaint<'a>]) -> Finding {
    let worst @ Complaint { operator, condition } = complaints[0];
    let mut finding = Finding::new(rule.name, operator.reference(), "", condition.place());
    finding.began = complaints.iter().filter_map(|it| it.condition.since).min();
    finding.tell(complaints.iter().filter_map(|it| it.step()));
    finding.measure = worst.age(case).map(|age| (age, "at the gather"));
    let age = condition.since.map(|since| format!(" {}", lasting(case, since))).unwrap_or_default();
    let also = if complaints.len() > 1 { ", and was degraded too" } else { "" };
    finding.say(format!("Operator {} had been {}{age}{also}.", operator.name(), worst.state()));
    let errors = errors(case, complaints);
    match errors.iter().take(2).map(|error| format!("\"{}\"", abridged(error))).join(" and ") {
        quotes if quotes.is_empty() => {
            finding.say(format!("It gives no message{}.", after(", only ", condition.reason)))
        }
        quotes => finding.say(format!("It reports {quotes}.")),
    }
    let message = complaints.iter().flat_map(|it| [it.condition.message, it.condition.reason]).join("\n");
    let traced = follow(case, worst, &message, &mut finding);
    let said = errors.first().map(|error| shorten(&gist(error), 120).into_owned());
    let why = traced.or(said).unwrap_or(condition.reason.to_owned());
    finding.title = format!("Operator {} is {}{}", operator.name(), worst.state(), after(": ", why));
    if finding.reason.cause.is_empty() {
        finding.reason.cause = given(condition.reason).unwrap_or("no reason given").to_owned();
    }
    finding.breaks(Need::Healthy, [operator.reference()]);
    finding.breaks(Need::Serves, worst.is_outage().then(|| operator.reference()));
    if complaints.iter().all(|it| it.is_part_of_rollout(case)) {
        finding.severity = Severity::Info;
        finding.say("That is common while a rollout is under way, and matters only if it lasts.");
    } else if worst.is_outage() && !worst.is_part_of_rollout(case) && ESSENTIAL.contains(&operator.name()) {
        finding.severity = Severity::Critical;
    }
    if finding.next_steps.is_empty() {
        finding.advise(format!("Read the operator's whole message: {}", command("describe", &operator.reference())));
    }
    finding.advise("Do not restart the operator first: it only reports the fault.");
    finding
}

/// Each line is one controller's complaint. Those that name a known error say most, and stand first.
fn errors<'a>(case: &Case, complaints: &[Complaint<'a>]) -> Vec<&'a str> {
    let lines = complaints.iter().flat_map(|it| it.condition.message.lines()).map(without_controller);
    let lines = lines.filter(|line| !line.is_empty()).unique_by(|line| innermost(line));
    lines.sorted_by_cached_key(|line| case.read("known-error", line).is_none()).collect()
}

/// Without the condition's type, which the operator puts before each line.
pub fn without_controller(line: &str) -> &str {
    let label = regex!(r"^\w*(?:Degraded|Available|Progressing): ?").find(line);
    line[label.map_or(0, |label| label.end())..].trim()
}

/// The end of a nested error, as far back as a title has room for.
fn gist(error: &str) -> String {
    let error = innermost(error);
    let tails = std::iter::once(0).chain(error.match_indices(": ").map(|(at, _)| at + 2)).map(|at| &error[at..]);
    tails.into_iter().find(|tail| tail.len() <= 120).unwrap_or(&error).to_owned()
}

/// Adds what the operator needed, the culprits and their own errors. Returns the deepest cause in a few words.
fn follow<'a>(case: &'a Case, complaint: Complaint<'a>, message: &str, finding: &mut Finding) -> Option<String> {
    let (operator, now) = (complaint.operator, case.now());
    let clues = trace::clues(case, operator, message);
    finding.needed(Need::Reconciled, operator.reference(), now);
    // What lies beneath another object, such as a route, is that object's cause before it is the operator's.
    let (own, others): (Vec<_>, Vec<_>) = clues.iter().partition(|clue| clue.row.get("kind").is_empty());
    for clue in others.into_iter().chain(own) {
        clue.suspects.iter().for_each(|it| finding.needed(clue.needs(&it.reference), it.reference.clone(), now));
        finding.rule_out(clue.row.get("innocent"));
    }
    finding.needed(Need::Trusted, operator.reference(), now);
    for blamed in clues.iter().filter(|clue| clue.blames()) {
        finding.accuse(blamed.suspects.iter().map(|it| it.reference.clone()));
        finding.cite(blamed.suspects.iter().filter_map(|it| it.place).take(TOLD));
    }
    let detail = clues.iter().flat_map(|clue| &clue.suspects).find(|it| !it.error.is_empty());
    if let Some(detail) = detail {
        finding.say(format!("{} says \"{}\".", detail.reference.told(), abridged(detail.error)));
        finding.cite(detail.place);
    }
    if let Some(fault) = configuration::fault_of(case, complaint) {
        finding.because(Reason::read(&fault.row)?);
        return Some(finding.reason.cause.clone());
    }
    let deepest = clues.iter().find_map(|clue| Some((clue, Reason::read(&clue.row)?)));
    if let Some(first) = finding.culprits.first() {
        let verb = if case.resolve(first).is_some() { "describe" } else { "timeline" };
        finding.advise(format!("Look at what the operator waits for: {}", command(verb, first)));
    }
    if let Some((clue, reason)) = deepest {
        if clue.blames() && clue.suspects.len() > 1 {
            finding.say(format!("It waits for {}.", list(clue.suspects.iter().map(|it| &it.reference.name), TOLD)));
        }
        finding.because(reason);
        return Some(clue.told());
    }
    let known = case.read("known-error", message).or_else(|| quote_log(case, complaint, finding))?;
    finding.because(Reason::read(&known)?);
    finding.advise(format!("{}.", known.get("advice")));
    Some(finding.reason.cause.clone())
}

/// Tells the known error that its pods began to log with the complaint, and returns its meaning.
fn quote_log<'a>(case: &'a Case, complaint: Complaint<'a>, finding: &mut Finding) -> Option<FieldList> {
    let mut errors = operand::logged_errors(case, complaint).into_iter();
    let (known, error) = errors.find_map(|error| Some((case.read("known-error", &error.text)?, error)))?;
    finding.say(format!("Since then pod {} keeps logging \"{}\".", error.pod.name(), abridged(&error.text)));
    let step = Step::new(
        "error-logged",
        source::PODS,
        error.first,
        format!("Pod {} logs the error", error.pod.name()),
        error.place,
    );
    finding.tell([Step { count: error.count, ..step.until(error.last) }]);
    finding.confidence = Confidence::Likely;
    Some(known)
}
