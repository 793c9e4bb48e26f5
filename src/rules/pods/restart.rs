//! Containers that keep restarting, each with what ends its runs. Three rules share them out.

use super::probe_fault::Failures;
use crate::cluster::probe::{LIVENESS, Probe, READINESS, STARTUP};
use crate::rules::prelude::*;

/// After a run of this length the kubelet forgets its back-off.
const STABLE_AFTER: Span = Span::minutes(10);
/// Pods are read some time before the gather ends.
const GATHER_LAG: Span = Span::minutes(3);
const LOOPING: usize = 3;
/// Probes with a long delay kill too seldom for a back-off.
const SLOW_LOOP: Span = Span::minutes(30);
/// The exit code that the runtime gives to what it finds dead after a restart of the node.
const LOST: i64 = 255;
pub const KILLING: &str = "Killing";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Killer {
    Memory,
    Probe,
    /// It ends by itself, as far as anything shows.
    Nobody,
}

pub fn is_looping(case: &Case, container: Container) -> bool {
    if container.failed_to_start() && !is_platform(container.pod.namespace()) {
        return true;
    }
    if container.waits_for() == "CrashLoopBackOff" {
        return container.restarts() >= LOOPING - 1;
    }
    // A gather catches a loop in any state, so a short last run that has only just ended counts too.
    let Some(exit) = (container.restarts() >= LOOPING).then(|| container.last_exit()).flatten() else { return false };
    let (Some(ran_for), Some(finished)) = (exit.ran_for(), exit.finished) else { return false };
    let has_completed = container.status.get("state.terminated").exists() && exit.code == 0 && container.is_ready();
    let was_installing = || Maintenance::of(case).at(finished).is_some_and(|work| work.is_install);
    let could_be_next = match container.running_since() {
        Some(since) if container.is_ready() && case.now() - since > ran_for && was_installing() => false,
        Some(since) if container.is_ready() => case.now() <= since + ran_for + ran_for + GATHER_LAG,
        Some(since) => case.now() - since < STABLE_AFTER,
        None => container.waits_for().is_empty() && case.now() - finished < STABLE_AFTER,
    };
    ran_for < STABLE_AFTER && could_be_next && !has_completed
}

/// A kill that the kubelet reported, or the failures of a probe that stand for one.
pub fn is_probe_kill(seen: &Trouble) -> bool {
    [KILLING, LIVENESS, STARTUP].contains(&seen.reason)
}

fn reported_kills(case: &Case) -> impl Iterator<Item = Trouble<'_>> {
    let events = in_events(case, "Pod", &[KILLING]).filter(|seen| case.read("probe-kill-event", seen.error).is_some());
    events.chain(in_logs(case, "container-killed-by-probe"))
}

/// Events are throttled, and `Killing` is often the one that is dropped. The length of the run tells instead.
fn unreported_kill<'a>(container: Container<'a>, failures: &Failures<'a>) -> Option<Trouble<'a>> {
    let exit = container.last_exit()?;
    let mut deadly = Probe::all(container).filter(|probe| probe.sort != READINESS);
    deadly.find_map(|probe| {
        let is_enough = |seen: &Trouble| seen.count >= probe.threshold() && Some(seen.until) >= exit.started;
        failures.latest(probe).filter(|seen| is_enough(seen) && exit.ran_for().is_some_and(|it| probe.would_end(it)))
    })
}

/// Whether probes kill it too seldom for a back-off, or have only just begun to.
fn is_killed_again(case: &Case, container: Container, kills: &[Trouble], is_failing: bool) -> bool {
    let recent = kills.iter().filter(|kill| case.now() - kill.until < SLOW_LOOP);
    let count = recent.map(|kill| kill.count).sum::<usize>();
    let latest = kills.iter().map(|kill| kill.until).max().unwrap_or(case.now());
    let pace = container.last_exit().and_then(|exit| exit.ran_for()).unwrap_or_default();
    let is_enough = match container.restarts() {
        LOOPING.. => count >= LOOPING,
        restarts => restarts > 0 && count >= LOOPING - 1 && is_failing && !is_platform(container.pod.namespace()),
    };
    is_enough && case.now() <= latest + pace + pace + GATHER_LAG
}

/// A node and a second in which it lost containers.
fn lost_at(container: Container<'_>) -> Option<(&str, Time)> {
    Some((container.pod.node_name(), container.last_exit().filter(|exit| exit.code == LOST)?.finished?))
}

