//! The report in at most five lines, each of which stands alone. It gives an all-clear only if all that was seen is well.

mod doubts;
mod faults;
mod gaps;

use itertools::Itertools;

pub use self::faults::{main_fault, sentence, trigger_clause};
pub use self::gaps::{in_coverage, missing_namespace};
use super::mask_secrets;
use super::model::{Coverage, Finding, MissingSource};
use crate::case::Case;
use crate::rules::leads::Lead;
use crate::rules::{self, Scope, Severity};
use crate::time::Time;

const MOST_LINES: usize = 5;
/// The rule that tells of a running install or update, and of the pools that it cannot reach.
const ROLLOUT: &str = "rollout-in-progress";

/// What a verdict is drawn from.
pub struct Grounds<'a> {
    pub case: &'a Case,
    pub scope: &'a Scope,
    /// As the rules made them, with all that they concern.
    pub found: &'a [rules::Finding],
    pub leads: &'a [Lead],
    /// The namespace asked about, if it was not collected.
    pub uncollected: Option<&'a MissingSource>,
}

pub fn lines(grounds: &Grounds, findings: &[Finding], coverage: &Coverage) -> Vec<String> {
    let Grounds { case, scope, .. } = grounds;
    let told = |word: &str, time: Option<Time>| {
        time.map(|time| format!("{word} {}", time.format(if case.clock.is_dated { "%F %T UTC" } else { "%m-%d %T" })))
    };
    let namespace = scope.namespace.as_ref().map(|namespace| format!("in namespace {namespace}"));
    let asked = [namespace, told("from", scope.window.since), told("until", scope.window.until)];
    let asked = asked.into_iter().flatten().join(" ");
    let searched = match (asked.as_str(), coverage.damaged.is_empty()) {
        ("", true) => "in what was collected",
        ("", false) => "in what could be read",
        (asked, _) => asked,
    };
    let doubts = doubts::all(grounds).iter().map(|doubt| mask_secrets(doubt).into_owned()).collect();
    // A fault that is over by now was active in a period that it reaches into.
    let was_well = scope.window.is_open() || findings.iter().all(|finding| finding.severity == Severity::Info);
    compose(findings, coverage, was_well.then_some(searched), gaps::in_scope(grounds), doubts)
}

/// For findings that were picked by severity or rule. It must not clear the rest.
pub fn of_selection(findings: &[Finding], coverage: &Coverage) -> Vec<String> {
    compose(findings, coverage, Some("among the severities and rules asked for"), None, Vec::new())
}

/// Faults that are not over come first and get room first. Those that are over get what is left.
fn compose(
    findings: &[Finding],
    coverage: &Coverage,
    searched: Option<&str>,
    unseen: Option<String>,
    doubts: Vec<String>,
) -> Vec<String> {
    let (open, over) = faults::open_and_over(findings);
    let is_clear = open.is_empty() && doubts.is_empty() && unseen.is_none();
    let all_clear = searched.filter(|_| is_clear).map(|searched| format!("No active fault was found {searched}."));
    let mut lines = Vec::from_iter(unseen.or(all_clear));
    let is_quiet = open.is_empty() && over.is_empty();
    let caveat = gaps::damage(coverage).or_else(|| in_coverage(coverage).filter(|_| is_quiet));
    let doubts = if open.is_empty() || doubts.len() < 2 { doubts } else { vec![doubts.join(" ")] };
    let context = doubts.into_iter().chain(rollouts(findings)).collect_vec();
    let room = |lines: &[String], kept: usize| MOST_LINES.saturating_sub(lines.len() + kept + caveat.iter().len());
    lines.extend(faults::told(&open, room(&lines, context.len()).max(1), "more fault"));
    lines.extend(context);
    lines.extend(faults::told(&over, room(&lines, 0), "resolved fault"));
    lines.truncate(MOST_LINES - caveat.iter().len());
    lines.extend(caveat);
    lines
}

fn rollouts(findings: &[Finding]) -> Option<String> {
    const MOST: usize = 3;
    let running = findings.iter().filter(|finding| finding.rule == ROLLOUT && finding.severity == Severity::Info);
    Some(running.take(MOST).map(faults::sentence).join(" ")).filter(|line| !line.is_empty())
}
