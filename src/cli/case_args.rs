//! Finds a look-up's case, opens it, and turns how the look-up ends into an exit code.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail};

use super::desk::Desk;
use super::redact_args::RedactArgs;
use super::rule_args::RuleArgs;
use super::window_args::WindowArgs;
use super::{Cli, Global, Outcome, use_case};
use crate::investigation::Investigation;
use crate::query::{Miss, View};
use crate::report::model::Timeline;
use clap::Parser;

pub const FROM_VARIABLE: &str = "MUSTREAD_FROM";

#[derive(clap::Args)]
pub struct CaseArgs {
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub window: WindowArgs,
}

#[derive(clap::Args)]
pub struct SourceArgs {
    /// A file or directory of the case. Can be repeated [default: MUSTREAD_FROM, else the last `mustread use`]
    #[arg(long, value_name = "INPUT")]
    from: Vec<PathBuf>,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    redaction: RedactArgs,
}

/// The inputs that the environment names, separated as in `PATH`.
pub fn from_variable() -> Option<Vec<PathBuf>> {
    let value = std::env::var_os(FROM_VARIABLE).filter(|value| !value.is_empty())?;
    // Archives are often named after a time of day, with its colons.
    Some(if Path::new(&value).exists() { vec![value.into()] } else { std::env::split_paths(&value).collect() })
}

/// Whether standard output is a terminal that wants colour.
pub fn wants_colour() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

/// The inputs that were given, or else those of the case that was chosen before.
pub fn chosen_inputs(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if let Some(given) = Some(given.to_vec()).filter(|from| !from.is_empty()).or_else(from_variable) {
        return Ok(given);
    }
    let used = use_case::stored()?;
    if let Some(gone) = used.iter().find(|input| !input.exists()) {
        bail!("{}: the case in use is not there any more; run `mustread use INPUT` again", gone.display());
    }
    if used.is_empty() {
        bail!("no case is chosen; give --from INPUT, set {FROM_VARIABLE}, or run `mustread use INPUT`");
    }
    Ok(used)
}

impl CaseArgs {
    pub fn inputs(&self) -> Result<Vec<PathBuf>> {
        chosen_inputs(&self.source.from)
    }

    pub fn look_up(
        &self,
        global: &Global,
        query: impl FnOnce(&View, &Investigation, &mut dyn Write) -> Result<()>,
    ) -> Result<Outcome> {
        if let Some(desk) = &global.desk {
            return self.answer(global, desk, query);
        }
        let (inputs, rules) = (chosen_inputs(&self.source.from)?, self.source.rules.load(global)?);
        let desk = Arc::new(Desk::new(global.open(&inputs, &rules)?, &self.source.redaction, None)?);
        // The process is about to end, and freeing a large case takes as long as a look-up.
        std::mem::forget(Arc::clone(&desk));
        // It takes the case to tell what a pseudonym stands for, so a command that has one is read a second time.
        let typed: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        match desk.restore(&typed)? {
            meant if meant == typed => self.answer(global, &desk, query),
            meant => Cli::try_parse_from(meant)?.command.run(&Global { desk: Some(desk), ..global.clone() }),
        }
    }

    fn answer(
        &self,
        global: &Global,
        desk: &Desk,
        query: impl FnOnce(&View, &Investigation, &mut dyn Write) -> Result<()>,
    ) -> Result<Outcome> {
        let case = &desk.investigation.case;
        let note = |message: &str| desk.remark(global, "note", message);
        let redact = |page: (String, Timeline)| match desk.screen.as_ref().and_then(|screen| screen.redactor.as_ref()) {
            Some(redactor) => redactor.apply(&page).inspect(|_| desk.is_screened.store(true, Relaxed)),
            None => Ok(page),
        };
        let view = View::new(case, self.window.resolve(case)?, self.window.zone(), &note, &redact);
        let mut out = desk.out();
        let answered = query(&view, &desk.investigation, &mut out);
        out.flush().context("the output cannot be written")?;
        case.check()?;
        match answered {
            Ok(()) => Ok(Outcome::Done),
            Err(miss) if miss.is::<Miss>() => {
                desk.remark(global, "not found", &miss.to_string());
                Ok(Outcome::Negative)
            }
            Err(error) if error.is::<io::Error>() => Err(error.context("the output cannot be written")),
            Err(error) => Err(desk.screened_error(error)),
        }
    }
}
