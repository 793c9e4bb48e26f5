//! `volume-mount-failing` and `claim-unbound`.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::{Gather, is_caused_by, names};

const NO_SECRET: &str = "MountVolume.SetUp failed for volume \"tls\" : secret \"web-tls\" not found";

fn claim(name: &str, class: &str) -> Value {
    object("v1", "PersistentVolumeClaim", name).with("/spec/storageClassName", class).with("/status/phase", "Pending")
}

fn class(name: &str, mode: &str) -> Value {
    object("storage.k8s.io/v1", "StorageClass", name).with("/volumeBindingMode", mode)
}

fn claim_event(name: &str, reason: &str, message: &str) -> Value {
    event(name, reason, message, ONGOING).with("/involvedObject/kind", "PersistentVolumeClaim")
}

#[test]
fn the_mounts_own_error_is_told_and_not_the_timeout_after_it() {
    let timeout = "Unable to attach or mount volumes: unmounted volumes=[tls]: timed out waiting for the condition";
    let events = [
        event("shop/web", "FailedMount", NO_SECRET, ONGOING),
        event("shop/web", "FailedMount", timeout, ("14:32:00", "14:59:50")),
    ];
    let report = Gather::new().object(creating("shop/web")).object(list(events)).analyze();
    assert_says(&report.only("volume-mount-failing")["title"], "Secret web-tls does not exist");
}

#[test]
fn a_running_pod_whose_secret_is_gone_is_quiet() {
    let objects = [ready("shop/web", "13:00:30"), event("shop/web", "FailedMount", NO_SECRET, ONGOING)];
    Gather::new().object(list(objects)).analyze().assert_none("volume-mount-failing");
}

#[test]
fn a_secret_is_missing_only_if_its_list_was_gathered() {
    let pod = creating("shop/web").with("/spec/volumes", json!([{"name": "tls", "secret": {"secretName": "web-tls"}}]));
    let gather = Gather::new().object(pod);
    gather.analyze().assert_none("volume-mount-failing");
    let gather = gather.file("namespaces/shop/core/secrets.yaml", "apiVersion: v1\nitems: []\nkind: SecretList\n");
    assert_eq!(names(&gather.analyze().only("volume-mount-failing")["culprits"]), ["web-tls"]);
}

#[test]
fn the_kubelets_log_alone_shows_a_failing_mount() {
    let lines = [
        r#"Operation for "{volumeName:kubernetes.io/csi/disk^v1 podName: nodeName:}" failed. Error: MountVolume.MountDevice failed for volume "pvc-1" (UniqueName: "kubernetes.io/csi/disk^v1") pod "db-0" (UID: "4e5f") : driver name disk.example.com not found in the list of registered CSI drivers"#,
        r#""Unable to attach or mount volumes for pod; skipping pod" err="unmounted volumes=[data]: timed out waiting for the condition" pod="shop/db-0""#,
    ];
    let report = Gather::new().journal("kubelet", &kubelet_lines(50..60, &lines)).analyze();
    assert_says(&report.only("volume-mount-failing")["title"], "shop/db-0: its CSI driver is not running");
}

#[test]
fn a_volume_held_by_a_dead_node_is_that_nodes_symptom() {
    let message = "Multi-Attach error for volume \"pvc-1\" Volume is already exclusively attached to one node and can't be attached to another";
    let attachment = object("storage.k8s.io/v1", "VolumeAttachment", "csi-9")
        .with("/spec", json!({"nodeName": "worker-2", "source": {"persistentVolumeName": "pvc-1"}}))
        .with("/status/attached", true);
    let once = event("shop/db-0", "FailedAttachVolume", message, ("14:30:00", "14:30:00")).with("/count", 1);
    let report =
        Gather::new().object(list([creating("shop/db-0"), once, attachment, node("worker-2", "Unknown")])).analyze();
    assert_says(&report.only("volume-mount-failing")["summary"], "still attached to node worker-2");
    assert!(is_caused_by(report.only("volume-mount-failing"), report.only("node-not-ready")));
}

#[test]
fn claims_that_one_provisioner_fails_are_one_finding_with_their_pods() {
    let objects = ["shop/data", "mail/spool"].into_iter().flat_map(|name| {
        [
            claim(name, "fast"),
            claim_event(
                name,
                "ProvisioningFailed",
                "failed to provision volume with StorageClass \"fast\": rpc error: desc = quota exceeded",
            ),
            claim_event(name, "ExternalProvisioning", "waiting for a volume to be created")
                .with("/lastTimestamp", at("14:59:55")),
        ]
    });
    let user = creating("shop/db-0").with("/spec/volumes", json!([{"persistentVolumeClaim": {"claimName": "data"}}]));
    let report = Gather::new().object(list(objects)).object(class("fast", "Immediate")).object(user).analyze();
    let finding = report.only("claim-unbound");
    assert_says(&finding["title"], "2 claims of storage class fast: the provisioner fails");
    assert_eq!(names(&finding["affected"]), ["spool", "data", "db-0"]);
}

#[test]
fn a_class_is_missing_only_if_classes_were_gathered() {
    let gather = Gather::new().object(claim("shop/data", "fsat"));
    assert_says(&gather.analyze().only("claim-unbound")["title"], "no volume has been bound");
    assert_says(
        &gather.object(class("fast", "Immediate")).analyze().only("claim-unbound")["title"],
        "class does not exist",
    );
}

