//! `ls` and `show`: the files of a case, and their text.

use std::io::Write;

use anyhow::{Result, bail};
use bytesize::ByteSize;
use itertools::Itertools;
use serde_json::json;

use super::lines::fitted;
use super::miss::suggestion;
use super::{View, table};
use crate::case::FileId;
use crate::index::Member;
use crate::layout::source;
use crate::time::Time;
use crate::wording::{count, list, printable};

/// Picks files by their path and by who wrote them.
#[derive(Default)]
pub struct Filter {
    /// A path holds one of these. `*` stands for any text.
    pub paths: Vec<String>,
    /// Components, containers or units.
    pub sources: Vec<String>,
    pub namespace: Option<String>,
}

const SHORT_SOURCES: [(&str, &str); 3] =
    [("kcm", source::CONTROLLER_MANAGER), ("apiserver", source::API_SERVER), ("scheduler", source::SCHEDULER)];

pub fn short_source(name: &str) -> &str {
    SHORT_SOURCES.iter().find(|(_, long)| *long == name).map_or(name, |(short, _)| short)
}

/// The source that a user means by a short name, a unit or a program.
pub fn source_named(typed: &str) -> &str {
    let name = source::of_program(typed.trim_end_matches(".service"));
    SHORT_SOURCES.iter().find(|(short, _)| *short == name).map_or(name, |(_, long)| long)
}

fn sources_of(member: &Member) -> impl Iterator<Item = &str> {
    let within = member.spans.iter().map(|span| span.source.as_str());
    [&*member.origin.source, &member.origin.container].into_iter().chain(within).filter(|name| !name.is_empty())
}

