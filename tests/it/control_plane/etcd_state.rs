use serde_json::{Value, json};

use crate::control_plane::{installed, node_since, operator_with, repeat, verdict, zap};
use crate::support::build::{With, assert_says, klog};
use crate::support::{Gather, is_caused_by, names, text};

const DOWN: &str = "etcd-member-down";
const LARGE: &str = "etcd-database-large";
const GIB: u64 = 1 << 30;

fn url(member: usize) -> String {
    format!("https://192.0.2.{member}:2379")
}

/// The third member's ID does not fit a signed integer.
fn three_members() -> Gather {
    let members = [0xa1, 0xb2, 0xf000_0000_0000_00c3_u64].into_iter().enumerate();
    let members: Vec<_> = members
        .map(|(number, id)| json!({"ID": id, "name": format!("master-{number}"), "clientURLs": [url(number)]}))
        .collect();
    Gather::new().file("etcd_info/member_list.json", json!({"members": members}).to_string())
}

fn health(healthy: [bool; 3]) -> Gather {
    let answers = healthy.into_iter().enumerate();
    let answers = answers.map(
        |(number, health)| json!({"endpoint": url(number), "health": health, "error": "context deadline exceeded"}),
    );
    three_members().file("etcd_info/endpoint_health.json", Value::from_iter(answers).to_string())
}

fn database(size: u64, in_use: u64) -> Gather {
    let status = json!([{"Endpoint": url(0), "Status": {"dbSize": size, "dbSizeInUse": in_use, "leader": 0xa1}}]);
    three_members().file("etcd_info/endpoint_status.json", status.to_string())
}

#[test]
fn a_member_on_a_dead_node_is_its_symptom() {
    let report = health([true, true, false]).object(node_since("master-2", "Unknown", "13:00:00")).analyze();
    let finding = report.only(DOWN);
    assert_eq!(finding["title"], "etcd member master-2 is down; 2 of 3 are left");
    assert_eq!(verdict(finding), ("warning", "active"));
    assert!(is_caused_by(finding, report.only("node-not-ready")));
}

#[test]
fn two_members_down_is_a_lost_quorum() {
    assert_eq!(verdict(health([true, false, false]).analyze().only(DOWN)), ("critical", "active"));
}

#[test]
fn a_check_that_fails_for_everyone_and_a_member_in_a_rollout_are_nothing() {
    health([false; 3]).analyze().assert_none(DOWN);
    let rolling =
        operator_with("etcd", "Progressing", "14:55:00", "1 node is at revision 7; 2 nodes are at revision 8");
    health([true, true, false]).object(rolling).analyze().assert_none(DOWN);
}

#[test]
fn peers_show_a_member_down_only_while_they_still_miss_it() {
    let probes = |from| {
        let keys = json!({"remote-peer-id": "f0000000000000c3", "error": "connect: no route to host"});
        let log = repeat(from, 30, 20, |clock| zap(clock, "prober detected unhealthy status", keys.clone()));
        three_members().control_plane_log("etcd", "master-0", &log).analyze()
    };
    assert_eq!(names(&probes("14:50:00").only(DOWN)["culprits"]), ["master-2"]);
    probes("13:00:00").assert_none(DOWN);
}

#[test]
fn a_large_database_names_what_fills_it_or_that_it_is_fragmented() {
    let counts = json!({"secrets": "410000", "pods": "900", "events": "12000"});
    let full = database(7 * GIB, 6 * GIB).file("etcd_info/object_count.json", counts.to_string()).analyze();
    assert_eq!(full.only(LARGE)["title"], "etcd's database is at 87% of its quota");
    assert!(text(&full.only(LARGE)["summary"]).contains("secrets: 410000"));

    let fragmented = database(8 * GIB, GIB).analyze();
    assert_eq!(verdict(fragmented.only(LARGE)), ("critical", "active"));
    assert!(text(&fragmented.only(LARGE)["summary"]).contains("defragmenting frees"));
}

