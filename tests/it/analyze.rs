//! `analyze` as a script sees it: exit codes, files, narrowing and the order of findings.

use std::process::Stdio;

use crate::support::{Output, Recording, analyze, items, mustread, run, text};
use tempfile::tempdir;

fn analyze_recording(name: &str, flags: &[&str]) -> Output {
    let home = tempdir().unwrap();
    run(mustread(home.path()).args(["analyze", "--no-cache"]).arg(Recording::named(name).archive()).args(flags))
}

#[test]
fn fail_on_counts_what_is_not_resolved() {
    assert_eq!(analyze_recording("ns-discovery-1.17.5", &["--fail-on", "warning"]).code, 1);
    assert_eq!(analyze_recording("ns-race-1.22.4", &["--fail-on", "warning"]).code, 0);
    assert_eq!(analyze_recording("ns-race-1.22.4", &["--fail-on", "warning", "--fail-on-resolved"]).code, 1);
    assert_eq!(analyze_recording("ns-race-1.22.4", &["--fail-on", "critical", "--fail-on-resolved"]).code, 0);
}

#[test]
fn out_writes_the_format_of_its_extension() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("Report.JSON");
    let printed = analyze_recording("ns-race-1.22.4", &["-o", "json", "--out", path.to_str().unwrap()]).ok();
    assert_eq!(std::fs::read_to_string(path).unwrap(), printed);

    for (path, cause) in [("report.pdf", "names no format"), ("no/such/folder/report.json", "cannot be written")] {
        let refused = analyze_recording("ns-race-1.22.4", &["--out", folder.path().join(path).to_str().unwrap()]);
        assert!(refused.code == 2 && refused.stderr.contains(cause), "{}", refused.stderr);
    }
}

#[test]
fn a_closed_pipe_is_a_normal_end() {
    let home = tempdir().unwrap();
    let mut command = mustread(home.path());
    command
        .arg("analyze")
        .arg(Recording::named("ns-race-1.22.4").archive())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn the_order_of_inputs_does_not_matter() {
    let recording = Recording::named("ns-race-1.17.5");
    assert_eq!(analyze([recording.test_log(), recording.archive()]).0, recording.analyze().0);
}

#[test]
fn a_namespace_narrows_the_report_and_keeps_causes() {
    let recording = Recording::named("ns-discovery-1.17.5");
    let namespace = recording.truth("ns-discovery")["namespace"].clone();
    let rules = |namespace: &str| {
        let report = analyze([recording.archive().to_str().unwrap(), "-n", namespace]);
        report.findings().iter().map(|finding| text(&finding["rule"]).to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(rules(text(&namespace)), ["apiservice-unavailable", "namespace-stuck"]);
    assert_eq!(rules("kube-public"), [""; 0]);
}

#[test]
fn what_was_not_seen_gets_no_all_clear() {
    let archive = Recording::named("healthy-1.34.3").archive();
    let first_line =
        |flags: [&str; 2]| analyze([archive.to_str().unwrap()].iter().chain(&flags)).0["verdict"][0].clone();
    assert!(text(&first_line(["-n", "kube-systen"])).contains("was not collected (did you mean \"kube-system\"?)"));
    assert_eq!(first_line(["-n", "kube-system"]), "No active fault was found in namespace kube-system.");
    assert_eq!(first_line(["--until", "2020-01-01T00:00:00Z"]), "No log covers the time asked for.");
}

#[test]
fn a_misspelt_rule_is_refused() {
    let refused = analyze_recording("healthy-1.34.3", &["--rule", "crash-lop"]);
    assert!(refused.code == 2 && refused.stderr.contains("--rule crash-lop: no rule"), "{}", refused.stderr);
}

#[test]
fn each_injected_fault_is_its_own_root() {
    let report = Recording::named("mixed-1.22.4").analyze();
    let rule_of =
        |id: &serde_json::Value| text(&report.findings().iter().find(|finding| finding["id"] == *id).unwrap()["rule"]);
    for finding in report.findings() {
        let causes: Vec<_> = items(&finding["caused_by"]).iter().map(rule_of).collect();
        match text(&finding["rule"]) {
            "garbage-collector-stalled" => assert_eq!(causes, ["crd-conversion-failing"]),
            "test-failed" => assert_eq!(causes.len(), 1, "{finding:#}"),
            // A killed container also restarts, and one controller piles up both.
            "crash-loop" => {
                assert!(causes.iter().all(|cause| ["oom-killed", "probe-failing"].contains(cause)), "{causes:?}")
            }
            "condition-pileup" => assert!(causes.iter().all(|cause| *cause == "finalizer-pileup"), "{causes:?}"),
            rule => assert_eq!(causes, [""; 0], "{rule}"),
        }
    }
    assert!((1..=5).contains(&items(&report.0["verdict"]).len()));
}

#[test]
fn a_healthy_cluster_gets_no_alarm() {
    Recording::named("healthy-1.34.3").analyze().assert_no_alarm();
}
