//! Admission webhooks, as their configurations describe them.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use crate::case::{Case, Kind, Object, ObjectRef};
use crate::parse::document::Value;

const MUTATING: Kind = Kind::new("admissionregistration.k8s.io", "MutatingWebhookConfiguration");
const VALIDATING: Kind = Kind::new("admissionregistration.k8s.io", "ValidatingWebhookConfiguration");

pub struct Webhooks<'a> {
    case: &'a Case,
    by_name: OnceLock<BTreeMap<&'a str, Webhook<'a>>>,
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
        self.by_name().get(name).copied()
    }

    pub fn by_name(&self) -> &BTreeMap<&'a str, Webhook<'a>> {
        self.by_name.get_or_init(|| {
            let configurations = [MUTATING, VALIDATING].into_iter().flat_map(|kind| self.case.unparsed_objects(kind));
            let entries = configurations.flat_map(|configuration| {
                configuration.get("webhooks").items().map(move |entry| Webhook { configuration, entry })
            });
            entries.map(|webhook| (webhook.entry.key("name").str(), webhook)).collect()
        })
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
        super::service::referred_to(self.entry.get("clientConfig.service"))
    }

    /// Whether one of its rules takes in this operation on a resource.
    pub fn intercepts(self, operation: &str, group: &str, resource: &str) -> bool {
        let holds = |list: Value, wanted: &str| list.items().any(|item| ["*", "*/*", wanted].contains(&item.str()));
        let wanted = [("operations", operation), ("apiGroups", group), ("resources", resource)];
        self.entry.key("rules").items().any(|rule| wanted.iter().all(|(key, wanted)| holds(rule.key(key), wanted)))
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
