//! The lines with which Ginkgo frames a test, and the names that it prints.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Outcome, pattern, seconds};
use crate::time::Span;
use regex::regex;

/// Containers nest a few levels deep. More lines than this are not a name.
const MOST_HEADING_LINES: usize = 24;

/// `• Failure in Spec Setup (BeforeEach) [4.2 seconds]`, `•! Panic`, `• [FAILED] [4.2 seconds]`, `[BeforeSuite] [FAILED]`.
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:[•↺]|(?<node>\[[A-Za-z]+Suite\])|Failure)(?<state>.*?)(?<took>[0-9]+\.[0-9]+) seconds\]\s*$")
});
/// Ginkgo marks the node that failed within the test's name.
static NODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\[(?:It|Top Level|Measurement|(?:Just)?(?:Before|After)(?:Each|All)|DeferCleanup(?: \([A-Za-z]+\))?)\]",
        r"|TOP-LEVEL"
    ))
});

pub fn is_delimiter(line: &str) -> bool {
    line.trim_end() == "------------------------------"
}

/// `test/e2e/apps/job.go:74`, perhaps behind the name of a node.
pub fn is_location(line: &str) -> bool {
    let line = line.trim();
    let path = line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(line, |(_, path)| path);
    path.rsplit_once(".go:").is_some_and(|(file, number)| !file.contains(' ') && number.parse::<u32>().is_ok())
}

pub struct Verdict<'a> {
    pub outcome: Outcome,
    pub took: Option<Span>,
    /// The suite's own set-up or teardown, where that is what ended.
    pub suite_node: &'a str,
}

pub fn verdict(line: &str) -> Option<Verdict<'_>> {
    let found = line.trim_end().ends_with(" seconds]").then(|| RESULT.captures(line))??;
    let outcome = match &found["state"] {
        state if state.contains("FLAKEY TEST") => Outcome::Flaked,
        state
            if regex!(r"Failure|Panic|Timeout|\[(?:FAILED|PANICKED|TIMEDOUT|INTERRUPTED|ABORTED)\]")
                .is_match(state)
                || line.starts_with("Failure") =>
        {
            Outcome::Failed
        }
        _ => Outcome::Passed,
    };
    let suite_node = found.name("node").map_or("", |node| node.as_str());
    Some(Verdict { outcome, took: seconds(&found["took"]), suite_node })
}

/// The name in `{"msg":"PASSED name",…}`, with which Kubernetes 1.17 to 1.24 report progress.
pub fn reported_pass(line: &str) -> Option<String> {
    let json = line.trim_start_matches('•');
    let progress: serde_json::Value =
        json.starts_with(r#"{"msg":"PASSED "#).then(|| serde_json::from_str(json))?.ok()?;
    Some(name(progress["msg"].as_str()?.strip_prefix("PASSED ")?))
}

/// The name in a row of the closing "Summarizing 2 Failures".
pub fn summarised_failure(line: &str) -> Option<String> {
    let marks = ["[Fail] ", "[FAIL] ", "[Panic!] ", "[PANICKED!] ", "[Timeout...] ", "[TIMEDOUT] ", "[INTERRUPTED] "];
    marks.iter().find_map(|mark| line.trim_start().strip_prefix(mark)).map(name)
}

/// A test's name without the marks of nodes.
pub fn name(text: &str) -> String {
    NODE.replace_all(text, " ").split_whitespace().join(" ")
}

/// What is the same in every spelling of a test's name. Ginkgo v2 appends labels, and openshift-tests its suites.
pub fn identity(mut name: &str) -> &str {
    while let Some((rest, tag)) = name.strip_suffix(']').and_then(|name| name.rsplit_once(" [")) {
        let repeats_tags = tag.split(", ").any(|label| rest.contains(&format!("[{label}]")));
        if !repeats_tags && !tag.starts_with("Suite:") && !tag.starts_with("Skipped:") {
            break;
        }
        name = rest;
    }
    name
}

/// A test's name, which spans a line for each container with source locations in between.
#[derive(Clone, Default)]
pub struct Heading {
    text: String,
    lines: usize,
    has_location: bool,
}

impl Heading {
    pub fn push(&mut self, line: &str) {
        self.lines += 1;
        if is_location(line) {
            self.has_location = true;
        } else if self.lines <= MOST_HEADING_LINES {
            self.text.push_str(line);
            self.text.push(' ');
        }
    }

    /// The same for the heading before a test's output, which ends at its only location.
    pub fn push_opening(&mut self, line: &str) {
        if !self.has_location && self.lines < 3 {
            self.push(line);
        }
    }

    /// None unless a location shows that these lines were a heading.
    pub fn name(&self) -> Option<String> {
        self.has_location.then(|| name(&self.text)).filter(|name| !name.is_empty())
    }
}
