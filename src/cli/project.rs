use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::case_args::{CaseArgs, SourceArgs};
use super::{Global, Outcome, output, use_case};
use crate::query::objects::select::require_namespace;
use crate::wording::printable;

const FILE: &str = "project.json";

/// Choose the namespace that get, describe, logs and events mean in this case, or show which it is
#[derive(clap::Args)]
pub struct Args {
    /// -n and -A override it
    #[arg(value_name = "NAMESPACE")]
    name: Option<String>,
    /// Go back to all namespaces
    #[arg(long, conflicts_with = "name")]
    clear: bool,
    #[command(flatten)]
    source: SourceArgs,
}

/// A project holds only for the case in which it was chosen.
#[derive(Default, Serialize, Deserialize)]
struct Choice {
    inputs: Vec<PathBuf>,
    namespace: Option<String>,
}

fn absolute_inputs(case: &CaseArgs) -> Result<Vec<PathBuf>> {
    Ok(case.inputs()?.iter().map(std::path::absolute).collect::<Result<_, _>>()?)
}

pub fn of(case: &CaseArgs) -> Option<String> {
    let choice: Choice = use_case::recall(FILE).ok()?;
    choice.namespace.filter(|_| absolute_inputs(case).is_ok_and(|inputs| inputs == choice.inputs))
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let case = CaseArgs::from(self.source);
        let inputs = absolute_inputs(&case)?;
        if let Some(name) = &self.name
            && case.look_up(global, |view, _, _| require_namespace(view.case, name))? != Outcome::Done
        {
            return Ok(Outcome::Negative);
        }
        if self.name.is_some() || self.clear {
            use_case::remember(FILE, &Choice { inputs, namespace: self.name })?;
        }
        let chosen = of(&case).map(|name| format!("Using project \"{}\".\n", printable(&name)));
        output::print(&chosen.unwrap_or("No project is chosen, so look-ups cover all namespaces.\n".to_owned()))?;
        Ok(Outcome::Done)
    }
}
