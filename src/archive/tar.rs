//! The members of a tar stream, as far as it can be read.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{self, Read, Seek};

use super::packaging::{HEAD, is_tar_header};
use super::{ENDS_WITH_ARCHIVE, Entry, Sink, Walker};
use crate::wording::count;

/// The `tar` crate reads a long name or a PAX header into memory whole, whatever size it announces.
const LARGEST_HEADER: u64 = 1 << 20;

/// The further names of hard-linked members, by the name under which the content is stored.
pub type HardLinks = HashMap<String, Vec<String>>;

/// What became of the stream under the `tar` crate, which does not tell a cut from an end.
#[derive(Default)]
struct State {
    failure: RefCell<Option<io::Error>>,
    has_ended: Cell<bool>,
    /// While a header is being read, the bytes that it may still take.
    header_room: Cell<Option<u64>>,
}

struct Stream<'a> {
    content: &'a mut dyn Read,
    state: &'a State,
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.state.header_room.get() == Some(0) {
            return Err(io::Error::other("a header is larger than the limit of 1 MiB"));
        }
        if self.state.has_ended.get() || buffer.is_empty() {
            return Ok(0);
        }
        let bytes = match self.content.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                self.state.failure.replace(Some(error));
                0
            }
            Ok(bytes) => bytes,
        };
        self.state.has_ended.set(bytes == 0);
        self.state.header_room.update(|room| room.map(|room| room.saturating_sub(bytes as u64)));
        Ok(bytes)
    }
}

/// A member's content, which fails if the stream ends inside it.
struct Content<'a, R>(R, &'a State);

impl<R: Read> Read for Content<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(buffer)?;
        if bytes == 0 && self.1.has_ended.get() { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(bytes) }
    }
}

impl<S: Sink> Walker<'_, S> {
    pub(super) fn tar(&mut self, entry: &Entry, content: &mut dyn Read) -> Result<(), String> {
        let state = State::default();
        let mut stream = Stream { content, state: &state };
        let (mut files, mut first_break) = (0, None);
        // Another archive may follow the first, and whole members a bad header. Reading to the end also reaches a
        // compressed stream's checksum, and only that shows a flipped bit.
        while let Some(header) = next_header(&mut stream).filter(|_| !self.is_refused()) {
            if let Err(cause) = self.tar_members(entry, header.as_slice().chain(&mut stream), &state, &mut files) {
                first_break.get_or_insert((files, cause));
            }
            state.header_room.set(None);
        }
        let (files, cause) = match (state.failure.take(), first_break) {
            (Some(error), _) if error.kind() == io::ErrorKind::QuotaExceeded => return Err(error.to_string()),
            (_, Some(first_break)) => first_break,
            (Some(error), None) => (files, error.to_string()),
            (None, None) => return Ok(()),
        };
        Err(format!("is cut or corrupt after {} ({cause}); download it again", count(files, "file")))
    }

    fn tar_members(
        &mut self,
        entry: &Entry,
        stream: impl Read,
        state: &State,
        files: &mut usize,
    ) -> Result<(), String> {
        const ENDS_EARLY: &str = "it ends early";
        let mut archive = tar::Archive::new(stream);
        let mut members = archive.entries().map_err(|error| error.to_string())?;
        while !self.is_refused() {
            state.header_room.set(Some(LARGEST_HEADER));
            let mut member = match members.next() {
                None | Some(Err(_)) if state.has_ended.get() => return Err(ENDS_EARLY.to_owned()),
                Some(Err(error)) if state.header_room.get() == Some(0) => return Err(error.to_string()),
                Some(Err(_)) => return Err("a header is garbled".to_owned()),
                Some(Ok(member)) => member,
                None => break,
            };
            state.header_room.set(None);
            let (name, size) = (String::from_utf8_lossy(&member.path_bytes()).into_owned(), member.size());
            let (entry_type, mut path) = (member.header().entry_type(), None);
            if entry_type.is_hard_link() && entry.is_input() {
                let target = String::from_utf8_lossy(&member.link_name_bytes().unwrap_or_default()).into_owned();
                self.note_hard_link(target, name.clone());
            } else if entry_type.is_file() || entry_type.is_gnu_sparse() || entry_type.is_contiguous() {
                path = self.tar_file(entry, &name, size, &mut Content(&mut member, state));
                *files += usize::from(!state.has_ended.get());
            }
            let _ = io::copy(&mut self.budget.charged(member), &mut io::sink());
            if state.has_ended.get() {
                path.inspect(|path| self.sink.damaged(path, ENDS_WITH_ARCHIVE.to_owned()));
                return Err(format!("{ENDS_EARLY}, inside {}", crate::wording::shorten(&name, 400)));
            }
        }
        Ok(())
    }

    fn note_hard_link(&mut self, target: String, name: String) {
        if !self.is_reading_links && name != target && name.len().max(target.len()) <= super::walk::LONGEST_NAME {
            self.budget.admit(0);
            self.hard_links.entry(target).or_default().push(name);
        }
    }

    /// A link comes after the content that it shares, so it takes a second walk through the stream.
    fn tar_file(&mut self, entry: &Entry, name: &str, size: u64, content: &mut dyn Read) -> Option<String> {
        if !(self.is_reading_links && entry.is_input()) {
            return self.child(entry, name, size, content);
        }
        let links = self.hard_links.remove(name)?;
        let mut copy = self.copy_to_disk(content)?.0;
        for link in links {
            copy.rewind().ok()?;
            self.child(entry, &link, size, &mut copy);
        }
        None
    }
}

fn next_header(stream: &mut Stream) -> Option<[u8; HEAD]> {
    let mut block = [0; HEAD];
    loop {
        stream.read_exact(&mut block).ok()?;
        if is_tar_header(&block) {
            return Some(block);
        }
    }
}
