//! How one kind refers to another, as a table.

use itertools::Itertools;

use super::Need::{self, Bound, Exists, Runs, Serves};
use super::graph::Dependency;
use super::{path, workload};
use crate::case::{Case, Object, ObjectRef, kind};
use crate::parse::document::Value;
use crate::wording::{given, plural};

/// The kinds that refer, the path to the reference, the key there with the name, the kind referred to, what is
/// needed of it, and the relation in words. A reference may state its own `namespace`, and may be `optional`.
/// A Pod's rows hold for a workload's template too.
type Row = (&'static str, &'static str, &'static str, &'static str, Need, &'static str);

/// The object does not work without these.
#[rustfmt::skip]
const REQUIRED: &[Row] = &[
    ("Pod", "spec.volumes.persistentVolumeClaim", "claimName", "PersistentVolumeClaim", Bound, "mounts"),
    ("Pod", "spec.volumes.secret", "secretName", "Secret", Exists, "mounts"),
    ("Pod", "spec.volumes.configMap", "name", "ConfigMap", Exists, "mounts"),
    ("Pod", "spec.volumes.projected.sources.secret", "name", "Secret", Exists, "mounts"),
    ("Pod", "spec.containers[*].env.valueFrom.secretKeyRef", "name", "Secret", Exists, "reads"),
    ("Pod", "spec.containers[*].env.valueFrom.configMapKeyRef", "name", "ConfigMap", Exists, "reads"),
    ("Pod", "spec.containers[*].envFrom.secretRef", "name", "Secret", Exists, "reads"),
    ("Pod", "spec.containers[*].envFrom.configMapRef", "name", "ConfigMap", Exists, "reads"),
    ("Pod", "spec.initContainers[*].env.valueFrom.secretKeyRef", "name", "Secret", Exists, "reads"),
    ("Pod", "spec.initContainers[*].env.valueFrom.configMapKeyRef", "name", "ConfigMap", Exists, "reads"),
    ("Pod", "spec.initContainers[*].envFrom.secretRef", "name", "Secret", Exists, "reads"),
    ("Pod", "spec.initContainers[*].envFrom.configMapRef", "name", "ConfigMap", Exists, "reads"),
    ("Pod", "spec", "serviceAccountName", "ServiceAccount", Exists, "runs as"),
    ("Pod", "spec", "runtimeClassName", "RuntimeClass", Exists, "asks for"),
    ("PersistentVolumeClaim", "spec", "volumeName", "PersistentVolume", Bound, "is bound to"),
    ("PersistentVolumeClaim", "spec", "storageClassName", "StorageClass", Exists, "asks for"),
    ("Route", "spec.to", "name", "Service", Serves, "routes to"),
    ("Route", "spec.alternateBackends[*]", "name", "Service", Serves, "routes to"),
    ("Route", "spec.tls.externalCertificate", "name", "Secret", Exists, "takes its certificate from"),
    ("Ingress", "spec.defaultBackend.service", "name", "Service", Serves, "routes to"),
    ("Ingress", "spec.rules[*].http.paths.backend.service", "name", "Service", Serves, "routes to"),
    ("Ingress", "spec.rules[*].http.paths.backend", "serviceName", "Service", Serves, "routes to"),
    ("Ingress", "spec.tls[*]", "secretName", "Secret", Exists, "takes its certificate from"),
    ("Ingress", "spec", "ingressClassName", "IngressClass", Exists, "asks for"),
    ("HTTPRoute GRPCRoute", "spec.rules[*].backendRefs[*]", "name", "Service", Serves, "routes to"),
    ("HTTPRoute GRPCRoute", "spec.parentRefs[*]", "name", "Gateway", Serves, "is attached to"),
    ("Gateway", "spec", "gatewayClassName", "GatewayClass", Exists, "asks for"),
    ("APIService", "spec.service", "name", "Service", Serves, "is served by"),
    ("CustomResourceDefinition", "spec.conversion.webhook.clientConfig.service", "name", "Service", Serves, "is converted by"),
    ("MutatingWebhookConfiguration ValidatingWebhookConfiguration", "webhooks[*]", "name", "Webhook", Serves, "calls"),
    ("HorizontalPodAutoscaler", "spec.scaleTargetRef", "name", "Deployment", Runs, "scales"),
    ("Subscription", "status", "installedCSV", "ClusterServiceVersion", Runs, "installs"),
    ("Subscription", "spec", "source", "CatalogSource", Serves, "installs from"),
    ("ClusterServiceVersion", "spec.install.spec.deployments[*]", "name", "Deployment", Runs, "runs"),
    ("Machine", "spec.providerSpec.value.credentialsSecret", "name", "Secret", Exists, "reads"),
    ("Machine", "spec.providerSpec.value.userDataSecret", "name", "Secret", Exists, "reads"),
    ("Node", "metadata.annotations", "machineconfiguration.openshift.io/desiredConfig", "MachineConfig", Exists, "is to run"),
    ("Node", "metadata.annotations", "machineconfiguration.openshift.io/currentConfig", "MachineConfig", Exists, "runs"),
    ("MachineConfigPool", "spec.configuration", "name", "MachineConfig", Exists, "rolls out"),
];

/// These count only where the target was gathered: its absence is no fault.
#[rustfmt::skip]
const WHERE_PRESENT: &[Row] = &[
    ("Pod", "spec.imagePullSecrets[*]", "name", "Secret", Exists, "pulls with"),
    ("Pod", "metadata.annotations", "openshift.io/scc", "SecurityContextConstraints", Exists, "runs under"),
    ("PersistentVolume", "spec.csi", "driver", "CSIDriver", Serves, "is served by"),
    ("StorageClass", "", "provisioner", "CSIDriver", Serves, "is served by"),
    ("VolumeAttachment", "spec.source", "persistentVolumeName", "PersistentVolume", Bound, "attaches"),
    ("Node", "metadata.annotations", "machine.openshift.io/machine", "Machine", Runs, "runs on"),
    ("Subscription", "status.installPlanRef", "name", "InstallPlan", Runs, "follows"),
    ("ClusterServiceVersion", "metadata.annotations", "olm.operatorGroup", "OperatorGroup", Serves, "belongs to"),
];

const CLUSTER_SCOPED: [&str; 9] = [
    "CSIDriver",
    "GatewayClass",
    "IngressClass",
    "MachineConfig",
    "PersistentVolume",
    "RuntimeClass",
    "SecurityContextConstraints",
    "StorageClass",
    "Webhook",
];

pub struct Reference<'a> {
    pub dependency: Dependency,
    /// The map that holds the name, and perhaps a `key` or a `port`.
    pub entry: Value<'a>,
}