#[test]
fn a_claim_that_waits_for_its_first_consumer_is_quiet_until_it_has_a_node() {
    let analyze = |claim: Value| Gather::new().object(class("local", "WaitForFirstConsumer")).object(claim).analyze();
    analyze(claim("shop/data", "local")).assert_none("claim-unbound");
    analyze(claim("shop/data", "local").with("/metadata/annotations/volume.kubernetes.io~1selected-node", "worker-1"))
        .only("claim-unbound");
}

#[test]
fn the_controller_managers_echoes_stand_in_for_events() {
    let echo = |minute| {
        format!(
            r#"2024-03-05T14:{minute}:00.0Z I0305 14:{minute}:00.000000       1 event.go:376] "Event occurred" object="shop/data" fieldPath="" kind="PersistentVolumeClaim" apiVersion="v1" type="Warning" reason="ProvisioningFailed" message="storageclass.storage.k8s.io \"fsat\" not found"{}"#,
            "\n"
        )
    };
    let log: String = (50..60).map(echo).collect();
    let report = Gather::new().control_plane_log("kube-controller-manager", "master-0", &log).analyze();
    assert_says(&report.only("claim-unbound")["title"], "shop/data: its storage class does not exist");
}

fn volume(name: &str, more: Value) -> Value {
    let spec = json!({"storageClassName": "manual", "capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"]});
    let labelled = object("v1", "PersistentVolume", name).with("/metadata/labels/disk", "ssd");
    labelled.merged(json!({"spec": spec, "status": {"phase": "Available"}})).merged(more)
}

/// It is 10 seconds old.
fn new_claim() -> Value {
    claim("shop/data", "manual").with("/metadata/creationTimestamp", at("14:59:50")).merged(json!({"spec": {
        "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}, "selector": {"matchLabels": {"disk": "ssd"}},
    }}))
}

#[test]
fn a_claim_is_compared_with_the_nearest_volume() {
    let held =
        |name, phase| json!({"spec": {"claimRef": {"namespace": "shop", "name": name}}, "status": {"phase": phase}});
    let cases = [
        (json!({"spec": {"capacity": {"storage": "5Gi"}}}), "capacity", "near has only 5Gi"),
        (json!({"spec": {"accessModes": ["ReadOnlyMany"]}}), "access-mode", "near is ReadOnlyMany"),
        (json!({"metadata": {"labels": {"disk": "hdd"}}}), "selector", "near does not match disk=ssd"),
        (json!({"spec": {"volumeMode": "Block"}}), "volume-mode", "near is in Block mode"),
        (held("other", "Bound"), "volume-taken", "near belongs to claim shop/other"),
        (held("data", "Released"), "volume-released", "near is Released"),
    ];
    let far = volume("far", json!({"spec": {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteMany"]}}));
    for (flaw, reason, told) in cases {
        let report = Gather::new().object(list([new_claim(), far.clone(), volume("near", flaw)])).analyze();
        assert_eq!(report.only("claim-unbound")["reason"], reason);
        assert_says(&report.only("claim-unbound")["summary"], told);
        if reason == "volume-released" {
            assert_says(&report.only("claim-unbound")["next_steps"], "would start without its data");
        }
    }
}

#[test]
fn a_new_claim_is_left_alone_if_a_volume_fits_or_a_provisioner_makes_one() {
    Gather::new().object(list([new_claim(), volume("near", json!({}))])).analyze().assert_none("claim-unbound");
    let small = volume("near", json!({"spec": {"capacity": {"storage": "5Gi"}}}));
    let dynamic = class("manual", "Immediate").with("/provisioner", "disk.example.com");
    Gather::new().object(list([new_claim(), small, dynamic])).analyze().assert_none("claim-unbound");
}

#[test]
fn an_attachments_error_is_the_cause_of_its_pods_wait() {
    let attachment = object("storage.k8s.io/v1", "VolumeAttachment", "csi-9")
        .with("/spec", json!({"nodeName": "worker-1", "source": {"persistentVolumeName": "pvc-1"}}))
        .with("/status", json!({"attached": false, "attachError": {"message": "rpc error: desc = disk not found"}}));
    let waits = event(
        "shop/db-0",
        "FailedAttachVolume",
        "AttachVolume.Attach failed for volume \"pvc-1\" : timed out",
        ONGOING,
    );
    let report = Gather::new().object(list([attachment.clone(), creating("shop/db-0"), waits])).analyze();
    assert_says(
        &report.only("volume-attach-failing")["title"],
        "pvc-1 cannot be attached to node worker-1: disk not found",
    );
    assert!(is_caused_by(report.only("volume-mount-failing"), report.only("volume-attach-failing")));
    let new = attachment.with("/metadata/creationTimestamp", at("14:59:30"));
    Gather::new().object(new).analyze().assert_none("volume-attach-failing");
}

#[test]
fn the_controllers_own_line_shows_a_failing_attach() {
    let message = r#"Operation for "{volumeName:kubernetes.io/csi/disk^v1 podName: nodeName:}" failed. Error: AttachVolume.Attach failed for volume "pvc-1" (UniqueName: "kubernetes.io/csi/disk^v1") from node "worker-1" : rpc error: code = Internal desc = disk limit reached"#;
    let log: String = (50..60).map(|minute| klog(&format!("14:{minute}:00"), message)).collect();
    let report = Gather::new().control_plane_log("kube-controller-manager", "master-0", &log).analyze();
    assert_says(&report.only("volume-attach-failing")["title"], "disk limit reached");
}
