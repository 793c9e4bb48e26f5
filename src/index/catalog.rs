//! What an index knows of its input. Times are as written: the case's clock adds years and zones.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::store::{FrameId, Section};
use crate::layout::Origin;
use crate::parse::object::{EventFields, Header, Listed};
use crate::parse::pasted::Printed;
use crate::parse::shared::Shared;
use crate::time::Time;
use crate::time::stamp::Stamp;

#[derive(Serialize, Deserialize)]
pub struct Catalog {
    /// Sorted by path, so that numbers depend on neither threads nor the order in the archive.
    pub members: Vec<Member>,
    pub kinds: Vec<KindTable>,
    pub events: Section<EventFields>,
    pub damage: Vec<Damage>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Member {
    pub path: String,
    pub origin: Origin,
    pub pieces: Vec<Piece>,
    /// What a log covers. A merged journal has one for each host and program.
    pub spans: Vec<LogSpan>,
    /// The kinds of which this file is a whole list.
    pub lists: Vec<Listed>,
    /// For a terminal session.
    pub printed: Option<Printed>,
    pub objects: u32,
    /// The latest time that its objects mention.
    pub latest: Option<Time>,
}

/// A run of whole lines of one member, within one block.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Piece {
    pub frame: FrameId,
    pub offset: u32,
    pub length: u32,
    pub first_line: u32,
    /// The times of its first and last timed lines.
    pub first: Stamp,
    pub last: Stamp,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LogSpan {
    /// Empty unless the lines name their host or have sources of their own.
    pub host: String,
    pub source: String,
    pub first: Stamp,
    pub last: Stamp,
}

#[derive(Serialize, Deserialize)]
pub struct KindTable {
    pub group: String,
    pub kind: String,
    /// Whether any of its objects is from outside an older snapshot.
    pub has_current: bool,
    /// Every copy of every object, by namespace and name.
    pub headers: Section<Header>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Damage {
    /// Empty for the input as a whole.
    pub path: String,
    pub problem: String,
}

#[derive(Serialize, Deserialize)]
pub struct SignalCatalog {
    pub hits: BTreeMap<String, Section<Hit>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Hit {
    pub member: u32,
    pub line: u32,
    pub column: u32,
    pub stamp: Stamp,
    /// More than one where this hit stands for others that were not kept.
    pub count: u32,
    pub others: Option<Box<Others>>,
    /// The same for two copies of one line.
    pub fingerprint: u32,
    pub fields: Shared,
}

/// Where the lines lie that a hit stands for. None is earlier than the hit itself.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Others {
    pub first_line: u32,
    pub last_line: u32,
    pub until: Stamp,
}

impl Hit {
    /// The lines and the time that it covers, itself included.
    pub fn reach(&self) -> Others {
        let own = Others { first_line: self.line, last_line: self.line, until: self.stamp };
        self.others.as_deref().copied().unwrap_or(own)
    }

    /// Makes it stand for one more line.
    pub fn absorb(&mut self, other: &Hit) {
        let (count, reach) = (self.count + other.count, self.reach().join(other.reach()));
        if other.stamp < self.stamp {
            (self.stamp, self.line, self.fingerprint) = (other.stamp, other.line, other.fingerprint);
        }
        self.count = count;
        **self.others.get_or_insert_with(|| Box::new(reach)) = reach;
    }
}

impl Others {
    pub fn join(self, other: Others) -> Others {
        let (first_line, last_line) = (self.first_line.min(other.first_line), self.last_line.max(other.last_line));
        Others { first_line, last_line, until: self.until.max(other.until) }
    }
}

impl Member {
    pub fn size(&self) -> u64 {
        self.pieces.iter().map(|piece| u64::from(piece.length)).sum()
    }

    /// The index of the piece that holds a line.
    pub fn piece_with(&self, line: u32) -> usize {
        self.pieces.partition_point(|piece| piece.first_line <= line).saturating_sub(1)
    }
}

impl Piece {
    pub fn within<'a>(&self, block: &'a [u8]) -> &'a [u8] {
        block.get(self.offset as usize..(self.offset + self.length) as usize).unwrap_or_default()
    }
}
