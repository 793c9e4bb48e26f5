//! The gather itself: when it ended, whether it failed, and whether all inputs are of one cluster.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::{Case, FileId, Kind, kind};
use crate::index::Damage;
use crate::layout::{Format, source};
use crate::parse::object::Header;
use crate::parse::{self, record};
use crate::time::{Span, Time};
use crate::wording::{list, shorten};

/// What `oc adm must-gather` prints when it gives up, most telling first, with what that means and what to do.
const FAILURES: [(&str, &str, &str); 5] = [
    (
        "Disk usage exceeds the volume percentage",
        "was stopped because its volume was too full",
        "with --volume-percentage=90 or --since=12h",
    ),
    ("gather never finished", "did not finish", "with a longer --timeout"),
    ("gather did not start", "did not start", "with --node-name of a healthy node, or use `oc adm inspect`"),
    ("gather output not downloaded", "could not be downloaded", "over a steadier connection"),
    ("Error running must-gather collection", "failed", "once that is fixed, or use `oc adm inspect`"),
];

impl Case {
    /// The files of `file`'s input whose paths start with `folder`. Members are sorted by path.
    pub(super) fn files_under(&self, file: FileId, folder: &str) -> Range<FileId> {
        let (index, members) = (self.index_number(file), &self.index_of(file).catalog.members);
        let start = members.partition_point(|member| *member.path < *folder);
        let end = start + members[start..].partition_point(|member| member.path.starts_with(folder));
        self.file_id(index, start as u32)..self.file_id(index, end as u32)
    }

    /// The files that were gathered along with one that states the time.
    fn gathered_with(&self, file: FileId) -> Range<FileId> {
        self.files_under(file, self.member(file).path.trim_end_matches("timestamp").trim_end_matches("meta/run.log"))
    }

    fn time_files(&self) -> impl Iterator<Item = FileId> {
        self.files().filter(|(_, member)| member.origin.format == Format::GatherTime).map(|(file, _)| file)
    }

    /// Whether `oc` wrote this time file on the user's machine, around the folders that the images filled.
    fn is_outer(&self, outer: FileId) -> bool {
        let is_inner = |file: FileId| {
            let member = self.member(file);
            member.origin.format == Format::GatherTime && member.path != self.member(outer).path
        };
        each(self.gathered_with(outer)).any(is_inner)
    }

    /// The end of the gather, and the files that it gathered.
    ///
    /// A `timestamp` file gets a line at the start and the end of each part. The outer one is by the user's own clock,
    /// which may be wrong. A separate audit gather may be days later, and the objects are as of their own gather.
    pub(super) fn stated_gather(&self) -> Option<(Time, Range<FileId>)> {
        let end_of = |file| self.stated_times(file).into_iter().max();
        let has_objects = |file| each(self.gathered_with(file)).any(|file| self.member(file).objects > 0);
        let ends =
            self.time_files().filter_map(|file| Some((has_objects(file), !self.is_outer(file), end_of(file)?, file)));
        ends.max().map(|(.., end, file)| (end, self.gathered_with(file)))
    }

    /// When the gather began. An object may have been listed then, so its state is not known to have lasted any longer.
    pub fn gather_start(&self) -> Time {
        // An earlier time is another gather's.
        const LONGEST_GATHER: Span = Span::hours(2);
        let starts = self.time_files().filter_map(|file| self.stated_times(file).first().copied());
        starts.filter(|start| self.now() - *start <= LONGEST_GATHER).fold(self.now(), Time::min)
    }

    fn stated_times(&self, file: FileId) -> Vec<Time> {
        parse::lines(&self.bytes(file)).filter_map(|(_, line)| record::peel(line, Format::Log).stamp().utc()).collect()
    }

    /// For each input whose gather failed or was cut short, the file that shows it and why.
    pub(super) fn gather_failures(&self) -> BTreeMap<usize, Damage> {
        let is_transcript = |file: &FileId| {
            let origin = &self.member(*file).origin;
            origin.source == source::GATHER && origin.format == Format::Other
        };
        let transcripts = self.files().map(|(file, _)| file).filter(is_transcript);
        let stated = transcripts.filter_map(|file| Some((stated_failure(&self.bytes(file))?, file))).sorted();
        let implied = self.time_files().filter_map(|file| Some((self.implied_failure(file)?.to_owned(), file)));
        let mut failures = BTreeMap::new();
        for (problem, file) in stated.map(|((_, problem), file)| (problem, file)).chain(implied) {
            failures.entry(self.index_number(file)).or_insert(Damage { path: self.member(file).path.clone(), problem });
        }
        failures
    }

