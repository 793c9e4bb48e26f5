//! What a test's own output says about it: its namespaces, its last time and when it first went wrong.

use std::sync::LazyLock;

use regex::Regex;

use super::{Attempt, Outcome, pattern};
use crate::time::Span;
use crate::time::stamp::Stamp;
use regex::regex;

/// A few tests make a hundred namespaces.
const MOST_NAMESPACES: usize = 200;

static NAMESPACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:Destroying namespace|Collecting events from namespace|Creating (?:project|namespace)",
        r#"|Couldn't delete ns:?) "([a-z0-9-]+)""#
    ))
});

#[derive(Clone, Default)]
pub struct Output {
    namespaces: Vec<String>,
    last: Stamp,
    trouble: Stamp,
}

impl Output {
    pub fn note(&mut self, line: &str, stamp: Stamp) {
        if stamp.is_some() {
            self.last = stamp;
            if !self.trouble.is_some()
                && regex!(r": FAIL: |Unexpected error|Couldn't delete ns|\[(?:FAILED|TIMEDOUT|PANICKED)\] in \[")
                    .is_match(line)
            {
                self.trouble = stamp;
            }
        }
        if let Some(found) = NAMESPACE.captures(line).filter(|_| self.namespaces.len() < MOST_NAMESPACES)
            && !self.namespaces.iter().any(|known| *known == found[1])
        {
            self.namespaces.push(found[1].to_owned());
        }
    }

    /// Whether a time reads as just after the last line's. None unless that line's time lacks a zone.
    pub fn shares_zone_with(&self, end: Stamp) -> Option<bool> {
        /// Zones are at least 15 minutes apart.
        const NEAR: Span = Span::minutes(7);
        const DAY: Span = Span::hours(24);
        let (Stamp::Local(last) | Stamp::Yearless(last)) = self.last else { return None };
        // By the time of day, since the year may be missing.
        let apart = (end.as_written()? - last).0.rem_euclid(DAY.0);
        Some(apart.min(DAY.0 - apart) <= NEAR.0)
    }

    /// Fills in what the result itself did not state.
    pub fn describe(self, attempt: &mut Attempt) {
        if !attempt.failed_at.is_some() && attempt.outcome != Outcome::Passed {
            attempt.failed_at = self.trouble;
        }
        let ends = [attempt.ended, self.last, attempt.failed_at];
        attempt.ended = ends.into_iter().find(|stamp| stamp.is_some()).unwrap_or_default();
        attempt.namespaces = self.namespaces;
    }
}
