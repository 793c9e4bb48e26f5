//! Joins shards, or whole batches, into the folder that one run over all their cases would have written.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::folder::{self, Folder, MANIFEST};
use super::plan::{Shard, identify_list};
use super::stored::{self, FORMAT_VERSION, Manifest};
use super::summary::Summary;
use crate::wording::list;

struct Source {
    root: PathBuf,
    manifest: Manifest,
}

pub fn run(given: &[PathBuf], out: &Path, warn: &dyn Fn(&str)) -> Result<Summary> {
    let sources = sources(given, out)?;
    require_whole_lists(&sources)?;
    let Ok(redacted) = sources.iter().map(|source| source.manifest.redacted).all_equal_value() else {
        bail!("some of these batches were made with --redact and some without; make them again with the same flags");
    };
    let settings = sources.iter().map(|source| source.manifest.settings.clone()).all_equal_value().ok();
    if settings.is_none() {
        warn("these batches were made by other versions or with other rules or flags, so their counts may not compare");
    }
    let cases = cases(&sources)?;
    let manifest = Manifest {
        format_version: FORMAT_VERSION,
        complete: false,
        redacted,
        settings: settings.flatten(),
        list: identify_list(cases.keys().copied()),
        shard: None,
        cases: cases.keys().copied().cloned().collect(),
    };
    let merged = Folder::begin(out, manifest)?;
    for (name, root) in cases {
        let (record, files) = read_case(root, name)?;
        merged.write_case(name, &record, &files)?;
    }
    merged.finish(warn)
}

/// Each batch folder once. A folder of batch folders stands for all of them.
fn sources(given: &[PathBuf], out: &Path) -> Result<Vec<Source>> {
    let is_batch = |path: &PathBuf| path.join(MANIFEST).exists();
    let out = fs::canonicalize(out).ok();
    let is_out = |path: &PathBuf| out.is_some() && fs::canonicalize(path).ok() == out;
    let mut roots = Vec::new();
    for path in given {
        ensure!(!is_out(path), "{}: is also --out; merge into a folder of its own", path.display());
        let entries = fs::read_dir(path).with_context(|| format!("{}: is no batch folder", path.display()))?;
        let within = entries.flatten().map(|entry| entry.path()).filter(|path| is_batch(path) && !is_out(path));
        let found = if is_batch(path) { vec![path.clone()] } else { within.sorted().collect() };
        ensure!(!found.is_empty(), "{}: has no {MANIFEST}; give the --out folder of a batch", path.display());
        roots.extend(found);
    }
    let load = |root: PathBuf| {
        let manifest: Manifest = stored::load(&root.join(MANIFEST))?;
        ensure!(manifest.complete, "{}: is not finished; wait for its batch, or run that again", root.display());
        Ok(Source { root, manifest })
    };
    roots.into_iter().unique_by(|root| fs::canonicalize(root).ok()).map(load).collect()
}

/// "31 of 200" must not silently be of two thirds of the runs.
fn require_whole_lists(sources: &[Source]) -> Result<()> {
    let mut lists = BTreeMap::<(&str, usize), BTreeMap<usize, &Source>>::new();
    for (source, shard) in sources.iter().filter_map(|source| Some((source, source.manifest.shard?))) {
        lists.entry((&source.manifest.list, shard.count)).or_default().insert(shard.index, source);
    }
    let hint = if lists.len() > 1 { "all shards need the same paths, N and --redact" } else { "give every shard" };
    for ((_, count), shards) in lists {
        let folders = list(shards.values().map(|source| source.root.to_string_lossy()), 3);
        if let Some(index) = (0..count).find(|index| !shards.contains_key(index)) {
            bail!("{folders}: shard {} of the same list is missing; {hint}", Shard { index, count });
        }
        ensure!(
            shards.values().map(|source| &source.manifest.settings).all_equal(),
            "{folders}: these shards were made by other versions or with other rules or flags; run them again alike"
        );
    }
    Ok(())
}

/// Where each case's folder is.
fn cases(sources: &[Source]) -> Result<BTreeMap<&String, &Path>> {
    let mut cases = BTreeMap::<&String, &Path>::new();
    for Source { root, manifest } in sources {
        for name in &manifest.cases {
            let Some(other) = cases.insert(name, root) else { continue };
            let (record, _) = read_case(root, name)?;
            let (other_record, _) = read_case(other, name)?;
            ensure!(
                (&record.files, &record.error) == (&other_record.files, &other_record.error),
                "{} and {} have different results for {}; merge only one of them",
                other.display(),
                root.display(),
                record.name
            );
        }
    }
    Ok(cases)
}

fn read_case(root: &Path, name: &str) -> Result<(stored::Record, folder::Files)> {
    folder::read_case(root, name).with_context(|| format!("{}: run its batch again", root.display()))
}
