//! The cluster operators.

use itertools::Itertools;

use super::check::{Flaw, moment};
use super::{Exam, Outcome, Part};
use crate::case::{Object, kind};
use crate::cluster::ailment::ailments;
use crate::cluster::operator::complaints;
use crate::wording::quoted;

pub(super) fn version(operator: Object<'_>) -> &str {
    operator.get("status.versions").find("name", "operator").key("version").str()
}

pub(super) fn examine(exam: &Exam, part: &mut Part) {
    let operators = exam.case.objects(kind::CLUSTER_OPERATOR);
    let Some(place) = operators.first().map(|first| first.place()) else {
        part.unknown("operator-unavailable", "No ClusterOperators were collected");
        return;
    };
    let complaints = complaints(exam.case);
    let complaining = |is_outage| {
        complaints.iter().filter(move |it| it.is_outage() == is_outage).map(|it| {
            let outcome = if it.is_part_of_rollout(exam.case) { exam.blocker() } else { Outcome::Fail };
            Flaw::stated(outcome, it.operator, it.state(), it.condition)
        })
    };
    let silent = operators.iter().filter(|it| it.condition("Available").is_none_or(|it| it.status == "Unknown"));
    let silent = silent.map(|it| Flaw::at(Outcome::Unknown, *it, "silent about its availability", "status"));
    let all = format!("{0} of {0} operators are available", operators.len());
    part.judge("operator-unavailable", (all, place), complaining(true).chain(silent)).explained_by_why();
    part.judge("operator-degraded", ("No operator is degraded", place), complaining(false)).explained_by_why();

    let progressing = operators
        .iter()
        .filter_map(|it| Some(Flaw::stated(Outcome::Warn, *it, "progressing", it.when_true("Progressing")?)));
    part.judge("operator-progressing", ("No operator is rolling out a change", place), progressing);

    // The condition holds only minor updates, so it says nothing against a patch.
    if exam.target.is_none() || exam.minor_target().is_some() {
        let holding = operators.iter().filter_map(|it| {
            let upgradeable = it.condition("Upgradeable").filter(|it| it.is_false())?;
            Some(Flaw::stated(exam.blocker(), *it, "not upgradeable", upgradeable))
        });
        part.judge("operator-not-upgradeable", ("No operator holds a minor update", place), holding)
            .fix("Do what each Upgradeable=False message asks. Do not force the update.");
    }

    part.counts(kind::CLUSTER_OPERATOR, operators.len());
    let row = |operator: &Object| {
        let [available, progressing, degraded, upgradeable] = ["Available", "Progressing", "Degraded", "Upgradeable"]
            .map(|name| operator.condition(name).map_or("", |it| it.status));
        let telling = ailments(*operator).next().map(|(condition, ..)| condition);
        let telling = telling.or(operator.condition("Upgradeable").filter(|it| it.is_false()));
        let since = moment(telling.or(operator.condition("Available")).and_then(|it| it.since));
        let (name, version, message) =
            (operator.name(), version(*operator), quoted(telling.map_or("", |it| it.message)));
        let place = telling.map_or(operator.place(), |it| it.place());
        part.row(
            &operator.reference(),
            place,
            [&name, &version, &available, &progressing, &degraded, &upgradeable, &since, &message],
        )
    };
    let rows = operators.iter().map(row).collect_vec();
    part.table(
        "Operators",
        "Name | Version | Available | Progressing | Degraded | Upgradeable | Since | Message",
        rows,
    );
}
