//! Joins evictions and waiting pods to the taint behind them, which no log line names.

use super::clause::{self, Objection};
use super::eviction::{self, Eviction};
use super::placement::Placements;
use super::waiting::{self, Waiting};
use super::{PodName, family};
use crate::cluster::taint::{NO_EXECUTE, Taint, is_built_in, is_control_plane};
use crate::rules::prelude::*;

/// Evictions further apart than this have nothing to do with each other, unless the same taint still stands.
const WAVE: Span = Span::minutes(15);
/// The controller evicts a little before the write that added the taint is stamped, and objects round to seconds.
const SLACK: Span = Span::seconds(30);
/// A replacement appears when the evicted pod has stopped, or at once.
const REPLACED_WITHIN: Span = Span::minutes(10);

/// How long pods tolerate a node's failure by default.
const TOLERATED_FOR: Span = Span::minutes(5);

/// One NoExecute taint and its victims.
#[derive(Default)]
pub struct Incident<'a> {
    /// Empty if nothing names it.
    pub key: &'a str,
    pub value: &'a str,
    /// Where it still stands at the gather.
    pub standing: Vec<Taint<'a>>,
    pub evictions: Vec<Eviction<'a>>,
    /// The controller's lines about the failed nodes that got it.
    pub node_failures: Vec<Signal<'a>>,
    /// A tolerated taint that kept the evictions from being called off when their node recovered.
    pub bystander: Option<Taint<'a>>,
    /// Indexes of the waiting pods that it keeps from a node.
    pub blocked: Vec<usize>,
}

impl<'a> Incident<'a> {
    pub fn nodes(&self) -> BTreeSet<&'a str> {
        let standing = self.standing.iter().map(|taint| taint.node.name());
        standing.chain(self.evictions.iter().map(|eviction| eviction.node)).filter(|node| !node.is_empty()).collect()
    }

    /// The first and the last time at which it is known to have been added or to have evicted.
    pub fn period(&self) -> Option<(Time, Time)> {
        let added = self.standing.iter().filter_map(|taint| taint.added());
        added.chain(self.evictions.iter().map(|eviction| eviction.at)).minmax().into_option()
    }

    /// The families of the pods that it evicted.
    pub fn families(&self) -> HashSet<PodName<'a>> {
        self.evictions.iter().map(|eviction| family(eviction.name)).collect()
    }
}

/// What the nodes and the node controller's log say about taints.
struct Witnesses<'a> {
    case: &'a Case,
    standing: BTreeMap<&'a str, Vec<Taint<'a>>>,
    failures: BTreeMap<&'a str, Vec<Signal<'a>>>,
    recoveries: BTreeMap<&'a str, Vec<Signal<'a>>>,
    /// A guess looks at every node, and holds for all the evictions of a moment.
    latest_guess: Option<(Time, (&'a str, Attribution<'a>))>,
}

/// The key of an eviction's taint, whether that taint still stands, and the line that announced it.
type Attribution<'a> = (&'a str, bool, Option<Signal<'a>>);

