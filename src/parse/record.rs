//! Log lines: an envelope (kubelet prefix, CRI, journal) around a payload (klog, JSON, logrus, e2e output).

use std::borrow::Cow;
use std::collections::HashMap;

use memchr::{memchr, memmem};
use serde::Deserialize;

use super::{klog, lines};
use crate::parse::Format;
use crate::time::Time;
use crate::time::stamp::{self, Stamp};

/// How far to look for the rest of a record. In a merged journal other hosts' lines lie in between.
const MOST_JOINED_LINES: usize = 2000;
/// A block grows to this size for the sake of one record.
const LARGEST_JOINED_RECORD: usize = 4 << 20;
/// From 1979 to 2920.
const PLAUSIBLE_MICROS: std::ops::Range<i64> = 300_000_000_000_000..30_000_000_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Info,
    Warning,
    Error,
    Fatal,
}

/// One physical line with its envelope taken off. Its time is parsed only when asked for.
#[derive(Clone, Debug, Default)]
pub struct Line<'a> {
    envelope_time: &'a [u8],
    journal_time: Option<Time>,
    /// A journal's host. Empty in other logs.
    pub host: Cow<'a, [u8]>,
    /// A journal's `program[pid]`, the CRI's stream, or the container that `oc logs --prefix` names.
    writer: Cow<'a, [u8]>,
    /// The CRI cut the line, and the stream's next line carries on.
    partial: bool,
    pub payload: Cow<'a, [u8]>,
    is_test: bool,
}

pub fn peel(line: &[u8], format: Format) -> Line<'_> {
    // A node that lost power leaves a run of NULs where its last writes should be.
    let line = &line[line.iter().take_while(|&&byte| byte == 0).count()..];
    if line.first() == Some(&b'[')
        && let Some(peeled) = pod_prefix(line, format)
    {
        return peeled;
    }
    let peeled = match format {
        Format::Journal if line.starts_with(b"{") => json_journal(line),
        Format::Journal => text_journal(line),
        _ => container_prefix(line),
    };
    Line {
        is_test: format == Format::TestLog,
        ..peeled.unwrap_or_else(|| Line { payload: line.into(), ..Line::default() })
    }
}

/// `oc logs --prefix` writes `[pod/NAME/CONTAINER] ` before each line.
#[cold]
fn pod_prefix(line: &[u8], format: Format) -> Option<Line<'_>> {
    let (container, rest) = split_word(line.strip_prefix(b"[pod/").filter(|_| format != Format::Journal)?);
    let writer = container.strip_suffix(b"]")?.into();
    let peeled = container_prefix(rest).unwrap_or_else(|| Line { payload: rest.into(), ..Line::default() });
    Some(Line { writer, is_test: format == Format::TestLog, ..peeled })
}

fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    memchr(b' ', text).map_or((text, &[]), |space| (&text[..space], &text[space + 1..]))
}

fn starts_with_iso_time(line: &[u8]) -> bool {
    matches!(line, [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', ..])
}

fn container_prefix(line: &[u8]) -> Option<Line<'_>> {
    let (time, rest) = starts_with_iso_time(line).then(|| split_word(line))?;
    let mut peeled = Line { envelope_time: time, payload: rest.into(), ..Line::default() };
    if let [b's', b't', b'd', _, _, _, b' ', flag @ (b'F' | b'P'), after @ ..] = rest {
        peeled.writer = rest[..6].into();
        peeled.partial = *flag == b'P';
        peeled.payload = after.get(1..).unwrap_or_default().into();
    }
    Some(peeled)
}

fn text_journal(line: &[u8]) -> Option<Line<'_>> {
    let time_length = match line {
        [b'A'..=b'S', _, _, b' ', _, _, b' ', _, _, b':', _, _, b':', ..] => 13 + memchr(b' ', &line[13..])?,
        _ if starts_with_iso_time(line) => memchr(b' ', line)?,
        _ => match other_time_length(line) {
            Some(length) => length,
            None => return node_prefix(line),
        },
    };
    let (host, rest) = split_word(&line[time_length + 1..]);
    let (writer, payload) = split_word(rest);
    let (time, writer) = (&line[..time_length], writer.strip_suffix(b":")?);
    (!time.ends_with(b":")).then(|| Line {
        envelope_time: time,
        host: host.into(),
        writer: writer.into(),
        payload: payload.into(),
        ..Line::default()
    })
}

/// `-o short-full`, `short-unix` and `short-monotonic`, and the usual form with the month in another language.
#[cold]
fn other_time_length(line: &[u8]) -> Option<usize> {
    let time = regex::bytes::regex!(
        r"(?-u)\A(?:\S+ \d{4}-\d\d-\d\d [\d:]{8} \S+|\d{10}\.\d{6}|\[ *\d+\.\d{6}\]| ?\S{2,12} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)?) "
    );
    time.find(line).map(|found| found.end() - 1)
}

