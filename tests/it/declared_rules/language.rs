use serde_json::{Value, json};

use crate::support::{Gather, Report, is_caused_by, names, step, text};

fn with_rules(gather: &Gather, toml: &str) -> Report {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("own.toml"), toml).unwrap();
    gather.analyze_with(&["--rules", folder.path().to_str().unwrap()])
}

fn app_log(lines: &[(&str, &str)]) -> Gather {
    let lines: String = lines
        .iter()
        .map(|(at, message)| format!("2024-03-05T{at}Z I0305 {at}.000000 1 main.go:1] {message}\n"))
        .collect();
    Gather::new().pod_log("shop", "api-0", "api", "current.log", &lines)
}

const SLOW_QUERIES: &str = r#"
[[rule]]
name = "slow-queries"
title = "{count} slow queries on {table}"
advice = ["Look: `mustread grep -F {table}`"]
link = "https://kb.example.com/17"
[rule.when]
sources = ["api"]
wordings = [{ literal = "query finished", keys = { took = "took", table = "table" } }]
where = [{ field = "took", above = "1s" }]
at_least = 2
within = "5m"
"#;

#[test]
fn a_threshold_counts_only_what_passes_within_the_window() {
    let (slow, quick) = (r#""query finished" table="a b" took="1.5s""#, r#""query finished" table="c" took="900ms""#);
    let report = with_rules(&app_log(&[("14:55:00", slow), ("14:56:00", quick), ("14:58:00", slow)]), SLOW_QUERIES);
    let finding = report.only("slow-queries");
    assert_eq!((text(&finding["title"]), text(&finding["status"])), ("2 slow queries on a b", "active"));
    assert_eq!(finding["subject"], json!({"kind": "Pod", "namespace": "shop", "name": "api-0"}));
    assert_eq!(
        finding["next_steps"],
        json!([
            "Look: `mustread grep -F 'a b'`",
            "See https://kb.example.com/17",
            "Follow the chain of causes: `mustread why pod/api-0 -n shop`"
        ])
    );

    with_rules(&app_log(&[("14:50:00", slow), ("14:56:00", quick), ("14:58:00", slow)]), SLOW_QUERIES)
        .assert_none("slow-queries");
    let long_ago = with_rules(&app_log(&[("13:00:00", slow), ("13:01:00", slow)]).still_logging(), SLOW_QUERIES);
    assert_eq!(long_ago.only("slow-queries")["status"], "resolved");
}

#[test]
fn a_sequence_needs_the_same_object_the_order_and_the_time() {
    let rule = r#"
        [[signature]]
        name = "job-step"
        sources = ["api"]
        says = "job {name} was {step}"
        wordings = [{ literal = "job step: ", regex = 'job step: (?<name>\S+) (?<step>\w+)', set = { kind = "Job" } }]

        [[rule]]
        name = "lost-job"
        title = "Job {name} was dropped"
        when = { signal = "job-step", where = [{ field = "step", equals = "queued" }] }
        then = { signal = "job-step", where = [{ field = "step", equals = "dropped" }], within = "1m" }
    "#;
    let gather = app_log(&[
        ("14:00:00", "job step: fits queued"),
        ("14:00:01", "job step: late queued"),
        ("14:00:02", "job step: reversed dropped"),
        ("14:00:03", "job step: reversed queued"),
        ("14:00:04", "job step: other dropped"),
        ("14:00:30", "job step: fits dropped"),
        ("14:02:00", "job step: late dropped"),
    ]);
    let report = with_rules(&gather, rule);
    assert_eq!(report.only("lost-job")["title"], "Job fits was dropped");
    assert_eq!(step(report.only("lost-job"), "followed")["offset_seconds"], 30.0);
    assert_eq!(step(report.only("lost-job"), "followed")["text"], "job fits was dropped");
}

fn pod(name: &str, image: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop", "labels": {"app.example.com/tier": "db"}},
        "spec": {"containers": [{"name": "proxy", "image": "proxy:1"}, {"name": "db", "image": image}]}})
}

fn cluster_version(version: &str) -> Value {
    json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "metadata": {"name": "version"}, "status": {"desired": {"version": version}}})
}

