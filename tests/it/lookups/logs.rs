use crate::lookups::Desk;
use crate::support::{Gather, unindent};

const ROTATED: &str = "namespaces/shop/pods/web-1/app/app/logs/rotated";

fn shop() -> Desk {
    let pod = |name: &str| {
        serde_json::json!({"apiVersion": "v1", "kind": "Pod",
            "metadata": {"namespace": "shop", "name": name, "labels": {"app": "web"}},
            "spec": {"containers": [{"name": "app"}, {"name": "proxy"}]},
            "status": {"containerStatuses": [{"name": "app", "restartCount": 1}]}})
    };
    let oldest =
        "2024-03-05T14:00:01Z stdout P one \n2024-03-05T14:00:01Z stderr F two\n2024-03-05T14:00:01Z stdout F whole\n";
    Desk::with(
        Gather::new()
            .object(pod("web-1"))
            .object(pod("web-2"))
            .file(&format!("{ROTATED}/0.log.20240305-130000"), "2024-03-05T12:00:00Z stdout F long ago\n")
            .file(&format!("{ROTATED}/1.log.20240305-140002"), oldest)
            .file(&format!("{ROTATED}/1.log.20240305-140004"), "2024-03-05T14:00:03Z stdout F three\n")
            .pod_log("shop", "web-1", "app", "current.log", "2024-03-05T14:00:03Z three\n2024-03-05T14:00:05Z four")
            .pod_log("shop", "web-1", "app", "current.insecure.log", "2024-03-05T14:00:03Z three")
            .pod_log("shop", "web-1", "app", "previous.log", "2024-03-05T13:30:00Z crashed")
            .file("namespaces/shop/pods/web-2/app/app/logs/previous.log", "")
            .pod_log("shop", "web-2", "app", "current.log", "2024-03-05T14:00:04Z from two")
            .pod_log(
                "shop",
                "web-1",
                "proxy",
                "current.log",
                "2024-03-05T14:00:02Z E0305 14:00:02.000000 1 a.go:1] refused
                 2024-03-05T14:00:02Z \tat dial
                 2024-03-05T14:00:06Z I0305 14:00:06.000000 1 a.go:2] fine",
            ),
    )
}

#[test]
fn a_run_is_joined_from_its_rotated_files() {
    let desk = shop();
    assert_eq!(desk.field("logs web-1", "text"), ["one whole", "two", "three", "four"]);
    assert_eq!(desk.field("logs pod/web-1 -n shop -c app -p", "text"), ["long ago", "crashed"]);
    assert_eq!(desk.field("logs web-1 app --tail 3", "text"), ["two", "three", "four"]);
    desk.says("logs web-1", 0, "container app out of app and proxy");
}

#[test]
fn several_logs_merge_by_time() {
    let desk = shop();
    assert_eq!(
        desk.rows("logs -l app=web --since 14:00:03 --timestamps=false"),
        ["[pod/web-1/app] three", "[pod/web-2/app] from two", "[pod/web-1/app] four"]
    );
    assert_eq!(desk.field("logs web-1 --all-containers --tail 1", "log"), ["pod/web-1/app", "pod/web-1/proxy"]);
    assert_eq!(desk.field("logs web-1 --all-containers --level error", "line"), [1, 2]);
}

#[test]
fn a_missing_log_says_why() {
    let desk = shop();
    desk.says("logs web-2 -p", 1, "is empty");
    desk.says("logs web-2 -c proxy", 1, "was not collected");
    desk.says("logs web-2 -c envoy", 1, "only app and proxy");
    desk.says("logs web-3", 1, "did you mean web-1 or web-2?");
}

#[test]
fn a_nodes_lines_come_once_from_all_its_journals() {
    let own = "Mar 05 14:00:01.000000 master-0 kubelet[7]: first";
    let desk = Desk::with(
        Gather::new()
            .object(r#"{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "master-0.example.com"}}"#)
            .journal("kubelet", &format!("{own}\nMar 05 14:00:02.000000 master-1 kubelet[9]: another node"))
            .journal("crio", "Mar 05 14:00:02.500000 master-0 crio[3]: second")
            .file(
                "nodes/master-0.example.com/master-0.example.com_logs_kubelet",
                unindent(&format!("{own}\nMar 05 14:00:03.000000 master-0 kubelet[7]: third")),
            ),
    );
    let words = |line| desk.rows(line).iter().map(|row| row.rsplit(' ').next().unwrap()).collect::<Vec<_>>().join(" ");
    assert_eq!(words("logs node/master-0.example.com"), "first second third");
    assert_eq!(words("logs node master-0 --unit kubelet.service --tail 5"), "first third");
    desk.says("logs node/master-0 --unit sshd", 1, "only crio and kubelet");
    desk.says("logs node/worker-7", 1, "not collected");
}
