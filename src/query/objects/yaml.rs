//! YAML in the style of `oc`: lists are not indented, text with line breaks is a block, and long lines are not folded.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::wording::printable;

/// What YAML 1.1, which Kubernetes reads, would take for a null, a boolean, a number or a time.
static NOT_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"[-+]?(?:0[xob][0-9a-f_]+|[0-9][0-9_]*(?::[0-5]?[0-9])*\.?[0-9_]*(?:e[-+]?[0-9]+)?|\.[0-9_]+(?:e[-+]?[0-9]+)?|\.inf|\.nan)";
    let time = r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[t ][-+0-9:.z ]+)?";
    Regex::new(&format!("(?i-u)^(?:|~|=|<<|null|y|n|yes|no|on|off|true|false|{number}|{time})$"))
        .expect("a valid pattern")
});

pub fn render(value: &Value) -> String {
    let mut out = String::new();
    write_value(value, 0, &mut out);
    out
}

fn is_nested(value: &Value) -> bool {
    value.as_object().is_some_and(|map| !map.is_empty()) || value.as_array().is_some_and(|items| !items.is_empty())
}

/// The first line carries on where `out` ends, and the others are indented.
fn write_value(value: &Value, indent: usize, out: &mut String) {
    let pad = |number: usize| " ".repeat(if number == 0 { 0 } else { indent });
    match value {
        Value::Object(map) if is_nested(value) => {
            for (number, (key, value)) in map.iter().enumerate() {
                let inner = indent + if value.is_array() { 0 } else { 2 };
                let gap = if is_nested(value) { format!("\n{:inner$}", "") } else { " ".to_owned() };
                let _ = write!(out, "{}{}:{gap}", pad(number), scalar(key));
                write_value(value, inner, out);
            }
        }
        Value::Array(items) if is_nested(value) => {
            for (number, item) in items.iter().enumerate() {
                let _ = write!(out, "{}- ", pad(number));
                write_value(item, indent + 2, out);
            }
        }
        Value::String(text) if fits_block(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            text.lines().for_each(|line| _ = writeln!(out, "{}{line}", pad(line.len())));
        }
        Value::String(text) => _ = writeln!(out, "{}", scalar(text)),
        other => _ = writeln!(out, "{other}"),
    }
}

/// Whether a character has to be escaped, for YAML or for the terminal.
fn is_special(c: char) -> bool {
    matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        || printable(c.encode_utf8(&mut [0; 4])).len() != c.len_utf8()
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && !text.contains(|c| c != '\n' && is_special(c))
}

fn scalar(text: &str) -> String {
    if NOT_TEXT.is_match(text) || text.contains(|c| c == '\t' || is_special(c)) {
        let escaped = |c: char| if is_special(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
        return Value::from(text).to_string().chars().map(escaped).collect();
    }
    let is_syntax = text.starts_with(|c| " !\"#%&'*,>@[]`{|}".contains(c))
        || ["- ", "? ", "---", "..."].iter().any(|mark| text.starts_with(mark))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #");
    if is_syntax { format!("'{}'", text.replace('\'', "''")) } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use crate::parse::document::Document;

    proptest! {
        #![proptest_config(crate::parse::seeded())]
        #[test]
        fn any_text_reads_back(key in "[-a-z:#'\" ]{0,4}", text in "[-ay01.:#'\"|>? \\n\\t\\r\\x1b\\x{85}é]{0,9}") {
            let value = json!({"items": [{&key: text}, text, [text], {}], "map": {"list": [], "text": text}});
            let document = Document::parse(super::render(&value).into(), &Default::default());
            prop_assert_eq!(serde_json::to_value(document.root()).unwrap(), value);
        }
    }
}
