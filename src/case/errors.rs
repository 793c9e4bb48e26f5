//! Error lines by component and shape. The scan has already folded them by template and minute.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Case, FileId, Place};
use crate::index::Hit;
use crate::parse::record;
use crate::signature::{ERROR_LINE, Fields};
use crate::time::stamp::Stamp;
use crate::time::{Span, Time};

/// Later words mostly name the victim or quote an inner error.
const SHAPING_WORDS: usize = 7;

pub struct Group<'a> {
    pub source: &'a str,
    pub shape: u64,
    /// One of its templates.
    pub template: &'a str,
    pub is_fatal: bool,
    /// In order of time.
    pub minutes: Vec<Minute>,
}

/// The first line of a template in one minute of one log.
#[derive(Clone, Copy)]
pub struct Minute {
    pub at: Time,
    pub count: usize,
    /// False where it sums up more than one minute.
    pub is_exact: bool,
    pub place: Place,
    pub log_starts: Time,
    fingerprint: u32,
}

impl Group<'_> {
    pub fn count(&self) -> usize {
        self.minutes.iter().map(|minute| minute.count).sum()
    }
}

/// The same for templates that differ only in names, paths and quoted values.
pub fn shape(template: &str) -> u64 {
    let words = template
        .split([' ', '='])
        .filter(|word| !(word.starts_with('"') && word.trim_end_matches([':', ',']).ends_with('"')));
    let words = words.map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation() && c != '*'));
    let plain = words.filter(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic()));
    plain.take(SHAPING_WORDS).fold(0, |hash, word| xxh3_64_with_seed(word.as_bytes(), hash))
}

/// A record without its envelope and the logger's header.
pub fn message(case: &Case, place: Place) -> String {
    const MOST_LINES: usize = 40;
    let (format, mut lines) = (case.member(place.file).origin.format, Vec::new());
    case.each_line(place.file, place.line, |_, line| {
        lines.push(case.plain_text(place.file, line));
        lines.len() < MOST_LINES
    });
    let mut lines = lines.iter().map(String::as_bytes);
    let mut line = record::peel(lines.next().unwrap_or_default(), format);
    if line.is_open() {
        line.join(lines, format);
    }
    line.message()
}

/// Reads the hits as they are stored, a log at a time: putting several hundred thousand in order first is too slow.
pub fn all(case: &Case) -> Vec<Group<'_>> {
    let mut files = case.files().map(|(file, _)| file);
    let mut logs = Vec::new();
    for index in case.indexes() {
        let own = files.by_ref().take(index.catalog.members.len()).collect_vec();
        let by_log = index.hits(ERROR_LINE).chunk_by(|a, b| a.member == b.member);
        logs.extend(by_log.filter_map(|hits| Some((*own.get(hits.first()?.member as usize)?, hits))));
    }
    logs.retain(|(file, _)| !case.member(*file).origin.snapshot);
    let by_log: Vec<Vec<Group>> = logs.into_par_iter().map(|(file, hits)| in_log(case, file, hits)).collect();
    let mut groups = Vec::<Group>::new();
    let mut positions = HashMap::default();
    for mut group in by_log.into_iter().flatten() {
        let position = *positions.entry((group.source, group.shape, group.is_fatal)).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(known) => known.minutes.append(&mut group.minutes),
            None => groups.push(group),
        }
    }
    groups.par_iter_mut().for_each(|group| {
        group.minutes.sort_unstable_by_key(|minute| (minute.at, minute.fingerprint, minute.place));
        // A log that was gathered twice counts once.
        group.minutes.dedup_by(|a, b| (a.at, a.fingerprint) == (b.at, b.fingerprint) && a.place.file != b.place.file);
    });
    groups
}

fn in_log<'a>(case: &'a Case, file: FileId, hits: &'a [Hit]) -> Vec<Group<'a>> {
    let member = case.member(file);
    let log_starts = member.pieces.iter().find_map(|piece| case.clock.resolve(file, piece.first)).unwrap_or(case.now());
    let mut groups = Vec::<Group>::new();
    let mut positions = HashMap::<&str, usize>::default();
    let minute = |stamp: Stamp| stamp.as_written().map(|time| time.0.div_euclid(Span::minutes(1).0));
    for hit in hits {
        let position = *positions.entry(&hit.fields).or_insert_with(|| {
            let fields = Fields(&hit.fields);
            let source =
                Some(fields.get("@source")).filter(|source| !source.is_empty()).unwrap_or(&member.origin.source);
            let (template, is_fatal) = (fields.get("template"), fields.get("level") == "fatal");
            groups.push(Group { source, shape: shape(template), template, is_fatal, minutes: Vec::new() });
            groups.len() - 1
        });
        groups[position].minutes.push(Minute {
            at: case.clock.resolve(file, hit.stamp).unwrap_or(log_starts),
            count: hit.count as usize,
            is_exact: minute(hit.stamp) == minute(hit.reach().until),
            place: Place { file, line: hit.line, column: 0 },
            log_starts,
            fingerprint: hit.fingerprint,
        });
    }
    groups
}
