//! A batch folder on disk. Everything is written in a staging folder and renamed into place when it is whole.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::stored::{self, Manifest, Record};
use super::summary::{self, Summary};

pub const MANIFEST: &str = "batch.json";
pub const RECORD: &str = "case.json";
/// Only in a batch that asks about an update.
pub const HEALTH: &str = "health.json";
pub const REPORT: &str = "report.json";
const STAGING: &str = ".partial";
const LOCK: &str = ".lock";

/// A case's files besides its record: a name and the content.
pub type Files = Vec<(String, Vec<u8>)>;

/// A batch folder that this process alone is writing.
pub struct Folder {
    root: PathBuf,
    manifest: Manifest,
    _lock: File,
}

impl Folder {
    /// Marks the folder as unfinished until [`Folder::finish`].
    pub fn begin(root: &Path, manifest: Manifest) -> Result<Folder> {
        let unwritable = || format!("{}: cannot be written; check the folder and its free space", root.display());
        fs::create_dir_all(root).with_context(unwritable)?;
        if root.join(MANIFEST).exists() {
            stored::load::<Manifest>(&root.join(MANIFEST))?;
        } else if let Some(file) = summary::FILES.into_iter().chain([STAGING]).find(|file| {
            // A kill before the first manifest leaves the lock and the staging folder.
            root.join(file).exists() && !root.join(LOCK).exists()
        }) {
            bail!("{}: is no batch folder, and its {file} would be replaced; choose another --out", root.display());
        }
        let lock = File::create(root.join(LOCK)).with_context(unwritable)?;
        // A file system without locks is still usable, one run at a time.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("{}: another run is writing here; wait for it, or give each shard its own --out", root.display());
        }
        remove(&root.join(STAGING)).and_then(|()| fs::create_dir(root.join(STAGING))).with_context(unwritable)?;
        let folder = Folder { root: root.to_owned(), manifest: Manifest { complete: false, ..manifest }, _lock: lock };
        folder.write_manifest()?;
        Ok(folder)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn cases(&self) -> &[String] {
        &self.manifest.cases
    }

    pub fn write(&self, name: &str, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let staged = self.root.join(STAGING).join(name);
        let write = || -> Result<()> {
            let mut file = BufWriter::new(File::create(&staged)?);
            fill(&mut file)?;
            file.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
            Ok(fs::rename(&staged, self.root.join(name))?)
        };
        write().with_context(|| format!("{}: cannot be written", self.root.join(name).display()))
    }

    fn write_manifest(&self) -> Result<()> {
        self.write(MANIFEST, |out| Ok(writeln!(out, "{}", serde_json::to_string_pretty(&self.manifest)?)?))
    }

    /// Not synced to the disk: after a power cut the record's checksums tell whether the case has to be redone.
    pub fn write_case(&self, folder: &str, record: &Record, files: &Files) -> Result<()> {
        let (staged, target) = (self.root.join(STAGING).join(folder), self.root.join(folder));
        let write = || -> io::Result<()> {
            fs::create_dir(&staged)?;
            files.iter().try_for_each(|(name, content)| fs::write(staged.join(name), content))?;
            fs::write(staged.join(RECORD), serde_json::to_string_pretty(record)? + "\n")?;
            self.discard(folder)?;
            fs::rename(&staged, &target)
        };
        write().with_context(|| format!("{}: cannot be written; check the free space", target.display()))
    }

    /// Renames first, so that a kill leaves no half of a case behind.
    fn discard(&self, folder: &str) -> io::Result<()> {
        let old = self.root.join(STAGING).join(format!("{folder}.old"));
        unless_missing(fs::rename(self.root.join(folder), &old)).and_then(|()| remove(&old))
    }

    /// The case folders that earlier runs left, and that are not in this run's list.
    fn unlisted(&self) -> Vec<String> {
        let names = fs::read_dir(&self.root).into_iter().flatten().flatten();
        let names = names.filter_map(|entry| entry.file_name().into_string().ok());
        names
            .filter(|name| self.cases().binary_search(name).is_err())
            .filter(|name| stored::load::<Record>(&self.root.join(name).join(RECORD)).is_ok())
            .collect()
    }

    /// Writes the summary of all listed cases.
    pub fn finish(mut self, warn: &dyn Fn(&str)) -> Result<Summary> {
        let unlisted = self.unlisted();
        if self.manifest.redacted {
            // They may show what this run hides.
            unlisted
                .iter()
                .try_for_each(|folder| self.discard(folder))
                .with_context(|| format!("{}: an earlier run's case cannot be removed", self.root.display()))?;
        } else if !unlisted.is_empty() {
            warn(&format!(
                "{}: kept, but not summarised, {} of earlier runs that this list lacks",
                self.root.display(),
                crate::wording::count(unlisted.len(), "case folder")
            ));
        }
        let summary = summary::write(&self, self.manifest.shard)?;
        self.manifest.complete = true;
        self.write_manifest()?;
        remove(&self.root.join(STAGING))?;
        Ok(summary)
    }
}

/// A case's record and files, if they are all as they were written.
pub fn read_case(root: &Path, folder: &str) -> Result<(Record, Files)> {
    let record: Record = stored::load(&inside(root, folder)?.join(RECORD))?;
    let read = |(name, checksum): (&String, &String)| {
        let path = inside(&root.join(folder), name)?;
        let content = stored::read(&path)?;
        ensure!(stored::checksum(&content) == *checksum, "{}: is damaged or was edited", path.display());
        Ok((name.clone(), content))
    };
    let files = record.files.iter().map(read).collect::<Result<_>>()?;
    Ok((record, files))
}

/// A name from a stored file must not lead out of its folder.
fn inside(parent: &Path, name: &str) -> Result<PathBuf> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    ensure!(is_plain, "{}: lists {name:?}, which is no name that mustread writes", parent.display());
    Ok(parent.join(name))
}

fn remove(folder: &Path) -> io::Result<()> {
    unless_missing(fs::remove_dir_all(folder))
}

fn unless_missing(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
