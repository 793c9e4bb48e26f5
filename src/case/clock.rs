//! One clock for the case: finds the gather time, and gives logs the years and zones that they lack.

use std::collections::HashMap;

use jiff::tz::TimeZone;

use super::{Case, FileId, Settings};
use crate::layout::Format;
use crate::parse::stamp::{PLACEHOLDER_YEAR, Stamp};
use crate::parse::{self, record};
use crate::time::{Span, Time};

/// Zones and slow gathers put lines a little after the gather's end.
const SLACK_AFTER_GATHER: Span = Span::hours(26);
/// Without a gather time, a log may well be newer than the objects beside it.
const SLACK_AFTER_LATEST: Span = Span::hours(24 * 60);
const YEAR: Span = Span::hours(24 * 366);

pub struct Clock {
    pub(super) now: Time,
    /// False if nothing gives a year. Times then lie in a placeholder year, and only their differences are true.
    pub is_dated: bool,
    /// Whether the archive states when it was gathered.
    pub is_stated: bool,
    /// What was inferred, and from what, as sentences.
    pub inferred: Vec<String>,
    /// A year-less time takes the latest year that does not put it after `horizon`. These are the candidates, latest
    /// first: what to add to a time in the placeholder year before its 29 February, and after.
    years: Vec<(Span, Span)>,
    horizon: Time,
    pub(super) zones: HashMap<FileId, TimeZone>,
}

impl Default for Clock {
    fn default() -> Clock {
        let (now, horizon) = (Time(0), Time(0));
        Clock {
            now,
            is_dated: false,
            is_stated: false,
            inferred: Vec::new(),
            years: Vec::new(),
            horizon,
            zones: HashMap::new(),
        }
    }
}

fn midnight(year: i16, month: i8) -> Time {
    Time(jiff::civil::date(year, month, 1).duration_since(jiff::civil::date(1970, 1, 1)).as_secs() * 1_000_000)
}

impl Clock {
    fn set_horizon(&mut self, horizon: Time) {
        let latest = TimeZone::UTC.to_datetime(horizon.timestamp()).year().clamp(1971, 9000);
        let shift = |year, month| midnight(year, month) - midnight(PLACEHOLDER_YEAR, month);
        self.years = [latest, latest - 1].map(|year| (shift(year, 1), shift(year, 3))).into();
        self.horizon = horizon;
    }

    /// The instant that a stamp in this file means.
    pub fn resolve(&self, file: FileId, stamp: Stamp) -> Option<Time> {
        const FIRST_OF_MARCH: Time = Time(951_868_800_000_000);
        let local = match stamp {
            Stamp::None => return None,
            Stamp::Utc(time) => return Some(time),
            Stamp::Local(time) => time,
            Stamp::Yearless(time) => {
                let mut candidates =
                    self.years.iter().map(|(early, late)| time + if time < FIRST_OF_MARCH { *early } else { *late });
                candidates.find(|candidate| *candidate <= self.horizon)?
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
        let stated = self.stated_gather_time();
        let last_stamps =
            || self.files().flat_map(|(_, member)| member.pieces.iter().flat_map(|piece| [piece.first, piece.last]));
        let in_logs = last_stamps().filter(|stamp| !matches!(stamp, Stamp::Yearless(_))).filter_map(Stamp::as_written);
        let latest_dated = in_logs.chain(self.files().filter_map(|(_, member)| member.latest)).max();
        let yearless: Vec<Time> =
            last_stamps().filter(|stamp| matches!(stamp, Stamp::Yearless(_))).filter_map(Stamp::as_written).collect();
        let has_yearless = !yearless.is_empty();
        let horizon = match (stated, latest_dated) {
            (Some(gathered), _) => gathered + SLACK_AFTER_GATHER,
            (None, Some(latest)) => latest + SLACK_AFTER_LATEST,
            (None, None) => end_of_undated(yearless),
        };
        self.clock.set_horizon(horizon);
        (self.clock.is_stated, self.clock.is_dated) = (stated.is_some(), stated.or(latest_dated).is_some());
        self.clock.now = stated.unwrap_or_else(|| self.latest_time());
        self.align_zones(settings);
        self.clock.now = stated.unwrap_or_else(|| self.latest_time());

        let now = self.clock.now;
        let mut notes = Vec::new();
        if !self.clock.is_dated && has_yearless {
            notes.push(
                "Nothing in the case gives a year, so dates are left out. Offsets and durations hold.".to_owned(),
            );
        } else if self.clock.is_dated {
            if stated.is_none() {
                notes.push(format!("The case does not say when it was gathered. Its latest time, {now}, is used."));
            }
            if has_yearless {
                let basis = if stated.is_some() { "the gather time" } else { "the dated times in the case" };
                notes.push(format!(
                    "Some logs give no year. It is taken from {basis}: the twelve months up to {}.",
                    now.format("%B %Y")
                ));
            }
        }
        self.clock.inferred.splice(..0, notes);
    }

    /// The `timestamp` files get a line at the start and the end of each part of the gather. The outer one is by the
    /// user's own clock, which may be wrong, so it counts only where no file lies beside the gathered data.
    fn stated_gather_time(&self) -> Option<Time> {
        let files: Vec<_> = self.files().filter(|(_, member)| member.origin.format == Format::GatherTime).collect();
        let folder =
            |file: FileId| self.member(file).path.trim_end_matches("timestamp").trim_end_matches("meta/run.log");
        let is_outer = |outer: FileId| {
            let mut others = files.iter().filter(|(file, _)| self.index_number(*file) == self.index_number(outer));
            others
                .any(|(file, _)| folder(*file).len() > folder(outer).len() && folder(*file).starts_with(folder(outer)))
        };
        // A separate audit gather may be days later, and the state of the objects is as of their own gather.
        let has_objects = |file: FileId| {
            self.index_of(file)
                .catalog
                .members
                .iter()
                .any(|member| member.objects > 0 && member.path.starts_with(folder(file)))
        };
        let end_of = |file: FileId| {
            parse::lines(&self.bytes(file)).filter_map(|(_, line)| record::peel(line, Format::Log).stamp().utc()).max()
        };
        let ends = files.iter().filter_map(|&(file, _)| Some((has_objects(file), !is_outer(file), end_of(file)?)));
        ends.max().map(|(.., end)| end)
    }

    fn latest_time(&self) -> Time {
        let in_logs = self.files().flat_map(|(file, member)| {
            member.pieces.iter().filter_map(move |piece| self.clock.resolve(file, piece.last))
        });
        in_logs.chain(self.files().filter_map(|(_, member)| member.latest)).max().unwrap_or(Time(0))
    }
}

/// Logs without any year may span New Year. They end where the longest stretch of the year without a line begins.
fn end_of_undated(mut times: Vec<Time>) -> Time {
    times.sort_unstable();
    let next = times.iter().skip(1).copied().chain(times.first().map(|first| *first + YEAR));
    let (last, gap) = times
        .iter()
        .zip(next)
        .map(|(time, next)| (*time, next - *time))
        .max_by_key(|(_, gap)| *gap)
        .unwrap_or((Time(0), YEAR));
    last + Span(gap.0 / 2)
}
