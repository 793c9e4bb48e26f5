//! The kind that a file or folder name stands for, where the objects inside do not state it.

use super::Origin;

const CONFIG: &str = "config.openshift.io/v1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const MACHINE_CONFIG: &str = "machineconfiguration.openshift.io/v1";
const MACHINE: &str = "machine.openshift.io/v1beta1";

const KINDS: [(&str, &[&str]); 17] = [
    ("v1", &["Pod", "Node", "Namespace", "Event", "Service", "Endpoints", "ConfigMap", "ServiceAccount"]),
    ("v1", &["PersistentVolume", "PersistentVolumeClaim", "ReplicationController", "ResourceQuota", "LimitRange"]),
    ("apps/v1", &["Deployment", "ReplicaSet", "DaemonSet", "StatefulSet"]),
    ("batch/v1", &["Job", "CronJob"]),
    ("policy/v1", &["PodDisruptionBudget"]),
    ("storage.k8s.io/v1", &["StorageClass"]),
    ("coordination.k8s.io/v1", &["Lease"]),
    ("apiregistration.k8s.io/v1", &["APIService"]),
    ("apiextensions.k8s.io/v1", &["CustomResourceDefinition"]),
    ("security.openshift.io/v1", &["SecurityContextConstraints"]),
    ("image.openshift.io/v1", &["ImageStream"]),
    (RBAC, &["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"]),
    (ADMISSION, &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]),
    (MACHINE_CONFIG, &["MachineConfig", "MachineConfigPool", "KubeletConfig"]),
    (MACHINE, &["Machine", "MachineSet"]),
    (CONFIG, &["ClusterOperator", "ClusterVersion", "Infrastructure", "FeatureGate"]),
    ("certificates.k8s.io/v1", &["CertificateSigningRequest"]),
];

/// Objects of the kind that `name` spells, in the singular or the plural, in any case, with or without dashes.
pub fn objects_named(name: &str) -> Origin {
    let name = name.replace('-', "").to_ascii_lowercase();
    let name = match name.as_str() {
        "crd" => "customresourcedefinition",
        "pdbs" => "poddisruptionbudget",
        "pvs" => "persistentvolume",
        "pvcs" => "persistentvolumeclaim",
        "csr" => "certificatesigningrequest",
        "securitycontextconstraint" => "securitycontextconstraints",
        other => other,
    };
    let spells = |kind: &str| {
        ["", "s", "es"].iter().filter_map(|ending| name.strip_suffix(ending)).any(|one| one.eq_ignore_ascii_case(kind))
    };
    let found = KINDS.iter().find_map(|(version, kinds)| Some((*version, *kinds.iter().find(|kind| spells(kind))?)));
    found.map_or_else(Origin::objects, |(version, kind)| Origin::objects().of_kind(version, kind))
}

pub fn cluster_config(kind: &str) -> Origin {
    Origin::objects().of_kind(CONFIG, kind)
}
