//! The general rules that go by errors, whoever logs them, and the leads that are left over.

mod explained;
pub mod leads;
mod noise;
mod repeated;
mod shared_error;
mod shared_fault;
mod shortage;
mod telling_error;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[],
    // An error that many share is told once, before each is looked at alone.
    nets: &[shared_fault::RULE, telling_error::RULE],
    toml: &[include_str!("../../signature/known_errors.toml"), include_str!("signatures.toml")],
};
