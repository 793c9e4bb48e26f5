//! What Kubernetes' own controllers trip over: APIs that do not answer, taints, pods without a place, and objects that
//! a controller keeps adding to.

mod api;
mod garbage;
mod pileup;
mod scheduling;
mod spell;

use super::Family;

pub(super) const FAMILY: Family = Family {
    rules: &[
        api::aggregated::RULE,
        api::conversion::RULE,
        garbage::stalled::RULE,
        pileup::finalizers::RULE,
        pileup::conditions::RULE,
        scheduling::taint_eviction::RULE,
        scheduling::unschedulable::RULE,
    ],
    toml: &[include_str!("signatures.toml")],
};

/// How many names a sentence lists, and how many like steps a timeline has.
const TOLD: usize = 3;
