//! What a section is made of: checks with their flaws, and tables.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Section;
use crate::case::{Condition, Kind, Object, ObjectRef, Place};
use crate::rules::command;
use crate::time::Time;
use crate::wording::{after, quoted};

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Pass,
    Unknown,
    Warn,
    Fail,
}

/// One thing that a check found wrong.
pub struct Flaw {
    outcome: Outcome,
    pub object: ObjectRef,
    /// A word or two that follow "is", such as `degraded`.
    state: String,
    pub text: String,
    pub place: Place,
}

pub struct Check {
    /// Scripts rely on it.
    pub name: &'static str,
    pub outcome: Outcome,
    /// What holds without flaws, or what was not collected.
    pub text: String,
    /// Where the things are that it looked at.
    pub place: Option<Place>,
    /// The worst first.
    pub flaws: Vec<Flaw>,
    /// Holds no archive text outside `wording::shell_word`.
    pub fix: Option<String>,
    /// Whether it counts towards go or no-go.
    pub is_decisive: bool,
}

pub struct Table {
    pub title: &'static str,
    pub columns: Vec<&'static str>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub outcome: Outcome,
    pub cells: Vec<String>,
    pub place: Place,
}

pub struct Part {
    pub section: Section,
    pub checks: Vec<Check>,
    pub tables: Vec<Table>,
    /// The section in a few words, if nothing is wrong.
    pub(super) when_well: Option<String>,
    /// The kind that the section is about, and how many there are.
    population: Option<(&'static str, usize)>,
    worst: HashMap<ObjectRef, Outcome>,
}

impl Outcome {
    /// Or else a warning.
    pub(super) fn failing_if(fails: bool) -> Outcome {
        if fails { Outcome::Fail } else { Outcome::Warn }
    }
}

impl Flaw {
    pub(super) fn new(outcome: Outcome, object: ObjectRef, state: &str, place: Place) -> Flaw {
        Flaw { outcome, text: format!("{} is {state}", object.told()), object, state: state.to_owned(), place }
    }

    /// A state that the value at `path` shows.
    pub(super) fn at(outcome: Outcome, object: Object, state: &str, path: &str) -> Flaw {
        Flaw::new(outcome, object.reference(), state, object.cite(path))
    }

    /// A state that a condition shows, with its time and message.
    pub(super) fn stated(outcome: Outcome, object: Object, state: &str, condition: Condition) -> Flaw {
        let mut flaw = Flaw::new(outcome, object.reference(), state, condition.place());
        flaw.text.extend(condition.since.map(|since| since.format(" since %F %T")));
        flaw.because(if condition.message.is_empty() { condition.reason } else { condition.message })
    }

    pub(super) fn because(self, detail: &str) -> Flaw {
        Flaw { text: self.text + &after(": ", quoted(detail)), ..self }
    }

    pub(super) fn saying(self, text: String) -> Flaw {
        Flaw { text, ..self }
    }
}

impl Check {
    /// What to do about its flaws, if it has any.
    pub(super) fn fix(&mut self, fix: impl Into<String>) -> &mut Check {
        self.fix = (!self.flaws.is_empty()).then(|| fix.into());
        self
    }

    /// For flaws whose fix depends on their cause.
    pub(super) fn explained_by_why(&mut self) -> &mut Check {
        self.fix = self.flaws.first().map(|worst| format!("Find the cause: {}", command("why", &worst.object)));
        self
    }

    /// It is worth knowing, and no reason to hold an update.
    pub(super) fn advisory(&mut self) {
        self.is_decisive = false;
    }
}

impl Part {
    pub(super) fn new(section: Section) -> Part {
        Part {
            section,
            checks: Vec::new(),
            tables: Vec::new(),
            when_well: None,
            population: None,
            worst: HashMap::default(),
        }
    }

    /// Adds a check that passes, saying `well`, unless it has flaws.
    pub(super) fn judge(
        &mut self,
        name: &'static str,
        (well, place): (impl Into<String>, impl Into<Option<Place>>),
        flaws: impl IntoIterator<Item = Flaw>,
    ) -> &mut Check {
        let flaws = flaws.into_iter().sorted_by_key(|flaw| Reverse(flaw.outcome)).collect_vec();
        for flaw in &flaws {
            let worst = self.worst.entry(flaw.object.clone()).or_insert(flaw.outcome);
            *worst = flaw.outcome.max(*worst);
        }
        let outcome = flaws.first().map_or(Outcome::Pass, |worst| worst.outcome);
        self.add(Check { name, outcome, text: well.into(), place: place.into(), flaws, fix: None, is_decisive: true })
    }

    /// Adds a check that cannot be made.
    pub(super) fn unknown(&mut self, name: &'static str, why: impl Into<String>) -> &mut Check {
        let (outcome, text) = (Outcome::Unknown, why.into());
        self.add(Check { name, outcome, text, place: None, flaws: Vec::new(), fix: None, is_decisive: true })
    }

    fn add(&mut self, check: Check) -> &mut Check {
        let position = self.checks.len();
        self.checks.push(check);
        &mut self.checks[position]
    }

    pub(super) fn counts(&mut self, kind: Kind<'static>, all: usize) {
        self.population = Some((kind.name, all));
        self.when_well = Some(format!("{all} of {all} healthy"));
    }

    /// A row that stands as the checks so far found its object.
    pub(super) fn row<const N: usize>(&self, object: &ObjectRef, place: Place, cells: [&dyn ToString; N]) -> Row {
        let outcome = self.worst.get(object).copied().unwrap_or(Outcome::Pass);
        Row { outcome, cells: cells.map(ToString::to_string).into(), place }
    }

    /// `columns` has ` | ` between its headings. A table without rows is left out.
    pub(super) fn table(&mut self, title: &'static str, columns: &'static str, rows: Vec<Row>) {
        if !rows.is_empty() {
            self.tables.push(Table { title, columns: columns.split(" | ").collect(), rows });
        }
    }

    /// The names of the objects for which a check warns or fails, sorted.
    pub fn flawed(&self, check: &str) -> Vec<String> {
        let flaws = self.checks.iter().filter(|it| it.name == check).flat_map(|it| &it.flaws);
        flaws.filter(|flaw| flaw.outcome >= Outcome::Warn).map(|flaw| flaw.object.name.clone()).sorted().collect()
    }

    /// An advisory check that could not be made does not cloud a section that is otherwise well.
    pub fn outcome(&self) -> Outcome {
        let telling = self.checks.iter().filter(|check| check.is_decisive || check.outcome != Outcome::Unknown);
        telling.map(|check| check.outcome).max().unwrap_or(Outcome::Unknown)
    }

    /// `4 of 33 degraded`, `2 firing`, `Not collected`.
    pub fn headline(&self) -> String {
        let flaws = || self.checks.iter().flat_map(|check| &check.flaws);
        let Some(worst) = flaws().min_by_key(|flaw| Reverse(flaw.outcome)) else {
            return self.when_well.clone().unwrap_or("Not collected".to_owned());
        };
        let number = flaws().filter(|flaw| flaw.state == worst.state).count();
        match self.population.filter(|(kind, _)| *kind == worst.object.kind) {
            Some((_, all)) => format!("{number} of {all} {}", worst.state),
            None if worst.object.kind == "ClusterVersion" => worst.state[..1].to_uppercase() + &worst.state[1..],
            None => format!("{number} {}", worst.state),
        }
    }
}

/// A time as a table's cell.
pub(super) fn moment(time: impl Into<Option<Time>>) -> String {
    time.into().map(|time| time.format("%FT%TZ")).unwrap_or_default()
}
