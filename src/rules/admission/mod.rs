//! Requests that the API server refused, and tests that failed.

mod access;
mod backend;
mod client;
mod denied;
mod plugin;
mod refusal;
mod startup;
mod story;
mod test_failed;
mod test_surroundings;
mod webhook;

use super::Family;

pub(super) const FAMILY: Family = Family {
    rules: &[denied::RULE, webhook::RULE, access::RULE, test_failed::RULE],
    toml: &[include_str!("signatures.toml")],
};

/// The rules that can explain why a pod does not run or is not ready: its own faults, and its node's.
const POD_AND_NODE_FAULTS: [&[&str]; 2] = [super::workload::POD_FAULTS, &["taint-eviction", "node-not-ready"]];
