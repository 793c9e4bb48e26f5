use serde_json::json;

use super::log;
use crate::support::build::*;
use crate::support::*;

const FULL: &str = "write to WAL: write /prometheus/wal/00004417: no space left on device";

/// Too many logs for anybody to have picked them.
fn whole_gather() -> Gather {
    ["a", "b", "c", "d", "e"]
        .iter()
        .fold(Gather::new(), |gather, name| gather.pod_log("misc", name, name, "current.log", &log(0..0, "")))
}

fn logging(lines: &str) -> Report {
    whole_gather().pod_log("shop", "till-1", "app", "current.log", lines).still_logging().analyze()
}

#[test]
fn a_full_claim_is_found_beneath_the_alerts_that_it_sets_off() {
    let pod = ready("openshift-monitoring/prometheus-k8s-0", "09:00:00")
        .with("/metadata/ownerReferences", json!([{"kind": "StatefulSet", "name": "prometheus-k8s"}]))
        .with("/spec/containers/0/volumeMounts", json!([{"name": "db", "mountPath": "/prometheus"}]))
        .with("/spec/volumes", json!([{"name": "db", "persistentVolumeClaim": {"claimName": "db-0"}}]));
    let labels = json!({"alertname": "KubeAPIDown", "severity": "critical"});
    let alert = json!({"labels": labels, "state": "firing", "activeAt": at("14:45:00")});
    let rules =
        json!({"data": {"groups": [{"rules": [{"name": "KubeAPIDown", "state": "firing", "alerts": [alert]}]}]}});
    let report = Gather::new()
        .object(pod)
        .file("monitoring/prometheus/rules.json", rules.to_string())
        .pod_log(
            "openshift-monitoring",
            "prometheus-k8s-0",
            "app",
            "current.log",
            &log(30..60, FULL).replace(" E0305", " W0305"),
        )
        .analyze();
    let finding = report.only("telling-error");
    assert_eq!((text(&finding["reason"]), names(&finding["culprits"])), ("no-space", vec!["db-0"]));
    assert_says(&finding["summary"], "30 times");
    assert!(is_caused_by(report.only("alert-firing"), finding));
}

#[test]
fn a_shortage_that_is_brief_over_or_meant_is_no_finding() {
    for lines in [log(58..60, FULL), log(10..30, FULL), log(30..60, "mkdir /.cache: read-only file system")] {
        logging(&lines).assert_none("telling-error");
    }
}

#[test]
fn a_fatal_line_that_ends_a_lone_log_is_quoted() {
    let fatal = "F0305 14:59:00.000000       1 main.go:9] Invalid --cluster-cidr: its mask is longer than the nodes'\n";
    let started = |clock| format!("I0305 {clock}.000000       1 main.go:1] Starting\n");
    let with = |lines: String| Gather::new().file("component.log", lines).analyze();
    let report = with(started("14:58:00") + fatal);
    assert_says(&report.only("telling-error")["title"], "ended on a fatal error: Invalid --cluster-cidr");
    with(fatal.to_owned() + &started("14:59:30")).assert_none("telling-error");
}

#[test]
fn an_error_that_healthy_clusters_do_not_log_is_a_finding_when_it_is_new_and_steady() {
    let error = "cannot read \"/registry/secrets/pay/token\": no matching prefix found";
    assert_eq!(names(&logging(&log(40..60, error)).only("telling-error")["culprits"]), ["token"]);
    logging(&log(56..60, error)).assert_none("telling-error");
    logging(&log(0..60, error).replace("12:00:00", "13:59:00")).assert_none("telling-error");
}

#[test]
fn a_common_error_is_a_finding_only_while_nothing_else_gives_a_cause() {
    let lines = log(40..60, "dial tcp 192.0.2.9:5432: connect: no route to host");
    assert_eq!(logging(&lines).only("telling-error")["confidence"], "possible");
    let with_cause = whole_gather().object(node("worker-2", "Unknown"));
    with_cause.pod_log("shop", "till-1", "app", "current.log", &lines).analyze().assert_none("telling-error");
    logging(&log(40..60, "cannot settle the ledger")).assert_none("telling-error");
}

#[test]
fn a_node_that_is_down_does_not_hide_its_kubelets_error() {
    let with = |ready| {
        let lines = kubelet_lines(10..60, &["cgroup manager cannot find the cpuset controller"]);
        whole_gather().object(node("worker-1", ready)).journal("kubelet", &lines).analyze()
    };
    let report = with("False");
    assert!(is_caused_by(report.only("node-not-ready"), report.only("telling-error")));
    with("True").assert_none("telling-error");
}
