//! What is particular to OpenShift: cluster operators, updates, machine config pools, ingress, DNS, checks and alerts.

mod alert_firing;
mod beneath;
mod budget;
mod config_drift;
mod connectivity;
mod dns_failing;
mod drain_blocked;
mod eviction;
mod ingress;
mod operator;
mod operator_degraded;
mod operator_unavailable;
mod pool;
mod pool_degraded;
mod rollout;
mod update;
mod upgrade_stuck;

use super::Family;
use crate::case::Case;
use crate::time::Time;

pub(super) const FAMILY: Family = Family {
    rules: &[
        operator_unavailable::RULE,
        operator_degraded::RULE,
        upgrade_stuck::RULE,
        pool_degraded::RULE,
        drain_blocked::RULE,
        config_drift::RULE,
        rollout::RULE,
        ingress::RULE,
        dns_failing::RULE,
        connectivity::RULE,
        alert_firing::RULE,
    ],
    toml: &[include_str!("signatures.toml")],
};

const OPERATOR_FAULTS: &[&str] = &["operator-unavailable", "operator-degraded"];
/// How many names a sentence lists.
const TOLD: usize = 3;

/// `for 58m18s at the gather`. Loose files need not have been saved together, so there an age would be a guess.
fn lasting(case: &Case, since: Time) -> String {
    match case.clock.is_stated {
        true => format!("for {} at the gather", case.now() - since),
        false => format!("since {}", since.format("%Y-%m-%d %H:%M:%S")),
    }
}
