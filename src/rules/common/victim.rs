//! All that was seen of one container's, pod's or claim's trouble, and whether it still held at the gather.

use super::trouble::Troubled;
use crate::case::names::workload_by_name;
use crate::rules::engine::recurring::MOST_APART;
use crate::rules::prelude::*;

/// A longer silence ends an episode. The kubelet retries at least every five minutes.
const EPISODE_GAP: Span = Span::minutes(15);
/// The kubelet's slowest retry that it logs, a mount's, comes every 2m02s.
const LOG_IS_FRESH: Span = Span::minutes(3);
/// Trouble that is over is told only if it lasted this long and was seen this often.
const MEMORABLE: (Span, usize) = (Span::minutes(10), 10);
/// Half as long is enough for trouble that keeps coming back.
const RECURRING: Span = Span::minutes(5);
const REPEATED: usize = 3;

pub struct Victim<'a> {
    pub kind: Kind<'static>,
    pub namespace: &'a str,
    pub name: &'a str,
    pub container_name: &'a str,
    pub object: Option<Object<'a>>,
    pub status: Status,
    /// Of the latest episode, by the time of their last repeat. Never empty.
    pub sightings: Vec<Trouble<'a>>,
    /// What the error means, by the fields of a signature in `errors.toml`.
    pub why: FieldList,
    /// The sighting that says most.
    pub telling: Trouble<'a>,
    /// Whether this is one of more episodes than a report tells apart.
    pub recurs: bool,
    /// When it began, if it is such an episode and not the latest.
    pub earlier: Option<Time>,
}

/// For troubles that an object's status states by itself.
pub fn is_stated(_: Object, sightings: &[Trouble]) -> bool {
    sightings.iter().any(Trouble::is_state)
}

/// Sorts sightings by victim. Where its object was gathered, `still_holds` says whether the trouble does.
pub fn victims<'a>(
    case: &'a Case,
    kind: Kind<'static>,
    sightings: impl Iterator<Item = Trouble<'a>>,
    still_holds: impl Fn(Object<'a>, &[Trouble<'a>]) -> bool,
) -> Vec<Victim<'a>> {
    let by_victim = group_by(sightings, |sighting| (sighting.namespace, sighting.name, sighting.container));
    let removals = LazyCell::new(|| {
        case.signals("pod-removed")
            .into_iter()
            .filter_map(|line| Some((line.pod()?, line.at)))
            .collect::<HashMap<_, _>>()
    });
    let victim =
        |((namespace, name, container_name), mut sightings): ((&'a str, &'a str, &'a str), Vec<Trouble<'a>>)| {
            let object = case.object(kind, namespace, name);
            // A StatefulSet's new pod has the name of the old one.
            let created = object.and_then(Object::created);
            sightings.retain(|sighting| sighting.is_state() || created.is_none_or(|created| sighting.until >= created));
            // A log whose clock runs ahead must not displace what the object states.
            let mut episodes = Episode::split(sightings, EPISODE_GAP);
            let is_current = |episode: &Episode<Troubled>| {
                episode.sightings.iter().any(|it| it.is_state() && it.until >= case.now())
            };
            let mut sightings = episodes.remove(episodes.iter().position_max_by_key(is_current)?).sightings;
            episodes.retain(|it| {
                it.length() >= RECURRING && it.sightings.iter().map(|seen| seen.count).sum::<usize>() >= MEMORABLE.1
            });
            let recurs = episodes.len() >= MOST_APART;
            sightings.sort_by_key(|seen| (seen.until, seen.is_state()));
            let telling = *sightings.last()?;
            let status = match object {
                Some(object) if still_holds(object, &sightings) => Status::Active,
                None if !case.was_listed(kind, namespace) => {
                    status_by_witness(case, &telling, removals.get(&(namespace, name)).copied())
                }
                _ => Status::Resolved,
            };
            let of = |status, sightings, telling, earlier| {
                let why = FieldList::default();
                Victim {
                    kind,
                    namespace,
                    name,
                    container_name,
                    object,
                    status,
                    sightings,
                    why,
                    telling,
                    recurs,
                    earlier,
                }
            };
            let earlier = episodes.into_iter().filter(|_| recurs).filter_map(|episode| {
                let last = *episode.sightings.last()?;
                Some(of(Status::Resolved, episode.sightings, last, Some(episode.start)))
            });
            Some(earlier.chain([of(status, sightings, telling, None)]).collect_vec())
        };
    by_victim.into_iter().filter_map(victim).flatten().collect()
}

/// Without its object, only a removal or the silence of its witness can tell that a trouble is over.
fn status_by_witness(case: &Case, latest: &Trouble, removed: Option<Time>) -> Status {
    let pause = if latest.source == source::KUBELET { LOG_IS_FRESH } else { Watch::EVENTS_PAUSE };
    match removed {
        Some(at) if at + pause > latest.until => Status::Resolved,
        _ => Watch::on(case, &[latest.source], latest.node).judge(latest.until, pause),
    }
}

