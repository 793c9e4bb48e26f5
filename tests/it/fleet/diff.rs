use serde_json::{Value, json};

use crate::fleet::workspace::{Workspace, each, exhausted, healthy, node};
use crate::support::{Gather, Recording, items, text};

fn with(before: Gather, after: Gather) -> Workspace {
    let work = Workspace::new();
    work.case("before", before);
    work.case("after", after);
    work
}

fn diff(work: &Workspace, sides: &str) -> Value {
    serde_json::from_str(&work.run(&format!("diff {sides} --rules rules -o json")).ok()).unwrap()
}

fn compare(before: Gather, after: Gather) -> Value {
    diff(&with(before, after), "before after")
}

/// How many are new, gone and still there.
fn counts(diff: &Value) -> [usize; 3] {
    ["new", "gone", "still_there"].map(|group| items(&diff["findings"][group]).len())
}

fn changes(diff: &Value, section: &str) -> Vec<String> {
    let line = |it: &Value| {
        format!("{} {}: {} > {}", text(&it["subject"]), text(&it["field"]), text(&it["before"]), text(&it["after"]))
    };
    items(&diff[section]).iter().map(line).collect()
}

fn active(pool: &str) -> Gather {
    exhausted("4.14.3", pool, "14:58:00")
}

#[test]
fn findings_are_new_gone_or_still_there() {
    assert_eq!(counts(&compare(healthy("4.14.3"), active("orders"))), [1, 0, 0]);
    assert_eq!(counts(&compare(active("orders"), healthy("4.14.3"))), [0, 1, 0]);
    assert_eq!(counts(&compare(active("orders"), active("refunds"))), [1, 1, 0]);
    assert_eq!(counts(&compare(active("orders"), active("orders"))), [0, 0, 1]);
}

#[test]
fn a_fault_under_a_new_generated_name_is_still_there() {
    let diff = compare(active("orders-7d9c6b5f4d-x7k2p"), active("orders-5f6b8c7d99-qq2wz"));
    assert_eq!(counts(&diff), [0, 0, 1]);
    assert_eq!(diff["findings"]["still_there"][0]["was"]["subject"]["name"], "orders-7d9c6b5f4d-x7k2p");
}

#[test]
fn a_fault_that_ended_is_gone_though_the_log_still_shows_it() {
    let work = with(active("orders"), exhausted("4.14.3", "orders", "14:10:00"));
    assert_eq!(counts(&diff(&work, "before after")), [0, 1, 0]);
    let told = work.run("diff before after --rules rules").ok();
    assert!(told.contains("was active, now resolved") && told.contains("No unresolved fault"), "{told}");
    assert_eq!(counts(&diff(&work, "after before")), [0, 0, 1]);
}

#[test]
fn a_case_does_not_differ_from_itself() {
    let (work, archive) = (Workspace::new(), Recording::named("ns-discovery-1.17.5").archive());
    let diff = diff(&work, &format!("'{0}' '{0}'", archive.display()));
    assert!(matches!(counts(&diff), [0, 0, still_there] if still_there > 0));
    for section in ["caveats", "version", "nodes", "operators", "restarts", "configuration", "new_errors"] {
        assert_eq!(diff[section], json!([]), "{section}");
    }
}

fn config(kind: &str, spec: Value) -> Value {
    json!({"apiVersion": "config.openshift.io/v1", "kind": kind, "metadata": {"name": "cluster"}, "spec": spec})
}

fn cluster(version: &str, worker_ready: &str, degraded: &str, restarts: u32) -> Gather {
    let operator = json!({
        "apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator", "metadata": {"name": "dns"},
        "status": {"conditions": [{"type": "Degraded", "status": degraded}]},
    });
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": format!("web-{restarts}"), "namespace": "shop", "ownerReferences": [{"kind": "DaemonSet", "name": "web"}]},
        "status": {"phase": "Running", "containerStatuses": [{"name": "web", "restartCount": restarts}]},
    });
    healthy(version)
        .object(node("master-0", "True"))
        .object(node("worker-0", worker_ready))
        .object(operator)
        .object(pod)
}

