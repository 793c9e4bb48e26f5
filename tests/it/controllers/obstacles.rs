//! `pod-unschedulable`: which obstacle it picks, its figures, and whom it blames.

use serde_json::{Value, json};

use crate::controllers::build::*;
use crate::support::build::With;
use crate::support::{Gather, Report, names, text};

const RULE: &str = "pod-unschedulable";
const POD: &str = "cart-6b7f9c8d54-x2x4z";
const UNSELECTED: &str = "2 node(s) didn't match Pod's node affinity/selector";

fn waits(since: &str, clauses: &str, spec: Value) -> Value {
    pending(POD, since, &format!("0/2 nodes are available: {clauses}."), spec)
}

fn on_two_workers(objects: impl IntoIterator<Item = Value>) -> Report {
    with(Gather::new(), [worker("w-0"), worker("w-1")].into_iter().chain(objects)).analyze()
}

fn requesting(cpu: &str) -> Value {
    json!({"containers": [{"name": "app", "resources": {"requests": {"cpu": cpu}}}]})
}

fn hog(name: &str, node: &str) -> Value {
    running(name, node).merged(json!({"spec": requesting("3")}))
}

#[test]
fn each_of_the_schedulers_reasons_is_its_own() {
    let cases = [
        (
            "2 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
            "claim-in-use",
        ),
        ("2 node(s) didn't find available persistent volumes to bind", "no-volume"),
        ("2 node(s) didn't match pod topology spread constraints (missing required label)", "topology-label"),
        ("2 node(s) exceed max volume count", "volume-limit"),
        ("persistentvolumeclaim \"data\" not found", "missing-claim"),
        ("1 Insufficient cpu, 2 Insufficient memory", "memory"),
    ];
    for (clauses, reason) in cases {
        assert_eq!(on_two_workers([waits("14:30:00", clauses, json!({}))]).only(RULE)["reason"], reason);
    }
}

#[test]
fn one_cordoned_node_does_not_outweigh_the_tainted_ones() {
    let taint = |key| json!([{"key": key, "effect": "NoSchedule"}]);
    let nodes = [("w-0", "batch"), ("w-1", "batch"), ("w-2", "node.kubernetes.io/unschedulable")];
    let message = "0/3 nodes are available: 1 node(s) were unschedulable, 2 node(s) had untolerated taint {batch: }.";
    let pod = pending(POD, "14:30:00", message, json!({}));
    let report =
        with(Gather::new(), nodes.map(|(name, key)| tainted_node(name, "worker", taint(key)))).object(&pod).analyze();
    assert_eq!(
        (text(&report.only(RULE)["reason"]), names(&report.only(RULE)["culprits"])),
        ("taint", vec!["w-0", "w-1"])
    );
    assert_eq!(Gather::new().object(pod).analyze().only(RULE)["reason"], "taint");
}

#[test]
fn only_the_terms_that_fail_are_named() {
    let selector = json!({"nodeSelector": {"node-role.kubernetes.io/worker": "", "disk": "ssd"}});
    let report = on_two_workers([waits("14:59:40", UNSELECTED, selector)]);
    assert!(text(&report.only(RULE)["title"]).ends_with("no node matches disk=ssd"), "{:#}", report.only(RULE));
}

#[test]
fn a_pod_that_avoids_every_worker_was_not_meant_for_the_control_plane() {
    let terms = json!([{"matchExpressions": [{"key": "state", "operator": "NotIn", "values": ["repair"]}]}]);
    let spec = json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}});
    let clauses = "1 node(s) had untolerated taint(s), 1 node(s) didn't match Pod's node affinity/selector";
    let objects =
        [master("cp-0"), worker("w-0").with("/metadata/labels/state", "repair"), waits("14:30:00", clauses, spec)];
    let report = with(Gather::new(), objects).analyze();
    assert_eq!(report.only(RULE)["reason"], "node-affinity");
    assert_says(&report.only(RULE)["title"], "it avoids nodes with state=repair, and every worker has that");
}

