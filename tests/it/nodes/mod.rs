//! The rules about nodes.

mod kernel;
mod machines;
mod network;
mod pressure;
mod readiness;
mod reboots;
mod runtime;
mod units;

use crate::support::build::{With, at, event_about, kubelet, node_since, object};
use crate::support::verdict;
use serde_json::{Value, json};

fn node_saying(name: &str, ready: &str, since: &str, message: &str) -> Value {
    node_since(name, ready, since).with("/status/conditions/0/message", message)
}

fn ready_node(name: &str) -> Value {
    node_saying(name, "True", "01:00:00", "kubelet is posting ready status")
}

fn pod_on(name: &str, node: &str) -> Value {
    let metadata = json!({"uid": format!("uid-{name}"), "creationTimestamp": at("09:00:00")});
    object("v1", "Pod", &format!("shop/{name}"))
        .merged(json!({"metadata": metadata, "spec": {"nodeName": node}, "status": {"phase": "Running"}}))
}

/// An Event about a node, from its kubelet.
fn node_event(node: &str, reason: &str, clock: &str, message: &str) -> Value {
    event_about("Node", node, (reason, message), 1, (clock, clock))
        .with("/source", json!({"component": "kubelet", "host": node}))
}

fn pod_event(pod: &str, node: &str, reason: &str, clock: &str, message: &str) -> Value {
    let mut event = node_event(node, reason, clock, message);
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
