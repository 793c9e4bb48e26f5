//! The writes in the audit log. The index knows who wrote what; a record is read again only for the bodies of a write that somebody meant.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value as Json;

use super::field::{self, Field};
use super::managed::is_derived;
use super::{Change, Witness, is_platform_user};
use crate::case::{Case, ObjectRef, Signal};
use crate::cluster::api::kind_of_resource;
use crate::signature::AUDIT;
use crate::wording::given;

/// The part of an object that a command of `oc` writes, by its field manager.
const COMMANDS: [(&str, &str); 4] = [
    ("kubectl-label", "metadata.labels"),
    ("kubectl-annotate", "metadata.annotations"),
    ("kubectl-taint", "spec.taints"),
    ("kubectl-rollout", "spec.template"),
];

pub(super) struct Requests<'a> {
    case: &'a Case,
    by_object: BTreeMap<ObjectRef, Vec<Signal<'a>>>,
}

/// Only the profiles `WriteRequestBodies` and `AllRequestBodies` keep these.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Bodies {
    request_object: Json,
    response_object: Json,
}

impl<'a> Requests<'a> {
    pub fn new(case: &'a Case, has_echoes: bool) -> Requests<'a> {
        // Controllers write status and pods by the thousand. Their other edits tell who is behind a revision.
        let is_needed = |record: &Signal| {
            let is_bulk = || record.get("resource") == "pods" || record.get("verb") == "create";
            has_echoes
                || !(record.get("subresource") == "status" || (is_platform_user(record.get("user")) && is_bulk()))
        };
        let writes = case.signals(AUDIT).into_iter().filter(|it| is_needed(it) && it.get("code").starts_with('2'));
        let (mut kinds, mut by_target) = (HashMap::default(), HashMap::<_, Vec<_>>::default());
        for record in writes {
            let [group, resource, namespace, name] =
                ["group", "resource", "namespace", "name"].map(|it| record.get(it));
            let kind: &Rc<str> =
                kinds.entry((group, resource)).or_insert_with(|| kind_of_resource(case, group, resource).into());
            let namespace = if &**kind == "Namespace" { "" } else { namespace };
            by_target.entry((Rc::clone(kind), namespace, name)).or_default().push(record);
        }
        let named =
            by_target.into_iter().map(|((kind, namespace, name), own)| (ObjectRef::new(&kind, namespace, name), own));
        let by_object = named.collect();
        Requests { case, by_object }
    }

    pub fn objects(&self) -> impl Iterator<Item = &ObjectRef> {
        self.by_object.keys()
    }

    pub fn objects_in(&self, kind: &str, namespace: &str) -> impl Iterator<Item = &ObjectRef> {
        let from_first = self.by_object.range(ObjectRef::new(kind, namespace, "")..).map(|(object, _)| object);
        from_first.take_while(move |object| object.kind == kind && object.namespace() == namespace)
    }

    pub fn about(&self, object: &ObjectRef) -> Vec<Change> {
        let mut last_body = Json::Null;
        let records = self.by_object.get(object).into_iter().flatten();
        records.filter_map(|record| self.change(object, *record, &mut last_body)).collect()
    }

    /// `last_body` is the object as the write before left it, if that is known.
    fn change(&self, object: &ObjectRef, record: Signal, last_body: &mut Json) -> Option<Change> {
        let (user, subresource) = (record.get("user"), record.get("subresource"));
        let verb = match (record.get("verb"), subresource) {
            ("create", "eviction") => "evict",
            (_, "exec" | "attach" | "portforward" | "proxy") => return None,
            ("create", "") => "create",
            ("patch", _) => "patch",
            ("delete", _) => "delete",
            ("deletecollection", _) => "deletecollection",
            _ => "update",
        };
        let mut change = Change::new(record.at, object.clone(), verb, Witness::Audit, record.place);
        (change.author.by, change.author.with) = (user.to_owned(), record.get("agent").to_owned());
        change.count = record.count();
        change.is_intent = !is_platform_user(user) && subresource != "status" && !is_derived(&object.kind);
        match subresource {
            "" | "eviction" => {}
            "scale" => change.fields = vec![Field::changed("spec.replicas", None, None)],
            part => change.fields = vec![Field::changed(part, None, None)],
        }
        if !change.is_intent {
            if subresource != "status" {
                *last_body = Json::Null;
            }
            return Some(change);
        }
        if !record.get("dry-run").is_empty() {
            return None;
        }
        name_author(&mut change, record);
        let line = given(record.get("bodies")).map(|_| self.case.line(record.place));
        let bodies: Bodies = line.and_then(|line| serde_json::from_str(&line).ok()).unwrap_or_default();
        let stated = if change.is_edit() { fields_in(&bodies, last_body, verb, subresource) } else { Vec::new() };
        if !stated.is_empty() {
            change.fields = stated;
        } else if change.is_edit() && change.fields.is_empty() {
            let part = COMMANDS.iter().find(|(manager, _)| *manager == change.author.with);
            change.fields.extend(part.map(|(_, path)| Field::possibly(*path, None)));
        }
        if object.kind == "Secret" {
            change.fields = change.fields.into_iter().map(Field::without_values).collect();
        }
        let is_whole = subresource.is_empty() && bodies.response_object.get("metadata").is_some();
        *last_body = if is_whole { bodies.response_object } else { Json::Null };
        Some(change)
    }
}

fn name_author(change: &mut Change, record: Signal) {
    let author = &mut change.author;
    if let Some(user) = given(record.get("as")) {
        author.through = std::mem::replace(&mut author.by, user.to_owned());
    }
    if let Some(manager) = given(record.get("manager")) {
        author.with = percent_encoding::percent_decode_str(manager).decode_utf8_lossy().into_owned();
    }
    author.address = record.get("address").to_owned();
}

fn fields_in(bodies: &Bodies, last_body: &Json, verb: &str, subresource: &str) -> Vec<Field> {
    match &bodies.request_object {
        _ if subresource.is_empty() && last_body.is_object() && bodies.response_object.is_object() => {
            field::differences("", last_body, &bodies.response_object)
        }
        Json::Array(operations) => operations.iter().filter(|it| it["op"] != "test").map(of_operation).collect(),
        // An update and a server-side apply send the whole object, whatever they change.
        body if subresource != "scale" && (verb == "update" || body.get("kind").is_some()) => Vec::new(),
        body => of_merge_patch("", body),
    }
}

/// One operation of a JSON patch.
fn of_operation(operation: &Json) -> Field {
    let step = |path: String, key: &str| match key.parse::<usize>().is_ok() || key == "-" {
        true => format!("{path}[{key}]"),
        false => field::child(&path, &key.replace("~1", "/").replace("~0", "~")),
    };
    let path = operation["path"].as_str().unwrap_or_default().split('/').skip(1).fold(String::new(), step);
    // A variable is known by its position here, so nothing would show that its value is secret.
    let value = field::text(&operation["value"]).filter(|_| !path.contains(".env"));
    Field::changed(path, None, value.as_deref())
}

/// A null removes its field.
fn of_merge_patch(path: &str, patch: &Json) -> Vec<Field> {
    let fields = match patch {
        Json::Object(entries) => {
            entries.iter().flat_map(|(key, it)| of_merge_patch(&field::child(path, key), it)).collect()
        }
        Json::Null if !path.is_empty() => vec![Field::changed(path, None, Some("(none)"))],
        value => field::differences(path, &Json::Null, value),
    };
    fields.into_iter().filter(|field| !field.is_bookkeeping()).collect()
}
