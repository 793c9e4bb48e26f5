//! Nodes: readiness, reboots, pressure, the container runtime, and the kernel and units beneath them.

mod alike;
mod bootstrap;
mod cloud_provider;
mod disk_pressure;
mod host_network;
mod kernel;
mod memory_pressure;
mod network_plugin;
mod not_ready;
mod pid_pressure;
mod pleg;
mod pressure;
mod rebooted;
mod runtime_timeout;
mod slow_join;
mod teardown;
mod unit_failing;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[
        cloud_provider::RULE,
        disk_pressure::RULE,
        kernel::RULE,
        memory_pressure::RULE,
        network_plugin::RULE,
        not_ready::RULE,
        pid_pressure::RULE,
        pleg::RULE,
        rebooted::RULE,
        runtime_timeout::RULE,
        teardown::RULE,
        unit_failing::RULE,
    ],
    nets: &[host_network::RULE],
    toml: &[include_str!("host.toml"), include_str!("rules.toml"), include_str!("signatures.toml")],
};
