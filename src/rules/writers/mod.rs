//! Clients that do harm by what they send: two that undo each other's writes, and one that floods the API or etcd.

mod api_flood;
mod fight;
mod object_flood;

pub(super) const FAMILY: super::Family =
    super::Family { rules: &[api_flood::RULE, fight::RULE], nets: &[object_flood::RULE], toml: &[] };
