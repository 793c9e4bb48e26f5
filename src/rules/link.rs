//! Links findings by cause, and puts them in order: the most important root first, each with its symptoms behind it.
//!
//! Two findings are linked only if the symptom's rule names the cause's rule, they share an object, and the order in
//! time fits. Faults that merely coincide stay apart.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Finding, Severity, Status};
use crate::case::ObjectRef;
use crate::time::{Span, Time};

/// A cause is often noticed a little after its first effect: conditions are polled, and logs are written after retries.
const NOTICED_WITHIN: Span = Span::seconds(60);
/// An effect can surface after its cause is over: a lease runs out, a probe gives up.
const SURFACES_WITHIN: Span = Span::seconds(150);

pub fn arrange(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.iter_mut().for_each(tidy);
    findings.sort_by_cached_key(|finding| (finding.id.clone(), finding.start(), finding.title.clone()));
    for twins in findings.chunk_by_mut(|a, b| a.id == b.id) {
        for (number, twin) in twins.iter_mut().enumerate().skip(1) {
            twin.id = id(twin, number);
        }
    }
    let causes = causes(&findings);
    let order = order(&findings, &causes);
    for (effect, causes) in causes.iter().enumerate() {
        findings[effect].caused_by = causes.iter().map(|&cause| findings[cause].id.clone()).collect();
    }
    let mut findings = findings.into_iter().map(Some).collect_vec();
    order.into_iter().filter_map(|index| findings[index].take()).collect()
}

fn tidy(finding: &mut Finding) {
    finding.id = id(finding, 0);
    finding.steps.sort_by_key(|step| step.at);
    for objects in [&mut finding.culprits, &mut finding.affected] {
        objects.sort();
        objects.dedup();
    }
    let mut cited: HashSet<_> = finding.steps.iter().flat_map(|step| step.evidence.iter().copied()).collect();
    finding.evidence.retain(|place| cited.insert(*place));
}

fn id(finding: &Finding, twin: usize) -> String {
    let subject = &finding.subject;
    let identity = format!("{}\0{}\0{}\0{}\0{twin}", subject.kind, subject.namespace(), subject.name, finding.episode);
    format!("{}:{:012x}", finding.rule, xxhash_rust::xxh3::xxh3_64(identity.as_bytes()) >> 16)
}

fn is_under_way(cause: &Finding, at: Option<Time>) -> bool {
    let Some(at) = at else { return cause.status != Status::Resolved };
    cause.start().is_none_or(|start| start <= at + NOTICED_WITHIN)
        && cause.end().is_none_or(|end| at <= end + SURFACES_WITHIN)
}

/// For each finding, the indexes of its causes.
fn causes(findings: &[Finding]) -> Vec<Vec<usize>> {
    let mut involving = HashMap::<(&str, &ObjectRef), Vec<usize>>::default();
    for (index, finding) in findings.iter().enumerate() {
        finding.objects().for_each(|object| involving.entry((&finding.rule, object)).or_default().push(index));
    }
    let mut causes = vec![Vec::new(); findings.len()];
    for (effect, finding) in findings.iter().enumerate() {
        let start = finding.start();
        let candidates = finding.suspects.iter().flat_map(|suspect| {
            let sharing = involving.get(&(&*suspect.rule, &suspect.object)).into_iter().flatten();
            sharing.copied().filter(move |&cause| is_under_way(&findings[cause], suspect.at.or(start)))
        });
        for cause in candidates.unique() {
            if !leads_to(&causes, cause, effect) {
                causes[effect].push(cause);
            }
        }
    }
    causes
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
            symptoms[ancestor] += 1;
        }
    }
    let rank = |&index: &usize| {
        let finding = &findings[index];
        // A test that failed for no known reason explains nothing, so it follows the faults of its severity.
        let weight =
            (worst[index], finding.subject.kind != "Test", symptoms[index], finding.confidence, finding.affected.len());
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
