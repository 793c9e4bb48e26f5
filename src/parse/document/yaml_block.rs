//! A fast path for the block style that `oc` writes. YAML is half of a small archive, and the library reads it
//! twenty times slower than gzip inflates it.
//!
//! It returns `None` for whatever it is not sure of: comments, anchors, tags, flow collections, several documents,
//! tabs, any error. The library then decides. Property tests hold the two to the same result.

use memchr::{memchr, memchr2, memchr3};

use super::{Tag, Tape};
use crate::limits::Limits;

pub fn parse(source: &str, tape: &mut Tape, limits: &Limits) -> Option<()> {
    let bytes = source.as_bytes();
    if !source.ends_with('\n') || memchr2(b'\r', 0, bytes).is_some() || source.starts_with('\u{feff}') {
        return None;
    }
    let mut parser = Parser { source, bytes, tape, limits, at: 0, indent: 0 };
    parser.start_line(if source.starts_with("---\n") { 4 } else { 0 });
    if parser.indent != 0 {
        return None;
    }
    if parser.is_item() {
        parser.list()?
    } else {
        parser.map()?
    }
    (parser.indent == END).then_some(())
}

/// The indent at the end of the file: less than any line's.
const END: isize = -1;

struct Parser<'a> {
    source: &'a str,
    /// Ends in a newline, so looking one byte past any other byte is safe.
    bytes: &'a [u8],
    tape: &'a mut Tape,
    limits: &'a Limits,
    /// The next byte to read, and its column while it starts an entry.
    at: usize,
    indent: isize,
}

fn starts_plain(first: u8, second: u8) -> bool {
    match first {
        b'-' | b'?' | b':' => !matches!(second, b' ' | b'\n' | b'\t'),
        b'[' | b']' | b'{' | b'}' | b',' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>' | b'\'' | b'"' | b'%' | b'@'
        | b'`' => false,
        _ => first > b' ',
    }
}

