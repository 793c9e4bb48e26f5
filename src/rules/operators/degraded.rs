use super::complaint;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "operator-degraded",
    summary: "A cluster operator reports Degraded.",
    explanation: "\
Reads each ClusterOperator, and traces its message to what is beneath it: a node that it names, the unready pods of its \
namespaces, a machine config pool, ingress, DNS, a certificate, a webhook, an aggregated API, etcd or a static pod's \
installer. It is then shown as that finding's symptom. Pods are blamed only where the message speaks of pods or replicas.

An operator that has been degraded for under 5 minutes while it or the cluster rolls out, or in the first hour of an \
install, is `info`. `GarbageCollectorDegraded: error fetching rules` is a fault of monitoring, and is told as one.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: super::beneath::Why::ALL,
    check,
};

fn check(case: &Case) -> Vec<Finding> {
    complaint::findings(case, &RULE, false)
}
