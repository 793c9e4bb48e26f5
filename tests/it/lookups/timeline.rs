use serde_json::{Value, json};

use crate::lookups::Desk;
use crate::lookups::audit::request;
use crate::support::{Gather, items, text};

const CONTAINER: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

fn steps(desk: &Desk, flags: &str) -> Vec<Value> {
    let timeline: Value = serde_json::from_str(&desk.ok(&format!("timeline {flags} -o json"))).unwrap();
    items(&timeline["steps"]).to_vec()
}

fn texts(desk: &Desk, flags: &str) -> Vec<String> {
    steps(desk, flags).iter().map(|step| text(&step["text"]).to_owned()).collect()
}

/// The controller manager's log, with a line each second from 14:00:00.
fn controller_says(gather: Gather, messages: &[&str]) -> Gather {
    let line = |(second, message)| {
        format!("2024-03-05T14:00:{second:02}Z I0305 14:00:{second:02}.000000 1 a.go:1] {message}\n")
    };
    gather.control_plane_log(
        "kube-controller-manager",
        "master-0",
        &messages.iter().enumerate().map(line).collect::<String>(),
    )
}

/// A pod that is gone, and slow to stop.
fn deleted_pod() -> Desk {
    let line = |clock: &str, message: &str| {
        format!("Mar 05 {clock}.000000 worker-1 kubelet[7]: I0305 {clock}.000000 7 a.go:1] {message}\n")
    };
    let stop = format!(r#""StopContainer from runtime service failed" err="too slow" containerID="{CONTAINER}""#);
    let journal = [
        line("14:00:02", &format!(r#""Killing container with a grace period" pod="shop/web-1" containerID="cri-o://{CONTAINER}" gracePeriod=30"#)),
        line("14:00:10", &stop),
        line("14:00:20", &stop),
        line("14:00:21", &stop.replace("0123", "9999")),
        line("14:05:20", r#""SyncLoop REMOVE" source="api" pods=["shop/other-1","shop/web-1"]"#),
    ]
    .concat();
    Desk::with(
        Gather::new().journal("kubelet", &journal).file("nodes/worker-1/worker-1_logs_kubelet", &journal).audit_log([
            request(0, "ann", "get", "pods", "web-1", 200),
            request(1, "ann", "delete", "pods", "web-1", 200),
        ]),
    )
}

#[test]
fn a_deleted_pod_is_followed_by_its_container_and_each_line_counts_once() {
    let desk = deleted_pod();
    let story = steps(&desk, "pod/web-1");
    let outline: Vec<Value> =
        story.iter().map(|step| json!([step["kind"], step["count"], step["offset_seconds"]])).collect();
    assert_eq!(
        json!(outline),
        json!([
            ["request", 1, 0.0],
            ["container-stopping", 1, 1.0],
            ["container-stop-failed", 2, 9.0],
            ["pod-removed", 1, 319.0]
        ])
    );
    assert_eq!(story[0]["text"], "delete pods/web-1, by ann");
    assert!(text(&story[3]["text"]).contains("web-1"));
    assert_eq!(steps(&desk, "Pod web-1 -n shop --all").len(), 6);
    let page = desk.ok("timeline po/web-1");
    assert!(page.contains("(x2 in 10s)") && page.contains("5m00s of silence"), "{page}");
}

#[test]
fn the_anchor_and_the_period_can_be_chosen() {
    let desk = deleted_pod();
    for (anchor, first_offset) in [("last", -319.0), ("14:00:00", 1.0), ("'too slow'", -9.0), ("StopContainer", -9.0)] {
        assert_eq!(
            steps(&desk, &format!("pod/web-1 --anchor {anchor}"))[0]["offset_seconds"],
            first_offset,
            "{anchor}"
        );
    }
    assert_eq!(steps(&desk, "pod/web-1 --since 14:01").len(), 1);
    assert!(desk.ok("timeline pod/web-1 --timezone +01:00").contains("15:05:20"));
    desk.says("timeline pod/web-1 --anchor nowhere", 2, "no step matches");
    desk.says("timeline pod/web-2", 1, "did you mean web-1?");
    assert!(desk.ok("timeline pod/web-1 -o markdown").contains("too slow"));
    assert!(desk.ok("timeline pod/web-1 -o html").contains("<html"));
}

#[test]
fn only_whole_names_count() {
    let ours = ["made kubectl-75.", "syncing kubectl-75/job", r"listed:\nkubectl-75", "pod a_kubectl-75(uid)"];
    let others = ["made kubectl-754", "made e2e-kubectl-75", "made kubectl-75-b"];
    let desk = Desk::with(controller_says(Gather::new(), &[&ours[..], &others].concat()));
    assert_eq!(texts(&desk, "ns/kubectl-75"), ours);
    assert_eq!(texts(&desk, "-n kubectl-75"), ours);
}

#[test]
fn a_namesake_in_another_namespace_is_left_out() {
    let pod =
        |namespace| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": "db-0"}});
    let ours = ["bound shop/db-0", "killing db-0_shop(uid)", r#"waiting name="db-0" namespace="shop""#];
    let others = [
        "bound blog/db-0 next to shop",
        "killing db-0_blog(uid)",
        r#"waiting name="db-0" namespace="blog""#,
        "either db-0",
    ];
    let desk = Desk::with(controller_says(
        Gather::new().object(pod("shop")).object(pod("blog")),
        &[&ours[..], &others].concat(),
    ));
    assert_eq!(texts(&desk, "pod/db-0 -n shop"), ours);
    desk.says("timeline pod/db-0", 2, "choose one with -n");
}

#[test]
fn a_workload_is_followed_down_to_its_pods() {
    let ours = [r#"syncing deployment="shop/web""#, "scaled shop/web-6d4b75cb6d", "bound shop/web-6d4b75cb6d-x7k2p"];
    let others = ["bound shop/web-admin-6d4b75cb6d-x7k2p", "the web is slow", r#"syncing service="shop/web""#];
    let desk = Desk::with(controller_says(Gather::new(), &[&ours[..], &others].concat()));
    assert_eq!(texts(&desk, "deploy/web -n shop"), ours);
}

#[test]
fn without_an_object_it_shows_what_changed_then() {
    let node = |name, at| {
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name},
        "status": {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": at}]}})
    };
    let log = "2024-03-05T13:00:00Z E0305 13:00:00.000000 1 a.go:1] the usual complaint
               2024-03-05T14:01:00Z E0305 14:01:00.000000 1 a.go:1] the usual complaint
               2024-03-05T14:01:30Z E0305 14:01:30.000000 1 a.go:1] a fresh complaint";
    let desk = Desk::with(
        Gather::new()
            .object(node("worker-1", "2024-03-05T14:02:00Z"))
            .object(node("worker-2", "2024-03-05T12:00:00Z"))
            .pod_log("shop", "web-1", "app", "current.log", log)
            .audit_log([request(1, "ann", "delete", "pods", "web-1", 200)]),
    );
    assert_eq!(
        texts(&desk, "--around 14:01"),
        ["delete pods/web-1, by ann", "a fresh complaint", "node/worker-1 became Ready=Unknown"]
    );
    assert_eq!(steps(&desk, "--around 14:01")[0]["offset_seconds"], -59.0);
}

#[test]
fn a_step_without_a_time_does_not_take_that_of_another_test() {
    let log = "Mar  5 14:09:00.000: INFO: the end of a slower test
               STEP: Creating pod web-1
               Mar  5 14:00:05.000: INFO: waiting";
    let desk = Desk::with(Gather::new().test_log(log));
    assert_eq!(steps(&desk, "pod/web-1")[0]["at"], "2024-03-05T14:00:05Z");
}

#[test]
fn an_operators_condition_tells_of_the_node_that_it_names() {
    let condition = json!({"type": "Degraded", "status": "True", "lastTransitionTime": "2024-03-05T14:00:00Z",
        "message": "node master-1 is down"});
    let operator = json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator",
        "metadata": {"name": "etcd"}, "status": {"conditions": [condition]}});
    let desk = Desk::with(Gather::new().object(operator));
    assert_eq!(texts(&desk, "node/master-1"), ["clusteroperator/etcd became Degraded=True: node master-1 is down"]);
    desk.says("timeline node/master-2", 1, "nothing that was collected");
}
