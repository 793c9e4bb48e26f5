//! `health` for a ticket.

use itertools::Itertools;

use super::escape::{code, escape, sentence};
use crate::health::Outcome;
use crate::report::health::{Check, Health, Table};

pub fn render(health: &Health) -> String {
    let cluster = &health.cluster;
    let mut blocks = vec![format!("# {}", escape(&health.title()))];
    blocks.push(escape(&cluster.identity().into_iter().chain(cluster.gathered()).join(" · ")));
    blocks.extend(health.verdict().iter().map(|line| format!("**{}**", escape(line))));
    for (section, checks) in &health.checks.iter().chunk_by(|check| check.section) {
        blocks.extend([format!("## {}", section.title()), checks.map(item).join("\n")]);
        blocks.extend(health.tables.iter().filter(|table| table.section == section).map(table));
    }
    blocks.iter().filter(|block| !block.is_empty()).join("\n\n") + "\n"
}

fn item(check: &Check) -> String {
    let cited = |(text, cited): (&str, &str)| {
        escape(text) + &if cited.is_empty() { String::new() } else { format!(" ({})", code(cited)) }
    };
    let more = (check.left_out > 0).then(|| format!("… and {} more", check.left_out));
    let lines =
        check.lines().map(cited).chain(more).chain(check.fix.iter().map(|fix| format!("Fix: {}", sentence(fix))));
    let result = if check.result >= Outcome::Warn { format!("**{}**", check.result) } else { check.result.to_string() };
    match lines.collect_vec().as_slice() {
        [only] => format!("- {result} {}: {only}", code(&check.name)),
        lines => format!("- {result} {}\n  - {}", code(&check.name), lines.join("\n  - ")),
    }
}

fn table(table: &Table) -> String {
    let line = |first: &str, cells: &[String], last: &str| {
        format!("| {first} | {} | {} |", cells.iter().map(|cell| escape(cell)).join(" | "), escape(last))
    };
    let rows = table.rows.iter().map(|row| line(&row.result.to_string(), &row.cells, &row.cited)).join("\n");
    let rule = "|---".repeat(table.columns.len() + 2);
    format!("### {}\n\n{}\n{rule}|\n{rows}", escape(&table.title), line("Result", &table.columns, "File"))
}
