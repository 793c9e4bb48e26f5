use super::pressure::{Resource, Why};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: PIDS.rule,
    summary: "A node is short of process IDs, or was, and its kubelet evicts pods.",
    explanation: "\
Reads the PIDPressure condition, the kubelet's Events and log, and the pods that were evicted for process IDs. It is \
active while the condition holds, and then critical on a control-plane node. Three or more nodes of a pool are one finding.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check: |case| PIDS.check(case),
};

const PIDS: Resource = Resource {
    rule: "node-pid-pressure",
    noun: "process IDs",
    condition: "PIDPressure",
    need: Need::Unhindered,
    why: Why::LowPids,
    names: &["pids", "PIDPressure"],
    onset: "NodeHasInsufficientPID",
    failed_cleanups: &[],
    advice: &[
        "Find the pod that makes the threads with `ps -eo nlwp,pid,comm --sort=-nlwp` on the node, and set podPidsLimit.",
    ],
};
