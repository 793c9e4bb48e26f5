use serde_json::{Value, json};

use crate::controllers::build::*;
use crate::support::{Gather, Recording, is_caused_by, names};

const RULE: &str = "apiservice-unavailable";
const API: &str = "v1beta1.usage.example.com";

fn api_service(name: &str, status: &str, since: &str) -> Value {
    let message = "endpoints for service/usage in \"shop\" have no addresses with port name \"https\"";
    let available = json!({"type": "Available", "status": status, "message": message, "lastTransitionTime": at(since)});
    let more =
        json!({"spec": {"service": {"namespace": "shop", "name": "usage"}}, "status": {"conditions": [available]}});
    object_with("apiregistration.k8s.io/v1", "APIService", name, more)
}

fn backed_by(pod: Value) -> Gather {
    let service = object_with("v1", "Service", "shop/usage", json!({"spec": {"selector": {"app": "usage"}}}));
    with(Gather::new(), [api_service(API, "False", "14:41:00"), service, pod])
}

fn discovery_failure(cause: &str) -> String {
    format!("unable to retrieve the complete list of server APIs: usage.example.com/v1beta1: {cause}")
}

#[test]
fn a_recorded_outage_is_the_cause_of_the_stuck_namespaces() {
    let recording = Recording::named("ns-discovery-1.17.5");
    let report = recording.analyze();
    let outage = report.only(RULE);
    assert_eq!(outage["subject"]["name"], recording.truth("ns-discovery")["apiservice"]);
    assert_eq!(&report.findings()[0], outage);
    assert!(is_caused_by(report.only("namespace-stuck"), outage));
}

#[test]
fn apis_of_one_service_are_one_finding_and_a_namespace_that_was_not_gathered_is_not_called_empty() {
    let apis = ["v1.build.openshift.io", "v1.route.openshift.io"].map(|name| api_service(name, "False", "14:41:00"));
    let report = with(Gather::new(), apis).analyze();
    let outage = report.only(RULE);
    assert_eq!((verdict(outage), names(&outage["affected"])), (("critical", "active"), vec!["v1.route.openshift.io"]));
    assert!(!outage["summary"].to_string().contains("does not exist"));
    assert_says(&outage["next_steps"], "Do not delete this APIService");
}

#[test]
fn each_wording_of_the_logs_is_enough_alone() {
    let unavailable = "the server is currently unable to handle the request";
    let lines = [
        (KCM, discovery_failure(unavailable)),
        (KCM, format!("failed to discover some groups: map[usage.example.com/v1beta1:{unavailable}]")),
        (KCM, format!("couldn't get resource list for usage.example.com/v1beta1: {unavailable}")),
        (KCM, r#""failed to discover some groups" groups="map[\"usage.example.com/v1beta1\":\"stale GroupVersion discovery: usage.example.com/v1beta1\"]""#.to_owned()),
        ("kube-apiserver", format!("{API} failed with: no response from https://10.0.3.7:443: i/o timeout")),
        ("kube-apiserver", format!(r#""Unhandled Error" err="{API} failed with: failing or missing response from https://10.0.3.7:443/apis: EOF""#)),
    ];
    for (component, message) in lines {
        let report = Gather::new().control_plane_log(component, "cp-0", &repeated(300, 0, &message)).analyze();
        let outage = report.only(RULE);
        assert_eq!((verdict(outage), &outage["subject"]["name"]), (("warning", "active"), &json!(API)), "{message}");
    }
}

#[test]
fn an_outage_that_is_over_is_history() {
    let log = repeated(900, 720, &discovery_failure("the server is currently unable to handle the request"))
        + &still_logging();
    let report = with(controller_log(&log), [api_service(API, "True", "14:48:10")]).analyze();
    assert_eq!(verdict(report.only(RULE)), ("info", "resolved"));
}

#[test]
fn a_restart_a_write_conflict_and_an_unreachable_api_server_are_no_outage() {
    with(Gather::new(), [api_service(API, "False", "14:59:40")]).analyze().assert_no_alarm();
    let refused = discovery_failure("Get \"https://api-int:6443/apis/usage.example.com/v1beta1\": connection refused");
    let conflict =
        format!("{API} failed with: Operation cannot be fulfilled on apiservices: the object has been modified");
    let gather = controller_log(&repeated(300, 0, &refused));
    gather.control_plane_log("kube-apiserver", "cp-0", &repeated(300, 0, &conflict)).analyze().assert_none(RULE);
}

#[test]
fn an_unschedulable_backend_is_the_cause_and_a_stranger_is_not() {
    let full = "0/3 nodes are available: 3 Insufficient memory.";
    for (pod, is_backend) in [("usage-6b7f9c8d54-x2x4z", true), ("cart-6b7f9c8d54-x2x4z", false)] {
        let report = backed_by(pending(pod, "14:40:50", full, json!({}))).analyze();
        assert_eq!(is_caused_by(report.only(RULE), report.only("pod-unschedulable")), is_backend);
    }
}

#[test]
fn a_backend_on_a_silent_node_is_blamed_on_the_node() {
    let report = with(backed_by(running("usage-6b7f9c8d54-x2x4z", "w-0")), [silent_worker("w-0")]).analyze();
    assert!(is_caused_by(report.only(RULE), report.only("node-not-ready")));
}

#[test]
fn a_backend_that_crashes_or_cannot_be_pulled_is_the_cause() {
    let exited = json!({"terminated": {"exitCode": 1, "reason": "Error", "startedAt": at("14:57:00"), "finishedAt": at("14:57:03")}});
    let troubles = [
        (
            "crash-loop",
            "Running",
            json!({"restartCount": 9, "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": exited}),
        ),
        (
            "image-pull-failing",
            "Pending",
            json!({"restartCount": 0, "state": {"waiting": {"reason": "ImagePullBackOff", "message": "Back-off pulling image \"images.example.com/usage:2\""}}}),
        ),
    ];
    for (rule, phase, trouble) in troubles {
        let container = json!({"name": "server", "image": "images.example.com/usage:2"});
        let status = json!({"phase": phase, "containerStatuses": [merged(container.clone(), trouble)]});
        let more = json!({"spec": {"nodeName": "w-0", "containers": [container]}, "status": status});
        let report = backed_by(replica("usage-6b7f9c8d54-x2x4z", "14:40:00", more)).analyze();
        assert!(is_caused_by(report.only(RULE), report.only(rule)), "{rule}");
    }
}
