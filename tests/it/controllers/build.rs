//! Objects and log lines for small cases. Times are clock times on the day of the gather, which ends at 15:00:00.

pub use crate::support::build::{assert_says, at};
pub use crate::support::verdict;
use serde_json::{Value, json};

use crate::support::build::{self, With, event_about, node_since};
use crate::support::{Gather, Report, analyze, testdata};

pub const KCM: &str = "kube-controller-manager";

/// The clock time that many seconds before the gather.
pub fn ago(seconds: u32) -> String {
    let time = 15 * 3600 - seconds;
    format!("{:02}:{:02}:{:02}", time / 3600, time / 60 % 60, time % 60)
}

pub fn line(clock: &str, message: &str) -> String {
    format!("{} I0305 {clock}.000000       1 controller.go:42] {message}\n", at(clock))
}

/// The message every 30 seconds, between two numbers of seconds before the gather.
pub fn repeated(from: u32, to: u32, message: &str) -> String {
    (to..=from).rev().step_by(30).map(|seconds| line(&ago(seconds), message)).collect()
}

/// Shows that a log goes on until the gather.
pub fn still_logging() -> String {
    line("14:59:58", "Finished syncing deployment")
}

pub fn controller_log(lines: &str) -> Gather {
    Gather::new().control_plane_log(KCM, "cp-0", lines)
}

/// A case in `testdata/cases`.
pub fn founding_case(name: &str) -> Report {
    analyze([testdata("cases").join(name)])
}

pub fn merged(base: Value, more: Value) -> Value {
    base.merged(more)
}

/// Without a time of creation, unless `more` gives one.
pub fn object_with(api_version: &str, kind: &str, name: &str, more: Value) -> Value {
    build::object(api_version, kind, name).with("/metadata/creationTimestamp", Value::Null).merged(more)
}

/// Adds a namespace's whole list of a kind, such as `batch/jobs`.
pub fn listed(gather: Gather, namespace: &str, file: &str, api_version: &str, kind: &str, items: &[Value]) -> Gather {
    let list = json!({"apiVersion": api_version, "kind": format!("{kind}List"), "items": items});
    gather.file(&format!("namespaces/{namespace}/{file}.yaml"), format!("{list:#}\n"))
}

pub fn tainted_node(name: &str, role: &str, taints: Value) -> Value {
    node_since(name, "True", "08:00:00")
        .with("/metadata/labels", json!({format!("node-role.kubernetes.io/{role}"): ""}))
        .with("/spec/taints", taints)
        .with("/status/allocatable", json!({"cpu": "3500m", "memory": "15Gi"}))
}

pub fn master(name: &str) -> Value {
    tainted_node(name, "master", json!([{"key": "node-role.kubernetes.io/master", "effect": "NoSchedule"}]))
}

pub fn worker(name: &str) -> Value {
    tainted_node(name, "worker", json!([]))
}

/// A worker whose kubelet went silent at 14:40:00.
pub fn silent_worker(name: &str) -> Value {
    let taint =
        |effect| json!({"key": "node.kubernetes.io/unreachable", "effect": effect, "timeAdded": at("14:40:05")});
    let ready = json!({
        "type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown", "message": "Kubelet stopped posting node status.",
        "lastHeartbeatTime": at("14:39:15"), "lastTransitionTime": at("14:40:00"),
    });
    merged(
        tainted_node(name, "worker", json!([taint("NoSchedule"), taint("NoExecute")])),
        json!({"status": {"conditions": [ready]}}),
    )
}

/// A pod in `shop`, named `<deployment>-<hash>-<suffix>`.
pub fn replica(name: &str, created: &str, more: Value) -> Value {
    let replica_set = name.rsplit_once('-').unwrap().0;
    let (app, hash) = replica_set.rsplit_once('-').unwrap();
    let metadata = json!({
        "creationTimestamp": at(created),
        "labels": {"app": app, "pod-template-hash": hash},
        "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": replica_set, "controller": true}],
    });
    merged(object_with("v1", "Pod", &format!("shop/{name}"), json!({"metadata": metadata})), more)
}

pub fn pending(name: &str, since: &str, message: &str, spec: Value) -> Value {
    let refused = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message, "lastTransitionTime": at(since)});
    replica(name, since, json!({"spec": spec, "status": {"phase": "Pending", "conditions": [refused]}}))
}

pub fn running(name: &str, node: &str) -> Value {
    let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    replica(name, "09:00:00", json!({"spec": {"nodeName": node}, "status": status}))
}

pub fn shop_event(pod: &str, reason: &str, message: &str, first: &str, last: &str) -> Value {
    event_about("Pod", &format!("shop/{pod}"), (reason, message), 1, (first, last))
}

pub fn audit(clock: &str, user: &str, agent: &str, target: Value) -> Value {
    json!({
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": format!("{clock}{user}"), "stage": "ResponseComplete",
        "verb": "patch", "user": {"username": user}, "userAgent": agent, "objectRef": target,
        "responseStatus": {"code": 200}, "stageTimestamp": at(clock),
    })
}

pub fn with(gather: Gather, objects: impl IntoIterator<Item = Value>) -> Gather {
    objects.into_iter().fold(gather, |gather, object| gather.object(format!("{object:#}")))
}
