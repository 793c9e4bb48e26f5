//! Instants and spans on the case's one clock: UTC, in microseconds.

pub mod stamp;

use std::fmt;
use std::ops::{Add, Sub};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

/// A signed length of time. It displays as `5m03s`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Span(pub i64);

impl Time {
    /// Reads RFC 3339. The zero times that Go writes for "unset" are no time.
    pub fn parse(text: &str) -> Option<Time> {
        stamp::iso(text.as_bytes()).and_then(|(stamp, _)| stamp.utc())
    }

    /// RFC 3339 has no year before the first, which an absurd duration in a log can lead to.
    pub fn timestamp(self) -> Timestamp {
        const YEAR_ONE: i64 = -62_135_596_800_000_000;
        Timestamp::from_microsecond(self.0.max(YEAR_ONE)).unwrap_or(Timestamp::UNIX_EPOCH)
    }

    /// `01:39:11`
    pub fn clock(self) -> String {
        self.format("%H:%M:%S")
    }

    pub fn format(self, pattern: &str) -> String {
        self.timestamp().strftime(pattern).to_string()
    }
}

impl Span {
    pub const fn seconds(seconds: i64) -> Span {
        Span(seconds.saturating_mul(1_000_000))
    }

    pub const fn minutes(minutes: i64) -> Span {
        Span::seconds(minutes.saturating_mul(60))
    }

    pub const fn hours(hours: i64) -> Span {
        Span::minutes(hours.saturating_mul(60))
    }

    pub fn from_seconds(seconds: f64) -> Span {
        Span((seconds * 1e6).round() as i64)
    }

    /// Reads Go's duration text: `212.5ms`, `950µs`, `1m3s`.
    pub fn parse(text: &str) -> Option<Span> {
        let duration: jiff::SignedDuration = text.parse().ok()?;
        i64::try_from(duration.as_micros()).ok().map(Span)
    }

    pub fn as_seconds(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// Where whole seconds would hide most of the differences: `212ms`, `1.3s`.
    pub fn precisely(self) -> String {
        if self < Span::seconds(1) { format!("{}ms", self.0 / 1000) } else { format!("{:.1}s", self.as_seconds()) }
    }

    pub fn abs(self) -> Span {
        Span(self.0.saturating_abs())
    }

    /// The span as an offset from a timeline's anchor: `T`, `T+17s`, `T-9m32s`.
    pub fn offset_label(self) -> String {
        match self.0 {
            -499_999..=499_999 => "T".to_owned(),
            ..=-500_000 => format!("T-{self}"),
            _ => format!("T+{self}"),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let micros = self.0.unsigned_abs();
        let seconds = (micros + 500_000) / 1_000_000;
        match seconds {
            0 if micros >= 1000 => write!(out, "{}ms", micros / 1000),
            0..60 => write!(out, "{seconds}s"),
            60..3600 => write!(out, "{}m{:02}s", seconds / 60, seconds % 60),
            3600..172_800 => write!(out, "{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
            _ => write!(out, "{}d{:02}h", seconds / 86_400, seconds % 86_400 / 3600),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(out)
    }
}

impl Sub for Time {
    type Output = Span;
    fn sub(self, earlier: Time) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Span> for Time {
    type Output = Time;
    fn add(self, span: Span) -> Time {
        Time(self.0.saturating_add(span.0))
    }
}

impl Sub<Span> for Time {
    type Output = Time;
    fn sub(self, span: Span) -> Time {
        Time(self.0.saturating_sub(span.0))
    }
}

impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_i64(self.0) }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
        if !deserializer.is_human_readable() {
            return i64::deserialize(deserializer).map(Time);
        }
        let timestamp: Timestamp = String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)?;
        Ok(Time(timestamp.as_microsecond()))
    }
}

impl schemars::JsonSchema for Time {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "format": "date-time", "description": "RFC 3339, in UTC."})
    }
}
