//! The flags that choose rules.

use anyhow::Result;

use crate::rules::RuleSet;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct RuleArgs {}

impl RuleArgs {
    pub fn load(&self) -> Result<RuleSet> {
        Ok(RuleSet::built_in())
    }
}
