use anyhow::Result;

use super::case_args::{CaseArgs, wants_colour};
use super::object_args::NamespaceArgs;
use super::{Global, Outcome};
use crate::query::moment::Moment;
use crate::query::objects::select::Target;
use crate::query::timeline::{Anchor, Page, Timeline};
use crate::report::Format;

/// The width of text that is piped or saved.
const FIXED_WIDTH: usize = 170;

/// Tell one object's story from every source, or what changed in the cluster at one time
#[derive(clap::Args)]
#[command(after_help = "\
The object need not exist any more. Exits with 1 if nothing tells of it.

Examples:
  mustread timeline pod/web-1 -n shop --from must-gather.tar.gz
  mustread timeline ns/e2e-test-abc --anchor 'gave up'
  mustread timeline node/worker-1 --since 14:00 --until 14:30 --all
  mustread timeline --around 14:05 -o html > 1405.html")]
pub struct Args {
    /// KIND/NAME or KIND NAME [default: the namespace of -n, else the whole cluster]
    #[arg(value_name = "OBJECT", num_args = 0..=2)]
    words: Vec<String>,
    #[command(flatten)]
    namespace: NamespaceArgs,
    /// What T is: a time, first, last, or a regular expression that finds a step [default: --around, else first]
    #[arg(long, value_name = "TIME|first|last|REGEX")]
    anchor: Option<Anchor>,
    /// Fold and cut nothing, and add the audit log's reads
    #[arg(long)]
    all: bool,
    /// The format
    #[arg(short, long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Format,
    #[command(flatten)]
    case: CaseArgs,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let object = (!self.words.is_empty()).then(|| Target::parse_one(&self.words)).transpose()?;
        let width = terminal_size::terminal_size_of(std::io::stdout()).map_or(FIXED_WIDTH, |(width, _)| width.0.into());
        self.case.look_up(global, |view, _, out| {
            let around = self.case.window.around(view.case)?.map(|time| Anchor::At(Moment::Exact(time)));
            let timeline = Timeline {
                object,
                namespace: self.namespace.chosen(),
                anchor: self.anchor.or(around).unwrap_or(Anchor::First),
                all: self.all,
                format: self.output,
                page: Page { width, colour: wants_colour() },
            };
            timeline.run(view, out)
        })
    }
}