impl Parser<'_> {
    fn spaces(&self, from: usize) -> usize {
        self.bytes[from..].iter().take_while(|&&byte| byte == b' ').count()
    }

    fn line_end(&self, from: usize) -> usize {
        memchr(b'\n', &self.bytes[from..]).map_or(self.bytes.len(), |length| from + length)
    }

    /// Moves to the first text at or after the line that starts at `from`, and returns the blank lines passed.
    fn start_line(&mut self, mut from: usize) -> usize {
        let mut blank = 0;
        loop {
            let spaces = self.spaces(from);
            match self.bytes.get(from + spaces) {
                Some(b'\n') => (from, blank) = (from + spaces + 1, blank + 1),
                next => {
                    (self.at, self.indent) = (from + spaces, if next.is_some() { spaces as isize } else { END });
                    return blank;
                }
            }
        }
    }

    fn is_item(&self) -> bool {
        matches!(self.bytes[self.at..], [b'-', b' ', ..])
    }

    fn list(&mut self) -> Option<()> {
        let indent = self.indent;
        self.tape.open(Tag::List, self.at, self.limits).ok()?;
        while self.indent == indent && self.is_item() {
            self.tape.check_size(self.limits).ok()?;
            (self.at, self.indent) = (self.at + 2, indent + 2);
            if self.is_item() {
                self.list()?;
            } else if self.key_end().is_some() {
                self.map()?;
            } else {
                self.scalar(indent)?;
            }
        }
        self.tape.close();
        (self.indent <= indent).then_some(())
    }

    /// The offset of the colon, if a key starts here.
    fn key_end(&self) -> Option<usize> {
        let rest = &self.bytes[self.at..];
        let ends_key = |at: usize| rest[at] == b':' && matches!(rest[at + 1], b' ' | b'\n');
        let length = if let quote @ (b'"' | b'\'') = rest[0] {
            let closing = 1 + memchr3(quote, b'\\', b'\n', &rest[1..])?;
            (rest[closing] == quote && ends_key(closing + 1)).then_some(closing + 1)?
        } else {
            starts_plain(rest[0], *rest.get(1)?).then_some(())?;
            // Keys with spaces are rare, and "--- " or " #" would need more thought.
            let blank = rest.iter().position(|&byte| byte <= b' ')?;
            (blank > 1 && ends_key(blank - 1)).then_some(blank - 1)?
        };
        // YAML allows a key 1024 characters.
        (length < 1000).then_some(self.at + length)
    }

    fn map(&mut self) -> Option<()> {
        let indent = self.indent;
        self.tape.open(Tag::Map, self.at, self.limits).ok()?;
        while self.indent == indent {
            self.tape.check_size(self.limits).ok()?;
            let colon = self.key_end()?;
            match self.bytes[self.at] {
                b'"' | b'\'' => self.tape.verbatim(Tag::Text, self.at + 1, colon - 1),
                _ => self.tape.verbatim(Tag::Plain, self.at, colon),
            }
            if self.bytes[colon + 1] == b' ' {
                self.at = colon + 2;
                self.scalar(indent)?;
                continue;
            }
            self.start_line(colon + 2);
            if self.indent >= indent && self.is_item() {
                self.list()?;
            } else if self.indent > indent {
                self.map()?;
            } else {
                self.tape.verbatim(Tag::Plain, colon, colon);
            }
        }
        self.tape.close();
        (self.indent < indent).then_some(())
    }

    /// Reads the value at the cursor, whose further lines are indented more than `parent`, and moves to the next entry.
    fn scalar(&mut self, parent: isize) -> Option<()> {
        match self.bytes[self.at..] {
            [b'{', b'}', b'\n', ..] => self.empty(Tag::Map),
            [b'[', b']', b'\n', ..] => self.empty(Tag::List),
            [quote @ (b'"' | b'\''), ..] => self.quoted(quote, parent),
            [b'|', ..] => self.literal(parent),
            [first, second, ..] if starts_plain(first, second) => self.plain(parent),
            _ => None,
        }
    }

    fn empty(&mut self, tag: Tag) -> Option<()> {
        self.tape.open(tag, self.at, self.limits).ok()?;
        self.tape.close();
        self.start_line(self.at + 3);
        Some(())
    }

    /// The end of one line of a plain scalar, if nothing in it could be a key, a comment or trailing space.
    fn plain_line_end(&self) -> Option<usize> {
        let mut from = self.at;
        loop {
            let found = from + memchr3(b'\n', b':', b'#', &self.bytes[from..])?;
            match self.bytes[found] {
                b'\n' => return (self.bytes[found - 1] > b' ').then_some(found),
                b':' if self.bytes[found + 1] <= b' ' => return None,
                b'#' if self.bytes[found - 1] <= b' ' => return None,
                _ => from = found + 1,
            }
        }
    }

    fn fold(&mut self, blank_lines: usize) {
        match blank_lines {
            0 => self.tape.decoded.push(' '),
            _ => self.tape.decoded.extend(std::iter::repeat_n('\n', blank_lines)),
        }
    }

    fn plain(&mut self, parent: isize) -> Option<()> {
        let (start, end) = (self.at, self.plain_line_end()?);
        let mut blank = self.start_line(end + 1);
        if self.indent <= parent {
            self.tape.verbatim(Tag::Plain, start, end);
            return Some(());
        }
        let decoded = self.tape.decoded.len();
        self.tape.decoded.push_str(&self.source[start..end]);
        while self.indent > parent {
            let end = self.plain_line_end().filter(|_| self.bytes[self.at] != b'\t')?;
            self.fold(blank);
            self.tape.decoded.push_str(&self.source[self.at..end]);
            blank = self.start_line(end + 1);
        }
        self.tape.decoded_since(Tag::Plain, start, decoded);
        Some(())
    }

    fn quoted(&mut self, quote: u8, parent: isize) -> Option<()> {
        let (opening, decoded) = (self.at, self.tape.decoded.len());
        let escape = if quote == b'"' { b'\\' } else { quote };
        self.at += 1;
        loop {
            let found = self.at + memchr3(quote, escape, b'\n', &self.bytes[self.at..])?;
            let text = &self.source[self.at..found];
            let (byte, next) = (self.bytes[found], self.bytes.get(found + 1).copied()?);
            if byte == quote && next == b'\n' {
                if self.at == opening + 1 {
                    self.tape.verbatim(Tag::Text, self.at, found);
                } else {
                    self.tape.decoded.push_str(text);
                    self.tape.decoded_since(Tag::Text, opening, decoded);
                }
                self.start_line(found + 2);
                return Some(());
            }
            self.tape.decoded.push_str(if byte == b'\n' { text.trim_end_matches([' ', '\t']) } else { text });
            match (byte, next) {
                (b'\n', _) => {
                    let blank = self.continue_quoted(found + 1, parent)?;
                    self.fold(blank);
                }
                (b'\\', b'\n') => (self.continue_quoted(found + 2, parent)? == 0).then_some(())?,
                (b'\\', _) => self.escape(found + 1)?,
                (b'\'', b'\'') => {
                    self.tape.decoded.push('\'');
                    self.at = found + 2;
                }
                _ => return None,
            }
        }
    }

    fn continue_quoted(&mut self, line: usize, parent: isize) -> Option<usize> {
        let blank = self.start_line(line);
        (self.indent > parent && self.bytes[self.at] != b'\t').then_some(blank)
    }

    fn escape(&mut self, at: usize) -> Option<()> {
        let hex = |digits: usize| {
            let code = self.source.get(at + 1..=at + digits).filter(|code| !code.starts_with('+'))?;
            Some((char::from_u32(u32::from_str_radix(code, 16).ok()?)?, digits))
        };
        let (character, digits) = match self.bytes[at] {
            b'n' => ('\n', 0),
            b't' => ('\t', 0),
            b'r' => ('\r', 0),
            b'e' => ('\x1b', 0),
            literal @ (b'"' | b'\\' | b' ') => (literal.into(), 0),
            b'x' => hex(2)?,
            b'u' => hex(4)?,
            b'U' => hex(8)?,
            _ => return None,
        };
        self.tape.decoded.push(character);
        self.at = at + 1 + digits;
        Some(())
    }

    fn literal(&mut self, parent: isize) -> Option<()> {
        let (header, decoded) = (self.at, self.tape.decoded.len());
        let mut line = self.line_end(header) + 1;
        let (stated_indent, chomping) = match self.bytes[header + 1..line - 1] {
            [digit @ b'1'..=b'9', ref chomping @ ..] => (Some(parent as usize + usize::from(digit - b'0')), chomping),
            ref chomping => (None, chomping),
        };
        let indent = match stated_indent {
            Some(indent) => indent,
            None => Some(self.spaces(line))
                .filter(|spaces| self.bytes.get(line + spaces).is_some_and(|&byte| byte > b' '))?,
        };
        // `oc` states the indent of a text that starts with an empty line, as CA bundles do.
        let has_first_line = self.spaces(line) >= indent || self.bytes.get(line) == Some(&b'\n');
        (indent as isize > parent && has_first_line).then_some(())?;
        let mut last_text_end = decoded;
        while line < self.bytes.len() {
            let end = self.line_end(line);
            let text = &self.source[line..end];
            if text.len() > indent && text.as_bytes()[..indent].iter().all(|&byte| byte == b' ') {
                self.tape.decoded.push_str(&text[indent..]);
                last_text_end = self.tape.decoded.len();
            } else if text.bytes().any(|byte| byte != b' ') {
                break;
            }
            self.tape.decoded.push('\n');
            line = end + 1;
        }
        match chomping {
            _ if last_text_end == decoded => return None,
            [] => self.tape.decoded.truncate(last_text_end + 1),
            [b'-'] => self.tape.decoded.truncate(last_text_end),
            [b'+'] => {}
            _ => return None,
        }
        self.tape.decoded_since(Tag::Text, header, decoded);
        self.start_line(line);
        Some(())
    }
}
