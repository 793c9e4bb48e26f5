//! `namespace-deleted-late` and `namespace-stuck`.

use crate::support::{Gather, Recording, analyze, items, mustread, names, run, step, testdata, text};
use serde_json::{Value, json};

const LATE: &str = "namespace-deleted-late";
const STUCK: &str = "namespace-stuck";

fn seconds_apart(a: &Value, b: &Value) -> f64 {
    let [a, b] = [a, b].map(|time| text(time).parse::<jiff::Timestamp>().unwrap());
    a.duration_since(b).as_secs_f64().abs()
}

fn controller(gather: Gather, lines: &[(&str, String)]) -> Gather {
    let lines: String = lines
        .iter()
        .map(|(at, message)| {
            format!("2024-03-05T{at}.000000000Z E0305 {at}.000000       1 namespace_controller.go:162] {message}\n")
        })
        .collect();
    gather.control_plane_log("kube-controller-manager", "master-0", &lines)
}

fn pods_remain(namespace: &str) -> String {
    format!(
        "deletion of namespace {namespace} failed: unexpected items still remain in namespace: {namespace} for gvr: /v1, Resource=pods"
    )
}

fn removed(namespace: &str) -> String {
    format!("Namespace has been deleted {namespace}")
}

fn terminating(name: &str, since: &str, condition: Option<(&str, &str)>) -> Value {
    let since = format!("2024-03-05T{since}Z");
    let conditions: Vec<_> = condition
        .iter()
        .map(|(kind, message)| json!({"type": kind, "status": "True", "message": message, "lastTransitionTime": since}))
        .collect();
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "deletionTimestamp": since},
        "spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Terminating", "conditions": conditions}})
}

const FINALIZER_REMAINS: (&str, &str) = (
    "NamespaceFinalizersRemaining",
    "Some content in the namespace has finalizers remaining: example.com/backup in 1 resource instances",
);

#[test]
fn the_sample_case_is_removed_17_seconds_after_the_test_gave_up() {
    let inputs = ["must-gather", "build-log.txt"].map(|name| testdata("cases/namespace-deleted-late").join(name));
    let home = tempfile::tempdir().unwrap();
    let printed = run(mustread(home.path()).arg("analyze").args(&inputs)).ok();
    assert!(printed.contains("Test gave up at 01:39:11, namespace removed at T+17s"), "{printed}");

    let report = analyze(inputs);
    let finding = &report.findings()[0];
    assert_eq!((text(&finding["rule"]), text(&finding["status"])), (LATE, "resolved"));
    assert_eq!(names(&finding["culprits"]), ["pushbuild-1-build", "pushbuild-2-build"]);
    assert_eq!(step(finding, "delete-requested")["at"], "2019-08-06T01:29:09.065Z");
    assert_eq!(step(finding, "controller-blocked")["count"], 16);
    assert_eq!(step(finding, "controller-backoff")["duration_seconds"], 303.335);
}

#[test]
fn recordings_give_the_true_instants_in_every_version() {
    for version in ["1.17.5", "1.22.4", "1.34.3"] {
        let recording = Recording::named(&format!("ns-race-{version}"));
        let (report, truth) = (recording.analyze(), recording.truth("ns-race"));
        let finding = report.only(LATE);
        assert_eq!(finding["subject"]["name"], truth["namespace"]);
        assert_eq!(names(&finding["culprits"]), [text(&truth["pod"]["name"])]);
        for (kind, instant) in [
            ("delete-requested", &truth["delete_requested"]),
            ("pod-removed", &truth["pod"]["gone"]),
            ("test-gave-up", &truth["test_gave_up"]),
            ("namespace-removed", &truth["namespace_gone"]),
        ] {
            assert!(seconds_apart(&step(finding, kind)["at"], instant) < 2.0, "{version} {kind}");
        }
        assert!(
            seconds_apart(&step(finding, "container-exited")["at"], &truth["container_released"]) < 3.0,
            "{version}"
        );
        // The runtime's error names only a container ID.
        assert!(text(&step(finding, "container-stop-failed")["text"]).contains(text(&truth["pod"]["name"])));
        report.assert_none(STUCK);
    }
}

#[test]
fn without_the_test_log_the_slow_deletion_is_still_told() {
    let recording = Recording::named("ns-race-1.34.3");
    let report = analyze([recording.archive()]);
    assert_eq!(report.only(LATE)["subject"]["name"], recording.truth("ns-race")["namespace"]);
    assert_eq!(report.only(LATE)["severity"], "warning");
}

#[test]
fn the_controllers_log_alone_gives_a_lower_bound() {
    let lines = [("14:00:00", pods_remain("shop")), ("14:06:00", pods_remain("shop")), ("14:07:05", removed("shop"))];
    let report = controller(Gather::new(), &lines).analyze();
    assert_eq!(report.only(LATE)["title"], "Namespace shop took at least 7m05s to delete");
    assert!(items(&report.only(LATE)["missing"]).iter().any(|note| text(note).contains("upper bound")));
}

