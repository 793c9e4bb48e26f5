use crate::admission::*;
use crate::support::*;

const REFUSAL: &str = r#"secrets is forbidden: User "system:serviceaccount:shop:sync" cannot list resource "secrets" in API group "" in the namespace "billing""#;

fn logging(namespace: &str, lines: &str, is_ready: bool) -> Report {
    Gather::new()
        .pod_log(namespace, "sync-1", "main", "current.log", lines)
        .object(guard_pod(namespace, "sync-1", is_ready))
        .analyze()
}

#[test]
fn a_workload_that_is_still_refused_is_told() {
    let report = logging("shop", &every_minute(0..59, REFUSAL), true);
    let finding = report.only("access-denied");
    assert_eq!(finding["title"], "Service account shop/sync may not list secrets in billing");
    assert_eq!((text(&finding["severity"]), text(&finding["status"])), ("warning", "active"));
    assert_eq!(names(&finding["affected"]), ["sync-1"]);
    assert!(text(&finding["next_steps"][0]).contains("oc auth can-i list secrets -n billing"));
    report.assert_none("admission-denied");
}

#[test]
fn one_refusal_counts_if_a_failing_pods_log_ends_on_it() {
    assert_eq!(logging("shop", &klog("14:57:00", REFUSAL), false).only("access-denied")["status"], "active");
    logging("shop", &klog("14:57:00", REFUSAL), true).assert_none("access-denied");
}

#[test]
fn the_errors_of_a_boot_are_quiet() {
    let boot = klog("14:50:00", REFUSAL).repeat(30) + &klog("14:57:00", REFUSAL);
    logging("shop", &boot, true).assert_none("access-denied");
    let over = every_minute(30..50, REFUSAL) + &klog("14:59:00", "something else");
    logging("shop", &over, true).assert_none("access-denied");
}

#[test]
fn a_ready_platform_pod_or_the_audit_log_alone_is_no_alarm() {
    let records = (40..59).map(|minute| audit_record(&format!("14:{minute}:00"), "dana", "forbid", ""));
    for report in
        [logging("openshift-sync", &every_minute(0..59, REFUSAL), true), Gather::new().audit_log(records).analyze()]
    {
        assert_eq!(report.only("access-denied")["severity"], "info");
    }
}

#[test]
fn it_explains_a_failed_test() {
    let report = Gather::new().test_log(&test_run("lists secrets", "e2e-1", "", Some(REFUSAL))).analyze();
    assert!(is_caused_by(report.only("test-failed"), report.only("access-denied")));
    report.assert_none("admission-denied");
}

#[test]
fn it_explains_a_webhook_that_denies_for_lack_of_a_permission() {
    let denial = format!(r#"admission webhook "guard.example.com" denied the request: {REFUSAL}"#);
    let report = logging("shop", &every_minute(30..60, &denial), true);
    let denied = report.only("admission-denied");
    assert!(is_caused_by(denied, report.only("access-denied")));
    assert!(!denied["ruled_out"].to_string().contains("RBAC"));
    assert!(!denied["next_steps"].to_string().contains("it works"));
}

#[test]
fn a_binding_for_the_accounts_namesake_is_the_culprit() {
    let culprits = |namespace: &str| {
        let binding = build::object("rbac.authorization.k8s.io/v1", "RoleBinding", "billing/readers")
            .with("/subjects", json!([{"kind": "ServiceAccount", "name": "sync", "namespace": namespace}]));
        let gather = Gather::new().pod_log("shop", "sync-1", "main", "current.log", &every_minute(0..59, REFUSAL));
        names(&gather.object(binding).analyze().only("access-denied")["culprits"]).join(" ")
    };
    assert_eq!([culprits("staging"), culprits("shop")], ["readers", ""]);
}
