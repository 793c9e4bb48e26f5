//! The report in at most five lines.

use std::collections::BTreeSet;

use super::model::{Coverage, Finding, trees};
use crate::case::{Case, kind};
use crate::rules::{Scope, Severity, Status};
use crate::time::Time;
use crate::wording::{count, list, nearest};

const MOST_LINES: usize = 5;

pub fn lines(case: &Case, findings: &[Finding], coverage: &Coverage, scope: &Scope) -> Vec<String> {
    let told = |word: &str, time: Option<Time>| {
        time.map(|time| format!(" {word} {}", time.format(if case.clock.is_dated { "%F %T UTC" } else { "%m-%d %T" })))
    };
    let namespace = scope.namespace.as_ref().map(|namespace| format!(" in namespace {namespace}"));
    let asked: String = [namespace, told("from", scope.window.since), told("until", scope.window.until)]
        .into_iter()
        .flatten()
        .collect();
    let mut lines =
        about(findings, coverage, if asked.is_empty() { "in what was collected" } else { asked.trim_start() });
    if let Some(unseen) = unseen(case, findings, scope) {
        lines.truncate(MOST_LINES - 1);
        lines.insert(0, unseen);
    }
    lines
}

/// A misspelt namespace, or a time that no log covers, must not read as an all-clear.
fn unseen(case: &Case, findings: &[Finding], scope: &Scope) -> Option<String> {
    if let Some(namespace) = scope.namespace.as_ref().filter(|_| findings.is_empty()) {
        let gathered = case.unparsed_objects(kind::NAMESPACE).into_iter().chain(case.unparsed_objects(kind::POD));
        let known: BTreeSet<&str> =
            gathered.map(|object| if object.kind == kind::POD { object.namespace() } else { object.name() }).collect();
        if !known.contains(namespace.as_str()) {
            return Some(format!(
                "Namespace {namespace} was not collected{}, so little can be said of it.",
                nearest(namespace, known)
            ));
        }
    }
    let is_covered =
        scope.window.is_open() || case.coverage().iter().any(|log| scope.window.overlaps(Some(log.from), Some(log.to)));
    (!is_covered).then(|| "No log covers the time asked for.".to_owned())
}

/// For findings that were picked by severity or rule. It must not clear the rest.
pub fn of_selection(findings: &[Finding], coverage: &Coverage) -> Vec<String> {
    about(findings, coverage, "among the severities and rules asked for")
}

fn about(findings: &[Finding], coverage: &Coverage, searched: &str) -> Vec<String> {
    let faults: Vec<_> = trees(findings)
        .into_iter()
        .filter(|tree| tree.iter().any(|finding| finding.severity > Severity::Info))
        .collect();
    let is_active = |tree: &[Finding]| {
        tree.iter().any(|finding| finding.severity > Severity::Info && finding.status != Status::Resolved)
    };
    let mut lines = Vec::new();
    if !faults.iter().any(|tree| is_active(tree)) {
        lines.push(format!("No active fault was found {searched}."));
    }
    let caveat = caveat(coverage, faults.is_empty());
    let room = MOST_LINES - lines.len() - usize::from(caveat.is_some());
    let shown = if faults.len() > room { room - 1 } else { room };
    for tree in faults.iter().take(shown) {
        let label = match (tree[0].status, is_active(tree)) {
            (Status::Resolved, false) => "Over by now: ",
            _ => "",
        };
        // A mild cause may have a grave effect, and that is what the ticket is about.
        let graver = tree.iter().filter(|symptom| symptom.severity > tree[0].severity).rev();
        let symptoms = match graver.max_by_key(|symptom| symptom.severity) {
            Some(worst) => format!(" As a result: {}.", worst.title.trim_end_matches('.')),
            None if tree.len() > 1 => format!(" It has {}.", count(tree.len() - 1, "symptom")),
            None => String::new(),
        };
        lines.push(format!("{label}{}.{symptoms}", tree[0].title.trim_end_matches('.')));
    }
    if faults.len() > shown {
        lines.push(format!("The report has {}.", count(faults.len() - shown, "more fault")));
    }
    lines.extend(caveat);
    lines
}

/// Not collected is never "healthy".
fn caveat(coverage: &Coverage, is_quiet: bool) -> Option<String> {
    if !coverage.damaged.is_empty() {
        return Some(format!(
            "The input is damaged ({}), so faults may have been missed.",
            count(coverage.damaged.len(), "file")
        ));
    }
    let missing = list(coverage.missing.iter().map(|missing| &missing.source), 6);
    (is_quiet && !missing.is_empty()).then(|| format!("Not collected, or only in part: {missing}."))
}
