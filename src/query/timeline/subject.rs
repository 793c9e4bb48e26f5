//! The object of a timeline, and the other names under which it appears. It need not exist any more.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use regex::bytes::Regex;

use crate::case::names::generated_suffix;
use crate::case::{Case, Kind, Object, ObjectRef, kind};
use crate::cluster::pod;
use crate::query::miss::suggestion;
use crate::query::objects::resource::{self, Resource};
use crate::query::objects::select::{in_namespace, node_name, only_namespace, with_name};
use crate::signature::AUDIT;

/// The kinds that workloads and operators create on the way to pods.
const OWNED: [Kind; 7] = [
    Kind::new("apps", "Deployment"),
    Kind::new("apps", "StatefulSet"),
    Kind::new("apps", "DaemonSet"),
    Kind::new("apps", "ReplicaSet"),
    Kind::new("", "ReplicationController"),
    Kind::new("batch", "Job"),
    kind::POD,
];

pub struct Subject<'a> {
    pub resource: Resource,
    /// Without a namespace if the case gives none.
    pub reference: ObjectRef,
    pub object: Option<Object<'a>>,
    /// The gathered objects that it owns, or the pods of a namespace or a node, sorted.
    pub members: Vec<Object<'a>>,
    /// Whether another namespace has an object of this kind and name.
    pub has_namesake: bool,
    /// Text that can mean nothing else wherever it stands: its UID, or an API's group and version.
    pub aliases: Vec<String>,
    /// The UIDs and container IDs of its pods, by which nodes know them.
    pub ids: Vec<&'a str>,
    /// What a controller appends to the name for the objects that it creates.
    generated: Option<Regex>,
}

/// Every namespace in which the case has seen an object of this kind and name.
fn namespaces_with(case: &Case, resource: &Resource, name: &str) -> BTreeSet<String> {
    let gathered = with_name(case, resource, None, name).into_iter().map(Object::namespace);
    let events = case.events().map(|event| event.fields());
    let events = events.filter(|event| *event.object_name == *name && *event.object_kind == *resource.kind);
    let requests = case.signals(AUDIT).into_iter();
    let requests = requests.filter(|request| request.get("name") == name && request.get("resource") == resource.plural);
    let stated = gathered.chain(events.map(|event| &*event.object_namespace));
    let found = RefCell::new(
        stated.chain(requests.map(|request| request.get("namespace"))).map(str::to_owned).collect::<BTreeSet<_>>(),
    );
    if resource.kind() == kind::POD {
        case.ids_of_pods(|namespace, pod| pod == name && found.borrow_mut().insert(namespace.to_owned()));
    }
    found.into_inner().into_iter().filter(|namespace| !namespace.is_empty()).collect()
}

impl<'a> Subject<'a> {
    /// The object, if a namespace is given or needless and it was gathered. That spares a search for what else knows it.
    pub fn gathered(case: &Case, typed: &str, name: &str, namespace: Option<&str>) -> Option<ObjectRef> {
        resource::named(case, typed).ok()?.iter().find_map(|resource| {
            let namespace = if resource.is_namespaced { namespace? } else { "" };
            case.object(resource.kind(), namespace, name).map(Object::reference)
        })
    }