impl<'a> Witnesses<'a> {
    /// The line that began the failure from which a node had not recovered by the time `at`.
    fn failure(&self, node: &str, at: Time) -> Option<Signal<'a>> {
        let before = |lines: &BTreeMap<&str, Vec<Signal<'a>>>| {
            let lines = lines.get(node)?;
            lines.get(lines.partition_point(|line| line.at <= at).checked_sub(1)?).copied()
        };
        before(&self.failures)
            .filter(|failure| before(&self.recoveries).is_none_or(|recovery| recovery.at < failure.at))
    }

    /// The failure whose timer ran out at this eviction, although the node had recovered.
    fn outlived_failure(&self, node: &str, eviction: &Eviction) -> Option<Signal<'a>> {
        let is_due = |line: &&Signal| (eviction.at - (line.at + TOLERATED_FOR)).abs() <= SLACK;
        let has_recovered = self.failure(node, eviction.at).is_none();
        self.failures.get(node)?.iter().find(is_due).copied().filter(|_| has_recovered && !eviction.is_immediate)
    }

    /// Whether the evicted pod tolerated a taint. Once it is gone, a successor that lives with the taint shows that.
    fn tolerated(&self, eviction: &Eviction, taint: Taint) -> bool {
        let successor = || self.case.object(kind::POD, eviction.name.0, eviction.name.1);
        let is_older = taint.added().is_none_or(|added| eviction.at - added > WAVE);
        eviction.pod.or_else(|| successor().filter(|_| is_older)).is_some_and(|pod| taint.spares(pod))
    }

    fn on_node(&self, node: &str, eviction: &Eviction) -> Option<Attribution<'a>> {
        let failure = self.failure(node, eviction.at);
        let fits = |taint: &&Taint| {
            let is_delayed_by_default = is_built_in(taint.key) && eviction.is_immediate;
            let is_in_time =
                taint.added().map_or(failure.is_none() || eviction.is_immediate || is_built_in(taint.key), |added| {
                    added <= eviction.at + SLACK && !(is_delayed_by_default && eviction.at - added > SLACK)
                });
            is_in_time && !self.tolerated(eviction, **taint)
        };
        let standing = self.standing.get(node).into_iter().flatten().filter(fits);
        // Pods that outlived an older taint tolerate it, so the newest is the one.
        match standing.max_by_key(|taint| (taint.added(), is_built_in(taint.key) != eviction.is_immediate)) {
            Some(taint)
                if failure.is_none_or(|it| {
                    is_built_in(taint.key) || eviction.is_immediate || taint.added() > Some(it.at)
                }) =>
            {
                Some((taint.key, true, failure.filter(|_| is_built_in(taint.key))))
            }
            _ => failure
                .filter(|failure| {
                    eviction.at - failure.at <= if eviction.is_immediate { SLACK } else { Span::hours(2) }
                })
                .or_else(|| self.outlived_failure(node, eviction))
                .map(|failure| (failure.get("key"), false, Some(failure))),
        }
    }

    fn attribute(&mut self, eviction: &mut Eviction<'a>) -> Attribution<'a> {
        if !eviction.node.is_empty() {
            return self.on_node(eviction.node, eviction).unwrap_or_default();
        }
        let (node, attribution) = match self.latest_guess {
            Some((at, guess)) if eviction.at - at <= Span::seconds(1) => guess,
            _ => self.latest_guess.insert((eviction.at, self.guess(eviction))).1,
        };
        eviction.node = node;
        attribution
    }

    /// For an eviction whose node is unknown: a taint that has no rival, and its node if it is on only one.
    fn guess(&self, eviction: &Eviction) -> (&'a str, Attribution<'a>) {
        let nodes = self.standing.keys().merge(self.failures.keys()).dedup();
        let is_recent = |(node, (key, ..)): &(&str, Attribution)| {
            let added =
                self.standing.get(node).into_iter().flatten().filter(|it| it.key == *key).find_map(|it| it.added());
            added.is_none_or(|added| eviction.at - added <= WAVE)
        };
        let found =
            nodes.filter_map(|node| Some((*node, self.on_node(node, eviction)?))).filter(is_recent).collect_vec();
        match found.as_slice() {
            [only] => *only,
            [(_, first), others @ ..] if others.iter().all(|(_, other)| other.0 == first.0) => ("", *first),
            _ => Default::default(),
        }
    }
}

pub fn all<'a>(case: &'a Case, waiting: &[Waiting<'a>]) -> Vec<Incident<'a>> {
    let taints = case.unparsed_objects(kind::NODE).into_iter().flat_map(Taint::all_of);
    let taints = taints.filter(|taint| taint.effect == NO_EXECUTE).collect_vec();
    let by_node = |signature| group_by(case.signals(signature), |line| line.get("node"));
    let mut witnesses = Witnesses {
        case,
        latest_guess: None,
        standing: group_by(taints.iter().copied(), |taint| taint.node.name()),
        failures: by_node("taint-for-node-state"),
        recoveries: by_node("taint-for-node-state-lifted"),
    };
    let attributed = eviction::all(case).into_iter().map(|mut eviction| (witnesses.attribute(&mut eviction), eviction));
    let mut by_key = group_by(attributed, |((key, stands, _), _)| (*key, *stands));
    let mut incidents = Vec::new();
    for (key, mut standing) in group_by(taints, |taint| taint.key) {
        let mut incident = incident(key, &by_key.remove(&(key, true)).unwrap_or_default());
        if is_built_in(key) {
            // A failed node that evicted nothing is that node's own finding.
            let nodes = incident.nodes();
            standing.retain(|taint| {
                nodes.contains(taint.node.name()) || (nodes.is_empty() && !incident.evictions.is_empty())
            });
        }
        incident.value = standing.first().map_or("", |taint| taint.value);
        incidents.push(Incident { standing, ..incident });
    }
    for ((key, _), evictions) in by_key {
        incidents.extend(episodes(&evictions, WAVE, |(_, eviction)| eviction.at).map(|wave| incident(key, wave)));
    }
    for incident in incidents.iter_mut().filter(|incident| !incident.node_failures.is_empty()) {
        let late = incident.evictions.iter().find(|it| witnesses.outlived_failure(it.node, it).is_some());
        let standing = late.and_then(|eviction| witnesses.standing.get(eviction.node));
        incident.bystander = standing.into_iter().flatten().find(|taint| !is_built_in(taint.key)).copied();
    }
    name_from_scheduler(case, incidents.iter_mut().filter(|incident| incident.key.is_empty()).collect());
    add_blocked(case, &mut incidents, waiting);
    // A taint of unknown age that one workload does not tolerate may never have evicted anything.
    let is_sweeping = |incident: &Incident| !incident.blocked.iter().map(|pod| family(waiting[*pod].name)).all_equal();
    incidents
        .retain(|it| !it.evictions.is_empty() || (!it.blocked.is_empty() && it.period().is_some()) || is_sweeping(it));
    incidents
}

fn incident<'a>(key: &'a str, attributed: &[(Attribution<'a>, Eviction<'a>)]) -> Incident<'a> {
    let failures = attributed.iter().filter_map(|((.., failure), _)| *failure).unique_by(|failure| failure.place);
    let evictions = attributed.iter().map(|(_, eviction)| *eviction).collect();
    Incident { key, evictions, node_failures: failures.collect(), ..Incident::default() }
}

