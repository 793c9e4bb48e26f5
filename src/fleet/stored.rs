//! The files that users keep: a batch's `batch.json`, a case's `case.json`, and saved reports.
//!
//! Later versions must read them: add fields with `#[serde(default)]`, and rename or remove none.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::plan::Shard;
use crate::report::Report;
use crate::report::model::SCHEMA_VERSION;
use crate::rules::{Severity, Status};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    /// False while a run is under way, and after one was killed.
    pub complete: bool,
    pub redacted: bool,
    /// A digest of the version, rules and flags. None where batches with several were merged.
    pub settings: Option<String>,
    /// A digest of the whole list, the same in all its shards.
    pub list: String,
    pub shard: Option<Shard>,
    /// The case folders, sorted.
    pub cases: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub format_version: u32,
    pub name: String,
    /// A digest of the input, the settings and the program. None for a failed case, which is always tried again.
    pub key: Option<String>,
    pub error: Option<String>,
    pub found: Found,
    /// The reports beside it, with their checksums.
    pub files: BTreeMap<String, String>,
}

/// What `--fail-on` is tested against. As in `analyze`, it includes what `--rule` and `--min-severity` leave out.
pub type Found = BTreeSet<(Severity, Status)>;

/// All that can be relied on in a file of any version.
#[derive(Deserialize)]
pub struct Version {
    #[serde(alias = "schema_version")]
    format_version: u32,
}

fn parse_up_to<T: DeserializeOwned>(newest: u32, bytes: &[u8], path: &Path) -> Result<T> {
    let damaged = || format!("{}: is damaged or was not written by mustread", path.display());
    let version = serde_json::from_slice::<Version>(bytes).with_context(damaged)?.format_version;
    ensure!(
        version <= newest,
        "{}: has format version {version}, and this mustread reads up to {newest}; install a newer one",
        path.display()
    );
    serde_json::from_slice(bytes).with_context(damaged)
}

/// Reads a [`Manifest`] or a [`Record`].
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_up_to(FORMAT_VERSION, &read(path)?, path)
}

pub fn load_report(path: &Path) -> Result<Report> {
    parse_up_to(SCHEMA_VERSION, &read(path)?, path)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("{}: cannot be read", path.display()))
}

pub fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes))
}
