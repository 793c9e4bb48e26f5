use serde_json::Value;

use crate::support::build::*;
use crate::support::*;

const WORKLOADS: [&str; 3] = ["billing", "orders", "search"];

/// Each workload crashes on its node with its last words.
fn crashes(crashes: &[(&str, &str)]) -> Gather {
    let nodes = Gather::new().object(list(["worker-1", "worker-2"].map(|name| node(name, "True"))));
    crashes.iter().zip(WORKLOADS).fold(nodes, |gather, ((node, words), name)| {
        let pod = of_deployment(crashing(&format!("shop/{name}-1"), (1, "Error")), name)
            .with("/spec/nodeName", *node)
            .with("/spec/containers/0/image", format!("registry.example.com/shop/{name}:4"));
        // Lines that agree to the microsecond would be copies of one.
        let line = klog("14:58:04", words).replace(".000000", &format!(".{:06}", name.as_bytes()[0]));
        gather.object(pod).pod_log("shop", &format!("{name}-1"), "app", "previous.log", &line)
    })
}

#[track_caller]
fn only_root(report: &Report) -> &Value {
    let roots: Vec<_> = report.findings().iter().filter(|finding| items(&finding["caused_by"]).is_empty()).collect();
    let [root] = roots[..] else { panic!("{roots:#?}") };
    assert_eq!(root["rule"], "shared-fault");
    root
}

#[test]
fn workloads_that_one_node_refuses_files_are_a_fault_of_that_node() {
    let error = "error creating inotify watcher: too many open files";
    let report = crashes(&[("worker-1", error); 3]).analyze();
    let root = only_root(&report);
    assert_eq!(root["title"], "3 workloads fail on node worker-1: the node's inotify limit is used up");
    crashes(&[("worker-1", error), ("worker-2", error)]).analyze().assert_none("shared-fault");
}

#[test]
fn a_read_only_root_is_each_containers_own() {
    let errors = ["mkdir /cache: read-only file system", "open /etc/app.pid: read-only file system"];
    crashes(&errors.map(|error| ("worker-1", error))).analyze().assert_none("shared-fault");
}

#[test]
fn the_kubelets_refusals_join_the_pods_that_it_cannot_start() {
    let message = "error making pod data directories: mkdir /var/lib/kubelet/pods/2aa9: read-only file system";
    let stuck = ["shop/web", "mail/queue"].map(|name| [creating(name), event(name, "Failed", message, ONGOING)]);
    let report = Gather::new().object(list(stuck.concat())).analyze();
    assert_eq!(
        (text(&only_root(&report)["subject"]["name"]), text(&only_root(&report)["reason"])),
        ("worker-1", "read-only")
    );
}

#[test]
fn workloads_that_one_server_turns_away_are_a_fault_of_that_server() {
    let error = |host| format!("upload to host={host} was turned away: quota exceeded");
    let report = crashes(&[("worker-1", &error("db.example.com")), ("worker-2", &error("db.example.com"))]).analyze();
    assert_eq!(only_root(&report)["title"], "2 workloads fail on db.example.com: a quota is used up");
    let apart = crashes(&[("worker-1", &error("db.example.com")), ("worker-2", &error("other.example.com"))]);
    apart.analyze().assert_none("shared-fault");
}

#[test]
fn workloads_on_one_node_that_get_no_answer_point_at_the_node() {
    let error = "Get \"https://172.30.0.1:443/api\": dial tcp 172.30.0.1:443: i/o timeout";
    let report = crashes(&[("worker-2", error); 2]).analyze();
    assert_eq!(only_root(&report)["title"], "2 workloads on node worker-2 cannot reach kube-apiserver");
}

#[test]
fn three_workloads_with_one_unknown_error_are_one_finding() {
    let error = "error: the licence file was signed for another product";
    let report = crashes(&[("worker-1", error), ("worker-2", error), ("worker-1", error)]).analyze();
    assert_eq!(only_root(&report)["reason"], "same-error");
    crashes(&[("worker-1", "error: exit status 1"); 3]).analyze().assert_none("shared-fault");
}
