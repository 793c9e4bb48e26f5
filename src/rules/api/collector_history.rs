//! The collector's failed attempts to sync, joined into stalls, and what set each off.

use super::unlistable::Unlistable;
use crate::rules::prelude::*;

const ATTEMPT_SECONDS: i64 = 30;
/// A busy cluster's first sync can take an attempt or two.
const FEWEST_ATTEMPTS: i64 = 3;
/// Longer than a controller manager takes to restart, or another to take the lead.
const HANDOVER: Span = Span::minutes(10);
/// Controllers start one after another, the collector among them.
const STARTS_WITHIN: Span = Span::minutes(2);

pub struct Stall<'a> {
    pub timeouts: Vec<Signal<'a>>,
    pub first: Signal<'a>,
    pub last: Signal<'a>,
    /// When attempt 1 began, at the latest.
    pub onset: Time,
    pub recovery: Option<Signal<'a>>,
    pub status: Status,
}

pub enum Trigger {
    Restart(Step),
    NewType(Step),
}

pub fn attempt(timeout: Signal) -> i64 {
    timeout.get("attempt").parse::<u32>().map_or(0, i64::from)
}

impl<'a> Stall<'a> {
    pub fn all(case: &'a Case) -> Vec<Stall<'a>> {
        // A timeout without a counter comes from a collector that carries on.
        let (timeouts, carried_on): (Vec<_>, Vec<_>) =
            case.signals("gc-sync-failed").into_iter().partition(|timeout| attempt(*timeout) > 0);
        if timeouts.is_empty() {
            return Vec::new();
        }
        let working = case.signals("gc-synced").into_iter().merge_by(carried_on, |a, b| a.at <= b.at).collect_vec();
        let recovery = |after: Time| working.get(working.partition_point(|signal| signal.at <= after)).copied();
        let continues = |a: &Signal, b: &Signal| {
            let counts_on =
                a.writer() == b.writer() && attempt(*b) > attempt(*a) && began(*b) <= a.at + drift(b.at - a.at);
            recovery(a.at).is_none_or(|recovery| recovery.at > b.at) && (b.at - a.at <= HANDOVER || counts_on)
        };
        let runs = timeouts.chunk_by(continues).collect_vec();
        let next_starts = runs.iter().skip(1).map(|run| run.first().map(|timeout| timeout.at)).chain([None]);
        let stall = |(run, next): (&&[Signal<'a>], Option<Time>)| {
            let (first, last) = (*run.first()?, *run.last()?);
            let recovery = recovery(last.at).filter(|recovery| next.is_none_or(|next| recovery.at < next));
            let status = match (recovery, next) {
                (None, None) => {
                    Watch::of(case, &[last.source()]).judge(last.at, Watch::RETRIED_WITHIN).max(Status::Unknown)
                }
                _ => Status::Resolved,
            };
            let attempts = run.iter().map(|timeout| attempt(*timeout)).max()?.max(run.len() as i64);
            let timeouts = run.to_vec();
            (attempts >= FEWEST_ATTEMPTS).then(|| Stall {
                timeouts,
                first,
                last,
                onset: began(first),
                recovery,
                status,
            })
        };
        runs.iter().zip(next_starts).filter_map(stall).collect()
    }

    /// The types that could not be listed when the collector last timed out. Only those with the best evidence count:
    /// a type that it had listed before it broke holds nothing up.
    pub fn awaited<'t, 'u>(&self, case: &Case, types: &'t [Unlistable<'u>]) -> Vec<&'t Unlistable<'u>> {
        let slack = Span::seconds(3 * ATTEMPT_SECONDS);
        let was_failing = |found: &&Unlistable| {
            let is_current = self.status != Status::Resolved && found.status(case) != Status::Resolved;
            is_current
                || found
                    .period()
                    .is_some_and(|(start, end)| start <= self.last.at + slack && end >= self.last.at - slack)
        };
        types.iter().filter(was_failing).max_set_by_key(|found| {
            let mut errors = found.errors.iter().flat_map(|episode| &episode.sightings);
            (found.unsynced.is_some(), found.unsynced.is_some() || errors.any(|it| it.source == self.last.source()))
        })
    }

    /// Whether the log reaches back to the first attempt.
    pub fn is_onset_seen(&self) -> bool {
        attempt(self.first) == 1
    }

    /// The time around the estimated onset in which the real one lies.
    fn is_near_onset(&self, at: Time) -> bool {
        self.onset - drift(self.first.at - self.onset) <= at && at <= (self.onset + STARTS_WITHIN).min(self.first.at)
    }

    pub fn trigger(&self, case: &'a Case) -> Option<Trigger> {
        let last_sync = case.signals("gc-synced").into_iter().rfind(|synced| synced.at < self.first.at);
        let is_trigger = |at: Time| self.is_near_onset(at) && last_sync.is_none_or(|synced| synced.at < at);
        let latest = |signature| case.signals(signature).into_iter().rfind(|signal| is_trigger(signal.at));
        let restart = |source: &str, at: Time, text: &str, place: Place| {
            Trigger::Restart(Step::new("controller-manager-restarted", source, at, text, place))
        };
        if let Some(lead) = latest("controllers-started") {
            let text = "A controller manager took the lead, and had to list every type afresh";
            return Some(restart(lead.source(), lead.at, text, lead.place));
        }
        if let Some(sync) = latest("gc-sync-began") {
            // The list is sorted, and only a new process adds the core types.
            return Some(match sync.get("added") {
                added if added.starts_with("/v1, ") => {
                    restart(sync.source(), sync.at, "A new garbage collector began to list every type", sync.place)
                }
                _ => Trigger::NewType(Step::of_signal(
                    "gc-sync-began",
                    sync,
                    "The cluster's types changed, and the garbage collector paused to list them",
                )),
            });
        }
        let pod = case.resolve(&self.first.writer()?.0)?;
        let started = pod.container(source::CONTROLLER_MANAGER)?.status.get("state.running.startedAt");
        let at = started.time().filter(|at| is_trigger(*at))?;
        Some(restart(
            source::OBJECTS,
            at,
            "The controller manager restarted, and had to list every type afresh",
            pod.place_of(started),
        ))
    }

    /// The update that was under way at the onset, and its version.
    pub fn update(&self, case: &'a Case) -> Option<(Step, &'a str)> {
        let earliest_onset = self.onset - drift(self.first.at - self.onset);
        let covers = |it: &Update| {
            !it.is_install && it.started <= self.onset && it.completed.is_none_or(|end| end >= earliest_onset)
        };
        let update = Update::history(case).into_iter().find(covers)?;
        let text = format!("The cluster began to update to {}", update.target);
        Some((Step::of_object("update-began", update.started, text, update.cite("version")), update.target))
    }
}

fn began(timeout: Signal) -> Time {
    timeout.at - Span::seconds(attempt(timeout) * ATTEMPT_SECONDS)
}

/// Each attempt also spends a moment on discovery, so the counter falls behind the clock.
fn drift(elapsed: Span) -> Span {
    Span(STARTS_WITHIN.0 + elapsed.0 / 10)
}
