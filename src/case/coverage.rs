//! Which logs span which period, and what could not be read. Not collected is never "healthy".

use std::collections::{BTreeMap, HashSet};

use super::Case;
use crate::archive::ENDS_WITH_ARCHIVE;
use crate::index::{Damage, Member};
use crate::layout::{self, source};
use crate::time::Time;

/// The period that one source's logs span on one node.
#[derive(Clone, Debug)]
pub struct Covered {
    pub source: String,
    /// Empty if unknown.
    pub node: String,
    pub from: Time,
    pub to: Time,
}

/// What may be missing from the case.
#[derive(Default)]
pub(super) struct Gaps {
    /// For each input.
    damage: Vec<Vec<Damage>>,
    sources: HashSet<String>,
    /// An archive or a gather broke off, and any file may be lost.
    is_anywhere: bool,
}

impl Gaps {
    fn note(&mut self, member: &Member) {
        let origin = &member.origin;
        let also: &[&str] = match origin.source.as_str() {
            _ if origin.snapshot => return,
            source::JOURNAL => &[source::KUBELET, source::RUNTIME],
            source::UNKNOWN => &source::CONTROL_PLANE,
            source::OBJECTS if member.path.contains("event") => &[source::EVENTS],
            _ => &[],
        };
        self.sources.extend(also.iter().copied().chain([origin.source.as_str()]).map(str::to_owned));
    }
}

/// A note for each damaged file. Where an archive breaks off, its own note stands for the member that was being read.
fn once_each(damage: &[Damage]) -> Vec<Damage> {
    let with_archive: HashSet<&str> =
        damage.iter().filter(|note| note.problem == ENDS_WITH_ARCHIVE).map(|note| note.path.as_str()).collect();
    let is_told = |path: &str| {
        path.match_indices('!').map(|(end, _)| &path[..end]).chain([path]).any(|path| with_archive.contains(path))
    };
    let by_file = damage.chunk_by(|a, b| a.path == b.path).filter(|notes| !is_told(&notes[0].path));
    let joined = |notes: &[Damage]| {
        let problems: Vec<&str> = notes.iter().map(|note| note.problem.as_str()).collect();
        Damage { path: notes[0].path.clone(), problem: problems.join("; it also ") }
    };
    by_file.map(joined).collect()
}

impl Case {
    /// The spans of the control plane's, the nodes', the audit and the test logs, and of all other containers as `pods`.
    pub fn coverage(&self) -> &[Covered] {
        self.coverage.get_or_init(|| {
            let mut spans = BTreeMap::<(&str, &str), (Time, Time)>::new();
            for (file, member) in self.files().filter(|(_, member)| !member.origin.snapshot) {
                let origin = &member.origin;
                let pieces = || member.pieces.iter().flat_map(|piece| [piece.first, piece.last]);
                for span in &member.spans {
                    let key = match if span.source.is_empty() { &origin.source } else { &span.source } {
                        log if !origin.pod.is_empty()
                            && !source::CONTROL_PLANE.contains(&log.as_str())
                            && log != source::TEST =>
                        {
                            (source::PODS, "")
                        }
                        log if log == source::TEST => (source::TEST, ""),
                        log => (log.as_str(), self.node_of(origin, &span.host)),
                    };
                    // Parallel tests print out of order.
                    let stamps = [span.first, span.last].into_iter().chain(pieces().filter(|_| key.0 == source::TEST));
                    let stamps = stamps.filter(|stamp| !self.clock.is_stray(file, *stamp));
                    for time in stamps.filter_map(|stamp| self.clock.resolve(file, stamp)) {
                        spans
                            .entry(key)
                            .and_modify(|(from, to)| (*from, *to) = (time.min(*from), time.max(*to)))
                            .or_insert((time, time));
                    }
                }
            }
            spans
                .into_iter()
                .map(|((source, node), (from, to))| Covered {
                    source: source.to_owned(),
                    node: node.to_owned(),
                    from,
                    to,
                })
                .collect()
        })
    }

    /// One source's spans, a node each.
    pub fn covered<'a>(&'a self, source: &'a str) -> impl Iterator<Item = &'a Covered> {
        self.coverage().iter().filter(move |covered| covered.source == source)
    }

    /// The time of a log's latest line, which `journalctl -r` prints first.
    pub fn log_end(&self, file: super::FileId) -> Option<Time> {
        let pieces = &self.member(file).pieces;
        self.clock.resolve(file, pieces.last()?.last).max(self.clock.resolve(file, pieces.first()?.first))
    }

    /// The logs of containers and nodes.
    pub fn logs(&self) -> impl Iterator<Item = super::FileId> {
        let is_log = |member: &Member| matches!(member.origin.format, layout::Format::Log | layout::Format::Journal);
        self.files().filter(move |(_, member)| is_log(member)).map(|(file, _)| file)
    }

    pub fn has(&self, source: &str) -> bool {
        self.covered(source).next().is_some()
    }

    /// Whether a part of this source may be missing. A rule must not conclude from the absence of a line then.
    pub fn is_damaged(&self, source: &str) -> bool {
        self.gaps().is_anywhere || self.gaps().sources.contains(source)
    }

    /// What is wrong with one of [`Case::indexes`]. A gather that failed comes first.
    pub fn damage(&self, index: usize) -> &[Damage] {
        &self.gaps().damage[index]
    }

    fn gaps(&self) -> &Gaps {
        self.gaps.get_or_init(|| {
            let mut failures = self.gather_failures();
            let mut gaps = Gaps { is_anywhere: !failures.is_empty(), ..Gaps::default() };
            for (number, index) in self.indexes.iter().enumerate() {
                let (members, damage) = (&index.catalog.members, &index.catalog.damage);
                members.iter().filter(|member| member.origin.is_excerpt).for_each(|member| gaps.note(member));
                for note in damage {
                    match members.binary_search_by(|member| member.path.cmp(&note.path)) {
                        Ok(found) => gaps.note(&members[found]),
                        Err(_) => gaps.is_anywhere |= !layout::is_snapshot(&note.path),
                    }
                }
                gaps.damage.push(failures.remove(&number).into_iter().chain(once_each(damage)).collect());
            }
            gaps
        })
    }
}
