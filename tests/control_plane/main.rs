//! The rules about the control plane. Constructed cases are gathered at 15:00 on 5 March 2024.

#[path = "../support/mod.rs"]
mod support;

mod api;
mod certificates;
mod etcd_latency;
mod etcd_state;
mod installers;

use serde_json::{Value, json};

fn at(clock: &str) -> String {
    format!("2024-03-05T{clock}Z")
}

/// A container's line in klog's format.
fn klog(clock: &str, message: &str) -> String {
    format!("{} E0305 {clock}.000000       1 main.go:100] {message}\n", at(clock))
}

fn kubelet(node: &str, clock: &str, message: &str) -> String {
    format!("Mar 05 {clock}.000000 {node} kubenswrapper[2001]: E0305 {clock}.000000    2001 {node}.go:100] {message}\n")
}

/// A line of etcd's, with further keys.
fn zap(clock: &str, message: &str, keys: Value) -> String {
    let mut line = json!({"level": "warn", "ts": at(clock), "caller": "etcdserver/util.go:170", "msg": message});
    line.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    format!("{} {line}\n", at(clock))
}

/// `count` lines, `every` so many seconds from a time of day.
fn repeat(from: &str, every: i64, count: i64, line: impl Fn(&str) -> String) -> String {
    let from: jiff::civil::Time = from.parse().unwrap();
    (0..count).map(|number| line(&(from + jiff::SignedDuration::from_secs(number * every)).to_string())).collect()
}

fn node(name: &str, ready: &str, since: &str) -> Value {
    let message = if ready == "Unknown" { "Kubelet stopped posting node status." } else { "" };
    json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "creationTimestamp": "2024-01-10T08:00:00Z"},
        "status": {"conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": at(since), "message": message}]},
    })
}

fn operator(name: &str, condition: &str, since: &str, message: &str) -> Value {
    json!({
        "apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator", "metadata": {"name": name},
        "status": {"conditions": [{"type": condition, "status": "True", "lastTransitionTime": at(since), "message": message}]},
    })
}

/// A cluster that was installed between two times of the gather's day.
fn installed(from: &str, to: &str) -> Value {
    json!({
        "apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "metadata": {"name": "version"},
        "status": {"history": [{"version": "4.15.0", "state": "Completed", "startedTime": at(from), "completionTime": at(to)}]},
    })
}

fn verdict(finding: &Value) -> (&str, &str) {
    (support::text(&finding["severity"]), support::text(&finding["status"]))
}
