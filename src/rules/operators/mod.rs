//! Cluster operators, the operators that OLM installs, and alerts.

mod alert_firing;
mod beneath;
mod complaint;
mod degraded;
mod unavailable;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[alert_firing::RULE, degraded::RULE, unavailable::RULE],
    nets: &[],
    toml: &[include_str!("rules.toml"), include_str!("signatures.toml")],
};
