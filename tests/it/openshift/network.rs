//! `ingress-unavailable`, `dns-failing` and `connectivity-failing`.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::openshift::*;
use crate::support::{Gather, is_caused_by};

fn router(pod: Value) -> Value {
    pod.with("/metadata/labels/ingresscontroller.operator.openshift.io~1deployment-ingresscontroller", "default")
}

fn check(target: &str, reachable: &str, since: &str) -> Value {
    let name = format!("openshift-network-diagnostics/network-check-source-worker-1-to-{target}");
    object("controlplane.operator.openshift.io/v1alpha1", "PodNetworkConnectivityCheck", &name).with(
        "/status/conditions",
        json!([condition("Reachable", reachable, since, "dial tcp 10.129.2.4:8080: i/o timeout")]),
    )
}

#[test]
fn routers_that_cannot_start_take_down_login_and_console() {
    let pod = router(waiting("openshift-ingress/router-default-a", "ImagePullBackOff", "manifest unknown"));
    let report = Gather::new().object(route_failures("EOF")).object(pod).analyze();
    let ingress = report.only("ingress-unavailable");
    assert_eq!(ingress["severity"], "critical");
    assert!(is_caused_by(ingress, report.only("image-pull-failing")));
    assert_eq!(report.of("operator-unavailable").iter().filter(|operator| is_caused_by(operator, ingress)).count(), 2);
}

#[test]
fn ready_routers_point_to_the_path_before_them() {
    let report = Gather::new()
        .object(route_failures("EOF"))
        .object(router(ready("openshift-ingress/router-default-a", "13:00:10")))
        .analyze();
    assert_says(&report.only("ingress-unavailable")["title"], "the path to the routers");
    assert_says(&report.only("ingress-unavailable")["ruled_out"], "1 of 1 are ready");
}

#[test]
fn one_operators_route_or_a_missing_replica_is_no_ingress_outage() {
    let objects = [
        unavailable("console", "RouteHealthAvailable: route not yet available"),
        degraded("ingress", "DeploymentReplicasAllAvailable=False"),
    ];
    Gather::new().object(list(objects)).analyze().assert_none("ingress-unavailable");
}

#[test]
fn another_ingress_controller_is_a_warning() {
    let controller = object("operator.openshift.io/v1", "IngressController", "openshift-ingress-operator/internal")
        .with(
            "/status/conditions",
            json!([condition("Available", "False", "14:00:00", "LoadBalancerReady=False (SyncLoadBalancerFailed)")]),
        );
    let report = Gather::new().object(controller).analyze();
    assert_eq!(report.only("ingress-unavailable")["severity"], "warning");
    assert_says(&report.only("ingress-unavailable")["title"], "load balancer");
}

#[test]
fn a_missing_wildcard_record_is_the_root() {
    let report = Gather::new()
        .object(route_failures("dial tcp: lookup oauth.apps.example.com on 172.30.0.10:53: no such host"))
        .analyze();
    assert_eq!(report.findings()[0]["title"], "DNS has no record for oauth.apps.example.com");
    assert!(is_caused_by(report.only("ingress-unavailable"), report.only("dns-failing")));
}

#[test]
fn upstream_timeouts_count_only_when_they_last() {
    let analyze = |minutes| {
        let line = "[ERROR] plugin/errors: 2 api.example.com. A: read udp 10.128.0.9:41211->10.0.0.2:53: i/o timeout";
        Gather::new().pod_log("openshift-dns", "dns-default-a", "dns", "current.log", &log(minutes, line)).analyze()
    };
    assert_eq!(analyze(20..60).only("dns-failing")["title"], "CoreDNS gets no answer from upstream 10.0.0.2");
    analyze(52..60).assert_none("dns-failing");
}

