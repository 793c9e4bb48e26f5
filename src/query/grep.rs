//! `grep`: the lines of any file that match a pattern.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use regex::bytes::{Regex, RegexBuilder};
use serde_json::json;

use super::files::{Filter, whole_name};
use super::lines::{self, LineClock};
use super::order::{Row, read_by_time};
use super::search::{self, Part};
use super::{Miss, View, machine_config};
use crate::case::{FileId, Place};
use crate::rules::Window;
use crate::wording::{count, list};

const MOST_NAMED: usize = 5;
const MATCH: Style = AnsiColor::Red.on_default().bold();
const PLACE: Style = AnsiColor::Magenta.on_default();

pub struct Pattern {
    regex: Regex,
    is_inverted: bool,
}

#[derive(Clone, Copy)]
pub struct Syntax {
    pub fixed: bool,
    pub ignore_case: bool,
    pub whole_words: bool,
    pub invert: bool,
}

impl Pattern {
    pub fn new(patterns: &[String], syntax: Syntax) -> Result<Pattern> {
        let as_regex = |pattern: &String| if syntax.fixed { regex::escape(pattern) } else { format!("(?:{pattern})") };
        let any = patterns.iter().map(as_regex).join("|");
        let any =
            if syntax.whole_words { format!(r"(?-u:\b{{start-half}})(?:{any})(?-u:\b{{end-half}})") } else { any };
        let built = RegexBuilder::new(&any).case_insensitive(syntax.ignore_case).multi_line(true).crlf(true).build();
        let regex = built.map_err(|error| {
            let error = error.to_string();
            let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            anyhow!("{}: is no regular expression ({reason}); use -F to search for the text itself", patterns.join(" "))
        })?;
        Ok(Pattern { regex, is_inverted: syntax.invert })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Report {
    /// Matching lines by file, with this many lines before and after each.
    Lines(u32, u32),
    ByTime,
    Counts,
    Files,
}

pub struct Grep {
    pub pattern: Pattern,
    pub filter: Filter,
    pub report: Report,
    pub json: bool,
    pub whole_paths: bool,
    pub full_lines: bool,
    pub colour: bool,
}

impl Grep {
    pub fn run(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let (case, pattern) = (view.case, &self.pattern);
        let files = self.filter.files(view);
        let parts = search::parts(case, files.iter().copied(), view.window);
        let is_plain_search = !pattern.is_inverted && view.window.is_open();
        let decoded = if is_plain_search { machine_config::lines_matching(case, &pattern.regex) } else { Vec::new() };
        let may_be_encoded = |text: &[u8]| !decoded.is_empty() && memchr::memmem::find(text, b"data:").is_some();
        let may_match = |text: &[u8]| pattern.is_inverted || pattern.regex.is_match(text) || may_be_encoded(text);
        let read = |part: &Part, text: &[u8]| {
            // A document is one piece.
            let inside = decoded.iter().filter(|(place, _)| place.file == part.file);
            let inside = inside.map(|(place, line)| Row { at: None, place: *place, content: line.clone() });
            self.matches(view, part, text)
                .into_iter()
                .merge_by(inside, |a, b| a.place.line <= b.place.line)
                .collect_vec()
        };
        let mut printer = Printer { grep: self, view, out, file: None, next_line: 0, context_until: 0, matches: 0 };
        match self.report {
            Report::ByTime => read_by_time(case, parts, may_match, read, |row| printer.take(row))?,
            _ => search::read_in_order(case, &parts, may_match, read, |_, rows| {
                rows.into_iter().try_for_each(|row| printer.take(row))
            })?,
        }
        self.note_undated(view, &files)?;
        if printer.file.is_none() {
            bail!(Miss(format!("no line of {} matches{}", count(files.len(), "file"), view.during())));
        }
        printer.finish_file()
    }

    /// Names the files that match but have no times, and so lie in no period.
    fn note_undated(&self, view: &View, files: &[FileId]) -> Result<()> {
        let is_undated = |file: &FileId| view.case.member(*file).pieces.iter().all(|piece| !piece.first.is_some());
        let undated = files.iter().copied().filter(|file| !view.window.is_open() && is_undated(file));
        let (parts, mut matching) = (search::parts(view.case, undated, Window::default()), Vec::new());
        let may_match = |text: &[u8]| self.pattern.is_inverted || self.pattern.regex.is_match(text);
        search::read_in_order(
            view.case,
            &parts,
            may_match,
            |part, _| part.file,
            |_, file| {
                matching.push(file);
                Ok(())
            },
        )?;
        matching.dedup();
        if !matching.is_empty() {
            let names = list(matching.iter().map(|file| view.short_name(*file)), MOST_NAMED);
            (view.note)(&format!(
                "the period leaves out matches in {} without times: {names}",
                count(matching.len(), "file")
            ));
        }
        Ok(())
    }

    fn matches(&self, view: &View, part: &Part, text: &[u8]) -> Vec<Row<String>> {
        let Pattern { regex, is_inverted, .. } = &self.pattern;
        let find = |from| if *is_inverted { Some(from..text.len()) } else { Some(regex.find_at(text, from)?.range()) };
        let needs_time = self.json || self.report == Report::ByTime || !view.window.is_open();
        let needs_text = !matches!(self.report, Report::Counts | Report::Files);
        let mut clock = LineClock::new(view.case, part, text);
        let matching = lines::candidates(part, text, find).filter(|line| regex.is_match(line.text) != *is_inverted);
        let rows = matching.filter_map(|line| {
            let at = needs_time.then(|| clock.at(line)).flatten();
            let content = || if needs_text { view.case.plain_text(part.file, line.text) } else { String::new() };
            view.includes(at).then(|| Row { at, place: line.place, content: content() })
        });
        rows.take(if self.report == Report::Files { 1 } else { usize::MAX }).collect()
    }
}

struct Printer<'a, 'case> {
    grep: &'a Grep,
    view: &'a View<'case>,
    out: &'a mut dyn Write,
    /// The file of the last match, and its name.
    file: Option<(FileId, String)>,
    next_line: u32,
    context_until: u32,
    matches: usize,
}

impl Printer<'_, '_> {
    fn take(&mut self, row: Row<String>) -> Result<()> {
        let Place { file, line, .. } = row.place;
        let is_first = self.file.is_none();
        if self.file.as_ref().is_none_or(|(last, _)| *last != file) {
            self.finish_file()?;
            let name = if self.grep.whole_paths { whole_name(self.view, file) } else { self.view.short_name(file) };
            (self.file, self.next_line, self.context_until, self.matches) = (Some((file, name)), 0, 0, 0);
        }
        self.matches += 1;
        match self.grep.report {
            Report::Counts | Report::Files => return Ok(()),
            Report::ByTime if !self.grep.json => write!(self.out, "{}  ", self.view.precise(row.at))?,
            Report::ByTime | Report::Lines(0, 0) => {}
            Report::Lines(before, after) => {
                self.context(self.next_line, self.context_until.min(line - 1))?;
                let from = line.saturating_sub(before).max(1).max(self.next_line);
                if from > self.next_line && !is_first && !self.grep.json {
                    writeln!(self.out, "--")?;
                }
                self.context(from, line - 1)?;
                (self.next_line, self.context_until) = (line.saturating_add(1), line.saturating_add(after));
            }
        }
        self.write(&row, true)
    }

    fn context(&mut self, first: u32, last: u32) -> Result<()> {
        let Some(&(file, _)) = self.file.as_ref().filter(|_| (1..=last).contains(&first)) else { return Ok(()) };
        let (case, mut written) = (self.view.case, Ok(()));
        case.each_line(file, first, |line, text| {
            let row = Row { at: None, place: Place { file, line, column: 0 }, content: case.plain_text(file, text) };
            written = self.write(&row, false);
            self.next_line = line.saturating_add(1);
            written.is_ok() && line < last
        });
        written
    }

    fn write(&mut self, row: &Row<String>, is_match: bool) -> Result<()> {
        if self.grep.json {
            return self.view.write_json(self.out, row.at, row.place, json!({"text": row.content, "match": is_match}));
        }
        let (name, line) = (self.file.as_ref().map_or("", |(_, name)| name), row.place.line);
        let focus = self.grep.pattern.regex.find(row.content.as_bytes()).map_or(0, |found| found.start());
        let (mark, text) = (if is_match { ':' } else { '-' }, lines::fitted(&row.content, focus, self.grep.full_lines));
        if !self.grep.colour {
            return Ok(writeln!(self.out, "{name}{mark}{line}{mark}{text}")?);
        }
        let marked = self.grep.pattern.regex.replace_all(text.as_bytes(), format!("{MATCH}${{0}}{MATCH:#}").as_bytes());
        Ok(writeln!(self.out, "{PLACE}{name}{mark}{line}{PLACE:#}{mark}{}", String::from_utf8_lossy(&marked))?)
    }

    fn finish_file(&mut self) -> Result<()> {
        let Some((file, name)) = &self.file else { return Ok(()) };
        let (input, path) = (&self.view.case.index_of(*file).input, &self.view.case.member(*file).path);
        match (self.grep.report, self.grep.json) {
            (Report::Counts, true) => {
                writeln!(self.out, "{}", json!({"input": input, "path": path, "count": self.matches}))?
            }
            (Report::Files, true) => writeln!(self.out, "{}", json!({"input": input, "path": path}))?,
            (Report::Counts, false) => writeln!(self.out, "{name}:{}", self.matches)?,
            (Report::Files, false) => writeln!(self.out, "{name}")?,
            _ => self.context(self.next_line, self.context_until)?,
        }
        Ok(())
    }
}
