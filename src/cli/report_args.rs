//! The flags that shape a report, shared by `analyze` and `batch`.

use anyhow::Result;
use itertools::Itertools;

use crate::case::Case;
use crate::report::html::Exhibits;
use crate::report::{self, Format, Options, Report};
use crate::rules::{Severity, Status};

/// Longer lines are hard to read, however wide the terminal.
const WIDEST_TEXT: usize = 140;

#[derive(Clone, Debug, clap::Args)]
pub struct FailOn {
    /// Exit with 1 if a finding of this severity or worse is not resolved
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    pub fail_on: Option<Severity>,
    /// Let resolved findings meet --fail-on too
    #[arg(long, requires = "fail_on")]
    pub fail_on_resolved: bool,
}

impl FailOn {
    pub fn is_met_by(&self, severity: Severity, status: Status) -> bool {
        self.fail_on.is_some_and(|least| severity >= least) && (self.fail_on_resolved || status != Status::Resolved)
    }

    pub fn is_met(&self, report: &Report) -> bool {
        report.findings.iter().any(|finding| self.is_met_by(finding.severity, finding.status))
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ReportArgs {
    /// Keep the findings of this severity or worse
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    min_severity: Option<Severity>,
    /// Keep the findings of this rule, and tell them in full. Can be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    rule: Vec<String>,
    /// Cut text and Markdown to about 40 lines, for a case comment
    #[arg(long)]
    brief: bool,
}

/// A report that is narrowed and redacted as the flags ask.
pub struct Prepared<'a> {
    pub report: Report,
    case: &'a Case,
    options: Options,
}

impl ReportArgs {
    pub fn prepare<'a>(&self, case: &'a Case, mut report: Report) -> Result<Prepared<'a>> {
        let severity = self.min_severity.map(|least| format!("--min-severity {least}"));
        let flags = severity.into_iter().chain(self.rule.iter().map(|rule| format!("--rule {rule}"))).join(" ");
        report::narrow(&mut report, &flags, |finding| {
            self.min_severity.is_none_or(|least| finding.severity >= least)
                && (self.rule.is_empty() || self.rule.contains(&finding.rule))
        });
        let options = Options { is_brief: self.brief, is_unfolded: !self.rule.is_empty(), ..Options::default() };
        Ok(Prepared { report, case, options })
    }
}

impl Prepared<'_> {
    /// For standard output. Text has colour codes, which the writer removes unless the terminal wants them.
    pub fn render(&self, format: Format) -> Result<String> {
        let terminal = terminal_size::terminal_size_of(std::io::stdout());
        let width = terminal.map_or(self.options.width, |(width, _)| usize::from(width.0).min(WIDEST_TEXT));
        self.render_with(format, Options { width, has_colour: true, ..self.options })
    }

    /// Without colour, and the same whatever the terminal.
    pub fn render_for_file(&self, format: Format) -> Result<String> {
        self.render_with(format, self.options)
    }

    fn render_with(&self, format: Format, options: Options) -> Result<String> {
        format.render(&self.report, &options, || Ok(Exhibits::gather(self.case, &self.report)))
    }
}
