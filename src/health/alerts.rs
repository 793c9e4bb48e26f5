//! The alerts that were firing or pending.

use itertools::Itertools;

use super::check::{Flaw, moment};
use super::{Exam, Outcome, Part};
use crate::case::ObjectRef;
use crate::cluster::alert::{self, Alert};
use crate::wording::{after, count, quoted};

/// Those under `critical` that `oc adm upgrade recommend` asks about, since they slow a drain.
const SLOWING: [&str; 6] = [
    "PodDisruptionBudgetAtLimit",
    "KubeContainerWaiting",
    "KubeletHealthState",
    "KubeNodeNotReady",
    "KubeNodeReadinessFlapping",
    "KubeNodeUnreachable",
];

fn reference(alert: Alert) -> ObjectRef {
    ObjectRef::new("Alert", alert.label("namespace"), alert.name())
}

pub(super) fn examine(exam: &Exam, part: &mut Part) {
    let case = exam.case;
    let Some(firing) = alert::firing(case) else {
        part.unknown("alert-critical", "No alerts were collected");
        return;
    };
    let pending = alert::pending(case);
    let flaws = |outcome, is_wanted: &dyn Fn(Alert) -> bool| {
        let wanted = firing.iter().copied().filter(|alert| is_wanted(*alert));
        let earliest_first = wanted.sorted_by_key(|alert| alert.since()).unique_by(|alert| reference(*alert));
        let flaw = |alert: Alert| {
            let since = alert.since().map(|at| at.format(" since %F %T")).unwrap_or_default();
            let text = format!("{} is firing{}{since}", alert.name(), after(" in ", alert.label("namespace")));
            Flaw::new(outcome, reference(alert), "firing", alert.place(case)).saying(text).because(alert.summary())
        };
        earliest_first.map(flaw).collect_vec()
    };
    let place = alert::listing(case);
    let critical = flaws(Outcome::Fail, &|alert| alert.label("severity") == "critical");
    part.judge("alert-critical", ("No critical alert is firing", place), critical).fix("Follow each alert's runbook.");
    let well =
        format!("No warning is firing; {} of lower severity, {} pending", count(firing.len(), "alert"), pending.len());
    let is_quiet = firing.iter().all(|alert| alert.label("severity") != "critical");
    let well = if is_quiet { well } else { "No warning is firing".to_owned() };
    part.judge("alert-warning", (well, place), flaws(Outcome::Warn, &|alert| alert.label("severity") == "warning"));
    if exam.target.is_some() {
        let slowing =
            flaws(Outcome::Warn, &|it| SLOWING.contains(&it.name()) || it.label("openShiftUpdatePrecheck") == "true");
        part.judge("alert-before-update", ("No alert warns of slow drains", place), slowing)
            .fix("Clear them first, or expect the nodes to take longer.");
    }

    part.when_well =
        Some(if firing.is_empty() { "None firing".to_owned() } else { format!("{} for information", firing.len()) });
    let alerts = firing.iter().map(|alert| (*alert, "firing")).chain(pending.iter().map(|alert| (*alert, "pending")));
    let row = |(alert, state): (Alert, &str)| {
        let subject = if state == "firing" { reference(alert) } else { ObjectRef::default() };
        let about = ["pod", "node", "name", "poddisruptionbudget", "instance"].map(|label| alert.label(label));
        let about = about.into_iter().find(|text| !text.is_empty()).unwrap_or_default();
        part.row(
            &subject,
            alert.place(case),
            [
                &alert.name(),
                &state,
                &alert.label("severity"),
                &moment(alert.since()),
                &alert.label("namespace"),
                &about,
                &quoted(alert.summary()),
            ],
        )
    };
    let rows = alerts.map(row).collect();
    part.table("Alerts", "Name | State | Severity | Since | Namespace | About | Summary", rows);
}
