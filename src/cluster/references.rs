//! How one kind refers to another, as a table.

use super::Need::{self, Bound, Exists, Runs, Serves};
use super::graph::Dependency;
use super::path;
use crate::case::{Object, ObjectRef};

/// The kind that refers, the path to the reference, the key there with the name, the kind referred to, what is
/// needed of it, and the relation in words. A reference may state its own `namespace`, and may be `optional`.
type Reference = (&'static str, &'static str, &'static str, &'static str, Need, &'static str);

#[rustfmt::skip]
const REFERENCES: &[Reference] = &[
    ("Pod", "spec.volumes.persistentVolumeClaim", "claimName", "PersistentVolumeClaim", Bound, "mounts"),
    ("Pod", "spec.volumes.secret", "secretName", "Secret", Exists, "mounts"),
    ("Pod", "spec.volumes.configMap", "name", "ConfigMap", Exists, "mounts"),
    ("Pod", "spec.containers[*].env.valueFrom.secretKeyRef", "name", "Secret", Exists, "reads"),
    ("Pod", "spec.containers[*].env.valueFrom.configMapKeyRef", "name", "ConfigMap", Exists, "reads"),
    ("Pod", "spec.containers[*].envFrom.secretRef", "name", "Secret", Exists, "reads"),
    ("Pod", "spec.containers[*].envFrom.configMapRef", "name", "ConfigMap", Exists, "reads"),
    ("Pod", "spec", "serviceAccountName", "ServiceAccount", Exists, "runs as"),
    ("PersistentVolumeClaim", "spec", "volumeName", "PersistentVolume", Bound, "is bound to"),
    ("PersistentVolumeClaim", "spec", "storageClassName", "StorageClass", Exists, "asks for"),
    ("Route", "spec.to", "name", "Service", Serves, "routes to"),
    ("Ingress", "spec.defaultBackend.service", "name", "Service", Serves, "routes to"),
    ("Ingress", "spec.rules[*].http.paths.backend.service", "name", "Service", Serves, "routes to"),
    ("APIService", "spec.service", "name", "Service", Serves, "is served by"),
    ("CustomResourceDefinition", "spec.conversion.webhook.clientConfig.service", "name", "Service", Serves, "is converted by"),
    ("MutatingWebhookConfiguration", "webhooks[*]", "name", "Webhook", Serves, "calls"),
    ("ValidatingWebhookConfiguration", "webhooks[*]", "name", "Webhook", Serves, "calls"),
    ("HorizontalPodAutoscaler", "spec.scaleTargetRef", "name", "Deployment", Runs, "scales"),
    ("Subscription", "status", "installedCSV", "ClusterServiceVersion", Runs, "installs"),
    ("ClusterServiceVersion", "spec.install.spec.deployments[*]", "name", "Deployment", Runs, "runs"),
];

const CLUSTER_SCOPED: [&str; 3] = ["PersistentVolume", "StorageClass", "Webhook"];

pub fn of(object: Object) -> Vec<Dependency> {
    let mut dependencies = Vec::new();
    for &(_, path, key, kind, need, relation) in REFERENCES.iter().filter(|row| row.0 == object.kind.name) {
        for reference in path::select(object.body(), path) {
            let stated =
                |key, otherwise| Some(reference.key(key).str()).filter(|it| !it.is_empty()).unwrap_or(otherwise);
            let namespace = if CLUSTER_SCOPED.contains(&kind) { "" } else { stated("namespace", object.namespace()) };
            // A `spec` may have a `kind` of its own meaning, but a reference's is that of its target.
            let kind = if key == "name" { stated("kind", kind) } else { kind };
            let name = reference.key(key);
            if !name.str().is_empty() && !reference.key("optional").is_true() {
                let target = ObjectRef::new(kind, namespace, name.str());
                dependencies.push(Dependency::new(relation, need, target, Some(object.place_of(name))));
            }
        }
    }
    dependencies
}
