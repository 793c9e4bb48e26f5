use super::restart::{self, Killer, is_looping};
use crate::rules::common::trouble::waiting;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "oom-killed",
    summary: "The kernel killed a container for using too much memory.",
    explanation: "\
Reads container statuses for a last run that ended as `OOMKilled`. Exit code 137 alone is any SIGKILL and does not count. \
The finding is active if the container is in a restart loop, is not ready again after a kill in the last 10 minutes, or \
has restarted three times with the last kill in the hour before the gather. Any other kill within 24 hours is told as \
resolved, and older ones are left alone. A limit that is too low for the runtime to start the container or its sandbox \
counts at once. Where a LimitRange set the limit, it is the culprit.

A container with a memory limit outgrew that limit. One without was killed because its node ran out: such workloads on \
one node are one finding, linked to the node's own.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { ContainerLimit: "it outgrew its memory limit", NodeMemory: "the node ran out of memory" }

const REMEMBERED: Span = Span::hours(24);
const RECURS_WITHIN: Span = Span::hours(1);
const RECURRING: usize = 3;
const RECOVERS_WITHIN: Span = Span::minutes(10);
const LIMIT_RANGE: Kind = Kind::new("", "LimitRange");

fn check(case: &Case) -> Vec<Finding> {
    let killed =
        case.objects(kind::POD).into_iter().flat_map(Pod::containers).filter(|container| container.was_oom_killed());
    let apart_from_loops = killed.filter(|container| !(container.pod.is_live() && is_looping(case, *container)));
    let kills = apart_from_loops.filter_map(|container| {
        let exit = container.last_exit()?;
        let at = exit.finished.filter(|at| case.now() - *at < REMEMBERED)?;
        let state = of_container(case, container, exit.reason, Some(at), container.status);
        Some(Trouble { until: at, count: container.restarts(), place: exit.place, ..state })
    });
    let recurs = |pod: Object, kills: &[Trouble]| {
        let goes_on = |kill: &Trouble| match case.now() - kill.until {
            age if age < RECOVERS_WITHIN && pod.container(kill.container).is_some_and(|it| !it.is_ready()) => true,
            age => kill.count >= RECURRING && age < RECURS_WITHIN,
        };
        pod.is_live() && kills.iter().any(goes_on)
    };
    let mut found = restart::loops(case, Killer::Memory);
    found.retain(|victim| !victim.is_over());
    found.extend(victims(case, kind::POD, kills, recurs).into_iter().chain(starved(case)));
    let found = found.into_iter().unique_by(|victim| (victim.namespace, victim.name, victim.container_name)).collect();
    let common = |victim: &Victim| match limit(victim) {
        "" => Common { object: victim.node(), reason: "no limit".to_owned() },
        _ => Common { object: None, reason: victim.container_name.to_owned() },
    };
    groups(found, 2, common).iter().map(|group| finding(case, group)).collect()
}

/// The pods whose container or sandbox the runtime cannot start within their memory limit.
fn starved(case: &Case) -> impl Iterator<Item = Victim<'_>> {
    let states = waiting(case, &["CreateContainerError", "RunContainerError"]).into_iter();
    let reported = in_events(case, "Pod", &["FailedCreatePodSandBox"]).chain(in_logs(case, "sandbox-not-created"));
    let sightings = states.chain(reported).filter(|seen| case.read("memory-too-low", seen.error).is_some());
    let found = victims(case, kind::POD, sightings, |pod, seen| is_stated(pod, seen) || pod.is_being_created());
    found.into_iter().filter(|victim| !victim.is_over())
}

/// A sandbox has no container of its own, and gets the limits of the pod's.
fn limited<'a>(victim: &Victim<'a>) -> Option<Container<'a>> {
    let has_limit = |container: &Container| container.spec().get("resources.limits.memory").exists();
    victim.container().or_else(|| victim.object?.containers().find(has_limit))
}

fn limit<'a>(victim: &Victim<'a>) -> &'a str {
    limited(victim).map_or("", |container| container.spec().get("resources.limits.memory").str())
}

