use crate::admission::*;
use crate::support::*;

const GINKGO_V2: &str = "\
Running Suite: Shop suite
------------------------------
[sig-shop] Cart should add up [Slow] [sig-shop, Slow]
test/e2e/cart.go:20
  STEP: Filling the cart @ 03/05/24 14:39:00.1
  [FAILED] in [It] - test/e2e/cart.go:31 @ 03/05/24 14:39:40.5
  Mar  5 14:39:41.000: INFO: At 2024-03-05 14:39:10 +0000 UTC - event for till: {kubelet worker-0} BackOff: Back-off restarting
  STEP: Destroying namespace \"cart-77\" for this suite. @ 03/05/24 14:39:42.1
• [FAILED] [42.000 seconds]
[sig-shop] Cart [It] should add up [Slow] [sig-shop, Slow]
test/e2e/cart.go:20

  [FAILED] the sum is off by 3
  In [It] at: test/e2e/cart.go:31 @ 03/05/24 14:39:40.5
------------------------------

Summarizing 1 Failure:
  [FAIL] [sig-shop] Cart [It] should add up [Slow] [sig-shop, Slow]
  test/e2e/cart.go:31
";

fn junit(cases: impl IntoIterator<Item = (String, bool)>) -> String {
    let case = |(name, passes)| match passes {
        true => format!("<testcase name=\"{name}\" time=\"1\"/>\n"),
        false => format!("<testcase name=\"{name}\" time=\"1\">\n<failure message=\"off by 3\"/></testcase>\n"),
    };
    format!("<testsuite>\n{}</testsuite>\n", cases.into_iter().map(case).collect::<String>())
}

fn failing_with(message: &str, gather: Gather) -> Report {
    gather.test_log(&test_run("buys a thing", "e2e-1", "", Some(message))).analyze()
}

#[test]
fn logs_and_junit_give_one_finding_with_its_story() {
    let xml = junit([("[It] [sig-shop] Cart should add up [Slow]".to_owned(), false)]);
    let report = Gather::new().file("e2e.log", GINKGO_V2).file("copy.log", GINKGO_V2).file("junit.xml", xml).analyze();
    let finding = report.only("test-failed");
    assert_eq!(finding["subject"]["name"], "[sig-shop] Cart should add up [Slow]");
    assert_eq!((text(&finding["severity"]), text(&finding["status"])), ("warning", "active"));
    assert!(text(&finding["summary"]).contains("\"the sum is off by 3\""));
    assert_eq!(names(&finding["affected"]), ["cart-77"]);
    assert_eq!(step(finding, "test-started")["at"], at("14:39:00.1"));
    assert_eq!(step(finding, "cluster-warned")["at"], at("14:39:10"));
    assert_eq!(finding["timeline"]["anchor"], at("14:39:40.5"));
}

#[test]
fn ginkgos_result_within_openshift_tests_is_the_same_test() {
    let log = test_run("[sig-shop] another spelling [Suite:openshift]", "cart-77", GINKGO_V2, Some("off by 3"));
    let report = Gather::new()
        .file("build-log.txt", log + "Failing tests:\n\n[sig-shop] another spelling [Suite:openshift]\n\n")
        .analyze();
    assert_eq!(report.only("test-failed")["title"], "Test failed: [sig-shop] another spelling");
}

#[test]
fn a_closing_list_alone_names_its_tests() {
    let log = test_run("passes", "e2e-1", "", None)
        + "Flaky tests:\n\n[sig-a] wobbles\n\nFailing tests:\n\n[sig-b] breaks\n\nerror: 1 fail\n";
    let report = Gather::new().test_log(&log).analyze();
    let titles: Vec<_> = report.of("test-failed").iter().map(|finding| text(&finding["title"])).collect();
    assert_eq!(titles, ["Test failed: [sig-b] breaks", "Test flaked: [sig-a] wobbles"]);
}

#[test]
fn only_a_later_pass_in_the_same_run_makes_a_flake() {
    let (fails, passes) = (test_run("buys", "e2e-1", "", Some("off by 3")), test_run("buys", "e2e-2", "", None));
    let severity = |gather: Gather| gather.analyze().only("test-failed")["severity"].clone();
    assert_eq!(severity(Gather::new().test_log(&format!("{fails}{passes}"))), "info");
    assert_eq!(severity(Gather::new().test_log(&format!("{passes}{fails}"))), "warning");
    assert_eq!(severity(Gather::new().test_log(&fails).file("other-run.txt", &passes)), "warning");
    Gather::new().test_log(&passes).analyze().assert_none("test-failed");
}

