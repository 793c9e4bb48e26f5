//! Reduces a message to its template, so that lines which differ only in names and numbers count as one.

const MOST_WORDS: usize = 24;
const MOST_BYTES: usize = 240;

const DIGIT: u8 = 1;
const SEPARATOR: u8 = 2;
/// Every error line comes through here, and a table is quicker than a chain of comparisons.
static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0_u8);
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'0'..=b'9' => DIGIT,
            b' ' | b'\t' | b'\n' | b'"' | b'=' | b',' | b'(' | b')' | b'[' | b']' | b'{' | b'}' => SEPARATOR,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// The message's first words, with `*` for each one that holds a digit.
pub fn of(message: &str) -> String {
    let mut template = String::with_capacity(MOST_BYTES + MOST_BYTES / 2);
    let (mut rest, mut words) = (message, 0);
    while !rest.is_empty() && words < MOST_WORDS && template.len() < MOST_BYTES {
        let (bytes, mut length, mut seen) = (rest.as_bytes(), 0, 0);
        while length < bytes.len() && CLASSES[usize::from(bytes[length])] != SEPARATOR {
            seen |= CLASSES[usize::from(bytes[length])];
            length += 1;
        }
        template.push_str(if length > MOST_BYTES / 2 || seen == DIGIT { "*" } else { &rest[..length] });
        words += usize::from(length > 0);
        if let Some(&separator) = bytes.get(length) {
            template.push(separator.max(b' ').into());
        }
        rest = rest.get(length + 1..).unwrap_or_default();
    }
    template.truncate(template.trim_end().len());
    template
}
