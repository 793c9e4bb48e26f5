//! The general rules that go by errors, whoever logs them.

pub(super) const FAMILY: super::Family =
    super::Family { rules: &[], nets: &[], toml: &[include_str!("../../signature/known_errors.toml")] };
