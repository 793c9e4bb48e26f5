//! `get` and `describe`.

use serde_json::{Value, json};

use crate::lookups::Desk;
use crate::support::Gather;

fn pod(namespace: &str, name: &str, labels: Value, status: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"namespace": namespace, "name": name, "labels": labels, "creationTimestamp": "2024-03-05T11:30:00Z",
                     "managedFields": [{"manager": "kubelet"}]},
        "spec": {"nodeName": "worker-1", "containers": [{"name": "app", "ports": [{"containerPort": 80}]}, {"name": "proxy"}]},
        "status": status,
    })
}

fn shop() -> Desk {
    let up = json!({"name": "proxy", "ready": true, "restartCount": 0, "state": {"running": {}}});
    let crashing = json!({"name": "app", "restartCount": 12, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 1, "finishedAt": "2024-03-05T14:56:30Z"}}});
    let healthy = json!({"phase": "Running", "containerStatuses": [up, up]});
    Desk::with(
        Gather::new()
            .object(pod("shop", "web-10", json!({"app": "web", "example.com/rank": "10"}), healthy.clone()))
            .object(pod("shop", "web-9", json!({"app": "web"}), json!({"phase": "Running", "containerStatuses": [crashing, up]})))
            .object(pod("shop", "db-0", json!({"app": "db"}), json!({"phase": "Pending"})))
            .object(pod("blog", "db-0", json!({}), healthy))
            .file("namespaces/idle/core/pods.yaml", "apiVersion: v1\nitems: []\nkind: PodList\n")
            .object(json!({"apiVersion": "config.openshift.io/v1", "kind": "Node", "metadata": {"name": "cluster"}}))
            .object(json!({"apiVersion": "v1", "kind": "Node", "spec": {"unschedulable": true},
                "metadata": {"name": "worker-1", "creationTimestamp": "2024-03-02T10:00:00Z", "labels": {"node-role.kubernetes.io/worker": ""}},
                "status": {"conditions": [{"type": "Ready", "status": "Unknown"}], "nodeInfo": {"kubeletVersion": "v1.29.1"}}}))
            .object(json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                "metadata": {"name": "mice.zoo.example.com"},
                "spec": {"group": "zoo.example.com", "scope": "Cluster", "names": {"kind": "Mouse", "plural": "mice", "shortNames": ["ms"]},
                    "versions": [{"name": "v1", "storage": true, "additionalPrinterColumns": [
                        {"name": "Fed", "type": "date", "jsonPath": ".status.meals[?(@.size>1)].at"},
                        {"name": "Tail", "type": "integer", "jsonPath": ".spec.tail", "priority": 1}]}]}}))
            .object(json!({"apiVersion": "zoo.example.com/v1", "kind": "Mouse", "metadata": {"name": "pip"}, "spec": {"tail": 7},
                "status": {"meals": [{"size": 1, "at": "2024-03-05T14:59:00Z"}, {"size": 2, "at": "2024-03-05T14:00:00Z"}]}})),
    )
}

#[test]
fn tables_have_the_columns_of_oc_and_ages_count_from_the_gather() {
    let desk = shop();
    assert_eq!(
        desk.rows("get pods -n shop"),
        [
            "NAME READY STATUS RESTARTS AGE",
            "db-0 0/2 Pending 0 3h30m",
            "web-10 2/2 Running 0 3h30m",
            "web-9 1/2 CrashLoopBackOff 12 (3m30s ago) 3h30m"
        ]
    );
    assert_eq!(desk.rows("get po -A --no-headers")[0], "blog db-0 2/2 Running 0 3h30m");
    assert_eq!(desk.rows("get nodes")[1..], ["worker-1 NotReady,SchedulingDisabled worker 3d5h v1.29.1"]);
    assert_eq!(desk.rows("get ms"), ["NAME FED", "pip 60m"]);
    assert_eq!(desk.rows("get mice -o wide --show-labels"), ["NAME FED TAIL LABELS", "pip 60m 7 <none>"]);
    let cited = desk.rows("get pod web-9 --cite --no-headers").remove(0);
    assert!(desk.ok(&format!("show {} -C0", cited.rsplit(' ').next().unwrap())).contains("web-9"));
}

#[test]
fn a_pods_status_sums_up_its_containers() {
    let ended = |code: i32, reason: &str| json!({"name": "init", "state": {"terminated": {"exitCode": code, "reason": reason}}});
    let running = json!({"name": "init", "ready": true, "started": true, "state": {"running": {}}});
    let cases = [
        ("0/2 Init:0/1", json!({"phase": "Pending", "initContainerStatuses": [running]})),
        ("0/2 Init:Error", json!({"phase": "Pending", "initContainerStatuses": [ended(1, "Error")]})),
        ("0/2 ExitCode:3", json!({"phase": "Failed", "containerStatuses": [ended(3, "")]})),
        ("0/2 Completed", json!({"phase": "Succeeded", "containerStatuses": [ended(0, "Completed")]})),
        ("1/2 NotReady", json!({"phase": "Running", "containerStatuses": [ended(0, "Completed"), running]})),
        ("0/2 Evicted", json!({"phase": "Failed", "reason": "Evicted"})),
        (
            "2/3 Running",
            json!({"phase": "Running", "initContainerStatuses": [running], "containerStatuses": [running]}),
        ),
        ("0/2 Terminating", json!({"phase": "Running"})),
    ];
    let gather = cases.iter().enumerate().fold(Gather::new(), |gather, (number, (expected, status))| {
        let mut pod = pod("shop", &format!("p{number}"), json!({}), status.clone());
        pod["spec"]["initContainers"] =
            json!([{"name": "init", "restartPolicy": expected.contains("/3").then_some("Always")}]);
        pod["metadata"]["deletionTimestamp"] =
            json!(expected.contains("Terminating").then_some("2024-03-05T14:00:00Z"));
        gather.object(pod)
    });
    let expected: Vec<_> =
        cases.iter().enumerate().map(|(number, case)| format!("p{number} {} 0 3h30m", case.0)).collect();
    assert_eq!(Desk::with(gather).rows("get pods -n shop --no-headers"), expected);
}

