//! Changes in version, nodes, operators and restarts.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Change, configuration, side_by_side};
use crate::case::{Case, Object, kind};
use crate::cluster::Pod;
use crate::report::model::{Cluster, Nodes, Operators};

const CLUSTER: &str = "cluster";
const NODE_FIELDS: [&str; 8] = [
    "spec.unschedulable",
    "spec.taints",
    "status.capacity.cpu",
    "status.nodeInfo.kubeletVersion",
    "status.nodeInfo.containerRuntimeVersion",
    "status.nodeInfo.osImage",
    "status.nodeInfo.kernelVersion",
    "status.nodeInfo.bootID",
];

/// A value that one side does not know has not changed.
fn of_cluster(field: &str, before: Option<impl ToString>, after: Option<impl ToString>) -> Option<Change> {
    Some(Change::new(CLUSTER, field, Some(before?), Some(after?))).filter(Change::is_real)
}

pub fn version(before: &Cluster, after: &Cluster) -> Vec<Change> {
    let changes = [
        of_cluster("version", before.version.as_ref(), after.version.as_ref()),
        of_cluster("kubernetes_version", before.kubernetes_version.as_ref(), after.kubernetes_version.as_ref()),
        of_cluster("platform", before.platform.as_ref(), after.platform.as_ref()),
    ];
    changes.into_iter().flatten().collect()
}

pub fn nodes(before: &Cluster, after: &Cluster) -> Vec<Change> {
    let (Some(before), Some(after)) = (&before.nodes, &after.nodes) else { return Vec::new() };
    let states = |nodes: &Nodes| -> BTreeMap<String, &str> {
        let all = nodes.names.iter().map(|name| (name, "Ready"));
        let not_ready = nodes.not_ready.iter().map(|name| (name, "NotReady"));
        all.chain(not_ready).map(|(name, state)| (format!("node/{name}"), state)).collect()
    };
    let ready = |nodes: &Nodes| Some(format!("{} of {}", nodes.ready, nodes.total));
    let (old, new) = (states(before), states(after));
    // Of two clusters every node would be listed, which hides the one that is not ready.
    let is_one_cluster = old.keys().any(|name| new.contains_key(name));
    let changes = side_by_side(&old, &new)
        .filter(|(_, before, after)| is_one_cluster || before.or(*after) != Some(&"Ready"))
        .map(|(node, before, after)| Change::new(node, "state", before, after));
    of_cluster("ready", ready(before), ready(after)).into_iter().chain(changes.filter(Change::is_real)).collect()
}

/// For the nodes that both have.
pub fn node_details(before: &Case, after: &Case) -> Vec<Change> {
    let changes = |new: Object| {
        let old = before.object(kind::NODE, "", new.name())?;
        Some(configuration::changed_fields(old, new, &NODE_FIELDS))
    };
    after.objects(kind::NODE).into_iter().filter_map(changes).flatten().collect()
}

pub fn operators(before: &Cluster, after: &Cluster) -> Vec<Change> {
    let (Some(before), Some(after)) = (&before.operators, &after.operators) else { return Vec::new() };
    let states = |operators: &Operators| {
        let mut states = BTreeMap::<String, Vec<&str>>::new();
        let Operators { degraded, unavailable, progressing, .. } = operators;
        for (names, state) in [(unavailable, "unavailable"), (degraded, "degraded"), (progressing, "progressing")] {
            names.iter().for_each(|name| states.entry(format!("clusteroperator/{name}")).or_default().push(state));
        }
        states
    };
    let told = |states: Option<&Vec<&str>>| Some(states.map_or("no problem".to_owned(), |states| states.join(", ")));
    let (old, new) = (states(before), states(after));
    let changes = side_by_side(&old, &new).map(|(name, old, new)| Change::new(name, "state", told(old), told(new)));
    let total = of_cluster("operators", Some(before.total), Some(after.total));
    total.into_iter().chain(changes.filter(Change::is_real)).collect()
}

pub fn total_restarts(before: &Cluster, after: &Cluster) -> Vec<Change> {
    let restarts = |cluster: &Cluster| cluster.pods.as_ref().map(|pods| pods.restarts);
    of_cluster("restarts", restarts(before), restarts(after)).into_iter().collect()
}

/// By workload, since a fix replaces the pods. The largest rise comes first.
pub fn restarts_by_workload(before: &Case, after: &Case) -> Vec<Change> {
    let restarts = |case: &Case| {
        let mut restarts = BTreeMap::<String, i64>::new();
        for pod in case.objects(kind::POD) {
            let total = restarts.entry(pod.workload().to_string()).or_default();
            *total = total.saturating_add_unsigned(pod.restarts() as u64);
        }
        restarts
    };
    let (old, new) = (restarts(before), restarts(after));
    if old.is_empty() || new.is_empty() {
        return Vec::new();
    }
    let rise = |old: Option<&i64>, new: Option<&i64>| new.unwrap_or(&0).saturating_sub(*old.unwrap_or(&0));
    side_by_side(&old, &new)
        .filter(|(_, old, new)| rise(*old, *new) != 0)
        .sorted_by_key(|(_, old, new)| Reverse(rise(*old, *new)))
        .map(|(workload, old, new)| Change::new(workload, "restarts", old, new))
        .collect()
}
