use serde_json::{Value, json};

use super::{deployment, of_app, server, shop};
use crate::support::build::{With, assert_says, condition, crashing, object};
use crate::support::{is_caused_by, names, verdict};

const UNWELL: &str = "object-unwell";
const DANGLING: &str = "reference-broken";

fn queue(name: &str, conditions: &[(&str, &str, &str)]) -> Value {
    let conditions = conditions.iter().map(|(name, status, message)| condition(name, status, "14:00:00", message));
    object("queues.example.com/v1", "Queue", &format!("shop/{name}"))
        .with("/status/conditions", Vec::from_iter(conditions))
}

#[test]
fn a_custom_resource_is_quoted_where_it_gives_the_cause() {
    let failing = |name| {
        queue(name, &[("Ready", "False", "not ready"), ("StorageReady", "False", "the bucket is in another region")])
    };
    let report = shop([failing("mail"), failing("orders")]).analyze();
    assert_says(&report.only(UNWELL)["title"], "2 Queues in shop report Ready=False: the bucket is in another region");
    let by_phase = queue("mail", &[]).with("/status", json!({"phase": "Error", "message": "the licence has run out"}));
    assert_says(&shop([by_phase]).analyze().only(UNWELL)["summary"], "the licence has run out");
}

#[test]
fn what_is_well_young_or_stopped_on_purpose_is_not_unwell() {
    let unready = |name| queue(name, &[("Ready", "False", "")]);
    let report = shop([
        queue(
            "well",
            &[
                ("Ready", "True", ""),
                ("UpdateAvailable", "False", ""),
                ("Degraded", "False", ""),
                ("NoErrors", "True", ""),
            ],
        ),
        unready("young").with("/status/conditions/0/lastTransitionTime", "2024-03-05T14:59:30Z"),
        unready("suspended").with("/spec/suspend", true),
        unready("stopped").with("/status/conditions/0/reason", "Stopped"),
    ]);
    report.analyze().assert_none(UNWELL);
}

#[test]
fn a_custom_resource_leads_to_what_it_owns_or_refers_to() {
    let unready = queue("mail", &[("Ready", "False", "the broker is not up")]);
    let owned = deployment("web", 1, 0).with("/metadata/ownerReferences", json!([{"kind": "Queue", "name": "mail"}]));
    let report = shop([unready.clone(), owned, of_app(crashing("shop/web-1", (1, "Error")), "web")]).analyze();
    assert!(is_caused_by(report.only(UNWELL), report.only("crash-loop")));
    let report = shop([unready.with("/spec/auth/passwordSecretRef/name", "login")]).analyze();
    assert_eq!(names(&report.only(UNWELL)["culprits"]), ["login"]);
}

#[test]
fn a_workload_that_no_rule_explains_is_told_by_its_pods_condition() {
    let message = "corresponding condition of pod readiness gate \"example.com/registered\" does not exist";
    let gated = condition("Ready", "False", "14:56:00", message).with("/reason", "ReadinessGatesNotReady");
    let report = shop([deployment("web", 1, 0), server("web").with("/status/conditions/0", gated)]).analyze();
    assert_says(&report.only(UNWELL)["summary"], "example.com/registered");
}

#[test]
fn a_reference_is_broken_only_if_it_is_required_and_its_kind_was_listed() {
    let reading = |reference: Value| {
        let container = json!({"env": [{"name": "A", "valueFrom": {"configMapKeyRef": reference}}]});
        let cron = object("batch/v1", "CronJob", "shop/report")
            .with("/spec/jobTemplate/spec/template/spec/containers", json!([container]));
        [cron, object("v1", "ConfigMap", "shop/settings").with("/data/region", "north")]
    };
    let report = shop(reading(json!({"name": "setings", "key": "region"}))).analyze();
    assert_says(
        &report.only(DANGLING)["summary"],
        "ConfigMap setings, which does not exist (did you mean \"settings\"?)",
    );
    assert_eq!(
        shop(reading(json!({"name": "settings", "key": "zone"}))).analyze().only(DANGLING)["reason"],
        "missing-key"
    );
    shop(reading(json!({"name": "other", "key": "region", "optional": true}))).analyze().assert_none(DANGLING);
    let [cron, _] = reading(json!({"name": "other", "key": "region"}));
    crate::support::Gather::new().object(cron).analyze().assert_none(DANGLING);
}

#[test]
fn pods_that_run_do_not_yet_miss_their_secret() {
    let mounting =
        deployment("web", 1, 1).with("/spec/template/spec/volumes", json!([{"secret": {"secretName": "tls"}}]));
    assert_eq!(verdict(shop([mounting, server("web")]).analyze().only(DANGLING)), ("info", "active"));
}
