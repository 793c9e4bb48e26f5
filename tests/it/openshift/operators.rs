//! `operator-degraded` and `operator-unavailable`.

use serde_json::json;

use crate::support::build::*;
use crate::support::openshift::*;
use crate::support::{Gather, is_caused_by, names};

#[test]
fn operators_that_name_one_node_are_its_symptoms() {
    let message = "NodeControllerDegraded: The master nodes not ready: node \"master-2\" not ready since 2024-03-05 14:10:00 +0000 UTC because NodeStatusUnknown (Kubelet stopped posting node status.)";
    let machines = unavailable("control-plane-machine-set", "Missing 1 available pod(s)")
        .with("/status/conditions/0/reason", "UnavailableReplicas");
    let report = Gather::new()
        .object(list([
            degraded("etcd", message),
            degraded("kube-scheduler", message),
            machines,
            node("master-2", "Unknown"),
        ]))
        .analyze();
    let operators = [report.of("operator-degraded"), report.of("operator-unavailable")].concat();
    assert_eq!(operators.len(), 3);
    for finding in operators {
        assert_says(&finding["title"], "node master-2 is not ready");
        assert!(is_caused_by(finding, report.only("node-not-ready")));
    }
}

#[test]
fn a_node_that_only_operators_name_is_still_their_one_cause() {
    let message = "NodeControllerDegraded: The master nodes not ready: node \"master-2\" not ready since 2024-03-05 14:10:00 +0000 UTC because KubeletNotReady (PLEG is not healthy)";
    let report = Gather::new().object(list([degraded("etcd", message), node("master-0", "True")])).analyze();
    assert!(is_caused_by(report.only("operator-degraded"), report.only("node-not-ready")));
}

#[test]
fn an_operator_is_traced_to_the_certificate_that_it_rejects() {
    let message = "RouteHealthDegraded: failed to GET route: Get \"https://console.apps.example.com\": x509: certificate has expired or is not yet valid: current time 2024-03-05T14:59:00Z is after 2024-03-05T14:00:00Z";
    let report = Gather::new().object(degraded("console", message)).analyze();
    assert_says(&report.only("operator-degraded")["title"], "a certificate is not accepted");
    assert!(is_caused_by(report.only("operator-degraded"), report.only("certificate-invalid")));
}

#[test]
fn pods_are_blamed_only_where_the_message_speaks_of_them() {
    let analyze = |message| {
        let pods = [crashing("openshift-console/console-a", (1, "Error")), creating("openshift-config/other")];
        Gather::new().object(list(pods)).object(unavailable("console", message)).analyze()
    };
    let report = analyze("DeploymentAvailable: 0 replicas available for console deployment");
    let finding = report.only("operator-unavailable");
    assert_eq!((&finding["severity"], names(&finding["culprits"])), (&json!("critical"), vec!["console-a"]));
    assert!(is_caused_by(finding, report.only("crash-loop")));
    assert_eq!(
        analyze("CustomLogoDegraded: the logo file is empty").only("operator-unavailable")["caused_by"],
        json!([])
    );
}

#[test]
fn an_operator_that_users_do_not_need_is_a_warning() {
    let report = Gather::new().object(unavailable("insights", "Unable to report")).analyze();
    assert_eq!(report.only("operator-unavailable")["severity"], "warning");
}

#[test]
fn a_brief_complaint_is_info_only_during_a_rollout() {
    let brief =
        || Gather::new().object(operator("network", condition("Degraded", "True", "14:58:30", "connection refused")));
    assert_eq!(brief().analyze().only("operator-degraded")["severity"], "warning");
    brief().object(updating("14:40:00", &[])).analyze().assert_no_alarm();
}

#[test]
fn healthy_operators_are_quiet() {
    let conditions = [("Degraded", "False"), ("Available", "True"), ("Upgradeable", "False")];
    let operators =
        conditions.map(|(name, status)| operator(&name.to_lowercase(), condition(name, status, "13:00:00", "")));
    assert!(Gather::new().object(list(operators)).analyze().findings().is_empty());
}

#[test]
fn a_failure_to_fetch_rules_is_monitorings_and_not_the_garbage_collectors() {
    let message = "GarbageCollectorDegraded: error fetching rules: dial tcp: lookup thanos-querier.openshift-monitoring.svc on 172.30.0.10:53: no such host";
    let report = Gather::new()
        .object(list([degraded("kube-controller-manager", message), unavailable("monitoring", "Rollout failed")]))
        .analyze();
    assert!(is_caused_by(report.only("operator-degraded"), report.only("operator-unavailable")));
    assert_says(&report.only("operator-degraded")["ruled_out"], "Garbage collection");
    report.assert_none("dns-failing");
}

#[test]
fn an_operator_is_traced_to_its_aggregated_api() {
    let service = object("apiregistration.k8s.io/v1", "APIService", "v1.route.openshift.io")
        .with("/spec/service", json!({"namespace": "openshift-apiserver", "name": "api"}))
        .with(
            "/status/conditions",
            json!([condition("Available", "False", "14:30:00", "endpoints have no addresses")
                .with("/reason", "MissingEndpoints")]),
        );
    let message =
        "APIServicesAvailable: \"route.openshift.io.v1\" is not ready: an attempt failed with statusCode = 503";
    let report = Gather::new().object(service).object(unavailable("openshift-apiserver", message)).analyze();
    assert!(is_caused_by(report.only("operator-unavailable"), report.only("apiservice-unavailable")));
}
