//! When a session's output was printed. It gives ages, and seldom a time.
//!
//! No output is printed before a time that it mentions, nor before an object's birth plus its age. Ages are rounded
//! down, so the latest such bound is the best.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Identity, identity};
use crate::parse::document::{Shape, Tree};
use crate::time::{Span, Time};

/// Below this, an age is printed to the minute or better.
const PRECISE_AGE: Span = Span::hours(3);
/// A bound that is further than this before the last says little about when its command ran.
const ONE_SITTING: Span = Span::minutes(15);
/// Stands for the time of a session that has only ages: noon on 1 July of the placeholder year.
pub const UNDATED: Time = Time(962_452_800_000_000);

/// When a session ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Printed {
    /// An age and a time tell it.
    At(Time),
    /// No earlier than the latest time in it.
    After(Time),
    Unknown,
}

pub struct Moments {
    /// Offsets in the text, each with the latest bound up to there.
    bounds: Vec<(usize, Time)>,
    pub printed: Printed,
}

impl Moments {
    /// `objects` are all copies, before any are merged.
    pub fn of(objects: &[Tree]) -> Moments {
        let stated = |path: &'static str| -> HashMap<Identity, Time> {
            objects.iter().filter_map(|it| Some((identity(it), Time::parse(it.get(path).str())?))).collect()
        };
        let (created, started) = (stated("metadata.creationTimestamp"), stated("status.startTime"));
        let (mut bounds, mut ages, mut measured) = (Vec::new(), Vec::new(), None);
        for object in objects {
            let (birth, age) = if object.key("kind").str() == "Event" {
                let about =
                    ["kind", "namespace", "name"].map(|key| object.key("involvedObject").key(key).str().to_owned());
                // Only a description is sure to show the Events of this object, and not of an earlier one of its name.
                let births = match object.get("source.component").str() {
                    source if source.is_empty() || about[0] == "Node" => None,
                    "kubelet" => Some(&started),
                    _ => Some(&created),
                };
                (births.and_then(|births| births.get(&about)), object.key("firstTimestamp").age())
            } else {
                (created.get(&identity(object)), object.get("metadata.creationTimestamp").age())
            };
            let aged = birth.zip(age).map(|(birth, age)| *birth + age);
            let renewed = Time::parse(object.get("spec.renewTime").str());
            let is_of_event = object.key("kind").str() == "Event";
            measured = measured.max(aged.filter(|_| age < Some(PRECISE_AGE) && !is_of_event)).max(renewed);
            ages.extend(aged.or(renewed).map(|bound| (object.at, bound)));
            bounds.extend(aged.max(latest_time(object)).map(|bound| (object.at, bound)));
        }
        bounds.sort_unstable();
        let last = bounds.iter().map(|(_, bound)| *bound).max();
        (1..bounds.len()).for_each(|index| bounds[index].1 = bounds[index].1.max(bounds[index - 1].1));
        // A time that is merely mentioned may lie long before. What precedes the first telling age goes by that age.
        let first = ages.iter().filter(|(_, bound)| Some(*bound + ONE_SITTING) >= last).map(|(at, _)| *at).min();
        let known_from = bounds.partition_point(|(at, _)| first.is_none_or(|first| *at <= first));
        bounds.drain(..known_from.saturating_sub(1));
        let printed = match last {
            Some(last) if measured.is_some_and(|measured| last - measured < ONE_SITTING) => Printed::At(last),
            Some(last) => Printed::After(last),
            None => Printed::Unknown,
        };
        Moments { bounds, printed }
    }

    pub fn at(&self, offset: usize) -> Time {
        let index = self.bounds.partition_point(|(at, _)| *at <= offset).saturating_sub(1);
        self.bounds.get(index).map_or(UNDATED, |(_, bound)| *bound)
    }
}

/// The latest time at which something is said to have happened. A deadline or an expiry is still to come.
fn latest_time(tree: &Tree) -> Option<Time> {
    const PAST: [&str; 9] = [
        "creationTimestamp",
        "startTime",
        "startedAt",
        "finishedAt",
        "completionTime",
        "lastTransitionTime",
        "lastHeartbeatTime",
        "lastTimestamp",
        "renewTime",
    ];
    let of_entry = |(key, value): &(String, Tree)| match &value.shape {
        Shape::Text(text) if PAST.contains(&&**key) => Time::parse(text),
        _ => latest_time(value),
    };
    tree.entries().iter().filter_map(of_entry).chain(tree.items().iter().filter_map(latest_time)).max()
}
