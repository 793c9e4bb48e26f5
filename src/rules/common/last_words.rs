//! The line of a log that says why its writer ended, in whatever language that was written.

use crate::case::text::TextLine;
use crate::layout::{Format, Run};
use crate::parse::klog;
use crate::parse::record::{self, Level};
use crate::rules::prelude::*;

/// A stack trace can put hundreds of lines below the error.
const SEARCHED_LINES: usize = 2000;
/// These count only lines that say something, and no stack frames. An error further from the end did not end the run.
const FATAL_WITHIN: usize = 80;
const THROWN_WITHIN: usize = 16;
const ERROR_WITHIN: usize = 8;

pub struct LastWords {
    /// Without the logger's header, and not cut.
    pub text: String,
    /// The last lines that say something. An outer error there often names the server that the innermost one does not.
    pub context: String,
    /// False if no line near the end complains, so that this is merely the last.
    pub is_error: bool,
    pub is_last: bool,
    pub at: Option<Time>,
    pub place: Place,
    /// Of the second line, where the error has two.
    pub continued: Option<Place>,
    pub run: Run,
}

impl LastWords {
    /// Of the run of a container that ended last.
    pub fn of(case: &Case, container: Container) -> Option<LastWords> {
        // While a container waits, its current log is that of the run that ended.
        let current = container.running_since().is_none().then_some(Run::Current);
        let mut runs = [current, Some(Run::Previous)];
        // If it has ended and not yet been held back, the previous log is of the run before.
        if !container.status.get("state.terminated").exists() {
            runs.reverse();
        }
        let (namespace, pod) = (container.pod.namespace(), container.pod.name());
        runs.into_iter().flatten().find_map(|run| LastWords::of_run(case, (namespace, pod, container.name()), run))
    }

    /// Of one log of a container, which is named by its namespace, its pod and itself.
    pub fn of_run(case: &Case, (namespace, pod, container): (&str, &str, &str), run: Run) -> Option<LastWords> {
        let lines = case.container_log(namespace, pod, container, run)?.tail(SEARCHED_LINES);
        Some(LastWords { run, ..LastWords::in_lines(case, lines)? })
    }

    /// Of any log's last lines.
    pub fn in_lines(case: &Case, lines: Vec<TextLine>) -> Option<LastWords> {
        let is = |signature: &str, line: &TextLine| case.read(signature, &line.message).is_some();
        let said = lines.iter().rev().filter(|line| !is("log-unavailable", line) && !is("stack-frame", line));
        let said = said.take(FATAL_WITHIN).collect_vec();
        let latest = |within, test: &dyn Fn(&TextLine) -> bool| said.iter().take(within).position(|line| test(line));
        let fatal = latest(FATAL_WITHIN, &|line| line.level == Level::Fatal || is("run-aborted", line));
        let thrown = latest(THROWN_WITHIN, &|line| is("exception-thrown", line));
        let error = (fatal.into_iter().chain(thrown).min())
            .or_else(|| latest(ERROR_WITHIN, &|line| is("run-lost-lease", line)))
            .or_else(|| latest(ERROR_WITHIN, &|line| line.level == Level::Error || is("run-complained", line)));
        let from_end = error.unwrap_or(0);
        let line = said.get(from_end)?;
        let is_open = line.message.ends_with(':') || (line.level == Level::Fatal && !is("run-aborted", line));
        let next = from_end.checked_sub(1).map(|next| said[next]).filter(|next| is_open && is_bare(case, next));
        Some(LastWords {
            text: [Some(*line), next].into_iter().flatten().map(|line| plain(&line.message)).join(" "),
            context: said.iter().take(THROWN_WITHIN.max(from_end + 1)).rev().map(|line| &line.message).join("\n"),
            is_error: error.is_some(),
            is_last: from_end == usize::from(next.is_some()),
            at: line.at,
            place: line.place,
            continued: next.map(|next| next.place),
            run: Run::Current,
        })
    }

    /// Fit for a sentence. Of a long error it keeps both ends.
    pub fn quoted(&self) -> String {
        abridged(&self.text)
    }

    /// `otherwise` dates a line that has no time.
    pub fn step(&self, source: &str, otherwise: Time) -> Step {
        let step = Step::new("last-words", source, self.at.unwrap_or(otherwise), self.quoted(), self.place);
        self.continued.into_iter().fold(step, Step::citing)
    }
}

/// Whether no logger began a new record with this line.
fn is_bare(case: &Case, line: &TextLine) -> bool {
    let written = case.line(line.place);
    record::peel(written.as_bytes(), Format::Log).payload.trim_ascii() == plain(&line.message).as_bytes()
}

/// A message without the time, level and thread that loggers put before it. Of named fields it keeps the words.
fn plain(message: &str) -> String {
    let fields = regex!(r"^(?:time|ts|level)=").is_match(message).then(|| format!(" {message}"));
    let message = fields.as_deref().unwrap_or(message);
    let header = regex!(
        r"(?x)^(?: Caused\x20by:\s | --->\s | \[?[0-9][0-9:/.,TZe+-]{6,}\]?\s+ | -\s+ | [0-9]+\s---\s | \[[^\]]{1,40}\]:?\s+
            | [\w.$\[\]/]+\s+:\s | (?:INFO|WARN|WARNING|ERROR|FATAL|CRITICAL|PANIC|SEVERE)\s+ )+"
    );
    let words = header.replace(message, "");
    let (start, data) = words.split_once("\t{\"").unwrap_or((&words, ""));
    let data: serde_json::Value = serde_json::from_str(&format!("{{\"{data}")).unwrap_or_default();
    let named = |keys: &[&str]| keys.iter().find_map(|key| klog::value(message, key)).map(Cow::into_owned);
    let what = match start.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        Some((what, _)) if named(&["err", "error"]).is_some() => Some(what.to_owned()),
        _ => fields.as_ref().and_then(|_| named(&["msg", "message"])),
    };
    match (what, data["error"].as_str()) {
        (Some(what), _) => what + &after(": ", named(&["err", "error"]).unwrap_or_default()),
        (None, Some(error)) => format!("{}: {error}", start.rsplit('\t').next().unwrap_or(start)),
        (None, None) => given(&words).unwrap_or(message).to_owned(),
    }
}
