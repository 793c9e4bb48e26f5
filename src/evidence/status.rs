//! The one judge of whether a fault still held at the gather.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::layout::source;
use crate::time::{Span, Time};

/// A log that ends longer than this before the gather says nothing about the state at the gather.
const STALE_AFTER: Span = Span::minutes(15);

/// Whether the fault still held when the archive was gathered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Resolved,
    Unknown,
    #[default]
    Active,
}

/// How long the witnesses of a fault kept watch.
#[derive(Clone, Copy)]
pub struct Watch {
    /// The last moment of which they can tell.
    pub end: Time,
    now: Time,
    /// A shorter silence of theirs proves nothing.
    shortest_proof: Span,
}

impl Watch {
    /// Controllers retry at least once a minute, so a longer silence means that they have stopped failing.
    pub const RETRIED_WITHIN: Span = Span::seconds(90);
    /// After a burst, an object's Events are throttled to one in five minutes.
    pub const EVENTS_PAUSE: Span = Span::minutes(10);

    /// By these sources, on any node.
    pub fn of(case: &Case, sources: &[&str]) -> Watch {
        Watch::on(case, sources, "")
    }

    /// By these sources on one node. What other nodes log later says nothing about this one.
    pub fn on(case: &Case, sources: &[&str], node: &str) -> Watch {
        let end_of = |source: &str, node: &str| {
            case.covered(source).filter(|log| node.is_empty() || log.node == node).map(|log| log.to).max()
        };
        let end = |source: &&str| match *source {
            source::OBJECTS | source::EVENTS => Some(case.now()),
            // A container that logs only errors falls silent when they stop. The others show when logs were read.
            log => end_of(log, node).or_else(|| end_of(log, "")).or_else(|| end_of(source::PODS, "")),
        };
        let shortest_proof = |source: &&str| match *source {
            log if case.is_damaged(log) => STALE_AFTER,
            source::EVENTS | source::AUDIT => Watch::EVENTS_PAUSE,
            _ => Span(0),
        };
        Watch {
            end: sources.iter().filter_map(end).max().map_or(case.now(), |end| end.min(case.now())),
            now: case.now(),
            shortest_proof: sources.iter().map(shortest_proof).min().unwrap_or_default(),
        }
    }

    /// What it means that a fault, which can go unreported for `pause`, was last seen at `last`. It is resolved only
    /// if the watch went on in silence: a log that merely ends leaves it unknown.
    pub fn judge(self, last: Time, pause: Span) -> Status {
        match self.end - last {
            silence if silence > pause.max(self.shortest_proof) => Status::Resolved,
            silence if silence <= pause && self.now - self.end <= STALE_AFTER => Status::Active,
            _ => Status::Unknown,
        }
    }
}

impl Status {
    pub fn is_over(self) -> bool {
        self == Status::Resolved
    }
}
