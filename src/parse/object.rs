//! Finds the API objects in a document, and takes from each what the index keeps.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::count_newlines;
use super::document::{Document, Value};
use super::pasted::Printed;
use super::shared::Shared;
use crate::time::Time;

/// What is known of an object without parsing its file again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Header {
    pub namespace: Shared,
    pub name: Box<str>,
    pub uid: Box<str>,
    pub resource_version: u64,
    pub created: Option<Time>,
    pub deleted: Option<Time>,
    pub finalizers: u32,
    pub conditions: u32,
    /// The managers of its fields, with a newline between.
    pub managers: Shared,
    /// It has neither a status nor anything else that an API server adds.
    pub is_manifest: bool,
    /// The object's [`Value::id`].
    pub value: u32,
    /// Where its name stands.
    pub offset: u32,
    pub line: u32,
    pub column: u32,
    pub member: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EventFields {
    /// The Event's own identity. Its line is the message's.
    pub header: Header,
    pub is_warning: bool,
    pub reason: Shared,
    pub message: Shared,
    pub object_kind: Shared,
    pub object_namespace: Shared,
    pub object_name: Shared,
    pub object_uid: Shared,
    pub field_path: Shared,
    pub component: Shared,
    pub host: Shared,
    pub first: Option<Time>,
    pub last: Option<Time>,
    pub count: u32,
}

/// An API group, empty for the core one, and a kind.
pub type GroupKind = (String, String);

/// A kind of which a file is a whole list, and the namespace if the list itself says it.
pub type Listed = (GroupKind, String);

#[derive(Default)]
pub struct Found {
    pub objects: Vec<(GroupKind, Header)>,
    pub events: Vec<EventFields>,
    pub lists: Vec<Listed>,
    /// For a terminal session.
    pub printed: Option<Printed>,
    /// The latest time at which something is said to have happened.
    pub latest: Option<Time>,
    pub problem: Option<String>,
}

/// `implied` is the `apiVersion` and `kind` of objects that state none.
pub fn find(document: &Document, implied: Option<&(String, String)>) -> Found {
    let implied = implied.map_or(("", ""), |(version, kind)| (version.as_str(), kind.as_str()));
    let mut finder =
        Finder { found: Found { problem: document.problem.clone(), ..Found::default() }, lines: Lines::new(document) };
    for root in document.roots() {
        let (items, kind) = (root.key("items"), root.key("kind").str());
        if root.is_list() {
            // After a tear, the rest of a list's items come as a list of their own.
            root.items().for_each(|item| finder.object(item, implied));
            finder.note_list(implied, "");
        } else if items.offset().is_some() && (kind.is_empty() || kind.ends_with("List")) {
            finder.list(root, implied, !document.source().trim_start().starts_with('{'));
        } else if lacks_its_end(document, root) {
            finder.found.problem.get_or_insert_with(|| "ends before its object does, which is left out".to_owned());
        } else {
            finder.object(root, implied);
        }
    }
    finder.found
}

/// YAML that is cut at the end of a line still parses. But `oc adm inspect` ends these kinds with a status.
fn lacks_its_end(document: &Document, root: Value) -> bool {
    let is_inspected = document.source().starts_with("---\napiVersion: v1\n") && root.get("metadata.uid").exists();
    is_inspected
        && matches!(root.key("kind").str(), "Pod" | "Node" | "Namespace")
        && root.get("metadata.resourceVersion").exists()
        && root.key("status").offset().is_none()
}

fn group_kind(api_version: &str, kind: &str) -> GroupKind {
    // `events.k8s.io` serves the same objects as the core group.
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    (if group == "events.k8s.io" { "" } else { group }.to_owned(), kind.to_owned())
}

struct Finder<'a> {
    found: Found,
    lines: Lines<'a>,
}

