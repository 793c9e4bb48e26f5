//! Signals: the log lines that signatures matched, each once, in order of time.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use memchr::memmem::Finder;

use super::{Case, FileId, ObjectRef, Place};
use crate::index::Hit;
use crate::layout::{Format, Origin, Run};
use crate::signature::{BUILT_INTO_SCAN, Fields, Signatures};
use crate::time::stamp::Stamp;
use crate::time::{Span, Time};

/// Copies of one line can carry the kubelet's, the journal's or the logger's time.
const COPIES_WITHIN: Span = Span::seconds(2);

static WRITER_FIELDS: LazyLock<Finder> = LazyLock::new(|| Finder::new("@host"));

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

    /// How many lines this stands for. Sum it to count: past a cap, hits are kept only as a number.
    pub fn count(self) -> usize {
        self.hit.count as usize
    }

    /// False if neither the line nor any line before it has a time. `at` is then only the file's or the gather's.
    pub fn is_timed(self) -> bool {
        self.hit.stamp.is_some()
    }

    fn origin(self) -> &'a Origin {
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
        let signal = |&(at, index, row): &Row| {
            let hit = &hits[index as usize][row as usize];
            Signal {
                at,
                place: Place { file: self.file_id(index as usize, hit.member), line: hit.line, column: hit.column },
                case: self,
                hit,
            }
        };
        rows.get_or_init(|| self.in_order(&hits)).iter().map(signal).collect()
    }

    /// Forgets the times worked out so far, after the clock has changed.
    pub(super) fn reset_signals(&mut self) {
        self.signals = Signals::new(&self.signatures);
    }

    fn time_of_hit(&self, file: FileId, hit: &Hit) -> Time {
        let member = self.member(file);
        let nearest = || {
            let (before, from) = member.pieces.split_at(member.piece_with(hit.line));
            let mut stamps = before.iter().rev().map(|piece| piece.last).chain(from.iter().map(|piece| piece.first));
            stamps.find(|stamp| stamp.is_some()).unwrap_or(Stamp::None)
        };
        self.clock.resolve(file, if hit.stamp.is_some() { hit.stamp } else { nearest() }).unwrap_or(self.now())
    }

    fn in_order(&self, hits: &[&[Hit]]) -> Vec<Row> {
        let mut rows = Vec::with_capacity(hits.iter().map(|hits| hits.len()).sum());
        for (index, hits) in hits.iter().enumerate() {
            let current = (0..).zip(*hits).filter(|(_, hit)| !self.is_outdated(index, hit.member));
            rows.extend(
                current.map(|(row, hit)| (self.time_of_hit(self.file_id(index, hit.member), hit), index as u32, row)),
            );
        }
        rows.sort();
        let mut seen = HashMap::<(u32, u32), (Time, FileId, u32)>::default();
        rows.retain(|&(at, index, row)| {
            let hit = &hits[index as usize][row as usize];
            let file = self.file_id(index as usize, hit.member);
            // One line can name several pods. The host and source are left out: only some copies state them.
            let own_fields =
                &hit.fields.as_bytes()[..WRITER_FIELDS.find(hit.fields.as_bytes()).unwrap_or(hit.fields.len())];
            let first = seen
                .entry((hit.fingerprint, xxhash_rust::xxh3::xxh3_64(own_fields) as u32))
                .or_insert((at, file, hit.line));
            // Ginkgo prints a test's output a second time in the same file.
            let is_elsewhere =
                first.1 != file || (first.2 != hit.line && self.member(file).origin.format == Format::TestLog);
            let is_copy = is_elsewhere && at - first.0 < COPIES_WITHIN;
            if !is_copy {
                *first = (at, file, hit.line);
            }
            !is_copy
        });
        rows
    }
}
