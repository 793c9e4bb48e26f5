//! Cluster operators and their configuration, logins, the operators that OLM installs, and alerts.

mod alert_firing;
mod complaint;
mod configuration;
mod login;
mod olm;
mod trace;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[
        alert_firing::RULE,
        complaint::DEGRADED,
        complaint::STALLED,
        complaint::UNAVAILABLE,
        configuration::RULE,
        login::RULE,
        olm::group::RULE,
        olm::plan::FAILED,
        olm::plan::UNAPPROVED,
        olm::plan::UNPACK_FAILED,
        olm::resolution::RULE,
        olm::version::RULE,
    ],
    nets: &[],
    toml: &[include_str!("rules.toml"), include_str!("errors.toml")],
};
