//! When each node was not ready, from its condition, Events, logs and what the operators say of it.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::case::{Case, Object, ObjectRef, Place, kind};
use crate::evidence::Sighting;
use crate::time::{Span, Time};

/// The kubelet, the controller manager and the condition date one change a few seconds apart.
const SAME_CHANGE: Span = Span::seconds(2);

#[derive(Clone)]
pub struct Outage<'a> {
    pub down: Sighting<'a>,
    /// None while it lasts.
    pub up: Option<Sighting<'a>>,
    /// The Ready condition's message, if anything kept it.
    pub why: String,
}

#[derive(Default)]
pub struct Readiness<'a> {
    pub node: Option<Object<'a>>,
    /// The operators that call the node not ready, and where.
    pub named_by: Vec<(ObjectRef, Place)>,
    downs: Vec<(Sighting<'a>, String)>,
    ups: Vec<Sighting<'a>>,
}

pub fn of_all(case: &Case) -> BTreeMap<String, Readiness<'_>> {
    let mut nodes = BTreeMap::<String, Readiness>::new();
    for node in case.objects(kind::NODE) {
        nodes.entry(node.name().to_owned()).or_default().node = Some(node);
    }
    for seen in changes(case) {
        let (node, is_up) = seen.about;
        let readiness = nodes.entry(node.to_owned()).or_default();
        if is_up {
            readiness.ups.push(seen.about(()))
        } else {
            readiness.downs.push((seen.about(()), seen.error.to_owned()))
        }
    }
    note_operators(case, &mut nodes);
    nodes
}

/// Each time that a log or an Event tells of a change: of which node, and whether it became ready.
pub fn changes(case: &Case) -> Vec<Sighting<'_, (&str, bool)>> {
    let mut changes = Vec::new();
    for (signature, reason, is_up) in [("node-went-down", "NodeNotReady", false), ("node-came-up", "NodeReady", true)] {
        let logged = case.signals(signature).into_iter().map(|signal| {
            let node = Some(signal.get("node")).filter(|node| !node.is_empty()).unwrap_or(signal.writer_node());
            (node, Sighting::of_signal(signal), signal.get("why"))
        });
        // Pods get a NodeNotReady Event too.
        let events = case.events_with(reason).into_iter().filter(|event| &*event.object_kind == "Node");
        let recorded =
            events.flat_map(|event| Sighting::ends_of(event).map(move |seen| (&*event.fields().object_name, seen, "")));
        let named = logged.chain(recorded).filter(|(node, ..)| !node.is_empty());
        changes.extend(named.map(|(node, seen, error)| Sighting { count: 1, error, ..seen }.about((node, is_up))));
    }
    changes
}

fn note_operators<'a>(case: &'a Case, nodes: &mut BTreeMap<String, Readiness<'a>>) {
    for operator in case.objects(kind::CLUSTER_OPERATOR) {
        let Some(degraded) = operator.when_true("Degraded") else { continue };
        for named in super::operator::unready_nodes_in(case, degraded.message) {
            let Some(since) = Time::parse(&format!("{}T{}Z", named.get("date"), named.get("clock"))) else { continue };
            let readiness = nodes.entry(named.get("node").to_owned()).or_default();
            readiness.named_by.push((operator.reference(), degraded.place()));
            readiness.downs.push((Sighting::of_object(since, degraded.place()), named.get("why").to_owned()));
        }
    }
}

impl<'a> Readiness<'a> {
    pub fn has_been_down(&self) -> bool {
        !self.downs.is_empty()
    }

    pub fn has_been_up(&self) -> bool {
        !self.ups.is_empty()
    }

    /// In order of time. The Node's own condition has the last word on the present.
    pub fn outages(&self, now: Time) -> Vec<Outage<'a>> {
        let ready = self.node.and_then(|node| node.condition("Ready"));
        let stated = ready.map(|ready| (ready, Sighting::of_object(ready.since.unwrap_or(now), ready.place())));
        let is_past = |seen: &Sighting| stated.is_none_or(|(_, stated)| seen.at < stated.at + SAME_CHANGE);
        let downs = self.downs.iter().map(|(seen, why)| (*seen, Some(why.as_str())));
        let changes = downs.chain(self.ups.iter().map(|seen| (*seen, None))).filter(|(seen, _)| is_past(seen));
        let mut outages = Vec::<Outage>::new();
        for (seen, why) in changes.sorted_by_key(|(seen, why)| (seen.at, why.is_none(), seen.place)) {
            match (outages.last_mut().filter(|last| last.up.is_none()), why) {
                (Some(open), None) => open.up = Some(seen),
                (Some(open), Some(why)) if open.why.is_empty() => open.why = why.to_owned(),
                (None, Some(why)) => outages.push(Outage { down: seen, up: None, why: why.to_owned() }),
                _ => {}
            }
        }
        let Some((ready, stated)) = stated else { return outages };
        let open = outages.pop_if(|last| last.up.is_none());
        outages.extend(match open {
            _ if !ready.is_true() => Some(Outage { down: stated, up: None, why: ready.message.to_owned() }),
            open => open.map(|open| Outage { up: Some(stated), ..open }),
        });
        outages
    }
}
