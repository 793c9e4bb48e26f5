//! YAML and JSON as one flat tree that remembers where each value was written.

mod json;
#[cfg(test)]
mod tests;
mod tree;
mod value;
mod yaml;
mod yaml_block;

pub use tree::{Shape, Tree};
pub use value::Value;

use super::{colour, transcript};
use crate::limits::Limits;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tag {
    Map,
    List,
    /// Unquoted: a string, number, boolean or null.
    Plain,
    /// Quoted, or a block of text: always a string.
    Text,
}

/// A map's children alternate between key and value.
#[derive(Clone, Copy, Debug)]
struct Node {
    tag: Tag,
    /// A scalar's text is in `decoded` and not in the source. For a container: the file broke off inside it.
    apart: bool,
    /// Offset in the source.
    at: u32,
    start: u32,
    /// For a container, the index past its last descendant.
    end: u32,
}

/// The values of a document in the order written.
#[derive(Debug, Default)]
struct Tape {
    nodes: Vec<Node>,
    decoded: String,
    open: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Document {
    source: String,
    tape: Tape,
    /// Why parsing stopped early. What came before is kept.
    pub problem: Option<String>,
}

impl Document {
    pub fn parse(bytes: Vec<u8>, limits: &Limits) -> Document {
        let bytes = if memchr::memchr(0x1b, &bytes).is_some() { colour::strip(&bytes).into_owned() } else { bytes };
        let (source, encoding_problem) = match String::from_utf8(bytes) {
            Ok(source) => (source, None),
            Err(error) => {
                let problem = error.utf8_error().error_len().map(|_| super::NOT_UTF8.to_owned());
                (String::from_utf8_lossy(error.as_bytes()).into_owned(), problem)
            }
        };
        let mut document = Document::of_text(source, limits);
        if let Some(source) = document.problem.as_ref().and_then(|_| transcript::documents_only(&document.source)) {
            document = Document::of_text(source, limits);
        }
        if document.root().key("ObjectMeta").is_map() {
            document = document.in_api_spelling(limits);
        }
        Document { problem: document.problem.or(encoding_problem), ..document }
    }

    fn of_text(source: String, limits: &Limits) -> Document {
        let mut tape = Tape { nodes: Vec::with_capacity(source.len() / 24), ..Tape::default() };
        let outcome = if source.len() > u32::MAX as usize / 2 {
            Err("is larger than the limit of 2 GiB for one document".to_owned())
        } else if source.trim_start().starts_with(['{', '[']) {
            json::parse(&source, &mut tape, limits)
        } else if yaml_block::parse(&source, &mut tape, limits).is_some() {
            Ok(())
        } else {
            tape = Tape::default();
            yaml::parse(&source, &mut tape, limits)
        };
        tape.close_torn();
        Document { source, tape, problem: outcome.err() }
    }

    /// The top values: one for each YAML document or JSON value in the file.
    pub fn roots(&self) -> impl Iterator<Item = Value<'_>> {
        Value::siblings(self, 0, self.tape.nodes.len() as u32)
    }

    pub fn root(&self) -> Value<'_> {
        self.at(0)
    }

    /// The value with this [`Value::id`].
    pub fn at(&self, id: u32) -> Value<'_> {
        Value::new(self, id)
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// Gives back the spare room of a document that will be kept.
    pub fn compact(mut self) -> Document {
        self.tape.nodes.shrink_to_fit();
        self.tape.decoded.shrink_to_fit();
        self
    }
}

fn too_deep(limits: &Limits) -> String {
    format!("nests deeper than the limit of {} levels; raise it with --max-document-depth", limits.max_document_depth)
}

impl Tape {
    /// A file of tiny values takes eight times its size as a tape, so the limit on a document holds for the tape too.
    fn check_size(&self, limits: &Limits) -> Result<(), String> {
        let limit = limits.max_document_size;
        if (self.nodes.len() * size_of::<Node>()) as u64 > limit.as_u64().max(64 << 20) {
            return Err(format!("takes more than the limit of {limit} once parsed; raise it with --max-document-size"));
        }
        Ok(())
    }

    fn open(&mut self, tag: Tag, at: usize, limits: &Limits) -> Result<(), String> {
        if self.open.len() >= limits.max_document_depth as usize {
            return Err(too_deep(limits));
        }
        self.open.push(self.nodes.len());
        self.nodes.push(Node { tag, apart: false, at: at as u32, start: 0, end: 0 });
        Ok(())
    }

    fn close(&mut self) {
        if let Some(container) = self.open.pop() {
            self.nodes[container].end = self.nodes.len() as u32;
        }
    }

    fn close_torn(&mut self) {
        while let Some(&container) = self.open.last() {
            self.nodes[container].apart = true;
            self.close();
        }
    }

    /// Marks as torn the containers from `first` on that end with the tape.
    fn tear_last(&mut self, first: usize) {
        let end = self.nodes.len() as u32;
        let last =
            self.nodes[first..].iter_mut().filter(|node| matches!(node.tag, Tag::Map | Tag::List) && node.end == end);
        last.for_each(|node| node.apart = true);
    }

    /// A scalar whose text stands in the source as it is.
    fn verbatim(&mut self, tag: Tag, start: usize, end: usize) {
        self.nodes.push(Node { tag, apart: false, at: start as u32, start: start as u32, end: end as u32 });
    }

    /// A scalar whose text is what `decoded` gained since it had the length `start`.
    fn decoded_since(&mut self, tag: Tag, at: usize, start: usize) {
        self.nodes.push(Node { tag, apart: true, at: at as u32, start: start as u32, end: self.decoded.len() as u32 });
    }

    fn copied(&mut self, tag: Tag, at: usize, text: &str) {
        let start = self.decoded.len();
        self.decoded.push_str(text);
        self.decoded_since(tag, at, start);
    }
}
