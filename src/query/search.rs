//! Which stored text a look-up has to read, and reading it in parallel with results in a fixed order.

use std::cell::Cell;
use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use crate::case::{Case, FileId};
use crate::index::{Member, Piece};
use crate::layout::Format;
use crate::rules::Window;
use crate::time::{Span, Time};

/// What is found in this many blocks is held in memory at once.
const BLOCKS_AT_ONCE: usize = 48;
/// Writers of one log race each other, so its times ascend only roughly.
const DISORDER: Span = Span::minutes(1);

thread_local! {
    static SPARE_BLOCK: Cell<Vec<u8>> = Cell::default();
}

/// A piece of a file.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub file: FileId,
    pub member: &'a Member,
    pub piece: &'a Piece,
    /// The time of lines that come before the piece's first timed one.
    pub inherited: Option<Time>,
    /// No line lies outside this. It is open for a file that is not in order of time.
    pub period: Window,
}

/// The pieces of these files that may have lines within the window. Only logs have times.
pub fn parts(case: &Case, files: impl IntoIterator<Item = FileId>, window: Window) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for file in files {
        let member = case.member(file);
        let time = |stamp| case.clock.resolve(file, stamp);
        let times = || member.pieces.iter().flat_map(|piece| [piece.first, piece.last]).filter_map(time);
        let is_ordered = match member.origin.format {
            Format::Log | Format::Audit => true,
            // The journals of several hosts may follow one another, which only a drop between pieces shows.
            Format::Journal => member.spans.len() == 1 || member.pieces.len() > 2,
            _ => false,
        } && times().tuple_windows().all(|(earlier, later)| earlier <= later + DISORDER);
        let mut inherited = times().next();
        if inherited.is_none() && !window.is_open() {
            continue;
        }
        for piece in &member.pieces {
            let last = time(piece.last).or(inherited);
            let known = Window { since: inherited.map(|at| at - DISORDER), until: last.map(|at| at + DISORDER) };
            let period = if is_ordered { known } else { Window::default() };
            if window.overlaps(period.since, period.until) {
                parts.push(Part { file, member, piece, inherited, period });
            }
            inherited = last;
        }
    }
    parts
}

/// Calls `read` in parallel on each part whose text passes `may_match`, and `take` with the results in the parts' order.
///
/// Small files share a block. The first time that it is inflated, all its parts that cannot match are struck off.
pub fn read_in_order<'a, T: Send>(
    case: &Case,
    parts: &[Part<'a>],
    may_match: impl Fn(&[u8]) -> bool + Sync,
    read: impl Fn(&Part<'a>, &[u8]) -> T + Sync,
    mut take: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    let block_of = |number: usize| {
        let part = &parts[number];
        (std::ptr::from_ref(case.index_of(part.file)).addr(), part.piece.frame)
    };
    let mut untested = BTreeMap::<_, Vec<usize>>::new();
    (0..parts.len()).for_each(|number| untested.entry(block_of(number)).or_default().push(number));
    let mut is_struck = vec![false; parts.len()];
    let mut next = 0;
    while next < parts.len() {
        let mut blocks = BTreeMap::<_, Vec<usize>>::new();
        while next < parts.len() && (blocks.len() < BLOCKS_AT_ONCE || blocks.contains_key(&block_of(next))) {
            if !is_struck[next] {
                blocks.entry(block_of(next)).or_default().push(next);
            }
            next += 1;
        }
        let jobs = blocks.into_iter().map(|(block, due)| (due, untested.remove(&block).unwrap_or_default()));
        let work = |(due, sharing): (Vec<usize>, Vec<usize>)| {
            let mut block = SPARE_BLOCK.take();
            case.index_of(parts[due[0]].file).read_block(parts[due[0]].piece, &mut block);
            let text = |number: usize| parts[number].piece.within(&block);
            let struck = sharing.into_iter().filter(|number| *number >= next && !may_match(text(*number)));
            let found = due.into_iter().filter(|number| may_match(text(*number)));
            let done =
                (struck.collect_vec(), found.map(|number| (number, read(&parts[number], text(number)))).collect_vec());
            SPARE_BLOCK.set(block);
            done
        };
        let (struck, found): (Vec<_>, Vec<_>) = jobs.collect_vec().into_par_iter().with_max_len(1).map(work).unzip();
        case.check()?;
        struck.into_iter().flatten().for_each(|number| is_struck[number] = true);
        let found = found.into_iter().flatten().sorted_unstable_by_key(|(number, _)| *number);
        found.into_iter().try_for_each(|(number, result)| take(number, result))?;
    }
    Ok(())
}
