use itertools::Itertools;

use super::{OPERATOR_FAULTS, TOLD};
use crate::case::{Case, FileId, ObjectRef};
use crate::layout::source;
use crate::parse::document::Value;
use crate::rules::common::{component, group_by};
use crate::rules::workload::{POD_FAULTS, quoted};
use crate::rules::{Finding, Rule, Severity, Step, TestedOn};
use crate::time::Time;
use crate::wording::{count, list};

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
    check,
};

const ADVISORY: [&str; 6] = [
    "Watchdog",
    "AlertmanagerReceiversNotConfigured",
    "UpdateAvailable",
    "CannotRetrieveUpdates",
    "ClusterNotUpgradeable",
    "InsightsRecommendationActive",
];
const NODE_FAULTS: &[&str] = &["node-not-ready", "node-memory-pressure", "node-disk-pressure"];
const POOL_FAULTS: &[&str] = &["drain-blocked", "config-drift"];
/// By the start of an alert's name: the label that names its object, that object's kind, and what may explain it. Other
/// labels, `pod` above all, often name the exporter.
const ABOUT: [(&str, &str, &str, &[&str]); 14] = [
    ("KubePod", "pod", "Pod", POD_FAULTS),
    ("KubeContainer", "pod", "Pod", POD_FAULTS),
    ("KubeDeployment", "deployment", "Deployment", POD_FAULTS),
    ("KubeStatefulSet", "statefulset", "StatefulSet", POD_FAULTS),
    ("KubeDaemonSet", "daemonset", "DaemonSet", POD_FAULTS),
    ("KubeJob", "job_name", "Job", POD_FAULTS),
    ("KubePersistentVolume", "persistentvolumeclaim", "PersistentVolumeClaim", &["claim-unbound"]),
    ("KubeNode", "node", "Node", NODE_FAULTS),
    ("Kubelet", "node", "Node", NODE_FAULTS),
    ("ClusterOperator", "name", "ClusterOperator", OPERATOR_FAULTS),
    ("PodDisruptionBudget", "poddisruptionbudget", "PodDisruptionBudget", &["drain-blocked"]),
    ("KubeAggregatedAPI", "name", "APIService", &["apiservice-unavailable"]),
    ("MCC", "exported_node", "Node", POOL_FAULTS),
    ("MCD", "node", "Node", POOL_FAULTS),
];

#[derive(Clone, Copy)]
struct Alert<'a> {
    file: FileId,
    value: Value<'a>,
}

impl<'a> Alert<'a> {
    fn label(self, name: &str) -> &'a str {
        self.value.key("labels").key(name).str()
    }

    fn annotation(self, names: &[&str]) -> Option<&'a str> {
        names.iter().map(|name| self.value.key("annotations").key(name).str()).find(|text| !text.is_empty())
    }

    fn since(self) -> Option<Time> {
        self.value.key("activeAt").time().or(self.value.key("startsAt").time())
    }

    fn matters(self) -> bool {
        (self.value.key("state").str() == "firing" || self.value.get("status.state").str() == "active")
            && matches!(self.label("severity"), "warning" | "critical")
            && !ADVISORY.contains(&self.label("alertname"))
    }

    fn about(self) -> Option<(ObjectRef, &'static [&'static str])> {
        let (_, label, kind, rules) = ABOUT.iter().find(|(start, ..)| self.label("alertname").starts_with(start))?;
        let namespace =
            if matches!(*kind, "Node" | "ClusterOperator" | "APIService") { "" } else { self.label("namespace") };
        Some(self.label(label))
            .filter(|name| !name.is_empty())
            .map(|name| (ObjectRef::new(kind, namespace, name), *rules))
    }
}

fn check(case: &Case) -> Vec<Finding> {
    let alerts = case.data(source::ALERTS).flat_map(|(file, document)| {
        document.roots().flat_map(move |root| {
            let rules = root.get("data.groups").items().flat_map(|group| group.key("rules").items());
            let listed = if root.is_list() { root } else { root.get("data.alerts") };
            rules
                .flat_map(|rule| rule.key("alerts").items())
                .chain(listed.items())
                .map(move |value| Alert { file, value })
        })
    });
    let firing = alerts.filter(|alert| alert.matters()).unique_by(|alert| {
        alert.value.key("labels").entries().map(|(name, value)| (name, value.str())).sorted().collect_vec()
    });
    group_by(firing, |alert| alert.label("alertname"))
        .into_iter()
        .filter_map(|(name, alerts)| finding(case, name, &alerts))
        .collect()
}

fn finding(case: &Case, name: &str, alerts: &[Alert]) -> Option<Finding> {
    let lead = *alerts.iter().min_by_key(|alert| (alert.label("severity") != "critical", alert.since()))?;
    let place = case.place_in(lead.file, lead.value.get("labels.alertname"));
    let instances = if alerts.len() > 1 { format!(" ({})", count(alerts.len(), "instance")) } else { String::new() };
    let mut finding =
        Finding::new(RULE.name, ObjectRef::global("Alert", name), format!("Alert {name} is firing{instances}"), place);
    if lead.label("severity") == "critical" {
        finding.severity = Severity::Critical;
    }
    finding.cause = name.to_owned();
    finding.steps.extend(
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
    for (object, rules) in alerts.iter().filter_map(|alert| alert.about()) {
        finding.blame_at(rules, object.clone(), case.now());
        finding.affected.push(object);
    }
    match name {
        "etcdMembersDown" | "etcdInsufficientMembers" | "etcdNoLeader" => {
            finding.blame_at(&["etcd-member-down"], component("etcd"), case.now())
        }
        "etcdHighFsyncDurations" | "etcdHighCommitDurations" | "etcdGRPCRequestsSlow" => {
            finding.blame_at(&["etcd-slow"], component("etcd"), case.now())
        }
        "etcdDatabaseQuotaLowSpace" => {
            finding.blame_at(&["etcd-database-full", "etcd-database-large"], component("etcd"), case.now())
        }
        _ => {}
    }
    finding.next_steps.push(match lead.annotation(&["runbook_url"]) {
        Some(url) => format!("Follow the alert's runbook: {}", quoted(url)),
        None => "Check what the alert describes.".to_owned(),
    });
    finding.next_steps.push("Do not silence it before its cause is known.".to_owned());
    Some(finding)
}
