//! The stored text of members: whole files, single lines, and the end of a container's log.

use super::{Case, FileId, Place};
use crate::layout::{Format, Run};
use crate::parse::record::{self, Level};
use crate::parse::{self, colour};
use crate::time::Time;

/// One run of one container.
#[derive(Clone, Copy)]
pub struct LogFile<'a> {
    case: &'a Case,
    pub file: FileId,
}

/// A log line without its envelope and the logger's header.
#[derive(Clone, Debug)]
pub struct TextLine {
    pub place: Place,
    pub at: Option<Time>,
    pub level: Level,
    pub message: String,
}

impl Case {
    pub fn bytes(&self, file: FileId) -> Vec<u8> {
        let member = self.member(file);
        let mut bytes = Vec::with_capacity(member.size() as usize);
        member
            .pieces
            .iter()
            .for_each(|piece| self.index_of(file).with_text(piece, |text| bytes.extend_from_slice(text)));
        bytes
    }

    /// Calls `visit` with the number and bytes of each line from `first` on, until it returns false.
    pub fn each_line(&self, file: FileId, first: u32, mut visit: impl FnMut(u32, &[u8]) -> bool) {
        let member = self.member(file);
        for piece in member.pieces.iter().skip(member.piece_with(first)) {
            let carries_on = self.index_of(file).with_text(piece, |text| {
                let skipped = first.saturating_sub(piece.first_line) as usize;
                let start = skipped
                    .checked_sub(1)
                    .map_or(Some(0), |last| memchr::memchr_iter(b'\n', text).nth(last).map(|newline| newline + 1));
                let lines = parse::lines(&text[start.unwrap_or(text.len())..]);
                (first.max(piece.first_line)..=u32::MAX).zip(lines).all(|(number, (_, line))| visit(number, line))
            });
            if !carries_on {
                return;
            }
        }
    }

    /// A line as it is written, less colour codes.
    pub fn line(&self, place: Place) -> String {
        let mut text = String::new();
        self.each_line(place.file, place.line, |_, line| {
            text = self.plain_text(place.file, line);
            false
        });
        text
    }

    pub fn plain_text(&self, file: FileId, line: &[u8]) -> String {
        let is_test = self.member(file).origin.format == Format::TestLog;
        String::from_utf8_lossy(&if is_test { colour::strip_all(line) } else { colour::strip(line) }).into_owned()
    }

    /// The log of a container's current or previous run, if it was gathered and has anything in it.
    pub fn container_log(&self, namespace: &str, pod: &str, container: &str, run: Run) -> Option<LogFile<'_>> {
        let logs = self.names.container_logs.get_or_init(|| {
            let mut logs: Vec<FileId> = self
                .files()
                .filter(|(_, member)| !member.origin.pod.is_empty() && member.size() > 0)
                .map(|(file, _)| file)
                .collect();
            logs.sort_by_key(|file| self.log_key(*file));
            logs
        });
        let key = (namespace, pod, container, run);
        let copies = logs[logs.partition_point(|file| self.log_key(*file) < key)..]
            .iter()
            .take_while(|file| self.log_key(**file) == key);
        copies.max_by_key(|file| self.member(**file).size()).map(|file| LogFile { case: self, file: *file })
    }

    fn log_key(&self, file: FileId) -> (&str, &str, &str, Run) {
        let origin = &self.member(file).origin;
        (&origin.namespace, &origin.pod, &origin.container, origin.run)
    }
}

impl LogFile<'_> {
    /// The last `count` lines that are not blank.
    pub fn tail(self, count: usize) -> Vec<TextLine> {
        let (case, file) = (self.case, self.file);
        let mut tail = Vec::new();
        for piece in case.member(file).pieces.iter().rev() {
            case.index_of(file).with_text(piece, |text| {
                let lines: Vec<_> = (piece.first_line..=u32::MAX).zip(parse::lines(text)).collect();
                let read = lines.into_iter().rev().map(|(number, (_, raw))| {
                    let plain = colour::strip(raw);
                    let line = record::peel(&plain, Format::Log);
                    let place = Place { file, line: number, column: 0 };
                    TextLine {
                        place,
                        at: case.clock.resolve(file, line.stamp()),
                        level: line.level(),
                        message: line.message(),
                    }
                });
                let wanted = count - tail.len();
                tail.extend(read.filter(|line| !line.message.is_empty()).take(wanted));
            });
            if tail.len() == count {
                break;
            }
        }
        tail.reverse();
        tail
    }
}
