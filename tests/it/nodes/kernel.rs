//! `kernel-fault`.

use super::{node_saying, ready_node};
use crate::support::build::assert_says;
use crate::support::*;

const IO_ERROR: &str = "I/O error, dev sdb, sector 20973568 op 0x1:(WRITE) flags 0x9800 phys_seg 1 prio class 2";
const SHUT_DOWN: &str = "XFS (sdb1): Filesystem has been shut down due to log error (0x2).";
const CONNTRACK: &str = "nf_conntrack: nf_conntrack: table full, dropping packet";
const NFS: &str = "nfs: server files.example.com not responding, still trying";

/// Each line at its second since the boot. The last line is at 90,000.
fn dmesg(lines: &[(u32, &str)]) -> String {
    let all = [&[(0, "Linux version 5.14.0")], lines, &[(90_000, "device veth1 entered promiscuous mode")]].concat();
    all.iter().map(|(second, text)| format!("[{second:5}.000000] {text}\n")).collect()
}

fn with_dmesg(lines: &[(u32, &str)]) -> Report {
    Gather::new().object(ready_node("worker-1")).file("nodes/worker-1/dmesg", dmesg(lines)).analyze()
}

#[test]
fn a_file_system_that_was_shut_down_stays_a_fault_of_a_ready_node() {
    let report = with_dmesg(&[(500, IO_ERROR), (80_000, IO_ERROR), (80_001, SHUT_DOWN)]);
    let finding = report.only("kernel-fault");
    assert_eq!((verdict(finding), text(&finding["reason"])), (("warning", "active"), "file-system-shut-down"));
    assert_eq!(finding["title"], "The kernel of node worker-1 shut down the file system on sdb1");
    assert_says(&finding["summary"], "I/O errors on disk sdb, twice");
}

#[test]
fn a_line_is_aged_against_the_last_one() {
    let status = |second| with_dmesg(&[(second, CONNTRACK)]).only("kernel-fault")["status"].clone();
    assert_eq!([status(89_900), status(80_000)], ["active", "resolved"]);
    with_dmesg(&[(100, CONNTRACK)]).assert_none("kernel-fault");
}

#[test]
fn what_has_recovered_and_what_any_host_logs_is_no_alarm() {
    with_dmesg(&[(89_000, SHUT_DOWN), (89_500, "XFS (sdb1): Unmounting Filesystem")]).assert_no_alarm();
    with_dmesg(&[(89_000, NFS), (89_500, "nfs: server files.example.com OK")]).assert_no_alarm();
    let usual = [
        (89_900, "blk_update_request: I/O error, dev fd0, sector 0 op 0x0:(READ)"),
        (89_901, "Memory cgroup out of memory: Killed process 4242 (java) total-vm:1024kB"),
    ];
    with_dmesg(&usual).assert_none("kernel-fault");
}

#[test]
fn a_hung_mount_is_the_cause_of_the_stall_and_not_its_symptom() {
    let pleg = "PLEG is not healthy: pleg was last seen active 9m0s ago; threshold is 3m0s";
    let gather = Gather::new().object(node_saying("worker-1", "False", "14:50:00", pleg));
    let report = gather.file("nodes/worker-1/dmesg", dmesg(&[(89_000, NFS)])).analyze();
    assert_eq!(report.findings()[0]["reason"], "hung-mount");
    assert!(is_caused_by(report.only("pleg-unhealthy"), report.only("kernel-fault")));
}

#[test]
fn a_journal_and_loose_output_with_dates_are_read_too() {
    let journal = format!(
        "Mar 05 14:58:00 worker-1 kernel: {CONNTRACK}\nMar 05 14:59:50 worker-1 systemd[1]: Started Session 4.\n"
    );
    let report = Gather::new().file("journal.txt", journal).analyze();
    assert_eq!(step(report.only("kernel-fault"), "kernel-report")["at"], "2024-03-05T14:58:00Z");
    let dated = format!("$ dmesg -T\n[Tue Mar  5 12:00:00 2024] {CONNTRACK}\n[Tue Mar  5 14:00:00 2024] {SHUT_DOWN}\n");
    let report = Gather::new().file("out.txt", dated).analyze();
    let statuses: Vec<_> = report.of("kernel-fault").iter().map(|finding| text(&finding["status"])).collect();
    assert_eq!(statuses, ["active", "resolved"]);
}
