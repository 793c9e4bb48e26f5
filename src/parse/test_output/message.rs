//! A failure's message, gathered line by line and freed of what Ginkgo and Gomega put around it.

use std::sync::LazyLock;

use regex::Regex;

use super::{Attempt, ginkgo, openshift, pattern};
use crate::time::stamp::{self, Stamp};
use crate::wording::shorten;

const LONGEST: usize = 3000;
const STATES: [&str; 4] = ["[FAILED] ", "[PANICKED] ", "[TIMEDOUT] ", "[INTERRUPTED] "];
const ENDINGS: [&str; 3] = ["Full Stack Trace", "Ginkgo exit error", "There were additional failures"];
/// Gomega's words around an error say nothing that the error does not.
const WRAPPERS: [&str; 4] = ["Expected error:", "Unexpected error:", "not to have occurred", "occurred"];

/// `<*errors.StatusError | 0xc000d24060>: `
static GO_TYPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^<[^>]+>:\s*"));

#[derive(Default)]
pub struct Message {
    text: String,
    line: Option<u32>,
    at: Stamp,
    /// The indentation of the Go value that is being skipped.
    dump: Option<usize>,
    is_over: bool,
}

impl Message {
    pub fn push(&mut self, number: u32, line: &str) {
        let (mut text, indentation) = (line.trim(), line.len() - line.trim_start().len());
        if let Some(opened_at) = self.dump {
            self.dump = self.dump.filter(|_| indentation > opened_at || !text.starts_with('}'));
            return;
        }
        // A message can quote another test's, so a later line of this form is the better one.
        if text.starts_with("In [") && text.contains("] at: ") {
            self.at = stamp::ginkgo_suffix(text.as_bytes()).unwrap_or(self.at);
            self.is_over |= indentation <= 4;
            return;
        }
        self.is_over |= ENDINGS.iter().any(|ending| text.starts_with(ending));
        if self.is_over || self.text.len() > LONGEST || ginkgo::is_location(text) {
            return;
        }
        text = openshift::failure(text).unwrap_or(text);
        text = STATES.iter().find_map(|state| text.strip_prefix(state)).unwrap_or(text);
        if let Some((at, end)) = stamp::month_first(text.as_bytes()).filter(|_| self.text.is_empty())
            && let Some(rest) = text.get(end..).and_then(|rest| rest.strip_prefix(": "))
        {
            (self.at, text) = (at, rest);
        }
        let text = GO_TYPE.replace(text, "");
        if text == "{" {
            self.dump = Some(indentation);
        } else if !text.is_empty() && !WRAPPERS.contains(&&*text) {
            self.text.extend(self.line.map(|_| '\n'));
            self.text.push_str(&shorten(&text, LONGEST));
            self.line.get_or_insert(number);
        }
    }

    pub fn has_text(&self) -> bool {
        self.line.is_some()
    }

    pub fn explain(self, attempt: &mut Attempt) {
        if self.at.is_some() {
            attempt.failed_at = self.at;
        }
        if self.has_text() {
            (attempt.message, attempt.message_line) = (self.text, self.line);
        }
    }
}
