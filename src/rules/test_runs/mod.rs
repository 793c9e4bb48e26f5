//! Tests that failed or flaked.

mod failed;
mod surroundings;

pub(super) const FAMILY: super::Family =
    super::Family { rules: &[failed::RULE], nets: &[], toml: &[include_str!("signatures.toml")] };