/// Every edge that an object's own fields make.
pub fn of(case: &Case, object: Object) -> Vec<Dependency> {
    let mut loose = by_table(object, WHERE_PRESENT);
    loose.extend(related(case, object));
    loose.retain(|it| case.resolve(&it.dependency.link.object).is_some());
    let mut all = required(object);
    all.extend(loose);
    if all.is_empty() && is_custom(object.kind) {
        by_convention(case, object, object.get("spec"), &mut all);
    }
    all.into_iter().map(|reference| reference.dependency).collect()
}

/// What an object does not work without.
pub fn required(object: Object<'_>) -> Vec<Reference<'_>> {
    by_table(object, REQUIRED)
}

/// The custom resources from which a controller is to make a Secret, as those for vaults and certificates do.
pub fn makers<'a>(case: &'a Case, secret: &ObjectRef) -> impl Iterator<Item = Object<'a>> {
    let custom =
        case.kinds().filter(|kind| is_custom(*kind)).flat_map(|kind| case.objects_in(kind, secret.namespace()));
    custom.filter(|it| {
        let stated = ["spec.target.name", "spec.secretName", "spec.destination.name"].map(|path| it.get(path).str());
        let implied = it.kind.name.ends_with("Secret").then_some(it.name());
        stated.into_iter().find_map(given).or(implied) == Some(&secret.name)
    })
}

