//! One API object, and the name by which reports refer to it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::workload_by_name;
use super::{Case, FileId, Kind, Place};
use crate::parse::document::Value;
use crate::parse::object::{Header, Lines};
use crate::parse::pasted::Detail;
use crate::time::{Span, Time};

/// An API object, or a `Component`, `AdmissionPlugin`, `Webhook`, `Taint`, `Finalizer`, `Image`, `Alert` or `Test`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ObjectRef {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectRef {
    /// An empty namespace means none.
    pub fn new(kind: &str, namespace: &str, name: &str) -> ObjectRef {
        ObjectRef {
            kind: kind.to_owned(),
            namespace: (!namespace.is_empty()).then(|| namespace.to_owned()),
            name: name.to_owned(),
        }
    }

    /// Something that is in no namespace.
    pub fn global(kind: &str, name: &str) -> ObjectRef {
        ObjectRef::new(kind, "", name)
    }

    /// A program, such as `etcd`, which need not be an object.
    pub fn component(name: &str) -> ObjectRef {
        ObjectRef::global("Component", name)
    }

    pub fn node(name: &str) -> ObjectRef {
        ObjectRef::global("Node", name)
    }

    pub fn pod(namespace: &str, name: &str) -> ObjectRef {
        ObjectRef::new("Pod", namespace, name)
    }

    pub fn operator(name: &str) -> ObjectRef {
        ObjectRef::global("ClusterOperator", name)
    }

    pub fn webhook(name: &str) -> ObjectRef {
        ObjectRef::global("Webhook", name)
    }

    /// `Deployment shop/web`, as a sentence has it.
    pub fn told(&self) -> String {
        let namespace = self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        format!("{} {namespace}{}", self.kind, self.name)
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }
}

/// `pod/web-1 -n shop`, as `oc` would take it.
impl fmt::Display for ObjectRef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.kind.to_lowercase(), self.name)?;
        self.namespace.iter().try_for_each(|namespace| write!(out, " -n {namespace}"))
    }
}

/// Its file is parsed when the body is first looked at.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    case: &'a Case,
    pub kind: Kind<'a>,
    header: &'a Header,
    file: FileId,
}

#[derive(Clone, Copy)]
pub struct Condition<'a> {
    pub name: &'a str,
    /// `True`, `False` or `Unknown`. Which one is bad depends on the condition.
    pub status: &'a str,
    pub reason: &'a str,
    pub message: &'a str,
    /// The last change of status. It need not move when only the message changes.
    pub since: Option<Time>,
    pub value: Value<'a>,
    object: Object<'a>,
}

impl<'a> Object<'a> {
    pub(super) fn new(case: &'a Case, kind: Kind<'a>, header: &'a Header, file: FileId) -> Object<'a> {
        Object { case, kind, header, file }
    }

    pub fn name(self) -> &'a str {
        &self.header.name
    }

