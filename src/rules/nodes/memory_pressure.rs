use super::pressure::{Resource, Why};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: MEMORY.rule,
    summary: "A node is short of memory, or was, and its kubelet evicts pods.",
    explanation: "\
Reads the MemoryPressure condition, the kubelet's Events and log, and the pods that were evicted for memory. All that \
happened on a node with less than an hour between is one finding, with the evicted pods as victims. Three or more nodes \
of a pool are one finding.

It is active while the condition holds, and then critical on a control-plane node. `NodeHasSufficientMemory` Events are \
no fault, and a container that passes its own limit is `oom-killed`.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check: |case| MEMORY.check(case),
};

const MEMORY: Resource = Resource {
    rule: "node-memory-pressure",
    noun: "memory",
    condition: "MemoryPressure",
    need: Need::Memory,
    why: Why::LowMemory,
    names: &["memory", "MemoryPressure"],
    onset: "NodeHasInsufficientMemory",
    failed_cleanups: &[],
    advice: &[
        "Find the consumer with `oc adm top pods -A --sort-by=memory`, then set requests, limits and the system's reservation.",
        "Do not just reboot: the load comes back, and meanwhile moves to the other nodes.",
    ],
};
