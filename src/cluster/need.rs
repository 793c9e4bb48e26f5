//! What one part of a cluster can need of another. A cause breaks a need, and a symptom had it.

use serde::Deserialize;

use crate::case::{ObjectRef, kind};

/// Each completes "the object …".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    Exists,
    /// A pod is ready, or a workload's pods are.
    Runs,
    /// A Service, an API, a webhook or a part of the platform answers.
    Serves,
    /// An operator or a budget has no complaint.
    Healthy,
    /// Admission lets its requests through.
    Admitted,
    /// RBAC does.
    Allowed,
    /// Certificates on its connections are accepted.
    Trusted,
    /// Its DNS lookups are answered.
    Resolves,
    /// A pod reaches the servers that it calls.
    Reaches,
    /// A pod may stay on its node.
    Placed,
    /// A claim has a volume.
    Bound,
    /// A controller keeps its lease.
    Leads,
    /// Its controller does its work on it.
    Reconciled,
    /// Its deletion finishes.
    Gone,
    /// It reaches its desired version or configuration.
    Updated,
    /// A node is ready.
    Ready,
    /// A node's container runtime answers.
    Runtime,
    /// It has enough memory.
    Memory,
    /// It has enough disk space.
    Disk,
    /// A node's kubelet reaches the API.
    ApiAccess,
    /// A node's kubelet has its certificate.
    Credentials,
    /// A node does not reboot.
    Uptime,
    /// It answers in time.
    Speed,
    /// etcd has all its members, or the one on a node.
    Member,
    /// It accepts writes.
    Writable,
    /// It tells the right time.
    Clock,
    /// No lasting error stands in its way.
    Unhindered,
}

impl Need {
    /// What the users of an object of this kind need of it.
    pub fn of(kind: &str) -> Need {
        match kind {
            "Pod" | "HorizontalPodAutoscaler" | "Machine" | "MachineSet" => Need::Runs,
            "ClusterServiceVersion" | "InstallPlan" | "Subscription" => Need::Runs,
            kind if kind::WORKLOADS.contains(&kind) => Need::Runs,
            "Node" => Need::Ready,
            "ClusterOperator" | "PodDisruptionBudget" => Need::Healthy,
            "PersistentVolume" | "PersistentVolumeClaim" => Need::Bound,
            "MachineConfigPool" | "ClusterVersion" => Need::Updated,
            "ConfigMap" | "Secret" | "ServiceAccount" => Need::Exists,
            _ => Need::Serves,
        }
    }
}

/// So that one need can stand where several may.
impl AsRef<[Need]> for Need {
    fn as_ref(&self) -> &[Need] {
        std::slice::from_ref(self)
    }
}

/// A need of one object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Link {
    pub need: Need,
    pub object: ObjectRef,
}
