//! The API server, the APIs behind it, and the controllers that stop when a call to it fails.

mod aggregated;
mod collector;
mod collector_history;
mod collector_silent;
mod collector_stalled;
mod conversion;
mod cut_off;
mod fault;
mod leader_election_lost;
mod lease_loss;
mod outage;
mod unavailable;
mod unlistable;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[
        aggregated::RULE,
        collector_stalled::RULE,
        conversion::RULE,
        leader_election_lost::RULE,
        unavailable::RULE,
    ],
    nets: &[],
    toml: &[include_str!("rules.toml"), include_str!("signatures.toml")],
};
