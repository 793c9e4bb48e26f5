//! Reads a test log line by line, and keeps only its results.
//!
//! Ginkgo parts tests by a row of dashes, and follows a result with the test's name and message. openshift-tests prints
//! a test's output, which may hold Ginkgo's own result, as one block before its result line.

use foldhash::HashSet;

use super::ginkgo::{self, Heading};
use super::message::Message;
use super::output::Output;
use super::{Attempt, Outcome, identity, openshift};
use crate::parse::Format;
use crate::parse::{colour, record};
use crate::time::stamp::Stamp;

/// The sections in which Ginkgo v2 repeats a test's output below its result.
const REPEATS: [&str; 5] = [
    "Timeline >>",
    "Begin Captured GinkgoWriter Output >>",
    "Begin Captured StdOut/StdErr Output >>",
    "Captured StdOut/StdErr Output >>",
    "Report Entries >>",
];

#[derive(Default)]
pub struct Reader {
    attempts: Vec<Attempt>,
    /// Whether colour codes were seen. Only then is `[1m` taken for one.
    is_coloured: bool,
    number: u32,
    /// The lines since Ginkgo's last row of dashes or result, and the block before those.
    block: Block,
    previous: Block,
    result: Option<GinkgoResult>,
    /// The lines since openshift-tests last spoke.
    wrapped: Wrapped,
    list: Option<List>,
    /// Names that only a closing list gives.
    listed: Vec<Attempt>,
    summarised: Vec<Attempt>,
    /// The results whose time is in the zone of their test's output, less those whose time is not.
    local_results: i64,
}

#[derive(Default)]
struct Block {
    first_line: Option<u32>,
    heading: Heading,
    output: Output,
}

struct GinkgoResult {
    attempt: Attempt,
    heading: Heading,
    part: Part,
    message: Message,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Heading,
    RepeatedOutput,
    Message,
}

#[derive(Default)]
struct Wrapped {
    /// None until a `started:` line shows that openshift-tests runs the tests.
    first_attempt: Option<usize>,
    first_line: Option<u32>,
    output: Output,
    message: Option<Message>,
}

struct List {
    outcome: Outcome,
    has_names: bool,
}

impl Reader {
    pub fn line(&mut self, number: u32, raw: &[u8]) {
        self.is_coloured = self.is_coloured || memchr::memmem::find(raw, b"[0m").is_some();
        let plain = if self.is_coloured { colour::strip_all(raw) } else { colour::strip(raw) };
        let peeled = record::peel(&plain, Format::TestLog);
        let (line, stamp) = (String::from_utf8_lossy(&peeled.payload), peeled.stamp());
        if !self.openshift_line(number, &line, stamp) {
            self.ginkgo_line(number, &line, stamp);
        }
        self.number = number;
    }

    /// In the order of their lines.
    pub fn finish(mut self) -> Vec<Attempt> {
        self.close_result();
        // openshift-tests writes its results in UTC, but a log may have been converted to another zone as a whole.
        for attempt in self.attempts.iter_mut().filter(|_| self.local_results > 0) {
            attempt.ended = attempt.ended.utc().map_or(attempt.ended, Stamp::Local);
        }
        // Ginkgo's summary also lists failures that passed later, so it counts only where nothing else was kept.
        if self.attempts.iter().all(|attempt| attempt.outcome == Outcome::Passed) && self.listed.is_empty() {
            self.attempts.append(&mut self.summarised);
        }
        let failures = self.attempts.iter().filter(|attempt| attempt.outcome != Outcome::Passed);
        let known: HashSet<&str> = failures.map(|attempt| identity(&attempt.name)).collect();
        self.listed.retain(|listed| listed.outcome != Outcome::Failed || !known.contains(identity(&listed.name)));
        self.attempts.append(&mut self.listed);
        self.attempts.sort_by_key(|attempt| attempt.line);
        self.attempts
    }

    /// Whether the line was openshift-tests' own.
    fn openshift_line(&mut self, number: u32, line: &str, stamp: Stamp) -> bool {
        if let Some(outcome) = openshift::list_heading(line) {
            self.list = Some(List { outcome, has_names: false });
            return true;
        }
        if let Some(list) = &mut self.list {
            let name = ginkgo::name(line.trim().trim_start_matches("* "));
            if name.is_empty() {
                self.list.take_if(|list| list.has_names);
                return true;
            }
            // Only a test's name starts with a tag, and the list need not end in a blank line.
            if name.starts_with('[') || (!list.has_names && !stamp.is_some()) {
                list.has_names = true;
                self.listed.push(Attempt::new(name, list.outcome, number));
                return true;
            }
            self.list = None;
        }
        let result = openshift::result(number, line);
        if result.is_none() && !openshift::is_boundary(line) {
            self.wrapped.note(number, line, stamp);
            return false;
        }
        self.close_result();
        (self.block, self.previous) = Default::default();
        let wrapped = std::mem::take(&mut self.wrapped);
        if let Some(mut attempt) = result {
            // Ginkgo's result within the block is about the same test.
            let within = self.attempts.split_off(wrapped.first_attempt.unwrap_or(0));
            if let Some(inner) = within.into_iter().rfind(|inner| inner.outcome != Outcome::Passed) {
                (attempt.message, attempt.message_line) = (inner.message, inner.message_line);
                attempt.failed_at = inner.failed_at;
            }
            wrapped.message.into_iter().for_each(|message| message.explain(&mut attempt));
            self.local_results +=
                wrapped.output.shares_zone_with(attempt.ended).map_or(0, |is| if is { 1 } else { -1 });
            wrapped.output.describe(&mut attempt);
            attempt.lines = wrapped.first_line.unwrap_or(number)..=number;
            self.attempts.push(attempt);
            self.summarised.clear();
        }
        self.wrapped.first_attempt = Some(self.attempts.len());
        true
    }

