//! A payload's message and its `key="value"` pairs, whichever logger wrote it.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use crate::time::stamp;

/// Runtimes cut lines at 8 KiB or more.
const SHORTEST_CUT_LINE: usize = 8000;
/// Up to Kubernetes 1.24 the kubelet puts its prefix on every chunk of a long line, even inside a word.
static CHUNK_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6,9}(?:Z|[+-]\d\d:\d\d) ").expect("a valid pattern")
});

/// The message without the klog, capnslog or e2e header and without the "Unhandled Error" wrapper.
/// A JSON line is rewritten as structured klog, so that one wording serves both.
pub fn message(payload: &[u8]) -> String {
    let bytes = without_header(payload.trim_ascii());
    // Checking first is several times quicker on valid text.
    let mut text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    if text.len() > SHORTEST_CUT_LINE {
        text = CHUNK_PREFIX.replace_all(&text, "").into_owned().into();
    }
    if let Some(structured) = text.starts_with("{\"").then(|| from_json(&text)).flatten() {
        text = structured.into();
    }
    let unwrapped = text.starts_with("\"Unhandled Error\"").then(|| value(&text, "err")).flatten().map(Cow::into_owned);
    unwrapped.unwrap_or_else(|| text.into_owned())
}

pub fn has_header(payload: &[u8]) -> bool {
    matches!(payload, [b'I' | b'W' | b'E' | b'F', b'0' | b'1', _, _, _, b' ', _, _, b':', ..])
}

fn without_header(payload: &[u8]) -> &[u8] {
    let after_location = || {
        let mut brackets = memchr::memchr_iter(b']', &payload[..payload.len().min(120)]);
        brackets.find_map(|bracket| payload[bracket..].strip_prefix(b"] "))
    };
    let message = match payload {
        _ if has_header(payload) => after_location(),
        [b'2', ..] if payload.get(28..31) == Some(b" | ") => Some(&payload[31..]),
        _ => stamp::month_first(payload).and_then(|(_, end)| {
            let text = payload[end..].strip_prefix(b": ")?;
            Some(text.strip_prefix(b"INFO: ").unwrap_or(text))
        }),
    };
    message.unwrap_or(payload)
}

fn from_json(line: &str) -> Option<String> {
    use serde_json::Value;
    let fields: serde_json::Map<String, Value> = serde_json::from_str(line).ok()?;
    let mut text = fields.get("msg").or_else(|| fields.get("message"))?.to_string();
    for (key, value) in fields
        .iter()
        .filter(|(key, _)| !matches!(key.as_str(), "msg" | "message" | "ts" | "time" | "level" | "caller" | "v"))
    {
        let _ = match (value["namespace"].as_str(), value["name"].as_str()) {
            (Some(namespace), Some(name)) => write!(text, " {key}=\"{namespace}/{name}\""),
            _ => write!(text, " {key}={value}"),
        };
    }
    Some(text)
}

/// The value of a key in a structured message, unquoted.
pub fn value<'a>(message: &'a str, key: &str) -> Option<Cow<'a, str>> {
    pairs(message).find(|(name, _)| *name == key).map(|(_, raw)| decode(raw))
}

/// Keys and their values as written. Quoted text is skipped whole, so a `key=` inside a value is not taken for one.
pub fn pairs(message: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = message;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches(' ');
            if rest.starts_with('"') {
                rest = &rest[value_length(rest)..];
                continue;
            }
            let end = rest.bytes().position(|byte| byte == b'=' || byte == b' ')?;
            let (key, after) = (&rest[..end], &rest[end + 1..]);
            if rest.as_bytes()[end] == b' ' {
                rest = after;
                continue;
            }
            let (raw, remaining) = after.split_at(value_length(after));
            rest = remaining;
            return Some((key, raw));
        }
    })
}

fn value_length(text: &str) -> usize {
    if text.starts_with("<\n") {
        return text.find("\n >").map_or(text.len(), |end| end + 3);
    }
    let bytes = text.as_bytes();
    let (mut depth, mut at) = (0_u32, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => {
                at = closing_quote(bytes, at + 1);
                if depth == 0 {
                    return (at + 1).min(bytes.len());
                }
            }
            b'[' | b'{' | b'(' => depth += 1,
            b']' | b'}' | b')' => depth = depth.saturating_sub(1),
            b' ' if depth == 0 => return at,
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

fn closing_quote(bytes: &[u8], mut at: usize) -> usize {
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + found] == b'"' {
            return at + found;
        }
        at += found + 2;
    }
    bytes.len()
}

pub fn decode(raw: &str) -> Cow<'_, str> {
    if let Some(quoted) = raw.strip_prefix('"') {
        unescape(quoted.strip_suffix('"').unwrap_or(quoted))
    } else if let Some(block) = raw.strip_prefix("<\n") {
        block.trim_end_matches("\n >").lines().map(str::trim_start).collect::<Vec<_>>().join("\n").into()
    } else {
        raw.into()
    }
}

/// Undoes one level of Go's quoting.
pub fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(backslash) = memchr::memchr(b'\\', rest.as_bytes()) {
        let (before, after) = (&rest[..backslash], &rest[backslash + 1..]);
        plain.push_str(before);
        let hex =
            |digits: usize| Some((char::from_u32(u32::from_str_radix(after.get(1..=digits)?, 16).ok()?)?, digits + 1));
        let decoded = match after.bytes().next() {
            Some(b'n') => Some(('\n', 1)),
            Some(b't') => Some(('\t', 1)),
            Some(b'r') => Some(('\r', 1)),
            Some(literal @ (b'"' | b'\\')) => Some((literal.into(), 1)),
            Some(b'x') => hex(2),
            Some(b'u') => hex(4),
            _ => None,
        };
        let (character, length) = decoded.unwrap_or(('\\', 0));
        plain.push(character);
        rest = &after[length..];
    }
    (plain + rest).into()
}
