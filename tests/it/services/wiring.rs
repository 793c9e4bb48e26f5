use serde_json::{Value, json};

use super::{deployment, of_app, route, server, service, shop};
use crate::support::build::{With, assert_says, condition, crashing, event_about, object};
use crate::support::{is_caused_by, names};

const RULE: &str = "service-broken";

fn probed(pod: Value) -> Value {
    pod.with("/spec/containers/0/readinessProbe/tcpSocket/port", 8080)
}

#[track_caller]
fn assert_broken(objects: impl IntoIterator<Item = Value>, reason: &str, says: &str) {
    let report = shop(objects).analyze();
    assert_eq!(report.only(RULE)["reason"], reason);
    assert_says(&report.only(RULE)["title"], says);
}

#[test]
fn a_selector_is_compared_with_the_nearest_pods() {
    let selecting = |labels| {
        [
            service("web").with("/spec/selector", labels),
            server("web"),
            deployment("web", 1, 1),
            server("db"),
            service("db"),
        ]
    };
    assert_broken(selecting(json!({"app": "webb"})), "selector", "has app=webb, the pods have app=web");
    assert_broken(selecting(json!({"application": "web"})), "selector", "has application=web, the pods have app=web");
    assert_broken(selecting(json!({"app": "web", "tier": "a"})), "selector", "has tier=a, the pods have no label tier");
    assert_broken(selecting(json!({})), "selector", "no selector");
}

#[test]
fn a_service_without_pods_is_an_alarm_only_where_something_needs_it() {
    let standby = service("db-standby").with("/spec/selector", json!({"app": "db", "role": "standby"}));
    let unused = [standby, service("db"), server("db"), service("old"), service("idle"), deployment("idle", 0, 0)];
    shop(unused.clone()).analyze().assert_no_alarm();
    assert_broken(unused.clone().into_iter().chain([route("old")]), "selector", "none has app=old");
    assert_broken(unused.into_iter().chain([route("idle")]), "scaled-to-zero", "Deployment idle is scaled to zero");
}

#[test]
fn a_workload_that_was_just_scaled_down_once_worked_unless_it_was_idled() {
    let message = ("ScalingReplicaSet", "Scaled down replica set web-6b7f9c5d48 from 1 to 0");
    let scaled = event_about("Deployment", "shop/web", message, 1, ("14:50:00", "14:50:00"));
    assert_broken([service("web"), deployment("web", 0, 0), scaled.clone()], "scaled-to-zero", "scaled to zero");
    let idled = service("web").with("/metadata/annotations/idling.alpha.openshift.io~1idled-at", "now");
    shop([idled, deployment("web", 0, 0), scaled, route("web")]).analyze().assert_none(RULE);
}

#[test]
fn a_numeric_target_port_takes_proof_that_the_pod_listens_elsewhere() {
    let targeting = |port: Value| service("web").with("/spec/ports/0/targetPort", port);
    assert_broken([targeting("rest".into()), server("web")], "target-port", "port rest, but its pods have 8080 (http)");
    assert_broken([targeting(8081.into()), probed(server("web"))], "target-port", "sends to port 8081");
    shop([targeting(8081.into()), server("web")]).analyze().assert_none(RULE);
    let told = probed(server("web")).with("/spec/containers/0/args", json!(["--listen=:8081"]));
    shop([targeting(8081.into()), told]).analyze().assert_none(RULE);
}

#[test]
fn a_protocol_must_be_the_pods() {
    let udp = service("web").with("/spec/ports/0/protocol", "UDP");
    assert_broken([udp.clone(), probed(server("web"))], "protocol", "port 80 as UDP, but its pods serve TCP");
    shop([udp, server("web")]).analyze().assert_none(RULE);
}

#[test]
fn a_selector_that_takes_in_another_application_is_told() {
    let other = server("admin").with("/metadata/labels/app", "web");
    let elsewhere = other.clone().with("/spec/containers/0/ports/0/containerPort", 9000);
    assert_broken([service("web"), server("web"), elsewhere], "selector", "also selects the pods of Deployment admin");
    shop([service("web"), server("web"), other]).analyze().assert_none(RULE);
}

#[test]
fn a_route_can_fail_in_front_of_a_service_that_is_well() {
    let behind = |route| [route, service("web"), server("web")];
    assert_broken(behind(route("wbe")), "missing", "Service shop/wbe does not exist");
    assert_broken(behind(route("web").with("/spec/port/targetPort", 80)), "route-port", "asks for port 80");
    let verdict = |status| json!({"conditions": [condition("Admitted", status, "14:00:00", "taken").with("/reason", "HostAlreadyClaimed")]});
    let judged = |verdicts: Value| behind(route("web").with("/status/ingress", verdicts));
    assert_broken(judged(json!([verdict("False")])), "rejected", "HostAlreadyClaimed");
    shop(judged(json!([verdict("False"), verdict("True")]))).analyze().assert_no_alarm();
    shop(behind(route("web").with("/spec/port/targetPort", "web"))).analyze().assert_no_alarm();
}

#[test]
fn a_policy_that_admits_only_its_own_namespace_keeps_the_router_out() {
    let admitting = |peer| {
        let spec = json!({"podSelector": {}, "ingress": [{"from": [peer]}]});
        let policy = object("networking.k8s.io/v1", "NetworkPolicy", "shop/inside").with("/spec", spec);
        [policy, route("web"), service("web"), server("web")]
    };
    assert_broken(admitting(json!({"podSelector": {}})), "network-policy", "cut off by NetworkPolicy inside");
    shop(admitting(json!({"namespaceSelector": {}}))).analyze().assert_none(RULE);
}

#[test]
fn a_route_without_a_ready_pod_is_a_symptom_of_the_pods_fault() {
    let report = shop([route("web"), service("web"), of_app(crashing("shop/web-1", (1, "Error")), "web")]).analyze();
    assert!(is_caused_by(report.only(RULE), report.only("crash-loop")));
    assert_eq!(names(&report.only(RULE)["affected"]), ["front"]);
}