    fn ginkgo_line(&mut self, number: u32, line: &str, stamp: Stamp) {
        if ginkgo::is_delimiter(line) {
            self.close_result();
            self.previous = std::mem::take(&mut self.block);
            return;
        }
        let verdict = ginkgo::verdict(line);
        if verdict.is_none() && self.continue_result(number, line, stamp) {
            return;
        }
        self.close_result();
        if let Some(verdict) = verdict {
            let attempt = Attempt::new(verdict.suite_node.to_owned(), verdict.outcome, number);
            self.result = Some(GinkgoResult {
                attempt: Attempt { took: verdict.took, ..attempt },
                heading: Heading::default(),
                part: Part::Heading,
                message: Message::default(),
            });
        } else if let Some(name) = self.quick_pass(line) {
            self.push(Attempt::new(name, Outcome::Passed, number), number);
        } else {
            let summarised = ginkgo::summarised_failure(line).filter(|name| !name.is_empty());
            self.summarised.extend(summarised.map(|name| Attempt::new(name, Outcome::Failed, number)));
            self.block.first_line.get_or_insert(number);
            self.block.heading.push_opening(line);
            self.block.output.note(line, stamp);
        }
    }

    /// Ginkgo v1 marks a test that passed quickly with a bare dot.
    fn quick_pass(&self, line: &str) -> Option<String> {
        let is_dot = line.strip_prefix('•').is_some_and(|rest| rest.trim_matches(['S', 'P', ' ']).is_empty());
        ginkgo::reported_pass(line).or_else(|| is_dot.then(|| self.block.heading.name())?)
    }

    /// Whether the line belongs to the result above it.
    fn continue_result(&mut self, number: u32, line: &str, stamp: Stamp) -> bool {
        let Some(result) = &mut self.result else { return false };
        let text = line.trim();
        match result.part {
            Part::Heading if text.is_empty() => result.part = Part::Message,
            Part::Heading => result.heading.push(line),
            Part::RepeatedOutput if text.starts_with("<< ") => result.part = Part::Message,
            Part::RepeatedOutput => self.block.output.note(text, stamp),
            Part::Message if REPEATS.contains(&text) => result.part = Part::RepeatedOutput,
            Part::Message if text.is_empty() || line.starts_with([' ', '\t']) => result.message.push(number, line),
            Part::Message => return false,
        }
        true
    }

    fn close_result(&mut self) {
        let Some(GinkgoResult { mut attempt, heading, message, .. }) = self.result.take() else { return };
        let is_suite_node = !attempt.name.is_empty();
        if !is_suite_node {
            attempt.name = heading.name().or_else(|| self.block.heading.name()).unwrap_or_default();
        }
        // Up to Ginkgo 2.4 a row of dashes stands between a test's output and its result.
        let is_same_test = |name: String| identity(&name) == identity(&attempt.name);
        if self.block.first_line.is_none() && self.previous.heading.name().is_some_and(is_same_test) {
            self.block = std::mem::take(&mut self.previous);
        }
        if attempt.outcome != Outcome::Passed {
            message.explain(&mut attempt);
        } else if is_suite_node {
            attempt.name.clear();
        }
        self.push(attempt, self.number);
    }

    fn push(&mut self, mut attempt: Attempt, last_line: u32) {
        let block = std::mem::take(&mut self.block);
        attempt.lines = block.first_line.unwrap_or(attempt.line)..=last_line;
        block.output.describe(&mut attempt);
        if !attempt.name.is_empty() {
            self.attempts.push(attempt);
        }
    }
}

impl Wrapped {
    fn note(&mut self, number: u32, line: &str, stamp: Stamp) {
        self.first_line.get_or_insert(number);
        self.output.note(line, stamp);
        if openshift::failure(line).is_some() {
            self.message = Some(Message::default());
        }
        self.message.iter_mut().for_each(|message| message.push(number, line));
    }
}
