//! Peels compression and archives off a stream until plain members are left.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use super::meter::{Budget, Watched};
use super::packaging::{self, Codec, HEAD, Packaging};
use super::tar::HardLinks;
use super::{Sink, unreadable};

const READ_BUFFER: usize = 128 << 10;
/// Compressed members up to this size go to a worker. Larger ones stream, so that memory stays bounded.
const LARGEST_HANDED_OFF: u64 = 16 << 20;
/// No file system allows a longer path.
pub(super) const LONGEST_NAME: usize = 4096;

/// Where a stream lies within its input.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The name as `tar -t` prints it, with `!` after each enclosing archive.
    pub path: String,
    /// The position in each enclosing archive. It orders members of one name whatever the threads do.
    pub position: Vec<u32>,
    /// Compression layers around this stream, within its own archive.
    layers: u32,
    /// For a file on disk, the folder from which `path` counts.
    folder: Option<Arc<str>>,
}

impl Entry {
    pub(super) fn input(name: String, folder: Option<&Path>) -> Entry {
        Entry { path: name, position: Vec::new(), layers: 0, folder: folder.map(|path| path.to_string_lossy().into()) }
    }

    /// Whether this is a file that the user named, and not a member of anything.
    pub fn is_input(&self) -> bool {
        self.position.is_empty()
    }

    /// The path for a damage note.
    pub fn path_in_input(&self) -> &str {
        if self.is_input() { "" } else { &self.path }
    }

    /// The path with the folders above the input, which tell what a part of an unpacked archive is.
    pub fn full_path(&self) -> Cow<'_, str> {
        self.folder.as_ref().map_or(Cow::from(&self.path), |folder| format!("{folder}/{}", self.path).into())
    }
}

pub struct Walker<'a, S> {
    pub sink: S,
    pub(super) budget: &'a Budget,
    pub(super) hard_links: HardLinks,
    /// Whether this is the second walk, which reads nothing but `hard_links`.
    pub(super) is_reading_links: bool,
    members_seen: u32,
}

impl<'a, S: Sink> Walker<'a, S> {
    pub fn new(sink: S, budget: &'a Budget) -> Self {
        Walker { sink, budget, hard_links: HardLinks::new(), is_reading_links: false, members_seen: 0 }
    }

    pub(super) fn is_refused(&self) -> bool {
        self.budget.refusal().is_some()
    }

    pub fn stream(&mut self, entry: Entry, content: &mut dyn Read) {
        self.unpack(entry, None, content);
    }

    /// One member of the archive or directory `parent`. Returns its path, unless it is passed over.
    pub(super) fn child(&mut self, parent: &Entry, name: &str, size: u64, content: &mut dyn Read) -> Option<String> {
        let name = &name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME))..];
        self.members_seen += 1;
        let entry = Entry {
            path: if parent.is_input() { name.to_owned() } else { format!("{}!{name}", parent.path) },
            position: [&parent.position[..], &[self.members_seen]].concat(),
            layers: 0,
            folder: parent.folder.clone().filter(|_| parent.path.is_empty()),
        };
        let is_of_macos = name.split(['/', '\\']).any(|part| part == "__MACOSX" || part == ".DS_Store");
        let is_wanted = !is_of_macos && self.sink.wants(&entry);
        self.budget.admit(if is_wanted { size } else { 0 });
        let path = (is_wanted && !self.is_refused()).then(|| entry.path.clone())?;
        self.unpack(entry, Some(size).filter(|size| *size > 0), content);
        Some(path)
    }

    fn unpack(&mut self, entry: Entry, size: Option<u64>, content: &mut dyn Read) {
        let mut head = Vec::with_capacity(HEAD);
        let mut failed = Failed(content.take(HEAD as u64).read_to_end(&mut head).err());
        if let Some(error) = failed.0.as_ref().filter(|_| head.is_empty()) {
            return self.sink.damaged(entry.path_in_input(), unreadable(error));
        }
        let packaging = packaging::detect(&head);
        let mut content = head.as_slice().chain(if failed.0.is_some() { &mut failed } else { content });
        let limit = self.budget.limits.max_nesting;
        let too_deep = entry.position.len() as u32 >= limit || entry.layers >= limit;
        let outcome = match packaging {
            Packaging::AppleDouble => Ok(()),
            Packaging::Plain => {
                self.sink.member(&entry, &mut self.budget.charged(content));
                Ok(())
            }
            Packaging::Compressed(_) if size.is_some_and(|size| size <= LARGEST_HANDED_OFF) => {
                let mut bytes = Vec::with_capacity(size.unwrap_or(0) as usize);
                // If the read fails, the decoder meets the same cut and reports it.
                let _ = content.take(LARGEST_HANDED_OFF).read_to_end(&mut bytes);
                return self.sink.packed(entry, bytes);
            }
            Packaging::Compressed(codec) if entry.layers < limit => self.inflate(&entry, codec, &mut content),
            Packaging::Tar if !too_deep => self.tar(&entry, &mut content),
            Packaging::Zip if !too_deep => self.zip_stream(&entry, &mut content),
            Packaging::Unsupported(name) => {
                Err(format!("is {name}, which cannot be read; unpack it, and give the folder"))
            }
            _ => Err(format!("is nested deeper than the limit of {limit} archives; raise it with --max-nesting")),
        };
        if let Err(problem) = outcome {
            self.sink.damaged(entry.path_in_input(), problem);
        }
    }

    /// A nameless copy of as much as can be read, and why that is not all. Without room for it the input is refused.
    pub(super) fn copy_to_disk(&self, content: &mut dyn Read) -> Option<(File, Option<io::Error>)> {
        let mut content = UntilFailure(self.budget.charged(content), None);
        let copy = tempfile::tempfile().and_then(|mut copy| io::copy(&mut content, &mut copy).map(|_| copy));
        let no_room = |error: &io::Error| {
            self.budget
                .refuse(format!("cannot be copied to a temporary file ({error}); set TMPDIR to a folder with room"));
        };
        Some((copy.inspect_err(no_room).ok()?, content.1))
    }

    fn inflate(&mut self, entry: &Entry, codec: Codec, packed: &mut dyn Read) -> Result<(), String> {
        let consumed = Cell::new(0);
        let counted = Watched(packed, |bytes| {
            consumed.set(consumed.get() + bytes);
            Ok(())
        });
        let decoder =
            codec.decoder(BufReader::with_capacity(READ_BUFFER, counted)).map_err(|error| unreadable(&error))?;
        let mut inflated = BufReader::with_capacity(READ_BUFFER, self.budget.ratio_checked(decoder, &consumed));
        self.unpack(Entry { layers: entry.layers + 1, ..entry.clone() }, None, &mut inflated);
        Ok(())
    }
}

/// Gives an error back to whoever reads on, after the bytes that came before it.
struct Failed(Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

/// Ends where its reader fails, so that a failure to read is not taken for one to write.
struct UntilFailure<R>(R, Option<io::Error>);

impl<R: Read> Read for UntilFailure<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.read(buffer).map_err(|error| self.1 = Some(error)).unwrap_or(0))
    }
}
