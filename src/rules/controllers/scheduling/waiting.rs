//! The pods that the scheduler could not place, from their status, their Events or its log.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::PodName;
use crate::case::{Case, Object, ObjectRef, Place, kind};
use crate::layout::source;
use crate::rules::Status;
use crate::rules::controllers::spell::{Sighting, Spell, end_of};
use crate::time::{Span, Time};

/// The scheduler tries every waiting pod again after 5 minutes at most.
const RETRIED_WITHIN: Span = Span::minutes(6);

pub struct Waiting<'a> {
    pub name: PodName<'a>,
    pub pod: Option<Object<'a>>,
    /// The scheduler's latest account, and where it stands.
    pub message: &'a str,
    pub place: Place,
    pub spell: Spell<'a>,
    /// Resolved if it was deleted without ever being placed.
    pub status: Status,
}

impl Waiting<'_> {
    pub fn reference(&self) -> ObjectRef {
        ObjectRef::new("Pod", self.name.0, self.name.1)
    }

    pub fn workload(&self) -> ObjectRef {
        // A Deployment's pods are named after it, with a hash and five more characters, and neither has a vowel.
        let is_generated = |part: &str, sizes: std::ops::RangeInclusive<usize>| {
            sizes.contains(&part.len()) && part.bytes().all(|byte| b"bcdfghjklmnpqrstvwxz2456789".contains(&byte))
        };
        match (self.pod, self.name.1.rsplitn(3, '-').collect::<Vec<_>>().as_slice()) {
            (Some(pod), _) => pod.workload(),
            (None, [random, hash, name]) if is_generated(random, 5..=5) && is_generated(hash, 8..=10) => {
                ObjectRef::new("Deployment", self.name.0, name)
            }
            _ => self.reference(),
        }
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
    for (line, sighting) in Sighting::of_signals(case.signals("pod-does-not-fit")) {
        let sighting = Sighting { error: line.get("message"), ..sighting };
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
            let events = case.events_about(&ObjectRef::new("Pod", name.0, name.1));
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
        let spell = Spell::split(refusals, Span::hours(24)).pop()?;
        let latest = spell.sightings.iter().max_by_key(|it| (it.source == source::OBJECTS, it.until))?.clone();
        let status = match pod {
            Some(_) => Status::Active,
            None if case.was_listed(kind::POD, name.0) => Status::Resolved,
            None if end_of(case, latest.source) - latest.until > RETRIED_WITHIN => Status::Resolved,
            None => Status::Unknown,
        };
        Some(Waiting { name, pod, message: latest.error, place: latest.place, spell, status })
    };
    refusals(case).into_iter().filter_map(waiting).collect()
}

fn is_unplaced(pod: Object) -> bool {
    pod.deleted().is_none()
        && pod.get("spec.nodeName").str().is_empty()
        && matches!(pod.get("status.phase").str(), "Pending" | "")
}
