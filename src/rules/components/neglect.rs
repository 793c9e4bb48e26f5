//! The work that a stopped scheduler or controller manager leaves undone, and the lease that it no longer renews.

use crate::parse::pasted::Detail;
use crate::rules::prelude::*;

const LEASE: Kind = Kind::new("coordination.k8s.io", "Lease");
const SCALED: [Kind; 3] = [kind::DEPLOYMENT, Kind::new("apps", "StatefulSet"), Kind::new("apps", "DaemonSet")];
/// Both take up new work within a second, and a new leader takes over within half a minute or so.
const OVERDUE: Span = Span::minutes(1);

/// An object that has waited since a time.
#[derive(Clone, Copy)]
pub struct Undone<'a> {
    pub object: Object<'a>,
    pub since: Time,
    pub place: Place,
}

/// The pods that no scheduler has looked at, by the scheduler's name and oldest first. It marks each pod that it
/// cannot place.
pub fn unscheduled(case: &Case) -> BTreeMap<&str, Vec<Undone<'_>>> {
    let (pods, listed) = (case.objects(kind::POD), case.gather_start());
    let untouched = pods.iter().copied().filter(|pod| {
        pod.phase() == "Pending"
            && pod.node_name().is_empty()
            && pod.deleted().is_none()
            && pod.detail() > Detail::Row
            && pod.conditions().next().is_none()
            && !pod.get("spec.schedulingGates").exists()
            && case.events_about(&pod.reference()).iter().all(|event| !event.reason.contains("Schedul"))
    });
    let undone = untouched.filter_map(|object| {
        let since = object.created().filter(|created| listed - *created >= OVERDUE)?;
        Some(Undone { object, since, place: object.cite("status.phase") })
    });
    group_by(undone.sorted_by_key(|it| it.since), |it| scheduler_of(it.object))
}

fn scheduler_of(pod: Object<'_>) -> &str {
    given(pod.get("spec.schedulerName").str()).filter(|name| *name != "default-scheduler").unwrap_or(source::SCHEDULER)
}

/// Whether a scheduler has dealt with any pod after a time.
pub fn has_scheduled_since(case: &Case, scheduler: &str, since: Time) -> bool {
    let is_later = |pod: &Object| pod.created() > Some(since + OVERDUE) && scheduler_of(*pod) == scheduler;
    let is_placed_by_hand = |pod: &Object| pod.owner().is_none_or(|owner| owner.kind == "Node");
    let mut later = case.objects(kind::POD).into_iter().filter(is_later);
    later.any(|pod| pod.condition("PodScheduled").is_some() && !is_placed_by_hand(&pod))
}

/// The workloads whose last change their controller has not seen, oldest first.
pub fn unreconciled(case: &Case) -> Vec<Undone<'_>> {
    let listed = case.gather_start();
    let undone = SCALED.into_iter().flat_map(|kind| case.objects(kind)).filter_map(|object| {
        let (generation, seen) = (object.get("metadata.generation").int()?, object.get("status.observedGeneration"));
        (seen.int().unwrap_or(0) < generation && object.get("status").is_map()).then_some(())?;
        let writes = object.get("metadata.managedFields").items().filter(|it| it.get("fieldsV1.f:spec").exists());
        let written = writes.map(|write| write.key("time").time()).max().flatten();
        let since = written.or(object.created().filter(|_| generation == 1)).filter(|at| listed - *at >= OVERDUE)?;
        Some(Undone { object, since, place: object.cite("metadata.generation") })
    });
    undone.sorted_by_key(|it| it.since).collect()
}

/// A component's leader lease.
pub struct Lease<'a> {
    pub object: Object<'a>,
    pub renewed: Time,
    pub has_run_out: bool,
}

impl<'a> Lease<'a> {
    /// A gather takes minutes, so it is compared with the leases that were read along with it, if they are newer.
    pub fn of(case: &'a Case, component: &str) -> Option<Lease<'a>> {
        let renewed = |lease: &Object| lease.get("spec.renewTime").time();
        let named = case.unparsed_objects(LEASE).into_iter().filter(|lease| lease.name() == component);
        let object = named.filter(|lease| is_platform(lease.namespace())).max_by_key(renewed)?;
        let others = case.objects_in(LEASE, object.namespace()).iter().filter_map(renewed).max();
        let read = others.max(case.clock.is_stated.then(|| case.gather_start()))?;
        let lasts = Span::seconds(object.get("spec.leaseDurationSeconds").int().unwrap_or(0).clamp(0, 3600));
        let renewed = renewed(&object)?;
        Some(Lease { object, renewed, has_run_out: read - renewed > lasts.max(OVERDUE) })
    }

    /// The node of its last holder, `node_uuid`.
    pub fn node(&self) -> Option<&'a str> {
        Some(self.object.get("spec.holderIdentity").str().split_once('_')?.0)
    }
}
