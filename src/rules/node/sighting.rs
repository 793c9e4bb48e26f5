//! A moment at which a fault showed, whether a log line, an Event or an object tells of it.

use itertools::Itertools;

use crate::case::{Case, Event, Place, Signal};
use crate::layout::source;
use crate::rules::Step;
use crate::rules::common::episodes;
use crate::time::{Span, Time};

/// A fault that comes back every hour for a week is one story, not 168.
const MOST_EPISODES: usize = 8;
/// A gather's default time limit. A log may have been read that long before the gather ended.
const LONGEST_GATHER: Span = Span::minutes(10);

#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub at: Time,
    pub count: usize,
    pub place: Place,
    pub source: &'a str,
}

impl<'a> Sighting<'a> {
    pub fn of_signal(signal: Signal<'a>) -> Sighting<'a> {
        Sighting { at: signal.at, count: signal.count(), place: signal.place, source: signal.source() }
    }

    pub fn of_object(at: Time, place: Place) -> Sighting<'a> {
        Sighting { at, count: 1, place, source: source::OBJECTS }
    }

    /// An Event's first and last time. The repeats between them have no time of their own, and count with the last.
    pub fn of_event(event: Event) -> impl Iterator<Item = Sighting<'a>> + use<'a> {
        let (count, place) = (event.count.max(1) as usize, event.place);
        let times = event.span().map(|(first, last)| match first < last {
            true => vec![(first, 1), (last, count.saturating_sub(1).max(1))],
            false => vec![(last, count)],
        });
        times.into_iter().flatten().map(move |(at, count)| Sighting { at, count, place, source: source::EVENTS })
    }

    pub fn step(self, kind: &str, text: impl Into<String>) -> Step {
        Step { count: self.count, ..Step::new(kind, self.source, self.at, text, self.place) }
    }
}

/// Sightings in order of time as one step, citing the first and the last.
pub fn fold<'a>(
    kind: &str,
    sightings: impl IntoIterator<Item = Sighting<'a>>,
    text: impl Into<String>,
) -> Option<Step> {
    let sightings = sightings.into_iter().collect_vec();
    let (first, last) = (*sightings.first()?, *sightings.last()?);
    let step = Step { count: sightings.iter().map(|seen| seen.count).sum(), ..first.step(kind, text) };
    Some(if last.at > first.at { step.until(last.at).citing(last.place) } else { step })
}

/// [`episodes`], with the gap widened until there are few enough to read.
pub fn few_episodes<T>(items: &[T], mut gap: Span, at: impl Fn(&T) -> Time + Copy) -> Vec<&[T]> {
    while episodes(items, gap, at).nth(MOST_EPISODES).is_some() {
        gap = Span(gap.0.saturating_mul(2));
    }
    episodes(items, gap, at).collect()
}

/// Whether something last seen at `last` was still going on when these logs were read, given that it can pause for
/// `pause`.
pub fn is_ongoing(case: &Case, sources: &[&str], last: Time, pause: Span) -> bool {
    let read_at = sources.iter().flat_map(|source| case.covered(source)).map(|covered| covered.to).max();
    read_at.unwrap_or(case.now()).clamp(case.now() - LONGEST_GATHER, case.now()) - last <= pause
}

/// Names an episode by its start. Minutes are fine enough, and the same in a later gather.
pub fn episode_name(start: Time) -> String {
    start.format("%m-%dT%H:%M")
}

/// A time of day, with its date unless that is the gather's.
pub fn when(case: &Case, time: Time) -> String {
    if time.format("%F") == case.now().format("%F") { time.clock() } else { time.format("%H:%M:%S on %-d %B") }
}

/// The end of a period whose start was just told, so that a date is not repeated.
pub fn when_after(case: &Case, start: Time, end: Time) -> String {
    if start.format("%F") == end.format("%F") { end.clock() } else { when(case, end) }
}

/// The command that shows what else happened at a time.
pub fn timeline_around(time: Time) -> String {
    format!("`mustread timeline --around {}`", time.format("%FT%TZ"))
}