    /// Empty for a cluster-scoped object.
    pub fn namespace(self) -> &'a str {
        &self.header.namespace
    }

    pub fn uid(self) -> &'a str {
        &self.header.uid
    }

    pub fn created(self) -> Option<Time> {
        self.header.created.map(|time| time + self.case.delay_of(self.file))
    }

    /// `deletionTimestamp`. For a pod that is its deadline.
    pub fn deleted(self) -> Option<Time> {
        self.header.deleted.map(|time| time + self.case.delay_of(self.file))
    }

    /// When its deletion was asked for.
    pub fn delete_requested(self) -> Option<Time> {
        self.deleted().map(|deadline| {
            deadline - Span::seconds(self.get("metadata.deletionGracePeriodSeconds").int().unwrap_or(0))
        })
    }

    pub fn finalizer_count(self) -> usize {
        self.header.finalizers as usize
    }

    pub fn finalizers(self) -> impl Iterator<Item = &'a str> + Clone {
        self.get("metadata.finalizers").items().map(Value::str)
    }

    /// Those that `managedFields` names.
    pub fn managers(self) -> std::str::Lines<'a> {
        self.header.managers.lines()
    }

    pub fn condition_count(self) -> usize {
        self.header.conditions as usize
    }

    pub fn reference(self) -> ObjectRef {
        ObjectRef::new(self.kind.name, self.namespace(), self.name())
    }

    pub fn body(self) -> Value<'a> {
        self.case.document(self.file).at(self.header.value)
    }

    /// The value at a dotted path, such as `spec.nodeName`.
    pub fn get(self, path: &str) -> Value<'a> {
        self.body().get(path)
    }

    pub fn label(self, key: &str) -> Value<'a> {
        self.get("metadata.labels").key(key)
    }

    pub fn annotation(self, key: &str) -> Value<'a> {
        self.get("metadata.annotations").key(key)
    }

    /// The line of the object's name.
    pub fn place(self) -> Place {
        Place { file: self.file, line: self.header.line, column: self.header.column }
    }

    /// The line of a value within this object, or of its name if the value is not there.
    pub fn place_of(self, value: Value) -> Place {
        let document = self.case.document(self.file);
        let (line, column) =
            Lines::starting_at(document, self.header.offset, self.header.line, self.header.column).locate(value);
        Place { file: self.file, line, column }
    }

    /// The line of the value at a dotted path.
    pub fn cite(self, path: &str) -> Place {
        self.place_of(self.get(path))
    }

    pub fn conditions(self) -> impl Iterator<Item = Condition<'a>> {
        self.get("status.conditions").items().map(move |value| Condition {
            name: value.key("type").str(),
            status: value.key("status").str(),
            reason: value.key("reason").str(),
            message: value.key("message").str(),
            since: value.key("lastTransitionTime").time(),
            value,
            object: self,
        })
    }

    /// Some kinds keep a history of conditions, so the last of a type is the current one.
    pub fn condition(self, name: &str) -> Option<Condition<'a>> {
        self.conditions().filter(|condition| condition.name == name).last()
    }

    pub fn is(self, condition: &str) -> bool {
        self.condition(condition).is_some_and(Condition::is_true)
    }

    /// The condition of this type, if it is true.
    pub fn when_true(self, name: &str) -> Option<Condition<'a>> {
        self.condition(name).filter(|condition| condition.is_true())
    }

    /// The controlling owner, or else the first, whether or not it was gathered.
    pub fn owner(self) -> Option<ObjectRef> {
        let mut owners = self.get("metadata.ownerReferences").items();
        let owner = owners.clone().find(|owner| owner.key("controller").is_true()).or_else(|| owners.next())?;
        let kind = owner.key("kind").str();
        Some(ObjectRef::new(kind, if kind == "Node" { "" } else { self.namespace() }, owner.key("name").str()))
    }

    /// What a user deployed: a pod's Deployment, StatefulSet, DaemonSet or CronJob. A bare or static pod is its own.
    pub fn workload(self) -> ObjectRef {
        let is_workload = |owner: &ObjectRef| super::kind::WORKLOADS.contains(&&*owner.kind);
        let Some(owner) = self.owner().filter(is_workload) else {
            let is_only_named = self.kind == super::kind::POD && self.detail() == Detail::Row;
            return if is_only_named { workload_by_name(self.reference()) } else { self.reference() };
        };
        let hash = self.label("pod-template-hash").str();
        let by_name = owner.name.strip_suffix(&format!("-{hash}")).filter(|_| owner.kind == "ReplicaSet");
        let by_name = by_name.map(|deployment| ObjectRef::new("Deployment", self.namespace(), deployment));
        // Where the name leads to a Deployment, the many ReplicaSets need not be parsed.
        let is_plain = by_name.as_ref().is_some_and(|deployment| self.case.resolve(deployment).is_some());
        match self.case.resolve(&owner).filter(|_| !is_plain) {
            Some(gathered) => gathered.owner().filter(is_workload).unwrap_or(owner),
            None => by_name.unwrap_or(owner),
        }
    }
}

impl Condition<'_> {
    pub fn is_true(self) -> bool {
        self.status == "True"
    }

    pub fn is_false(self) -> bool {
        self.status == "False"
    }

    /// The line of its message, or failing that of its reason or status.
    pub fn place(self) -> Place {
        let telling = ["message", "reason", "status"]
            .into_iter()
            .map(|key| self.value.key(key))
            .find(|value| !value.str().is_empty());
        self.object.place_of(telling.unwrap_or(self.value))
    }
}

impl Case {
    /// The object that a reference names, if it was gathered. The core group wins where two share a kind's name.
    pub fn resolve(&self, reference: &ObjectRef) -> Option<Object<'_>> {
        self.kinds_named(&reference.kind).find_map(|kind| self.object(kind, reference.namespace(), &reference.name))
    }

    /// The line of a value in one of [`Case::data`]'s documents.
    pub fn place_in(&self, file: FileId, value: Value) -> Place {
        let (line, column) = Lines::new(self.document(file)).locate(value);
        Place { file, line, column }
    }
}
