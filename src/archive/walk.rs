//! Peels compression and archives off a stream until plain members are left.

use std::cell::Cell;
use std::io::{self, BufReader, Read, Seek};

use super::Sink;
use super::meter::{Budget, Watched};
use super::packaging::{self, Codec, HEAD, Packaging};

const READ_BUFFER: usize = 128 << 10;
/// Compressed members up to this size go to a worker. Larger ones stream, so that memory stays bounded.
const LARGEST_HANDED_OFF: u64 = 16 << 20;

/// Where a stream lies within its input.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The name as `tar -t` prints it, with `!` after each enclosing archive.
    pub path: String,
    /// The position in each enclosing archive. It orders members of one name whatever the threads do.
    pub position: Vec<u32>,
    /// Compression layers around this stream, within its own archive.
    layers: u32,
}

impl Entry {
    pub(super) fn input(name: String) -> Entry {
        Entry { path: name, position: Vec::new(), layers: 0 }
    }

    /// Whether this is a file that the user named, and not a member of anything.
    pub fn is_input(&self) -> bool {
        self.position.is_empty()
    }

    /// The path for a damage note.
    pub fn path_in_input(&self) -> &str {
        if self.is_input() { "" } else { &self.path }
    }
}

pub struct Walker<'a, S> {
    pub sink: S,
    budget: &'a Budget,
    members_seen: u32,
}

impl<'a, S: Sink> Walker<'a, S> {
    pub fn new(sink: S, budget: &'a Budget) -> Self {
        Walker { sink, budget, members_seen: 0 }
    }

    pub(super) fn is_refused(&self) -> bool {
        self.budget.refusal().is_some()
    }

    pub fn stream(&mut self, entry: Entry, content: &mut dyn Read) {
        self.unpack(entry, None, content);
    }

    /// One member of the archive or directory `parent`.
    pub(super) fn child(&mut self, parent: &Entry, name: &str, size: u64, content: &mut dyn Read) {
        self.budget.admit(size);
        if self.is_refused() || name.split(['/', '\\']).any(|part| part == "__MACOSX" || part == ".DS_Store") {
            return;
        }
        self.members_seen += 1;
        let path = if parent.is_input() { name.to_owned() } else { format!("{}!{name}", parent.path) };
        let position = [&parent.position[..], &[self.members_seen]].concat();
        self.unpack(Entry { path, position, layers: 0 }, Some(size), content);
    }

    fn unpack(&mut self, entry: Entry, size: Option<u64>, content: &mut dyn Read) {
        let mut head = Vec::with_capacity(HEAD);
        if let Err(error) = content.take(HEAD as u64).read_to_end(&mut head) {
            return self.sink.damaged(entry.path_in_input(), unreadable(&error));
        }
        let packaging = packaging::detect(&head);
        let mut content = head.as_slice().chain(content);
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
            Packaging::Zip if !too_deep => self.zip(&entry, &mut content),
            _ => Err(format!("is nested deeper than the limit of {limit} archives; raise it with --max-nesting")),
        };
        if let Err(problem) = outcome {
            self.sink.damaged(entry.path_in_input(), problem);
        }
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

    fn tar(&mut self, entry: &Entry, content: &mut dyn Read) -> Result<(), String> {
        let mut archive = tar::Archive::new(content);
        let mut files = 0;
        let broken = |error: io::Error, files: usize| match error.kind() {
            io::ErrorKind::QuotaExceeded => error.to_string(),
            _ => format!("is cut or corrupt after {files} files ({error}); download it again"),
        };
        for member in archive.entries().map_err(|error| broken(error, 0))? {
            let mut member = member.map_err(|error| broken(error, files))?;
            if self.is_refused() {
                return Ok(());
            }
            if member.header().entry_type().is_file() || member.header().entry_type().is_gnu_sparse() {
                let (name, size) = (String::from_utf8_lossy(&member.path_bytes()).into_owned(), member.size());
                self.child(entry, &name, size, &mut Exactly { content: &mut member, left: size });
                files += 1;
            }
        }
        // A compressed stream's checksum comes after the last member, and only it shows a flipped bit.
        let mut rest = self.budget.charged(archive.into_inner());
        io::copy(&mut rest, &mut io::sink()).map(drop).map_err(|error| broken(error, files))
    }

    /// A zip's table is at its end, so the stream is spooled to a nameless file first.
    fn zip(&mut self, entry: &Entry, content: &mut dyn Read) -> Result<(), String> {
        let no_room =
            |error| format!("cannot be copied to a temporary file ({error}); set TMPDIR to a folder with room");
        let mut spool = tempfile::tempfile().map_err(no_room)?;
        io::copy(content, &mut spool).and_then(|_| spool.rewind()).map_err(|error| unreadable(&error))?;
        let mut archive = zip::ZipArchive::new(BufReader::new(spool))
            .map_err(|error| format!("is cut or corrupt ({error}); download it again"))?;
        for number in 0..archive.len() {
            if self.is_refused() {
                break;
            }
            match archive.by_index(number) {
                Ok(mut member) if member.is_file() => {
                    let (name, size) = (String::from_utf8_lossy(member.name_raw()).into_owned(), member.size());
                    self.child(entry, &name, size, &mut member);
                }
                Ok(_) => {}
                Err(error) => {
                    self.sink.damaged(entry.path_in_input(), format!("member {number} cannot be read: {error}"))
                }
            }
        }
        Ok(())
    }
}

/// The damage note for a read error.
pub fn unreadable(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::QuotaExceeded => error.to_string(),
        _ => format!("is cut or corrupt ({error}); download or gather it again"),
    }
}

/// A tar member. The `tar` crate ends a cut one silently, as if it were whole.
struct Exactly<R> {
    content: R,
    left: u64,
}

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.content.read(buffer)?;
        if bytes == 0 && self.left > 0 && !buffer.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.left = self.left.saturating_sub(bytes as u64);
        Ok(bytes)
    }
}
