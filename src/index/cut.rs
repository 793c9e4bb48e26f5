//! The reading side of the pass: cuts members into blocks, and does as little else as it can.

mod blemish;

use std::io::{self, Read};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::pass::{Block, Job, Part, Pass, Registered};
use crate::archive::{Entry, Sink, unreadable};
use crate::layout::{self, Format, Origin};
use crate::parse::{count_newlines, record};

/// Small enough to stay in a core's cache from the scan to the compression, large enough to compress well.
pub const BLOCK: usize = 512 << 10;

/// Small members share blocks. Those that are read together later go in one lane, so that few blocks are touched then.
#[derive(Clone, Copy)]
enum Lane {
    Text,
    Pods,
    RarelyParsed,
    OtherObjects,
}

fn lane(path: &str, format: Format) -> Lane {
    let has = |words: &[&str]| words.iter().any(|word| path.contains(word));
    match format {
        Format::Objects if has(&["/pods."]) => Lane::Pods,
        Format::Objects
            if has(&["/pods/", "/configmaps", "/events", "/customresourcedefinitions", "/machineconfigs"]) =>
        {
            Lane::RarelyParsed
        }
        Format::Objects => Lane::OtherObjects,
        _ => Lane::Text,
    }
}

pub struct Cutter<'a, 'scope> {
    pass: &'scope Pass<'scope>,
    scope: &'a rayon::Scope<'scope>,
    lanes: [Block; 4],
    text: Vec<u8>,
    decoding_buffer: Vec<u8>,
    /// Whether reading the current member failed.
    has_failed: bool,
}

impl<'a, 'scope> Cutter<'a, 'scope> {
    pub fn new(pass: &'scope Pass<'scope>, scope: &'a rayon::Scope<'scope>) -> Self {
        Cutter {
            pass,
            scope,
            lanes: Default::default(),
            text: pass.buffer(),
            decoding_buffer: vec![0; 8 << 10],
            has_failed: false,
        }
    }

    pub fn finish(mut self) {
        for block in std::mem::take(&mut self.lanes).into_iter().filter(|block| !block.parts.is_empty()) {
            self.pass.submit(Job::Block(block), self.scope);
        }
        self.pass.recycle(self.text);
    }

