//! Ingress, DNS and the pod network.

mod connectivity;
mod dns_failing;
mod ingress;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[connectivity::RULE, dns_failing::RULE, ingress::RULE],
    nets: &[],
    toml: &[include_str!("signatures.toml")],
};
