//! Lines of styled text, wrapped to a width. All archive text reaches the terminal through here.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::report::prose::{self, Piece, one_line};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const COMMAND: Style = AnsiColor::Cyan.on_default();
/// Deep nesting on a narrow terminal still leaves this much for the text.
const LEAST_ROOM: usize = 20;

/// Text in one style.
pub type Cell<'a> = (&'a str, Style);

pub struct Sheet {
    text: String,
    width: usize,
    has_colour: bool,
    /// Put before every line.
    pub margin: String,
}

impl Sheet {
    pub fn new(width: usize, has_colour: bool) -> Sheet {
        Sheet { text: String::new(), width, has_colour, margin: String::new() }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn room(&self) -> usize {
        self.width.saturating_sub(self.margin.width())
    }

    pub fn blank(&mut self) {
        self.line(&[]);
    }

    /// One line, however long.
    pub fn line(&mut self, cells: &[Cell]) {
        self.text.push_str(&self.margin);
        for (text, style) in cells {
            let style = if self.has_colour && !text.trim().is_empty() { *style } else { PLAIN };
            self.text.push_str(&format!("{style}{}{style:#}", one_line(text)));
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    /// `body` wrapped to the right of `lead`, with `note` at the right edge. The note is never broken.
    pub fn row(&mut self, lead: &[Cell], (body, style): Cell, note: &str) {
        let indent: usize = lead.iter().map(|(text, _)| one_line(text).width()).sum();
        let room = self.room().saturating_sub(indent).max(LEAST_ROOM);
        let mut lines = wrap(&one_line(body), room);
        let note_width = one_line(note).width();
        let fits = |line: &String| note.is_empty() || line.width() + 2 + note_width <= room;
        if !lines.last().is_some_and(fits) {
            lines.push(String::new());
        }
        let hanging = " ".repeat(indent);
        for (number, line) in lines.iter().enumerate() {
            let note = if number + 1 == lines.len() { note } else { "" };
            let gap = " ".repeat(room.saturating_sub(line.width() + note_width));
            let lead = if number == 0 { lead } else { &[(&*hanging, PLAIN)] };
            self.line(&[lead, &[(line, style), (&gap, PLAIN), (note, DIM)]].concat());
        }
    }

    /// A command that ends the sentence gets a line of its own, without backticks, so that it can be pasted.
    pub fn sentence(&mut self, label: &str, sentence: &str) {
        let pieces = prose::pieces(sentence);
        let command = match pieces.as_slice() {
            [.., Piece::Command(command)] | [.., Piece::Command(command), Piece::Words(".")] => *command,
            _ => return self.row(&[(label, BOLD)], (sentence, PLAIN), ""),
        };
        let words = sentence.rsplit_once(&format!("`{command}`")).map_or("", |(words, _)| words.trim_end());
        if words.is_empty() {
            return self.line(&[(label, BOLD), (command, COMMAND)]);
        }
        self.row(&[(label, BOLD)], (words, PLAIN), "");
        self.line(&[(&" ".repeat(label.width() + 2), PLAIN), (command, COMMAND)]);
    }
}

/// Breaks at spaces, but not within backticks or a long name.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut append = |part: &str, is_whole: bool| {
        for part in part.split_inclusive(|c| c == ' ' && !is_whole) {
            match words.last_mut().filter(|word| !word.ends_with(' ')) {
                Some(word) => word.push_str(part),
                None => words.push(part.to_owned()),
            }
        }
    };
    for piece in prose::pieces(text) {
        match piece {
            Piece::Command(command) => append(&format!("`{command}`"), true),
            Piece::Words(words) => {
                let is_paired = words.matches('`').count() % 2 == 0;
                let parts = words.split_inclusive('`').enumerate();
                parts.for_each(|(number, part)| append(part, is_paired && number % 2 == 1));
            }
        }
    }
    let words: Vec<_> = words.iter().map(|word| textwrap::core::Word::from(word)).collect();
    let lines = textwrap::wrap_algorithms::wrap_first_fit(&words, &[width as f64]);
    let joined = |line: &[textwrap::core::Word]| line.iter().flat_map(|word| [word.word, word.whitespace]).collect();
    lines.into_iter().map(joined).map(|line: String| line.trim_end().to_owned()).collect()
}
