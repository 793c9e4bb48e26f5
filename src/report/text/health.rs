//! `health` for a terminal.

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use super::sheet::{BOLD, DIM, PLAIN, Sheet};
use crate::health::Outcome;
use crate::report::Options;
use crate::report::health::{Check, Health, Table};
use crate::wording::{shorten, table};

/// For a check in the overview, which is to fit a screen.
const MOST_LINES: usize = 3;

fn style(result: Outcome) -> Style {
    match result {
        Outcome::Pass => AnsiColor::Green.on_default(),
        Outcome::Unknown => DIM,
        Outcome::Warn => AnsiColor::Yellow.on_default().bold(),
        Outcome::Fail => AnsiColor::Red.on_default().bold(),
    }
}

pub fn render(health: &Health, options: &Options) -> String {
    let mut sheet = Sheet::new(options.width, options.has_colour);
    let cluster = &health.cluster;
    let facts = [health.title()].into_iter().chain(cluster.identity()).chain(cluster.gathered());
    sheet.row(&[], (&facts.unique().join(" · "), PLAIN), "");
    health.verdict().iter().for_each(|line| sheet.row(&[], (line, BOLD), ""));
    sheet.blank();
    let is_overview = !health.checks.iter().map(|check| check.section).all_equal();
    for (section, checks) in &health.checks.iter().chunk_by(|check| check.section) {
        let titles = [section.title()].into_iter().chain(std::iter::repeat(String::new()));
        for (title, check) in titles.zip(checks) {
            let is_full = !is_overview || health.upgrade.as_ref().is_some_and(|it| it.because.contains(&check.name));
            write_check(&mut sheet, &if is_overview { format!("{title:13}") } else { String::new() }, check, is_full);
        }
    }
    if is_overview {
        sheet.blank();
        sheet.row(
            &[],
            ("Name a section for its whole tables, citations and fixes, as in: mustread health nodes", DIM),
            "",
        );
    }
    let tables = health.tables.iter().map(|table| format!("\n{}\n{}", table.title, columns(table, options.cites)));
    sheet.finish() + &tables.collect::<String>()
}

fn write_check(sheet: &mut Sheet, title: &str, check: &Check, is_full: bool) {
    let result = format!("{:8}", check.result);
    let blank = " ".repeat(title.len() + result.len());
    let most = if is_full { usize::MAX } else { MOST_LINES };
    for (number, (text, cited)) in check.lines().take(most).enumerate() {
        let lead: &[_] =
            if number == 0 { &[(title, BOLD), (&*result, style(check.result))] } else { &[(&*blank, PLAIN)] };
        let room = sheet.room().saturating_sub(blank.len());
        match check.result {
            _ if is_full => sheet.row(lead, (text, PLAIN), cited),
            // One line, which has the citation if there is room for it.
            Outcome::Pass => {
                let text = shorten(text, room.saturating_sub(1));
                sheet.row(lead, (&text, PLAIN), if text.len() + cited.len() + 2 <= room { cited } else { "" });
            }
            _ => sheet.row(lead, (&shorten(text, room * 9 / 5), PLAIN), cited),
        }
    }
    let more = check.details.len().saturating_sub(most) + check.left_out;
    if more > 0 {
        sheet.row(&[(&blank, PLAIN)], (&format!("… and {more} more"), DIM), "");
    }
    if let Some(fix) = check.fix.as_ref().filter(|_| is_full) {
        sheet.sentence(&format!("{blank}Fix: "), fix);
    }
}

fn columns(table: &Table, cites: bool) -> String {
    let has_flaws = table.rows.iter().any(|row| row.result != Outcome::Pass);
    let framed = |result: String, cells: Vec<String>, cited: &str| {
        has_flaws.then_some(result).into_iter().chain(cells).chain(cites.then(|| cited.to_owned())).collect()
    };
    let header = framed("RESULT".to_owned(), table.columns.iter().map(|it| it.to_uppercase()).collect(), "FILE");
    let rows = table.rows.iter().map(|row| framed(row.result.to_string(), row.cells.clone(), &row.cited));
    table::render([header].into_iter().chain(rows))
}
