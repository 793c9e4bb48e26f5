use serde_json::{Value, json};

use crate::controllers::build::*;
use crate::support::{Gather, Recording, is_caused_by, names};

const RULE: &str = "finalizer-pileup";

fn widget(name: &str, finalizers: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    let metadata = json!({"creationTimestamp": at("14:00:00"), "finalizers": finalizers.into_iter().map(Into::into).collect::<Value>()});
    object_with("toys.example.com/v1", "Widget", &format!("shop/{name}"), json!({"metadata": metadata}))
}

fn uuids(count: u32) -> impl Iterator<Item = String> {
    (0..count).map(|number| format!("{number:08x}-5c1e-4b7a-9d20-3f6e8a41b7c9"))
}

#[test]
fn the_founding_case_leads_with_the_duplicate_finalizers() {
    let report = founding_case("finalizer-pileup");
    let first = &report.findings()[0];
    assert_eq!((&first["rule"], &first["subject"]["name"]), (&json!(RULE), &json!("dense-workers")));
    assert_says(&first["summary"], "one every 7m30s");
    assert_says(&first["summary"], "machine-config-controller");
    assert!(is_caused_by(report.only("condition-pileup"), first));
}

#[test]
fn a_recorded_pile_is_its_own_root_among_other_faults() {
    let recording = Recording::named("mixed-1.22.4");
    let report = recording.analyze();
    let pile = report.only(RULE);
    assert_eq!((&pile["subject"]["name"], &pile["caused_by"]), (&recording.truth("finalizers")["object"], &json!([])));
}

#[test]
fn distinct_uuids_pile_up_too_and_the_writer_is_named() {
    let managed = json!([
        {"manager": "kubectl-create", "time": at("14:55:00"), "fieldsV1": {"f:spec": {}}},
        {"manager": "toy-operator", "time": at("14:50:00"), "fieldsV1": {"f:metadata": {"f:finalizers": {}}}},
    ]);
    let target = json!({"resource": "widgets", "namespace": "shop", "name": "top"});
    let writes = ["14:40:00", "14:45:00", "14:50:00"]
        .map(|clock| audit(clock, "system:serviceaccount:toys:operator", "toy-operator", target.clone()));
    let top = merged(widget("top", uuids(11)), json!({"metadata": {"managedFields": managed}}));
    let report = with(Gather::new().audit_log(writes), [top, widget("kite", uuids(6))]).analyze();
    let pile = report.only(RULE);
    assert_eq!((&pile["subject"]["name"], names(&pile["affected"])), (&json!("top"), vec!["kite"]));
    for part in ["one every 5m00s", "toy-operator, by managedFields", "system:serviceaccount:toys:operator"] {
        assert_says(&pile["summary"], part);
    }
}

#[test]
fn several_different_finalizers_are_normal() {
    let one_for_each_pool = uuids(6).zip("abcdef".chars()).map(|(uuid, pool)| format!("99-{pool}x-{uuid}-kubelet"));
    let objects = [widget("top", uuids(3)), widget("kite", one_for_each_pool), widget("ball", ["a.io/x", "b.io/x"])];
    with(Gather::new(), objects).analyze().assert_none(RULE);
    with(Gather::new(), [widget("top", ["a.io/x"; 2])]).analyze().assert_no_alarm();
}

#[test]
fn the_api_servers_complaints_are_enough_alone() {
    let complaint = r#""[SHOULD NOT HAPPEN] failed to update managedFields" err="failed to convert new object (shop/top; toys.example.com/v1, Kind=Widget) to smd typed: .metadata.finalizers: duplicate entries for key [=\"toys.example.com/tidy\"]" namespace="shop" name="top""#;
    let logged = || Gather::new().control_plane_log("kube-apiserver", "cp-0", &repeated(120, 0, complaint));
    let report = logged().analyze();
    assert_eq!(report.only(RULE)["subject"], json!({"kind": "Widget", "namespace": "shop", "name": "top"}));
    assert_eq!(names(&report.only(RULE)["culprits"]), ["toys.example.com/tidy"]);
    with(logged(), [widget("top", ["toys.example.com/tidy"])]).analyze().assert_none(RULE);
}

#[test]
fn one_complaint_without_a_name_is_joined_to_the_audit_logs_writes() {
    let complaint = r#""[SHOULD NOT HAPPEN] failed to update managedFields" err="failed to convert new object (toys.example.com/v1, Kind=Widget) to smd typed: .metadata.finalizers: duplicate entries for key [=\"toys.example.com/tidy\"]""#;
    let logged = || Gather::new().control_plane_log("kube-apiserver", "cp-0", &line("14:40:00", complaint));
    logged().analyze().assert_no_alarm();
    let target = json!({"resource": "widgets", "namespace": "shop", "name": "top"});
    let writes = ["14:40:00", "14:42:00", "14:44:00"].map(|clock| audit(clock, "tidier", "toys", target.clone()));
    let report = logged().audit_log(writes).analyze();
    let pile = report.only(RULE);
    assert_eq!((verdict(pile), &pile["subject"]["name"]), (("warning", "unknown"), &json!("top")));
    assert_says(&pile["summary"], "one every 2m00s");
}
