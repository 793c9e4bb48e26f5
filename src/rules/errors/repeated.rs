//! The error lines that are still being logged, and how much each of them tells.

use super::explained::{Explained, explains};
use super::noise;
use crate::case::errors::{self, Group, Minute};
use crate::case::names::workload_by_name;
use crate::case::writer::Writer;
use crate::layout::Run;
use crate::parse::klog;
use crate::rules::prelude::*;

/// A controller's back-off, and the kubelet's, grow to about this.
const PAUSE: Span = Span::minutes(6);
/// It was logged in at least this many minutes.
const REPEATED: usize = 3;
const STEADY: usize = 10;
/// Every program logs errors while it starts.
const SETTLED: Span = Span::minutes(10);
/// An error that has gone on for longer is not what somebody has just opened a case about.
const NEW_WITHIN: Span = Span::hours(24);
/// Each costs a read of its line from the store.
const MOST_EXAMINED: usize = 200;

/// Why an error is a finding, the most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// Its writer exits on it.
    Fatal,
    /// Healthy clusters do not log it in passing.
    Lasting,
    /// Its writer is a node's kubelet or a platform pod that is not ready, and nothing says why.
    OfUnwell,
    /// It is new and steady, and nothing else explains anything.
    Alone,
}

/// The latest run of one error.
pub struct Repeated {
    pub writer: Writer,
    pub minutes: Vec<Minute>,
    pub last: Minute,
    pub message: String,
    pub known: FieldList,
    pub status: Status,
    pub weight: Weight,
}

impl Repeated {
    pub fn count(&self) -> usize {
        self.minutes.iter().map(|minute| minute.count).sum()
    }
}

/// A program in a journal of several has no coverage of its own.
pub fn watch(case: &Case, log: &str, node: &str) -> Watch {
    let is_in_journal = !case.has(log) && !case.has(source::PODS);
    Watch::on(case, &[if is_in_journal { source::JOURNAL } else { log }], node)
}

/// The end of an error, without the other fields of a structured line.
pub fn gist(message: &str) -> String {
    let error = ["err", "error"].into_iter().find_map(|key| klog::value(message, key));
    innermost(error.as_deref().unwrap_or(message))
}

pub fn workload_of(case: &Case, pod: &ObjectRef) -> ObjectRef {
    case.resolve(pod).map_or_else(|| workload_by_name(pod.clone()), Object::workload)
}

struct Judge<'a> {
    case: &'a Case,
    broken: &'a Broken<'a>,
    explained: Explained<'a>,
    maintenance: Maintenance,
    is_small: bool,
    /// Whether any finding gives a cause.
    has_cause: bool,
}

pub fn all(case: &Case, broken: &Broken) -> Vec<Repeated> {
    let judge = Judge {
        case,
        broken,
        explained: Explained::by(case, broken.findings),
        maintenance: Maintenance::of(case),
        is_small: super::leads::is_small(case),
        has_cause: broken.findings.iter().any(|it| explains(it) && !it.status.is_over()),
    };
    let groups = errors::all(case);
    let runs = groups.iter().filter(|group| !noise::is_harmless(group.template)).filter_map(|group| {
        let run = episodes(&group.minutes, PAUSE, |minute| minute.at).last()?;
        let is_repeated = distinct_minutes(run) >= REPEATED || is_fatal(group);
        let goes_on = || !watch(case, group.source, "").judge(run[run.len() - 1].at, PAUSE).is_over();
        (is_repeated && goes_on()).then_some((group, run))
    });
    let longest_first = runs.sorted_by_key(|(group, run)| (Reverse((is_fatal(group), run.len())), run[0].place));
    longest_first.take(MOST_EXAMINED).filter_map(|(group, run)| judge.weigh(group, run)).collect()
}

/// Since Kubernetes 1.23, a component that cannot start says so at the level of an error.
fn is_fatal(group: &Group) -> bool {
    group.is_fatal || group.template.starts_with("\"command failed\"")
}

fn distinct_minutes(run: &[Minute]) -> usize {
    run.iter().map(|minute| minute.at.0 / Span::minutes(1).0).dedup().count()
}

impl Judge<'_> {
    fn weigh(&self, group: &Group, run: &[Minute]) -> Option<Repeated> {
        let (case, first, last) = (self.case, *run.first()?, *run.last()?);
        let (message, writer) = (errors::message(case, last.place), case.writer_at(last.place));
        let status = watch(case, group.source, &writer.node).judge(last.at, PAUSE);
        let known = case.read("known-error", &message).unwrap_or_default();
        let is_shortage = case.read("resource-error", &message).is_some() && !is_fatal(group);
        if status.is_over()
            || is_shortage
            || noise::is_harmless(&message)
            || self.explained.covers(group, last.place, &message)
        {
            return None;
        }
        let (minutes, is_known) = (distinct_minutes(run), !matches!(known.get("word"), "" | "timeout"));
        let is_new = run.len() == group.minutes.len()
            && first.at - first.log_starts >= SETTLED
            && case.now() - first.at <= NEW_WITHIN
            && self.maintenance.at(first.at).is_none();
        let is_steady = minutes >= STEADY && Span::minutes(2 * minutes as i64) >= last.at - first.at;
        let ends_log =
            writer.run == Run::Current && case.log_end(last.place.file).is_none_or(|end| end - last.at < PAUSE);
        let is_unwell = self.is_unwell(&writer, is_known);
        let weight = if is_fatal(group) {
            let is_told = writer.pod.clone().is_some_and(|pod| case.resolve(&pod).is_some());
            (!is_told && (minutes >= REPEATED || self.is_small && ends_log && self.is_last(last)))
                .then_some(Weight::Fatal)
        } else if !known.get("lasting").is_empty() && (is_unwell || is_steady && (is_new || self.is_small)) {
            Some(Weight::Lasting)
        } else if is_unwell {
            Some(Weight::OfUnwell)
        } else {
            (is_known && is_steady && (is_new || self.is_small) && !self.has_cause).then_some(Weight::Alone)
        };
        // A rule that has read this log and found the fault speaks for the rest of it.
        let weight = weight.filter(|_| !self.explained.has_read(last.place.file, &writer))?;
        Some(Repeated { writer, minutes: run.to_vec(), last, message, known, status, weight })
    }

    /// Whether nothing but a stack trace follows the line.
    fn is_last(&self, line: Minute) -> bool {
        self.case.log_end(line.place.file).is_none_or(|end| end - line.at <= Span::seconds(2))
    }

    fn is_unwell(&self, writer: &Writer, is_known: bool) -> bool {
        let (case, node) = (self.case, ObjectRef::node(&writer.node));
        let Some(pod) = &writer.pod else {
            let causes = [Need::Unhindered, Need::Runtime, Need::ApiAccess, Need::Credentials, Need::Memory];
            let down = case.resolve(&node).and_then(Node::down).filter(|it| !it.message.contains("NetworkReady=false"));
            return writer.source == source::KUBELET
                && down.is_some()
                && self.broken.has(Need::Ready, node.clone())
                && !causes.into_iter().any(|need| self.broken.has(need, node.clone()));
        };
        let container = case.resolve(pod).and_then(|pod| pod.container(&writer.container));
        let is_stuck = container
            .is_some_and(|it| !it.is_ready() && it.running_since().is_some_and(|since| case.now() - since >= SETTLED));
        is_known && is_stuck && is_platform(pod.namespace()) && !self.broken.has(Need::Ready, node)
    }
}
