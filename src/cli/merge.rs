use std::path::PathBuf;

use anyhow::Result;

use super::conclusion::Conclusion;
use super::{Global, Outcome};
use crate::fleet::merge;

/// Join shards or batches into what one run would have written
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mustread merge shards/0 shards/1 shards/2 --out results
  mustread merge shards --out results --fail-on critical
  mustread merge monday tuesday --out week")]
pub struct Args {
    /// The --out folders of `batch`, or a folder that holds them
    #[arg(required = true, value_name = "DIR")]
    batches: Vec<PathBuf>,
    /// The folder for the joined batch
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    conclusion: Conclusion,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let summary = merge::run(&self.batches, &self.out, &|warning| global.warn(warning))?;
        self.conclusion.tell(&summary, &self.out)
    }
}
