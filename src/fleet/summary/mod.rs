//! What a batch's cases have in common. Reports are read one at a time, and only a row is kept of each.

mod markdown;
mod signature;
mod spreadsheet;

use std::io::Write;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Serialize;

pub use signature::{Role, Signature};

use super::folder::{Folder, HEALTH, RECORD, REPORT};
use super::page;
use super::plan::Shard;
use super::stored::{self, Found, Record};
use crate::health::Answer;
use crate::report::Report;
use crate::report::health::{Health, Upgrade};
use crate::report::model::Finding;
use crate::rules::{Severity, Status};
use crate::time::Time;
use crate::wording::{after, count, list};

pub const INDEX: &str = "index.html";
const MARKDOWN: &str = "summary.md";
const CASES_CSV: &str = "summary.csv";
const SIGNATURES_CSV: &str = "signatures.csv";
const FINDINGS: &str = "findings.ndjson";
pub const FILES: [&str; 5] = [INDEX, MARKDOWN, CASES_CSV, SIGNATURES_CSV, FINDINGS];

pub struct Summary {
    /// By folder.
    pub cases: Vec<Row>,
    /// Root causes, then symptoms, then history, each with the most frequent first.
    pub signatures: Vec<Signature>,
    pub found: Found,
    pub shard: Option<Shard>,
}

#[derive(Default)]
pub struct Row {
    pub name: String,
    pub folder: String,
    pub error: Option<String>,
    pub damaged_files: usize,
    /// What is wrong with the first damaged file.
    pub damage: String,
    /// The flags that chose among its findings.
    pub selection: Option<String>,
    /// Whether it has a fault, even one that those flags leave out.
    pub has_fault: bool,
    pub verdict: String,
    pub cluster: String,
    /// OpenShift's, or else Kubernetes'. Empty if unknown.
    pub version: String,
    pub platform: String,
    pub gathered_at: Option<Time>,
    pub critical: usize,
    pub warning: usize,
    pub info: usize,
    /// Critical and warning findings that are not resolved.
    pub unresolved: usize,
    /// The title of the first finding that is more than history.
    pub headline: String,
    /// Where the batch asked about an update.
    pub upgrade: Option<Upgrade>,
    /// Positions in [`Summary::signatures`].
    pub signatures: Vec<usize>,
}

#[derive(Serialize)]
struct FindingLine<'a> {
    case: &'a str,
    case_folder: &'a str,
    signature: String,
    cluster_version: &'a Option<String>,
    kubernetes_version: &'a Option<String>,
    platform: &'a Option<String>,
    gathered_at: Option<Time>,
    #[serde(flatten)]
    finding: &'a Finding,
}

pub fn write(folder: &Folder, shard: Option<Shard>) -> Result<Summary> {
    let (mut cases, mut tallies, mut found) = (Vec::new(), signature::Tallies::default(), Found::new());
    folder.write(FINDINGS, |out| {
        for name in folder.cases() {
            let record: Record = stored::load(&folder.root().join(name).join(RECORD))?;
            let mut row = Row { name: record.name, folder: name.clone(), error: record.error, ..Row::default() };
            if row.error.is_none() {
                let report = stored::load_report(&folder.root().join(name).join(REPORT))?;
                write_findings(&row, &report, out)?;
                tallies.add(cases.len(), &report.findings);
                row.has_fault = record.found.iter().any(|(severity, _)| *severity > Severity::Info);
                found.extend(record.found);
                row.describe(report);
                if record.files.contains_key(HEALTH) {
                    let path = folder.root().join(name).join(HEALTH);
                    let health = serde_json::from_slice::<Health>(&stored::read(&path)?);
                    row.upgrade = health.with_context(|| format!("{}: is damaged", path.display()))?.upgrade;
                }
            }
            cases.push(row);
        }
        Ok(())
    })?;
    let signatures = tallies.into_signatures(&cases);
    for (position, signature) in signatures.iter().enumerate() {
        signature.cases.iter().for_each(|case| cases[*case].signatures.push(position));
    }
    let summary = Summary { cases, signatures, found, shard };
    folder.write(MARKDOWN, |out| markdown::write(&summary, out))?;
    folder.write(CASES_CSV, |out| spreadsheet::cases(&summary, out))?;
    folder.write(SIGNATURES_CSV, |out| spreadsheet::signatures(&summary, out))?;
    folder.write(INDEX, |out| page::write(&summary, out))?;
    Ok(summary)
}

fn write_findings(row: &Row, report: &Report, out: &mut dyn Write) -> Result<()> {
    for finding in &report.findings {
        let line = FindingLine {
            case: &row.name,
            case_folder: &row.folder,
            signature: signature::name_of(finding),
            cluster_version: &report.cluster.version,
            kubernetes_version: &report.cluster.kubernetes_version,
            platform: &report.cluster.platform,
            gathered_at: report.cluster.gathered_at,
            finding,
        };
        serde_json::to_writer(&mut *out, &line)?;
        writeln!(out)?;
    }
    Ok(())
}

