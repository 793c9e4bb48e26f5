//! A value put together from text that is neither YAML nor JSON. Each part remembers where it was read.

use heck::ToLowerCamelCase;
use serde_json::Value as Json;

use super::{Document, Tag, Tape, Value};
use crate::limits::Limits;
use crate::time::{Span, Time};

#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// Offset in the text.
    pub at: usize,
    pub shape: Shape,
}

#[derive(Clone, Debug, Default)]
pub enum Shape {
    /// The text does not show it.
    #[default]
    Unknown,
    Text(String),
    /// A number or a boolean.
    Plain(String),
    /// A time, this long before the text at `at` was printed.
    Ago(Span),
    List(Vec<Tree>),
    Map(Vec<(String, Tree)>),
}

static UNKNOWN: Tree = Tree { at: 0, shape: Shape::Unknown };

impl Tree {
    /// All of it read from one line. A null is unknown.
    pub fn new(at: usize, json: impl Into<Json>) -> Tree {
        let shape = match json.into() {
            Json::Null => Shape::Unknown,
            Json::String(text) => Shape::Text(text),
            Json::Array(items) => Shape::List(items.into_iter().map(|item| Tree::new(at, item)).collect()),
            Json::Object(map) => return Tree::map(at, map.into_iter().map(|(key, it)| (key, Tree::new(at, it)))),
            plain => Shape::Plain(plain.to_string()),
        };
        Tree { at, shape }
    }

    pub fn ago(at: usize, age: Option<Span>) -> Tree {
        Tree { at, shape: age.map_or(Shape::Unknown, Shape::Ago) }
    }

    /// Unknown without items, as the API leaves an empty list out.
    pub fn list(at: usize, items: impl IntoIterator<Item = Tree>) -> Tree {
        let items: Vec<Tree> = items.into_iter().filter(Tree::is_known).collect();
        Tree { at, shape: if items.is_empty() { Shape::Unknown } else { Shape::List(items) } }
    }

    pub fn map(at: usize, entries: impl IntoIterator<Item = (String, Tree)>) -> Tree {
        Tree { at, shape: Shape::Map(entries.into_iter().filter(|(_, value)| value.is_known()).collect()) }
    }

    /// A value of a document that starts at `start` in the text.
    pub fn of_value(value: Value, start: usize) -> Tree {
        let at = start + value.offset().unwrap_or(0) as usize;
        if value.is_map() {
            Tree::map(at, value.entries().map(|(key, value)| (key.to_owned(), Tree::of_value(value, start))))
        } else if value.is_list() {
            Tree { at, shape: Shape::List(value.items().map(|item| Tree::of_value(item, start)).collect()) }
        } else {
            Tree::new(at, serde_json::to_value(value).unwrap_or_default())
        }
    }

    pub fn is_known(&self) -> bool {
        !matches!(self.shape, Shape::Unknown)
    }

    pub fn entries(&self) -> &[(String, Tree)] {
        if let Shape::Map(entries) = &self.shape { entries } else { &[] }
    }

    pub fn items(&self) -> &[Tree] {
        if let Shape::List(items) = &self.shape { items } else { &[] }
    }

    pub fn key(&self, key: &str) -> &Tree {
        self.entries().iter().find(|(name, _)| name == key).map_or(&UNKNOWN, |(_, value)| value)
    }

    /// The value at a dotted path.
    pub fn get(&self, path: &str) -> &Tree {
        path.split('.').fold(self, Tree::key)
    }

    pub fn str(&self) -> &str {
        if let Shape::Text(text) | Shape::Plain(text) = &self.shape { text } else { "" }
    }

    pub fn age(&self) -> Option<Span> {
        if let Shape::Ago(age) = self.shape { Some(age) } else { None }
    }

