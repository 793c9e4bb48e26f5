use crate::nodes::{kubelet, node_saying, pod_event, pod_on, ready_node, verdict};
use crate::support::{Gather, Recording, is_caused_by, names, step, text};

const KILL_TIMED_OUT: &str = r#"error killing pod: failed to "KillContainer" for "app" with KillContainerError: "rpc error: code = DeadlineExceeded desc = context deadline exceeded""#;

#[test]
fn a_hung_mount_stalls_pleg_and_takes_the_node_down() {
    let stalled = "PLEG is not healthy: pleg was last seen active 3m5.2s ago; threshold is 3m0s";
    let journal = "Mar 05 14:46:30.000000 worker-1 kernel: nfs: server filer.example.com not responding, still trying\n"
        .to_owned()
        + &kubelet("worker-1", "14:50:00", &format!(r#""Skipping pod synchronization" err="{stalled}""#));
    let report = Gather::new()
        .object(node_saying("worker-1", "False", "14:50:02", stalled))
        .file("journal.log", journal)
        .analyze();
    let pleg = report.only("pleg-unhealthy");
    assert_eq!(verdict(pleg), ("critical", "active"));
    assert_eq!(step(pleg, "pleg-last-active")["at"], "2024-03-05T14:46:54.8Z");
    assert!(text(&pleg["summary"]).contains("filer.example.com"));
    assert!(is_caused_by(report.only("node-not-ready"), pleg));
}

#[test]
fn what_a_starting_kubelet_says_of_pleg_is_nothing() {
    let journal = kubelet(
        "worker-1",
        "14:50:00",
        r#""Skipping pod synchronization" err="PLEG is not healthy: pleg has yet to be successful""#,
    ) + &kubelet(
        "worker-2",
        "14:50:00",
        "skipping pod synchronization - PLEG is not healthy: pleg was last seen active 2562047h47m16.854775807s ago; threshold is 3m0s",
    );
    Gather::new().journal("kubelet", &journal).analyze().assert_none("pleg-unhealthy");
}

#[test]
fn timeouts_on_several_pods_are_the_nodes() {
    let report = Gather::new()
        .object(ready_node("worker-1"))
        .object(pod_event("cart", "worker-1", "FailedKillPod", "14:55:00", KILL_TIMED_OUT))
        .object(pod_event("till", "worker-1", "Failed", "14:56:00", "Error: context deadline exceeded"))
        .object(pod_event(
            "door",
            "worker-1",
            "FailedCreatePodSandBox",
            "14:57:00",
            "error reserving pod name k8s_door for id 1f: name is reserved",
        ))
        .analyze();
    let finding = report.only("runtime-timeout");
    assert_eq!((text(&finding["subject"]["name"]), text(&finding["status"])), ("worker-1", "active"));
    assert_eq!(names(&finding["affected"]), ["cart", "door", "till"]);
}

#[test]
fn failing_lists_are_the_nodes_but_exec_probes_are_not() {
    let log = |call: &str| {
        let line = format!(
            r#""{call} from runtime service failed" err="rpc error: code = DeadlineExceeded desc = context deadline exceeded""#
        );
        let journal = ["13:00:00", "13:02:00", "13:04:00"].map(|clock| kubelet("worker-1", clock, &line)).concat();
        Gather::new().journal("kubelet", &journal).still_logging().analyze()
    };
    assert_eq!(verdict(log("ListPodSandbox with filter").only("runtime-timeout")), ("warning", "resolved"));
    log("ExecSync cmd").assert_none("runtime-timeout");
}

#[test]
fn one_pod_that_still_hangs_is_its_own_subject() {
    let gather = Gather::new().object(ready_node("worker-1")).object(pod_on("cart", "worker-1"));
    let clocks =
        ["14:45:00", "14:57:00"].map(|clock| pod_event("cart", "worker-1", "FailedKillPod", clock, KILL_TIMED_OUT));
    let report = clocks.iter().fold(gather, Gather::object).analyze();
    assert_eq!(report.only("runtime-timeout")["subject"]["kind"], "Pod");
}

#[test]
fn one_slow_pod_of_a_deleted_namespace_is_no_node_fault() {
    for name in ["ns-race-1.17.5", "ns-race-1.34.3"] {
        Recording::named(name).analyze().assert_none("runtime-timeout");
    }
}
