//! Masks and redacts what a command has printed, so that no look-up has to know of either.

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::redact::{Map, Redaction};
use super::secrets::Secrets;

/// JSON is changed string by string, so that it stays JSON.
pub enum Printed {
    Text(String),
    Json { values: Vec<Value>, is_indented: bool },
}

impl Printed {
    pub fn masked(output: &[u8], secrets: &Secrets) -> Printed {
        // A colour code within a name would hide it.
        let output = crate::parse::colour::strip(output);
        let values = serde_json::Deserializer::from_slice(&output).into_iter::<Value>();
        match values.collect::<Result<Vec<_>, _>>() {
            Ok(mut values) if output.starts_with(b"{") => {
                values.iter_mut().for_each(|value| secrets.mask_json("", value));
                Printed::Json { values, is_indented: Printed::is_document(&output) }
            }
            _ => Printed::Text(secrets.mask_text(&String::from_utf8_lossy(&output))),
        }
    }

    /// Whether the output starts one JSON document, which cannot be taken a part at a time.
    pub fn is_document(output: &[u8]) -> bool {
        output.starts_with(b"{\n")
    }

    pub fn redact(&mut self, redaction: &Redaction, map: &mut Map) -> Result<()> {
        redaction.apply_to(map, &mut |change| match self {
            Printed::Text(text) => *text = text.split('\n').map(|line| in_columns(line, change)).join("\n"),
            Printed::Json { values, .. } => values.iter_mut().for_each(|value| each_string(value, change)),
        })
    }

    pub fn into_text(self) -> String {
        match self {
            Printed::Text(text) => text,
            Printed::Json { values, is_indented } => values
                .iter()
                .map(|value| if is_indented { format!("{value:#}\n") } else { format!("{value}\n") })
                .collect(),
        }
    }
}

/// Changes a line cell by cell, and keeps each cell's width where it can, so that a table stays one.
fn in_columns(line: &str, change: &mut dyn FnMut(&mut String)) -> String {
    const GAP: &str = "   ";
    let (mut changed, mut column, mut rest) = (String::new(), 0, line);
    while !rest.is_empty() {
        let gap = rest.find(GAP).unwrap_or(rest.len());
        let (cell, next) = rest.split_at(rest.len() - rest[gap..].trim_start_matches(' ').len());
        let mut text = rest[..gap].to_owned();
        change(&mut text);
        changed.push_str(&text);
        column += cell.chars().count();
        if gap < cell.len() {
            changed.push_str(&" ".repeat(column.saturating_sub(changed.chars().count()).max(GAP.len())));
        }
        rest = next;
    }
    changed
}

/// Keys too: those of labels and annotations hold domains.
fn each_string(value: &mut Value, change: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Object(fields) => {
            for (mut key, mut value) in std::mem::take(fields) {
                if key.contains(['.', '-']) {
                    change(&mut key);
                }
                each_string(&mut value, change);
                fields.insert(key, value);
            }
        }
        _ => {}
    }
}
