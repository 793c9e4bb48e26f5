use serde_json::json;

use crate::nodes::{at, kubelet, node_event, node_saying, pod_on, ready_node, updated, verdict};
use crate::support::{Gather, Recording, is_caused_by, names, step, text};

const RULE: &str = "node-not-ready";
const SILENT: &str = "Kubelet stopped posting node status.";
const NO_NETWORK: &str = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady";

fn cluster() -> Gather {
    (1..=9).fold(Gather::new(), |gather, number| gather.object(ready_node(&format!("spare-{number}"))))
}

#[test]
fn a_killed_kubelet_is_told_from_a_network_fault() {
    let recording = Recording::named("node-notready-1.34.3");
    let (report, truth) = (recording.analyze(), recording.truth("node-notready"));
    let finding = report.only(RULE);
    assert_eq!(finding["subject"]["name"], truth["node"]);
    assert_eq!(verdict(finding), ("critical", "active"));
    assert!(text(&finding["summary"]).contains("the kubelet or its machine stopped"), "{finding:#}");
    assert!(names(&finding["affected"]).contains(&text(&truth["evicted"][0]["name"])));
}

#[test]
fn a_healthy_recording_has_no_node_findings() {
    let report = Recording::named("healthy-1.34.3").analyze();
    for rule in
        [RULE, "node-rebooted", "node-memory-pressure", "node-disk-pressure", "pleg-unhealthy", "runtime-timeout"]
    {
        report.assert_none(rule);
    }
}

#[test]
fn a_kubelet_that_runs_but_cannot_report_rules_out_a_dead_machine() {
    let failure = r#""Failed to update lease" err="Put \"https://api-int.example.com:6443/apis\": dial tcp 192.0.2.1:6443: i/o timeout""#;
    let journal = kubelet("worker-1", "14:29:20", failure) + &kubelet("worker-1", "14:40:00", failure);
    let gather =
        cluster().object(node_saying("worker-1", "Unknown", "14:30:00", SILENT)).object(pod_on("cart", "worker-1"));
    let report = gather.object(pod_on("till", "spare-1")).journal("kubelet", &journal).analyze();
    let finding = report.only(RULE);
    assert_eq!(verdict(finding), ("warning", "active"));
    assert_eq!(names(&finding["affected"]), ["cart"]);
    assert_eq!(step(finding, "heartbeat-failed")["count"], 2);
    assert!(text(&finding["ruled_out"][0]).contains("did not go down"));
}

#[test]
fn nodes_that_fail_alike_and_together_are_one_finding() {
    let down = ["worker-1", "worker-2", "worker-3"].map(|name| node_saying(name, "False", "14:10:00", NO_NETWORK));
    let gather =
        down.iter().fold(cluster(), Gather::object).object(node_saying("worker-4", "Unknown", "14:10:00", SILENT));
    let report = gather.analyze();
    let findings = report.of(RULE);
    assert_eq!(findings.len(), 2);
    let pool = findings.iter().find(|finding| finding["subject"]["kind"] == "MachineConfigPool").unwrap();
    assert_eq!(pool["title"], "3 worker nodes are not ready: the network plugin is not ready");
    assert_eq!(names(&pool["affected"]), ["worker-1", "worker-2", "worker-3"]);
}

#[test]
fn an_outage_that_is_over_is_resolved_and_a_blip_is_nothing() {
    let back_at = |clock| {
        cluster().object(node_saying("worker-1", "True", clock, "")).object(node_event(
            "worker-1",
            "NodeNotReady",
            "13:00:00",
            "down",
        ))
    };
    let report = back_at("13:07:30").analyze();
    assert_eq!(verdict(report.only(RULE)), ("warning", "resolved"));
    assert_eq!(report.only(RULE)["title"], "Node worker-1 was not ready for 7m30s from 13:00:00");
    back_at("13:00:11").analyze().assert_none(RULE);
    back_at("13:07:30").object(updated("12:30:00", "13:40:00")).analyze().assert_none(RULE);
}

