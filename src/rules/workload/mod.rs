//! Pods that do not start or do not stay up, the claims that they wait for, and objects that do not go away.

mod claim_unbound;
mod config_error;
mod container;
mod crash_loop;
mod deletion_stuck;
mod group;
mod image_pull;
mod listing;
mod message;
mod not_starting;
mod oom_killed;
mod probe_failing;
mod restart;
mod sandbox;
mod sighting;
mod victim;
mod volume_mount;

pub(super) use container::{is_unready, unready_pods};
pub(super) use message::{abridged, innermost, quoted};

use super::Family;

pub(super) const FAMILY: Family = Family {
    rules: &[
        crash_loop::RULE,
        oom_killed::RULE,
        probe_failing::RULE,
        image_pull::RULE,
        config_error::RULE,
        sandbox::RULE,
        volume_mount::RULE,
        claim_unbound::RULE,
        not_starting::RULE,
        deletion_stuck::RULE,
    ],
    toml: &[include_str!("signatures.toml"), include_str!("errors.toml")],
};

/// The rules that can say why a pod is not ready.
pub(super) const POD_FAULTS: &[&str] = &[
    "crash-loop",
    "oom-killed",
    "probe-failing",
    "image-pull-failing",
    "container-config-error",
    "sandbox-failing",
    "volume-mount-failing",
    "pod-not-starting",
    "pod-unschedulable",
];
