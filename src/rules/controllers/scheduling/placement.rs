//! The nodes that a pod was meant for, the taints that close some of them to it, and the room that it needs.

use std::rc::Rc;

use foldhash::HashMap;

use super::taint::{Taint, is_built_in};
use crate::case::{Case, Object, kind};
use crate::parse::document::Value;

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
            let fits = |node: &&Object| {
                selector
                    .entries()
                    .all(|(key, value)| node.label(key).offset().is_some() && node.label(key).str() == value.str())
                    && (!terms.exists() || terms.items().any(|term| fits_term(**node, term)))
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

fn fits_term(node: Object, term: Value) -> bool {
    let holds = |test: Value, actual: Value| {
        let (is_set, mut values) = (actual.offset().is_some(), test.key("values").items());
        match test.key("operator").str() {
            "In" => is_set && values.any(|value| value.str() == actual.str()),
            "NotIn" => !is_set || values.all(|value| value.str() != actual.str()),
            "Exists" => is_set,
            "DoesNotExist" => !is_set,
            "Gt" => actual.int().zip(values.next().and_then(Value::int)).is_some_and(|(actual, limit)| actual > limit),
            "Lt" => actual.int().zip(values.next().and_then(Value::int)).is_some_and(|(actual, limit)| actual < limit),
            _ => true,
        }
    };
    term.key("matchExpressions").items().all(|test| holds(test, node.label(test.key("key").str())))
        && term.key("matchFields").items().all(|test| holds(test, node.get(test.key("key").str())))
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

/// `800m`, `2`, `512Mi`, `1e9`.
fn quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = text.strip_prefix(number)?;
    let power = |prefix: &str| {
        ["K", "M", "G", "T", "P", "E"]
            .iter()
            .zip(1..)
            .find(|(it, _)| it.eq_ignore_ascii_case(prefix))
            .map(|(_, power)| power)
    };
    let factor = match (unit, unit.strip_suffix('i')) {
        ("", _) => 1.0,
        ("m", _) => 0.001,
        (_, Some(prefix)) => 1024_f64.powi(power(prefix)?),
        (prefix, None) => 1000_f64.powi(power(prefix)?),
    };
    Some(number.parse::<f64>().ok()? * factor)
}
