//! The kinds that rules ask for by name. The group is part of it: `config.openshift.io` has a `Node` too.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind<'a> {
    /// Empty for the core group.
    pub group: &'a str,
    pub name: &'a str,
}

impl<'a> Kind<'a> {
    pub const fn new(group: &'a str, name: &'a str) -> Kind<'a> {
        Kind { group, name }
    }
}

pub const API_SERVICE: Kind = Kind::new("apiregistration.k8s.io", "APIService");
pub const CLAIM: Kind = Kind::new("", "PersistentVolumeClaim");
pub const CLUSTER_OPERATOR: Kind = Kind::new("config.openshift.io", "ClusterOperator");
pub const CLUSTER_VERSION: Kind = Kind::new("config.openshift.io", "ClusterVersion");
pub const CRD: Kind = Kind::new("apiextensions.k8s.io", "CustomResourceDefinition");
pub const CSR: Kind = Kind::new("certificates.k8s.io", "CertificateSigningRequest");
pub const DEPLOYMENT: Kind = Kind::new("apps", "Deployment");
pub const EVENT: Kind = Kind::new("", "Event");
pub const INFRASTRUCTURE: Kind = Kind::new("config.openshift.io", "Infrastructure");
pub const MACHINE_CONFIG_POOL: Kind = Kind::new("machineconfiguration.openshift.io", "MachineConfigPool");
pub const NAMESPACE: Kind = Kind::new("", "Namespace");
pub const NODE: Kind = Kind::new("", "Node");
pub const POD: Kind = Kind::new("", "Pod");
pub const SERVICE: Kind = Kind::new("", "Service");
/// A systemd unit, from a pasted `systemctl status`.
pub const UNIT: Kind = Kind::new("systemd", "Unit");

/// The kinds whose job is to keep pods running.
pub const WORKLOADS: [&str; 8] = [
    "ReplicaSet",
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "CronJob",
    "ReplicationController",
    "DeploymentConfig",
];
