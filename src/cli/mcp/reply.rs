//! An answer, cut into replies of a bounded size, with the archive's text marked as data.

use std::fmt::Write;

use anyhow::{Result, ensure};

use crate::cli::redact_args::Screen;
use crate::wording::{count, printable, shorten};

/// Past this, an answer is only counted. No assistant reads two hundred pages.
const LONGEST_ANSWER: usize = 4 << 20;
const LONGEST_REMARKS: usize = 600;
/// What a reply holds besides its part of the answer.
const FRAME: usize = LONGEST_REMARKS + 400;

#[derive(Default)]
pub struct Draft {
    answer: Vec<u8>,
    lines_dropped: usize,
    remarks: String,
}

impl Draft {
    pub fn add(&mut self, bytes: &[u8]) {
        let (kept, dropped) = bytes.split_at(bytes.len().min(LONGEST_ANSWER - self.answer.len()));
        self.answer.extend_from_slice(kept);
        self.lines_dropped += memchr::memchr_iter(b'\n', dropped).count();
    }

    pub fn remark(&mut self, label: &str, message: &str) {
        let _ = writeln!(self.remarks, "{label}: {}", printable(message));
    }

    pub fn page(mut self, screen: &Screen, number: usize, size: usize) -> Result<String> {
        if self.lines_dropped > 0 {
            // Half a name would not be recognised.
            self.answer.truncate(memchr::memrchr(b'\n', &self.answer).map_or(0, |newline| newline + 1));
        }
        let answer = as_data(&screen.pass(&self.answer)?);
        let pages = pages(&answer, size - FRAME);
        ensure!(number <= pages.len(), "this answer has {}; give a lower `page`", count(pages.len(), "page"));
        let remarks = as_data(&shorten(&self.remarks, LONGEST_REMARKS));
        let body = format!("{}{remarks}", pages[number - 1]);
        let mut reply = format!("<archive-data>\n{}\n</archive-data>", body.trim_end());
        let later = pages[number..].iter().map(|page| page.lines().count()).sum::<usize>() + self.lines_dropped;
        if later > 0 {
            write!(reply, "\nPage {number} of {}, which leaves out {}. ", pages.len(), count(later, "later line"))?;
            if number < pages.len() {
                write!(reply, "Repeat the call with `page`: {} for more. ", number + 1)?;
            }
            reply.push_str("A namespace, a time or a name narrows it.");
        }
        Ok(reply)
    }
}

/// Text in which nothing can close the tag around it.
fn as_data(text: &str) -> String {
    regex::regex!(r"(?i)<(\s*/?\s*archive-data)").replace_all(text, "‹$1").into_owned()
}

/// At least one page. A page ends with a line, unless one line fills it.
fn pages(mut text: &str, size: usize) -> Vec<&str> {
    let mut pages = Vec::new();
    while text.len() > size {
        let most = text.floor_char_boundary(size);
        let (page, rest) = text.split_at(text[..most].rfind('\n').map_or(most, |newline| newline + 1));
        pages.push(page);
        text = rest;
    }
    pages.push(text);
    pages
}