impl Filter {
    pub fn files(&self, view: &View) -> Vec<FileId> {
        let is_named = |source: &str, typed: &String| source == typed || source == source_named(typed);
        let known = || view.case.files().flat_map(|(_, member)| sources_of(member));
        for unknown in self.sources.iter().filter(|typed| !known().any(|source| is_named(source, typed))) {
            (view.note)(&format!("no {unknown} log was collected{}", suggestion(unknown, known().unique())));
        }
        let holds = |path: &str, pattern: &String| {
            pattern.split('*').try_fold(path, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
        };
        let is_wanted = |member: &Member| {
            (self.paths.is_empty() || self.paths.iter().any(|pattern| holds(&member.path, pattern)))
                && (self.sources.is_empty()
                    || sources_of(member).any(|source| self.sources.iter().any(|typed| is_named(source, typed))))
                && self.namespace.as_ref().is_none_or(|namespace| member.origin.namespace == *namespace)
        };
        // A log within a file counts by itself where that file is not wanted, or where it takes the log's times.
        let is_repeat = |file| {
            view.window.is_open()
                && view.case.whole_file(file) != file
                && is_wanted(view.case.member(view.case.whole_file(file)))
        };
        view.case
            .files()
            .filter(|(file, member)| is_wanted(member) && !is_repeat(*file))
            .map(|(file, _)| file)
            .collect()
    }
}

/// The path as `tar -t` prints it, behind its input where the case has several.
pub fn whole_name(view: &View, file: FileId) -> String {
    let (input, path) = (&view.case.index_of(file).input, &view.case.member(file).path);
    let is_plain = view.case.indexes().len() == 1 || input == path;
    printable(&if is_plain { path.clone() } else { format!("{input}/{path}") }).into_owned()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    Names,
    Long,
    Json,
}

pub fn ls(view: &View, filter: &Filter, listing: Listing, out: &mut dyn Write) -> Result<()> {
    let period = |file: FileId| -> Option<(Time, Time)> {
        let stamps = view.case.member(file).pieces.iter().flat_map(|piece| [piece.first, piece.last]);
        stamps.filter_map(|stamp| view.case.clock.resolve(file, stamp)).minmax().into_option()
    };
    let mut files = filter.files(view).into_iter().map(|file| (file, period(file).unzip())).collect_vec();
    files.retain(|(_, (from, to))| view.window.is_open() || (from.is_some() && view.window.overlaps(*from, *to)));
    if files.is_empty() {
        (view.note)(&format!("no file matches{}", view.during()));
        return Ok(());
    }
    let mut rows = vec![table::row(&["SIZE", "SOURCE", "FROM", "TO", "PATH"])];
    for (file, (from, to)) in files {
        let member = view.case.member(file);
        let source = Some(&*member.origin.source).filter(|source| !source.is_empty());
        match listing {
            Listing::Names => writeln!(out, "{}", whole_name(view, file))?,
            Listing::Long => {
                let [from, to] = [from, to].map(|time| time.map_or("-".to_owned(), |time| view.date_and_time(time)));
                let size = ByteSize(member.size()).to_string();
                rows.push(vec![size, source.unwrap_or("-").to_owned(), from, to, whole_name(view, file)]);
            }
            Listing::Json => {
                let (input, from, to) = (&view.case.index_of(file).input, view.dated(from), view.dated(to));
                let (path, size) = (&member.path, member.size());
                let row = json!({"input": input, "path": path, "size": size, "source": source, "from": from, "to": to});
                writeln!(out, "{row}")?;
            }
        }
    }
    if listing == Listing::Long {
        out.write_all(table::render(rows).as_bytes())?;
    }
    Ok(())
}

/// The file that `PATH`, `PATH:LINE` or `PATH:FIRST-LAST` means, and the lines.
fn locate(view: &View, citation: &str) -> Result<(FileId, Option<(u32, u32)>)> {
    let with_lines = || {
        let (path, lines) = citation.trim_end_matches(':').rsplit_once(':')?;
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        Some((path, Some((first.parse().ok()?, last.parse().ok()?))))
    };
    // A path may itself end in a colon and digits.
    let (path, lines) = with_lines().filter(|_| view.citer().find(citation).is_empty()).unwrap_or((citation, None));
    if lines.is_some_and(|(first, last)| first == 0 || last < first) {
        bail!("{citation}: lines count from 1, and a range goes upwards");
    }
    match view.citer().find(path).as_slice() {
        [file] => Ok((*file, lines)),
        [] => {
            let names = view.case.files().map(|(file, _)| view.short_name(file));
            bail!("{path}: no such file in this case (`mustread ls` lists them){}", suggestion(path, names))
        }
        files => {
            let names = list(files.iter().map(|file| view.short_name(*file)), 5);
            bail!("{path}: fits {}; give more of the path, as in {names}", count(files.len(), "file"))
        }
    }
}

/// A whole file, or the cited lines with `context` lines on each side.
pub fn show(view: &View, citation: &str, context: u32, raw: bool, out: &mut dyn Write) -> Result<()> {
    let (file, cited) = locate(view, citation)?;
    let (case, member) = (view.case, view.case.member(file));
    let mut written = Ok(());
    let Some((first, last)) = cited else {
        if raw {
            let write = |piece| case.index_of(file).with_text(piece, |text| out.write_all(text));
            return Ok(member.pieces.iter().try_for_each(write)?);
        }
        case.each_line(file, 1, |_, line| {
            written = writeln!(out, "{}", printable(&case.plain_text(file, line)));
            written.is_ok()
        });
        return Ok(written?);
    };
    let mut exists = false;
    case.each_line(file, first, |_, _| !std::mem::replace(&mut exists, true));
    if !exists {
        let mut lines = 0;
        case.each_line(file, member.pieces.last().map_or(1, |piece| piece.first_line), |number, _| {
            lines = number as usize;
            true
        });
        bail!("{citation}: the file has only {}", count(lines, "line"));
    }
    writeln!(out, "{}", whole_name(view, file))?;
    let end = last.saturating_add(context);
    let width = end.to_string().len();
    case.each_line(file, first.saturating_sub(context).max(1), |number, line| {
        let mark = if (first..=last).contains(&number) { '>' } else { ' ' };
        written = writeln!(out, "{mark} {number:width$}  {}", fitted(&case.plain_text(file, line), 0, raw));
        written.is_ok() && number < end
    });
    Ok(written?)
}
