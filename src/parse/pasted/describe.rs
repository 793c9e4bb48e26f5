//! One object's description into the object and its Events.

use heck::ToLowerCamelCase;
use regex::regex;
use serde_json::json;

use super::command::Command;
use super::kinds::{COMMON, Form};
use super::outline::{self, Entry, Line};
use super::{events, pod, values};
use crate::parse::document::Tree;

/// The object comes first.
pub fn read(lines: &[Line], command: &Command) -> Vec<Tree> {
    let description = with_unindented_parts(lines);
    let mut object = if description.child("API Version").is_some() {
        of_any_kind(&description)
    } else if let Some(form) = Form::named(command.resource()).or_else(|| Form::of_description(&description)) {
        description
            .tree(json!({"apiVersion": form.api_version, "kind": form.kind}))
            .with("", values::read(&description, COMMON))
            .with("", values::read(&description, form.fields))
    } else {
        return Vec::new();
    };
    if Form::named(object.key("kind").str()).is_some_and(|form| form.is_namespaced) {
        object.set("metadata.namespace", description.tree(values::shown(&command.namespace)));
    }
    let events = description.child("Events").map(|table| events::described(table, &object)).unwrap_or_default();
    if object.key("kind").str() == "Pod" {
        pod::explain(&mut object, &events);
    }
    let lease = description.child("Lease/RenewTime").map(|renewed| {
        let metadata = json!({"namespace": "kube-node-lease", "name": description.of("Name")});
        let lease =
            renewed.tree(json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata}));
        lease.with("spec.renewTime", values::time(renewed))
    });
    [object].into_iter().chain(lease).chain(events).collect()
}

/// A ConfigMap's or a Secret's data and the tables of quotas and limits are not indented. They get a label here.
fn with_unindented_parts<'a>(lines: &[Line<'a>]) -> Entry<'a> {
    let heading = regex!(r"^(?:(Data)\s*$|(Resource)\s+Used\s+Hard|Type\s+Resource\s+Min)");
    let Some((start, found)) = lines.iter().enumerate().find_map(|(at, line)| Some((at, heading.captures(line.1)?)))
    else {
        return outline::parse(lines);
    };
    let is_after = |(_, line): &Line| line.starts_with("Events:") || line.trim_end() == "BinaryData";
    let end = lines[start..].iter().position(is_after).map_or(lines.len(), |length| start + length);
    let label = found.get(1).or(found.get(2)).map_or("Limits", |label| label.as_str());
    let body = &lines[start..end];
    let children =
        if label == "Data" { data(body) } else { body.iter().map(|(at, line)| Entry::cell(*at, "", line)).collect() };
    let mut description = outline::parse(&[&lines[..start], &lines[end..]].concat());
    description.children.push(Entry { children, ..Entry::cell(lines[start].0, label, "") });
    description
}

/// A ConfigMap has `key:`, a line of dashes and the value. A Secret has `key: 12 bytes`.
fn data<'a>(lines: &[Line<'a>]) -> Vec<Entry<'a>> {
    let is_dashes = |line: &Line| line.1.trim_end() == "----";
    if !lines.iter().any(is_dashes) {
        return lines.iter().map(|line| Entry::of_line(*line)).filter(|key| !key.label.is_empty()).collect();
    }
    let mut keys: Vec<Entry> = Vec::new();
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| !is_dashes(line)) {
        if lines.get(index + 1).is_some_and(is_dashes) {
            keys.push(Entry::of_line(*line));
        } else if let Some(key) = keys.last_mut() {
            key.children.push(Entry::cell(line.0, "", line.1));
        }
    }
    keys
}

/// A kind that `kubectl` does not know is printed whole, with its keys spelt as words.
fn of_any_kind(description: &Entry) -> Tree {
    let (common, own): (Vec<_>, Vec<_>) = description
        .children
        .iter()
        .cloned()
        .partition(|entry| matches!(entry.label, "Name" | "Namespace" | "Labels" | "Annotations" | "Events"));
    fields(&own).with("", values::read(&Entry { children: common, ..Entry::default() }, COMMON))
}

fn fields(entries: &[Entry]) -> Tree {
    // A message's later lines start in the first column, and so pass for labels of their own.
    let labelled = entries.iter().filter(|entry| !entry.label.is_empty());
    let key = |label: &str| if label.contains(['.', '/']) { label.to_owned() } else { label.to_lower_camel_case() };
    Tree::map(entries.first().map_or(0, |first| first.at), labelled.map(|entry| (key(entry.label), value(entry))))
}

fn value(entry: &Entry) -> Tree {
    /// Lists are printed like maps, so one with a single item can be told only by its name.
    const LISTS: &[&str] = &[
        "Conditions",
        "Containers",
        "Ports",
        "Rules",
        "Owner References",
        "Related Objects",
        "Versions",
        "History",
        "Webhooks",
        "Ingress",
    ];
    let children = &entry.children;
    let repeats = children.first().is_some_and(|first| children[1..].iter().any(|other| other.label == first.label));
    if !entry.value.is_empty() || children.is_empty() {
        let number = entry.value.parse::<i64>().ok().filter(|_| entry.label != "Resource Version");
        let is_boolean = matches!(entry.value, "true" | "false");
        number
            .map_or_else(|| if is_boolean { values::boolean(entry) } else { values::text(entry) }, |it| entry.tree(it))
    } else if children.iter().all(|child| child.label.is_empty()) {
        values::lines(entry)
    } else if repeats || LISTS.contains(&entry.label) {
        // An item's keys are in order, so the next item starts where that order does again.
        let items = children.chunk_by(|a, b| a.label.to_lower_camel_case() < b.label.to_lower_camel_case());
        Tree::list(entry.at, items.map(fields))
    } else {
        fields(children)
    }
}
