//! The pods that the scheduler could not place, from their status, their Events or its log.

use super::PodName;
use crate::case::names::workload_by_name;
use crate::rules::prelude::*;

/// The scheduler tries every waiting pod again after 5 minutes at most.
const RETRIED_WITHIN: Span = Span::minutes(6);

pub struct Waiting<'a> {
    pub name: PodName<'a>,
    pub pod: Option<Object<'a>>,
    /// The scheduler's latest account, and where it stands.
    pub message: &'a str,
    pub place: Place,
    pub episode: Episode<'a>,
    /// Resolved if it was deleted without ever being placed.
    pub status: Status,
}

impl Waiting<'_> {
    pub fn reference(&self) -> ObjectRef {
        ObjectRef::pod(self.name.0, self.name.1)
    }

    pub fn workload(&self) -> ObjectRef {
        self.pod.map_or_else(|| workload_by_name(self.reference()), Object::workload)
    }
}

/// When and where the scheduler placed pods, in order of time.
pub fn bindings(case: &Case) -> HashMap<PodName<'_>, Vec<(Time, &str)>> {
    let mut bindings = HashMap::<PodName, Vec<_>>::default();
    for line in case.signals("pod-bound") {
        bindings.entry((line.get("namespace"), line.get("pod"))).or_default().push((line.at, line.get("node")));
    }
    bindings
}

/// Every time that the scheduler turned a pod down, with its message as the error.
pub fn refusals(case: &Case) -> BTreeMap<PodName<'_>, Vec<Sighting<'_>>> {
    let mut sightings = BTreeMap::<PodName, Vec<Sighting>>::new();
    for line in Sighting::of_signals(case.signals("pod-does-not-fit")) {
        let sighting = Sighting { error: line.get("message"), ..line.about(()) };
        sightings.entry((line.get("namespace"), line.get("pod"))).or_default().push(sighting);
    }
    // The same reason also carries the scheduler's own passing errors.
    let is_verdict =
        |text: &str| ["nodes are available", "no nodes available", "ersistent"].iter().any(|sign| text.contains(sign));
    for event in case.events_with("FailedScheduling").into_iter().filter(|event| is_verdict(event.text())) {
        let fields = event.fields();
        sightings.entry((&fields.object_namespace, &fields.object_name)).or_default().extend(Sighting::of_event(event));
    }
    for pod in case.objects(kind::POD).into_iter().filter(|pod| is_unplaced(*pod)) {
        let refused = pod.condition("PodScheduled").filter(|it| it.is_false() && it.reason == "Unschedulable");
        sightings.entry((pod.namespace(), pod.name())).or_default().extend(refused.map(|refused| {
            Sighting::standing(case, refused.since.or(pod.created()), refused.place(), refused.message)
        }));
    }
    sightings
}

/// In order of namespace and name. A pod that was placed in the end is left out.
pub fn all<'a>(case: &'a Case) -> Vec<Waiting<'a>> {
    let bindings = LazyCell::new(|| bindings(case));
    let waiting = |(name, mut refusals): (PodName<'a>, Vec<Sighting<'a>>)| {
        let pod = case.object(kind::POD, name.0, name.1);
        let last_placed = || {
            let events = case.events_about(&ObjectRef::pod(name.0, name.1));
            let started = events.iter().filter(|it| matches!(&*it.reason, "Scheduled" | "Pulled" | "Started"));
            let bound = bindings.get(&name).into_iter().flatten().map(|(at, _)| *at);
            started.filter_map(|it| it.last).chain(bound).max().map(|at| at + Span::seconds(1))
        };
        // A StatefulSet's pods reuse their names, so earlier refusals may be a predecessor's.
        let from = match pod {
            Some(pod) => is_unplaced(pod).then(|| pod.created())?,
            None => last_placed(),
        };
        refusals.retain(|refusal| Some(refusal.until) >= from);
        let episode = Episode::split(refusals, Span::hours(24)).pop()?;
        let latest = *episode.sightings.iter().max_by_key(|it| (it.is_state(), it.until))?;
        let status = match pod {
            Some(_) => Status::Active,
            None if case.was_listed(kind::POD, name.0) => Status::Resolved,
            None => Watch::of(case, &[latest.source]).judge(latest.until, RETRIED_WITHIN),
        };
        Some(Waiting { name, pod, message: latest.error, place: latest.place, episode, status })
    };
    refusals(case).into_iter().filter_map(waiting).collect()
}

fn is_unplaced(pod: Object) -> bool {
    pod.deleted().is_none() && pod.node_name().is_empty() && matches!(pod.phase(), "Pending" | "")
}
