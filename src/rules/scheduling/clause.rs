//! The scheduler's message, `0/6 nodes are available: 3 Insufficient cpu, 3 node(s) had …`, taken apart.

use std::cmp::Reverse;

use regex::Regex;
use regex::regex;

/// Why some nodes were turned down. The sort that matters most comes first: a node that lacks room would otherwise have
/// taken the pod, while affinity and selectors turn nodes down by design.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Objection<'a> {
    NoNodes,
    /// With the claim's name.
    NoClaim(&'a str),
    Claim,
    /// Another pod uses its ReadWriteOncePod claim.
    ClaimInUse,
    /// `cpu`, `memory`, `pods`, or an extended resource.
    Lacks(&'a str),
    NoVolume,
    VolumeLimit,
    Volume,
    Ports,
    SpreadLabel,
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
    pub reason: Objection<'a>,
    pub text: &'a str,
}

impl Objection<'_> {
    /// Whether nodes are turned down like this on purpose, in any cluster.
    pub fn is_by_design(self) -> bool {
        self >= Objection::Taint("", "")
    }
}

impl Clause<'_> {
    /// How many nodes it is about. One without a number is about the pod, and so about all.
    pub fn nodes(self) -> usize {
        self.text.split(' ').next().and_then(|number| number.parse().ok()).unwrap_or(usize::MAX)
    }
}

fn preamble() -> &'static Regex {
    regex!(r"^0/([0-9]+) nodes are available:? ?")
}

/// How many nodes the scheduler looked at.
pub fn nodes_considered(message: &str) -> Option<usize> {
    preamble().captures(message)?.get(1)?.as_str().parse().ok()
}

/// The clauses of the first tally, with the largest obstacle first, and last those that are by design.
pub fn clauses(message: &str) -> Vec<Clause<'_>> {
    let tally = preamble().splitn(message, 2).last().unwrap_or_default();
    let tally = tally.split(". ").next().unwrap_or_default().split(" preemption: ").next().unwrap_or_default();
    // Reasons can hold commas, but a new one starts with its count.
    let next = regex!(", [0-9]+ ");
    let starts = [0].into_iter().chain(next.find_iter(tally).map(|next| next.start()));
    let ends = next.find_iter(tally).map(|next| next.start()).chain([tally.len()]);
    let texts =
        starts.zip(ends).filter_map(|(start, end)| tally.get(start..end)).map(|it| it.trim_matches([',', ' ', '.']));
    let mut clauses: Vec<_> = texts.map(|text| Clause { reason: reason(text), text }).collect();
    clauses.sort_by_key(|clause| (clause.reason.is_by_design(), Reverse(clause.nodes()), *clause));
    clauses
}

fn reason(text: &str) -> Objection<'_> {
    const SIGNS: [(&str, Objection); 21] = [
        ("no nodes available", Objection::NoNodes),
        ("ReadWriteOncePod", Objection::ClaimInUse),
        ("available persistent volumes to bind", Objection::NoVolume),
        ("max volume count", Objection::VolumeLimit),
        ("missing required label", Objection::SpreadLabel),
        ("PersistentVolumeClaim", Objection::Claim),
        ("persistentvolumeclaim ", Objection::Claim),
        ("Too many pods", Objection::Lacks("pods")),
        ("volume", Objection::Volume),
        ("PersistentVolume", Objection::Volume),
        ("free storage", Objection::Volume),
        ("free ports", Objection::Ports),
        ("topology spread", Objection::Spread),
        ("pod affinity rules", Objection::Affinity),
        ("anti-affinity", Objection::AntiAffinity),
        ("had taint", Objection::Taint("", "")),
        ("untolerated taint", Objection::Taint("", "")),
        ("were unschedulable", Objection::Cordon),
        ("node selector", Objection::Selector),
        ("node affinity", Objection::Selector),
        ("NodeAffinity", Objection::Selector),
    ];
    if let Some((_, [key, value])) = regex!(r"\{([^:{} ]+): ?([^{}]*)\}").captures(text).map(|found| found.extract()) {
        return if key == crate::cluster::taint::CORDON { Objection::Cordon } else { Objection::Taint(key, value) };
    }
    if let Some((_, [name])) =
        regex!(r#"persistentvolumeclaim "([^"]+)" not found"#).captures(text).map(|it| it.extract())
    {
        return Objection::NoClaim(name);
    }
    match text.split_once("Insufficient ") {
        Some((_, resource)) => Objection::Lacks(resource),
        None => SIGNS.iter().find(|(sign, _)| text.contains(sign)).map_or(Objection::Other, |(_, reason)| *reason),
    }
}

#[cfg(test)]
mod tests {
    use super::Objection::{self, *};

    #[test]
    fn every_era_of_message_gives_its_reasons_in_order_of_weight() {
        let cases: [(&str, &[Objection]); 7] = [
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
