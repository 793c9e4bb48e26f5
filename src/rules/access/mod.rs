//! Requests that admission or RBAC refused.

mod client;
mod denied;
mod plugin;
mod quota;
mod rbac;
mod refusal;
mod startup;
mod story;
mod webhook;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[denied::RULE, rbac::RULE, webhook::RULE],
    nets: &[quota::RULE],
    toml: &[include_str!("signatures.toml")],
};
