//! `summary.csv` with a row for each case, and `signatures.csv` with one for each signature.

use std::io::Write;

use anyhow::Result;
use itertools::Itertools;

use super::{Role, Row, Signature, Summary};
use crate::time::Time;
use crate::wording::printable;

/// A heading, and how to fill its cells.
type Column<'a, T> = (&'a str, &'a dyn Fn(&T) -> String);

pub fn cases(summary: &Summary, out: &mut dyn Write) -> Result<()> {
    // A case that failed has no counts. Zeros would read as healthy.
    let number = |case: &Row, number: usize| if case.error.is_some() { String::new() } else { number.to_string() };
    let signatures = |case: &Row| case.signatures.iter().map(|at| &summary.signatures[*at].name).join("; ");
    let columns: &[Column<Row>] = &[
        ("case", &|case| text(&case.name)),
        ("result", &|case| case.result().to_owned()),
        ("cluster", &|case| text(&case.cluster)),
        ("version", &|case| text(&case.version)),
        ("platform", &|case| text(&case.platform)),
        ("gathered_at", &|case| time(case.gathered_at)),
        ("critical", &|case| number(case, case.critical)),
        ("warning", &|case| number(case, case.warning)),
        ("info", &|case| number(case, case.info)),
        ("unresolved", &|case| number(case, case.unresolved)),
        ("first_finding", &|case| text(&case.headline)),
        ("signatures", &|case| text(&signatures(case))),
        ("error", &|case| text(case.error.as_deref().unwrap_or_default())),
        ("folder", &|case| text(&case.folder)),
        ("damage", &|case| text(&case.damage().unwrap_or_default())),
    ];
    let of_update: &[Column<Row>] = &[
        ("upgrade_to", &|case| case.upgrade.iter().map(|it| text(&it.to)).collect()),
        ("upgrade", &|case| case.upgrade.iter().map(|it| it.result.to_string()).collect()),
        ("upgrade_because", &|case| case.upgrade.iter().map(|it| text(&it.because.join("; "))).collect()),
    ];
    table(&[columns, if summary.update().is_some() { of_update } else { &[] }].concat(), &summary.cases, out)
}

pub fn signatures(summary: &Summary, out: &mut dyn Write) -> Result<()> {
    let columns: &[Column<Signature>] = &[
        ("signature", &|signature| text(&signature.name)),
        ("rule", &|signature| text(&signature.rule)),
        ("severity", &|signature| signature.severity.to_string()),
        ("cases", &|signature| signature.cases.len().to_string()),
        ("of_cases", &|signature| signature.out_of.to_string()),
        ("unresolved_cases", &|signature| signature.unresolved_cases.to_string()),
        ("findings", &|signature| signature.findings.to_string()),
        ("median_seconds", &|signature| signature.median.iter().map(|it| format!("{:.3}", it.seconds)).collect()),
        ("median_of", &|signature| signature.median.iter().map(|median| text(&median.of)).collect()),
        ("by_version", &|signature| text(&signature.by_version())),
        ("first_seen", &|signature| time(signature.first_seen)),
        ("last_seen", &|signature| time(signature.last_seen)),
        ("reason", &|signature| text(&signature.reason())),
        ("is_root_cause", &|signature| (signature.role == Role::RootCause).to_string()),
    ];
    table(columns, &summary.signatures, out)
}

fn table<T>(columns: &[Column<T>], rows: &[T], out: &mut dyn Write) -> Result<()> {
    // Quoted, so that a spreadsheet which splits at semicolons starts no new cell within one.
    let mut csv = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(out);
    csv.write_record(columns.iter().map(|(heading, _)| heading))?;
    rows.iter().try_for_each(|row| csv.write_record(columns.iter().map(|(_, cell)| cell(row))))?;
    Ok(csv.flush()?)
}

/// An apostrophe keeps a spreadsheet from running the cell as a formula.
fn text(text: &str) -> String {
    let is_formula = text.starts_with('\t') || text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{}", if is_formula { "'" } else { "" }, printable(text))
}

fn time(time: Option<Time>) -> String {
    time.map(|time| time.format("%FT%TZ")).unwrap_or_default()
}
