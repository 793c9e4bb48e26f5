//! The hits of one signature about one object in one file, in bounded memory.
//!
//! The first and the last are kept one by one. Those between are summed up in buckets of time, which widen until there
//! are few enough. A bucket keeps its first hit, its last and the one with the longest duration, so the count, period
//! and maximum of every bucket are exact. Nothing depends on the order in which hits come or series are merged.

use std::collections::BTreeMap;
use std::hash::Hasher;

use itertools::Itertools;

use super::catalog::{Hit, Others};
use crate::signature::Fields;
use crate::time::Span;

/// Shorter than any pause that ends an episode. Buckets double from here, so they nest in minutes.
const NARROWEST: Span = Span::seconds(15);
/// Lines that say different things get buckets of their own, unless nearly every line does.
const MOST_VARIANTS: usize = 16;

#[derive(Clone, Copy)]
pub struct Limit {
    /// The hits that are kept one by one.
    pub single: u32,
    /// The periods in which the others are summed up.
    pub periods: u32,
}

pub struct Series {
    single: Vec<Hit>,
    limit: Limit,
    summary: Option<Box<Summary>>,
}

#[derive(Default)]
struct Summary {
    /// By period and variant.
    buckets: BTreeMap<(i64, u64), Bucket>,
    /// How often the periods have doubled.
    level: u32,
    mixes_variants: bool,
    /// The number of buckets after the last [`Summary::shrink`].
    shrunk_to: usize,
}

struct Bucket {
    /// The first, the longest and the last hit, in order and each once. Each has its duration.
    exemplars: Vec<(Hit, Span)>,
    count: u32,
    others: Others,
}

impl Series {
    pub fn new(limit: Limit) -> Series {
        Series { single: Vec::with_capacity(1), limit, summary: None }
    }

    pub fn add(&mut self, hit: Hit) {
        self.single.push(hit);
        if self.single.len() > self.limit.single as usize * 5 / 4 + 2 {
            self.prune();
        }
    }

    pub fn merge(&mut self, mut other: Series) {
        self.single.append(&mut other.single);
        if let Some(theirs) = other.summary {
            let own = self.summary.get_or_insert_default();
            own.regroup(own.level.max(theirs.level), own.mixes_variants || theirs.mixes_variants);
            theirs.buckets.into_iter().for_each(|(key, bucket)| own.put(key, theirs.level, bucket));
        }
        self.prune();
    }

    pub fn finish(mut self) -> Vec<Hit> {
        self.prune();
        if let Some(mut summary) = self.summary {
            summary.shrink(self.limit);
            self.single.extend(summary.buckets.into_values().flat_map(Bucket::into_hits));
        }
        self.single
    }

    fn prune(&mut self) {
        let half = (self.limit.single as usize).div_ceil(2).max(1);
        if self.single.len() <= 2 * half {
            return;
        }
        self.single.sort_by_key(|hit| hit.line);
        let (summary, end) = (self.summary.get_or_insert_default(), self.single.len() - half);
        for hit in self.single.drain(half..end) {
            let period = hit.stamp.as_written().map_or(0, |time| time.0.div_euclid(NARROWEST.0));
            let variant = if summary.mixes_variants { 0 } else { variant(Fields(&hit.fields)) };
            summary.put((period, variant), 0, Bucket::of(hit));
            if summary.buckets.len() > (self.limit.periods as usize).max(summary.shrunk_to * 5 / 4) {
                summary.shrink(self.limit);
            }
        }
    }
}

impl Summary {
    /// Adds a bucket whose key is of this level or a finer one.
    fn put(&mut self, (period, variant): (i64, u64), level: u32, bucket: Bucket) {
        let key = (period >> (self.level - level), if self.mixes_variants { 0 } else { variant });
        match self.buckets.get_mut(&key) {
            Some(known) => known.absorb(bucket),
            None => _ = self.buckets.insert(key, bucket),
        }
    }

    fn regroup(&mut self, level: u32, mixes_variants: bool) {
        let finer = std::mem::replace(&mut self.level, level);
        if (finer, std::mem::replace(&mut self.mixes_variants, mixes_variants)) != (level, mixes_variants) {
            std::mem::take(&mut self.buckets).into_iter().for_each(|(key, bucket)| self.put(key, finer, bucket));
        }
    }

    /// More hits never need fewer periods or variants, so a part of a series is never coarser than the whole will be.
    fn shrink(&mut self, limit: Limit) {
        let periods = |doublings: u32| self.buckets.keys().map(|(period, _)| period >> doublings).dedup().count();
        let doublings = (0..i64::BITS).find(|it| periods(*it) <= limit.periods.max(2) as usize).unwrap_or(0);
        let is_varied = self.buckets.keys().map(|(_, variant)| variant).unique().nth(MOST_VARIANTS).is_some();
        self.regroup(self.level + doublings, self.mixes_variants || is_varied);
        self.shrunk_to = self.buckets.len();
    }
}

impl Bucket {
    fn of(mut hit: Hit) -> Bucket {
        let (count, others, duration) = (hit.count, hit.reach(), longest_duration(Fields(&hit.fields)));
        (hit.count, hit.others) = (1, None);
        Bucket { exemplars: vec![(hit, duration)], count, others }
    }

