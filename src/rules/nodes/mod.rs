//! Nodes: readiness, reboots, pressure and the container runtime.

mod alike;
mod disk_pressure;
mod memory_pressure;
mod not_ready;
mod pleg;
mod pressure;
mod rebooted;
mod runtime_timeout;
mod slow_join;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[
        disk_pressure::RULE,
        memory_pressure::RULE,
        not_ready::RULE,
        pleg::RULE,
        rebooted::RULE,
        runtime_timeout::RULE,
    ],
    nets: &[],
    toml: &[include_str!("rules.toml"), include_str!("signatures.toml")],
};
