use anyhow::Result;

use super::{Global, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub(super) fn run(self, _global: &Global) -> Result<Outcome> {
        match self {}
    }
}