#[test]
fn many_flakes_are_one_finding_apart_from_failures() {
    let flakes = (0..120).flat_map(|number| [true, false].map(|passes| (format!("[sig-a] wobbles {number}"), passes)));
    let report = Gather::new().file("junit.xml", junit(flakes.chain([("breaks".to_owned(), false)]))).analyze();
    let [failure, flakes] = report.of("test-failed")[..] else { panic!("{:#}", report.0) };
    assert_eq!(failure["subject"]["name"], "breaks");
    assert!(text(&failure["next_steps"][0]).ends_with("`mustread grep -F -- 'off by 3'`"));
    assert_eq!((text(&flakes["severity"]), items(&flakes["affected"]).len()), ("info", 120));
}

#[test]
fn giving_up_on_a_namespace_is_caused_by_what_became_of_it() {
    for (recording, rule) in [("ns-race-1.17.5", "namespace-deleted-late"), ("ns-stuck-1.22.4", "namespace-stuck")] {
        let report = Recording::named(recording).analyze();
        assert!(report.of(rule).iter().any(|cause| is_caused_by(report.only("test-failed"), cause)));
    }
}

#[test]
fn a_pods_fault_is_the_cause_only_if_the_test_waited_for_it() {
    let run = |namespace, message| failing_with(message, Gather::new().object(unpullable_pod(namespace, "till-1")));
    for message in ["timed out waiting for the condition", "pod till-1 is not running"] {
        let report = run("e2e-1", message);
        assert!(is_caused_by(report.only("test-failed"), report.only("image-pull-failing")));
    }
    for report in [run("e2e-1", "the sum is off by 3"), run("shop", "timed out waiting for the condition")] {
        assert!(items(&report.only("test-failed")["caused_by"]).is_empty());
    }
}

#[test]
fn slow_etcd_is_the_cause_only_if_the_message_shows_its_error() {
    let slow = |second: u32| {
        let time = format!("2024-03-05T14:{}:{:02}.000000000Z", 38 + second / 60, second % 60);
        format!(
            "{time} {{\"level\":\"warn\",\"ts\":\"{time}\",\"msg\":\"slow fdatasync\",\"took\":\"4.{second}s\",\"expected-duration\":\"1s\"}}\n"
        )
    };
    let lines: String = (0..240).step_by(5).map(slow).collect();
    let run = |message| failing_with(message, Gather::new().control_plane_log("etcd", "master-0", &lines));
    let (shown, other) = (run("etcdserver: request timed out"), run("timed out waiting for the condition"));
    assert!(is_caused_by(shown.only("test-failed"), shown.only("etcd-slow")));
    assert!(!is_caused_by(other.only("test-failed"), other.only("etcd-slow")));
}

#[test]
fn an_outage_is_the_cause_only_if_the_message_shows_its_error() {
    let recording = Recording::named("apiserver-restart-1.34.3");
    let outage = recording.analyze().only("apiserver-unavailable").clone();
    let ended = &text(&outage["ended_at"])[..19];
    for (message, is_linked) in [
        (
            r#"Get "https://api.example.com:6443/api/v1/pods": dial tcp 192.0.2.1:6443: connect: connection refused"#,
            true,
        ),
        (r#"Get "http://10.128.0.9:8080/": dial tcp 10.128.0.9:8080: connect: connection refused"#, false),
    ] {
        let log = format!("started: \"buys\"\n\nfail [shop.go:4]: {message}\n\nfailed: (9s) {ended} \"buys\"\n");
        let run = Gather::empty().test_log(&log);
        let report = analyze([recording.archive(), run.path().join("build-log.txt")]);
        assert_eq!(is_caused_by(report.only("test-failed"), &outage), is_linked);
    }
}

#[test]
fn it_tells_what_the_cluster_did_meanwhile() {
    let gather = Gather::new()
        .object(warning("FailedMount", ("Pod", "e2e-1", "till-1"), "14:39:20", "no such volume"))
        .object(warning("FailedMount", ("Pod", "shop", "till-2"), "14:39:20", "another namespace"))
        .object(warning("NodeNotReady", ("Node", "default", "worker-0"), "14:40:00", "is not ready"))
        .object(warning("NodeNotReady", ("Node", "default", "worker-1"), "13:00:00", "long before"));
    let report = failing_with("off by 3", gather);
    let steps = items(&report.only("test-failed")["timeline"]["steps"]);
    let told: Vec<_> = steps.iter().map(|step| text(&step["text"])).collect();
    assert_eq!(
        told,
        [
            "Test started",
            "FailedMount for till-1: no such volume",
            "NodeNotReady for worker-0: is not ready",
            "Failed: off by 3"
        ]
    );
}