    /// Before 4.16 `oc` kept no transcript, and only the files that it left show what happened.
    fn implied_failure(&self, file: FileId) -> Option<&'static str> {
        let folder = self.member(file).path.strip_suffix("timestamp").filter(|_| self.is_outer(file))?;
        let with_objects =
            each(self.gathered_with(file)).map(|file| self.member(file)).filter(|member| member.objects > 0);
        let is_fallback =
            with_objects.map(|member| member.path[folder.len()..].starts_with("inspect.local.")).all_equal_value();
        if is_fallback.is_ok_and(|all| all) {
            Some(
                "shows that the gather failed: there is only the fallback, `oc adm inspect` of the cluster's operators; ask what `oc` printed, and gather again",
            )
        } else if folder.contains("must-gather.local.") && parse::lines(&self.bytes(file)).count() == 1 {
            Some("has a start and no end, so the gather was interrupted and files may be missing; gather again")
        } else {
            None
        }
    }

    /// Refuses inputs of several clusters: one cluster's logs would seem to explain another's objects.
    pub fn require_one_cluster(&self) -> Result<()> {
        let id = |file, header: &Header| self.document(file).at(header.value).get("spec.clusterID").str().to_owned();
        self.require_one("cluster ID", kind::CLUSTER_VERSION, "version", id)?;
        // Plain Kubernetes has no ID, but this namespace is as old as the cluster.
        self.require_one("kube-system UID", kind::NAMESPACE, "kube-system", |_, header| header.uid.to_string())
    }

    fn require_one(&self, label: &str, kind: Kind, name: &str, id: impl Fn(FileId, &Header) -> String) -> Result<()> {
        let mut clusters = BTreeMap::new();
        for (number, index) in self.indexes.iter().enumerate() {
            let tables =
                index.catalog.kinds.iter().filter(|table| table.kind == kind.name && table.group == kind.group);
            for header in tables.flat_map(|table| index.headers(table)).filter(|header| *header.name == *name) {
                let file = self.file_id(number, header.member);
                if !self.member(file).origin.snapshot {
                    clusters.entry(id(file, header)).or_insert(file);
                }
            }
        }
        clusters.remove("");
        if clusters.len() < 2 {
            return Ok(());
        }
        let is_one_input = clusters.values().map(|file| self.index_number(*file)).all_equal();
        let described = clusters.iter().sorted_by_key(|(_, file)| **file).map(|(id, file)| {
            let (input, path) = (&self.index_of(*file).input, &self.member(*file).path);
            if is_one_input { format!("{id} in {input} ({path})") } else { format!("{id} in {input}") }
        });
        let separately = if is_one_input { "Give each cluster's folder on its own" } else { "Give each on its own" };
        bail!(
            "the inputs are from different clusters, with the {label}s {}. {separately}, or use `mustread batch` for all",
            list(described, 4)
        )
    }
}

pub(super) fn each(files: Range<FileId>) -> impl Iterator<Item = FileId> {
    (files.start.0..files.end.0).map(FileId)
}

/// The rank of the failure that a gather's transcript tells of, and the damage note for it.
fn stated_failure(transcript: &[u8]) -> Option<(usize, String)> {
    FAILURES.iter().enumerate().find_map(|(rank, (mark, what, how))| {
        let from_mark = &transcript[memchr::memmem::find(transcript, mark.as_bytes())?..];
        let mut lines = parse::lines(from_mark).map(|(_, line)| String::from_utf8_lossy(line.trim_ascii()));
        let first = lines.next()?;
        let said = if first.ends_with(':') { lines.next().unwrap_or(first) } else { first };
        Some((rank, format!("says that the gather {what} (\"{}\"); gather again {how}", shorten(&said, 300))))
    })
}
