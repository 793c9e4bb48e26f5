//! Which findings a format tells in full, which get a line, and how many are only counted.

use super::model::{Finding, Step, Timeline, depths, trees};
use crate::rules::Severity;
use crate::wording::count;

/// How much a format has room for.
#[derive(Clone, Copy)]
pub struct Room {
    pub roots_in_full: usize,
    /// Under one root cause.
    pub symptoms_in_full: usize,
    pub symptoms: usize,
    /// All findings in the faults' part, whether told in full or not.
    pub findings: usize,
    pub history: usize,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub finding: &'a Finding,
    /// How far below its root cause it is.
    pub depth: usize,
    pub in_full: bool,
    pub is_whole: bool,
}

impl Room {
    pub const ALL: Room = {
        let all = usize::MAX;
        Room { roots_in_full: all, symptoms_in_full: all, symptoms: all, findings: all, history: all }
    };
}

impl Entry<'_> {
    /// How many items of one of its lists are shown.
    pub fn most(&self, usually: usize) -> usize {
        if self.is_whole { usize::MAX } else { usually }
    }
}

/// A root cause followed by its symptoms.
pub struct Tree<'a> {
    pub entries: Vec<Entry<'a>>,
    pub left_out: usize,
}

/// Trees with nothing above `info`, under one heading.
pub struct Aside<'a> {
    pub title: &'static str,
    pub remark: &'static str,
    pub entries: Vec<Entry<'a>>,
    pub left_out: usize,
}

#[derive(Default)]
pub struct Outline<'a> {
    pub faults: Vec<Tree<'a>>,
    pub faults_left_out: usize,
    /// What still holds, and then what is over. None is empty.
    pub asides: Vec<Aside<'a>>,
}

impl<'a> Outline<'a> {
    /// With `unfolded`, `info` findings are told like any other.
    pub fn new(findings: &'a [Finding], room: Room, unfolded: bool) -> Outline<'a> {
        let matters = |finding: &Finding| unfolded || finding.severity > Severity::Info;
        let mut depths = depths(findings).into_iter();
        let (mut outline, mut shown) = (Outline::default(), 0);
        let (mut notices, mut history) = (Vec::new(), Vec::new());
        for tree in trees(findings) {
            let entry = |(finding, depth)| Entry {
                finding,
                depth,
                in_full: false,
                is_whole: room.findings == Room::ALL.findings,
            };
            let mut entries: Vec<Entry> = tree.iter().zip(&mut depths).map(entry).collect();
            if !tree.iter().any(matters) {
                let is_over = tree.iter().all(|finding| finding.status.is_over());
                if is_over { &mut history } else { &mut notices }.append(&mut entries);
            } else if shown >= room.findings {
                outline.faults_left_out += tree.len();
            } else {
                entries.truncate(room.symptoms.saturating_add(1));
                if outline.faults.len() < room.roots_in_full {
                    let telling = entries.iter_mut().filter(|entry| entry.depth == 0 || matters(entry.finding));
                    telling.take(room.symptoms_in_full.saturating_add(1)).for_each(|entry| entry.in_full = true);
                }
                shown += entries.len();
                outline.faults.push(Tree { left_out: tree.len() - entries.len(), entries });
            }
        }
        let asides = [("Notices", "not over, but no alarm", notices), ("History", "over, and no alarm", history)];
        for (title, remark, mut entries) in asides.into_iter().filter(|(.., entries)| !entries.is_empty()) {
            let left_out = entries.drain(room.history.min(entries.len())..).count();
            outline.asides.push(Aside { title, remark, entries, left_out });
        }
        outline
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.faults.iter().flat_map(|tree| &tree.entries).chain(self.asides.iter().flat_map(|aside| &aside.entries))
    }
}

/// What a format says where it cut a list.
pub fn left_out(number: usize, noun: &str) -> String {
    format!("… and {}; -o json has them all", count(number, &format!("more {noun}")))
}

pub enum Row<'a> {
    Step(&'a Step),
    LeftOut(usize),
}

impl Timeline {
    /// The first steps, the last ones and T: about `most` in all, with a count for each stretch between them.
    pub fn rows(&self, most: usize) -> Vec<Row<'_>> {
        let anchor = self.steps.iter().position(|step| step.offset_seconds == 0.0);
        let mut rows = Vec::new();
        for (position, step) in self.steps.iter().enumerate() {
            let is_kept = position < most.div_ceil(2) || self.steps.len() - position <= most / 2;
            match rows.last_mut() {
                _ if is_kept || Some(position) == anchor => rows.push(Row::Step(step)),
                Some(Row::LeftOut(number)) => *number += 1,
                _ => rows.push(Row::LeftOut(1)),
            }
        }
        rows
    }
}
