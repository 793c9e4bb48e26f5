use crate::admission::*;
use crate::support::*;

const CALL: &str = r#"failed calling webhook "guard.example.com": failed to call webhook: Post "https://guard.policy.svc:443/check?timeout=10s""#;

fn refused(why: &str) -> String {
    format!("Internal error occurred: {CALL}: {why}")
}

fn configuration(kind: &str, policy: &str) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": format!("{kind}WebhookConfiguration"), "metadata": {"name": "guard"},
        "webhooks": [{
            "name": "guard.example.com", "failurePolicy": policy, "rules": [{"resources": ["pods"]}],
            "clientConfig": {"service": {"namespace": "policy", "name": "guard"}},
        }],
    })
}

fn service() -> Value {
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "policy", "name": "guard"}, "spec": {"selector": {"app": "guard"}}})
}

fn api_server_log(failing: &str, minutes: std::ops::Range<u32>) -> Gather {
    let lines =
        [format!("Failed calling webhook, failing {failing} guard.example.com: {CALL}: EOF"), format!("{CALL}: EOF")];
    Gather::new().control_plane_log(
        "kube-apiserver",
        "master-0",
        &lines.map(|line| every_minute(minutes.clone(), &line)).concat(),
    )
}

#[test]
fn the_innermost_error_is_the_cause() {
    for (error, cause) in [
        (r#"service "guard" not found"#, "its Service does not exist"),
        (r#"no endpoints available for service "guard""#, "its Service has no ready pod"),
        ("context deadline exceeded", "it does not answer in time"),
        ("x509: certificate signed by unknown authority", "its certificate is not trusted"),
    ] {
        let report = Gather::new().object(failed_create("shop", "web-5d", "14:58:00", &refused(error))).analyze();
        let finding = report.only("webhook-unreachable");
        assert_eq!((text(&finding["cause"]), text(&finding["status"])), (cause, "active"));
        assert_eq!(text(&finding["missing"][0]).contains("oc adm inspect ns/policy"), !error.contains("x509"));
        assert!(!text(&finding["summary"]).contains("does not exist"), "what was not gathered is not missing");
        report.assert_none("admission-denied");
    }
}

#[test]
fn a_fault_of_its_pod_is_the_root() {
    let report = Gather::new()
        .object(failed_create("shop", "web-5d", "14:58:00", &refused("no endpoints available")))
        .object(configuration("Validating", "Fail"))
        .object(service())
        .object(unpullable_pod("policy", "guard-1"))
        .analyze();
    let finding = report.only("webhook-unreachable");
    assert!(is_caused_by(finding, report.only("image-pull-failing")));
    assert_eq!(names(&finding["culprits"]), ["guard-1", "guard"]);
}

#[test]
fn an_expired_certificate_is_the_root() {
    let report = Recording::named("webhook-cert-expired-1.34.3").analyze();
    assert!(is_caused_by(report.only("webhook-unreachable"), report.only("certificate-invalid")));
}

#[test]
fn holding_up_three_namespaces_is_critical_and_its_own_is_a_deadlock() {
    let gather = ["shop", "blog", "policy"].into_iter().fold(Gather::new(), |gather, namespace| {
        gather.object(replica_set(namespace, "web-5d", Some(&refused("no endpoints available"))))
    });
    let report = gather.analyze();
    let finding = report.only("webhook-unreachable");
    assert_eq!(finding["severity"], "critical");
    assert!(text(&finding["next_steps"][0]).contains("cannot recover by itself"));
}

#[test]
fn the_api_servers_log_is_enough() {
    assert_eq!(api_server_log("closed", 50..59).analyze().only("webhook-unreachable")["status"], "active");
    api_server_log("closed", 10..19).still_logging().analyze().assert_no_alarm();
    let mut recovered = guard_pod("policy", "guard-1", true);
    recovered["status"]["conditions"][0]["lastTransitionTime"] = json!(at("14:58:20"));
    api_server_log("closed", 50..59).object(service()).object(recovered).analyze().assert_no_alarm();
}

#[test]
fn failing_open_refuses_nothing() {
    api_server_log("open", 57..59).analyze().assert_none("webhook-unreachable");
    let report = api_server_log("open", 50..59).analyze();
    assert_eq!(report.only("webhook-unreachable")["severity"], "info");
}

#[test]
fn the_operators_condition_counts_by_the_failure_policy() {
    let operator = json!({
        "apiVersion": "operator.openshift.io/v1", "kind": "KubeAPIServer", "metadata": {"name": "cluster"},
        "status": {"conditions": [{
            "type": "ValidatingAdmissionWebhookConfigurationError", "status": "True", "reason": "WebhookServiceNotFound",
            "message": "guard.example.com: unable to find service guard.policy: service \"guard\" not found",
        }]},
    });
    for (policy, severity) in [("Fail", "warning"), ("Ignore", "info")] {
        let report = Gather::new().object(&operator).object(configuration("Validating", policy)).analyze();
        assert_eq!(report.only("webhook-unreachable")["severity"], severity);
    }
}

#[test]
fn a_webhook_that_answers_is_a_denial_of_its_own_plugin() {
    let denial = r#"admission webhook "guard.example.com" denied the request: no owner label"#;
    let report = Gather::new()
        .object(replica_set("shop", "web-5d", Some(denial)))
        .object(configuration("Mutating", "Fail"))
        .analyze();
    assert_eq!(names(&report.only("admission-denied")["culprits"]), ["MutatingAdmissionWebhook", "guard.example.com"]);
    report.assert_none("webhook-unreachable");
}

#[test]
fn a_passing_tests_own_webhook_is_ignored() {
    let report = api_server_log("closed", 39..59).test_log(&test_run("fails closed", "policy", "", None)).analyze();
    report.assert_none("webhook-unreachable");
}
