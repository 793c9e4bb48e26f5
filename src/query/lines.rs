//! Finding lines in a piece of text by searching it whole, and the time of each.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memrchr};

use super::search::Part;
use crate::case::{Case, FileId, Place};
use crate::layout::Format;
use crate::parse::{self, audit, colour, record};
use crate::time::Time;
use crate::time::stamp::Stamp;
use crate::wording::printable;

/// How far to look for a timed line after a Ginkgo v1 step, which has no time of its own.
const STEPS_IN_A_ROW: usize = 10;

#[derive(Clone, Copy)]
pub struct Candidate<'t> {
    pub place: Place,
    /// Where it starts in the piece.
    pub offset: usize,
    pub text: &'t [u8],
}

/// The lines that a match touches. `find` gives the first match at or after an offset.
pub fn candidates<'t>(
    part: &Part,
    text: &'t [u8],
    find: impl Fn(usize) -> Option<Range<usize>>,
) -> impl Iterator<Item = Candidate<'t>> {
    let file = part.file;
    let (mut offset, mut line, mut touched_to) = (0, part.piece.first_line, 0);
    std::iter::from_fn(move || {
        if offset >= touched_to && offset < text.len() {
            let found = find(offset)?;
            let start = memrchr(b'\n', &text[offset..found.start]).map_or(offset, |newline| offset + newline + 1);
            line = line.saturating_add(parse::count_newlines(&text[offset..start]));
            (offset, touched_to) = (start, found.end);
        }
        let rest = text.get(offset..).filter(|rest| !rest.is_empty())?;
        let whole = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
        let place = Place { file, line, column: 0 };
        let candidate = Candidate { place, offset, text: whole.strip_suffix(b"\r").unwrap_or(whole) };
        (offset, line) = (offset + whole.len() + 1, line.saturating_add(1));
        Some(candidate)
    })
}

pub fn all<'t>(part: &Part, text: &'t [u8]) -> impl Iterator<Item = Candidate<'t>> {
    candidates(part, text, |from| Some(from..text.len()))
}

/// Gives lines their times, when asked in the order of the text. A line without one takes that of a line before it.
pub struct LineClock<'a> {
    case: &'a Case,
    file: FileId,
    text: &'a [u8],
    searched_to: usize,
    latest: Option<Time>,
}

impl<'a> LineClock<'a> {
    pub fn new(case: &'a Case, part: &Part, text: &'a [u8]) -> LineClock<'a> {
        LineClock { case, file: part.file, text, searched_to: 0, latest: part.inherited }
    }

    pub fn at(&mut self, line: Candidate) -> Option<Time> {
        let format = Some(self.case.member(self.file).origin.format).filter(|format| format.is_log())?;
        let stamp_of = |line: &[u8]| -> Stamp {
            match format {
                Format::Audit => audit::stamp(line),
                Format::TestLog => record::peel(&colour::strip_all(line), format).stamp(),
                _ => record::peel(line, format).stamp(),
            }
        };
        let time_of = |line: &[u8]| self.case.clock.resolve(self.file, stamp_of(line));
        let earlier = self.text[self.searched_to..line.offset].rsplit(|&byte| byte == b'\n');
        let mut latest = std::iter::once(line.text).chain(earlier).find_map(time_of).or(self.latest);
        // Parallel tests print one after another, so the line before a test's first step may be from a later time.
        if format == Format::TestLog && colour::strip_all(line.text).trim_ascii_start().starts_with(b"STEP:") {
            let next = parse::lines(&self.text[line.offset..]).take(STEPS_IN_A_ROW).find_map(|(_, line)| time_of(line));
            latest = latest.into_iter().chain(next).min();
        }
        self.latest = latest;
        self.searched_to = line.offset;
        self.latest
    }
}

/// Text output cuts a line after this many bytes, unless it is asked not to.
pub const LONGEST_LINE: usize = 2000;

/// A line for a terminal: whole, or the part of it around the byte at `focus`, saying what was cut.
pub fn fitted(line: &str, focus: usize, is_whole: bool) -> Cow<'_, str> {
    if is_whole || line.len() <= LONGEST_LINE {
        return printable(line);
    }
    let from = if focus < LONGEST_LINE / 2 { 0 } else { line.floor_char_boundary(focus - LONGEST_LINE / 4) };
    let to = line.floor_char_boundary(from + LONGEST_LINE);
    let [before, after] = [from > 0, to < line.len()].map(|is_cut| if is_cut { "…" } else { "" });
    format!("{before}{}{after} [of {} bytes; --full-lines prints all]", printable(&line[from..to]), line.len()).into()
}
