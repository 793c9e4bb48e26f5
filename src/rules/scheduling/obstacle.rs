//! Of all the reasons for which nodes turned a pod down, the one that matters: that of the nodes it was meant for.

use std::rc::Rc;

use super::clause::{self, Clause, Objection};
use super::placement::{self, Placement, Placements};
use super::waiting::Waiting;
use super::wishes::{Wish, Wishes};
use crate::cluster::taint::{CORDON, NO_EXECUTE, OUT_OF_SERVICE, Taint, is_built_in, is_control_plane};
use crate::rules::prelude::*;

reasons! {
    #[tables("obstacle")]
    Cpu: "nodes lack CPU",
    Memory: "nodes lack memory",
    NodeAffinity: "no node matches the affinity",
    Preempted: "a pod of higher priority took its place",
}

pub struct Obstacle<'a> {
    pub reason: Objection<'a>,
    pub clauses: Vec<Clause<'a>>,
    /// Known where the pod and all the nodes were gathered.
    pub placement: Option<Rc<Placement<'a>>>,
    /// What the pod asks of a node, in words.
    pub wishes: Vec<String>,
    /// If no node matches, the wishes that are the reason.
    pub unmet: Vec<Wish>,
}

/// The scheduler's clauses without its preamble and its notes on preemption.
pub fn tally(message: &str) -> String {
    shorten(&clause::clauses(message).iter().map(|clause| clause.text).join(", "), 240).into_owned()
}

/// Of taints on as many nodes, a node's failure is news, while nodes are set aside on purpose.
fn weight(key: &str, effect: &str) -> u8 {
    match key {
        _ if is_control_plane(key) => 0,
        CORDON => 3,
        _ if is_built_in(key) => 4,
        _ => 1 + u8::from(effect == NO_EXECUTE),
    }
}

/// The taint that closes the most workers. A control-plane node stays closed whatever other taints it has.
fn widest<'a>(closed: &[Vec<Taint<'a>>]) -> Option<Objection<'a>> {
    let is_reserved = |taints: &&Vec<Taint>| taints.iter().any(|taint| is_control_plane(taint.key));
    let mut taints = closed.iter().filter(|taints| !is_reserved(taints)).flatten().collect_vec();
    if taints.iter().any(|taint| !taint.node.is_control_plane()) {
        taints.retain(|taint| !taint.node.is_control_plane());
    }
    let nodes = taints.iter().map(|taint| (taint.key, taint.node.name())).unique().counts_by(|(key, _)| key);
    // Nodes that are set aside were never the pod's, so even a few that have failed are the news.
    let has_failed = |taint: &Taint| is_built_in(taint.key) && taint.key != CORDON;
    let rank = |taint: &&Taint| (has_failed(taint), nodes[taint.key], weight(taint.key, taint.effect));
    let taint = taints.into_iter().max_by_key(rank);
    let taint = taint.or_else(|| closed.iter().flatten().find(|taint| is_control_plane(taint.key)))?;
    Some(if taint.key == CORDON { Objection::Cordon } else { Objection::Taint(taint.key, taint.value) })
}

/// Without the Nodes, the clause that is about the most of them.
fn largest<'a>(clauses: &[Clause<'a>]) -> Option<Objection<'a>> {
    let rank = |clause: &&Clause| match clause.reason {
        Objection::Taint(key, _) if is_control_plane(key) => (0, 0, 0),
        Objection::Taint(key, _) if is_built_in(key) => (2, clause.nodes(), 4),
        Objection::Cordon => (1, clause.nodes(), 3),
        // Nodes that fail the selector have passed the taints, so they are the workers that are there.
        Objection::Selector => (1, clause.nodes(), 2),
        // The newest schedulers name no taint, so this may be the control plane's.
        Objection::Taint("", _) => (0, clause.nodes(), 1),
        _ => (1, clause.nodes(), 1),
    };
    clauses.iter().max_by_key(rank).map(|clause| clause.reason)
}

