//! What was changed, when, and by whom. Each source sights a change in its own way, and sightings of one change are merged.
//!
//! Everything is worked out for one object at a time, so that a trigger costs only what its chain holds.

mod author;
pub mod field;
mod managed;
mod platform;
mod requests;
pub mod revision;
mod scaling;

use std::sync::OnceLock;

use itertools::Itertools;
use rayon::prelude::*;

pub use crate::parse::audit::is_platform_user;
pub use author::{Actor, Author};
pub use field::Field;

use super::pod::is_platform;
use crate::case::{Case, Object, ObjectRef, Place, kind};
use crate::evidence::Step;
use crate::layout::source;
use crate::time::{Span, Time};
use crate::wording::{after, count};
use requests::Requests;

/// Objects state their times in whole seconds.
pub const SAME_MOMENT: Span = Span::seconds(2);
/// A controller answers a write with a revision or an Event within this.
const ANSWERED_WITHIN: Span = Span::seconds(10);

/// What tells of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Witness {
    Audit,
    ManagedFields,
    /// An object's time of creation or deletion.
    Timestamp,
    /// A revision of a workload, a pool, a static pod, an operator or the cluster.
    Revision,
    Event,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Change {
    pub at: Time,
    pub object: ObjectRef,
    /// `create`, `update`, `patch`, `delete`, `deletecollection` or `evict`.
    pub verb: &'static str,
    pub author: Author,
    /// Empty if nothing kept them.
    pub fields: Vec<Field>,
    /// Whether somebody meant it. The rest is status, leases and controllers' echoes.
    pub is_intent: bool,
    /// More than one where it stands for like changes up to `until`.
    pub count: usize,
    pub until: Option<Time>,
    /// The best first.
    pub seen: Vec<(Witness, Place)>,
}

impl Change {
    fn new(at: Time, object: ObjectRef, verb: &'static str, witness: Witness, place: Place) -> Change {
        let (author, seen) = (Author::default(), vec![(witness, place)]);
        Change { at, object, verb, author, fields: Vec::new(), is_intent: false, count: 1, until: None, seen }
    }

    pub fn place(&self) -> Place {
        self.seen[0].1
    }

    pub fn is_edit(&self) -> bool {
        matches!(self.verb, "update" | "patch")
    }

    pub fn is_seen_by(&self, witness: Witness) -> bool {
        self.seen.iter().any(|(seen, _)| *seen == witness)
    }

    /// `created`, `changed`, `deleted` or `evicted`.
    pub fn deed(&self) -> &'static str {
        match self.verb {
            "create" => "created",
            "delete" | "deletecollection" => "deleted",
            "evict" => "evicted",
            _ => "changed",
        }
    }

    /// `anna changed Deployment shop/web with kubectl-set`.
    pub fn headline(&self) -> String {
        let (deed, object, with) = (self.deed(), self.object.told(), after(" with ", &self.author.with));
        let headline = match self.author.name() {
            Some(name) => format!("{name} {deed} {}{with}", object.trim_end_matches(['/', ' '])),
            None => format!("{object} was {deed}{with}"),
        };
        headline.replace('`', "'")
    }

    /// `: image: app:1.4 → app:1.5`, or nothing.
    pub fn detail(&self, most: usize) -> String {
        let more = self.fields.len().checked_sub(most).filter(|more| *more > 0).map(|more| count(more, "more field"));
        after(": ", self.fields.iter().take(most).map(Field::told).chain(more).join("; ").replace('`', "'"))
    }

    pub fn told(&self) -> String {
        self.headline() + &self.detail(FIELDS_TOLD)
    }

    pub fn step(&self, kind: &str) -> Step {
        let log = if self.is_seen_by(Witness::Audit) { source::AUDIT } else { source::OBJECTS };
        let step = Step::new(kind, log, self.at, self.told(), self.place());
        let step = self.seen.iter().fold(step, |step, (_, place)| step.citing(*place));
        Step { count: self.count, until: self.until, ..step }
    }

    /// Takes in another source's sighting. Fields that are known to have changed replace those that merely may have.
    fn absorb(&mut self, other: Change) {
        if other.fields.iter().any(|field| field.is_certain) {
            let is_stated = |own: &Field| other.fields.iter().any(|field| field.path == own.path);
            self.fields.retain(|own| own.is_certain && !is_stated(own));
            self.fields.extend(other.fields);
        } else if !other.fields.is_empty() && self.fields.iter().all(|own| !own.is_certain) {
            self.fields = other.fields;
        } else {
            for own in self.fields.iter_mut().filter(|own| own.before.is_none() && own.after.is_none()) {
                own.after = other.fields.iter().find(|field| field.path == own.path).and_then(|it| it.after.clone());
            }
        }
        if self.author.with.is_empty() {
            self.author.with = other.author.with;
        }
        self.is_intent |= other.is_intent && other.seen[0].0 == Witness::Revision;
        self.seen.extend(other.seen);
    }

    /// How far apart the two lie, if `other` can be another sighting of this.
    fn distance(&self, other: &Change) -> Option<Span> {
        let (witness, gap) = (other.seen[0].0, other.at - self.at);
        // Kubernetes' own controllers write to a workload in answer to a change, at the same moment.
        let is_blank = self.fields.is_empty() && !self.author.by.contains(":kube-system:");
        let touches = |part: &str| is_blank || self.fields.iter().any(|it| it.path.starts_with(part));
        let fits = match witness {
            _ if self.is_seen_by(witness) || self.is_edit() != other.is_edit() => false,
            _ if !self.is_edit() => self.verb == other.verb && gap.abs() <= ANSWERED_WITHIN,
            Witness::ManagedFields => {
                let is_same_writer = self.author.with == other.author.with || !(self.is_intent || other.is_intent);
                is_same_writer && gap.abs() <= SAME_MOMENT
            }
            _ => {
                let part = other.fields.first().map_or(String::new(), |field| field.path.split('.').take(2).join("."));
                touches(&part) && other.at + SAME_MOMENT >= self.at && gap <= ANSWERED_WITHIN
            }
        };
        fits.then_some(gap.abs())
    }
}

