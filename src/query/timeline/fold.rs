//! Folds a story until it fits a screen, and finds where it falls silent.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::entry::{Entry, Tone, hash};
use crate::time::{Span, Time};

/// Past this many rows, lines that one writer wrote in one go share a row.
const SCREEN: usize = 24;
/// Past this many, the same words about different objects share one too.
const TWO_SCREENS: usize = 60;
const REPEATS_WITHIN: Span = Span::minutes(10);
const ONE_GO: Span = Span::seconds(3);
const SHORTEST_SILENCE: Span = Span::seconds(30);
const MOST_SILENCES: usize = 5;
const MOST_CITED: usize = 8;

/// The start and the end of the longest pauses, in order. The steady beat of a retry is none.
pub fn silences(entries: &[Entry]) -> Vec<(Time, Time)> {
    let mut heard_until = None;
    let pause_before = |entry: &Entry| {
        let start = heard_until.replace(entry.end().max(heard_until.unwrap_or(entry.end())))?;
        (entry.step.at - start >= Span::seconds(1)).then_some((start, entry.step.at))
    };
    let pauses = entries.iter().filter_map(pause_before).sorted_by_key(|(start, end)| *end - *start).collect_vec();
    let usual = pauses.get(pauses.len() / 2).filter(|_| pauses.len() > MOST_SILENCES).map(|(start, end)| *end - *start);
    let shortest = usual.map_or(SHORTEST_SILENCE, |usual| Span(usual.0.saturating_mul(3)).max(SHORTEST_SILENCE));
    pauses.into_iter().rev().take(MOST_SILENCES).filter(|(start, end)| *end - *start >= shortest).sorted().collect()
}

/// No row reaches across a silence.
pub fn fold(entries: Vec<Entry>, silences: &[(Time, Time)]) -> Vec<Entry> {
    let chapter = |entry: &Entry| silences.partition_point(|(_, end)| *end <= entry.step.at);
    let follows = |row: &Entry, next: &Entry| next.step.at - row.end() <= REPEATS_WITHIN;
    let mut rows = merge(entries, |entry| Some(hash((chapter(entry), entry.repeat))), follows);
    if rows.len() > TWO_SCREENS {
        rows = merge(rows, |entry| Some(hash((chapter(entry), entry.family))), follows);
    }
    if rows.len() > SCREEN {
        let writer = |entry: &Entry| (entry.tone != Tone::Known).then(|| hash((&entry.step.source, entry.tone)));
        rows = merge(rows, writer, |row, next| next.step.at - row.step.at <= ONE_GO);
    }
    rows
}

/// Puts each entry into the latest row of its group, if it `belongs` there.
fn merge(
    entries: Vec<Entry>,
    group: impl Fn(&Entry) -> Option<u64>,
    belongs: impl Fn(&Entry, &Entry) -> bool,
) -> Vec<Entry> {
    let (mut rows, mut latest, mut told) = (Vec::<Entry>::new(), HashMap::<u64, usize>::default(), HashSet::default());
    for entry in entries {
        let group = group(&entry);
        let open = group.and_then(|group| latest.get(&group).copied()).filter(|row| belongs(&rows[*row], &entry));
        let is_new = told.insert((open.unwrap_or(rows.len()), entry.repeat));
        let Some(row) = open.map(|row| &mut rows[row]) else {
            latest.extend(group.map(|group| (group, rows.len())));
            rows.push(entry);
            continue;
        };
        row.others += entry.others + usize::from(is_new);
        row.step.until = Some(row.end().max(entry.end())).filter(|end| *end > row.step.at);
        row.step.count = row.step.count.saturating_add(entry.step.count);
        // The first line and the last are cited, and the start of each other message while there is room.
        row.step.evidence.truncate(if is_new { MOST_CITED - 1 } else { (row.others + 1).min(MOST_CITED - 1) });
        row.step.evidence.extend(entry.step.evidence.first());
    }
    rows
}
