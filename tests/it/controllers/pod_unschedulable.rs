use serde_json::{Value, json};

use crate::controllers::build::*;
use crate::support::{Gather, Report, is_caused_by, items, names};

const RULE: &str = "pod-unschedulable";
const POD: &str = "cart-6b7f9c8d54-x2x4z";
const MASTER: &str = "1 node(s) had untolerated taint {node-role.kubernetes.io/master: }";
const APART: &str = "2 node(s) didn't match pod anti-affinity rules";

fn tally(clauses: &str) -> String {
    format!(
        "0/3 nodes are available: {MASTER}, {clauses}. preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling."
    )
}

fn cluster(objects: impl IntoIterator<Item = Value>) -> Report {
    with(Gather::new(), [master("cp-0"), worker("w-0"), worker("w-1")].into_iter().chain(objects)).analyze()
}

fn requesting(cpu: &str) -> Value {
    json!({"containers": [{"name": "app", "resources": {"requests": {"cpu": cpu}}}]})
}

#[test]
fn the_clause_of_the_nodes_that_the_pod_was_meant_for_is_the_one() {
    let on = |role: &str| json!({"nodeSelector": {format!("node-role.kubernetes.io/{role}"): ""}});
    let terms = json!([{"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}]);
    let on_ssd = json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}});
    let unselected = "2 node(s) didn't match Pod's node affinity/selector";
    let cases = [
        ("2 Insufficient cpu", requesting("2"), "no node has enough free cpu"),
        ("2 Insufficient cpu", requesting("4000m"), "more cpu than any node has"),
        ("1 Insufficient memory, 1 node(s) didn't match pod anti-affinity rules", json!({}), "enough free memory"),
        (APART, json!({}), "anti-affinity"),
        ("2 node(s) had volume node affinity conflict", json!({}), "can reach its volume"),
        (unselected, on("infra"), "no node matches node-role.kubernetes.io/infra"),
        (unselected, on_ssd, "no node matches disk=ssd"),
        (unselected, on("master"), "only control-plane nodes"),
    ];
    for (clauses, spec, expected) in cases {
        let report = cluster([pending(POD, "14:30:00", &tally(clauses), spec)]);
        let finding = report.only(RULE);
        assert_says(&finding["title"], expected);
        assert_eq!((&finding["subject"]["name"], names(&finding["affected"])), (&json!("cart"), vec![POD]));
    }
}

#[test]
fn a_taint_that_the_scheduler_does_not_name_is_found_on_the_nodes() {
    let gpu = |name| tainted_node(name, "worker", json!([{"key": "gpu", "effect": "NoSchedule"}]));
    let waiting = pending(
        POD,
        "14:30:00",
        "0/3 nodes are available: 3 node(s) had taints that the pod didn't tolerate.",
        json!({}),
    );
    let report = with(Gather::new(), [master("cp-0"), gpu("w-0"), gpu("w-1"), waiting]).analyze();
    assert_says(&report.only(RULE)["title"], "its nodes' taint gpu");
    report.assert_none("taint-eviction");
}

#[test]
fn a_shared_shortage_is_one_finding_and_a_workloads_own_mistake_is_another() {
    let full = tally("2 Insufficient cpu");
    let pods =
        [(POD, "1"), ("cart-6b7f9c8d54-b2c4d", "1"), ("till-5d8c7b9f64-k7k8m", "2"), ("giant-7c9d6f5b48-q4w5r", "64")];
    let report = cluster(pods.map(|(name, cpu)| pending(name, "14:30:00", &full, requesting(cpu))));
    assert_eq!(report.of(RULE).iter().map(|finding| items(&finding["affected"]).len()).collect::<Vec<_>>(), [3, 1]);
}

#[test]
fn a_rollout_may_wait_for_the_old_pod_but_not_for_ever() {
    let rollout =
        |since| cluster([running("cart-5d8c7b9f64-k7k8m", "w-0"), pending(POD, since, &tally(APART), json!({}))]);
    rollout("14:56:00").assert_none(RULE);
    rollout("14:40:00").only(RULE);
    cluster([running("cart-6b7f9c8d54-k7k8m", "w-0"), pending(POD, "14:56:00", &tally(APART), json!({}))]).only(RULE);
}

