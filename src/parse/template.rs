//! Reduces a message to its template, so that lines which differ only in names and numbers count as one.

const MOST_WORDS: usize = 24;
const MOST_BYTES: usize = 240;

/// The message's first words, with `*` for each one that holds a digit.
pub fn of(message: &str) -> String {
    let is_separator =
        |byte: u8| matches!(byte, b' ' | b'\t' | b'\n' | b'"' | b'=' | b',' | b'(' | b')' | b'[' | b']' | b'{' | b'}');
    let mut template = String::with_capacity(MOST_BYTES);
    let (mut rest, mut words) = (message, 0);
    while !rest.is_empty() && words < MOST_WORDS && template.len() < MOST_BYTES {
        let length = rest.bytes().position(is_separator).unwrap_or(rest.len());
        let word = &rest[..length];
        let varies = length > MOST_BYTES / 2 || word.bytes().any(|byte| byte.is_ascii_digit());
        template.push_str(if varies { "*" } else { word });
        words += usize::from(length > 0);
        template.extend(
            rest[length..].chars().next().map(|separator| if separator.is_control() { ' ' } else { separator }),
        );
        rest = rest.get(length + 1..).unwrap_or_default();
    }
    template.truncate(template.trim_end().len());
    template
}
