//! `logs`: the logs of containers and nodes, each joined from its files, and several merged by time.

mod select;

use std::io::Write;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde_json::json;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::View;
use super::files::source_named;
use super::lines::{self, LineClock};
use super::order::{Copies, Row, read_by_time};
use super::search::{self, Part};
use crate::case::FileId;
use crate::cluster::selector::Selector;
use crate::layout::{Format, source};
use crate::parse::colour;
use crate::parse::record::{self, Level, Line};
use crate::time::Time;
use crate::wording::printable;

pub struct Logs {
    /// `POD`, `POD CONTAINER` or `KIND/NAME`.
    pub words: Vec<String>,
    pub namespace: Option<String>,
    pub labels: Selector,
    pub container: Option<String>,
    pub all_containers: bool,
    pub previous: bool,
    pub units: Vec<String>,
    pub level: Level,
    /// For each log.
    pub tail: Option<usize>,
    pub timestamps: bool,
    pub prefix: bool,
    pub full_lines: bool,
    pub json: bool,
    pub cite: bool,
}

/// One run of a container, or a node's journals.
struct Log {
    name: String,
    /// In order, each with the time up to which earlier files have told the same.
    files: Vec<(FileId, Option<Time>)>,
    /// Set for a node. Its files may hold other nodes' lines, and run side by side.
    node: Option<String>,
}

struct Message {
    log: usize,
    /// With the envelope of a journal, and without that of the kubelet or the CRI.
    text: String,
    /// Whether the kubelet or the CRI had put a time before it.
    was_stamped: bool,
    level: Level,
    fingerprint: u64,
}

impl Logs {
    pub fn run(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let logs = self.select(view)?;
        let (mut copies, mut is_empty) = (Copies::default(), true);
        let mut write = |row: Row<Message>| {
            let log = &logs[row.content.log];
            if log.node.is_some() && copies.is_copy(row.at, row.place.file, row.content.fingerprint) {
                return Ok(());
            }
            is_empty = false;
            self.write(view, log, self.prefix || logs.len() > 1, &row, out)
        };
        if let Some(count) = self.tail {
            let tails = (0..logs.len()).map(|number| self.tail(view, &logs, number, count));
            tails.kmerge_by(|a, b| (a.at, a.content.log) < (b.at, b.content.log)).try_for_each(write)?;
        } else {
            self.stream(view, &logs, &mut write)?;
        }
        if is_empty && self.tail != Some(0) {
            (view.note)(&format!("no line of the log matches{}", view.during()));
        }
        Ok(())
    }

    fn stream(&self, view: &View, logs: &[Log], write: &mut dyn FnMut(Row<Message>) -> Result<()>) -> Result<()> {
        let files =
            logs.iter().enumerate().flat_map(|(number, log)| log.files.iter().map(move |file| (file.0, number)));
        let mut logs_in = HashMap::<FileId, Vec<usize>>::default();
        files.clone().for_each(|(file, log)| logs_in.entry(file).or_default().push(log));
        let parts = search::parts(view.case, files.map(|(file, _)| file).unique(), view.window);
        let read = |part: &Part, text: &[u8]| {
            let of_log = |number: &usize| self.read(view, logs, *number, part, text);
            logs_in[&part.file].iter().flat_map(of_log).collect_vec()
        };
        match logs {
            [only] if only.node.is_none() || only.files.len() == 1 => search::read_in_order(
                view.case,
                &parts,
                |_| true,
                read,
                |_, rows| rows.into_iter().try_for_each(&mut *write),
            ),
            _ => read_by_time(view.case, parts, |_| true, read, write),
        }
    }

    /// Reads pieces from the end, and only as many as it takes.
    fn tail(&self, view: &View, logs: &[Log], number: usize, count: usize) -> Vec<Row<Message>> {
        let (case, log) = (view.case, &logs[number]);
        let end_of = |(file, _): &(FileId, _)| {
            let parts = search::parts(case, [*file], view.window).into_iter().rev();
            let read = |part: Part| {
                case.index_of(*file).with_text(part.piece, |text| self.read(view, logs, number, &part, text))
            };
            let mut rows = parts.flat_map(|part| read(part).into_iter().rev()).take(count).collect_vec();
            rows.reverse();
            rows
        };
        let mut rows = log.files.iter().flat_map(end_of).collect_vec();
        if log.node.is_some() {
            let mut copies = Copies::default();
            rows.sort_by_key(|row| row.at);
            rows.retain(|row| !copies.is_copy(row.at, row.place.file, row.content.fingerprint));
        }
        rows.split_off(rows.len().saturating_sub(count))
    }

