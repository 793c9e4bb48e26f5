//! `upgrade-stuck`, `pool-degraded`, `drain-blocked`, `config-drift` and `rollout-in-progress`.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::openshift::*;
use crate::support::{Gather, Recording, Report, is_caused_by, names};

const MCO: &str = "openshift-machine-config-operator";
const REFUSED: &str = "error when evicting pods/\"db-0\" -n \"shop\" (will retry after 5s): Cannot evict pod as it would violate the pod's disruption budget.";
const TIMED_OUT: &str =
    "failed to drain node: worker-1 after 1 hour. Please see machine-config-controller logs for more information";
const CHANGED: &str =
    "unexpected on-disk state validating against rendered-worker-5d1f: content mismatch for file \"/etc/chrony.conf\"";

fn budget(healthy: u32, expected: u32) -> Value {
    object("policy/v1", "PodDisruptionBudget", "shop/db")
        .with("/spec/selector/matchExpressions", json!([{"key": "app", "operator": "In", "values": ["db"]}]))
        .with(
            "/status",
            json!({"disruptionsAllowed": 0, "currentHealthy": healthy, "desiredHealthy": 1, "expectedPods": expected}),
        )
}

fn db(pod: Value) -> Value {
    pod.with("/metadata/labels/app", "db")
}

fn cordoned(node: Value) -> Value {
    let taint = json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule", "timeAdded": at("13:31:00")});
    node.with("/spec", json!({"unschedulable": true, "taints": [taint]}))
}

fn with_refusals(gather: Gather, minutes: std::ops::Range<u32>) -> Gather {
    gather.pod_log(
        MCO,
        "machine-config-controller-a",
        "machine-config-controller",
        "current.log",
        &klog_each_minute(minutes, REFUSED),
    )
}

#[track_caller]
fn assert_chain(report: &Report, symptom_first: &[&str]) {
    for pair in symptom_first.windows(2) {
        assert!(is_caused_by(report.only(pair[0]), report.only(pair[1])), "{pair:?} in {:#}", report.0["findings"]);
    }
    assert_eq!(report.findings()[0]["rule"], *symptom_first.last().unwrap());
}

#[test]
fn a_stuck_update_is_traced_through_pool_drain_and_budget_to_a_crashing_replica() {
    let objects = [
        updating(
            "12:30:00",
            &[condition("Failing", "True", "14:40:00", "Cluster operator machine-config is degraded")],
        ),
        degraded(
            "machine-config",
            "error during syncRequiredMachineConfigPools: error MachineConfigPool worker is not ready",
        ),
        degraded_pool(""),
        cordoned(worker("worker-1", "Degraded", TIMED_OUT)),
        db(ready("shop/db-0", "13:00:10")),
        db(crashing("shop/db-1", (1, "Error"))).with("/spec/nodeName", "worker-2"),
        budget(1, 2),
    ];
    let report = with_refusals(Gather::new().object(list(objects)), 0..60).analyze();
    assert_chain(&report, &["upgrade-stuck", "operator-degraded", "pool-degraded", "drain-blocked", "crash-loop"]);
    assert_eq!(names(&report.only("drain-blocked")["culprits"]), ["db-0", "db"]);
    report.assert_none("rollout-in-progress");
}

#[test]
fn drift_stops_an_update_whose_control_plane_is_done() {
    let version = updating("12:30:00", &[]).with("/status/history/0/completionTime", at("14:00:00"));
    let nodes = ["worker-1", "worker-2"].map(|name| worker(name, "Degraded", CHANGED));
    let report = Gather::new().object(list([version, degraded_pool("")])).object(list(nodes)).analyze();
    assert_chain(&report, &["upgrade-stuck", "pool-degraded", "config-drift"]);
    assert_says(&report.only("config-drift")["title"], "2 worker nodes: a managed file was changed (/etc/chrony.conf)");
    report.assert_none("drain-blocked");
}

#[test]
fn a_pools_message_stands_in_for_its_nodes() {
    let message = format!("Node worker-1 is reporting: {TIMED_OUT:?}, Node worker-2 is reporting: {CHANGED:?}");
    let report = Gather::new().object(degraded_pool(&message)).analyze();
    assert_eq!(report.only("drain-blocked")["subject"]["name"], "worker-1");
    assert_says(&report.only("config-drift")["title"], "node worker-2: a managed file was changed (/etc/chrony.conf)");
}

#[test]
fn drift_in_the_daemons_log_is_resolved_once_the_node_is_done() {
    let analyze = |minutes| {
        Gather::new()
            .object(list([worker("worker-1", "Done", ""), ready(&format!("{MCO}/daemon-a"), "13:00:10")]))
            .pod_log(
                MCO,
                "daemon-a",
                "machine-config-daemon",
                "current.log",
                &klog_each_minute(minutes, &format!("Marking Degraded due to: {CHANGED}")),
            )
            .analyze()
    };
    assert_eq!(analyze(0..30).only("config-drift")["status"], "resolved");
    analyze(0..2).assert_none("config-drift");
}

