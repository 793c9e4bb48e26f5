//! A line for each root cause, with its worst effect.

use itertools::Itertools;

use crate::report::model::{Finding, trees};
use crate::report::prose::date_and_time;
use crate::rules::{Severity, Status};
use crate::wording::count;

/// A root cause followed by its symptoms.
type Tree<'a> = &'a [Finding];

fn alarms(findings: &[Finding]) -> impl DoubleEndedIterator<Item = &Finding> {
    findings.iter().filter(|finding| finding.severity > Severity::Info)
}

pub fn open_and_over(findings: &[Finding]) -> (Vec<Tree<'_>>, Vec<Tree<'_>>) {
    let faults = trees(findings).into_iter().filter(|tree| alarms(tree).next().is_some());
    faults.partition(|tree| alarms(tree).any(|finding| !finding.status.is_over()))
}

/// At most `room` lines. If the faults do not fit, like ones share a line, and the last line counts the rest as `noun`.
pub fn told(faults: &[Tree], room: usize, noun: &str) -> Vec<String> {
    let is_crowded = faults.len() > room;
    let likeness = |position: usize| {
        let root = &faults[position][0];
        (&root.rule, &root.reason, &root.subject.kind, root.status, (!is_crowded).then_some(position))
    };
    let groups = (0..faults.len()).into_group_map_by(|position| likeness(*position)).into_values().sorted();
    let groups = groups.map(|positions| positions.into_iter().map(|at| faults[at]).collect_vec()).collect_vec();
    let shown = if groups.len() > room { room.saturating_sub(1).max(room.min(1)) } else { groups.len() };
    let mut lines = groups[..shown].iter().map(|alike| line(alike[0]) + &others(alike)).collect_vec();
    let rest = groups[shown..].iter().map(Vec::len).sum();
    let more = format!("The report has {}.", count(rest, noun));
    match lines.last_mut() {
        Some(last) if rest > 0 && shown == room => *last = format!("{last} {more}"),
        Some(_) if rest > 0 => lines.push(more),
        _ => {}
    }
    lines
}

pub fn sentence(finding: &Finding) -> String {
    format!("{}.", finding.headline.as_ref().unwrap_or(&finding.title).trim_end_matches('.'))
}

pub fn trigger_clause(root: &Finding) -> String {
    root.trigger.iter().map(|change| format!(" It followed a change: {}.", change.brief())).collect()
}

fn worst_effect(tree: Tree<'_>) -> Option<&Finding> {
    alarms(&tree[1..]).rev().max_by_key(|symptom| (!symptom.status.is_over(), symptom.severity))
}

/// The fault that the verdict tells first: its root cause, and its worst effect or else itself.
pub fn main_fault(findings: &[Finding]) -> Option<(&Finding, &Finding)> {
    let (open, over) = open_and_over(findings);
    let tree = *open.first().or(over.first())?;
    Some((&tree[0], worst_effect(tree).unwrap_or(&tree[0])))
}

fn line(tree: Tree) -> String {
    let (root, symptoms, worst) = (&tree[0], &tree[1..], worst_effect(tree));
    let effect = worst.map(|worst| format!(" As a result: {}", sentence(worst))).unwrap_or_default();
    let more = match alarms(symptoms).count() {
        0 | 1 => String::new(),
        all => format!(" The report has {}.", count(all - 1, "more effect")),
    };
    let story = format!("{}{}{effect}{more}", sentence(root), trigger_clause(root));
    let worst_status = alarms(tree).map(|finding| finding.status).max().unwrap_or(root.status);
    match (worst_status, root.ended_at) {
        (Status::Resolved, Some(end)) => format!("Resolved, last seen {}: {story}", date_and_time(end)),
        (Status::Resolved, None) => format!("Resolved: {story}"),
        (Status::Unknown, _) => format!("{story} Nothing that was collected shows whether this has ended."),
        (Status::Active, _) => story,
    }
}

fn others(alike: &[Tree]) -> String {
    let subjects = alike.iter().map(|tree| &tree[0].subject).unique().count();
    match (alike.len(), subjects) {
        (1, _) => String::new(),
        // Tests and alerts that share a rule need not share a fault.
        (findings, _) if subjects == 1 || ["Test", "Alert"].contains(&&*alike[0][0].subject.kind) => {
            format!(" The report has {} of this kind.", count(findings, "finding"))
        }
        (_, subjects) => format!(" In all, {} have this fault.", count(subjects, &alike[0][0].subject.kind)),
    }
}
