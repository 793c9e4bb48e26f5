//! `certificate-invalid` where the certificate or the bundle was gathered, and `dns-misdirected`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::openshift::*;
use crate::support::{Gather, Report, is_caused_by, names, testdata};

const INVALID: &str = "certificate-invalid";
const EXPIRED: &str = "x509: certificate has expired or is not yet valid: current time 2024-03-05T14:59:00Z is after 2024-03-05T14:25:00Z";
const UNTRUSTED: &str = "x509: certificate signed by unknown authority";

fn pem(name: &str) -> String {
    std::fs::read_to_string(testdata(&format!("certificates/{name}.pem"))).unwrap()
}

fn secret(name: &str, pem: &str) -> Value {
    object("v1", "Secret", name).with("/data/tls.crt", STANDARD.encode(pem))
}

fn bundle(name: &str, authority: &str) -> Value {
    object("v1", "ConfigMap", &format!("openshift-config/{name}")).with("/data/ca-bundle.crt", pem(authority))
}

fn controller() -> Value {
    object("operator.openshift.io/v1", "IngressController", "openshift-ingress-operator/default")
        .with("/status/domain", "apps.example.com")
}

fn custom_ingress(pem: &str) -> Gather {
    let controller = controller().with("/spec/defaultCertificate/name", "wildcard");
    Gather::new().object(controller).object(secret("openshift-ingress/wildcard", pem))
}

fn logged(gather: Gather, message: &str) -> Report {
    gather.pod_log("shop", "cart", "app", "current.log", &klog_each_minute(40..60, message)).analyze()
}

#[test]
fn one_expired_certificate_is_one_finding_that_names_its_secret() {
    let report = custom_ingress(&pem("wildcard-expired")).object(route_failures(EXPIRED)).analyze();
    let finding = report.only(INVALID);
    assert_eq!(
        finding["title"],
        "Secret openshift-ingress/wildcard, the default certificate of IngressController default, expired at 2024-03-05 14:25:00"
    );
    assert_says(&finding["summary"], "*.apps.example.com, signed by Issuing CA and valid from 2023-03-05 14:25:00");
    assert_says(&finding["summary"], "The cluster does not rotate it");
    assert_says(&finding["next_steps"], "oc create secret tls wildcard -n openshift-ingress");
    assert_eq!(names(&finding["affected"]), ["authentication", "console"]);
    assert_eq!(report.findings().iter().filter(|it| it["caused_by"] == json!([])).count(), 1);
}

#[test]
fn routes_share_one_finding_even_without_the_secret() {
    let report = Gather::new().object(route_failures(EXPIRED)).analyze();
    assert_says(&report.only(INVALID)["title"], "The certificate of *.apps.example.com expired");
}

#[test]
fn a_secret_that_was_renewed_is_not_to_be_renewed_again() {
    let report = custom_ingress(&pem("wildcard")).object(route_failures(EXPIRED)).analyze();
    assert_says(&report.only(INVALID)["summary"], "That one is still valid");
    assert!(!report.only(INVALID)["next_steps"].to_string().contains("reissued"));
}

#[test]
fn the_platforms_own_certificate_counts_without_an_error_once_it_has_expired() {
    assert_eq!(custom_ingress(&pem("wildcard-expired")).analyze().only(INVALID)["reason"], "expired");
    custom_ingress(&pem("wildcard")).analyze().assert_none(INVALID);
    Gather::new().object(secret("shop/old", &pem("wildcard-expired"))).analyze().assert_none(INVALID);
    let generated = secret("openshift-ingress/router-certs-default", &pem("wildcard-expired"))
        .with("/metadata/ownerReferences", json!([{"kind": "Deployment", "name": "router-default"}]));
    let report = Gather::new().object(list([controller(), generated])).analyze();
    assert_says(&report.only(INVALID)["summary"], "The ingress operator made it and does not rotate it");
}

#[test]
fn pem_is_read_with_comments_and_crlf_and_what_is_no_certificate_is_passed_over() {
    let untidy = format!("# wildcard\n{}", pem("wildcard-expired")).replace('\n', "\r\n");
    custom_ingress(&untidy).analyze().only(INVALID);
    let torn = "-----BEGIN CERTIFICATE-----\nMIIBUzCB+qAD\n-----END CERTIFICATE-----\n";
    let report = custom_ingress(torn).object(route_failures(EXPIRED)).analyze();
    assert_eq!(report.only(INVALID)["subject"]["name"], "wildcard");
}

