//! Pure functions on bytes. Nothing here does I/O or panics on input.

pub mod audit;
pub mod colour;
pub mod document;
pub mod klog;
pub mod object;
pub mod pasted;
pub mod record;
#[cfg(test)]
mod samples;
pub mod shared;
pub mod template;
pub mod test_output;
#[cfg(test)]
mod tests;
pub mod transcript;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// A container's or a program's output, with or without the kubelet's or the CRI's prefix.
    Log,
    /// `journalctl` as text or JSON, or syslog.
    Journal,
    TestLog,
    Junit,
    Audit,
    /// API objects, as YAML or JSON.
    Objects,
    /// YAML or JSON that is not API objects. It is parsed when a rule asks for its source.
    Data,
    /// The times at which the gather ran.
    GatherTime,
    /// Stored for `show` and `grep`, and not analysed.
    #[default]
    Other,
}

impl Format {
    pub fn is_log(self) -> bool {
        matches!(self, Format::Log | Format::Journal | Format::TestLog | Format::Audit)
    }
}

pub const NUL_RUN: &str = "has a run of NUL bytes where text was lost, as after a crash of its host";
pub const NOT_UTF8: &str = "has bytes that are not UTF-8, which are shown as \u{fffd}";

/// The lines of a block with their offsets, without line endings.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> + Clone {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
        let offset = start;
        start += line.len() + 1;
        Some((offset, line.strip_suffix(b"\r").unwrap_or(line)))
    })
}

pub fn count_newlines(text: &[u8]) -> u32 {
    memchr::memchr_iter(b'\n', text).count() as u32
}

/// Property tests try the same inputs on every run, unless `PROPTEST_RNG_SEED` is set.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let config = Config::default();
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    Config { rng_seed, failure_persistence: None, ..config }
}