    fn absorb(&mut self, other: Bucket) {
        self.count = self.count.saturating_add(other.count);
        self.others = self.others.join(other.others);
        self.exemplars.extend(other.exemplars);
        self.exemplars.sort_by_key(|(hit, _)| (hit.stamp, hit.line));
        let (longest, last) = (self.exemplars.iter().position_max_by_key(|it| it.1), self.exemplars.len() - 1);
        let mut positions = 0..;
        self.exemplars.retain(|_| positions.next().is_some_and(|at| at == 0 || at == last || Some(at) == longest));
    }

    /// The first hit stands for those that were not kept.
    fn into_hits(self) -> impl Iterator<Item = Hit> {
        let unkept = self.count.saturating_sub(self.exemplars.len() as u32);
        self.exemplars.into_iter().enumerate().map(move |(position, (hit, _))| match (position, unkept) {
            (0, 1..) => Hit { count: 1 + unkept, others: Some(Box::new(self.others)), ..hit },
            _ => hit,
        })
    }
}

fn longest_duration(fields: Fields) -> Span {
    let could_be = |value: &&str| value.ends_with('s') && value.starts_with(|c: char| c.is_ascii_digit());
    fields.iter().map(|(_, value)| value).filter(could_be).filter_map(Span::parse).max().unwrap_or_default()
}

/// The same for hits whose fields differ only in figures. The digits of a name or an address are no figures.
fn variant(fields: Fields) -> u64 {
    let mut hasher = std::hash::DefaultHasher::new();
    for (_, value) in fields.iter() {
        let is_name =
            !value.contains(' ') && (value.starts_with(char::is_alphabetic) || value.matches('.').count() > 2);
        let words = value.as_bytes().split(|byte| !is_name && (byte.is_ascii_digit() || *byte == b'.'));
        words.for_each(|word| hasher.write(word));
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::signature::FieldList;
    use crate::time::Time;
    use crate::time::stamp::Stamp;

    const LIMIT: Limit = Limit { single: 6, periods: 8 };

    /// From each line's pause in seconds, its duration in milliseconds, and its peer.
    fn hits(lines: &[(i64, u32, u8)]) -> Vec<Hit> {
        let mut at = Time(1_700_000_000_000_000);
        let hit = |(line, &(pause, took, peer)): (u32, &(i64, u32, u8))| {
            at = at + Span::seconds(pause);
            let mut fields = FieldList::default();
            fields.add("took", &format!("{took}ms"));
            fields.add("peer", &format!("peer-{peer}"));
            let (stamp, fields) = (Stamp::Utc(at), fields.into_packed());
            Hit { member: 0, line, column: 0, stamp, count: 1, others: None, fingerprint: line, fields }
        };
        (1..).zip(lines).map(hit).collect()
    }

    /// As `workers` threads would sum them up.
    fn summed(hits: &[Hit], workers: usize) -> Vec<Hit> {
        let mut parts = (0..workers).map(|_| Series::new(LIMIT)).collect_vec();
        for (number, block) in hits.chunks(7).enumerate().rev() {
            block.iter().for_each(|hit| parts[number % workers].add(hit.clone()));
        }
        let mut whole = Series::new(LIMIT);
        parts.into_iter().for_each(|part| whole.merge(part));
        whole.finish().into_iter().sorted_by_key(|hit| hit.line).collect()
    }

    fn figures<'a>(hits: impl Iterator<Item = &'a Hit> + Clone) -> (u32, Option<(Stamp, Stamp)>, Option<Span>) {
        let period = hits.clone().map(|hit| hit.stamp).minmax().into_option();
        let longest = hits.clone().map(|hit| longest_duration(Fields(&hit.fields))).max();
        (hits.map(|hit| hit.count).sum(), period, longest)
    }

    fn lines(peers: u8) -> impl Strategy<Value = Vec<(i64, u32, u8)>> {
        prop::collection::vec((prop_oneof![9 => 0..20_i64, 1 => 0..90_000_i64], 1..9999_u32, 0..peers), 0..300)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::with_cases(64) })]

        #[test]
        fn each_variants_count_period_and_maximum_are_those_of_a_plain_scan(lines in lines(3)) {
            let (all, kept) = (hits(&lines), summed(&hits(&lines), 2));
            for peer in ["peer-0", "peer-1", "peer-2"] {
                let of_peer = |hit: &&Hit| Fields(&hit.fields).get("peer") == peer;
                prop_assert_eq!(figures(kept.iter().filter(of_peer)), figures(all.iter().filter(of_peer)));
            }
        }

        #[test]
        fn the_summary_is_bounded_and_the_same_for_any_number_of_workers(lines in lines(40)) {
            let all = hits(&lines);
            let told = |workers| summed(&all, workers).iter().map(|hit| (hit.line, hit.count)).collect_vec();
            prop_assert_eq!(told(1), told(3));
            prop_assert!(told(1).len() <= LIMIT.single as usize + LIMIT.periods as usize * MOST_VARIANTS * 3);
            prop_assert_eq!(figures(summed(&all, 3).iter()), figures(all.iter()));
        }

        #[test]
        fn every_line_is_within_the_reach_of_a_hit(lines in lines(40)) {
            let (all, kept) = (hits(&lines), summed(&hits(&lines), 2));
            for Hit { line, stamp, .. } in &all {
                let reaches = |hit: &Hit| {
                    let Others { first_line, last_line, until } = hit.reach();
                    (first_line..=last_line).contains(line) && (hit.stamp..=until).contains(stamp)
                };
                prop_assert!(kept.iter().any(reaches));
            }
        }
    }
}
