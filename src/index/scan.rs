//! Reads one piece of a log once: signals for all signatures, error templates, and the time that it covers.

use std::collections::VecDeque;

use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::catalog::{Hit, LogSpan};
use super::harvest::Sink;
use super::series::Limit;
use crate::layout::{Format, Origin, source};
use crate::parse::record::{self, Level, Line};
use crate::parse::shared::Shared;
use crate::parse::{self, audit, colour, klog, template};
use crate::signature::{BUILT_INTO_SCAN, FieldList, Signatures};
use crate::time::Span;
use crate::time::stamp::Stamp;

/// For one object in one file, unless the signature says otherwise. The periods keep a hundred episodes apart.
const PER_OBJECT: Limit = Limit { single: 100, periods: 128 };
/// Hits that name no object feed percentiles and episodes, which need more of them.
const PER_FILE: Limit = Limit { single: 20_000, periods: 4096 };
/// For one audit target or one template of errors, of which there are very many.
const PER_TARGET: Limit = Limit { single: 60, periods: 16 };
/// A program that logs one call from two places does so at once.
const ECHOES_WITHIN: Span = Span(1000);
/// Positions in [`BUILT_INTO_SCAN`].
const AUDIT: usize = 0;
const ERROR_LINE: usize = 1;
const ERROR_RATE: usize = 2;

#[derive(Default)]
pub struct Covered {
    pub first: Stamp,
    pub last: Stamp,
    pub spans: Vec<LogSpan>,
}

pub fn log(
    text: &[u8],
    member: u32,
    origin: &Origin,
    first_line: u32,
    signatures: &Signatures,
    hits: &mut impl Sink,
) -> Covered {
    let text = if origin.format == Format::TestLog { colour::strip_pasted(text) } else { colour::strip(text) };
    let stamp_of = |line: &[u8]| match origin.format {
        Format::Audit => audit::stamp(line),
        format => record::peel(line, format).stamp(),
    };
    let first = parse::lines(&text).map(|(_, line)| stamp_of(line)).find(|stamp| stamp.is_some()).unwrap_or_default();
    let last = text.rsplit(|&byte| byte == b'\n').map(stamp_of).find(|stamp| stamp.is_some()).unwrap_or_default();
    let mut scan = Scan {
        member,
        origin,
        signatures,
        hits,
        errors: HashMap::default(),
        writers: Vec::new(),
        latest_writer: 0,
        latest_calls: HashMap::default(),
    };
    if origin.format == Format::Audit {
        scan.audit(&text, first_line);
    } else {
        scan.lines(&text, first_line);
    }
    let mut spans = scan.finish();
    if spans.is_empty() && first.is_some() {
        spans.push(LogSpan { first, last, ..LogSpan::default() });
    }
    Covered { first, last, spans }
}

struct Scan<'a, S> {
    member: u32,
    origin: &'a Origin,
    signatures: &'a Signatures,
    hits: &'a mut S,
    /// Error lines, folded by signal, group and minute.
    errors: HashMap<(usize, u64, i64), Hit>,
    writers: Vec<LogSpan>,
    latest_writer: usize,
    latest_calls: HashMap<usize, Call>,
}

