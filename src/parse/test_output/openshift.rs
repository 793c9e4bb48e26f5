//! The lines that openshift-tests prints around a test's output and at the end of a run.

use super::{Attempt, Outcome, ginkgo};
use crate::time::Span;
use crate::time::stamp::{self, Stamp};
use regex::regex;

/// Whether the line parts one test's output from the next without giving a result.
pub fn is_boundary(line: &str) -> bool {
    (line.starts_with("started: ") || line.starts_with("skipped: ")) && line.trim_end().ends_with('"')
}

/// `failed: (4.2s) 2024-03-05T14:02:11 "name"`. The time is the test's end, in UTC.
pub fn result(number: u32, line: &str) -> Option<Attempt> {
    let words = [("passed: ", Outcome::Passed), ("failed: ", Outcome::Failed), ("flaked: ", Outcome::Flaked)];
    let (_, outcome) = words.into_iter().find(|(word, _)| line.starts_with(word))?;
    let found =
        regex!(r#"^[a-z]+: (?:\((?<took>[^)]*)\) )?(?:(?<ended>[0-9][0-9T:-]+) )?(?<name>".*")\s*$"#).captures(line)?;
    let ended = found.name("ended").and_then(|ended| stamp::iso(ended.as_str().as_bytes())?.0.as_written());
    Some(Attempt {
        took: Span::parse(found.name("took")?.as_str()),
        ended: ended.map_or(Stamp::None, Stamp::Utc),
        ..Attempt::new(ginkgo::name(&crate::parse::klog::decode(&found["name"])), outcome, number)
    })
}

/// The outcome of the tests that are listed below this line.
pub fn list_heading(line: &str) -> Option<Outcome> {
    match line.trim_end() {
        "Failing tests:" | "Failing invariants:" | "Blocking test failures:" => Some(Outcome::Failed),
        heading if heading.starts_with("Informing test failures") => Some(Outcome::Informing),
        "Flaky tests:" | "Flaky invariants:" => Some(Outcome::Flaked),
        _ => None,
    }
}

/// The text of `fail [file.go:123]: text`.
pub fn failure(line: &str) -> Option<&str> {
    line.strip_prefix("fail [")?.split_once("]: ").map(|(_, text)| text)
}
