use anyhow::Result;

use super::{Outcome, output};
use crate::report::Report;

/// Print the JSON Schema of `analyze -o json`
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mustread schema > report.schema.json
  mustread schema | jq '.\"$defs\".Finding.properties | keys'")]
pub struct Args {}

impl Args {
    pub(super) fn run(self) -> Result<Outcome> {
        output::print(&(serde_json::to_string_pretty(&schemars::schema_for!(Report))? + "\n"))?;
        Ok(Outcome::Done)
    }
}
