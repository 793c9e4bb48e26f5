//! The formats of a report, its narrowing, and what it must not give away.

pub mod cases;
mod customer;
mod formats;
mod markers;
mod page;
mod redaction;
mod secrets;

use std::ffi::OsStr;

use crate::support::{Output, Recording, mustread, run};

const FORMATS: [&str; 4] = ["text", "json", "markdown", "html"];

fn try_analyze(inputs: &[impl AsRef<OsStr>], flags: &[&str]) -> Output {
    let home = tempfile::TempDir::new().unwrap();
    run(mustread(home.path()).args(["analyze", "--no-cache"]).args(inputs).args(flags))
}

fn analyze(inputs: &[impl AsRef<OsStr>], flags: &[&str]) -> String {
    try_analyze(inputs, flags).ok()
}

/// The report in each of [`FORMATS`], from one run.
fn in_every_format(inputs: &[impl AsRef<OsStr>], flags: &[&str]) -> [String; 4] {
    let folder = tempfile::TempDir::new().unwrap();
    let files =
        ["txt", "json", "md", "html"].map(|extension| format!("{}/report.{extension}", folder.path().display()));
    let outs = files.iter().flat_map(|file| ["--out", file]);
    analyze(inputs, &outs.chain(flags.iter().copied()).collect::<Vec<_>>());
    files.map(|file| std::fs::read_to_string(file).unwrap())
}

fn recording(name: &str) -> [std::path::PathBuf; 2] {
    let recording = Recording::named(name);
    [recording.archive(), recording.test_log()]
}
