//! The commands for many cases, and those that describe the program to other programs.

mod batch;
mod completions;
mod conclusion;
mod diff;
mod man;
mod merge;
mod schema;

use anyhow::Result;

use super::{Global, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    Batch(batch::Args),
    Merge(merge::Args),
    Diff(diff::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        match self {
            Command::Batch(args) => args.run(global),
            Command::Merge(args) => args.run(global),
            Command::Diff(args) => args.run(global),
            Command::Schema(args) => args.run(),
            Command::Completions(args) => args.run(),
            Command::Man(args) => args.run(),
        }
    }
}
