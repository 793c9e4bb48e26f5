//! What stands behind a container's end: its settings, its limits, its node.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::{Gather, Report, names, verdict};

const STARVED: &str = "runc create failed: container init was OOM-killed (memory limit too low?): unknown";

fn ending_on(pod: Value, line: &str) -> Report {
    Gather::new()
        .object(pod)
        .pod_log("shop", "web", "app", "previous.log", &format!("{} {line}", at("14:58:04")))
        .analyze()
}

fn limited(pod: Value, limit: &str) -> Value {
    pod.with("/spec/containers/0/resources/limits/memory", limit)
}

fn new(pod: Value) -> Value {
    pod.with("/status/conditions/0/lastTransitionTime", at("14:59:50"))
}

#[test]
fn the_title_says_what_the_error_is() {
    let title = |line| ending_on(crashing("shop/web", (1, "Error")), line).only("crash-loop")["title"].clone();
    assert_says(&title("FATAL licence has expired"), "it exits on \"licence has expired\"");
    assert_says(&title("error: no matches for kind \"Gear\" in version \"parts/v1\""), "an API that is not served");
}

#[test]
fn an_error_leads_to_the_config_map_or_variable_that_it_names() {
    let pod = crashing("shop/web", (1, "Error"))
        .with("/spec/containers/0/volumeMounts", json!([{"name": "conf", "mountPath": "/etc/web"}]))
        .with("/spec/containers/0/env", json!([{"name": "WORKERS", "value": "many"}]))
        .with("/spec/volumes", json!([{"name": "conf", "configMap": {"name": "web-settings"}}]));
    let of = |line| ending_on(pod.clone(), line).only("crash-loop").clone();
    assert_eq!(names(&of("FATAL /etc/web/web.conf:3: syntax error")["culprits"]), ["web-settings"]);
    assert_eq!(of("FATAL /etc/webhooks.conf:3: syntax error")["culprits"], json!([]));
    assert_says(&of("ValueError: invalid literal for int(): 'many'")["summary"], "its variable WORKERS");
}

#[test]
fn a_limit_too_low_to_start_is_no_fault_of_the_command_or_the_sandbox() {
    let container =
        restarted(waiting("shop/web", "RunContainerError", STARVED), 4, (128, "StartError"), ("14:58:00", "14:58:00"))
            .with("/status/containerStatuses/0/lastState/terminated/message", STARVED);
    let sandbox = [limited(creating("shop/web"), "3Mi"), event("shop/web", "FailedCreatePodSandBox", STARVED, ONGOING)];
    for objects in [limited(container, "3Mi"), list(sandbox)] {
        let report = Gather::new().object(objects).analyze();
        assert_says(&report.only("oom-killed")["title"], "its memory limit of 3Mi is too low");
        assert_eq!(report.findings().len(), 1);
    }
}

#[test]
fn a_limit_range_is_blamed_only_for_the_limit_that_it_set() {
    let range =
        object("v1", "LimitRange", "shop/defaults").with("/spec/limits", json!([{"default": {"memory": "48Mi"}}]));
    let culprits = |set: &str| {
        let pod = limited(crashing("shop/web", (137, "OOMKilled")), "48Mi")
            .with("/metadata/annotations/kubernetes.io~1limit-ranger", format!("LimitRanger plugin set: {set}"));
        Gather::new().object(list([pod, range.clone()])).analyze().only("oom-killed")["culprits"].clone()
    };
    assert_eq!(names(&culprits("memory request for container app; cpu, memory limit for container app")), ["defaults"]);
    assert_eq!(culprits("cpu limit for container app"), json!([]));
}

#[test]
fn containers_that_ended_with_their_node_are_no_crash_loop() {
    let ended = |name, at| restarted(ready(name, "14:57:30"), 4, (255, "Error"), ("14:49:00", at));
    let together = ["shop/a", "shop/b", "shop/c"].map(|name| ended(name, "14:57:00"));
    Gather::new().object(list(together)).analyze().assert_none("crash-loop");
    Gather::new().object(ended("shop/a", "14:57:00")).analyze().only("crash-loop");
}

