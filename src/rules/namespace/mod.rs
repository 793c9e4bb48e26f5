//! Namespace deletion: late, or stuck.

mod blocker;
mod deletion;
mod late;
mod pod_teardown;
mod stuck;

use super::Family;

pub(super) const FAMILY: Family =
    Family { rules: &[late::RULE, stuck::RULE], toml: &[include_str!("signatures.toml")] };
