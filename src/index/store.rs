//! A file of independent LZ4 blocks, written from many threads and read at random.
//!
//! After the frames come the catalog, a trailer that lists them all, and the trailer's length.

use lz4::block::{self, CompressionMode};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// Compression is the pass's largest cost. Against zstd at its fastest useful level, this packs in two thirds of the time
/// and unpacks in half, for a cache that is 40% larger.
const COMPRESSION: CompressionMode = CompressionMode::FAST(4);
const RECENT_FRAMES: usize = 32;
const ROWS_IN_FRAME: usize = 1024;
const FOOTER: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FrameId(u32);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Frame {
    offset: u64,
    packed: u32,
    length: u32,
    checksum: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Trailer {
    /// Where the input was, for `cache list`.
    pub input: String,
    frames: Vec<Frame>,
}

pub struct Store {
    file: File,
    frames: Mutex<Vec<Frame>>,
    recent: Mutex<VecDeque<(FrameId, Arc<Vec<u8>>)>>,
    /// The first I/O error. Keeping it here spares every look-up a `Result`; commands check it before they print.
    failure: OnceLock<String>,
}

thread_local! {
    /// Room for a packed frame, so that it is not allocated and zeroed for each.
    static SCRATCH: RefCell<Vec<u8>> = RefCell::default();
}

fn with_scratch<T>(length: usize, work: impl FnOnce(&mut [u8]) -> T) -> T {
    const LARGEST_KEPT: usize = 2 << 20;
    if length > LARGEST_KEPT {
        return work(&mut vec![0; length]);
    }
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.resize(scratch.len().max(length), 0);
        work(&mut scratch[..length])
    })
}

pub fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

impl Trailer {
    pub fn read(file: &File) -> Option<Trailer> {
        let footer_at = file.metadata().ok()?.len().checked_sub(FOOTER as u64)?;
        let mut footer = [[0; 8]; 2];
        file.read_exact_at(footer.as_flattened_mut(), footer_at).ok()?;
        let [length, checksum] = footer.map(u64::from_le_bytes);
        let start = footer_at.checked_sub(length)?;
        let mut bytes = vec![0; length as usize];
        file.read_exact_at(&mut bytes, start).ok()?;
        (xxh3_64(&bytes) == checksum).then(|| postcard::from_bytes(&bytes).ok())?
    }
}

impl Store {
    pub fn new(file: File) -> Store {
        Store { file, frames: Mutex::default(), recent: Mutex::default(), failure: OnceLock::new() }
    }

