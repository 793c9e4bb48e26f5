use super::pressure::{Resource, Why};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: DISK.rule,
    summary: "A node is short of disk space or inodes, or was, and its kubelet evicts pods.",
    explanation: "\
Reads the DiskPressure condition, the kubelet's Events and log, and the pods that were evicted for storage or inodes. \
Three failed image cleanups are reported by themselves, as the warning before the pressure. All that happened on a \
node with less than an hour between is one finding. Three or more nodes of a pool are one finding.

It is active while the condition holds, and then critical on a control-plane node. A pod that is evicted for passing \
its own storage limit says nothing about the node, and is left out.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check: |case| DISK.check(case),
};

const DISK: Resource = Resource {
    rule: "node-disk-pressure",
    noun: "disk space",
    condition: "DiskPressure",
    need: Need::Disk,
    why: Why::LowDiskSpace,
    names: &["ephemeral-storage", "inodes", "nodefs", "imagefs", "DiskPressure"],
    onset: "NodeHasDiskPressure",
    failed_cleanups: &["ImageGCFailed", "FreeDiskSpaceFailed"],
    advice: &[
        "Find what fills the disk with `df -h`, `df -i` and `du -xsh /var/*` on the node, then prune it or enlarge the disk.",
        "Do not delete files under /var/lib/containers yourself: that corrupts the runtime's storage.",
    ],
};
