//! The parts of the page that tell one finding or one timeline.

use askama::Template;
use foldhash::HashMap;
use itertools::Itertools;

use super::context::Context;
use super::exhibits::Tone;
use super::lanes::Drawing;
use crate::case::ObjectRef;
use crate::report::model::{Evidence, Finding, Timeline};
use crate::report::outline::{Entry, Row, left_out};
use crate::report::prose::{self, Piece, date_and_time, short_source};
use crate::wording::{count, shell_word};

const MOST_STEPS: usize = 40;
const MOST_CITED: usize = 10;
const MOST_OBJECTS: usize = 100;
const MOST_IN_CHAIN: usize = 3;

/// By short citation.
pub type Contexts<'a> = HashMap<&'a str, &'a Context>;

/// Words, with a copy button for each command.
#[derive(Template)]
#[template(path = "sentence.html")]
pub struct Sentence<'a> {
    pieces: Vec<Piece<'a>>,
}

#[derive(Template)]
#[template(path = "citation.html")]
pub struct Citation<'a> {
    cited: &'a Evidence,
    /// Each with its number, and whether it is the cited one.
    lines: Vec<(u32, &'a str, bool)>,
    indent: &'a str,
    command: String,
}

#[derive(Template)]
#[template(path = "steps.html")]
pub struct Steps<'a> {
    timeline: &'a Timeline,
    drawing: Drawing<'a>,
    /// Each with its mark's number.
    rows: Vec<(usize, Row<'a>)>,
    contexts: &'a Contexts<'a>,
}

#[derive(Template)]
#[template(path = "finding.html")]
pub struct Story<'a> {
    finding: &'a Finding,
    entry: Entry<'a>,
    is_open: bool,
    /// Columns from the root cause, through this finding, to its own symptoms.
    chain: Vec<Vec<&'a Finding>>,
    more_symptoms: usize,
    contexts: &'a Contexts<'a>,
}

impl Sentence<'_> {
    pub fn of(text: &str) -> Sentence<'_> {
        Sentence { pieces: prose::pieces(text) }
    }

    pub fn command(command: &str) -> Sentence<'_> {
        Sentence { pieces: vec![Piece::Command(command)] }
    }
}

impl<'a> Citation<'a> {
    pub fn of(cited: &'a Evidence, contexts: &Contexts<'a>) -> Citation<'a> {
        let (before, after) =
            contexts.get(&*cited.short).map_or((&[][..], &[][..]), |found| (&*found.before, &*found.after));
        let texts = before.iter().chain([&cited.text]).chain(after);
        let numbered = (cited.line.saturating_sub(before.len() as u32)..=u32::MAX).zip(texts);
        let lines = numbered.map(|(number, text)| (number, text.as_str(), number == cited.line)).collect();
        let indent = contexts.get(&*cited.short).map_or("", |found| &found.indent);
        Citation { cited, lines, indent, command: format!("mustread show {}", shell_word(&cited.short)) }
    }
}

impl<'a> Steps<'a> {
    pub fn of(timeline: &'a Timeline, most: usize, contexts: &'a Contexts<'a>) -> Steps<'a> {
        let mut steps = Vec::new();
        let numbered = timeline.rows(most).into_iter().map(|row| {
            if let Row::Step(step) = row {
                steps.push(step);
            }
            (steps.len(), row)
        });
        let rows = numbered.collect();
        Steps { timeline, drawing: Drawing::of(&steps), rows, contexts }
    }
}

impl<'a> Story<'a> {
    /// The stories of a run of entries in which each symptom follows its cause.
    pub fn all(entries: &[Entry<'a>], is_open: bool, contexts: &'a Contexts<'a>) -> Vec<Story<'a>> {
        let mut causes: Vec<Vec<&Finding>> = Vec::new();
        let stories = entries.iter().enumerate().map(|(position, entry)| {
            causes.truncate(entry.depth);
            causes.push(vec![entry.finding]);
            let below = entries[position + 1..].iter().take_while(|other| other.depth > entry.depth);
            let mut symptoms = below.filter(|other| other.depth == entry.depth + 1).map(|other| other.finding);
            let named = symptoms.by_ref().take(MOST_IN_CHAIN).collect_vec();
            let chain = causes.iter().cloned().chain((!named.is_empty()).then_some(named)).collect();
            Story { finding: entry.finding, entry: *entry, is_open, chain, more_symptoms: symptoms.count(), contexts }
        });
        stories.collect()
    }

    fn steps(&self) -> Steps<'a> {
        Steps::of(&self.finding.timeline, self.entry.most(MOST_STEPS), self.contexts)
    }

    fn most_cited(&self) -> usize {
        self.entry.most(MOST_CITED)
    }

    fn most_objects(&self) -> usize {
        self.entry.most(MOST_OBJECTS)
    }

    fn parties(&self) -> Vec<(&'static str, &'a [ObjectRef])> {
        self.finding.parties()
    }
}