impl<S: Sink> Scan<'_, S> {
    fn lines(&mut self, text: &[u8], first_line: u32) {
        let (format, matcher) = (self.origin.format, self.signatures.matcher(&self.origin.source));
        let (mut in_text, mut in_line) = (Vec::new(), Vec::new());
        matcher.literals.find(text, &mut in_text);
        let mut in_text = in_text.as_slice();
        let mut absorbed = VecDeque::new();
        let mut last_of_writer: Vec<&[u8]> = Vec::new();
        let mut timed = LatestTime::default();
        let mut lines = parse::lines(text);
        let mut next_number = first_line;
        while let Some((offset, raw)) = lines.next() {
            let number = next_number;
            next_number = number.saturating_add(1);
            let candidates = in_text.iter().take_while(|(at, _)| (*at as usize) < offset + raw.len()).count();
            in_line.clear();
            in_line
                .extend(in_text[..candidates].iter().map(|(at, literal)| (at.saturating_sub(offset as u32), *literal)));
            in_text = &in_text[candidates..];
            if absorbed.front() == Some(&number) {
                absorbed.pop_front();
                continue;
            }
            let mut line = record::peel(raw, format);
            if !line.host.is_empty() {
                self.note_writer(&line, raw, &mut last_of_writer);
            }
            if line.is_open() {
                let joined = line.join(lines.clone().map(|(_, line)| line), format);
                absorbed.extend(joined.into_iter().map(|index| next_number.saturating_add(index as u32)));
                absorbed.make_contiguous().sort_unstable();
            }
            if let std::borrow::Cow::Owned(rewritten) = &line.payload {
                matcher.literals.find(rewritten, &mut in_line);
                in_line.iter_mut().for_each(|(at, _)| *at = 0);
            }
            let level = if format == Format::TestLog { Level::Info } else { line.level() };
            if in_line.is_empty() && level < Level::Error {
                continue;
            }
            let stamp = timed.at(&text[..offset], &line, format);
            let hit = Hit {
                member: self.member,
                line: number,
                column: 0,
                stamp,
                count: 1,
                others: None,
                fingerprint: self.fingerprint(&line),
                fields: Shared::default(),
            };
            let message = line.message();
            if !in_line.is_empty() {
                self.confirm(&line, &message, &mut in_line, &hit);
            }
            if level >= Level::Error {
                self.count_error(&line, &message, level, &hit);
            }
        }
        for (span, raw) in self.writers.iter_mut().zip(last_of_writer) {
            span.last = record::peel(raw, format).stamp();
        }
    }

    /// Adds a signal for each signature that fits a line which holds one of its literals.
    fn confirm(&mut self, line: &Line, message: &str, literals: &mut [(u32, u32)], hit: &Hit) {
        let (origin, signatures, log) = (self.origin, self.signatures, self.source_of(line));
        let add = |id: usize, column, fields: FieldList| {
            let object = fields.fields().object_hash();
            let usual = if object == 0 { PER_FILE } else { PER_OBJECT };
            let limit = Limit { single: signatures.all()[id].keep.unwrap_or(usual.single), ..usual };
            let hit = Hit { column, fields: with_writer(fields, line, log), ..hit.clone() };
            if let Some(call) = Call::of(line, &hit) {
                if self.latest_calls.get(&id).is_some_and(|latest| call.echoes(latest)) {
                    return;
                }
                self.latest_calls.insert(id, call);
            }
            self.hits.add(BUILT_INTO_SCAN.len() + id, xxh3_64_with_seed(&line.host, object), limit, hit);
        };
        let matcher = signatures.matcher(&origin.source);
        matcher.confirm(signatures.all(), log.unwrap_or(&origin.source), message, literals, add);
    }

    fn count_error(&mut self, line: &Line, message: &str, level: Level, hit: &Hit) {
        let (template, log) = (template::of(message), self.source_of(line));
        let writer = xxh3_64_with_seed(&line.host, xxh3_64(log.unwrap_or_default().as_bytes()));
        let minute = hit.stamp.as_written().map_or(0, |time| time.0 / 60_000_000);
        for (signal, group) in [(ERROR_LINE, xxh3_64_with_seed(template.as_bytes(), writer)), (ERROR_RATE, writer)] {
            let first_in_minute = || {
                let mut fields = FieldList::default();
                if signal == ERROR_LINE {
                    fields.add("template", &template);
                    fields.add("level", if level == Level::Fatal { "fatal" } else { "error" });
                }
                Hit { fields: with_writer(fields, line, log), ..hit.clone() }
            };
            if S::TAKES_MINUTES {
                let known = self.errors.entry((signal, group, minute));
                known.and_modify(|known| known.absorb(hit)).or_insert_with(first_in_minute);
            } else {
                self.hits.add(signal, group, limit_of_errors(signal), first_in_minute());
            }
        }
    }

    /// The source of a line in a journal of several units.
    fn source_of<'l>(&self, line: &'l Line) -> Option<&'l str> {
        (self.origin.source == source::JOURNAL && !line.host.is_empty()).then(|| source::of_program(line.program()))
    }

    fn note_writer<'t>(&mut self, line: &Line, raw: &'t [u8], last_of_writer: &mut Vec<&'t [u8]>) {
        /// Past this, the file is no journal of a cluster's nodes, and searching the list would be slow.
        const MOST_WRITERS: usize = 1024;
        let is_watched = |log: &&str| {
            [source::KUBELET, source::RUNTIME, source::UNKNOWN].contains(log) || source::CONTROL_PLANE.contains(log)
        };
        let log = self.source_of(line).filter(is_watched).unwrap_or_default();
        let is_it = |span: &LogSpan| span.host.as_bytes() == &*line.host && span.source.bytes().eq(log.bytes());
        // Most lines are by the writer of the line before.
        let same = Some(self.latest_writer).filter(|&latest| self.writers.get(latest).is_some_and(is_it));
        match same.or_else(|| self.writers.iter().position(is_it)) {
            Some(known) => (last_of_writer[known], self.latest_writer) = (raw, known),
            None if self.writers.len() < MOST_WRITERS && line.is_timed() => {
                let host = String::from_utf8_lossy(&line.host).into_owned();
                self.writers.push(LogSpan { host, source: log.to_owned(), first: line.stamp(), last: Stamp::None });
                last_of_writer.push(raw);
            }
            None => {}
        }
    }

    /// A klog header has microseconds and a process ID, so such a line is unique by itself. Others are so only in their pod.
    fn fingerprint(&self, line: &Line) -> u32 {
        let is_unique = klog::has_header(&line.payload) || self.origin.format == Format::TestLog;
        let writer = if is_unique { 0 } else { xxh3_64_with_seed(self.origin.pod.as_bytes(), xxh3_64(&line.host)) };
        xxh3_64_with_seed(line.payload.trim_ascii(), writer) as u32
    }

    fn audit(&mut self, text: &[u8], first_line: u32) {
        for (number, (_, line)) in
            (first_line..=u32::MAX).zip(parse::lines(text)).filter(|(_, (_, line))| !audit::is_plain_read(line))
        {
            let Some(record) = audit::parse(line).filter(audit::Record::is_notable) else { continue };
            let (target, status) = (&record.object_ref, &record.response_status);
            let mut fields = FieldList::default();
            let code = status.code.to_string();
            let identifying = [
                ("verb", &*record.verb),
                ("code", &code),
                ("resource", &target.resource),
                ("subresource", &target.subresource),
            ];
            let named = [
                ("group", &*target.api_group),
                ("namespace", &target.namespace),
                ("name", &target.name),
                ("user", &record.user.username),
            ];
            identifying.into_iter().chain(named).for_each(|(name, value)| fields.add(name, value));
            let object = xxh3_64(fields.fields().0.as_bytes());
            fields.add("agent", record.user_agent.split('/').next().unwrap_or_default());
            fields.add("as", &record.impersonated_user.username);
            if status.code < 400 && !record.is_by_platform() {
                fields.add("manager", record.parameter("fieldManager").unwrap_or_default());
                fields.add("address", record.address());
                fields.add("dry-run", record.parameter("dryRun").unwrap_or_default());
                fields.add("bodies", if record.has_bodies() { "yes" } else { "" });
            }
            if status.code >= 400 {
                fields.add("message", &status.message);
                fields.add("decision", &record.annotations.decision);
            }
            let stamp =
                crate::time::stamp::iso(record.stage_timestamp.as_bytes()).map(|(stamp, _)| stamp).unwrap_or_default();
            let fingerprint = xxh3_64(record.id.as_bytes()) as u32;
            let hit = Hit {
                member: self.member,
                line: number,
                column: 0,
                stamp,
                count: 1,
                others: None,
                fingerprint,
                fields: fields.into_packed(),
            };
            self.hits.add(AUDIT, object, PER_TARGET, hit);
        }
    }

    fn finish(self) -> Vec<LogSpan> {
        for ((signal, group, _), hit) in self.errors {
            self.hits.add(signal, group, limit_of_errors(signal), hit);
        }
        self.writers
    }
}

