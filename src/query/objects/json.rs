//! Objects as JSON, in the bytes that `oc` writes.

use anyhow::Result;
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Serializer, Value, json};

use crate::case::{Case, Object};

/// The whole object with its keys sorted. The items of a list may have left their kind to the list.
pub fn of(case: &Case, object: Object) -> Value {
    let mut value = serde_json::to_value(object.body()).unwrap_or_default();
    if let Some(fields) = value.as_object_mut() {
        let file = object.place().file;
        let of_list = Some(case.document(file).root().key("apiVersion").str()).filter(|version| !version.is_empty());
        let implied = case.member(file).origin.implied_kind.as_ref().map(|(version, _)| version.as_str());
        fields.entry("kind").or_insert(object.kind.name.into());
        of_list.or(implied).into_iter().for_each(|version| _ = fields.entry("apiVersion").or_insert(version.into()));
    }
    value.sort_all_objects();
    value
}

pub fn list(items: Vec<Value>) -> Value {
    let mut list = json!({"apiVersion": "v1", "items": [], "kind": "List", "metadata": {"resourceVersion": ""}});
    list["items"] = items.into();
    list
}

/// Go escapes these, and JSON has them nowhere but in strings.
fn escaped(json: &str) -> String {
    json.replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e")
}

pub fn compact(value: &Value) -> String {
    escaped(&value.to_string())
}

pub fn indented(value: &Value) -> Result<String> {
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(b"    ")))?;
    Ok(escaped(&String::from_utf8(bytes)?) + "\n")
}
