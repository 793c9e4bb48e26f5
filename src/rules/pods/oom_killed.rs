use super::restart::{self, Killer, is_looping};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "oom-killed",
    summary: "The kernel killed a container for using too much memory.",
    explanation: "\
Reads container statuses for a last run that ended as `OOMKilled`. Exit code 137 alone is any SIGKILL and does not count. \
The finding is active if the container is in a restart loop, or has restarted three times with the last kill in the hour \
before the gather. Any other kill within 24 hours is told as resolved, and older ones are left alone.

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
        pod.is_live() && kills.iter().any(|kill| kill.count >= RECURRING && case.now() - kill.until < RECURS_WITHIN)
    };
    let mut found = victims(case, kind::POD, kills, recurs);
    found.extend(restart::loops(case, Killer::Memory).into_iter().filter(|victim| !victim.is_over()));
    let common = |victim: &Victim| match limit(victim) {
        "" => Common { object: victim.node(), reason: "no limit".to_owned() },
        _ => Common { object: None, reason: victim.container_name.to_owned() },
    };
    groups(found, 2, common).iter().map(|group| finding(case, group)).collect()
}

fn limit<'a>(victim: &Victim<'a>) -> &'a str {
    victim.container().map_or("", |container| container.spec().get("resources.limits.memory").str())
}

fn finding(case: &Case, group: &Group) -> Finding {
    let lead = &group.lead;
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
        finding.cite(lead.container().map(|it| it.pod.place_of(it.spec().get("resources.limits.memory"))));
        finding.advise(format!("Compare its use with the limit, and look for what has grown: {describe}"));
    }
    finding.lacks("The archive has no memory metrics, so it cannot tell a leak from a limit that is too low.");
    finding.advise(
        "Do not remove the limit, which puts the node at risk. Where an operator owns the workload, set resources through \
         its Subscription or custom resource: it undoes edits.",
    );
    finding
}
