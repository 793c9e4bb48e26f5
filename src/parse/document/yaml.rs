//! Any YAML onto a tape, through `saphyr-parser`.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::{Node, Tag, Tape};
use crate::limits::Limits;

pub fn parse(source: &str, tape: &mut Tape, limits: &Limits) -> Result<(), String> {
    let line_starts: Vec<usize> =
        std::iter::once(0).chain(memchr::memchr_iter(b'\n', source.as_bytes()).map(|at| at + 1)).collect();
    let mut anchors = HashMap::new();
    let mut aliased = 0;
    for event in Parser::new_from_str(source) {
        let (event, span) =
            event.map_err(|error| format!("is not valid YAML at line {}: {}", error.marker().line(), error.info()))?;
        let at = line_starts.get(span.start.line().saturating_sub(1)).copied().unwrap_or(source.len());
        if let Event::Scalar(_, _, anchor @ 1.., _)
        | Event::SequenceStart(anchor @ 1.., _)
        | Event::MappingStart(anchor @ 1.., _) = event
        {
            anchors.insert(anchor, tape.nodes.len());
        }
        match event {
            Event::Scalar(text, ScalarStyle::Plain, ..) => tape.copied(Tag::Plain, at, &text),
            Event::Scalar(text, ..) => tape.copied(Tag::Text, at, &text),
            Event::SequenceStart(..) => tape.open(Tag::List, at, limits)?,
            Event::MappingStart(..) => tape.open(Tag::Map, at, limits)?,
            Event::SequenceEnd | Event::MappingEnd => tape.close(),
            Event::Alias(anchor) => {
                let first = anchors.get(&anchor).filter(|first| !tape.open.contains(first));
                aliased += repeat(tape, *first.ok_or("is not valid YAML: an alias refers to the value that holds it")?);
                if aliased > limits.max_aliases as usize {
                    let limit = limits.max_aliases;
                    return Err(format!(
                        "has aliases that expand past the limit of {limit} values; raise it with --max-aliases"
                    ));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Appends a copy of the value at `first`, and returns how many nodes that took.
fn repeat(tape: &mut Tape, first: usize) -> usize {
    let is_container = |node: &Node| matches!(node.tag, Tag::Map | Tag::List);
    let end = if is_container(&tape.nodes[first]) { tape.nodes[first].end as usize } else { first + 1 };
    let copy = tape.nodes.len();
    tape.nodes.extend_from_within(first..end);
    for node in tape.nodes[copy..].iter_mut().filter(|node| is_container(node)) {
        node.end += (copy - first) as u32;
    }
    end - first
}
