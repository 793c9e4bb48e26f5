use serde_json::{Value, json};

use crate::controllers::build::*;
use crate::support::build::{With, object};
use crate::support::{Gather, is_caused_by, names};

const RULE: &str = "component-down";

fn untouched(since: &str) -> Value {
    replica("cart-6b7f9c8d54-x2x4z", since, json!({"spec": {"containers": []}, "status": {"phase": "Pending"}}))
}

fn lease(name: &str, renewed: &str) -> Value {
    let spec = json!({"holderIdentity": "cp-0_0a1b", "leaseDurationSeconds": 137, "renewTime": at(renewed)});
    object("coordination.k8s.io/v1", "Lease", &format!("kube-system/{name}")).with("/spec", spec)
}

fn status(unit: &str, state: &str) -> String {
    format!(
        "root@w-1:~# systemctl status {unit}\n○ {unit}.service - A daemon\n     Loaded: loaded (/etc/systemd/system/{unit}.service; enabled)\n     \
         Active: {state} since Tue 2024-03-05 14:39:00 UTC; 21min ago\n"
    )
}

#[test]
fn a_pod_that_no_scheduler_has_looked_at_shows_that_none_runs() {
    let report = Gather::new().object(untouched("14:40:00")).analyze();
    let finding = report.only(RULE);
    assert_eq!([&finding["reason"], &finding["confidence"]], ["kube-scheduler", "likely"]);
    assert!(names(&finding["affected"]).contains(&"cart"));
    let own = untouched("14:40:00").with("/spec/schedulerName", "batch-scheduler");
    assert_eq!(Gather::new().object(own).analyze().only(RULE)["subject"]["name"], "batch-scheduler");
}

#[test]
fn a_new_pod_a_renewed_lease_or_a_later_verdict_clears_the_scheduler() {
    let later = pending("till-5d8c7b9f64-k7k8m", "14:50:00", "0/1 nodes are available: 1 Too many pods.", json!({}));
    let cases = [
        vec![untouched("14:59:30")],
        vec![untouched("14:40:00"), lease("kube-scheduler", "14:59:55")],
        vec![untouched("14:40:00"), later],
    ];
    for objects in cases {
        with(Gather::new(), objects).analyze().assert_none(RULE);
    }
}

#[test]
fn a_lease_that_has_run_out_shows_that_the_controller_manager_is_down() {
    let scaled = object("apps/v1", "Deployment", "shop/cart").merged(json!({
        "metadata": {"generation": 2, "managedFields": [{"time": at("14:55:00"), "fieldsV1": {"f:spec": {}}}]},
        "spec": {"replicas": 3}, "status": {"observedGeneration": 1, "replicas": 1, "readyReplicas": 1},
    }));
    let report = with(Gather::new(), [lease(KCM, "14:50:00"), scaled.clone()]).analyze();
    assert_eq!(
        (verdict(report.only(RULE)), names(&report.only(RULE)["affected"])),
        (("critical", "active"), vec!["cart"])
    );
    with(Gather::new(), [lease(KCM, "14:59:00"), scaled]).analyze().assert_none(RULE);
}

#[test]
fn a_stopped_unit_is_the_cause_of_its_nodes_silence() {
    let report =
        Gather::new().object(silent_worker("w-1")).file("w-1.txt", status("kubelet", "inactive (dead)")).analyze();
    assert_eq!(names(&report.only(RULE)["culprits"]), ["w-1"]);
    assert!(is_caused_by(report.only("node-not-ready"), report.only(RULE)));
}

#[test]
fn a_runtime_is_not_down_while_another_runs() {
    let stopped = status("crio", "inactive (dead)");
    assert_eq!(Gather::new().file("w-1.txt", &stopped).analyze().only(RULE)["reason"], "runtime");
    Gather::new().file("w-1.txt", stopped + &status("containerd", "active (running)")).analyze().assert_none(RULE);
}
