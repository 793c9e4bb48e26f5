//! Reaches every string of a report through its JSON form, so that a new field cannot be missed.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Fields whose values are the program's own words, or times, and have to parse again.
const FIXED: &[&str] = &[
    "rule",
    "severity",
    "status",
    "confidence",
    "gathered_at",
    "tone",
    "actor",
    "result",
    "section",
    "caused_by",
    "finding",
    "time_of_day",
    "at",
    "until",
    "from",
    "to",
    "anchor",
    "began_at",
    "ended_at",
];

fn visit(value: &mut Value, field: &str, change: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => change(field, text),
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, field, change)),
        Value::Object(fields) => {
            // A finding's id is its rule and a hash. The cluster's is no such thing.
            let (is_finding, is_explanation) = (fields.contains_key("rule"), fields.contains_key("chain"));
            let is_fixed = |name: &str| {
                FIXED.contains(&name)
                    || (name == "state" && is_explanation)
                    || (is_finding && matches!(name, "id" | "reason"))
            };
            fields
                .iter_mut()
                .filter(|(name, value)| value.is_object() || !is_fixed(name))
                .for_each(|(name, value)| visit(value, name, change));
        }
        _ => {}
    }
}

/// A copy in which `change` has seen each string, with the name of its field.
pub fn rewrite<T: Serialize + DeserializeOwned>(data: &T, mut change: impl FnMut(&str, &mut String)) -> T {
    let mut json = serde_json::to_value(data).expect("a report is plain data");
    visit(&mut json, "", &mut change);
    serde_json::from_value(json).expect("only free text was changed")
}
