use serde_json::{Value, json};

use crate::controllers::build::*;
use crate::support::{Gather, Report};

const RULE: &str = "condition-pileup";

fn analyzed(kind: &str, count: u32, condition: impl Fn(u32) -> Value) -> Report {
    let status = json!({"conditions": (0..count).map(condition).collect::<Value>()});
    with(Gather::new(), [object_with("toys.example.com/v1", kind, "top", json!({"status": status}))]).analyze()
}

fn minute(number: u32) -> String {
    at(&ago(3600 - number * 60))
}

fn synced(number: u32) -> Value {
    json!({"type": "Synced", "status": "True", "lastTransitionTime": minute(number)})
}

#[test]
fn copies_pile_up_in_any_kind_and_give_their_rate() {
    let report = analyzed("Widget", 4, synced);
    assert_says(&report.only(RULE)["title"], "4 Synced conditions");
    assert_says(&report.only(RULE)["summary"], "one every 1m00s");
    report.assert_none("finalizer-pileup");
}

#[test]
fn a_history_without_an_end_piles_up_even_if_its_messages_differ() {
    let history = |number| merged(synced(number), json!({"message": format!("revision {number}")}));
    analyzed("Widget", 40, history).only(RULE);
    analyzed("Widget", 10, history).assert_none(RULE);
}

#[test]
fn what_a_kind_keeps_by_design_is_left_alone() {
    analyzed("KubeletConfig", 3, synced).assert_none(RULE);
    analyzed("ClusterServiceVersion", 30, |number| json!({"phase": "Pending", "lastTransitionTime": minute(number)}))
        .assert_none(RULE);
    analyzed("Application", 30, |number| merged(synced(0), json!({"message": format!("resource {number} is shared")})))
        .assert_none(RULE);
}
