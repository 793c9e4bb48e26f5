//! Constructed cases that put chosen text into every part of a report.

use serde_json::{Value, json};

use crate::support::Gather;

pub const HOSTILE: &str =
    "</script><img src=x onerror=alert(1)> a|b ``` [link](javascript:alert(2)) *bold* \u{1b}]0;title\u{7} \u{202e}gpj";

/// A namespace that is stuck, and whose condition says `message`.
pub fn stuck_namespace(name: &str, message: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace",
        "metadata": {"name": name, "deletionTimestamp": "2024-03-05T14:00:00Z"},
        "status": {"phase": "Terminating", "conditions": [{"type": "NamespaceDeletionContentFailure", "status": "True",
            "reason": "ContentDeletionFailed", "message": message, "lastTransitionTime": "2024-03-05T14:00:10Z"}]}})
}

pub fn node(name: &str, role: &str, ready: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "creationTimestamp": "2024-03-01T10:00:00Z", "labels": {format!("node-role.kubernetes.io/{role}"): ""}},
        "status": {"conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": "2024-03-05T14:10:00Z"}]}})
}

pub fn warning(reason: &str, message: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "web.1", "namespace": "shop"}, "type": "Warning",
        "involvedObject": {"kind": "Pod", "namespace": "shop", "name": "web"}, "reason": reason, "message": message,
        "count": 1, "firstTimestamp": "2024-03-05T14:20:00Z", "lastTimestamp": "2024-03-05T14:20:00Z"})
}

pub fn hostile() -> Gather {
    Gather::new()
        .object(stuck_namespace(&format!("shop{HOSTILE}"), &format!("{HOSTILE} {}", "x".repeat(400))))
        .object(node(HOSTILE, "worker", "True"))
        .object(warning(HOSTILE, HOSTILE))
}
