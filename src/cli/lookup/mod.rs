//! The look-up commands, a file each. `case_args` finds their case and runs them.

mod audit;
mod case_args;
mod describe;
mod events;
mod get;
mod grep;
mod logs;
mod ls;
mod object_args;
mod show;
mod timeline;
mod use_case;

use anyhow::Result;

use super::{Global, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    Timeline(timeline::Args),
    Get(get::Args),
    Describe(describe::Args),
    Logs(logs::Args),
    Events(events::Args),
    Audit(audit::Args),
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
            Command::Timeline(args) => args.run(global),
            Command::Get(args) => args.run(global),
            Command::Describe(args) => args.run(global),
            Command::Logs(args) => args.run(global),
            Command::Events(args) => args.run(global),
            Command::Audit(args) => args.run(global),
            Command::Grep(args) => args.run(global),
            Command::Show(args) => args.run(global),
            Command::Ls(args) => args.run(global),
            Command::Use(args) => args.run(global),
        }
    }
}
