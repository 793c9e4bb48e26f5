//! What the page holds. `tests/browser.rs` tests what it does.

use serde_json::{Value, json};

use crate::reports::{analyze, cases, recording};
use crate::support::{Gather, items};

fn page(gather: &Gather) -> String {
    analyze(&[gather.path()], &["-o", "html"])
}

fn lane(page: &str, title: &str) -> Value {
    let data = page.split(r#"id="chart-data">"#).nth(1).unwrap().split("</script>").next().unwrap();
    let chart: Value = serde_json::from_str(data).unwrap();
    items(&chart["groups"])
        .iter()
        .flat_map(|group| items(&group["lanes"]))
        .find(|lane| lane["title"] == title)
        .unwrap()
        .clone()
}

/// A time of the gather's day, as the chart has it.
fn millis(clock: &str) -> i64 {
    format!("2024-03-05T{clock}Z").parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

#[test]
fn an_operators_earlier_spells_come_from_events() {
    let changed = |clock: &str, change: &str| {
        json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": clock, "namespace": "openshift-dns-operator"},
            "reason": "OperatorStatusChanged", "lastTimestamp": format!("2024-03-05T{clock}Z"),
            "involvedObject": {"kind": "Deployment", "name": "dns-operator"},
            "message": format!("Status for clusteroperator/dns changed: Degraded changed from {change} (\"why\")")})
    };
    let operator = json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator", "metadata": {"name": "dns"},
        "status": {"conditions": [{"type": "Degraded", "status": "True", "lastTransitionTime": "2024-03-05T14:50:00Z"}]}});
    let gather =
        Gather::new().object(changed("14:00:00", "False to True")).object(changed("14:05:00", "True to False"));
    let page = page(&gather.object(changed("14:50:01", "False to True")).object(operator));
    let lane = lane(&page, "dns");
    let spells: Vec<_> = items(&lane["entries"]).iter().map(|entry| json!([entry["at"], entry["until"]])).collect();
    assert_eq!(
        spells,
        [json!([millis("14:00:00"), millis("14:05:00")]), json!([millis("14:50:00"), millis("15:00:00")])]
    );
    assert_eq!(lane["covered"], json!([[millis("14:00:00"), millis("15:00:00")]]));
    assert!(page.contains("1 of 1 degraded"));
}

#[test]
fn what_was_not_collected_is_not_shown_as_healthy() {
    let page = page(&Gather::new().object(cases::node_in_role("oak", "worker", "Unknown")));
    assert_eq!(page.matches("</i>Not collected</b>").count(), 9);
    assert!(page.contains("1 of 1 not ready"));
    assert_eq!(lane(&page, "oak")["covered"], json!([]));
}

#[test]
fn alerts_and_etcd_members_are_read_from_their_files() {
    let alert = |name, state| json!({"labels": {"alertname": name, "severity": "critical"}, "state": state, "activeAt": "2024-03-05T14:30:00Z"});
    let alerts = [alert("Watchdog", "firing"), alert("DiskFull", "firing"), alert("DiskFilling", "pending")];
    let gather = Gather::new()
        .object(cases::node_in_role("oak", "master", "True"))
        .file(
            "monitoring/prometheus/rules.json",
            json!({"data": {"groups": [{"rules": [{"alerts": alerts}]}]}}).to_string(),
        )
        .file(
            "etcd_info/member_list.json",
            r#"{"members":[{"ID":18000000000000000001,"name":"oak"},{"ID":2,"name":"elm"}]}"#,
        )
        .file(
            "etcd_info/endpoint_status.json",
            r#"[{"Status":{"header":{"member_id":18000000000000000001},"leader":18000000000000000001}}]"#,
        );
    let page = page(&gather);
    assert!(page.contains("1 firing") && page.contains("1 of 2 not answering") && page.contains("<td>Leader<"));
    assert_eq!(lane(&page, "DiskFull")["entries"][0]["at"], millis("14:30:00"));
}

#[test]
fn a_crowded_lane_is_thinned_and_says_so() {
    let events = (0..1000).map(|number| {
        let mut event = cases::warning("Unhealthy", "probe failed");
        event["metadata"]["name"] = format!("web.{number}").into();
        event
    });
    let list = json!({"apiVersion": "v1", "kind": "List", "items": events.collect::<Vec<_>>()});
    let lane = lane(&page(&Gather::new().object(list)), "Unhealthy");
    assert_eq!((items(&lane["entries"]).len(), &lane["entries_left_out"]), (200, &json!(800)));
}

#[test]
fn the_page_is_the_same_whatever_the_threads() {
    let page = |jobs| analyze(&recording("mixed-1.22.4"), &["-o", "html", "--redact", "--jobs", jobs]);
    assert!(page("1") == page("4"));
}
