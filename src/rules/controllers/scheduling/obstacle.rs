//! Of all the reasons for which nodes turned a pod down, the one that matters: that of the nodes it was meant for.

use std::rc::Rc;

use itertools::Itertools;

use super::clause::{self, Clause, Reason};
use super::placement::{self, Placement, Placements};
use super::taint::{CORDON, NO_EXECUTE, Taint, is_built_in, is_control_plane};
use super::waiting::Waiting;
use crate::case::Object;
use crate::rules::controllers::TOLD;
use crate::wording::{list, shorten};

pub struct Obstacle<'a> {
    pub reason: Reason<'a>,
    pub clauses: Vec<Clause<'a>>,
    /// Known where the pod and all the nodes were gathered.
    pub placement: Option<Rc<Placement<'a>>>,
}

/// How an obstacle reads.
pub struct Account {
    /// Completes "cannot be scheduled: …".
    pub brief: String,
    pub cause: &'static str,
    pub fix: &'static str,
    pub not: &'static str,
}

/// The scheduler's clauses without its preamble and its notes on preemption.
pub fn tally(message: &str) -> String {
    shorten(&clause::clauses(message).iter().map(|clause| clause.text).join(", "), 240).into_owned()
}

/// A node's failure is news, while nodes are set aside on purpose.
fn weight(key: &str, effect: &str) -> u8 {
    match key {
        _ if is_control_plane(key) => 0,
        CORDON => 3,
        _ if is_built_in(key) => 4,
        _ => 1 + u8::from(effect == NO_EXECUTE),
    }
}

