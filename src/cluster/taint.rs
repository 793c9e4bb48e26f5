//! Taints, and whether a pod tolerates them. Old and new schedulers do not say which taint a pod trips over.

use std::fmt;

use crate::case::{Object, Place};
use crate::parse::document::Value;
use crate::time::Time;

pub const NO_EXECUTE: &str = "NoExecute";
pub const CORDON: &str = "node.kubernetes.io/unschedulable";
/// A person sets this on a node that is off, so that its volumes are detached, and must remove it again.
pub const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";

#[derive(Clone, Copy)]
pub struct Taint<'a> {
    pub node: Object<'a>,
    pub key: &'a str,
    pub value: &'a str,
    pub effect: &'a str,
    entry: Value<'a>,
}

/// Whether Kubernetes sets this taint itself, to reflect a node's state.
pub fn is_built_in(key: &str) -> bool {
    let prefixes = ["node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.alpha.kubernetes.io/"];
    key != OUT_OF_SERVICE && prefixes.iter().any(|prefix| key.starts_with(prefix))
}

pub fn is_control_plane(key: &str) -> bool {
    matches!(key, "node-role.kubernetes.io/master" | "node-role.kubernetes.io/control-plane")
}

impl<'a> Taint<'a> {
    /// The taints that keep pods off a node.
    pub fn all_of(node: Object<'a>) -> impl Iterator<Item = Taint<'a>> {
        let taints = node.get("spec.taints").items().map(move |entry| {
            let [key, value, effect] = ["key", "value", "effect"].map(|field| entry.key(field).str());
            Taint { node, key, value, effect, entry }
        });
        taints.filter(|taint| taint.effect != "PreferNoSchedule")
    }

    pub fn place(self) -> Place {
        self.node.place_of(self.entry.key("key"))
    }

    /// The entry of `managedFields` that owns the node's taints, unless that is Kubernetes itself. It rewrites the
    /// whole list whenever it adds one of its own.
    pub fn manager(self) -> Option<Value<'a>> {
        let entries = self.node.get("metadata.managedFields").items();
        let owners = entries.filter(|entry| entry.get("fieldsV1.f:spec.f:taints").exists());
        let owner = owners.max_by_key(|entry| entry.key("time").time())?;
        (!is_built_in(self.key) && owner.key("manager").str() != "kube-controller-manager").then_some(owner)
    }

    /// When it was put on the node, at the latest.
    pub fn added(self) -> Option<Time> {
        self.entry.key("timeAdded").time().or_else(|| self.manager()?.key("time").time())
    }

    fn tolerations(self, pod: Object<'_>) -> impl Iterator<Item = Value<'_>> {
        let fits = |toleration: &Value| {
            let [key, operator, value, effect] =
                ["key", "operator", "value", "effect"].map(|it| toleration.key(it).str());
            (effect.is_empty() || effect == self.effect)
                && (key.is_empty() || key == self.key)
                && (operator == "Exists" || (!key.is_empty() && value == self.value))
        };
        super::workload::template(pod).get("spec.tolerations").items().filter(fits).collect::<Vec<_>>().into_iter()
    }

    /// Whether the pod may be placed on the node.
    pub fn admits(self, pod: Object) -> bool {
        self.tolerations(pod).next().is_some()
    }

    /// Whether the pod may stay on the node without a limit.
    pub fn spares(self, pod: Object) -> bool {
        self.admits(pod) && self.tolerations(pod).all(|toleration| !toleration.key("tolerationSeconds").exists())
    }
}

/// As `oc adm taint` takes it.
impl fmt::Display for Taint<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}{}:{}", self.key, if self.value.is_empty() { "" } else { "=" }, self.value, self.effect)
    }
}
