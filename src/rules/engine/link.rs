//! Links findings by cause, and puts them in order: the most important root first, each with its symptoms behind it.
//!
//! Two findings are linked only if the cause breaks what the symptom needed, or something beneath that in the graph,
//! and the order in time fits. Faults that merely coincide stay apart.

use std::cmp::Reverse;

use super::finish::finish;
use crate::case::{Case, ObjectRef};
use crate::cluster::graph::{Dependency, Graph};
use crate::cluster::{Link, Need};
use crate::rules::{Finding, Severity, Status};
use crate::time::Time;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

/// The findings that break each link.
pub struct Broken<'a> {
    pub findings: &'a [Finding],
    by_link: HashMap<&'a Link, Vec<usize>>,
}

impl<'a> Broken<'a> {
    pub fn by(findings: &'a [Finding]) -> Broken<'a> {
        let links = findings.iter().enumerate().flat_map(|(index, it)| it.broken.iter().map(move |link| (link, index)));
        Broken { findings, by_link: links.into_group_map().into_iter().collect() }
    }

    /// The positions of those that broke a link at a time, or without one at the gather.
    pub fn at(&self, link: &Link, at: Option<Time>) -> impl Iterator<Item = usize> {
        self.by_link
            .get(link)
            .into_iter()
            .flatten()
            .copied()
            .filter(move |&index| self.findings[index].was_under_way(at))
    }

    /// Whether a finding that is not over says that an object fails a need.
    pub fn has(&self, need: Need, object: ObjectRef) -> bool {
        self.at(&Link { need, object }, None).next().is_some()
    }
}

pub fn arrange(case: &Case, mut findings: Vec<Finding>) -> Vec<Finding> {
    for finding in &mut findings {
        finish(case, finding);
        finding.id = id(finding, 0);
    }
    findings.sort_by_cached_key(|finding| (finding.id.clone(), finding.start(), finding.title.clone()));
    for twins in findings.chunk_by_mut(|a, b| a.id == b.id) {
        for (number, twin) in twins.iter_mut().enumerate().skip(1) {
            twin.id = id(twin, number);
        }
    }
    let (causes, paths) = causes(case, &findings);
    let order = order(&findings, &causes);
    raise_causes(&mut findings, &causes);
    for (effect, (causes, via)) in causes.iter().zip(paths).enumerate() {
        findings[effect].via = via;
        findings[effect].caused_by = causes.iter().map(|&cause| findings[cause].id.clone()).collect();
    }
    let mut findings = findings.into_iter().map(Some).collect_vec();
    let mut findings = order.into_iter().filter_map(|index| findings[index].take()).collect_vec();
    super::trigger::attach(case, &mut findings);
    findings
}

/// A cause is as grave as the worst that it does. What it did and is over does not make a lasting cause grave.
fn raise_causes(findings: &mut [Finding], causes: &[Vec<usize>]) {
    for symptom in 0..findings.len() {
        let (severity, is_over) = (findings[symptom].severity, findings[symptom].status.is_over());
        for &ancestor in std::iter::successors(causes[symptom].first(), |&&cause| causes[cause].first()) {
            let cause = &mut findings[ancestor];
            if !is_over || cause.status.is_over() {
                cause.severity = cause.severity.max(severity);
            }
        }
    }
}

fn id(finding: &Finding, twin: usize) -> String {
    let subject = &finding.subject;
    let identity = format!("{}\0{}\0{}\0{}\0{twin}", subject.kind, subject.namespace(), subject.name, finding.episode);
    format!("{}:{:012x}", finding.rule, xxhash_rust::xxh3::xxh3_64(identity.as_bytes()) >> 16)
}

/// For each finding, the indexes of its causes and the path to the first.
fn causes(case: &Case, findings: &[Finding]) -> (Vec<Vec<usize>>, Vec<Vec<Dependency>>) {
    let (broken, mut graph) = (Broken::by(findings), Graph::new(case));
    let involving = std::cell::LazyCell::new(|| {
        let objects = findings
            .iter()
            .enumerate()
            .flat_map(|(index, it)| it.objects().map(move |object| ((&*it.rule, object), index)));
        objects.into_group_map::<(&str, &ObjectRef), usize>()
    });
    let (mut causes, mut paths) = (vec![Vec::new(); findings.len()], vec![Vec::new(); findings.len()]);
    for (effect, finding) in findings.iter().enumerate() {
        let (start, mut candidates) = (finding.start(), Vec::new());
        for (link, at) in finding.needs.iter().unique() {
            // Another finding of the same rule about the same link is a sibling.
            let is_other = |cause: usize, link: &Link| {
                findings[cause].rule != finding.rule || (cause != effect && !broken.by_link[link].contains(&effect))
            };
            let breaking =
                |link: &Link| broken.at(link, at.or(start)).filter(|&cause| is_other(cause, link)).collect_vec();
            for path in graph.walk(Dependency { relation: "needs", link: link.clone(), place: None }, |link| {
                !breaking(link).is_empty()
            }) {
                candidates.extend(
                    path.last().into_iter().flat_map(|last| breaking(&last.link)).map(|cause| (cause, path.clone())),
                );
            }
        }
        for suspect in &finding.suspects {
            let sharing = involving.get(&(&*suspect.rule, &suspect.object)).into_iter().flatten();
            let current = sharing.filter(|&&cause| findings[cause].was_under_way(suspect.at.or(start)));
            candidates.extend(current.map(|&cause| (cause, Vec::new())));
        }
        for (cause, path) in candidates.into_iter().unique_by(|(cause, _)| *cause) {
            if !leads_to(&causes, cause, effect) {
                causes[effect].push(cause);
                paths[effect].push(path);
            }
        }
    }
    // Where one cause of a finding explains another, the finding stands beneath the nearer.
    for effect in 0..findings.len() {
        let own = &causes[effect];
        if let Some(nearer) = (1..own.len()).find(|&other| leads_to(&causes, own[other], own[0])) {
            causes[effect].swap(0, nearer);
            paths[effect].swap(0, nearer);
        }
    }
    (causes, paths.into_iter().map(|paths| paths.into_iter().next().unwrap_or_default()).collect())
}

/// Whether `target` is `from` or one of its causes, near or far. Such a link would close a circle.
fn leads_to(causes: &[Vec<usize>], from: usize, target: usize) -> bool {
    let (mut pending, mut seen) = (vec![from], HashSet::default());
    while let Some(next) = pending.pop() {
        if next == target {
            return true;
        }
        pending.extend(causes[next].iter().filter(|cause| seen.insert(**cause)));
    }
    false
}

/// What still hurts comes before what is over, however bad that was.
fn urgency(finding: &Finding) -> (bool, bool, Severity) {
    (finding.severity > Severity::Info, finding.status != Status::Resolved, finding.severity)
}

/// Depth first through the trees that each finding's first cause makes.
fn order(findings: &[Finding], causes: &[Vec<usize>]) -> Vec<usize> {
    let mut worst = findings.iter().map(urgency).collect_vec();
    let mut symptoms = vec![0; findings.len()];
    let mut children = vec![Vec::new(); findings.len()];
    for (index, finding) in findings.iter().enumerate() {
        causes[index].first().into_iter().for_each(|&parent| children[parent].push(index));
        for &ancestor in std::iter::successors(causes[index].first(), |&&cause| causes[cause].first()) {
            worst[ancestor] = worst[ancestor].max(urgency(finding));
            symptoms[ancestor] += usize::from(finding.severity > Severity::Info);
        }
    }
    let rank = |&index: &usize| {
        let finding = &findings[index];
        // A test that failed for no known reason explains nothing, so it follows the faults of its severity.
        let harm = (worst[index], finding.subject.kind != "Test", symptoms[index]);
        let weight = (harm, finding.status, finding.confidence, finding.affected.len());
        (weight, Reverse(finding.start()), Reverse(index))
    };
    let mut pending =
        (0..findings.len()).filter(|&index| causes[index].is_empty()).sorted_by_cached_key(rank).collect_vec();
    let mut order = Vec::with_capacity(findings.len());
    while let Some(next) = pending.pop() {
        order.push(next);
        pending.extend(children[next].iter().copied().sorted_by_cached_key(rank));
    }
    order
}
