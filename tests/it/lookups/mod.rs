//! The look-up commands, through the binary.

mod audit;
mod case_and_time;
mod events;
mod files;
mod get;
mod habits;
mod logs;
mod recordings;
mod timeline;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Gather, Output, Recording, mustread, run};
use serde_json::Value;
use tempfile::TempDir;

/// A user with a home folder and a case.
struct Desk {
    home: TempDir,
    inputs: Vec<PathBuf>,
    _gather: Option<Gather>,
}

impl Desk {
    fn with(gather: Gather) -> Desk {
        Desk { home: TempDir::new().unwrap(), inputs: vec![gather.path().into()], _gather: Some(gather) }
    }

    fn recorded(name: &str) -> Desk {
        let recording = Recording::named(name);
        Desk { home: TempDir::new().unwrap(), inputs: vec![recording.archive(), recording.test_log()], _gather: None }
    }

    /// `line` is what follows `mustread` in a shell.
    fn run(&self, line: &str) -> Output {
        run(typed(self.home.path(), line).env("MUSTREAD_FROM", std::env::join_paths(&self.inputs).unwrap()))
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        self.run(line).ok()
    }

    /// The lines of the output, with single spaces between columns.
    #[track_caller]
    fn rows(&self, line: &str) -> Vec<String> {
        self.ok(line).lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    /// One field of each line of `-o json`.
    #[track_caller]
    fn field(&self, line: &str, field: &str) -> Vec<Value> {
        let rows = self.ok(&format!("{line} -o json"));
        rows.lines().map(|row| serde_json::from_str::<Value>(row).unwrap()[field].take()).collect()
    }

    #[track_caller]
    fn says(&self, line: &str, code: i32, words: &str) {
        let output = self.run(line);
        assert!(output.code == code && output.stderr.contains(words), "{line}: {}: {}", output.code, output.stderr);
    }
}

fn typed(home: &Path, line: &str) -> Command {
    let mut command = mustread(home);
    command.args(shlex::split(line).unwrap());
    command
}
