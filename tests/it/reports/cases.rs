//! Constructed cases that put chosen text into every part of a report.

use serde_json::{Value, json};

use crate::support::Gather;
use crate::support::build::{self, With};

pub const HOSTILE: &str =
    "</script><img src=x onerror=alert(1)> a|b ``` [link](javascript:alert(2)) *bold* \u{1b}]0;title\u{7} \u{202e}gpj";

/// A namespace that is stuck, and whose condition says `message`.
pub fn stuck_namespace(name: &str, message: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace",
        "metadata": {"name": name, "deletionTimestamp": "2024-03-05T14:00:00Z"},
        "status": {"phase": "Terminating", "conditions": [{"type": "NamespaceDeletionContentFailure", "status": "True",
            "reason": "ContentDeletionFailed", "message": message, "lastTransitionTime": "2024-03-05T14:00:10Z"}]}})
}

pub fn node_in_role(name: &str, role: &str, ready: &str) -> Value {
    build::node(name, ready).with("/metadata/labels", json!({format!("node-role.kubernetes.io/{role}"): ""}))
}

pub fn warning(reason: &str, message: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "web.1", "namespace": "shop"}, "type": "Warning",
        "involvedObject": {"kind": "Pod", "namespace": "shop", "name": "web"}, "reason": reason, "message": message,
        "count": 1, "firstTimestamp": "2024-03-05T14:20:00Z", "lastTimestamp": "2024-03-05T14:20:00Z"})
}

pub fn hostile() -> Gather {
    Gather::new()
        .object(stuck_namespace(&format!("shop{HOSTILE}"), &format!("{HOSTILE} {}", "x".repeat(400))))
        .object(node_in_role("worker", "worker", "True").with("/metadata/name", HOSTILE))
        .object(warning(HOSTILE, HOSTILE))
}
