//! Each family of archives, with a log and an object where that family keeps them.

use super::pack::{self, gzip, tar};
use super::*;
use crate::support::analyze;

const POD: &str = "kube-controller-manager-m0";

/// The report has the node `m0`, its controller manager's log and nothing damaged.
#[track_caller]
fn assert_read(report: &Report) {
    assert_eq!(report.0["cluster"]["nodes"]["names"], json!(["m0"]));
    assert!(sources(report).contains(&format!("{CONTROLLER}@m0")), "{:?}", sources(report));
    assert_eq!(removal(report)["at"], "2024-03-05T14:40:00Z");
    assert_damage(report, &[]);
}

fn bare(mut object: Value) -> Value {
    object.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "apiVersion");
    object
}

fn pod(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "a"}, "status": {"phase": "Running"}})
}

fn list(kind: &str, items: impl IntoIterator<Item = Value>) -> String {
    json!({"kind": format!("{kind}List"), "apiVersion": "v1", "items": Vec::from_iter(items)}).to_string()
}

fn listing(gather: &Gather) -> String {
    run(mustread(gather.path()).args(["ls", "--no-cache", "--from"]).arg(gather.path())).ok()
}

fn must_gather_root(gather: Gather, root: &str) -> Gather {
    let log = format!("{root}/namespaces/openshift-{CONTROLLER}/pods/{POD}/{CONTROLLER}/{CONTROLLER}/logs/current.log");
    let gather =
        gather.file(&format!("{root}/timestamp"), "2024-03-05 15:00:00 +0000 UTC m=+1\n").file(&log, controller_log());
    gather.file(&format!("{root}/cluster-scoped-resources/core/nodes/m0.yaml"), node_yaml("m0"))
}

#[test]
fn must_gather_roots_at_any_depth_count_once() {
    let roots = ["mg/image-a", "mg/plug-in-b", "mg/m0/image-a", "inspect.local.7"];
    let gather =
        roots.into_iter().fold(Gather::empty(), must_gather_root).file("mg/watermark.txt", "2024-03-06\n1.0\n");
    let report = gather.file("mg/timestamp", "2031-01-01 00:00:00 +0100 CET m=+1\n").analyze();
    assert_read(&report);
    assert_eq!(step(report.only(LATE), "controller-blocked")["count"], 1);
    assert_eq!(report.0["cluster"]["gathered_at"], "2024-03-05T15:00:00Z");
}

#[test]
fn a_part_of_an_unpacked_gather_is_known_by_the_folders_above_it() {
    let gather = must_gather_root(Gather::empty(), "mg");
    let pods = gather.path().join(format!("mg/namespaces/openshift-{CONTROLLER}/pods"));
    for part in [pods.clone(), pods.join(format!("{POD}/{CONTROLLER}/{CONTROLLER}/logs/current.log"))] {
        assert_eq!(sources(&analyze([part])), [format!("{CONTROLLER}@m0")]);
    }
}

#[test]
fn a_later_audit_gather_does_not_move_the_gather_time() {
    let record = br#"{"auditID":"1","verb":"get","stageTimestamp":"2024-03-07T09:00:00.000000Z"}"#;
    let audit = Gather::empty()
        .file("image/timestamp", "2024-03-07 10:00:00 +0000 UTC m=+1\n")
        .file("image/audit_logs/kube-apiserver/m0-audit-2024-03-07T09-30-00.123.log.gz", gzip(record));
    let report = analyze([audit.path(), must_gather_root(Gather::empty(), "mg").path()]);
    assert!(sources(&report).contains(&"audit@m0".to_owned()));
    assert_eq!(report.0["cluster"]["gathered_at"], "2024-03-05T15:00:00Z");
}

fn insights() -> Vec<u8> {
    let event = json!({"items": [{"namespace": "a", "lastTimestamp": "2024-03-05T14:50:00Z", "reason": "Failed", "message": "no", "type": "Warning"}]});
    gzip(&tar(&pack::files([
        ("config/version.json", bare(cluster_version("id", "4.14.1")).to_string()),
        ("config/node/m0.json", bare(node("m0")).to_string()),
        ("config/pod/a/old.json", bare(pod("old")).to_string()),
        ("events/a.json", event.to_string()),
        ("config/pod/openshift-kube-controller-manager/logs/kube-controller-manager-m0/errors.log", controller_log()),
    ])))
}

