//! A failure that logs repeat and objects state, joined into spells that begin and end.

use foldhash::HashMap;

use crate::case::{Case, Condition, Event, Place, Signal};
use crate::layout::source;
use crate::rules::common::group_by;
use crate::rules::{Status, Step};
use crate::time::{Span, Time};

/// Controllers retry at least once a minute, so a longer silence in their log means that they have stopped failing.
const RETRIED_WITHIN: Span = Span::seconds(90);
/// A log that ends longer than this before the gather says nothing about the state at the gather.
const STALE_AFTER: Span = Span::minutes(30);

/// One sign of the failure.
#[derive(Clone)]
pub struct Sighting<'a> {
    pub at: Time,
    /// How long it vouches for: a condition until the gather, a line until the next that the index kept.
    pub until: Time,
    pub count: usize,
    pub source: &'a str,
    pub place: Place,
    pub error: &'a str,
}

impl<'a> Sighting<'a> {
    /// Each signal with its sighting, whose error is the signal's field `error`.
    pub fn of_signals(signals: Vec<Signal<'a>>) -> Vec<(Signal<'a>, Sighting<'a>)> {
        let mut sightings = Vec::<(Signal, Sighting)>::with_capacity(signals.len());
        let mut latest = HashMap::default();
        for signal in signals {
            let (at, count, place) = (signal.at, signal.count(), signal.place);
            if let Some(before) = latest.insert((place.file, signal.fields().object_hash()), sightings.len()) {
                // The lines that the index only counted leave a hole, which is no pause.
                let before = &mut sightings[before].1;
                if before.count > 1 || count > 1 {
                    before.until = at;
                }
            }
            let (source, error) = (signal.source(), signal.get("error"));
            sightings.push((signal, Sighting { at, until: at, count, source, place, error }));
        }
        sightings
    }

    /// Something that an object states at the gather.
    pub fn standing(case: &Case, since: Option<Time>, place: Place, error: &'a str) -> Sighting<'a> {
        let at = since.unwrap_or(case.now());
        Sighting { at, until: case.now().max(at), count: 1, source: source::OBJECTS, place, error }
    }

    pub fn of_condition(case: &Case, condition: Condition<'a>) -> Sighting<'a> {
        Sighting::standing(case, condition.since, condition.place(), condition.message)
    }

    pub fn of_event(event: Event<'a>) -> Option<Sighting<'a>> {
        let ((at, until), count) = (event.span()?, event.count as usize);
        Some(Sighting { at, until, count, source: source::EVENTS, place: event.place, error: event.text() })
    }
}

/// Sightings in order of time, with no long pause between them. Never empty.
#[derive(Clone)]
pub struct Spell<'a> {
    pub start: Time,
    pub end: Time,
    pub place: Place,
    pub sightings: Vec<Sighting<'a>>,
}

impl<'a> Spell<'a> {
    pub fn split(mut sightings: Vec<Sighting<'a>>, pause: Span) -> Vec<Spell<'a>> {
        sightings.sort_by_key(|sighting| (sighting.at, sighting.place));
        let mut spells = Vec::<Spell>::new();
        for sighting in sightings {
            let Sighting { at, until, place, .. } = sighting;
            match spells.last_mut().filter(|spell| at - spell.end <= pause) {
                Some(spell) => {
                    spell.end = spell.end.max(until);
                    spell.sightings.push(sighting);
                }
                None => spells.push(Spell { start: at, end: until, place, sightings: vec![sighting] }),
            }
        }
        spells
    }

    pub fn length(&self) -> Span {
        self.end - self.start
    }

    /// The most hopeless of its sources' verdicts.
    pub fn status(&self, case: &Case) -> Status {
        let by_source = group_by(&self.sightings, |sighting| sighting.source);
        let verdicts = by_source.iter().filter_map(|(source, sightings)| {
            Some(status_of_retries(case, source, sightings.iter().map(|sighting| sighting.until).max()?))
        });
        verdicts.max().unwrap_or(Status::Unknown)
    }

    /// A step for each source, which `tell` words from that source's last sighting.
    pub fn steps(&self, kind: &str, tell: impl Fn(&Sighting) -> String) -> Vec<Step> {
        let fold = |sightings: Vec<&Sighting>| {
            let (first, last) = (sightings.first()?, sightings.last()?);
            let step = Step::new(kind, first.source, first.at, tell(last), first.place).citing(last.place);
            let is_state = first.source == source::OBJECTS;
            let count = if is_state { 1 } else { sightings.iter().map(|sighting| sighting.count).sum() };
            Some(Step { count, until: Some(last.until).filter(|until| !is_state && *until > first.at), ..step })
        };
        group_by(&self.sightings, |sighting| sighting.source).into_values().filter_map(fold).collect()
    }
}

/// The last moment of which a source can tell.
pub fn end_of(case: &Case, source: &str) -> Time {
    case.covered(source).map(|covered| covered.to).max().map_or(case.now(), |end| end.min(case.now()))
}

/// What it means that a source, which reports each retry, last did so at `last`.
pub fn status_of_retries(case: &Case, source: &str, last: Time) -> Status {
    let end = end_of(case, source);
    if end - last <= RETRIED_WITHIN {
        if case.now() - end <= STALE_AFTER { Status::Active } else { Status::Unknown }
    } else if source == source::EVENTS || source == source::AUDIT || case.is_damaged(source) {
        Status::Unknown
    } else {
        Status::Resolved
    }
}
