//! What a Node object says of its machine: its role, its pods, and whether it is meant to be down.

use foldhash::HashMap;

use crate::case::{Case, Object, ObjectRef, kind};
use crate::wording::shell_word;

pub fn reference(node: &str) -> ObjectRef {
    ObjectRef::global("Node", node)
}

/// A kubelet's standing with the API server. A fault that touches this, and not merely the Node, can silence the node.
pub fn api_access(node: &str) -> ObjectRef {
    ObjectRef::global("NodeAccess", node)
}

fn roles(node: Object<'_>) -> impl Iterator<Item = &str> {
    node.get("metadata.labels").entries().filter_map(|(key, _)| key.strip_prefix("node-role.kubernetes.io/"))
}

pub fn is_control_plane(node: Object) -> bool {
    roles(node).any(|role| role == "master" || role == "control-plane")
}

/// The pool that its rendered configuration is named after, or else its role.
pub fn pool(node: Object<'_>) -> &str {
    let config = machine_config(node, "currentConfig").strip_prefix("rendered-").and_then(|name| name.rsplit_once('-'));
    config.map_or(if is_control_plane(node) { "master" } else { "worker" }, |(pool, _)| pool)
}

fn machine_config<'a>(node: Object<'a>, key: &str) -> &'a str {
    node.annotation(&format!("machineconfiguration.openshift.io/{key}")).str()
}

/// Whether the machine-config daemon is moving it to another configuration, which takes a reboot.
pub fn is_updating(node: Object) -> bool {
    machine_config(node, "state") == "Working"
        && machine_config(node, "currentConfig") != machine_config(node, "desiredConfig")
}

pub fn is_being_removed(node: Object) -> bool {
    node.deleted().is_some() || node.get("spec.taints").find("key", "ToBeDeletedByClusterAutoscaler").exists()
}

pub fn has_finished(pod: Object) -> bool {
    matches!(pod.get("status.phase").str(), "Succeeded" | "Failed")
}

pub fn pods_by_node(case: &Case) -> HashMap<&str, Vec<Object<'_>>> {
    let mut pods = HashMap::<_, Vec<_>>::default();
    for pod in case.objects(kind::POD) {
        pods.entry(pod.get("spec.nodeName").str()).or_default().push(pod);
    }
    pods
}

/// The command that fetches a unit's journal from a live node.
pub fn journal_command(node: &str, unit: &str) -> String {
    format!("`oc adm node-logs {} -u {unit}`", shell_word(node))
}
