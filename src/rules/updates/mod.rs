//! Updates and rollouts: the cluster version, pools, drains and static-pod installers.

mod config_drift;
mod drain_blocked;
mod eviction;
mod installer_failed;
mod pool_degraded;
mod pool_stalled;
mod rollout;
mod upgrade_stuck;
mod version_failing;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[
        config_drift::RULE,
        drain_blocked::RULE,
        installer_failed::RULE,
        pool_degraded::RULE,
        pool_stalled::RULE,
        rollout::RULE,
        upgrade_stuck::RULE,
        version_failing::RULE,
    ],
    nets: &[],
    toml: &[include_str!("rules.toml"), include_str!("signatures.toml")],
};
