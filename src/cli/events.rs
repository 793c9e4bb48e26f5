use anyhow::Result;

use super::case_args::CaseArgs;
use super::object_args::NamespaceArgs;
use super::row_args::RowArgs;
use super::{Global, Outcome};
use crate::query::events::Events;
use crate::query::objects::select::Target;

/// List Events in order of time
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mustread events -A --types Warning --from must-gather.tar.gz
  mustread events --for pod/web-1 -n shop
  mustread events --reason Unhealthy,Killing --around 14:05 -o json")]
pub struct Args {
    #[command(flatten)]
    namespace: NamespaceArgs,
    /// Only the Events about this object
    #[arg(long = "for", value_name = "KIND/NAME")]
    about: Option<String>,
    /// Only Events of these types
    #[arg(long, alias = "type", value_name = "TYPE", value_delimiter = ',', ignore_case = true)]
    types: Vec<Type>,
    /// Only Events with these reasons
    #[arg(long, value_delimiter = ',')]
    reason: Vec<String>,
    /// Print no header
    #[arg(long)]
    no_headers: bool,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    case: CaseArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
enum Type {
    Normal,
    Warning,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let events = Events {
            namespace: self.namespace.or_project(&self.case),
            about: self.about.map(|word| Target::parse_one(&[word])).transpose()?,
            types: self.types.iter().map(|sort| if *sort == Type::Warning { "Warning" } else { "Normal" }).collect(),
            reasons: self.reason,
            json: self.rows.is_json(),
            no_headers: self.no_headers,
            cite: self.rows.cite,
        };
        self.case.look_up(global, |view, _, out| events.run(view, out))
    }
}
