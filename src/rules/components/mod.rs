//! Parts of Kubernetes itself that do not run.

mod down;
mod neglect;

pub(super) const FAMILY: super::Family = super::Family { rules: &[down::RULE], nets: &[], toml: &[] };
