//! What an archive holds in an unusual place is read, and what it lacks is asked for.

use super::*;

fn slow_disk() -> String {
    let line = |minute| {
        let at = format!("2024-03-05T14:{minute:02}:00.000000000Z");
        format!(
            "{at} {}\n",
            json!({"level": "warn", "ts": at, "caller": "wal/wal.go:805", "msg": "slow fdatasync", "took": "2.5s"})
        )
    };
    (0..20).map(line).collect()
}

fn dumped(container: &str, log: &str) -> String {
    let name = format!("logs for container {container} of pod shop/web ====");
    format!("==== START {name}\n{log}==== END {name}\n")
}

#[test]
fn a_dump_has_a_log_for_each_container_in_one_file_or_many() {
    let logs = dumped("app", "no such table\n")
        + &dumped("proxy", "listening\n")
        + &dumped("lost", "Request log error: gone\n");
    let nodes = format!("{:#}\n", json!({"kind": "NodeList", "apiVersion": "v1", "items": [node("a")]}));
    let one_file = Gather::empty().file("dump.txt", format!("{nodes}{logs}Cluster info dumped to standard output\n"));
    for case in [one_file, Gather::empty().file("nodes.json", &nodes).file("shop/web/logs.txt", &logs)] {
        assert_eq!(look_up(&case, &["logs", "web", "-c", "app"]).ok(), "no such table\n");
        assert_eq!(look_up(&case, &["logs", "web", "-c", "lost"]).stdout, "");
        assert_damage(&case.analyze(), &[]);
    }
}

#[test]
fn a_sosreport_s_crictl_log_is_named_by_the_inspection_beside_it() {
    let (folder, id) = ("sosreport-cp-a-2024-03-05-abcdefg/sos_commands/crio/containers", "ab".repeat(32));
    let labels = json!({"io.kubernetes.container.name": "etcd", "io.kubernetes.pod.name": "etcd-cp-a", "io.kubernetes.pod.namespace": "openshift-etcd"});
    let case = Gather::empty()
        .file(&format!("{folder}/crictl_inspect_{id}"), json!({"status": {"labels": labels}}).to_string())
        .file(&format!("{folder}/logs/crictl_logs_-t_{id}"), slow_disk());
    let report = case.analyze();
    assert_eq!(sources(&report), ["etcd@cp-a"]);
    report.only("etcd-slow");
}

#[test]
fn an_insights_archive_has_requests_in_go_s_spelling_and_logs_by_container() {
    let request = json!({"TypeMeta": {}, "ObjectMeta": {"name": "csr-1"}, "Spec": {"Username": "system:node:a"}, "Status": {"Conditions": null}});
    let case = Gather::empty()
        .file("config/certificatesigningrequests/csr-1.json", request.to_string())
        .file("namespaces/openshift-etcd/pods/etcd-cp-a/etcd/current.log", slow_disk());
    assert_eq!(sources(&case.analyze()), ["etcd@cp-a"]);
    assert!(look_up(&case, &["get", "csr/csr-1", "-o", "yaml"]).ok().contains("username: system:node:a"));
}

#[test]
fn every_node_without_a_journal_is_asked_for_and_a_silent_one_over_ssh() {
    let mut silent = node("d");
    silent["status"]["conditions"][0]["status"] = json!("Unknown");
    let journal = "Mar 05 14:00:00.000000 a kubenswrapper[1]: started\n";
    let gather = Gather::new().object(node("a")).object(node("b")).object(node("c")).object(silent);
    let missing = gather.journal("kubelet", journal).analyze().0["coverage"]["missing"].to_string();
    assert!(missing.contains("node-logs b c -u kubelet") && missing.contains("ssh core@d "), "{missing}");
}
