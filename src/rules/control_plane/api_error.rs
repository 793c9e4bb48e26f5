//! Why a call to the API failed, and which findings could explain that.

use crate::case::{Case, Kind, ObjectRef};
use crate::parse::document::Value;
use crate::rules::Finding;
use crate::rules::common::component;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fault {
    Webhook(String),
    Etcd,
    Credentials,
    Dns,
    Refused,
    Network,
    Timeout,
}

impl Fault {
    pub fn of(case: &Case, error: &str) -> Option<Fault> {
        let read = case.read("api-call-error", error)?;
        Some(match read.get("fault") {
            "webhook" => Fault::Webhook(read.get("webhook").to_owned()),
            "etcd" => Fault::Etcd,
            "credentials" => Fault::Credentials,
            "dns" => Fault::Dns,
            "refused" => Fault::Refused,
            "network" => Fault::Network,
            _ => Fault::Timeout,
        })
    }

    /// Whether the API gave no answer at all. With any other fault it was up, or the client never tried it.
    pub fn is_no_answer(&self) -> bool {
        matches!(self, Fault::Refused | Fault::Network | Fault::Timeout)
    }

    /// In a few words, and without names.
    pub fn cause(&self) -> &'static str {
        match self {
            Fault::Webhook(_) => "a webhook failed",
            Fault::Etcd => "etcd failed the requests",
            Fault::Credentials => "a certificate or token was rejected",
            Fault::Dns => "the API's name did not resolve",
            Fault::Refused => "connections to the API were refused",
            Fault::Network => "connections to the API got no answer",
            Fault::Timeout => "requests to the API timed out",
        }
    }

    /// Names what can lie behind the API server and fail a request in this way.
    pub fn blame_backends(&self, case: &Case, finding: &mut Finding) {
        if matches!(self, Fault::Etcd | Fault::Timeout) {
            finding.blame(&["etcd-slow", "etcd-elections"], component("etcd"));
            // Only a lost quorum touches the API server.
            finding.blame(&["etcd-member-down"], component("kube-apiserver"));
        }
        let webhooks = match self {
            Fault::Webhook(name) => vec![name.as_str()],
            Fault::Timeout => webhooks_on_leases(case),
            Fault::Etcd => return finding.blame(&["etcd-database-full"], component("etcd")),
            _ => return,
        };
        for name in webhooks {
            finding.blame(&["webhook-unreachable"], ObjectRef::global("Webhook", name));
        }
    }
}

/// A client gives up before a hanging webhook does, so its error cannot name it.
fn webhooks_on_leases(case: &Case) -> Vec<&str> {
    let holds = |list: Value, wanted: &str| list.items().any(|item| ["*", "*/*", wanted].contains(&item.str()));
    let covers_leases = |rule: Value| {
        holds(rule.key("apiGroups"), "coordination.k8s.io")
            && holds(rule.key("resources"), "leases")
            && holds(rule.key("operations"), "UPDATE")
    };
    ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]
        .into_iter()
        .flat_map(|name| case.objects(Kind::new("admissionregistration.k8s.io", name)))
        .flat_map(|configuration| configuration.get("webhooks").items())
        .filter(|webhook| webhook.key("rules").items().any(covers_leases))
        .map(|webhook| webhook.key("name").str())
        .collect()
}

/// Whether the call went to the client's own node, whose API server a rollout restarts.
pub fn is_local(error: &str) -> bool {
    ["//localhost:", "//127.0.0.1:", "//[::1]:"].iter().any(|host| error.contains(host))
}

/// The innermost part of an error, without the request that it quotes.
pub fn gist(error: &str) -> String {
    let error = error.trim_end_matches(", falling back to slow path");
    let after_request = error.rfind("://").and_then(|url| error[url..].split_once(": ")).map(|(_, rest)| rest);
    crate::wording::shorten(after_request.unwrap_or(error), 140).into_owned()
}
