use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::case_args::{FROM_VARIABLE, from_variable};
use super::rule_args::RuleArgs;
use super::{Global, Outcome, output};
use crate::wording::printable;

const FILE: &str = "case.json";

/// Choose the case that look-ups read, or show which it is
#[derive(clap::Args)]
#[command(after_help = "\
The choice holds in every shell and folder. --from and MUSTREAD_FROM override it.

Examples:
  mustread use must-gather.tar.gz build-log.txt
  mustread use
  mustread use --clear")]
pub struct Args {
    /// The files and directories of one case
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Forget the case
    #[arg(long, conflicts_with = "inputs")]
    clear: bool,
    #[command(flatten)]
    rules: RuleArgs,
}

fn state_file(name: &str) -> Result<PathBuf> {
    let folder = dirs::state_dir().or_else(dirs::config_dir).context("there is no home folder; set HOME")?;
    Ok(folder.join("mustread").join(name))
}

/// What [`remember`] kept under this name, or the default.
pub fn recall<T: DeserializeOwned + Default>(name: &str) -> Result<T> {
    let file = state_file(name)?;
    let kept = match fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
        read => read.ok().and_then(|json| serde_json::from_slice(&json).ok()),
    };
    kept.with_context(|| format!("{}: cannot be read; run `mustread use INPUT` again", file.display()))
}

pub fn remember(name: &str, choice: &impl Serialize) -> Result<()> {
    let file = state_file(name)?;
    file.parent().map(fs::create_dir_all).transpose().with_context(|| format!("{}: cannot be made", file.display()))?;
    output::write_private_file(&file, &serde_json::to_vec(choice)?)
}

/// The inputs of the last `use`, if any.
pub fn stored() -> Result<Vec<PathBuf>> {
    recall(FILE)
}

fn store(inputs: &[PathBuf]) -> Result<()> {
    remember(FILE, &inputs)
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        if self.clear {
            return store(&[]).map(|()| Outcome::Done);
        }
        if !self.inputs.is_empty() {
            let is_stream = |input: &&PathBuf| *input == "-" || (input.exists() && !input.is_file() && !input.is_dir());
            if let Some(stream) = self.inputs.iter().find(is_stream) {
                bail!("{}: can be read only once; save it to a file and use that", stream.display());
            }
            global.open(&self.inputs, &self.rules.load(global)?)?;
            store(&self.inputs.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?)?;
        }
        let inputs = match from_variable() {
            Some(overriding) => {
                global.warn(&format!("{FROM_VARIABLE} is set, and overrides `mustread use`"));
                overriding
            }
            None => stored()?,
        };
        if inputs.is_empty() {
            output::print("No case is in use. Choose one with `mustread use INPUT...`.\n")?;
        }
        inputs
            .iter()
            .try_for_each(|input| output::print(&format!("Using {}\n", printable(&input.to_string_lossy()))))?;
        Ok(Outcome::Done)
    }
}
