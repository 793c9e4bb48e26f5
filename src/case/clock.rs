//! One clock for the case: gives logs the years and zones that they lack.

mod local;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use jiff::tz::TimeZone;

use super::gather::each;
use super::host_clock::HostClock;
use super::{Case, FileId, Settings};
use crate::layout::Format;
use crate::parse::{self, record};
use crate::time::stamp::{self, PLACEHOLDER_YEAR, Stamp};
use crate::time::{Span, Time};

/// Zones and slow gathers put lines a little after the gather's end.
const SLACK_IN_GATHER: Span = Span::hours(26);
/// A log that came separately may have been asked for weeks later.
const SLACK_ELSEWHERE: Span = Span::hours(24 * 60);
/// A log's last lines are from a clock that was set wrong if they leap this far.
const LEAP: Span = Span::hours(24 * 180);
const MOST_STRAY_LINES: usize = 3;
const YEAR: Span = Span::hours(24 * 366);
/// 29 February of the placeholder year.
const LEAP_DAY: Range<Time> = Time(951_782_400_000_000)..Time(951_868_800_000_000);

pub struct Clock {
    pub(super) now: Time,
    /// False if nothing gives a year. Times then lie in a placeholder year, and only their differences are true.
    pub is_dated: bool,
    /// Whether the archive states when it was gathered.
    pub is_stated: bool,
    /// What was inferred, and from what, as sentences.
    pub inferred: Vec<String>,
    /// For the files of a gather or a sosreport, which state when they were collected.
    calendars: Vec<(Range<FileId>, Calendar)>,
    for_other_files: Calendar,
    pub(super) zones: HashMap<FileId, TimeZone>,
    /// For a log that ends with lines from the future, the last time before them.
    true_ends: HashMap<FileId, Stamp>,
}

impl Default for Clock {
    fn default() -> Clock {
        Clock {
            now: Time(0),
            is_dated: false,
            is_stated: false,
            inferred: Vec::new(),
            calendars: Vec::new(),
            for_other_files: Calendar::until(Time(0)),
            zones: HashMap::new(),
            true_ends: HashMap::new(),
        }
    }
}

/// Gives a year-less time the latest year that does not put it after `horizon`.
struct Calendar {
    horizon: Time,
    /// Latest first: what to add to a time in the placeholder year up to its 29 February, and after.
    years: [(Span, Span); 5],
}

impl Calendar {
    fn until(horizon: Time) -> Calendar {
        let midnight = |year, month| {
            Span::seconds(jiff::civil::date(year, month, 1).duration_since(jiff::civil::date(1970, 1, 1)).as_secs())
        };
        let shift = |year, month| Span(midnight(year, month).0 - midnight(PLACEHOLDER_YEAR, month).0);
        let latest = TimeZone::UTC.to_datetime(horizon.timestamp()).year().clamp(1971, 9000);
        Calendar { horizon, years: [0, 1, 2, 3, 4].map(|back| (shift(latest - back, 1), shift(latest - back, 3))) }
    }

    fn date(&self, time: Time) -> Option<Time> {
        // The two shifts are equal only in a leap year.
        let possible = self.years.iter().filter(|(early, late)| early == late || !LEAP_DAY.contains(&time));
        let mut candidates = possible.map(|(early, late)| time + if time < LEAP_DAY.end { *early } else { *late });
        candidates.find(|candidate| *candidate <= self.horizon)
    }
}

impl Clock {
    pub(super) fn is_stray(&self, file: FileId, stamp: Stamp) -> bool {
        self.true_ends.get(&file).is_some_and(|end| stamp.as_written() > end.as_written().map(|end| end + LEAP))
    }

    /// The instant that a stamp in this file means.
    pub fn resolve(&self, file: FileId, stamp: Stamp) -> Option<Time> {
        let local = match stamp {
            Stamp::None => return None,
            Stamp::Utc(time) => return Some(time),
            Stamp::Local(time) => time,
            Stamp::Yearless(time) => {
                let own = self.calendars.iter().find(|(files, _)| files.contains(&file));
                own.map_or(&self.for_other_files, |(_, calendar)| calendar).date(time)?
            }
        };
        let Some(zone) = self.zones.get(&file) else { return Some(local) };
        zone.to_timestamp(TimeZone::UTC.to_datetime(local.timestamp()))
            .ok()
            .map(|instant| Time(instant.as_microsecond()))
    }
}

