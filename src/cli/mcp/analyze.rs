//! `analyze` as a tool: the verdict and the root causes first, and each finding in full by its id.

use anyhow::{Context, Result};

use crate::cli::case_args::CaseArgs;
use crate::cli::report_args::Selection;
use crate::cli::{Global, Outcome};
use crate::report::markdown::digest;
use crate::rules::Scope;
use crate::wording::nearest;

pub const NAME: &str = "analyze";

/// Tell what happened: the verdict and the root causes. Start here, then give a finding's id for its evidence
#[derive(clap::Args)]
pub struct Args {
    /// Tell this finding in full: its timeline, its evidence and what to do
    #[arg(long)]
    id: Option<String>,
    /// Keep the findings that touch this namespace, and their causes
    #[arg(long)]
    namespace: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    case: CaseArgs,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<Outcome> {
        self.case.look_up(global, |view, investigation, out| {
            self.selection.check(&investigation.rules)?;
            let mut report = investigation.report(&Scope { namespace: self.namespace, window: view.window });
            self.selection.narrow(view.case, &mut report);
            let told = match &self.id {
                None => digest::overview(&report),
                Some(id) => digest::finding(&report, id).with_context(|| {
                    let near = nearest(id, report.findings.iter().map(|finding| &finding.id));
                    format!("no finding has the id {id}{near}; a call without `id` lists them")
                })?,
            };
            Ok(out.write_all(told.as_bytes())?)
        })
    }
}
