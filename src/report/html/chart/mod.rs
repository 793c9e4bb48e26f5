//! The cluster timeline as data: groups of lanes, with bars for states and marks for moments. `assets/chart.js` draws it.
//!
//! Times are milliseconds, as a script counts them. Every list is bounded, and says so where it was cut.

mod activity;
mod changes;
mod errors;
mod states;

use std::borrow::Cow;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::exhibits::Tone;
use crate::case::{Case, Place};
use crate::cluster::change::Change;
use crate::report::prose::one_line;
use crate::report::{Citer, Report, main_fault};
use crate::rules::Severity;
use crate::time::{Span, Time};
use crate::wording::shorten;

const MOST_LANES: usize = 40;
/// In one group. Its lanes share them.
const MOST_ENTRIES: usize = 1000;
const MOST_IN_LANE: usize = 200;
const LONGEST_TEXT: usize = 240;
/// How much is shown before an incident, as a share of its length.
const LEAD_IN: f64 = 0.15;

#[derive(Serialize, Deserialize)]
pub struct Chart {
    /// The period that is shown first. Objects remember years more.
    opening: [i64; 2],
    to: i64,
    groups: Vec<Group>,
}

#[derive(Serialize, Deserialize)]
struct Group {
    title: String,
    /// Whether all its entries are problems, even those that are drawn in a quiet tone.
    is_problem: bool,
    lanes: Vec<Lane>,
    lanes_left_out: usize,
}

#[derive(Default, Serialize, Deserialize)]
struct Lane {
    title: String,
    /// The periods that a log covers. The rest is hatched. None for a lane that rests on no log.
    covered: Option<Vec<[i64; 2]>>,
    entries: Vec<Entry>,
    entries_left_out: usize,
    rate: Option<errors::Rate>,
    finding: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    at: i64,
    /// A bar's end.
    until: Option<i64>,
    tone: Tone,
    label: String,
    text: String,
    short: String,
}

/// An entry that may yet be cut, so it owns as little as it can.
#[derive(Clone)]
struct Draft<'a> {
    at: Time,
    until: Option<Time>,
    tone: Tone,
    label: &'a str,
    text: Cow<'a, str>,
    place: Option<Place>,
}

/// A group's lanes by title.
#[derive(Default)]
struct Drafts<'a> {
    is_problem: bool,
    lanes: BTreeMap<&'a str, Vec<Draft<'a>>>,
    covered: BTreeMap<&'a str, Vec<(Time, Time)>>,
}

fn millis(time: Time) -> i64 {
    time.0 / 1000
}

impl<'a> Draft<'a> {
    fn new(at: Time, tone: Tone, label: &'a str, text: impl Into<Cow<'a, str>>, place: Place) -> Draft<'a> {
        Draft { at, until: None, tone, label, text: text.into(), place: Some(place) }
    }

    fn until(self, until: Time) -> Draft<'a> {
        Draft { until: Some(until).filter(|until| *until > self.at), ..self }
    }

    fn finish(self, citer: &Citer) -> Entry {
        Entry {
            at: millis(self.at),
            until: self.until.map(millis),
            tone: self.tone,
            label: one_line(&shorten(self.label, LONGEST_TEXT)),
            text: one_line(&shorten(&self.text, LONGEST_TEXT)),
            short: self
                .place
                .map(|place| one_line(&format!("{}:{}", citer.short_name(place.file), place.line)))
                .unwrap_or_default(),
        }
    }
}

impl<'a> Drafts<'a> {
    fn add(&mut self, lane: &'a str, drafts: impl IntoIterator<Item = Draft<'a>>) {
        drafts.into_iter().for_each(|draft| self.lanes.entry(lane).or_default().push(draft));
    }

    /// Keeps the worst lanes, in their titles' order.
    fn finish(mut self, title: &str, citer: &Citer) -> Group {
        let all = self.lanes.len();
        let weight = |drafts: &[Draft]| std::cmp::Reverse((drafts.iter().map(|draft| draft.tone).max(), drafts.len()));
        let kept =
            self.lanes.into_iter().sorted_by_cached_key(|(_, drafts)| weight(drafts)).take(MOST_LANES).collect_vec();
        let total = |most: usize| kept.iter().map(|(_, drafts)| drafts.len().min(most)).sum::<usize>();
        let most = (1..=MOST_IN_LANE).rev().find(|most| total(*most) <= MOST_ENTRIES).unwrap_or(1);
        let lanes = kept.into_iter().sorted_by_key(|(title, _)| *title).map(|(title, drafts)| Lane {
            title: one_line(title),
            covered: self.covered.remove(title).map(merged),
            entries_left_out: drafts.len().saturating_sub(most),
            entries: thinned(drafts, most).map(|draft| draft.finish(citer)).collect(),
            ..Lane::default()
        });
        Group {
            title: title.to_owned(),
            is_problem: self.is_problem,
            lanes: lanes.collect(),
            lanes_left_out: all.saturating_sub(MOST_LANES),
        }
    }
}

