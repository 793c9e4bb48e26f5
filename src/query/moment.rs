//! A time as a user types it, and the instant that it means in a case.

use std::str::FromStr;

use anyhow::{Context, Result};
use jiff::civil;
use jiff::tz::TimeZone;

use crate::time::stamp::{self, Stamp};
use crate::time::{Span, Time};

/// A clock time a little after the gather means that day, not the day before.
const SLACK_AFTER_GATHER: Span = Span::hours(1);

#[derive(Clone, Copy, Debug)]
pub enum Moment {
    Exact(Time),
    /// In the user's zone.
    Local(civil::DateTime),
    /// As klog and the journal write it: in UTC, and without a year.
    Yearless(civil::DateTime),
    /// In the user's zone, on the last day that had it.
    Clock(civil::Time),
    BeforeGather(Span),
}

impl FromStr for Moment {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Moment> {
        let text = text.trim();
        let in_log = |text: &str| {
            let bytes = text.as_bytes();
            let parsed = stamp::iso(bytes).or_else(|| stamp::klog(bytes)).or_else(|| stamp::month_first(bytes));
            Some(match parsed.map(|(stamp, _)| stamp).or_else(|| stamp::ginkgo_suffix(bytes))? {
                Stamp::Utc(time) => Moment::Exact(time),
                Stamp::Local(time) => Moment::Local(TimeZone::UTC.to_datetime(time.timestamp())),
                yearless => Moment::Yearless(TimeZone::UTC.to_datetime(yearless.as_written()?.timestamp())),
            })
        };
        let exact = || Some(Moment::Exact(Time(text.parse::<jiff::Timestamp>().ok()?.as_microsecond())));
        let dated = || text.contains('-').then(|| text.parse().ok().map(Moment::Local))?;
        let clock = || {
            let time = |pattern| civil::Time::strptime(pattern, text).ok();
            ["%H:%M:%S%.f", "%H:%M"].into_iter().find_map(time).map(Moment::Clock)
        };
        // A log's form may also be typed without its seconds, and klog's without its level.
        let forms = [text.to_owned(), format!("{text}:00"), format!("I{text}"), format!("I{text}:00")];
        (exact().or_else(|| forms.iter().find_map(|form| in_log(form))).or_else(dated).or_else(clock))
            .or_else(|| duration(text).ok().map(Moment::BeforeGather))
            .context(
                "give 14:05, 2024-03-05T14:05:00Z, a time as a log writes it, or 30m for that long before the gather",
            )
    }
}

/// `500ms`, `90s`, `1h30m`, `2d`. A sign is ignored.
pub fn duration(text: &str) -> Result<Span> {
    let read = || {
        let span: jiff::Span = (!text.contains(':')).then(|| text.parse().ok())??;
        let length = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
        Some(Span(length.as_micros().try_into().ok()?).abs())
    };
    read().context("give a duration with its unit, such as 500ms, 90s, 1h30m or 2d")
}

impl Moment {
    /// `gathered` is the end of the gather.
    pub fn resolve(self, gathered: Time, zone: &TimeZone) -> Result<Time> {
        let instant = |zone: &TimeZone, local| zone.to_timestamp(local).ok().map(|at| Time(at.as_microsecond()));
        let resolved = match self {
            Moment::Exact(time) => Some(time),
            Moment::BeforeGather(span) => Some(gathered - span),
            Moment::Local(local) => instant(zone, local),
            Moment::Clock(clock) => {
                let horizon = gathered + SLACK_AFTER_GATHER;
                let days = zone.to_datetime(horizon.timestamp()).date().series(jiff::Span::new().days(-1));
                days.take(3).filter_map(|day| instant(zone, day.to_datetime(clock))).find(|time| *time <= horizon)
            }
            Moment::Yearless(written) => {
                let horizon = gathered + Span::hours(24);
                let latest = TimeZone::UTC.to_datetime(horizon.timestamp()).year();
                let years = (latest - 8..=latest).rev().filter_map(|year| written.with().year(year).build().ok());
                years.filter_map(|dated| instant(&TimeZone::UTC, dated)).find(|time| *time <= horizon)
            }
        };
        resolved.context("the time is out of range")
    }
}
