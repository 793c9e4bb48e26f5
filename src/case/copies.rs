//! A log line that was gathered twice counts once.

use std::sync::LazyLock;

use foldhash::HashMap;
use memchr::memmem::Finder;

use super::{FileId, Place, Signal};
use crate::layout::Format;
use crate::time::{Span, Time};

/// Copies of one line can carry the kubelet's, the journal's or the logger's time.
const COPIES_WITHIN: Span = Span::seconds(2);

static WRITER_FIELDS: LazyLock<Finder> = LazyLock::new(|| Finder::new("@host"));

/// One host's lines in one file.
type Log<'a> = (FileId, &'a str);

fn log(signal: Signal<'_>) -> Log<'_> {
    (signal.place.file, signal.get("@host"))
}

/// In order of time, and without copies.
pub(super) fn once_each<'a, T>(mut items: Vec<T>, signal: impl Fn(&T) -> Signal<'a>) -> Vec<T> {
    items.sort_by_cached_key(|item| {
        let Signal { at, place, .. } = signal(item);
        (at, place.file)
    });
    if items.iter().any(|item| signal(item).count() > 1) {
        let repeated = repeated_periods(items.iter().map(&signal));
        let is_repeated = |it: Signal<'a>| {
            let is_within = |&(from, to): &(Time, Time)| from <= it.at && it.until() <= to;
            repeated.get(&log(it)).is_some_and(|periods| periods.iter().any(is_within))
        };
        items.retain(|item| repeated.is_empty() || !is_repeated(signal(item)));
    }
    let mut originals = Originals::default();
    items.retain(|item| originals.of(signal(item)).is_none());
    items
}

/// Two copies of a flood need not be summed up alike, so their lines cannot be paired. Instead, of two logs that share
/// a line, the shorter yields for the period of the longer.
fn repeated_periods<'a>(signals: impl Iterator<Item = Signal<'a>> + Clone) -> HashMap<Log<'a>, Vec<(Time, Time)>> {
    let mut originals = Originals::default();
    let pairs = signals.clone().filter_map(|copy| Some([log(originals.of(copy)?), log(copy)]));
    let twins: foldhash::HashSet<_> = pairs.filter(|[original, copy]| original != copy).collect();
    let mut extents = HashMap::<Log, Extent>::default();
    for signal in signals.filter(|_| !twins.is_empty()) {
        let extent = extents.entry(log(signal)).or_insert(Extent { from: signal.at, to: signal.at, lines: 0, hits: 0 });
        (extent.to, extent.lines) = (extent.to.max(signal.until()), extent.lines + signal.count());
        extent.hits += 1;
    }
    let mut repeated = HashMap::<Log, Vec<_>>::default();
    for mut pair in twins.into_iter().filter(|pair| pair.iter().any(|log| extents[log].lines > extents[log].hits)) {
        pair.sort_by_key(|log| (std::cmp::Reverse(extents[log].lines), *log));
        let longer = &extents[&pair[0]];
        repeated.entry(pair[1]).or_default().push((longer.from - COPIES_WITHIN, longer.to + COPIES_WITHIN));
    }
    repeated
}

struct Extent {
    from: Time,
    to: Time,
    lines: usize,
    hits: usize,
}

/// The latest signal of each wording that was no copy.
#[derive(Default)]
struct Originals<'a>(HashMap<(u32, u32), Signal<'a>>);

impl<'a> Originals<'a> {
    /// The signal of which this one is a copy. Signals have to come in order of time.
    fn of(&mut self, signal: Signal<'a>) -> Option<Signal<'a>> {
        // One line can name several pods. The host and source are left out: only some copies state them.
        let fields = signal.fields().0.as_bytes();
        let own_fields = &fields[..WRITER_FIELDS.find(fields).unwrap_or(fields.len())];
        let key = (signal.fingerprint(), xxhash_rust::xxh3::xxh3_64(own_fields) as u32);
        let original = self.0.entry(key).or_insert(signal);
        let Place { file, line, .. } = original.place;
        // Ginkgo prints a test's output a second time in the same file.
        let is_elsewhere =
            file != signal.place.file || (line != signal.place.line && signal.origin().format == Format::TestLog);
        if is_elsewhere && signal.at - original.at < COPIES_WITHIN {
            return Some(*original);
        }
        *original = signal;
        None
    }
}