/// The worst of each run of neighbours, so that no stretch of a crowded lane looks quiet.
fn thinned(mut drafts: Vec<Draft>, most: usize) -> impl Iterator<Item = Draft> {
    drafts.sort_by_key(|draft| draft.at);
    let (all, runs) = (drafts.len(), drafts.len().min(most));
    (0..runs).filter_map(move |run| {
        drafts[run * all / runs..(run + 1) * all / runs].iter().max_by_key(|draft| draft.tone).cloned()
    })
}

fn merged(mut periods: Vec<(Time, Time)>) -> Vec<[i64; 2]> {
    periods.sort();
    let periods = periods.into_iter().map(|(from, to)| [millis(from), millis(to)]);
    periods.coalesce(|a, b| if b[0] <= a[1] { Ok([a[0], a[1].max(b[1])]) } else { Err((a, b)) }).collect()
}

impl Chart {
    pub fn of(case: &Case, report: &Report, changed: &[Change]) -> Chart {
        let citer = Citer::new(case);
        let drafts = [
            ("Changes", changes::by_author(changed)),
            ("Version", states::versions(case)),
            ("Control plane", activity::control_plane(case)),
            ("Nodes", states::nodes(case)),
            ("Operators", states::operators(case)),
            ("Pod restarts", activity::restarts(case)),
            ("Alerts", activity::alerts(case)),
            ("Tests", activity::tests(case)),
            ("Warning events", activity::warnings(case)),
        ];
        let drafted = drafts.into_iter().map(|(title, drafts)| drafts.finish(title, &citer));
        let groups = std::iter::once(findings(case, report)).chain(drafted).chain([errors::group(case)]);
        let groups = groups.filter(|group| !group.lanes.is_empty()).collect_vec();
        Chart { opening: opening(case, report).map(millis), to: millis(case.now()), groups }
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }
}

/// The incident: from the first fault to the end of the last. Without one, what the logs and Events span.
fn opening(case: &Case, report: &Report) -> [Time; 2] {
    let witnessed = case.coverage().iter().map(|covered| covered.from).chain(events_from(case)).min();
    let witnessed = witnessed.unwrap_or(case.now() - Span::hours(24));
    let Some((root, effect)) = main_fault(&report.findings) else { return [witnessed, case.now()] };
    // A fault that has stood for months must not squeeze the main one, nor one that is over a fault that goes on.
    let earliest = root.began_at.map_or(witnessed, |began| began.min(witnessed));
    let alike = report
        .findings
        .iter()
        .filter(|it| it.severity > Severity::Info && (effect.status.is_over() || !it.status.is_over()));
    let periods = alike
        .filter_map(|it| Some((it.began_at.filter(|began| *began >= earliest)?, it.ended_at.unwrap_or(case.now()))));
    let (from, to) = periods.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((witnessed, case.now()));
    [from - Span::from_seconds((to - from).as_seconds() * LEAD_IN), to]
}

/// How far back the Events reach. Older ones have expired.
fn events_from(case: &Case) -> Option<Time> {
    case.events().find_map(|event| event.last)
}

/// A lane for each finding, in the report's order: a bar while it lasted, and a mark for each step.
fn findings(case: &Case, report: &Report) -> Group {
    let most = MOST_ENTRIES / MOST_LANES;
    let dated = report.findings.iter().filter_map(|finding| Some((finding, finding.began_at?))).collect_vec();
    let lanes = dated.iter().take(MOST_LANES).map(|&(finding, began)| {
        let (tone, steps) = (Tone::of(finding), &finding.timeline.steps);
        let whole = Entry {
            at: millis(began),
            until: Some(millis(finding.ended_at.unwrap_or(case.now()))).filter(|until| *until > millis(began)),
            tone,
            label: format!("{}, {}", finding.severity, finding.status),
            text: one_line(&finding.title),
            short: String::new(),
        };
        let marks = steps.iter().step_by(steps.len().div_ceil(most).max(1)).filter_map(|step| {
            Some(Entry {
                at: millis(step.at?),
                until: None,
                tone: Tone::Note,
                label: step.offset(),
                text: one_line(&shorten(&step.text_with_repeats(), LONGEST_TEXT)),
                short: step.evidence.first().map(|cited| one_line(&cited.short)).unwrap_or_default(),
            })
        });
        let entries = std::iter::once(whole).chain(marks).collect_vec();
        Lane {
            title: one_line(&format!("{}{}", if finding.caused_by.is_empty() { "" } else { "└ " }, finding.title)),
            entries_left_out: (steps.len() + 1).saturating_sub(entries.len()),
            entries,
            finding: Some(finding.id.clone()),
            ..Lane::default()
        }
    });
    Group {
        title: "Findings".to_owned(),
        is_problem: true,
        lanes: lanes.collect(),
        lanes_left_out: dated.len().saturating_sub(MOST_LANES),
    }
}
