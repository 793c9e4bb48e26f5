//! The report for a terminal.

use std::fmt::Write;

use super::Report;
use crate::time::Span;
use crate::wording::printable;

pub fn render(report: &Report) -> String {
    let mut out = String::new();
    let mut line = |text: String| _ = writeln!(out, "{}", printable(&text));
    report.verdict.iter().for_each(|verdict| line(verdict.clone()));
    for finding in &report.findings {
        line(String::new());
        line(format!(
            "{}  {}  ({}, {}, {})",
            finding.severity, finding.title, finding.rule, finding.status, finding.confidence
        ));
        line(format!("  {}  caused by {:?}", finding.subject, finding.caused_by));
        line(format!("  {}", finding.summary));
        for step in &finding.timeline.steps {
            let offset = Span::from_seconds(step.offset_seconds).offset_label();
            let cited = step.evidence.first().map_or("", |evidence| &evidence.short);
            line(format!("  {offset:9} {} {:8} {} x{}  {cited}", step.time_of_day, step.source, step.text, step.count));
        }
        for (label, sentences) in
            [("Ruled out", &finding.ruled_out), ("Next", &finding.next_steps), ("Missing", &finding.missing)]
        {
            sentences.iter().for_each(|sentence| line(format!("  {label:10} {sentence}")));
        }
    }
    report
        .leads
        .iter()
        .for_each(|lead| line(format!("Lead: {} x{} {} ({})", lead.source, lead.count, lead.template, lead.reason)));
    out
}
