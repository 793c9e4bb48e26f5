//! Things that happened: changes in the control plane, restarts, alerts, tests and Warning events.

use super::{Draft, Drafts, events_from};
use crate::case::test_run::Outcome;
use crate::case::{Case, kind};
use crate::cluster::{Pod, alert};
use crate::layout::source;
use crate::report::html::exhibits::Tone;

/// A signature, the component whose lane its lines mark, and how.
const CONTROL_PLANE_LINES: [(&str, &str, Tone, &str); 9] = [
    ("apiserver-stopping", source::API_SERVER, Tone::Busy, "Shutting down"),
    ("apiserver-serving", source::API_SERVER, Tone::Good, "Serving"),
    ("etcd-started", source::ETCD, Tone::Busy, "Starting"),
    ("etcd-leader-elected", source::ETCD, Tone::Note, "New leader"),
    ("etcd-quorum-lost", source::ETCD, Tone::Bad, "No quorum"),
    ("leader-lease-acquired", source::CONTROLLER_MANAGER, Tone::Good, "Leads"),
    ("leader-lease-lost", source::CONTROLLER_MANAGER, Tone::Warn, "Lost its lease"),
    ("leader-lease-acquired", source::SCHEDULER, Tone::Good, "Leads"),
    ("leader-lease-lost", source::SCHEDULER, Tone::Warn, "Lost its lease"),
];
const API_SERVER_EVENTS: [(&str, Tone, &str); 4] = [
    ("TerminationStart", Tone::Busy, "Shutting down"),
    ("ShutdownInitiated", Tone::Busy, "Shutting down"),
    ("NonGracefulTermination", Tone::Warn, "Stopped ungracefully"),
    ("KubeAPIReadyz", Tone::Good, "Ready"),
];

pub fn control_plane(case: &Case) -> Drafts<'_> {
    let mut drafts = Drafts::default();
    for (name, lane, tone, label) in CONTROL_PLANE_LINES {
        let Some(signature) = case.signatures().named(name) else { continue };
        let lines = case.signals(name).into_iter().filter(|line| line.source() == lane).map(|line| {
            Draft::new(
                line.at,
                tone,
                label,
                format!("{}: {}", line.writer_node(), signature.told(line.fields())),
                line.place,
            )
        });
        drafts.add(lane, lines);
    }
    for (reason, tone, label) in API_SERVER_EVENTS {
        let events =
            case.events_with(reason).into_iter().filter(|event| event.object_name.starts_with(source::API_SERVER));
        let events = events
            .filter_map(|event| Some(Draft::new(event.last?, tone, label, &*event.fields().object_name, event.place)));
        drafts.add(source::API_SERVER, events);
    }
    for event in case.events_with("LeaderElection") {
        let lane =
            [source::CONTROLLER_MANAGER, source::SCHEDULER].into_iter().find(|lease| **lease == *event.object_name);
        if let Some((lane, at)) = lane.zip(event.last) {
            drafts.add(
                lane,
                [Draft::new(
                    at,
                    if event.text().ends_with("stopped leading") { Tone::Warn } else { Tone::Note },
                    "Lease",
                    event.text(),
                    event.place,
                )],
            );
        }
    }
    drafts.covered = super::errors::periods(case);
    drafts
}

/// A lane for each namespace. A pod remembers only its containers' last exit.
pub fn restarts(case: &Case) -> Drafts<'_> {
    let mut drafts = Drafts::default();
    for pod in case.objects(kind::POD) {
        let exits = pod.containers().filter_map(|container| {
            let exit = container.previous_exit()?;
            let text = format!(
                "{}/{} exited with code {}; restart {}",
                pod.name(),
                container.name(),
                exit.code,
                container.restarts()
            );
            Some(Draft::new(
                exit.finished?,
                if exit.code == 0 { Tone::Note } else { Tone::Warn },
                exit.reason,
                text,
                exit.place,
            ))
        });
        drafts.add(pod.namespace(), exits);
    }
    drafts
}

pub fn alerts(case: &Case) -> Drafts<'_> {
    /// Finding a line reads the file from its start.
    const MOST_CITED: usize = 100;
    let mut drafts = Drafts::default();
    for (number, alert) in alert::firing(case).into_iter().flatten().enumerate() {
        let place = (number < MOST_CITED).then(|| alert.place(case));
        let draft = |at| Draft {
            at,
            until: None,
            tone: Tone::of_alert(alert),
            label: alert.label("severity"),
            text: alert.summary().into(),
            place,
        };
        drafts.add(alert.name(), alert.since().map(|since| draft(since).until(case.now())));
    }
    drafts
}

pub fn tests(case: &Case) -> Drafts<'_> {
    let mut drafts = Drafts::default();
    for test in case.tests() {
        let (lane, tone, label) = match test.outcome {
            Outcome::Failed => (&*test.name, Tone::Warn, "Failed"),
            Outcome::Passed => ("all that passed", Tone::Good, "Passed"),
            _ => ("all that flaked", Tone::Note, "Flaked"),
        };
        let run = test.start.or(test.end).zip(test.end.or(test.start));
        drafts.add(lane, run.map(|(start, end)| Draft::new(start, tone, label, &*test.name, test.place).until(end)));
    }
    drafts
}

/// A lane for each reason, with a mark where an Event first and last happened.
pub fn warnings(case: &Case) -> Drafts<'_> {
    let mut drafts = Drafts { is_problem: true, ..Drafts::default() };
    for event in case.events().filter(|event| event.is_warning) {
        let Some((first, last)) = event.span() else { continue };
        let fields = event.fields();
        let times = [first].into_iter().chain((last > first).then_some(last));
        drafts.add(
            &fields.reason,
            times.map(|at| Draft::new(at, Tone::Note, &fields.object_name, event.text(), event.place)),
        );
    }
    let covered = events_from(case).map(|from| (from, case.now()));
    drafts.covered = drafts.lanes.keys().map(|lane| (*lane, Vec::from_iter(covered))).collect();
    drafts
}
