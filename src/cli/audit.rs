use anyhow::{Result, ensure};

use super::case_args::CaseArgs;
use super::object_args::NamespaceArgs;
use super::row_args::RowArgs;
use super::{Global, Outcome};
use crate::query::audit::{Audit, Field};
use crate::query::moment::duration;
use crate::time::Span;

/// List or rank the requests in the audit logs
#[derive(clap::Args)]
#[command(after_help = "\
Filters take comma lists. In a name, a user or a namespace, * stands for any text.

Examples:
  mustread audit --verb delete --resource pods -n shop --from must-gather.tar.gz
  mustread audit --failed-only --top user
  mustread audit --user 'system:node:*' --code 5xx,429 --around 14:05
  mustread audit --slower-than 2s -o json")]
pub struct Args {
    /// Only these verbs, such as create,delete
    #[arg(long, value_delimiter = ',')]
    verb: Vec<String>,
    /// Only these resources, such as pods, deploy or pods/eviction
    #[arg(long, value_delimiter = ',')]
    resource: Vec<String>,
    /// Only objects with these names
    #[arg(long, value_delimiter = ',')]
    name: Vec<String>,
    /// Only these users
    #[arg(long, value_delimiter = ',')]
    user: Vec<String>,
    #[command(flatten)]
    namespace: NamespaceArgs,
    /// Only these status codes, such as 403 or 5xx
    #[arg(long, value_delimiter = ',', value_parser = status_code)]
    code: Vec<String>,
    /// Only requests with a code of 400 or more
    #[arg(long)]
    failed_only: bool,
    /// Only requests that took longer, such as 500ms. Watches count only if --verb names them
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    slower_than: Option<Span>,
    /// Also the records written before a request ended, such as the start of a watch
    #[arg(long)]
    all_stages: bool,
    /// Count the requests by this field
    #[arg(long, value_name = "FIELD", ignore_case = true)]
    top: Option<Field>,
    /// How many rows --top prints
    #[arg(long, value_name = "N", default_value_t = 20, requires = "top")]
    limit: usize,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    case: CaseArgs,
}

fn status_code(text: &str) -> Result<String> {
    let code = text.to_lowercase();
    ensure!(code.len() == 3 && code.trim_end_matches('x').parse::<u16>().is_ok(), "give a code such as 403 or 5xx");
    Ok(code)
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let audit = Audit {
            verbs: self.verb.iter().map(|verb| verb.to_lowercase()).collect(),
            resources: self.resource,
            names: self.name,
            users: self.user,
            namespace: self.namespace.chosen(),
            codes: self.code,
            failed_only: self.failed_only,
            slower_than: self.slower_than,
            all_stages: self.all_stages,
            top: self.top,
            limit: self.limit,
            json: self.rows.is_json(),
            cite: self.rows.cite,
        };
        self.case.look_up(global, |view, _, out| audit.run(view, out))
    }
}
