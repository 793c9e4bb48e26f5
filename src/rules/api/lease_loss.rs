//! Each time that a container lost its leader lease: why, and who led next.

use super::fault::{self, Fault};
use crate::case::FileId;
use crate::rules::prelude::*;

/// OpenShift's operators try for 107 s. Errors from before that are of an earlier trouble.
const LONGEST_RENEWAL: Span = Span::seconds(115);
/// A leader logs its exit as soon as it has lost.
const EXITS_WITHIN: Span = Span::seconds(30);

pub struct Loss<'a> {
    pub signal: Signal<'a>,
    /// Empty if the log does not name it.
    pub lease: &'a str,
    /// Whether it exited while starting its controllers, and not for a renewal that failed.
    pub failed_to_start: bool,
    pub acquired: Option<Signal<'a>>,
    pub failed_calls: Vec<Signal<'a>>,
    /// The error that says most, and what it means.
    pub error: Option<(&'a str, Fault)>,
    pub takeover: Option<Signal<'a>>,
}

/// In order of time.
pub fn all(case: &Case) -> Vec<Loss<'_>> {
    let (lost, exits) = (case.signals("leader-lease-lost"), case.signals("leader-exited"));
    if lost.is_empty() && exits.is_empty() {
        return Vec::new();
    }
    let acquisitions = case.signals("leader-lease-acquired");
    let (calls, lost_in, exits_in) =
        (by_file(case.signals("leader-lease-call-failed")), by_file(lost.clone()), by_file(exits.clone()));
    let by_lease = acquisitions.iter().copied().into_group_map_by(|signal| signal.get("lease"));
    let acquired_in = by_file(acquisitions);
    let unannounced =
        exits.into_iter().filter(|exit| in_log(&lost_in, *exit, exit.at - EXITS_WITHIN, exit.at).is_empty());
    let is_unwilling = |signal: &Signal| !signal.get("error").contains("context canceled");
    let losses = lost.into_iter().chain(unannounced).filter(is_unwilling).filter_map(|signal| {
        let acquired = in_log(&acquired_in, signal, Time(i64::MIN), signal.at).last().copied();
        let failed_to_start = signal.get("lease").is_empty() && !signal.get("error").is_empty();
        let lease = acquired.filter(|_| signal.get("lease").is_empty()).unwrap_or(signal).get("lease");
        let from = (signal.at - LONGEST_RENEWAL).max(acquired.map_or(Time(i64::MIN), |acquired| acquired.at));
        let mut failed_calls = in_log(&calls, signal, from, signal.at).to_vec();
        failed_calls.retain(is_unwilling);
        // Older clients log "failed to renew" on an orderly stop too, but no failed call.
        let has_exited = !in_log(&exits_in, signal, signal.at, signal.at + EXITS_WITHIN).is_empty();
        if failed_calls.is_empty() && !has_exited && !signal.get("error").contains("deadline exceeded") {
            return None;
        }
        // The last call is cut short by the deadline whatever was wrong, so a timeout says least.
        let errors = failed_calls.iter().rev().take(10).chain(failed_to_start.then_some(&signal));
        let faults = errors.filter_map(|call| Some((call.get("error"), Fault::of(case, call.get("error"))?)));
        let error = faults.min_by_key(|(_, fault)| fault.clone());
        let later = by_lease.get(lease).map_or(&[][..], Vec::as_slice);
        let takeover = later.get(later.partition_point(|next| next.at <= signal.at)).copied();
        Some(Loss { signal, lease, failed_to_start, acquired, failed_calls, error, takeover })
    });
    losses
        .filter(|loss| !loss.failed_to_start || loss.acquired.is_some())
        .sorted_by_key(|loss| loss.signal.at)
        .collect()
}

type ByFile<'a> = HashMap<FileId, Vec<Signal<'a>>>;

fn by_file(signals: Vec<Signal<'_>>) -> ByFile<'_> {
    let mut files = ByFile::default();
    signals.into_iter().for_each(|signal| files.entry(signal.place.file).or_default().push(signal));
    files
}

/// The signals of a period in the log that holds `beside`.
fn in_log<'s, 'a>(files: &'s ByFile<'a>, beside: Signal, from: Time, to: Time) -> &'s [Signal<'a>] {
    let signals = files.get(&beside.place.file).map_or(&[][..], Vec::as_slice);
    let from_first = &signals[signals.partition_point(|signal| signal.at < from)..];
    &from_first[..from_first.partition_point(|signal| signal.at <= to)]
}

impl Loss<'_> {
    pub fn pod(&self) -> Option<ObjectRef> {
        self.signal.writer().map(|(pod, _)| pod)
    }

    pub fn is_of_control_plane(&self) -> bool {
        source::CONTROL_PLANE.contains(&self.signal.source())
    }

    /// Many containers are called `manager`, so any but the control plane's goes by its lease.
    pub fn component(&self) -> &str {
        let lease = self.lease.rsplit('/').next().filter(|lease| !lease.is_empty() && !self.is_of_control_plane());
        lease.unwrap_or(self.signal.source())
    }

    /// A sidecar that talks only to its own node's API server loses its lease in every rollout.
    pub fn is_routine(&self) -> bool {
        !self.is_of_control_plane() && self.failed_calls.iter().any(|call| fault::is_local(call.get("error")))
    }

    /// When the trouble began.
    pub fn onset(&self) -> Time {
        self.failed_calls.first().unwrap_or(&self.signal).at
    }
}