impl Case {
    pub(super) fn set_clock(&mut self, settings: &Settings) {
        self.read_pasted();
        let (gather, hosts) = (self.stated_gather(), self.host_clocks());
        let stated = gather.as_ref().map(|(end, _)| *end);
        if stated.is_none() {
            self.find_stray_ends();
        }
        let stamps = self.stamps().map(|(_, stamp)| stamp);
        let (yearless, dated): (Vec<Stamp>, _) = stamps.partition(|stamp| matches!(stamp, Stamp::Yearless(_)));
        let yearless: Vec<Time> = yearless.into_iter().filter_map(Stamp::as_written).collect();
        let has_yearless = !yearless.is_empty();
        let latest_dated = stated.or_else(|| {
            let in_objects = self.files().filter_map(|(_, member)| member.latest);
            let collected = hosts.iter().filter_map(|host| host.collected);
            dated
                .into_iter()
                .filter_map(Stamp::as_written)
                .chain(in_objects)
                .chain(collected)
                .chain(self.journal_ends())
                .max()
        });
        let horizon = latest_dated.map_or_else(|| self.end_of_undated(yearless), |latest| latest + SLACK_ELSEWHERE);
        let collections = hosts.iter().filter_map(|host| Some((host.collected?, host.files.clone()))).chain(gather);
        self.clock.calendars =
            collections.map(|(end, files)| (files, Calendar::until(end + SLACK_IN_GATHER))).collect();
        self.clock.for_other_files = Calendar::until(horizon);
        (self.clock.is_stated, self.clock.is_dated) = (stated.is_some(), latest_dated.is_some());
        self.set_host_zones(&hosts);
        self.set_saved_journals_zones(stated.or_else(|| self.files().filter_map(|(_, member)| member.latest).max()));
        if let Some(printed) = self.pasted_at() {
            self.set_pasted_logs_zones(printed);
        }
        self.clock.now = stated.unwrap_or_else(|| self.latest_time());
        self.align_zones(settings);
        self.clock.now = stated.unwrap_or_else(|| self.latest_time());
        let notes = self.notes_on_dates(has_yearless);
        self.clock.inferred.splice(..0, notes);
        self.date_pasted_ages();
    }

    /// The times at both ends of each piece of each log.
    fn stamps(&self) -> impl Iterator<Item = (FileId, Stamp)> {
        let ends = self.files().flat_map(|(file, member)| {
            member.pieces.iter().flat_map(move |piece| [(file, piece.first), (file, piece.last)])
        });
        let true_ends = self.clock.true_ends.iter().map(|(file, end)| (*file, *end));
        ends.filter(|(file, stamp)| !self.clock.is_stray(*file, *stamp)).chain(true_ends)
    }

    fn find_stray_ends(&mut self) {
        let leaps = |from: Stamp, to: Stamp| {
            let is_dated = !matches!(from, Stamp::Yearless(_));
            is_dated && from.as_written().is_some_and(|from| Some(from + LEAP) < to.as_written())
        };
        let found = self.files().filter_map(|(file, member)| {
            let piece = member.pieces.last().filter(|piece| leaps(piece.first, piece.last))?;
            let latest: Vec<Stamp> = self.index_of(file).with_text(piece, |text| {
                let stamps =
                    text.rsplit(|byte| *byte == b'\n').map(|line| record::peel(line, member.origin.format).stamp());
                stamps.filter(|stamp| stamp.is_some()).take(2 * MOST_STRAY_LINES + 1).collect()
            });
            // They are few, and more lines than they say otherwise.
            let end = latest[..latest.len().div_ceil(2)].iter().find(|stamp| leaps(**stamp, piece.last))?;
            let note = format!(
                "{} ends with a time in {}, which is taken for a wrong clock.",
                member.path,
                piece.last.as_written()?.format("%Y")
            );
            Some(((file, *end), note))
        });
        let (ends, notes): (_, Vec<String>) = found.unzip();
        self.clock.true_ends = ends;
        self.clock.inferred.extend(notes);
    }

