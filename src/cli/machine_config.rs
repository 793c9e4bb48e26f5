use anyhow::Result;

use super::case_args::CaseArgs;
use super::{Global, Outcome};
use crate::query::machine_config;

/// Print a MachineConfig's decoded files and units, or compare two
#[derive(clap::Args)]
#[command(after_help = "\
CONFIG is a MachineConfig's name, or node/NAME or mcp/NAME for the config that it has now.

Examples:
  mustread machine-config extract node/worker-1 --from must-gather.tar.gz
  mustread machine-config extract 01-worker-kubelet kubelet.conf
  mustread machine-config diff mcp/worker")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List a config's files, units and settings, or print one
    Extract {
        config: String,
        /// A path or its end, such as kubelet.conf or crio.service
        file: Option<String>,
        #[command(flatten)]
        case: CaseArgs,
    },
    /// Print the difference of two configs as a unified diff
    Diff {
        config: String,
        /// [default: the config that a node or pool is heading for, else CONFIG is compared with the one rendered before it]
        other: Option<String>,
        #[command(flatten)]
        case: CaseArgs,
    },
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        match self.action {
            Action::Extract { config, file, case } => {
                case.look_up(global, |view, _, out| machine_config::extract(view, &config, file.as_deref(), out))
            }
            Action::Diff { config, other, case } => {
                case.look_up(global, |view, _, out| machine_config::diff(view, &config, other.as_deref(), out))
            }
        }
    }
}
