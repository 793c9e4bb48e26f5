//! Paths into an object: `status.phase`, `status.conditions[type=Ready].reason`, `spec.containers[*].image`,
//! `metadata.labels[app.kubernetes.io/name]`.

use crate::parse::document::Value;

/// The values that a path leads to.
pub fn select<'a>(root: Value<'a>, mut path: &str) -> Vec<Value<'a>> {
    let mut values = vec![root];
    while !path.is_empty() {
        let (part, rest) = match path.strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']').unwrap_or((bracketed, "")),
            None => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
        };
        values = values.into_iter().flat_map(|value| step(value, part)).collect();
        path = rest.strip_prefix('.').unwrap_or(rest);
    }
    values.retain(|value| value.exists());
    values
}

fn step<'a>(value: Value<'a>, part: &str) -> Vec<Value<'a>> {
    let unquoted = |text| str::trim_matches(text, ['"', '\'']);
    match (part.split_once('='), part.parse()) {
        _ if !value.is_list() => vec![value.key(unquoted(part))],
        (Some((key, wanted)), _) => {
            value.items().filter(|item| unquoted(wanted).split('|').any(|one| item.get(key).str() == one)).collect()
        }
        (None, Ok(index)) => value.items().nth(index).into_iter().collect(),
        _ if part == "*" => value.items().collect(),
        // A key applies to each item, so the `[*]` may be left out.
        _ => value.items().map(|item| item.key(part)).collect(),
    }
}
