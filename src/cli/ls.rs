use anyhow::Result;

use super::case_args::CaseArgs;
use super::row_args::RowFormat;
use super::{Global, Outcome};
use crate::query::files::{self, Filter, Listing};

/// List the files of the case
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mustread ls --from must-gather.tar.gz
  mustread ls -l 'openshift-etcd/*current.log'
  mustread ls -l --source kubelet,audit --around 14:05")]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
    /// Also print each file's size, source and period
    #[arg(short, long)]
    long: bool,
    /// The format
    #[arg(short, long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: RowFormat,
    #[command(flatten)]
    case: CaseArgs,
}

/// The flags that pick files, shared with `grep`.
#[derive(clap::Args)]
pub struct FilterArgs {
    /// Only files whose path holds this text, in which * stands for anything
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Only files of these components, containers or units, such as kubelet, kcm, audit, test or objects
    #[arg(short, long, value_name = "SOURCE", value_delimiter = ',')]
    source: Vec<String>,
    /// Only the files of this namespace
    #[arg(short, long)]
    namespace: Option<String>,
}

impl From<FilterArgs> for Filter {
    fn from(args: FilterArgs) -> Filter {
        Filter { paths: args.paths, sources: args.source, namespace: args.namespace }
    }
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let listing = match (self.output, self.long) {
            (RowFormat::Json, _) => Listing::Json,
            (RowFormat::Text, true) => Listing::Long,
            (RowFormat::Text, false) => Listing::Names,
        };
        self.case.look_up(global, |view, _, out| files::ls(view, &self.filter.into(), listing, out))
    }
}
