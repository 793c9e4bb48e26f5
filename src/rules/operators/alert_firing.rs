use crate::cluster::alert::{self, Alert};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "alert-firing",
    summary: "A warning or critical alert was firing at the gather.",
    explanation: "\
Reads Prometheus' rules in a must-gather and Alertmanager's alerts in an Insights archive. All instances of an alert are \
one finding, with the alert's own severity. An alert about a pod, workload, node, operator, pool, claim or etcd is shown \
as the symptom of the finding that explains it.

Pending, silenced and inhibited alerts are left alone. So are `info` alerts, `Watchdog`, and those that only advise: no \
receivers configured, an update available, or updates that cannot be retrieved.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { Alert: "the alert fires" }

const ADVISORY: [&str; 5] = [
    "AlertmanagerReceiversNotConfigured",
    "UpdateAvailable",
    "CannotRetrieveUpdates",
    "ClusterNotUpgradeable",
    "InsightsRecommendationActive",
];
/// By the start of an alert's name: the label that names its object, that object's kind, and the needs whose failure explains it. Other
/// labels, `pod` above all, often name the exporter.
const ABOUT: [(&str, &str, &str, &[Need]); 14] = [
    ("KubePod", "pod", "Pod", &[Need::Runs]),
    ("KubeContainer", "pod", "Pod", &[Need::Runs]),
    ("KubeDeployment", "deployment", "Deployment", &[Need::Runs]),
    ("KubeStatefulSet", "statefulset", "StatefulSet", &[Need::Runs]),
    ("KubeDaemonSet", "daemonset", "DaemonSet", &[Need::Runs]),
    ("KubeJob", "job_name", "Job", &[Need::Runs]),
    ("KubePersistentVolume", "persistentvolumeclaim", "PersistentVolumeClaim", &[Need::Bound]),
    ("KubeNode", "node", "Node", &[Need::Ready, Need::Memory, Need::Disk]),
    ("Kubelet", "node", "Node", &[Need::Ready, Need::Memory, Need::Disk]),
    ("ClusterOperator", "name", "ClusterOperator", &[Need::Healthy]),
    ("PodDisruptionBudget", "poddisruptionbudget", "PodDisruptionBudget", &[Need::Healthy]),
    ("KubeAggregatedAPI", "name", "APIService", &[Need::Serves]),
    ("MCC", "exported_node", "Node", &[Need::Updated]),
    ("MCD", "node", "Node", &[Need::Updated]),
];

fn about(alert: Alert) -> Option<(ObjectRef, &'static [Need])> {
    let (_, label, kind, needs) = ABOUT.iter().find(|(start, ..)| alert.name().starts_with(start))?;
    let namespace =
        if matches!(*kind, "Node" | "ClusterOperator" | "APIService") { "" } else { alert.label("namespace") };
    given(alert.label(label)).map(|name| (ObjectRef::new(kind, namespace, name), *needs))
}

fn check(case: &Case) -> Vec<Finding> {
    let matters =
        |alert: &Alert| matches!(alert.label("severity"), "warning" | "critical") && !ADVISORY.contains(&alert.name());
    let by_name = group_by(alert::firing(case).into_iter().flatten().filter(matters), |alert| alert.name());
    by_name.into_iter().filter_map(|(name, alerts)| finding(case, name, &alerts)).collect()
}

fn finding(case: &Case, name: &str, alerts: &[Alert]) -> Option<Finding> {
    let lead = *alerts.iter().min_by_key(|alert| (alert.label("severity") != "critical", alert.since()))?;
    let place = lead.place(case);
    let instances = if alerts.len() > 1 { format!(" ({})", count(alerts.len(), "instance")) } else { String::new() };
    let mut finding =
        Finding::new(RULE.name, ObjectRef::global("Alert", name), format!("Alert {name} is firing{instances}"), place);
    if lead.label("severity") == "critical" {
        finding.severity = Severity::Critical;
    }
    finding.because(Reason::from(Why::Alert).told(name));
    finding.tell(
        lead.since()
            .map(|at| Step::new("alert-active", source::ALERTS, at, format!("Alert {name} became active"), place)),
    );
    let since = lead.since().map(|at| format!(" since {}", at.format("%Y-%m-%d %H:%M:%S"))).unwrap_or_default();
    let namespaces =
        alerts.iter().map(|alert| alert.label("namespace")).filter(|it| !it.is_empty()).sorted().dedup().collect_vec();
    let within = if namespaces.is_empty() { String::new() } else { format!(", in {}", list(&namespaces, TOLD)) };
    finding.say(format!("The {} alert {name} has been active{since}{within}.", lead.label("severity")));
    if let Some(text) = lead.annotation(&["description", "message", "summary"]) {
        finding.say(format!("It says \"{}\".", quoted(text)));
    }
    finding.touches = namespaces.iter().map(|namespace| ObjectRef::global("Namespace", namespace)).collect();
    for (object, needs) in alerts.iter().copied().filter_map(about) {
        finding.needed(needs, object.clone(), case.now());
        finding.affected.push(object);
    }
    let of_etcd: &[Need] = match name {
        "etcdMembersDown" | "etcdInsufficientMembers" | "etcdNoLeader" => &[Need::Member],
        "etcdHighFsyncDurations" | "etcdHighCommitDurations" | "etcdGRPCRequestsSlow" => &[Need::Speed],
        "etcdDatabaseQuotaLowSpace" => &[Need::Writable, Need::Disk],
        _ => &[],
    };
    finding.needed(of_etcd, ObjectRef::component("etcd"), case.now());
    // These fire on the absence of samples, so also when Prometheus cannot store any.
    if name.starts_with("Prometheus") || name.starts_with("Kube") && name.ends_with("Down") {
        let prometheus = ObjectRef::new("StatefulSet", "openshift-monitoring", "prometheus-k8s");
        finding.needed(Need::Unhindered, prometheus, case.now());
    }
    finding.advise(match lead.annotation(&["runbook_url"]) {
        Some(url) => format!("Follow the alert's runbook: {}", quoted(url)),
        None => "Check what the alert describes.".to_owned(),
    });
    finding.advise("Do not silence it before its cause is known.");
    Some(finding)
}
