use anyhow::Result;

use super::case_args::CaseArgs;
use super::object_args::ObjectArgs;
use super::{Global, Outcome};
use crate::query::objects::get::{Get, Output};
use crate::query::objects::jsonpath::Path;

/// List objects as `oc get` would have at the time of the gather
#[derive(clap::Args)]
#[command(after_help = "\
The time flags pick objects by when they were created. Exits with 1 if nothing matches.

Examples:
  mustread get co --from must-gather.tar.gz
  mustread get pods -A --field-selector status.phase!=Running -o wide
  mustread get deploy,svc -n shop -l app=web
  mustread get node/worker-1 -o yaml
  mustread get pods -n shop -o jsonpath='{range .items[*]}{.metadata.name}{\"\\n\"}{end}'")]
pub struct Args {
    #[command(flatten)]
    objects: ObjectArgs,
    /// wide, name, yaml, json, jsonpath=TEMPLATE or custom-columns=HEADER:PATH,...
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Output>,
    /// Sort by a field, such as .metadata.creationTimestamp
    #[arg(long, value_name = "JSONPATH", value_parser = Path::parse)]
    sort_by: Option<Path>,
    /// Print no header
    #[arg(long)]
    no_headers: bool,
    /// Add a column with all labels
    #[arg(long)]
    show_labels: bool,
    /// Add a column for each of these labels
    #[arg(short = 'L', long, value_name = "LABEL", value_delimiter = ',')]
    label_columns: Vec<String>,
    /// Keep managedFields in YAML and JSON
    #[arg(long)]
    show_managed_fields: bool,
    /// Add a column with each row's file and line
    #[arg(long)]
    cite: bool,
    #[command(flatten)]
    case: CaseArgs,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let get = Get {
            selection: self.objects.selection(&self.case)?,
            output: self.output.unwrap_or(Output::Table),
            sort_by: self.sort_by,
            no_headers: self.no_headers,
            show_labels: self.show_labels,
            label_columns: self.label_columns,
            show_managed_fields: self.show_managed_fields,
            cite: self.cite,
        };
        self.case.look_up(global, |view, _, out| get.run(view, out))
    }
}
