//! The command line: arguments, progress and exit codes. A file for each command, and no logic.

mod analyze;
mod cache;
mod fleet;
mod lookup;
mod open;
mod output;
mod report_args;
mod rule_args;
mod rules;
mod window_args;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use open::Global;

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
    #[command(flatten)]
    Lookup(lookup::Command),
    #[command(flatten)]
    Fleet(fleet::Command),
    Rules(rules::Args),
    Cache(cache::Args),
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
    let cli = Cli::parse();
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
        pool.install(|| match self.command {
            Command::Analyze(args) => args.run(&self.global),
            Command::Lookup(command) => command.run(&self.global),
            Command::Fleet(command) => command.run(&self.global),
            Command::Rules(args) => args.run(),
            Command::Cache(args) => args.run(),
        })
    }
}
