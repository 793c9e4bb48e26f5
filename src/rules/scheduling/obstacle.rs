//! Of all the reasons for which nodes turned a pod down, the one that matters: that of the nodes it was meant for.

use std::rc::Rc;

use super::clause::{self, Clause, Objection};
use super::placement::{self, Placement, Placements};
use super::waiting::Waiting;
use crate::cluster::taint::{CORDON, NO_EXECUTE, Taint, is_built_in, is_control_plane};
use crate::rules::prelude::*;

reasons! {
    #[tables("obstacle")]
    Cpu: "nodes lack CPU",
    Memory: "nodes lack memory",
    NodeAffinity: "no node matches the affinity",
}

pub struct Obstacle<'a> {
    pub reason: Objection<'a>,
    pub clauses: Vec<Clause<'a>>,
    /// Known where the pod and all the nodes were gathered.
    pub placement: Option<Rc<Placement<'a>>>,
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
        let first = clauses.first().map_or(Objection::Other, |clause| clause.reason);
        let mentions = |wanted: fn(&Objection) -> bool| clauses.iter().any(|clause| wanted(&clause.reason));
        let reason = match placement.as_deref().filter(|it| it.open.is_empty() && first > Objection::Claim) {
            Some(placement) if placement.closed.is_empty() && mentions(|it| *it == Objection::Selector) => {
                Objection::Selector
            }
            Some(placement)
                if !placement.closed.is_empty()
                    && mentions(|it| matches!(it, Objection::Taint(..) | Objection::Cordon)) =>
            {
                // A control-plane node stays closed whatever other taints it has.
                let is_worker = |taints: &&Vec<Taint>| !taints.iter().any(|taint| is_control_plane(taint.key));
                let heaviest =
                    placement.closed.iter().filter(is_worker).flatten().max_by_key(|it| weight(it.key, it.effect));
                match heaviest.or_else(|| placement.closed.iter().flatten().find(|taint| is_control_plane(taint.key))) {
                    Some(taint) if taint.key == CORDON => Objection::Cordon,
                    taint => taint.map_or(first, |taint| Objection::Taint(taint.key, taint.value)),
                }
            }
            _ if first < Objection::Taint("", "") => first,
            _ => {
                // Nodes that fail the selector have passed the taints, so they are the workers that are there.
                let weigh = |reason: &Objection| match reason {
                    Objection::Taint(key, _) if is_built_in(key) => 4,
                    Objection::Cordon => 3,
                    Objection::Selector => 2,
                    Objection::Taint(key, _) => u8::from(!is_control_plane(key)),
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
        let is_relevant = !matches!(self.reason, Objection::Claim | Objection::Selector);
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
            (Objection::Lacks(_), Objection::Lacks(resource)) => Some(resource),
            _ => None,
        })
    }

    /// How it reads: its entry in the table `obstacle`, and the words that complete "cannot be scheduled: …".
    pub fn account(&self, case: &Case, pod: Option<Object>) -> (FieldList, String) {
        let oversize = self.oversize(pod).map(|(resource, ..)| resource);
        let (entry, detail) = match self.reason {
            Objection::NoNodes => ("no-nodes", String::new()),
            Objection::Claim => ("claim", String::new()),
            Objection::Lacks(_) if oversize.is_some() => ("oversize", oversize.unwrap_or_default().to_owned()),
            Objection::Lacks("pods") => ("pod-limit", String::new()),
            Objection::Lacks(_) => ("resource", self.lacking().join(" and ")),
            Objection::Volume => ("volume", String::new()),
            Objection::Ports => ("host-port", String::new()),
            Objection::Spread => ("topology-spread", String::new()),
            Objection::Affinity => ("pod-affinity", String::new()),
            Objection::AntiAffinity => ("anti-affinity", String::new()),
            Objection::Other => ("unknown", shorten(self.clauses.first().map_or("", |it| it.text), 100).into_owned()),
            Objection::Taint(key, _) if is_built_in(key) => ("node-state", key.to_owned()),
            Objection::Taint(key, _) if is_control_plane(key) => ("no-worker", String::new()),
            Objection::Taint(key, _) => ("taint", key.to_owned()),
            Objection::Cordon => ("cordon", String::new()),
            Objection::Selector => {
                let wishes = list(pod.map(placement::wishes).unwrap_or_default(), TOLD);
                ("node-selector", given(&wishes).unwrap_or("its selector").to_owned())
            }
        };
        let meaning = case.meaning("obstacle", entry);
        let brief = meaning.get("brief").replace("{}", &detail).trim_end().to_owned();
        (meaning, brief)
    }

    /// The resource that is short, if it is CPU or memory; or the affinity, for a pod that has no selector.
    pub fn finer_reason(&self, pod: Option<Object>) -> Option<Why> {
        match self.oversize(pod).map_or(self.reason, |(resource, ..)| Objection::Lacks(resource)) {
            Objection::Lacks("cpu") => Some(Why::Cpu),
            Objection::Lacks("memory") => Some(Why::Memory),
            Objection::Selector => (!pod?.get("spec.nodeSelector").exists()).then_some(Why::NodeAffinity),
            _ => None,
        }
    }
}
