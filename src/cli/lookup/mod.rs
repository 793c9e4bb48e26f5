//! The look-up commands, a file each. `case_args` finds their case and runs them.

mod case_args;
mod grep;
mod ls;
mod show;
mod use_case;

use anyhow::Result;

use super::{Global, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    Grep(grep::Args),
    Show(show::Args),
    Ls(ls::Args),
    Use(use_case::Args),
}

/// The formats of a command that prints rows.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum RowFormat {
    Text,
    /// One object a line
    Json,
}

impl Command {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        match self {
            Command::Grep(args) => args.run(global),
            Command::Show(args) => args.run(global),
            Command::Ls(args) => args.run(global),
            Command::Use(args) => args.run(global),
        }
    }
}
