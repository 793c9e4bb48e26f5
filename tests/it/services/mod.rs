//! Services, their callers, the controllers above pods, and the general nets.

mod callers;
mod controllers;
mod nets;
mod recorded;
mod wiring;

use serde_json::{Value, json};

use crate::support::Gather;
use crate::support::build::{With, list, object, of_deployment, ready};

/// Service `shop/NAME`, which sends port 80 to port 8080 of the pods with `app=NAME`.
fn service(name: &str) -> Value {
    let ports = json!([{"name": "web", "port": 80, "targetPort": 8080, "protocol": "TCP"}]);
    object("v1", "Service", &format!("shop/{name}")).with("/spec", json!({"selector": {"app": name}, "ports": ports}))
}

/// The pod as one of Deployment NAME, with the label and the port that `service(name)` asks for.
fn of_app(pod: Value, name: &str) -> Value {
    of_deployment(pod, name)
        .with("/metadata/labels/app", name)
        .with("/spec/containers/0/ports", json!([{"name": "http", "containerPort": 8080}]))
}

fn server(name: &str) -> Value {
    of_app(ready(&format!("shop/{name}-1"), "14:00:00"), name)
}

fn deployment(name: &str, replicas: u32, ready: u32) -> Value {
    object("apps/v1", "Deployment", &format!("shop/{name}"))
        .with("/spec/replicas", replicas)
        .with("/spec/template/metadata/labels/app", name)
        .with("/status/readyReplicas", ready)
}

fn route(to: &str) -> Value {
    object("route.openshift.io/v1", "Route", "shop/front").with("/spec/to", json!({"kind": "Service", "name": to}))
}

/// The namespace `shop`, with whole lists of its core kinds.
fn shop(objects: impl IntoIterator<Item = Value>) -> Gather {
    let (mut gather, mut others) = (Gather::new(), Vec::from_iter(objects));
    for kind in ["Pod", "Service", "Secret", "ConfigMap", "Endpoints"] {
        let own = list(others.extract_if(.., |object| object["kind"] == kind)).with("/kind", format!("{kind}List"));
        let file = format!("{}s", kind.to_lowercase().trim_end_matches('s'));
        gather = gather.file(&format!("namespaces/shop/core/{file}.yaml"), own.to_string());
    }
    gather.object(list(others))
}
