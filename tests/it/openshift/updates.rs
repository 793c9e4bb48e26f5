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

#[test]
fn a_budget_that_cannot_be_synced_is_not_called_too_strict() {
    let failure =
        condition("DisruptionAllowed", "False", "13:00:00", "databases do not implement the scale subresource");
    let unsynced = budget(0, 0).with("/status/conditions", json!([failure.with("/reason", "SyncFailed")]));
    let node = annotated(cordoned(worker("worker-1", "Working", "")), "desiredDrain", "drain-rendered-worker-5d1f");
    let report = Gather::new().object(list([node, db(ready("shop/db-0", "13:00:10")), unsynced])).analyze();
    assert_eq!(report.only("drain-blocked")["reason"], "budget-not-synced");
    assert_says(&report.only("drain-blocked")["summary"], "do not implement the scale subresource");
}

#[test]
fn the_daemons_errors_are_read_in_their_current_wordings() {
    for (error, reason, advice) in [
        ("Failed to update OS to registry.example.com/os after retries", "os-update", "release image"),
        (
            "bootstrap generated MC rendered-worker-a and in-cluster generated MC rendered-worker-b for this node do not match",
            "bootstrap-mismatch",
            "machine_config_ondisk/worker-1/bootstrapconfigdiff",
        ),
    ] {
        let report = Gather::new().object(list([degraded_pool(""), worker("worker-1", "Degraded", error)])).analyze();
        assert_chain(&report, &["pool-degraded", "config-drift"]);
        assert_eq!(report.only("config-drift")["reason"], reason);
        assert_says(&report.only("config-drift")["next_steps"], advice);
    }
}

#[test]
fn a_failed_image_build_gives_the_error_in_its_log_until_a_later_build_succeeds() {
    let build = |name, outcome, created| {
        object("machineconfiguration.openshift.io/v1", "MachineOSBuild", name)
            .with("/metadata/creationTimestamp", at(created))
            .with("/spec/machineOSConfig/name", "worker")
            .with("/status/conditions", json!([condition(outcome, "True", created, "")]))
    };
    let builder =
        pod(&format!("{MCO}/build-worker-a-x"), json!({"terminated": {"exitCode": 1}})).with("/status/phase", "Failed");
    let failed = || {
        let gather = Gather::new().object(list([pool(&[]), build("worker-a", "Failed", "14:00:00"), builder.clone()]));
        gather.pod_log(
            MCO,
            "build-worker-a-x",
            "app",
            "current.log",
            &log(5..6, "Error: Unable to find a match: cowsay"),
        )
    };
    let report = failed().analyze();
    assert_eq!(report.only("pool-degraded")["reason"], "build");
    assert_says(&report.only("pool-degraded")["summary"], "Unable to find a match: cowsay");
    failed().object(build("worker-b", "Succeeded", "14:30:00")).analyze().assert_none("pool-degraded");
}

#[test]
fn an_operator_that_the_version_operator_calls_slow_holds_the_update() {
    let analyze = |reason| {
        let slow = condition(
            "Failing",
            "Unknown",
            "14:30:00",
            "waiting on network over 30 minutes which is longer than expected",
        );
        let rolling = operator("network", condition("Progressing", "True", "14:00:00", "2 out of 6 updated"));
        Gather::new().object(list([updating("13:20:00", &[slow.with("/reason", reason)]), rolling])).analyze()
    };
    assert_chain(&analyze("SlowClusterOperator"), &["upgrade-stuck", "operator-stalled"]);
    analyze("").assert_no_alarm();
}

#[test]
fn a_failing_version_outside_an_update_is_told_unless_an_operator_tells_it() {
    let analyze = |message, operator: Value| {
        let version = updating("10:00:00", &[condition("Failing", "True", "14:40:00", message)]);
        Gather::new()
            .object(list([version.with("/status/history/0/completionTime", at("11:00:00")), operator]))
            .analyze()
    };
    let well = || operator("console", condition("Available", "True", "14:58:00", ""));
    let report = analyze(r#"Could not update role "openshift-config/reader": the object is invalid"#, well());
    assert_eq!(report.only("version-failing")["severity"], "warning");
    let of_console = "Cluster operator console is not available";
    assert_eq!(analyze(of_console, well()).only("version-failing")["severity"], "info");
    analyze(of_console, unavailable("console", "")).assert_none("version-failing");
}

fn slow_pool() -> Value {
    pool(&[condition("Updating", "True", "13:30:00", "")]).with("/spec/configuration/name", "rendered-worker-77aa")
}

#[test]
fn a_cordon_stalls_a_pool_only_if_it_uses_up_max_unavailable() {
    let analyze = |most| {
        let idle = |name| annotated(worker(name, "Done", ""), "currentConfig", "rendered-worker-5d1f");
        let pool = slow_pool().with("/spec/maxUnavailable", most);
        Gather::new().object(list([pool, cordoned(idle("worker-1")), idle("worker-2")])).analyze()
    };
    assert_eq!(names(&analyze(1).only("pool-stalled")["culprits"]), ["worker-1"]);
    analyze(2).assert_none("pool-stalled");
}

#[test]
fn a_taint_that_keeps_the_daemon_off_a_node_stalls_its_pool() {
    let analyze = |daemons_node| {
        let node = annotated(worker("worker-1", "Done", ""), "currentConfig", "rendered-worker-0000")
            .with("/spec/taints", json!([{"key": "dedicated", "effect": "NoSchedule"}]));
        let daemons = object("apps/v1", "DaemonSet", &format!("{MCO}/machine-config-daemon"));
        let daemon = ready(&format!("{MCO}/machine-config-daemon-a"), "13:00:10").with("/spec/nodeName", daemons_node);
        Gather::new().object(list([slow_pool(), node, daemons, daemon])).analyze()
    };
    assert_says(&analyze("worker-2").only("pool-stalled")["summary"], "does not tolerate its taint dedicated");
    analyze("worker-1").assert_none("pool-stalled");
}