#[test]
fn the_clusters_state_is_compared_from_archives_and_from_reports() {
    let work = with(
        cluster("4.14.3", "True", "False", 1),
        cluster("4.14.9", "False", "True", 7).object(node("worker-1", "True")),
    );
    work.run("analyze before --out before.json --rules rules").ok();
    work.run("batch after --out batch --rules rules").ok();
    let (whole, saved) =
        (diff(&work, "before after"), diff(&work, &format!("before.json {}", work.folder_of("batch", "after"))));
    for diff in [&whole, &saved] {
        assert_eq!(changes(diff, "version"), ["cluster version: 4.14.3 > 4.14.9"]);
        assert_eq!(changes(diff, "operators"), ["clusteroperator/dns state: no problem > degraded"]);
        assert_eq!(
            changes(diff, "nodes"),
            [
                "cluster ready: 2 of 2 > 2 of 3",
                "node/worker-0 state: Ready > NotReady",
                "node/worker-1 state:  > Ready"
            ]
        );
    }
    assert_eq!(whole["findings"], saved["findings"]);
    assert_eq!(changes(&whole, "restarts"), ["cluster restarts: 1 > 7", "daemonset/web -n shop restarts: 1 > 7"]);
    assert_eq!(changes(&saved, "restarts"), ["cluster restarts: 1 > 7"]);
    assert!(saved["configuration"].is_null() && saved["new_errors"].is_null());
    let piped = work.run_with_input("diff - after --rules rules -o json", "before.json").ok();
    assert_eq!(serde_json::from_str::<Value>(&piped).unwrap()["findings"], whole["findings"]);
}

#[test]
fn configuration_is_compared_by_field_and_keeps_its_secrets() {
    let (ldap, github) = (json!({"name": "ldap", "insecure": false}), json!({"name": "github"}));
    let before = healthy("4.14.3")
        .object(config("Proxy", json!({"httpProxy": "http://me:Hunter2x@proxy:3128", "noProxy": ["a", "b"]})))
        .object(config("OAuth", json!({"identityProviders": [ldap], "password": "Hunter2x"})));
    let after = healthy("4.14.3")
        .object(config("Proxy", json!({"httpProxy": "http://me:Hunter3x@proxy:8080", "noProxy": ["a"]})))
        .object(config("OAuth", json!({"identityProviders": [github, ldap], "password": "Hunter3x"})))
        .object(config("FeatureGate", json!({"featureSet": "TechPreviewNoUpgrade"})))
        .object(json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "fast"}}));
    let diff = compare(before, after);
    assert_eq!(
        changes(&diff, "configuration"),
        [
            "featuregate.config.openshift.io/cluster :  > present",
            "oauth.config.openshift.io/cluster spec.identityProviders[github].name:  > github",
            "oauth.config.openshift.io/cluster spec.password: … > …",
            "proxy.config.openshift.io/cluster spec.httpProxy: http://me:…@proxy:3128 > http://me:…@proxy:8080",
            "proxy.config.openshift.io/cluster spec.noProxy: a, b > a",
        ]
    );
    assert!(diff["caveats"].to_string().contains("Only one side has any storageclass.storage.k8s.io"));
}

fn with_errors(messages: &[&str]) -> Gather {
    let line = |(number, message)| {
        format!("2024-03-05T14:30:0{number}Z E0305 14:30:0{number}.000000       1 sync.go:7] {message}\n")
    };
    healthy("4.14.3").pod_log(
        "shop",
        "web-0",
        "web",
        "current.log",
        &messages.iter().enumerate().map(line).collect::<String>(),
    )
}

#[test]
fn an_error_is_new_only_if_its_template_is() {
    let after = with_errors(&["cannot sync job-bcdfg after 9s", "disk 1 is <b>full</b>", "disk 2 is <b>full</b>"]);
    let work = with(with_errors(&["cannot sync job-x7k2p after 3s"]), after);
    let errors = &diff(&work, "before after")["new_errors"];
    assert_eq!(each(errors, "template"), ["disk * is <b>full</b>"]);
    assert_eq!((&errors[0]["count"], &errors[0]["evidence"]["line"]), (&json!(2), &json!(2)));
    assert_eq!(errors[0]["source_was_collected"], true);
    let markdown = work.run("diff before after -o markdown --out diff.md").ok();
    assert!(markdown.contains("## New errors in the logs (1)") && !markdown.contains("<b>"), "{markdown}");
    assert_eq!(work.read("diff.md"), markdown);
}

#[test]
fn what_was_not_collected_is_not_called_fixed() {
    let before = active("orders").object(node("worker-0", "True"));
    let diff = compare(before, Gather::new().object(config("Proxy", json!({}))));
    assert!(
        diff["caveats"].to_string().contains("AFTER lacks Nodes and pod logs, so a finding may only seem gone"),
        "{diff}"
    );
    assert_eq!((&diff["nodes"], &diff["version"]), (&json!([]), &json!([])));
}

#[test]
fn a_side_that_cannot_be_compared_is_named() {
    let work = with(healthy("4.14.3"), healthy("4.14.3"));
    work.run("batch before --out batch").ok();
    work.write("torn.json", r#"{"schema_version": 1, "findings": []}"#);
    work.assert_refused("diff before lost", "lost: no such file");
    work.assert_refused("diff batch after", "is a whole batch");
    work.assert_refused("diff torn.json after", "torn.json: is damaged");
    work.assert_refused("diff before after --out diff.html", "use .md, .json or .txt");
}
