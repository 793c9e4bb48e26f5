use anyhow::{Result, ensure};

use super::case_args::CaseArgs;
use super::object_args::NamespaceArgs;
use super::{Global, Outcome};
use crate::query::objects::select::Target;
use crate::query::why::Why;
use crate::report::DocumentFormat;

/// Follow what an object needs, down to the root cause
#[derive(clap::Args)]
#[command(after_help = "\
The object need not exist any more. --around asks about a past moment. Exits with 1 if nothing knows the object.

Examples:
  mustread why co/console --from must-gather.tar.gz
  mustread why deploy/web -n shop -o json
  mustread why node/worker-1 --around 14:05")]
pub struct Args {
    /// KIND/NAME or KIND NAME
    #[arg(value_name = "OBJECT", required = true, num_args = 1..=2)]
    words: Vec<String>,
    #[command(flatten)]
    namespace: NamespaceArgs,
    /// The format
    #[arg(short, long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: DocumentFormat,
    #[command(flatten)]
    case: CaseArgs,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let object = Target::parse_one(&self.words)?;
        self.case.look_up(global, |view, investigation, out| {
            let at = self.case.window.around(view.case)?;
            ensure!(
                at.is_some() || view.window.is_open(),
                "why tells of one moment, not of a period; give it with --around"
            );
            let explanation =
                Why { object, namespace: self.namespace.chosen(), at }.answer(view, investigation.findings())?;
            Ok(out.write_all(explanation.render(self.output)?.as_bytes())?)
        })
    }
}
