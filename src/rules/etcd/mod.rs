//! etcd: its speed, its members and its database.

mod alarm;
mod corrupt;
mod database_large;
mod elections;
mod latency;
mod member_down;
mod slow;
mod unreachable;
mod writes_refused;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[
        corrupt::RULE,
        database_large::RULE,
        elections::RULE,
        member_down::RULE,
        slow::RULE,
        unreachable::RULE,
        writes_refused::RULE,
    ],
    nets: &[],
    toml: &[include_str!("rules.toml"), include_str!("signatures.toml")],
};