#[test]
fn a_node_that_took_the_same_template_before_has_lost_its_label() {
    let placed = shop_event(
        "cart-6b7f9c8d54-b2c4d",
        "Scheduled",
        "Successfully assigned shop/cart to w-1",
        "14:00:00",
        "14:00:00",
    );
    let report = on_two_workers([waits("14:30:00", UNSELECTED, json!({"nodeSelector": {"disk": "ssd"}})), placed]);
    assert_eq!(names(&report.only(RULE)["culprits"]), ["w-1"]);
}

#[test]
fn a_shortage_has_figures_and_counts_at_once_unless_room_is_coming_free() {
    let short = |other: Value| {
        on_two_workers([
            waits("14:59:30", "2 Insufficient cpu", requesting("1")),
            hog("db-5d8c7b9f64-k7k8m", "w-0"),
            other,
        ])
    };
    let other = hog("db-5d8c7b9f64-q4w5r", "w-1");
    assert_says(
        &short(other.clone()).only(RULE)["summary"],
        "requests 1 cpu, and other pods' requests leave at most 500m",
    );
    short(other.with("/metadata/deletionTimestamp", at("15:00:20"))).assert_none(RULE);
}

#[test]
fn a_full_node_is_named_with_its_limit() {
    let full = worker("w-0").with("/status/allocatable/pods", "2");
    let message = "0/1 nodes are available: 1 Too many pods.";
    let pods = [
        hog("db-5d8c7b9f64-k7k8m", "w-0"),
        hog("db-5d8c7b9f64-q4w5r", "w-0"),
        pending(POD, "14:30:00", message, json!({})),
    ];
    let report = with(Gather::new().object(full), pods).analyze();
    assert_says(&report.only(RULE)["summary"], "w-0 takes at most 2 pods, and 2 there belong to Deployment shop/db");
}

#[test]
fn the_workload_that_preempted_its_predecessor_is_the_culprit() {
    let analyze = |at| {
        let preempted = shop_event("cart-6b7f9c8d54-b2c4d", "Preempted", "Preempted by pod 0a1b on node w-0", at, at);
        let preemptor = hog("train-5d8c7b9f64-k7k8m", "w-0").with("/metadata/uid", "0a1b");
        on_two_workers([waits("14:50:00", "2 Insufficient cpu", requesting("1")), preemptor, preempted])
    };
    assert_eq!(names(&analyze("14:50:00").only(RULE)["culprits"]), ["train"]);
    assert_eq!(analyze("14:10:00").only(RULE)["reason"], "cpu");
}

#[test]
fn the_out_of_service_taint_is_removed_by_hand() {
    let key = "node.kubernetes.io/out-of-service";
    let node = tainted_node("w-0", "worker", json!([{"key": key, "effect": "NoExecute", "timeAdded": at("14:30:00")}]));
    let message = format!("0/1 nodes are available: 1 node(s) had untolerated taint {{{key}: }}.");
    let report = with(Gather::new(), [node, pending(POD, "14:30:00", &message, json!({}))]).analyze();
    for rule in [RULE, "taint-eviction"] {
        assert!(!report.only(rule).to_string().contains("recovers"));
    }
    assert_says(&report.only("taint-eviction")["next_steps"], "remove the taint by hand");
}

#[test]
fn a_taint_that_the_victims_tolerate_did_not_evict_them() {
    let node = tainted_node("w-0", "worker", json!([{"key": "dedicated", "effect": "NoExecute"}]));
    let successor = running("db-5d8c7b9f64-k7k8m", "w-0")
        .with("/metadata/name", "db-0")
        .with("/spec/tolerations", json!([{"key": "dedicated", "operator": "Exists"}]));
    let log = [
        ("14:20:00", "Node w-0 is NotReady as of now. Adding it to the Taint queue."),
        ("14:20:40", "Node w-0 is healthy again, removing all taints"),
        ("14:25:00", "NoExecuteTaintManager is deleting Pod: shop/db-0"),
    ];
    let report =
        with(controller_log(&log.map(|(at, message)| line(at, message)).concat()), [node, successor]).analyze();
    let finding = report.only("taint-eviction");
    assert_eq!(finding["subject"]["name"], "node.kubernetes.io/not-ready");
    assert_says(&finding["ruled_out"], "dedicated:NoExecute did not evict them");
}
