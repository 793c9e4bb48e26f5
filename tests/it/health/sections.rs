//! What each section says.

use serde_json::json;

use super::{Checks, Cluster, alerts, etcd_status, pod, requests, secret};
use crate::support::build::{With, at, condition, object};
use crate::support::openshift::{annotated, operator};
use crate::support::{Gather, items, text};

#[test]
fn a_well_cluster_raises_nothing_and_what_is_missing_is_unknown() {
    let well = Cluster::well().checks("");
    assert!(
        items(&well.0["checks"]).iter().all(|check| matches!(text(&check["result"]), "pass" | "unknown")),
        "{:#}",
        well.0
    );
    assert_eq!(well.0["upgrade"], json!(null));
    let bare = Checks::of(&Gather::new().object(object("v1", "Namespace", "shop")), "");
    assert!(items(&bare.0["checks"]).iter().all(|check| check["result"] == "unknown"), "{:#}", bare.0);
    let mut sections: Vec<_> = items(&bare.0["checks"]).iter().map(|check| text(&check["section"])).collect();
    sections.dedup();
    assert_eq!(sections.join(" "), "update operators pools nodes etcd alerts certificates olm apis storage");
}

#[test]
fn an_update_is_told_by_operator_and_node() {
    let history = json!([
        {"state": "Partial", "version": "4.15.2", "startedTime": at("14:00:00")},
        {"state": "Completed", "version": "4.14.9", "startedTime": at("08:00:00"), "completionTime": at("08:40:00")},
    ]);
    let mut cluster = Cluster::well()
        .set("version", "/status/history", history)
        .set("worker", "/spec/configuration/name", "rendered-worker-b")
        .and(operator("machine-config", condition("Progressing", "True", "14:40:00", "")))
        .and(operator("network", condition("Progressing", "False", "09:00:00", "")));
    cluster.objects[3] = annotated(cluster.objects[3].take(), "currentConfig", "rendered-worker-b");
    let checks = cluster.checks("update");
    let progress =
        "from 4.14.9 to 4.15.2 has run for 1h00m: 1 of 3 operators updated; machine-config updating; 1 of 2 nodes";
    checks.says("update-progress", "warn", progress);
    assert!(checks.rows("Progress by node")[0].starts_with("worker-2|worker|Waiting"));
    assert_eq!(checks.rows("History")[1], "4.14.9|Completed|2024-03-05T08:00:00Z|2024-03-05T08:40:00Z|40m00s");
}

#[test]
fn an_operator_fails_unless_it_has_only_just_begun_to_roll() {
    let since = |clock| {
        let conditions = json!([
            condition("Available", "True", "09:00:00", ""),
            condition("Degraded", "True", clock, "no pod"),
            condition("Progressing", "True", clock, "")
        ]);
        Cluster::well().set("dns", "/status/conditions", conditions).checks("operators")
    };
    since("14:00:00").says("operator-degraded", "fail", "dns is degraded since 2024-03-05 14:00:00: no pod");
    since("14:59:00").says("operator-degraded", "warn", "dns");
}

#[test]
fn load_counts_init_containers_sidecars_and_overhead_as_the_scheduler_does() {
    let init = |cpu, policy| json!({"name": "i", "restartPolicy": policy, "resources": {"requests": {"cpu": cpu}}});
    let starting = pod("db-1", "worker-1", "100m")
        .with("/spec/initContainers", json!([init("200m", "Always"), init("2", "")]))
        .with("/spec/overhead/cpu", "50m");
    let done = pod("done", "worker-2", "3").with("/status/phase", "Succeeded");
    let checks = Cluster::well().and(starting).and(done).checks("nodes");
    checks.says("node-load", "warn", "worker-1 is nearly full: pods request 93% of its CPU");
    let rows = [
        "worker-1|2|3750m (93%)|0m (0%)|2048Mi (12%)|4096Mi (25%)",
        "worker-2|1|1000m (25%)|0m (0%)|1024Mi (6%)|2048Mi (12%)",
    ];
    assert_eq!(checks.rows("Load"), rows);
}

#[test]
fn nodes_show_their_skew_and_their_machines() {
    let machine = object("machine.openshift.io/v1beta1", "Machine", "openshift-machine-api/m-2").with(
        "/status",
        json!({"phase": "Failed", "errorMessage": "instance is gone", "nodeRef": {"name": "worker-2"}}),
    );
    let checks = Cluster::well()
        .set("worker-2", "/status/nodeInfo/kubeletVersion", "v1.27.10+28ed2d7")
        .and(machine)
        .checks("nodes");
    checks.says("node-version-skew", "warn", "worker-2 is behind: its kubelet is 1.27.10, and the newest is 1.28.7");
    checks.says("machine-not-running", "fail", "instance is gone");
    assert!(checks.rows("Nodes")[0].ends_with("|Failed"));
}

