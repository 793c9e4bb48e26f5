//! A cluster operator's complaint, and what `operator-degraded` and `operator-unavailable` both say of it.

use itertools::Itertools;

use super::beneath::Tracer;
use super::lasting;
use super::update::Update;
use crate::case::{Case, Condition, Object, kind};
use crate::rules::common::command;
use crate::rules::workload::{abridged, innermost, quoted};
use crate::rules::{Finding, Rule, Severity, Step};
use crate::time::Span;
use crate::wording::shorten;

/// `Degraded=True` or `Available=False`.
#[derive(Clone, Copy)]
pub struct Complaint<'a> {
    pub operator: Object<'a>,
    pub condition: Condition<'a>,
}

pub fn complaints(case: &Case) -> Vec<Complaint<'_>> {
    let of_operator = |operator| {
        let is_bad =
            |it: &Condition| (it.name == "Available" && it.is_false()) || (it.name == "Degraded" && it.is_true());
        Object::conditions(operator).filter(is_bad).map(move |condition| Complaint { operator, condition })
    };
    case.objects(kind::CLUSTER_OPERATOR).into_iter().flat_map(of_operator).collect()
}

/// The findings for the complaints of one type of condition.
pub fn findings(case: &Case, rule: &Rule, condition: &str) -> Vec<Finding> {
    let all = complaints(case);
    let tracer = std::cell::LazyCell::new(|| Tracer::new(case, &all));
    all.iter().filter(|it| it.condition.name == condition).map(|it| it.finding(case, rule, &tracer)).collect()
}

impl Complaint<'_> {
    pub fn age(self, case: &Case) -> Option<Span> {
        self.condition.since.map(|since| case.now() - since)
    }

    /// Operators complain briefly while their pods are replaced.
    pub fn is_part_of_rollout(self, case: &Case) -> bool {
        let patience = Span::minutes(if self.condition.name == "Available" { 2 } else { 5 });
        let is_new = |update: Update| update.is_install && case.now() - update.started < Span::hours(1);
        let (update, is_brief) = (Update::under_way(case), self.age(case).is_some_and(|age| age < patience));
        update.is_some_and(is_new) || (is_brief && (update.is_some() || self.operator.is("Progressing")))
    }

    pub fn state(self) -> &'static str {
        if self.condition.name == "Available" { "unavailable" } else { "degraded" }
    }

    pub fn step(self) -> Option<Step> {
        let text =
            format!("Operator {} became {}: {}", self.operator.name(), self.state(), quoted(self.condition.message));
        Some(Step::of_object("operator-condition", self.condition.since?, text, self.condition.place()))
    }

    fn finding(self, case: &Case, rule: &Rule, tracer: &Tracer) -> Finding {
        let Complaint { operator, condition } = self;
        let (name, state) = (operator.name(), self.state());
        let mut finding = Finding::new(rule.name, operator.reference(), "", condition.place());
        finding.began = condition.since;
        finding.steps.extend(self.step());
        finding.measure = self.age(case).map(|age| (age, "at the gather"));
        let age = condition.since.map(|since| format!(" {}", lasting(case, since))).unwrap_or_default();
        let reason = Some(condition.reason).filter(|reason| !reason.is_empty());
        let with_reason =
            reason.map(|reason| format!(", with the reason {}", shorten(reason, 160))).unwrap_or_default();
        finding.say(format!("Operator {name} had been {state}{age}{with_reason}."));
        // Each line is one controller's complaint.
        let errors = condition.message.lines().map(abridged).filter(|error| !error.is_empty()).unique();
        let errors = errors.take(2).map(|error| format!("\"{error}\"")).join(" and ");
        if !errors.is_empty() {
            finding.say(format!("It reports {errors}."));
        }
        let traced = tracer.trace(self, &mut finding);
        let first_error = || condition.message.lines().next().map(|line| shorten(&innermost(line), 90).into_owned());
        let why = traced.or_else(first_error).or(reason.map(str::to_owned)).map(|why| format!(": {why}"));
        finding.title = format!("Operator {name} is {state}{}", why.unwrap_or_default());
        if finding.cause.is_empty() {
            finding.cause = reason.unwrap_or("no reason given").to_owned();
        }
        if self.is_part_of_rollout(case) {
            finding.severity = Severity::Info;
            finding.say("That is common while a rollout is under way, and matters only if it lasts.");
        }
        finding.next_steps.push(format!("Read its whole message: {}", command("describe", &operator.reference())));
        finding.next_steps.push(
            "Do not restart the operator or edit what it manages as a first move: it only reports the fault."
                .to_owned(),
        );
        finding
    }
}
