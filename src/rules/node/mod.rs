//! Nodes: readiness, reboots, pressure and the container runtime.

mod disk_pressure;
pub mod machine;
pub mod maintenance;
mod memory_pressure;
mod not_ready;
mod pleg;
mod pool;
mod pressure;
mod readiness;
mod rebooted;
mod runtime_timeout;
pub mod sighting;
mod slow_join;

use super::Family;

pub(super) const FAMILY: Family = Family {
    rules: &[
        not_ready::RULE,
        rebooted::RULE,
        memory_pressure::RULE,
        disk_pressure::RULE,
        pleg::RULE,
        runtime_timeout::RULE,
    ],
    toml: &[include_str!("signatures.toml")],
};
