//! The indented form that `describe` prints, whatever the kind: labels with values, and lines beneath them.

use crate::parse::document::Tree;

/// Deeper than any real output.
const DEEPEST: usize = 24;

/// A line, and its offset in the text.
pub type Line<'a> = (usize, &'a str);

#[derive(Clone, Default)]
pub struct Entry<'a> {
    /// The offset of `text`.
    pub at: usize,
    /// The line without its indentation.
    pub text: &'a str,
    /// What stands before the colon. Empty if the line has none.
    pub label: &'a str,
    pub value: &'a str,
    pub children: Vec<Entry<'a>>,
}

pub fn is_none(value: &str) -> bool {
    matches!(value, "" | "<none>" | "<unset>" | "<nil>" | "<unknown>" | "<invalid>" | "<pending>")
}

impl<'a> Entry<'a> {
    pub fn of_line((offset, line): Line<'a>) -> Entry<'a> {
        let text = line.trim();
        let ends_label = |(colon, _): &(usize, &str)| text[colon + 1..].chars().next().is_none_or(char::is_whitespace);
        let (label, value) = match text.match_indices(':').find(ends_label) {
            Some((colon, _)) => (&text[..colon], text[colon + 1..].trim()),
            None => ("", text),
        };
        Entry { at: offset + line.len() - line.trim_start().len(), text, label, value, children: Vec::new() }
    }

    /// A table's cell, under its column's name.
    pub fn cell(at: usize, label: &'a str, value: &'a str) -> Entry<'a> {
        Entry { at, text: value, label, value, children: Vec::new() }
    }

    /// The entries with this label. A slash leads to those beneath.
    pub fn all<'e>(&'e self, path: &str) -> Vec<&'e Entry<'a>> {
        path.split('/').fold(vec![self], |found, label| {
            found.into_iter().flat_map(|it| &it.children).filter(|it| it.label.eq_ignore_ascii_case(label)).collect()
        })
    }

    pub fn child(&self, path: &str) -> Option<&Entry<'a>> {
        self.all(path).into_iter().next()
    }

    /// The value of a child. Empty if there is none.
    pub fn of(&self, path: &str) -> &'a str {
        self.child(path).map(|child| child.value).filter(|value| !is_none(value)).unwrap_or_default()
    }

    /// All lines beneath it, in order.
    pub fn lines(&self) -> Vec<Line<'a>> {
        self.children.iter().flat_map(|child| [vec![(child.at, child.text)], child.lines()].concat()).collect()
    }

    /// Its value and the lines that continue it.
    pub fn values(&self) -> Vec<Line<'a>> {
        let own = (self.at + self.text.len() - self.value.len(), self.value);
        [own].into_iter().chain(self.lines()).filter(|(_, value)| !is_none(value)).collect()
    }

    pub fn tree(&self, json: impl Into<serde_json::Value>) -> Tree {
        Tree::new(self.at, json)
    }
}

/// An entry whose children are the unindented lines.
pub fn parse<'a>(lines: &[Line<'a>]) -> Entry<'a> {
    let mut open = vec![(0, Entry { at: lines.first().map_or(0, |line| line.0), ..Entry::default() })];
    let close = |open: &mut Vec<(usize, Entry<'a>)>, indent: usize| {
        while let [.., _, (last, _)] = open[..]
            && (last >= indent || open.len() > DEEPEST)
            && let Some((_, entry)) = open.pop()
            && let Some((_, parent)) = open.last_mut()
        {
            parent.children.push(entry);
        }
    };
    let last_exit_code = lines.iter().rposition(|(_, line)| line.trim_start().starts_with("Exit Code:"));
    let mut is_in_message = false;
    for (number, line) in lines.iter().enumerate().filter(|(_, (_, line))| !line.trim().is_empty()) {
        let entry = Entry::of_line(*line);
        let indent = line.1[..entry.at - line.0].chars().map(|space| if space == '\t' { 8 } else { 1 }).sum();
        // A container's last words and an Event's message are printed as they are, from the first column on.
        is_in_message &= entry.label != "Exit Code" && Some(number) < last_exit_code;
        let is_in_events = open.get(1).is_some_and(|(_, top)| top.label == "Events");
        let is_stray = indent == 0 && open.len() > 2 && (entry.label.is_empty() || is_in_events);
        if let Some((_, last)) = open.last_mut().filter(|_| is_in_message || is_stray) {
            last.children.push(entry);
            continue;
        }
        close(&mut open, indent);
        is_in_message = entry.label == "Message" && open.last().is_some_and(|(_, state)| state.value == "Terminated");
        open.push((indent, entry));
    }
    close(&mut open, 0);
    open.pop().map(|(_, top)| top).unwrap_or_default()
}

/// The rows of a table whose first line is its header, each with a child for every cell.
pub fn rows<'a>(lines: &[Line<'a>]) -> Vec<Entry<'a>> {
    let Some(((_, header), rows)) = lines.split_first() else { return Vec::new() };
    let columns = cells(header);
    let rows = rows.iter().filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with("--"));
    rows.map(|line| row(&columns, *line)).collect()
}

/// Cells are told apart by the gaps between them. Where one is empty or has a gap in it, they go by the header's columns.
pub fn row<'a>(columns: &[Line<'a>], (at, line): Line<'a>) -> Entry<'a> {
    let mut found = cells(line);
    if found.len() != columns.len() {
        let ends = columns.iter().skip(1).map(|(start, _)| *start).chain([line.len()]);
        let cut =
            |((start, _), end): (&Line, usize)| (*start, line.get(*start..end.min(line.len())).unwrap_or_default());
        let is_aligned = |(start, _): &Line| *start == 0 || line.as_bytes().get(start - 1).is_none_or(|it| *it == b' ');
        if columns.iter().all(is_aligned) {
            found = columns.iter().zip(ends).map(cut).collect();
        }
    }
    let cell = |((_, name), (start, value)): (&Line<'a>, Line<'a>)| {
        Entry::cell(at + start.min(line.len()), name, value.trim())
    };
    Entry { at, text: line, children: columns.iter().zip(found).map(cell).collect(), ..Entry::default() }
}

/// The runs of words that are two spaces or a tab apart, with their columns.
pub fn cells(line: &str) -> Vec<Line<'_>> {
    regex::regex!(r"\S+(?: \S+)*").find_iter(line).map(|cell| (cell.start(), cell.as_str())).collect()
}
