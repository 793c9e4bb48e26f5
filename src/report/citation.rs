//! Turns places into citations that can be checked by hand, and short citations back into files.

use foldhash::HashMap;
use itertools::Itertools;

use super::model::Evidence;
use super::secrets::mask_secrets;
use crate::case::{Case, FileId, Place};
use crate::layout::{Format, Origin, Run, source};

const LONGEST_EXCERPT: usize = 600;
/// How much of a long line is shown from its start, where the time and the logger are.
const LINE_START: usize = 90;

pub struct Citer<'a> {
    case: &'a Case,
    /// Names such as `kcm/master-1`, for the logs that are cited most. Only those that fit one file are used.
    nicknames: HashMap<String, Vec<FileId>>,
    /// Every file, sorted by its path from the end.
    by_ending: Vec<(Vec<&'a str>, FileId)>,
}

fn parts_from_end(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit(['/', '!'])
}

/// A node's name from its role on, such as `master-1`.
pub fn short_node_name(node: &str) -> Option<&str> {
    let host = node.split('.').next().filter(|host| !host.is_empty())?;
    let role = ["master-", "worker-", "control-plane"].iter().find_map(|role| host.rfind(role));
    Some(&host[role.unwrap_or(0)..])
}

fn nickname(origin: &Origin) -> Option<String> {
    let log = match origin.source.as_str() {
        source::CONTROLLER_MANAGER => "kcm",
        source::API_SERVER => "apiserver",
        source::SCHEDULER => "scheduler",
        log @ (source::ETCD | source::KUBELET | source::AUDIT) => log,
        _ => return None,
    };
    let node = short_node_name(&origin.node)?;
    match origin.run {
        Run::Current => Some(format!("{log}/{node}")),
        Run::Previous if origin.pod.is_empty() => Some(format!("{log}/{node}/termination")),
        Run::Previous => Some(format!("{log}/{node}/previous")),
        Run::Rotated(_) => None,
    }
}

impl<'a> Citer<'a> {
    pub fn new(case: &'a Case) -> Citer<'a> {
        let mut nicknames = HashMap::<String, Vec<FileId>>::default();
        for (file, member) in case.whole_files().filter(|(_, member)| member.size() > 0) {
            nickname(&member.origin).into_iter().for_each(|name| nicknames.entry(name).or_default().push(file));
        }
        let ending = |file: FileId, path| (parts_from_end(path).chain([&*case.index_of(file).input]).collect(), file);
        Citer {
            case,
            nicknames,
            by_ending: case.whole_files().map(|(file, member)| ending(file, &member.path)).sorted_unstable().collect(),
        }
    }

    pub fn cite(&self, place: Place) -> Evidence {
        let (member, line) = (self.case.member(place.file), self.case.line(place));
        // Before the cut, which could part a secret from the key that gives it away.
        let line = mask_secrets(&line);
        let text = if member.origin.format == Format::Audit { audit_excerpt(&line) } else { None };
        Evidence {
            input: self.case.index_of(place.file).input.clone(),
            path: member.path.clone(),
            line: place.line,
            text: text.unwrap_or_else(|| excerpt(line.trim_end(), place.column as usize)),
            short: format!("{}:{}", self.short_name(place.file), place.line),
        }
    }

    /// A nickname, or the shortest end of the path that no other file shares.
    pub fn short_name(&self, file: FileId) -> String {
        let file = self.case.whole_file(file);
        let member = self.case.member(file);
        if let Some(name) =
            nickname(&member.origin).filter(|name| self.nicknames.get(name).is_some_and(|files| *files == [file]))
        {
            return name;
        }
        let parts = parts_from_end(&member.path).chain([&*self.case.index_of(file).input]).collect_vec();
        let position = self.by_ending.partition_point(|(other, id)| (other, *id) < (&parts, file));
        let neighbours = [position.wrapping_sub(1), position + 1].into_iter().filter_map(|at| self.by_ending.get(at));
        let shared = neighbours
            .map(|(other, _)| other.iter().zip(&parts).take_while(|(a, b)| a == b).count())
            .max()
            .unwrap_or(0);
        parts.iter().take(shared + 1).rev().join("/")
    }

    /// The files that a whole path, a nickname or the end of a path can mean.
    pub fn find(&self, name: &str) -> Vec<FileId> {
        let parts = parts_from_end(name.trim_start_matches(['…', '/'])).collect_vec();
        let from_first = &self.by_ending[self.by_ending.partition_point(|(other, _)| *other < parts)..];
        let ending_so =
            from_first.iter().take_while(|(other, _)| other.starts_with(&parts)).map(|(_, file)| *file).collect_vec();
        let exact = ending_so.iter().copied().filter(|file| self.case.member(*file).path == name).collect_vec();
        [exact, self.nicknames.get(name).cloned().unwrap_or_default(), ending_so]
            .into_iter()
            .find(|files| !files.is_empty())
            .unwrap_or_default()
    }
}

fn slice(line: &str, from: usize, to: usize) -> &str {
    &line[line.floor_char_boundary(from)..line.floor_char_boundary(to)]
}

/// The line, or its start and the part around `column`.
fn excerpt(line: &str, column: usize) -> String {
    let from = column.min(line.len()).saturating_sub(LINE_START);
    let (start, from) = if from > LINE_START && line.len() > LONGEST_EXCERPT {
        (format!("{}…", slice(line, 0, LINE_START)), from)
    } else {
        (String::new(), 0)
    };
    let to = from + LONGEST_EXCERPT;
    format!("{start}{}{}", slice(line, from, to), if to < line.len() { "…" } else { "" }).trim_start().to_owned()
}

/// Who asked for what, the answer and the time. The rest of an audit record is long and says little.
fn audit_excerpt(line: &str) -> Option<String> {
    let telling =
        regex::regex!(r#""(?:requestURI|verb|username|message|stageTimestamp)": ?"(?:[^"\\]|\\.)*"|"code": ?[0-9]+"#);
    let parts = telling.find_iter(line).map(|part| part.as_str()).unique_by(|part| part.split(':').next());
    let text = parts.map(|part| slice(part, 0, LONGEST_EXCERPT)).join("…");
    (!text.is_empty()).then(|| format!("…{text}…"))
}
