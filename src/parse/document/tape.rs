//! The values of a document in the order written. Rules keep thousands of documents, so a value takes eight bytes.

use crate::limits::Limits;

const EXTENT_BITS: u32 = 29;
const APART: u32 = 1 << EXTENT_BITS;
const LARGEST_EXTENT: u32 = APART - 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tag {
    Map,
    List,
    /// Unquoted: a string, number, boolean or null.
    Plain,
    /// Quoted, or a block of text: always a string.
    Text,
}

/// A map's children alternate between key and value.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// Offset in the source.
    pub at: u32,
    /// The tag, whether it is apart, and the extent.
    bits: u32,
}

impl Node {
    fn new(tag: Tag, at: usize, extent: usize) -> Node {
        Node { at: at as u32, bits: (tag as u32) << (EXTENT_BITS + 1) | extent as u32 }
    }

    pub fn tag(self) -> Tag {
        [Tag::Map, Tag::List, Tag::Plain, Tag::Text][(self.bits >> (EXTENT_BITS + 1)) as usize]
    }

    pub fn is_container(self) -> bool {
        self.bits >> (EXTENT_BITS + 1) <= Tag::List as u32
    }

    /// A scalar's text was decoded and is not in the source. For a container: the file broke off inside it.
    pub fn is_apart(self) -> bool {
        self.bits & APART != 0
    }

    /// For a container, the index past its last descendant. For a scalar its length, or the number of its decoded text.
    pub fn extent(self) -> u32 {
        self.bits & LARGEST_EXTENT
    }

    pub fn extend(&mut self, by: usize) {
        self.bits += by as u32;
    }

    fn set_apart(&mut self) {
        self.bits |= APART;
    }
}

#[derive(Debug, Default)]
pub struct Tape {
    pub nodes: Vec<Node>,
    pub decoded: String,
    /// Where each decoded text starts and ends.
    decoded_spans: Vec<(u32, u32)>,
    pub open: Vec<usize>,
}

pub fn too_deep(limits: &Limits) -> String {
    format!("nests deeper than the limit of {} levels; raise it with --max-document-depth", limits.max_document_depth)
}

impl Tape {
    pub fn for_source_of(length: usize) -> Tape {
        Tape { nodes: Vec::with_capacity(length / 16), ..Tape::default() }
    }

    /// A scalar's text.
    #[inline]
    pub fn text<'a>(&'a self, node: Node, source: &'a str) -> &'a str {
        let (text, (start, end)) = match node.is_apart() {
            true => (&*self.decoded, self.decoded_spans[node.extent() as usize]),
            false => (source, (node.at, node.at + node.extent())),
        };
        text.get(start as usize..end as usize).unwrap_or_default()
    }

    pub fn shrink_to_fit(&mut self) {
        self.nodes.shrink_to_fit();
        self.decoded.shrink_to_fit();
        self.decoded_spans.shrink_to_fit();
    }

    /// A file of tiny values takes several times its size as a tape, so the limit on a document holds for the tape too.
    pub fn check_size(&self, limits: &Limits) -> Result<(), String> {
        let limit = limits.max_document_size;
        let size = size_of_val(&*self.nodes) + size_of_val(&*self.decoded_spans);
        // The upper bound keeps every index within an extent.
        if size as u64 > limit.as_u64().clamp(64 << 20, 1 << 30) {
            return Err(format!("takes more than the limit of {limit} once parsed; raise it with --max-document-size"));
        }
        Ok(())
    }

    pub fn open(&mut self, tag: Tag, at: usize, limits: &Limits) -> Result<(), String> {
        if self.open.len() >= limits.max_document_depth as usize {
            return Err(too_deep(limits));
        }
        self.open.push(self.nodes.len());
        self.nodes.push(Node::new(tag, at, 0));
        Ok(())
    }

    pub fn close(&mut self) {
        if let Some(container) = self.open.pop() {
            let end = self.nodes.len();
            self.nodes[container].extend(end);
        }
    }

    pub fn close_torn(&mut self) {
        while let Some(&container) = self.open.last() {
            self.nodes[container].set_apart();
            self.close();
        }
    }

    /// Marks as torn the containers from `first` on that end with the tape.
    pub fn tear_last(&mut self, first: usize) {
        let end = self.nodes.len() as u32;
        let last = self.nodes[first..].iter_mut().filter(|node| node.is_container() && node.extent() == end);
        last.for_each(Node::set_apart);
    }

    /// A scalar whose text stands in the source as it is. It is cut at 512 MiB.
    pub fn verbatim(&mut self, tag: Tag, start: usize, end: usize) {
        self.nodes.push(Node::new(tag, start, (end - start).min(LARGEST_EXTENT as usize)));
    }

    /// A scalar whose text is what `decoded` gained since it had the length `start`.
    pub fn decoded_since(&mut self, tag: Tag, at: usize, start: usize) {
        let mut node = Node::new(tag, at, self.decoded_spans.len());
        node.set_apart();
        self.nodes.push(node);
        self.decoded_spans.push((start as u32, self.decoded.len() as u32));
    }

    pub fn copied(&mut self, tag: Tag, at: usize, text: &str) {
        let start = self.decoded.len();
        self.decoded.push_str(text);
        self.decoded_since(tag, at, start);
    }
}
