//! All that was seen of one container's, pod's or claim's trouble, and whether it still held at the gather.

use foldhash::HashMap;
use itertools::Itertools;

use super::container::{Container, containers};
use super::message::innermost;
use super::sighting::Sighting;
use crate::case::{Case, Kind, Object, ObjectRef, kind};
use crate::layout::source;
use crate::rules::common::group_by;
use crate::rules::{Status, Step};
use crate::signature::FieldList;
use crate::time::{Span, Time};

/// A longer silence ends an episode. The kubelet retries at least every five minutes.
const EPISODE_GAP: Span = Span::minutes(15);
/// The kubelet's slowest retry that it logs, a mount's, comes every 2m02s.
const LOG_IS_FRESH: Span = Span::minutes(3);
/// After a burst, an object's Events are throttled to one in five minutes.
const EVENT_IS_FRESH: Span = Span::minutes(10);
/// Trouble that is over is told only if it lasted this long and was seen this often.
const MEMORABLE: (Span, usize) = (Span::minutes(10), 10);
const REPEATED: usize = 3;

pub struct Victim<'a> {
    pub kind: Kind<'static>,
    pub namespace: &'a str,
    pub name: &'a str,
    pub container_name: &'a str,
    pub object: Option<Object<'a>>,
    pub status: Status,
    /// Of the latest episode, by the time of their last repeat. Never empty.
    pub sightings: Vec<Sighting<'a>>,
    /// What the error means, by the fields of a signature in `errors.toml`.
    pub why: FieldList,
    /// The sighting that says most.
    pub telling: Sighting<'a>,
}

/// For troubles that an object's status states by itself.
pub fn is_stated(_: Object, sightings: &[Sighting]) -> bool {
    sightings.iter().any(Sighting::is_state)
}

/// Sorts sightings by victim. Where its object was gathered, `still_holds` says whether the trouble does.
pub fn victims<'a>(
    case: &'a Case,
    kind: Kind<'static>,
    sightings: impl Iterator<Item = Sighting<'a>>,
    still_holds: impl Fn(Object<'a>, &[Sighting<'a>]) -> bool,
) -> Vec<Victim<'a>> {
    let by_victim = group_by(sightings, |sighting| (sighting.namespace, sighting.name, sighting.container));
    let ends = std::cell::LazyCell::new(|| Ends::of(case));
    let victim =
        |((namespace, name, container_name), mut sightings): ((&'a str, &'a str, &'a str), Vec<Sighting<'a>>)| {
            let object = case.object(kind, namespace, name);
            // A StatefulSet's new pod has the name of the old one.
            let created = object.and_then(Object::created);
            sightings.retain(|sighting| sighting.is_state() || created.is_none_or(|created| sighting.last >= created));
            keep_latest_episode(&mut sightings);
            let telling = *sightings.last()?;
            let status = match object {
                Some(object) if still_holds(object, &sightings) => Status::Active,
                None if !case.was_listed(kind, namespace) => ends.status(case, &telling),
                _ => Status::Resolved,
            };
            let why = FieldList::default();
            Some(Victim { kind, namespace, name, container_name, object, status, sightings, why, telling })
        };
    by_victim.into_iter().filter_map(victim).collect()
}

fn keep_latest_episode(sightings: &mut Vec<Sighting>) {
    sightings.sort_by_key(|sighting| (sighting.last, sighting.is_state()));
    let Some(mut onset) = sightings.last().map(|latest| latest.first) else { return };
    let before = sightings.iter().rposition(|sighting| {
        let is_earlier = onset - sighting.last > EPISODE_GAP;
        onset = onset.min(sighting.first);
        is_earlier
    });
    sightings.drain(..before.map_or(0, |last| last + 1));
}

/// What can tell, without its object, whether a pod's trouble went on.
struct Ends<'a> {
    removals: HashMap<(&'a str, &'a str), Time>,
    kubelet_logs: HashMap<&'a str, Time>,
}

impl<'a> Ends<'a> {
    fn of(case: &'a Case) -> Ends<'a> {
        let removals = case.signals("pod-removed").into_iter().filter_map(|signal| Some((signal.pod()?, signal.at)));
        let kubelet_logs = case.covered(source::KUBELET).map(|covered| (covered.node.as_str(), covered.to));
        Ends { removals: removals.collect(), kubelet_logs: kubelet_logs.collect() }
    }

    fn status(&self, case: &Case, latest: &Sighting<'a>) -> Status {
        let log_end = self.kubelet_logs.get(latest.node).filter(|_| latest.witness == source::KUBELET);
        let fresh = if latest.witness == source::KUBELET { LOG_IS_FRESH } else { EVENT_IS_FRESH };
        let is_removed =
            self.removals.get(&(latest.namespace, latest.name)).is_some_and(|at| *at + fresh > latest.last);
        if is_removed || log_end.copied().unwrap_or(case.now()) - latest.last > fresh {
            Status::Resolved
        } else if case.now() - latest.last > EPISODE_GAP {
            Status::Unknown
        } else {
            Status::Active
        }
    }
}

impl<'a> Victim<'a> {
    pub fn reference(&self) -> ObjectRef {
        ObjectRef::new(self.kind.name, self.namespace, self.name)
    }

