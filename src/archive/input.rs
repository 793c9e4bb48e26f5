//! What the user named on the command line: a file, a directory or standard input.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use walkdir::WalkDir;

use super::meter::Watched;
use super::packaging::Packaging;
use super::split::{self, Joined};
use super::{Entry, Sink, Walker};

#[derive(Clone, Debug)]
pub enum Input {
    File(PathBuf),
    Directory(PathBuf),
    Stdin,
}

impl Input {
    /// The inputs of one case, each once. The parts of a split archive are one input, named after the first.
    pub fn all(paths: &[PathBuf]) -> Result<Vec<Input>> {
        let mut seen = std::collections::HashSet::new();
        let unseen = |path: &PathBuf| seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.clone()));
        let whole = paths.iter().map(|path| split::first_part(path).unwrap_or_else(|| path.clone()));
        whole.filter(unseen).map(|path| Input::new(&path)).collect()
    }

    fn new(path: &Path) -> Result<Input> {
        if path == Path::new("-") {
            return Ok(Input::Stdin);
        }
        let metadata = fs::metadata(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => anyhow!("{}: no such file or directory; check the path", path.display()),
            _ => anyhow!("{}: {error}; check the path and its permissions", path.display()),
        })?;
        if metadata.is_file() && metadata.len() == 0 {
            bail!("{}: the file is empty; download or gather it again", path.display());
        }
        Ok(if metadata.is_dir() { Input::Directory(path.to_owned()) } else { Input::File(path.to_owned()) })
    }

    pub fn path(&self) -> &Path {
        match self {
            Input::File(path) | Input::Directory(path) => path,
            Input::Stdin => Path::new("-"),
        }
    }

    /// The name under which reports cite this input. It has no folders, so a report does not depend on where it ran.
    pub fn name(&self) -> String {
        let resolved = fs::canonicalize(self.path()).unwrap_or_default();
        self.path().file_name().or(resolved.file_name()).map_or("-".into(), |name| name.to_string_lossy().into_owned())
    }

    /// The regular files and links that hold this input, in a fixed order. A pipe has none.
    pub fn files(&self) -> Vec<(PathBuf, fs::Metadata)> {
        match self {
            Input::File(path) => {
                let parts = split::parts(path).into_iter();
                parts
                    .filter_map(|part| fs::metadata(&part).ok().filter(fs::Metadata::is_file).map(|file| (part, file)))
                    .collect()
            }
            Input::Directory(root) => {
                let entries = WalkDir::new(root).sort_by_file_name().into_iter().flatten();
                let files = entries.filter(|entry| entry.file_type().is_file() || entry.file_type().is_symlink());
                files
                    .filter_map(|entry| entry.path().symlink_metadata().ok().map(|file| (entry.into_path(), file)))
                    .collect()
            }
            Input::Stdin => Vec::new(),
        }
    }

    /// Hands every member to the walker's sink. `progress` hears of each read from the input's own files.
    pub fn walk<S: Sink>(&self, walker: &mut Walker<S>, progress: &dyn Fn(u64)) -> Result<()> {
        let budget = walker.budget;
        let watch = |bytes| {
            budget.count_input(bytes);
            progress(bytes);
            Ok(())
        };
        match self {
            Input::Stdin => walker.stream(Entry::input(self.name(), None), &mut Watched(io::stdin().lock(), watch)),
            Input::Directory(root) => walker.directory(root, &watch),
            Input::File(path) => self
                .walk_file(walker, &watch)
                .map_err(|error| anyhow!("{}: {error}; check its permissions", path.display()))?,
        }
        Ok(())
    }

    fn walk_file<S: Sink>(&self, walker: &mut Walker<S>, watch: &dyn Fn(u64) -> io::Result<()>) -> io::Result<()> {
        let (path, parts) = (self.path(), split::parts(self.path()));
        let entry = Entry::input(self.name(), fs::canonicalize(path).unwrap_or_default().parent());
        if parts.len() == 1 && split::packaging_of(path) == Some(Packaging::Zip) {
            if let Err(problem) = walker.zip(&entry, Watched(File::open(path)?, watch)) {
                walker.sink.damaged("", problem);
            }
            return Ok(());
        }
        walker.stream(entry.clone(), &mut Watched(Joined::open(&parts)?, watch));
        if !walker.hard_links.is_empty() && path.is_file() {
            walker.is_reading_links = true;
            walker.stream(entry, &mut Joined::open(&parts)?);
        }
        Ok(())
    }
}
