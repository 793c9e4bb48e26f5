//! Errors that no rule knows.

use crate::support::*;
use serde_json::{Value, json};

fn line(level: char, time: &str, message: &str) -> String {
    format!("2024-03-05T{time}.000000000Z {level}0305 {time}.000000       1 main.go:10] {message}\n")
}

/// One line a minute over these minutes after 14:00, each about another customer.
fn errors(minutes: std::ops::Range<u32>, message: &str) -> String {
    minutes
        .map(|minute| {
            line('E', &format!("14:{minute:02}:00"), &message.replace("NAME", &"ab-".repeat(minute as usize % 7 + 1)))
        })
        .collect()
}

/// A container that has run since noon.
fn with_log(gather: Gather, container: &str, lines: &str) -> Gather {
    gather.pod_log("shop", "till-1", container, "current.log", &(line('I', "12:00:00", "started") + lines))
}

fn leads_of(lines: &str) -> Vec<Value> {
    items(&with_log(Gather::new(), "till", lines).analyze().0["leads"]).to_vec()
}

#[test]
fn a_new_error_is_one_lead_whatever_it_names() {
    let [lead] = &leads_of(&errors(45..59, "cannot settle the ledger of \"NAME\""))[..] else { panic!() };
    assert_eq!((text(&lead["source"]), &lead["count"]), ("till", &json!(14)));
    assert_eq!((text(&lead["from"]), text(&lead["to"])), ("2024-03-05T14:45:00Z", "2024-03-05T14:58:00Z"));
    assert!(text(&lead["reason"]).starts_with("new"));
    assert_eq!(lead["evidence"]["line"], 2);
}

#[test]
fn steady_errors_start_up_and_known_noise_are_no_leads() {
    let many_logs = ["a", "b", "c", "d"].iter().fold(Gather::new(), |gather, name| with_log(gather, name, ""));
    let steady = with_log(many_logs, "till", &errors(0..59, "cannot settle the ledger"));
    assert!(items(&steady.analyze().0["leads"]).is_empty());
    assert!(leads_of(&line('E', "12:00:05", "cannot settle the ledger").repeat(200)).is_empty());
    let late_in_line = format!("{} the object has been modified", "update of the ledger failed".repeat(8));
    assert!(leads_of(&errors(45..59, &late_in_line)).is_empty());
}

#[test]
fn a_burst_and_a_panic_are_leads() {
    let burst =
        errors(0..20, "cannot settle the ledger") + &line('E', "14:20:30", "cannot settle the ledger").repeat(300);
    let leads = leads_of(
        &(burst
            + "2024-03-05T14:30:00.000000000Z panic: runtime error: index out of range\n"
            + &line('I', "14:59:00", "started")),
    );
    let reasons: Vec<_> = leads.iter().map(|lead| text(&lead["reason"])).collect();
    assert_eq!(
        reasons,
        [
            "a panic or fatal error, last seen 30m00s before the gather",
            "a burst of 300 in a minute, 39m30s before the gather"
        ]
    );
}

#[test]
fn an_error_that_began_with_a_finding_is_a_lead_unless_the_finding_covers_it() {
    let refusal =
        r#"pods "web-1" is forbidden: exceeded quota: compute, requested: pods=1, used: pods=4, limited: pods=4"#;
    let owner = json!({
        "apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"namespace": "shop", "name": "web-5d"},
        "status": {"conditions": [{"type": "ReplicaFailure", "status": "True", "message": refusal, "lastTransitionTime": "2024-03-05T14:11:00Z"}]},
    });
    let lines = errors(2..4, "too early to matter")
        + &errors(10..12, "cannot settle the ledger")
        + &errors(10..12, "no pods for web-5d");
    let report = with_log(
        with_log(Gather::new(), "till", &lines),
        "client",
        &errors(11..13, &refusal.replace("web-1", "other")),
    )
    .object(owner)
    .analyze();
    let [lead] = items(&report.0["leads"]) else { panic!("{:#}", report.0["leads"]) };
    assert_eq!(lead["template"], "cannot settle the ledger");
    assert!(text(&lead["reason"]).starts_with("began 1m00s before \"ResourceQuota"));
}

#[test]
fn a_log_that_was_gathered_twice_counts_once() {
    let log = line('I', "12:00:00", "started") + &errors(45..59, "cannot settle the ledger");
    let gather = ["current.log", "current.insecure.log"]
        .iter()
        .fold(Gather::new(), |gather, file| gather.pod_log("shop", "till-1", "till", file, &log));
    assert_eq!(gather.analyze().0["leads"][0]["count"], 14);
}

#[test]
fn leads_are_few() {
    let gather = ('a'..='t').fold(Gather::new(), |gather, name| {
        with_log(gather, &name.to_string(), &errors(45..59, &format!("cannot settle ledger {name}")))
    });
    assert_eq!(items(&gather.analyze().0["leads"]).len(), 3);
    assert!(items(&Recording::named("healthy-1.34.3").analyze().0["leads"]).is_empty());
}

#[test]
fn in_a_small_case_the_error_that_dominates_and_goes_on_is_a_lead() {
    let [lead] = &leads_of(&errors(0..59, "cannot settle the ledger"))[..] else { panic!() };
    assert!(text(&lead["reason"]).starts_with("the commonest error"));
    let refused = errors(0..59, "dial tcp 10.0.0.9:5432: connect: connection refused");
    let known = with_log(Gather::new(), "till", &refused).analyze();
    assert_eq!((text(&known.only("telling-error")["reason"]), items(&known.0["leads"]).len()), ("refused", 0));
    assert!(leads_of(&errors(0..40, "cannot settle the ledger")).is_empty());
    assert!(leads_of(&errors(0..59, "the object has been modified")).is_empty());
    let several = ["cannot settle the ledger", "no rate is known", "the printer is off"].map(|it| errors(0..59, it));
    assert!(leads_of(&several.concat()).is_empty());
}
