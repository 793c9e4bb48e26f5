//! The date and the time zone of a node, from its sosreport. Its journals are in local time and give no year.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::tz::{Offset, TimeZone};

use super::{Case, FileId};
use crate::layout::source;
use crate::time::{Span, Time, stamp};

pub(super) struct HostClock {
    /// The files of the sosreport.
    pub files: Range<FileId>,
    /// With its name.
    pub zone: Option<(TimeZone, String)>,
    pub collected: Option<Time>,
}

impl Case {
    pub(super) fn host_clocks(&self) -> Vec<HostClock> {
        let mut reports = BTreeMap::<(FileId, FileId), BTreeMap<&str, String>>::new();
        for (file, member) in self.files().filter(|(_, member)| member.origin.source == source::HOST_CLOCK) {
            let files = self.files_under(file, member.path.rsplit_once("sos_commands").map_or("", |(root, _)| root));
            let command = member.path.rsplit(['/', '\\']).next().unwrap_or_default();
            let output = String::from_utf8_lossy(&self.bytes(file)).into_owned();
            reports.entry((files.start, files.end)).or_default().insert(command, output);
        }
        let clock = |((start, end), outputs): ((FileId, FileId), BTreeMap<&str, String>)| {
            let [local, utc] = ["date", "date_--utc"].map(|command| outputs.get(command).and_then(|text| date(text)));
            let stated = outputs.get("timedatectl").and_then(|text| stated_zone(text));
            let zone = stated.or_else(|| fixed_zone(local? - utc?));
            HostClock { files: start..end, zone, collected: utc.or(local) }
        };
        reports.into_iter().map(clock).collect()
    }
}

/// `Tue Mar  5 15:02:11 CET 2024`, as if it were UTC.
fn date(output: &str) -> Option<Time> {
    let [_, month, day, time, _, year] = *output.split_whitespace().collect::<Vec<_>>() else { return None };
    let in_year = stamp::month_first(format!("{month} {day} {time}").as_bytes())?.0.as_written()?;
    stamp::iso(format!("{year}-{} {time}", in_year.format("%m-%d")).as_bytes())?.0.as_written()
}

/// `Time zone: Europe/Berlin (CET, +0100)`. The name also covers a change of summer time within the journal.
fn stated_zone(output: &str) -> Option<(TimeZone, String)> {
    let line = output.split_once("Time zone: ")?.1.lines().next()?;
    let name = line.split(' ').next()?;
    TimeZone::get(name).ok().map(|zone| (zone, name.to_owned())).or_else(|| {
        let midnight = "2000-01-01T00:00:00";
        let in_utc = |offset: &str| stamp::iso(format!("{midnight}{offset}").as_bytes())?.0.utc();
        fixed_zone(in_utc("Z")? - in_utc(line.rsplit(' ').next()?)?)
    })
}

/// The zone that is about this far ahead of UTC, and its name.
pub(super) fn fixed_zone(ahead: Span) -> Option<(TimeZone, String)> {
    let minutes = (ahead.as_seconds() / 900.0).round() as i32;
    let minutes = minutes.checked_mul(15)?;
    let zone = TimeZone::fixed(Offset::from_seconds(minutes.checked_mul(60)?).ok()?);
    let sign = if minutes < 0 { '-' } else { '+' };
    Some((zone, format!("UTC{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)))
}
