use serde_json::json;

use crate::control_plane::{installed, klog, kubelet, repeat, verdict, zap};
use crate::support::build::{self, With};
use crate::support::{Gather, Recording, is_caused_by, names, step, text};

const OUTAGE: &str = "apiserver-unavailable";
const LEASE: &str = "leader-election-lost";
const REFUSED: &str = "dial tcp 192.0.2.1:6443: connect: connection refused";
const TIMED_OUT: &str = "context deadline exceeded";
const NODES: [&str; 3] = ["master-0", "master-1", "master-2"];

/// The journals of three kubelets that run all day, of which the first `failing` cannot report for a minute from each time.
fn heartbeats(failing: usize, from: &[&str], error: &str) -> String {
    let failure = format!(r#""Failed to update lease" err="Put \"https://api-int.example.com:6443/apis\": {error}""#);
    let of_node = |(number, node): (usize, &str)| {
        let from = from.iter().filter(|_| number < failing);
        let failures: String = from.map(|from| repeat(from, 10, 7, |clock| kubelet(node, clock, &failure))).collect();
        kubelet(node, "01:00:00", "Started") + &failures + &kubelet(node, "14:59:58", "Running")
    };
    NODES.into_iter().enumerate().map(of_node).collect()
}

fn loses_lease(gather: Gather, name: &str, url: &str, error: &str) -> Gather {
    let call = format!(r#"error retrieving resource lock {name}/{name}-lock: Get "{url}/apis": {error}"#);
    let log = repeat("13:00:05", 20, 3, |clock| klog(clock, &format!("{call} ({name})")))
        + &klog("13:00:55", &format!("failed to renew lease {name}/{name}-lock: timed out waiting for the condition"));
    gather.pod_log(name, &format!("{name}-1"), "manager", "previous.log", &log)
}

fn storm(gather: Gather, error: &str) -> Gather {
    ["gears", "pumps", "valves"]
        .iter()
        .fold(gather, |gather, name| loses_lease(gather, name, "https://198.51.100.1:443", error))
}

#[test]
fn a_killed_api_server_costs_the_controller_manager_its_lease() {
    let recording = Recording::named("apiserver-restart-1.34.3");
    let (report, truth) = (recording.analyze(), recording.truth("apiserver-restart"));
    let (outage, lease) = (report.only(OUTAGE), report.only(LEASE));
    assert_eq!([verdict(outage), verdict(lease)], [("warning", "resolved"); 2]);
    assert!(is_caused_by(lease, outage));
    assert!(text(&outage["summary"]).contains("ended without shutting down"));
    assert_eq!(text(&step(lease, "lease-lost")["at"])[..19], text(&truth["kcm_exited"])[..19]);
}

#[test]
fn a_healthy_recording_has_no_control_plane_findings() {
    let report = Recording::named("healthy-1.34.3").analyze();
    for rule in [OUTAGE, LEASE, "etcd-slow", "etcd-elections", "etcd-member-down", "certificate-invalid", "csr-pending"]
    {
        report.assert_none(rule);
    }
}

#[test]
fn each_outage_is_a_finding_but_those_of_an_install_are_one() {
    let gather = || Gather::new().journal("kubelet", &heartbeats(3, &["13:00:00", "13:20:00"], REFUSED));
    assert_eq!(gather().analyze().of(OUTAGE).len(), 2);
    let report = gather().object(installed("12:50:00", "13:30:00")).analyze();
    assert_eq!(verdict(report.only(OUTAGE)), ("info", "resolved"));
}

#[test]
fn an_outage_that_lasts_to_the_end_is_critical() {
    let report = Gather::new().journal("kubelet", &heartbeats(3, &["14:58:50"], REFUSED)).analyze();
    assert_eq!(verdict(report.only(OUTAGE)), ("critical", "active"));
}

#[test]
fn one_nodes_trouble_or_the_pod_networks_is_no_outage() {
    Gather::new().journal("kubelet", &heartbeats(1, &["13:00:00"], REFUSED)).analyze().assert_none(OUTAGE);
    let report =
        storm(Gather::new().journal("kubelet", &heartbeats(0, &[], "")), "dial tcp 198.51.100.1:443: i/o timeout")
            .analyze();
    report.assert_none(OUTAGE);
    assert_eq!(report.only(LEASE)["caused_by"], json!([]));
}

#[test]
fn a_rollout_is_nothing_while_clients_carry_on_and_history_if_they_notice() {
    let stop = klog("12:58:50", r#""[graceful-termination] shutdown event" name="ShutdownInitiated""#);
    let rollout = |failing| {
        let gather = Gather::new().file("static-pods/kube-apiserver/master-0-termination.log", &stop);
        loses_lease(gather, "recovery", "https://localhost:6443", REFUSED)
            .journal("kubelet", &heartbeats(failing, &["13:00:00"], REFUSED))
            .analyze()
    };
    rollout(0).assert_none(OUTAGE);
    rollout(0).assert_none(LEASE);
    assert_eq!(verdict(rollout(3).only(OUTAGE)), ("info", "resolved"));
}

#[test]
fn a_slow_disk_leads_through_the_api_to_one_storm() {
    let syncs = repeat("12:59:55", 10, 7, |clock| zap(clock, "slow fdatasync", json!({"took": "8.5s"})));
    let gather = Gather::new()
        .control_plane_log("etcd", "master-1", &syncs)
        .journal("kubelet", &heartbeats(3, &["13:00:00"], TIMED_OUT));
    let report = storm(gather, TIMED_OUT).still_logging().analyze();
    let storm = report.only(LEASE);
    assert_eq!(storm["subject"], json!({"kind": "Component", "namespace": null, "name": "control-plane"}));
    assert_eq!(names(&storm["affected"]), ["gears-1", "pumps-1", "valves-1"]);
    assert_eq!(verdict(storm), ("warning", "resolved"));
    assert!(is_caused_by(storm, report.only(OUTAGE)));
    assert!(is_caused_by(report.only(OUTAGE), report.only("etcd-slow")));
}

#[test]
fn a_webhook_that_fails_lease_writes_is_the_cause_and_the_api_is_not() {
    let error = r#"Internal error occurred: failed calling webhook "all.policy.example.com": failed to call webhook: Post "https://gate.policy.svc:443/check?timeout=10s": dial tcp 198.51.100.7:443: connect: connection refused"#;
    let log = repeat("14:58:00", 3, 4, |clock| klog(clock, &format!("Failed to update lock: {error}")))
        + &klog(
            "14:58:12",
            "failed to renew lease kube-system/kube-controller-manager: timed out waiting for the condition",
        );
    let report = Gather::new().control_plane_log("kube-controller-manager", "master-0", &log).analyze();
    assert_eq!(verdict(report.only(LEASE)), ("warning", "active"));
    assert!(is_caused_by(report.only(LEASE), report.only("webhook-unreachable")));
    report.assert_none(OUTAGE);
}

#[test]
fn a_leader_that_cannot_start_is_followed_to_its_successor() {
    let acquired = "successfully acquired lease kube-system/kube-controller-manager";
    let failed = format!(
        r#""Error starting controllers" err="failed to discover resources: Get \"https://api-int.example.com:6443/api\": {REFUSED}""#
    );
    let report = Gather::new()
        .control_plane_log(
            "kube-controller-manager",
            "master-1",
            &(klog("13:00:00", acquired) + &klog("13:00:03", &failed)),
        )
        .control_plane_log("kube-controller-manager", "master-2", &klog("13:01:13", acquired))
        .analyze();
    assert_eq!(
        report.only(LEASE)["title"],
        "kube-controller-manager lost its leader lease at 13:00:03; no leader for 1m10s"
    );
    assert!(text(&report.only(LEASE)["summary"]).contains("on master-2 took over"));
}

#[test]
fn an_orderly_stop_is_nothing_and_one_operators_loss_is_information() {
    for error in ["context canceled", "timed out waiting for the condition"] {
        let log = klog("14:59:00", &format!("failed to renew lease gears/gears-lock: {error}"));
        Gather::new().pod_log("gears", "gears-1", "manager", "previous.log", &log).analyze().assert_none(LEASE);
    }
    let report = loses_lease(Gather::new(), "gears", "https://198.51.100.1:443", TIMED_OUT).still_logging().analyze();
    assert_eq!(verdict(report.only(LEASE)), ("info", "resolved"));
}

#[test]
fn clients_that_fail_while_pods_are_created_were_only_cut_off() {
    let pod = |clock: &str| {
        build::ready(&format!("shop/job-{}", &clock[6..]), clock).with("/metadata/creationTimestamp", build::at(clock))
    };
    let pods = build::list(["13:00:20", "13:00:40"].map(pod));
    let report = Gather::new().journal("kubelet", &heartbeats(2, &["13:00:00"], REFUSED)).object(pods).analyze();
    build::assert_says(&report.only(OUTAGE)["title"], "Clients on master-0 and master-1 were cut off");
    build::assert_says(&report.only(OUTAGE)["summary"], "it stored 2 new pods");
}

#[test]
fn waiting_for_a_new_clusters_first_start_is_no_outage() {
    let first_start = klog("13:01:05", "created PriorityClass system-node-critical with value 2000001000");
    let gather = Gather::new().journal("kubelet", &heartbeats(3, &["13:00:00"], REFUSED));
    gather.control_plane_log("kube-apiserver", "master-0", &first_start).analyze().assert_none(OUTAGE);
}

#[test]
fn an_object_that_cannot_be_decrypted_is_named() {
    let error = r#"failed to list *core.Secret: unable to transform key "/registry/secrets/shop/token": no matching prefix found"#;
    let report = |lines| {
        let log = repeat("14:55:00", 30, lines, |clock| klog(clock, error));
        Gather::new().control_plane_log("kube-apiserver", "master-0", &log).analyze()
    };
    build::assert_says(&report(10).only("stored-object-unreadable")["title"], "secrets/shop/token");
    report(1).assert_none("stored-object-unreadable");
}

#[test]
fn orphans_under_a_collector_that_never_resumed_are_a_stall() {
    let orphan = |name: &str| {
        let owner = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": name}]);
        build::object("apps/v1", "ReplicaSet", &format!("shop/{name}-1")).with("/metadata/ownerReferences", owner)
    };
    let report = |last_line: &str| {
        let log = klog("10:00:00", "Caches are synced for garbage collector")
            + &klog("12:00:00", "Waiting for caches to sync for garbage collector")
            + &klog("14:59:00", last_line);
        let owners = json!({"apiVersion": "apps/v1", "kind": "DeploymentList", "items": []});
        let gather = Gather::new().file("namespaces/shop/apps/deployments.yaml", owners.to_string());
        let gather = gather.object(build::list(["web", "mail", "cart"].map(orphan)));
        gather.control_plane_log("kube-controller-manager", "master-0", &log).analyze()
    };
    let silent = report("idle");
    assert_eq!(silent.only("garbage-collector-stalled")["reason"], "silent");
    assert_eq!(names(&silent.only("garbage-collector-stalled")["affected"]), ["cart-1", "mail-1", "web-1"]);
    report("Caches are synced for garbage collector").assert_none("garbage-collector-stalled");
}

#[test]
fn an_available_api_whose_discovery_fails_is_told_with_its_servers_answer() {
    let api = build::object("apiregistration.k8s.io/v1", "APIService", "v1.games.example.com")
        .with("/spec/service", json!({"namespace": "games", "name": "server"}))
        .with("/status/conditions", json!([build::condition("Available", "True", "10:00:00", "")]));
    let each_minute = |line: &str| repeat("14:40:30", 60, 20, |clock| klog(clock, line));
    let stale =
        "unable to retrieve the complete list of server APIs: games.example.com/v1: stale GroupVersion discovery";
    let refused = "DiscoveryManager: Failed to download discovery for games/server:443: 404 404 page not found";
    let gather =
        Gather::new().object(api).control_plane_log("kube-controller-manager", "master-0", &each_minute(stale));
    let report = gather.control_plane_log("kube-apiserver", "master-0", &each_minute(refused)).analyze();
    build::assert_says(&report.only("apiservice-unavailable")["title"], "answers discovery with 404");
}

#[test]
fn an_informing_tests_failure_is_no_alarm() {
    let failed =
        "started: 0/1/1 \"[sig-demo] gadgets\"\n\nfailed: (9.1s) 2024-03-05T11:02:21 \"[sig-demo] gadgets\"\n\n";
    let list = "Informing test failures that don't prevent the overall suite from passing:\n\n\t* [sig-demo] gadgets\n";
    assert_eq!(Gather::new().test_log(failed).analyze().only("test-failed")["severity"], "warning");
    Gather::new().test_log(&format!("{failed}{list}")).analyze().assert_no_alarm();
    let junit =
        r#"<testsuite><testcase name="gadgets" lifecycle="informing"><failure>no</failure></testcase></testsuite>"#;
    assert_eq!(Gather::new().file("junit_e2e.xml", junit).analyze().only("test-failed")["severity"], "info");
}