#[test]
fn a_loop_that_ended_with_the_install_is_over() {
    let pod = restarted(ready("openshift-dns/dns", "14:52:00"), 5, (1, "Error"), ("14:48:48", "14:51:54"));
    let install = json!([{"state": "Completed", "version": "4.16.1", "startedTime": at("14:18:00"), "completionTime": at("14:55:00")}]);
    let version = object("config.openshift.io/v1", "ClusterVersion", "version").with("/status/history", install);
    Gather::new().object(&pod).object(version).analyze().assert_no_alarm();
    Gather::new().object(pod).analyze().only("crash-loop");
}

#[test]
fn what_time_does_not_cure_is_a_finding_at_once() {
    let cases = [
        ("ErrImagePull", "reading manifest 4: manifest unknown", "image-pull-failing"),
        ("ErrImagePull", "dial tcp: lookup registry.example.com on 10.0.0.2:53: no such host", "image-pull-failing"),
        ("CreateContainerConfigError", "secret \"login\" not found", "container-config-error"),
    ];
    for (reason, message, rule) in cases {
        Gather::new().object(new(waiting("shop/web", reason, message))).analyze().only(rule);
        Gather::new().object(new(waiting("openshift-dns/dns", reason, message))).analyze().assert_none(rule);
    }
}

#[test]
fn the_runtimes_newer_wordings_are_understood() {
    let pulls = [
        ("initializing source docker://r.example.com/a:1: too many requests to registry", "rate-limit"),
        ("registry r.example.com is blocked in /etc/containers/registries.conf", "registry-blocked"),
        ("short name mode is enforcing, but image name a:1 returns ambiguous list", "short-name"),
    ];
    for (message, reason) in pulls {
        let report = Gather::new().object(waiting("shop/web", "ErrImagePull", message)).analyze();
        assert_eq!(report.only("image-pull-failing")["reason"], reason);
    }
    let pause = "creating pod sandbox with name \"k8s_web\": initializing source docker://r.example.com/pause: network is unreachable";
    let report = Gather::new()
        .object(list([creating("shop/web"), event("shop/web", "FailedCreatePodSandBox", pause, ONGOING)]))
        .analyze();
    assert_eq!(report.only("sandbox-failing")["reason"], "pause-image");
}

#[test]
fn a_refused_pull_leads_to_the_pull_secret_that_is_missing() {
    let message = "Unable to retrieve some image pull secrets (puller); attempting to pull the image may not succeed.";
    let objects = [
        waiting("shop/web", "ErrImagePull", "401 Unauthorized"),
        event("shop/web", "FailedToRetrieveImagePullSecret", message, ONGOING),
    ];
    assert_says(
        &Gather::new().object(list(objects)).analyze().only("image-pull-failing")["summary"],
        "pull secret puller does not exist",
    );
}

#[test]
fn evictions_for_a_pods_own_limit_are_active_once_they_recur() {
    let evicted = |suffix, message, at| {
        event(&format!("shop/web-6b7f9c5d48-{suffix}"), "Evicted", message, (at, at)).with("/count", 1)
    };
    let full = "Usage of EmptyDir volume \"cache\" exceeds the limit \"16Mi\". ";
    let once = Gather::new().object(evicted("x2k4p", full, "14:55:00"));
    assert_eq!(verdict(once.analyze().only("pod-evicted")), ("warning", "resolved"));
    let again = once.object(evicted("b7c9d", full, "14:58:00")).analyze();
    assert_eq!(verdict(again.only("pod-evicted")), ("warning", "active"));
    assert_says(
        &again.only("pod-evicted")["title"],
        "2 pods of Deployment shop/web: an emptyDir volume outgrows its sizeLimit of 16Mi",
    );
    let pressure = evicted("x2k4p", "The node was low on resource: memory. ", "14:55:00");
    Gather::new().object(pressure).analyze().assert_none("pod-evicted");
}

#[test]
fn a_read_only_root_leads_to_the_constraints_that_demand_it() {
    let culprits = |is_read_only: bool| {
        let pod = crashing("shop/web", (1, "Error"))
            .with("/metadata/annotations/openshift.io~1scc", "scanner")
            .with("/spec/containers/0/securityContext/readOnlyRootFilesystem", is_read_only);
        let constraints = object("security.openshift.io/v1", "SecurityContextConstraints", "scanner")
            .with("/readOnlyRootFilesystem", true);
        let report = ending_on(list([pod, constraints]), "mv: cannot remove '/data/a': Read-only file system");
        names(&report.only("crash-loop")["culprits"]).join(" ")
    };
    assert_eq!([culprits(true), culprits(false)], ["scanner", ""]);
}