    /// Reads until `text` has `length` bytes, and says whether more may follow.
    fn fill(&mut self, content: &mut dyn Read, length: usize, entry: &Entry) -> bool {
        // `read_to_end` would zero a block's whole spare room again for each small member.
        const FIRST_READ: usize = 8 << 10;
        let mut filled = self.text.len();
        while filled < length {
            if filled == self.text.len() {
                self.text.resize((filled * 4).clamp(FIRST_READ, filled + BLOCK).min(length), 0);
            }
            match content.read(&mut self.text[filled..]) {
                Ok(0) => break,
                Ok(read) => filled += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    self.has_failed = true;
                    self.damaged(&entry.path, unreadable(&error));
                    break;
                }
            }
        }
        self.text.truncate(filled);
        filled >= length
    }

    /// Notes what is wrong with the next `length` bytes of a log.
    fn inspect_log(&self, member: &Registered, length: usize, is_end: bool) {
        if member.origin.format.is_log() {
            let text = &self.text[..length];
            let is_cut = is_end && !self.has_failed && blemish::has_cut_line(text, &member.origin);
            for problem in blemish::in_lines(text).chain(is_cut.then_some(blemish::CUT_LINE)) {
                self.pass.damaged(&member.entry.path, problem.to_owned());
            }
        }
    }

    /// Keeps an object that lacks its end out of the case: a Node without its status would pass for one that is not ready.
    fn inspect_objects(&self, entry: &Entry, path: &str, origin: &mut Origin) {
        let is_cut = self.has_failed || blemish::is_cut_yaml(&self.text, origin, path);
        if is_cut && blemish::hides_its_cut(&self.text) {
            origin.format = Format::Other;
            if !self.has_failed {
                self.pass.damaged(&entry.path, blemish::CUT_DOCUMENT.to_owned());
            }
        } else if self.text.is_empty() && blemish::is_inspected(origin, path) {
            self.pass.damaged(&entry.path, blemish::EMPTY_DOCUMENT.to_owned());
        }
    }

    fn share_block(&mut self, member: Arc<Registered>, lane: Lane) {
        let block = &mut self.lanes[lane as usize];
        if block.bytes.len() + self.text.len() > BLOCK {
            self.pass.submit(Job::Block(std::mem::take(block)), self.scope);
        }
        if block.bytes.capacity() == 0 {
            block.bytes = self.pass.buffer();
        }
        let start = block.bytes.len();
        block.bytes.extend_from_slice(&self.text);
        block.parts.push(Part { member, range: start..block.bytes.len(), first_line: 1, is_whole: true });
    }

    /// Hands the first `length` bytes of `text` to the workers, and returns how many lines they hold.
    fn emit(&mut self, member: &Arc<Registered>, length: usize, first_line: u32, is_whole: bool) -> u32 {
        let mut rest = self.pass.buffer();
        rest.extend_from_slice(&self.text[length..]);
        let mut bytes = std::mem::replace(&mut self.text, rest);
        bytes.truncate(length);
        let lines = if is_whole { 0 } else { count_newlines(&bytes) };
        let parts = vec![Part { member: Arc::clone(member), range: 0..length, first_line, is_whole }];
        self.pass.submit(Job::Block(Block { bytes, parts }), self.scope);
        lines
    }

    fn cut_lines(
        &mut self,
        member: &Arc<Registered>,
        content: &mut dyn Read,
        entry: &Entry,
        mut more: bool,
        mut line: u32,
    ) {
        let longest = self.pass.limits().max_line_length;
        let longest_bytes = longest.as_u64().clamp(1, 1 << 30) as usize;
        while !self.text.is_empty() {
            while let Some(start) = first_line_longer_than(&self.text, longest_bytes) {
                let problem = format!(
                    "has a line longer than the limit of {longest}, which was cut; raise it with --max-line-length"
                );
                self.damaged(&entry.path, problem);
                let cut = start + longest_bytes;
                more = self.drop_rest_of_line(cut, content, entry, more);
            }
            let boundary =
                if more { record::last_boundary(&self.text, member.origin.format) } else { Some(self.text.len()) };
            let wanted = match boundary {
                Some(length) => {
                    self.inspect_log(member, length, !more);
                    line = line.saturating_add(self.emit(member, length, line, false));
                    BLOCK.max(self.text.len() + BLOCK / 2)
                }
                None => (self.text.len() * 2).min(longest_bytes + BLOCK).max(self.text.len() + BLOCK / 2),
            };
            more = more && self.fill(content, wanted, entry);
        }
    }

    fn drop_rest_of_line(&mut self, from: usize, content: &mut dyn Read, entry: &Entry, mut more: bool) -> bool {
        loop {
            if let Some(length) = memchr::memchr(b'\n', &self.text[from..]) {
                self.text.drain(from..from + length);
                return more;
            }
            self.text.truncate(from);
            if !more {
                return false;
            }
            more = self.fill(content, from + BLOCK, entry);
        }
    }

    /// Makes a member of each log within `text`.
    fn cut_sections(&mut self, entry: &Entry, origin: &Origin) {
        let whole = std::mem::take(&mut self.text);
        for log in layout::sections(origin, &whole) {
            let mut entry = entry.clone();
            entry.position.push(log.first_line);
            let member = self.pass.register(&entry, log.origin);
            self.text.extend_from_slice(&whole[log.range]);
            self.cut_lines(&member, &mut io::empty(), &entry, false, log.first_line);
        }
        self.text = whole;
    }

    fn read_member(&mut self, entry: &Entry, content: &mut dyn Read) {
        self.text.clear();
        self.has_failed = false;
        let mut more = self.fill(content, BLOCK, entry);
        let path = entry.full_path();
        let mut origin = layout::classify(&path, &self.text);
        if let Some(problem) =
            blemish::of_false_archive(&self.text, &origin, &path).filter(|_| !entry.is_input() && !self.has_failed)
        {
            self.damaged(&entry.path, problem);
            origin = Origin::default();
        }
        let is_document = origin.has_sections || matches!(origin.format, Format::Objects | Format::Data);
        let largest = self.pass.limits().max_document_size;
        if is_document && more {
            more = self.fill(content, (largest.as_u64().min(1 << 30) as usize).max(BLOCK) + 1, entry);
        }
        let is_too_large = is_document && (more || self.text.len() as u64 > largest.as_u64());
        if is_too_large && origin.has_sections {
            origin = layout::classify_as_one_output(&self.text[..self.text.len().min(BLOCK)]);
        }
        if is_too_large && !origin.format.is_log() {
            self.damaged(
                &entry.path,
                format!("is larger than the limit of {largest} for one document; raise it with --max-document-size"),
            );
            origin.format = Format::Other;
        }
        if origin.has_sections {
            self.cut_sections(entry, &origin);
        }
        if origin.format == Format::Objects && !origin.is_session {
            self.inspect_objects(entry, &path, &mut origin);
        }
        let format = origin.format;
        let member = self.pass.register(entry, origin);
        let is_document = matches!(format, Format::Objects | Format::Data);
        let fits_line_limit = is_document || self.text.len() as u64 <= self.pass.limits().max_line_length.as_u64();
        match self.text.len() {
            0 => {}
            length if !more && length < BLOCK / 2 && fits_line_limit => {
                self.inspect_log(&member, length, true);
                self.share_block(member, lane(&entry.path, format));
            }
            length if is_document => drop(self.emit(&member, length, 1, true)),
            _ => self.cut_lines(&member, content, entry, more, 1),
        }
    }
}

fn first_line_longer_than(text: &[u8], longest: usize) -> Option<usize> {
    let mut start = 0;
    while text.len() - start > longest {
        match memchr::memrchr(b'\n', &text[start..=start + longest]) {
            Some(newline) => start += newline + 1,
            None => return Some(start),
        }
    }
    None
}

impl Sink for Cutter<'_, '_> {
    fn wants(&self, entry: &Entry) -> bool {
        !layout::is_unrelated(&entry.full_path())
    }

    fn member(&mut self, entry: &Entry, content: &mut dyn Read) {
        let mut buffer = std::mem::take(&mut self.decoding_buffer);
        let decoder: io::Result<_> =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build_with_buffer(content, &mut buffer);
        match decoder {
            Ok(mut text) => self.read_member(entry, &mut text),
            Err(error) => self.damaged(&entry.path, unreadable(&error)),
        }
        self.decoding_buffer = buffer;
    }

    fn packed(&mut self, entry: Entry, bytes: Vec<u8>) {
        self.pass.submit(Job::Packed(entry, bytes), self.scope);
    }

    fn damaged(&mut self, path: &str, problem: String) {
        self.pass.damaged(path, problem);
    }
}
