//! Machines that do not become nodes, and the autoscaler.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::*;

fn machine(name: &str, phase: &str, created: &str) -> Value {
    object("machine.openshift.io/v1beta1", "Machine", &format!("openshift-machine-api/{name}"))
        .with("/metadata/creationTimestamp", at(created))
        .with("/metadata/ownerReferences", json!([{"kind": "MachineSet", "name": "east", "controller": true}]))
        .with("/status/phase", phase)
}

fn waiting_for_cpu() -> Value {
    let mut unscheduled =
        condition("PodScheduled", "False", "14:30:00", "0/3 nodes are available: 3 Insufficient cpu.");
    unscheduled["reason"] = json!("Unschedulable");
    object("v1", "Pod", "shop/web").with("/status", json!({"phase": "Pending", "conditions": [unscheduled]}))
}

#[test]
fn a_failed_machine_is_a_finding_at_once_and_explains_pods_that_wait_for_room() {
    let error = "error launching instance: googleapi: Error 403: Quota 'CPUS' exceeded. Limit: 32.0";
    let failed = machine("east-a", "Failed", "14:58:00").with("/status/errorMessage", error);
    let report = Gather::new().object(list([failed, waiting_for_cpu()])).analyze();
    let finding = report.only("machine-failing");
    assert_eq!(finding["reason"], "quota");
    assert_says(&finding["summary"], "Quota 'CPUS' exceeded");
    assert!(is_caused_by(report.only("pod-unschedulable"), finding));
}

#[test]
fn machines_with_one_error_in_the_controllers_log_are_one_finding_about_their_set() {
    let names = ["east-a", "east-b"];
    let log = names.map(|name| {
        klog("14:59:00", &format!("{name}: failed to check if machine exists: Secret \"cloud-keys\" not found"))
    });
    let report = Gather::new()
        .object(list(names.map(|name| machine(name, "Provisioning", "14:50:00"))))
        .object(ready("openshift-machine-api/machine-api-controllers-1", "13:00:00"))
        .pod_log(
            "openshift-machine-api",
            "machine-api-controllers-1",
            "machine-controller",
            "current.log",
            &log.concat(),
        )
        .analyze();
    let finding = report.only("machine-failing");
    assert_eq!(
        finding["title"],
        "2 Machines of MachineSet east have no instance: Secret openshift-machine-api/cloud-keys does not exist"
    );
}

#[test]
fn a_machine_has_twenty_minutes_to_join() {
    let with = |machine: Value| Gather::new().object(machine).analyze();
    assert_eq!(with(machine("east-a", "Provisioned", "14:30:00")).only("machine-failing")["reason"], "not-joined");
    with(machine("east-a", "Provisioned", "14:50:00")).assert_none("machine-failing");
    with(machine("east-a", "Running", "13:00:00").with("/status/nodeRef/name", "worker-1"))
        .assert_none("machine-failing");
}

#[test]
fn a_failed_scale_up_matters_while_pods_wait() {
    let message = "Scale-up failed for group east: InsufficientInstanceCapacity: no capacity in zone";
    let failed = || {
        event_about("ConfigMap", "kube-system/cluster-autoscaler-status", ("FailedToScaleUpGroup", message), 3, ONGOING)
    };
    let report = Gather::new().object(list([failed(), waiting_for_cpu()])).analyze();
    assert_eq!(report.only("scale-up-failing")["reason"], "no-capacity");
    assert!(is_caused_by(report.only("pod-unschedulable"), report.only("scale-up-failing")));
    Gather::new().object(failed()).analyze().assert_none("scale-up-failing");
}

#[test]
fn a_failed_machine_is_compared_with_one_that_runs() {
    let placed =
        |machine: Value, region| machine.with("/spec/providerSpec/value", json!({"size": "large", "region": region}));
    let failed = machine("east-a", "Failed", "14:58:00").with("/status/errorMessage", "no subnet IDs were found");
    let summary = |region| {
        let running = placed(machine("east-b", "Running", "10:00:00"), "west-1");
        Gather::new().object(list([placed(failed.clone(), region), running])).analyze().only("machine-failing")["summary"].clone()
    };
    assert_says(&summary("east-2"), "region: west-1 → east-2");
    assert!(!text(&summary("west-1")).contains("differs"));
}