impl Finder<'_> {
    fn list(&mut self, list: Value, implied: (&str, &str), is_yaml: bool) {
        let (items, version) = (list.key("items"), list.key("apiVersion").str());
        let stated = list.key("kind").str().strip_suffix("List").filter(|kind| !kind.is_empty());
        let implied = stated.map_or(implied, |kind| (version, kind));
        // `oc` writes the kind after the items. YAML that is cut at the end of a line shows no other sign.
        let is_cut = is_yaml && !version.is_empty() && !list.key("kind").exists() && !list.is_torn();
        if is_cut {
            self.found.problem.get_or_insert_with(|| "is a list that ends before its last item does".to_owned());
        }
        let whole = items.items().count().saturating_sub(usize::from(is_cut));
        items.items().take(whole).for_each(|item| self.object(item, implied));
        self.note_list(implied, list.get("metadata.namespace").str());
    }

    fn note_list(&mut self, (api_version, kind): (&str, &str), namespace: &str) {
        if !kind.is_empty() && self.found.problem.is_none() {
            self.found.lists.push((group_kind(api_version, kind), namespace.to_owned()));
        }
    }

    fn object(&mut self, object: Value, implied: (&str, &str)) {
        let metadata = object.key("metadata");
        let stated = |key, otherwise| Some(object.key(key).str()).filter(|text| !text.is_empty()).unwrap_or(otherwise);
        let kind = group_kind(stated("apiVersion", implied.0), stated("kind", implied.1));
        let is_event = kind.0.is_empty() && kind.1 == "Event";
        if object.is_torn() || kind.1.is_empty() || !(is_event || metadata.key("name").exists()) {
            return;
        }
        let conditions = object.get("status.conditions");
        let (line, column) = self.lines.locate(if is_event { message_of(object) } else { metadata.key("name") });
        let header = Header {
            namespace: metadata.key("namespace").str().into(),
            name: metadata.key("name").str().into(),
            uid: metadata.key("uid").str().into(),
            resource_version: metadata.key("resourceVersion").str().parse().unwrap_or(0),
            created: metadata.key("creationTimestamp").time(),
            deleted: metadata.key("deletionTimestamp").time(),
            finalizers: metadata.key("finalizers").items().count() as u32,
            conditions: conditions.items().count() as u32,
            managers: metadata
                .key("managedFields")
                .items()
                .filter(|_| !is_event)
                .map(|it| it.key("manager").str())
                .dedup()
                .join("\n")
                .as_str()
                .into(),
            is_manifest: object.key("status").entries().next().is_none()
                && !["uid", "resourceVersion", "creationTimestamp"].iter().any(|key| metadata.key(key).exists())
                && !metadata.key("annotations").key(super::pasted::READ_FROM).exists(),
            value: object.id(),
            offset: self.lines.offset as u32,
            line,
            column,
            member: 0,
        };
        let changes = conditions
            .items()
            .flat_map(|condition| ["lastTransitionTime", "lastHeartbeatTime"].map(|key| condition.key(key).time()));
        let renewed = (kind.1 == "Lease").then(|| object.get("spec.renewTime").time()).flatten();
        self.found.latest = changes.chain([self.found.latest, header.created, renewed]).max().flatten();
        if is_event {
            let event = event_fields(object, header.clone());
            self.found.latest = self.found.latest.max(event.last);
            self.found.events.push(event);
        }
        if !header.name.is_empty() {
            self.found.objects.push((kind, header));
        }
    }
}

fn first_present<'a>(object: Value<'a>, paths: &[&str]) -> Value<'a> {
    paths
        .iter()
        .map(|path| object.get(path))
        .find(|value| value.is_map() || !value.str().is_empty())
        .unwrap_or(object.key(""))
}

fn message_of(event: Value) -> Value {
    first_present(event, &["message", "note", "reason"])
}

/// Older writers count repeats in `count`. Newer ones leave that empty and fill `eventTime` and `series`.
fn event_fields(event: Value, header: Header) -> EventFields {
    let any = |paths: &[&str]| first_present(event, paths);
    let about = any(&["involvedObject", "regarding"]);
    let first =
        any(&["firstTimestamp", "deprecatedFirstTimestamp", "eventTime", "lastTimestamp"]).time().or(header.created);
    EventFields {
        header,
        is_warning: event.key("type").str() == "Warning",
        reason: event.key("reason").str().into(),
        message: any(&["message", "note"]).str().into(),
        object_kind: about.key("kind").str().into(),
        object_namespace: if about.exists() { about } else { event }.key("namespace").str().into(),
        object_name: about.key("name").str().into(),
        object_uid: about.key("uid").str().into(),
        field_path: about.key("fieldPath").str().into(),
        component: any(&["source.component", "reportingComponent", "reportingController"]).str().into(),
        host: any(&["source.host", "deprecatedSource.host"]).str().into(),
        first,
        last: any(&["series.lastObservedTime", "lastTimestamp", "deprecatedLastTimestamp"]).time().max(first),
        count: any(&["series.count", "count", "deprecatedCount"]).int().unwrap_or(1).clamp(1, u32::MAX.into()) as u32,
    }
}

/// Turns offsets into lines and columns, counting on from the last one asked for.
pub struct Lines<'a> {
    source: &'a [u8],
    offset: usize,
    line: u32,
    line_start: usize,
}

impl<'a> Lines<'a> {
    pub fn new(document: &'a Document) -> Lines<'a> {
        Lines::starting_at(document, 0, 1, 0)
    }

    /// For a caller that knows the line and column of one offset.
    pub fn starting_at(document: &'a Document, offset: u32, line: u32, column: u32) -> Lines<'a> {
        let line_start = offset.saturating_sub(column) as usize;
        Lines { source: document.source().as_bytes(), offset: offset as usize, line, line_start }
    }

    pub fn locate(&mut self, value: Value) -> (u32, u32) {
        let offset = value.offset().map_or(self.offset, |offset| offset as usize).min(self.source.len());
        let between = &self.source[offset.min(self.offset)..offset.max(self.offset)];
        let newlines = count_newlines(between);
        if newlines > 0 {
            self.line = if offset < self.offset { self.line.saturating_sub(newlines) } else { self.line + newlines };
            self.line_start = memchr::memrchr(b'\n', &self.source[..offset]).map_or(0, |newline| newline + 1);
        }
        self.offset = offset;
        (self.line, offset.saturating_sub(self.line_start) as u32)
    }
}
