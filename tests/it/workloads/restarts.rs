//! `crash-loop`, `oom-killed` and `probe-failing`.

use serde_json::{Value, json};

use crate::support::build::*;
use crate::support::{Gather, items, names, step};

const ERROR: (u32, &str) = (1, "Error");
const BACK_OFF: &str = r#""Error syncing pod, skipping" err="failed to \"StartContainer\" for \"app\" with CrashLoopBackOff: \"back-off 5m0s restarting failed container=app pod=web-6b7f9c5d48-x2k4p_shop(0a1b)\"" pod="shop/web-6b7f9c5d48-x2k4p" podUID="0a1b""#;
const OLD_BACK_OFF: &str = r#"Error syncing pod 0a1b ("web-6b7f9c5d48-x2k4p_shop(0a1b)"), skipping: failed to "StartContainer" for "app" with CrashLoopBackOff: "Back-off 5m0s restarting failed container=app pod=web-6b7f9c5d48-x2k4p_shop(0a1b)""#;

fn with_log(lines: &str) -> Gather {
    Gather::new().object(crashing("shop/web", ERROR)).pod_log("shop", "web", "app", "previous.log", lines)
}

fn probed(pod: Value, probe: &str) -> Value {
    pod.with(&format!("/spec/containers/0/{probe}"), json!({"httpGet": {"path": "/healthz", "port": 8080}}))
}

#[test]
fn a_deployments_pods_are_one_crash_loop() {
    let pods = ["shop/web-a", "shop/web-b", "shop/web-c"].map(|name| of_deployment(crashing(name, ERROR), "web"));
    let report = Gather::new().object(list(pods)).analyze();
    let finding = report.only("crash-loop");
    assert_eq!(finding["subject"], json!({"kind": "Deployment", "namespace": "shop", "name": "web"}));
    assert_eq!(names(&finding["affected"]), ["web-a", "web-b", "web-c"]);
}

#[test]
fn a_panic_is_quoted_and_not_its_stack() {
    let stack = "2024-03-05T14:58:04.1Z main.serve(0x0)\n2024-03-05T14:58:04.1Z /src/errors.go:31 +0x1d\n".repeat(12);
    let report = with_log(&format!("2024-03-05T14:58:04.0Z panic: assignment to entry in nil map\n{stack}")).analyze();
    let finding = report.only("crash-loop");
    assert_eq!(step(finding, "last-words")["text"], "panic: assignment to entry in nil map");
    assert_says(&finding["title"], "panics");
}

#[test]
fn a_lost_lease_is_no_application_error() {
    let report = with_log(
        "2024-03-05T14:58:03.0Z E0305 14:58:03.000000       1 reflector.go:150] watch of pods ended with an error
         2024-03-05T14:58:04.0Z W0305 14:58:04.000000       1 leaderelection.go:85] leader election lost
         2024-03-05T14:58:04.1Z E0305 14:58:04.100000       1 base_controller.go:268] sync failed: context canceled",
    )
    .analyze();
    assert_says(&report.only("crash-loop")["title"], "leader lease");
}

#[test]
fn a_loop_counts_while_it_runs_or_has_just_ended() {
    let between_crashes = restarted(ready("shop/a", "14:59:50"), 6, ERROR, ("14:54:00", "14:54:20"));
    let end = json!({"exitCode": 2, "reason": "Error", "startedAt": at("14:59:30"), "finishedAt": at("14:59:50")});
    let just_ended = restarted(pod("shop/b", json!({"terminated": end})), 6, ERROR, ("14:54:00", "14:54:20"));
    assert_eq!(Gather::new().object(list([between_crashes, just_ended])).analyze().of("crash-loop").len(), 2);
}

#[test]
fn old_restarts_and_a_first_stumble_are_no_loop() {
    let recovered = restarted(ready("shop/a", "14:53:00"), 9, ERROR, ("14:50:00", "14:50:02"));
    let first = restarted(waiting("shop/b", "CrashLoopBackOff", ""), 1, ERROR, ("14:59:50", "14:59:52"));
    let long_runs = restarted(ready("shop/c", "14:59:00"), 40, ERROR, ("13:05:00", "14:58:59"));
    let leaving = crashing("shop/d", ERROR).with("/metadata/deletionTimestamp", at("15:00:10"));
    assert_eq!(
        Gather::new().object(list([recovered, first, long_runs, leaving])).analyze().findings(),
        [] as [Value; 0]
    );
}

#[test]
fn the_kubelets_log_alone_shows_a_loop_in_either_wording() {
    for line in [BACK_OFF, OLD_BACK_OFF] {
        let report = Gather::new().journal("kubelet", &kubelet_lines(40..60, &[line])).analyze();
        let finding = report.only("crash-loop");
        assert_eq!(
            [&finding["subject"]["name"], &finding["status"], &finding["confidence"]],
            ["web", "active", "likely"]
        );
    }
}

