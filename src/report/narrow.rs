//! Keeps some of a report's findings, and says what that leaves out.

use foldhash::HashMap;

use super::model::Finding;
use super::{Report, collect, verdict};
use crate::case::Case;
use crate::wording::count;

/// A kept symptom moves under its nearest kept cause. One whose cause is gone says so, lest it pass for a root.
/// Leads have neither a rule nor a severity, so they go.
pub fn narrow(case: &Case, report: &mut Report, flags: &str, is_kept: impl Fn(&Finding) -> bool) {
    report.leads.clear();
    report.selection = Some(flags.to_owned());
    let all = report.findings.len();
    let dropped = report.findings.iter().filter(|finding| !is_kept(finding));
    let dropped: HashMap<String, (String, Option<String>)> = dropped
        .map(|finding| (finding.id.clone(), (finding.rule.clone(), finding.caused_by.first().cloned())))
        .collect();
    if dropped.is_empty() {
        return;
    }
    report.findings.retain(is_kept);
    for finding in &mut report.findings {
        let Some((rule, _)) = finding.caused_by.first().and_then(|cause| dropped.get(cause)) else {
            finding.caused_by.retain(|cause| !dropped.contains_key(cause));
            continue;
        };
        finding.missing.push(format!("Its cause, a finding of the rule {rule}, is left out by {flags}."));
        let ancestors = std::iter::successors(finding.caused_by.first(), |id| dropped.get(*id)?.1.as_ref());
        finding.caused_by = ancestors.take(all).find(|id| !dropped.contains_key(*id)).cloned().into_iter().collect();
    }
    report.coverage.collect = collect::commands(case, report);
    report.verdict = verdict::of_selection(&report.findings, &report.coverage);
    report.notes.push(format!("{flags} leaves out {} of {}.", dropped.len(), count(all, "finding")));
}
