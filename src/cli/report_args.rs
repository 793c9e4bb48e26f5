//! The flags that shape a report, shared by `analyze` and `batch`.

use anyhow::Result;

use crate::case::Case;
use crate::report::{Format, Report};
use crate::rules::{Severity, Status};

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
pub struct ReportArgs {}

/// A report that is narrowed and redacted as the flags ask.
pub struct Prepared<'a> {
    pub report: Report,
    case: &'a Case,
}

impl ReportArgs {
    pub fn prepare<'a>(&self, case: &'a Case, report: Report) -> Result<Prepared<'a>> {
        Ok(Prepared { report, case })
    }
}

impl Prepared<'_> {
    /// For standard output.
    pub fn render(&self, format: Format) -> Result<String> {
        format.render(&self.report)
    }

    /// Without colour, and the same whatever the terminal.
    pub fn render_for_file(&self, format: Format) -> Result<String> {
        format.render(&self.report)
    }
}
