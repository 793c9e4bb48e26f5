//! The rules about the control plane.

mod api;
mod certificates;
mod etcd_latency;
mod etcd_state;
mod installers;

use crate::support::build::{at, klog, kubelet, node_since};
use crate::support::verdict;
use crate::support::{build, openshift};
use serde_json::{Value, json};

/// A line of etcd's, with further keys.
fn zap(clock: &str, message: &str, keys: Value) -> String {
    let mut line = json!({"level": "warn", "ts": at(clock), "caller": "etcdserver/util.go:170", "msg": message});
    line.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    format!("{} {line}\n", at(clock))
}

/// `count` lines, `every` so many seconds from a time of day.
fn repeat(from: &str, every: i64, count: i64, line: impl Fn(&str) -> String) -> String {
    let from: jiff::civil::Time = from.parse().unwrap();
    (0..count).map(|number| line(&(from + jiff::SignedDuration::from_secs(number * every)).to_string())).collect()
}

fn operator_with(name: &str, condition: &str, since: &str, message: &str) -> Value {
    openshift::operator(name, build::condition(condition, "True", since, message))
}

/// A cluster that was installed between two times of the gather's day.
fn installed(from: &str, to: &str) -> Value {
    json!({
        "apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "metadata": {"name": "version"},
        "status": {"history": [{"version": "4.15.0", "state": "Completed", "startedTime": at(from), "completionTime": at(to)}]},
    })
}
