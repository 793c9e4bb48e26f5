//! The node's side of the pod network, and of the cloud.

use serde_json::{Value, json};

use super::{node_saying, ready_node};
use crate::support::build::*;
use crate::support::*;

const NO_CNI: &str = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady \
message:Network plugin returns error: cni plugin not initialized";

fn of_daemon_set(pod: Value, name: &str) -> Value {
    pod.with("/metadata/ownerReferences", json!([{"kind": "DaemonSet", "name": name, "controller": true}]))
        .with("/spec/hostNetwork", true)
}

fn without_cni(since: &str) -> Gather {
    let proxy = of_daemon_set(ready("kube-system/kube-proxy-x7k2p", "13:00:00"), "kube-proxy");
    Gather::new()
        .object(list(["master-0", "worker-1"].map(|name| node_saying(name, "False", since, NO_CNI))))
        .object(proxy)
}

#[test]
fn nodes_without_any_network_plugin_have_one_cause() {
    let report = without_cni("14:00:00").analyze();
    let plugin = report.only("network-plugin-missing");
    assert_eq!(plugin["reason"], "not-installed");
    assert_eq!(report.of("node-not-ready").iter().filter(|node| is_caused_by(node, plugin)).count(), 2);
    without_cni("14:59:00").analyze().assert_none("network-plugin-missing");
}

#[test]
fn a_plugin_that_crashes_is_not_missing() {
    let plugin = of_daemon_set(crashing("kube-system/calico-node-b2v9q", (1, "Error")), "calico-node");
    let report = without_cni("14:00:00").object(plugin).analyze();
    report.assert_none("network-plugin-missing");
    assert_eq!(report.findings()[0]["rule"], "crash-loop");
}

#[test]
fn the_kubelets_log_alone_shows_a_missing_configuration() {
    let line = r#""Container runtime network not ready" networkReady="NetworkReady=false message:Network plugin returns error: no CNI configuration file""#;
    let logged = |minutes| Gather::new().journal("kubelet", &kubelet_lines(minutes, &[line])).still_logging().analyze();
    assert_says(&logged(20..60).only("network-plugin-missing")["summary"], "no CNI configuration file");
    logged(20..40).assert_none("network-plugin-missing");
}

#[test]
fn networkmanager_is_blamed_only_for_a_new_error_on_a_node_that_then_went_down() {
    let failing = |node: Value, clock: &str| {
        let line = format!(
            "Mar 05 {clock}.000000 worker-1 NetworkManager[9]: <warn>  [1709647200.1] device (bond0): Activation: failed for connection 'bond0'"
        );
        Gather::new().object(node).journal("NetworkManager", &line).analyze()
    };
    let down = || node_since("worker-1", "Unknown", "14:30:00");
    let report = failing(down(), "14:28:00");
    assert!(is_caused_by(report.only("node-not-ready"), report.only("host-network-failing")));
    failing(down(), "09:00:00").assert_none("host-network-failing");
    failing(ready_node("worker-1"), "14:28:00").assert_none("host-network-failing");
}

fn terminating(error: &str) -> Report {
    let stuck = |name: &str, node: &str| {
        let pod = running(name, "13:00:00").with("/metadata/deletionTimestamp", at("14:30:00"));
        let plugin = of_daemon_set(ready(&format!("openshift-multus/multus-{node}"), "13:00:00"), "multus");
        let message =
            format!("error killing pod: failed to \"KillPodSandbox\": rpc error: code = Unknown desc = {error}");
        [
            pod.with("/spec/nodeName", node),
            plugin.with("/spec/nodeName", node),
            event(name, "FailedKillPod", &message, ONGOING),
        ]
    };
    Gather::new().object(list([stuck("shop/db-0", "worker-1"), stuck("mail/queue-0", "worker-2")].concat())).analyze()
}

#[test]
fn pods_that_a_plugin_cannot_take_down_are_one_fault_of_that_plugin() {
    let report = terminating(
        "failed to destroy network for pod sandbox k8s_x(5d2e): plugin type=\"multus\" failed (delete): no cache",
    );
    let teardown = report.only("teardown-failing");
    assert_eq!((text(&teardown["subject"]["name"]), names(&teardown["affected"])), ("multus", vec!["queue-0", "db-0"]));
    assert_eq!(report.of("deletion-stuck").iter().filter(|stuck| is_caused_by(stuck, teardown)).count(), 2);
    terminating("context deadline exceeded").assert_none("teardown-failing");
}

#[test]
fn a_node_that_the_cloud_controller_does_not_initialise_has_that_controllers_error() {
    let joined = |since: &str| {
        let taint =
            json!([{"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule"}]);
        let node = ready_node("worker-1").with("/spec/taints", taint).with("/metadata/creationTimestamp", at(since));
        let error = klog("14:59:00", "error syncing 'worker-1': failed to get instance metadata: AuthFailure: bad key");
        Gather::new()
            .object(list([node, ready("kube-system/aws-cloud-controller-manager-0", "13:00:00")]))
            .pod_log("kube-system", "aws-cloud-controller-manager-0", "app", "current.log", &error)
            .analyze()
    };
    assert_eq!(joined("14:00:00").only("node-uninitialized")["reason"], "credentials");
    joined("14:58:00").assert_none("node-uninitialized");
}
