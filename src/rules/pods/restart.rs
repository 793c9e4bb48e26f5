//! Containers that keep restarting, each with what ends its runs. Three rules share them out.

use crate::rules::prelude::*;

/// After a run of this length the kubelet forgets its back-off.
const STABLE_AFTER: Span = Span::minutes(10);
/// Pods are read some time before the gather ends.
const GATHER_LAG: Span = Span::minutes(3);
const LOOPING: usize = 3;
/// Probes with a long delay kill too seldom for a back-off.
const SLOW_LOOP: Span = Span::minutes(30);
const PROBE_KILL: &str = "Killing";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Killer {
    Memory,
    Probe,
    /// It ends by itself, as far as anything shows.
    Nobody,
}

pub fn is_looping(case: &Case, container: Container) -> bool {
    if container.waits_for() == "CrashLoopBackOff" {
        return container.restarts() >= LOOPING - 1;
    }
    // A gather catches a loop in any state, so a short last run that has only just ended counts too.
    let Some(exit) = (container.restarts() >= LOOPING).then(|| container.last_exit()).flatten() else { return false };
    let (Some(ran_for), Some(finished)) = (exit.ran_for(), exit.finished) else { return false };
    let has_completed = container.status.get("state.terminated").exists() && exit.code == 0 && container.is_ready();
    let could_be_next = match container.running_since() {
        Some(since) if container.is_ready() => case.now() <= since + ran_for + ran_for + GATHER_LAG,
        Some(since) => case.now() - since < STABLE_AFTER,
        None => container.waits_for().is_empty() && case.now() - finished < STABLE_AFTER,
    };
    ran_for < STABLE_AFTER && could_be_next && !has_completed
}

fn probe_kills(case: &Case) -> impl Iterator<Item = Trouble<'_>> {
    let events =
        in_events(case, "Pod", &[PROBE_KILL]).filter(|seen| case.read("probe-kill-event", seen.error).is_some());
    events.chain(in_logs(case, "container-killed-by-probe"))
}

pub fn loops(case: &Case, killer: Killer) -> Vec<Victim<'_>> {
    let mut kills = HashMap::<_, Vec<Trouble>>::default();
    probe_kills(case).for_each(|kill| kills.entry((kill.namespace, kill.name, kill.container)).or_default().push(kill));
    let is_killed_slowly = |container: Container| {
        let kills = kills.get(&(container.pod.namespace(), container.pod.name(), container.name()));
        kills.is_some_and(|kills| {
            let recent = kills.iter().filter(|kill| case.now() - kill.until < SLOW_LOOP);
            let latest = kills.iter().map(|kill| kill.until).max().unwrap_or(case.now());
            let pace = container.last_exit().and_then(|exit| exit.ran_for()).unwrap_or_default();
            recent.map(|kill| kill.count).sum::<usize>() >= LOOPING && case.now() <= latest + pace + pace + GATHER_LAG
        })
    };
    let looping = live_containers(case).filter(|container| {
        is_looping(case, *container) || (container.restarts() >= LOOPING && is_killed_slowly(*container))
    });
    let states = looping.map(|container| {
        let since = container.last_exit().and_then(|exit| exit.started.filter(|at| at.0 > 0).or(exit.finished));
        let state = of_container(case, container, "Restarting", since, container.status.key("restartCount"));
        Trouble { error: "", ..state }
    });
    let events =
        in_events(case, "Pod", &["BackOff"]).filter(|seen| case.read("restart-backoff-event", seen.error).is_some());
    let back_offs = events.chain(in_logs(case, "container-backing-off")).map(|seen| Trouble { error: "", ..seen });
    let mut found = victims(case, kind::POD, states.chain(back_offs).chain(probe_kills(case)), is_stated);
    found.retain(|victim| {
        let patience = if victim.object.is_some() { Span(0) } else { Span::minutes(1) };
        victim.outlasts(case, patience) && killer_of(victim) == killer
    });
    found
}

fn killer_of(victim: &Victim) -> Killer {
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
    if container.is_some_and(Container::was_oom_killed) {
        Killer::Memory
    } else if victim.sightings.iter().filter(|seen| seen.reason == PROBE_KILL).any(explains_last_run) {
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
        let is_kill =
            victim.sightings.iter().any(|seen| seen.reason == PROBE_KILL && step.evidence.contains(&seen.place));
        step.text = if is_kill {
            format!("Kubelet killed container {name} of {} for failing its probe", victim.name)
        } else {
            format!("Kubelet held back the restart of container {name} of {}", victim.name)
        };
    }
    steps.extend(victim.container().and_then(|container| {
        let exit = container.last_exit()?;
        let after = exit.ran_for().map(|span| format!(" after {span}")).unwrap_or_default();
        let text = format!("Container {name} ended{after} with exit code {} ({})", exit.code, exit.reason);
        Some(Step::of_object("container-exited", exit.finished?, text, exit.place))
    }));
    steps
}

/// `Container main of pod web-1 has restarted 5 times`, as far as that is known.
pub fn told(victim: &Victim) -> String {
    let restarts = victim.container().map(Container::restarts).filter(|restarts| *restarts > 0);
    let how = match restarts {
        Some(restarts) => format!("has restarted {}", times(restarts)),
        None if victim.is_over() => "kept restarting".to_owned(),
        None => "keeps restarting".to_owned(),
    };
    format!("Container {} of pod {} {how}", victim.container_name, victim.name)
}
