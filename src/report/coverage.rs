//! Where the evidence stops, and what to ask the customer for.

use itertools::Itertools;

use super::dated;
use super::model::{Coverage, CoveredSource, Damaged, MissingSource};
use crate::case::{Case, Object, UNRECOGNISED, kind};
use crate::layout::source;
use crate::wording::{list, shell_word};

const MUST_GATHER: &str = "oc adm must-gather";
/// Past this, a command asks for every node.
const MOST_NODES_NAMED: usize = 12;

pub fn describe(case: &Case) -> Coverage {
    let sources = case.coverage().iter().map(|covered| CoveredSource {
        source: covered.source.clone(),
        node: Some(covered.node.clone()).filter(|node| !node.is_empty()),
        from: dated(case, covered.from),
        to: dated(case, covered.to),
    });
    Coverage { sources: sources.collect(), missing: missing(case), damaged: damaged(case), collect: Vec::new() }
}

fn missing(case: &Case) -> Vec<MissingSource> {
    let mut missing = Vec::new();
    let mut note = |source: &str, matters_for: &str, collect_with: &str| {
        missing.push(MissingSource {
            source: source.to_owned(),
            matters_for: matters_for.to_owned(),
            collect_with: collect_with.to_owned(),
        });
    };
    if case.kinds().next().is_none() {
        note(source::OBJECTS, "the state of nodes, operators and pods", MUST_GATHER);
    }
    for (log, matters_for) in [
        (source::CONTROLLER_MANAGER, "namespace deletion, garbage collection and evictions"),
        (source::API_SERVER, "outages, webhooks and certificates"),
        (source::ETCD, "slow disks and elections"),
    ] {
        if !case.has(log) {
            note(log, matters_for, &format!("oc adm inspect ns/openshift-{log}"));
        }
    }
    let nodes = case.unparsed_objects(kind::NODE);
    let covered: std::collections::HashSet<&str> =
        case.covered(source::KUBELET).map(|covered| covered.node.as_str()).collect();
    // `oc adm node-logs` goes through the node's kubelet.
    let is_silent = |node: &Object| node.condition("Ready").is_some_and(|ready| ready.status == "Unknown");
    let (silent, reachable): (Vec<Object>, Vec<Object>) =
        nodes.into_iter().filter(|node| !covered.contains(node.name())).partition(is_silent);
    let names = |nodes: &[Object]| list(nodes.iter().map(|node| node.name().to_owned()), 3);
    if covered.is_empty() && (silent.is_empty() || !reachable.is_empty()) {
        note(
            source::KUBELET,
            "why pods were slow to start or stop, and why nodes were not ready",
            "oc adm node-logs --role=worker -u kubelet -u crio",
        );
    } else if !reachable.is_empty() {
        let each = || reachable.iter().map(|node| shell_word(node.name())).join(" ");
        let nodes = if reachable.len() > MOST_NODES_NAMED { "-l kubernetes.io/hostname".to_owned() } else { each() };
        let collect = format!("oc adm node-logs {nodes} -u kubelet -u crio");
        note(source::KUBELET, &format!("what happened on {}", names(&reachable)), &collect);
    }
    if let Some(first) = silent.first() {
        let collect = format!("ssh core@{} sudo journalctl --utc -u kubelet -u crio", shell_word(first.name()));
        note(source::KUBELET, &format!("why {} fell silent", names(&silent)), &collect);
    }
    let unread = case.files().filter(|(_, member)| member.origin.source == source::UNREAD && !case.clock.is_stated);
    let unread: Vec<&str> = unread.map(|(_, member)| &*member.path).collect();
    if !unread.is_empty() {
        let matters_for = format!("the objects in {}, whose form cannot be read", list(&unread, 3));
        note("the YAML of some objects", &matters_for, "oc get KIND -o yaml");
    }
    if !case.has(source::AUDIT) {
        note(
            source::AUDIT,
            "who changed or deleted an object, and exactly when",
            "oc adm must-gather -- /usr/bin/gather_audit_logs",
        );
    }
    missing
}

/// Each damaged file once.
pub fn damaged(case: &Case) -> Vec<Damaged> {
    let mut damaged: Vec<Damaged> = Vec::new();
    for (number, index) in case.indexes().iter().enumerate() {
        damaged.extend(case.damage(number).iter().map(|damage| Damaged {
            input: index.input.clone(),
            path: if damage.path.is_empty() { &index.input } else { &damage.path }.clone(),
            problem: damage.problem.clone(),
        }));
    }
    let unrecognised = case.unusable_inputs().filter(|index| index.catalog.damage.is_empty());
    damaged.extend(unrecognised.map(|index| Damaged {
        input: index.input.clone(),
        path: index.input.clone(),
        problem: UNRECOGNISED.to_owned(),
    }));
    damaged
}
