//! The command line: arguments, progress and exit codes. A file for each command, and no logic.

mod analyze;
mod audit;
mod batch;
mod cache;
mod case_args;
mod changes;
mod completions;
mod conclusion;
mod describe;
mod desk;
mod diff;
mod events;
mod extract;
mod get;
mod global;
mod grep;
mod health;
mod help;
mod logs;
mod ls;
mod machine_config;
mod man;
mod map_store;
mod mcp;
mod merge;
mod object_args;
mod output;
mod project;
mod redact_args;
mod report_args;
mod rollout;
mod row_args;
mod rule_args;
mod rules;
mod schema;
mod show;
mod spellings;
mod timeline;
mod use_case;
mod why;
mod window_args;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use global::Global;

/// Tells what happened in an OpenShift must-gather archive.
#[derive(Parser)]
#[command(
    name = "mustread",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  mustread analyze must-gather.tar.gz build-log.txt
  mustread analyze must-gather.tar.gz --out report.html
  mustread timeline pod/web-1 -n shop --from must-gather.tar.gz"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    Analyze(analyze::Args),
    Why(why::Args),
    Changes(changes::Args),
    Health(health::Args),
    Timeline(timeline::Args),
    Get(get::Args),
    Describe(describe::Args),
    Logs(logs::Args),
    Events(events::Args),
    Audit(audit::Args),
    Rollout(rollout::Args),
    MachineConfig(machine_config::Args),
    Grep(grep::Args),
    Show(show::Args),
    Ls(ls::Args),
    Use(use_case::Args),
    Mcp(mcp::Args),
    Batch(batch::Args),
    Merge(merge::Args),
    Diff(diff::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    Man(man::Args),
    Rules(rules::Args),
    Cache(cache::Args),
    #[command(flatten)]
    Spelling(spellings::Spelling),
}

/// How a command that did its work ends. The numbers are the exit codes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Done = 0,
    /// `--fail-on` was met, or a look-up matched nothing.
    Negative = 1,
    Failed = 2,
}

/// Runs the command line that the process was started with, and returns its exit code.
pub fn run() -> ExitCode {
    let cli = help::parse();
    let outcome = cli.run().unwrap_or_else(|error| match output::is_closed_pipe(&error) {
        true => Outcome::Done,
        false => {
            output::complain("error", &format!("{error:#}"));
            Outcome::Failed
        }
    });
    ExitCode::from(outcome as u8)
}

impl Cli {
    /// Commands run inside the pool, so that `--jobs` counts the thread that reads.
    fn run(self) -> Result<Outcome> {
        // Parsers recurse once for each level of a document, up to `--max-document-depth`.
        const STACK: usize = 8 << 20;
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.global.jobs.map_or(0, usize::from))
            .stack_size(STACK)
            .build()?;
        pool.install(|| self.command.run(&self.global))
    }
}

impl Command {
    fn run(self, global: &Global) -> Result<Outcome> {
        match self {
            Command::Analyze(args) => args.run(global),
            Command::Why(args) => args.run(global),
            Command::Changes(args) => args.run(global),
            Command::Rollout(args) => args.run(global),
            Command::MachineConfig(args) => args.run(global),
            Command::Health(args) => args.run(global),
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
            Command::Mcp(args) => args.run(global),
            Command::Batch(args) => args.run(global),
            Command::Merge(args) => args.run(global),
            Command::Diff(args) => args.run(global),
            Command::Schema(args) => args.run(),
            Command::Completions(args) => args.run(),
            Command::Man(args) => args.run(),
            Command::Rules(args) => args.run(global),
            Command::Cache(args) => args.run(),
            Command::Spelling(spelling) => spelling.run(global),
        }
    }
}
