use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::{Cli, Outcome, output};

/// Print the man page, or write one for every command
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mustread man | man -l -
  mustread man --out ~/.local/share/man/man1")]
pub struct Args {
    /// Write mustread.1, mustread-analyze.1 and the others into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub(super) fn run(self) -> Result<Outcome> {
        let command = Cli::command().disable_help_subcommand(true);
        match self.out {
            Some(folder) => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(command, &folder))
                .with_context(|| format!("{}: the pages cannot be written", folder.display()))?,
            None => {
                let mut page = Vec::new();
                clap_mangen::Man::new(command).render(&mut page)?;
                output::print(&String::from_utf8(page)?)?;
            }
        }
        Ok(Outcome::Done)
    }
}
