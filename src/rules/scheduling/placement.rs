//! The nodes that a pod was meant for, the taints that close some of them to it, and the room that it needs.

use std::rc::Rc;

use crate::cluster::quantity::quantity;
use crate::cluster::selector::Selector;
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
    pub nodes: Vec<Object<'a>>,
    known: HashMap<String, Rc<Placement<'a>>>,
}

impl<'a> Placements<'a> {
    pub fn new(case: &'a Case) -> Placements<'a> {
        Placements { nodes: case.unparsed_objects(kind::NODE), known: HashMap::default() }
    }

    pub fn of(&mut self, pod: Object<'a>) -> Rc<Placement<'a>> {
        let (selector, terms) = (pod.get("spec.nodeSelector"), required_terms(pod));
        let wishes = serde_json::to_string(&[selector, terms, pod.get("spec.tolerations")]).unwrap_or_default();
        let work_out = || {
            let mut placement = Placement::default();
            let labels = Selector::of(selector);
            let terms = terms
                .items()
                .map(|it| ["matchExpressions", "matchFields"].map(|key| Selector::of_expressions(it.key(key))))
                .collect_vec();
            let fits = |node: &&Object| {
                let fits_term =
                    |[labels, fields]: &[Selector; 2]| labels.matches_labels(**node) && fields.matches_fields(**node);
                labels.matches_labels(**node) && (terms.is_empty() || terms.iter().any(fits_term))
            };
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
        self.known.entry(wishes).or_insert_with(work_out).clone()
    }
}

fn required_terms(pod: Object<'_>) -> Value<'_> {
    pod.get("spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms")
}

/// A pod's node selector and required node affinity in words. Empty if it has neither.
pub fn wishes(pod: Object) -> Vec<String> {
    let selector = pod.get("spec.nodeSelector").entries().map(|(key, value)| format!("{key}={}", value.str()));
    let tests = required_terms(pod)
        .items()
        .flat_map(|term| term.key("matchExpressions").items().chain(term.key("matchFields").items()));
    let affinity = tests.map(|test| {
        let values: Vec<_> = test.key("values").items().map(Value::str).collect();
        format!("{} {} {}", test.key("key").str(), test.key("operator").str(), values.join(",")).trim_end().to_owned()
    });
    selector.chain(affinity).collect()
}

/// What the scheduler must find room for: all containers together, or the largest init container.
pub fn request(pod: Object, resource: &str) -> f64 {
    let each =
        |path| pod.get(path).items().filter_map(move |it| quantity(it.get("resources.requests").key(resource).str()));
    each("spec.initContainers").fold(each("spec.containers").sum(), f64::max)
}