    fn read(&self, view: &View, logs: &[Log], number: usize, part: &Part, text: &[u8]) -> Vec<Row<Message>> {
        let (log, format) = (&logs[number], part.member.origin.format);
        let told_until = log.files.iter().find(|(file, _)| *file == part.file).and_then(|(_, until)| *until);
        let text = colour::strip(text);
        let (mut clock, mut absorbed) = (LineClock::new(view.case, part, &text), HashSet::default());
        let (mut rows, mut level) = (Vec::new(), Level::Info);
        for raw in lines::all(part, &text).filter(|raw| !raw.text.starts_with(b"-- ") || format != Format::Journal) {
            let mut line = record::peel(raw.text, format);
            if absorbed.remove(&raw.place.line) || !self.is_from_node(view, log, part, &line) {
                continue;
            }
            let envelope =
                raw.text.strip_suffix(&*line.payload).filter(|_| format != Format::Journal).unwrap_or_default();
            // The CRI cuts long lines, and marks all chunks but the last.
            if envelope.ends_with(b" P ") {
                let following = crate::parse::lines(&text[raw.offset..]).skip(1).map(|(_, line)| line);
                absorbed
                    .extend(line.join(following, format).into_iter().map(|index| raw.place.line + 1 + index as u32));
            }
            if !line.payload.first().is_none_or(u8::is_ascii_whitespace) {
                level = line.level();
            }
            let at = clock.at(raw);
            if level >= self.level && view.includes(at) && (told_until.is_none() || at > told_until) {
                let message = Message {
                    log: number,
                    text: shown(view, format, raw.text, &line, at),
                    was_stamped: envelope.iter().any(|byte| *byte != 0),
                    level,
                    fingerprint: xxh3_64_with_seed(line.payload.trim_ascii(), xxh3_64(log.name.as_bytes())),
                };
                rows.push(Row { at, place: raw.place, content: message });
            }
        }
        rows
    }

    fn is_from_node(&self, view: &View, log: &Log, part: &Part, line: &Line) -> bool {
        let (Some(node), origin) = (&log.node, &part.member.origin) else { return true };
        let is_of_unit = |unit: &String| source_named(unit) == source::of_program(line.program());
        view.case.node_of(origin, &String::from_utf8_lossy(&line.host)) == node
            && (origin.source != source::JOURNAL || self.units.is_empty() || self.units.iter().any(is_of_unit))
    }

    fn write(&self, view: &View, log: &Log, is_prefixed: bool, row: &Row<Message>, out: &mut dyn Write) -> Result<()> {
        let message = &row.content;
        if self.json {
            let level = format!("{:?}", message.level).to_lowercase();
            return view.write_json(
                out,
                row.at,
                row.place,
                json!({"log": log.name, "level": level, "text": message.text}),
            );
        }
        let mut start = String::new();
        if self.cite {
            start += &format!("{}: ", view.citation(row.place));
        }
        if is_prefixed {
            start += &format!("[{}] ", printable(&log.name));
        }
        if let Some(at) = row.at.filter(|_| self.timestamps && message.was_stamped) {
            start += &view.format(at, "%FT%T%.6f%:z ").replace("+00:00", "Z");
        }
        Ok(message
            .text
            .split('\n')
            .try_for_each(|text| writeln!(out, "{start}{}", lines::fitted(text, 0, self.full_lines)))?)
    }
}

fn shown(view: &View, format: Format, raw: &[u8], line: &Line, at: Option<Time>) -> String {
    let payload = String::from_utf8_lossy(&line.payload);
    let is_rewritten = raw.starts_with(b"{") || view.zone != jiff::tz::TimeZone::UTC;
    match at.filter(|_| is_rewritten && !line.host.is_empty()) {
        _ if format != Format::Journal => payload.into_owned(),
        Some(at) => {
            let (time, host) = (view.format(at, "%b %d %T%.6f"), String::from_utf8_lossy(&line.host));
            format!("{time} {host} {}: {payload}", line.program())
        }
        None => String::from_utf8_lossy(raw).into_owned(),
    }
}
