//! The waiting pods that have waited too long, grouped by their workload or by the cause that they share.

use super::clause::Objection;
use super::incident;
use super::obstacle::Obstacle;
use super::placement::{self, Placements};
use super::room::Room;
use super::waiting::Waiting;
use crate::rules::prelude::*;

const PATIENCE: Span = Span::minutes(1);
/// An autoscaler looks at waiting pods every 10 seconds.
const IF_HOPELESS: Span = Span::seconds(15);
/// An API server pod takes some minutes to drain before its successor can have the node.
const ROLLOUT: Span = Span::minutes(10);
const NODE_UPDATE: Span = Span::minutes(30);
/// Less than the 5 minutes for which tests wait for a pod.
const GIVEN_UP_AFTER: Span = Span::minutes(4);

pub struct Stuck<'a> {
    pub waiting: &'a Waiting<'a>,
    pub workload: ObjectRef,
    pub obstacle: Obstacle<'a>,
    /// The taint incident that displaced it.
    pub displaced_by: Option<usize>,
}

/// What the pods of one finding share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Shared<'a> {
    Displacement(usize),
    Obstacle(Objection<'a>, Vec<String>),
    Workload(ObjectRef, Objection<'a>),
}

impl<'a> Stuck<'a> {
    fn shared(&self) -> Shared<'a> {
        let (reason, pod) = (self.obstacle.reason, self.waiting.pod);
        match (self.displaced_by, reason, pod) {
            (Some(incident), ..) => Shared::Displacement(incident),
            (_, Objection::NoNodes | Objection::Cordon, _) => Shared::Obstacle(reason, Vec::new()),
            (_, Objection::Taint(key, _), _) if !key.is_empty() => {
                Shared::Obstacle(Objection::Taint(key, ""), Vec::new())
            }
            // Pods that ask for different nodes are short of different things.
            (_, Objection::Lacks(_), _) if self.obstacle.oversize(pod).is_none() => {
                Shared::Obstacle(reason, self.obstacle.wishes.clone())
            }
            (_, Objection::Selector, Some(_)) => Shared::Obstacle(reason, self.obstacle.wishes.clone()),
            _ => Shared::Workload(self.workload.clone(), reason),
        }
    }

    /// Whether nothing in the cluster is on its way to give it a node.
    fn is_hopeless(&self, room: &Room) -> bool {
        let (Some(pod), Some(placement)) = (self.waiting.pod, &self.obstacle.placement) else { return false };
        let is_out_of_reach = match self.obstacle.reason {
            Objection::Selector => placement.open.is_empty(),
            Objection::Taint(..) => placement.open.is_empty() && self.obstacle.closed_by_it().next().is_some(),
            Objection::Lacks(resource) if placement::request(pod, resource) > 0.0 => {
                !pod.get("status.nominatedNodeName").exists() && !room.is_coming_free(&placement.open)
            }
            _ => false,
        };
        // The platform's pods wait for nodes that are still joining.
        is_out_of_reach && !is_platform(pod.namespace())
    }

    /// How long it may wait before that is a fault.
    fn patience(&self, case: &Case, rolling: &HashSet<ObjectRef>, room: &Room) -> Span {
        let Stuck { waiting, obstacle, .. } = self;
        let needs_room = matches!(
            obstacle.reason,
            Objection::AntiAffinity | Objection::Ports | Objection::Spread | Objection::Lacks(_)
        );

        let is_scaling =
            || case.events_about(&waiting.reference()).iter().any(|event| &*event.reason == "TriggeredScaleUp");
        let may_be_rollout = || match waiting.pod {
            Some(_) => needs_room && rolling.contains(&self.workload),
            None => (needs_room && obstacle.lacking().next().is_none()) || obstacle.reason == Objection::Cordon,
        };
        match waiting.status {
            Status::Resolved => GIVEN_UP_AFTER,
            _ if obstacle.oversize(waiting.pod).is_some() && !is_scaling() => IF_HOPELESS,
            _ if obstacle.lost_nodes().any(|taint| taint.node.is_updating()) => NODE_UPDATE,
            _ if self.displaced_by.is_none() && (may_be_rollout() || is_scaling()) => ROLLOUT,
            _ if self.is_hopeless(room) => IF_HOPELESS,
            _ => PATIENCE,
        }
    }
}

pub fn groups<'a>(case: &'a Case, all: &'a [Waiting<'a>], room: &Room) -> Vec<Vec<Stuck<'a>>> {
    // The platform's pods are superseded while they wait in every install and update.
    let is_candidate = |pod: &Waiting| {
        pod.episode.length() >= IF_HOPELESS && !(pod.status == Status::Resolved && pod.name.0.starts_with("openshift-"))
    };
    if !all.iter().any(is_candidate) {
        return Vec::new();
    }
    let incidents = incident::all(case, all);
    let displaced: HashMap<usize, usize> = incidents
        .iter()
        .enumerate()
        .flat_map(|(incident, it)| it.blocked.iter().map(move |pod| (*pod, incident)))
        .collect();
    let (rolling, mut placements) = (rolling(case, all), Placements::new(case));
    let stuck = all.iter().enumerate().map(|(index, waiting)| Stuck {
        waiting,
        workload: waiting.workload(),
        obstacle: Obstacle::of(waiting, &mut placements),
        displaced_by: displaced.get(&index).copied(),
    });
    let is_overdue =
        |pod: &Stuck| is_candidate(pod.waiting) && pod.waiting.episode.length() >= pod.patience(case, &rolling, room);
    let mut groups = Vec::new();
    for (_, mut group) in group_by(stuck, |pod| (pod.waiting.status == Status::Resolved, pod.shared())) {
        // A pod that has only just come joins a workload that is stuck already.
        let overdue: HashSet<_> = group.iter().filter(|pod| is_overdue(pod)).map(|pod| pod.workload.clone()).collect();
        group.retain(|pod| overdue.contains(&pod.workload));
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}

/// The workloads that have a pod of another revision than a waiting one's, or one that is on its way out.
fn rolling(case: &Case, waiting: &[Waiting]) -> HashSet<ObjectRef> {
    let revision = |pod: Object| {
        ["pod-template-hash", "controller-revision-hash", "deployment"].map(|it| pod.label(it).str().to_owned())
    };
    let namespaces = waiting.iter().filter(|it| it.pod.is_some()).map(|it| it.name.0).dedup();
    let pods = namespaces.flat_map(|namespace| case.objects_in(kind::POD, namespace));
    let live = pods.filter(|pod| !pod.has_finished());
    let is_rolling = |pods: &[Object]| {
        pods.iter().any(|pod| pod.deleted().is_some()) || !pods.iter().map(|pod| revision(*pod)).all_equal()
    };
    group_by(live, |pod| pod.workload())
        .into_iter()
        .filter(|(_, pods)| is_rolling(pods))
        .map(|(workload, _)| workload)
        .collect()
}
