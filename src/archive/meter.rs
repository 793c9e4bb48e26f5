//! Counts what an input costs as it is read, and stops it at a limit.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::limits::Limits;

/// The ratio is judged over stretches this long, so that a small, very regular file passes, and real data ahead of
/// a bomb does not hide it.
const RATIO_WINDOW: u64 = 256 << 20;
/// Past this size the ratio also holds for the input as a whole, which many small bombs would otherwise get around.
const WHOLE_RATIO_FROM: u64 = 4 * RATIO_WINDOW;

/// One input's running totals, shared by all threads.
pub struct Budget {
    pub limits: Limits,
    /// Read from the input's own files, and once inflated.
    input_bytes: AtomicU64,
    bytes: AtomicU64,
    members: AtomicU64,
    refusal: OnceLock<String>,
}

impl Budget {
    pub fn new(limits: Limits) -> Budget {
        let [input_bytes, bytes, members] = [0; 3].map(AtomicU64::new);
        Budget { limits, input_bytes, bytes, members, refusal: OnceLock::new() }
    }

    /// Why the whole input is given up, if it is.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.get().map(String::as_str)
    }

    pub fn refuse(&self, reason: String) {
        let _ = self.refusal.set(reason);
    }

    /// Counts a member. One that announces more than the limit is refused before it is read.
    pub fn admit(&self, announced_size: u64) {
        if self.members.fetch_add(1, Relaxed) >= self.limits.max_members {
            self.refuse(format!(
                "holds more than the limit of {} files; raise it with --max-members",
                self.limits.max_members
            ));
        }
        self.check_total(announced_size);
    }

    fn check_total(&self, bytes: u64) {
        let limit = self.limits.max_total_size;
        if bytes > limit.as_u64() {
            self.refuse(format!("inflates to more than the limit of {limit}; raise it with --max-total-size"));
        }
    }

    pub fn count_input(&self, bytes: u64) {
        self.input_bytes.fetch_add(bytes, Relaxed);
    }

    fn past_ratio(&self) -> String {
        format!("expands by more than the limit of {} to 1; raise it with --max-ratio", self.limits.max_ratio)
    }

    /// Charges a member's content to the total.
    pub fn charged<'a>(&'a self, content: impl Read + 'a) -> impl Read + 'a {
        Watched(content, |bytes| {
            let total = self.bytes.fetch_add(bytes, Relaxed) + bytes;
            self.check_total(total);
            if total > WHOLE_RATIO_FROM && total > self.input_bytes.load(Relaxed).saturating_mul(self.limits.max_ratio)
            {
                self.refuse(self.past_ratio());
            }
            self.refusal().map_or(Ok(()), |reason| Err(io::Error::other(reason)))
        })
    }

    /// Fails a decoder whose output outruns `consumed`, the count of the packed bytes that it has taken.
    pub fn ratio_checked<'a>(&'a self, decoder: impl Read + 'a, consumed: &'a Cell<u64>) -> impl Read + 'a {
        let (limit, mut produced) = (self.limits.max_ratio, 0);
        Watched(decoder, move |bytes| {
            produced += bytes;
            if produced >= RATIO_WINDOW {
                if consumed.get().saturating_mul(limit) < produced {
                    return Err(io::Error::new(io::ErrorKind::QuotaExceeded, self.past_ratio()));
                }
                produced = 0;
                consumed.set(0);
            }
            self.refusal().map_or(Ok(()), |reason| Err(io::Error::other(reason)))
        })
    }

    /// The same for a member whose packed size is known beforehand.
    pub fn ratio_capped<'a>(&'a self, decoder: impl Read + 'a, packed_size: u64) -> impl Read + 'a {
        let mut room = packed_size.saturating_mul(self.limits.max_ratio).max(RATIO_WINDOW);
        Watched(decoder, move |bytes| {
            let past_limit = || io::Error::new(io::ErrorKind::QuotaExceeded, self.past_ratio());
            room = room.checked_sub(bytes).ok_or_else(past_limit)?;
            Ok(())
        })
    }
}

/// A reader that tells a closure how many bytes each read gave.
pub struct Watched<R, F: FnMut(u64) -> io::Result<()>>(pub R, pub F);

impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(buffer)?;
        (self.1)(bytes as u64).map(|()| bytes)
    }
}

impl<R: Seek, F: FnMut(u64) -> io::Result<()>> Seek for Watched<R, F> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.0.seek(position)
    }
}