#[test]
fn ordinary_deletions_are_no_warning() {
    let lines = [
        ("14:00:00", pods_remain("quick")),
        ("14:00:01", pods_remain("slow")),
        ("14:00:12", removed("quick")),
        ("14:02:00", pods_remain("slow")),
        ("14:03:05", removed("slow")),
        // The same name again is another deletion, not one of half an hour.
        ("14:30:00", pods_remain("quick")),
        ("14:30:09", removed("quick")),
    ];
    let report = controller(Gather::new(), &lines).analyze();
    assert_eq!(
        (&report.only(LATE)["severity"], &report.only(LATE)["subject"]["name"]),
        (&json!("info"), &json!("slow"))
    );

    let healthy = Recording::named("healthy-1.34.3").analyze();
    healthy.assert_none(LATE);
    healthy.assert_none(STUCK);
}

#[test]
fn a_test_log_alone_does_not_say_how_it_ended() {
    let report = analyze([Recording::named("ns-stuck-1.22.4").test_log()]);
    assert_eq!(report.only(LATE)["status"], "unknown");
    report.assert_none(STUCK);
}

#[test]
fn a_give_up_without_a_time_gets_none_made_up() {
    let pasted = "STEP: Collecting events from namespace\nCouldn't delete ns: \"shop\": namespace shop was not deleted with limit: timed out";
    let gather = controller(Gather::new(), &[("14:00:00", pods_remain("shop")), ("14:00:30", removed("shop"))]);
    let report = gather.test_log(pasted).analyze();
    assert_eq!(report.only(LATE)["title"], "Test gave up on namespace shop, which has since been removed");
}

#[test]
fn names_are_matched_whole() {
    let lines = [
        ("14:00:00", pods_remain("kubectl-754")),
        ("14:00:30", removed("kubectl-75")),
        ("14:59:30", pods_remain("kubectl-754")),
    ];
    let report = controller(Gather::new(), &lines).analyze();
    assert_eq!(
        (&report.only(STUCK)["subject"]["name"], &report.only(STUCK)["confidence"]),
        (&json!("kubectl-754"), &json!("likely"))
    );
    report.assert_none(LATE);
}

#[test]
fn a_finalizer_is_named_with_its_object() {
    let recording = Recording::named("ns-stuck-1.22.4");
    let (report, truth) = (recording.analyze(), recording.truth("ns-stuck"));
    let culprits = names(&report.only(STUCK)["culprits"]);
    assert!(
        culprits.contains(&text(&truth["finalizer"])) && culprits.contains(&text(&truth["object"])),
        "{culprits:?}"
    );
    report.assert_none(LATE);
}

#[test]
fn one_dead_api_that_holds_many_is_one_finding() {
    let recording = Recording::named("ns-discovery-1.17.5");
    let truth = recording.truth("ns-discovery");
    // It cannot clear by itself, so it needs no test to give up.
    for report in [recording.analyze(), analyze([recording.archive()])] {
        assert_eq!(report.only(STUCK)["subject"]["name"], truth["apiservice"]);
        assert!(names(&report.only(STUCK)["affected"]).contains(&text(&truth["namespace"])));
        report.assert_none(LATE);
    }
}

#[test]
fn ten_minutes_make_a_namespace_stuck() {
    let report = Gather::new().object(terminating("shop", "14:49:00", Some(FINALIZER_REMAINS))).analyze();
    assert_eq!(names(&report.only(STUCK)["culprits"]), ["example.com/backup"]);
    Gather::new().object(terminating("shop", "14:52:00", Some(FINALIZER_REMAINS))).analyze().assert_none(STUCK);
}

#[test]
fn a_namespace_that_went_during_the_gather_is_not_stuck() {
    let gather = Gather::new().object(terminating("shop", "14:45:00", None));
    let report = controller(gather, &[("14:58:00", pods_remain("shop")), ("14:59:05", removed("shop"))]).analyze();
    report.assert_none(STUCK);
    assert_eq!(report.only(LATE)["title"], "Namespace shop took 14m05s to delete");
}

#[test]
fn a_pod_on_a_silent_node_holds_it_for_good() {
    let node = |ready| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "worker-1"}, "status": {"conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": "2024-03-05T14:50:00Z"}]}});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "db-0", "namespace": "shop", "deletionTimestamp": "2024-03-05T14:56:30Z"}, "spec": {"nodeName": "worker-1"}});
    let gather = |ready| Gather::new().object(terminating("shop", "14:56:00", None)).object(&pod).object(node(ready));
    let report = gather("Unknown").analyze();
    assert_eq!(names(&report.only(STUCK)["culprits"]), ["db-0"]);
    assert!(text(&report.only(STUCK)["summary"]).contains("worker-1 has stopped reporting"));
    gather("True").analyze().assert_none(STUCK);
}

#[test]
fn hits_past_the_cap_are_still_counted() {
    let times: Vec<String> = (0..1500).map(|second| format!("14:{:02}:{:02}", 35 + second / 60, second % 60)).collect();
    let lines: Vec<_> = times.iter().map(|at| (at.as_str(), pods_remain("shop"))).collect();
    let report = controller(Gather::new(), &lines).analyze();
    let blocked = step(report.only(STUCK), "controller-blocked");
    assert_eq!((&blocked["count"], &blocked["until"]), (&json!(1500), &json!("2024-03-05T14:59:59Z")));
}