impl Row {
    fn describe(&mut self, Report { cluster, findings, coverage, verdict, selection, .. }: Report) {
        let of = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
        let faults = || findings.iter().filter(|finding| finding.severity > Severity::Info);
        let kubernetes =
            cluster.kubernetes_version.map(|version| format!("Kubernetes {}", version.trim_start_matches('v')));
        self.damaged_files = coverage.damaged.len();
        self.damage =
            coverage.damaged.first().map(|file| format!("{} {}", file.path, file.problem)).unwrap_or_default();
        (self.selection, self.verdict) = (selection, verdict.into_iter().next().unwrap_or_default());
        self.cluster = cluster.name.unwrap_or_default();
        self.version = cluster.version.or(kubernetes).unwrap_or_default();
        self.platform = cluster.platform.unwrap_or_default();
        self.gathered_at = cluster.gathered_at;
        (self.critical, self.warning, self.info) = (of(Severity::Critical), of(Severity::Warning), of(Severity::Info));
        self.unresolved = faults().filter(|finding| finding.status != Status::Resolved).count();
        self.headline = faults().next().map(|finding| finding.title.clone()).unwrap_or_default();
    }

    /// `4.2` for `4.2.0-0.ci-2019-08-06`.
    pub fn minor_version(&self) -> &str {
        self.version.match_indices('.').nth(1).map_or(&self.version, |(end, _)| &self.version[..end])
    }

    /// `analysed`, `damaged` or `failed`.
    pub fn result(&self) -> &'static str {
        match (&self.error, self.damaged_files) {
            (Some(_), _) => "failed",
            (None, 0) => "analysed",
            (None, _) => "damaged",
        }
    }

    /// `go`, or `no-go: pool-paused`. Empty if it was not asked.
    pub fn readiness(&self) -> String {
        self.upgrade.iter().map(|it| format!("{}{}", it.result, after(": ", it.because.join(", ")))).collect()
    }

    /// The one line that stands for the case.
    pub fn gist(&self) -> String {
        let flags = self.selection.as_deref().unwrap_or("--rule or --min-severity");
        match &self.error {
            Some(error) => format!("Failed: {error}"),
            None if !self.headline.is_empty() => self.headline.clone(),
            None if self.has_fault => format!("It has faults, which {flags} leaves out"),
            None => self.verdict.trim_end_matches('.').to_owned(),
        }
    }

    /// `3 files; the first: a.log is cut short`
    pub fn damage(&self) -> Option<String> {
        match self.damaged_files {
            0 => None,
            1 => Some(self.damage.clone()),
            files => Some(format!("{}; the first: {}", count(files, "file"), self.damage)),
        }
    }

    /// The words by which the page's filter knows it.
    pub fn tags(&self) -> String {
        let is_quiet = !self.has_fault && self.result() == "analysed";
        let tags = [
            ("fault", self.has_fault),
            ("unresolved", self.unresolved > 0),
            ("quiet", is_quiet),
            (self.result(), true),
        ];
        tags.iter().filter(|(_, holds)| *holds).map(|(tag, _)| tag).join(" ")
    }
}

impl Summary {
    /// `Update to 4.19`, if the batch asked about one.
    pub fn update(&self) -> Option<String> {
        let targets = self.cases.iter().filter_map(|case| Some(&case.upgrade.as_ref()?.to)).unique().join(" or ");
        (!targets.is_empty()).then(|| format!("Update to {targets}"))
    }

    /// ` Update to 4.19: 3 go and 1 no-go.`, or nothing.
    fn answers(&self) -> String {
        let with = |answer| {
            self.cases.iter().filter(|case| case.upgrade.as_ref().is_some_and(|it| it.result == answer)).count()
        };
        let tallies = [Answer::Go, Answer::NoGo, Answer::Unknown].map(|answer| (with(answer), answer));
        let tallies =
            tallies.iter().filter(|(number, _)| *number > 0).map(|(number, answer)| format!("{number} {answer}"));
        self.update().map(|update| format!(" {update}: {}.", list(tallies, 3))).unwrap_or_default()
    }

    pub fn signatures_of(&self, role: Role) -> impl Iterator<Item = &Signature> {
        self.signatures.iter().filter(move |signature| signature.role == role)
    }

    pub fn failed(&self) -> impl Iterator<Item = &Row> {
        self.cases.iter().filter(|case| case.error.is_some())
    }

    /// `200 cases: 197 analysed and 3 failed. Faults were found in 31, and are unresolved in 12.`
    pub fn totals(&self) -> String {
        let number = |test: &dyn Fn(&Row) -> bool| self.cases.iter().filter(|case| test(case)).count();
        let results = [("analysed", "analysed"), ("damaged", "analysed in part"), ("failed", "failed")]
            .map(|(result, words)| (number(&|case| case.result() == result), words));
        let results =
            results.iter().filter(|(number, _)| *number > 0).map(|(number, words)| format!("{number} {words}"));
        let shard = self.shard.map(|shard| format!(" in shard {shard}")).unwrap_or_default();
        if self.cases.is_empty() {
            return format!("No cases{shard}.");
        }
        let selections = self.cases.iter().filter_map(|case| case.selection.as_ref()).unique().join(" or ");
        let counted = if selections.is_empty() {
            selections
        } else {
            format!(" Only findings that pass {selections} are counted.")
        };
        format!(
            "{}{shard}: {}. Faults were found in {}, and are unresolved in {}.{}{counted}",
            count(self.cases.len(), "case"),
            list(results, 3),
            number(&|case| case.critical + case.warning > 0),
            number(&|case| case.unresolved > 0),
            self.answers(),
        )
    }
}
