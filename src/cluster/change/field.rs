//! The fields of a change, and the difference of two documents.
//!
//! A path reads `spec.containers[web].env[POOL_SIZE].value`. What users name, such as a list's item or a label, stands in brackets.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use regex::regex;
use serde_json::Value as Json;

use crate::parse::document::Value;
use crate::wording::shorten;

const LONGEST_VALUE: usize = 160;
/// What tells the items of a list apart, the best first.
pub(super) const ITEM_KEYS: [&str; 3] = ["containerPort", "mountPath", "name"];
/// Maps whose keys are names, not fields.
const NAMED_KEYS: [&str; 8] =
    ["labels", "annotations", "data", "stringData", "binaryData", "nodeSelector", "matchLabels", "hard"];

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Field {
    pub path: String,
    /// None where nothing kept it, where it is secret, or where the field was not there.
    pub before: Option<String>,
    pub after: Option<String>,
    /// `managedFields` tells what a manager owns, which can be more than its last write changed.
    pub is_certain: bool,
}

impl Field {
    pub fn changed(path: impl Into<String>, before: Option<&str>, after: Option<&str>) -> Field {
        let path = path.into();
        let shown = |value: Option<&str>| {
            let value = value.filter(|_| !is_secret(&path))?;
            Some(shorten(&value.split_whitespace().take(LONGEST_VALUE).join(" "), LONGEST_VALUE).into_owned())
        };
        Field { before: shown(before), after: shown(after), path, is_certain: true }
    }

    pub(super) fn possibly(path: impl Into<String>, after: Option<&str>) -> Field {
        Field { is_certain: false, ..Field::changed(path, None, after) }
    }

    pub(super) fn without_values(self) -> Field {
        Field { before: None, after: None, ..self }
    }

    /// The path without what stands in brackets.
    pub fn shape(&self) -> String {
        regex!(r"\[[^\]]*\]").replace_all(&self.path, "").into_owned()
    }

    /// What stands in its last brackets.
    pub fn key(&self) -> Option<&str> {
        Some(self.path.rsplit_once('[')?.1.split_once(']')?.0)
    }

    /// `containers[web].image: app:1.4 → app:1.5`.
    pub fn told(&self) -> String {
        told(&self.path, self.before.as_deref(), self.after.as_deref())
    }

    /// Whether the server or a controller keeps it, whoever asked.
    pub(super) fn is_bookkeeping(&self) -> bool {
        let kept = regex!(
            r"^status|last-applied-configuration|\[(pod-template-hash|controller-revision-hash|deployment\.kubernetes\.io/.*)\]|\$|^(apiVersion|kind)$|metadata\.(managedFields|resourceVersion|generation|uid|creationTimestamp|ownerReferences|name|namespace|selfLink)"
        );
        kept.is_match(&self.path)
    }
}

/// A field in a sentence. Most are in a pod template, so that part of the path goes without saying.
pub fn told(path: &str, before: Option<&str>, after: Option<&str>) -> String {
    let path = path.rsplit_once("template.spec.").map_or(path, |(_, within)| within);
    let shown = |value| if str::is_empty(value) { "\"\"" } else { value };
    match (before.map(shown), after.map(shown)) {
        (Some(before), Some(after)) => format!("{path}: {before} → {after}"),
        (Some(before), None) => format!("{path}: {before} → (none)"),
        (None, Some(after)) => format!("{path} → {after}"),
        (None, None) => path.to_owned(),
    }
}

/// A value that a variable's or a key's name gives away as secret. The name of a Secret is not one.
fn is_secret(path: &str) -> bool {
    let name = regex!(
        r"(?i)(pass(word|wd|phrase)?|pwd|secret|token|credentials?|auth|[_.-]key|(api|access|private)key|kubeconfig|kubelet/config\.json|passwordHash)(\]|\]\.value)?$"
    );
    name.is_match(path) || path.ends_with(".tls.key")
}

pub(super) fn child(path: &str, key: &str) -> String {
    let is_name = NAMED_KEYS.contains(&path.rsplit('.').next().unwrap_or_default()) || key.contains(['.', '/']);
    match path {
        _ if is_name => format!("{path}[{key}]"),
        "" => key.to_owned(),
        _ => format!("{path}.{key}"),
    }
}