#[test]
fn an_error_without_a_host_finds_its_certificate_by_the_second_at_which_it_ended() {
    let managed = secret("shop/web-tls", &pem("wildcard-expired"))
        .with("/metadata/annotations/cert-manager.io~1certificate-name", "web");
    let report = logged(Gather::new().object(list([managed, secret("shop/other", &pem("wildcard"))])), EXPIRED);
    assert_eq!(names(&report.only(INVALID)["culprits"]), ["web-tls"]);
    assert_says(&report.only(INVALID)["summary"], "cert-manager");
}

#[test]
fn a_private_ingress_certificate_is_compared_with_the_clusters_bundle() {
    let summary = |authority| {
        let proxy = config("Proxy", json!({"trustedCA": {"name": "corporate"}}));
        let gather = custom_ingress(&pem("wildcard")).object(list([proxy, bundle("corporate", authority)]));
        gather.object(route_failures(UNTRUSTED)).analyze().only(INVALID)["summary"].clone()
    };
    assert_says(&summary("other-ca"), "holds Other CA, and not Issuing CA");
    assert_says(&summary("issuing-ca"), "has an authority of that name");
}

#[test]
fn a_webhooks_certificate_is_compared_with_its_ca_bundle() {
    let client =
        json!({"caBundle": STANDARD.encode(pem("other-ca")), "service": {"namespace": "shop", "name": "seal"}});
    let hooks = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "seal")
        .with("/webhooks", json!([{"name": "seal.example.com", "clientConfig": client}]));
    let error = format!(r#"failed calling webhook "seal.example.com": Post "https://seal.shop.svc:443/": {UNTRUSTED}"#);
    let report = logged(Gather::new().object(list([hooks, secret("shop/seal-tls", &pem("service"))])), &error);
    assert_eq!(names(&report.only(INVALID)["culprits"]), ["seal-tls", "seal"]);
    assert_says(&report.only(INVALID)["summary"], "holds Other CA, and not Issuing CA");
}

#[test]
fn an_identity_providers_bundle_is_behind_the_operator_and_the_logins() {
    let provider = json!({"name": "sso", "type": "OpenID", "openID": {"issuer": "https://sso.example.org/corp", "ca": {"name": "sso-ca"}}});
    let login = format!(r#"AuthenticationError: Post "https://sso.example.org/token": {UNTRUSTED}"#);
    let report = Gather::new()
        .object(list([config("OAuth", json!({"identityProviders": [provider]})), bundle("sso-ca", "other-ca")]))
        .object(degraded("authentication", &format!("failed to apply IDP sso config: {UNTRUSTED}")))
        .pod_log(
            "openshift-authentication",
            "oauth-a",
            "oauth-openshift",
            "current.log",
            &klog_each_minute(40..60, &login),
        )
        .analyze();
    let finding = report.only(INVALID);
    assert_eq!(names(&finding["culprits"]), ["sso-ca", "cluster"]);
    assert!(["operator-degraded", "login-failing"].iter().all(|rule| is_caused_by(report.only(rule), finding)));
    report.assert_none("configuration-failing");
}

#[test]
fn a_proxy_that_inspects_tls_is_one_fault_for_all_outside_hosts() {
    let analyze = |proxy| {
        let fails = |name, host| degraded(name, &format!(r#"Get "https://{host}/": {UNTRUSTED}"#));
        let operators = [fails("insights", "console.example.org"), fails("storage", "cloud.example.net")];
        Gather::new().object(list(operators)).object(config("Proxy", proxy)).analyze()
    };
    let report = analyze(json!({"httpsProxy": "http://proxy.example.com:3128"}));
    assert_says(&report.only(INVALID)["summary"], "Proxy cluster names no CA bundle");
    assert_eq!(analyze(json!({})).of(INVALID).len(), 2);
}

#[test]
fn outside_names_that_reach_the_router_are_a_fault_of_dns() {
    let misnamed =
        |host: &str| format!(r#"Get "https://{host}/": x509: certificate is valid for *.apps.example.com, not {host}"#);
    let one = || Gather::new().object(degraded("insights", &misnamed("console.example.org")));
    one().analyze().assert_none("dns-misdirected");
    let search = "Mar 05 13:00:00.000000 master-0 NetworkManager[912]: <info>  [1709643600.4] dhcp4 (ens3): option domain_search        => 'apps.example.com'";
    for report in [one().journal("NetworkManager", search).analyze(), logged(one(), &misnamed("git.example.net"))] {
        assert!(is_caused_by(report.only("operator-degraded"), report.only("dns-misdirected")));
        report.assert_none(INVALID);
    }
    let route = object("route.openshift.io/v1", "Route", "shop/git").with("/spec/host", "git.example.net");
    logged(one().object(route), &misnamed("git.example.net")).assert_none("dns-misdirected");
}
