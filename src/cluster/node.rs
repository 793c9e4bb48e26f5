//! What a Node says of its machine: its role, its pool, and whether it is meant to be down.

use crate::case::{Condition, Object};
use crate::parse::document::Value;

pub trait Node<'a>: Copy + Into<Object<'a>> {
    fn roles(self) -> impl Iterator<Item = &'a str> {
        let role = |(key, value): (&'a str, Value<'a>)| match key {
            "kubernetes.io/role" => Some(value.str()),
            _ => key.strip_prefix("node-role.kubernetes.io/"),
        };
        self.into().get("metadata.labels").entries().filter_map(role)
    }

    fn is_control_plane(self) -> bool {
        self.roles().any(|role| role == "master" || role == "control-plane")
    }

    /// Its Ready condition, if that is False or Unknown.
    fn down(self) -> Option<Condition<'a>> {
        self.into().condition("Ready").filter(|ready| !ready.is_true())
    }

    fn is_cordoned(self) -> bool {
        self.into().get("spec.unschedulable").is_true()
    }

    /// One of the machine config daemon's annotations.
    fn machine_config(self, key: &str) -> Value<'a> {
        self.into().annotation(&format!("machineconfiguration.openshift.io/{key}"))
    }

    /// The pool that its config, `rendered-<pool>-<hash>`, is named after. None on other clusters.
    fn pool(self) -> Option<&'a str> {
        let pool = |key| Some(self.machine_config(key).str().strip_prefix("rendered-")?.rsplit_once('-')?.0);
        pool("desiredConfig").or_else(|| pool("currentConfig"))
    }

    fn pool_or_role(self) -> &'a str {
        self.pool().unwrap_or(if self.is_control_plane() { "master" } else { "worker" })
    }

    /// Whether the machine config daemon is moving it to another configuration, which takes a reboot.
    fn is_updating(self) -> bool {
        let [state, current, desired] =
            ["state", "currentConfig", "desiredConfig"].map(|key| self.machine_config(key).str());
        state == "Working" && (current != desired || current.is_empty())
    }

    /// Whether the machine config controller has been asked to drain it, and has not finished.
    fn is_draining(self) -> bool {
        let desired = self.machine_config("desiredDrain").str();
        desired.starts_with("drain") && desired != self.machine_config("lastAppliedDrain").str()
    }

    fn is_being_removed(self) -> bool {
        let node = self.into();
        node.deleted().is_some() || node.get("spec.taints").find("key", "ToBeDeletedByClusterAutoscaler").exists()
    }
}

impl<'a> Node<'a> for Object<'a> {}