pub fn json(value: Value) -> Json {
    serde_json::to_value(value).unwrap_or_default()
}

pub(super) fn text(value: &Json) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

/// The leaves in which two values at `path` differ. Against null, that is every leaf.
pub fn differences(path: &str, before: &Json, after: &Json) -> Vec<Field> {
    if before == after {
        return Vec::new();
    }
    let Some((old, new)) = parts(path, before).zip(parts(path, after)) else {
        if let Some(field) =
            before.as_array().zip(after.as_array()).and_then(|(old, new)| of_long_lists(path, old, new))
        {
            return vec![field];
        }
        return of_texts(path, text(before).as_deref(), text(after).as_deref());
    };
    let [olds, news] =
        [&old, &new].map(|parts| parts.iter().map(|(path, value)| (path, *value)).collect::<HashMap<_, _>>());
    let fields = new.iter().chain(&old).map(|(path, _)| path).unique().flat_map(|path| {
        let [before, after] = [&olds, &news].map(|values| values.get(path).copied().unwrap_or(&Json::Null));
        differences(path, before, after)
    });
    fields.filter(|field| !field.is_bookkeeping()).collect()
}

/// Two lists that are too long to show are told by the items that only one of them has.
fn of_long_lists(path: &str, before: &[Json], after: &[Json]) -> Option<Field> {
    let [old, new] = [before, after].map(|items| items.iter().filter_map(text).collect_vec());
    let only = |own: &[String], other: &[String]| {
        let other: HashSet<_> = other.iter().collect();
        Some(own.iter().filter(|item| !other.contains(item)).join(", ")).filter(|items| !items.is_empty())
    };
    let (gone, added) = (only(&old, &new), only(&new, &old));
    let is_long = old.concat().len().max(new.concat().len()) > LONGEST_VALUE;
    (is_long && gone != added).then(|| Field::changed(format!("{path}[*]"), gone.as_deref(), added.as_deref()))
}

/// A map's entries, or the items of a list in which each has a name, with their paths.
fn parts<'a>(path: &str, value: &'a Json) -> Option<Vec<(String, &'a Json)>> {
    match value {
        Json::Null => Some(Vec::new()),
        Json::Object(entries) => {
            // What names an item is in its path already.
            let own_name =
                |value: &Json| entries.len() > 1 && text(value).is_some_and(|it| path.ends_with(&format!("[{it}]")));
            let entries = entries.iter().filter(|(key, value)| !(ITEM_KEYS.contains(&key.as_str()) && own_name(value)));
            Some(entries.map(|(key, value)| (child(path, key), value)).collect())
        }
        Json::Array(items) => {
            let named = |item: &'a Json| {
                let name = ITEM_KEYS.into_iter().find_map(|key| text(item.get(key)?))?;
                Some((format!("{path}[{name}]"), item))
            };
            items.iter().map(named).collect()
        }
        _ => None,
    }
}

/// A text of many lines is told by the lines that differ.
pub fn of_texts(path: &str, before: Option<&str>, after: Option<&str>) -> Vec<Field> {
    let Some((old, new)) = before.zip(after).filter(|(old, new)| old.contains('\n') || new.contains('\n')) else {
        return Vec::from_iter((before != after).then(|| Field::changed(path, before, after)));
    };
    // A line from the middle of a key would not be known for one.
    if old.contains("PRIVATE KEY") || new.contains("PRIVATE KEY") {
        return Vec::from_iter((old != new).then(|| Field::changed(path, None, None)));
    }
    let (old, new) = (old.lines().collect_vec(), new.lines().collect_vec());
    let edits = similar::capture_diff_slices(similar::Algorithm::Patience, &old, &new);
    let field = |edit: &similar::DiffOp| {
        let joined = |lines: &[&str]| (!lines.is_empty()).then(|| lines.join(" "));
        Field::changed(path, joined(&old[edit.old_range()]).as_deref(), joined(&new[edit.new_range()]).as_deref())
    };
    edits.iter().filter(|edit| edit.tag() != similar::DiffTag::Equal).map(field).collect()
}
