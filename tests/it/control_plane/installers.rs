use serde_json::{Value, json};

use crate::control_plane::{at, verdict};
use crate::support::{Gather, names, text};

const RULE: &str = "installer-failed";

fn installer(name: &str, phase: &str) -> Value {
    let message = "W0305 14:00:00.000000 1 cmd.go:400] cannot write the manifest: no space left on device\nF0305 14:00:01.000000 1 cmd.go:100] timed out waiting for the condition\n";
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": format!("installer-{name}-master-0"), "namespace": "openshift-kube-scheduler", "creationTimestamp": at("13:58:00")},
        "spec": {"nodeName": "master-0"},
        "status": {"phase": phase, "containerStatuses": [{"name": "installer", "state": {"terminated": {"finishedAt": at("14:00:01"), "message": message}}}]},
    })
}

#[test]
fn a_failure_of_the_newest_revision_is_active() {
    let report = Gather::new().object(installer("9", "Succeeded")).object(installer("10", "Failed")).analyze();
    let finding = report.only(RULE);
    assert_eq!(verdict(finding), ("warning", "active"));
    assert_eq!(finding["subject"]["name"], "kube-scheduler");
    assert!(text(&finding["summary"]).contains("no space left on device"));
}

#[test]
fn a_failure_that_was_overtaken_is_history() {
    for (later, phase) in [("10", "Succeeded"), ("9-retry-1", "Succeeded"), ("9-retry-1", "Running")] {
        let report = Gather::new().object(installer("9", "Failed")).object(installer(later, phase)).analyze();
        assert_eq!(verdict(report.only(RULE)), ("info", "resolved"));
        assert_eq!(names(&report.only(RULE)["affected"]), ["installer-9-master-0"]);
    }
}

#[test]
fn the_operators_status_is_enough_without_pods() {
    let at_revision = |current: u32| {
        let status = json!({"nodeName": "master-0", "currentRevision": current, "lastFailedRevision": 4, "lastFailedTime": at("14:00:00")});
        let operator = json!({"apiVersion": "operator.openshift.io/v1", "kind": "Etcd", "metadata": {"name": "cluster"},
            "status": {"latestAvailableRevision": 4, "nodeStatuses": [status]}});
        Gather::new().object(operator).analyze()
    };
    assert_eq!(verdict(at_revision(3).only(RULE)), ("warning", "active"));
    at_revision(4).assert_no_alarm();
}