#[test]
fn a_database_with_room_is_nothing_unless_its_quota_is_lower_or_the_alarm_is_up() {
    database(2 * GIB, GIB).analyze().assert_none(LARGE);
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "etcd-master-0", "namespace": "openshift-etcd"},
        "spec": {"nodeName": "master-0", "containers": [{"name": "etcd", "env": [{"name": "ETCD_QUOTA_BACKEND_BYTES", "value": "2684354560"}]}]},
    });
    assert!(text(&database(2 * GIB, GIB).object(pod).analyze().only(LARGE)["title"]).contains("80%"));
    let alarms = json!({"alarms": [{"memberID": 0xa1, "alarm": 1}]});
    let alarmed = database(2 * GIB, GIB).file("etcd_info/alarm_list.json", alarms.to_string()).analyze();
    assert_eq!(verdict(alarmed.only(LARGE)), ("critical", "active"));
}

#[test]
fn a_database_is_critical_from_85_percent_and_a_full_one_is_compacted_first() {
    let full = database(7 * GIB, 7 * GIB);
    assert_eq!(verdict(full.analyze().only(LARGE)), ("critical", "active"));
    let alarms = json!({"alarms": [{"memberID": 0xa1, "alarm": 1}]});
    let report = full.file("etcd_info/alarm_list.json", alarms.to_string()).analyze();
    let advice = report.only(LARGE)["next_steps"].to_string();
    assert!(advice.find("etcdctl compact").unwrap() < advice.find("etcdctl defrag").unwrap());
    report.assert_none("etcd-corrupt");
}

#[test]
fn a_survivor_is_offered_quorum_restore_only_where_that_exists() {
    let advice = |version: &str| {
        let cluster = installed("01:00:00", "02:00:00").with("/status/history/0/version", version);
        health([true, false, false]).object(cluster).analyze().only(DOWN)["next_steps"].to_string()
    };
    assert!(advice("4.18.3").contains("quorum-restore.sh") && advice("4.18.3").contains("Bring back 1 member:"));
    assert!(!advice("4.17.9").contains("quorum-restore.sh"));
}

#[test]
fn the_corrupt_alarm_names_its_member() {
    let alarms = json!({"alarms": [{"memberID": 0xb2, "alarm": 2}]});
    let log = repeat("14:50:00", 30, 20, |clock| klog(clock, "etcdserver: corrupt cluster"));
    let gather = three_members().file("etcd_info/alarm_list.json", alarms.to_string());
    let report = gather.control_plane_log("kube-apiserver", "master-0", &log).analyze();
    let finding = report.only("etcd-corrupt");
    assert_eq!((verdict(finding), names(&finding["culprits"])), (("critical", "active"), vec!["master-1"]));
    assert_says(&finding["summary"], "20 logged requests");
}

#[test]
fn refused_connections_are_etcd_down_and_not_slow_unless_other_members_serve() {
    let refused = |address: &str, more: &str| {
        let line = format!(
            r#"grpc: addrConn.createTransport failed to connect to {{Addr: "{address}", }}. Err: connection error: desc = "transport: Error while dialing: dial tcp {address}: connect: connection refused""#
        );
        let log = repeat("14:50:00", 20, 30, |clock| klog(clock, &line) + &klog(clock, more));
        Gather::new().control_plane_log("kube-apiserver", "master-0", &log).analyze()
    };
    let report = refused("192.0.2.1:2379", "etcdserver: request timed out");
    assert_eq!(verdict(report.only("etcd-unreachable")), ("critical", "active"));
    report.assert_none("etcd-slow");
    refused("127.0.0.1:2379", "idle").only("etcd-unreachable");
    refused("192.0.2.1:2379", "idle").assert_none("etcd-unreachable");
}

#[test]
fn changes_that_a_full_etcd_refused_are_its_symptom() {
    let error = "etcdserver: mvcc: database space exceeded";
    let report = |user: &str| {
        let record = json!({
            "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": "1", "stage": "ResponseComplete", "verb": "patch",
            "user": {"username": user}, "objectRef": {"resource": "deployments", "apiGroup": "apps", "namespace": "shop", "name": "web"},
            "responseStatus": {"code": 500, "message": error}, "stageTimestamp": "2024-03-05T14:59:00Z",
        });
        Gather::new()
            .audit_log([record])
            .control_plane_log("kube-apiserver", "master-0", &klog("14:58:50", error))
            .analyze()
    };
    let by_person = report("anna");
    assert_eq!(names(&by_person.only("writes-refused")["affected"]), ["web"]);
    assert!(is_caused_by(by_person.only("writes-refused"), by_person.only("etcd-database-full")));
    report("system:kube-controller-manager").assert_none("writes-refused");
}
