//! The verdict, and what holds for every finding.

mod numbers;

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::openshift::{pool, updating};
use crate::support::{Gather, Report, items, mustread, run, text, verdict};

fn said(report: &Report) -> String {
    let lines = items(&report.0["verdict"]);
    assert!((1..=5).contains(&lines.len()), "{lines:#?}");
    lines.iter().map(text).collect::<Vec<_>>().join("\n")
}

fn printed(gather: &Gather, flags: &[&str]) -> String {
    let home = tempfile::TempDir::new().unwrap();
    run(mustread(home.path()).arg("analyze").arg(gather.path()).args(flags)).ok()
}

fn unready_since(pod: Value, clock: &str) -> Value {
    pod.with("/status/conditions/0/lastTransitionTime", at(clock)).with("/status/startTime", at(clock))
}

fn installing() -> Value {
    let history = json!([{"state": "Partial", "version": "4.15.2", "startedTime": at("14:20:00")}]);
    updating("14:20:00", &[]).with("/status/history", history)
}

#[test]
fn a_failure_that_is_too_new_to_judge_gets_no_all_clear() {
    let failing = unready_since(waiting("shop/web-1", "SomethingNew", ""), "14:59:30");
    let verdict = said(&Gather::new().object(failing).analyze());
    assert!(verdict.contains("too new to judge: Pod shop/web-1 (SomethingNew)"), "{verdict}");
    assert!(!verdict.contains("No active fault"), "{verdict}");
    let starting = unready_since(creating("shop/web-1"), "14:59:30");
    assert!(said(&Gather::new().object(starting).analyze()).starts_with("No active fault was found"));
}

#[test]
fn a_fatal_line_at_the_end_of_a_log_gets_no_all_clear() {
    let lines: String = (50..60).map(|minute| klog(&format!("14:{minute}:50"), "the gizmo is upside down")).collect();
    let gather = Gather::new().control_plane_log("kube-scheduler", "master-0", &lines.replace(" E0305", " F0305"));
    let verdict = said(&gather.analyze());
    assert!(verdict.contains("the gizmo is upside down") && !verdict.contains("No active fault"), "{verdict}");
}

#[test]
fn a_namespace_that_was_not_collected_is_asked_for() {
    let report = Gather::new().object(ready("shop/web-1", "13:00:00")).analyze_with(&["-n", "payments"]);
    assert!(said(&report).contains("oc adm inspect ns/payments") && !said(&report).contains("No active fault"));
    assert_eq!(report.0["coverage"]["missing"][0]["collect_with"], "oc adm inspect ns/payments");
}

#[test]
fn an_update_and_its_paused_pool_are_in_the_brief_verdict_and_no_history() {
    let version = updating("14:30:00", &[]).with("/status/desired/version", "4.15.2");
    let gather = Gather::new().object(version).object(pool(&[]).with("/spec/paused", true));
    let cluster = &gather.analyze().0["cluster"];
    assert_eq!([&cluster["updating_from"], &cluster["version"]], ["4.14.9", "4.15.2"]);
    let brief = printed(&gather, &["--brief"]);
    assert!(["4.14.9 → 4.15.2", "in progress", "paused"].iter().all(|part| brief.contains(part)), "{brief}");
    let whole = printed(&gather, &[]);
    assert!(whole.contains("\nNotices") && !whole.contains("\nHistory"), "{whole}");
}

#[test]
fn two_hundred_nodes_that_fail_one_by_one_are_counted() {
    let down = |n: u32| node_since(&format!("worker-{n}"), "Unknown", &format!("{:02}:{:02}:00", n / 20, n % 20 * 3));
    let verdict = said(&Gather::new().object(list((0..200).map(down))).analyze());
    assert!(verdict.contains("200 worker nodes"), "{verdict}");
}

#[test]
fn a_log_that_merely_ends_is_said_to_leave_it_open() {
    let lines: String = (0..20).map(|n| klog(&format!("13:{n:02}:00"), "mvcc: database space exceeded")).collect();
    let report = Gather::new().control_plane_log("kube-apiserver", "master-0", &lines).analyze();
    assert_says(&report.only("etcd-database-full")["summary"], "last sign is at 13:19:00, and nothing");
    assert!(said(&report).contains("whether this has ended") && !said(&report).contains("No active fault"));
}

#[test]
fn an_installs_passing_fault_is_history_once_its_pod_is_replaced() {
    let unmounted = r#"MountVolume.SetUp failed for volume "ca" : configmap "ca" not found"#;
    let failing = event("shop/web-1", "FailedMount", unmounted, ("14:45:00", "14:52:00"));
    let gather = || Gather::new().object(installing()).object(&failing);
    let report = gather().object(ready("shop/web-2", "14:53:00")).analyze();
    report.assert_no_alarm();
    assert!(said(&report).contains("Install of 4.15.2"), "{}", said(&report));
    let report = gather().object(creating("shop/web-1")).analyze();
    assert_eq!(verdict(report.only("volume-mount-failing")).1, "active");
}

#[test]
fn a_root_cause_is_as_severe_as_its_worst_symptom() {
    let report = crate::support::Recording::named("mixed-1.22.4").analyze();
    assert_eq!(report.only("garbage-collector-stalled")["severity"], "critical");
    assert_eq!(report.only("crd-conversion-failing")["severity"], "critical");
}

#[test]
fn plain_kubernetes_is_given_no_oc_command() {
    let node = node("worker-1", "Unknown").with("/status/nodeInfo/kubeletVersion", "v1.31.2");
    let objects = list([node, crashing("shop/web-1", (1, "Error")).with("/spec/nodeName", "worker-2")]);
    let plain = printed(&Gather::empty().object(&objects), &[]);
    assert!(plain.contains("kubectl ") && plain.contains("-u containerd"), "{plain}");
    assert!(!plain.contains(" oc ") && !plain.contains("openshift-"), "{plain}");
    assert!(printed(&Gather::new().object(&objects), &[]).contains(" oc adm "));
}

#[test]
fn backticks_in_the_archive_make_no_command() {
    let message = "fatal: run `oc delete ns shop` to repair";
    let pod =
        crashing("shop/web-1", (1, "Error")).with("/status/containerStatuses/0/lastState/terminated/message", message);
    let gather = Gather::new().object(pod);
    assert_says(&gather.analyze().only("crash-loop")["summary"], "run 'oc delete ns shop' to repair");
    assert!(!printed(&gather, &["-o", "html"]).contains(">oc delete ns shop<"));
}