    /// Opens a sealed store, if every byte of it is as written. Checking now lets a bad cache be rebuilt unnoticed.
    pub fn open<C: DeserializeOwned + Send>(file: File) -> Option<(Store, C)> {
        let frames = Trailer::read(&file)?.frames;
        let store = Store { frames: Mutex::new(frames.clone()), ..Store::new(file) };
        let is_intact = |frame: &Frame| {
            store.with_packed(frame, |packed| Ok(xxh3_64(packed))).is_ok_and(|sum| sum == frame.checksum)
        };
        let catalog = || postcard::from_bytes(&store.read(FrameId(frames.len().checked_sub(1)? as u32))).ok();
        let (intact, catalog) = rayon::join(|| frames.par_iter().all(is_intact), catalog);
        Some((store, catalog.filter(|_| intact)?))
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    fn or_note<T: Default, E: ToString>(&self, outcome: Result<T, E>) -> T {
        outcome.unwrap_or_else(|error| {
            let _ = self.failure.set(error.to_string());
            T::default()
        })
    }

    pub fn write(&self, bytes: &[u8]) -> FrameId {
        let written = block::compress_bound(bytes.len()).and_then(|bound| {
            with_scratch(bound, |room| {
                let length = block::compress_to_buffer(bytes, Some(COMPRESSION), false, room)?;
                self.append(&room[..length], bytes.len())
            })
        });
        self.or_note(written)
    }

    fn append(&self, packed: &[u8], length: usize) -> io::Result<FrameId> {
        let mut frame =
            Frame { offset: 0, packed: packed.len() as u32, length: length as u32, checksum: xxh3_64(packed) };
        let id = {
            let mut frames = locked(&self.frames);
            frame.offset = end_of(&frames);
            frames.push(frame);
            FrameId(frames.len() as u32 - 1)
        };
        self.file.write_all_at(packed, frame.offset).map(|()| id)
    }

    fn write_value(&self, value: &impl Serialize) -> FrameId {
        self.write(&self.or_note(postcard::to_stdvec(value)))
    }

    pub fn seal(&self, catalog: &impl Serialize, input: &Path) -> Result<()> {
        self.write_value(catalog);
        let frames = locked(&self.frames).clone();
        let end = end_of(&frames);
        let absolute = std::fs::canonicalize(input).unwrap_or_else(|_| input.to_owned());
        let mut bytes = postcard::to_stdvec(&Trailer { input: absolute.to_string_lossy().into_owned(), frames })?;
        bytes.extend([bytes.len() as u64, xxh3_64(&bytes)].map(u64::to_le_bytes).as_flattened());
        self.or_note(self.file.write_all_at(&bytes, end));
        if let Some(failure) = self.failure() {
            bail!("{}: {}", input.display(), cannot_write(failure));
        }
        Ok(())
    }

    fn with_packed<T>(&self, frame: &Frame, work: impl FnOnce(&[u8]) -> io::Result<T>) -> io::Result<T> {
        with_scratch(frame.packed as usize, |packed| {
            self.file.read_exact_at(packed, frame.offset).and_then(|()| work(packed))
        })
    }

    pub fn read(&self, id: FrameId) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.read_into(id, &mut bytes);
        bytes
    }

    /// Spares a caller that reads many frames the zeroing of room for each.
    pub fn read_into(&self, id: FrameId, bytes: &mut Vec<u8>) {
        let frame = locked(&self.frames).get(id.0 as usize).copied();
        self.or_note(frame.ok_or(io::ErrorKind::NotFound.into()).and_then(|frame| {
            bytes.resize(frame.length as usize, 0);
            self.with_packed(&frame, |packed| block::decompress_to_buffer(packed, Some(frame.length as i32), bytes))
        }));
    }

    pub fn read_cached(&self, id: FrameId) -> Arc<Vec<u8>> {
        if let Some((_, bytes)) = locked(&self.recent).iter().find(|(recent, _)| *recent == id) {
            return Arc::clone(bytes);
        }
        let bytes = Arc::new(self.read(id));
        let mut recent = locked(&self.recent);
        recent.truncate(RECENT_FRAMES - 1);
        recent.push_front((id, Arc::clone(&bytes)));
        bytes
    }
}

pub fn cannot_write(failure: &str) -> String {
    format!(
        "its index cannot be written ({failure}); free some disk space, or move it with MUSTREAD_CACHE_DIR or TMPDIR"
    )
}

fn end_of(frames: &[Frame]) -> u64 {
    frames.last().map_or(0, |last| last.offset + u64::from(last.packed))
}

/// A table in frames of its own, decoded when first asked for.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Section<T> {
    frames: Vec<FrameId>,
    length: usize,
    #[serde(skip)]
    rows: OnceLock<Vec<T>>,
}

impl<T: Serialize + DeserializeOwned + Send + Sync> Section<T> {
    /// The rows are not kept: decoded afresh they take far less room, and many are never asked for.
    pub fn new(rows: Vec<T>, store: &Store) -> Section<T> {
        let frames = rows.par_chunks(ROWS_IN_FRAME).map(|rows| store.write_value(&rows)).collect();
        Section { frames, length: rows.len(), rows: OnceLock::new() }
    }

    pub fn get(&self, store: &Store) -> &[T] {
        self.rows.get_or_init(|| {
            let (mut rows, mut bytes) = (Vec::with_capacity(self.length), Vec::new());
            for frame in &self.frames {
                store.read_into(*frame, &mut bytes);
                rows.append(&mut store.or_note(postcard::from_bytes(&bytes)));
            }
            rows
        })
    }
}