    /// Adds a value at a dotted path, or at the top if that is empty. What is known already stays.
    pub fn set(&mut self, path: &str, value: Tree) {
        if value.is_known() {
            let nest = |value: Tree, key: &str| Tree::map(value.at, [(key.to_owned(), value)]);
            self.fill(path.rsplit('.').filter(|key| !key.is_empty()).fold(value, nest));
        }
    }

    pub fn with(mut self, path: &str, value: Tree) -> Tree {
        self.set(path, value);
        self
    }

    /// Takes from `other` what is unknown here. Items of lists pair up by `name` or `type`.
    pub fn fill(&mut self, other: Tree) {
        /// More than any container or condition list has. Pairing longer ones would take quadratic time.
        const MOST_PAIRED: usize = 200;
        match (&mut self.shape, other.shape) {
            (Shape::Unknown, shape) => *self = Tree { at: other.at, shape },
            (Shape::Map(own), Shape::Map(others)) if others.len() <= MOST_PAIRED => {
                for (key, value) in others {
                    match own.iter_mut().find(|(name, _)| *name == key) {
                        Some((_, known)) => known.fill(value),
                        None => own.push((key, value)),
                    }
                }
            }
            (Shape::List(own), Shape::List(others)) if others.len() <= MOST_PAIRED => {
                for item in others {
                    let is_twin = |known: &&mut Tree| known.identity().is_some_and(|it| Some(it) == item.identity());
                    if let Some(known) = own.iter_mut().find(is_twin) {
                        known.fill(item);
                    }
                }
            }
            _ => {}
        }
    }

    fn identity(&self) -> Option<&str> {
        ["name", "type"].into_iter().map(|key| self.key(key).str()).find(|text| !text.is_empty())
    }

    fn write(&self, tape: &mut Tape, printed: &dyn Fn(usize) -> Time, limits: &Limits) -> Result<(), String> {
        match &self.shape {
            Shape::Unknown => tape.copied(Tag::Plain, self.at, "null"),
            Shape::Text(text) => tape.copied(Tag::Text, self.at, text),
            Shape::Plain(text) => tape.copied(Tag::Plain, self.at, text),
            Shape::Ago(age) => tape.copied(Tag::Text, self.at, &(printed(self.at) - *age).to_string()),
            Shape::List(items) => {
                tape.open(Tag::List, self.at, limits)?;
                items.iter().try_for_each(|item| item.write(tape, printed, limits))?;
                tape.close();
            }
            Shape::Map(entries) => {
                tape.open(Tag::Map, self.at, limits)?;
                for (key, value) in entries {
                    tape.copied(Tag::Text, value.at, key);
                    value.write(tape, printed, limits)?;
                }
                tape.close();
            }
        }
        Ok(())
    }
}

impl Document {
    /// The Insights Operator writes some objects with the names of Go's fields.
    pub(super) fn in_api_spelling(self, limits: &Limits) -> Document {
        let respelt = |value: Value| {
            let entries = value.entries().map(|(key, value)| match key {
                "Cert" => ("certificate".to_owned(), Tree::of_value(value, 0)),
                key => (key.to_lower_camel_case(), Tree::of_value(value, 0)),
            });
            Tree::map(value.offset().unwrap_or(0) as usize, entries)
        };
        let parts = [("ObjectMeta", "metadata"), ("Spec", "spec"), ("Status", "status")];
        let object = Tree::map(0, parts.map(|(key, name)| (name.to_owned(), respelt(self.root().key(key)))));
        Document { problem: self.problem, ..Document::of_trees(self.source, &[object], &|_| Time(0), limits) }
    }

    /// `printed` gives the time at which an offset of `source` was printed.
    pub fn of_trees(source: String, trees: &[Tree], printed: &dyn Fn(usize) -> Time, limits: &Limits) -> Document {
        let mut tape = Tape::default();
        let outcome = trees.iter().try_for_each(|tree| tree.write(&mut tape, printed, limits));
        tape.close_torn();
        Document { source, tape, problem: outcome.err() }
    }
}
