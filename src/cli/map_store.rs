//! Where the pseudonyms live: in memory, or in a private file that several cases or runs may share at once.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use super::output;
use crate::report::redact::Map;

pub struct MapStore {
    file: Option<PathBuf>,
    in_memory: Mutex<Map>,
}

impl MapStore {
    pub fn new(file: Option<PathBuf>) -> MapStore {
        MapStore { file, in_memory: Mutex::default() }
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Map) -> Result<T>) -> Result<T> {
        let mut map = self.in_memory.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(path) = &self.file else { return change(&mut map) };
        // The file is replaced as a whole, so the lock is on its folder.
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let lock = File::open(folder).with_context(|| format!("{}: its folder cannot be opened", path.display()))?;
        lock.lock().with_context(|| format!("{}: its folder cannot be locked", path.display()))?;
        if let Some(stored) =
            read(path).with_context(|| format!("{}: is no redaction map; name a new file", path.display()))?
        {
            *map = stored;
        }
        let result = change(&mut map)?;
        output::write_private_file(path, map.to_json()?.as_bytes())?;
        Ok(result)
    }
}

/// None for a file that is new or empty, or is a pipe or a device.
fn read(path: &Path) -> Result<Option<Map>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(file) if !file.is_file() || file.len() == 0 => Ok(None),
        _ => Map::parse(&fs::read(path)?).map(Some),
    }
}
