//! Fields that only one or two kinds print, each in a way of its own.

use serde_json::json;

use super::outline::{self, Entry};
use super::values::*;
use crate::parse::document::Tree;

/// `shop/data`
pub fn namespaced_name(entry: &Entry) -> Tree {
    entry.tree(entry.value.split_once('/').map(|(namespace, name)| json!({"namespace": namespace, "name": name})))
}

/// `False (MissingEndpoints)`
pub fn availability(entry: &Entry) -> Tree {
    let mut words = entry.value.split([' ', '(', ')']).filter(|word| !word.is_empty());
    entry.tree(json!([{"type": "Available", "status": words.next(), "reason": words.next()}]))
}

pub fn default_class(entry: &Entry, is_default: bool) -> Tree {
    entry.tree(is_default.then(|| json!({"storageclass.kubernetes.io/is-default-class": "true"})))
}

pub fn target_port(entry: &Entry) -> Tree {
    entry.tree((!entry.value.starts_with('<')).then(|| number_or_text(entry.value)))
}

/// `25% max unavailable, 25% max surge`
pub fn rolling_update(entry: &Entry) -> Tree {
    let mut amounts = entry.value.split(", ").filter_map(|part| part.split(' ').next()).map(number_or_text);
    entry.tree(json!({"maxUnavailable": amounts.next(), "maxSurge": amounts.next()}))
}

/// `Deployment pods: 1 current / 2 desired`
pub fn scaled_pods(scaler: &Entry) -> Tree {
    let pods = scaler.children.iter().find(|entry| entry.label.ends_with(" pods"));
    pods.map(|it| counts(it, &[("current", "currentReplicas"), ("desired", "desiredReplicas")])).unwrap_or_default()
}

/// `Term 0: zone in [a, b]`
pub fn node_terms(entry: &Entry) -> Tree {
    let term = |term: &Entry| {
        let lines = term.values().into_iter().map(|(at, line)| selector(&Entry::cell(at, "", line)));
        let expressions = lines.flat_map(|it| it.key("matchExpressions").items().to_vec());
        Tree::default().with("matchExpressions", Tree::list(term.at, expressions))
    };
    Tree::list(entry.at, entry.children.iter().map(term))
}

/// `Ready,SchedulingDisabled`
pub fn node_status(entry: &Entry) -> Tree {
    let ready = match entry.value.split(',').next() {
        Some("Ready") => "True",
        Some("NotReady") => "False",
        _ => "Unknown",
    };
    let spec = json!({"unschedulable": entry.value.contains("SchedulingDisabled")});
    entry.tree(json!({"spec": spec, "status": {"conditions": [{"type": "Ready", "status": ready}]}}))
}

pub fn roles(entry: &Entry) -> Tree {
    let label = |role| (format!("node-role.kubernetes.io/{role}"), entry.tree(""));
    Tree::map(entry.at, entry.value.split(',').filter_map(shown).map(label))
}

/// What all pods on a node ask for. The API has no such field, but the pods themselves are seldom pasted.
pub fn requested(entry: &Entry) -> Tree {
    let rows = outline::rows(entry.lines().get(1..).unwrap_or_default());
    by_resource(&rows, "Requests")
}

fn by_resource(rows: &[Entry], column: &str) -> Tree {
    let amounts = rows.iter().filter_map(|row| Some((row.of("Resource").to_owned(), first_word(row.child(column)?))));
    rows.first().map(|first| Tree::map(first.at, amounts.filter(|(_, it)| it.str() != "-"))).unwrap_or_default()
}

/// A Secret's description shows the size of each value, or a token itself. Neither is kept.
pub fn keys(entry: &Entry) -> Tree {
    Tree::map(entry.at, entry.children.iter().map(|key| (key.label.to_owned(), key.tree(""))))
}

pub fn quota(entry: &Entry) -> Tree {
    let rows = outline::rows(&entry.lines());
    let [hard, used] = ["Hard", "Used"].map(|column| by_resource(&rows, column));
    Tree::default().with("spec.hard", hard.clone()).with("status.hard", hard).with("status.used", used)
}

/// `pods: 3/10, requests.cpu: 1/2`
pub fn listed_quota(entry: &Entry) -> Tree {
    let side = |index: usize| {
        let pairs = entry.value.split(", ").filter_map(|pair| pair.split_once(": "));
        Tree::map(entry.at, pairs.map(|(resource, it)| (resource.to_owned(), entry.tree(it.split('/').nth(index)))))
    };
    Tree::default().with("spec.hard", side(1)).with("status.hard", side(1)).with("status.used", side(0))
}

pub fn limits(entry: &Entry) -> Tree {
    let columns = [("Min", "min"), ("Max", "max"), ("Default Request", "defaultRequest"), ("Default Limit", "default")];
    let rows = outline::rows(&entry.lines());
    let limit = |rows: &[Entry]| {
        let limit = rows[0].tree(json!({"type": rows[0].of("Type")}));
        columns.iter().fold(limit, |limit, (column, key)| limit.with(key, by_resource(rows, column)))
    };
    Tree::list(entry.at, rows.chunk_by(|a, b| a.of("Type") == b.of("Type")).map(limit))
}

/// A column for each condition, beside the status that is bad for it. The row's message is of those that are bad.
pub fn condition_columns(row: &Entry, conditions: &[(&str, &str)], message: &str) -> Tree {
    let conditions = conditions.iter().filter_map(|(name, bad)| {
        let cell = row.child(name).filter(|cell| shown(cell.value).is_some())?;
        let mut condition = cell.tree(json!({"type": name, "status": cell.value}));
        if let Some(message) = row.child(message).filter(|_| cell.value == *bad) {
            condition.set("message", text(message));
        }
        // An operator's SINCE is of its availability, and the cluster's of its progress.
        if *name == if row.child("DEGRADED").is_some() { "Available" } else { "Progressing" } {
            condition.set("lastTransitionTime", row.child("SINCE").map(ago).unwrap_or_default());
        }
        Some(condition)
    });
    Tree::list(row.at, conditions)
}
