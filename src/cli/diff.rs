use std::fs::{File, Permissions};
use std::io::{self, BufReader};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::redact_args::{RedactArgs, Screen};
use super::rule_args::RuleArgs;
use super::{Global, Outcome, output};
use crate::fleet::diff::{self, Diff, Side, render};
use crate::fleet::folder::{MANIFEST, RECORD, REPORT};
use crate::fleet::stored;
use crate::report;
use crate::report::DocumentFormat as Format;
use crate::rules::{RuleSet, Scope};
use std::sync::Arc;

/// Compare two cases: did the fix work, or what differs from the good cluster?
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mustread diff before.tar.gz after.tar.gz
  mustread diff good-cluster/ bad-cluster/ --all --out diff.md
  mustread diff monday.json must-gather.tar.gz -o json")]
pub struct Args {
    /// An archive, a folder, a saved JSON report or a batch's case folder; - is standard input
    before: PathBuf,
    /// The same
    after: PathBuf,
    /// The format on standard output
    #[arg(short, long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Format,
    /// Also write the comparison to a file: .md, .json or .txt. Can be repeated
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,
    /// List every change, not the first 20 of each section
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    redaction: RedactArgs,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let file_formats = self.out.iter().map(|path| format_of(path)).collect::<Result<Vec<_>>>()?;
        output::spare_inputs(&self.out, [&self.before, &self.after])?;
        let rules = self.rules.load(global)?;
        let (before, after) = (open(&self.before, global, &rules)?, open(&self.after, global, &rules)?);
        let diff = diff::compare(&before, &after);
        before.case.iter().chain(&after.case).try_for_each(|case| case.check())?;
        let screen = self.screen([&before, &after])?;
        let render = |format| {
            let rendered = self.render(&diff, format)?;
            screen.as_ref().map_or(Ok(rendered.clone()), |screen| screen.pass(rendered.as_bytes()))
        };
        for (path, format) in self.out.iter().zip(file_formats) {
            output::write_file(path, render(format)?.as_bytes())?;
        }
        output::print(&render(self.output)?).map(|()| Outcome::Done)
    }

    fn screen(&self, sides: [&Side; 2]) -> Result<Option<Screen>> {
        let cases: Vec<_> = sides.iter().filter_map(|side| side.case.as_ref()).collect();
        let redactor = self.redaction.redactor(|redaction, map| {
            cases.iter().for_each(|case| redaction.learn(case, map));
            for side in sides {
                redaction.learn_report(&side.report, map);
                report::redact::add_input(map, &side.name);
            }
        })?;
        redactor.map(|redactor| Screen::new(&cases, Some(redactor))).transpose()
    }

    fn render(&self, diff: &Diff, format: Format) -> Result<String> {
        Ok(match format {
            Format::Text => render::text(diff, self.all),
            Format::Json => serde_json::to_string_pretty(diff)? + "\n",
            Format::Markdown => render::markdown(diff, self.all),
        })
    }
}

fn format_of(path: &Path) -> Result<Format> {
    Ok(match report::Format::of_path(path) {
        Ok(report::Format::Text) => Format::Text,
        Ok(report::Format::Json) => Format::Json,
        Ok(report::Format::Markdown) => Format::Markdown,
        _ => bail!("{}: the extension names no format of diff; use .md, .json or .txt", path.display()),
    })
}

fn open(given: &Path, global: &Global, rules: &Arc<RuleSet>) -> Result<Side> {
    let name = given.to_string_lossy().into_owned();
    ensure!(!given.join(MANIFEST).exists(), "{name}: is a whole batch; give the folder of one case in it");
    let spool = spool(given).with_context(|| format!("{name}: cannot be read"))?;
    let path = match &spool {
        Some(folder) => folder.path().join(SPOOLED),
        None if given.join(RECORD).exists() => given.join(REPORT),
        None => given.to_owned(),
    };
    if is_saved_report(&path) {
        return Ok(Side { name, report: stored::load_report(&path)?, case: None });
    }
    let global = Global { no_cache: global.no_cache || spool.is_some(), ..global.clone() };
    let investigation = global.open(&[path], rules)?;
    Ok(Side { name, report: investigation.report(&Scope::default()), case: Some(investigation.case) })
}

const SPOOLED: &str = "pipe";

/// A pipe can be read only once, and it takes a reading to tell a report from an archive.
fn spool(path: &Path) -> io::Result<Option<tempfile::TempDir>> {
    let mut pipe: Box<dyn io::Read> = match path.metadata() {
        _ if path == Path::new("-") => Box::new(io::stdin()),
        Ok(metadata) if metadata.file_type().is_fifo() => Box::new(File::open(path)?),
        _ => return Ok(None),
    };
    let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;
    io::copy(&mut pipe, &mut File::create(folder.path().join(SPOOLED))?)?;
    Ok(Some(folder))
}

fn is_saved_report(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| serde_json::from_reader::<_, stored::Version>(BufReader::new(file)).is_ok())
}
