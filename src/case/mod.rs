//! What is known of one case: objects, Events, signals and coverage of all its inputs, on one clock.
//!
//! Rules see no paths and no formats here. They cite a [`Place`], and the report turns it into a file and a line.
//! Everything is loaded when first asked for, and never with rayon while a `OnceLock` is being filled: a thread that
//! waits for work may pick up a rule that asks for the same lock.

mod clock;
mod copies;
mod coverage;
mod distribution;
pub mod errors;
mod event;
mod excerpt;
mod gather;
mod host_clock;
mod identity;
pub mod kind;
pub mod names;
mod object;
mod objects;
mod signal;
pub mod test_run;
pub mod text;
pub mod writer;
mod zone;

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};

pub use clock::Clock;
pub use coverage::Covered;
pub use event::Event;
pub use excerpt::Excerpt;
pub use kind::Kind;
pub use object::{Condition, Object, ObjectRef};
pub use signal::Signal;

use crate::index::{Index, Member};
use crate::layout::{Format, source};
use crate::limits::Limits;
use crate::parse::document::Document;
use crate::signature::{FieldList, Signatures};
use crate::time::Time;

/// A member of one of the case's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct FileId(u32);

/// A line that can be cited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Place {
    pub file: FileId,
    pub line: u32,
    /// Where to look if the line is too long to show whole.
    pub column: u32,
}

#[derive(Clone, Default)]
pub struct Settings {
    pub limits: Limits,
    /// The zone of the test logs. Without one it is inferred.
    pub test_zone: Option<jiff::tz::TimeZone>,
}

pub struct Case {
    indexes: Vec<Index>,
    /// The [`FileId`] of each index's first member.
    first_files: Vec<u32>,
    signatures: Arc<Signatures>,
    limits: Limits,
    pub clock: Clock,
    documents: Vec<OnceLock<Box<Document>>>,
    objects: objects::Objects,
    events: event::Events,
    signals: signal::Signals,
    names: identity::Names,
    coverage: OnceLock<Vec<Covered>>,
    gaps: OnceLock<coverage::Gaps>,
    plain_runtime: OnceLock<Option<&'static str>>,
    tests: test_run::Cache,
}

impl Case {
    pub fn new(mut indexes: Vec<Index>, signatures: Arc<Signatures>, settings: &Settings) -> Result<Case> {
        // The order of the arguments must not show in the report.
        indexes.sort_by(|a, b| a.input.cmp(&b.input));
        let sizes = || indexes.iter().map(|index| index.catalog.members.len() as u32);
        let first_files = sizes().scan(0, |next, size| Some(std::mem::replace(next, *next + size))).collect();
        let mut case = Case {
            first_files,
            limits: settings.limits,
            clock: Clock::default(),
            documents: (0..sizes().sum()).map(|_| OnceLock::new()).collect(),
            objects: objects::Objects::new(&indexes),
            events: event::Events::default(),
            signals: signal::Signals::new(&signatures),
            names: identity::Names::default(),
            coverage: OnceLock::new(),
            gaps: OnceLock::new(),
            plain_runtime: OnceLock::new(),
            tests: test_run::Cache::default(),
            signatures,
            indexes,
        };
        case.set_clock(settings);
        Ok(case)
    }

    /// Refuses a case in which nothing can be analysed, and names the cause.
    pub fn require_usable(&self) -> Result<()> {
        let Some(first) = self.indexes.first().filter(|_| self.unusable_inputs().count() == self.indexes.len()) else {
            return Ok(());
        };
        match self.damage(0).first() {
            Some(damage) if damage.path.is_empty() || damage.path == first.input => {
                bail!("{}: {}", first.input, damage.problem)
            }
            Some(damage) => bail!("{}: {} {}", first.input, damage.path, damage.problem),
            None if first.catalog.members.iter().all(|member| member.size() == 0) => {
                bail!("{}: is empty; download or gather it again", first.input)
            }
            None => bail!("{}: {UNRECOGNISED}", first.input),
        }
    }

    /// The inputs that hold nothing to analyse.
    pub fn unusable_inputs(&self) -> impl Iterator<Item = &Index> {
        let is_usable = |member: &Member| match member.origin.format {
            Format::Objects => member.objects > 0 || !member.lists.is_empty(),
            Format::Other => member.origin.source == source::GATHER && member.size() > 0,
            Format::GatherTime => false,
            _ => member.size() > 0,
        };
        self.indexes.iter().filter(move |index| !index.catalog.members.iter().any(is_usable))
    }

    /// Fails if an index could not be read back. Commands ask before they print a result.
    pub fn check(&self) -> Result<()> {
        self.indexes.iter().try_for_each(Index::check)
    }

    pub fn indexes(&self) -> &[Index] {
        &self.indexes
    }

    pub fn signatures(&self) -> &Signatures {
        &self.signatures
    }

    /// Reads text that is no log line, such as an Event's or a condition's message, with a signature's wordings.
    pub fn read(&self, signature: &str, text: &str) -> Option<FieldList> {
        self.signatures.read(signature, text)
    }

    /// What a table of errors says of the entry with this `word`.
    pub fn meaning(&self, table: &str, word: &str) -> FieldList {
        self.signatures.named(table).map(|table| table.meaning_of(word)).unwrap_or_default()
    }

    /// The end of the gather, or else the latest time in the case. Every age counts from here.
    pub fn now(&self) -> Time {
        self.clock.now
    }

    pub fn files(&self) -> impl Iterator<Item = (FileId, &Member)> {
        (0..).map(FileId).zip(self.indexes.iter().flat_map(|index| &index.catalog.members))
    }

    fn index_number(&self, file: FileId) -> usize {
        self.first_files.partition_point(|first| *first <= file.0) - 1
    }

    pub fn index_of(&self, file: FileId) -> &Index {
        &self.indexes[self.index_number(file)]
    }

    pub fn member(&self, file: FileId) -> &Member {
        let index = self.index_number(file);
        &self.indexes[index].catalog.members[(file.0 - self.first_files[index]) as usize]
    }

    fn file_id(&self, index: usize, member: u32) -> FileId {
        FileId(self.first_files[index] + member)
    }

    /// A YAML or JSON member, parsed.
    pub fn document(&self, file: FileId) -> &Document {
        self.documents[file.0 as usize]
            .get_or_init(|| Box::new(Document::parse(self.bytes(file), &self.limits).compact()))
    }

    /// The documents of a source that are not API objects, such as [`source::ALERTS`].
    pub fn data(&self, source: &str) -> impl Iterator<Item = (FileId, &Document)> {
        let of_source = self
            .files()
            .filter(move |(_, member)| member.origin.format == Format::Data && member.origin.source == source);
        let mut files: Vec<_> = of_source.map(|(file, member)| (member.origin.snapshot, file)).collect();
        let has_current = files.iter().any(|(snapshot, _)| !snapshot);
        files.retain(|(snapshot, _)| !(has_current && *snapshot));
        files.into_iter().map(|(_, file)| (file, self.document(file)))
    }
}

pub const UNRECOGNISED: &str =
    "holds no Kubernetes objects, cluster logs or test output; give a must-gather, a log or `oc get -o yaml` output";
