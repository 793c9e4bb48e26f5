use serde_json::{Value, json};

use super::{deployment, look_up, request, with_variable, written};
use crate::support::build::{With, assert_says, at, crashing, list, object, ready, waiting};
use crate::support::{Gather, text};

/// A pod of Deployment shop/web's second revision, which began to fail at 14:30.
fn of_web(pod: Value) -> Value {
    pod.with("/metadata/creationTimestamp", at("14:30:00"))
        .with("/metadata/ownerReferences", json!([{"kind": "ReplicaSet", "name": "web-1", "controller": true}]))
}

fn unpullable(revisions: &[(&str, Value)]) -> Gather {
    let pod = waiting("shop/web-1-x", "ErrImagePull", "manifest unknown").with("/spec/containers/0/image", "app:1.5");
    Gather::new().object(list(deployment(revisions))).object(of_web(pod))
}

fn patch(clock: &str, user: &str) -> Value {
    request(clock, user, "patch", "deployments/shop/web")
}

#[test]
fn the_change_to_the_field_that_matters_is_the_trigger_and_not_the_latest() {
    let gather = unpullable(&[
        ("13:00:00", json!({"image": "app:1.4"})),
        ("14:29:40", json!({"image": "app:1.5"})),
        ("14:29:58", with_variable("LOG_LEVEL", "info").with("/image", "app:1.5")),
    ]);
    let gather = gather.audit_log([patch("14:29:40", "anna"), patch("14:29:58", "bob")]);
    let report = gather.analyze();
    let finding = report.only("image-pull-failing");
    assert_eq!(finding["trigger"]["by"], "anna");
    assert_eq!(finding["timeline"]["steps"][0]["kind"], "trigger");
    assert_says(
        &finding["summary"],
        "anna changed Deployment shop/web with oc: containers[app].image: app:1.4 → app:1.5",
    );
    assert_says(&report.0["verdict"], "anna changed Deployment shop/web");
    assert!(look_up(&gather, "why deploy/web").ok().contains("It followed a change at 2024-03-05 14:29:40 UTC: anna"));
}

#[test]
fn no_trigger_without_a_fit_in_field_and_time() {
    let image = |tag: &str| json!({"image": format!("app:{tag}")});
    let unrelated =
        [("13:00:00", image("1.5")), ("14:29:58", with_variable("LOG_LEVEL", "info").with("/image", "app:1.5"))];
    let afterwards = [("13:00:00", image("1.4")), ("14:50:00", image("1.5"))];
    for revisions in [unrelated, afterwards] {
        let report = unpullable(&revisions).audit_log([patch(revisions[1].0, "bob")]).analyze();
        assert_eq!(report.only("image-pull-failing")["trigger"], Value::Null);
    }
}

#[test]
fn without_an_audit_log_the_trigger_has_no_user() {
    let report =
        unpullable(&[("13:00:00", json!({"image": "app:1.4"})), ("14:29:58", json!({"image": "app:1.5"}))]).analyze();
    let finding = report.only("image-pull-failing");
    assert_eq!((&finding["trigger"]["by"], text(&finding["trigger"]["fields"][0]["after"])), (&Value::Null, "app:1.5"));
    assert_says(&finding["missing"], "Only the audit logs name the user");
}

fn crashing_on_settings(edits: &[(&str, &str, &str)]) -> Value {
    let volumes = ["settings", "limits"].map(|name| json!({"name": name, "configMap": {"name": name}}));
    let pod = of_web(crashing("shop/web-1-x", (1, "Error"))).with("/spec/volumes", json!(volumes));
    let edit =
        |(clock, user, map): &(&str, &str, &str)| request(clock, user, "patch", &format!("configmaps/shop/{map}"));
    let gather =
        Gather::new().object(list(deployment(&[("13:00:00", json!({})), ("13:00:01", json!({}))]))).object(pod);
    let deleted = request("14:29:59", "carol", "delete", "pods/shop/web-1-w");
    gather.audit_log(edits.iter().map(edit).chain([deleted])).analyze().only("crash-loop").clone()
}

#[test]
fn a_config_map_counts_only_if_the_pod_reads_it() {
    let finding = crashing_on_settings(&[("14:28:00", "anna", "settings"), ("14:29:00", "bob", "other")]);
    assert_eq!([&finding["trigger"]["by"], &finding["trigger"]["object"]["name"]], ["anna", "settings"]);
    assert_eq!(crashing_on_settings(&[("13:10:00", "anna", "settings")])["trigger"], Value::Null);
}

#[test]
fn of_two_authors_who_fit_alike_neither_is_named() {
    let finding = crashing_on_settings(&[("14:28:30", "anna", "settings"), ("14:29:00", "bob", "limits")]);
    assert_eq!(finding["trigger"], Value::Null);
    assert_says(
        &finding["missing"],
        "More than one change could have set this off: anna changed ConfigMap shop/settings",
    );
}

#[test]
fn a_deletion_counts_hours_later() {
    let pod = of_web(waiting("shop/web-1-x", "CreateContainerConfigError", "secret \"login\" not found"));
    let gather = Gather::new().object(pod).audit_log([request("11:00:00", "anna", "delete", "secrets/shop/login")]);
    assert_says(&gather.analyze().only("container-config-error")["trigger"]["text"], "anna deleted Secret shop/login");
}

#[test]
fn why_names_who_halted_or_removed_an_object() {
    let job = object("batch/v1", "CronJob", "shop/invoice").with("/spec/suspend", true);
    let job = written(job, "kubectl-patch", "13:30:00", json!({"f:spec": {"f:suspend": {}}}));
    let job = written(job, "kubectl-annotate", "14:00:00", json!({"f:metadata": {"f:annotations": {"f:owner": {}}}}));
    let gather = Gather::new().object(job).audit_log([
        request("13:30:00", "anna", "patch", "cronjobs/shop/invoice?fieldManager=kubectl-patch"),
        request("14:00:00", "bob", "patch", "cronjobs/shop/invoice?fieldManager=kubectl-annotate"),
        request("14:10:00", "bob", "patch", "deployments/crm/web?fieldManager=kubectl-annotate"),
        request("14:20:00", "carol", "delete", "namespaces/crm/crm"),
    ]);
    for (object, user) in [("cronjob/invoice -n shop", "anna"), ("deploy/web -n crm", "carol")] {
        let why: Value = serde_json::from_str(&look_up(&gather, &format!("why {object} -o json")).ok()).unwrap();
        assert_eq!([&why["state"], &why["trigger"]["by"]], ["broken", user]);
    }
}

#[test]
fn a_deleted_claim_that_a_running_pod_mounts_is_stuck_at_once() {
    let analysed = |pod: Value| {
        let claim = object("v1", "PersistentVolumeClaim", "shop/data")
            .with("/metadata/deletionTimestamp", at("14:57:00"))
            .with("/metadata/finalizers", json!(["kubernetes.io/pvc-protection"]));
        let pod = pod.with("/spec/volumes", json!([{"persistentVolumeClaim": {"claimName": "data"}}]));
        let deleted = request("14:57:00.3", "anna", "delete", "persistentvolumeclaims/shop/data");
        Gather::new().object(claim).object(pod).audit_log([deleted]).analyze()
    };
    let pod = ready("shop/wiki", "13:00:00");
    assert_eq!(analysed(pod.clone()).only("deletion-stuck")["trigger"]["by"], "anna");
    analysed(pod.with("/metadata/deletionTimestamp", at("14:59:50"))).assert_none("deletion-stuck");
}
