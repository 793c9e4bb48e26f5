//! The look-ups as tools for an assistant. A call is turned into a command line, and runs as that would.

mod analyze;
mod reply;
mod server;
mod tools;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use clap::{CommandFactory, FromArgMatches};

pub use self::reply::Draft;
use self::tools::{Arguments, Call, Tools};
use super::case_args::chosen_inputs;
use super::desk::Desk;
use super::redact_args::RedactArgs;
use super::rule_args::RuleArgs;
use super::{Cli, Global, Outcome};
use crate::rules::RuleSet;

/// Each holds its case's index in memory.
const MOST_OPEN_CASES: usize = 4;
const SMALLEST_REPLY: ByteSize = ByteSize::kb(2);

/// Serve a case to an AI assistant over the Model Context Protocol, on standard input and output
#[derive(clap::Args)]
#[command(after_help = "\
The assistant's program starts this command. Secrets are always masked.

Examples:
  mustread mcp must-gather.tar.gz build-log.txt
  mustread mcp --root ~/cases --redact-map ~/private/map.json")]
pub struct Args {
    /// The files and directories of one case [default: MUSTREAD_FROM, else the last `mustread use`]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Let calls name any case under this folder
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The most that one reply holds
    #[arg(long, value_name = "SIZE", default_value = "20KB")]
    reply_size: ByteSize,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    redaction: RedactArgs,
}

struct Session<'a> {
    args: Args,
    global: &'a Global,
    rules: Arc<RuleSet>,
    tools: Tools,
    /// By their inputs, the last used last.
    open: Vec<(Vec<PathBuf>, Arc<Desk>)>,
}

impl Args {
    pub(super) fn run(mut self, global: &Global) -> Result<Outcome> {
        ensure!(self.reply_size >= SMALLEST_REPLY, "--reply-size must be {SMALLEST_REPLY} or more");
        if let Some(root) = &mut self.root {
            *root = root.canonicalize().with_context(|| format!("{}: --root cannot be read", root.display()))?;
        } else {
            self.inputs = chosen_inputs(&self.inputs)?;
        }
        for input in &self.inputs {
            ensure!(input != Path::new("-"), "standard input carries the protocol; give the case as a file");
            input.metadata().with_context(|| format!("{}: cannot be read", input.display()))?;
        }
        let (rules, tools) = (self.rules.load(global)?, Tools::new(Cli::command(), self.root.is_some()));
        let listed = tools.listed();
        let mut session = Session { args: self, global, rules, tools, open: Vec::new() };
        server::serve(listed, |name, arguments| {
            let answer = catch_unwind(AssertUnwindSafe(|| session.answer(name, arguments)));
            answer.unwrap_or_else(|_| Err(anyhow!("this call met a bug in mustread; other calls still work")))
        })?;
        Ok(Outcome::Done)
    }
}

impl Session<'_> {
    fn answer(&mut self, name: &str, arguments: Arguments) -> Result<String> {
        let Call { words, from, page } = self.tools.read(name, arguments)?;
        let desk = self.desk(&from)?;
        let (Some(draft), Some(screen)) = (&desk.draft, &desk.screen) else { bail!("the case has no reply") };
        let take_draft = || std::mem::take(&mut *draft.lock().unwrap_or_else(PoisonError::into_inner));
        let matches = self.tools.parse(desk.restore(&words)?).map_err(|error| desk.screened_error(error))?;
        let global = Global { desk: Some(Arc::clone(&desk)), ..self.global.clone() };
        // A call that failed may have left the start of an answer.
        take_draft();
        match matches.subcommand_matches(analyze::NAME) {
            Some(matches) => analyze::Args::from_arg_matches(matches)?.run(&global)?,
            None => Cli::from_arg_matches(&matches)?.command.run(&global)?,
        };
        take_draft().page(screen, page, self.args.reply_size.as_u64() as usize)
    }

    /// A case is opened by the first call that needs it, and stays open.
    fn desk(&mut self, from: &[String]) -> Result<Arc<Desk>> {
        let inputs = match from {
            [] => self.args.inputs.clone(),
            _ => from.iter().map(|path| self.under_root(path)).collect::<Result<_>>()?,
        };
        ensure!(!inputs.is_empty(), "the server was started without a case; give `from`, a path under its root folder");
        let desk = match self.open.iter().position(|(open, _)| *open == inputs) {
            Some(position) => self.open.remove(position).1,
            None => {
                let investigation = self.global.open(&inputs, &self.rules)?;
                Arc::new(Desk::new(investigation, &self.args.redaction, Some(Draft::default()))?)
            }
        };
        self.open.drain(..self.open.len().saturating_sub(MOST_OPEN_CASES - 1));
        self.open.push((inputs, Arc::clone(&desk)));
        Ok(desk)
    }

    /// One message for what is outside and what is absent, so that a caller learns nothing of other folders.
    fn under_root(&self, path: &str) -> Result<PathBuf> {
        let within = |root: &PathBuf| root.join(path).canonicalize().ok().filter(|path| path.starts_with(root));
        self.args
            .root
            .as_ref()
            .and_then(within)
            .with_context(|| format!("{path}: is not under the server's root folder"))
    }
}
