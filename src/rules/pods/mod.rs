//! Pods that do not start or do not stay up.

mod config_error;
mod crash_loop;
mod evicted;
mod image_pull;
mod not_starting;
mod oom_killed;
mod probe_failing;
mod probe_fault;
mod restart;
mod sandbox;
mod settings;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[
        config_error::RULE,
        crash_loop::RULE,
        evicted::RULE,
        image_pull::RULE,
        oom_killed::RULE,
        probe_failing::RULE,
        sandbox::RULE,
    ],
    nets: &[not_starting::RULE],
    toml: &[include_str!("errors.toml"), include_str!("signatures.toml")],
};
