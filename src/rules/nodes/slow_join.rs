//! The part of `node-not-ready` that is about nodes which had never been ready before.

use super::not_ready::{RULE, Why};
use crate::cluster::readiness::Readiness;
use crate::rules::prelude::*;

const SLOW_JOIN: Span = Span::minutes(2);
const NODES_TOLD: usize = 8;

/// The nodes that were slow to become ready for the first time during the install, as one piece of history.
pub fn history<'a>(nodes: impl Iterator<Item = &'a Readiness<'a>>, maintenance: &Maintenance) -> Option<Finding> {
    let joins = nodes.filter(|readiness| !readiness.has_been_down()).filter_map(|readiness| {
        let node = readiness.node?;
        let ready = node.when_true("Ready")?;
        let (created, since) = (node.created()?, ready.since?);
        let is_slow = since - created > SLOW_JOIN && maintenance.at(since).is_some_and(|work| work.is_install);
        is_slow.then_some((since, since - created, node, ready))
    });
    let joins = joins.sorted_by_key(|(since, ..)| *since).collect_vec();
    let &(_, longest, slowest, ready) = joins.iter().max_by_key(|(_, took, ..)| *took)?;
    let subject = match joins.len() {
        1 => slowest.reference(),
        _ => ObjectRef::global(kind::MACHINE_CONFIG_POOL.name, slowest.pool_or_role()),
    };
    let nodes = count(joins.len(), "node");
    let title = match joins.len() {
        1 => format!("Node {} took {longest} to become ready, during the install", slowest.name()),
        _ => format!("{nodes} took up to {longest} to become ready, during the install"),
    };
    let mut finding = Finding::new(RULE.name, subject, title, ready.place());
    (finding.severity, finding.status) = (Severity::Info, Status::Resolved);
    finding.episode = "install".to_owned();
    finding.because(Why::Joining);
    finding.say(format!("{nodes} registered during the install and took over two minutes to become ready."));
    finding.say("A new node waits for its network plugin, so this is no fault, and none has gone down since.");
    for (number, &(since, took, node, ready)) in joins.iter().enumerate() {
        finding.affected.push(node.reference());
        let text = format!("Node {} is ready, {took} after it registered", node.name());
        finding.tell((number < NODES_TOLD).then(|| Step::of_object("node-ready", since, text, ready.place())));
    }
    finding.advise("Nothing needs doing, unless the ticket is about a slow install.");
    Some(finding)
}