#[test]
fn a_new_pod_and_one_whose_node_is_being_updated_are_left_alone() {
    cluster([pending(POD, "14:59:40", &tally("2 Insufficient cpu"), json!({}))]).assert_none(RULE);
    let cordoned = |state| {
        let node =
            tainted_node("w-1", "worker", json!([{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]));
        let node =
            merged(node, json!({"metadata": {"annotations": {"machineconfiguration.openshift.io/state": state}}}));
        let message = tally("1 node(s) were unschedulable, 1 node(s) didn't match pod anti-affinity rules");
        with(Gather::new(), [master("cp-0"), worker("w-0"), node, pending(POD, "14:45:00", &message, json!({}))])
            .analyze()
    };
    cordoned("Working").assert_none(RULE);
    assert_says(&cordoned("Done").only(RULE)["summary"], "w-1 (cordoned)");
}

#[test]
fn the_schedulers_log_is_enough_unless_the_pod_was_placed_in_the_end() {
    let refusals = repeated(
        600,
        60,
        &format!("Unable to schedule shop/{POD}: no fit: 0/3 nodes are available: 3 Insufficient memory.; waiting"),
    );
    let analyzed = |log: &str| Gather::new().control_plane_log("kube-scheduler", "cp-0", log).analyze();
    let report = analyzed(&refusals);
    assert_eq!(
        (verdict(report.only(RULE)), &report.only(RULE)["subject"]["name"]),
        (("warning", "active"), &json!("cart"))
    );
    analyzed(
        &(refusals
            + &line("14:59:30", &format!("pod shop/{POD} is bound successfully on node w-0, 3 nodes evaluated"))),
    )
    .assert_none(RULE);
}

#[test]
fn a_pod_that_was_deleted_while_it_waited_is_history() {
    let gather = with(
        Gather::new(),
        [shop_event(POD, "FailedScheduling", &tally("2 Insufficient cpu"), "14:50:00", "14:58:00")],
    );
    let report = listed(gather, "shop", "core/pods", "v1", "Pod", &[]).analyze();
    assert_eq!(verdict(report.only(RULE)), ("info", "resolved"));
}

#[test]
fn a_failed_node_is_the_cause_when_the_pod_could_have_used_it() {
    let message = tally("1 node(s) had untolerated taint {node.kubernetes.io/unreachable: }, 1 Insufficient cpu");
    for (cpu, is_cause) in [("2", true), ("64", false)] {
        let objects =
            [master("cp-0"), worker("w-0"), silent_worker("w-1"), pending(POD, "14:50:00", &message, requesting(cpu))];
        let report = with(Gather::new(), objects).analyze();
        assert_eq!(is_caused_by(report.only(RULE), report.only("node-not-ready")), is_cause);
    }
}

#[test]
fn an_unbound_claim_is_the_cause() {
    let claim = json!({"metadata": {"creationTimestamp": at("14:30:00")}, "spec": {"storageClassName": "fast"}, "status": {"phase": "Pending"}});
    let spec = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
    let message = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.";
    let report = cluster([
        object_with("v1", "PersistentVolumeClaim", "shop/data", claim),
        pending(POD, "14:30:00", message, spec),
    ]);
    assert!(is_caused_by(report.only(RULE), report.only("claim-unbound")));
}

#[test]
fn workers_that_cannot_join_are_the_cause() {
    let request = |name: &str| {
        let spec = json!({
            "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
            "username": "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper",
        });
        object_with(
            "certificates.k8s.io/v1",
            "CertificateSigningRequest",
            name,
            json!({"metadata": {"creationTimestamp": at("14:10:00")}, "spec": spec}),
        )
    };
    let waiting = pending(POD, "14:00:00", &format!("0/1 nodes are available: {MASTER}."), json!({}));
    let report = with(Gather::new(), [master("cp-0"), request("csr-b2c4d"), request("csr-k7k8m"), waiting]).analyze();
    assert!(is_caused_by(report.only(RULE), report.only("csr-pending")));
}
