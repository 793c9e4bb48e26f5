//! The zones of journals and logs that somebody saved in local time, without saying which.

use std::collections::BTreeSet;

use itertools::Itertools;
use regex::bytes::regex;

use crate::case::host_clock::fixed_zone;
use crate::case::{Case, FileId};
use crate::layout::{Format, source};
use crate::parse::record;
use crate::time::stamp::{self, Stamp};
use crate::time::{Span, Time};

const SAMPLE_LINES: u32 = 300;
/// No zone is further from UTC.
const FURTHEST: Span = Span::hours(14);
/// Commands are run one after another, so a log may go on for a little after the objects were printed.
const ONE_SITTING: Span = Span::minutes(20);

/// Minutes east of UTC. Some abbreviations stand for several zones.
#[rustfmt::skip]
const ABBREVIATIONS: &[(&str, &[i64])] = &[
    ("UTC", &[0]), ("GMT", &[0]), ("WET", &[0]), ("WEST", &[60]), ("BST", &[60]), ("CET", &[60]), ("WAT", &[60]),
    ("CEST", &[120]), ("EET", &[120]), ("SAST", &[120]), ("CAT", &[120]), ("EEST", &[180]), ("MSK", &[180]),
    ("EAT", &[180]), ("IDT", &[180]), ("PKT", &[300]), ("IST", &[330, 120, 60]), ("WIB", &[420]), ("HKT", &[480]),
    ("AWST", &[480]), ("JST", &[540]), ("KST", &[540]), ("ACST", &[570]), ("AEST", &[600]), ("ACDT", &[630]),
    ("AEDT", &[660]), ("NZST", &[720]), ("NZDT", &[780]), ("NDT", &[-150]), ("ADT", &[-180]), ("NST", &[-210]),
    ("AST", &[-240]), ("EDT", &[-240]), ("EST", &[-300]), ("CDT", &[-300]), ("CST", &[-360, 480]), ("MDT", &[-360]),
    ("MST", &[-420]), ("PDT", &[-420]), ("PST", &[-480, 480]), ("AKDT", &[-480]), ("AKST", &[-540]), ("HST", &[-600]),
];

/// What the top of a journal tells of its times.
#[derive(Default)]
struct Clues {
    /// The offsets that a zone's name can mean.
    named: Vec<Span>,
    /// How far each line's time is ahead of the one in its message, and whether that one is sure to be UTC.
    ahead: Vec<(Span, bool)>,
    /// The start of a line whose time is in no form that is read.
    unread: Option<String>,
}

impl Case {
    /// `known` is a time of the case that depends on no zone.
    pub(super) fn set_saved_journals_zones(&mut self, known: Option<Time>) {
        let saved = self.files().filter(|(file, member)| {
            let is_saved = member.origin.format == Format::Journal && member.origin.source == source::JOURNAL;
            is_saved && !self.clock.zones.contains_key(file)
        });
        let mut notes = BTreeSet::new();
        for file in saved.map(|(file, _)| file).collect_vec() {
            let (clues, path) = (self.clues(file), self.member(file).path.clone());
            if let Some(start) = &clues.unread {
                notes.insert(format!(
                    "{path} has times such as \"{start}\", which are not read, so its lines have the times in their \
                     messages. Save it with: journalctl --utc -o short-iso"
                ));
            }
            let distance = |ahead: &Span| Some((self.log_end(file)? - *ahead - known?).abs());
            if let Some((ahead, basis)) = clues.zone(distance).filter(|(ahead, _)| ahead.0 != 0)
                && let Some((zone, name)) = fixed_zone(ahead)
            {
                notes.insert(format!("The journal lines in {path} are read as {name}, from {basis}."));
                self.clock.zones.insert(file, zone);
            }
        }
        self.clock.inferred.extend(notes);
    }