/// From 1.18 to 1.33 the scheduler names the taints that turn the replacements away. One that is new is the one.
fn name_from_scheduler<'a>(case: &'a Case, unnamed: Vec<&mut Incident<'a>>) {
    if unnamed.is_empty() {
        return;
    }
    let mut mentions = HashMap::<PodName, Vec<(Time, (&str, &str))>>::default();
    let mut first_mentions = HashMap::<(&str, &str), Time>::default();
    for (pod, refusals) in waiting::refusals(case) {
        for refusal in refusals {
            for clause in clause::clauses(refusal.error) {
                let Objection::Taint(key, value) = clause.reason else { continue };
                if !key.is_empty() && !key.starts_with("node-role.") {
                    mentions.entry(family(pod)).or_default().push((refusal.at, (key, value)));
                    first_mentions.entry((key, value)).and_modify(|at| *at = refusal.at.min(*at)).or_insert(refusal.at);
                }
            }
        }
    }
    for incident in unnamed {
        let (families, Some((first, last))) = (incident.families(), incident.period()) else { continue };
        let mentions = families.iter().filter_map(|family| mentions.get(family)).flatten();
        let after =
            mentions.filter(|(at, _)| first - SLACK <= *at && *at <= last + REPLACED_WITHIN).map(|(_, taint)| *taint);
        let is_new = |taint: &(&str, &str)| first_mentions.get(taint).is_some_and(|at| *at >= first - WAVE);
        if let Ok(taint) = after.filter(is_new).unique().exactly_one() {
            (incident.key, incident.value) = taint;
        }
    }
}

fn add_blocked<'a>(case: &'a Case, incidents: &mut [Incident<'a>], waiting: &[Waiting<'a>]) {
    let mut placements = Placements::new(case);
    let mut evicted = HashMap::<PodName, Vec<usize>>::default();
    for (index, incident) in incidents.iter().enumerate() {
        incident.families().into_iter().for_each(|family| evicted.entry(family).or_default().push(index));
    }
    let periods = incidents.iter().map(Incident::period).collect_vec();
    let standing = incidents.iter().positions(|incident| !incident.standing.is_empty()).collect_vec();
    for (number, pod) in waiting.iter().enumerate().filter(|(_, pod)| pod.status != Status::Resolved) {
        let evicted_by = evicted.get(&family(pod.name)).map_or(&[][..], Vec::as_slice);
        let blocks = |index: &usize| {
            let (incident, is_replacement) = (&incidents[*index], evicted_by.contains(index));
            let follows = periods[*index]
                .map(|(first, last)| first - SLACK <= pod.episode.start && pod.episode.start <= last + REPLACED_WITHIN);
            let clauses = clause::clauses(pod.message);
            if !clauses.iter().any(|clause| matches!(clause.reason, Objection::Taint(..) | Objection::Selector)) {
                return false;
            }
            match pod.pod.filter(|_| !incident.standing.is_empty()) {
                Some(object) => {
                    let placement = placements.of(object);
                    // Nodes that another taint closes anyway are no loss. A failed node has both effects of its own.
                    let is_only_obstacle = |taints: &&Vec<Taint>| taints.iter().all(|taint| taint.key == incident.key);
                    let lost = placement.closed.iter().filter(is_only_obstacle).count();
                    let is_other = |taints: &&Vec<Taint>| {
                        !is_only_obstacle(taints) && !taints.iter().any(|it| is_control_plane(it.key))
                    };
                    let others = placement.closed.iter().filter(is_other).count();
                    let is_decisive = placement.open.is_empty() && others == 0;
                    // A taint that sets a few nodes aside is not why a pod finds no room on the many.
                    let is_sweeping = lost >= placement.open.len() + others && follows != Some(false);
                    lost > 0 && (is_replacement || is_decisive || is_sweeping)
                }
                None => {
                    let names_it = |clause: &clause::Clause| matches!(clause.reason, Objection::Taint(key, _) if key.is_empty() || key == incident.key || incident.key.is_empty());
                    is_replacement
                        && (follows == Some(true) || !incident.standing.is_empty())
                        && clauses.iter().any(names_it)
                }
            }
        };
        if let Some(index) = evicted_by.iter().rev().chain(&standing).copied().find(blocks) {
            incidents[index].blocked.push(number);
        }
    }
}
