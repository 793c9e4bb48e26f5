//! Who wrote a log's line, and what they wrote around it.

use regex::regex;

use super::text::TextLine;
use super::{Case, ObjectRef, Place, Signal};
use crate::layout::{Format, Run, source};
use crate::parse::{colour, record};
use crate::time::{Span, Time};

/// A container, or a program on a host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Writer {
    pub source: String,
    pub pod: Option<ObjectRef>,
    pub container: String,
    /// Empty if unknown.
    pub node: String,
    pub run: Run,
}

impl Case {
    pub fn writer_at(&self, place: Place) -> Writer {
        let origin = &self.member(place.file).origin;
        let written = if origin.format == Format::Journal { self.line(place) } else { String::new() };
        let line = record::peel(written.as_bytes(), origin.format);
        let is_mixed = origin.source == source::JOURNAL && !line.host.is_empty();
        Writer {
            source: if is_mixed { source::of_program(line.program()) } else { &origin.source }.to_owned(),
            pod: (!origin.pod.is_empty()).then(|| ObjectRef::pod(&origin.namespace, &origin.pod)),
            container: origin.container.clone(),
            node: self.node_of(origin, &String::from_utf8_lossy(&line.host)).to_owned(),
            run: origin.run,
        }
    }

    /// Of the `count` lines of a journal before a signal, those of the same host, each with its program's source.
    pub fn journal_before(&self, signal: Signal, count: u32) -> Vec<(String, TextLine)> {
        let (Place { file, line: end, .. }, mut lines) = (signal.place, Vec::new());
        let format = self.member(file).origin.format;
        self.each_line(file, end.saturating_sub(count).max(1), |number, raw| {
            let plain = colour::strip(raw);
            let line = record::peel(&plain, format);
            if number < end && *line.host == *signal.get("@host").as_bytes() {
                let (place, at) = (Place { file, line: number, column: 0 }, self.clock.resolve(file, line.stamp()));
                let text = TextLine { place, at, level: line.level(), message: line.message() };
                lines.push((source::of_program(line.program()).to_owned(), text));
            }
            number < end
        });
        lines
    }

    /// How long before the last line of `dmesg`'s output a line was written. Its clock is not the cluster's, so this
    /// is all that can be said: the line is at least that old at the gather.
    pub fn age_in_dmesg(&self, place: Place) -> Option<Span> {
        let last_piece = self.member(place.file).pieces.last()?;
        let mut last = None;
        self.each_line(place.file, last_piece.first_line.max(place.line), |_, line| {
            last = dmesg_time(&String::from_utf8_lossy(line)).or(last);
            true
        });
        Some(last? - dmesg_time(&self.line(place))?)
    }
}

/// The seconds since the boot, or the host's local time. Either serves only for differences.
fn dmesg_time(line: &str) -> Option<Time> {
    let stamp = regex!(r"^\[ *([^\]]{8,24})\]").captures(line)?.get(1)?.as_str();
    if let Ok(seconds) = stamp.parse::<f64>() {
        return Some(Time(Span::from_seconds(seconds).0));
    }
    let local = jiff::civil::DateTime::strptime("%a %b %e %T %Y", stamp).ok()?;
    Time::parse(&format!("{local}Z"))
}
