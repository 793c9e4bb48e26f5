//! The report for an assistant, which asks for more by a finding's id.

use super::{bullets, code, document, escape, headline, identity, leads, section, sentence, story};
use crate::report::Report;
use crate::report::model::{Finding, trees};
use crate::report::outline::Entry;
use crate::rules::Severity;

fn listed(finding: &Finding) -> String {
    format!("{} (id {})", headline(finding), code(&finding.id))
}

/// Every finding has a line, most important first, so that the first page of it holds what matters.
pub fn overview(report: &Report) -> String {
    const MOST_SYMPTOMS: usize = 8;
    let mut blocks = vec![
        format!("# {} {}", escape(&report.cluster.heading()), identity(&report.cluster)),
        section("## Verdict", bullets(report.verdict.iter().map(|line| escape(line)))),
    ];
    let matters = |tree: &&[Finding]| tree.iter().any(|finding| finding.severity > Severity::Info);
    let (faults, others): (Vec<_>, Vec<_>) = trees(&report.findings).into_iter().partition(matters);
    for (root, symptoms) in faults.iter().filter_map(|tree| tree.split_first()) {
        let cited = root.citations().next().map(|line| format!("Evidence: {} {}", code(&line.short), code(&line.text)));
        let more =
            symptoms.len().checked_sub(MOST_SYMPTOMS + 1).map(|more| format!("{} more, which its id lists", more + 1));
        let symptoms = symptoms.iter().take(MOST_SYMPTOMS).map(|symptom| format!("Symptom: {}", listed(symptom)));
        blocks.extend([
            format!("## Root cause: {}", listed(root)),
            sentence(&root.summary),
            bullets(cited.into_iter().chain(symptoms).chain(more)),
        ]);
    }
    let missing =
        report.coverage.missing.iter().map(|it| format!("{}, for {}", escape(&it.source), escape(&it.matters_for)));
    blocks.extend([
        section("## Leads\n\nErrors that no rule explains. They are not diagnoses.", leads(&report.leads)),
        section("## Not collected", bullets(missing)),
        section("## To collect next", bullets(report.coverage.collect.iter().map(|command| code(command)))),
        section("## No alarm", bullets(others.into_iter().flatten().map(listed))),
    ]);
    blocks.extend(report.notes.iter().map(|note| escape(note)));
    document(blocks)
}

pub fn finding(report: &Report, id: &str) -> Option<String> {
    let finding = report.findings.iter().find(|finding| finding.id == id)?;
    let causes = report.findings.iter().filter(|other| finding.caused_by.contains(&other.id));
    let symptoms = report.findings.iter().filter(|other| other.caused_by.contains(&finding.id));
    let mut blocks = story(&Entry { finding, depth: 0, in_full: true, is_whole: false }, Vec::new());
    blocks.push(section("**Caused by**", bullets(causes.map(listed))));
    blocks.push(section("**Symptoms**", bullets(symptoms.map(listed))));
    Some(document(blocks))
}
