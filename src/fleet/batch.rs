//! One run of a batch: each case that is new or changed, and then the summary.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use xxhash_rust::xxh3::Xxh3;

use super::folder::{self, Files, Folder};
use super::plan::{Plan, Planned};
use super::stored::{self, FORMAT_VERSION, Found, Manifest, Record};
use super::summary::Summary;
use super::workers::{self, Budget};
use crate::archive::Input;
use crate::case::UNRECOGNISED;

/// A file up to this size is known by its content. Reading all of a larger one would make resuming slow.
const HASHED_START: u64 = 8 << 20;

/// What a case is expected to need: tables and reports, a queue of blocks for each thread, and parsed objects.
const MEMORY_PER_CASE: u64 = 48 << 20;
const MEMORY_PER_THREAD: u64 = 4 << 20;
const MEMORY_PER_INPUT_BYTE: u64 = 3;

#[derive(Default)]
pub struct Analysis {
    pub files: Files,
    pub found: Found,
}

pub enum Ended<'a> {
    Analysed,
    Unchanged,
    Failed(&'a anyhow::Error),
}

pub struct Batch<'a> {
    pub plan: &'a Plan,
    pub out: &'a Path,
    /// Everything besides the input and the program that shapes a report.
    pub settings: &'a str,
    pub memory: u64,
    /// Whether unchanged cases are redone too.
    pub redoes_all: bool,
    pub analyse: &'a (dyn Fn(&Planned, &[Input]) -> Result<Analysis> + Sync),
    pub progress: &'a (dyn Fn(&Planned, Ended) + Sync),
    pub warn: &'a (dyn Fn(&str) + Sync),
}

/// What the cases of a run share.
struct Run {
    folder: Folder,
    budget: Budget,
    /// Has taken in the settings and the program.
    key: Xxh3,
}

impl Batch<'_> {
    /// Fails only if the results cannot be written. A case that fails is part of the summary.
    pub fn run(&self) -> Result<Summary> {
        let settings = stored::checksum(format!("{} {}", env!("CARGO_PKG_VERSION"), self.settings).as_bytes());
        let mut key = Xxh3::new();
        key.update(settings.as_bytes());
        // Another build may find other things, whatever its version number says.
        let _ = std::env::current_exe().and_then(File::open).and_then(|program| absorb(&mut key, program));
        let manifest = Manifest {
            format_version: FORMAT_VERSION,
            complete: false,
            redacted: self.plan.is_redacted,
            settings: Some(settings),
            list: self.plan.list.clone(),
            shard: self.plan.shard,
            cases: self.plan.cases.iter().map(|case| case.folder.clone()).collect(),
        };
        let run = Run { folder: Folder::begin(self.out, manifest)?, budget: Budget::new(self.memory), key };
        workers::for_each(&self.plan.cases, |case| self.update(case, &run))?;
        run.folder.finish(self.warn)
    }

    fn update(&self, case: &Planned, run: &Run) -> Result<()> {
        let attempt = catch_unwind(AssertUnwindSafe(|| self.analyse_if_changed(case, run)));
        let attempt = attempt.unwrap_or_else(|_| Err(anyhow!("mustread crashed on this case; please report it")));
        let write = |key, error, Analysis { files, found }| {
            let checksums = files.iter().map(|(name, content)| (name.clone(), stored::checksum(content))).collect();
            let name = case.name.clone();
            let record = Record { format_version: FORMAT_VERSION, name, key, error, found, files: checksums };
            run.folder.write_case(&case.folder, &record, &files)
        };
        match attempt {
            Ok(None) => (self.progress)(case, Ended::Unchanged),
            Ok(Some((key, analysis))) => {
                write(Some(key), None, analysis)?;
                (self.progress)(case, Ended::Analysed);
            }
            Err(error) => {
                let cause = cause_of(&error, &case.path);
                let cause = if self.plan.is_redacted { without_names(&cause) } else { cause };
                write(None, Some(cause), Analysis::default())?;
                (self.progress)(case, Ended::Failed(&error));
            }
        }
        Ok(())
    }

    /// The key and the reports, or nothing if the folder has them already.
    fn analyse_if_changed(&self, case: &Planned, run: &Run) -> Result<Option<(String, Analysis)>> {
        let inputs = Input::all(std::slice::from_ref(&case.path))?;
        let is_around_out = fs::canonicalize(self.out)?.starts_with(fs::canonicalize(&case.path)?);
        ensure!(!is_around_out, "{HOLDS_OUT}");
        let files: Vec<_> = inputs.iter().flat_map(Input::files).collect();
        let key = identify(run.key.clone(), &case.path, &files)?;
        let is_current = |(record, _): (Record, Files)| record.key.as_ref() == Some(&key);
        // A pipe has no files, and so nothing to know it by.
        if !self.redoes_all && !files.is_empty() && folder::read_case(self.out, &case.folder).is_ok_and(is_current) {
            return Ok(None);
        }
        let bytes: u64 = files.iter().map(|(_, metadata)| metadata.len()).sum();
        let queue = MEMORY_PER_THREAD * rayon::current_num_threads() as u64;
        let _room = run.budget.reserve(MEMORY_PER_CASE + queue + MEMORY_PER_INPUT_BYTE * bytes);
        Ok(Some((key, (self.analyse)(case, &inputs)?)))
    }
}

const HOLDS_OUT: &str = "holds the --out folder, which would be read as part of it; put --out elsewhere";

/// Leaves out inodes and small files' times, so that a copy on another machine has the same key.
fn identify(mut key: Xxh3, case: &Path, files: &[(PathBuf, Metadata)]) -> Result<String> {
    for (path, metadata) in files {
        key.update(path.strip_prefix(case).unwrap_or(path).as_os_str().as_bytes());
        key.update(&metadata.len().to_le_bytes());
        if metadata.len() > HASHED_START {
            key.update([metadata.mtime(), metadata.mtime_nsec()].map(i64::to_le_bytes).as_flattened());
        }
        let read = File::open(path).and_then(|file| absorb(&mut key, file.take(HASHED_START)));
        // In a folder, the analysis notes an unreadable file as damage and goes on.
        if path == case {
            read.context("cannot be read; check its permissions")?;
        }
    }
    Ok(format!("{:032x}", key.digest128()))
}

fn absorb(key: &mut Xxh3, mut content: impl Read) -> io::Result<()> {
    let mut buffer = [0; 64 << 10];
    while let length @ 1.. = content.read(&mut buffer)? {
        key.update(&buffer[..length]);
    }
    Ok(())
}

/// The error without the case's own name in front.
pub fn cause_of(error: &anyhow::Error, case: &Path) -> String {
    let message = format!("{error:#}");
    let names = [case.as_os_str(), case.file_name().unwrap_or_default()];
    let cause = names.iter().find_map(|name| message.strip_prefix(&format!("{}: ", name.display())));
    cause.unwrap_or(&message).to_owned()
}

/// A case that cannot be opened has no pseudonyms, and its error may quote the archive. So only fixed words are kept.
fn without_names(cause: &str) -> String {
    let fixed = ["no such file or directory", "is empty", "cannot be read", UNRECOGNISED, HOLDS_OUT];
    let known = fixed.into_iter().find(|words| cause.contains(words));
    known.unwrap_or("is damaged or over a limit; the run's standard error has the cause").to_owned()
}
