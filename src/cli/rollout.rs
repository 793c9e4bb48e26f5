use anyhow::Result;

use super::case_args::CaseArgs;
use super::object_args::NamespaceArgs;
use super::{Global, Outcome};
use crate::query::objects::select::Target;
use crate::query::rollout::History;

/// List a workload's revisions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mustread rollout history deploy/web -n shop --from must-gather.tar.gz
  mustread rollout history ds/agent --revision 3")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the revisions, with who made each and what it changed
    History {
        /// KIND/NAME or KIND NAME
        #[arg(value_name = "WORKLOAD", required = true, num_args = 1..=2)]
        words: Vec<String>,
        #[command(flatten)]
        namespace: NamespaceArgs,
        /// Print this revision's pod template
        #[arg(long, value_name = "N")]
        revision: Option<i64>,
        #[command(flatten)]
        case: CaseArgs,
    },
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let Action::History { words, namespace, revision, case } = self.action;
        let history = History { object: Target::parse_one(&words)?, namespace: namespace.chosen(), revision };
        case.look_up(global, |view, _, out| history.run(view, out))
    }
}
