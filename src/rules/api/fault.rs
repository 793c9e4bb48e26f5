//! Why a call to the API failed, and which findings could explain that.

use crate::cluster::webhook::Webhooks;
use crate::rules::prelude::*;

reasons! {
    Webhook: "a webhook failed",
    Etcd: "etcd failed the requests",
    Credentials: "a certificate or token was rejected",
    Dns: "the API's name did not resolve",
    Refused: "connections to the API were refused",
    Network: "connections to the API got no answer",
    Timeout: "requests to the API timed out",
    ServerDied: "the API server died and was restarted",
    ServerRestarted: "a server restarted and no other took over",
    Unknown: "the lease was not renewed in time",
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    pub why: Why,
    /// The one that failed, if that is why.
    pub webhook: String,
}

impl Fault {
    pub const TIMEOUT: Fault = Fault { why: Why::Timeout, webhook: String::new() };

    pub fn of(case: &Case, error: &str) -> Option<Fault> {
        if let Some(failed) = case.read("blocked-by-webhook", error).filter(|it| it.get("denied").is_empty()) {
            return Some(Fault { why: Why::Webhook, webhook: failed.get("webhook").to_owned() });
        }
        let of_call = Failure::all_in(error).find_map(|failure| match failure {
            Failure::Expired | Failure::Untrusted | Failure::Certificate | Failure::Unauthorized => {
                Some(Why::Credentials)
            }
            Failure::NoSuchHost => Some(Why::Dns),
            Failure::Refused | Failure::Dropped => Some(Why::Refused),
            Failure::Unreachable | Failure::Silent => Some(Why::Network),
            Failure::Timeout => Some(Why::Timeout),
            _ => None,
        });
        error.contains("etcdserver: ").then_some(Why::Etcd).or(of_call).map(|why| Fault { why, ..Fault::TIMEOUT })
    }

    /// Whether the API gave no answer at all. With any other fault it was up, or the client never tried it.
    pub fn is_no_answer(&self) -> bool {
        matches!(self.why, Why::Refused | Why::Network | Why::Timeout)
    }

    /// Says what has to work behind the API server for a request not to fail in this way.
    pub fn needs(&self, case: &Case, finding: &mut Finding) {
        let (etcd, webhook) = (ObjectRef::component("etcd"), ObjectRef::webhook);
        match self.why {
            Why::Webhook => finding.needed(Need::Serves, webhook(&self.webhook), None),
            Why::Etcd => finding.needed([Need::Speed, Need::Serves, Need::Writable], etcd, None),
            Why::Timeout => {
                finding.needed([Need::Speed, Need::Serves], etcd, None);
                // A client gives up before a hanging webhook does, so its error cannot name it.
                let webhooks = Webhooks::new(case);
                for (name, _) in
                    webhooks.by_name().iter().filter(|(_, it)| it.intercepts("UPDATE", "coordination.k8s.io", "leases"))
                {
                    finding.needed(Need::Serves, webhook(name), None);
                }
            }
            _ => {}
        }
    }
}

/// Whether the call went to the client's own node, whose API server a rollout restarts.
pub fn is_local(error: &str) -> bool {
    ["//localhost:", "//127.0.0.1:", "//[::1]:"].iter().any(|host| error.contains(host))
}
