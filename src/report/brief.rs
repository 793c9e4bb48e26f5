//! What `--brief` keeps, so that a report fits a case comment of about 40 lines.

use super::Report;
use super::outline::Room;
use crate::wording::{count, list};

pub const ROOM: Room = Room { roots_in_full: 2, symptoms_in_full: 0, symptoms: 2, findings: 7, history: 0 };
pub const LONGEST_SUMMARY: usize = 420;

/// Where the evidence stops.
pub fn closing(report: &Report) -> Vec<String> {
    let coverage = &report.coverage;
    let sources = list(coverage.missing.iter().map(|missing| &missing.source), 6);
    let missing = (!sources.is_empty()).then(|| format!("Not collected, or only in part: {sources}. "));
    let missing = missing.filter(|sentence| !report.verdict.iter().any(|line| line == sentence.trim_end()));
    let damaged =
        (!coverage.damaged.is_empty()).then(|| format!("Damaged: {}. ", count(coverage.damaged.len(), "file")));
    let rest = format!("The full report has {} with their evidence.", count(report.findings.len(), "finding"));
    let sentence: String =
        missing.into_iter().chain(damaged).chain((report.findings.len() > 1).then_some(rest)).collect();
    (!sentence.is_empty()).then(|| sentence.trim_end().to_owned()).into_iter().collect()
}