impl<'a> Obstacle<'a> {
    pub fn of(waiting: &Waiting<'a>, placements: &mut Placements<'a>) -> Obstacle<'a> {
        let clauses = clause::clauses(waiting.message);
        let are_nodes_known =
            clause::nodes_considered(waiting.message).is_some_and(|nodes| placements.nodes.len() >= nodes);
        let placement = waiting.pod.filter(|_| are_nodes_known).map(|pod| placements.of(pod));
        let first = clauses.first().map_or(Objection::Other, |clause| clause.reason);
        let mentions = |wanted: fn(&Objection) -> bool| clauses.iter().any(|clause| wanted(&clause.reason));
        let wishes = waiting.pod.map(|pod| Wishes::of(placements.case, pod));
        // A pod that keeps away from every worker was not therefore meant for the control plane.
        let avoiding = wishes.filter(|_| mentions(|it| *it == Objection::Selector)).and_then(|wishes| {
            let workers = placements.nodes.iter().copied().filter(|node| !node.is_control_plane()).collect_vec();
            let avoids_all = |wish: &Wish| wish.avoided().is_some() && !workers.iter().any(|node| wish.fits(*node));
            let unmet = wishes.unmet(&workers);
            (!workers.is_empty() && !unmet.is_empty() && unmet.iter().all(avoids_all)).then_some(unmet)
        });
        let reason = match placement.as_deref().filter(|it| it.open.is_empty() && first > Objection::ClaimInUse) {
            Some(it) if (it.closed.is_empty() || avoiding.is_some()) && mentions(|it| *it == Objection::Selector) => {
                Some(Objection::Selector)
            }
            Some(it)
                if !it.closed.is_empty() && mentions(|it| matches!(it, Objection::Taint(..) | Objection::Cordon)) =>
            {
                widest(&it.closed)
            }
            _ => largest(&clauses).filter(|_| first.is_by_design()),
        };
        let reason = reason.unwrap_or(first);
        let unmet = wishes
            .filter(|_| reason == Objection::Selector)
            .map(|it| avoiding.unwrap_or_else(|| it.unmet(&placements.nodes)));
        let wishes = wishes.map(Wishes::told).unwrap_or_default();
        Obstacle { reason, clauses, placement, wishes, unmet: unmet.unwrap_or_default() }
    }

    /// Whether it keeps itself off the nodes.
    pub fn is_avoiding(&self) -> bool {
        matches!(self.unmet.as_slice(), [only] if only.avoided().is_some())
    }

    /// The nodes that its taint or cordon closes to the pod.
    pub fn closed_by_it(&self) -> impl Iterator<Item = &Taint<'a>> {
        let key = match self.reason {
            Objection::Cordon => CORDON,
            Objection::Taint(key, _) if !is_built_in(key) && !is_control_plane(key) => key,
            _ => "",
        };
        let closed = self.placement.iter().flat_map(|placement| &placement.closed);
        let workers = closed.filter(|taints| !taints.iter().any(|taint| is_control_plane(taint.key)));
        workers.filter_map(move |taints| taints.iter().find(|taint| taint.key == key))
    }

    /// The built-in taints of the nodes that would otherwise be open to the pod.
    pub fn lost_nodes(&self) -> impl Iterator<Item = &Taint<'a>> {
        let closed = self.placement.iter().flat_map(|placement| &placement.closed);
        let is_relevant = self.reason > Objection::ClaimInUse && self.reason != Objection::Selector;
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
            Objection::NoClaim(name) => ("missing-claim", name.to_owned()),
            Objection::ClaimInUse => ("claim-in-use", String::new()),
            Objection::NoVolume => ("no-volume", String::new()),
            Objection::VolumeLimit => ("volume-limit", String::new()),
            Objection::SpreadLabel => ("topology-label", pod.map(spread_keys).unwrap_or_default()),
            Objection::Taint(OUT_OF_SERVICE, _) => ("out-of-service", String::new()),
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
            Objection::Taint(key, value) => ("taint", format!("{key}{}", after("=", value))),
            Objection::Cordon => ("cordon", String::new()),
            Objection::Selector if self.is_avoiding() => {
                ("node-avoided", list(self.unmet.iter().filter_map(Wish::avoided), TOLD))
            }
            Objection::Selector => {
                let unmet = list(self.unmet.iter().map(Wish::told), TOLD);
                ("node-selector", given(&unmet).unwrap_or("its node selector or affinity").to_owned())
            }
        };
        let meaning = case.meaning("obstacle", entry);
        let brief = meaning.get("brief").replace("{}", &detail).trim_end().to_owned();
        (meaning, brief)
    }

    /// The resource that is short, if it is CPU or memory; or the affinity, where the selector is not at fault.
    pub fn finer_reason(&self, pod: Option<Object>) -> Option<Why> {
        match self.oversize(pod).map_or(self.reason, |(resource, ..)| Objection::Lacks(resource)) {
            Objection::Lacks("cpu") => Some(Why::Cpu),
            Objection::Lacks("memory") => Some(Why::Memory),
            Objection::Selector => {
                pod.filter(|_| self.unmet.iter().all(|it| it.is_affinity)).map(|_| Why::NodeAffinity)
            }
            _ => None,
        }
    }
}

fn spread_keys(pod: Object) -> String {
    list(pod.get("spec.topologySpreadConstraints").items().map(|it| it.key("topologyKey").str()).unique(), TOLD)
}
