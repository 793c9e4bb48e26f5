//! Machine config pools, and what their nodes' daemons report.

use std::collections::BTreeMap;

use crate::case::{Case, Object, ObjectRef, Place, kind};
use crate::parse::document::Value;
use crate::rules::Finding;
use crate::time::Time;

/// Why a node's machine config daemon has marked it degraded.
#[derive(Clone)]
pub struct Report<'a> {
    pub node: String,
    /// Empty if unknown.
    pub pool: &'a str,
    pub error: String,
    /// When its pool became degraded. A node's annotations have no time.
    pub since: Option<Time>,
    pub place: Place,
}

pub fn annotation<'a>(node: Object<'a>, name: &str) -> Value<'a> {
    node.annotation(&format!("machineconfiguration.openshift.io/{name}"))
}

/// The pool of a node, from its config's name, `rendered-<pool>-<hash>`. Empty on other clusters.
pub fn name_of(node: Object<'_>) -> &str {
    let config = annotation(node, "desiredConfig").str().strip_prefix("rendered-");
    config.and_then(|config| config.rsplit_once('-')).map_or("", |(pool, _)| pool)
}

pub fn reference(name: &str) -> ObjectRef {
    ObjectRef::global(kind::MACHINE_CONFIG_POOL.name, name)
}

pub fn is_degraded(pool: Object) -> bool {
    ["Degraded", "NodeDegraded", "RenderDegraded"].iter().any(|condition| pool.is(condition))
}

/// `23 of 59 nodes`.
pub fn progress(pool: Object) -> String {
    let [updated, all] =
        ["status.updatedMachineCount", "status.machineCount"].map(|path| pool.get(path).int().unwrap_or(0));
    format!("{updated} of {all} nodes")
}

/// Whether the machine config controller has been asked to drain the node, and has not finished.
pub fn is_draining(node: Object) -> bool {
    let desired = annotation(node, "desiredDrain").str();
    desired.starts_with("drain") && desired != annotation(node, "lastAppliedDrain").str()
}

/// By node name. A pool repeats its nodes' reports, which serves where the Nodes were not gathered.
pub fn reports(case: &Case) -> Vec<Report<'_>> {
    let mut reports = BTreeMap::new();
    let degraded = |pool| Object::condition(pool, "NodeDegraded").filter(|condition| condition.is_true());
    for pool in case.objects(kind::MACHINE_CONFIG_POOL) {
        let Some(condition) = degraded(pool) else { continue };
        let (since, place) = (condition.since, condition.place());
        for fields in condition.message.split(", Node ").filter_map(|clause| case.read("pool-node-report", clause)) {
            let (node, error) = (fields.get("node").to_owned(), fields.get("error").replace("\\\"", "\""));
            reports.insert(node.clone(), Report { node, pool: pool.name(), error, since, place });
        }
    }
    for node in case.objects(kind::NODE) {
        if matches!(annotation(node, "state").str(), "Degraded" | "Unreconcilable") {
            let (reason, pool) = (annotation(node, "reason"), name_of(node));
            let since = case.object(kind::MACHINE_CONFIG_POOL, "", pool).and_then(degraded).and_then(|it| it.since);
            let (error, place) = (reason.str().to_owned(), node.place_of(reason));
            reports.insert(node.name().to_owned(), Report { node: node.name().to_owned(), pool, error, since, place });
        }
    }
    reports.into_values().collect()
}

/// A node that is down counts against the pool's `maxUnavailable`, so the next one is never started.
pub fn unready_nodes<'a>(case: &'a Case, pool: Object) -> Vec<Object<'a>> {
    let mut nodes = case.objects(kind::NODE);
    nodes.retain(|node| name_of(*node) == pool.name() && node.condition("Ready").is_some_and(|ready| !ready.is_true()));
    nodes
}

/// Names as suspects whatever can keep this pool from finishing.
pub fn blame_for_stall(case: &Case, pool: Object, finding: &mut Finding) {
    if is_degraded(pool) {
        return finding.blame_at(&["pool-degraded"], pool.reference(), case.now());
    }
    finding.blame_at(&["drain-blocked"], pool.reference(), case.now());
    for node in unready_nodes(case, pool) {
        finding.blame_at(&["node-not-ready"], node.reference(), case.now());
    }
}
