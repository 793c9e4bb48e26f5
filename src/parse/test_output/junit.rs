//! JUnit XML. A file that breaks off gives the results before the break.

use quick_xml::Reader;
use quick_xml::escape::{resolve_predefined_entity, unescape};
use quick_xml::events::{BytesStart, Event};

use super::message::Message;
use super::output::Output;
use super::{Attempt, Outcome, ginkgo, openshift, seconds};
use crate::parse::Format;
use crate::parse::{colour, count_newlines, record};

struct TestCase {
    attempt: Attempt,
    is_skipped: bool,
    is_informing: bool,
    /// The text of `<failure>` or `<error>`, and that element's `message`.
    failure: String,
    summary: String,
    output: String,
    open: Option<Element>,
}

#[derive(Clone, Copy)]
enum Element {
    Failure,
    Output,
}

/// Turns offsets that only grow into lines and columns.
#[derive(Default)]
struct Position {
    offset: usize,
    newlines: u32,
    line_start: usize,
}

impl Position {
    fn advance(&mut self, xml: &str, offset: usize) -> (u32, u32) {
        let passed = xml.as_bytes().get(self.offset..offset).unwrap_or_default();
        self.newlines += count_newlines(passed);
        self.line_start = memchr::memrchr(b'\n', passed).map_or(self.line_start, |at| self.offset + at + 1);
        self.offset = offset;
        (self.newlines + 1, offset.saturating_sub(self.line_start) as u32)
    }
}

pub fn read(bytes: &[u8]) -> Vec<Attempt> {
    let xml = String::from_utf8_lossy(bytes);
    let mut reader = Reader::from_str(&xml);
    let config = reader.config_mut();
    (config.expand_empty_elements, config.allow_dangling_amp, config.check_end_names) = (true, true, false);
    let (mut attempts, mut position, mut current) = (Vec::new(), Position::default(), None::<TestCase>);
    loop {
        let offset = reader.buffer_position() as usize;
        match (reader.read_event(), &mut current) {
            (Ok(Event::Eof) | Err(_), _) => break,
            (Ok(Event::Start(tag)), _) if tag.name().0 == "testcase" => {
                current = Some(TestCase::new(&tag, position.advance(&xml, offset)));
            }
            (Ok(Event::Start(tag)), Some(case)) => case.open(&tag, position.advance(&xml, offset)),
            (Ok(Event::End(tag)), _) if tag.name().0 == "testcase" => {
                attempts.extend(current.take().and_then(TestCase::finish));
            }
            (Ok(Event::End(_)), Some(case)) => case.open = None,
            (Ok(Event::Text(text)), Some(case)) => case.append(&text),
            (Ok(Event::CData(text)), Some(case)) => case.append(&text),
            (Ok(Event::GeneralRef(name)), Some(case)) => match name.resolve_char_ref() {
                Ok(Some(character)) => case.append(character.encode_utf8(&mut [0; 4])),
                _ => case.append(resolve_predefined_entity(&name).unwrap_or_default()),
            },
            _ => {}
        }
    }
    // Where the file breaks off within a test, only a failure is certain.
    attempts.extend(current.and_then(TestCase::finish).filter(|attempt| attempt.outcome == Outcome::Failed));
    attempts
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let Ok(Some(found)) = tag.try_get_attribute(name) else { return String::new() };
    unescape(&found.value).as_deref().unwrap_or(&found.value).to_owned()
}

fn plain(text: &str) -> String {
    String::from_utf8_lossy(&colour::strip_pasted(text.as_bytes())).into_owned()
}

impl TestCase {
    fn new(tag: &BytesStart, (line, column): (u32, u32)) -> TestCase {
        let attempt = Attempt::new(attribute(tag, "name"), Outcome::Passed, line);
        TestCase {
            attempt: Attempt { column, took: seconds(&attribute(tag, "time")), ..attempt },
            is_skipped: false,
            is_informing: attribute(tag, "lifecycle") == "informing",
            failure: String::new(),
            summary: String::new(),
            output: String::new(),
            open: None,
        }
    }

    fn open(&mut self, tag: &BytesStart, (line, _): (u32, u32)) {
        match tag.name().0 {
            element @ ("failure" | "error" | "flakyFailure" | "flakyError") => {
                let failed = if self.is_informing { Outcome::Informing } else { Outcome::Failed };
                let outcome = if element.starts_with("flaky") { Outcome::Flaked } else { failed };
                self.attempt.outcome = self.attempt.outcome.max(outcome);
                self.attempt.message_line.get_or_insert(line);
                (self.summary, self.open) = (attribute(tag, "message"), Some(Element::Failure));
            }
            "system-out" | "system-err" => self.open = Some(Element::Output),
            "property" if attribute(tag, "name") == "lifecycle" => {
                self.is_informing = attribute(tag, "value") == "informing"
            }
            "skipped" => self.is_skipped = true,
            _ => {}
        }
    }

    fn append(&mut self, text: &str) {
        match self.open {
            Some(Element::Failure) => self.failure.push_str(text),
            Some(Element::Output) if !self.is_skipped => self.output.push_str(text),
            _ => {}
        }
    }

    fn finish(self) -> Option<Attempt> {
        let mut attempt = self.attempt;
        let is_suite_node = attempt.name.starts_with('[') && attempt.name.split(' ').next()?.ends_with("Suite]");
        if attempt.outcome == Outcome::Passed && (self.is_skipped || is_suite_node) {
            return None;
        }
        attempt.name = ginkgo::name(&attempt.name);
        if let Some(line) = attempt.message_line {
            let text = plain(if self.failure.trim().is_empty() { &self.summary } else { &self.failure });
            let start = text.lines().position(|line| openshift::failure(line).is_some()).unwrap_or(0);
            let mut message = Message::default();
            text.lines().skip(start).for_each(|text| message.push(line, text));
            message.explain(&mut attempt);
        }
        let mut output = Output::default();
        for line in plain(&self.output).lines() {
            output.note(line, record::peel(line.as_bytes(), Format::TestLog).stamp());
        }
        output.describe(&mut attempt);
        Some(attempt).filter(|attempt| !attempt.name.is_empty())
    }
}
