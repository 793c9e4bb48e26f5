//! For each kind: its names, and the fields that `describe` and `get` print of it.

use serde_json::json;

use super::outline::Entry;
use super::particular::*;
use super::values::*;
use super::{network, pod};
use crate::parse::document::Tree;

pub struct Form {
    pub api_version: &'static str,
    pub kind: &'static str,
    /// The short name that commands take.
    short: &'static str,
    pub is_namespaced: bool,
    /// Labels that together only this kind's description has.
    marks: &'static [&'static str],
    pub fields: &'static [Field],
    /// The columns of its table, after NAME and without `-o wide`, that every release prints.
    pub header: &'static [&'static str],
    pub columns: &'static [Field],
}

const CORE: Form = Form {
    api_version: "v1",
    kind: "",
    short: "",
    is_namespaced: true,
    marks: &[],
    fields: &[],
    header: &[],
    columns: &[],
};
const APPS: Form = Form { api_version: "apps/v1", ..CORE };
const GLOBAL: Form = Form { is_namespaced: false, ..CORE };
const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub const COMMON: &[Field] = &[
    ("Name", "metadata.name", first_word),
    ("Namespace", "metadata.namespace", first_word),
    ("CreationTimestamp", "metadata.creationTimestamp", time),
    ("Created on", "metadata.creationTimestamp", time),
    ("Created", "metadata.creationTimestamp", time),
    ("Labels", "metadata.labels", labels),
    ("Annotations", "metadata.annotations", annotations),
    ("Finalizers", "metadata.finalizers", words),
    ("Controlled By", "metadata.ownerReferences", controller),
    ("Conditions", "status.conditions", conditions),
];

pub const COMMON_COLUMNS: &[Field] =
    &[("AGE", "metadata.creationTimestamp", ago), ("LABELS", "metadata.labels", labels)];

const TEMPLATE: Field = ("Pod Template", "spec.template", pod::template);
const SELECTOR: Field = ("Selector", "spec.selector", selector);
const REPLICAS: Field = ("Replicas", "", |it| {
    const COUNTS: [(&str, &str); 6] = [
        ("desired", "spec.replicas"),
        ("total", "status.replicas"),
        ("current", "status.replicas"),
        ("updated", "status.updatedReplicas"),
        ("available", "status.availableReplicas"),
        ("unavailable", "status.unavailableReplicas"),
    ];
    counts(it, &COUNTS)
});
const READY_OF: Field = ("READY", "", |it| fraction(it, ["status.readyReplicas", "spec.replicas"]));
const REPLICA_COLUMNS: &[Field] = &[
    ("DESIRED", "spec.replicas", number),
    ("CURRENT", "status.replicas", number),
    ("READY", "status.readyReplicas", number),
    SELECTOR,
];
const BINDING: &[Field] = &[
    ("Role/Kind", "roleRef.kind", text),
    ("Role/Name", "roleRef.name", text),
    ("Subjects", "subjects", |it| {
        table(it, &[("Kind", "kind", text), ("Name", "name", text), ("Namespace", "namespace", text)])
    }),
];

