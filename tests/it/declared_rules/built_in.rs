use serde_json::{Value, json};

use crate::support::{Gather, is_caused_by, names, text};

fn api_server_errors(times: impl IntoIterator<Item = String>, error: &str) -> Gather {
    let lines: String = times
        .into_iter()
        .map(|at| format!("2024-03-05T{at}Z E0305 {at}.000000 1 status.go:71] apiserver received an error: {error}\n"))
        .collect();
    Gather::new().control_plane_log("kube-apiserver", "master-0", &lines)
}

fn olm(kind: &str, name: &str, spec: Value, status: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "operators", "creationTimestamp": "2024-03-01T00:00:00Z"});
    json!({"apiVersion": "operators.coreos.com/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec, "status": status})
}

fn conditions(kind: &str, status: &str, message: &str) -> Value {
    json!({"conditions": [{"type": kind, "status": status, "reason": "PreconditionChecks", "message": message}]})
}

fn subscription(name: &str, status: Value) -> Value {
    olm("Subscription", name, json!({"name": name, "source": "mirror", "sourceNamespace": "operators"}), status)
}

fn catalog(state: &str) -> Value {
    olm(
        "CatalogSource",
        "mirror",
        json!({"image": "registry.example.com/index:v4"}),
        json!({"connectionState": {"lastObservedState": state}}),
    )
}

#[test]
fn a_full_etcd_is_critical_while_it_lasts() {
    let at = |time: &str, error| api_server_errors([time.to_owned()], error).still_logging().analyze();
    assert_eq!(
        at("14:59:00", "etcdserver: mvcc: database space exceeded").only("etcd-database-full")["severity"],
        "critical"
    );
    at("13:00:00", "etcdserver: mvcc: database space exceeded").assert_no_alarm();
    at("14:59:00", "etcdserver: mvcc: required revision has been compacted").assert_none("etcd-database-full");
}

#[test]
fn only_a_stream_of_oversized_writes_is_a_fault() {
    let errors = |count| {
        api_server_errors((0..count).map(|second| format!("14:59:{second:02}")), "etcdserver: request is too large")
            .analyze()
    };
    assert_eq!(errors(12).only("object-too-large")["title"], "kube-apiserver logs 12 writes that were too large");
    errors(3).assert_none("object-too-large");
}

#[test]
fn a_node_out_of_memory_is_told_from_its_event() {
    let event = |reason| {
        json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e", "namespace": "default"}, "type": "Warning", "reason": reason,
            "involvedObject": {"kind": "Node", "name": "worker-1"}, "lastTimestamp": "2024-03-05T14:50:00Z",
            "message": "System OOM encountered, victim process: java, pid: 4711"})
    };
    assert_eq!(Gather::new().object(event("SystemOOM")).analyze().only("system-oom")["subject"]["name"], "worker-1");
    Gather::new().object(event("NodeHasSufficientMemory")).analyze().assert_none("system-oom");
}

#[test]
fn a_refused_update_is_told_and_upgradeable_false_is_not() {
    let version = |kind| {
        let status = conditions(kind, "False", "Precondition \"ClusterVersionUpgradeable\" failed");
        Gather::new().object(json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "metadata": {"name": "version"}, "status": status}))
    };
    assert!(
        text(&version("ReleaseAccepted").analyze().only("upgrade-refused")["summary"])
            .contains("ClusterVersionUpgradeable")
    );
    version("Upgradeable").analyze().assert_no_alarm();
}

#[test]
fn subscriptions_that_fail_together_are_one_finding_under_their_catalog() {
    let gather = |status, state| {
        let failed = conditions("ResolutionFailed", status, "error using catalogsource operators/mirror");
        Gather::new()
            .object(subscription("a", failed.clone()))
            .object(subscription("b", failed))
            .object(catalog(state))
            .analyze()
    };
    let report = gather("True", "TRANSIENT_FAILURE");
    assert_eq!(names(&report.only("olm-resolution-failed")["affected"]), ["a", "b"]);
    assert!(is_caused_by(report.only("olm-resolution-failed"), report.only("olm-catalog-unhealthy")));
    assert_eq!(gather("False", "CONNECTING").findings().len(), 0);
}

#[test]
fn a_failed_unpack_is_told_and_a_plan_that_awaits_approval_is_not() {
    let report = |kind| {
        Gather::new()
            .object(subscription("a", conditions(kind, "True", "bundle unpacking failed. Reason: DeadlineExceeded")))
            .analyze()
    };
    assert!(text(&report("BundleUnpackFailed").only("olm-unpack-failed")["summary"]).contains("DeadlineExceeded"));
    report("InstallPlanPending").assert_none("olm-unpack-failed");
}

#[test]
fn a_failed_install_counts_once_it_has_lasted() {
    let report = |since| {
        let status = json!({"phase": "Failed", "reason": "InstallCheckFailed", "message": "install timeout", "lastTransitionTime": since});
        Gather::new().object(olm("ClusterServiceVersion", "ledger.v1.2.0", json!({}), status)).analyze()
    };
    assert_eq!(
        report("2024-03-05T14:00:00Z").only("olm-install-failed")["title"],
        "Operator ledger.v1.2.0 has failed to install: its deployment does not come up"
    );
    report("2024-03-05T14:59:00Z").assert_none("olm-install-failed");
}