    pub fn find(case: &'a Case, typed: &str, name: &str, namespace: Option<&str>) -> Result<Subject<'a>> {
        let mut resources = resource::named(case, typed)?;
        let with_object = resources.iter().position(|resource| !with_name(case, resource, namespace, name).is_empty());
        let resource = resources.swap_remove(with_object.unwrap_or(0));
        let name = if resource.kind() == kind::NODE { node_name(case, name) } else { name };
        let seen_in = if resource.is_namespaced { namespaces_with(case, &resource, name) } else { BTreeSet::new() };
        let namespace = match namespace.filter(|_| resource.is_namespaced) {
            Some(given) => given,
            None => only_namespace(typed, name, seen_in.iter().map(String::as_str))?.unwrap_or_default(),
        };
        let object = case.object(resource.kind(), namespace, name);
        let mut members = match resource.kind() {
            kind::NAMESPACE => case.objects_in(kind::POD, name),
            kind::NODE => pod::by_node(case).remove(name).unwrap_or_default(),
            _ => object.map(|object| owned_by(case, object)).unwrap_or_default(),
        };
        members.sort_by_key(identity);
        let mut subject = Subject {
            reference: ObjectRef::new(&resource.kind, namespace, name),
            has_namesake: seen_in.iter().any(|other| other != namespace),
            aliases: aliases(resource.kind(), name, object),
            generated: generated_suffix(&resource.kind),
            ids: Vec::new(),
            resource,
            object,
            members,
        };
        subject.ids = case.ids_of_pods(|namespace, pod| subject.covers("Pod", namespace, pod));
        Ok(subject)
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.resource.kind() == kind
    }

    pub fn is_generated(&self, suffix: &[u8]) -> bool {
        self.generated.as_ref().is_some_and(|generated| generated.is_match(suffix))
    }

    /// Whether an object is the subject. `kind` may also be a resource's plural.
    pub fn is_itself(&self, kind: &str, namespace: &str, name: &str) -> bool {
        name == self.reference.name
            && (kind == self.resource.kind || kind == self.resource.plural)
            && self.is_in(namespace)
    }

    /// Whether an object is the subject, lies in it, or was created for it.
    pub fn covers(&self, kind: &str, namespace: &str, name: &str) -> bool {
        let is_of = |owned: Kind| kind.strip_suffix('s').unwrap_or(kind).eq_ignore_ascii_case(owned.name);
        let is_owned = || {
            let suffix = name.strip_prefix(&self.reference.name);
            let is_generated = suffix.is_some_and(|suffix| self.is_generated(suffix.as_bytes()));
            let owned = OWNED.into_iter().find(|owned| is_of(*owned));
            owned.is_some_and(|owned| is_generated || self.has_member(owned.name, namespace, name))
        };
        match self.resource.kind() {
            _ if self.is_itself(kind, namespace, name) => true,
            kind::NAMESPACE => namespace == self.reference.name,
            kind::NODE => false,
            _ => self.is_in(namespace) && is_owned(),
        }
    }

    pub fn has_member(&self, kind: &str, namespace: &str, name: &str) -> bool {
        self.members.binary_search_by(|member| identity(member).cmp(&(kind, namespace, name))).is_ok()
    }

    fn is_in(&self, namespace: &str) -> bool {
        self.reference.namespace.as_ref().is_none_or(|own| own == namespace)
    }

    /// Nothing, if the name is that of a gathered object.
    pub fn suggestion(&self, case: &Case) -> String {
        let gathered = in_namespace(case, &self.resource, None).into_iter().map(Object::name);
        let events =
            case.events().map(|event| event.fields()).filter(|event| *event.object_kind == *self.resource.kind);
        let requests =
            case.signals(AUDIT).into_iter().filter(|request| request.get("resource") == self.resource.plural);
        let names =
            gathered.chain(events.map(|event| &*event.object_name)).chain(requests.map(|request| request.get("name")));
        match self.object {
            Some(_) => String::new(),
            None if self.has_namesake => "; another namespace has one of that name, so try without -n".to_owned(),
            None => suggestion(&self.reference.name, names.unique().filter(|name| *name != self.reference.name)),
        }
    }
}

fn identity<'a>(object: &Object<'a>) -> (&'a str, &'a str, &'a str) {
    (object.kind.name, object.namespace(), object.name())
}

/// [`OWNED`] lists owners before what they own, so one pass finds every generation.
fn owned_by<'a>(case: &'a Case, owner: Object<'a>) -> Vec<Object<'a>> {
    let mut owners = BTreeSet::from([owner.reference()]);
    let candidates = OWNED.into_iter().flat_map(|kind| case.objects_in(kind, owner.namespace()));
    let is_owned =
        |object: &Object| object.owner().is_some_and(|of| owners.contains(&of)) && owners.insert(object.reference());
    candidates.filter(is_owned).collect()
}

fn aliases(kind: Kind, name: &str, object: Option<Object>) -> Vec<String> {
    const SHORTEST_UID: usize = 12;
    let uid = object.map(|object| object.uid().to_owned()).filter(|uid| uid.len() >= SHORTEST_UID);
    let (first, group) = name.split_once('.').unwrap_or_default();
    let spelt = match (kind, object) {
        // The built-in groups' versions are in half of all lines.
        (kind::API_SERVICE, _) if object.is_none_or(|api| api.get("spec.service").exists()) && !group.is_empty() => {
            vec![format!("{group}/{first}")]
        }
        (kind::CRD, Some(crd)) => {
            let ends = [format!("Kind={}", crd.get("spec.names.kind").str()), format!("Resource={first}")];
            let versions = crd.get("spec.versions").items().map(|version| version.key("name").str());
            versions.cartesian_product(ends).map(|(version, end)| format!("{group}/{version}, {end}")).collect()
        }
        _ => Vec::new(),
    };
    spelt.into_iter().chain(uid).collect()
}
