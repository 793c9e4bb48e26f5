//! Groups cases by signature: a rule and its cause, without generated names.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use itertools::Itertools;

use super::Row;
use crate::case::names::{generic, generic_object};
use crate::report::model::{Finding, Measure};
use crate::rules::UNKNOWN_REASON;
use crate::rules::{Severity, Status};
use crate::time::{Span, Time};
use crate::wording::{count, list};

/// "Only on" is said where chance would give so narrow a spread less often than this.
const CHANCE: f64 = 0.05;
const MOST_LISTED: usize = 3;
/// Causes as stored reports may word them, and as they are worded now. Both must fall into one group.
const REWORDED: &[(&str, &str)] = &[
    ("its Service has no ready endpoints", "its Service has no ready pod"),
    ("its certificate is out of date", "its certificate is expired or not yet valid"),
    ("its host name does not resolve", "its name does not resolve"),
    ("calls to it time out", "it does not answer in time"),
];

/// In the order in which a summary tells them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// In at least half of its cases, nothing else explains it.
    RootCause,
    Symptom,
    History,
}

impl Role {
    pub const ALL: [Role; 3] = [Role::RootCause, Role::Symptom, Role::History];

    pub fn heading(self) -> &'static str {
        match self {
            Role::RootCause => "Root causes",
            Role::Symptom => "Symptoms",
            Role::History => "History",
        }
    }
}

pub struct Signature {
    pub name: String,
    pub role: Role,
    pub rule: String,
    /// The `reason` of its findings. Reports that older releases stored have none.
    pub reasons: BTreeSet<String>,
    /// The worst of its findings.
    pub severity: Severity,
    /// Positions in the summary's cases.
    pub cases: Vec<usize>,
    /// How many cases could be analysed.
    pub out_of: usize,
    pub unresolved_cases: usize,
    pub findings: usize,
    pub median: Option<Measure>,
    /// For each minor version that it was seen on: in how many cases, and of how many.
    pub versions: Vec<(String, usize, usize)>,
    /// The versions and platforms to which it seems to be confined.
    pub only_on: Vec<String>,
    /// Its commonest subjects and the commonest signatures that cause it, with their numbers of cases.
    pub subjects: Vec<(String, usize)>,
    pub caused_by: Vec<(String, usize)>,
    pub first_seen: Option<Time>,
    pub last_seen: Option<Time>,
}

/// `namespace-deleted-late: pods held it`
pub fn name_of(finding: &Finding) -> String {
    let cause = REWORDED.iter().find(|(old, _)| *old == finding.cause).map_or(&*finding.cause, |(_, new)| new);
    if cause.is_empty() { finding.rule.clone() } else { format!("{}: {}", finding.rule, generic(cause)) }
}

#[derive(Default)]
pub struct Tallies(BTreeMap<String, Tally>);

type CasesBy = BTreeMap<String, BTreeSet<usize>>;

#[derive(Default)]
struct Tally {
    rule: String,
    reasons: BTreeSet<String>,
    severity: Option<Severity>,
    /// Whether it is unresolved, for each case.
    cases: BTreeMap<usize, bool>,
    findings: usize,
    measures: BTreeMap<String, Vec<f64>>,
    root_cases: BTreeSet<usize>,
    subjects: CasesBy,
    caused_by: CasesBy,
}

impl Tallies {
    pub fn add(&mut self, case: usize, findings: &[Finding]) {
        let by_id: HashMap<&String, &Finding> = findings.iter().map(|finding| (&finding.id, finding)).collect();
        for finding in findings {
            let tally = self.0.entry(name_of(finding)).or_default();
            // Once a signature has been a fault, its findings that were no alarm do not count.
            match (tally.severity.map(|worst| worst > Severity::Info), finding.severity > Severity::Info) {
                (Some(true), false) => continue,
                (Some(false), true) => *tally = Tally::default(),
                _ => {}
            }
            tally.rule.clone_from(&finding.rule);
            tally.severity = tally.severity.max(Some(finding.severity));
            *tally.cases.entry(case).or_default() |= finding.status != Status::Resolved;
            tally.reasons.extend((finding.reason != UNKNOWN_REASON).then(|| finding.reason.clone()));
            tally.findings += 1;
            if let Some(measure) = &finding.measure {
                tally.measures.entry(measure.of.clone()).or_default().push(measure.seconds);
            }
            tally.subjects.entry(generic_object(&finding.subject)).or_default().insert(case);
            match finding.caused_by.first().and_then(|id| by_id.get(id)) {
                Some(cause) => tally.caused_by.entry(name_of(cause)).or_default(),
                None => &mut tally.root_cases,
            }
            .insert(case);
        }
    }