// The labels of these kinds are their columns too, as a label's letter case does not count.
const CLAIM: &[Field] = &[
    ("StorageClass", "spec.storageClassName", text),
    ("Status", "", phase),
    ("Volume", "spec.volumeName", text),
    ("Capacity", "status.capacity.storage", |it| it.tree(shown(it.value).filter(|size| *size != "0"))),
    ("Access Modes", "status.accessModes", access_modes),
    ("VolumeMode", "spec.volumeMode", text),
];
const VOLUME: &[Field] = &[
    ("StorageClass", "spec.storageClassName", text),
    ("Status", "", phase),
    ("Claim", "spec.claimRef", namespaced_name),
    ("Reclaim Policy", "spec.persistentVolumeReclaimPolicy", text),
    ("Access Modes", "spec.accessModes", access_modes),
    ("VolumeMode", "spec.volumeMode", text),
    ("Capacity", "spec.capacity.storage", text),
    ("Node Affinity/Required Terms", "spec.nodeAffinity.required.nodeSelectorTerms", node_terms),
    ("Message", "status.message", text),
    ("Source", "spec", pod::volume_source),
];
const CLASS: &[Field] = &[
    ("Provisioner", "provisioner", text),
    ("Parameters", "parameters", labels),
    ("ReclaimPolicy", "reclaimPolicy", text),
    ("VolumeBindingMode", "volumeBindingMode", text),
    ("AllowVolumeExpansion", "allowVolumeExpansion", boolean),
    ("IsDefaultClass", "metadata.annotations", |it| default_class(it, it.value == "Yes")),
    ("Name", "metadata.annotations", |it| default_class(it, it.value.ends_with("(default)"))),
];
const BUDGET: &[Field] = &[
    ("Min available", "spec.minAvailable", |it| it.tree(number_or_text(it.value.trim_start_matches("N/A")))),
    ("Max unavailable", "spec.maxUnavailable", |it| it.tree(number_or_text(it.value.trim_start_matches("N/A")))),
    SELECTOR,
    ("ALLOWED DISRUPTIONS", "status.disruptionsAllowed", number),
    ("Status/Allowed disruptions", "status.disruptionsAllowed", number),
    ("Status/Current", "status.currentHealthy", number),
    ("Status/Desired", "status.desiredHealthy", number),
    ("Status/Total", "status.expectedPods", number),
];
const CRON_JOB: &[Field] = &[
    ("Schedule", "spec.schedule", text),
    ("Concurrency Policy", "spec.concurrencyPolicy", text),
    ("Suspend", "spec.suspend", boolean),
    ("Starting Deadline Seconds", "spec.startingDeadlineSeconds", number),
    ("Pod Template", "spec.jobTemplate.spec.template", pod::template),
    ("Last Schedule Time", "status.lastScheduleTime", time),
    ("LAST SCHEDULE", "status.lastScheduleTime", ago),
];