/// Whether a kind is neither Kubernetes' nor OpenShift's own.
pub fn is_custom(kind: kind::Kind) -> bool {
    let group = kind.group;
    group.contains('.') && !group.ends_with(".k8s.io") && !group.ends_with(".openshift.io")
}

fn by_table<'a>(object: Object<'a>, table: &[Row]) -> Vec<Reference<'a>> {
    let (referrer, body) = match kind::WORKLOADS.contains(&object.kind.name) {
        true => ("Pod", workload::template(object)),
        false => (object.kind.name, object.body()),
    };
    let mut references = Vec::new();
    for &(_, path, key, kind, need, relation) in table.iter().filter(|row| row.0.split(' ').contains(&referrer)) {
        for entry in path::select(body, path).into_iter().filter(|entry| !entry.key("optional").is_true()) {
            let Some(name) = given(entry.key(key).str()) else { continue };
            // A `spec` may have a `kind` of its own meaning, but a reference's is that of its target.
            let kind = given(entry.key("kind").str()).filter(|_| key == "name").unwrap_or(kind);
            let stated = given(entry.key("namespace").str()).or(given(entry.key(&format!("{key}Namespace")).str()));
            let (namespace, name) = match name.split_once('/') {
                _ if CLUSTER_SCOPED.contains(&kind) => ("", name),
                Some(both) => both,
                None => (stated.unwrap_or(object.namespace()), name),
            };
            let (target, place) = (ObjectRef::new(kind, namespace, name), object.place_of(entry.key(key)));
            references.push(Reference { dependency: Dependency::new(relation, need, target, Some(place)), entry });
        }
    }
    references
}

/// An operator's `relatedObjects`, which name resources and not kinds.
fn related<'a>(case: &Case, operator: Object<'a>) -> Vec<Reference<'a>> {
    let reference = |entry: Value<'a>| {
        let [group, resource, namespace, name] = ["group", "resource", "namespace", "name"].map(|it| entry.key(it));
        let kind =
            case.kinds().find(|it| it.group == group.str() && plural(&it.name.to_lowercase()) == resource.str())?;
        let (target, place) = (ObjectRef::new(kind.name, namespace.str(), name.str()), operator.place_of(name));
        Some(Reference { dependency: Dependency::new("manages", Need::of(kind.name), target, Some(place)), entry })
    };
    operator.get("status.relatedObjects").items().filter_map(reference).collect()
}

/// A custom resource's fields that end in `Ref`, as the API conventions name references.
fn by_convention<'a>(case: &Case, object: Object<'a>, within: Value<'a>, found: &mut Vec<Reference<'a>>) {
    for (key, entry) in within.entries().chain(within.items().map(|item| ("", item))) {
        let implied = [("ecret", "Secret"), ("onfigMap", "ConfigMap")].into_iter().find(|(it, _)| key.contains(it));
        let kind = given(entry.key("kind").str()).or(implied.map(|(_, kind)| kind));
        match kind.zip(given(entry.key("name").str())).filter(|_| key.ends_with("Ref")) {
            Some(_) if entry.key("optional").is_true() => {}
            Some((kind, name)) => {
                let global = Some(ObjectRef::global(kind, name)).filter(|it| case.resolve(it).is_some());
                let namespace = given(entry.key("namespace").str()).unwrap_or(object.namespace());
                let target = global.unwrap_or_else(|| ObjectRef::new(kind, namespace, name));
                let place = Some(object.place_of(entry.key("name")));
                found
                    .push(Reference { dependency: Dependency::new("refers to", Need::of(kind), target, place), entry });
            }
            None => by_convention(case, object, entry, found),
        }
    }
}
