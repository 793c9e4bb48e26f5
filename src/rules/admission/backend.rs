//! A webhook's configuration, and the Service and pods behind it.

use std::sync::OnceLock;

use foldhash::HashMap;

use crate::case::{Case, Kind, Object, ObjectRef, kind};
use crate::parse::document::Value;

const MUTATING: Kind = Kind::new("admissionregistration.k8s.io", "MutatingWebhookConfiguration");
const VALIDATING: Kind = Kind::new("admissionregistration.k8s.io", "ValidatingWebhookConfiguration");

pub struct Webhooks<'a> {
    case: &'a Case,
    by_name: OnceLock<HashMap<&'a str, Webhook<'a>>>,
}

#[derive(Clone, Copy)]
pub struct Webhook<'a> {
    pub configuration: Object<'a>,
    pub entry: Value<'a>,
}

impl<'a> Webhooks<'a> {
    pub fn new(case: &'a Case) -> Webhooks<'a> {
        Webhooks { case, by_name: OnceLock::new() }
    }

    pub fn named(&self, name: &str) -> Option<Webhook<'a>> {
        let by_name = self.by_name.get_or_init(|| {
            let configurations = [MUTATING, VALIDATING].into_iter().flat_map(|kind| self.case.unparsed_objects(kind));
            let entries = configurations.flat_map(|configuration| {
                configuration.get("webhooks").items().map(move |entry| Webhook { configuration, entry })
            });
            entries.map(|webhook| (webhook.entry.key("name").str(), webhook)).collect()
        });
        by_name.get(name).copied()
    }

    /// Whether both lists were gathered whole, and the webhook is in neither.
    pub fn is_removed(&self, name: &str) -> bool {
        [MUTATING, VALIDATING].into_iter().all(|kind| self.case.was_listed(kind, "")) && self.named(name).is_none()
    }
}

impl Webhook<'_> {
    pub fn is_mutating(self) -> bool {
        self.configuration.kind == MUTATING
    }

    pub fn fails_open(self) -> bool {
        self.entry.key("failurePolicy").str() == "Ignore"
    }

    pub fn service(self) -> Option<ObjectRef> {
        let service = self.entry.get("clientConfig.service");
        service.exists().then(|| ObjectRef::new("Service", service.key("namespace").str(), service.key("name").str()))
    }

    pub fn resources(self) -> Vec<String> {
        let resources = self.entry.key("rules").items().flat_map(|rule| rule.key("resources").items());
        resources.map(|resource| resource.str().to_owned()).collect()
    }

    /// Whether no selector or condition narrows it.
    pub fn is_cluster_wide(self) -> bool {
        let selects = |key| self.entry.key(key).entries().next().is_some();
        !selects("namespaceSelector") && !selects("objectSelector") && !self.entry.key("matchConditions").exists()
    }
}

/// What the archive shows behind a Service.
pub enum Backend<'a> {
    NotGathered,
    NoService,
    Pods(Vec<Object<'a>>),
}

impl<'a> Backend<'a> {
    pub fn of(case: &'a Case, service: &ObjectRef) -> Backend<'a> {
        let namespace = service.namespace();
        let Some(service) = case.object(kind::SERVICE, namespace, &service.name) else {
            return if case.was_listed(kind::SERVICE, namespace) { Backend::NoService } else { Backend::NotGathered };
        };
        let selector = service.get("spec.selector").entries();
        let is_selected = |pod: &Object| selector.clone().all(|(key, value)| pod.label(key).str() == value.str());
        let pods: Vec<Object> = case.objects_in(kind::POD, namespace).into_iter().filter(is_selected).collect();
        let is_known = selector.clone().next().is_some() && (!pods.is_empty() || case.was_listed(kind::POD, namespace));
        if is_known { Backend::Pods(pods) } else { Backend::NotGathered }
    }
}
