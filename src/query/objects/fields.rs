//! Refuses a field selector that cannot match what was meant, since "nothing" would read as good news.

use anyhow::{Result, bail};
use itertools::Itertools;

use super::resource::Resource;
use crate::case::{Case, Object};
use crate::cluster::selector::Selector;
use crate::query::miss::suggestion;

/// Fields that are left out while they are empty or false, so that no collected object need have them.
#[rustfmt::skip]
const OFTEN_ABSENT: [(&str, &[&str]); 8] = [
    ("Pod", &["spec.nodeName", "spec.hostNetwork", "spec.restartPolicy", "spec.schedulerName", "spec.serviceAccountName", "status.phase", "status.podIP", "status.nominatedNodeName", "status.reason"]),
    ("Node", &["spec.unschedulable"]),
    ("Event", &["source", "reportingComponent", "involvedObject.namespace", "involvedObject.fieldPath", "involvedObject.uid", "involvedObject.apiVersion", "involvedObject.resourceVersion"]),
    ("Deployment", &["spec.paused", "status.readyReplicas", "status.unavailableReplicas"]),
    ("ReplicaSet", &["status.replicas", "status.readyReplicas"]),
    ("Job", &["spec.suspend", "status.active", "status.failed", "status.succeeded"]),
    ("CronJob", &["spec.suspend"]),
    ("MachineConfigPool", &["spec.paused"]),
];
/// Fields with a closed set of values.
const CLOSED: [(&str, &str, &[&str]); 6] = [
    ("Pod", "status.phase", &["Pending", "Running", "Succeeded", "Failed", "Unknown"]),
    ("Namespace", "status.phase", &["Active", "Terminating"]),
    ("PersistentVolumeClaim", "status.phase", &["Pending", "Bound", "Lost"]),
    ("PersistentVolume", "status.phase", &["Pending", "Available", "Bound", "Released", "Failed"]),
    ("Service", "spec.type", &["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]),
    ("Event", "type", &["Normal", "Warning"]),
];

pub(super) fn check(case: &Case, resource: &Resource, selector: &Selector) -> Result<()> {
    for (path, values) in selector.terms() {
        let closed = CLOSED.iter().find(|(kind, field, _)| *kind == resource.kind && *field == path);
        if let Some((.., allowed)) = closed
            && let Some(wrong) = values.iter().find(|value| !allowed.contains(&value.as_str()))
        {
            bail!("--field-selector: {path} is never {wrong}; it is one of {}", allowed.join(", "));
        }
        let mut absent = OFTEN_ABSENT.iter().filter(|(kind, _)| *kind == resource.kind).flat_map(|(_, paths)| *paths);
        let objects = case.unparsed_objects(resource.kind());
        let has_it =
            |object: &Object| Some(object.get(path)).is_some_and(|it| it.exists() && !it.is_map() && !it.is_list());
        let is_known = matches!(path, "metadata.name" | "metadata.namespace" | "metadata.deletionTimestamp")
            || absent.any(|it| *it == path);
        if !is_known && !objects.is_empty() && !objects.iter().any(has_it) {
            let paths = objects.iter().take(20).flat_map(|object| paths_in(*object)).collect_vec();
            bail!(
                "--field-selector: none of the {} has a plain value at {path}{}",
                resource.plural,
                suggestion(path, paths)
            );
        }
    }
    Ok(())
}

/// The paths of two keys, which most selectors have.
fn paths_in(object: Object<'_>) -> impl Iterator<Item = String> {
    object.body().entries().flat_map(|(top, value)| {
        let plain = value.entries().filter(|(_, it)| !it.is_map() && !it.is_list());
        plain.map(move |(key, _)| format!("{top}.{key}")).chain((!value.is_map()).then(|| top.to_owned()))
    })
}
