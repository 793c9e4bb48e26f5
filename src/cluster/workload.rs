//! What keeps pods running: its template, its counts, and the two generations of pods in a rollout.

use foldhash::HashMap;
use itertools::Itertools;

use super::Pod;
use crate::case::{Case, Kind, Object, ObjectRef, kind};
use crate::parse::document::Value;
use crate::parse::pasted::Detail;

pub const CRON_JOB: Kind = Kind::new("batch", "CronJob");
pub const DAEMON_SET: Kind = Kind::new("apps", "DaemonSet");
pub const JOB: Kind = Kind::new("batch", "Job");
pub const STATEFUL_SET: Kind = Kind::new("apps", "StatefulSet");
/// The workloads whose pods are meant to run for good.
pub const SERVING: [Kind; 4] =
    [kind::DEPLOYMENT, STATEFUL_SET, DAEMON_SET, Kind::new("apps.openshift.io", "DeploymentConfig")];

/// A workload's pod template, or a pod itself: either has `metadata` and `spec`.
pub fn template(object: Object<'_>) -> Value<'_> {
    match object.kind.name {
        "Pod" => object.body(),
        "CronJob" => object.get("spec.jobTemplate.spec.template"),
        _ => object.get("spec.template"),
    }
}

/// What holds a pod's whole specification: itself, or for one that was only described, its workload or that one's manifest.
pub fn specified<'a>(case: &'a Case, pod: Object<'a>) -> Option<Object<'a>> {
    let whole = |object: Object<'a>| (object.detail() == Detail::Whole).then_some(object);
    whole(pod).or_else(|| whole(case.resolve(&pod.workload())?)).or_else(|| case.manifest_of(&pod.workload()))
}

/// The specifications of the containers of a pod or a template, init containers first.
pub fn containers(object: Object<'_>) -> impl Iterator<Item = Value<'_>> + Clone {
    let spec = template(object).key("spec");
    spec.key("initContainers").items().chain(spec.key("containers").items())
}

pub fn is_scaled_to_zero(workload: Object) -> bool {
    kind::WORKLOADS.contains(&workload.kind.name) && workload.get("spec.replicas").int() == Some(0)
}

/// How many pods are ready and how many are wanted. None for a Job, and where no status tells.
pub fn readiness(workload: Object) -> Option<(usize, usize)> {
    let number = |path, otherwise| workload.get(path).int().map_or(otherwise, |number| number.max(0) as usize);
    match workload.kind.name {
        "DaemonSet" => Some((number("status.numberReady", 0), number("status.desiredNumberScheduled", 0))),
        "Job" | "CronJob" => None,
        kind if kind::WORKLOADS.contains(&kind) && workload.get("status").exists() => {
            Some((number("status.readyReplicas", 0), number("spec.replicas", 1)))
        }
        _ => None,
    }
}

/// The pods of a namespace under their workload, and under their owner too where that is another.
pub fn pods_by_owner<'a>(case: &'a Case, namespace: &str) -> HashMap<ObjectRef, Vec<Object<'a>>> {
    let owners = |pod: Object<'a>| pod.owner().into_iter().chain([pod.workload()]).dedup().zip([pod; 2]);
    case.objects_in(kind::POD, namespace).into_iter().flat_map(owners).into_group_map().into_iter().collect()
}

/// Tells the pods of one template from those of another.
pub fn revision(pod: Object<'_>) -> &str {
    let labels = ["pod-template-hash", "controller-revision-hash", "deployment"];
    labels.into_iter().map(|label| pod.label(label).str()).find(|hash| !hash.is_empty()).unwrap_or_default()
}

/// The ready pods of the same workload that an earlier template made.
pub fn still_serving<'a>(case: &'a Case, pod: Object<'a>) -> Vec<Object<'a>> {
    let workload = pod.workload();
    let is_earlier = |other: &Object| revision(*other) != revision(pod) && other.created() <= pod.created();
    let others = case.objects_in(kind::POD, pod.namespace()).into_iter().filter(is_earlier);
    others.filter(|other| other.is_live() && other.is("Ready") && other.workload() == workload).collect()
}
