//! `summary.md`, for a ticket or a CI job's page.

use std::io::Write;

use anyhow::Result;

use super::{Role, Row, Signature, Summary};
use crate::report::markdown::escape;

const EXAMPLES: usize = 3;

pub fn write(summary: &Summary, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "# Batch summary\n\n{}", summary.totals())?;
    for role in Role::ALL.into_iter().filter(|role| summary.signatures_of(*role).next().is_some()) {
        writeln!(out, "\n## {}\n", role.heading())?;
        summary.signatures_of(role).try_for_each(|signature| write_signature(signature, summary, out))?;
    }
    if summary.failed().next().is_some() {
        writeln!(out, "\n## Cases that failed\n\n| Case | Cause |\n|---|---|")?;
    }
    for case in summary.failed() {
        writeln!(out, "| {} | {} |", escape(&case.name), escape(case.error.as_deref().unwrap_or_default()))?;
    }
    let mut analysed = summary.cases.iter().filter(|case| case.error.is_none()).peekable();
    let (heading, rule) =
        summary.update().map(|update| (format!(" {} |", escape(&update)), "---|")).unwrap_or_default();
    if analysed.peek().is_some() {
        writeln!(
            out,
            "\n## Cases\n\n| Case | Gathered (UTC) | Version | Critical | Warning | First finding |{heading}"
        )?;
        writeln!(out, "|---|---|---|--:|--:|---|{rule}")?;
    }
    for case in analysed {
        let gathered = case.gathered_at.map(|time| time.format("%F %H:%M")).unwrap_or_default();
        let (version, gist) = (escape(&case.version), case.gist());
        let answer =
            case.upgrade.as_ref().map(|_| format!(" [{}]({}/health.md) |", escape(&case.readiness()), case.folder));
        let answer = answer.unwrap_or_default();
        let damage = case.damage().map(|damage| format!(". **Damaged:** {}", escape(&damage))).unwrap_or_default();
        let Row { critical, warning, .. } = case;
        writeln!(
            out,
            "| {} | {gathered} | {version} | {critical} | {warning} | {}{damage} |{answer}",
            link(case),
            escape(&gist)
        )?;
    }
    Ok(())
}

fn write_signature(signature: &Signature, summary: &Summary, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "- **{}**: {}.", escape(&signature.name), escape(&signature.sentence()))?;
    writeln!(out, "  - At worst {}; unresolved in {}", signature.severity, signature.unresolved_cases)?;
    for (label, text) in signature.details() {
        writeln!(out, "  - {label}: {}", escape(&text))?;
    }
    let examples: Vec<_> = signature.cases.iter().take(EXAMPLES).map(|case| link(&summary.cases[*case])).collect();
    Ok(writeln!(out, "  - For example: {}", examples.join(", "))?)
}

fn link(case: &Row) -> String {
    format!("[{}]({}/report.md)", escape(&case.name), case.folder)
}
