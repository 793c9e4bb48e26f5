//! The nodes that a pod asks for, by its node selector and required node affinity.

use crate::cluster::selector::Selector;
use crate::parse::pasted::Detail;
use crate::rules::prelude::*;

const TERMS: &str = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";

#[derive(Clone, Copy)]
pub struct Wishes<'a> {
    pub selector: Value<'a>,
    /// A node must fit one of them.
    pub terms: Value<'a>,
}

/// One test of a node, of its labels or of its fields.
pub struct Wish {
    test: Selector,
    is_of_fields: bool,
    pub is_affinity: bool,
    pub key: String,
}

impl Wish {
    pub fn fits(&self, node: Object) -> bool {
        if self.is_of_fields { self.test.matches_fields(node) } else { self.test.matches_labels(node) }
    }

    /// The label that it keeps the pod away from, if it is that sort of test.
    pub fn avoided(&self) -> Option<String> {
        Some(self.test.avoided()?.to_string().trim_end_matches('=').to_owned())
    }

    /// As `-l` takes it, and without the `=` of a label that has no value.
    pub fn told(&self) -> String {
        self.test.to_string().trim_end_matches('=').to_owned()
    }
}

impl<'a> Wishes<'a> {
    /// `describe` does not print affinity, so for such a pod its workload's manifest has to tell.
    pub fn of(case: &'a Case, pod: Object<'a>) -> Wishes<'a> {
        let (spec, workload) = (pod.get("spec"), || case.manifest_of(&pod.workload()));
        let template =
            || Some(workload().filter(|_| pod.detail() < Detail::Whole)?.get("spec.template.spec").get(TERMS));
        let terms = Some(spec.get(TERMS)).filter(|terms| terms.exists()).or_else(template);
        Wishes { selector: spec.key("nodeSelector"), terms: terms.unwrap_or(spec.get(TERMS)) }
    }

    /// The ways to fit. A node must pass all the tests of one.
    pub fn alternatives(self) -> Vec<Vec<Wish>> {
        let wishes = |selector: Selector, is_of_fields, is_affinity| {
            selector.into_terms().map(move |(key, test)| Wish { test, is_of_fields, is_affinity, key })
        };
        let labels = || wishes(Selector::of(self.selector), false, false);
        let with_term = |term: Value| {
            let [of_labels, of_fields] =
                ["matchExpressions", "matchFields"].map(|it| Selector::of_expressions(term.key(it)));
            labels().chain(wishes(of_labels, false, true)).chain(wishes(of_fields, true, true)).collect_vec()
        };
        let alternatives = self.terms.items().map(with_term).collect_vec();
        if alternatives.is_empty() { vec![labels().collect()] } else { alternatives }
    }

    pub fn told(self) -> Vec<String> {
        self.alternatives().iter().flatten().map(Wish::told).unique().collect()
    }

    /// The tests that no node passes, or else those that no node passes together.
    pub fn unmet(self, nodes: &[Object]) -> Vec<Wish> {
        let of_alternative = |wishes: Vec<Wish>| {
            let passing = |wish: &Wish| nodes.iter().filter(|node| wish.fits(**node)).count();
            let (hopeless, others): (Vec<_>, Vec<_>) = wishes.into_iter().partition(|wish| passing(wish) == 0);
            let narrowing = others.into_iter().filter(|wish| passing(wish) < nodes.len());
            if hopeless.is_empty() { narrowing.collect() } else { hopeless }
        };
        self.alternatives().into_iter().map(of_alternative).min_by_key(Vec::len).unwrap_or_default()
    }
}
