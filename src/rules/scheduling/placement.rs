//! The nodes that a pod was meant for, the taints that close some of them to it, and the room that it needs.

use std::rc::Rc;

use super::wishes::Wishes;
use crate::cluster::quantity::quantity;
use crate::cluster::taint::{Taint, is_built_in};
use crate::rules::prelude::*;

#[derive(Default)]
pub struct Placement<'a> {
    /// The nodes that fit its selector and node affinity, and whose taints it tolerates.
    pub open: Vec<Object<'a>>,
    /// For each other node that fits, the taints that it does not tolerate.
    pub closed: Vec<Vec<Taint<'a>>>,
    /// The most of each resource that a node has which is open, or closed only by its state. None if no node tells.
    pub largest: Option<HashMap<&'a str, f64>>,
}

/// Works a placement out once for all pods that ask for the same.
pub struct Placements<'a> {
    pub case: &'a Case,
    pub nodes: Vec<Object<'a>>,
    known: HashMap<String, Rc<Placement<'a>>>,
}

impl<'a> Placements<'a> {
    pub fn new(case: &'a Case) -> Placements<'a> {
        Placements { case, nodes: case.unparsed_objects(kind::NODE), known: HashMap::default() }
    }

    pub fn of(&mut self, pod: Object<'a>) -> Rc<Placement<'a>> {
        let wishes = Wishes::of(self.case, pod);
        let key = serde_json::to_string(&[wishes.selector, wishes.terms, pod.get("spec.tolerations")]);
        let work_out = || {
            let (mut placement, alternatives) = (Placement::default(), wishes.alternatives());
            let fits = |node: &&Object| alternatives.iter().any(|all| all.iter().all(|wish| wish.fits(**node)));
            for node in self.nodes.iter().filter(fits) {
                let taints: Vec<_> = Taint::all_of(*node).filter(|taint| !taint.admits(pod)).collect();
                if taints.iter().all(|taint| is_built_in(taint.key)) {
                    for (resource, amount) in node.get("status.allocatable").entries() {
                        let most = placement.largest.get_or_insert_default().entry(resource).or_default();
                        *most = most.max(quantity(amount.str()).unwrap_or(f64::INFINITY));
                    }
                }
                match taints {
                    taints if taints.is_empty() => placement.open.push(*node),
                    taints => placement.closed.push(taints),
                }
            }
            Rc::new(placement)
        };
        self.known.entry(key.unwrap_or_default()).or_insert_with(work_out).clone()
    }
}

pub fn request(pod: Object, resource: &str) -> f64 {
    pod::demand(pod.get("spec"), "requests", resource)
}
