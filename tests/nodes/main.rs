//! The rules about nodes. Constructed cases are gathered at 15:00 on 5 March 2024.

#[path = "../support/mod.rs"]
mod support;

mod pressure;
mod readiness;
mod reboots;
mod runtime;

use serde_json::{Value, json};

fn at(clock: &str) -> String {
    format!("2024-03-05T{clock}Z")
}

/// A worker, or a control-plane node if its name starts with `master`.
fn node(name: &str, ready: &str, since: &str, message: &str) -> Value {
    let role = if name.starts_with("master") { "master" } else { "worker" };
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "creationTimestamp": "2024-01-10T08:00:00Z", "labels": {format!("node-role.kubernetes.io/{role}"): ""}},
        "status": {"conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": at(since), "message": message}]},
    })
}

fn ready_node(name: &str) -> Value {
    node(name, "True", "01:00:00", "kubelet is posting ready status")
}

fn pod(name: &str, node: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "namespace": "shop", "uid": format!("uid-{name}"), "creationTimestamp": at("09:00:00")},
        "spec": {"nodeName": node}, "status": {"phase": "Running"},
    })
}

/// An Event about a node, from its kubelet.
fn event(node: &str, reason: &str, clock: &str, message: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": format!("{node}.{reason}.{clock}"), "namespace": "default"},
        "involvedObject": {"kind": "Node", "name": node}, "source": {"component": "kubelet", "host": node},
        "reason": reason, "message": message, "type": "Warning", "count": 1,
        "firstTimestamp": at(clock), "lastTimestamp": at(clock),
    })
}

fn pod_event(pod: &str, node: &str, reason: &str, clock: &str, message: &str) -> Value {
    let mut event = event(node, reason, clock, message);
    event["metadata"]["name"] = json!(format!("{pod}.{reason}.{clock}"));
    event["involvedObject"] = json!({"kind": "Pod", "namespace": "shop", "name": pod});
    event
}

/// A cluster that was installed in January, and updated between two times of the gather's day.
fn updated(from: &str, to: &str) -> Value {
    json!({
        "apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "metadata": {"name": "version"},
        "status": {"history": [
            {"version": "4.15.2", "state": "Completed", "startedTime": at(from), "completionTime": at(to)},
            {"version": "4.15.0", "state": "Completed", "startedTime": "2024-01-10T07:55:00Z", "completionTime": "2024-01-10T08:40:00Z"},
        ]},
    })
}

fn kubelet(node: &str, clock: &str, message: &str) -> String {
    format!(
        "Mar 05 {clock}.000000 {node} kubenswrapper[2001]: E0305 {clock}.000000    2001 kubelet.go:100] {message}\n"
    )
}

fn verdict(finding: &Value) -> (&str, &str) {
    (support::text(&finding["severity"]), support::text(&finding["status"]))
}