    fn clues(&self, file: FileId) -> Clues {
        let mut clues = Clues::default();
        let first = self.member(file).pieces.first().map_or(1, |piece| piece.first_line);
        self.each_line(file, first, |number, raw| {
            let line = record::peel(raw, Format::Journal);
            // In journalctl's header, in `systemctl status`, or at the start of each line with `-o short-full`.
            let named = regex!(r"(?-u)\A(?:-- .* at |\s*Active: .* since )?\w+ \d{4}-\d\d-\d\d [\d:]{8} ([A-Z]{3,4}|[+-]\d\d(?:\d\d)?)\b");
            if let Some(name) = named.captures(raw).filter(|_| clues.named.is_empty()) {
                clues.named = offsets(&String::from_utf8_lossy(&name[1]));
            }
            if let Some(start) = line.unread_time() {
                clues.unread.get_or_insert_with(|| String::from_utf8_lossy(start).trim().to_owned());
            } else if !line.host.is_empty() {
                clues.ahead.extend(ahead(line.stamp(), record::payload_stamp(&line.payload)));
            }
            number - first < SAMPLE_LINES
        });
        clues
    }

    /// A pasted container log that ends hours after it was printed is in a zone that far east.
    pub(super) fn set_pasted_logs_zones(&mut self, printed: Time) {
        let logs = self.files().filter(|(_, member)| member.origin.is_section && member.origin.format == Format::Log);
        let local = logs.filter(|(_, member)| member.pieces.last().is_some_and(|piece| piece.last.utc().is_none()));
        let ahead = local.filter_map(|(file, _)| Some((file, self.log_end(file)? - printed)));
        let ahead = ahead.filter(|(_, ahead)| (ONE_SITTING..FURTHEST).contains(ahead)).collect_vec();
        // The log that ends last was written nearest to that moment.
        let hours = ahead.iter().map(|(_, ahead)| ((ahead.0 - ONE_SITTING.0) / Span::hours(1).0) + 1).max();
        let Some((zone, name)) = hours.and_then(|hours| fixed_zone(Span::hours(hours))) else { return };
        self.clock.zones.extend(ahead.iter().map(|(file, _)| (*file, zone.clone())));
        self.clock.inferred.push(format!("Pasted logs that would end after they were printed are read as {name}."));
    }
}

impl Clues {
    /// A klog header has no zone either, but a node's clock is usually UTC, and the reader's is what differs.
    fn zone(&self, distance: impl Fn(&Span) -> Option<Span>) -> Option<(Span, &'static str)> {
        let commonest = |is_utc: bool| {
            let counts = self.ahead.iter().filter(|(_, sure)| *sure == is_utc).map(|(ahead, _)| *ahead).counts();
            counts.into_iter().max_by_key(|(ahead, count)| (*count, *ahead)).map(|(ahead, _)| ahead)
        };
        let of_messages = commonest(true).or(commonest(false).filter(|ahead| ahead.0 != 0));
        let named = self.named.iter().copied().min_by_key(|ahead| (Some(*ahead) != of_messages, distance(ahead)));
        named
            .map(|ahead| (ahead, "the zone that it names"))
            .or(of_messages.map(|it| (it, "the times in their messages")))
    }
}

/// `CEST`, `+08` or `+0530`.
fn offsets(name: &str) -> Vec<Span> {
    let of_number = || {
        let in_utc = |zone: &str| stamp::iso(format!("2000-01-01T00:00:00{zone}").as_bytes())?.0.utc();
        Some(in_utc("Z")? - in_utc(&format!("{name:0<5}"))?)
    };
    let known = ABBREVIATIONS.iter().filter(|(abbreviation, _)| *abbreviation == name);
    known.flat_map(|(_, minutes)| minutes.iter().copied().map(Span::minutes)).chain(of_number()).collect()
}

/// The difference of two clocks, if it is what a zone could make it.
fn ahead(journal: Stamp, message: Option<Stamp>) -> Option<(Span, bool)> {
    const QUARTER: i64 = Span::minutes(15).0;
    let yearless =
        |stamp: Stamp| stamp::month_first(stamp.as_written()?.format("%b %d %H:%M:%S").as_bytes())?.0.as_written();
    let difference = yearless(Some(journal).filter(|stamp| stamp.utc().is_none())?)? - yearless(message?)?;
    let rounded = Span((difference.0 + QUARTER / 2).div_euclid(QUARTER) * QUARTER);
    let is_zone = (difference.0 - rounded.0).abs() < Span::minutes(1).0 && rounded.abs() <= FURTHEST;
    is_zone.then_some((rounded, message?.utc().is_some()))
}
