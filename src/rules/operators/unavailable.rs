use super::complaint;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "operator-unavailable",
    summary: "A cluster operator reports that what it manages is not available.",
    explanation: "\
Reads each ClusterOperator for `Available=False`, and traces it as `operator-degraded` does. It is critical for the \
operators without which users cannot log in, reach the API, or run and reach their applications, and a warning for the rest.

An operator that has been unavailable for under 2 minutes while it or the cluster rolls out, or in the first hour of an \
install, is `info`.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: super::beneath::Why::ALL,
    check,
};

const ESSENTIAL: [&str; 12] = [
    "authentication",
    "console",
    "dns",
    "etcd",
    "image-registry",
    "ingress",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "network",
    "openshift-apiserver",
    "openshift-controller-manager",
];

fn check(case: &Case) -> Vec<Finding> {
    let mut findings = complaint::findings(case, &RULE, true);
    for finding in &mut findings {
        if finding.severity == Severity::Warning && ESSENTIAL.contains(&finding.subject.name.as_str()) {
            finding.severity = Severity::Critical;
        }
    }
    findings
}