#[test]
fn a_loop_that_stopped_is_resolved_and_a_short_one_is_not_told() {
    let until = |end| {
        let lines = kubelet_lines(10..end, &[BACK_OFF]) + &kubelet_lines(59..60, &["\"SyncLoop ADD\""]);
        Gather::new().journal("kubelet", &lines).analyze()
    };
    assert_eq!(until(30).only("crash-loop")["status"], "resolved");
    until(14).assert_none("crash-loop");
}

#[test]
fn exit_137_alone_is_no_oom_kill() {
    let report = Gather::new().object(crashing("shop/web", (137, "Error"))).analyze();
    report.assert_none("oom-killed");
    assert_says(&report.only("crash-loop")["ruled_out"], "any SIGKILL");
}

#[test]
fn an_oom_loop_is_active_and_a_single_kill_is_resolved() {
    let limited = |pod: Value| pod.with("/spec/containers/0/resources/limits/memory", "256Mi");
    let report = Gather::new().object(limited(crashing("shop/web", (137, "OOMKilled")))).analyze();
    report.assert_none("crash-loop");
    assert_eq!(report.only("oom-killed")["status"], "active");
    let once = limited(restarted(ready("shop/web", "14:00:05"), 1, (137, "OOMKilled"), ("13:00:00", "14:00:00")));
    assert_eq!(Gather::new().object(&once).analyze().only("oom-killed")["status"], "resolved");
    let long_ago = once.with("/status/containerStatuses/0/lastState/terminated/finishedAt", "2024-03-01T09:00:00Z");
    Gather::new().object(long_ago).analyze().assert_none("oom-killed");
}

#[test]
fn kills_without_a_limit_are_put_on_the_node() {
    let pods = ["shop/web", "mail/queue"].map(|name| crashing(name, (137, "OOMKilled")));
    assert_eq!(Gather::new().object(list(pods)).analyze().only("oom-killed")["subject"]["name"], "worker-1");
}

#[test]
fn a_probes_kills_are_no_crash_loop() {
    let report = Gather::new()
        .object(probed(crashing("shop/web", (137, "Error")), "startupProbe"))
        .object(container_event(
            "shop/web",
            "Killing",
            "Container app failed startup probe, will be restarted",
            ONGOING,
        ))
        .object(container_event(
            "shop/web",
            "Unhealthy",
            "Startup probe failed: HTTP probe failed with statuscode: 503",
            ONGOING,
        ))
        .analyze();
    report.assert_none("crash-loop");
    let finding = report.only("probe-failing");
    assert_says(&finding["title"], "Startup probe keeps restarting");
    assert_says(&finding["summary"], "GET /healthz on port 8080");
    assert_says(&finding["summary"], "statuscode: 503");
}

#[test]
fn one_earlier_probe_kill_does_not_explain_later_crashes() {
    let message = "Container app failed liveness probe, will be restarted";
    let kill = container_event("shop/web", "Killing", message, ("14:45:00", "14:45:00")).with("/count", 1);
    let report = Gather::new().object(probed(crashing("shop/web", ERROR), "livenessProbe")).object(kill).analyze();
    report.only("crash-loop");
    report.assert_none("probe-failing");
}

#[test]
fn readiness_counts_only_while_it_lasts_and_the_platform_gets_longer() {
    let analyze = |pod: Value, name: &str| {
        let failure =
            container_event(name, "Unhealthy", "Readiness probe failed: connect: connection refused", ONGOING);
        Gather::new().object(probed(pod, "readinessProbe")).object(failure).analyze()
    };
    assert_says(&analyze(running("shop/web", "14:56:00"), "shop/web").only("probe-failing")["title"], "out of service");
    analyze(ready("shop/web", "14:30:00"), "shop/web").assert_none("probe-failing");
    analyze(running("openshift-etcd/guard", "14:56:00"), "openshift-etcd/guard").assert_none("probe-failing");
    analyze(running("openshift-etcd/guard", "14:30:00"), "openshift-etcd/guard").only("probe-failing");
}

#[test]
fn timeouts_across_one_nodes_workloads_are_one_finding() {
    let timeout = "Readiness probe failed: context deadline exceeded (Client.Timeout exceeded while awaiting headers)";
    let objects = ["shop/web", "mail/queue", "wiki/db"].into_iter().flat_map(|name| {
        [probed(running(name, "14:00:00"), "readinessProbe"), container_event(name, "Unhealthy", timeout, ONGOING)]
    });
    assert_eq!(Gather::new().object(list(objects)).analyze().only("probe-failing")["subject"]["name"], "worker-1");
}

#[test]
fn many_bare_pods_that_fail_alike_are_one_complete_finding() {
    let pods = (0..2000).map(|number| crashing(&format!("batch-{}/task-{number}", number % 50), ERROR));
    let report = Gather::new().object(format!("{:#}", list(pods))).analyze();
    assert_eq!(items(&report.only("crash-loop")["affected"]).len(), 2000);
}
