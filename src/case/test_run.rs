//! The case's test results. A test is one result, however often logs and JUnit files repeat it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use foldhash::HashMap;
use itertools::Itertools;

use super::{Case, FileId, ObjectRef, Place};
use crate::layout::Format;
pub use crate::parse::test_output::Outcome;
use crate::parse::test_output::{Attempt, identity, junit, log};
use crate::time::{Span, Time};

#[derive(Default)]
pub(super) struct Cache(OnceLock<Run>);

struct Run {
    tests: Vec<Test>,
    /// Sorted by file and first line.
    outputs: Vec<Output>,
    by_namespace: HashMap<String, usize>,
}

struct Output {
    file: FileId,
    lines: RangeInclusive<u32>,
    test: usize,
}

/// For a test that failed or flaked, the times, message and places are those of the attempt that failed.
#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    pub outcome: Outcome,
    /// JUnit without output gives no times.
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub took: Option<Span>,
    /// When it went wrong. Its teardown follows.
    pub failed_at: Option<Time>,
    /// Those that the framework made for it.
    pub namespaces: Vec<String>,
    /// Why it failed. It may have several lines.
    pub message: String,
    /// The line that states the result.
    pub place: Place,
    pub message_place: Option<Place>,
}

impl Test {
    /// The start of its message, on one line. Further down, a message quotes logs that need have nothing to do with it.
    pub fn error(&self) -> String {
        self.message.lines().take(8).join(" ")
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef::global("Test", &self.name)
    }
}

impl Case {
    /// Every test that ran, by its end and name.
    pub fn tests(&self) -> &[Test] {
        &self.test_run().tests
    }

    /// The test in whose output a line stands.
    pub fn test_that_printed(&self, place: Place) -> Option<&Test> {
        let Run { tests, outputs, .. } = self.test_run();
        let before = outputs.partition_point(|output| (output.file, *output.lines.start()) <= (place.file, place.line));
        let output = outputs[..before].last()?;
        (output.file == place.file && output.lines.contains(&place.line)).then(|| &tests[output.test])
    }

    /// The test for which a namespace was made.
    pub fn test_in(&self, namespace: &str) -> Option<&Test> {
        let run = self.test_run();
        run.by_namespace.get(namespace).map(|&test| &run.tests[test])
    }

    fn test_run(&self) -> &Run {
        self.tests.0.get_or_init(|| {
            let attempts = self.files().flat_map(|(file, _)| self.attempts_in(file)).collect_vec();
            let mut by_test = BTreeMap::<&str, Vec<&(FileId, Attempt)>>::new();
            attempts.iter().for_each(|found| by_test.entry(identity(&found.1.name)).or_default().push(found));
            let merged = by_test.into_values().filter_map(|attempts| Some((self.merged_test(&attempts)?, attempts)));
            let mut run = Run { tests: Vec::new(), outputs: Vec::new(), by_namespace: HashMap::default() };
            for (number, (test, attempts)) in merged.sorted_by_key(|(test, _)| test.end).enumerate() {
                for (file, attempt) in attempts {
                    run.outputs.push(Output { file: *file, lines: attempt.lines.clone(), test: number });
                    run.by_namespace.extend(attempt.namespaces.iter().map(|namespace| (namespace.clone(), number)));
                }
                run.tests.push(test);
            }
            run.outputs.sort_by_key(|output| (output.file, *output.lines.start()));
            run
        })
    }

    fn attempts_in(&self, file: FileId) -> impl Iterator<Item = (FileId, Attempt)> + use<> {
        let attempts = match self.member(file).origin.format {
            Format::Junit => junit::read(&self.bytes(file)),
            Format::TestLog => {
                let mut reader = log::Reader::default();
                self.each_line(file, 1, |number, line| {
                    reader.line(number, line);
                    true
                });
                reader.finish()
            }
            _ => Vec::new(),
        };
        attempts.into_iter().map(move |attempt| (file, attempt))
    }

    /// A pass in another file may be another run, so it does not excuse a failure. Neither does an earlier one in a log.
    fn outcome_of(&self, attempts: &[&(FileId, Attempt)]) -> Option<Outcome> {
        if attempts.iter().any(|(_, attempt)| attempt.outcome == Outcome::Informing) {
            return Some(Outcome::Informing);
        }
        let in_file = |attempts: &[&(FileId, Attempt)]| {
            let (file, last) = attempts.last()?;
            let (best, worst) = attempts.iter().map(|(_, attempt)| attempt.outcome).minmax().into_option()?;
            let verdict = if self.member(*file).origin.format == Format::Junit { best } else { last.outcome };
            Some(if verdict < worst { Outcome::Flaked } else { worst })
        };
        let outcomes = attempts.chunk_by(|a, b| a.0 == b.0).filter_map(in_file).collect_vec();
        // A log that was cut short lacks the retry that its JUnit file has.
        outcomes.iter().copied().find(|outcome| *outcome == Outcome::Flaked).or(outcomes.into_iter().max())
    }

    fn merged_test(&self, attempts: &[&(FileId, Attempt)]) -> Option<Test> {
        let outcome = self.outcome_of(attempts)?;
        let telling =
            attempts.iter().filter(|(_, attempt)| (attempt.outcome == Outcome::Passed) == (outcome == Outcome::Passed));
        let richness = |(file, attempt): &(FileId, Attempt)| {
            let is_log = self.member(*file).origin.format == Format::TestLog;
            (!attempt.message.is_empty(), attempt.ended.is_some(), !attempt.namespaces.is_empty(), is_log)
        };
        let ranked = telling.sorted_by_key(|found| std::cmp::Reverse(richness(found))).collect_vec();
        let (file, best) = ranked.first()?;
        let (timed_file, timed) = ranked.iter().find(|(_, attempt)| attempt.ended.is_some()).unwrap_or(ranked.first()?);
        let end = self.clock.resolve(*timed_file, timed.ended);
        let took = timed.took.or_else(|| ranked.iter().find_map(|(_, attempt)| attempt.took));
        let start = end.map(|end| end - took.unwrap_or_default());
        // openshift-tests gives the end in UTC and to the second, while the test's own lines are in its machine's zone.
        let slack = Span::seconds(2);
        let is_within =
            |at: &Time| start.zip(end).is_some_and(|(start, end)| (start - slack..=end + slack).contains(at));
        let failed_at = self.clock.resolve(*timed_file, timed.failed_at).filter(is_within).or(end);
        let mut namespaces = ranked.iter().map(|(_, attempt)| &attempt.namespaces);
        Some(Test {
            name: attempts.iter().map(|(_, attempt)| &attempt.name).min_by_key(|name| name.len())?.clone(),
            outcome,
            start,
            end,
            took,
            failed_at: failed_at.filter(|_| outcome != Outcome::Passed),
            namespaces: namespaces.find(|namespaces| !namespaces.is_empty()).cloned().unwrap_or_default(),
            message: best.message.clone(),
            place: Place { file: *file, line: best.line, column: best.column },
            message_place: best.message_line.map(|line| Place { file: *file, line, column: 0 }),
        })
    }
}
