//! One entry of a timeline.

use super::Sighting;
use crate::case::{Event, Place, Signal};
use crate::layout::source;
use crate::time::Time;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Step {
    pub kind: String,
    pub source: String,
    pub at: Time,
    /// The last of its repeats, or the end of a state.
    pub until: Option<Time>,
    pub count: usize,
    pub text: String,
    pub evidence: Vec<Place>,
}

impl Step {
    pub fn new(kind: &str, source: &str, at: Time, text: impl Into<String>, place: Place) -> Step {
        let (kind, source) = (kind.to_owned(), source.to_owned());
        Step { kind, source, at, until: None, count: 1, text: text.into(), evidence: vec![place] }
    }

    /// A time that an object states.
    pub fn of_object(kind: &str, at: Time, text: impl Into<String>, place: Place) -> Step {
        Step::new(kind, source::OBJECTS, at, text, place)
    }

    pub fn of_signal(kind: &str, signal: Signal, text: impl Into<String>) -> Step {
        Step::new(kind, signal.source(), signal.at, text, signal.place)
    }

    pub fn of_sighting(kind: &str, seen: Sighting, text: impl Into<String>) -> Step {
        Step { count: seen.count, ..Step::new(kind, seen.source, seen.at, text, seen.place) }
    }

    /// Repeats, in order of time, as one step that cites the first and the last. Renderers add the count.
    pub fn folded<'a>(
        kind: &str,
        repeats: impl IntoIterator<Item: Into<Sighting<'a>>>,
        text: impl Into<String>,
    ) -> Option<Step> {
        let mut repeats = repeats.into_iter().map(Into::into);
        let first = repeats.next()?;
        let (count, until, last) = repeats.fold((first.count, first.until, first.place), |(count, until, _), seen| {
            (count + seen.count, until.max(seen.until), seen.place)
        });
        let until = (until > first.at).then_some(until);
        Some(Step { count, until, ..Step::of_sighting(kind, first, text).citing(last) })
    }

    /// Events as one step, citing the one that happened last.
    pub fn of_events(kind: &str, events: &[Event], text: impl Into<String>) -> Option<Step> {
        let mut seen: Vec<_> = events.iter().filter_map(|event| Sighting::of_event(*event)).collect();
        let latest = seen.iter().max_by_key(|seen| seen.until)?.place;
        seen.sort_by_key(|seen| seen.at);
        Some(Step { evidence: vec![latest], ..Step::folded(kind, seen, text)? })
    }

    pub fn until(self, until: Time) -> Step {
        Step { until: Some(until), ..self }
    }

    pub fn citing(mut self, place: Place) -> Step {
        if !self.evidence.contains(&place) {
            self.evidence.push(place);
        }
        self
    }
}