const FIELDS_TOLD: usize = 3;

/// The changes of one case.
pub struct Changes<'a> {
    case: &'a Case,
    requests: OnceLock<Requests<'a>>,
    has_echoes: bool,
}

impl<'a> Changes<'a> {
    /// What people, GitOps and installers did.
    pub fn of_intent(case: &'a Case) -> Changes<'a> {
        Changes::new(case, false)
    }

    /// With `has_echoes`, also status, leases and what controllers did in answer.
    pub fn new(case: &'a Case, has_echoes: bool) -> Changes<'a> {
        Changes { case, requests: OnceLock::new(), has_echoes }
    }

    fn requests(&self) -> &Requests<'a> {
        self.requests.get_or_init(|| Requests::new(self.case, self.has_echoes))
    }

    /// Oldest first. The object need not exist any more.
    pub fn of(&self, reference: &ObjectRef) -> Vec<Change> {
        let case = self.case;
        let gathered = case
            .kinds_named(&reference.kind)
            .filter_map(|kind| case.object(kind, reference.namespace(), &reference.name));
        let mut changes = self.requests().about(reference);
        let has_echoes = self.has_echoes || changes.iter().any(|change| change.is_intent);
        let has_history = |object: &Object| {
            platform::has_history(object.kind.name)
                || (kind::WORKLOADS.contains(&object.kind.name)
                    && object.kind.name != "ReplicaSet"
                    && !is_platform(object.namespace()))
        };
        let telling = |object: &Object| has_echoes || has_history(object) || managed::may_be_meant(*object);
        for object in gathered.filter(|object| object.kind != kind::EVENT).filter(telling) {
            let revisions = revision::changes(case, object);
            let written = managed::changes(
                case,
                object,
                revisions.is_some(),
                has_echoes || revisions.as_ref().is_some_and(|it| !it.is_empty()),
            );
            let answers = revisions.into_iter().flatten().chain(platform::changes(case, object));
            merge(&mut changes, written.into_iter().chain(answers).chain(scaling::changes(case, object)));
        }
        changes.retain(|change| change.is_intent || self.has_echoes);
        changes.sort_by_key(|change| (change.at, change.place()));
        changes
    }

    /// The objects that `wanted` picks by kind, namespace and name, gathered or named by an audit log, in order.
    pub fn objects(&self, wanted: impl Fn(&str, &str, &str) -> bool) -> Vec<ObjectRef> {
        let kinds = self.case.kinds().filter(|known| *known != kind::EVENT);
        let gathered = kinds.flat_map(|known| self.case.unparsed_objects(known));
        let gathered = gathered.filter(|it| wanted(it.kind.name, it.namespace(), it.name())).map(Object::reference);
        let requested = self.requests().objects().filter(|it| wanted(&it.kind, it.namespace(), &it.name)).cloned();
        gathered.chain(requested).sorted_unstable().dedup().collect()
    }

    /// The objects of one kind in a namespace, gathered or named by an audit log.
    pub fn objects_in(&self, kind: &str, namespace: &str) -> Vec<ObjectRef> {
        let gathered = self.case.kinds_named(kind).flat_map(|known| self.case.objects_in(known, namespace));
        let requested = self.requests().objects_in(kind, namespace).cloned();
        gathered.map(Object::reference).chain(requested).sorted_unstable().dedup().collect()
    }

    /// The changes of many objects, oldest first, with a writer's repeats folded.
    pub fn of_all(&self, objects: &[ObjectRef], is_wanted: impl Fn(Time) -> bool + Sync) -> Vec<Change> {
        let of_one = |object| folded(self.of(object).into_iter().filter(|change| is_wanted(change.at)).collect());
        // Not within the threads, which would wait for each other.
        self.requests();
        let mut changes: Vec<Change> = objects.par_iter().flat_map_iter(of_one).collect();
        changes.sort_by_key(|change| (change.at, change.place()));
        changes
    }
}

/// Adds each sighting to the nearest change that it can be of, or else as a change of its own.
fn merge(changes: &mut Vec<Change>, sightings: impl Iterator<Item = Change>) {
    for sighting in sightings {
        let fitting = changes.iter_mut().filter_map(|it| Some(((!it.is_intent, it.distance(&sighting)?), it)));
        match fitting.min_by_key(|(rank, _)| *rank) {
            Some((_, change)) => change.absorb(sighting),
            None => changes.push(sighting),
        }
    }
}

/// A program that writes one object over and over gets one line. What is known to have changed is never folded away.
fn folded(changes: Vec<Change>) -> Vec<Change> {
    const FEWEST: usize = 4;
    let is_routine = |it: &Change| it.author.actor() != Actor::Person && it.fields.iter().all(|it| it.before.is_none());
    let (routine, mut kept): (Vec<_>, Vec<_>) = changes.into_iter().partition(is_routine);
    let runs = routine.into_iter().into_group_map_by(|it| (it.verb, it.author.by.clone(), it.author.with.clone()));
    for run in runs.into_values() {
        match &run[..] {
            [first, .., last] if run.len() >= FEWEST => kept.push(Change {
                count: run.iter().map(|change| change.count).sum(),
                until: Some(last.at),
                fields: last.fields.clone(),
                ..first.clone()
            }),
            _ => kept.extend(run),
        }
    }
    kept
}
