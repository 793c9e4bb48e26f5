//! A garbage collector that has stopped without logging any failure.

use super::collector::{is_piling_up, orphans};
use super::collector_stalled::{Why, new_finding, tell_orphans};
use crate::rules::prelude::*;

/// A working collector deletes an orphan within seconds, and syncs within a minute.
const SILENT_FOR: Span = Span::minutes(10);

pub fn finding(case: &Case) -> Option<Finding> {
    let latest = |signature| case.signals(signature).last().copied();
    let (synced, deleted) = (latest("gc-synced"), latest("gc-deleted"));
    let worked = synced.into_iter().chain(deleted).max_by_key(|line| line.at)?;
    let waiting = latest("gc-waiting").filter(|waiting| waiting.at > worked.at);
    let last = waiting.unwrap_or(worked);
    if Watch::of(case, &[last.source()]).end - last.at < SILENT_FOR {
        return None;
    }
    let orphans = orphans(case);
    // Without the pause, only objects that were made after the collector's last sign show that it has stopped since.
    let is_newer = |orphan: &Object| orphan.created().is_some_and(|created| created > last.at);
    if !is_piling_up(&orphans) || (waiting.is_none() && !orphans.iter().any(is_newer)) {
        return None;
    }
    let (since, left) = (when(case, last.at), count(orphans.len(), "object"));
    let title = format!("The garbage collector has been silent since {since}, and {left} outlived their owners");
    let mut finding = new_finding(title, last.place);
    finding.because(Why::Silent);
    finding.began = Some(last.at);
    finding.confidence = if waiting.is_some() { Confidence::Likely } else { Confidence::Possible };
    finding.say(match waiting {
        Some(_) => format!(
            "At {since} the garbage collector of kube-controller-manager paused to sync its caches, and it never logged that it resumed."
        ),
        None => format!("The garbage collector of kube-controller-manager last logged any work at {since}."),
    });
    finding.steps.push(Step::of_signal("gc-worked", worked, "The garbage collector's last sign of work"));
    finding.tell(waiting.map(|line| Step::of_signal("gc-waiting", line, "It pauses until its caches are synced")));
    tell_orphans(&orphans, &mut finding);
    finding.advise("See what it logged before: `mustread grep -i 'garbage ?collector'`");
    finding.advise("Check that every API answers, and that every kind can be listed: `oc get apiservices`");
    finding.advise("If they can, restart the leading controller manager. A new collector catches up by itself.");
    finding.advise("Do not delete the left-over objects by hand: that only hides the stall.");
    Some(finding)
}
