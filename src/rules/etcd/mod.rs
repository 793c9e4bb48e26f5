//! etcd: its speed, its members and its database.

mod database_large;
mod elections;
mod latency;
mod member_down;
mod slow;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[database_large::RULE, elections::RULE, member_down::RULE, slow::RULE],
    nets: &[],
    toml: &[include_str!("rules.toml"), include_str!("signatures.toml")],
};
