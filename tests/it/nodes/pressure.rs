use serde_json::{Value, json};

use crate::nodes::{at, kubelet, node_event, node_saying, pod_event, pod_on, ready_node, verdict};
use crate::support::{Gather, is_caused_by, names, text};

fn with_condition(mut node: Value, condition: &str, status: &str, since: &str) -> Value {
    let condition =
        json!({"type": condition, "status": status, "lastTransitionTime": at(since), "message": "kubelet says so"});
    node["status"]["conditions"].as_array_mut().unwrap().push(condition);
    node
}

fn evicted(name: &str, message: &str) -> Value {
    let mut pod = pod_on(name, "worker-1");
    pod["status"] = json!({"phase": "Failed", "reason": "Evicted", "message": message,
        "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": at("14:31:00")}]});
    pod
}

#[test]
fn disk_pressure_lists_each_evicted_pod_once() {
    let low = "The node was low on resource: ephemeral-storage. Container app was using 52Ki, request is 0.";
    let report = Gather::new()
        .object(with_condition(ready_node("worker-1"), "DiskPressure", "True", "12:30:00"))
        .object(evicted("cart", low))
        .object(pod_event("cart", "worker-1", "Evicted", "14:31:00", low))
        .object(pod_event("till", "worker-1", "Evicted", "14:40:00", "The node had condition: [DiskPressure]. "))
        .analyze();
    let finding = report.only("node-disk-pressure");
    assert_eq!(finding["title"], "Node worker-1 has been short of disk space since 12:30:00; 2 pods evicted");
    assert_eq!(names(&finding["affected"]), ["cart", "till"]);
    assert!(text(&finding["summary"]).contains("cart (using 52Ki)"));
    report.assert_none("node-memory-pressure");
}

#[test]
fn a_pod_over_its_own_limit_and_one_failed_cleanup_are_no_pressure() {
    Gather::new()
        .object(with_condition(ready_node("worker-1"), "DiskPressure", "False", "01:00:00"))
        .object(evicted("cart", "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. "))
        .object(node_event(
            "worker-1",
            "NodeHasNoDiskPressure",
            "14:00:00",
            "Node worker-1 status is now: NodeHasNoDiskPressure",
        ))
        .object(node_event("worker-1", "ImageGCFailed", "14:00:00", "invalid capacity 0 on image filesystem"))
        .analyze()
        .assert_none("node-disk-pressure");
}

#[test]
fn image_cleanup_that_keeps_failing_is_the_early_warning() {
    let mut failed = node_event(
        "worker-1",
        "FreeDiskSpaceFailed",
        "14:30:00",
        "Failed to garbage collect required amount of images.",
    );
    (failed["count"], failed["lastTimestamp"]) = (json!(6), json!(at("14:57:00")));
    let report = Gather::new().object(ready_node("worker-1")).object(failed).analyze();
    assert_eq!(verdict(report.only("node-disk-pressure")), ("warning", "active"));
}

#[test]
fn memory_pressure_is_critical_on_a_master_and_resolved_once_cleared() {
    let pressed =
        Gather::new().object(with_condition(ready_node("master-0"), "MemoryPressure", "True", "14:30:00")).analyze();
    assert_eq!(verdict(pressed.only("node-memory-pressure")), ("critical", "active"));

    let journal =
        kubelet("worker-1", "14:52:00", r#""Eviction manager: must evict pod(s) to reclaim" resourceName="memory""#);
    let cleared = Gather::new().object(with_condition(ready_node("worker-1"), "MemoryPressure", "False", "14:58:00"));
    assert_eq!(
        verdict(cleared.journal("kubelet", &journal).analyze().only("node-memory-pressure")),
        ("warning", "resolved")
    );
}

#[test]
fn a_node_that_ran_out_of_memory_and_went_silent_is_one_story() {
    let report = Gather::new()
        .object(node_saying("worker-1", "Unknown", "14:02:00", "Kubelet stopped posting node status."))
        .object(node_event("worker-1", "EvictionThresholdMet", "13:59:00", "Attempting to reclaim memory"))
        .analyze();
    assert!(is_caused_by(report.only("node-not-ready"), report.only("node-memory-pressure")));
}

#[test]
fn a_pods_creation_does_not_date_its_eviction() {
    let low = "The node was low on resource: memory.";
    let mut pod = evicted("cart", low);
    (pod["metadata"]["creationTimestamp"], pod["status"]["conditions"]) = (json!(at("08:00:00")), json!([]));
    let title = |gather: Gather| text(&gather.analyze().only("node-memory-pressure")["title"]).to_owned();
    assert!(title(Gather::new().object(&pod)).contains("some time after 08:00:00"));
    let event = pod_event("cart", "worker-1", "Evicted", "13:00:00", low);
    assert!(title(Gather::new().object(&pod).object(event)).contains("at 13:00:00"));
    pod["status"]["containerStatuses"] =
        json!([{"name": "app", "state": {"terminated": {"finishedAt": at("12:00:00")}}}]);
    assert!(title(Gather::new().object(&pod)).contains("at 12:00:00"));
}

#[test]
fn a_node_is_short_of_process_ids_while_its_condition_says_so() {
    use crate::support::build::{With, condition};
    let with = |status| {
        let conditions = [condition("Ready", "True", "01:00:00", ""), condition("PIDPressure", status, "14:00:00", "")];
        Gather::new().object(ready_node("worker-1").with("/status/conditions", conditions.to_vec())).analyze()
    };
    assert_eq!(verdict(with("True").only("node-pid-pressure")), ("warning", "active"));
    with("False").assert_none("node-pid-pressure");
}
