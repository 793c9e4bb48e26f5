//! Any YAML onto a tape, through `saphyr-parser`.

use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::{Tag, Tape, too_deep};
use crate::limits::Limits;
use crate::parse::{self, NUL_RUN};

/// How often to take up a torn file again. Each attempt may look far ahead.
const MOST_RESTARTS: usize = 64;

enum Stop {
    /// The offset of the line at which the text stops making sense, and why.
    Torn(usize, String),
    PastLimit(String),
}

/// After a tear, the parser starts again at the next item of the file's list or the next document.
pub fn parse(source: &str, tape: &mut Tape, limits: &Limits) -> Result<(), String> {
    let mut reader = Reader { source, tape, limits, aliased: 0 };
    let (mut part, mut first_problem) = (0..source.len(), None);
    for _ in 0..MOST_RESTARTS {
        let stopped = match reader.read(part.clone()) {
            Ok(()) => part.end,
            Err(Stop::PastLimit(problem)) => return Err(problem),
            Err(Stop::Torn(offset, problem)) => {
                first_problem.get_or_insert(problem);
                reader.tape.close_torn();
                offset.max(part.start + 1)
            }
        };
        let Some(next) = next_part(source.as_bytes(), stopped) else { break };
        part = next;
    }
    first_problem.map_or(Ok(()), Err)
}

/// The first run of top-level items, or the first document, that starts at `from` or later.
fn next_part(source: &[u8], from: usize) -> Option<Range<usize>> {
    let before = from.checked_sub(1)?;
    let mut lines = parse::lines(&source[before..]).skip(1).map(|(offset, line)| (before + offset, line));
    let (start, first) = lines.find(|(_, line)| line.starts_with(b"- ") || *line == b"---")?;
    let after_items = lines.find(|(_, line)| first != b"---" && line.first().is_some_and(u8::is_ascii_alphabetic));
    Some(start..after_items.map_or(source.len(), |(offset, _)| offset))
}

struct Reader<'a> {
    source: &'a str,
    tape: &'a mut Tape,
    limits: &'a Limits,
    aliased: usize,
}

impl Reader<'_> {
    /// The library takes a NUL for the end of the text.
    fn read(&mut self, part: Range<usize>) -> Result<(), Stop> {
        let Some(length) = self.source[part.clone()].find('\0') else { return self.read_text(part) };
        let first = self.tape.nodes.len();
        self.read_text(part.start..part.start + length)?;
        self.tape.tear_last(first);
        Err(Stop::Torn(part.start + length, NUL_RUN.to_owned()))
    }

    fn read_text(&mut self, part: Range<usize>) -> Result<(), Stop> {
        let Reader { source, tape, limits, aliased } = self;
        let text = &source[part.clone()];
        // Lines are found as the parser gets to them, since it may stop early.
        let mut later_lines = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| part.start + at + 1);
        let (mut line, mut at) = (1, part.start);
        let mut start_of = |wanted: usize| {
            if wanted > line {
                (at, line) = (later_lines.nth(wanted - line - 1).unwrap_or(part.end), wanted);
            }
            at
        };
        let mut anchors = HashMap::new();
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| match (error.info(), error.marker().line()) {
                (info, _) if info.contains("recursion limit") => Stop::PastLimit(too_deep(limits)),
                (info, line) => Stop::Torn(start_of(line), format!("is not valid YAML at line {line}: {info}")),
            })?;
            let at = start_of(span.start.line());
            tape.check_size(limits).map_err(Stop::PastLimit)?;
            if let Event::Scalar(_, _, anchor @ 1.., _)
            | Event::SequenceStart(anchor @ 1.., _)
            | Event::MappingStart(anchor @ 1.., _) = event
            {
                anchors.insert(anchor, tape.nodes.len());
            }
            match event {
                Event::Scalar(text, ScalarStyle::Plain, ..) => tape.copied(Tag::Plain, at, &text),
                Event::Scalar(text, ..) => tape.copied(Tag::Text, at, &text),
                Event::SequenceStart(..) => tape.open(Tag::List, at, limits).map_err(Stop::PastLimit)?,
                Event::MappingStart(..) => tape.open(Tag::Map, at, limits).map_err(Stop::PastLimit)?,
                Event::SequenceEnd | Event::MappingEnd => tape.close(),
                Event::Alias(anchor) => {
                    let first = anchors.get(&anchor).filter(|first| !tape.open.contains(first));
                    let circular =
                        || Stop::Torn(at + 1, "is not valid YAML: an alias refers to the value that holds it".into());
                    *aliased += repeat(tape, source, *first.ok_or_else(circular)?, limits).map_err(Stop::PastLimit)?;
                    let limit = limits.max_aliases;
                    if *aliased > limit as usize {
                        let problem = format!(
                            "has aliases that expand past the limit of {limit} values; raise it with --max-aliases"
                        );
                        return Err(Stop::PastLimit(problem));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Appends a copy of the value at `first`, and returns how many values that counts as: a long text is one for each KiB.
fn repeat(tape: &mut Tape, source: &str, first: usize, limits: &Limits) -> Result<usize, String> {
    let end = if tape.nodes[first].is_container() { tape.nodes[first].extent() as usize } else { first + 1 };
    let copy = tape.nodes.len();
    tape.nodes.extend_from_within(first..end);
    let (mut values, mut enclosing, mut deepest) = (end - first, Vec::new(), 0);
    for id in copy..tape.nodes.len() {
        if tape.nodes[id].is_container() {
            tape.nodes[id].extend(copy - first);
            while enclosing.pop_if(|end| *end <= id).is_some() {}
            enclosing.push(tape.nodes[id].extent() as usize);
            deepest = deepest.max(enclosing.len());
        } else {
            values += tape.text(tape.nodes[id], source).len() >> 10;
        }
    }
    if tape.open.len() + deepest > limits.max_document_depth as usize {
        tape.nodes.truncate(copy);
        return Err(too_deep(limits));
    }
    Ok(values)
}
