//! The scheduler's message, `0/6 nodes are available: 3 Insufficient cpu, 3 node(s) had …`, taken apart.

use std::sync::LazyLock;

use regex::Regex;

/// Why some nodes were turned down. The sort that matters most comes first: a node that lacks room would otherwise have
/// taken the pod, while affinity and selectors turn nodes down by design.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason<'a> {
    NoNodes,
    Claim,
    /// `cpu`, `memory`, `pods`, or an extended resource.
    Lacks(&'a str),
    Volume,
    Ports,
    Spread,
    Affinity,
    AntiAffinity,
    Other,
    /// Its key and value, which are empty where the scheduler does not name it.
    Taint(&'a str, &'a str),
    Cordon,
    Selector,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Clause<'a> {
    pub reason: Reason<'a>,
    pub text: &'a str,
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static TALLY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^0/([0-9]+) nodes are available:? ?"));
/// Reasons can hold commas, but a new one starts with its count.
static NEXT: LazyLock<Regex> = LazyLock::new(|| pattern(", [0-9]+ "));
static TAINT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{([^:{} ]+): ?([^{}]*)\}"));

/// How many nodes the scheduler looked at.
pub fn nodes_considered(message: &str) -> Option<usize> {
    TALLY.captures(message)?.get(1)?.as_str().parse().ok()
}

/// The clauses of the first tally, with the one that matters most first.
pub fn clauses(message: &str) -> Vec<Clause<'_>> {
    let tally = TALLY.splitn(message, 2).last().unwrap_or_default();
    let tally = tally.split(". ").next().unwrap_or_default().split(" preemption: ").next().unwrap_or_default();
    let starts = [0].into_iter().chain(NEXT.find_iter(tally).map(|next| next.start()));
    let ends = NEXT.find_iter(tally).map(|next| next.start()).chain([tally.len()]);
    let texts =
        starts.zip(ends).filter_map(|(start, end)| tally.get(start..end)).map(|it| it.trim_matches([',', ' ', '.']));
    let mut clauses: Vec<_> = texts.map(|text| Clause { reason: reason(text), text }).collect();
    clauses.sort();
    clauses
}

fn reason(text: &str) -> Reason<'_> {
    const SIGNS: [(&str, Reason); 17] = [
        ("no nodes available", Reason::NoNodes),
        ("PersistentVolumeClaim", Reason::Claim),
        ("persistentvolumeclaim ", Reason::Claim),
        ("Too many pods", Reason::Lacks("pods")),
        ("volume", Reason::Volume),
        ("PersistentVolume", Reason::Volume),
        ("free storage", Reason::Volume),
        ("free ports", Reason::Ports),
        ("topology spread", Reason::Spread),
        ("pod affinity rules", Reason::Affinity),
        ("anti-affinity", Reason::AntiAffinity),
        ("had taint", Reason::Taint("", "")),
        ("untolerated taint", Reason::Taint("", "")),
        ("were unschedulable", Reason::Cordon),
        ("node selector", Reason::Selector),
        ("node affinity", Reason::Selector),
        ("NodeAffinity", Reason::Selector),
    ];
    if let Some((_, [key, value])) = TAINT.captures(text).map(|found| found.extract()) {
        return if key == super::taint::CORDON { Reason::Cordon } else { Reason::Taint(key, value) };
    }
    match text.split_once("Insufficient ") {
        Some((_, resource)) => Reason::Lacks(resource),
        None => SIGNS.iter().find(|(sign, _)| text.contains(sign)).map_or(Reason::Other, |(_, reason)| *reason),
    }
}

#[cfg(test)]
mod tests {
    use super::Reason::{self, *};

    #[test]
    fn every_era_of_message_gives_its_reasons_in_order_of_weight() {
        let cases: [(&str, &[Reason]); 7] = [
            (
                "0/4 nodes are available: 3 node(s) had taints that the pod didn't tolerate, 1 Insufficient pods.",
                &[Lacks("pods"), Taint("", "")],
            ),
            (
                "0/4 nodes are available: 2 node(s) had taint {a.io/b: c}, that the pod didn't tolerate, 2 node(s) were unschedulable.",
                &[Taint("a.io/b", "c"), Cordon],
            ),
            (
                "0/9 nodes are available: 5 node(s) had untolerated taint {gpu: }, 4 Insufficient a.io/gpu. preemption: 0/9 nodes are available: 4 Too many pods.",
                &[Lacks("a.io/gpu"), Taint("gpu", "")],
            ),
            (
                "0/2 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 1 node(s) had untolerated taint(s). no new claims to deallocate, preemption: not eligible",
                &[Taint("", ""), Selector],
            ),
            (
                "0/5 nodes are available: pod has unbound immediate PersistentVolumeClaims. preemption: 0/5 nodes",
                &[Claim],
            ),
            (
                "0/2 nodes are available: 1 node(s) had volume node affinity conflict, 1 node(s) didn't match pod affinity/anti-affinity.",
                &[Volume, AntiAffinity],
            ),
            ("no nodes available to schedule pods", &[NoNodes]),
        ];
        for (message, reasons) in cases {
            assert_eq!(super::clauses(message).iter().map(|clause| clause.reason).collect::<Vec<_>>(), reasons);
        }
    }
}
