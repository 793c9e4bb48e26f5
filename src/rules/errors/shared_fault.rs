use super::repeated::gist;
use super::shared_error;
use super::shortage::{self, Shortage};
use crate::rules::prelude::*;

pub const RULE: Net = Net {
    name: "shared-fault",
    summary: "Unrelated workloads fail on one thing: a node that has run out of something, a server, or one error.",
    explanation: "\
Joins victims that have nothing else in common, and puts their own findings beneath it.

A node is at fault if two workloads on it, or its kubelet or runtime for 3 minutes, are refused space, writes, files, \
memory or processes. It reads any log, Events and pods' statuses for that. An error about a claim's volume, and a \
container's own read-only root, do not count. Three or more such nodes are one finding.

A server is at fault if the last words of two workloads give the same known error about it. If they all run on one \
node and get no answer, that node is. Three workloads that end with the same error of any other kind are one finding \
too. The rule is quiet where one finding already has all the victims.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { #[tables("known-error")] SameError: "they end with the same error" }

/// Two nodes can fail alike by chance.
const FEWEST_NODES: usize = 3;

fn check(case: &Case, broken: &Broken) -> Vec<Finding> {
    let mut shortages = shortage::all(case);
    shortages.retain(|it| !it.node.is_empty() && it.claim.is_none() && !it.may_be_meant() && it.matters(case));
    let is_at_fault = |on_node: &Vec<&Shortage>| {
        on_node.iter().filter_map(|it| it.workload(case)).unique().count() >= 2
            || on_node.iter().any(|it| it.is_of_host && it.is_lasting())
    };
    let mut findings = Vec::new();
    for alike in group_by(&shortages, |it| it.word()).into_values() {
        let nodes = group_by(alike, |it| it.node).into_values().filter(is_at_fault).collect_vec();
        let together = if nodes.len() >= FEWEST_NODES { vec![nodes.concat()] } else { nodes };
        findings.extend(together.iter().filter_map(|shortages| of_nodes(case, shortages)));
    }
    let joined: HashSet<ObjectRef> = findings.iter().flat_map(|it| &it.affected).cloned().collect();
    findings.extend(shared_error::findings(case, broken, &joined));
    findings
}

fn of_nodes(case: &Case, shortages: &[&Shortage]) -> Option<Finding> {
    let lead = *shortages.iter().max_by_key(|it| (it.is_of_host, it.seen.count))?;
    let names: BTreeSet<&str> = shortages.iter().map(|it| it.node).collect();
    let nodes = names.iter().map(|name| ObjectRef::node(name)).collect_vec();
    let (subject, on) = match nodes.len() {
        1 => (ObjectRef::node(lead.node), format!("node {}", lead.node)),
        many => {
            let pool = case.object(kind::NODE, "", lead.node).map_or("worker", Node::pool_or_role);
            (pool::reference(pool), count(many, "node"))
        }
    };
    let workloads: BTreeSet<_> = shortages.iter().filter_map(|it| it.workload(case)).collect();
    let who = match workloads.len() {
        0 if lead.seen.source == source::RUNTIME => "The container runtime fails".to_owned(),
        0 => "The kubelet fails".to_owned(),
        1 => "Pods fail".to_owned(),
        many => format!("{many} workloads fail"),
    };
    let mut finding =
        Finding::new(RULE.name, subject, format!("{who} on {on}: {}", lead.known.get("cause")), lead.seen.place);
    finding.because(Reason::read(&lead.known)?);
    finding.status = shortages.iter().map(|it| it.status).max()?;
    (finding.began, finding.episode) = (shortages.iter().map(|it| it.seen.at).min(), lead.word().to_owned());
    finding.say(format!(
        "Since {}, the error on {on} has been \"{}\".",
        when(case, finding.began?),
        gist(&lead.message)
    ));
    if !workloads.is_empty() {
        finding.say(format!("It hits {}.", list(workloads.iter().map(ObjectRef::told), TOLD)));
    }
    finding.rule_out(match lead.is_of_host {
        true => "No container is at fault: the node's own programs meet the error.",
        false => "The workloads have only the node in common, though one of them may be what uses it up.",
    });
    finding.tell(shortages.iter().unique_by(|it| &it.pod).take(TOLD).filter_map(|it| it.step()));
    finding.affected = shortages.iter().filter_map(|it| it.pod.clone()).collect();
    finding.accuse(nodes.clone());
    finding.breaks(Need::Unhindered, finding.affected.clone().into_iter().chain(nodes.clone()));
    if shortages.iter().any(|it| it.is_of_host) {
        finding.breaks(Need::Runtime, nodes.clone());
    }
    let lacked = match lead.word() {
        "no-space" => Some(Need::Disk),
        "no-memory" => Some(Need::Memory),
        _ => None,
    };
    lacked.into_iter().for_each(|need| finding.breaks(need, nodes.clone()));
    let needs = lacked.into_iter().chain([Need::Unhindered]).collect_vec();
    nodes.into_iter().for_each(|node| finding.needed(&needs, node, case.now()));
    finding.advise(format!("{}.", lead.known.get("advice")));
    finding.advise(format!("See what else happened there: {}", command("timeline", &ObjectRef::node(lead.node))));
    finding.advise("Do not restart the workloads one by one: each meets the same error again.");
    Some(finding)
}
