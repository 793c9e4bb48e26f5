use anyhow::Result;

use super::case_args::CaseArgs;
use super::object_args::ObjectArgs;
use super::{Global, Outcome};
use crate::query::objects::describe::describe;

/// Show objects in full, with their Events and the findings about them
#[derive(clap::Args)]
#[command(after_help = "\
The time flags narrow the Events and the findings.

Examples:
  mustread describe pod/web-1 -n shop --from must-gather.tar.gz
  mustread describe co ingress
  mustread describe nodes -l node-role.kubernetes.io/worker --since 1h")]
pub struct Args {
    #[command(flatten)]
    objects: ObjectArgs,
    #[command(flatten)]
    case: CaseArgs,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let selection = self.objects.selection(&self.case)?;
        self.case
            .look_up(global, |view, investigation, out| describe(view, &selection, || investigation.findings(), out))
    }
}
