//! Archive text in Markdown. It escapes no more than it must, because the report is also read raw.

use crate::report::prose::{self, Piece, one_line};

/// Text that shows literally in a paragraph, a heading, a list item or a table cell.
pub fn escape(text: &str) -> String {
    escape_within_line(text.trim())
}

fn escape_within_line(text: &str) -> String {
    let chars: Vec<char> = one_line(text).chars().collect();
    let digits = chars.iter().take_while(|c| c.is_ascii_digit()).count();
    let mut escaped = String::with_capacity(text.len());
    for (at, &c) in chars.iter().enumerate() {
        let (before, after) = (at.checked_sub(1).map(|before| chars[before]), chars.get(at + 1).copied());
        let acts = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '~' | '$' => true,
            '_' => !(before.is_some_and(char::is_alphanumeric) && after.is_some_and(char::is_alphanumeric)),
            '&' => after.is_some_and(|after| after.is_alphanumeric() || after == '#'),
            '#' => before.is_none_or(|before| before == ' '),
            '-' | '+' | '=' => at == 0,
            '.' | ')' => at > 0 && at == digits && after.is_none_or(|after| after == ' '),
            _ => false,
        };
        escaped.extend(acts.then_some('\\'));
        escaped.push(c);
    }
    escaped
}

/// More backticks than the text has in a row.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

/// A code span. Not for table cells, which a pipe ends even within one.
pub fn code(text: &str) -> String {
    let (text, fence) = (one_line(text), fence(text, 1));
    let padding = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

pub fn code_block(lines: &[String]) -> String {
    let text = lines.iter().map(|line| crate::wording::printable(line) + "\n").collect::<String>();
    format!("{0}text\n{text}{0}", fence(&text, 3))
}

/// A sentence, with its commands as code.
pub fn sentence(text: &str) -> String {
    let piece = |piece| match piece {
        Piece::Words(words) => escape_within_line(words),
        Piece::Command(command) => code(command),
    };
    let pieces = prose::pieces(text.trim());
    // Two spans that touch would read as one longer fence.
    let touch = |pair: &[Piece]| matches!(pair, [Piece::Command(_), Piece::Command(_)]);
    if pieces.windows(2).any(touch) { escape(text) } else { pieces.into_iter().map(piece).collect() }
}
