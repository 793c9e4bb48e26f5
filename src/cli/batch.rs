use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::{ProgressBar, ProgressStyle};

use super::conclusion::Conclusion;
use super::report_args::ReportArgs;
use super::rule_args::RuleArgs;
use super::{Global, Outcome, output};
use crate::archive::{self, Input};
use crate::cluster::release::Release;
use crate::fleet::batch::{Analysis, Batch, Ended, cause_of};
use crate::fleet::folder::{Files, HEALTH, REPORT};
use crate::fleet::plan::{Plan, Planned, Shard};
use crate::investigation::Investigation;
use crate::report::health::Health;
use crate::report::{Format, Options};
use crate::rules::{RuleSet, Scope};
use crate::wording::{count, printable};
use std::sync::Arc;

const REPORTS: [(&str, Format); 3] =
    [(REPORT, Format::Json), ("report.md", Format::Markdown), ("report.html", Format::Html)];
const READINESS: [(&str, Format); 3] =
    [(HEALTH, Format::Json), ("health.md", Format::Markdown), ("health.html", Format::Html)];

/// Analyse many cases, and count what they have in common
#[derive(clap::Args)]
#[command(after_help = "\
Run the same command again to resume. Cases that have not changed are not redone.

Examples:
  mustread batch uploads/*.tar.gz --out results
  mustread batch runs/* --out results --fail-on warning --fail-on-resolved
  find /ci -name must-gather.tar.gz | mustread batch --list - --out results
  mustread batch --list cases.txt --shard 0/3 --out shards/0")]
pub struct Args {
    /// A case each: an archive, or a folder with an archive and its test logs
    #[arg(value_name = "PATH", required_unless_present = "list")]
    paths: Vec<PathBuf>,
    /// Read more paths from a file, one a line; - is standard input
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    /// The folder for the summary and the reports
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Do only part I of N, counted from 0; `merge` joins the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Start no further case while the running ones are expected to need this much
    #[arg(long, value_name = "SIZE", default_value = "2GiB")]
    memory: ByteSize,
    /// Keep each case's index in the cache, for look-ups afterwards
    #[arg(long)]
    keep_index: bool,
    /// Print each case's folder and path, and do nothing else
    #[arg(long)]
    dry_run: bool,
    /// Also say for each case whether it is ready for this OpenShift release, as `health` does
    #[arg(long, value_name = "VERSION")]
    upgrade_to: Option<Release>,
    #[command(flatten)]
    conclusion: Conclusion,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    rules: RuleArgs,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let plan = Plan::new(self.all_paths()?, self.shard, self.report.redaction.is_on());
        if self.dry_run {
            let line = |case: &Planned| format!("{}\t{}\n", case.folder, printable(&case.path.to_string_lossy()));
            return output::print(&plan.cases.iter().map(line).collect::<String>()).map(|()| Outcome::Done);
        }
        if let Some(map) = &self.report.redaction.redact_map {
            let is_inside = std::path::absolute(map)?.starts_with(std::path::absolute(&self.out)?);
            ensure!(!is_inside, "{}: would give the pseudonyms away; keep it outside --out", map.display());
        }
        let rules = self.rules.load(global)?;
        self.report.selection.check(&rules)?;
        let global = Global { no_cache: global.no_cache || !self.keep_index, ..global.clone() };
        let (bar, unchanged) = (progress_bar(&global, plan.cases.len())?, AtomicUsize::new(0));
        let warn = |warning: &str| bar.suspend(|| global.warn(warning));
        let progress = |case: &Planned, ended: Ended| {
            match ended {
                Ended::Analysed => {}
                Ended::Unchanged => bar.set_message(format!(", {} unchanged", unchanged.fetch_add(1, Relaxed) + 1)),
                Ended::Failed(error) => warn(&format!("{}: {}", case.path.display(), cause_of(error, &case.path))),
            }
            bar.inc(1);
        };
        let batch = Batch {
            plan: &plan,
            out: &self.out,
            settings: &format!(
                "{:?}",
                (rules.fingerprint(), &self.report, global.limits, &global.test_timezone, &self.upgrade_to)
            ),
            memory: self.memory.as_u64(),
            // A map that is lost can only be made again along with the reports.
            redoes_all: self.report.redaction.redact_map.as_ref().is_some_and(|map| !map.exists()),
            analyse: &|case, inputs| self.analyse(case, inputs, &global, &rules, &warn),
            progress: &progress,
            warn: &warn,
        };
        let summary = batch.run();
        bar.finish_and_clear();
        if !global.quiet && unchanged.load(Relaxed) > 0 {
            output::complain("note", &format!("{} unchanged and not redone", count(unchanged.load(Relaxed), "case")));
        }
        self.conclusion.tell(&summary?, &self.out)
    }

    fn all_paths(&self) -> Result<Vec<PathBuf>> {
        let (lists, mut paths): (Vec<_>, Vec<_>) = self.paths.iter().cloned().partition(|path| path == Path::new("-"));
        for list in lists.iter().chain(&self.list) {
            let text = read_list(list).with_context(|| format!("{}: the list cannot be read", list.display()))?;
            ensure!(!text.contains(&0), "{}: is no list of paths; give one path a line", list.display());
            let lines = text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
            paths.extend(lines.filter(|line| !line.is_empty()).map(|line| OsStr::from_bytes(line).into()));
        }
        // `batch * --out results` matches its own folder the second time.
        let out = std::path::absolute(&self.out)?;
        paths.retain(|path| !std::path::absolute(path).is_ok_and(|path| path == out));
        // The first part of a split upload stands for them all.
        paths.retain(|path| !archive::is_later_part(path));
        ensure!(!paths.is_empty(), "there is no case; give archives or folders, or a --list that names some");
        Ok(paths)
    }

    fn analyse(
        &self,
        planned: &Planned,
        inputs: &[Input],
        global: &Global,
        rules: &Arc<RuleSet>,
        warn: &(dyn Fn(&str) + Sync),
    ) -> Result<Analysis> {
        let investigation = Investigation::open(inputs, rules, &global.opening(&|_| {}, warn))?;
        let (case, report) = (&investigation.case, investigation.report(&Scope::default()));
        if !report.coverage.damaged.is_empty() {
            let files = count(report.coverage.damaged.len(), "file");
            warn(&format!("{}: is damaged ({files}); its report says where", planned.path.display()));
        }
        let found = report.findings.iter().map(|finding| (finding.severity, finding.status)).collect();
        let mut prepared = self.report.prepare(&investigation, report)?;
        prepared.options.is_in_batch = true;
        let render = |(name, format): (&str, _)| Ok((name.to_owned(), prepared.render_for_file(format)?.into_bytes()));
        let mut files = REPORTS.into_iter().map(render).collect::<Result<Files>>()?;
        if self.upgrade_to.is_some() {
            let health = prepared.redact(Health::of(case, None, self.upgrade_to.clone(), false))?;
            for (name, format) in READINESS {
                files.push((name.to_owned(), health.render(format, &Options::default())?.into_bytes()));
            }
        }
        case.check().map(|()| Analysis { files, found })
    }
}

fn read_list(list: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if list == Path::new("-") { Box::new(io::stdin()) } else { Box::new(std::fs::File::open(list)?) };
    let (mut decoded, mut text) = (DecodeReaderBytesBuilder::new().strip_bom(true).build(source), Vec::new());
    decoded.read_to_end(&mut text).map(|_| text)
}

/// It shows only on a terminal.
fn progress_bar(global: &Global, cases: usize) -> Result<ProgressBar> {
    let bar = if global.quiet { ProgressBar::hidden() } else { ProgressBar::new(cases as u64) };
    bar.set_style(ProgressStyle::with_template("Analysing {wide_bar} {pos}/{len} cases{msg}, {eta} left")?);
    bar.tick();
    Ok(bar)
}
