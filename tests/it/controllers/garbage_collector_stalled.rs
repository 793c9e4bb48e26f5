use serde_json::{Value, json};

use crate::controllers::build::*;
use crate::controllers::crd_conversion_failing::{CRD, ERROR, crd, without_services};
use crate::support::{Gather, Recording, is_caused_by, items, names, step};

const RULE: &str = "garbage-collector-stalled";
const CAUSE: &str = "crd-conversion-failing";
const TIMEOUT: &str = "timed out waiting for dependency graph builder sync during GC sync";

/// Attempts that fail 30 seconds apart, the last of them `end` seconds before the gather. `before` precedes each.
fn attempts(first: u32, last: u32, end: u32, before: &str) -> String {
    let attempt = |number| {
        let clock = ago(end + (last - number) * 30);
        line(&clock, before) + &line(&clock, &format!("{TIMEOUT} (attempt {number})"))
    };
    (first..=last).map(attempt).collect()
}

fn waiting_for(resource: &str) -> String {
    format!("garbage controller monitor not yet synced: {resource}")
}

fn job_pods() -> Vec<Value> {
    let pod = |job: &str| {
        let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": job, "controller": true});
        let metadata = json!({"creationTimestamp": at("13:00:00"), "ownerReferences": [owner]});
        object_with(
            "v1",
            "Pod",
            &format!("shop/{job}-x"),
            json!({"metadata": metadata, "status": {"phase": "Succeeded"}}),
        )
    };
    ["sweep-1", "sweep-2", "sweep-3", "sweep-4"].map(pod).into()
}

fn with_last_job(gather: Gather) -> Gather {
    let job = object_with("batch/v1", "Job", "shop/sweep-4", json!({"metadata": {"uid": "sweep-4"}}));
    listed(gather, "shop", "batch/jobs", "batch/v1", "Job", &[job])
}

#[test]
fn the_founding_case_leads_with_the_left_over_crd() {
    let report = founding_case("garbage-collector-stall");
    let (first, stall) = (&report.findings()[0], report.only(RULE));
    assert_eq!((&first["rule"], &first["subject"]["name"]), (&json!(CAUSE), &json!("workers.ci.forge.example.com")));
    assert!(is_caused_by(stall, first));
    assert_says(&stall["title"], "about 32.5 hours");
    assert_says(&stall["summary"], "A restart of the controller manager during the update to 4.9.21");
    assert_eq!(step(stall, "controller-manager-restarted")["at"], "2022-03-07T23:37:11Z");
    assert_says(&stall["ruled_out"], "\"requeuing\" errors about lost writes (2 lines) are harmless");
    assert_eq!(items(&stall["affected"]).len(), 3);
}

#[test]
fn recorded_stalls_blame_their_crd_and_nothing_else() {
    for name in ["gc-stall-v4-1.17.5", "mixed-1.22.4"] {
        let recording = Recording::named(name);
        let report = recording.analyze();
        let (stall, cause) = (report.only(RULE), report.only(CAUSE));
        assert_eq!(names(&stall["culprits"]), [recording.truth("gc-stall")["crd"].as_str().unwrap()]);
        assert_eq!((&stall["caused_by"], &cause["caused_by"]), (&json!([cause["id"]]), &json!([])));
    }
}

#[test]
fn at_level_4_the_type_that_persists_is_named_and_healthy_ones_are_not() {
    let structured = "\"garbage controller monitor not yet synced\" resource=\"zoo.example.com/v1, Resource=octopi\"";
    for culprit in [&waiting_for("zoo.example.com/v1, Resource=octopi"), structured] {
        let start = line("14:57:29", "successfully acquired lease kube-system/kube-controller-manager")
            + &line("14:57:31", &waiting_for("farm.example.com/v1, Resource=goats"))
            + &line("14:57:31", &waiting_for("/v1, Resource=pods"));
        let report = controller_log(&(start + &attempts(1, 5, 0, culprit))).analyze();
        assert_eq!(names(&report.only(RULE)["culprits"]), [CRD]);
        assert!(is_caused_by(report.only(RULE), report.only(CAUSE)));
        assert_eq!(step(report.only(RULE), "controller-manager-restarted")["at"], at("14:57:29"));
    }
}

#[test]
fn a_broken_crd_that_the_collector_does_not_wait_for_is_not_blamed() {
    let other = "conversion webhook for farm.example.com/v1, Kind=Goat failed: connection refused";
    let gather = controller_log(&attempts(40, 45, 0, ERROR)).control_plane_log(
        "kube-apiserver",
        "cp-0",
        &repeated(300, 0, other),
    );
    let report = with(gather, [crd()]).analyze();
    assert_eq!((names(&report.only(RULE)["culprits"]), report.of(CAUSE).len()), (vec![CRD], 2));
}

#[test]
fn a_built_in_type_is_named_but_not_called_a_crd() {
    let report = controller_log(&attempts(7, 12, 0, &waiting_for("/v1, Resource=secrets"))).analyze();
    assert_says(&report.only(RULE)["title"], "waiting for secrets");
    report.assert_none(CAUSE);
}

