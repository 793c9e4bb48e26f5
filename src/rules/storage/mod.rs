//! Claims without a volume, and volumes that do not mount.

mod attach;
mod claim_unbound;
mod fit;
mod volume_mount;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[attach::RULE, claim_unbound::RULE, volume_mount::RULE],
    nets: &[],
    toml: &[include_str!("errors.toml"), include_str!("signatures.toml")],
};
