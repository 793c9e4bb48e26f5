//! Finds a look-up's case, opens it, and turns how the look-up ends into an exit code.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::rule_args::RuleArgs;
use super::window_args::WindowArgs;
use super::{Global, Outcome, output, use_case};
use crate::investigation::Investigation;
use crate::query::{Miss, View};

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

/// The inputs that were given, or else those of the environment, or else those of the last `use`.
pub fn or_chosen(given: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    if let Some(given) = Some(given).filter(|given| !given.is_empty()).or_else(from_variable) {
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
        or_chosen(self.source.from.clone())
    }

    pub fn look_up(
        &self,
        global: &Global,

        query: impl FnOnce(&View, &Investigation, &mut dyn Write) -> Result<()>,
    ) -> Result<Outcome> {
        let (inputs, rules) = (self.inputs()?, self.source.rules.load(global)?);
        // The process is about to end, and freeing a large case takes as long as a look-up.
        let investigation = Box::leak(Box::new(global.open(&inputs, &rules)?));
        let case = &investigation.case;
        let note = |message: &str| {
            if !global.quiet {
                output::complain("note", message);
            }
        };
        let view = View::new(case, self.window.resolve(case)?, self.window.zone(), &note);
        let mut out = BufWriter::with_capacity(64 << 10, io::stdout());
        let answered = query(&view, investigation, &mut out);
        out.flush().context("the output cannot be written")?;
        case.check()?;
        match answered {
            Err(miss) if miss.is::<Miss>() => {
                output::complain("not found", &miss.to_string());
                Ok(Outcome::Negative)
            }
            Err(error) if error.is::<io::Error>() => Err(error.context("the output cannot be written")),
            other => other.map(|()| Outcome::Done),
        }
    }
}
