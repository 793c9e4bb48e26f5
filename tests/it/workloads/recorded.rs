use crate::support::build::assert_says;
use crate::support::{Recording, is_caused_by, items, names, step, text};

#[test]
fn five_broken_pods_are_five_findings_each_with_its_own_rule() {
    let recording = Recording::named("workloads-1.34.3");
    let (report, truth) = (recording.analyze(), recording.truth("workloads"));
    let rules = [
        ("crashloop", "crash-loop"),
        ("oom", "oom-killed"),
        ("liveness", "probe-failing"),
        ("readiness", "probe-failing"),
        ("missing-image", "image-pull-failing"),
    ];
    for (fault, rule) in rules {
        let pod = text(&truth["pods"][fault]["name"]);
        let about: Vec<_> = report.findings().iter().filter(|it| names(&it["affected"]).contains(&pod)).collect();
        assert_eq!(about.iter().map(|it| text(&it["rule"])).collect::<Vec<_>>(), [rule], "{fault}");
        assert_eq!(about[0]["status"], "active");
        assert!(items(&about[0]["caused_by"]).is_empty());
    }
    assert_says(&step(report.only("crash-loop"), "last-words")["text"], "cannot read configuration");
    assert_says(&report.only("oom-killed")["title"], "48Mi");
}

#[test]
fn a_healthy_recording_has_no_workload_finding() {
    let report = Recording::named("healthy-1.34.3").analyze();
    for rule in ["crash-loop", "probe-failing", "image-pull-failing", "sandbox-failing", "volume-mount-failing"] {
        report.assert_none(rule);
    }
}

#[test]
fn a_missing_class_and_a_missing_secret_are_two_roots() {
    let recording = Recording::named("storage-1.22.4");
    let report = recording.analyze();
    let (claim, mount) = (report.only("claim-unbound"), report.only("volume-mount-failing"));
    assert_eq!(names(&claim["culprits"]), [text(&recording.truth("claim-unbound")["storage_class"])]);
    assert!(is_caused_by(report.only("pod-unschedulable"), claim));
    let truth = recording.truth("mount-failing");
    assert_eq!(names(&mount["culprits"]), [text(&truth["secret"])]);
    assert_eq!(items(&mount["affected"]).len(), items(&truth["pods"]).len());
    assert_says(&step(mount, "volume-mount-failing")["text"], "not found");
    assert!(items(&claim["caused_by"]).is_empty() && items(&mount["caused_by"]).is_empty());
}
