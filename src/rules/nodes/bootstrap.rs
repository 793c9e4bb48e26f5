//! The part of `unit-failing` that is about the bootstrap machine: which pods it waits for.

use crate::rules::prelude::*;

pub const UNIT: &str = "bootkube";

pub fn explain(case: &Case, finding: &mut Finding) {
    let by_pod = group_by(case.signals("bootstrap-pod-status"), |line| line.get("pod"));
    let latest = by_pod.values().filter_map(|lines| lines.last().copied());
    let (absent, stuck): (Vec<_>, Vec<_>) =
        latest.filter(|line| line.get("state") != "Ready").partition(|line| line.get("state") == "DoesNotExist");
    let waits_for = |line: &Signal| format!("{}/{} ({})", line.get("namespace"), line.get("pod"), line.get("state"));
    // The operators that make the absent pods are themselves made by the version operator.
    let Some(first) = stuck.first().or(absent.first()) else { return };
    finding.title = format!("The install is stuck: bootkube times out waiting for pod {}", waits_for(first));
    finding.say(format!("It waits for {}.", list(stuck.iter().chain(&absent).map(waits_for), 4)));
    finding.cite(stuck.iter().chain(&absent).map(|line| line.place));
    finding.advise(match first.get("state") {
        "Pending" => {
            "A pod stays Pending while no control-plane machine has joined. Check that those machines booted, \
             fetched their Ignition file from port 22623 and resolve api-int."
        }
        _ => "Read the log of that pod's operator, on the control-plane machines.",
    });
    finding.advise("Collect the logs of all machines: `openshift-install gather bootstrap`");
}