#[rustfmt::skip]
pub const FORMS: &[Form] = &[
    Form {
        kind: "Pod", short: "po", marks: &["Containers"], fields: pod::POD,
        header: &["READY", "STATUS", "RESTARTS", "AGE"], columns: pod::POD_COLUMNS, ..CORE
    },
    Form {
        kind: "Deployment", short: "deploy", marks: &["StrategyType"],
        fields: &[
            SELECTOR,
            TEMPLATE,
            REPLICAS,
            ("Replicas", "status.readyReplicas", |it| counts(it, &[("available", "")])),
            ("StrategyType", "spec.strategy.type", text),
            ("MinReadySeconds", "spec.minReadySeconds", number),
            ("RollingUpdateStrategy", "spec.strategy.rollingUpdate", rolling_update),
        ],
        header: &["READY", "UP-TO-DATE", "AVAILABLE", "AGE"],
        columns: &[READY_OF, ("UP-TO-DATE", "status.updatedReplicas", number), ("AVAILABLE", "status.availableReplicas", number), SELECTOR],
        ..APPS
    },
    Form {
        kind: "DaemonSet", short: "ds", marks: &["Desired Number of Nodes Scheduled"],
        fields: &[
            SELECTOR,
            TEMPLATE,
            ("Node-Selector", "spec.template.spec.nodeSelector", labels),
            ("Desired Number of Nodes Scheduled", "status.desiredNumberScheduled", number),
            ("Current Number of Nodes Scheduled", "status.currentNumberScheduled", number),
            ("Number of Nodes Scheduled with Up-to-date Pods", "status.updatedNumberScheduled", number),
            ("Number of Nodes Scheduled with Available Pods", "status.numberAvailable", number),
            ("Number of Nodes Scheduled with Available Pods", "status.numberReady", number),
            ("Number of Nodes Misscheduled", "status.numberMisscheduled", number),
        ],
        header: &["DESIRED", "CURRENT", "READY", "UP-TO-DATE", "AVAILABLE", "NODE SELECTOR", "AGE"],
        columns: &[
            ("DESIRED", "status.desiredNumberScheduled", number),
            ("CURRENT", "status.currentNumberScheduled", number),
            ("READY", "status.numberReady", number),
            ("UP-TO-DATE", "status.updatedNumberScheduled", number),
            ("AVAILABLE", "status.numberAvailable", number),
            ("NODE SELECTOR", "spec.template.spec.nodeSelector", labels),
            SELECTOR,
        ],
        ..APPS
    },
    Form {
        kind: "StatefulSet", short: "sts", marks: &["Update Strategy"],
        fields: &[SELECTOR, TEMPLATE, REPLICAS, ("Update Strategy", "spec.updateStrategy.type", first_word)],
        columns: &[READY_OF], ..APPS
    },
    Form {
        kind: "ReplicaSet", short: "rs", marks: &["Replicas", "Pods Status"], fields: &[SELECTOR, TEMPLATE, REPLICAS],
        header: &["DESIRED", "CURRENT", "READY", "AGE"], columns: REPLICA_COLUMNS, ..APPS
    },
    Form {
        kind: "ReplicationController", short: "rc", fields: &[("Selector", "spec.selector", labels), TEMPLATE, REPLICAS],
        columns: REPLICA_COLUMNS.split_at(3).0, ..CORE
    },
    Form {
        api_version: "batch/v1", kind: "CronJob", short: "cj", marks: &["Schedule"], fields: CRON_JOB,
        header: &["SCHEDULE", "SUSPEND", "ACTIVE", "LAST SCHEDULE", "AGE"], columns: CRON_JOB, ..CORE
    },
    Form {
        api_version: "batch/v1", kind: "Job", marks: &["Pods Statuses"],
        fields: &[
            SELECTOR,
            TEMPLATE,
            ("Parallelism", "spec.parallelism", number),
            ("Completions", "spec.completions", number),
            ("Suspend", "spec.suspend", boolean),
            ("Backoff Limit", "spec.backoffLimit", number),
            ("Active Deadline Seconds", "spec.activeDeadlineSeconds", number),
            ("Start Time", "status.startTime", time),
            ("Completed At", "status.completionTime", time),
            ("Pods Statuses", "status", |it| counts(it, &[("Active", "active"), ("Running", "active"), ("Ready", "ready"), ("Succeeded", "succeeded"), ("Failed", "failed")])),
        ],
        header: &["COMPLETIONS", "DURATION", "AGE"],
        columns: &[
            ("COMPLETIONS", "", |it| fraction(it, ["status.succeeded", "spec.completions"])),
            ("STATUS", "status.conditions", |it| it.tree(matches!(it.value, "Complete" | "Failed").then(|| json!([{"type": it.value, "status": "True"}])))),
            SELECTOR,
        ],
        ..CORE
    },
    Form {
        kind: "Service", short: "svc", marks: &["Session Affinity"],
        fields: &[
            ("Selector", "spec.selector", labels),
            ("Type", "spec.type", text),
            ("IP", "spec.clusterIP", text),
            ("IPs", "spec.clusterIPs", words),
            ("External Name", "spec.externalName", text),
            ("LoadBalancer Ingress", "status.loadBalancer.ingress", |it| each_word(it, |to| json!((!to.starts_with('(')).then(|| json!({"ip": to}))))),
            ("", "spec.ports", network::service_ports),
            ("Session Affinity", "spec.sessionAffinity", text),
            ("External Traffic Policy", "spec.externalTrafficPolicy", text),
            ("Internal Traffic Policy", "spec.internalTrafficPolicy", text),
        ],
        header: &["TYPE", "CLUSTER-IP", "EXTERNAL-IP", "PORT(S)", "AGE"],
        columns: &[
            ("TYPE", "spec.type", text),
            ("CLUSTER-IP", "spec.clusterIP", text),
            ("PORT(S)", "spec.ports", network::listed_ports),
            ("SELECTOR", "spec.selector", labels),
        ],
        ..CORE
    },
    Form {
        kind: "Endpoints", short: "ep", marks: &["Subsets"], fields: &[("Subsets", "subsets", network::subsets)],
        header: &["ENDPOINTS", "AGE"], columns: &[("ENDPOINTS", "subsets", network::listed_endpoints)], ..CORE
    },
    Form {
        api_version: "networking.k8s.io/v1", kind: "Ingress", short: "ing", marks: &["Default backend"],
        fields: &[
            ("Ingress Class", "spec.ingressClassName", text),
            ("Default backend", "spec.defaultBackend", network::backend),
            ("Rules", "spec.rules", network::ingress_rules),
        ],
        header: &["HOSTS", "ADDRESS", "PORTS", "AGE"], columns: &[("CLASS", "spec.ingressClassName", text)], ..CORE
    },
    Form {
        api_version: "route.openshift.io/v1", kind: "Route", marks: &["Requested Host"],
        fields: &[
            ("Requested Host", "spec.host", first_word),
            ("Requested Host", "status.ingress", network::admissions),
            ("Path", "spec.path", text),
            ("TLS Termination", "spec.tls.termination", text),
            ("Endpoint Port", "spec.port.targetPort", target_port),
            ("Service", "spec.to", |it| it.tree(json!({"kind": "Service", "name": it.value}))),
        ],
        header: &["HOST/PORT", "PATH", "SERVICES", "PORT", "TERMINATION", "WILDCARD"],
        columns: &[
            ("HOST/PORT", "spec.host", first_word),
            ("PATH", "spec.path", text),
            ("SERVICES", "spec.to", |it| it.tree(json!({"kind": "Service", "name": it.value.split(['(', ',']).next()}))),
            ("PORT", "spec.port.targetPort", target_port),
        ],
        ..CORE
    },
    Form {
        api_version: "networking.k8s.io/v1", kind: "NetworkPolicy", short: "netpol", marks: &["Spec/PodSelector"],
        fields: &[
            ("Spec/PodSelector", "spec.podSelector", selector),
            ("Spec/Allowing ingress traffic", "spec.ingress", network::policy_rules),
            ("Spec/Allowing egress traffic", "spec.egress", network::policy_rules),
            ("Spec/Policy Types", "spec.policyTypes", words),
        ],
        // Without its rules, a policy with a selector would pass for one that allows nothing.
        header: &["POD-SELECTOR", "AGE"], ..CORE
    },
    Form {
        kind: "Node", short: "no", marks: &["Unschedulable"],
        fields: &[
            ("Taints", "spec.taints", taints),
            ("Unschedulable", "spec.unschedulable", boolean),
            ("PodCIDR", "spec.podCIDR", text),
            ("ProviderID", "spec.providerID", text),
            ("Addresses", "status.addresses", |it| Tree::list(it.at, it.children.iter().map(|it| it.tree(json!({"type": it.label, "address": it.value}))))),
            ("Capacity", "status.capacity", amounts),
            ("Allocatable", "status.allocatable", amounts),
            ("Allocated resources", "status.requested", requested),
            ("System Info/Boot ID", "status.nodeInfo.bootID", text),
            ("System Info/Kernel Version", "status.nodeInfo.kernelVersion", text),
            ("System Info/OS Image", "status.nodeInfo.osImage", text),
            ("System Info/Operating System", "status.nodeInfo.operatingSystem", text),
            ("System Info/Architecture", "status.nodeInfo.architecture", text),
            ("System Info/Container Runtime Version", "status.nodeInfo.containerRuntimeVersion", text),
            ("System Info/Kubelet Version", "status.nodeInfo.kubeletVersion", text),
        ],
        header: &["STATUS", "ROLES", "AGE", "VERSION"],
        columns: &[
            ("STATUS", "", node_status),
            ("ROLES", "metadata.labels", roles),
            ("VERSION", "status.nodeInfo.kubeletVersion", text),
            ("INTERNAL-IP", "status.addresses", |it| each_word(it, |ip| json!({"type": "InternalIP", "address": ip}))),
            ("OS-IMAGE", "status.nodeInfo.osImage", text),
            ("KERNEL-VERSION", "status.nodeInfo.kernelVersion", text),
            ("CONTAINER-RUNTIME", "status.nodeInfo.containerRuntimeVersion", text),
        ],
        ..GLOBAL
    },
    Form {
        kind: "PersistentVolume", short: "pv", marks: &["Reclaim Policy", "Claim"], fields: VOLUME,
        header: &["CAPACITY", "ACCESS MODES", "RECLAIM POLICY", "STATUS", "CLAIM"], columns: VOLUME, ..GLOBAL
    },
    Form {
        kind: "PersistentVolumeClaim", short: "pvc", marks: &["StorageClass", "Volume"], fields: CLAIM,
        header: &["STATUS", "VOLUME", "CAPACITY", "ACCESS MODES", "STORAGECLASS"], columns: CLAIM, ..CORE
    },
    Form {
        api_version: "storage.k8s.io/v1", kind: "StorageClass", short: "sc", marks: &["IsDefaultClass"], fields: CLASS,
        header: &["PROVISIONER", "RECLAIMPOLICY", "VOLUMEBINDINGMODE"], columns: CLASS, ..GLOBAL
    },
    Form {
        api_version: "policy/v1", kind: "PodDisruptionBudget", short: "pdb", marks: &["Status/Allowed disruptions"], fields: BUDGET,
        header: &["MIN AVAILABLE", "MAX UNAVAILABLE", "ALLOWED DISRUPTIONS", "AGE"], columns: BUDGET, ..CORE
    },
    Form {
        api_version: "autoscaling/v2", kind: "HorizontalPodAutoscaler", short: "hpa", marks: &["Min replicas"],
        fields: &[("Reference", "spec.scaleTargetRef", reference), ("Min replicas", "spec.minReplicas", number), ("Max replicas", "spec.maxReplicas", number), ("", "status", scaled_pods)],
        header: &["REFERENCE", "TARGETS", "MINPODS", "MAXPODS", "REPLICAS", "AGE"],
        columns: &[("REFERENCE", "spec.scaleTargetRef", reference), ("MINPODS", "spec.minReplicas", number), ("MAXPODS", "spec.maxReplicas", number), ("REPLICAS", "status.currentReplicas", number)],
        ..CORE
    },
    Form {
        kind: "ServiceAccount", short: "sa", marks: &["Image pull secrets"],
        fields: &[("Image pull secrets", "imagePullSecrets", names), ("Mountable secrets", "secrets", names)],
        header: &["SECRETS", "AGE"], ..CORE
    },
    Form {
        kind: "Secret", marks: &["Type", "Data"], fields: &[("Type", "type", first_word), ("Data", "data", keys)],
        header: &["TYPE", "DATA", "AGE"], columns: &[("TYPE", "type", text)], ..CORE
    },
    Form { kind: "ConfigMap", short: "cm", marks: &["Data"], fields: &[("Data", "data", amounts)], header: &["DATA", "AGE"], ..CORE },
    Form {
        kind: "ResourceQuota", short: "quota", marks: &["Resource"], fields: &[("Resource", "", quota)],
        header: &["REQUEST", "LIMIT"], columns: &[("REQUEST", "", listed_quota), ("LIMIT", "", listed_quota)], ..CORE
    },
    Form { kind: "LimitRange", short: "limits", marks: &["Limits"], fields: &[("Limits", "spec.limits", limits)], ..CORE },
    Form {
        kind: "Namespace", short: "ns", marks: &["Status"], fields: &[("Status", "status.phase", first_word)],
        columns: &[("STATUS", "status.phase", text)], ..GLOBAL
    },
    Form {
        api_version: "scheduling.k8s.io/v1", kind: "PriorityClass", short: "pc", marks: &["GlobalDefault"],
        fields: &[("Value", "value", number), ("GlobalDefault", "globalDefault", boolean)],
        header: &["VALUE", "GLOBAL-DEFAULT", "AGE"], columns: &[("VALUE", "value", number)], ..GLOBAL
    },
    Form {
        api_version: "apiregistration.k8s.io/v1", kind: "APIService", header: &["SERVICE", "AVAILABLE", "AGE"],
        columns: &[("SERVICE", "spec.service", namespaced_name), ("AVAILABLE", "status.conditions", availability)],
        ..GLOBAL
    },
    Form {
        api_version: "operators.coreos.com/v1alpha1", kind: "ClusterServiceVersion", short: "csv",
        header: &["DISPLAY", "VERSION", "REPLACES", "PHASE"],
        columns: &[("VERSION", "spec.version", text), ("REPLACES", "spec.replaces", text), ("PHASE", "status.phase", text)],
        ..CORE
    },
    Form { api_version: RBAC, kind: "RoleBinding", fields: BINDING, columns: &[("ROLE", "roleRef", reference)], ..CORE },
    Form { api_version: RBAC, kind: "ClusterRoleBinding", fields: BINDING, columns: &[("ROLE", "roleRef", reference)], ..GLOBAL },
    Form {
        api_version: "config.openshift.io/v1", kind: "ClusterOperator", short: "co",
        header: &["VERSION", "AVAILABLE", "PROGRESSING", "DEGRADED", "SINCE"],
        columns: &[
            ("VERSION", "status.versions", |it| each_word(it, |version| json!({"name": "operator", "version": version}))),
            ("", "status.conditions", |it| condition_columns(it, &[("Degraded", "True"), ("Available", "False"), ("Progressing", "True")], "MESSAGE")),
        ],
        ..GLOBAL
    },
    Form {
        api_version: "config.openshift.io/v1", kind: "ClusterVersion",
        header: &["VERSION", "AVAILABLE", "PROGRESSING", "SINCE", "STATUS"],
        columns: &[
            ("VERSION", "status.history", |it| each_word(it, |version| json!({"state": "Completed", "version": version}))),
            ("", "status.conditions", |it| condition_columns(it, &[("Progressing", "True"), ("Available", "False")], "STATUS")),
        ],
        ..GLOBAL
    },
    Form {
        api_version: "machineconfiguration.openshift.io/v1", kind: "MachineConfigPool", short: "mcp",
        header: &["CONFIG", "UPDATED", "UPDATING", "DEGRADED", "MACHINECOUNT"],
        columns: &[
            ("CONFIG", "status.configuration.name", text),
            ("", "status.conditions", |it| condition_columns(it, &[("Updated", ""), ("Updating", ""), ("Degraded", "")], "")),
            ("MACHINECOUNT", "status.machineCount", number),
            ("READYMACHINECOUNT", "status.readyMachineCount", number),
            ("UPDATEDMACHINECOUNT", "status.updatedMachineCount", number),
            ("DEGRADEDMACHINECOUNT", "status.degradedMachineCount", number),
        ],
        ..GLOBAL
    },
    Form {
        api_version: "machine.openshift.io/v1beta1", kind: "Machine", header: &["PHASE", "TYPE", "REGION", "ZONE", "AGE"],
        columns: &[("PHASE", "status.phase", text), ("NODE", "status.nodeRef.name", text)], ..CORE
    },
    Form {
        api_version: "certificates.k8s.io/v1", kind: "CertificateSigningRequest", short: "csr",
        header: &["AGE", "SIGNERNAME", "REQUESTOR", "CONDITION"],
        columns: &[
            ("SIGNERNAME", "spec.signerName", text),
            ("REQUESTOR", "spec.username", text),
            ("CONDITION", "status.conditions", |it| each_word(it, |word| json!((!matches!(word, "Pending" | "Issued")).then(|| json!({"type": word, "status": "True"}))))),
        ],
        ..GLOBAL
    },
];

