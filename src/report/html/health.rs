//! The sections of `health` on a page: as the report's tiles, and as a page of their own.

use askama::Template;
use serde::{Deserialize, Serialize};

use super::exhibits::Tone;
use super::story::Sentence;
use super::{SCRIPT, STYLE, content_security_policy};
use crate::case::Case;
use crate::health::{Exam, Outcome, Section};
use crate::report::Citer;
use crate::report::health::{Check, Health, Table};
use crate::report::prose::date_and_time;
use crate::time::Time;

/// Of each table under a tile.
const MOST_ROWS: usize = 60;

#[derive(Serialize, Deserialize)]
pub struct Panel {
    pub section: Section,
    pub headline: String,
    pub tone: Tone,
    pub checks: Vec<Check>,
    pub tables: Vec<Table>,
    pub left_out: usize,
}

/// One section's checks and tables.
#[derive(Template)]
#[template(path = "section.html")]
pub struct SectionSheet<'a> {
    checks: Vec<&'a Check>,
    tables: Vec<&'a Table>,
}

#[derive(Template)]
#[template(path = "health.html")]
pub struct HealthPage<'a> {
    title: String,
    health: &'a Health,
    sheets: Vec<(String, SectionSheet<'a>)>,
}

pub fn panels(case: &Case) -> Vec<Panel> {
    let (parts, citer) = (Exam::new(case, None).run(Section::all()), Citer::new(case));
    let panels = parts.iter().map(|part| Panel {
        section: part.section,
        headline: part.headline(),
        tone: Tone::from(part.outcome()),
        checks: Check::all_of(part, &citer),
        tables: Table::all_of(part, &citer, MOST_ROWS),
        left_out: part.tables.iter().map(|table| table.rows.len().saturating_sub(MOST_ROWS)).sum(),
    });
    panels.collect()
}

impl Panel {
    pub fn sheet(&self) -> SectionSheet<'_> {
        SectionSheet { checks: self.checks.iter().collect(), tables: self.tables.iter().collect() }
    }
}

impl<'a> HealthPage<'a> {
    pub fn of(health: &'a Health) -> HealthPage<'a> {
        let sheet = |checks: &'a [Check]| {
            let section = checks[0].section;
            let tables = health.tables.iter().filter(|table| table.section == section).collect();
            (section.title(), SectionSheet { checks: checks.iter().collect(), tables })
        };
        let sheets = health.checks.chunk_by(|a, b| a.section == b.section).map(sheet).collect();
        HealthPage { title: health.title(), health, sheets }
    }
}

impl From<Outcome> for Tone {
    fn from(outcome: Outcome) -> Tone {
        match outcome {
            Outcome::Pass => Tone::Good,
            Outcome::Unknown => Tone::Unknown,
            Outcome::Warn => Tone::Warn,
            Outcome::Fail => Tone::Bad,
        }
    }
}

/// A cell that is a time, which the page can show in another zone.
fn time_in(cell: &str) -> Option<Time> {
    Time::parse(cell).filter(|time| time.format("%FT%TZ") == cell)
}
