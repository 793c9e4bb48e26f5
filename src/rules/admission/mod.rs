use super::Family;

pub(super) const FAMILY: Family = Family { rules: &[], toml: &[include_str!("signatures.toml")] };