pub fn loops(case: &Case, killer: Killer) -> Vec<Victim<'_>> {
    fn key(container: Container<'_>) -> (&str, &str, &str) {
        (container.pod.namespace(), container.pod.name(), container.name())
    }
    let (failures, restarted) = (Failures::of(case), live_containers(case).filter(|it| it.last_exit().is_some()));
    let restarted = restarted.collect_vec();
    let mut kills = group_by(reported_kills(case), |kill| (kill.namespace, kill.name, kill.container));
    for container in restarted.iter().filter(|container| container.restarts() >= LOOPING) {
        let known = kills.entry(key(*container)).or_default();
        if known.iter().all(|kill| case.now() - kill.until >= SLOW_LOOP) {
            known.extend(unreported_kill(*container, &failures));
        }
    }
    let losses = restarted.iter().filter_map(|container| lost_at(*container)).counts();
    let looping = live_containers(case).filter(|&container| {
        let went_with_node = container.last_exit().is_some_and(|exit| exit.code == LOST && exit.reason == "Unknown")
            || lost_at(container).is_some_and(|loss| losses[&loss] >= LOOPING);
        let is_failing = || {
            let mut own = failures.in_container(key(container)).iter();
            own.any(|seen| seen.reason != READINESS && Some(seen.until) > container.running_since())
                || container.running_since().is_some_and(|since| case.now() - since < Span::seconds(30))
        };
        let is_killed = |kills: &Vec<Trouble>| is_killed_again(case, container, kills, is_failing());
        !(went_with_node && container.running_since().is_some())
            && (is_looping(case, container) || kills.get(&key(container)).is_some_and(is_killed))
    });
    let states = looping.map(|container| {
        let since = container.last_exit().and_then(|exit| exit.started.filter(|at| at.0 > 0).or(exit.finished));
        let state = of_container(case, container, "Restarting", since, container.status.key("restartCount"));
        Trouble { error: "", ..state }
    });
    let events =
        in_events(case, "Pod", &["BackOff"]).filter(|seen| case.read("restart-backoff-event", seen.error).is_some());
    let back_offs = events.chain(in_logs(case, "container-backing-off")).map(|seen| Trouble { error: "", ..seen });
    let mut found =
        victims(case, kind::POD, states.chain(back_offs).chain(kills.values().flatten().copied()), is_stated);
    found.retain(|victim| {
        let patience = if victim.object.is_some() { Span(0) } else { Span::minutes(1) };
        victim.outlasts(case, patience) && killer_of(case, victim) == killer
    });
    found
}

/// Whether its memory limit is too low for the runtime to start it at all.
pub fn is_starved(case: &Case, victim: &Victim) -> bool {
    let ending = victim.container().and_then(Container::last_exit).map(|exit| exit.message);
    let mut errors = victim.sightings.iter().map(|seen| seen.error).chain(ending).unique();
    errors.any(|error| case.read("memory-too-low", error).is_some())
}

fn killer_of(case: &Case, victim: &Victim) -> Killer {
    let container = victim.container();
    let run_began = container.and_then(Container::last_exit).and_then(|exit| exit.started);
    let explains_last_run = |kill: &Trouble| match run_began.filter(|_| !victim.is_over()) {
        Some(began) if kill.until >= began => true,
        // Events are throttled, so the latest kills can lack one.
        Some(began) => {
            kill.source == source::EVENTS
                && began - kill.until < SLOW_LOOP
                && kill.count * 2 >= container.map_or(0, Container::restarts)
        }
        None => victim.last() - kill.until < STABLE_AFTER,
    };
    if container.is_some_and(Container::was_oom_killed) || is_starved(case, victim) {
        Killer::Memory
    } else if victim.sightings.iter().filter(|seen| is_probe_kill(seen)).any(explains_last_run) {
        Killer::Probe
    } else {
        Killer::Nobody
    }
}

/// The victim's back-offs and kills, and how its last run ended.
pub fn steps(victim: &Victim) -> Vec<Step> {
    let name = victim.container_name;
    let mut steps = victim.steps("container-restarting");
    steps.retain(|step| step.source != source::OBJECTS);
    for step in &mut steps {
        let witness = victim.sightings.iter().find(|seen| step.evidence.contains(&seen.place));
        step.text = match witness.map_or("", |seen| seen.reason) {
            KILLING => format!("Kubelet killed container {name} of {} for failing its probe", victim.name),
            probe @ (LIVENESS | STARTUP) => format!("{probe} probe of container {name} of {} failed", victim.name),
            _ => format!("Kubelet held back the restart of container {name} of {}", victim.name),
        };
    }
    steps.extend(victim.container().and_then(|container| {
        let exit = container.last_exit()?;
        let after = exit.ran_for().map(|span| format!(" after {span}")).unwrap_or_default();
        let text = match exit.has_code {
            true => format!("Container {name} ended{after} with exit code {} ({})", exit.code, exit.reason),
            false => format!("Pod {} was last restarted", victim.name),
        };
        Some(Step::of_object("container-exited", exit.finished?, text, exit.place))
    }));
    steps
}

/// `Container main of pod web-1 has restarted 5 times`, as far as that is known.
pub fn told(victim: &Victim) -> String {
    let restarts = victim.container().map(Container::restarts).filter(|restarts| *restarts > 0);
    let how = match restarts {
        Some(restarts) => format!("has restarted {}", times(restarts)),
        None if victim.container().is_some_and(Container::failed_to_start) => "cannot be started".to_owned(),
        None if victim.is_over() => "kept restarting".to_owned(),
        None => "keeps restarting".to_owned(),
    };
    format!("{} {how}", container_of(victim.container_name, victim.name))
}