#[test]
fn etcd_shows_its_leader_its_waste_and_waits_that_raise_no_finding() {
    let slow = |clock, took| {
        format!("{} {}\n", at(clock), json!({"level": "warn", "msg": "apply request took too long", "took": took}))
    };
    let log = [slow("13:10:00", "150ms"), slow("13:50:00", "420ms"), slow("14:20:00", "110ms")].concat();
    let cluster = Cluster::well().file("etcd_info/endpoint_status.json", etcd_status(2 << 30, 1 << 30, 2));
    let checks = Checks::of(&cluster.gather().control_plane_log("etcd", "master-1", &log), "etcd");
    checks.says("etcd-leader", "pass", "master-2 leads, in term 4");
    checks.says("etcd-fragmentation", "warn", "50% of the 2.0 GiB");
    checks.says("etcd-latency", "pass", "420ms");
    assert_eq!(
        checks.rows("Waits"),
        ["master-1|2024-03-05T13:00:00Z|2|420ms|0||0", "master-1|2024-03-05T14:00:00Z|1|110ms|0||0"]
    );
    Cluster::well().file("etcd_info/endpoint_status.json", etcd_status(1, 1, 0)).checks("etcd").says(
        "etcd-leader",
        "fail",
        "no leader",
    );
}

#[test]
fn pending_alerts_are_listed_and_raise_nothing() {
    let listed = alerts(&[("Slow", "warning", "firing"), ("Soon", "critical", "pending")]);
    let checks = Cluster::well().file("monitoring/alerts.json", listed).checks("alerts");
    checks.says("alert-warning", "warn", "Slow is firing since 2024-03-05 14:20:00");
    checks.says("alert-critical", "pass", "");
    assert!(checks.rows("Alerts")[1].starts_with("Soon|pending|critical|2024-03-05T14:20:00Z"));
}

#[test]
fn a_short_lived_certificate_warns_only_once_its_rotation_is_overdue() {
    let with = |certificate| {
        Cluster::well().and(secret("openshift-kube-apiserver/aggregator-client", certificate)).checks("certificates")
    };
    let fresh = with("hours-left");
    fresh.says("certificate-expiring", "pass", "");
    assert!(fresh.rows("Certificates")[0].starts_with("2024-03-06T03:00:00Z|12h00m|cluster|"));
    with("days-left").says("certificate-expiring", "warn", "the cluster rotates it");
}

#[test]
fn olm_has_a_row_for_each_operator_and_none_for_its_copies() {
    let olm = |kind, name| object("operators.coreos.com/v1alpha1", kind, name);
    let copy =
        olm("ClusterServiceVersion", "shop/backup.v1").with("/status", json!({"phase": "Failed", "reason": "Copied"}));
    let installed =
        olm("Subscription", "tools/backup").with("/spec/channel", "stable").with("/status/installedCSV", "backup.v1");
    let stuck = olm("Subscription", "tools/mesh")
        .with("/status/conditions", json!([condition("ResolutionFailed", "True", "14:00:00", "no such package")]));
    let checks = Cluster::well().and(copy).and(installed).and(stuck).checks("olm");
    checks.says("olm-operator-failed", "pass", "1 of 1");
    checks.says("olm-subscription-stuck", "fail", "no such package");
    assert_eq!(checks.rows("Operators"), ["mesh|tools|||||||", "backup.v1|tools||Succeeded|stable||||"]);
}

#[test]
fn the_current_hour_of_an_apis_callers_is_not_counted_twice() {
    let counter = requests("widgets.v1beta1.example.com", "ann", "oc").with("/status/removedInRelease", "1.30");
    assert_eq!(
        Cluster::well().and(counter).checks("apis").rows("Deprecated"),
        ["widgets.v1beta1.example.com|Kubernetes 1.30 (OpenShift 4.17)|ann|oc|14|"]
    );
}

#[test]
fn a_claim_that_waits_for_its_first_pod_is_well() {
    let class = object("storage.k8s.io/v1", "StorageClass", "late").with("/volumeBindingMode", "WaitForFirstConsumer");
    let claim = object("v1", "PersistentVolumeClaim", "shop/data")
        .with("/spec/storageClassName", "late")
        .with("/status/phase", "Pending");
    let cluster = || Cluster::well().and(class.clone()).and(claim.clone());
    cluster().checks("storage").says("claim-unbound", "pass", "");
    let mounted = cluster().set("web-1", "/spec/volumes", json!([{"persistentVolumeClaim": {"claimName": "data"}}]));
    mounted.checks("storage").says("claim-unbound", "warn", "shop/data is pending");
}
