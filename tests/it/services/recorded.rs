//! The recorder's support scenarios: each fault's root, its words, and the look-alikes that stay out of it.

use serde_json::Value;

use crate::support::{Recording, is_caused_by, items, text};

fn is_among(object: &Value, others: &Value) -> bool {
    items(others).iter().any(|other| other["kind"] == object["kind"] && other["name"] == object["name"])
}

fn blames(finding: &Value, objects: &Value) -> bool {
    items(&finding["culprits"]).iter().chain([&finding["subject"]]).any(|object| is_among(object, objects))
}

/// Each fault with the rule and the reason of its root cause.
fn check(name: &str, faults: &[(&str, &str, &str)]) {
    let recording = Recording::named(name);
    let report = recording.analyze();
    let roots = Vec::from_iter(report.findings().iter().filter(|finding| items(&finding["caused_by"]).is_empty()));
    for (fault, rule, reason) in faults {
        let truth = recording.truth(fault);
        let root = *roots.iter().find(|root| blames(root, &truth["root"])).expect(fault);
        assert_eq!((text(&root["rule"]), text(&root["reason"])), (*rule, *reason));
        let mut family = vec![root];
        for finding in report.findings() {
            family.extend(family.iter().any(|cause| is_caused_by(finding, cause)).then_some(finding));
        }
        let symptom = Value::from(vec![truth["symptom"].clone()]);
        assert!(
            family.iter().any(|it| blames(it, &symptom) || is_among(&truth["symptom"], &it["affected"])),
            "{fault}"
        );
        let told = String::from_iter(family.iter().flat_map(|it| [text(&it["title"]), text(&it["summary"])]));
        for words in items(&truth["must_say"]).iter().filter(|words| **words != truth["changed_by"]) {
            assert!(told.contains(text(words)), "{fault} does not say {words}: {told}");
        }
        assert!(!roots.iter().any(|root| blames(root, &truth["healthy"])), "{fault}");
    }
}

#[test]
fn traffic_that_does_not_arrive_is_traced_to_its_root() {
    let faults = [
        ("selector-typo", "service-broken", "selector"),
        ("port-renamed", "service-broken", "target-port"),
        ("ingress-backend-missing", "service-broken", "missing"),
        ("database-chain", "claim-unbound", "storage-class"),
        ("backend-scaled-to-zero", "service-broken", "scaled-to-zero"),
    ];
    check("routing-1.34.3", &faults);
}

#[test]
fn controllers_that_do_not_get_on_are_traced_to_their_root() {
    let faults = [
        ("statefulset-stuck", "container-config-error", "missing-key"),
        ("job-backoff", "job-failed", "pods-fail"),
        ("job-deadline", "job-failed", "never-ran"),
        ("cronjob-blocked", "cronjob-stalled", "blocked"),
        ("autoscaler-blind", "autoscaler-failing", "metrics-api"),
    ];
    check("batch-1.34.3", &faults);
}
