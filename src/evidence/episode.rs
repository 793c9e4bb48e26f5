//! Cuts sightings into episodes wherever they pause.

use super::{Sighting, Status, Step, Watch, group_by};
use crate::case::{Case, Place, Signal};
use crate::time::{Span, Time};

/// Each episode becomes a finding, so their number needs a bound. A report tells the many as one that recurs.
const MOST_EPISODES: usize = 256;

/// When something happened. In a flood one signal stands for many lines, and so lasts.
pub trait Period {
    fn period(self) -> (Time, Time);
}

impl Period for Time {
    fn period(self) -> (Time, Time) {
        (self, self)
    }
}

impl Period for (Time, Time) {
    fn period(self) -> (Time, Time) {
        self
    }
}

impl Period for Signal<'_> {
    fn period(self) -> (Time, Time) {
        (self.at, self.until())
    }
}

impl<About> Period for Sighting<'_, About> {
    fn period(self) -> (Time, Time) {
        (self.at, self.until)
    }
}

/// Splits items, which are in order of their start, wherever nothing lasts to within `pause` of the next.
fn cut<T>(items: &[T], pause: Span, period: impl Fn(&T) -> (Time, Time)) -> impl Iterator<Item = &[T]> {
    let mut end = Time(i64::MIN);
    items.chunk_by(move |earlier, later| {
        end = end.max(period(earlier).1);
        period(later).0 - end <= pause
    })
}

/// The episodes of items that are in order of time. `at` gives an item's time, or better its signal or sighting.
pub fn episodes<T, P: Period>(items: &[T], pause: Span, at: impl Fn(&T) -> P) -> impl Iterator<Item = &[T]> {
    cut(items, pause, move |item| at(item).period())
}

/// [`episodes`], with the pause widened if there are too many.
pub fn few_episodes<T, P: Period>(items: &[T], mut pause: Span, at: impl Fn(&T) -> P + Copy) -> Vec<&[T]> {
    while episodes(items, pause, at).nth(MOST_EPISODES).is_some() {
        pause = Span(pause.0.saturating_mul(2));
    }
    episodes(items, pause, at).collect()
}

/// The lines of the latest episode.
pub fn latest_run(lines: Vec<Signal<'_>>, pause: Span) -> Vec<Signal<'_>> {
    let latest = Episode::split(Sighting::of_signals(lines), pause).pop();
    latest.into_iter().flat_map(|episode| episode.sightings).map(|seen| seen.about).collect()
}

/// Names an episode by its start. Minutes are fine enough, and the same in a later gather.
pub fn episode_name(start: Time) -> String {
    start.format("%m-%dT%H:%M")
}

/// Sightings in order of time, with no long pause between them. Never empty.
#[derive(Clone)]
pub struct Episode<'a, About = ()> {
    pub start: Time,
    pub end: Time,
    pub place: Place,
    pub sightings: Vec<Sighting<'a, About>>,
}

impl<'a, About: Clone> Episode<'a, About> {
    pub fn split(mut sightings: Vec<Sighting<'a, About>>, pause: Span) -> Vec<Self> {
        sightings.sort_by_key(|seen| (seen.at, seen.place));
        let episode = |run: &[Sighting<'a, About>]| {
            let (first, end) = (run.first()?, run.iter().map(|seen| seen.until).max()?);
            Some(Episode { start: first.at, end, place: first.place, sightings: run.to_vec() })
        };
        cut(&sightings, pause, |seen| (seen.at, seen.until)).filter_map(episode).collect()
    }

    pub fn length(&self) -> Span {
        self.end - self.start
    }

    /// For a failure that controllers retry: the most hopeless of its sources' verdicts.
    pub fn status(&self, case: &Case) -> Status {
        let by_source = group_by(&self.sightings, |seen| seen.source).into_iter();
        let verdicts = by_source.filter_map(|(source, seen)| {
            Some(Watch::of(case, &[source]).judge(seen.iter().map(|seen| seen.until).max()?, Watch::RETRIED_WITHIN))
        });
        verdicts.max().unwrap_or(Status::Unknown)
    }

    /// A step for each source, which `tell` words from that source's last sighting.
    pub fn steps(&self, kind: &str, tell: impl Fn(&Sighting<About>) -> String) -> Vec<Step> {
        let step = |seen: Vec<&Sighting<About>>| {
            let last = *seen.last()?;
            let step = Step::folded(kind, seen, tell(last))?;
            Some(if last.is_state() { Step { count: 1, until: None, ..step } } else { step })
        };
        group_by(&self.sightings, |seen| seen.source).into_values().filter_map(step).collect()
    }
}
