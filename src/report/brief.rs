//! What `--brief` keeps, so that a report fits a case comment of about 40 lines.

use itertools::Itertools;

use super::outline::Room;
use super::{Report, verdict};
use crate::wording::count;

pub const ROOM: Room = Room { roots_in_full: 2, symptoms_in_full: 0, symptoms: 2, findings: 7, history: 0 };
pub const LONGEST_SUMMARY: usize = 420;

/// Where the evidence stops.
pub fn closing(report: &Report) -> Vec<String> {
    let coverage = &report.coverage;
    let missing = verdict::in_coverage(coverage).filter(|sentence| !report.verdict.contains(sentence));
    let damaged =
        (!coverage.damaged.is_empty()).then(|| format!("Damaged: {}.", count(coverage.damaged.len(), "file")));
    let rest = format!("The full report has {} with their evidence.", count(report.findings.len(), "finding"));
    let sentence = missing.into_iter().chain(damaged).chain((report.findings.len() > 1).then_some(rest)).join(" ");
    (!sentence.is_empty()).then_some(sentence).into_iter().collect()
}
