//! Lines of many files in order of time, each once, without holding them all.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use foldhash::HashMap;

use super::search::{Part, read_in_order};
use crate::case::{Case, FileId, Place};
use crate::time::{Span, Time};

/// Copies of one line can carry the kubelet's, the journal's or the logger's time.
const COPIES_WITHIN: Span = Span::seconds(2);

pub struct Row<T> {
    pub at: Option<Time>,
    pub place: Place,
    pub content: T,
}

/// Like [`read_in_order`], but `take` gets the rows by time. Those without one come last.
pub fn read_by_time<'a, T: Send>(
    case: &Case,
    mut parts: Vec<Part<'a>>,
    may_match: impl Fn(&[u8]) -> bool + Sync,
    read: impl Fn(&Part<'a>, &[u8]) -> Vec<Row<T>> + Sync,
    mut take: impl FnMut(Row<T>) -> Result<()>,
) -> Result<()> {
    const NEVER: Time = Time(i64::MAX);
    let start = |part: &Part| if part.inherited.is_some() { part.period.since } else { Some(NEVER) };
    parts.sort_by_key(start);
    let mut waiting = BTreeMap::new();
    read_in_order(case, &parts, may_match, read, |number, rows| {
        waiting.extend(rows.into_iter().map(|row| ((row.at.unwrap_or(NEVER), row.place), row)));
        let unread_from = parts.get(number + 1).and_then(start);
        while let Some(first) = waiting.first_entry().filter(|first| Some(first.key().0) < unread_from) {
            take(first.remove())?;
        }
        Ok(())
    })?;
    waiting.into_values().try_for_each(take)
}

/// Recognises a line that was gathered twice, among lines that come in order of time.
#[derive(Default)]
pub struct Copies {
    first_seen_in: HashMap<u64, FileId>,
    recent: VecDeque<(Time, u64)>,
}

impl Copies {
    pub fn is_copy(&mut self, at: Option<Time>, file: FileId, fingerprint: u64) -> bool {
        let Some(at) = at else { return false };
        while let Some((_, old)) = self.recent.front().filter(|(seen, _)| at - *seen >= COPIES_WITHIN) {
            self.first_seen_in.remove(old);
            self.recent.pop_front();
        }
        let first = self.first_seen_in.entry(fingerprint).or_insert_with(|| {
            self.recent.push_back((at, fingerprint));
            file
        });
        *first != file
    }
}