fn old_image(more: &str) -> String {
    format!(
        r#"
        [[rule]]
        name = "old-image"
        title = "Pods run {{spec.containers[name=db].image}}"
        subject = {{ kind = "Image", name = "{{spec.containers[name=db].image}}" }}
        {more}
        [rule.when]
        object = "pod"
        where = [
          {{ field = "spec.containers[*].image", matches = '^db:9\.' }},
          {{ field = "metadata.labels[app.example.com/tier]", equals = "db" }},
          {{ field = "spec.hostNetwork", not_equals = true }},
        ]
    "#
    )
}

#[test]
fn objects_are_tested_by_path_and_grouped_by_subject() {
    let gather = Gather::new().object(pod("a", "db:9.6")).object(pod("b", "db:9.6")).object(pod("c", "db:16.1"));
    let report = with_rules(&gather, &old_image(""));
    assert_eq!(report.only("old-image")["title"], "Pods run db:9.6");
    assert_eq!(names(&report.only("old-image")["affected"]), ["a", "b"]);
}

#[test]
fn a_version_range_is_honoured() {
    for (range, version, fires) in [
        (">=4.12, <4.14.3", "4.14.2", true),
        (">=4.12, <4.14.3", "4.14.3", false),
        (">=4.14", "4.14.0-0.nightly-2024-01-01", true),
        ("4.12", "4.12.9", true),
        ("4.12", "4.13.0", false),
    ] {
        let gather = Gather::new().object(pod("a", "db:9.6")).object(cluster_version(version));
        let report = with_rules(&gather, &old_image(&format!("versions.openshift = '{range}'")));
        assert_eq!(report.of("old-image").len(), usize::from(fires), "{version} in {range}");
    }
    let unknown = with_rules(&Gather::new().object(pod("a", "db:9.6")), &old_image("versions.kubernetes = '<1.25'"));
    assert_eq!(unknown.only("old-image")["confidence"], "possible");
}

#[test]
fn an_events_message_is_read_and_its_finding_linked() {
    let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e", "namespace": "shop"}, "reason": "Upgrade", "count": 7,
        "involvedObject": {"kind": "Pod", "namespace": "shop", "name": "a"}, "message": "schema 12 is not supported",
        "firstTimestamp": "2024-03-05T14:50:00Z", "lastTimestamp": "2024-03-05T14:59:00Z"});
    let rule = r#"
        [[rule]]
        name = "schema-refused"
        title = "{pod} refused schema {schema} {count} times"
        caused_by = ["old-image"]
        when = { event = "Upgrade", wordings = [{ literal = "is not supported", regex = 'schema (?<schema>\d+)' }] }
    "#;
    let report = with_rules(&Gather::new().object(pod("a", "db:9.6")).object(event), &(old_image("") + rule));
    assert_eq!(report.only("schema-refused")["title"], "a refused schema 12 7 times");
    assert!(is_caused_by(report.only("schema-refused"), report.only("old-image")));
}

/// The first TOML block, the first log block, and the title that the page promises for them.
#[test]
fn the_guides_example_works() {
    let guide = include_str!("../../../docs/writing-rules.md");
    let block = |language: &str| guide.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    let analysed = |log: &str| with_rules(&Gather::empty().file("sample.log", log), block("toml"));
    assert!(guide.contains(text(&analysed(block("log")).only("ledger-pool-exhausted")["title"])));
    analysed(block("log").lines().next().unwrap()).assert_none("ledger-pool-exhausted");
    for example in guide.split("```toml\n").skip(2).map(|rest| rest.split("```").next().unwrap()) {
        assert_eq!(with_rules(&Gather::empty().file("sample.log", block("log")), example).findings().len(), 0);
    }
}

#[test]
fn a_rule_explains_a_built_in_finding_by_the_need_that_it_breaks() {
    let rule = |need: &str| {
        SLOW_QUERIES.replace("[rule.when]", &format!("reason = \"slow-table\"\nbreaks = [{{ need = \"{need}\", of = {{ kind = \"ClusterOperator\", name = \"monitoring\" }} }}]\n[rule.when]"))
    };
    let query = r#""query finished" took="2s" table="orders""#;
    let gather = app_log(&[("14:58:00", query), ("14:59:00", query)]).object(crate::support::openshift::degraded(
        "kube-controller-manager",
        "GarbageCollectorDegraded: error fetching rules",
    ));
    for (need, is_cause) in [("healthy", true), ("memory", false)] {
        let report = with_rules(&gather, &rule(need));
        assert_eq!(is_caused_by(report.only("operator-degraded"), report.only("slow-queries")), is_cause);
        assert_eq!(report.only("slow-queries")["reason"], "slow-table");
    }
}