/// Says so if a LimitRange gave the container its limit, and returns that if it was gathered.
fn explain_default(case: &Case, container: Container, finding: &mut Finding) -> Option<ObjectRef> {
    let note = container.pod.annotation("kubernetes.io/limit-ranger");
    let is_own = |part: &str| part.contains("memory limit for ") && part.rsplit(' ').next() == Some(container.name());
    note.str().split(';').any(is_own).then_some(())?;
    let has_default = |range: &Object| range.get("spec.limits").items().any(|it| it.get("default.memory").exists());
    let range = case.objects_in(LIMIT_RANGE, container.pod.namespace()).into_iter().find(has_default);
    let named = range.map_or("the namespace's LimitRange".to_owned(), |it| format!("LimitRange {}", it.name()));
    finding.say(format!("The container sets no limit itself: this one is the default of {named}."));
    finding.cite([container.pod.place_of(note)]);
    finding.advise("Give the container a memory limit of its own, or raise the default and recreate the pod.");
    range.map(Object::reference)
}

fn starved_finding(case: &Case, group: &Group) -> Finding {
    let (lead, limit) = (&group.lead, after(" of ", limit(&group.lead)));
    let title = format!("{} cannot start: its memory limit{limit} is too low", group.who());
    let story = format!(
        "The runtime cannot set up pod {} within its memory limit{limit}, so the application never ran.",
        lead.name
    );
    let mut finding = group.finding(case, &RULE, title, &[story]);
    finding.because(Why::ContainerLimit);
    let range = limited(lead).and_then(|container| explain_default(case, container, &mut finding));
    finding.accuse(range);
    finding.cite(limited(lead).map(|it| it.pod.place_of(it.spec().get("resources.limits.memory"))));
    finding.rule_out("The command, the image and the pod network play no part.");
    let describe = command("describe", &lead.reference());
    finding.advise(format!("Raise the limit, and check its unit, since a lower-case m means thousandths: {describe}"));
    finding
}

fn finding(case: &Case, group: &Group) -> Finding {
    let lead = &group.lead;
    if restart::is_starved(case, lead) {
        return starved_finding(case, group);
    }
    let (limit, exit) = (limit(lead), lead.container().and_then(Container::last_exit));
    let killed_at = exit.and_then(|exit| exit.finished).unwrap_or(lead.last());
    let after =
        exit.and_then(|exit| exit.ran_for()).map(|span| format!(", {span} after it started")).unwrap_or_default();
    let (title, why) = match limit {
        "" => (
            format!("OOM kill in {}, with no memory limit set", group.who()),
            format!("It has no memory limit of its own, so node {} or its pod ran out of memory.", lead.node_name()),
        ),
        limit => (
            format!("OOM kill in {}, at a memory limit of {limit}", group.who()),
            format!("Its memory limit is {limit}."),
        ),
    };
    let killed = format!(
        "The kernel killed container {} of pod {} for lack of memory at {}{after}.",
        lead.container_name,
        lead.name,
        killed_at.clock()
    );
    let again =
        if lead.is_over() { "It has not been killed since.".to_owned() } else { format!("{}.", restart::told(lead)) };
    let mut finding = group.finding(case, &RULE, title, &[killed, why, again]);
    finding.steps = restart::steps(lead);
    finding.breaks(Need::Memory, finding.affected.clone());
    for cached in lead.container().into_iter().flat_map(|container| crate::cluster::etcd::cached_by(case, container)) {
        finding.needed(Need::Memory, cached, killed_at);
    }
    finding.rule_out("It is no application error and no probe kill: the runtime reports OOMKilled.");
    let describe = command("describe", &lead.reference());
    if limit.is_empty() {
        finding.because(Why::NodeMemory);
        for node in group.nodes() {
            finding.needed(Need::Memory, node, killed_at);
        }
        finding.advise(format!("Find what uses the node's memory, and give this container a request: {describe}"));
    } else {
        finding.because(Why::ContainerLimit);
        let range = lead.container().and_then(|container| explain_default(case, container, &mut finding));
        finding.accuse(range);
        finding.cite(lead.container().map(|it| it.pod.place_of(it.spec().get("resources.limits.memory"))));
        finding.advise(format!("Compare its use with the limit, and look for what has grown: {describe}"));
    }
    finding.lacks("The archive has no memory metrics, so it cannot tell a leak from a limit that is too low.");
    finding.advise(
        "If an operator owns the workload, set resources in its Subscription or custom resource: it undoes edits.",
    );
    finding.advise("Do not remove the limit: that puts the node at risk.");
    finding
}
