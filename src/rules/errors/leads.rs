//! What no rule knows: error lines, grouped by template, that are worth a look.
//!
//! A healthy cluster logs thousands of errors. A group is a lead only if it is a panic or fatal, began just as a finding
//! did, is new, or bursts; and only if it is no known noise and nothing that a rule has already read. In a case of a
//! few logs in which no finding gives a cause, the error that dominates them and still goes on is a lead too.

use std::cmp::Reverse;

use itertools::Itertools;

use super::explained::{Explained, explains};
use super::noise;
use crate::case::errors;
use crate::case::errors::{Group, Minute};
use crate::case::{Case, Place};
use crate::cluster::maintenance::Maintenance;
use crate::rules::{Finding, Severity, Status};
use crate::time::{Span, Time};
use crate::wording::shorten;

const MOST: usize = 6;
/// Where nothing is wrong, the report has to stay short.
const MOST_WITHOUT_FINDINGS: usize = 3;
const MOST_PER_SOURCE: usize = 2;
/// Each costs a read of its line from the store.
const MOST_EXAMINED: usize = 80;

/// Errors that begin from this long before a finding to this long after may belong to it.
const NEAR: (Span, Span) = (Span::minutes(2), Span::seconds(30));
/// Every program logs errors while it starts. The first minutes of a log show nothing to be new or a burst.
const STARTING: Span = Span::seconds(30);
const SETTLED: Span = Span::minutes(10);
const NEW_WITHIN: Span = Span::minutes(30);
const STILL_WITHIN: Span = Span::minutes(10);
const FEWEST_NEW: usize = 5;
/// A burst has this many lines in a minute, and this many times the log's average.
const BURST: (usize, f64) = (60, 10.0);
/// Older panics and bursts are not what the ticket is about, unless a finding is near.
const RELEVANT_FOR: Span = Span::hours(24);
/// Somebody chose so few logs for what they show. In a whole gather, some error always goes on.
const FEW_LOGS: usize = 4;
/// A dominant error has at least this many lines, over at least this long.
const DOMINANT: (usize, Span) = (10, Span::minutes(5));

pub struct Lead {
    /// The component, container or unit.
    pub source: String,
    pub template: String,
    /// Why it is shown: it is new, it bursts, it dominates, or it is close in time to a finding.
    pub reason: String,
    pub count: usize,
    pub first: Time,
    pub last: Time,
    pub place: Place,
}

/// The most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Fatal,
    /// The finding's position in the report, and how long before it the errors began.
    Near(usize, Span),
    New,
    Burst,
}

struct Judge {
    now: Time,
    maintenance: Maintenance,
    /// When each finding that matters began, in order, and its position.
    onsets: Vec<(Time, usize)>,
}

pub fn find(case: &Case, findings: &[Finding]) -> Vec<Lead> {
    let (judge, groups) = (Judge::new(case, findings), errors::all(case));
    let mut candidates = groups.iter().filter_map(|group| Some((judge.reason(group)?, group))).collect_vec();
    // Ranking by the template's first words spares reading most of the noise.
    candidates.retain(|(_, group)| !noise::is_routine(group.template));
    candidates.sort_by_cached_key(|((reason, minute), group)| {
        let reason = if let Reason::Near(finding, _) = reason { Reason::Near(*finding, Span(0)) } else { *reason };
        (reason, Reverse(group.count()), minute.place)
    });
    let explained = Explained::by(case, findings);
    let has_alarm = findings.iter().any(|finding| finding.severity > Severity::Info);
    let most = if has_alarm { MOST } else { MOST_WITHOUT_FINDINGS };
    let mut chosen = Vec::<(&Group, Lead)>::new();
    for ((reason, minute), group) in candidates.into_iter().take(MOST_EXAMINED) {
        let is_repeat = chosen.iter().any(|(other, _)| other.shape == group.shape)
            || chosen.iter().filter(|(other, _)| other.source == group.source).count() == MOST_PER_SOURCE;
        if chosen.len() == most || is_repeat {
            continue;
        }
        let message = errors::message(case, minute.place);
        if !noise::is_routine(&message) && !explained.covers(group, minute.place, &message) {
            chosen
                .extend(lead(group, minute, &message, judge.told(reason, minute, findings)).map(|lead| (group, lead)));
        }
    }
    if chosen.is_empty() && !findings.iter().any(explains) {
        return dominant(case, &groups, &explained).into_iter().collect();
    }
    chosen.into_iter().map(|(_, lead)| lead).collect()
}

pub(super) fn is_small(case: &Case) -> bool {
    case.logs().nth(FEW_LOGS).is_none()
}

