//! The flags that choose a period, and the zone in which times are typed and shown.

use anyhow::{Result, bail};
use jiff::tz::TimeZone;

use super::global::time_zone;
use crate::case::Case;
use crate::query::moment::{Moment, duration};
use crate::rules::Window;
use crate::time::{Span, Time};

const DEFAULT_MARGIN: Span = Span::minutes(5);

#[derive(Clone, Debug, Default, clap::Args)]
pub struct WindowArgs {
    /// From this time on: 14:05, RFC 3339, a time as a log writes it, or 30m for that long before the gather
    #[arg(long, value_name = "TIME", alias = "since-time", help_heading = "Time", allow_hyphen_values = true)]
    since: Option<Moment>,
    /// Up to this time
    #[arg(long, value_name = "TIME", help_heading = "Time", allow_hyphen_values = true)]
    until: Option<Moment>,
    /// Within five minutes of this time
    #[arg(long, value_name = "TIME", help_heading = "Time", allow_hyphen_values = true,
          conflicts_with_all = ["since", "until"])]
    around: Option<Moment>,
    /// How far --around reaches to each side [default: 5m]
    #[arg(long, value_name = "DURATION", help_heading = "Time", value_parser = duration, requires = "around")]
    margin: Option<Span>,
    /// The zone of the times that you type and that look-ups print, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", help_heading = "Time", value_parser = time_zone, allow_hyphen_values = true)]
    timezone: Option<TimeZone>,
}

impl WindowArgs {
    pub fn zone(&self) -> TimeZone {
        self.timezone.clone().unwrap_or(TimeZone::UTC)
    }

    pub fn around(&self, case: &Case) -> Result<Option<Time>> {
        self.instant(self.around, case)
    }

    pub fn resolve(&self, case: &Case) -> Result<Window> {
        if let Some(around) = self.around(case)? {
            let margin = self.margin.unwrap_or(DEFAULT_MARGIN);
            return Ok(Window { since: Some(around - margin), until: Some(around + margin) });
        }
        let (since, mut until) = (self.instant(self.since, case)?, self.instant(self.until, case)?);
        if let (Some(since), Some(clock @ Moment::Clock(_))) = (since, self.until) {
            // `--since 14:00 --until 18:00` is one afternoon, whenever the gather ran.
            let following = clock.resolve(since + Span::hours(12), &self.zone())?;
            until = if following >= since { Some(following) } else { until };
        }
        match since.zip(until) {
            Some((since, until)) if until < since => bail!("--since {since} is after --until {until}; swap them"),
            _ => Ok(Window { since, until }),
        }
    }

    fn instant(&self, moment: Option<Moment>, case: &Case) -> Result<Option<Time>> {
        moment.map(|moment| moment.resolve(case.now(), &self.zone())).transpose()
    }
}