impl<'a> Obstacle<'a> {
    pub fn of(waiting: &Waiting<'a>, placements: &mut Placements<'a>) -> Obstacle<'a> {
        let clauses = clause::clauses(waiting.message);
        let are_nodes_known =
            clause::nodes_considered(waiting.message).is_some_and(|nodes| placements.nodes.len() >= nodes);
        let placement = waiting.pod.filter(|_| are_nodes_known).map(|pod| placements.of(pod));
        let first = clauses.first().map_or(Reason::Other, |clause| clause.reason);
        let mentions = |wanted: fn(&Reason) -> bool| clauses.iter().any(|clause| wanted(&clause.reason));
        let reason = match placement.as_deref().filter(|it| it.open.is_empty() && first > Reason::Claim) {
            Some(placement) if placement.closed.is_empty() && mentions(|it| *it == Reason::Selector) => {
                Reason::Selector
            }
            Some(placement)
                if !placement.closed.is_empty() && mentions(|it| matches!(it, Reason::Taint(..) | Reason::Cordon)) =>
            {
                // A control-plane node stays closed whatever other taints it has.
                let is_worker = |taints: &&Vec<Taint>| !taints.iter().any(|taint| is_control_plane(taint.key));
                let heaviest =
                    placement.closed.iter().filter(is_worker).flatten().max_by_key(|it| weight(it.key, it.effect));
                match heaviest.or_else(|| placement.closed.iter().flatten().find(|taint| is_control_plane(taint.key))) {
                    Some(taint) if taint.key == CORDON => Reason::Cordon,
                    taint => taint.map_or(first, |taint| Reason::Taint(taint.key, taint.value)),
                }
            }
            _ if first < Reason::Taint("", "") => first,
            _ => {
                // Nodes that fail the selector have passed the taints, so they are the workers that are there.
                let weigh = |reason: &Reason| match reason {
                    Reason::Taint(key, _) if is_built_in(key) => 4,
                    Reason::Cordon => 3,
                    Reason::Selector => 2,
                    Reason::Taint(key, _) => u8::from(!is_control_plane(key)),
                    _ => 0,
                };
                clauses.iter().map(|clause| clause.reason).max_by_key(weigh).unwrap_or(first)
            }
        };
        Obstacle { reason, clauses, placement }
    }

    /// The built-in taints of the nodes that would otherwise be open to the pod.
    pub fn lost_nodes(&self) -> impl Iterator<Item = &Taint<'a>> {
        let closed = self.placement.iter().flat_map(|placement| &placement.closed);
        let is_relevant = !matches!(self.reason, Reason::Claim | Reason::Selector);
        closed.filter(move |taints| is_relevant && taints.iter().all(|taint| is_built_in(taint.key))).flatten()
    }

    /// Whether the pod asks for more than any node that is meant for it has when empty, as its request and that most.
    pub fn oversize(&self, pod: Option<Object>) -> Option<(&'a str, f64, f64)> {
        let (largest, pod) = (self.placement.as_ref()?.largest.as_ref()?, pod?);
        let sizes =
            |resource| (resource, placement::request(pod, resource), largest.get(resource).copied().unwrap_or(0.0));
        self.lacking().map(sizes).find(|(_, request, most)| request > most)
    }

    /// The resources that nodes lack, if that is what matters.
    pub fn lacking(&self) -> impl Iterator<Item = &'a str> {
        self.clauses.iter().filter_map(|clause| match (self.reason, clause.reason) {
            (Reason::Lacks(_), Reason::Lacks(resource)) => Some(resource),
            _ => None,
        })
    }

    pub fn account(&self, pod: Option<Object>) -> Account {
        const NOT_UNTAINT: &str = "Do not untaint the control plane or tolerate every taint to make it fit.";
        const NOT_CLAIM: &str = "Do not delete a bound claim or its volume: the data goes with it.";
        const NOT_TOGETHER: &str = "Do not just drop the rule: it keeps one node's failure from taking every replica.";
        let account = |brief: &str, cause, fix, not| Account { brief: brief.to_owned(), cause, fix, not };
        match self.reason {
            Reason::NoNodes => account(
                "the cluster has no nodes",
                "no nodes",
                "Find why no node has joined, starting with pending certificate requests",
                "Do not approve every certificate request unread.",
            ),
            Reason::Claim => account(
                "a volume claim is missing or unbound",
                "a claim is missing or unbound",
                "Find why the claim has no volume",
                NOT_CLAIM,
            ),
            Reason::Lacks(_) => match self.oversize(pod) {
                Some((resource, ..)) => account(
                    &format!("it asks for more {resource} than any node has"),
                    "the request exceeds every node",
                    "Lower the request, or add a node that is large enough",
                    NOT_UNTAINT,
                ),
                None if self.reason == Reason::Lacks("pods") => account(
                    "the nodes are at their limit of pods",
                    "nodes are full",
                    "Add nodes, or remove pods that are not needed",
                    NOT_UNTAINT,
                ),
                None => account(
                    &format!("no node has enough free {}", self.lacking().join(" and ")),
                    "nodes are full",
                    "Add capacity, or lower requests that exceed what pods use",
                    NOT_UNTAINT,
                ),
            },
            Reason::Volume => account(
                "no usable node can reach its volume",
                "the volume is out of reach",
                "Provide a schedulable node where the volume is, with room to attach it",
                NOT_CLAIM,
            ),
            Reason::Ports => account(
                "its host ports are taken on every usable node",
                "host ports are taken",
                "Run no more replicas than there are usable nodes, or add a node",
                NOT_UNTAINT,
            ),
            Reason::Spread => account(
                "no usable node keeps its topology spread",
                "topology spread cannot be kept",
                "Provide a usable node in the zone that is short, or allow more skew",
                NOT_TOGETHER,
            ),
            Reason::Affinity => account(
                "no usable node runs the pods that it must be near",
                "pod affinity cannot be met",
                "Start the pods that its affinity names, or correct the rule",
                NOT_UNTAINT,
            ),
            Reason::AntiAffinity => account(
                "anti-affinity rules out every usable node",
                "anti-affinity cannot be met",
                "Run no more replicas than there are usable nodes or zones, or add one",
                NOT_TOGETHER,
            ),
            Reason::Other => account(
                &shorten(self.clauses.first().map_or("", |it| it.text), 100),
                "the scheduler refused it",
                "Read the scheduler's whole message",
                NOT_UNTAINT,
            ),
            Reason::Taint(key, _) if is_built_in(key) => account(
                &format!("its nodes are out of service ({key})"),
                "its nodes are out of service",
                "Repair the nodes; the taint goes when they recover",
                "Do not remove a built-in taint by hand, or tolerate it.",
            ),
            Reason::Taint(key, _) if is_control_plane(key) => account(
                "only control-plane nodes are there for it",
                "no worker node fits",
                "Find why no worker fits: none has joined, or the selector points at the control plane",
                NOT_UNTAINT,
            ),
            Reason::Taint(key, _) => account(
                format!("it does not tolerate its nodes' taint {key}").trim_end(),
                "a taint is not tolerated",
                "Add a toleration for that one taint if the pod belongs on those nodes, or else point it at others",
                NOT_UNTAINT,
            ),
            Reason::Cordon => account(
                "its nodes are cordoned",
                "its nodes are cordoned",
                "Find who cordoned the nodes, and uncordon them when that work is done",
                "Do not uncordon a node that is being drained for an update.",
            ),
            Reason::Selector => {
                let wishes = pod.map(placement::wishes).filter(|wishes| !wishes.is_empty());
                let brief = wishes.map_or("no node matches its selector".to_owned(), |it| {
                    format!("no node matches {}", list(it, TOLD))
                });
                account(
                    &brief,
                    "no node matches the selector",
                    "Correct the selector, or label the nodes that it was meant for",
                    "Do not label control-plane nodes to make it fit.",
                )
            }
        }
    }
}
