use anyhow::{Result, ensure};
use itertools::Itertools;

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
Filters take comma lists. In a name, a user, an address or a namespace, * stands for any text. A value that starts
with ! is left out.

Examples:
  mustread audit --verb delete --resource pods -n shop --from must-gather.tar.gz
  mustread audit --people --verb '!get,!list,!watch' --wide
  mustread audit --failed-only --top user,resource
  mustread audit --user '!system:*' --per-minute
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
    /// Only these users, whether they made the request or were impersonated
    #[arg(long, value_delimiter = ',')]
    user: Vec<String>,
    /// Only people: no service accounts, nodes or controllers
    #[arg(long)]
    people: bool,
    /// Only requests from these addresses
    #[arg(long, value_delimiter = ',', alias = "source-ip")]
    address: Vec<String>,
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
    /// Count the requests by these fields
    #[arg(long, value_name = "FIELD", value_delimiter = ',', ignore_case = true)]
    top: Vec<Field>,
    /// Count the requests of each minute, by the fields of --top if it is given
    #[arg(long)]
    per_minute: bool,
    /// Also print the address that each request came from
    #[arg(long)]
    wide: bool,
    /// How many rows --top prints, with --per-minute for each minute
    #[arg(long, value_name = "N", default_value_t = 20, requires = "top")]
    limit: usize,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    case: CaseArgs,
}

fn status_code(text: &str) -> Result<String> {
    let code = text.to_lowercase();
    let digits = code.strip_prefix('!').unwrap_or(&code);
    ensure!(digits.len() == 3 && digits.trim_end_matches('x').parse::<u16>().is_ok(), "give a code such as 403 or 5xx");
    Ok(code)
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let audit = Audit {
            verbs: self.verb.iter().map(|verb| verb.to_lowercase()).collect(),
            resources: self.resource,
            names: self.name,
            users: self.user,
            people_only: self.people,
            addresses: self.address,
            namespace: self.namespace.chosen(),
            codes: self.code,
            failed_only: self.failed_only,
            slower_than: self.slower_than,
            all_stages: self.all_stages,
            top: self.per_minute.then_some(Field::Minute).into_iter().chain(self.top).dedup().collect(),
            wide: self.wide,
            limit: self.limit,
            json: self.rows.is_json(),
            cite: self.rows.cite,
        };
        self.case.look_up(global, |view, _, out| audit.run(view, out))
    }
}
