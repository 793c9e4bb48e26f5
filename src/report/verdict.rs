//! The report in at most five lines.

use super::model::{Coverage, Finding, trees};
use crate::rules::{Scope, Severity, Status};
use crate::wording::{count, list};

const MOST_LINES: usize = 5;

pub fn lines(findings: &[Finding], coverage: &Coverage, scope: &Scope) -> Vec<String> {
    let is_whole = scope.namespace.is_none() && scope.window.is_open();
    about(findings, coverage, if is_whole { "in what was collected" } else { "in the namespace and time asked for" })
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
