//! YAML and JSON as one flat tree that remembers where each value was written.

mod json;
mod tape;
#[cfg(test)]
mod tests;
mod tree;
mod value;
mod yaml;
mod yaml_block;

use tape::{Node, Tag, Tape, too_deep};
pub use tree::{Shape, Tree};
pub use value::Value;

use super::{colour, transcript};
use crate::limits::Limits;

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
        let mut tape = Tape::for_source_of(source.len());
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
        self.tape.shrink_to_fit();
        self
    }
}
