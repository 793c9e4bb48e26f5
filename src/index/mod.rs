//! The parallel pass, the block store and the cache. This module judges nothing.
//!
//! An input's index is two stores. One holds its text and the objects in it, and is keyed by the input. The other holds
//! signals and is keyed by the signatures too, so a changed rule file rescans blocks but inflates nothing again.

pub mod cache;
mod catalog;
mod cut;
mod harvest;
pub mod memo;
mod pass;
mod scan;
mod series;
mod store;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

pub use catalog::{Catalog, Damage, Hit, KindTable, Member, Piece, SignalCatalog};
use harvest::{Hits, Sieve};
use store::Store;

use crate::archive::Input;
use crate::limits::Limits;
use crate::parse::object::{EventFields, Header};
use crate::signature::Signatures;
use cache::Cache;

pub struct Options<'a> {
    pub signatures: &'a Signatures,
    pub limits: Limits,
    /// Without one, the stores are nameless temporary files.
    pub cache: Option<&'a Cache>,
    /// Hears of the bytes read from the input's own files.
    pub progress: &'a (dyn Fn(u64) + Sync),
    pub warn: &'a (dyn Fn(&str) + Sync),
}

pub struct Index {
    /// The name under which the input is cited.
    pub input: String,
    pub catalog: Catalog,
    /// Under which the cache has it.
    key: Option<String>,
    blocks: Store,
    signal_catalog: SignalCatalog,
    signals: Store,
}

impl Index {
    /// Reads the input's index from the cache, and builds whatever part is not there.
    pub fn open(input: &Input, options: &Options) -> Result<Index> {
        let entry = options.cache.and_then(|cache| cache.entry(input, &options.limits, options.signatures));
        let create = || match options.cache.filter(|_| entry.is_some()).map(Cache::create) {
            Some(Ok(file)) => Ok(Store::new(file)),
            _ => tempfile::tempfile()
                .map(Store::new)
                .context("cannot create a temporary file; set TMPDIR to a writable folder"),
        };
        let publish = |store: &Store, path| {
            if let Err(error) = cache::publish(store.file(), path) {
                (options.warn)(&format!("the index is not cached: {error}; set MUSTREAD_CACHE_DIR or use --no-cache"));
            }
        };
        let cached_blocks = entry.as_ref().and_then(|entry| Store::open::<Catalog>(cache::take(&entry.blocks)?));
        let (blocks, catalog, found) = match cached_blocks {
            Some((blocks, catalog)) => (blocks, catalog, None),
            None => {
                let blocks = create()?;
                let (catalog, found) = pass::read(input, &blocks, options)?;
                blocks.seal(&catalog, input.path())?;
                entry.iter().for_each(|entry| publish(&blocks, &entry.blocks));
                (blocks, catalog, Some(found))
            }
        };
        let cached_signals =
            entry.as_ref().filter(|_| found.is_none()).and_then(|entry| Store::open(cache::take(&entry.signals)?));
        let (signals, signal_catalog) = match cached_signals {
            Some(cached) => cached,
            None => {
                let found = found.unwrap_or_else(|| pass::rescan(&catalog, &blocks, options.signatures));
                let signals = create()?;
                let signal_catalog = found.into_catalog(&signals, options.signatures);
                signals.seal(&signal_catalog, input.path())?;
                entry.iter().for_each(|entry| publish(&signals, &entry.signals));
                (signals, signal_catalog)
            }
        };
        Ok(Index { input: input.name(), catalog, key: entry.map(|entry| entry.key), blocks, signal_catalog, signals })
    }

    /// Fails if reading a store failed at any time, since whatever was derived from it may then be wrong.
    pub fn check(&self) -> Result<()> {
        if let Some(failure) = self.blocks.failure().or(self.signals.failure()) {
            bail!("{}: its index cannot be read ({failure}); run `mustread cache clear` and try again", self.input);
        }
        Ok(())
    }

    /// Calls `read` with the text of one piece of a member.
    pub fn with_text<T>(&self, piece: &Piece, read: impl FnOnce(&[u8]) -> T) -> T {
        read(piece.within(&self.blocks.read_cached(piece.frame)))
    }

    /// Reads the whole block that a piece lies in, past the small cache of recent blocks: for a search through many.
    pub fn read_block(&self, piece: &Piece, block: &mut Vec<u8>) {
        self.blocks.read_into(piece.frame, block);
    }

    pub fn headers<'a>(&'a self, table: &'a KindTable) -> &'a [Header] {
        table.headers.get(&self.blocks)
    }

    pub fn events(&self) -> &[EventFields] {
        self.catalog.events.get(&self.blocks)
    }

    pub fn all_hits(&self) -> impl Iterator<Item = &Hit> {
        self.signal_catalog.hits.values().flat_map(|section| section.get(&self.signals))
    }

    /// Each signature's hits that pass a test, in some pieces, which are given by their member's and their own number.
    pub fn scan_again(
        &self,
        pieces: &BTreeSet<(u32, usize)>,
        signatures: &Signatures,
        keeps_every_line: bool,
        passes: impl Fn(&Hit) -> bool + Sync,
    ) -> BTreeMap<String, Vec<Hit>> {
        let found = pieces.par_iter().fold(Hits::default, |mut hits, &(number, piece)| {
            let member = &self.catalog.members[number as usize];
            let (piece, mut sieve) =
                (&member.pieces[piece], Sieve { hits: &mut hits, passes: &passes, keeps_every_line });
            self.with_text(piece, |text| {
                scan::log(text, number, &member.origin, piece.first_line, signatures, &mut sieve)
            });
            hits
        });
        found.reduce(Hits::default, Hits::merge).by_signature(signatures, |hits| hits)
    }

    /// One signature's hits, by member and line.
    pub fn hits(&self, signature: &str) -> &[Hit] {
        self.signal_catalog.hits.get(signature).map_or(&[], |section| section.get(&self.signals))
    }
}
