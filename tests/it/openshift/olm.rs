//! The rules about the operators that OLM installs.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::{Gather, Report, is_caused_by, names};

fn olm(kind: &str, name: &str) -> Value {
    object("operators.coreos.com/v1alpha1", kind, &format!("ops/{name}"))
}

fn subscription(name: &str, conditions: &[Value]) -> Value {
    olm("Subscription", name)
        .with("/spec", json!({"name": name, "channel": "stable", "source": "mirror", "sourceNamespace": "ops"}))
        .with("/status", json!({"conditions": conditions, "installPlanRef": {"name": "install-a"}}))
}

fn plan(phase: &str, error: &str) -> Value {
    olm("InstallPlan", "install-a")
        .with("/spec/clusterServiceVersionNames", json!(["cache.v2"]))
        .with("/status", json!({"phase": phase, "conditions": [condition("Installed", "False", "14:00:00", error)]}))
}

fn version(phase: &str, reason: &str, since: &str) -> Value {
    olm("ClusterServiceVersion", "cache.v2")
        .with("/status", json!({"phase": phase, "reason": reason, "lastTransitionTime": at(since)}))
}

fn analyze<const N: usize>(objects: [Value; N]) -> Report {
    Gather::new().object(list(objects)).analyze()
}

#[test]
fn a_failed_resolution_blames_the_subscription_that_the_error_is_about() {
    let error = "constraints not satisfiable: no operators found in channel stable of package b in the catalog referenced by subscription b, subscription b exists";
    let failed = [condition("ResolutionFailed", "True", "14:00:00", error)];
    let report = analyze([subscription("a", &failed), subscription("b", &failed)]);
    let finding = report.only("olm-resolution-failed");
    assert_eq!((&finding["reason"], names(&finding["culprits"])), (&json!("no-channel"), vec!["b"]));
    assert_says(&finding["summary"], "has spec.channel set to stable");
}

