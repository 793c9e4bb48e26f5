//! The results in test output: Ginkgo v1 and v2, openshift-tests and JUnit. Skipped tests are left out.

mod ginkgo;
pub mod junit;
pub mod log;
mod message;
mod openshift;
mod output;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use regex::Regex;

pub use ginkgo::identity;

use crate::time::Span;
use crate::time::stamp::Stamp;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Passed,
    /// It failed, and passed when it was tried again.
    Flaked,
    /// It failed, but is only on trial and does not fail the run.
    Informing,
    Failed,
}

/// One statement of one test's result. Output repeats them, so several may be about the same run.
#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    pub name: String,
    pub outcome: Outcome,
    /// The line that states the result.
    pub line: u32,
    pub column: u32,
    /// The test's output and its result.
    pub lines: RangeInclusive<u32>,
    pub took: Option<Span>,
    pub ended: Stamp,
    pub failed_at: Stamp,
    /// Those that the framework made for it.
    pub namespaces: Vec<String>,
    /// Why it failed, without Go's dumps of values.
    pub message: String,
    pub message_line: Option<u32>,
}

impl Attempt {
    fn new(name: String, outcome: Outcome, line: u32) -> Attempt {
        Attempt {
            name,
            outcome,
            line,
            column: 0,
            lines: line..=line,
            took: None,
            ended: Stamp::None,
            failed_at: Stamp::None,
            namespaces: Vec::new(),
            message: String::new(),
            message_line: None,
        }
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

fn seconds(text: &str) -> Option<Span> {
    text.parse().ok().filter(|seconds| (0.0..1e9).contains(seconds)).map(Span::from_seconds)
}
