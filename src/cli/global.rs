//! The flags that every command has, and opening a case with them.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::tz::TimeZone;

use super::desk::Desk;
use super::output;
use crate::archive::Input;
use crate::case::Settings;
use crate::investigation::{Investigation, Opening};
use crate::limits::Limits;
use crate::rules::RuleSet;
use std::sync::Arc;

/// Past this many, damaged files are only counted on stderr.
const MOST_WARNINGS: usize = 10;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Threads to use, counting the one that reads [default: all cores]
    #[arg(long, short = 'j', global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Neither read nor write the index cache
    #[arg(long, global = true)]
    pub no_cache: bool,
    /// Print no progress and no warnings
    #[arg(long, short = 'q', global = true)]
    pub quiet: bool,
    /// The test logs' time zone, such as Europe/Berlin or +05:30 [default: inferred]
    #[arg(long, global = true, value_name = "ZONE", value_parser = time_zone, allow_hyphen_values = true)]
    pub test_timezone: Option<TimeZone>,
    #[command(flatten)]
    pub limits: Limits,
    /// The case that look-ups read, where one is open already.
    #[arg(skip)]
    pub desk: Option<Arc<Desk>>,
}

/// An IANA name, `UTC`, or an offset such as `+05:30` or `UTC-5`.
pub fn time_zone(text: &str) -> Result<TimeZone> {
    let offset = ["UTC", "GMT", "utc", "gmt"].iter().find_map(|name| text.strip_prefix(name)).unwrap_or(text);
    let fixed = || {
        let sign = [('+', 1), ('-', -1)].into_iter().find(|(sign, _)| offset.starts_with(*sign))?.1;
        let digits = &offset[1..];
        let (hours, minutes) = digits
            .split_once(':')
            .or_else(|| digits.split_at_checked(2).filter(|_| digits.len() == 4))
            .unwrap_or((digits, "0"));
        let seconds = i32::from(hours.parse::<u8>().ok()?) * 3600 + i32::from(minutes.parse::<u8>().ok()?) * 60;
        jiff::tz::Offset::from_seconds(sign * seconds).ok().map(TimeZone::fixed)
    };
    let named = || {
        if offset.is_empty() && !text.is_empty() || text == "Z" {
            Some(TimeZone::UTC)
        } else {
            TimeZone::get(text).ok()
        }
    };
    fixed().or_else(named).context("give a zone such as Europe/Berlin or UTC, or an offset such as +05:30")
}

impl Global {
    pub fn warn(&self, message: &str) {
        if !self.quiet {
            output::complain("warning", message);
        }
    }

    /// Opens a case with a progress bar, and warns of its damage.
    pub fn open(&self, paths: &[PathBuf], rules: &Arc<RuleSet>) -> Result<Investigation> {
        let inputs = Input::all(paths)?;
        let bar = self.progress_bar(&inputs);
        let warn = |warning: &str| bar.suspend(|| self.warn(warning));
        let opened = Investigation::open(&inputs, rules, &self.opening(&|bytes| bar.inc(bytes), &warn));
        bar.finish_and_clear();
        let opened = opened?;
        let damaged = crate::report::damaged(&opened.case);
        for damage in damaged.iter().take(MOST_WARNINGS) {
            let member = if damage.path == damage.input { String::new() } else { format!("{} ", damage.path) };
            self.warn(&format!("{}: {member}{}", damage.input, damage.problem));
        }
        if damaged.len() > MOST_WARNINGS {
            self.warn(&format!(
                "{} more files are damaged; `analyze -o json` lists them all",
                damaged.len() - MOST_WARNINGS
            ));
        }
        Ok(opened)
    }

    pub fn opening<'a>(&self, progress: &'a (dyn Fn(u64) + Sync), warn: &'a (dyn Fn(&str) + Sync)) -> Opening<'a> {
        let settings = Settings { limits: self.limits, test_zone: self.test_timezone.clone() };
        Opening { settings, uses_cache: !self.no_cache, progress, warn }
    }

    fn progress_bar(&self, inputs: &[Input]) -> ProgressBar {
        if self.quiet || !std::io::stderr().is_terminal() {
            return ProgressBar::hidden();
        }
        let total: u64 = inputs.iter().flat_map(Input::files).map(|(_, metadata)| metadata.len()).sum();
        let template = match inputs.iter().any(|input| matches!(input, Input::Stdin)) {
            true => "Reading {bytes} at {bytes_per_sec}",
            false => "Reading {wide_bar} {bytes}/{total_bytes} at {bytes_per_sec}, {eta} left",
        };
        ProgressBar::new(total)
            .with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
    }
}