impl<'a> Victim<'a> {
    pub fn reference(&self) -> ObjectRef {
        ObjectRef::new(self.kind.name, self.namespace, self.name)
    }

    pub fn container(&self) -> Option<Container<'a>> {
        self.object?.container(self.container_name)
    }

    /// Empty if unknown.
    pub fn node_name(&self) -> &'a str {
        let stated = self.object.map(|pod| pod.node_name());
        let seen = self.sightings.iter().map(|sighting| sighting.node);
        stated.into_iter().chain(seen).find(|node| !node.is_empty()).unwrap_or_default()
    }

    pub fn node(&self) -> Option<ObjectRef> {
        given(self.node_name()).map(ObjectRef::node)
    }

    pub fn workload(&self) -> ObjectRef {
        self.object.map_or_else(
            || if self.kind == kind::POD { workload_by_name(self.reference()) } else { self.reference() },
            Object::workload,
        )
    }

    pub fn first(&self) -> Time {
        self.sightings.iter().map(|sighting| sighting.at).fold(self.telling.at, Time::min)
    }

    pub fn last(&self) -> Time {
        self.sightings.last().unwrap_or(&self.telling).until
    }

    /// Witnesses repeat each other, so the one that saw most counts.
    pub fn times_seen(&self) -> usize {
        let by_witness = group_by(&self.sightings, |sighting| sighting.source);
        by_witness.values().map(|seen| seen.iter().map(|sighting| sighting.count).sum()).max().unwrap_or(0)
    }

    pub fn is_over(&self) -> bool {
        self.status == Status::Resolved
    }

    /// Whether it is more than the stumbling of a pod that starts. Trouble that goes on must have lasted `patience`,
    /// unless its error is one that time does not cure. The platform's pods meet those too while operators start.
    pub fn outlasts(&self, case: &Case, patience: Span) -> bool {
        let seen_for = self.last() - self.first();
        match self.object {
            _ if self.recurs => true,
            _ if self.is_over() => seen_for >= MEMORABLE.0 && self.times_seen() >= MEMORABLE.1,
            Some(_) if self.why.get("lasting") == "yes" && !is_platform(self.namespace) => true,
            Some(_) => case.now() - self.first() >= patience,
            None => seen_for >= patience && self.times_seen() >= REPEATED,
        }
    }

    /// Finds the latest message that the signature can read. Retries and back-offs say less than the first error.
    pub fn explained(mut self, case: &Case, signature: &str) -> Victim<'a> {
        let mut distinct = self.sightings.iter().rev().unique_by(|sighting| sighting.error);
        if let Some((telling, why)) = distinct.find_map(|seen| Some((*seen, case.read(signature, seen.error)?))) {
            (self.telling, self.why) = (telling, why);
        } else if let Some(longest) = self.sightings.iter().max_by_key(|sighting| sighting.error.len()) {
            self.telling = *longest;
        }
        self
    }

    /// What its table of errors makes of it.
    pub fn reason_or(&self, otherwise: impl Into<Reason>) -> Reason {
        Reason::read(&self.why).unwrap_or_else(|| otherwise.into())
    }

    /// A field of [`Victim::why`], or what to say without it.
    pub fn why_or<'t>(&'t self, field: &str, otherwise: &'t str) -> &'t str {
        given(self.why.get(field)).unwrap_or(otherwise)
    }

    /// The Secret, ConfigMap or the like that its error names.
    pub fn named_object(&self) -> Option<ObjectRef> {
        let kind = given(self.why.get("kind"))?;
        Some(ObjectRef::new(kind, self.namespace, self.why.get("name")))
    }

    /// A step for each witness and reason.
    pub fn steps(&self, kind: &str) -> Vec<Step> {
        let error = innermost(self.telling.error);
        let step = |repeats: Vec<&Trouble>| {
            let (earliest, latest) = (*repeats.iter().min_by_key(|seen| seen.at)?, *repeats.last()?);
            let shown = repeats.iter().rfind(|seen| seen.place == self.telling.place || seen.error.contains(&error));
            let shown = shown.unwrap_or(&latest);
            let said = [shown.reason.to_owned(), innermost(shown.error)];
            let text = format!("{}: {}", self.name, said.iter().filter(|part| !part.is_empty()).join(": "));
            let step = Step {
                count: repeats.iter().map(|seen| seen.count).sum(),
                until: (latest.until > earliest.at).then_some(latest.until),
                ..Step::new(kind, latest.source, earliest.at, text, shown.place)
            };
            Some(step.citing(earliest.place))
        };
        group_by(&self.sightings, |seen| (seen.source, seen.reason)).into_values().filter_map(step).collect()
    }
}