#[test]
fn lookups_that_time_out_in_several_pods_are_traced_to_the_dns_pods() {
    let analyze = |clients: &[&str]| {
        let line =
            "dial tcp: lookup db.shop.svc on 172.30.0.10:53: read udp 10.128.0.9:5521->172.30.0.10:53: i/o timeout";
        let gather = Gather::new().object(crashing("openshift-dns/dns-default-a", (1, "Error")));
        clients
            .iter()
            .fold(gather, |gather, pod| gather.pod_log("shop", pod, "app", "current.log", &log(20..60, line)))
            .analyze()
    };
    let report = analyze(&["web", "cart", "search"]);
    assert!(is_caused_by(report.only("dns-failing"), report.only("crash-loop")));
    analyze(&["web"]).assert_none("dns-failing");
}

#[test]
fn one_unreachable_node_is_told_from_a_broken_pod_network() {
    let analyze = |third| {
        let checks = [("worker-1", "True"), ("worker-2", "False"), ("worker-3", third)];
        let checks =
            checks.map(|(node, reachable)| check(&format!("network-check-target-{node}"), reachable, "14:11:00"));
        let nodes = [node("worker-1", "True"), node("worker-2", "Unknown"), node("worker-3", "True")];
        Gather::new().object(list(checks)).object(list(nodes)).analyze()
    };
    let report = analyze("True");
    assert!(is_caused_by(report.only("connectivity-failing"), report.only("node-not-ready")));
    assert_eq!(analyze("False").only("connectivity-failing")["subject"]["name"], "pod-network");
}

#[test]
fn a_restarting_target_and_a_removed_node_are_quiet() {
    let objects = [
        node("master-0", "True"),
        check("kubernetes-apiserver-endpoint-master-0", "False", "14:58:00"),
        check("network-check-target-worker-9", "False", "13:00:00"),
    ];
    Gather::new().object(list(objects)).analyze().assert_none("connectivity-failing");
}

#[test]
fn a_demand_for_client_certificates_is_traced_to_the_controllers_setting() {
    let controller = object("operator.openshift.io/v1", "IngressController", "openshift-ingress-operator/default")
        .with("/spec/clientTLS/clientCertificatePolicy", "Required");
    let report =
        Gather::new().object(route_failures("remote error: tls: certificate required")).object(controller).analyze();
    assert_eq!(report.only("ingress-unavailable")["reason"], "client-certificate");
    assert_says(&report.only("ingress-unavailable")["summary"], "spec.clientTLS.clientCertificatePolicy is Required");
}

#[test]
fn a_forwarder_that_fails_is_traced_to_the_dns_configuration() {
    let culprits = |upstream| {
        let line = "[ERROR] plugin/errors: 2 db.corp.example. A: read udp 10.128.0.9:41211->10.0.0.2:53: i/o timeout";
        let dns = object("operator.openshift.io/v1", "DNS", "default")
            .with("/spec/servers", json!([{"forwardPlugin": {"upstreams": [upstream]}}]));
        let gather = Gather::new().object(dns).pod_log(
            "openshift-dns",
            "dns-default-a",
            "dns",
            "current.log",
            &log(20..60, line),
        );
        gather.analyze().only("dns-failing")["culprits"][0]["kind"].clone()
    };
    assert_eq!([culprits("10.0.0.2:53"), culprits("10.0.0.3")], [json!("DNS"), Value::Null]);
}

#[test]
fn api_servers_that_reach_only_their_own_nodes_pods_show_a_dead_overlay() {
    let report = |target: fn(usize) -> usize| {
        (0..2).fold(Gather::new(), |gather, own| {
            let pod = ready(&format!("openshift-apiserver/api-{own}"), "10:00:00")
                .with("/spec/nodeName", format!("master-{own}"))
                .with("/status/podIP", format!("10.128.{own}.5"));
            let call = format!("https://10.128.{}.5:8443/apis", target(own));
            let error = format!("v1.apps.example.com failed with: failing or missing response from {call}: Get \"{call}\": i/o timeout (from {own})");
            gather.object(pod).control_plane_log("kube-apiserver", &format!("master-{own}"), &klog_each_minute(40..60, &error))
        })
        .analyze()
    };
    assert_eq!(report(|own| 1 - own).only("connectivity-failing")["reason"], "pod-network");
    report(|_| 1).assert_none("connectivity-failing");
}
