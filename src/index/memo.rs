//! Keeps what was worked out from a whole case, so that the next command need not run the rules again.

use std::io::{Read, Write};
use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Index;
use super::cache::{self, Cache};

/// A file's name has room for the keys of this many.
const MOST_INPUTS: usize = 6;

/// Failing to read or write one only costs time, so nothing here is an error.
pub struct Memos {
    cache: Cache,
    prefix: String,
}

impl Memos {
    /// `settings` is all besides the inputs on which an answer depends. None unless every input is cached.
    pub fn of(cache: Cache, indexes: &[Index], settings: &str) -> Option<Memos> {
        let keys: Vec<_> = indexes.iter().map(|index| index.key.as_deref()).collect::<Option<_>>()?;
        let prefix = format!("{}.{:016x}", keys.iter().join("."), xxh3_64(settings.as_bytes()));
        (keys.len() <= MOST_INPUTS).then_some(Memos { cache, prefix })
    }

    fn path(&self, topic: &str) -> PathBuf {
        self.cache.directory.join(format!("{}.{topic}.memo", self.prefix))
    }

    pub fn recall<T: Deserialize<'static>>(&self, topic: &str) -> Option<T> {
        let mut bytes = Vec::new();
        cache::take(&self.path(topic))?.read_to_end(&mut bytes).ok()?;
        // Findings hold words that are `'static` where a rule made them.
        let (content, checksum) = bytes.leak().split_last_chunk()?;
        (xxh3_64(content) == u64::from_le_bytes(*checksum)).then(|| postcard::from_bytes(content).ok())?
    }

    pub fn keep(&self, topic: &str, value: &impl Serialize) -> Option<()> {
        let (mut file, mut bytes) = (self.cache.create().ok()?, postcard::to_stdvec(value).ok()?);
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        file.write_all(&bytes).ok()?;
        cache::publish(&file, &self.path(topic)).ok()
    }
}
