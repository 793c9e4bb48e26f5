//! The members of a zip file: by its table, or from the front if the table was cut off.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read, Seek};

use flate2::bufread::DeflateDecoder;

use super::meter::Watched;
use super::{ENDS_WITH_ARCHIVE, Entry, Sink, Walker, unreadable};
use crate::wording::count;

const LOCAL_HEADER: [u8; 4] = *b"PK\x03\x04";

impl<S: Sink> Walker<'_, S> {
    /// The table is at the end, so a stream is copied to a nameless file first.
    pub(super) fn zip_stream(&mut self, entry: &Entry, content: &mut dyn Read) -> Result<(), String> {
        let Some((copy, failure)) = self.copy_to_disk(content) else { return Ok(()) };
        let outcome = self.zip(entry, copy);
        failure.map_or(outcome, |error| Err(unreadable(&error)))
    }

    pub(super) fn zip(&mut self, entry: &Entry, file: impl Read + Seek) -> Result<(), String> {
        let mut file = BufReader::new(file);
        // In a cut file, the table that is found may be that of a zip stored inside.
        let Some(mut archive) = zip::ZipArchive::new(&mut file).ok().filter(|archive| archive.offset() == 0) else {
            let files = self.zip_without_table(entry, &mut file);
            return Err(format!(
                "is cut or corrupt after {} (its table is missing); download it again",
                count(files, "file")
            ));
        };
        let (mut unread, mut first_cause) = (0, None);
        for number in 0..archive.len() {
            match archive.by_index(number) {
                _ if self.is_refused() => break,
                Ok(member) if member.is_file() => {
                    let (name, size) = (path(member.name_raw()), member.size());
                    let packed = member.compressed_size();
                    self.child(entry, &name, size, &mut self.budget.ratio_capped(member, packed));
                }
                Ok(_) => {}
                Err(error) => {
                    unread += 1;
                    first_cause.get_or_insert(error);
                }
            }
        }
        first_cause.map_or(Ok(()), |cause| {
            Err(format!("has {} that cannot be read ({cause}); unpack it, and give the folder", count(unread, "file")))
        })
    }

    /// Returns the number of whole members. The `zip` crate cannot stream those whose size follows their content.
    fn zip_without_table(&mut self, entry: &Entry, file: &mut (impl BufRead + Seek)) -> usize {
        let mut files = 0;
        let _ = file.rewind();
        while let Some(header) = next_header(file).filter(|_| !self.is_refused()) {
            let (consumed, is_whole) = (Cell::new(0), Cell::new(false));
            let mut content: Box<dyn Read> = match header.method {
                _ if header.name.ends_with('/') => continue,
                0 => Box::new(file.take(header.packed_size)),
                8 => Box::new(DeflateDecoder::new(&mut *file)),
                _ => continue,
            };
            let mut content = Watched(&mut content, |bytes| {
                consumed.set(consumed.get() + bytes);
                is_whole.set(bytes == 0 && (header.method != 0 || consumed.get() == header.packed_size));
                if bytes == 0 && !is_whole.get() { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
            });
            let path = self.child(entry, &header.name, 0, &mut content);
            let _ = io::copy(&mut self.budget.charged(content), &mut io::sink());
            match path {
                _ if is_whole.get() => files += 1,
                Some(path) => self.sink.damaged(&path, ENDS_WITH_ARCHIVE.to_owned()),
                None => {}
            }
        }
        files
    }
}

/// Some Windows tools write backslashes.
fn path(name: &[u8]) -> String {
    String::from_utf8_lossy(name).replace('\\', "/")
}

struct LocalHeader {
    name: String,
    method: u16,
    packed_size: u64,
}

fn next_header(file: &mut impl BufRead) -> Option<LocalHeader> {
    let mut mark = [0; 4];
    while mark != LOCAL_HEADER {
        mark.rotate_left(1);
        file.read_exact(&mut mark[3..]).ok()?;
    }
    let mut fixed = [0; 26];
    file.read_exact(&mut fixed).ok()?;
    let short = |at: usize| u16::from_le_bytes([fixed[at], fixed[at + 1]]);
    let mut name_and_extra = vec![0; usize::from(short(22)) + usize::from(short(24))];
    file.read_exact(&mut name_and_extra).ok()?;
    Some(LocalHeader {
        name: path(&name_and_extra[..short(22).into()]),
        method: short(4),
        packed_size: u64::from(short(14)) | u64::from(short(16)) << 16,
    })
}
