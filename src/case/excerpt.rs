//! The signals of exactly one period. Where the index only summed lines up, their blocks are scanned again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::{Case, Signal};
use crate::index::Hit;
use crate::time::Time;

pub struct Excerpt<'a> {
    case: &'a Case,
    period: RangeInclusive<Time>,
    /// For each index.
    rescans: Vec<Rescan>,
}

struct Rescan {
    members: BTreeSet<u32>,
    /// By signature. They replace the stored hits of those members.
    hits: BTreeMap<String, Vec<Hit>>,
}

impl Case {
    /// With `every_line`, each signal is one line. Otherwise a flood within the period is summed up anew.
    pub fn excerpt(&self, since: Option<Time>, until: Option<Time>, every_line: bool) -> Excerpt<'_> {
        let period = since.unwrap_or(Time(i64::MIN))..=until.unwrap_or(Time(i64::MAX));
        let rescans = (0..self.indexes.len()).map(|index| self.rescan(index, &period, every_line)).collect();
        Excerpt { case: self, period, rescans }
    }

    fn rescan(&self, number: usize, period: &RangeInclusive<Time>, every_line: bool) -> Rescan {
        let index = &self.indexes[number];
        let time = |hit: &Hit| self.time_of_hit(self.file_id(number, hit.member), hit);
        let span = |hit: &Hit| (time(hit), self.end_of_hit(self.file_id(number, hit.member), hit, time(hit)));
        let overlaps = |(at, until): (Time, Time)| at <= *period.end() && *period.start() <= until;
        let is_inexact = |hit: &&Hit| {
            let (at, until) = span(hit);
            overlaps((at, until)) && (every_line || !period.contains(&at) || !period.contains(&until))
        };
        let summaries = index.all_hits().filter(|hit| hit.others.is_some());
        let members: BTreeSet<u32> = summaries.filter(is_inexact).map(|hit| hit.member).collect();
        let mut pieces = BTreeSet::new();
        for hit in index.all_hits().filter(|hit| members.contains(&hit.member) && overlaps(span(hit))) {
            let (member, reach) = (&index.catalog.members[hit.member as usize], hit.reach());
            let within = member.piece_with(reach.first_line)..=member.piece_with(reach.last_line);
            pieces.extend(within.map(|piece| (hit.member, piece)));
        }
        let hits = index.scan_again(&pieces, &self.signatures, every_line, |hit| period.contains(&time(hit)));
        Rescan { members, hits }
    }
}

impl Excerpt<'_> {
    /// As [`Case::signals`].
    pub fn signals(&self, signature: &str) -> Vec<Signal<'_>> {
        let case = self.case;
        let mut hits = Vec::new();
        for (number, (index, rescan)) in case.indexes.iter().zip(&self.rescans).enumerate() {
            let stored = index.hits(signature).iter().filter(|hit| !rescan.members.contains(&hit.member));
            let all = stored.chain(rescan.hits.get(signature).into_iter().flatten());
            hits.extend(all.filter_map(|hit| case.signal(number, hit)).filter(|it| self.period.contains(&it.at)));
        }
        super::copies::once_each(hits, |signal| *signal)
    }
}
