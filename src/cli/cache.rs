use std::path::PathBuf;

use anyhow::{Context, Result};
use bytesize::ByteSize;

use super::{Outcome, output};
use crate::index::cache::Cache;
use crate::wording::{count, printable};

/// List or clear the cached indexes, which hold customer data
#[derive(clap::Args)]
#[command(after_help = "\
An index expires 7 days after its last use. MUSTREAD_CACHE_DIR moves the cache.

Examples:
  mustread cache list
  mustread cache clear must-gather.tar.gz
  mustread cache clear")]
pub struct Args {
    action: Action,
    /// Only the indexes of these inputs, which need not exist any more
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Show each index with its size, its expiry and its input
    List,
    /// Remove indexes
    Clear,
}

impl Args {
    pub(super) fn run(self) -> Result<Outcome> {
        let cache = Cache::locate()?;
        cache.expire();
        let absolute = |path: &PathBuf| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path));
        let inputs = self.inputs.iter().map(absolute).collect::<Result<Vec<_>, _>>()?;
        let mut indexes = cache.list_with_inputs();
        indexes.retain(|index| inputs.is_empty() || inputs.contains(&index.input));
        let total =
            format!("{}, {}", count(indexes.len(), "index"), ByteSize(indexes.iter().map(|index| index.bytes).sum()));
        let mut text = String::new();
        for index in &indexes {
            match self.action {
                Action::Clear => index
                    .remove()
                    .with_context(|| format!("{}: an index cannot be removed", cache.directory.display()))?,
                Action::List => {
                    let expires = jiff::Timestamp::try_from(index.expires())?.strftime("%F");
                    text += &format!(
                        "{:>10}  expires {expires}  {}\n",
                        ByteSize(index.bytes).to_string(),
                        printable(&index.input.to_string_lossy())
                    );
                }
            }
        }
        output::print(&match self.action {
            Action::List => format!("{text}{total} in {}\n", cache.directory.display()),
            Action::Clear => format!("Removed {total}\n"),
        })?;
        Ok(Outcome::Done)
    }
}
