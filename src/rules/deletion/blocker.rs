//! What the namespace controller says is in its way, in its log or in a Namespace's conditions.

use crate::rules::prelude::*;

reasons! {
    ApiUnavailable: "an unavailable API held it",
    ConversionWebhook: "a conversion webhook held it",
    AdmissionWebhook: "an admission webhook held it",
    Finalizer: "a finalizer held it",
    PodsHeldIt: "pods held it",
    Content: "other content held it",
    Unknown: "nothing shows what holds it",
}

/// The deepest cause sorts first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocker {
    ApiService(String),
    Conversion(String),
    Webhook(String),
    Finalizer(String),
    /// Objects of this resource remain.
    Content(String),
}

pub fn named_in(case: &Case, message: &str) -> Vec<Blocker> {
    let all = |pattern: &Regex, text: &str| -> Vec<String> {
        pattern
            .captures_iter(text)
            .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()))
            .collect()
    };
    let mut blockers = Vec::new();
    if let Some(fields) = case.read("blocked-by-discovery", message) {
        blockers.extend(
            all(regex!(r"(?:^|, )([a-z0-9.-]+/v[a-z0-9]+): "), fields.get("failures"))
                .iter()
                .map(|name| Blocker::ApiService(api_service_name(name))),
        );
    }
    if let Some(fields) = case.read("blocked-by-conversion", message) {
        blockers.push(Blocker::Conversion(crd_name(case, fields.get("group"), fields.get("kind"))));
    }
    blockers.extend(
        case.read("blocked-by-webhook", message).map(|fields| Blocker::Webhook(fields.get("webhook").to_owned())),
    );
    if message.contains("finalizers remaining") {
        blockers
            .extend(all(regex!(r"([^ ]+) in [0-9]+ resource instances"), message).into_iter().map(Blocker::Finalizer));
    } else if message.contains("items still remain") || message.contains("resources are remaining") {
        blockers.extend(
            all(regex!(r"Resource=([a-z0-9]+)|([a-z0-9]+)\.[^ ]* has [0-9]+ resource instances"), message)
                .into_iter()
                .map(Blocker::Content),
        );
    }
    blockers
}

impl Blocker {
    pub fn is_pods(&self) -> bool {
        matches!(self, Blocker::Content(resource) if resource == "pods")
    }

    pub fn culprit(&self) -> Option<ObjectRef> {
        let (kind, name) = match self {
            Blocker::ApiService(name) => ("APIService", name),
            Blocker::Conversion(name) => ("CustomResourceDefinition", name),
            Blocker::Webhook(name) => ("Webhook", name),
            Blocker::Finalizer(name) => ("Finalizer", name),
            Blocker::Content(_) => return None,
        };
        Some(ObjectRef::global(kind, name))
    }

    /// Names it as a culprit, and as the way to a finding that was under way at `at`.
    pub fn accuse(&self, finding: &mut Finding, at: Time) {
        if let Some(culprit) = self.culprit() {
            finding.needed(
                if matches!(self, Blocker::Webhook(_)) { Need::Admitted } else { Need::Serves },
                culprit.clone(),
                at,
            );
            finding.culprits.push(culprit);
        }
    }

    /// Completes "held by …".
    pub fn told(&self) -> String {
        match self {
            Blocker::ApiService(name) => format!("the unavailable API {name}"),
            Blocker::Conversion(name) => format!("the failing conversion webhook of {name}"),
            Blocker::Webhook(name) => format!("the admission webhook {name}"),
            Blocker::Finalizer(name) => format!("the finalizer {name}"),
            Blocker::Content(resource) => format!("remaining {resource}"),
        }
    }

    pub fn cause(&self) -> Reason {
        match self {
            Blocker::ApiService(_) => Why::ApiUnavailable.into(),
            Blocker::Conversion(_) => Why::ConversionWebhook.into(),
            Blocker::Webhook(_) => Why::AdmissionWebhook.into(),
            Blocker::Finalizer(_) => Why::Finalizer.into(),
            _ if self.is_pods() => Why::PodsHeldIt.into(),
            Blocker::Content(resource) => Reason::from(Why::Content).told(format!("{resource} held it")),
        }
    }
}
