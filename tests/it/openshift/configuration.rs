//! `configuration-failing` and `login-failing`.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::openshift::*;
use crate::support::{Gather, Report, is_caused_by, names};

const FAILING: &str = "configuration-failing";
const PROXY_DOWN: &str =
    r#"Get "https://cloud.example.org/": proxyconnect tcp: dial tcp 192.0.2.8:3128: connect: connection refused"#;

fn proxy() -> Value {
    config("Proxy", json!({"httpsProxy": "http://svc:hunter2@proxy.example.com:3128"}))
}

fn directory() -> Value {
    let ldap = json!({"url": "ldaps://ldap.example.com/ou=people?uid", "bindPassword": {"name": "ldap-bind"}});
    config("OAuth", json!({"identityProviders": [{"name": "staff", "type": "LDAP", "ldap": ldap}]}))
}

fn logins(users: &[&str], minutes: std::ops::Range<u32>, error: &str) -> Report {
    let line = |(minute, user): (u32, &&str)| {
        klog(&format!("14:{minute}:00"), &format!(r#"Error authenticating "{user}" with provider "staff": {error}"#))
    };
    let lines: String = minutes.zip(users.iter().cycle()).map(line).collect();
    Gather::new()
        .object(directory())
        .pod_log("openshift-authentication", "oauth-a", "oauth-openshift", "current.log", &lines)
        .analyze()
}

#[test]
fn operators_that_fail_on_the_proxy_have_it_as_their_one_cause() {
    let report = Gather::new()
        .object(list([proxy(), degraded("insights", PROXY_DOWN), degraded("storage", PROXY_DOWN)]))
        .analyze();
    let finding = report.only(FAILING);
    assert_eq!(finding["title"], "Proxy cluster: the proxy cannot be reached");
    assert_says(&finding["summary"], "Its spec.httpsProxy is http://proxy.example.com:3128.");
    assert!(!report.0.to_string().contains("hunter2"));
    assert_eq!(report.of("operator-degraded").iter().filter(|it| is_caused_by(it, finding)).count(), 2);
}

#[test]
fn a_bare_status_is_the_proxys_only_where_one_is_set() {
    let refused =
        || Gather::new().object(degraded("insights", r#"Post "https://console.example.org/upload": Forbidden"#));
    assert_eq!(refused().object(proxy()).analyze().only(FAILING)["reason"], "proxy-refuses");
    refused().object(config("Proxy", json!({}))).analyze().assert_none(FAILING);
}

#[test]
fn an_operands_error_counts_if_it_began_with_the_complaint() {
    let analyze = |minutes| {
        Gather::new()
            .object(list([
                proxy(),
                degraded("console", "SyncLoopRefreshDegraded: failed"),
                ready("openshift-console/console-a", "13:00:10"),
            ]))
            .pod_log("openshift-console", "console-a", "app", "current.log", &klog_each_minute(minutes, PROXY_DOWN))
            .analyze()
    };
    let report = analyze(32..60);
    assert!(is_caused_by(report.only("operator-degraded"), report.only(FAILING)));
    analyze(0..60).assert_none(FAILING);
    analyze(32..40).assert_none(FAILING);
}

#[test]
fn a_secret_that_a_provider_names_is_blamed_with_it() {
    let message = r#"OAuthServerConfigObservationDegraded: error validating secret openshift-config/ldap-bind: secret "ldap-bind" not found"#;
    let report = Gather::new().object(list([directory(), degraded("authentication", message)])).analyze();
    assert_eq!(names(&report.only(FAILING)["culprits"]), ["cluster", "ldap-bind"]);
    assert_says(&report.only(FAILING)["summary"], "is the bind password of identity provider staff");
}

#[test]
fn each_operators_own_configuration_is_found() {
    for (operator, message, kind, name) in [
        ("image-registry", "Degraded: Error: storage backend not configured", "Config", "cluster"),
        (
            "monitoring",
            "the Cluster Monitoring ConfigMap could not be parsed: unknown field",
            "ConfigMap",
            "cluster-monitoring-config",
        ),
        ("network", "Not applying unsafe configuration change: cannot change ovn-kubernetes MTU", "Network", "cluster"),
        ("insights", "Reporting was not allowed: your token has expired", "Secret", "pull-secret"),
    ] {
        let report = Gather::new().object(degraded(operator, message)).analyze();
        let subject = &report.only(FAILING)["subject"];
        assert_eq!([&subject["kind"], &subject["name"]], [kind, name]);
        assert!(is_caused_by(report.only("operator-degraded"), report.only(FAILING)));
    }
}

#[test]
fn a_refused_bind_account_is_blamed_and_not_the_users() {
    let report = logins(&["ana", "bo"], 50..60, r#"LDAP Result Code 49 "Invalid Credentials": "#);
    let finding = report.only("login-failing");
    assert_eq!(
        finding["title"],
        "Logins through identity provider staff fail: the directory refuses the cluster's bind account"
    );
    assert_says(&finding["summary"], "10 logins by 2 users");
    assert_eq!(names(&finding["culprits"]), ["cluster", "ldap-bind"]);
}

#[test]
fn a_stray_error_or_one_users_odd_one_is_no_fault_of_logins() {
    logins(&["ana", "bo"], 58..60, "dial tcp 192.0.2.9:636: i/o timeout").assert_none("login-failing");
    logins(&["ana"], 50..60, "something odd").assert_none("login-failing");
    assert_eq!(logins(&["ana", "bo"], 50..60, "something odd").only("login-failing")["reason"], "unknown");
}
