//! `unit-failing`.

use super::ready_node;
use crate::support::build::{assert_says, kubelet, node_since};
use crate::support::*;

const SWAP: &str = r#""command failed" err="failed to run Kubelet: running with swap on is not supported""#;

fn line(host: &str, clock: &str, program: &str, message: &str) -> String {
    format!("Mar 05 {clock}.000000 {host} {program}[7]: {message}\n")
}

fn exit(host: &str, clock: &str, unit: &str) -> String {
    line(host, clock, "systemd", &format!("{unit}.service: Main process exited, code=exited, status=1/FAILURE"))
}

fn each_minute(minutes: std::ops::Range<u32>, lines: impl Fn(&str) -> String) -> String {
    minutes.map(|minute| lines(&format!("14:{minute:02}:50"))).collect()
}

#[test]
fn a_kubelet_that_never_starts_is_why_its_nodes_are_down() {
    let hosts = ["worker-1", "worker-2"];
    let journal =
        each_minute(30..60, |at| hosts.map(|host| kubelet(host, at, SWAP) + &exit(host, at, "kubelet")).concat());
    let gather =
        hosts.iter().fold(Gather::new(), |gather, host| gather.object(node_since(host, "Unknown", "14:31:00")));
    let report = gather.journal("kubelet", &journal).analyze();
    let unit = report.only("unit-failing");
    assert_eq!((verdict(unit), names(&unit["culprits"])), (("critical", "active"), hosts.to_vec()));
    assert_says(&unit["title"], "running with swap on is not supported");
    assert_says(&unit["summary"], "failed 30 times");
    assert!(report.of("node-not-ready").iter().all(|node| is_caused_by(node, unit)));
}

#[test]
fn the_kubelets_own_lines_are_enough() {
    let report = Gather::new().journal("kubelet", &each_minute(50..60, |at| kubelet("worker-1", at, SWAP))).analyze();
    assert_eq!(verdict(report.only("unit-failing")), ("warning", "active"));
    report.assert_none("telling-error");
}

#[test]
fn in_a_whole_journal_the_error_is_the_units_own() {
    let journal = each_minute(50..60, |at| {
        line("worker-1", at, "crio", "level=fatal msg=\"mkdir /var/lib/containers/tmp: no space left on device\"")
            + &line("worker-1", at, "sshd", "error: kex_exchange_identification: connection closed")
            + &exit("worker-1", at, "crio")
    });
    let report = Gather::new().file("journal.txt", journal).analyze();
    assert_eq!(report.only("unit-failing")["reason"], "no-space");
}

#[test]
fn a_stumble_at_boot_and_an_ordered_stop_are_no_failures() {
    let stopped = "machine-config-daemon-firstboot.service: Main process exited, code=killed, status=15/TERM";
    let retried = exit("master-0", "14:10:00", "ovs-configuration")
        + &line("master-0", "14:10:30", "systemd", "ovs-configuration.service: Deactivated successfully.");
    let gather = Gather::new()
        .object(ready_node("master-0"))
        .journal("kubelet", &each_minute(10..14, |at| exit("master-0", at, "kubelet")))
        .journal("ovs-configuration", &retried)
        .journal("machine-config-daemon-firstboot", &line("master-0", "14:05:00", "systemd", stopped));
    gather.still_logging().analyze().assert_none("unit-failing");
}

#[test]
fn a_bridge_that_does_not_come_up_is_told_from_the_scripts_line() {
    let error = "ERROR: Cannot bring up connection br-ex after 10 attempts";
    let journal = line("worker-1", "14:20:00", "configure-ovs.sh", error);
    let report = Gather::new().journal("ovs-configuration", &journal).analyze();
    assert_says(&report.only("unit-failing")["title"], "on worker-1: Cannot bring up connection br-ex");
}

#[test]
fn bootkube_names_the_pod_that_it_waits_for() {
    let attempt = |from: &str, to: &str| {
        let says = |at, message| line("bootstrap", at, "bootkube.sh", message);
        says(from, "\tPod Status:openshift-kube-apiserver/kube-apiserver\tDoesNotExist")
            + &says(from, "\tPod Status:openshift-cluster-version/cluster-version-operator\tPending")
            + &says(to, "Error: error while checking pod status: timed out waiting for the condition")
            + &exit("bootstrap", to, "bootkube")
    };
    let journal = attempt("14:15:00", "14:35:00") + &attempt("14:36:00", "14:56:00");
    let restarted = line("bootstrap", "14:57:00", "bootkube.sh", "Starting cluster-bootstrap...");
    let report = Gather::new().file("bootkube.log", journal + &restarted).analyze();
    let unit = report.only("unit-failing");
    assert_says(&unit["title"], "openshift-cluster-version/cluster-version-operator (Pending)");
    assert_eq!(verdict(unit), ("warning", "active"));
}