/// `oc adm node-logs --path` puts the node's name before each line of a file.
fn node_prefix(line: &[u8]) -> Option<Line<'_>> {
    let (host, payload) = split_word(line);
    let is_name = !host.is_empty() && host.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
    (is_name && payload_stamp(payload).is_some()).then(|| Line {
        host: host.into(),
        payload: payload.into(),
        ..Line::default()
    })
}

fn json_journal(line: &[u8]) -> Option<Line<'_>> {
    /// journald writes a message that is not valid text as an array of bytes.
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Message {
        Text(String),
        Bytes(Vec<u8>),
    }
    #[derive(Deserialize)]
    struct Entry<'a> {
        #[serde(rename = "__REALTIME_TIMESTAMP")]
        micros: &'a str,
        #[serde(rename = "_HOSTNAME", default)]
        host: &'a str,
        #[serde(rename = "SYSLOG_IDENTIFIER", default, borrow)]
        program: Cow<'a, str>,
        #[serde(rename = "MESSAGE")]
        message: Option<Message>,
    }
    let entry: Entry = serde_json::from_slice(line).ok()?;
    let payload = match entry.message {
        Some(Message::Text(text)) => text.into_bytes(),
        Some(Message::Bytes(bytes)) => bytes,
        None => Vec::new(),
    };
    Some(Line {
        journal_time: entry.micros.parse().ok().filter(|micros| PLAUSIBLE_MICROS.contains(micros)).map(Time),
        host: entry.host.as_bytes().into(),
        writer: entry.program.into_owned().into_bytes().into(),
        payload: payload.into(),
        ..Line::default()
    })
}

/// The time that a payload states itself.
pub fn payload_stamp(payload: &[u8]) -> Option<Stamp> {
    let text = payload.trim_ascii_start();
    let after = |mark: &[u8]| memmem::find(text, mark).map(|at| &text[at + mark.len()..]);
    let parsed = match text {
        [b'{', ..] => {
            let value =
                [&b"\"ts\":"[..], b"\"time\":", b"timestamp\":", b"\"epochSecond\":"].into_iter().find_map(after)?;
            let value = value.trim_ascii_start();
            return stamp::iso(value.get(1..)?).map(|(stamp, _)| stamp).or_else(|| epoch(value));
        }
        [b't', b'i', b'm', b'e', b'=', b'"', rest @ ..] => stamp::iso(rest),
        _ => stamp::klog(text).or_else(|| stamp::iso(text)).or_else(|| stamp::month_first(text)),
    };
    parsed.map(|(stamp, _)| stamp)
}

/// zap writes seconds since the epoch, and klog's JSON milliseconds.
fn epoch(text: &[u8]) -> Option<Stamp> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    let value: f64 = str::from_utf8(&text[..digits]).ok()?.parse().ok()?;
    let micros = if value > 1e11 { value * 1e3 } else { value * 1e6 };
    Some(micros as i64).filter(|micros| PLAUSIBLE_MICROS.contains(micros)).map(|micros| Stamp::Utc(Time(micros)))
}

/// openshift-tests ends a test with `failed: (4.2s) 2024-03-05T14:02:11 "name"`, always in UTC.
fn test_result_stamp(line: &[u8]) -> Option<Stamp> {
    let (word, rest) = split_word(line);
    matches!(word, b"passed:" | b"failed:" | b"skipped:" | b"flaked:").then_some(())?;
    stamp::iso(split_word(rest).1)?.0.as_written().map(Stamp::Utc)
}