#[test]
fn objects_can_be_named_in_every_way_that_oc_takes() {
    let desk = shop();
    for line in ["po web-9 web-10", "Pod/web-9 PODS/web-10", "pods.v1. web-9,web-10 -n shop"] {
        assert_eq!(desk.rows(&format!("get {line} -o name")), ["pod/web-9", "pod/web-10"], "{line}");
    }
    assert_eq!(
        desk.rows("get no,mouse.zoo,nodes.config.openshift.io -n shop -o name").join(" "),
        "node/worker-1 mouse.zoo.example.com/pip node.config.openshift.io/cluster"
    );
    assert_eq!(desk.rows("get all -n blog --no-headers"), ["pod/db-0 2/2 Running 0 3h30m"]);
}

#[test]
fn selectors_and_sorting() {
    let desk = shop();
    for (flags, expected) in [
        ("-l app=web", "web-10 web-9"),
        ("-l 'app in (db, cache),!example.com/rank'", "db-0"),
        ("-l 'example.com/rank!=10'", "db-0 web-9"),
        ("-l 'example.com/rank>9'", "web-10"),
        ("--field-selector status.phase!=Running,spec.hostNetwork=false", "db-0"),
        ("--sort-by .metadata.name", "db-0 web-9 web-10"),
        ("--sort-by '{.status.containerStatuses[0].restartCount}'", "db-0 web-10 web-9"),
    ] {
        assert_eq!(
            desk.ok(&format!("get pods -n shop {flags} -o jsonpath={{.items[*].metadata.name}}")),
            expected,
            "{flags}"
        );
    }
    desk.says("get pods -l 'app in web'", 2, "give terms");
}

#[test]
fn templates_and_whole_objects() {
    let desk = shop();
    for (template, expected) in [
        (r"{.metadata.labels.example\.com/rank}", "10"),
        (r#"{range .spec.containers[*]}{.name}{"\t"}{end}"#, "app\tproxy\t"),
        (r#"{.spec.containers[?(@.name!="app")].name}"#, "proxy"),
        ("{.spec.containers[?(@.ports)].name}|{.spec.containers[-1:].name}|{.nothing}", "app|proxy|"),
        ("{..containerPort} {.spec.containers[0].ports}", r#"80 [{"containerPort":80}]"#),
    ] {
        assert_eq!(desk.ok(&format!("get pod web-10 -o 'jsonpath={template}'")), expected);
    }
    assert_eq!(
        desk.rows("get pod web-9 -o custom-columns=C:spec.containers[*].name,IP:.status.podIP"),
        ["C IP", "app,proxy <none>"]
    );
    let list: Value = serde_json::from_str(&desk.ok("get pods -n blog -o json")).unwrap();
    assert_eq!((&list["kind"], &list["items"][0]["metadata"]["name"]), (&json!("List"), &json!("db-0")));
    let yaml = desk.ok("get pod/web-10 -o yaml");
    assert!(
        yaml.starts_with("apiVersion: v1\nkind: Pod\nmetadata:\n  creationTimestamp: \"2024-03-05T11:30:00Z\"\n"),
        "{yaml}"
    );
    assert!(
        yaml.contains("rank: \"10\"\n")
            && yaml.contains("  containers:\n  - name: app\n")
            && !yaml.contains("managedFields")
    );
    desk.says("get pods -o jsonpath={.a[", 2, "not closed");
}

#[test]
fn a_miss_says_whether_nothing_exists_or_nothing_was_collected() {
    let desk = shop();
    desk.says("get pods -n idle", 1, "no pods exist in namespace idle");
    desk.says("get pods -n idly", 1, "not collected, so some may exist; did you mean idle?");
    desk.says("get pvc", 1, "not collected");
    desk.says("get pods -l app=none", 1, "none of the 4 pods fits");
    desk.says("get pod web-90", 1, "did you mean web-10 or web-9?");
    desk.says("get pod web-9 -n blog", 1, "there is one in shop");
    desk.says("get pod db-0", 2, "blog and shop; choose one with -n");
    desk.says("get mise", 2, "did you mean mice");
    assert!(desk.run("get pod web-9 gone-1").stdout.contains("CrashLoopBackOff"));
}

#[test]
fn describe_shows_state_events_and_findings() {
    let described = shop().rows("describe pod web-9").join("\n");
    for part in ["Status: CrashLoopBackOff", "Last state: terminated, exit code 1", "Events:\nnot collected"] {
        assert!(described.contains(part), "{part} in {described}");
    }
    let held = &crate::support::Recording::named("ns-stuck-1.22.4").analyze();
    let finding = held.of("namespace-stuck")[0];
    let subject = &finding["subject"];
    let line = format!("describe {} {}", subject["kind"], subject["name"]);
    assert!(Desk::recorded("ns-stuck-1.22.4").ok(&line).contains(finding["title"].as_str().unwrap()));
}
