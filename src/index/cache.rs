//! Where indexes are kept between runs. They hold customer data, so they are private, and they expire.
//!
//! A store is written without a name and linked into place when it is whole. A kill at any moment leaves nothing behind,
//! and of two runs at once either may win.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::hash::Hash;
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use rustix::fs::{AtFlags, CWD};
use xxhash_rust::xxh3::Xxh3;

use super::store::Trailer;
use crate::archive::Input;
use crate::limits::Limits;
use crate::signature::Signatures;

const DAY: Duration = Duration::from_secs(86_400);
const KEPT_DAYS: u32 = 7;
const LARGEST_TOTAL: u64 = 20 << 30;
const HASHED_END: u64 = 64 << 10;
const KEY_LENGTH: usize = 32;

pub struct Cache {
    pub directory: PathBuf,
}

/// Where one input's stores are, or will be.
pub struct Entry {
    pub key: String,
    pub blocks: PathBuf,
    pub signals: PathBuf,
}

/// An index in the cache.
pub struct Listed {
    /// Where its input was.
    pub input: PathBuf,
    pub bytes: u64,
    pub last_used: SystemTime,
    files: Vec<PathBuf>,
}

impl Cache {
    pub fn locate() -> Result<Cache> {
        let chosen = std::env::var_os("MUSTREAD_CACHE_DIR").filter(|path| !path.is_empty()).map(PathBuf::from);
        let directory = chosen.or_else(|| Some(dirs::cache_dir()?.join("mustread")));
        Ok(Cache { directory: directory.context("there is no home folder for the cache; set MUSTREAD_CACHE_DIR")? })
    }

    /// A pipe has no entry: there is nothing to know it by.
    pub(super) fn entry(&self, input: &Input, limits: &Limits, signatures: &Signatures) -> Option<Entry> {
        let key = format!("{:032x}", identify(input, limits)?);
        let signals = self.directory.join(format!("{key}.{:016x}.signals", signatures.fingerprint()));
        Some(Entry { blocks: self.directory.join(format!("{key}.blocks")), signals, key })
    }

    /// Most recently used first. Files that are not ours are never listed, and so never removed.
    pub fn list(&self) -> Vec<Listed> {
        let mut by_key = BTreeMap::<String, Listed>::new();
        for file in fs::read_dir(&self.directory).into_iter().flatten().flatten() {
            let (name, Ok(metadata)) = (file.file_name().to_string_lossy().into_owned(), file.metadata()) else {
                continue;
            };
            let is_ours = [".blocks", ".signals", ".memo", ".partial"].iter().any(|ending| name.ends_with(ending));
            let is_key = |key: &&str| key.len() == KEY_LENGTH && key.bytes().all(|byte| byte.is_ascii_hexdigit());
            // A memo goes when any of its inputs does.
            for key in name.split('.').take_while(is_key).filter(|_| is_ours) {
                let new =
                    || Listed { input: PathBuf::new(), bytes: 0, last_used: SystemTime::UNIX_EPOCH, files: Vec::new() };
                let listed = by_key.entry(key.to_owned()).or_insert_with(new);
                listed.bytes += metadata.len();
                listed.last_used = listed.last_used.max(metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH));
                listed.files.push(file.path());
            }
        }
        let mut all: Vec<Listed> = by_key.into_values().collect();
        all.sort_by_key(|listed| std::cmp::Reverse(listed.last_used));
        all
    }

    /// [`Cache::list`], with the input of each index.
    pub fn list_with_inputs(&self) -> Vec<Listed> {
        let with_input = |listed: Listed| {
            let trailer = listed.files.iter().find_map(|path| Trailer::read(&File::open(path).ok()?));
            Listed { input: trailer.map(|trailer| trailer.input).unwrap_or_default().into(), ..listed }
        };
        self.list().into_iter().map(with_input).collect()
    }

    /// Removes the indexes that were not used for a week, and the oldest ones while the cache is too large.
    pub fn expire(&self) {
        let mut total = 0;
        for listed in self.list() {
            let is_too_much = total > 0 && total + listed.bytes > LARGEST_TOTAL;
            total += listed.bytes;
            if is_too_much || listed.expires() < SystemTime::now() {
                let _ = listed.remove();
            }
        }
    }
}

impl Listed {
    pub fn expires(&self) -> SystemTime {
        self.last_used + DAY * KEPT_DAYS
    }

    pub fn remove(&self) -> io::Result<()> {
        let removals = self.files.iter().map(fs::remove_file);
        removals
            .filter(|outcome| !outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound))
            .collect()
    }
}

impl Cache {
    /// A nameless file on the cache's file system.
    pub(super) fn create(&self) -> io::Result<File> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
        let file = tempfile::tempfile_in(&self.directory)?;
        let _ = file.set_permissions(fs::Permissions::from_mode(0o600));
        Ok(file)
    }
}

/// Opens a cached store, and counts that as a use.
pub(super) fn take(path: &Path) -> Option<File> {
    let file = File::open(path).ok()?;
    let _ = file.set_modified(SystemTime::now());
    Some(file)
}

/// Gives a finished store its name.
pub(super) fn publish(mut file: &File, path: &Path) -> Result<()> {
    let _ = fs::remove_file(path);
    let linked =
        rustix::fs::linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW);
    if matches!(linked, Ok(()) | Err(rustix::io::Errno::EXIST)) {
        return Ok(());
    }
    // Only Linux can name a nameless file, and not on every file system.
    let (directory, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
    let mut copied = || {
        let mut copy = tempfile::Builder::new().prefix(name).suffix(".partial").tempfile_in(directory)?;
        file.rewind()?;
        io::copy(&mut file, &mut copy)?;
        copy.persist(path).map(drop).map_err(io::Error::from)
    };
    copied().map_err(|error| anyhow::anyhow!("{} cannot be written ({})", directory.display(), error.kind()))
}

/// An input is known by its files' sizes, times and inodes, and an archive also by its two ends; never by its name alone.
fn identify(input: &Input, limits: &Limits) -> Option<u128> {
    let mut hasher = Xxh3::new();
    // Another build may parse differently, whatever its version number says.
    let program = std::env::current_exe()
        .and_then(fs::metadata)
        .ok()
        .map(|program| (program.len(), program.mtime(), program.mtime_nsec()));
    (env!("CARGO_PKG_VERSION"), program, format!("{limits:?}"), input.name()).hash(&mut hasher);
    let files = input.files();
    for (path, file) in &files {
        (path.strip_prefix(input.path()).ok(), file.len(), file.dev(), file.ino()).hash(&mut hasher);
        (file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()).hash(&mut hasher);
        if !matches!(input, Input::Directory(_)) {
            let (opened, mut end) = (File::open(path).ok()?, vec![0; file.len().min(HASHED_END) as usize]);
            for offset in [0, file.len() - end.len() as u64] {
                opened.read_exact_at(&mut end, offset).ok()?;
                hasher.update(&end);
            }
        }
    }
    (!files.is_empty()).then(|| hasher.digest128())
}
