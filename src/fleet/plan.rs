//! Which cases a run has, and what their folders are called.
//!
//! Both follow from the paths' text alone, never from the file system or the order of the list, so every machine agrees.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, PathBuf};
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const LONGEST_LABEL: usize = 60;

pub struct Planned {
    pub path: PathBuf,
    /// What the results call the case.
    pub name: String,
    pub folder: String,
}

pub struct Plan {
    /// Those of this shard, by folder.
    pub cases: Vec<Planned>,
    /// Identifies the whole list.
    pub list: String,
    pub shard: Option<Shard>,
    pub is_redacted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Plan {
    pub fn new(paths: Vec<PathBuf>, shard: Option<Shard>, is_redacted: bool) -> Plan {
        let mut cases = paths.into_iter().map(|path| Planned::new(path, is_redacted)).collect_vec();
        cases.sort_by(|a, b| a.folder.cmp(&b.folder));
        cases.dedup_by(|a, b| a.folder == b.folder);
        let list = identify_list(cases.iter().map(|case| &case.folder));
        let shard = shard.filter(|shard| shard.count > 1);
        if let Some(Shard { index, count }) = shard {
            cases = cases.into_iter().skip(index).step_by(count).collect();
        }
        Plan { cases, list, shard, is_redacted }
    }
}

/// The folders must be sorted.
pub fn identify_list<'a>(folders: impl IntoIterator<Item = &'a String>) -> String {
    format!("{:016x}", xxh3_64(folders.into_iter().join("/").as_bytes()))
}

impl Planned {
    fn new(given: PathBuf, is_redacted: bool) -> Planned {
        let tidy: PathBuf = given.components().filter(|part| *part != Component::CurDir).collect();
        let path = if tidy.as_os_str().is_empty() { PathBuf::from(".") } else { tidy };
        let digest = format!("{:012x}", xxh3_64(path.as_os_str().as_bytes()) >> 16);
        // A path often names the customer or the cluster.
        if is_redacted {
            return Planned { name: format!("case-{digest}"), folder: format!("case-{digest}"), path };
        }
        let last_two = path.iter().rev().take(2).map(|part| part.to_string_lossy()).collect_vec();
        let words = last_two.iter().rev().flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
        let label: String = words.filter(|word| !word.is_empty()).join("-").chars().take(LONGEST_LABEL).collect();
        let label = if label.is_empty() { "case" } else { label.trim_end_matches('-') };
        Planned { name: path.to_string_lossy().into_owned(), folder: format!("{label}-{digest}"), path }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let shard = numbers.map(|(index, count)| Shard { index, count }).filter(|shard| shard.index < shard.count);
        shard.ok_or("give I/N with I counted from 0, such as 0/3, 1/3 and 2/3")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}