    pub fn container(&self) -> Option<Container<'a>> {
        containers(self.object?).find(|container| container.name() == self.container_name)
    }

    /// Empty if unknown.
    pub fn node_name(&self) -> &'a str {
        let stated = self.object.map(|pod| pod.get("spec.nodeName").str());
        let seen = self.sightings.iter().map(|sighting| sighting.node);
        stated.into_iter().chain(seen).find(|node| !node.is_empty()).unwrap_or_default()
    }

    pub fn node(&self) -> Option<ObjectRef> {
        Some(self.node_name()).filter(|node| !node.is_empty()).map(|node| ObjectRef::global("Node", node))
    }

    pub fn workload(&self) -> ObjectRef {
        match (self.object, deployment_of(self.name)) {
            (Some(object), _) => object.workload(),
            (None, Some(name)) if self.kind == kind::POD => ObjectRef::new("Deployment", self.namespace, name),
            _ => self.reference(),
        }
    }

    pub fn first(&self) -> Time {
        self.sightings.iter().map(|sighting| sighting.first).fold(self.telling.first, Time::min)
    }

    pub fn last(&self) -> Time {
        self.sightings.last().unwrap_or(&self.telling).last
    }

    /// Witnesses repeat each other, so the one that saw most counts.
    pub fn times_seen(&self) -> usize {
        let by_witness = group_by(&self.sightings, |sighting| sighting.witness);
        by_witness.values().map(|seen| seen.iter().map(|sighting| sighting.count).sum()).max().unwrap_or(0)
    }

    pub fn is_over(&self) -> bool {
        self.status == Status::Resolved
    }

    /// Whether it is more than the stumbling of a pod that starts. Trouble that goes on must have lasted `patience`.
    pub fn outlasts(&self, case: &Case, patience: Span) -> bool {
        let seen_for = self.last() - self.first();
        match self.object {
            _ if self.is_over() => seen_for >= MEMORABLE.0 && self.times_seen() >= MEMORABLE.1,
            Some(_) => case.now() - self.first() >= patience,
            None => seen_for >= patience && self.times_seen() >= REPEATED,
        }
    }

    /// Finds the latest message that the signature can read. Retries and back-offs say less than the first error.
    pub fn explained(mut self, case: &Case, signature: &str) -> Victim<'a> {
        let mut distinct = self.sightings.iter().rev().unique_by(|sighting| sighting.message);
        if let Some((telling, why)) = distinct.find_map(|seen| Some((*seen, case.read(signature, seen.message)?))) {
            (self.telling, self.why) = (telling, why);
        } else if let Some(longest) = self.sightings.iter().max_by_key(|sighting| sighting.message.len()) {
            self.telling = *longest;
        }
        self
    }

    /// A field of [`Victim::why`], or what to say without it.
    pub fn why_or<'t>(&'t self, field: &str, otherwise: &'t str) -> &'t str {
        Some(self.why.get(field)).filter(|text| !text.is_empty()).unwrap_or(otherwise)
    }

    /// The Secret, ConfigMap or the like that its error names.
    pub fn named_object(&self) -> Option<ObjectRef> {
        let kind = Some(self.why.get("kind")).filter(|kind| !kind.is_empty())?;
        Some(ObjectRef::new(kind, self.namespace, self.why.get("name")))
    }

    /// A step for each witness and reason.
    pub fn steps(&self, kind: &str) -> Vec<Step> {
        let error = innermost(self.telling.message);
        let step = |repeats: Vec<&Sighting>| {
            let (earliest, latest) = (*repeats.iter().min_by_key(|seen| seen.first)?, *repeats.last()?);
            let shown = repeats.iter().rfind(|seen| seen.place == self.telling.place || seen.message.contains(&error));
            let shown = shown.unwrap_or(&latest);
            let said = [shown.reason.to_owned(), innermost(shown.message)];
            let text = format!("{}: {}", self.name, said.iter().filter(|part| !part.is_empty()).join(": "));
            let step = Step {
                count: repeats.iter().map(|seen| seen.count).sum(),
                until: (latest.last > earliest.first).then_some(latest.last),
                ..Step::new(kind, latest.witness, earliest.first, text, shown.place)
            };
            Some(step.citing(earliest.place))
        };
        group_by(&self.sightings, |seen| (seen.witness, seen.reason)).into_values().filter_map(step).collect()
    }
}

/// `web` for `web-7c9d6b5f48-x2k4p`. Generated names have no vowels, so that a chosen name seldom passes for one.
fn deployment_of(pod: &str) -> Option<&str> {
    let is_generated = |part: &str| part.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c));
    let (suffix, hash, name) = pod.rsplitn(3, '-').collect_tuple()?;
    (suffix.len() == 5 && (8..=10).contains(&hash.len()) && is_generated(suffix) && is_generated(hash)).then_some(name)
}
