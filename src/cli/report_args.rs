//! The flags that shape a report, shared by `analyze` and `batch`.

use anyhow::{Result, bail};
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::redact_args::{RedactArgs, Redactor};
use crate::case::Case;
use crate::investigation::Investigation;
use crate::report::redact::{Map, Redaction};
use crate::report::{self, Audience, Format, Options, Report, Secrets};
use crate::rules::{RuleSet, Severity, Status};

/// Longer lines are hard to read, however wide the terminal.
const WIDEST_TEXT: usize = 140;

/// For text on standard output.
pub fn text_width() -> usize {
    let terminal = terminal_size::terminal_size_of(std::io::stdout());
    terminal.map_or(Options::default().width, |(width, _)| usize::from(width.0).min(WIDEST_TEXT))
}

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
pub struct Selection {
    /// Keep the findings of this severity or worse
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    min_severity: Option<Severity>,
    /// Keep the findings of this rule, and tell them in full. Can be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    rule: Vec<String>,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ReportArgs {
    #[command(flatten)]
    pub selection: Selection,
    /// Cut text and Markdown to about 40 lines, for a case comment
    #[arg(long)]
    brief: bool,
    /// Tell every finding in full, with all its steps, evidence and objects
    #[arg(long, conflicts_with = "brief")]
    all: bool,
    /// Who is going to read it
    #[arg(long, value_name = "READER", default_value = "engineer", ignore_case = true)]
    audience: Audience,
    /// Keep people's names in the customer's copy
    #[arg(long)]
    name_people: bool,
    #[command(flatten)]
    pub redaction: RedactArgs,
}

/// A report that is narrowed and redacted as the flags ask.
pub struct Prepared<'a> {
    pub report: Report,
    investigation: &'a Investigation,
    pub options: Options,
    redacted: Option<Redacted>,
}

struct Redacted {
    redactor: Redactor,
    secrets: Secrets,
    /// The page looks up its citations by their real paths.
    original: Report,
}

impl Selection {
    /// A misspelt rule would give an empty report, which reads as good news.
    pub fn check(&self, rules: &RuleSet) -> Result<()> {
        match self.rule.iter().find(|name| !rules.rules.contains_key(*name)) {
            Some(name) => bail!("--rule {name}: no rule of this name is turned on; `mustread rules` lists them"),
            None => Ok(()),
        }
    }

    pub fn narrow(&self, case: &Case, report: &mut Report) {
        let severity =
            self.min_severity.filter(|least| *least > Severity::Info).map(|least| format!("--min-severity {least}"));
        let flags = severity.into_iter().chain(self.rule.iter().map(|rule| format!("--rule {rule}"))).join(" ");
        if !flags.is_empty() {
            report::narrow(case, report, &flags, |finding| {
                self.min_severity.is_none_or(|least| finding.severity >= least)
                    && (self.rule.is_empty() || self.rule.contains(&finding.rule))
            });
        }
    }
}

impl ReportArgs {
    pub fn prepare<'a>(&self, investigation: &'a Investigation, mut report: Report) -> Result<Prepared<'a>> {
        let case = &investigation.case;
        self.selection.narrow(case, &mut report);
        let options = Options {
            is_brief: self.brief,
            is_unfolded: self.all || !self.selection.rule.is_empty(),
            is_whole: self.all,
            audience: self.audience,
            ..Options::default()
        };
        let learn = |redaction: &mut Redaction, map: &mut Map| {
            redaction.learn(case, map);
            redaction.learn_report(&report, map);
        };
        let hides_people = self.audience == Audience::Customer && !self.name_people;
        let redactor = match self.redaction.redactor(learn)? {
            Some(redactor) => redactor,
            None if hides_people => Redactor::new(None, |map| Redaction::of_people(case, map))?,
            None => return Ok(Prepared { report, investigation, options, redacted: None }),
        };
        let (original, secrets) = (report, Secrets::of(&[case])?);
        let mut report = redactor.apply(&secrets.mask_data(&original))?;
        let hidden = if self.redaction.is_on() { "names and addresses" } else { "people's names" };
        report.notes.push(format!("Redacted: {hidden} are pseudonyms, in paths and commands too."));
        Ok(Prepared { report, investigation, options, redacted: Some(Redacted { redactor, secrets, original }) })
    }
}

impl Prepared<'_> {
    /// For standard output. Text has colour codes, which the writer removes unless the terminal wants them.
    pub fn render(&self, format: Format) -> Result<String> {
        self.render_with(format, Options { width: text_width(), has_colour: true, ..self.options })
    }

    /// Without colour, and the same whatever the terminal.
    pub fn render_for_file(&self, format: Format) -> Result<String> {
        self.render_with(format, self.options)
    }

    fn render_with(&self, format: Format, options: Options) -> Result<String> {
        let original = self.redacted.as_ref().map_or(&self.report, |redacted| &redacted.original);
        format.render(&self.report, &options, || self.redact(self.investigation.exhibits(original)))
    }

    /// Anything else that goes out with the report, such as the case's name, under the same pseudonyms.
    pub fn redact<T: Serialize + DeserializeOwned>(&self, data: T) -> Result<T> {
        match &self.redacted {
            Some(redacted) => redacted.redactor.apply(&redacted.secrets.mask_data(&data)),
            None => Ok(data),
        }
    }
}
