//! The arguments that name objects, shared by `get` and `describe`.

use anyhow::Result;

use super::case_args::CaseArgs;
use super::project;
use crate::cluster::selector::Selector;
use crate::query::objects::select::{Selection, Target};

#[derive(clap::Args)]
pub struct NamespaceArgs {
    /// Only this namespace [default: all]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Every namespace, whatever -n says
    #[arg(short = 'A', long)]
    all_namespaces: bool,
}

impl NamespaceArgs {
    pub fn chosen(&self) -> Option<String> {
        self.namespace.clone().filter(|namespace| !self.all_namespaces && !namespace.is_empty())
    }

    /// For the commands that mirror `oc`, which follow `mustread project`.
    pub fn or_project(&self, case: &CaseArgs) -> Option<String> {
        if self.namespace.is_some() || self.all_namespaces { self.chosen() } else { project::of(case) }
    }
}

#[derive(clap::Args)]
pub struct ObjectArgs {
    /// KIND[,KIND] [NAME...] or KIND/NAME..., with the kind's plural, singular or short name
    #[arg(required = true, value_name = "OBJECT")]
    pub words: Vec<String>,
    #[command(flatten)]
    pub filter: SelectorArgs,
}

#[derive(clap::Args)]
pub struct SelectorArgs {
    #[command(flatten)]
    namespace: NamespaceArgs,
    /// Only objects with these labels, such as app=web,tier!=db
    #[arg(short = 'l', long, value_parser = Selector::of_labels)]
    selector: Option<Selector>,
    /// Only objects with these values, such as status.phase!=Running
    #[arg(long, value_name = "SELECTOR", value_parser = Selector::of_fields)]
    field_selector: Option<Selector>,
}

impl ObjectArgs {
    pub fn selection(self, case: &CaseArgs) -> Result<Selection> {
        let SelectorArgs { namespace, selector, field_selector } = self.filter;
        Ok(Selection {
            targets: Target::parse_all(&self.words)?,
            namespace: namespace.or_project(case),
            all_namespaces: namespace.all_namespaces,
            labels: selector.unwrap_or_default(),
            fields: field_selector.unwrap_or_default(),
        })
    }
}
