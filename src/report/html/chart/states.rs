//! States over time. An object knows only its conditions' last change, so the earlier ones come from Events and logs.

use std::collections::BTreeMap;

use super::{Draft, Drafts, events_from};
use crate::case::{Case, Object, Place, kind};
use crate::cluster::ailment::{Ailment, ailments_of};
use crate::cluster::readiness;
use crate::cluster::update::Update;
use crate::layout::source;
use crate::report::html::exhibits::Tone;
use crate::time::{Span, Time};

/// An Event or a log line follows the change that it tells of by less than this.
const TOLD_WITHIN: Span = Span::seconds(5);

struct Change<'a> {
    at: Time,
    status: &'a str,
    text: &'a str,
    place: Place,
}

/// By object and condition.
type Changes<'a> = BTreeMap<(&'a str, &'a str), Vec<Change<'a>>>;

/// Adds the conditions as they stood at the gather, and draws a bar for each spell of an ailment.
fn spells<'a>(case: &Case, objects: &[Object<'a>], mut changes: Changes<'a>, ailments: &[Ailment]) -> Drafts<'a> {
    let mut drafts = Drafts::default();
    for (object, condition) in objects.iter().flat_map(|object| object.conditions().map(move |found| (object, found))) {
        let ailment = ailments.iter().find(|(name, ..)| *name == condition.name);
        let Some((at, _)) = condition.since.zip(ailment) else { continue };
        // Even if nothing tells when a spell began, this is when it ended.
        if let ("Available" | "Ready", "True") = (condition.name, condition.status) {
            drafts.add(
                object.name(),
                [Draft::new(at, Tone::Good, condition.name, "from here to the gather", condition.place())],
            );
        }
        let known = changes.entry((object.name(), condition.name)).or_default();
        // The object has the last word.
        known.retain(|change| change.at < at - TOLD_WITHIN || (change.at < at && change.status != condition.status));
        known.push(Change { at, status: condition.status, text: condition.message, place: condition.place() });
    }
    for ((object, condition), mut changes) in changes {
        changes.sort_by_key(|change| change.at);
        let ailment =
            |change: &Change| ailments.iter().find(|(name, status, ..)| (*name, *status) == (condition, change.status));
        changes.dedup_by_key(|change| ailment(change).is_some());
        let ends = changes.iter().skip(1).map(|next| next.at).chain([case.now()]);
        let bars = changes.iter().zip(ends).filter_map(|(change, end)| {
            let &(_, _, label, tone) = ailment(change)?;
            Some(Draft::new(change.at, tone.into(), label, change.text, change.place).until(end))
        });
        drafts.add(object, bars);
    }
    drafts
}

pub fn operators(case: &Case) -> Drafts<'_> {
    let change =
        regex::regex!(r#"(?:changed: |,)([A-Za-z]+) (?:changed from [A-Za-z]+|set) to ([A-Za-z]+) \("([^"]*)"#);
    let mut changes = Changes::new();
    for event in case.events_with("OperatorStatusChanged") {
        let about = event.text().strip_prefix("Status for clusteroperator/").and_then(|rest| rest.split(' ').next());
        let Some((operator, (first, last))) = about.zip(event.span()) else { continue };
        for (_, [condition, status, text]) in change.captures_iter(event.text()).map(|found| found.extract()) {
            let told = [first, last].map(|at| Change { at, status, text, place: event.place });
            changes.entry((operator, condition)).or_default().extend(told);
        }
    }
    let mut drafts = spells(case, &case.objects(kind::CLUSTER_OPERATOR), changes, ailments_of("ClusterOperator"));
    let covered = events_from(case).map(|from| (from, case.now()));
    drafts.covered = drafts.lanes.keys().map(|lane| (*lane, Vec::from_iter(covered))).collect();
    drafts
}

pub fn nodes(case: &Case) -> Drafts<'_> {
    let about_nodes = |reason| case.events_with(reason).into_iter().filter(|event| &*event.object_kind == "Node");
    let mut changes = Changes::new();
    for seen in readiness::changes(case) {
        let (node, is_up) = seen.about;
        let change =
            Change { at: seen.at, status: if is_up { "True" } else { "False" }, text: seen.error, place: seen.place };
        changes.entry((case.node_named(node), "Ready")).or_default().push(change);
    }
    let nodes = case.objects(kind::NODE);
    // Without its object, nothing says when a node's last spell ended: it may simply have been removed.
    changes.retain(|(node, _), _| nodes.is_empty() || case.object(kind::NODE, "", node).is_some());
    let mut drafts = spells(case, &nodes, changes, ailments_of("Node"));
    for (reason, tone, label) in [
        ("Rebooted", Tone::Warn, "Rebooted"),
        ("NodeNotSchedulable", Tone::Busy, "Cordoned"),
        ("NodeSchedulable", Tone::Good, "Uncordoned"),
    ] {
        for event in about_nodes(reason) {
            drafts.add(
                &event.fields().object_name,
                event.last.map(|at| Draft::new(at, tone, label, event.text(), event.place)),
            );
        }
    }
    for node in nodes {
        drafts.add(node.name(), node.created().map(|at| Draft::new(at, Tone::Note, "Joined", "", node.place())));
    }
    drafts.covered = drafts.lanes.keys().map(|lane| (*lane, Vec::new())).collect();
    for log in case.covered(source::KUBELET) {
        drafts.covered.entry(&log.node).or_default().push((log.from, log.to));
    }
    drafts
}

/// Installs and upgrades, and the pools that roll them out to the nodes.
pub fn versions(case: &Case) -> Drafts<'_> {
    let mut drafts = Drafts::default();
    for update in Update::history(case) {
        let tone = if update.state == "Completed" { Tone::Good } else { Tone::Busy };
        let draft = Draft::new(update.started, tone, update.target, update.state, update.cite("version"));
        drafts.add("cluster version", [draft.until(update.completed.unwrap_or(case.now()))]);
    }
    let pools =
        spells(case, &case.objects(kind::MACHINE_CONFIG_POOL), Changes::new(), ailments_of("MachineConfigPool"));
    for (pool, spells) in pools.lanes {
        let named = |spell: Draft<'_>| format!("Pool {pool}: {}", spell.text);
        drafts.add(
            "machine config pools",
            spells.into_iter().map(|spell| Draft { text: named(spell.clone()).into(), ..spell }),
        );
    }
    drafts
}