#[test]
fn logs_alone_show_a_flapping_node_in_every_wording() {
    let journal = [
        (
            "13:00:00",
            "Node became not ready: {Type:Ready Status:False Reason:KubeletNotReady Message:container runtime is down}",
        ),
        ("13:00:10", "Recording NodeReady event message for node worker-1"),
        (
            "13:05:00",
            r#""Node became not ready" node="worker-1" condition={Type:Ready Status:False Message:container runtime is down}"#,
        ),
        ("13:05:10", r#""Recording event message for node" node="worker-1" event="NodeReady""#),
        (
            "13:09:00",
            r#""Node became not ready" node="worker-1" condition={"type":"Ready","message":"container runtime is down"}"#,
        ),
        ("13:09:10", r#""Recording event message for node" node="worker-1" event="NodeReady""#),
    ];
    let journal = journal.map(|(clock, message)| kubelet("worker-1", clock, message)).concat();
    let report = Gather::new().journal("kubelet", &journal).analyze();
    assert_eq!(
        report.only(RULE)["title"],
        "Node worker-1 was not ready 3 times, 30s in all: the container runtime is down"
    );
}

#[test]
fn a_reboot_for_an_update_is_a_fault_only_when_it_takes_too_long() {
    let updating = |since| {
        let mut node = node_saying("worker-1", "Unknown", since, SILENT);
        node["metadata"]["annotations"] = json!({
            "machineconfiguration.openshift.io/state": "Working",
            "machineconfiguration.openshift.io/currentConfig": "rendered-worker-aa",
            "machineconfiguration.openshift.io/desiredConfig": "rendered-worker-bb",
        });
        cluster().object(node).analyze()
    };
    updating("14:55:00").assert_none(RULE);
    assert_eq!(verdict(updating("14:15:00").only(RULE)), ("warning", "active"));
}

#[test]
fn joining_and_removed_nodes_are_no_fault() {
    let joined = |clock| {
        let mut node = node_saying("worker-1", "False", clock, NO_NETWORK);
        node["metadata"]["creationTimestamp"] = json!(at(clock));
        cluster().object(node).object(node_event("scaled-down", "NodeNotReady", "13:00:00", "down")).analyze()
    };
    joined("14:58:00").assert_none(RULE);
    assert_eq!(joined("14:20:00").only(RULE)["subject"]["name"], "worker-1");
}

#[test]
fn a_slow_join_in_the_install_is_history() {
    let mut slow = ready_node("master-0");
    slow["status"]["conditions"][0]["lastTransitionTime"] = json!("2024-01-10T08:04:00Z");
    let report = cluster().object(slow).object(updated("12:30:00", "13:40:00")).analyze();
    assert_eq!(verdict(report.only(RULE)), ("info", "resolved"));
    assert_eq!(report.only(RULE)["subject"]["name"], "master-0");
}

#[test]
fn an_operator_names_a_master_that_was_not_gathered() {
    let message = r#"EtcdMembersDegraded: 2 of 3 members are available, master-2 is unhealthy
NodeControllerDegraded: The master nodes not ready: node "master-2" not ready since 2024-03-05 13:20:00 +0000 UTC because NodeStatusUnknown (Kubelet stopped posting node status.)"#;
    let operator = json!({
        "apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator", "metadata": {"name": "etcd"},
        "status": {"conditions": [{"type": "Degraded", "status": "True", "lastTransitionTime": at("13:22:00"), "message": message}]},
    });
    let report = cluster().object(&operator).analyze();
    let finding = report.only(RULE);
    assert_eq!((text(&finding["subject"]["name"]), text(&finding["confidence"])), ("master-2", "likely"));
    assert!(is_caused_by(report.only("etcd-member-down"), finding));

    let recovered = cluster().object(&operator).object(node_saying("master-2", "True", "14:59:00", "")).analyze();
    assert_eq!(recovered.only(RULE)["status"], "resolved");
}

#[test]
fn an_expired_kubelet_certificate_explains_its_silence() {
    let expired = "part of the existing bootstrap client certificate in /var/lib/kubelet/kubeconfig is expired: 2024-03-05 13:00:00 +0000 UTC";
    let gather = cluster().object(node_saying("worker-1", "Unknown", "13:01:00", SILENT));
    let report = gather.journal("kubelet", &kubelet("worker-1", "14:58:00", expired)).analyze();
    assert!(is_caused_by(report.only(RULE), report.only("certificate-invalid")));
}
