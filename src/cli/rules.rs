use anyhow::Result;

use super::{Outcome, output};
use crate::rules::RuleSet;

/// List the rules
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub(super) fn run(self) -> Result<Outcome> {
        RuleSet::built_in()
            .rules
            .iter()
            .try_for_each(|rule| output::print(&format!("{}  {}\n", rule.name, rule.summary)))?;
        Ok(Outcome::Done)
    }
}
