//! What the user named on the command line: a file, a directory or standard input.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use walkdir::WalkDir;

use super::meter::Watched;
use super::{Entry, Sink, Walker};

#[derive(Clone, Debug)]
pub enum Input {
    File(PathBuf),
    Directory(PathBuf),
    Stdin,
}

impl Input {
    /// The inputs of one case, each once.
    pub fn all(paths: &[PathBuf]) -> Result<Vec<Input>> {
        let mut seen = std::collections::HashSet::new();
        let unseen = |path: &&PathBuf| seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.to_path_buf()));
        paths.iter().filter(unseen).map(|path| Input::new(path)).collect()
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

    /// The regular files that hold this input, in a fixed order. A pipe has none.
    pub fn files(&self) -> Vec<(PathBuf, fs::Metadata)> {
        let paths = match self {
            Input::File(path) => vec![path.clone()],
            Input::Directory(root) => {
                let entries = WalkDir::new(root).sort_by_file_name().into_iter().flatten();
                entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
            }
            Input::Stdin => Vec::new(),
        };
        let with_metadata =
            paths.into_iter().filter_map(|path| fs::metadata(&path).ok().map(|metadata| (path, metadata)));
        with_metadata.filter(|(_, metadata)| metadata.is_file()).collect()
    }

    /// Hands every member to the walker's sink. `progress` hears of each read from the input's own files.
    pub fn walk<S: Sink>(&self, walker: &mut Walker<S>, progress: &dyn Fn(u64)) -> Result<()> {
        let watch = |bytes| {
            progress(bytes);
            Ok(())
        };
        let entry = Entry::input(self.name());
        match self {
            Input::Stdin => walker.stream(entry, &mut Watched(io::stdin().lock(), watch)),
            Input::File(path) => {
                let file =
                    File::open(path).map_err(|error| anyhow!("{}: {error}; check its permissions", path.display()))?;
                walker.stream(entry, &mut Watched(file, watch));
            }
            Input::Directory(root) => walk_directory(root, walker, &mut |file| Box::new(Watched(file, watch))),
        }
        Ok(())
    }
}

/// Links are not followed: one could lead out of the directory, or in a circle.
fn walk_directory<'a, S: Sink>(
    root: &Path,
    walker: &mut Walker<S>,
    watched: &mut dyn FnMut(File) -> Box<dyn Read + 'a>,
) {
    let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned();
    for found in WalkDir::new(root).sort_by_file_name() {
        if walker.is_refused() {
            return;
        }
        match found {
            Ok(found) if found.file_type().is_file() => {
                let path = relative(found.path());
                match File::open(found.path()).and_then(|file| Ok((file.metadata()?.len(), file))) {
                    Ok((size, file)) => walker.child(&Entry::input(String::new()), &path, size, &mut watched(file)),
                    Err(error) => walker.sink.damaged(&path, format!("cannot be read: {error}")),
                }
            }
            Ok(_) => {}
            Err(error) => {
                let cause = error.io_error().map_or_else(|| error.to_string(), io::Error::to_string);
                walker
                    .sink
                    .damaged(&error.path().map(relative).unwrap_or_default(), format!("cannot be read: {cause}"));
            }
        }
    }
}
