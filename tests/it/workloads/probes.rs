//! `probe-failing`: what the probe's settings, the container's ports and its other probes show.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::{Gather, Report, text};

const REFUSED: &str = "dial tcp 10.128.0.9:8081: connect: connection refused";
const NO_GRPC: &str = "timeout: failed to connect service \"10.128.0.9:8080\" within 1s: context deadline exceeded";
const KILLED: &str = "Container app failed liveness probe, will be restarted";

fn http(port: impl Into<Value>) -> Value {
    json!({"httpGet": {"path": "/healthz", "port": port.into()}})
}

/// Its container declares port 8080.
fn probed(pod: Value, liveness: Value, readiness: Value) -> Value {
    pod.with("/spec/containers/0/ports", json!([{"name": "web", "containerPort": 8080}]))
        .with("/spec/containers/0/livenessProbe", liveness)
        .with("/spec/containers/0/readinessProbe", readiness)
}

fn failure(probe: &str, output: &str, period: (&str, &str)) -> Value {
    container_event("shop/web", "Unhealthy", &format!("{probe} probe failed: {output}"), period)
}

/// A pod that has been running for 50 seconds, and passes its liveness probe.
fn new_and_unready(readiness: Value, output: &str) -> Report {
    let pod = probed(running("shop/web", "14:59:10"), http(8080), readiness);
    Gather::new()
        .object(list([pod, failure("Readiness", output, ("14:59:15", "14:59:58")).with("/count", 5)]))
        .analyze()
}

#[test]
fn a_readiness_probe_whose_settings_are_wrong_is_told_at_once() {
    let cases = [
        (http(8081), REFUSED, "readiness-port", "declares port 8080, not 8081"),
        (http("admin"), "strconv.Atoi: parsing \"admin\": invalid syntax", "readiness-port", "no port named admin"),
        (json!({"grpc": {"port": 8080}}), NO_GRPC, "readiness-protocol", "liveness probe (GET /healthz on port 8080)"),
        (
            http("web"),
            "malformed HTTP response \"\\x00\\x00\\x06\"",
            "readiness-protocol",
            "\"malformed HTTP response\"",
        ),
        (http(8080), "HTTP probe failed with statuscode: 404", "readiness-path", "GET /healthz on port 8080"),
    ];
    for (probe, output, reason, told) in cases {
        let report = new_and_unready(probe, output);
        assert_eq!(report.only("probe-failing")["reason"], reason);
        assert_says(&report.only("probe-failing")["summary"], told);
    }
}

#[test]
fn an_application_that_is_still_starting_is_left_alone() {
    new_and_unready(http(8080), REFUSED).assert_no_alarm();
    new_and_unready(http(8080), "HTTP probe failed with statuscode: 503").assert_no_alarm();
}

#[test]
fn refused_on_its_own_port_is_timing_and_on_another_is_the_port() {
    let reason = |port| {
        let pod = restarted(waiting("shop/web", "CrashLoopBackOff", ""), 5, (143, "Error"), ("14:58:00", "14:58:30"));
        let events = [failure("Liveness", REFUSED, ONGOING), container_event("shop/web", "Killing", KILLED, ONGOING)];
        let report = Gather::new().object(probed(pod, http(port), http(8080))).object(list(events)).analyze();
        text(&report.only("probe-failing")["reason"]).to_owned()
    };
    assert_eq!([reason(8080), reason(8081)], ["liveness-timing", "liveness-port"]);
}

#[test]
fn two_kills_count_only_while_the_probe_still_fails() {
    let analyze = |last_failure| {
        let pod = restarted(ready("shop/web", "14:59:00"), 2, (143, "Error"), ("14:58:30", "14:59:00"));
        let kills = container_event("shop/web", "Killing", KILLED, ("14:58:30", "14:59:00")).with("/count", 2);
        let failures = failure("Liveness", REFUSED, ("14:58:10", last_failure));
        Gather::new().object(list([probed(pod, http(8081), http(8080)), kills, failures])).analyze()
    };
    analyze("14:59:50").only("probe-failing");
    analyze("14:59:00").assert_no_alarm();
}

#[test]
fn a_run_as_long_as_its_failing_probe_allows_was_killed_by_it() {
    let analyze = |ended| {
        let pod = restarted(waiting("shop/web", "CrashLoopBackOff", ""), 9, (2, "Error"), ("14:56:00", ended));
        let slow = http(8080).with("/initialDelaySeconds", 60);
        let failures = failure("Liveness", "HTTP probe failed with statuscode: 500", ONGOING);
        Gather::new().object(list([probed(pod, slow, Value::Null), failures])).analyze()
    };
    let killed = analyze("14:57:28");
    assert_eq!(
        [&killed.only("probe-failing")["reason"], &killed.only("probe-failing")["confidence"]],
        ["liveness-unhealthy", "likely"]
    );
    killed.assert_none("crash-loop");
    analyze("14:56:05").only("crash-loop");
}

#[test]
fn a_path_that_once_answered_is_not_wrong_and_the_log_says_why_it_fails() {
    let report = |started| {
        let pod = probed(running("shop/web", started), Value::Null, http(8080));
        let failure = failure("Readiness", "HTTP probe failed with statuscode: 404", ONGOING);
        let log = klog("14:59:00", "the price list is stale");
        Gather::new().object(list([pod, failure])).pod_log("shop", "web", "app", "current.log", &log).analyze()
    };
    assert_eq!(report("14:30:05").only("probe-failing")["reason"], "readiness-path");
    let was_ready = report("14:00:00");
    assert_eq!(was_ready.only("probe-failing")["reason"], "readiness-unhealthy");
    assert_says(&was_ready.only("probe-failing")["summary"], "the price list is stale");
}