fn limit_of_errors(signal: usize) -> Limit {
    if signal == ERROR_LINE { PER_TARGET } else { PER_FILE }
}

/// What a klog line reports, when, and from where in the program.
struct Call {
    fields: u64,
    at: crate::time::Time,
    site: u64,
}

impl Call {
    fn of(line: &Line, hit: &Hit) -> Option<Call> {
        let at = crate::time::stamp::klog(&line.payload)?.0.as_written()?;
        let site = line.payload[..memchr::memchr(b']', &line.payload)?].rsplit(|byte| *byte == b' ').next()?;
        Some(Call { fields: xxh3_64(hit.fields.as_bytes()), at, site: xxh3_64(site) })
    }

    /// One call that is logged twice counts once, as when the API server warns of a webhook and then reports the error.
    fn echoes(&self, earlier: &Call) -> bool {
        self.fields == earlier.fields && self.site != earlier.site && (self.at - earlier.at).abs() <= ECHOES_WITHIN
    }
}

/// Adds what a journal's line says of its writer, where the file's origin does not.
fn with_writer(mut fields: FieldList, line: &Line, log: Option<&str>) -> Shared {
    fields.add("@host", &String::from_utf8_lossy(&line.host));
    fields.add("@source", log.unwrap_or_default());
    fields.into_packed()
}

/// A line without a time, such as a Ginkgo v1 step or a stack trace, takes that of the timed line before it.
#[derive(Default)]
struct LatestTime {
    searched_to: usize,
    stamp: Stamp,
}

impl LatestTime {
    fn at(&mut self, before: &[u8], line: &Line, format: Format) -> Stamp {
        let earlier =
            before[self.searched_to..].rsplit(|&byte| byte == b'\n').map(|line| record::peel(line, format).stamp());
        self.stamp = std::iter::once(line.stamp()).chain(earlier).find(|stamp| stamp.is_some()).unwrap_or(self.stamp);
        self.searched_to = before.len();
        self.stamp
    }
}
