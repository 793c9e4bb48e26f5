//! What `operator-degraded` and `operator-unavailable` both say of an operator.

use super::beneath::Tracer;
use crate::rules::prelude::*;

/// The findings for the operators that are unavailable, or for those that are degraded.
pub fn findings(case: &Case, rule: &Rule, is_outage: bool) -> Vec<Finding> {
    let all = complaints(case);
    let tracer = LazyCell::new(|| Tracer::new(case, &all));
    all.iter().filter(|it| it.is_outage() == is_outage).map(|it| finding(case, *it, rule, &tracer)).collect()
}

fn finding(case: &Case, complaint: Complaint, rule: &Rule, tracer: &Tracer) -> Finding {
    let Complaint { operator, condition } = complaint;
    let (name, state) = (operator.name(), complaint.state());
    let mut finding = Finding::new(rule.name, operator.reference(), "", condition.place());
    finding.began = condition.since;
    finding.tell(complaint.step());
    finding.measure = complaint.age(case).map(|age| (age, "at the gather"));
    let age = condition.since.map(|since| format!(" {}", lasting(case, since))).unwrap_or_default();
    let reason = given(condition.reason);
    let with_reason = reason.map(|reason| format!(", with the reason {}", shorten(reason, 160))).unwrap_or_default();
    finding.say(format!("Operator {name} had been {state}{age}{with_reason}."));
    // Each line is one controller's complaint.
    let errors = condition.message.lines().map(abridged).filter(|error| !error.is_empty()).unique();
    let errors = errors.take(2).map(|error| format!("\"{error}\"")).join(" and ");
    if !errors.is_empty() {
        finding.say(format!("It reports {errors}."));
    }
    let traced = tracer.trace(complaint, &mut finding);
    let first_error = || condition.message.lines().next().map(|line| shorten(&innermost(line), 90).into_owned());
    let why = traced.or_else(first_error).or(reason.map(str::to_owned)).map(|why| format!(": {why}"));
    finding.title = format!("Operator {name} is {state}{}", why.unwrap_or_default());
    if finding.reason.cause.is_empty() {
        finding.reason.cause = reason.unwrap_or("no reason given").to_owned();
    }
    finding.breaks(Need::Healthy, [operator.reference()]);
    finding.breaks(Need::Serves, complaint.is_outage().then(|| operator.reference()));
    if complaint.is_part_of_rollout(case) {
        finding.severity = Severity::Info;
        finding.say("That is common while a rollout is under way, and matters only if it lasts.");
    }
    finding.advise(format!("Read its whole message: {}", command("describe", &operator.reference())));
    finding.advise("Do not restart the operator or edit what it manages as a first move: it only reports the fault.");
    finding
}
