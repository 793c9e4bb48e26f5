//! `alert-firing`.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::{Gather, is_caused_by, names};

fn alert(name: &str, severity: &str, state: &str) -> Value {
    json!({"labels": {"alertname": name, "severity": severity, "namespace": "shop"}, "state": state, "activeAt": at("14:40:00")})
}

fn with_alerts(alerts: &[Value]) -> Gather {
    Gather::new().file(
        "monitoring/prometheus/rules.json",
        json!({"data": {"groups": [{"rules": [{"alerts": alerts}]}]}}).to_string(),
    )
}

#[test]
fn an_alerts_instances_are_one_symptom_of_what_explains_them() {
    let alerts =
        ["web-a", "web-b"].map(|pod| alert("KubePodCrashLooping", "warning", "firing").with("/labels/pod", pod));
    let report = with_alerts(&alerts).object(crashing("shop/web-a", (1, "Error"))).analyze();
    assert_eq!(names(&report.only("alert-firing")["affected"]), ["web-a", "web-b"]);
    assert!(is_caused_by(report.only("alert-firing"), report.only("crash-loop")));
}

#[test]
fn advisory_and_pending_alerts_are_quiet() {
    let alerts = [
        alert("Watchdog", "none", "firing"),
        alert("AlertmanagerReceiversNotConfigured", "warning", "firing"),
        alert("APIRemovedInNextReleaseInUse", "info", "firing"),
        alert("KubePodNotReady", "warning", "pending"),
    ];
    with_alerts(&alerts).object(node("worker-1", "True")).analyze().assert_none("alert-firing");
}

#[test]
fn an_insights_archives_alerts_count_unless_silenced() {
    let alerts = [("etcdNoLeader", "active"), ("TargetDown", "suppressed")].map(|(name, state)| {
        json!({"labels": {"alertname": name, "severity": "critical"}, "startsAt": at("14:40:00"), "status": {"state": state}})
    });
    let gather = Gather::new().file("config/alerts.json", json!(alerts).to_string()).object(node("worker-1", "True"));
    let report = gather.analyze();
    assert_eq!(
        [&report.only("alert-firing")["subject"]["name"], &report.only("alert-firing")["severity"]],
        ["etcdNoLeader", "critical"]
    );
}