#[test]
fn an_insights_archive() {
    let report = analyze_file("insights.tar.gz", insights());
    assert_read(&report);
    let cluster = &report.0["cluster"];
    assert_eq!([&cluster["version"], &cluster["gathered_at"]], ["4.14.1", "2024-03-05T14:50:00Z"]);
    assert_eq!(cluster["pods"]["total"], 1);
}

#[test]
fn an_older_insights_snapshot_neither_overrides_nor_adds() {
    let gather = Gather::new().object(cluster_version("id", "4.15.2")).object(pod("new"));
    let report = gather.file("insights-data/insights-2024-03-01-101010.tar.gz", insights()).analyze();
    assert_eq!((&report.0["cluster"]["version"], &report.0["cluster"]["pods"]["total"]), (&json!("4.15.2"), &json!(1)));
    report.assert_none(LATE);
}

#[test]
fn sonobuoy_results() {
    for (file, nodes) in
        [("core_v1_nodes.json", list("Node", [node("m0")])), ("Nodes.json", json!([bare(node("m0"))]).to_string())]
    {
        let report = Gather::empty()
            .file(&format!("resources/cluster/{file}"), nodes)
            .file(&format!("podlogs/kube-system/{POD}/logs/{CONTROLLER}.txt"), controller_log())
            .file("serverversion.json", r#"{"major":"1","gitVersion":"v1.29.3"}"#)
            .file("meta/run.log", "{\"level\":\"info\",\"msg\":\"done\",\"time\":\"2024-03-05T15:00:00Z\"}\n")
            .analyze();
        assert_read(&report);
        let cluster = &report.0["cluster"];
        assert_eq!([&cluster["kubernetes_version"], &cluster["gathered_at"]], ["v1.29.3", "2024-03-05T15:00:00Z"]);
    }
}

#[test]
fn a_support_bundle() {
    let report = Gather::empty()
        .file("bundle/cluster-resources/nodes.json", json!([bare(node("m0"))]).to_string())
        .file("bundle/cluster-resources/pods/a.json", list("Pod", [pod("b")]))
        .file("bundle/cluster-resources/pods-errors.json", "[\"forbidden\"]")
        .file(
            &format!("bundle/cluster-resources/pods/logs/kube-system/{POD}/{CONTROLLER}-previous.log"),
            controller_log(),
        )
        .file("bundle/cluster-info/cluster_version.json", r#"{"info":{"gitVersion":"v1.30.1+k3s1"}}"#)
        .analyze();
    assert_read(&report);
    assert_eq!(
        (&report.0["cluster"]["kubernetes_version"], &report.0["cluster"]["pods"]["total"]),
        (&json!("v1.30.1"), &json!(1))
    );
}

#[test]
fn a_prow_job_without_the_cluster_that_ran_it() {
    let extra = "artifacts/e2e/gather-extra/artifacts";
    let report = Gather::empty()
        .file(&format!("{extra}/nodes.json"), list("", [node("m0")]))
        .file(&format!("{extra}/pods.json"), list("", [pod("tested")]))
        .file(
            &format!("{extra}/pods/openshift-{CONTROLLER}_{POD}_{CONTROLLER}.log.gz"),
            gzip(controller_log().as_bytes()),
        )
        .file(&format!("{extra}/nodes/m0/journal"), gzip(b"Mar 05 14:00:00.000000 localhost hyperkube[9]: started\n"))
        .file("artifacts/build-resources/pods.json", list("Pod", [pod("builder")]))
        .file("podinfo.json", pod("runner").to_string())
        .analyze();
    assert_read(&report);
    assert_eq!(report.0["cluster"]["pods"]["total"], 1);
    assert!(sources(&report).contains(&"kubelet@m0".to_owned()));
}

#[test]
fn a_cluster_info_dump_as_a_folder_or_a_stream() {
    let mark = |word| format!("==== {word} logs for container {CONTROLLER} of pod kube-system/{POD} ====\n");
    let (nodes, log) = (list("Node", [bare(node("m0"))]), mark("START") + &controller_log() + &mark("END"));
    assert_read(
        &Gather::empty().file("nodes.json", &nodes).file(&format!("kube-system/{POD}/logs.txt"), &log).analyze(),
    );

    let stream = analyze_file("dump.txt", format!("{nodes}\n{log}{}\n", list("Pod", [bare(pod("b"))])));
    assert_eq!((&stream.0["cluster"]["nodes"]["total"], &stream.0["cluster"]["pods"]["total"]), (&json!(1), &json!(1)));
    assert_damage(&stream, &[]);
}

#[test]
fn kind_export_logs() {
    let cri =
        |at: &str, message| format!("2024-03-05T{at}.000000000Z stderr F {}", klog(&format!("0305 {at}"), message));
    let log = cri("14:00:00", BLOCKED) + &cri("14:40:00", REMOVED);
    let report = Gather::empty()
        .object(node("m0"))
        .file(&format!("m0/pods/kube-system_{POD}_0f3a/{CONTROLLER}/0.log"), &log)
        .file(&format!("m0/containers/{POD}_kube-system_{CONTROLLER}-{}.log", "ab".repeat(32)), &log)
        .file("m0/kubelet.log", "Mar 05 14:00:00 m0 kubelet[9]: started\n")
        .analyze();
    assert_read(&report);
    assert_eq!(step(report.only(LATE), "controller-blocked")["count"], 1);
    assert!(sources(&report).contains(&"kubelet@m0".to_owned()));
}

#[test]
fn a_sosreport_gives_its_journals_in_the_hosts_zone_and_nothing_else() {
    let dates =
        [("date/date", "Sat Mar  9 14:30:00 IST 2024\n"), ("date/date_--utc", "Sat Mar  9 09:00:01 UTC 2024\n")];
    let stated = [("systemd/timedatectl", "  Time zone: Asia/Kolkata (IST, +0530)\n")];
    for clock in [&dates[..], &stated] {
        let sos = clock
            .iter()
            .fold(Gather::empty(), |sos, (name, output)| sos.file(&format!("sosreport-w/sos_commands/{name}"), output));
        let journal = "Mar 05 19:30:00 w kubenswrapper[9]: started\nMar 09 14:00:00 w kubenswrapper[9]: still here\n";
        let sos = sos
            .file("sosreport-w/sos_commands/openshift/journalctl_--no-pager_--unit_kubelet", journal)
            .file("sosreport-w/etc/kubernetes/manifests/static.yaml", pod("static").to_string())
            .file("sosreport-w/proc/1/status", "Name: systemd\n")
            .file("sosreport-w/var/log/dnf.log", "2024-03-05T14:00:00Z ERROR no mirror\n");
        let report = analyze([sos.path(), must_gather_root(Gather::empty(), "mg").path()]);
        assert_eq!(covered(&report, "kubelet"), ["2024-03-05T14:00:00Z", "2024-03-09T08:30:00Z"]);
        assert!(inferred(&report).contains("host's time zone") && report.0["cluster"]["pods"].is_null());
        assert_eq!(listing(&sos).lines().count(), clock.len() + 1);
    }
}

#[test]
fn different_clusters_are_refused_with_both_ids() {
    let system =
        |uid| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system", "uid": uid}});
    for [one, other] in [["id-one", "id-two"].map(|id| cluster_version(id, "4.15.2")), ["id-one", "id-two"].map(system)]
    {
        let gathers = [&one, &other, &one].map(|object| Gather::new().object(object));
        let together = Gather::new().object(&one).object(&other);
        for Output { code, stderr, .. } in
            [try_analyze([gathers[0].path(), gathers[1].path()]), try_analyze([together.path()])]
        {
            assert!(
                code == 2 && ["id-one", "id-two", "mustread batch"].iter().all(|part| stderr.contains(part)),
                "{stderr}"
            );
        }
        try_analyze([gathers[0].path(), gathers[2].path()]).ok();
    }
}