#[test]
fn a_pool_that_cannot_be_rendered_blames_no_node() {
    let report = Gather::new()
        .object(pool(&[condition("RenderDegraded", "True", "14:00:00", "parsing Ignition config failed")]))
        .analyze();
    assert_says(&report.only("pool-degraded")["title"], "cannot be rendered");
    assert_eq!(report.only("pool-degraded")["culprits"], json!([]));
}

#[test]
fn a_few_eviction_retries_are_quiet_and_a_drain_that_got_through_is_resolved() {
    let analyze = |node, minutes| {
        with_refusals(Gather::new().object(list([node, db(ready("shop/db-0", "13:00:10"))])), minutes).analyze()
    };
    analyze(cordoned(worker("worker-1", "Working", "")), 56..60).assert_none("drain-blocked");
    assert_eq!(analyze(worker("worker-1", "Done", ""), 0..25).only("drain-blocked")["status"], "resolved");
}

#[test]
fn a_budget_at_zero_matters_only_where_a_node_is_being_drained() {
    let analyze = |node| Gather::new().object(list([node, db(ready("shop/db-0", "13:00:10")), budget(1, 1)])).analyze();
    let node = cordoned(worker("worker-1", "Working", ""));
    analyze(node.clone()).assert_none("drain-blocked");
    let report = analyze(annotated(node, "desiredDrain", "drain-rendered-worker-5d1f"));
    assert_says(&report.only("drain-blocked")["summary"], "can never allow an eviction");
}

#[test]
fn refused_evictions_in_the_audit_log_are_a_drain_only_on_a_cordoned_node() {
    let record = |minute: u32| {
        json!({
            "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": format!("id-{minute}"), "stage": "ResponseComplete",
            "verb": "create", "user": {"username": "admin"}, "responseStatus": {"code": 429},
            "objectRef": {"resource": "pods", "subresource": "eviction", "namespace": "shop", "name": "db-0"},
            "stageTimestamp": at(&format!("14:{minute}:00.000000")),
        })
    };
    let analyze = |node| {
        Gather::new()
            .object(list([node, db(ready("shop/db-0", "13:00:10")), budget(1, 1)]))
            .audit_log((40..60).map(record))
            .analyze()
    };
    let report = analyze(cordoned(node("worker-1", "True")));
    assert_eq!(report.only("drain-blocked")["title"], "Drain of node worker-1 is blocked by disruption budget shop/db");
    analyze(node("worker-1", "True")).assert_none("drain-blocked");
}

#[test]
fn an_update_under_way_is_info_until_it_is_overdue() {
    let analyze = |since| {
        let rolling = operator("etcd", condition("Progressing", "True", "14:55:00", "1 node is at revision 9"));
        let failing = condition("Failing", "True", "14:59:00", "Cluster operator console is not available");
        Gather::new()
            .object(list([
                updating(since, &[failing]),
                rolling,
                pool(&[condition("Updating", "True", "14:50:00", "")]),
            ]))
            .analyze()
    };
    let report = analyze("14:20:00");
    report.assert_no_alarm();
    assert_eq!(names(&report.only("rollout-in-progress")["affected"]), ["etcd", "worker"]);
    assert_eq!(analyze("09:00:00").only("upgrade-stuck")["confidence"], "possible");
}

#[test]
fn a_paused_pool_is_told_only_if_that_holds_something_back() {
    let paused = pool(&[]).with("/spec/paused", true);
    assert_says(&Gather::new().object(&paused).analyze().only("rollout-in-progress")["title"], "is paused");
    Gather::new().object(paused.with("/status/updatedMachineCount", 3)).analyze().assert_none("rollout-in-progress");
}

#[test]
fn a_recorded_drain_is_blamed_on_its_budget_and_not_on_the_pod_that_left() {
    let recording = Recording::named("drain-blocked-1.34.3");
    let (report, truth) = (recording.analyze(), recording.truth("drain-blocked"));
    let finding = report.only("drain-blocked");
    assert_eq!([&finding["subject"]["name"], &finding["status"]], [&truth["node"], &json!("active")]);
    assert_eq!(json!(names(&finding["culprits"])), json!([truth["pod"]["name"], truth["budget"]]));
}

#[test]
fn drift_in_a_loose_log_names_no_node() {
    let gather =
        Gather::empty().file("pasted.log", klog_each_minute(0..30, &format!("Marking Degraded due to: {CHANGED}")));
    let report = crate::support::analyze([gather.path().join("pasted.log")]);
    let finding = report.only("config-drift");
    assert_says(&finding["title"], "on an unnamed node: ");
    assert_eq!((&finding["subject"]["name"], &finding["affected"]), (&json!("machine-config-daemon"), &json!([])));
}
