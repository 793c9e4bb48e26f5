//! What changed, who changed it, and which change set off a fault.

mod list;
mod machine_config;
mod triggers;
mod writers;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::build::{With, at, object};
use crate::support::{Gather, Output, mustread, run};

fn look_up(gather: &Gather, words: &str) -> Output {
    let home = TempDir::new().unwrap();
    run(mustread(home.path()).args(words.split(' ')).arg("--no-cache").arg("--from").arg(gather.path()))
}

fn rows(gather: &Gather, words: &str) -> Vec<Value> {
    look_up(gather, &format!("{words} -o json")).ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A request that succeeded. `target` is `resource/namespace/name`, perhaps with `?` and a query.
fn request(clock: &str, user: &str, verb: &str, target: &str) -> Value {
    let parts: Vec<_> = target.split('?').next().unwrap().split('/').collect();
    json!({
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": format!("{clock}-{user}-{verb}-{target}"),
        "stage": "ResponseComplete", "requestURI": format!("/api/{target}"), "verb": verb, "user": {"username": user},
        "sourceIPs": ["192.0.2.7", "10.0.0.1"], "userAgent": "oc/4.16.0",
        "objectRef": {"resource": parts[0], "namespace": parts[1], "name": parts[2]}, "responseStatus": {"code": 200},
        "requestReceivedTimestamp": at(clock), "stageTimestamp": at(clock),
    })
}

/// Adds an entry to an object's `managedFields`.
fn written(mut object: Value, manager: &str, clock: &str, fields: Value) -> Value {
    let mut entries = object["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
    entries.push(json!({"manager": manager, "operation": "Update", "time": at(clock), "fieldsV1": fields}));
    object["metadata"]["managedFields"] = entries.into();
    object
}

/// Deployment shop/web, and a ReplicaSet for each time with its container.
fn deployment(revisions: &[(&str, Value)]) -> Vec<Value> {
    let template = |container: &Value| json!({"spec": {"containers": [container.clone().with("/name", "app")]}});
    let set = |(number, (clock, container)): (usize, &(&str, Value))| {
        object("apps/v1", "ReplicaSet", &format!("shop/web-{number}"))
            .with("/metadata/creationTimestamp", at(clock))
            .with("/metadata/annotations/deployment.kubernetes.io~1revision", (number + 1).to_string())
            .with("/metadata/ownerReferences", json!([{"kind": "Deployment", "name": "web", "controller": true}]))
            .with("/spec/template", template(container))
    };
    let web =
        object("apps/v1", "Deployment", "shop/web").with("/spec/template", template(&revisions.last().unwrap().1));
    [web].into_iter().chain(revisions.iter().enumerate().map(set)).collect()
}

fn with_variable(name: &str, value: &str) -> Value {
    json!({"image": "app:1.4", "env": [{"name": name, "value": value}]})
}