impl Form {
    /// By a name that a command takes: `po`, `pods`, `Deployment`, `deployment.apps`.
    pub fn named(name: &str) -> Option<&'static Form> {
        let name = name.to_ascii_lowercase();
        let (name, group) = name.split_once('.').unwrap_or((&name, ""));
        FORMS.iter().filter(|form| form.api_version.contains(group) && !name.is_empty()).find(|form| {
            let kind = form.kind.to_ascii_lowercase();
            let is_spelt = name.strip_prefix(&kind).is_some_and(|ending| matches!(ending, "" | "s" | "es"));
            is_spelt
                || name == form.short
                || name.strip_suffix("ies").is_some_and(|stem| Some(stem) == kind.strip_suffix('y'))
        })
    }

    pub fn of_description(description: &Entry) -> Option<&'static Form> {
        let has = |label: &&str| description.child(label).is_some();
        // Only a namespace has a status and little else.
        let is_in_scope = |form: &&Form| form.kind != "Namespace" || !has(&"Namespace") && has(&"Annotations");
        FORMS.iter().filter(is_in_scope).find(|form| !form.marks.is_empty() && form.marks.iter().all(has))
    }

    pub fn of_table(row: &Entry) -> Option<&'static Form> {
        let has = |column: &&str| row.children.iter().any(|cell| cell.label == *column);
        let fitting = FORMS.iter().filter(|form| !form.header.is_empty() && form.header.iter().all(has));
        fitting.max_by_key(|form| form.header.len())
    }
}
