use anyhow::Result;
use clap::ArgAction;

use super::case_args::CaseArgs;
use super::object_args::NamespaceArgs;
use super::row_args::RowArgs;
use super::{Global, Outcome};
use crate::cluster::selector::Selector;
use crate::parse::record::Level;
use crate::query::logs::Logs;

/// Print the logs of pods or nodes, merged by time
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mustread logs web-1 -n shop -c app -p --tail 20 --from must-gather.tar.gz
  mustread logs -n openshift-etcd -l app=etcd -c etcd --level warning --around 14:05
  mustread logs deploy/web -n shop --all-containers
  mustread logs node/worker-1 --unit kubelet --since 30m")]
pub struct Args {
    /// Pods by name, node/NAME, or a workload or Service as KIND/NAME
    #[arg(value_name = "POD", required_unless_present = "selector")]
    words: Vec<String>,
    #[command(flatten)]
    namespace: NamespaceArgs,
    /// The pods with these labels
    #[arg(short = 'l', long, value_parser = Selector::of_labels)]
    selector: Option<Selector>,
    /// The container [default: the pod's default one]
    #[arg(short, long)]
    container: Option<String>,
    /// Every container, init containers too
    #[arg(long, conflicts_with = "container", num_args = 0..=1, require_equals = true, action = ArgAction::Set,
          value_name = "BOOL", default_value_t = false, default_missing_value = "true")]
    all_containers: bool,
    /// The run before the last restart
    #[arg(short, long)]
    previous: bool,
    /// Only these units of a node, such as kubelet or crio
    #[arg(short, long, value_delimiter = ',')]
    unit: Vec<String>,
    /// Only lines of this level or worse
    #[arg(long, default_value = "info", ignore_case = true)]
    level: LeastLevel,
    /// Only the last lines of each log; -1 is all
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    tail: Option<i64>,
    /// Start each line of a container with its time
    #[arg(long, num_args = 0..=1, require_equals = true, action = ArgAction::Set,
          value_name = "BOOL", default_value_t = true, default_missing_value = "true")]
    timestamps: bool,
    /// Start each line with its pod and container, even if there is only one
    #[arg(long)]
    prefix: bool,
    /// Do not cut long lines
    #[arg(long)]
    full_lines: bool,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    case: CaseArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LeastLevel {
    Info,
    #[value(alias = "warn")]
    Warning,
    Error,
    Fatal,
}

impl Args {
    /// With its words taken as the names of nodes.
    pub(super) fn of_nodes(self) -> Args {
        let words = self.words.iter().map(|word| format!("node/{}", word.rsplit('/').next().unwrap_or(word))).collect();
        Args { words, ..self }
    }

    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let logs = Logs {
            words: self.words,
            namespace: self.namespace.or_project(&self.case),
            labels: self.selector.unwrap_or_default(),
            container: self.container,
            all_containers: self.all_containers,
            previous: self.previous,
            units: self.unit,
            level: match self.level {
                LeastLevel::Info => Level::Info,
                LeastLevel::Warning => Level::Warning,
                LeastLevel::Error => Level::Error,
                LeastLevel::Fatal => Level::Fatal,
            },
            tail: self.tail.and_then(|lines| lines.try_into().ok()),
            timestamps: self.timestamps,
            prefix: self.prefix,
            full_lines: self.full_lines,
            json: self.rows.is_json(),
            cite: self.rows.cite,
        };
        self.case.look_up(global, |view, _, out| logs.run(view, out))
    }
}
