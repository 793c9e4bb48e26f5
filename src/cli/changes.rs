use anyhow::Result;

use super::case_args::CaseArgs;
use super::object_args::NamespaceArgs;
use super::{Global, Outcome};
use crate::query::changes::Changes;
use crate::query::objects::select::Target;
use crate::report::DocumentFormat;
use crate::report::changes::Layout;

/// List what was changed, when, and by whom
#[derive(clap::Args)]
#[command(after_help = "\
The object need not exist any more. A Secret's values are never shown.

Examples:
  mustread changes --since 1h --from must-gather.tar.gz
  mustread changes deploy/web -n shop
  mustread changes -n shop --around 14:05 --all -o json")]
pub struct Args {
    /// KIND/NAME or KIND NAME [default: the namespace of -n, else the whole cluster]
    #[arg(value_name = "OBJECT", num_args = 0..=2)]
    words: Vec<String>,
    #[command(flatten)]
    namespace: NamespaceArgs,
    /// Also status, leases and what controllers did in answer
    #[arg(long)]
    all: bool,
    /// Give each change's file and line
    #[arg(long)]
    cite: bool,
    /// The format. JSON is one change a line
    #[arg(short, long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: DocumentFormat,
    #[command(flatten)]
    case: CaseArgs,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let object = (!self.words.is_empty()).then(|| Target::parse_one(&self.words)).transpose()?;
        let has_every_field = self.all || object.is_some();
        let changes = Changes { object, namespace: self.namespace.chosen(), all: self.all };
        self.case.look_up(global, |view, investigation, out| {
            let layout = Layout { time: &|at| view.date_and_time(at), is_cited: self.cite, has_every_field };
            Ok(out.write_all(
                changes.answer(view, || investigation.changes())?.render(self.output, &layout)?.as_bytes(),
            )?)
        })
    }
}
