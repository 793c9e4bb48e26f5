use base64::Engine;
use serde_json::{Value, json};

use crate::control_plane::{at, klog, kubelet, node_since, operator_with, repeat, verdict, zap};
use crate::support::{Gather, Recording, Report, is_caused_by, names, text};

const INVALID: &str = "certificate-invalid";
const OVERDUE: &str = "certificate-rotation-overdue";
const UNTRUSTED: &str = "x509: certificate signed by unknown authority";

fn logged(from: &str, every: i64, count: i64, message: &str) -> Report {
    let log = repeat(from, every, count, |clock| klog(clock, message));
    Gather::new().pod_log("shop", "cart", "app", "current.log", &log).analyze()
}

fn secret(name: &str, not_before: &str, not_after: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": "openshift-kube-apiserver", "annotations": {
        "auth.openshift.io/certificate-not-before": not_before, "auth.openshift.io/certificate-not-after": not_after}}})
}

/// A client's request is worker-1's, which only its PEM says.
fn request(node: &str, signer: &str, created: &str, is_approved: bool) -> Value {
    let encode = |bytes: &[u8]| base64::engine::general_purpose::STANDARD.encode(bytes);
    let (name, pem) = (format!("system:node:{node}"), include_str!("../../../testdata/certificates/request.pem"));
    let user = if signer == "kubelet-serving" {
        &name
    } else {
        "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
    };
    json!({
        "apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest",
        "metadata": {"name": format!("csr-{node}-{}", created.replace(':', "")), "creationTimestamp": at(created)},
        "spec": {"signerName": format!("kubernetes.io/{signer}"), "username": user, "request": encode(pem.as_bytes())},
        "status": if is_approved { json!({"conditions": [{"type": "Approved", "status": "True"}]}) } else { json!({}) },
    })
}

#[test]
fn a_webhooks_expired_certificate_is_the_root() {
    let recording = Recording::named("webhook-cert-expired-1.34.3");
    let (report, truth) = (recording.analyze(), recording.truth("webhook-cert-expired"));
    let finding = report.only(INVALID);
    assert_eq!(finding["subject"]["name"], truth["webhook"]);
    assert!(text(&finding["title"]).ends_with(&text(&truth["expired"])[11..19]));
    assert_eq!(verdict(finding), ("warning", "active"));
    assert!(is_caused_by(report.only("webhook-unreachable"), finding));
}

