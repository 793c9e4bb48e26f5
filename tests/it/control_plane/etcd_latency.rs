use serde_json::json;

use crate::control_plane::{at, installed, klog, repeat, verdict, zap};
use crate::support::{Gather, Recording, Report, is_caused_by, names, step, text};

const SLOW: &str = "etcd-slow";
const ELECTIONS: &str = "etcd-elections";

fn request(clock: &str, took: &str) -> String {
    zap(clock, "apply request took too long", json!({"took": took, "expected-duration": "200ms"}))
}

fn elected(member: &str, clock: &str, term: u32) -> String {
    zap(clock, &format!("raft.node: {member} elected leader a1 at term {term}"), json!({}))
}

fn of_member(log: &str) -> Report {
    Gather::new().control_plane_log("etcd", "master-0", log).analyze()
}

#[test]
fn a_frozen_etcd_is_seen_by_the_api_server_and_not_blamed_on_the_disk() {
    let recording = Recording::named("etcd-stall-1.22.4");
    let (report, truth) = (recording.analyze(), recording.truth("etcd-stall"));
    let finding = report.only(SLOW);
    assert_eq!(verdict(finding), ("warning", "resolved"));
    assert_eq!(finding["culprits"], json!([]));
    let writes = step(finding, "write-slow");
    assert!(
        text(&truth["began"]) <= text(&writes["at"]) && text(&writes["until"]) <= text(&truth["ended"]),
        "{writes:#}"
    );
}

#[test]
fn slow_syncs_blame_one_members_disk_with_percentiles_for_each() {
    let hundred: String = (1..=100).map(|number| request("13:00:10", &format!("{number}00ms"))).collect();
    let syncs = repeat("13:00:20", 5, 2, |clock| zap(clock, "slow fdatasync", json!({"took": "2.5s"})));
    let report = Gather::new()
        .control_plane_log("etcd", "master-0", &request("13:00:15", "250ms"))
        .control_plane_log("etcd", "master-1", &(hundred + &syncs))
        .analyze();
    let finding = report.only(SLOW);
    assert!(text(&finding["title"]).ends_with("slow disk"));
    assert_eq!(names(&finding["culprits"]), ["master-1"]);
    let steps = finding["timeline"]["steps"].to_string();
    assert!(
        steps.contains("on master-1: p50 5.0s, p99 9.9s, max 10.0s") && steps.contains("on master-0: 250ms"),
        "{steps}"
    );
}

#[test]
fn peers_that_time_out_without_slow_syncs_blame_the_network() {
    let log = repeat("13:00:00", 5, 6, |clock| {
        request(clock, "1.4s")
            + &zap(
                clock,
                "prober detected unhealthy status",
                json!({"remote-peer-id": "b2", "error": "read tcp 192.0.2.1:2380: i/o timeout"}),
            )
            + &zap(
                clock,
                "leader failed to send out heartbeat on time; took too long, leader is overloaded likely from slow disk",
                json!({"exceeded-duration": "90ms"}),
            )
    });
    let report = of_member(&log);
    assert!(text(&report.only(SLOW)["title"]).ends_with("slow network between members"));
    assert!(text(&report.only(SLOW)["ruled_out"][0]).contains("only its guess"));
}

#[test]
fn scattered_requests_a_short_burst_and_a_single_spike_are_nothing() {
    let scatter = repeat("10:00:00", 45, 200, |clock| request(clock, "240ms"));
    let burst = repeat("13:00:00", 1, 100, |clock| request(clock, "310ms"));
    of_member(&(scatter + &burst + &request("14:59:50", "1.8s"))).assert_none(SLOW);
}

#[test]
fn each_episode_is_a_finding_and_the_text_format_counts_too() {
    let sync = |clock: &str| {
        format!("{} 2024-03-05 {clock}.000000 W | wal: sync duration of 3.2s, expected less than 1s\n", at(clock))
    };
    let timeouts =
        repeat("14:59:40", 5, 4, |clock| klog(clock, "apiserver received an error: etcdserver: request timed out"));
    let report = Gather::new()
        .control_plane_log("etcd", "master-0", &(repeat("09:00:00", 5, 3, sync) + &repeat("14:59:40", 5, 4, sync)))
        .control_plane_log("kube-apiserver", "master-0", &timeouts)
        .object(installed("08:30:00", "09:10:00"))
        .analyze();
    let verdicts: Vec<_> = report.of(SLOW).into_iter().map(verdict).collect();
    assert_eq!(verdicts, [("critical", "active"), ("info", "resolved")]);
}

#[test]
fn a_fault_that_recurs_all_day_stays_a_few_findings() {
    let findings = of_member(&repeat("01:00:00", 1200, 40, |clock| request(clock, "6s"))).of(SLOW).len();
    assert!((1..=8).contains(&findings), "{findings}");
}

#[test]
fn elections_count_by_term_and_follow_from_slowness() {
    let log = |member| {
        [("14:40:00", 7), ("14:45:00", 8), ("14:55:00", 9)].map(|(clock, term)| elected(member, clock, term)).concat()
    };
    let report = Gather::new()
        .control_plane_log("etcd", "master-0", &(request("14:39:59", "7s") + &log("a1")))
        .control_plane_log("etcd", "master-1", &log("b2"))
        .analyze();
    let finding = report.only(ELECTIONS);
    assert_eq!(finding["title"], "etcd held 3 elections in 15m00s from 14:40:00");
    assert_eq!(step(finding, "leader-elected")["text"], "master-0 leads from term 7");
    assert!(is_caused_by(finding, report.only(SLOW)));
}

#[test]
fn one_term_logged_thrice_and_elections_at_reboots_are_nothing() {
    of_member(&repeat("14:00:00", 60, 3, |clock| elected("a1", clock, 7))).assert_none(ELECTIONS);
    let reboots = [("14:00:00", "14:04:00", 7), ("14:15:00", "14:19:00", 8), ("14:30:00", "14:34:00", 9)];
    let log =
        reboots.map(|(down, up, term)| elected("a1", down, term) + &zap(up, "starting an etcd server", json!({})));
    of_member(&log.concat()).assert_none(ELECTIONS);
}
