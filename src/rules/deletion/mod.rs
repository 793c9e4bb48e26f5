//! Namespaces and objects that do not go away, and lists in an object that keep growing.

mod blocker;
mod condition_pileup;
mod finalizer_pileup;
mod growth;
mod namespace;
mod namespace_late;
mod namespace_stuck;
mod pod_teardown;
mod stuck;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[condition_pileup::RULE, finalizer_pileup::RULE, namespace_late::RULE, namespace_stuck::RULE, stuck::RULE],
    nets: &[],
    toml: &[include_str!("signatures.toml")],
};
