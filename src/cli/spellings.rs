//! What people type from their habits with `oc` and `omc`. Each is a thin spelling of another command or look-up.

use anyhow::Result;
use clap::Subcommand;

use super::case_args::{CaseArgs, SourceArgs};
use super::health::{self, Flags};
use super::object_args::{NamespaceArgs, ObjectArgs, SelectorArgs};
use super::{Global, Outcome, extract, logs, project};
use crate::health::Section;
use crate::query::{inventory, routers, top};

#[derive(Subcommand)]
pub enum Spelling {
    /// Run one of oc's administrator commands that only read
    #[command(hide = true, subcommand)]
    Adm(Adm),
    /// List the kinds of object that were collected
    #[command(hide = true)]
    ApiResources(SourceArgs),
    /// The same as `health certificates`
    #[command(hide = true)]
    Certs {
        #[arg(value_parser = ["inspect"])]
        word: Option<String>,
        #[command(flatten)]
        flags: Flags,
    },
    /// The same as `health etcd`
    #[command(hide = true)]
    Etcd {
        #[arg(value_parser = ["status", "health", "members", "alarm"])]
        word: Option<String>,
        #[command(flatten)]
        flags: Flags,
    },
    #[command(hide = true)]
    Extract(extract::Args),
    /// List the backends in the routers' configuration
    #[command(hide = true)]
    Haproxy {
        #[arg(value_parser = ["backends"])]
        word: String,
        #[command(flatten)]
        namespace: NamespaceArgs,
        #[command(flatten)]
        source: SourceArgs,
    },
    /// The same as `logs node/NAME`
    #[command(hide = true)]
    NodeLogs(logs::Args),
    #[command(hide = true)]
    Project(project::Args),
    /// The same as `health alerts`
    #[command(hide = true, alias = "prometheus")]
    Prom {
        #[arg(value_parser = ["rules", "rule", "alerts", "alertrule"])]
        word: Option<String>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Show what nodes or pods request; an archive holds no usage
    #[command(hide = true, subcommand)]
    Top(Top),
    /// Print the versions of mustread and of the cluster
    #[command(hide = true)]
    Version(SourceArgs),
}

#[derive(Subcommand)]
pub enum Adm {
    /// The same as `logs node/NAME`
    NodeLogs(logs::Args),
    /// Show what nodes or pods request; an archive holds no usage
    #[command(subcommand)]
    Top(Top),
    /// The same as `health update`
    Upgrade {
        #[arg(value_parser = ["status"])]
        word: Option<String>,
        #[command(flatten)]
        flags: Flags,
    },
}

#[derive(Subcommand)]
pub enum Top {
    /// The same as `health nodes`
    #[command(aliases = ["node", "no"])]
    Nodes(Flags),
    /// List the requests and limits of pods, the largest first
    #[command(aliases = ["pod", "po"])]
    Pods {
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        filter: SelectorArgs,
        /// Sort by the request for this
        #[arg(long, default_value = "cpu", value_parser = ["cpu", "memory"])]
        sort_by: String,
        #[command(flatten)]
        source: SourceArgs,
    },
}

impl Spelling {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let health = |section, flags| health::Args { section: Some(section), flags }.run(global);
        match self {
            Spelling::Certs { flags, .. } => health(Section::Certificates, flags),
            Spelling::Etcd { flags, .. } => health(Section::Etcd, flags),
            Spelling::Prom { flags, .. } => health(Section::Alerts, flags),
            Spelling::Adm(Adm::Upgrade { flags, .. }) => health(Section::Update, flags),
            Spelling::Top(Top::Nodes(flags)) | Spelling::Adm(Adm::Top(Top::Nodes(flags))) => {
                health(Section::Nodes, flags)
            }
            Spelling::Top(Top::Pods { names, filter, sort_by, source })
            | Spelling::Adm(Adm::Top(Top::Pods { names, filter, sort_by, source })) => {
                let case = CaseArgs::from(source);
                let words = ["pods".to_owned()].into_iter().chain(names).collect();
                let selection = ObjectArgs { words, filter }.selection(&case)?;
                case.look_up(global, |view, _, out| top::pods(view, &selection, sort_by == "memory", out))
            }
            Spelling::NodeLogs(args) | Spelling::Adm(Adm::NodeLogs(args)) => args.of_nodes().run(global),
            Spelling::Extract(args) => args.run(global),
            Spelling::Project(args) => args.run(global),
            Spelling::Haproxy { namespace, source, .. } => CaseArgs::from(source)
                .look_up(global, |view, _, out| routers::backends(view, namespace.chosen().as_deref(), out)),
            Spelling::ApiResources(source) => {
                CaseArgs::from(source).look_up(global, |view, _, out| inventory::kinds(view, out))
            }
            Spelling::Version(source) => {
                super::output::print(concat!("Client Version: mustread ", env!("CARGO_PKG_VERSION"), "\n"))?;
                let case = CaseArgs::from(source);
                match case.inputs() {
                    Ok(_) => case.look_up(global, |view, _, out| inventory::versions(view, out)),
                    Err(none) => {
                        global.warn(&none.to_string());
                        Ok(Outcome::Done)
                    }
                }
            }
        }
    }
}

impl From<SourceArgs> for CaseArgs {
    fn from(source: SourceArgs) -> CaseArgs {
        CaseArgs { source, window: Default::default() }
    }
}