    pub fn into_signatures(self, cases: &[Row]) -> Vec<Signature> {
        let analysed = cases.iter().filter(|case| case.error.is_none()).collect_vec();
        let (versions, platforms) = (spread(&analysed, Row::minor_version), spread(&analysed, |case| &case.platform));
        let signature = |(name, tally): (String, Tally)| {
            let own = tally.cases.keys().map(|case| &cases[*case]).collect_vec();
            let (own_versions, own_platforms) = (spread(&own, Row::minor_version), spread(&own, |case| &case.platform));
            let dates = own.iter().filter_map(|case| case.gathered_at);
            let known_versions = own_versions.iter().filter(|(version, _)| !version.is_empty());
            let role = match tally.severity {
                None | Some(Severity::Info) => Role::History,
                _ if 2 * tally.root_cases.len() >= tally.cases.len() => Role::RootCause,
                _ => Role::Symptom,
            };
            Signature {
                name,
                role,
                rule: tally.rule,
                reasons: tally.reasons,
                severity: tally.severity.unwrap_or(Severity::Info),
                out_of: analysed.len(),
                unresolved_cases: tally.cases.values().filter(|is_unresolved| **is_unresolved).count(),
                cases: tally.cases.into_keys().collect(),
                findings: tally.findings,
                median: tally.measures.into_iter().max_by_key(|(_, values)| values.len()).and_then(median),
                versions: known_versions
                    .map(|(version, number)| ((*version).to_owned(), *number, versions[version]))
                    .sorted_by_key(|(version, ..)| (version.len(), version.clone()))
                    .collect(),
                only_on: [confinement(&own_versions, &versions), confinement(&own_platforms, &platforms)]
                    .into_iter()
                    .flatten()
                    .collect(),
                subjects: commonest(tally.subjects),
                caused_by: commonest(tally.caused_by),
                first_seen: dates.clone().min(),
                last_seen: dates.max(),
            }
        };
        let rank = |signature: &Signature| (signature.role, Reverse((signature.cases.len(), signature.severity)));
        self.0.into_iter().map(signature).sorted_by_key(rank).collect()
    }
}

/// How many cases have each value. An unknown one is empty.
type Spread<'a> = BTreeMap<&'a str, usize>;

fn spread<'a>(cases: &[&'a Row], value: impl Fn(&'a Row) -> &'a str) -> Spread<'a> {
    cases.iter().map(|case| value(case)).counts().into_iter().collect()
}

/// One hit in a batch that is nearly all 4.2 is no reason to suspect 4.2.
fn confinement(own: &Spread, all: &Spread) -> Option<String> {
    let hits: usize = own.values().sum();
    let there: usize = own.keys().map(|value| all[value]).sum();
    let known: usize = all.iter().filter(|(value, _)| !value.is_empty()).map(|(_, number)| number).sum();
    if own.contains_key("") || own.len() > MOST_LISTED {
        return None;
    }
    // The first hit on each value picks that value. The chance is that of all further ones landing there too.
    let chance: f64 = (own.len()..hits).map(|drawn| (there - drawn) as f64 / (known - drawn) as f64).product();
    (chance < CHANCE).then(|| list(own.keys(), MOST_LISTED))
}

fn median((of, mut values): (String, Vec<f64>)) -> Option<Measure> {
    values.sort_by(f64::total_cmp);
    let seconds = values.get(values.len().checked_sub(1)? / 2)?.midpoint(*values.get(values.len() / 2)?);
    Some(Measure { seconds, of })
}

fn commonest(cases: CasesBy) -> Vec<(String, usize)> {
    cases
        .into_iter()
        .map(|(name, cases)| (name, cases.len()))
        .sorted_by_key(|(_, number)| Reverse(*number))
        .take(MOST_LISTED)
        .collect()
}

impl Signature {
    /// What an address knows it by. A rank would mean another signature after the next run.
    pub fn key(&self) -> String {
        format!("{}-{:.8}", self.rule, crate::fleet::stored::checksum(self.name.as_bytes()))
    }

    /// Its findings' reasons, or `unknown`.
    pub fn reason(&self) -> String {
        if self.reasons.is_empty() { UNKNOWN_REASON.to_owned() } else { self.reasons.iter().join("; ") }
    }

    /// `31 of 200 cases`
    pub fn frequency(&self) -> String {
        format!("{} of {}", self.cases.len(), count(self.out_of, "case"))
    }

    /// `a median 14s from the test giving up to the removal`, `only on 4.2`
    pub fn traits(&self) -> Vec<String> {
        let median = self.median.iter().map(|Measure { seconds, of }| {
            let (a_median, sign) =
                (if self.findings > 1 { "a median " } else { "" }, if *seconds < 0.0 { "-" } else { "" });
            format!("{a_median}{sign}{} {of}", Span::from_seconds(*seconds))
        });
        median.chain(self.only_on.iter().map(|values| format!("only on {values}"))).collect()
    }

    /// All but its name in one line.
    pub fn sentence(&self) -> String {
        std::iter::once(self.frequency()).chain(self.traits()).join(", ")
    }

    /// `4.2: 31 of 60; 4.3: 1 of 140`
    pub fn by_version(&self) -> String {
        self.versions.iter().map(|(version, hits, all)| format!("{version}: {hits} of {all}")).join("; ")
    }

    /// A label and a text for each thing that is known besides.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        let counted = |items: &[(String, usize)]| {
            items.iter().map(|(name, number)| format!("{name} ({})", count(*number, "case"))).join("; ")
        };
        let details = [
            ("Caused by", counted(&self.caused_by)),
            ("About", counted(&self.subjects)),
            ("By version", self.by_version()),
        ];
        details.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }

    /// `2024-03-05 to 2024-03-09`, by gather time.
    pub fn period(&self) -> String {
        [self.first_seen, self.last_seen].into_iter().flatten().map(|time| time.format("%F")).dedup().join(" to ")
    }
}
