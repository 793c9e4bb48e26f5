use anyhow::Result;

use super::case_args::{CaseArgs, SourceArgs, wants_colour};
use super::{Global, Outcome, output, report_args};
use crate::cluster::release::Release;
use crate::health::{self, Section};
use crate::report::health::Health;
use crate::report::{Format, Options};
use crate::rules::Severity;

/// Check each part of the cluster, and whether it is ready for an update
#[derive(clap::Args)]
#[command(after_help = "\
Each check passes, warns, fails, or is unknown because its evidence was not collected.

Examples:
  mustread health --from must-gather.tar.gz
  mustread health etcd
  mustread health --upgrade-to 4.19 -o markdown")]
pub struct Args {
    /// Only this section, with its whole tables
    #[arg(ignore_case = true)]
    pub section: Option<Section>,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(clap::Args)]
pub struct Flags {
    /// Say go, no-go or unknown for an update to this OpenShift release, such as 4.19 or 4.19.3
    #[arg(long, value_name = "VERSION")]
    upgrade_to: Option<Release>,
    /// The format
    #[arg(short, long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Format,
    /// Give each table row's file and line
    #[arg(long)]
    cite: bool,
    /// Exit with 1 if a check warns or fails (warning), or if one fails (critical)
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    fail_on: Option<Severity>,
    #[command(flatten)]
    source: SourceArgs,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let Args { section, flags: Flags { upgrade_to, output: format, cite, fail_on, source } } = self;
        let least =
            fail_on.map(|it| if it == Severity::Critical { health::Outcome::Fail } else { health::Outcome::Warn });
        let mut is_met = false;
        let printed = CaseArgs::from(source).look_up(global, |view, _, out| {
            let health = Health::of(view.case, section, upgrade_to, section.is_some() || format == Format::Html);
            is_met = least.is_some() && health.worst() >= least;
            let options = Options {
                width: report_args::text_width(),
                has_colour: wants_colour(),
                cites: cite,
                ..Options::default()
            };
            Ok(out.write_all(health.render(format, &options)?.as_bytes())?)
        });
        match printed {
            // A reader that stops early must not turn a failed gate into a pass.
            Err(error) if !output::is_closed_pipe(&error) => Err(error),
            _ => Ok(if is_met { Outcome::Negative } else { Outcome::Done }),
        }
    }
}
