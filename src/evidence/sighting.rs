//! One witness's word that a fault showed. Log lines, Events and objects' states all take this form.

use std::ops::{Deref, DerefMut};

use crate::case::{Case, Condition, Event, Place, Signal};
use crate::layout::source;
use crate::time::Time;

/// Dereferences to what it is `about`, where a rule needs to know more than when and where.
#[derive(Clone, Copy)]
pub struct Sighting<'a, About = ()> {
    pub at: Time,
    /// How long it vouches for: a state until the gather, an Event until its last repeat.
    pub until: Time,
    pub count: usize,
    pub source: &'a str,
    pub place: Place,
    /// A word for what happened, such as an Event's reason.
    pub reason: &'a str,
    pub error: &'a str,
    pub about: About,
}

impl<'a> Sighting<'a> {
    pub fn new(source: &'a str, at: Time, place: Place) -> Sighting<'a> {
        Sighting { at, until: at, count: 1, source, place, reason: "", error: "", about: () }
    }

    /// A time that an object states.
    pub fn of_object(at: Time, place: Place) -> Sighting<'a> {
        Sighting::new(source::OBJECTS, at, place)
    }

    /// Something that an object states at the gather.
    pub fn standing(case: &Case, since: Option<Time>, place: Place, error: &'a str) -> Sighting<'a> {
        let at = since.unwrap_or(case.now());
        Sighting { until: case.now().max(at), error, ..Sighting::of_object(at, place) }
    }

    pub fn of_condition(case: &Case, condition: Condition<'a>) -> Sighting<'a> {
        Sighting::standing(case, condition.since, condition.place(), condition.message)
    }

    pub fn of_signal(signal: Signal<'a>) -> Sighting<'a> {
        let (count, reason, error) = (signal.count(), signal.get("reason"), signal.get("error"));
        Sighting {
            until: signal.until(),
            count,
            reason,
            error,
            ..Sighting::new(signal.source(), signal.at, signal.place)
        }
    }

    pub fn of_signals(signals: Vec<Signal<'a>>) -> Vec<Sighting<'a, Signal<'a>>> {
        signals.into_iter().map(|signal| Sighting::of_signal(signal).about(signal)).collect()
    }

    pub fn of_event(event: Event<'a>) -> Option<Sighting<'a>> {
        let ((at, until), count, reason) = (event.span()?, event.count as usize, &*event.fields().reason);
        Some(Sighting { until, count, reason, error: event.text(), ..Sighting::new(source::EVENTS, at, event.place) })
    }

    /// An Event's first and last time, apart. The repeats between them count with the last.
    pub fn ends_of(event: Event<'a>) -> impl Iterator<Item = Sighting<'a>> + use<'a> {
        Sighting::of_event(event).into_iter().flat_map(|seen| {
            let first = (seen.at < seen.until).then_some(Sighting { until: seen.at, count: 1, ..seen });
            let count = seen.count.saturating_sub(first.iter().len()).max(1);
            first.into_iter().chain([Sighting { at: seen.until, count, ..seen }])
        })
    }
}

impl<'a, About> Sighting<'a, About> {
    pub fn about<Other>(&self, about: Other) -> Sighting<'a, Other> {
        let Sighting { at, until, count, source, place, reason, error, .. } = *self;
        Sighting { at, until, count, source, place, reason, error, about }
    }

    pub fn is_state(&self) -> bool {
        self.source == source::OBJECTS
    }
}

impl<'a> From<&Signal<'a>> for Sighting<'a> {
    fn from(signal: &Signal<'a>) -> Sighting<'a> {
        Sighting::of_signal(*signal)
    }
}

impl<'a, About> From<&Sighting<'a, About>> for Sighting<'a> {
    fn from(seen: &Sighting<'a, About>) -> Sighting<'a> {
        seen.about(())
    }
}

impl<About> Deref for Sighting<'_, About> {
    type Target = About;

    fn deref(&self) -> &About {
        &self.about
    }
}

impl<About> DerefMut for Sighting<'_, About> {
    fn deref_mut(&mut self) -> &mut About {
        &mut self.about
    }
}
