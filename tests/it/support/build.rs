//! Objects and log lines for constructed cases. All times are on the day of the gather, which ends at 15:00:00.

use serde_json::{Value, json};

pub fn at(clock: &str) -> String {
    format!("2024-03-05T{clock}Z")
}

pub trait With {
    /// Sets the value at a JSON pointer, making the maps on the way.
    fn with(self, pointer: &str, value: impl Into<Value>) -> Value;
    /// Lays `more` over it, map by map.
    fn merged(self, more: Value) -> Value;
}

impl With for Value {
    fn merged(self, more: Value) -> Value {
        let (Value::Object(mut fields), true) = (self, more.is_object()) else { return more };
        for (key, value) in more.as_object().unwrap().clone() {
            let old = fields.remove(&key).unwrap_or_default();
            fields.insert(key, old.merged(value));
        }
        fields.into()
    }

    fn with(mut self, pointer: &str, value: impl Into<Value>) -> Value {
        let slot = pointer.split('/').skip(1).fold(&mut self, |parent, key| match key.parse::<usize>() {
            Ok(index) => &mut parent[index],
            Err(_) => &mut parent[key.replace("~1", "/")],
        });
        *slot = value.into();
        self
    }
}

pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(items)})
}

/// `namespace/name` or `name`.
pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    let (namespace, name) = name.split_once('/').unwrap_or(("", name));
    let metadata = json!({"name": name, "namespace": namespace, "creationTimestamp": at("13:00:00")});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

pub fn condition(name: &str, status: &str, since: &str, message: &str) -> Value {
    json!({"type": name, "status": status, "lastTransitionTime": at(since), "message": message})
}

/// An unready pod on worker-1 whose container `app` has been in this state since 14:30.
pub fn pod(name: &str, state: Value) -> Value {
    let status = json!({"name": "app", "ready": false, "restartCount": 0, "state": state});
    let phase = if status["state"]["running"].is_null() { "Pending" } else { "Running" };
    object("v1", "Pod", name)
        .with("/spec", json!({"nodeName": "worker-1", "containers": [{"name": "app", "image": "registry.example.com/shop/web:4"}]}))
        .with("/status", json!({"phase": phase, "startTime": at("14:30:00"), "containerStatuses": [status]}))
        .with("/status/conditions", json!([condition("Ready", "False", "14:30:00", "")]))
}

pub fn waiting(name: &str, reason: &str, message: &str) -> Value {
    pod(name, json!({"waiting": {"reason": reason, "message": message}}))
}

pub fn creating(name: &str) -> Value {
    waiting(name, "ContainerCreating", "")
}

pub fn running(name: &str, since: &str) -> Value {
    pod(name, json!({"running": {"startedAt": at(since)}}))
}

pub fn ready(name: &str, since: &str) -> Value {
    running(name, since)
        .with("/status/containerStatuses/0/ready", true)
        .with("/status/conditions", json!([condition("Ready", "True", since, "")]))
}

pub fn restarted(pod: Value, restarts: u32, (code, reason): (u32, &str), (from, to): (&str, &str)) -> Value {
    let end = json!({"exitCode": code, "reason": reason, "startedAt": at(from), "finishedAt": at(to)});
    pod.with("/status/containerStatuses/0/restartCount", restarts)
        .with("/status/containerStatuses/0/lastState/terminated", end)
        .with("/status/phase", "Running")
}

pub fn crashing(name: &str, ending: (u32, &str)) -> Value {
    restarted(waiting(name, "CrashLoopBackOff", ""), 7, ending, ("14:58:00", "14:58:04"))
}

pub fn of_deployment(pod: Value, name: &str) -> Value {
    pod.with("/metadata/labels/pod-template-hash", "6b7f9c5d48").with(
        "/metadata/ownerReferences",
        json!([{"kind": "ReplicaSet", "name": format!("{name}-6b7f9c5d48"), "controller": true}]),
    )
}

/// A Warning about an object, `count` times between two times.
pub fn event_about(
    kind: &str,
    about: &str,
    (reason, message): (&str, &str),
    count: u32,
    (first, last): (&str, &str),
) -> Value {
    let (namespace, name) = about.split_once('/').unwrap_or(("", about));
    let home = if namespace.is_empty() { "default" } else { namespace };
    object("v1", "Event", &format!("{home}/{name}.{reason}.{last}.{}", message.len())).merged(json!({
    "involvedObject": {"kind": kind, "namespace": namespace, "name": name}, "type": "Warning",
    "reason": reason, "message": message, "count": count, "firstTimestamp": at(first), "lastTimestamp": at(last),
    }))
}

/// A Warning about a pod on worker-1, 20 times between two times.
pub fn event(pod: &str, reason: &str, message: &str, period: (&str, &str)) -> Value {
    event_about("Pod", pod, (reason, message), 20, period).with("/source/host", "worker-1")
}

pub const ONGOING: (&str, &str) = ("14:30:10", "14:59:00");

/// The same about its container `app`.
pub fn container_event(pod: &str, reason: &str, message: &str, period: (&str, &str)) -> Value {
    event(pod, reason, message, period).with("/involvedObject/fieldPath", "spec.containers{app}")
}

/// A worker, or a control-plane node if its name starts with `master`, that has been in this state since a time.
pub fn node_since(name: &str, ready: &str, since: &str) -> Value {
    let role = if name.starts_with("master") { "master" } else { "worker" };
    let message = if ready == "Unknown" { "Kubelet stopped posting node status." } else { "" };
    object("v1", "Node", name)
        .with("/metadata/creationTimestamp", "2024-01-10T08:00:00Z")
        .with(&format!("/metadata/labels/node-role.kubernetes.io~1{role}"), "")
        .with("/status/conditions", json!([condition("Ready", ready, since, message)]))
}

pub fn node(name: &str, ready: &str) -> Value {
    node_since(name, ready, "14:10:00")
}

/// An error in klog's format, as the kubelet stores a container's line.
pub fn klog(clock: &str, message: &str) -> String {
    format!("{} E0305 {clock}.000000       1 main.go:100] {message}\n", at(clock))
}

/// An error in a kubelet's journal.
pub fn kubelet(node: &str, clock: &str, message: &str) -> String {
    format!("Mar 05 {clock}.000000 {node} kubenswrapper[2001]: E0305 {clock}.000000    2001 {node}.go:100] {message}\n")
}

/// Each message once a minute, in these minutes after 14:00, as worker-1's kubelet logs it.
pub fn kubelet_lines(minutes: std::ops::Range<u32>, messages: &[&str]) -> String {
    let line = |minute, message| kubelet("worker-1", &format!("14:{minute:02}:30"), message);
    minutes.flat_map(|minute| messages.iter().map(move |message| line(minute, message))).collect()
}

/// Asserts that a text, or one of a list of them, holds this.
#[track_caller]
pub fn assert_says(said: &Value, part: &str) {
    let holds = |text: &Value| text.as_str().map_or_else(|| text.to_string(), str::to_owned).contains(part);
    assert!(super::items(said).iter().chain([said]).any(holds), "no {part:?} in {said:#}");
}
