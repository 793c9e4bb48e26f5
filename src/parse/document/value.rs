//! Reading a [`Document`]. A value that is not there reads as empty, so look-ups chain without checks.

use serde::ser::{Serialize, Serializer};

use super::{Document, Node, Tag};
use crate::time::Time;

#[derive(Clone, Copy, Debug)]
pub struct Value<'a> {
    document: &'a Document,
    id: u32,
}

impl<'a> Value<'a> {
    pub(super) fn new(document: &'a Document, id: u32) -> Value<'a> {
        Value { document, id }
    }

    pub(super) fn siblings(document: &'a Document, mut next: u32, end: u32) -> impl Iterator<Item = Value<'a>> + Clone {
        std::iter::from_fn(move || {
            let value = Value::new(document, next);
            value.node().filter(|_| next < end)?;
            next = value.following();
            Some(value)
        })
    }

    /// The id after this value and all that it holds.
    #[inline]
    fn following(self) -> u32 {
        self.node().filter(|node| node.is_container()).map_or(self.id.saturating_add(1), Node::extent)
    }

    #[inline]
    fn node(self) -> Option<Node> {
        self.document.tape.nodes.get(self.id as usize).copied()
    }

    fn children(self, tag: Tag) -> impl Iterator<Item = Value<'a>> + Clone {
        let end = self.node().filter(|node| node.tag() == tag).map_or(0, Node::extent);
        Value::siblings(self.document, self.id.saturating_add(1), end)
    }

    fn or_missing(self, found: Option<Value<'a>>) -> Value<'a> {
        found.unwrap_or(Value::new(self.document, u32::MAX))
    }

    /// Identifies the value within its document, on every parse of the same bytes.
    pub fn id(self) -> u32 {
        self.id
    }

    /// Where the value starts in the document's source.
    pub fn offset(self) -> Option<u32> {
        self.node().map(|node| node.at)
    }

    /// The value at a dotted path, such as `status.phase`.
    pub fn get(self, path: &str) -> Value<'a> {
        let (mut value, mut rest) = (self, path);
        // Setting up `split` costs more than reading so short a path.
        while let Some(dot) = rest.bytes().position(|byte| byte == b'.') {
            (value, rest) = (value.key(&rest[..dot]), &rest[dot + 1..]);
        }
        value.key(rest)
    }

    /// The value of one key, which may hold dots, as labels and annotations do.
    pub fn key(self, key: &str) -> Value<'a> {
        // Rules spend much of their time here, so most keys are passed over by their length alone.
        let nodes = &self.document.tape.nodes;
        let end = self.node().filter(|node| node.tag() == Tag::Map).map_or(0, Node::extent);
        let mut next = self.id.saturating_add(1);
        while next < end {
            let name = Value::new(self.document, next);
            let value = Value::new(self.document, name.following());
            let node = nodes[next as usize];
            if value.id < end && (node.extent() as usize == key.len() || node.is_apart()) && name.written() == key {
                return value;
            }
            next = value.following();
        }
        self.or_missing(None)
    }

    pub fn items(self) -> impl Iterator<Item = Value<'a>> + Clone {
        self.children(Tag::List)
    }

    /// The first item of a list whose `key` has this text.
    pub fn find(self, key: &str, text: &str) -> Value<'a> {
        self.or_missing(self.items().find(|item| item.key(key).str() == text))
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Value<'a>)> + Clone {
        let mut children = self.children(Tag::Map);
        std::iter::from_fn(move || Some((children.next()?.written(), children.next()?)))
    }

    fn written(self) -> &'a str {
        let scalar = self.node().filter(|node| !node.is_container());
        scalar.map_or("", |node| self.document.tape.text(node, &self.document.source))
    }

    /// Whether the value is there and is not null.
    pub fn exists(self) -> bool {
        self.node().is_some_and(|node| node.tag() != Tag::Plain || !matches!(self.written(), "" | "null" | "~"))
    }

    pub fn is_map(self) -> bool {
        self.node().is_some_and(|node| node.tag() == Tag::Map)
    }

    pub fn is_list(self) -> bool {
        self.node().is_some_and(|node| node.tag() == Tag::List)
    }

    /// Whether the file broke off inside this map or list.
    pub fn is_torn(self) -> bool {
        self.node().is_some_and(|node| node.is_apart() && node.is_container())
    }

    /// A scalar's text. Empty for null, for a container and for what is not there.
    pub fn str(self) -> &'a str {
        if self.exists() { self.written() } else { "" }
    }

    pub fn int(self) -> Option<i64> {
        self.str().parse().ok()
    }

    /// True for the boolean and for a condition's `"True"`.
    pub fn is_true(self) -> bool {
        self.str().eq_ignore_ascii_case("true")
    }

    pub fn time(self) -> Option<Time> {
        Time::parse(self.str())
    }
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.written();
        match self.node().filter(|_| self.exists()).map(Node::tag) {
            None => serializer.serialize_none(),
            Some(Tag::Map) => serializer.collect_map(self.entries()),
            Some(Tag::List) => serializer.collect_seq(self.items()),
            Some(Tag::Plain) if text == "true" || text == "false" => serializer.serialize_bool(text == "true"),
            // JSON's grammar for numbers leaves an all-zero machine ID a string.
            Some(Tag::Plain) => match text.parse::<serde_json::Number>() {
                Ok(number) if text.len() <= 24 => number.serialize(serializer),
                _ => serializer.serialize_str(text),
            },
            Some(Tag::Text) => serializer.serialize_str(text),
        }
    }
}
