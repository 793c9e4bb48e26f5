//! The answer of `health`, field for field as its JSON has it.

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::model::{Cluster, Evidence};
use super::{Citer, Format, Options, html, markdown, text};
use crate::case::{Case, ObjectRef};
use crate::cluster::release::Release;
use crate::health::{self, Answer, Exam, Outcome, Part, Section};
use crate::wording::{count, list};

/// A check words and cites this many flaws. Its `objects` and its section's table have them all.
const MOST_DETAILS: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct Health {
    pub cluster: Cluster,
    pub checks: Vec<Check>,
    pub upgrade: Option<Upgrade>,
    /// Of the section that was asked for.
    pub tables: Vec<Table>,
}

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub section: Section,
    pub result: Outcome,
    pub text: String,
    pub objects: Vec<ObjectRef>,
    pub evidence: Vec<Evidence>,
    /// The sentences of `text`, each for the line of `evidence` in the same position.
    pub details: Vec<String>,
    /// How many more flaws there are than `details`.
    pub left_out: usize,
    pub fix: Option<String>,
}

/// Whether the cluster was ready for an update.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Upgrade {
    pub from: Option<String>,
    pub to: String,
    pub result: Answer,
    /// The names of the checks that fail, or for `unknown` of those that could not be made.
    pub because: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Table {
    pub section: Section,
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub result: Outcome,
    pub cells: Vec<String>,
    /// A short `PATH:LINE` that `mustread show` takes.
    pub cited: String,
}

impl Health {
    /// Every section's checks, or those of one with its tables. Go or no-go always rests on them all.
    pub fn of(case: &Case, section: Option<Section>, target: Option<Release>, has_tables: bool) -> Health {
        let exam = Exam::new(case, target);
        let sections = if section.is_none() || exam.target.is_some() { Section::all() } else { section.as_slice() };
        let (parts, (cluster, citer)) =
            rayon::join(|| exam.run(sections), || (super::cluster::describe(case), Citer::new(case)));
        let upgrade = exam.target.as_ref().map(|target| {
            let (result, because) = health::answer(&parts);
            let because = because.into_iter().map(str::to_owned).collect();
            Upgrade { from: exam.current.as_ref().map(Release::to_string), to: target.to_string(), result, because }
        });
        let shown = || parts.iter().filter(|part| section.is_none_or(|section| section == part.section));
        let checks = shown().flat_map(|part| Check::all_of(part, &citer)).collect();
        let tables = shown().filter(|_| has_tables).flat_map(|part| Table::all_of(part, &citer, usize::MAX)).collect();
        super::masked(Health { cluster, checks, upgrade, tables })
    }

    pub fn render(&self, format: Format, options: &Options) -> Result<String> {
        Ok(match format {
            Format::Json => serde_json::to_string_pretty(self)? + "\n",
            Format::Text => text::health::render(self, options),
            Format::Markdown => markdown::health::render(self),
            Format::Html => html::render_health(self)?,
        })
    }

    pub(super) fn title(&self) -> String {
        self.cluster.name.as_ref().map_or("Cluster health".to_owned(), |name| format!("Health of cluster {name}"))
    }

    pub fn worst(&self) -> Option<Outcome> {
        self.checks.iter().map(|check| check.result).max()
    }

    /// The answer for an update if one was asked about, and the number of checks with each result.
    pub(super) fn verdict(&self) -> Vec<String> {
        let words = [
            (Outcome::Fail, "failed"),
            (Outcome::Warn, "warned"),
            (Outcome::Unknown, "could not be made"),
            (Outcome::Pass, "passed"),
        ];
        let tallies = words.map(|(result, word)| (self.checks.iter().filter(|it| it.result == result).count(), word));
        let tallies = tallies.iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}"));
        let totals = format!("{}: {}.", count(self.checks.len(), "check"), list(tallies, 4));
        self.upgrade.iter().map(Upgrade::sentence).chain([totals]).collect()
    }
}

impl Upgrade {
    pub fn sentence(&self) -> String {
        let from = self.from.as_ref().map(|from| format!(" from {from}")).unwrap_or_default();
        let why = match self.result {
            Answer::Go => "No check blocks it".to_owned(),
            Answer::NoGo => format!("{}: {}", count(self.because.len(), "blocker"), self.because.join(", ")),
            Answer::Unknown => {
                format!("No blocker was found, but these could not be checked: {}", self.because.join(", "))
            }
        };
        format!("Update{from} to {}: {}. {why}.", self.to, self.result)
    }
}

impl Check {
    pub(super) fn all_of(part: &Part, citer: &Citer) -> Vec<Check> {
        let cited = |check: &health::Check| {
            let told = &check.flaws[..check.flaws.len().min(MOST_DETAILS)];
            let (details, places): (Vec<_>, Vec<_>) = match told {
                [] => (vec![check.text.clone()], check.place.into_iter().collect()),
                _ => told.iter().map(|flaw| (flaw.text.clone(), flaw.place)).unzip(),
            };
            let left_out = check.flaws.len() - told.len();
            let more = (left_out > 0).then(|| format!("And {left_out} more"));
            Check {
                name: check.name.to_owned(),
                section: part.section,
                result: check.outcome,
                text: details.iter().chain(&more).join(". ") + ".",
                objects: check.flaws.iter().map(|flaw| flaw.object.clone()).unique().collect(),
                evidence: places.into_iter().map(|place| citer.cite(place)).collect(),
                details,
                left_out,
                fix: check.fix.clone(),
            }
        };
        part.checks.iter().map(cited).collect()
    }

    /// Each sentence with its short citation, which may be empty.
    pub(super) fn lines(&self) -> impl Iterator<Item = (&str, &str)> {
        let cited = self.evidence.iter().map(|line| &*line.short).chain(std::iter::repeat(""));
        self.details.iter().map(String::as_str).zip(cited)
    }
}

impl Table {
    /// Each with at most `most` rows, the worst first.
    pub(super) fn all_of(part: &Part, citer: &Citer, most: usize) -> Vec<Table> {
        let cited = |table: &health::Table| {
            let worst_first = table.rows.iter().sorted_by_key(|row| std::cmp::Reverse(row.outcome));
            let rows = worst_first.take(most).map(|row| Row {
                result: row.outcome,
                cells: row.cells.clone(),
                cited: format!("{}:{}", citer.short_name(row.place.file), row.place.line),
            });
            let columns = table.columns.iter().map(|column| (*column).to_owned()).collect();
            Table { section: part.section, title: table.title.to_owned(), columns, rows: rows.collect() }
        };
        part.tables.iter().map(cited).collect()
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}