#[test]
fn untrusted_and_misnamed_certificates_are_told_by_host() {
    let untrusted = logged(
        "14:50:00",
        60,
        10,
        &format!(r#"Get "https://vault.example.com:8200/v1": tls: failed to verify certificate: {UNTRUSTED}"#),
    );
    assert_eq!(
        untrusted.only(INVALID)["title"],
        "The certificate of vault.example.com:8200 is signed by an unknown authority"
    );
    assert_eq!(names(&untrusted.only(INVALID)["affected"]), ["cart"]);
    let misnamed =
        logged("12:00:00", 60, 10, "x509: certificate is valid for *.apps.example.com, ingress, not sso.example.org");
    assert_eq!(misnamed.only(INVALID)["subject"]["name"], "sso.example.org");
    assert_eq!(verdict(misnamed.only(INVALID)), ("warning", "unknown"));
}

#[test]
fn a_moment_of_distrust_a_stray_client_and_a_registry_are_nothing() {
    logged("14:59:00", 1, 20, &format!(r#"Get "https://vault.example.com/v1": {UNTRUSTED}"#)).assert_none(INVALID);
    logged("14:50:00", 60, 6, &format!(r#""Unable to authenticate the request" err="{UNTRUSTED}""#))
        .assert_none(INVALID);
    let pull =
        format!(r#"pinging container registry mirror.example.com: Get "https://mirror.example.com/v2/": {UNTRUSTED}"#);
    logged("14:40:00", 60, 20, &pull).assert_none(INVALID);
}

#[test]
fn an_operators_condition_is_enough() {
    let message = r#"RouterCertsDegraded: Get "https://oauth.apps.example.com/healthz": x509: certificate has expired or is not yet valid: current time 2024-03-05T14:00:00Z is after 2024-03-05T12:00:00Z"#;
    let report = Gather::new().object(operator_with("authentication", "Degraded", "12:02:00", message)).analyze();
    assert_eq!(
        report.only(INVALID)["title"],
        "The certificate of oauth.apps.example.com expired at 2024-03-05 12:00:00"
    );
    assert_eq!(names(&report.only(INVALID)["affected"]), ["authentication"]);
}

#[test]
fn a_clock_that_is_behind_explains_a_certificate_that_is_not_yet_valid() {
    let journal = repeat("14:55:00", 30, 8, |clock| {
        let error = format!(
            "x509: certificate has expired or is not yet valid: current time {} is before 2024-03-05T17:00:00Z",
            at(clock)
        );
        kubelet("worker-1", clock, &format!(r#"Get "https://api-int.example.com:6443/api": {error}"#))
    });
    let report = Gather::new().journal("kubelet", &journal).analyze();
    assert_eq!(report.only("clock-skew")["title"], "The clock of node worker-1 is 2h05m behind a certificate's issuer");
    assert!(is_caused_by(report.only(INVALID), report.only("clock-skew")));
}

#[test]
fn etcd_names_the_clock_that_all_others_disagree_with() {
    let drift = |lines, keys: Value| {
        repeat("14:55:00", 30, lines, |clock| zap(clock, "prober found high clock drift", keys.clone()))
    };
    let own_id = zap("10:00:00", "raft.node: c3 elected leader c3 at term 2", json!({}));
    let report = Gather::new()
        .control_plane_log(
            "etcd",
            "master-0",
            &drift(8, json!({"remote-peer-id": "c3", "clock-drift": "4.2s", "rtt": "2ms"})),
        )
        .control_plane_log(
            "etcd",
            "master-1",
            &drift(8, json!({"remote-peer-id": "c3", "clock-drift": "2ms", "rtt": "4.4s"})),
        )
        .control_plane_log("etcd", "master-2", &own_id)
        .analyze();
    assert_eq!(report.only("clock-skew")["title"], "The clock of node master-2 is 4.4s off the others");
    let once = drift(1, json!({"remote-peer-id": "c3", "clock-drift": "1.1s"}));
    Gather::new().control_plane_log("etcd", "master-0", &once).analyze().assert_none("clock-skew");
}

#[test]
fn rotation_is_overdue_by_share_of_life_at_gather_time() {
    let of = |not_before, not_after| Gather::new().object(secret("kubelet-client", not_before, not_after)).analyze();
    of("2024-03-05T00:00:00Z", "2024-03-06T00:00:00Z").assert_none(OVERDUE);
    assert_eq!(verdict(of("2024-02-05T00:00:00Z", "2024-03-06T00:00:00Z").only(OVERDUE)), ("warning", "active"));
    assert_eq!(verdict(of("2024-02-01T00:00:00Z", "2024-03-02T00:00:00Z").only(OVERDUE)), ("critical", "active"));
    let mut copy = secret("kubelet-client-3", "2024-01-01T00:00:00Z", "2024-02-01T00:00:00Z");
    copy["metadata"]["ownerReferences"] = json!([{"kind": "ConfigMap", "name": "revision-status-3"}]);
    Gather::new().object(copy).analyze().assert_none(OVERDUE);
}

#[test]
fn a_pending_client_request_explains_a_silent_node_and_a_serving_one_does_not() {
    let pending = |signer| {
        let gather = Gather::new().object(node_since("worker-1", "Unknown", "13:01:00"));
        gather
            .object(request("worker-1", signer, "13:05:00", false))
            .object(request("worker-1", signer, "14:58:00", false))
            .analyze()
    };
    let client = pending("kube-apiserver-client-kubelet");
    assert_eq!(
        client.only("csr-pending")["title"],
        "The kubelet of worker-1 has waited 1h55m for a client certificate"
    );
    assert_eq!(verdict(client.only("csr-pending")), ("critical", "active"));
    assert!(is_caused_by(client.only("node-not-ready"), client.only("csr-pending")));
    let serving = pending("kubelet-serving");
    assert_eq!(verdict(serving.only("csr-pending")), ("warning", "active"));
    assert_eq!(serving.only("node-not-ready")["caused_by"], json!([]));
}

#[test]
fn fresh_and_superseded_requests_are_nothing() {
    Gather::new()
        .object(request("worker-1", "kubelet-serving", "14:59:40", false))
        .object(request("worker-2", "kubelet-serving", "13:00:00", false))
        .object(request("worker-2", "kubelet-serving", "13:15:00", true))
        .analyze()
        .assert_none("csr-pending");
}

#[test]
fn a_kubelets_log_shows_the_wait_without_the_requests() {
    let refusal = "http: TLS handshake error from 192.0.2.9:40000: no serving certificate available for the kubelet";
    let journal = repeat("14:40:00", 60, 20, |clock| kubelet("worker-1", clock, refusal));
    assert_eq!(
        names(&Gather::new().journal("kubelet", &journal).analyze().only("csr-pending")["affected"]),
        ["worker-1"]
    );
}

#[test]
fn a_denial_that_quotes_an_error_is_not_about_the_webhooks_own_certificate() {
    let denial = format!(r#"admission webhook "seal.example.com" denied the request: no signature: {UNTRUSTED}"#);
    let report = logged("14:50:00", 30, 20, &denial);
    assert!(text(&report.only(INVALID)["title"]).starts_with("A certificate that webhook seal.example.com checks"));
    assert!(is_caused_by(report.only("admission-denied"), report.only(INVALID)));
    for calling in ["calling", "calling admission"] {
        let report =
            logged("14:50:00", 30, 20, &format!(r#"failed {calling} webhook "seal.example.com": {UNTRUSTED}"#));
        assert!(text(&report.only(INVALID)["title"]).starts_with("The certificate of webhook seal.example.com"));
    }
}

#[test]
fn a_date_years_ahead_needs_a_second_witness_to_be_a_clocks_fault() {
    let rejected = |years: &[u32]| {
        let error = |clock: &str, year| {
            let dates = format!("current time {} is before {year}-01-01T00:00:00Z", at(clock));
            klog(
                clock,
                &format!("Get https://{year}.example.com/: x509: certificate has expired or is not yet valid: {dates}"),
            )
        };
        let log = repeat("14:55:00", 30, 8, |clock| years.iter().map(|year| error(clock, year)).collect());
        Gather::new().pod_log("shop", "cart", "app", "current.log", &log)
    };
    rejected(&[2031]).analyze().assert_none("clock-skew");
    let keys = json!({"remote-peer-id": "c3", "clock-drift": "4.2s"});
    let drift = repeat("14:55:00", 30, 8, |clock| zap(clock, "prober found high clock drift", keys.clone()));
    let slight = rejected(&[2031]).control_plane_log("etcd", "master-0", &drift).analyze();
    assert!(!is_caused_by(slight.only(INVALID), slight.only("clock-skew")));
    let two = rejected(&[2031, 2032]).analyze();
    assert!(is_caused_by(two.of(INVALID)[0], two.only("clock-skew")));
}

#[test]
fn a_log_of_no_known_program_is_not_named_as_one() {
    let message = format!(r#""Unable to authenticate the request" err="{UNTRUSTED}""#);
    let gather = Gather::empty().file("pasted.log", repeat("14:40:00", 30, 30, |clock| klog(clock, &message)));
    let report = crate::support::analyze([gather.path().join("pasted.log")]);
    assert_eq!(report.only(INVALID)["title"], "The certificate of a client is signed by an unknown authority");
}
