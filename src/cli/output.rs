//! Results go to stdout or to a file, whole or not at all. Everything else goes to stderr.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use crate::layout::is_own_output;
use crate::wording::printable;

/// Colour codes reach only a terminal that wants them.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    let plain = || io::stdout().lock().write_all(text.as_bytes());
    let written = if text.contains('\x1b') { out.write_all(text.as_bytes()) } else { plain() };
    written.and_then(|()| out.flush()).context("the output cannot be written")
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// One line on stderr.
pub fn complain(label: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{label}: {}", printable(message));
}

/// Refuses to write over an input, or over a file in an input folder other than an earlier report.
pub fn spare_inputs<'a>(files: &[PathBuf], inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let inputs: Vec<PathBuf> = inputs.into_iter().filter_map(|input| input.canonicalize().ok()).collect();
    for file in files {
        let Some(existing) = file.canonicalize().ok().filter(|existing| existing.is_file()) else { continue };
        let mut head = Vec::new();
        let read = fs::File::open(&existing).and_then(|content| content.take(64 << 10).read_to_end(&mut head));
        // The shell empties a file before it redirects to it.
        let is_replaceable = read.is_ok() && (head.is_empty() || is_own_output(&head));
        let is_input = inputs.iter().any(|input| existing == *input || existing.starts_with(input) && !is_replaceable);
        ensure!(!is_input, "{}: is an input, and would be overwritten; give --out another name", file.display());
    }
    Ok(())
}

/// Replaces the file in one step, so that a full disk or a kill leaves the old one or none.
pub fn write_file(path: &Path, content: &[u8]) -> Result<()> {
    write_with_mode(path, content, 0o666)
}

/// [`write_file`] for a file that only its owner may read.
pub fn write_private_file(path: &Path, content: &[u8]) -> Result<()> {
    write_with_mode(path, content, 0o600)
}

fn write_with_mode(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let write = || -> io::Result<()> {
        // A link is written through, and a device or a pipe cannot be replaced.
        let path = &fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return fs::write(path, content);
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new()
            .prefix(".mustread")
            .permissions(fs::Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        file.write_all(content)?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(|error| {
        anyhow!("{}: cannot be written ({}); check the folder and its free space", path.display(), error.kind())
    })
}
