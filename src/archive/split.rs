//! An archive that was cut up with `split` or 7-Zip to get under an upload limit.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::packaging::{self, HEAD, Packaging};

/// The parts of the archive that starts with `first`, in order. Any other file is its own only part.
pub fn parts(first: &Path) -> Vec<PathBuf> {
    let mut parts = vec![first.to_owned()];
    let starts_count = first.to_str().is_some_and(|name| name.ends_with("aa") || name.ends_with(['0', '1']));
    let Some(packaging) = starts_count.then(|| packaging_of(first)).flatten() else { return parts };
    // Names can mislead: `case-01` and `case-02` may well be two whole archives.
    let carries_on = |last: &Path, next: &Path| match packaging {
        Packaging::Tar => packaging_of(next).is_some() && !ends_a_tar(last).unwrap_or(true),
        Packaging::Compressed(_) | Packaging::Zip => packaging_of(next) == Some(Packaging::Plain),
        _ => false,
    };
    while let Some(next) = parts.last().and_then(|last| counted(last, 1).filter(|next| carries_on(last, next))) {
        parts.push(next);
    }
    parts
}

/// The first part of the archive that `path` continues.
pub fn first_part(path: &Path) -> Option<PathBuf> {
    let earlier = std::iter::successors(counted(path, -1), |part| counted(part, -1)).take_while(|part| part.is_file());
    earlier.last().filter(|first| parts(first).iter().any(|part| part == path))
}

pub fn is_later_part(path: &Path) -> bool {
    first_part(path).is_some()
}

/// The name after or before this one: `.az` is followed by `.ba`, and `.09` by `.10`.
fn counted(path: &Path, step: i8) -> Option<PathBuf> {
    let mut name = path.file_name()?.to_str()?.as_bytes().to_vec();
    let (low, high) = if name.last()?.is_ascii_digit() { (b'0', b'9') } else { (b'a', b'z') };
    let (wraps_at, wraps_to) = if step > 0 { (high, low) } else { (low, high) };
    let width = name.iter().rev().take_while(|byte| (low..=high).contains(byte)).count();
    let start = name.len() - width;
    match name[start..].iter().rposition(|byte| *byte != wraps_at) {
        Some(place) => {
            name[start + place] = name[start + place].wrapping_add_signed(step);
            name[start + place + 1..].fill(wraps_to);
        }
        None if step > 0 && low == b'0' => {
            name[start..].fill(b'0');
            name.insert(start, b'1');
        }
        None => return None,
    }
    Some(path.with_file_name(String::from_utf8(name).ok()?))
}

/// Only of a regular file: a link could lead out of a directory, and reading a pipe would use it up.
pub fn packaging_of(path: &Path) -> Option<Packaging> {
    path.symlink_metadata().ok().filter(|metadata| metadata.is_file())?;
    let mut head = Vec::new();
    File::open(path).ok()?.take(HEAD as u64).read_to_end(&mut head).ok()?;
    Some(packaging::detect(&head))
}

fn ends_a_tar(path: &Path) -> io::Result<bool> {
    let (mut file, mut end) = (File::open(path)?, [0; 2 * HEAD]);
    file.seek(SeekFrom::End(-(end.len() as i64)))?;
    file.read_exact(&mut end)?;
    Ok(end == [0; 2 * HEAD])
}

/// The parts as one stream. Only one is open at a time.
pub struct Joined<'a> {
    current: File,
    later: &'a [PathBuf],
}

impl Joined<'_> {
    pub fn open(parts: &[PathBuf]) -> io::Result<Joined<'_>> {
        let (first, later) = parts.split_first().ok_or(io::ErrorKind::NotFound)?;
        Ok(Joined { current: File::open(first)?, later })
    }

    pub fn size(&self) -> u64 {
        let sizes = self.later.iter().map(std::fs::metadata).chain([self.current.metadata()]);
        sizes.flatten().map(|metadata| metadata.len()).sum()
    }
}

impl Read for Joined<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let bytes = self.current.read(buffer)?;
            if bytes > 0 || buffer.is_empty() || self.later.is_empty() {
                return Ok(bytes);
            }
            *self = Joined::open(self.later)?;
        }
    }
}
