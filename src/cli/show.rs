use anyhow::Result;

use super::case_args::{CaseArgs, SourceArgs};
use super::{Global, Outcome};
use crate::query::files;

/// Print a cited line in context, or a whole file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mustread show kcm/master-0:521 --from must-gather.tar.gz
  mustread show kubelet_service.log:350-360 -C 0
  mustread show shop/core/events.yaml --raw > events.yaml")]
pub struct Args {
    /// A whole path, an end of it that fits one file, or a report's short form; then :LINE or :FIRST-LAST
    #[arg(required = true, value_name = "PATH[:LINE]")]
    citations: Vec<String>,
    /// Lines to show on each side of the cited ones
    #[arg(short = 'C', long, value_name = "N", default_value_t = 5)]
    context: u32,
    /// Print a whole file with its colour codes and control characters, and cited lines uncut
    #[arg(long, visible_alias = "full-lines")]
    raw: bool,
    #[command(flatten)]
    source: SourceArgs,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        CaseArgs::from(self.source).look_up(global, |view, _, out| {
            self.citations.iter().try_for_each(|citation| files::show(view, citation, self.context, self.raw, out))
        })
    }
}
