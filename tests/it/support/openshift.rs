//! OpenShift's own objects, for constructed cases.

use serde_json::{Value, json};

use crate::support::build::{With, at, condition, list, node, object};

pub fn operator(name: &str, condition: Value) -> Value {
    let related = ["openshift-config".to_owned(), format!("openshift-{name}")]
        .map(|name| json!({"resource": "namespaces", "name": name}));
    object("config.openshift.io/v1", "ClusterOperator", name)
        .with("/status", json!({"conditions": [condition], "relatedObjects": related}))
}

pub fn degraded(name: &str, message: &str) -> Value {
    operator(name, condition("Degraded", "True", "14:35:00", message))
}

pub fn unavailable(name: &str, message: &str) -> Value {
    operator(name, condition("Available", "False", "14:35:00", message))
}

/// A ClusterVersion whose update to 4.15.2 is under way.
pub fn updating(since: &str, conditions: &[Value]) -> Value {
    let history = json!([
        {"state": "Partial", "version": "4.15.2", "startedTime": at(since)},
        {"state": "Completed", "version": "4.14.9", "startedTime": "2024-01-10T08:00:00Z", "completionTime": "2024-01-10T08:40:00Z"},
    ]);
    object("config.openshift.io/v1", "ClusterVersion", "version")
        .with("/status", json!({"history": history, "conditions": conditions}))
}

pub fn pool(conditions: &[Value]) -> Value {
    object("machineconfiguration.openshift.io/v1", "MachineConfigPool", "worker")
        .with("/status", json!({"machineCount": 3, "updatedMachineCount": 1, "conditions": conditions}))
}

pub fn degraded_pool(message: &str) -> Value {
    pool(&[condition("Updating", "True", "13:30:00", ""), condition("NodeDegraded", "True", "14:32:00", message)])
}

pub fn annotated(node: Value, name: &str, value: &str) -> Value {
    node.with(&format!("/metadata/annotations/machineconfiguration.openshift.io~1{name}"), value)
}

pub fn worker(name: &str, state: &str, reason: &str) -> Value {
    let annotations = [("desiredConfig", "rendered-worker-5d1f"), ("state", state), ("reason", reason)];
    annotations.into_iter().fold(node(name, "True"), |node, (name, value)| annotated(node, name, value))
}

/// A message once a minute, in these minutes after 14:00.
pub fn log(minutes: std::ops::Range<u32>, message: &str) -> String {
    minutes.map(|minute| format!("2024-03-05T14:{minute:02}:10.000Z {message}\n")).collect()
}

pub fn klog_each_minute(minutes: std::ops::Range<u32>, message: &str) -> String {
    minutes
        .map(|minute| {
            log(
                minute..minute + 1,
                &format!("E0305 14:{minute:02}:10.000000       1 drain_controller.go:142] {message}"),
            )
        })
        .collect()
}

/// Authentication and the console, which both fail on their routes with this error.
pub fn route_failures(error: &str) -> Value {
    list([
        unavailable(
            "authentication",
            &format!(
                "OAuthServerRouteEndpointAccessibleControllerAvailable: Get \"https://oauth.apps.example.com/healthz\": {error}"
            ),
        ),
        unavailable(
            "console",
            &format!("RouteHealthAvailable: failed to GET route (https://console.apps.example.com): {error}"),
        ),
    ])
}

/// The one object of a kind of cluster-wide configuration.
pub fn config(kind: &str, spec: Value) -> Value {
    object("config.openshift.io/v1", kind, "cluster").with("/spec", spec)
}
