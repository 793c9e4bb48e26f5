//! Services and their callers, ingress, DNS and the pod network.

mod calls;
mod connectivity;
mod cross_node;
mod dependency;
mod diagnosis;
mod dns_failing;
mod entrance;
mod ingress;
mod misaddressed;
mod service_broken;
mod wiring;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[connectivity::RULE, dns_failing::RULE, ingress::RULE, service_broken::RULE],
    nets: &[dependency::RULE],
    toml: &[include_str!("signatures.toml"), include_str!("calls.toml")],
};
