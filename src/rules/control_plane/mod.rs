//! The control plane: etcd, the API server, leader leases, static-pod installers and certificates.

mod api_error;
mod api_outage;
mod apiserver_unavailable;
mod certificate_error;
mod certificate_invalid;
mod clock_skew;
mod csr_pending;
mod etcd_database_large;
mod etcd_elections;
mod etcd_latency;
mod etcd_member_down;
mod etcd_members;
mod etcd_slow;
mod installer_failed;
mod leader_election_lost;
mod lease_loss;
mod rotation_overdue;

use super::Family;

pub(super) const FAMILY: Family = Family {
    rules: &[
        etcd_slow::RULE,
        etcd_elections::RULE,
        etcd_member_down::RULE,
        etcd_database_large::RULE,
        apiserver_unavailable::RULE,
        leader_election_lost::RULE,
        installer_failed::RULE,
        certificate_invalid::RULE,
        rotation_overdue::RULE,
        clock_skew::RULE,
        csr_pending::RULE,
    ],
    toml: &[include_str!("signatures.toml")],
};
