//! What the namespace controller says is in its way, in its log or in a Namespace's conditions.

use std::sync::LazyLock;

use regex::Regex;

use crate::case::{Case, ObjectRef};
use crate::rules::Finding;
use crate::rules::common::{api_service_name, crd_name};
use crate::time::Time;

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

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static GROUP_VERSION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|, )([a-z0-9.-]+/v[a-z0-9]+): "));
static FINALIZER: LazyLock<Regex> = LazyLock::new(|| pattern(r"([^ ]+) in [0-9]+ resource instances"));
static RESOURCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"Resource=([a-z0-9]+)|([a-z0-9]+)\.[^ ]* has [0-9]+ resource instances"));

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
            all(&GROUP_VERSION, fields.get("failures")).iter().map(|name| Blocker::ApiService(api_service_name(name))),
        );
    }
    if let Some(fields) = case.read("blocked-by-conversion", message) {
        blockers.push(Blocker::Conversion(crd_name(case, fields.get("group"), fields.get("kind"))));
    }
    blockers.extend(
        case.read("blocked-by-webhook", message).map(|fields| Blocker::Webhook(fields.get("webhook").to_owned())),
    );
    if message.contains("finalizers remaining") {
        blockers.extend(all(&FINALIZER, message).into_iter().map(Blocker::Finalizer));
    } else if message.contains("items still remain") || message.contains("resources are remaining") {
        blockers.extend(all(&RESOURCE, message).into_iter().map(Blocker::Content));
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
            finding.blame_at(
                &["apiservice-unavailable", "crd-conversion-failing", "webhook-unreachable", "admission-denied"],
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

    pub fn cause(&self) -> String {
        match self {
            Blocker::ApiService(_) => "an unavailable API held it".to_owned(),
            Blocker::Conversion(_) => "a conversion webhook held it".to_owned(),
            Blocker::Webhook(_) => "an admission webhook held it".to_owned(),
            Blocker::Finalizer(_) => "a finalizer held it".to_owned(),
            Blocker::Content(resource) => format!("{resource} held it"),
        }
    }
}
