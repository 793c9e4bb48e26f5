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

#[test]
fn an_operator_that_is_unavailable_and_degraded_is_one_finding_that_quotes_its_error_once() {
    let error = "the bucket is gone";
    let conditions = [("Available", "False"), ("Degraded", "True")]
        .map(|(name, status)| condition(name, status, "14:35:00", &format!("Bucket{name}: {error}")));
    let report = Gather::new().object(degraded("storage", "").with("/status/conditions", json!(conditions))).analyze();
    let [finding] = report.findings() else { panic!("{:#}", report.0["findings"]) };
    assert_eq!(finding["title"], "Operator storage is unavailable: the bucket is gone");
    assert_says(&finding["summary"], "degraded too");
    assert_eq!(finding["summary"].to_string().matches(error).count(), 1);
}

#[test]
fn an_operator_that_only_counts_failures_gets_their_error() {
    let request = |name, status| {
        object("cloudcredential.openshift.io/v1", "CredentialsRequest", &format!("openshift-cloud-credential/{name}"))
            .with(
                "/status/conditions",
                json!([condition("CredentialsProvisionFailure", status, "14:30:00", "InvalidClientTokenId")]),
            )
    };
    let operator = degraded("cloud-credential", "1 of 2 credentials requests are failing to sync.");
    let report =
        Gather::new().object(list([operator, request("ingress", "True"), request("registry", "False")])).analyze();
    assert_eq!(names(&report.only("operator-degraded")["culprits"]), ["ingress"]);
    assert_says(&report.only("operator-degraded")["summary"], "InvalidClientTokenId");
}

#[test]
fn a_vague_complaint_gets_the_error_that_its_pods_began_to_log() {
    let summary = |minutes| {
        let lines = klog_each_minute(minutes, "cannot list disks: UnauthorizedOperation");
        let objects = [degraded("storage", "timed out"), ready("openshift-storage/driver-a", "13:00:10")];
        let gather =
            Gather::new().object(list(objects)).pod_log("openshift-storage", "driver-a", "app", "current.log", &lines);
        gather.analyze().only("operator-degraded")["summary"].to_string()
    };
    assert!(summary(33..60).contains("UnauthorizedOperation"));
    assert!(!summary(0..60).contains("UnauthorizedOperation"));
}

#[test]
fn an_operator_is_traced_to_the_service_that_it_calls() {
    let message = r#"Get "https://vault.shop.svc:8200/": dial tcp 172.30.4.4:8200: connect: connection refused"#;
    let service = object("v1", "Service", "shop/vault").with("/spec/selector/app", "vault");
    let pod = crashing("shop/vault-a", (1, "Error")).with("/metadata/labels/app", "vault");
    let report = Gather::new().object(list([degraded("storage", message), service, pod])).analyze();
    assert!(is_caused_by(report.only("operator-degraded"), report.only("crash-loop")));
}

#[test]
fn a_long_rollout_is_stalled_only_if_a_pod_has_been_unready_as_long() {
    let analyze = |unready_since| {
        let rolling =
            operator("dns", condition("Progressing", "True", "13:10:00", "Have 2 available DNS pods, want 3."));
        let pod = crashing("openshift-dns/dns-default-a", (1, "Error"))
            .with("/status/conditions/0/lastTransitionTime", at(unready_since));
        Gather::new().object(list([rolling, pod])).analyze()
    };
    let report = analyze("13:10:00");
    assert!(is_caused_by(report.only("operator-stalled"), report.only("crash-loop")));
    report.assert_none("rollout-in-progress");
    analyze("14:50:00").assert_none("operator-stalled");
}
