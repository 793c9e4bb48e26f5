//! Whatever a customer sends, in whatever state.

mod clock;
mod collected;
mod damage;
mod journals;
mod layouts;
mod limits;
mod lines;
mod loose;
mod pack;
mod packaging;
mod pasted;
mod strays;

use std::ffi::OsStr;

use crate::support::{Gather, Output, Report, items, mustread, run, step, text};
use serde_json::{Value, json};

const LATE: &str = "namespace-deleted-late";
const CONTROLLER: &str = "kube-controller-manager";
const BLOCKED: &str =
    "deletion of namespace shop failed: unexpected items still remain in namespace: shop for gvr: /v1, Resource=pods";
const REMOVED: &str = "Namespace has been deleted shop";

/// A controller manager's line at `0305 14:02:11`.
fn klog(at: &str, message: &str) -> String {
    format!("E{at}.000000       1 namespace_controller.go:162] {message}\n")
}

/// A log in which the deletion of the namespace `shop` takes from one time to the other.
fn slow_deletion(from: &str, to: &str) -> String {
    klog(from, BLOCKED) + &klog(to, REMOVED)
}

/// [`slow_deletion`] from 14:00 to 14:40 on 5 March.
fn controller_log() -> String {
    slow_deletion("0305 14:00:00", "0305 14:40:00")
}

fn prefixed(prefix: &str, lines: &str) -> String {
    lines.lines().map(|line| format!("{prefix}{line}\n")).collect()
}

fn removal(report: &Report) -> &Value {
    step(report.only(LATE), "namespace-removed")
}

fn node(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "creationTimestamp": "2024-03-05T10:00:00Z"},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]}})
}

/// A Node as `oc adm inspect` writes it.
fn node_yaml(name: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Node\nmetadata:\n  name: {name}\n  resourceVersion: \"7\"\n  uid: uid-{name}\n\
         spec: {{}}\nstatus:\n  conditions:\n  - status: \"True\"\n    type: Ready\n"
    )
}

fn cluster_version(id: &str, version: &str) -> Value {
    json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "metadata": {"name": "version"},
        "spec": {"clusterID": id}, "status": {"desired": {"version": version}}})
}

/// `analyze -o json`, which may fail.
fn try_analyze<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Output {
    let home = tempfile::tempdir().unwrap();
    run(mustread(home.path()).args(["analyze", "-o", "json", "--no-cache"]).args(args))
}

/// A look-up command on a folder.
fn look_up(case: &Gather, args: &[&str]) -> Output {
    let home = tempfile::tempdir().unwrap();
    run(mustread(home.path()).args(args).arg("--from").arg(case.path()))
}

/// Analyses one file with this name and content.
fn analyze_file(name: &str, content: impl AsRef<[u8]>) -> Report {
    crate::support::analyze([Gather::empty().file(name, content).path().join(name)])
}

/// `path: problem` for each damaged file.
fn damage(report: &Report) -> Vec<String> {
    let damaged = items(&report.0["coverage"]["damaged"]).iter();
    damaged.map(|damage| format!("{}: {}", text(&damage["path"]), text(&damage["problem"]))).collect()
}

#[track_caller]
fn assert_damage(report: &Report, expected: &[&str]) {
    let found = damage(report);
    let agrees = found.len() == expected.len() && found.iter().zip(expected).all(|(found, part)| found.contains(part));
    assert!(agrees, "{found:#?}");
}

/// `source` or `source@node` for each log that the report says it has.
fn sources(report: &Report) -> Vec<String> {
    let named = |covered: &Value| format!("{}@{}", text(&covered["source"]), text(&covered["node"]));
    items(&report.0["coverage"]["sources"]).iter().map(|covered| named(covered).trim_end_matches('@').into()).collect()
}

#[track_caller]
fn covered<'a>(report: &'a Report, source: &str) -> [&'a str; 2] {
    let found = items(&report.0["coverage"]["sources"]).iter().find(|covered| covered["source"] == source).unwrap();
    [text(&found["from"]), text(&found["to"])]
}

fn inferred(report: &Report) -> String {
    report.0["clock"]["inferred"].to_string()
}
