//! A timeline for the terminal: a line for each row, so that a story fits a screen.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use foldhash::HashMap;
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::entry::{Entry, Tone};
use crate::case::FileId;
use crate::query::View;
use crate::query::files::short_source;
use crate::time::{Span, Time};
use crate::wording::{count, printable, shorten};

/// A file with a longer name is cited by a number, and named below.
const LONGEST_INLINE_NAME: usize = 24;
const LONGEST_SOURCE: usize = 18;
const LEAST_ROOM: usize = 50;

pub struct Page {
    pub width: usize,
    pub colour: bool,
}

/// The names of the cited files.
#[derive(Default)]
struct Legend {
    marks: HashMap<FileId, String>,
    long_names: Vec<String>,
}

impl Legend {
    fn cite(&mut self, view: &View, row: &Entry) -> String {
        let Some(place) = row.step.evidence.first() else { return String::new() };
        let mark = self.marks.entry(place.file).or_insert_with(|| match view.short_name(place.file) {
            name if name.len() <= LONGEST_INLINE_NAME => name,
            name => {
                self.long_names.push(name);
                format!("[{}]", self.long_names.len())
            }
        });
        format!("{mark}:{}", place.line)
    }
}

/// `x16 in 4m45s`, or `+3 more` where the row holds other messages too.
fn folded(row: &Entry) -> String {
    let length = Some(row.end() - row.step.at).filter(|length| *length >= Span::seconds(1));
    let during = length.map(|length| format!(" in {length}")).unwrap_or_default();
    match (row.others, row.step.count) {
        (0, ..=1) => String::new(),
        (0, times) => format!(" (x{times}{during})"),
        (_, lines) => format!(" (+{} more{during})", lines.saturating_sub(1)),
    }
}

impl Page {
    pub(super) fn render(
        &self,
        view: &View,
        title: &str,
        anchor: Time,
        rows: &[Entry],
        silences: &[(Time, Time)],
        all: bool,
    ) -> String {
        let style = |style: Style| if self.colour { style } else { Style::new() };
        let (bold, dim) = (style(Style::new().bold()), style(Style::new().dimmed()));
        let mut legend = Legend::default();
        let cells = |row: &Entry| {
            let source = printable(&shorten(short_source(&row.step.source), LONGEST_SOURCE)).into_owned();
            [(row.step.at - anchor).offset_label(), source, legend.cite(view, row)]
        };
        let cells = rows.iter().map(cells).collect_vec();
        let [offsets, sources, citations] =
            [0, 1, 2].map(|column| cells.iter().map(|row| row[column].width()).max().unwrap_or(0));
        let lead = offsets + sources + "  00:00:00    ".len();
        let room = self.width.saturating_sub(lead + citations + 2).max(LEAST_ROOM);

        let zone = view.format(anchor, "%Z");
        let mut text =
            format!("{bold}{}{bold:#}\n{dim}T = {} {zone}{dim:#}\n\n", printable(title), view.date_and_time(anchor));
        let (mut day, mut silences) = (view.date(anchor), silences.iter().peekable());
        for (row, [offset, source, citation]) in rows.iter().zip(cells) {
            while let Some((start, end)) = silences.next_if(|(_, end)| *end <= row.step.at) {
                let _ = writeln!(text, "{:lead$}{dim}… {} of silence{dim:#}", "", *end - *start);
            }
            if day != view.date(row.step.at) {
                day = view.date(row.step.at);
                let _ = writeln!(text, "{bold}{day}{bold:#}");
            }
            let (words, folded) = (printable(&row.step.text), folded(row));
            let fits = all || words.width() + folded.len() <= room;
            let words =
                if fits { words.as_ref().into() } else { shorten(&words, room.saturating_sub(folded.len() + 1)) };
            let gap = room.saturating_sub(words.width() + folded.len()) + 2;
            let tone = style(match row.tone {
                Tone::Routine => Style::new(),
                Tone::Trouble => AnsiColor::Yellow.on_default(),
                Tone::Known => Style::new().bold(),
            });
            let clock = view.format(row.step.at, "%T");
            let _ = writeln!(
                text,
                "{offset:offsets$}  {dim}{clock}  {source:sources$}{dim:#}  {tone}{words}{tone:#}{folded}{:gap$}{dim}{citation}{dim:#}",
                ""
            );
        }
        let lines: usize = rows.iter().map(|row| row.step.count).sum();
        let unfold = (!all && lines > rows.len())
            .then(|| format!("{} in {}; --all shows each in full.", count(lines, "record"), count(rows.len(), "row")));
        let notes =
            (1..).zip(&legend.long_names).map(|(number, name)| format!("[{number}] {name}")).chain(unfold).join("\n");
        if notes.is_empty() { text } else { format!("{text}\n{dim}{notes}{dim:#}\n") }
    }
}
