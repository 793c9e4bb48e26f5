//! The files below a directory. No link is followed out of it.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::meter::Watched;
use super::split::{self, Joined};
use super::{Entry, Sink, Walker};

impl<S: Sink> Walker<'_, S> {
    pub(super) fn directory(&mut self, root: &Path, watch: &dyn Fn(u64) -> io::Result<()>) {
        let root = &fs::canonicalize(root).unwrap_or_else(|_| root.to_owned());
        let parent = Entry::input(String::new(), Some(root));
        let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned();
        let mut later_parts = HashSet::new();
        for found in WalkDir::new(root).sort_by_file_name() {
            if self.is_refused() {
                return;
            }
            let found = match found {
                Ok(found) => found,
                Err(error) => {
                    let cause = error.io_error().map_or_else(|| error.to_string(), io::Error::to_string);
                    self.sink.damaged(&error.path().map(relative).unwrap_or_default(), forbidden(cause));
                    continue;
                }
            };
            let name = relative(found.path());
            let parts = match found.file_type() {
                _ if later_parts.contains(found.path()) => continue,
                file_type if file_type.is_file() => Ok(split::parts(found.path())),
                file_type if file_type.is_symlink() => match link_target(root, found.path()).transpose() {
                    Some(target) => target.map(|target| vec![target]),
                    None => continue,
                },
                _ => continue,
            };
            let read = parts.and_then(|parts| {
                later_parts.extend(parts.iter().skip(1).cloned());
                let content = Joined::open(&parts).map_err(forbidden)?;
                self.child(&parent, &name, content.size(), &mut Watched(content, watch));
                Ok(())
            });
            // It is kept as an empty member, so that the case knows which source has a gap.
            if let Err(problem) = read
                && self.child(&parent, &name, 0, &mut io::empty()).is_some()
            {
                self.sink.damaged(&name, problem);
            }
        }
    }
}

fn forbidden(cause: impl ToString) -> String {
    format!("cannot be read ({}); check its permissions", cause.to_string())
}

/// The file that a link stands for. A folder of the input is none: it is read under its own name.
fn link_target(root: &Path, link: &Path) -> Result<Option<PathBuf>, String> {
    let target = fs::canonicalize(link).map_err(|error| format!("is a link that leads nowhere ({error})"))?;
    if link.starts_with(&target) {
        Err("is a link that loops back to a folder above it, and is not followed".to_owned())
    } else if !target.starts_with(root) {
        Err("is a link that leads out of the input, and is not followed; give its target as an input".to_owned())
    } else {
        Ok(target.is_file().then_some(target))
    }
}
