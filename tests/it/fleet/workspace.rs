//! A working directory with small cases in it, and a rule of its own so that the tests decide what is found.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use crate::support::build::node;
use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::support::{Gather, Output, text};

const RULE: &str = r#"
[[rule]]
name = "pool-exhausted"
title = "Pool {pool} ran out"
cause = "{pool} leaked"
subject = { kind = "Component", name = "{pool}" }

[rule.when]
sources = ["ledger"]
wordings = [{ literal = "Connection pool exhausted", keys = { pool = "pool" } }]
"#;

pub struct Workspace(TempDir);

/// A cluster of this version with nothing wrong.
pub fn healthy(version: &str) -> Gather {
    let version = json!({
        "apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "metadata": {"name": "version"},
        "spec": {"clusterID": "5d0c1a52-7e11-4b7e-9a39-3c1f6a2e8b44"}, "status": {"desired": {"version": version}},
    });
    Gather::new().object(version).pod_log("shop", "ledger-0", "ledger", "current.log", "2024-03-05T14:00:00Z started")
}

/// The pool ran out at this time of day. The finding is resolved if that is over ten minutes before 15:00.
pub fn exhausted(version: &str, pool: &str, time: &str) -> Gather {
    let lines = format!(
        "2024-03-05T{time}Z I0305 {time}.000000       1 pool.go:88] \"Connection pool exhausted\" pool=\"{pool}\"
         2024-03-05T14:59:59Z I0305 14:59:59.000000       1 main.go:12] \"Serving\""
    );
    healthy(version).pod_log("shop", "ledger-0", "ledger", "current.log", &lines)
}

impl Workspace {
    pub fn new() -> Workspace {
        let workspace = Workspace(TempDir::new().unwrap());
        workspace.write("rules/pool.toml", RULE);
        workspace
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn copy(&self, from: &Path, to: &str) {
        files(from).into_iter().for_each(|(path, content)| self.write(&format!("{to}/{path}"), content));
    }

    pub fn case(&self, path: &str, gather: Gather) {
        self.copy(gather.path(), path);
    }

    /// `cases/0` and on, listed in `list`: a quarter with a fault, and a quarter corrupt.
    pub fn mixed_cases(&self, count: usize) {
        for number in 0..count {
            let path = format!("cases/{number}");
            match number % 4 {
                0 => self.case(&path, exhausted("4.14.3", "orders", "14:58:00")),
                1 => self.write(&path, b"\x1f\x8b and then no gzip"),
                _ => self.case(&path, healthy("4.15.1")),
            }
        }
        self.write("list", (0..count).map(|number| format!("cases/{number}\n")).collect::<String>());
    }

    /// The words are split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = crate::support::mustread(&self.path("home"));
        command.current_dir(self.0.path()).args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        crate::support::run(&mut self.command(line))
    }

    pub fn run_with_input(&self, line: &str, file: &str) -> Output {
        crate::support::run(self.command(line).stdin(fs::File::open(self.path(file)).unwrap()))
    }

    #[track_caller]
    pub fn assert_refused(&self, line: &str, words: &str) {
        let output = self.run(line);
        assert!(output.code == 2 && output.stderr.contains(words), "{}: {}", output.code, output.stderr);
    }

    #[track_caller]
    pub fn assert_same(&self, one: &str, other: &str) {
        let (one, other) = (files(&self.path(one)), files(&self.path(other)));
        assert_eq!(Vec::from_iter(one.keys()), Vec::from_iter(other.keys()));
        one.iter().for_each(|(path, content)| assert!(other[path] == *content, "{path} differs"));
    }

    pub fn csv(&self, path: &str) -> Vec<BTreeMap<String, String>> {
        csv::Reader::from_path(self.path(path)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    /// The folder of a case in a batch.
    pub fn folder_of(&self, batch: &str, case: &str) -> String {
        let rows = self.csv(&format!("{batch}/summary.csv"));
        format!("{batch}/{}", rows.iter().find(|row| row["case"] == case).unwrap()["folder"])
    }

    /// Changes whenever the case is written again.
    pub fn stamp(&self, folder: &str) -> (u64, i64, i64) {
        let metadata = fs::metadata(self.path(folder).join("case.json")).unwrap();
        (metadata.ino(), metadata.mtime(), metadata.mtime_nsec())
    }

    pub fn finding_lines(&self, batch: &str) -> Vec<Value> {
        let lines = self.read(&format!("{batch}/findings.ndjson"));
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let found = WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let relative = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
    found.map(|entry| (relative(entry.path()), fs::read(entry.path()).unwrap())).collect()
}

/// One text field of each item.
pub fn each<'a>(items: &'a Value, field: &str) -> Vec<&'a str> {
    items.as_array().unwrap().iter().map(|item| text(&item[field])).collect()
}