#[test]
fn an_aggregated_type_is_blamed_on_its_api() {
    let status =
        json!({"conditions": [{"type": "Available", "status": "False", "lastTransitionTime": at("14:00:00")}]});
    let more = json!({"spec": {"service": {"namespace": "shop", "name": "zoo"}}, "status": status});
    let gather = controller_log(&attempts(7, 12, 0, &waiting_for("zoo.example.com/v1, Resource=octopi")));
    let report =
        with(gather, [object_with("apiregistration.k8s.io/v1", "APIService", "v1.zoo.example.com", more)]).analyze();
    assert!(is_caused_by(report.only(RULE), report.only("apiservice-unavailable")));
    report.assert_none(CAUSE);
}

#[test]
fn without_a_name_it_says_how_to_get_one_and_pods_count_only_where_owners_were_gathered() {
    let stalled = || with(controller_log(&attempts(120, 121, 0, "stop requested")), job_pods());
    let report = stalled().analyze();
    let stall = report.only(RULE);
    assert_eq!(
        (verdict(stall), &stall["culprits"], &stall["affected"]),
        (("critical", "active"), &json!([]), &json!([]))
    );
    assert_eq!(step(stall, "gc-stall-began")["at"], at("13:59:30"));
    assert_says(&stall["next_steps"], "logLevel: Debug");
    assert_eq!(
        names(&with_last_job(stalled()).analyze().only(RULE)["affected"]),
        ["sweep-1-x", "sweep-2-x", "sweep-3-x"]
    );
}

#[test]
fn a_restart_does_not_end_a_stall_but_a_sync_does() {
    let restarted = attempts(50, 55, 300, ERROR) + &attempts(1, 6, 0, ERROR);
    assert_eq!(verdict(controller_log(&restarted).analyze().only(RULE)), ("critical", "active"));
    let recovered = attempts(50, 55, 300, ERROR) + &line("14:55:10", "synced garbage collector") + &still_logging();
    let report = controller_log(&recovered).analyze();
    assert_eq!(verdict(report.only(RULE)), ("warning", "resolved"));
    report.assert_no_alarm();
}

#[test]
fn a_slow_first_sync_and_the_timeouts_of_1_32_are_no_stall() {
    let slow = attempts(1, 2, 60, "stop requested") + &line("14:59:10", "synced garbage collector");
    controller_log(&slow).analyze().assert_none(RULE);
    controller_log(&repeated(300, 0, &format!("\"Unhandled Error\" err=\"{TIMEOUT}\""))).analyze().assert_none(RULE);
}

#[test]
fn objects_alone_show_a_stall_unless_the_cluster_is_too_new() {
    let cluster = |version| {
        let node = merged(worker("w-0"), json!({"status": {"nodeInfo": {"kubeletVersion": version}}}));
        without_services(with_last_job(with(Gather::new(), job_pods().into_iter().chain([crd(), node])))).analyze()
    };
    let report = cluster("v1.31.4");
    assert!(is_caused_by(report.only(RULE), report.only(CAUSE)));
    assert_eq!(report.only(RULE)["confidence"], "likely");
    cluster("v1.32.0").assert_none(RULE);
}

#[test]
fn the_operators_alert_is_a_stall_but_its_failure_to_reach_monitoring_is_not() {
    for (message, stalls) in
        [("alerts firing: GarbageCollectorSyncFailed", 1), ("error fetching rules: no such host", 0)]
    {
        let degraded = json!({"type": "Degraded", "status": "True", "message": format!("GarbageCollectorDegraded: {message}"), "lastTransitionTime": at("12:00:00")});
        let operator = object_with(
            "config.openshift.io/v1",
            "ClusterOperator",
            KCM,
            json!({"status": {"conditions": [degraded]}}),
        );
        assert_eq!(with(Gather::new(), [operator]).analyze().of(RULE).len(), stalls);
    }
}

#[test]
fn the_collectors_own_sync_ends_the_stall_and_the_conversion_failure() {
    let lines = [
        ("synced garbage collector", "resolved", "resolved"),
        ("Caches are synced for garbage collector ", "resolved", "resolved"),
        ("\"Caches are synced\" controller=\"garbage collector\"", "resolved", "resolved"),
        ("Caches are synced for resource quota ", "active", "active"),
        ("\"Caches are synced\" controller=\"resource quota\"", "active", "active"),
        ("Garbage collector: not all resource monitors could be synced, proceeding anyways", "resolved", "active"),
    ];
    for (message, stall, conversion) in lines {
        let report = controller_log(&(attempts(1, 30, 40, ERROR) + &line("14:59:55", message))).analyze();
        assert_eq!([&report.only(RULE)["status"], &report.only(CAUSE)["status"]], [stall, conversion], "{message}");
    }
    let unstalled = repeated(600, 30, ERROR) + &line("14:59:55", "synced garbage collector");
    assert_eq!(controller_log(&unstalled).analyze().only(CAUSE)["status"], "active");
}
