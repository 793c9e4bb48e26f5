//! Machine config pools, and what their nodes' daemons report.

use std::collections::BTreeMap;

use super::Node;
use crate::case::{Case, Condition, Kind, Object, ObjectRef, Place, kind};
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

pub fn reference(name: &str) -> ObjectRef {
    ObjectRef::global(kind::MACHINE_CONFIG_POOL.name, name)
}

/// The condition that says most exactly why a pool is degraded.
pub fn degradation(pool: Object<'_>) -> Option<Condition<'_>> {
    let names =
        ["RenderDegraded", "ImageBuildDegraded", "BuildFailed", "NodeDegraded", "PinnedImageSetsDegraded", "Degraded"];
    names.into_iter().find_map(|name| pool.when_true(name))
}

pub fn is_degraded(pool: Object) -> bool {
    degradation(pool).is_some()
}

/// The latest build of a pool's own OS image.
pub fn build<'a>(case: &'a Case, pool: &str) -> Option<Object<'a>> {
    let builds = case.objects(Kind::new(kind::MACHINE_CONFIG_POOL.group, "MachineOSBuild")).into_iter();
    let is_own = |build: &Object| {
        build.label("machineconfiguration.openshift.io/target-machine-config-pool").str() == pool
            || build.get("spec.machineOSConfig.name").str() == pool
    };
    builds.filter(is_own).max_by_key(|build| build.created())
}

/// `23 of 59 nodes`.
pub fn progress(pool: Object) -> String {
    let [updated, all] =
        ["status.updatedMachineCount", "status.machineCount"].map(|path| pool.get(path).int().unwrap_or(0));
    format!("{updated} of {all} nodes")
}

/// By node name. A pool repeats its nodes' reports, which serves where the Nodes were not gathered.
pub fn reports(case: &Case) -> Vec<Report<'_>> {
    let mut reports = BTreeMap::new();
    let degraded = |pool| Object::when_true(pool, "NodeDegraded");
    for pool in case.objects(kind::MACHINE_CONFIG_POOL) {
        let Some(condition) = degraded(pool) else { continue };
        let (since, place) = (condition.since, condition.place());
        for fields in condition.message.split(", Node ").filter_map(|clause| case.read("pool-node-report", clause)) {
            let (node, error) = (fields.get("node").to_owned(), fields.get("error").replace("\\\"", "\""));
            reports.insert(node.clone(), Report { node, pool: pool.name(), error, since, place });
        }
    }
    for node in case.objects(kind::NODE) {
        if matches!(node.machine_config("state").str(), "Degraded" | "Unreconcilable") {
            let (reason, pool) = (node.machine_config("reason"), node.pool().unwrap_or_default());
            let since = case.object(kind::MACHINE_CONFIG_POOL, "", pool).and_then(degraded).and_then(|it| it.since);
            let (error, place) = (reason.str().to_owned(), node.place_of(reason));
            reports.insert(node.name().to_owned(), Report { node: node.name().to_owned(), pool, error, since, place });
        }
    }
    reports.into_values().collect()
}

pub fn nodes<'a>(case: &'a Case, pool: &str) -> impl Iterator<Item = Object<'a>> {
    case.objects(kind::NODE).into_iter().filter(move |node| node.pool() == Some(pool))
}
