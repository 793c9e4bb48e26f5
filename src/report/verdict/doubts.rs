//! What is not well at the gather although no alarm tells of it. Any of it withholds the all-clear.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Grounds, ROLLOUT};
use crate::case::{Case, Object, ObjectRef, errors, kind};
use crate::cluster::operator::complaints;
use crate::cluster::pod::is_platform;
use crate::cluster::{Node, Pod};
use crate::layout::Run;
use crate::rules::Severity;
use crate::rules::leads::Lead;
use crate::time::{Span, Time};
use crate::wording::{abridged, count, given, list, times};

/// Most of what passes by itself has passed by then.
const TOO_NEW: Span = Span::minutes(5);
/// Any cluster has pods that are being started.
const USUAL_START: Span = Span::minutes(2);
/// A program that fails at its start is tried again at least this often.
const STILL_LOGGED: Span = Span::minutes(5);
const MOST_NAMED: usize = 3;

struct Unwell {
    object: ObjectRef,
    state: String,
    since: Option<Time>,
}

pub fn all(grounds: &Grounds) -> Vec<String> {
    let case = grounds.case;
    let is_new = |it: &Unwell| it.since.is_some_and(|since| case.now() - since < TOO_NEW);
    let notices = grounds.found.iter().filter(|it| it.severity == Severity::Info && !it.status.is_over());
    let notices: HashMap<_, _> = notices.flat_map(|it| it.objects().map(move |object| (object, &it.title))).collect();
    let (noticed, unknown): (Vec<_>, Vec<_>) =
        unwell(grounds).into_iter().partition(|it| notices.contains_key(&it.object));
    let titles = noticed.iter().map(|it| notices[&it.object]).unique().take(MOST_NAMED).join(". ");
    let noticed = given(&titles).map(|titles| format!("Not well, though it raises no alarm: {titles}."));
    let (new, old): (Vec<_>, Vec<_>) = unknown.into_iter().partition(is_new);
    let named = |unwell: &[Unwell]| {
        let names = list(unwell.iter().map(|it| format!("{} ({})", it.object.told(), it.state)), MOST_NAMED);
        (!names.is_empty()).then_some(names)
    };
    let old = named(&old).map(|names| format!("Unwell at the gather, for no reason that a rule knows: {names}."));
    let new = named(&new).map(|names| format!("Unwell for only a few minutes, which is too new to judge: {names}."));
    old.into_iter()
        .chain(error(grounds))
        .chain(new.into_iter().chain(noticed).reduce(|new, noticed| format!("{new} {noticed}")))
        .collect()
}

fn unwell(&Grounds { case, scope, found, .. }: &Grounds) -> Vec<Unwell> {
    if !scope.window.overlaps(None, Some(case.now())) {
        return Vec::new();
    }
    let open = || found.iter().filter(|finding| !finding.status.is_over());
    let alarms = open().filter(|finding| finding.severity > Severity::Info);
    let told: HashSet<&ObjectRef> = alarms.flat_map(|finding| finding.objects()).collect();
    let is_rolling = open().any(|finding| finding.rule == ROLLOUT);
    let nodes = case.objects(kind::NODE).into_iter().filter(|node| !node.is_being_removed()).filter_map(|node| {
        Some(Unwell { object: node.reference(), state: "not ready".to_owned(), since: node.down()?.since })
    });
    let nodes = nodes.collect_vec();
    let down: HashSet<String> = nodes.iter().map(|node| node.object.name.clone()).collect();
    let operators = complaints(case).into_iter().filter(|it| !it.is_part_of_rollout(case)).map(|it| Unwell {
        object: it.operator.reference(),
        state: it.state().to_owned(),
        since: it.condition.since,
    });
    let is_expected = |pod: &Unwell| {
        is_rolling && is_platform(pod.object.namespace()) && pod.since.is_some_and(|it| case.now() - it < TOO_NEW)
    };
    let pods = case.objects(kind::POD).into_iter().filter(|pod| pod.is_unready());
    let pods = pods.filter(|pod| !down.contains(pod.node_name()) && !told.contains(&pod.workload()));
    let pods = pods.filter_map(|pod| unwell_pod(case, pod)).filter(|pod| !is_expected(pod));
    let is_asked = |it: &Unwell| scope.namespace.as_ref().is_none_or(|namespace| it.object.namespace() == namespace);
    let all = nodes.into_iter().chain(operators).chain(pods).filter(|it| !told.contains(&it.object));
    all.filter(|it| is_asked(it) && scope.window.overlaps(it.since, None)).unique_by(|it| it.object.clone()).collect()
}

/// None for a pod that is merely starting, or that says nothing of its state.
fn unwell_pod(case: &Case, pod: Object) -> Option<Unwell> {
    let unscheduled = pod.condition("PodScheduled").filter(|scheduled| scheduled.is_false());
    let unready = unscheduled.or(pod.condition("Ready"));
    let since = unready.and_then(|condition| condition.since).or(pod.created());
    let mut waits = pod.containers().map(|container| container.waits_for());
    let wait = waits.find(|reason| !matches!(*reason, "" | "ContainerCreating" | "PodInitializing"));
    let state = match (wait, pod.restarts()) {
        (Some(reason), _) => reason.to_owned(),
        _ if unscheduled.is_some() => "no node fits it".to_owned(),
        _ if since.is_some_and(|since| case.now() - since < USUAL_START) => return None,
        _ if pod.phase() == "Pending" => "Pending".to_owned(),
        (None, 0) => unready.map(|_| "not ready".to_owned())?,
        (None, restarts) => format!("not ready, after {}", count(restarts, "restart")),
    };
    Some(Unwell { object: pod.reference(), state, since })
}

/// The first lead that goes on to the end of its log, or to the gather.
fn error(&Grounds { case, scope, leads, .. }: &Grounds) -> Option<String> {
    let lead = leads.iter().find(|lead: &&Lead| {
        let origin = &case.member(lead.place.file).origin;
        let end = case.log_end(lead.place.file).filter(|_| origin.run == Run::Current).unwrap_or(case.now());
        let is_asked = scope.namespace.as_ref().is_none_or(|namespace| origin.namespace == *namespace);
        is_asked && end - lead.last <= STILL_LOGGED && lead.count > 1
    })?;
    let message = abridged(&errors::message(case, lead.place));
    Some(format!("{} keeps logging an error that no rule explains, {}: \"{message}\".", lead.source, times(lead.count)))
}
