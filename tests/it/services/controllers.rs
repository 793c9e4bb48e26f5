use serde_json::{Value, json};

use super::{deployment, of_app, server, shop};
use crate::support::build::{With, assert_says, at, condition, crashing, creating, event_about, node, object};
use crate::support::{is_caused_by, names};

fn of_new_template(pod: Value) -> Value {
    of_app(pod, "web")
        .with("/metadata/labels/pod-template-hash", "7c9d6b5f48")
        .with("/metadata/ownerReferences/0/name", "web-7c9d6b5f48")
        .with("/metadata/creationTimestamp", at("14:30:00"))
}

#[test]
fn a_rollout_is_stuck_when_its_new_pod_has_a_fault_and_the_old_one_serves() {
    let rolling = |new| shop([deployment("web", 1, 1), server("web"), of_new_template(new)]).analyze();
    let report = rolling(crashing("shop/web-2", (1, "Error")));
    assert_says(&report.only("rollout-stuck")["title"], "1 old pod still serves");
    assert!(is_caused_by(report.only("rollout-stuck"), report.only("crash-loop")));
    rolling(creating("shop/web-2").with("/status/conditions/0/lastTransitionTime", at("14:59:50")))
        .assert_none("rollout-stuck");
}

#[test]
fn a_paused_deployment_counts_only_with_a_change_to_roll_out() {
    let paused = |updated: u32| {
        let conditions = [condition("Progressing", "Unknown", "14:00:00", "").with("/reason", "DeploymentPaused")];
        let status = json!({"replicas": 2, "updatedReplicas": updated, "conditions": conditions});
        shop([deployment("web", 2, 2).merged(json!({"spec": {"paused": true}, "status": status}))]).analyze()
    };
    assert_eq!(paused(0).only("rollout-stuck")["reason"], "paused");
    paused(2).assert_no_alarm();
}

fn run(number: u32, (from, to): (&str, &str), end: &str) -> Value {
    let ended = condition(end, "True", to, "").with("/reason", "BackoffLimitExceeded");
    object("batch/v1", "Job", &format!("shop/report-{number}"))
        .with("/metadata/creationTimestamp", at(from))
        .with("/metadata/ownerReferences", json!([{"kind": "CronJob", "name": "report"}]))
        .with("/status", json!({"conditions": [ended], "completionTime": (end == "Complete").then(|| at(to))}))
}

#[test]
fn only_the_latest_run_of_a_cron_job_counts() {
    let runs =
        |last| shop([run(1, ("12:00:00", "12:05:00"), "Failed"), run(2, ("13:00:00", "13:05:00"), last)]).analyze();
    assert_says(&runs("Failed").only("job-failed")["summary"], "Its last 2 runs have all failed");
    runs("Complete").assert_none("job-failed");
}

#[test]
fn a_cron_job_whose_runs_always_take_long_is_not_blocked() {
    let after_a_run_until = |end| {
        let status = json!({"active": [{"name": "report-2"}], "lastScheduleTime": at("14:30:00")});
        let cron = object("batch/v1", "CronJob", "shop/report")
            .with("/spec/concurrencyPolicy", "Forbid")
            .with("/status", status);
        let skipped = event_about(
            "CronJob",
            "shop/report",
            ("JobAlreadyActive", "Not starting job"),
            5,
            ("14:35:00", "14:55:00"),
        );
        shop([cron, skipped, run(1, ("13:00:00", end), "Complete")]).analyze()
    };
    assert_eq!(names(&after_a_run_until("13:02:00").only("cronjob-stalled")["culprits"]), ["report-2"]);
    after_a_run_until("13:40:00").assert_none("cronjob-stalled");
}

#[test]
fn a_cron_job_that_misses_its_starts_is_stalled_until_one_runs() {
    let last_run = |clock| {
        let missed = event_about(
            "CronJob",
            "shop/report",
            ("MissSchedule", "Missed scheduled time"),
            5,
            ("14:10:00", "14:50:00"),
        );
        shop([object("batch/v1", "CronJob", "shop/report").with("/status/lastScheduleTime", at(clock)), missed])
            .analyze()
    };
    assert_eq!(last_run("14:00:00").only("cronjob-stalled")["reason"], "not-started");
    last_run("14:55:00").assert_none("cronjob-stalled");
}

#[test]
fn an_autoscaler_tells_why_it_cannot_scale() {
    let scaler = |reason: &str, message| {
        let conditions = [condition("ScalingActive", "False", "14:00:00", message).with("/reason", reason)];
        shop([object("autoscaling/v2", "HorizontalPodAutoscaler", "shop/web")
            .with("/status/conditions", json!(conditions))])
        .analyze()
    };
    let report = scaler("FailedGetResourceMetric", "failed to get cpu utilization: missing request for cpu");
    assert_eq!(report.only("autoscaler-failing")["reason"], "missing-request");
    scaler("ScalingDisabled", "scaling is disabled since the replica count of the target is zero").assert_no_alarm();
}

#[test]
fn a_daemon_set_is_missed_only_on_a_node_where_it_ran() {
    let having_run_on = |name: &str| {
        let tainted =
            node("worker-2", "True").with("/spec/taints", json!([{"key": "dedicated", "effect": "NoSchedule"}]));
        let message = format!("Successfully assigned shop/logs-x2k4p to {name}");
        let placed = event_about("Pod", "shop/logs-x2k4p", ("Scheduled", &message), 1, ("14:00:00", "14:00:00"));
        shop([object("apps/v1", "DaemonSet", "shop/logs"), node("worker-1", "True"), tainted, placed]).analyze()
    };
    assert_eq!(names(&having_run_on("worker-2").only("daemonset-off-node")["culprits"]), ["worker-2"]);
    having_run_on("worker-1").assert_none("daemonset-off-node");
}
