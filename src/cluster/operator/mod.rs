//! What cluster operators complain of.

pub mod olm;
pub mod operand;

use super::pod::unready_pods;
use super::update::Update;
use crate::case::{Case, Condition, Object, kind};
use crate::evidence::Step;
use crate::signature::FieldList;
use crate::time::{Span, Time};

const STALLED_AFTER: Span = Span::hours(1);

/// `Available=False`, or `Degraded=True`, which OpenShift 4.1 still called `Failing`, or a `Progressing=True` that
/// has lasted too long.
#[derive(Clone, Copy)]
pub struct Complaint<'a> {
    pub operator: Object<'a>,
    pub condition: Condition<'a>,
}

pub fn complaints(case: &Case) -> Vec<Complaint<'_>> {
    let of_operator = |operator| {
        let unavailable = Object::condition(operator, "Available").filter(|it| it.is_false());
        let degraded = Object::when_true(operator, "Degraded").or(Object::when_true(operator, "Failing"));
        unavailable.into_iter().chain(degraded).map(move |condition| Complaint { operator, condition })
    };
    case.objects(kind::CLUSTER_OPERATOR).into_iter().flat_map(of_operator).collect()
}

/// The operators that have no other complaint, and of which the cluster version operator says that they take too
/// long, or that have been rolling out for an hour with pods that have not become ready.
pub fn stalled(case: &Case) -> Vec<Complaint<'_>> {
    let slow = Update::under_way(case).and_then(Update::slowness).map_or("", |condition| condition.message);
    let complaining = complaints(case).iter().map(|it| it.operator.name()).collect::<Vec<_>>();
    let is_stalled = |Complaint { operator, condition }: &Complaint| {
        let is_old = |since: Option<Time>| since.is_some_and(|since| case.now() - since >= STALLED_AFTER);
        let is_stuck = |pod: Object| is_old(pod.condition("Ready").and_then(|it| it.since).or(pod.created()));
        let mut pods = operand::namespaces(*operator).into_iter().flat_map(|it| unready_pods(case, &it));
        slow.split([' ', ',']).any(|word| word == operator.name()) || (is_old(condition.since) && pods.any(is_stuck))
    };
    let operators = case.objects(kind::CLUSTER_OPERATOR).into_iter().filter(|it| !complaining.contains(&it.name()));
    let progressing = |operator| Some(Complaint { operator, condition: Object::when_true(operator, "Progressing")? });
    operators.filter_map(progressing).filter(is_stalled).collect()
}

/// What a static-pod operator's message says of each node that is not ready.
pub fn unready_nodes_in(case: &Case, message: &str) -> impl Iterator<Item = FieldList> {
    let clauses = message.lines().flat_map(|line| line.split(" node \"").skip(1));
    clauses.filter_map(|clause| case.read("operator-names-unready-node", clause))
}

impl Complaint<'_> {
    pub fn is_outage(self) -> bool {
        self.condition.name == "Available"
    }

    pub fn age(self, case: &Case) -> Option<Span> {
        self.condition.since.map(|since| case.now() - since)
    }

    /// Operators complain briefly while their pods are replaced.
    pub fn is_part_of_rollout(self, case: &Case) -> bool {
        let patience = Span::minutes(if self.is_outage() { 2 } else { 5 });
        let is_new = |update: Update| update.is_install && case.now() - update.started < Span::hours(1);
        let (update, is_brief) = (Update::under_way(case), self.age(case).is_some_and(|age| age < patience));
        update.is_some_and(is_new) || (is_brief && (update.is_some() || self.operator.is("Progressing")))
    }

    pub fn state(self) -> &'static str {
        match self.condition.name {
            "Available" => "unavailable",
            "Progressing" => "stuck rolling out",
            _ => "degraded",
        }
    }

    pub fn step(self) -> Option<Step> {
        let text = match self.condition.name {
            "Progressing" => format!("Operator {} began to roll out", self.operator.name()),
            _ => format!("Operator {} became {}", self.operator.name(), self.state()),
        };
        Some(Step::of_object("operator-condition", self.condition.since?, text, self.condition.place()))
    }
}
