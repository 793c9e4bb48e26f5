//! How `batch` and `merge` end: a few lines of the summary, and the exit code.

use std::path::Path;

use anyhow::Result;

use super::report_args::FailOn;
use super::{Outcome, output};
use crate::fleet::summary::{INDEX, Role, Summary};

use crate::wording::{count, printable};

const MOST_SIGNATURES: usize = 10;

#[derive(clap::Args)]
pub struct Conclusion {
    #[command(flatten)]
    fail_on: FailOn,
    /// List cases that cannot be read, but do not exit with 2 for them
    #[arg(long)]
    allow_failed_cases: bool,
}

impl Conclusion {
    pub(super) fn tell(&self, summary: &Summary, out: &Path) -> Result<Outcome> {
        let faults: Vec<_> = summary.signatures.iter().filter(|signature| signature.role != Role::History).collect();
        let mut lines = vec![summary.totals()];
        lines.extend(faults.iter().take(MOST_SIGNATURES).map(|fault| {
            let label = if fault.role == Role::Symptom { "symptom " } else { "" };
            format!("  {label}{}: {}", fault.name, fault.sentence())
        }));
        if faults.len() > MOST_SIGNATURES {
            lines.push(format!("  and {}", count(faults.len() - MOST_SIGNATURES, "more signature")));
        }
        lines.push(format!("Open {}", out.join(INDEX).display()));
        // A reader that stops early must not change the exit code.
        let printed = output::print(&lines.iter().map(|line| printable(line) + "\n").collect::<String>());
        printed.or_else(|error| if output::is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
        let failed = summary.failed().count();
        if failed > 0 && !self.allow_failed_cases {
            output::complain("error", &format!("{} failed; the summary gives the cause", count(failed, "case")));
            return Ok(Outcome::Failed);
        }
        let is_met = summary.found.iter().any(|(severity, status)| self.fail_on.is_met_by(*severity, *status));
        Ok(if is_met { Outcome::Negative } else { Outcome::Done })
    }
}