impl Line<'_> {
    /// The envelope's time if there is one: it has the year and zone that klog lacks.
    pub fn stamp(&self) -> Stamp {
        let of_test = || test_result_stamp(&self.payload).or_else(|| stamp::ginkgo_suffix(&self.payload));
        let stamp = self.journal_time.map(Stamp::Utc).or_else(|| self.envelope_stamp());
        stamp.or_else(|| payload_stamp(&self.payload)).or_else(|| self.is_test.then(of_test)?).unwrap_or_default()
    }

    fn envelope_stamp(&self) -> Option<Stamp> {
        let time = Some(self.envelope_time).filter(|time| !time.is_empty())?;
        let after_weekday = || stamp::iso(split_word(time).1);
        let parsed = stamp::iso(time).or_else(|| stamp::month_first(time)).or_else(after_weekday);
        parsed.map(|(stamp, _)| stamp).or_else(|| epoch(time))
    }

    /// The envelope's time, if it is in a form that is not read.
    pub fn unread_time(&self) -> Option<&[u8]> {
        Some(self.envelope_time).filter(|time| !time.is_empty() && self.envelope_stamp().is_none())
    }

    pub fn is_timed(&self) -> bool {
        self.stamp().is_some()
    }

    /// The program that wrote a journal line.
    pub fn program(&self) -> &str {
        let name = &self.writer[..self.writer.iter().position(|&byte| byte == b'[').unwrap_or(self.writer.len())];
        str::from_utf8(name).unwrap_or_default()
    }

    pub fn level(&self) -> Level {
        let text: &[u8] = &self.payload;
        let named = |name: &[u8]| match name {
            [b'w' | b'W', b'a' | b'A', ..] => Level::Warning,
            [b'e' | b'E', b'r' | b'R', ..] => Level::Error,
            [b'f' | b'F' | b'p' | b'P', b'a' | b'A', ..] => Level::Fatal,
            _ => Level::Info,
        };
        let head = &text[..text.len().min(80)];
        let after = |mark: &[u8]| head.windows(mark.len()).position(|at| at == mark).map(|at| &text[at + mark.len()..]);
        let lettered = |letter| match letter {
            b'W' => Level::Warning,
            b'E' => Level::Error,
            b'F' | b'C' => Level::Fatal,
            _ => Level::Info,
        };
        match text {
            [letter, b'0' | b'1', _, _, _, b' ', ..] => lettered(*letter),
            [b'{', ..] => after(b"\"level\":\"").map_or(Level::Info, named),
            [b't', b'i', b'm', b'e', b'=', ..] | [b't', b's', b'=', ..] | [b'l', b'e', b'v', ..] => {
                after(b"level=").map_or(Level::Info, named)
            }
            [b'p' | b'f', ..] if text.starts_with(b"panic: ") || text.starts_with(b"fatal error: ") => Level::Fatal,
            [b'2', ..] if text.get(28..31) == Some(b" | ") => lettered(text[27]),
            [b'E', b'R', b'R', b'O', b'R', ..] => Level::Error,
            _ => Level::Info,
        }
    }

    /// Whether later lines belong to this one: the CRI cut it, or klog opened a multi-line value.
    pub fn is_open(&self) -> bool {
        self.partial || self.payload.ends_with(b"=<")
    }

    /// A line inside a multi-line value. journalctl shows its tab as spaces.
    fn is_indented(&self) -> bool {
        self.payload.starts_with(b"\t") || self.payload.starts_with(b"        ")
    }

    /// Appends the lines that continue this one, and returns their indexes among `following`.
    pub fn join<'b>(&mut self, following: impl Iterator<Item = &'b [u8]>, format: Format) -> Vec<usize> {
        let mut joined = Vec::new();
        let mut in_value = !self.partial;
        for (index, text) in following.take(MOST_JOINED_LINES).enumerate() {
            let next = peel(text, format);
            if (&next.host, &next.writer) != (&self.host, &self.writer) {
                continue;
            }
            if !self.partial {
                if !next.is_indented() && !next.payload.starts_with(b" >") {
                    break;
                }
                in_value = next.is_indented();
                self.payload.to_mut().push(b'\n');
            }
            self.payload.to_mut().extend_from_slice(&next.payload);
            self.partial = next.partial;
            joined.push(index);
            if !in_value && !self.is_open() {
                break;
            }
        }
        joined
    }

    /// What was said, without the logger's header. See [`klog::message`].
    pub fn message(&self) -> String {
        klog::message(&self.payload)
    }
}

/// Where to end a block so that no record is split: after the last line that nothing continues.
pub fn last_boundary(text: &[u8], format: Format) -> Option<usize> {
    let last_line_end = memchr::memrchr(b'\n', text)? + 1;
    if !matches!(format, Format::Log | Format::Journal) {
        return Some(last_line_end);
    }
    // Streams and hosts interleave, so a few closed lines in a row are asked for. Most blocks end in such a run.
    const CLOSED_RUN: usize = 4;
    let (mut end, mut candidate, mut closed) = (last_line_end, last_line_end, 0);
    for _ in 0..MOST_JOINED_LINES {
        let Some(start) = memchr::memrchr(b'\n', &text[..end - 1]).map(|newline| newline + 1) else { break };
        let line = lines(&text[start..end]).next().map(|(_, line)| peel(line, format));
        if line.is_some_and(|line| line.is_open() || line.is_indented()) {
            (candidate, closed) = (start, 0);
        } else if closed + 1 == CLOSED_RUN {
            return Some(candidate);
        } else {
            closed += 1;
        }
        end = start;
    }
    match last_end_of_all_records(&text[..last_line_end], format) {
        end if last_line_end - end > LARGEST_JOINED_RECORD => Some(last_line_end),
        0 => None,
        end => Some(end),
    }
}

/// Follows each writer from the start of `text`, and returns the last offset at which none is within a record.
fn last_end_of_all_records(text: &[u8], format: Format) -> usize {
    // For each writer with an open record: whether its last line was partial, and whether it is within a value.
    let mut open = HashMap::new();
    let mut last_end = 0;
    for (offset, raw) in lines(text) {
        if open.is_empty() {
            last_end = offset;
        }
        let line = peel(raw, format);
        let (is_partial, is_indented, opens_value) = (line.partial, line.is_indented(), line.payload.ends_with(b"=<"));
        let writer = (line.host, line.writer);
        let (was_partial, was_in_value) = open.remove(&writer).unwrap_or((false, false));
        let is_in_value = opens_value || was_in_value && (was_partial || is_indented);
        if is_partial || is_in_value {
            open.insert(writer, (is_partial, is_in_value));
        }
    }
    if open.is_empty() { text.len() } else { last_end }
}
