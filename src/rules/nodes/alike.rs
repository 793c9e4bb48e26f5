//! Folds the findings of nodes that fail alike and together into one about their pool, and makes history of
//! those that fell in an install or update.

use crate::rules::prelude::*;

/// Two nodes can fail alike by chance.
const FEWEST_NODES: usize = 3;
const TOGETHER: Span = Span::minutes(10);
const NODES_IN_TIMELINE: usize = 4;

/// `states` ends the title "5 worker nodes …", while it lasts and once it is over.
pub fn fold(case: &Case, findings: Vec<Finding>, states: [&str; 2]) -> Vec<Finding> {
    let (of_nodes, mut folded): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| finding.subject.kind == "Node");
    let alike = group_by(of_nodes, |finding| {
        let pool = case.object(kind::NODE, "", &finding.subject.name).map_or("worker", Node::pool_or_role);
        (pool, finding.status, finding.severity, finding.reason.clone())
    });
    for ((pool, status, ..), mut findings) in alike {
        let start = |finding: &Finding| finding.start().unwrap_or(case.now());
        findings.sort_by_key(start);
        for together in episodes(&findings, TOGETHER, start) {
            let nodes = together.iter().map(|finding| finding.subject.name.as_str()).unique().collect_vec();
            match together {
                [first, others @ ..] if nodes.len() >= FEWEST_NODES => {
                    let state = states[usize::from(status == Status::Resolved)];
                    let mut all = joined(first, others);
                    all.subject = pool::reference(pool);
                    all.episode = format!("{} {}", first.reason, episode_name(start(first)));
                    all.title = format!("{} {pool} nodes {state}: {}", nodes.len(), first.reason);
                    all.summary = format!(
                        "Nodes {} {state} for the same reason, so look for what they share. {}",
                        list(&nodes, 3),
                        first.summary
                    );
                    if let Some(zone) = own_zone(case, &nodes) {
                        all.say(format!("They are all in zone {zone}, and no node of another zone is among them."));
                    }
                    folded.push(all);
                }
                few => folded.extend_from_slice(few),
            }
        }
    }
    folded.into_iter().map(|finding| finding.excused(case)).collect()
}

/// The zone that all these nodes are in, if the cluster has others.
fn own_zone<'a>(case: &'a Case, names: &[&str]) -> Option<&'a str> {
    let zone = |node: Object<'a>| node.label("topology.kubernetes.io/zone").str();
    let own = names.iter().filter_map(|name| case.object(kind::NODE, "", name)).map(zone).all_equal_value().ok()?;
    given(own).filter(|_| case.objects(kind::NODE).into_iter().any(|node| zone(node) != own))
}

fn joined(first: &Finding, others: &[Finding]) -> Finding {
    let mut all = first.clone();
    all.affected.push(first.subject.clone());
    all.ended = first.end();
    for (number, other) in (1..).zip(others) {
        all.absorb(other);
        all.ended = all.ended.max(other.end());
        if number < NODES_IN_TIMELINE {
            all.steps.extend_from_slice(&other.steps);
        }
    }
    all
}
