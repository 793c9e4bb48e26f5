//! A Service, and the pods behind it.

use super::Pod;
use super::selector::Selector;
use super::workload::{self, SERVING};
use crate::case::{Case, Object, ObjectRef, kind};
use crate::evidence::Failure;
use crate::parse::document::Value;
use crate::time::Time;
use crate::wording::given;

pub struct Service<'a> {
    pub reference: ObjectRef,
    pub object: Option<Object<'a>>,
    pub is_missing: bool,
    /// Those that have not finished. None if they were not gathered, or the Service selects none by design.
    pub pods: Option<Vec<Object<'a>>>,
    /// Those whose pods it would select.
    pub workloads: Vec<Object<'a>>,
}

/// From the `service` of an APIService or of a webhook's `clientConfig`.
pub fn referred_to(service: Value) -> Option<ObjectRef> {
    service.exists().then(|| ObjectRef::new("Service", service.key("namespace").str(), service.key("name").str()))
}

/// The Service whose address, `name.namespace.svc`, stands in a text.
pub fn named_in(case: &Case, text: &str) -> Option<ObjectRef> {
    case.read("service-address", text).map(|found| ObjectRef::new("Service", found.get("namespace"), found.get("name")))
}

impl<'a> Service<'a> {
    pub fn new(case: &'a Case, reference: ObjectRef) -> Service<'a> {
        let namespace = reference.namespace();
        let object = case.object(kind::SERVICE, namespace, &reference.name);
        let selector = object.map(Selector::of_owner).filter(|selector| !selector.is_empty());
        let selected = |kind, labels| {
            let candidates = selector
                .iter()
                .flat_map(move |it| case.objects_in(kind, namespace).into_iter().zip(std::iter::repeat(it)));
            candidates.filter(move |(object, selector)| selector.matches(object.get(labels))).map(|(object, _)| object)
        };
        let pods: Vec<_> = selected(kind::POD, "metadata.labels").filter(|pod| !pod.has_finished()).collect();
        let are_pods_known = !pods.is_empty() || (selector.is_some() && case.was_listed(kind::POD, namespace));
        Service {
            object,
            is_missing: object.is_none() && case.was_listed(kind::SERVICE, namespace),
            pods: are_pods_known.then_some(pods),
            workloads: SERVING.into_iter().flat_map(|kind| selected(kind, "spec.template.metadata.labels")).collect(),
            reference,
        }
    }

    /// `namespace/name`
    pub fn name(&self) -> String {
        format!("{}/{}", self.reference.namespace(), self.reference.name)
    }

    pub fn ready_pods(&self) -> impl Iterator<Item = Object<'a>> {
        self.pods.iter().flatten().copied().filter(|pod| pod.is("Ready"))
    }

    /// How every call must fail, where the objects alone show that.
    pub fn failure(&self) -> Option<Failure> {
        let has_no_ready_pod = self.pods.is_some() && self.ready_pods().next().is_none();
        self.is_missing.then_some(Failure::NoService).or(has_no_ready_pod.then_some(Failure::NoEndpoints))
    }

    /// When the readiness of one of its pods last changed.
    pub fn last_change(&self) -> Option<Time> {
        self.pods
            .iter()
            .flatten()
            .filter_map(|pod| pod.condition("Ready").and_then(|it| it.since).or(pod.created()))
            .max()
    }
}

/// A port of a Service, or one that a container declares.
#[derive(Clone, Copy)]
pub struct Port<'a> {
    pub name: &'a str,
    pub number: i64,
    pub protocol: &'a str,
    pub entry: Value<'a>,
}

impl<'a> Port<'a> {
    fn new(entry: Value<'a>, key: &str) -> Option<Port<'a>> {
        let protocol = given(entry.key("protocol").str()).unwrap_or("TCP");
        Some(Port { name: entry.key("name").str(), number: entry.key(key).int()?, protocol, entry })
    }

    /// The name or number on the pods to which a Service sends it.
    pub fn target(self) -> Value<'a> {
        Some(self.entry.key("targetPort")).filter(|target| target.exists()).unwrap_or(self.entry.key("port"))
    }

    /// Whether this is the port that a name or a number means.
    pub fn is(self, meant: Value) -> bool {
        meant.int().map_or(self.name == meant.str(), |number| number == self.number)
    }
}

pub fn ports(service: Object<'_>) -> impl Iterator<Item = Port<'_>> + Clone {
    service.get("spec.ports").items().filter_map(|entry| Port::new(entry, "port"))
}

/// A container may listen on others too: only a port's name needs the declaration.
pub fn declared_ports(pod: Object<'_>) -> impl Iterator<Item = Port<'_>> + Clone {
    let entries = workload::containers(pod).flat_map(|container| container.key("ports").items());
    entries.filter_map(|entry| Port::new(entry, "containerPort"))
}

/// Whether calls go through an address of the Service's own, so that only its ports lead anywhere.
pub fn is_proxied(service: Object) -> bool {
    service.get("spec.clusterIP").str() != "None" && service.get("spec.type").str() != "ExternalName"
}