    fn notes_on_dates(&self, has_yearless: bool) -> Vec<String> {
        let Clock { now, is_dated, is_stated, .. } = self.clock;
        let mut notes = Vec::new();
        if is_dated && !is_stated {
            notes.push(format!("The case does not say when it was gathered. Its latest time, {now}, is used."));
        }
        if self.files().any(|(_, member)| member.printed.is_some()) {
            let since = if is_dated { "when the output seems to have been printed" } else { "an unknown date" };
            notes.push(format!(
                "Pasted output gives ages. Its times are counted back from {since}, and are approximate."
            ));
        }
        if has_yearless && is_dated {
            let basis = if is_stated { "the gather time" } else { "the dated times in the case" };
            let month = now.format("%B %Y");
            notes.push(format!("Some logs give no year. It is taken from {basis}: the twelve months up to {month}."));
        } else if has_yearless {
            notes.push("Nothing in the case gives a year, so dates are left out. Offsets and durations hold.".into());
        }
        notes
    }

    fn set_host_zones(&mut self, hosts: &[HostClock]) {
        let mut notes = BTreeSet::new();
        for host in hosts {
            let journals: Vec<FileId> =
                each(host.files.clone()).filter(|file| self.member(*file).origin.format == Format::Journal).collect();
            let Some(first) = journals.first() else { continue };
            let input = &self.index_of(*first).input;
            match &host.zone {
                Some((_, name)) if matches!(name.as_str(), "UTC" | "Etc/UTC" | "UTC+00:00") => {}
                Some((zone, name)) => {
                    notes.insert(format!("The journals in {input} are read in their host's time zone, {name}."));
                    self.clock.zones.extend(journals.iter().map(|file| (*file, zone.clone())));
                }
                None => _ = notes.insert(format!("{input} does not state its host's time zone, so UTC is assumed.")),
            }
        }
        self.clock.inferred.extend(notes);
    }

    /// journalctl may start with `-- Logs begin at Sat 2024-03-16 14:39:43 UTC, end at Sun 2024-03-17 09:00:00 UTC. --`.
    fn journal_ends(&self) -> impl Iterator<Item = Time> {
        self.files().filter(|(_, member)| member.origin.format == Format::Journal).filter_map(|(file, _)| {
            let mut end = None;
            self.each_line(file, 1, |number, line| {
                let stated = str::from_utf8(line).ok().and_then(|line| line.strip_prefix("-- ")?.rsplit_once(" at "));
                end = stated.and_then(|(_, when)| stamp::iso(when.split_once(' ')?.1.as_bytes())?.0.as_written());
                end.is_none() && number < 3
            });
            end
        })
    }

    fn latest_time(&self) -> Time {
        let in_logs = self.stamps().filter_map(|(file, stamp)| self.clock.resolve(file, stamp));
        let latest = in_logs.chain(self.files().filter_map(|(_, member)| member.latest)).max();
        // Objects are as of when they were printed. Logs beside them may be in any zone.
        let pasted = self.pasted_at().filter(|at| Some(*at + SLACK_IN_GATHER) > latest);
        let has_ages = self.files().any(|(_, member)| member.printed.is_some());
        pasted.or(latest).unwrap_or(if has_ages { parse::pasted::UNDATED } else { Time(0) })
    }

    /// Logs without any year may span New Year. They end where the longest stretch of the year without a line begins.
    fn end_of_undated(&self, mut times: Vec<Time>) -> Time {
        times.sort_unstable();
        let next = times.iter().skip(1).copied().chain(times.first().map(|first| *first + YEAR));
        let gaps = times.iter().zip(next).map(|(time, next)| (*time, next - *time));
        let (last, gap) = gaps.max_by_key(|(_, gap)| *gap).unwrap_or((Time(0), YEAR));
        // Unless a line says otherwise, 1 March follows 28 February, as it does two years after the placeholder.
        let to_common_year = if self.has_leap_day() { Span(0) } else { Span::hours(24 * 730) };
        last + Span(gap.0 / 2) + to_common_year
    }

    fn has_leap_day(&self) -> bool {
        let is_leap_day = |stamp: Stamp| stamp.as_written().is_some_and(|time| LEAP_DAY.contains(&time));
        self.files().any(|(file, member)| {
            let mut pieces = member.pieces.iter().filter(|piece| {
                let (first, last) = (piece.first.as_written(), piece.last.as_written());
                last >= Some(LEAP_DAY.start) && (first < Some(LEAP_DAY.end) || first > last)
            });
            pieces.any(|piece| {
                self.index_of(file).with_text(piece, |text| {
                    parse::lines(text).any(|(_, line)| is_leap_day(record::peel(line, member.origin.format).stamp()))
                })
            })
        })
    }
}