#[test]
fn a_failed_plan_is_told_in_its_own_words_and_not_as_a_failed_unpack() {
    let failed = || subscription("cache", &[condition("InstallPlanFailed", "True", "14:00:00", "")]);
    let report =
        analyze([failed(), plan("Failed", r#"error creating role cache: Role "cache" is invalid: bad owner"#)]);
    assert_says(&report.only("olm-plan-failed")["summary"], "error creating role cache");
    report.assert_none("olm-unpack-failed");
    let report = analyze([failed(), plan("Failed", "Bundle unpacking failed. Reason: DeadlineExceeded")]);
    assert_eq!(report.only("olm-unpack-failed")["subject"]["name"], "cache");
    report.assert_none("olm-plan-failed");
}

#[test]
fn a_plan_that_no_subscription_follows_any_more_is_left_alone() {
    let moved_on = subscription("cache", &[]).with("/status/installPlanRef/name", "install-b");
    analyze([moved_on, plan("Failed", "error creating role cache")]).assert_none("olm-plan-failed");
}

#[test]
fn approval_is_an_alarm_only_where_it_keeps_an_automatic_operator_from_being_installed() {
    let manual = || subscription("store", &[]).with("/spec/installPlanApproval", "Manual");
    let waiting = || plan("RequiresApproval", "");
    let report = analyze([manual(), subscription("shipper", &[]), waiting()]);
    assert_eq!(report.only("olm-approval-pending")["severity"], "warning");
    assert_says(&report.only("olm-approval-pending")["summary"], "shares the plan with the Manual one for store");
    assert_eq!(analyze([manual(), waiting()]).only("olm-approval-pending")["severity"], "info");
    analyze([manual(), plan("Complete", "")]).assert_none("olm-approval-pending");
}

#[test]
fn a_second_operator_group_is_one_finding_for_all_that_it_stops() {
    let error =
        "attenuated service account query failed - more than one operator group(s) are managing this namespace count=2";
    let failed = version("Failed", "TooManyOperatorGroups", "14:00:00");
    let [first, second] = ["a", "b"].map(|name| olm("OperatorGroup", name));
    let report =
        analyze([first.clone(), second.clone(), failed, subscription("cache", &[]), plan("Installing", error)]);
    assert_eq!(report.findings().len(), 1);
    assert_eq!(names(&report.only("olm-group-unfit")["culprits"]), ["a", "b"]);
    assert_eq!(
        analyze([first.clone(), second, subscription("cache", &[])]).only("olm-group-unfit")["reason"],
        "several"
    );
    analyze([first, subscription("cache", &[])]).assert_none("olm-group-unfit");
}

#[test]
fn a_pending_version_names_what_it_lacks() {
    let requirements = json!([
        {"kind": "CustomResourceDefinition", "name": "gears.example.com", "status": "NotPresent", "message": "CRD is not present"},
        {"kind": "ServiceAccount", "name": "cache", "status": "Present"},
    ]);
    let pending =
        |since| version("Pending", "RequirementsNotMet", since).with("/status/requirementStatus", requirements.clone());
    let report = analyze([pending("14:00:00")]);
    assert_eq!(
        report.only("olm-install-failed")["title"],
        "Operator cache.v2 waits for CustomResourceDefinition gears.example.com"
    );
    analyze([pending("14:58:00")]).assert_none("olm-install-failed");
}

#[test]
fn a_version_that_is_reinstalled_again_and_again_is_traced_to_its_pod() {
    let with_history = |phases: [&str; 3]| {
        let history = phases.map(|phase| json!({"phase": phase, "lastTransitionTime": at("14:50:00")}));
        let installing = version("Installing", "InstallWaiting", "14:59:00")
            .with("/status/conditions", json!(history))
            .with("/spec/install/spec/deployments", json!([{"name": "cache"}]));
        analyze([installing, of_deployment(crashing("ops/cache-a", (1, "Error")), "cache")])
    };
    let report = with_history(["Succeeded", "Failed", "Failed"]);
    assert!(is_caused_by(report.only("olm-install-failed"), report.only("crash-loop")));
    with_history(["Failed", "Failed", "Succeeded"]).assert_none("olm-install-failed");
}

#[test]
fn an_extension_that_keeps_retrying_is_traced_to_its_catalog() {
    let with = |kind, reason, message| {
        let progressing = condition("Progressing", "True", "14:00:00", message).with("/reason", reason);
        object("olm.operatorframework.io/v1", kind, "cache").with("/status/conditions", json!([progressing]))
    };
    let report = analyze([
        with("ClusterExtension", "Retrying", "no bundles found"),
        with("ClusterCatalog", "Retrying", "manifest unknown"),
    ]);
    assert_says(&report.only("olm-extension-failing")["summary"], "no bundles found");
    assert!(is_caused_by(report.only("olm-extension-failing"), report.only("olm-cluster-catalog-failing")));
    assert!(
        analyze([with("ClusterExtension", "Succeeded", ""), with("ClusterCatalog", "Succeeded", "")])
            .findings()
            .is_empty()
    );
}

#[test]
fn a_deleted_catalog_that_olm_still_asks_is_the_cause() {
    let error = "failed to populate resolver cache from source partners/ops: failed to list bundles: no such host";
    let failed = || subscription("cache", &[condition("ResolutionFailed", "True", "14:00:00", error)]);
    let report = analyze([failed(), olm("CatalogSource", "mirror")]);
    let [cause, effect] = report.of("olm-resolution-failed")[..] else { panic!("{:#}", report.0) };
    assert!(cause["reason"] == "deleted-catalog" && is_caused_by(effect, cause));
    for other in [olm("CatalogSource", "partners"), olm("OperatorGroup", "a")] {
        assert_eq!(analyze([failed(), other]).only("olm-resolution-failed")["reason"], "catalog-unreachable");
    }
}
