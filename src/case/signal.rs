//! Signals: the log lines that signatures matched, each once, in order of time.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::{Case, FileId, ObjectRef, Place};
use crate::index::Hit;
use crate::layout::{Origin, Run};
use crate::signature::{BUILT_INTO_SCAN, Fields, Signatures};
use crate::time::Time;
use crate::time::stamp::Stamp;

/// A hit's time, index and row.
type Row = (Time, u32, u32);

pub(super) struct Signals(HashMap<String, OnceLock<Vec<Row>>>);

impl Signals {
    pub(super) fn new(signatures: &Signatures) -> Signals {
        let names = signatures.all().iter().map(|signature| signature.name.as_str()).chain(BUILT_INTO_SCAN);
        Signals(names.map(|name| (name.to_owned(), OnceLock::new())).collect())
    }
}

#[derive(Clone, Copy)]
pub struct Signal<'a> {
    pub at: Time,
    pub place: Place,
    case: &'a Case,
    hit: &'a Hit,
}

impl<'a> Signal<'a> {
    /// A captured field. Empty if this wording has none of that name.
    pub fn get(self, field: &str) -> &'a str {
        self.fields().get(field)
    }

    pub fn fields(self) -> Fields<'a> {
        Fields(&self.hit.fields)
    }

    /// How many lines this stands for. Sum it to count: in a flood, one signal sums up the like lines of a period.
    pub fn count(self) -> usize {
        self.hit.count as usize
    }

    /// The time of the last line that it stands for. That line, and the one with the longest duration, are signals too.
    pub fn until(self) -> Time {
        self.case.end_of_hit(self.place.file, self.hit, self.at)
    }

    pub(super) fn fingerprint(self) -> u32 {
        self.hit.fingerprint
    }

    /// False if neither the line nor any line before it has a time. `at` is then only the file's or the gather's.
    pub fn is_timed(self) -> bool {
        self.hit.stamp.is_some()
    }

    pub(super) fn origin(self) -> &'a Origin {
        &self.case.member(self.place.file).origin
    }

    /// The component, container or unit that wrote the line.
    pub fn source(self) -> &'a str {
        Some(self.get("@source")).filter(|source| !source.is_empty()).unwrap_or(&self.origin().source)
    }

    /// The node on which the line was written, or empty.
    pub fn writer_node(self) -> &'a str {
        self.case.node_of(self.origin(), self.get("@host"))
    }

    /// The pod that wrote the line, and its container.
    pub fn writer(self) -> Option<(ObjectRef, &'a str)> {
        let origin = self.origin();
        (!origin.pod.is_empty()).then(|| (ObjectRef::new("Pod", &origin.namespace, &origin.pod), &*origin.container))
    }

    /// Which run of its container wrote the line.
    pub fn run(self) -> Run {
        self.origin().run
    }

    /// The namespace and name of the pod that the line is about, by name, UID or container ID.
    pub fn pod(self) -> Option<(&'a str, &'a str)> {
        match self.get("pod") {
            "" => self.case.pod_with_id(self.get("uid")).or_else(|| self.case.pod_with_id(self.get("container_id"))),
            name => Some((self.get("namespace"), name)),
        }
    }
}

impl Case {
    /// A signature's signals. [`crate::signature::AUDIT`] gives the notable audit records.
    pub fn signals(&self, signature: &str) -> Vec<Signal<'_>> {
        debug_assert!(self.signals.0.contains_key(signature), "no signature is named {signature}");
        let Some(rows) = self.signals.0.get(signature) else { return Vec::new() };
        let hits: Vec<&[Hit]> = self.indexes.iter().map(|index| index.hits(signature)).collect();
        let signal = |&(at, index, row): &Row| self.signal_at(at, index as usize, &hits[index as usize][row as usize]);
        let in_order = || {
            let mut rows = Vec::with_capacity(hits.iter().map(|hits| hits.len()).sum());
            for (index, hits) in hits.iter().enumerate() {
                let row = |(row, hit)| Some((self.signal(index, hit)?.at, index as u32, row));
                rows.extend((0..).zip(*hits).filter_map(row));
            }
            super::copies::once_each(rows, signal)
        };
        rows.get_or_init(in_order).iter().map(signal).collect()
    }

    /// None for a hit in an outdated snapshot.
    pub(super) fn signal<'a>(&'a self, index: usize, hit: &'a Hit) -> Option<Signal<'a>> {
        let at = || self.time_of_hit(self.file_id(index, hit.member), hit);
        (!self.is_outdated(index, hit.member)).then(|| self.signal_at(at(), index, hit))
    }

    fn signal_at<'a>(&'a self, at: Time, index: usize, hit: &'a Hit) -> Signal<'a> {
        let place = Place { file: self.file_id(index, hit.member), line: hit.line, column: hit.column };
        Signal { at, place, case: self, hit }
    }

    /// Forgets the times worked out so far, after the clock has changed.
    pub(super) fn reset_signals(&mut self) {
        self.signals = Signals::new(&self.signatures);
    }

    pub(super) fn time_of_hit(&self, file: FileId, hit: &Hit) -> Time {
        let member = self.member(file);
        let nearest = || {
            let (before, from) = member.pieces.split_at(member.piece_with(hit.line));
            let mut stamps = before.iter().rev().map(|piece| piece.last).chain(from.iter().map(|piece| piece.first));
            stamps.find(|stamp| stamp.is_some()).unwrap_or(Stamp::None)
        };
        self.clock.resolve(file, if hit.stamp.is_some() { hit.stamp } else { nearest() }).unwrap_or(self.now())
    }

    pub(super) fn end_of_hit(&self, file: FileId, hit: &Hit, start: Time) -> Time {
        hit.others.as_ref().and_then(|others| self.clock.resolve(file, others.until)).unwrap_or(start).max(start)
    }
}
