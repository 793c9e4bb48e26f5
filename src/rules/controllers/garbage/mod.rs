//! The garbage collector, which deletes objects whose owner is gone.

pub mod history;
mod ownerless;
pub mod stalled;

use crate::case::{Case, Signal, kind};
use crate::wording::count;

/// Kubernetes 1.32 dropped the lock that kept all workers waiting for the slowest type.
const FIRST_MINOR_WITHOUT_STALL: u32 = 32;

/// False if the cluster is known to be too new. No kubelet is newer than its control plane.
pub fn can_stall(case: &Case) -> bool {
    let nodes = case.unparsed_objects(kind::NODE);
    let mut minors = nodes
        .iter()
        .filter_map(|node| node.get("status.nodeInfo.kubeletVersion").str().split('.').nth(1)?.parse().ok());
    !minors.any(|minor: u32| minor >= FIRST_MINOR_WITHOUT_STALL)
}

/// The errors that stand beside a type that cannot be listed, and that look like a cause.
pub fn false_leads(case: &Case) -> Vec<String> {
    let total = |signature| case.signals(signature).into_iter().map(Signal::count).sum::<usize>();
    let mut leads = Vec::new();
    if let retries @ 1.. = total("cronjob-write-retried") {
        leads.push(format!(
            "The CronJob controller's \"requeuing\" errors about lost writes ({}) are harmless: it retries them. That controller deletes old Jobs and leaves their pods to the garbage collector.",
            count(retries, "line")
        ));
    }
    if total("quota-sync-failed") > 0 {
        leads.push("The quota controller's timeouts are no second fault: it waits for the same type.".to_owned());
    }
    leads
}
