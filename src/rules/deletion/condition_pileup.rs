use super::growth::{self, Pile, Writes};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "condition-pileup",
    summary: "A controller keeps adding the same condition to an object.",
    explanation: "\
Looks at objects of every kind for more than three conditions that say the same, or for conditions of one type from more \
than 20 different times. A KubeletConfig keeps three by design, a ClusterServiceVersion keeps a history of phases, and \
some kinds list many findings under one type at once; those are left alone. It gives the rate of growth, and the likely \
writer from `managedFields` and the audit log. Objects of one kind with the same pile are one finding.

Beside a `finalizer-pileup` on the same object it is shown as part of that defect.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { Appended: "a controller appends a condition on every sync" }

/// The Machine Config Operator keeps this many as a history.
const MOST_COPIES: usize = 3;
const LONGEST_HISTORY: usize = 20;

/// The numerous kinds have several conditions each, which is no reason to parse them all.
fn is_crowded(object: Object) -> bool {
    let usual = match object.kind {
        kind::POD | kind::NODE | kind::NAMESPACE => 4,
        kind if kind.name == "ClusterServiceVersion" => return false,
        _ => 0,
    };
    object.condition_count() > usual + MOST_COPIES
}

/// The conditions of the type that has piled up most.
fn repeats(object: Object<'_>) -> Option<Vec<Condition<'_>>> {
    let is_pile = |alike: &Vec<Condition>| {
        let copies = alike.iter().counts_by(|it| (it.status, it.reason, it.message)).into_values().max();
        copies > Some(MOST_COPIES) || alike.iter().filter_map(|it| time(*it)).unique().count() > LONGEST_HISTORY
    };
    let typed = object.conditions().filter(|condition| !condition.name.is_empty());
    group_by(typed, |condition| condition.name).into_values().filter(is_pile).max_by_key(Vec::len)
}

fn time(condition: Condition) -> Option<Time> {
    let stated = ["lastUpdateTime", "lastProbeTime", "lastHeartbeatTime"].map(|key| condition.value.key(key).time());
    stated.into_iter().chain([condition.since]).max().flatten()
}

/// How many conditions have piled up in an object, and the times of the first and the last.
pub fn period(object: Object) -> Option<(usize, Time, Time)> {
    let repeats = repeats(object)?;
    let (first, last) = repeats.iter().filter_map(|it| time(*it)).minmax().into_option()?;
    (first < last).then_some((repeats.len(), first, last))
}

fn check(case: &Case) -> Vec<Finding> {
    let pile_in = |object| {
        let repeats = repeats(object)?;
        Some(Pile { object, pattern: repeats.first()?.name.to_owned(), size: repeats.len() })
    };
    let writes = Writes::of(case);
    growth::piles(case, is_crowded, pile_in).filter_map(|group| finding(case, &group, &writes)).collect()
}

fn finding<'a>(case: &Case, group: &[Pile<'a>], writes: &Writes<'a>) -> Option<Finding> {
    let Pile { object, pattern: condition, size } = group.first()?;
    let repeats = repeats(*object)?;
    let (first, last) = (repeats.first()?.place(), repeats.last()?.place());
    let title = format!("{} {} has piled up {size} {condition} conditions", object.kind.name, object.name());
    let mut finding = Finding::new(RULE.name, object.reference(), title, first);
    finding.because(Why::Appended);
    finding.say(format!("A controller appends a {condition} condition when it syncs the object, instead of updating the one that is there."));
    let period =
        period(*object).map(|(_, from, to)| (from, to)).or(object.created().map(|created| (created, case.now())));
    if let Some((from, to)) = period {
        let step = Step::of_object("condition-added", from, format!("A {condition} condition was added"), first);
        finding.steps.push(Step { count: *size, ..step.until(to).citing(last) });
        growth::rate(*size, from, to).into_iter().for_each(|rate| {
            finding.say(format!(
                "The list grew by {rate} on average, and each entry makes the object larger for etcd and for all who watch it."
            ));
        });
    }
    writes.name_writer(*object, "f:status.f:conditions", &mut finding);
    finding.rule_out("The repeats are no sign of failure in themselves: only the last condition of a type is current.");
    growth::advise(group, &mut finding);
    finding.advise(
        "Do not delete and recreate the object just to shorten its status: whatever it manages is undone and redone.",
    );
    finding.needed(Need::Reconciled, object.reference(), case.now());
    Some(finding)
}
