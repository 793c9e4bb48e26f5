//! Refused requests and failed tests.

mod access;
mod causes;
mod denied;
mod failed_tests;
mod webhooks;

use crate::support::build::{self, With, at, event_about, klog};
use serde_json::{Value, json};

/// The same line once a minute, over these minutes after 14:00.
fn every_minute(minutes: std::ops::Range<u32>, message: &str) -> String {
    minutes.map(|minute| klog(&format!("14:{minute:02}:00"), message)).collect()
}

fn warning(reason: &str, (kind, namespace, name): (&str, &str, &str), time: &str, message: &str) -> Value {
    event_about(kind, &format!("{namespace}/{name}"), (reason, message), 4, (time, time))
}

fn failed_create(namespace: &str, replica_set: &str, time: &str, error: &str) -> Value {
    warning("FailedCreate", ("ReplicaSet", namespace, replica_set), time, &format!("Error creating: {error}"))
}

/// A ReplicaSet of Deployment `web` that has its pod, or else says why not.
fn replica_set(namespace: &str, name: &str, failure: Option<&str>) -> Value {
    let failure = failure.map(|message| {
        json!({"type": "ReplicaFailure", "status": "True", "message": message, "lastTransitionTime": at("09:00:00")})
    });
    json!({
        "apiVersion": "apps/v1", "kind": "ReplicaSet",
        "metadata": {"namespace": namespace, "name": name, "ownerReferences": [{"kind": "Deployment", "name": "web"}]},
        "spec": {"replicas": 1},
        "status": {"replicas": u8::from(failure.is_none()), "conditions": Vec::from_iter(failure)},
    })
}

fn guard_pod(namespace: &str, name: &str, is_ready: bool) -> Value {
    let ready = build::condition("Ready", if is_ready { "True" } else { "False" }, "14:00:05", "");
    build::object("v1", "Pod", &format!("{namespace}/{name}")).merged(json!({
    "metadata": {"labels": {"app": "guard"}, "creationTimestamp": at("14:00:00")},
    "spec": {"nodeName": "worker-0", "containers": [{"name": "main", "image": "registry.example.com/guard:2"}]},
    "status": {"phase": "Running", "conditions": [ready]},
    }))
}

/// A pod whose image cannot be pulled.
fn unpullable_pod(namespace: &str, name: &str) -> Value {
    let mut pod = guard_pod(namespace, name, false);
    let waiting = json!({"reason": "ErrImagePull", "message": "reading manifest 2 in registry.example.com/guard: manifest unknown"});
    pod["status"]["phase"] = json!("Pending");
    pod["status"]["startTime"] = json!(at("14:00:00"));
    pod["status"]["containerStatuses"] = json!([{"name": "main", "image": "registry.example.com/guard:2", "ready": false, "state": {"waiting": waiting}}]);
    pod
}

fn audit_record(time: &str, user: &str, decision: &str, message: &str) -> Value {
    json!({
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": time, "stage": "ResponseComplete", "verb": "create",
        "user": {"username": user}, "objectRef": {"resource": "pods", "namespace": "shop", "name": "web-1"},
        "responseStatus": {"code": 403, "message": message}, "stageTimestamp": at(time),
        "annotations": {"authorization.k8s.io/decision": decision},
    })
}

/// One test as openshift-tests prints it. It ran from 14:39:00 to 14:41:00 in `namespace`.
fn test_run(name: &str, namespace: &str, output: &str, failure: Option<&str>) -> String {
    let (failure, result) = match failure {
        Some(message) => (format!("fail [test/e2e/shop.go:40]: {message}\n"), "failed"),
        None => (String::new(), "passed"),
    };
    format!(
        "started: (0/1/1) \"{name}\"\n\nMar  5 14:39:00.000: INFO: starting\n{output}\n\
         Mar  5 14:40:59.000: INFO: tearing down\nSTEP: Destroying namespace \"{namespace}\" for this suite.\n\
         {failure}\n{result}: (2m0s) 2024-03-05T14:41:00 \"{name}\"\n\n"
    )
}
