//! Certificates, and the clocks that judge them.

mod account;
mod clock_skew;
mod csr_pending;
mod invalid;
mod misdirected;
mod rejection;
mod rotation_overdue;
mod source;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[clock_skew::RULE, csr_pending::RULE, invalid::RULE, misdirected::RULE, rotation_overdue::RULE],
    nets: &[],
    toml: &[include_str!("signatures.toml")],
};
