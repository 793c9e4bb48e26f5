use std::path::PathBuf;

use anyhow::Result;

use super::report_args::{FailOn, ReportArgs};
use super::rule_args::RuleArgs;
use super::window_args::WindowArgs;
use super::{Global, Outcome, case_args, output};
use crate::report::Format;
use crate::rules::Scope;

/// Tell what happened in one case
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mustread analyze must-gather.tar.gz build-log.txt
  mustread analyze must-gather.tar.gz --out report.html --out report.md
  mustread analyze must-gather.tar.gz -n shop --around 14:05
  mustread analyze must-gather.tar.gz -o json --fail-on warning")]
pub struct Args {
    /// The files and directories of one case, in any order; - is standard input [default: as for look-ups]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The same as an INPUT, as look-ups spell it
    #[arg(long, value_name = "INPUT", hide = true)]
    from: Vec<PathBuf>,
    /// The format on standard output
    #[arg(short, long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Format,
    /// Also write the report to a file: .html, .md, .json or .txt. Can be repeated
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,
    /// Keep the findings that touch this namespace, and their causes
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    window: WindowArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    rules: RuleArgs,
}

impl Args {
    pub(super) fn run(mut self, global: &Global) -> Result<Outcome> {
        self.inputs = case_args::chosen_inputs(&[self.inputs, self.from].concat())?;
        let file_formats = self.out.iter().map(|path| Format::of_path(path)).collect::<Result<Vec<_>>>()?;
        output::spare_inputs(&self.out, &self.inputs)?;
        let rules = self.rules.load(global)?;
        self.report.selection.check(&rules)?;
        let investigation = global.open(&self.inputs, &rules)?;
        let case = &investigation.case;
        let scope = Scope { namespace: self.namespace, window: self.window.resolve(case)? };
        // The page lists the changes too, and the nets leave a thread free for them.
        let has_page = file_formats.iter().chain([&self.output]).any(|format| *format == Format::Html);
        let (report, _) = rayon::join(|| investigation.report(&scope), || has_page.then(|| investigation.changes()));
        let outcome = if self.fail_on.is_met(&report) { Outcome::Negative } else { Outcome::Done };
        let prepared = self.report.prepare(&investigation, report)?;
        for (path, format) in self.out.iter().zip(file_formats) {
            let rendered = prepared.render_for_file(format)?;
            case.check()?;
            output::write_file(path, rendered.as_bytes())?;
        }
        let rendered = prepared.render(self.output)?;
        case.check()?;
        let printed = output::print(&rendered);
        drop(prepared);
        // The process is about to end, and freeing a large case takes as long as a warm run.
        std::mem::forget(investigation);
        // A reader that stops early must not turn a failed gate into a pass.
        printed.or_else(|error| if output::is_closed_pipe(&error) { Ok(()) } else { Err(error) }).map(|()| outcome)
    }
}