/// The error that makes up most of a small case's. A rule that knows its wording may have lacked the objects to judge it.
fn dominant(case: &Case, groups: &[Group], explained: &Explained) -> Option<Lead> {
    if !is_small(case) {
        return None;
    }
    let errors = groups.iter().filter(|group| !noise::is_harmless(group.template));
    let total: usize = errors.clone().map(Group::count).sum();
    let group = errors.into_iter().find(|group| group.count() * 2 > total && group.count() >= DOMINANT.0)?;
    let (first, last) = (*group.minutes.first()?, *group.minutes.last()?);
    let (message, lasted) = (errors::message(case, last.place), last.at - first.at);
    let goes_on = lasted >= DOMINANT.1 && case.now() - last.at <= STILL_WITHIN;
    if !goes_on || noise::is_harmless(&message) || explained.cites(group) {
        return None;
    }
    lead(group, last, &message, format!("the commonest error, repeated for {lasted} and still going on"))
}

fn lead(group: &Group, minute: Minute, message: &str, reason: String) -> Option<Lead> {
    Some(Lead {
        source: group.source.to_owned(),
        template: crate::parse::template::of(message),
        reason,
        count: group.count(),
        first: group.minutes.first()?.at,
        last: group.minutes.last()?.at,
        place: minute.place,
    })
}

impl Judge {
    fn new(case: &Case, findings: &[Finding]) -> Judge {
        let maintenance = Maintenance::of(case);
        let matters = |finding: &Finding, onset: Time| {
            let is_history = finding.status == Status::Resolved && maintenance.at(onset).is_some();
            // A test whose cause is known needs no lead.
            let is_explained_test = finding.subject.kind == "Test" && !finding.caused_by.is_empty();
            finding.severity > Severity::Info && !is_history && !is_explained_test
        };
        let onsets = findings.iter().enumerate().filter_map(|(position, finding)| {
            // A test's start says nothing; its failure does.
            let onset = if finding.subject.kind == "Test" { finding.anchor } else { finding.start() }?;
            matters(finding, onset).then_some((onset, position))
        });
        Judge { now: case.now(), onsets: onsets.sorted().collect(), maintenance }
    }

    /// Why a group deserves a look, and the line that shows it.
    fn reason(&self, group: &Group) -> Option<(Reason, Minute)> {
        let (first, last) = (*group.minutes.first()?, *group.minutes.last()?);
        let is_relevant =
            |minute: &Minute| self.now - minute.at <= RELEVANT_FOR && self.maintenance.at(minute.at).is_none();
        if group.is_fatal && is_relevant(&last) {
            return Some((Reason::Fatal, last));
        }
        let (count, log_age) = (group.count(), first.at - first.log_starts);
        if let Some((onset, finding)) =
            self.onset_near(first.at).filter(|_| log_age >= STARTING && (count > 1 || group.is_fatal))
        {
            return Some((Reason::Near(finding, onset - first.at), first));
        }
        let is_new = self.now - first.at <= NEW_WITHIN && self.now - last.at <= STILL_WITHIN && first.at < last.at;
        if is_new && count >= FEWEST_NEW && log_age >= SETTLED && is_relevant(&first) {
            return Some((Reason::New, first));
        }
        let settled = group.minutes.iter().filter(|minute| minute.is_exact && minute.at - minute.log_starts >= SETTLED);
        let peak = *settled.max_by_key(|minute| minute.count)?;
        let average = count as f64 / ((self.now - first.log_starts).as_seconds() / 60.0).max(1.0);
        (peak.count >= BURST.0 && peak.count as f64 >= average * BURST.1 && is_relevant(&peak))
            .then_some((Reason::Burst, peak))
    }

    /// The finding whose start is closest, if it is close.
    fn onset_near(&self, at: Time) -> Option<(Time, usize)> {
        let next = self.onsets.partition_point(|(onset, _)| *onset < at);
        let neighbours = self.onsets.iter().skip(next.saturating_sub(1)).take(2).copied();
        neighbours
            .filter(|(onset, _)| (*onset - NEAR.0..=*onset + NEAR.1).contains(&at))
            .min_by_key(|(onset, _)| (*onset - at).abs())
    }

    fn told(&self, reason: Reason, minute: Minute, findings: &[Finding]) -> String {
        match reason {
            Reason::Fatal => format!("a panic or fatal error, last seen {} before the gather", self.now - minute.at),
            Reason::Near(finding, lead) => {
                let side = if lead.0 < 0 { "after" } else { "before" };
                format!("began {lead} {side} \"{}\"", shorten(&findings[finding].title, 60))
            }
            Reason::New => format!("new in the last {}", self.now - minute.at),
            Reason::Burst => {
                format!("a burst of {} in a minute, {} before the gather", minute.count, self.now - minute.at)
            }
        }
    }
}
