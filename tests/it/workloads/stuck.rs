//! `pod-not-starting` and `deletion-stuck`.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::{Gather, Report, is_caused_by, names};

const NOT_STARTING: &str = "pod-not-starting";
const STUCK: &str = "deletion-stuck";

fn analyze(objects: impl IntoIterator<Item = Value>) -> Report {
    Gather::new().object(list(objects)).analyze()
}

fn deleted(object: Value, deadline: &str, finalizers: &[&str]) -> Value {
    object.with("/metadata/deletionTimestamp", at(deadline)).with("/metadata/finalizers", finalizers)
}

fn initializing(since: &str) -> Value {
    waiting("shop/web", "PodInitializing", "").with("/spec/initContainers", json!([{"name": "migrate"}])).with(
        "/status/initContainerStatuses",
        json!([{"name": "migrate", "state": {"running": {"startedAt": at(since)}}}]),
    )
}

#[test]
fn pods_that_wait_without_an_error_are_one_finding_for_their_node() {
    let report = analyze([node("worker-1", "True"), creating("shop/web"), creating("bank/till")]);
    let finding = report.only(NOT_STARTING);
    assert_eq!((&finding["subject"]["name"], &finding["confidence"]), (&json!("worker-1"), &json!("possible")));
    assert_eq!(names(&finding["affected"]), ["till", "web"]);
    assert_says(finding, "oc adm node-logs worker-1");
}

#[test]
fn an_init_container_that_does_not_finish_is_named() {
    assert_says(&analyze([initializing("14:31:00")]).only(NOT_STARTING)["summary"], "init container migrate");
    analyze([initializing("14:55:00")]).assert_none(NOT_STARTING);
}

#[test]
fn a_short_or_explained_wait_is_not_told() {
    let scheduled = condition("PodScheduled", "True", "14:55:00", "");
    analyze([creating("shop/web").with("/status/conditions", json!([scheduled]))]).assert_none(NOT_STARTING);
    analyze([creating("shop/web"), node("worker-1", "Unknown")]).assert_none(NOT_STARTING);
    analyze([waiting("shop/web", "ImagePullBackOff", "")]).assert_none(NOT_STARTING);
    for reason in ["FailedCreatePodSandBox", "FailedMount"] {
        let report = analyze([creating("shop/web"), event("shop/web", reason, "it failed", ONGOING)]);
        report.assert_none(NOT_STARTING);
        assert_eq!(report.findings().len(), 1);
    }
}

#[test]
fn objects_that_one_finalizer_holds_are_one_finding() {
    let held = |name| deleted(object("example.com/v1", "Widget", name), "14:30:00", &["example.com/drain"]);
    let report = analyze([held("shop/a"), held("bank/b")]);
    assert_eq!(report.only(STUCK)["title"], "2 Widgets stuck in Terminating: finalizer example.com/drain remains");
}

#[test]
fn a_claim_is_held_by_its_pod_and_that_by_its_silent_node() {
    let claim =
        deleted(object("v1", "PersistentVolumeClaim", "shop/data"), "14:30:00", &["kubernetes.io/pvc-protection"]);
    let pod =
        ready("shop/web", "13:00:00").with("/spec/volumes", json!([{"persistentVolumeClaim": {"claimName": "data"}}]));
    let report = analyze([claim, deleted(pod, "14:16:00", &[]), node("worker-1", "Unknown")]);
    let [node, pod, claim] = report.findings() else { panic!("{:#}", report.0) };
    assert_eq!(node["rule"], "node-not-ready");
    assert_says(&claim["title"], "Pod web still uses");
    assert!(is_caused_by(pod, node) && is_caused_by(claim, pod));
}

#[test]
fn a_pod_without_finalizers_waits_for_its_kubelet() {
    let report = analyze([deleted(ready("shop/web", "13:00:00"), "14:16:00", &[]), node("worker-1", "True")]);
    assert_says(&report.only(STUCK)["title"], "the kubelet on worker-1");
}

#[test]
fn a_recent_deletion_and_a_terminating_namespace_are_not_told() {
    let held = |deadline| deleted(object("v1", "ConfigMap", "shop/a"), deadline, &["example.com/drain"]);
    analyze([held("14:51:00")]).assert_none(STUCK);
    analyze([held("14:00:00"), deleted(object("v1", "Namespace", "shop"), "14:00:00", &[])]).assert_none(STUCK);
}

#[test]
fn the_time_that_the_gather_took_is_no_wait() {
    let times = "2024-03-05 14:32:00 +0000 UTC m=+0.4\n2024-03-05 15:00:00 +0000 UTC m=+1680.4\n";
    let objects = list([creating("shop/web"), deleted(ready("shop/old", "13:00:00"), "14:31:00", &[])]);
    Gather::empty().file("timestamp", times).object(objects).analyze().assert_no_alarm();
}
