//! What stands behind a refusal, and quotas whose refusal was not collected.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::{Gather, is_caused_by, names};

fn quota(resource: &str, used: &str, hard: &str) -> Value {
    object("v1", "ResourceQuota", "shop/limits")
        .with("/status", json!({"hard": {resource: hard}, "used": {resource: used}}))
}

fn none_of(gather: Gather, kind: &str) -> Gather {
    let path = format!("namespaces/shop/core/{}s.yaml", kind.to_lowercase());
    gather.file(&path, format!("apiVersion: v1\nitems: []\nkind: {kind}List\n"))
}

fn refused(replica_set: &str, message: &str) -> Value {
    let message = format!("Error creating: pods \"web-\" is forbidden: {message}");
    event_about("ReplicaSet", replica_set, ("FailedCreate", &message), 12, ONGOING)
}

#[test]
fn a_full_quota_counts_only_where_something_is_absent() {
    let caller =
        ready("shop/web", "14:00:00").with("/spec/containers/0/env", json!([{"name": "CART", "value": "cart:7070"}]));
    let analyze = |objects: Vec<Value>| none_of(Gather::new().object(list(objects)), "Service").analyze();
    let report = analyze(vec![quota("services", "4", "4"), caller.clone()]);
    assert_eq!(report.only("quota-exhausted")["reason"], "quota-services");
    assert_says(&report.only("quota-exhausted")["title"], "no room for Service cart: services is at 4 of 4");
    analyze(vec![quota("services", "4", "4")]).assert_none("quota-exhausted");
    analyze(vec![quota("services", "3", "4"), caller]).assert_none("quota-exhausted");
}

#[test]
fn a_workloads_missing_pod_is_measured_against_what_is_left() {
    let template = json!({"containers": [{"name": "app", "resources": {"requests": {"memory": "1Gi"}}}]});
    let short = object("apps/v1", "Deployment", "shop/web")
        .merged(json!({"spec": {"replicas": 2, "template": {"spec": template}}, "status": {"replicas": 1}}));
    let analyze = |used| Gather::new().object(list([short.clone(), quota("requests.memory", used, "2Gi")])).analyze();
    assert_says(&analyze("1536Mi").only("quota-exhausted")["summary"], "leaves 512Mi for requests.memory");
    analyze("1Gi").assert_none("quota-exhausted");
}

#[test]
fn a_refusal_for_an_account_that_exists_by_now_is_over() {
    let refusal = refused("shop/web-1", "error looking up service account shop/web: serviceaccount \"web\" not found");
    let gather = Gather::new().object(refusal);
    assert_eq!(gather.analyze().only("admission-denied")["status"], "active");
    gather.object(object("v1", "ServiceAccount", "shop/web")).analyze().assert_no_alarm();
}

#[test]
fn the_namespace_is_the_culprit_of_its_pod_security_level() {
    let report = Gather::new()
        .object(refused("shop/web-1", "violates PodSecurity \"restricted:latest\": runAsNonRoot != true"))
        .analyze();
    assert_eq!(names(&report.only("admission-denied")["culprits"]), ["PodSecurity", "shop"]);
}

#[test]
fn a_catalogs_refused_pod_is_held_up() {
    let catalog = object("operators.coreos.com/v1alpha1", "CatalogSource", "shop/tools").with(
        "/status/message",
        "pods \"tools-x\" is forbidden: violates PodSecurity \"restricted:v1.24\": runAsNonRoot != true",
    );
    assert_says(
        &Gather::new().object(catalog).analyze().only("admission-denied")["title"],
        "the pods of CatalogSource shop/tools",
    );
}

#[test]
fn a_missing_uid_range_is_the_root_of_the_secrets_that_the_service_ca_owes() {
    let lacks =
        "error fetching namespace \"openshift-service-ca\": unable to find annotation openshift.io/sa.scc.uid-range";
    let owner = json!([{"kind": "Deployment", "name": "service-ca", "controller": true}]);
    let objects = [
        object("apps/v1", "ReplicaSet", "openshift-service-ca/service-ca-1")
            .merged(json!({"metadata": {"ownerReferences": owner}, "status": {"replicas": 0}})),
        refused("openshift-service-ca/service-ca-1", lacks),
        object("v1", "Service", "shop/web")
            .with("/metadata/annotations/service.beta.openshift.io~1serving-cert-secret-name", "web-tls"),
        creating("shop/web"),
        event(
            "shop/web",
            "FailedMount",
            "MountVolume.SetUp failed for volume \"tls\" : secret \"web-tls\" not found",
            ONGOING,
        ),
    ];
    let report = Gather::new().object(list(objects)).analyze();
    assert_eq!(report.only("admission-denied")["reason"], "uid-range");
    assert!(is_caused_by(report.only("volume-mount-failing"), report.only("admission-denied")));
}

#[test]
fn only_an_add_ons_webhook_may_be_removed() {
    let steps = |name: &str| {
        let configuration = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard")
            .with("/webhooks", json!([{"name": name}]));
        let message =
            format!("Error creating: Internal error occurred: failed calling webhook \"{name}\": connection refused");
        let failure = event_about("ReplicaSet", "shop/web-1", ("FailedCreate", &message), 12, ONGOING);
        Gather::new().object(list([configuration, failure])).analyze().only("webhook-unreachable")["next_steps"]
            .to_string()
    };
    assert!(steps("guard.example.com").contains("then remove it"));
    assert!(!steps("pod.network-node-identity.openshift.io").contains("then remove it"));
}

#[test]
fn a_binding_that_was_deleted_just_before_the_refusals_is_the_culprit() {
    let culprits = |deleted: &str| {
        let record = json!({
            "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": "1", "stage": "ResponseComplete", "verb": "delete",
            "user": {"username": "admin"}, "objectRef": {"resource": "rolebindings", "namespace": "shop", "name": "reader"},
            "responseStatus": {"code": 200}, "stageTimestamp": at(deleted),
        });
        let error = r#"secrets is forbidden: User "system:serviceaccount:shop:web" cannot list resource "secrets" in API group "" in the namespace "shop""#;
        let gather = Gather::new().object(crashing("shop/web", (1, "Error"))).audit_log([record]);
        gather.pod_log("shop", "web", "app", "previous.log", &klog("14:58:04", error)).analyze().only("access-denied")["culprits"].clone()
    };
    assert_eq!(names(&culprits("14:50:00")), ["reader"]);
    assert_eq!(culprits("13:00:00"), json!([]));
}
