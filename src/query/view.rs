//! A case as the look-ups show it: within a period, in a time zone, and with short names for its files.

use std::io::Write;
use std::sync::OnceLock;

use anyhow::Result;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::case::{Case, FileId, Place};
use crate::report::model::Timeline;
use crate::report::{self, Citer};
use crate::rules::Window;
use crate::time::Time;
use crate::wording::printable;

type RedactPage<'a> = dyn Fn((String, Timeline)) -> Result<(String, Timeline)> + Sync + 'a;

pub struct View<'a> {
    pub case: &'a Case,
    pub window: Window,
    pub zone: TimeZone,
    /// Hears what the user should know besides the result.
    pub note: &'a (dyn Fn(&str) + Sync),
    /// Redacts a page's title and steps, if the user asked for that. Other output is redacted after it is printed.
    pub redact_page: &'a RedactPage<'a>,
    citer: OnceLock<Citer<'a>>,
}

impl<'a> View<'a> {
    pub fn new(
        case: &'a Case,
        window: Window,
        zone: TimeZone,
        note: &'a (dyn Fn(&str) + Sync),
        redact_page: &'a RedactPage<'a>,
    ) -> View<'a> {
        View { case, window, zone, note, redact_page, citer: OnceLock::new() }
    }

    pub fn citer(&self) -> &Citer<'a> {
        self.citer.get_or_init(|| Citer::new(self.case))
    }

    /// A file's name as `show` takes it.
    pub fn short_name(&self, file: FileId) -> String {
        printable(&self.citer().short_name(file)).into_owned()
    }

    pub fn citation(&self, place: Place) -> String {
        format!("{}:{}", self.short_name(place.file), place.line)
    }

    /// What has no time is within no period.
    pub fn includes(&self, at: Option<Time>) -> bool {
        self.window.is_open() || at.is_some_and(|at| self.window.contains(at))
    }

    pub fn format(&self, time: Time, pattern: &str) -> String {
        time.timestamp().to_zoned_datetime(self.zone.clone()).strftime(pattern).to_string()
    }

    /// The day, with its year if the case gives one.
    pub fn date(&self, time: Time) -> String {
        self.format(time, if self.case.clock.is_dated { "%F" } else { "%m-%d" })
    }

    pub fn date_and_time(&self, time: Time) -> String {
        format!("{} {}", self.date(time), self.format(time, "%T"))
    }

    /// [`View::date_and_time`] with milliseconds, or a dash.
    pub fn precise(&self, time: Option<Time>) -> String {
        time.map_or("-".to_owned(), |time| format!("{} {}", self.date(time), self.format(time, "%T%.3f")))
    }

    /// The period as the end of a sentence, so that a time which was misread shows. Empty if there is none.
    pub fn during(&self) -> String {
        let shown = |time: Time| format!("{} {}", self.date_and_time(time), self.format(time, "%Z"));
        match (self.window.since, self.window.until) {
            (Some(since), Some(until)) => format!(" between {} and {}", self.date_and_time(since), shown(until)),
            (Some(since), None) => format!(" since {}", shown(since)),
            (None, Some(until)) => format!(" up to {}", shown(until)),
            (None, None) => String::new(),
        }
    }

    /// One line of JSON: where and when, and then the fields.
    pub fn write_json(
        &self,
        out: &mut dyn Write,
        at: Option<Time>,
        place: Place,
        fields: impl Serialize,
    ) -> Result<()> {
        #[derive(Serialize)]
        struct Located<'a, T> {
            at: Option<Time>,
            input: &'a str,
            path: &'a str,
            line: u32,
            #[serde(flatten)]
            fields: T,
        }
        let (input, path) = (&self.case.index_of(place.file).input, &self.case.member(place.file).path);
        let located = Located { at: self.dated(at), input, path, line: place.line, fields };
        Ok(writeln!(out, "{}", serde_json::to_string(&located)?)?)
    }

    /// A time for JSON, which has none where nothing gives a year.
    pub fn dated(&self, time: Option<Time>) -> Option<Time> {
        report::dated(self.case, time?)
    }
}
