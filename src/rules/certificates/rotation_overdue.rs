use crate::cluster::certificate::{SECRET, is_copy};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "certificate-rotation-overdue",
    summary: "A certificate that an operator should have rotated is near its end, or past it, at gather time.",
    explanation: "\
OpenShift's operators note each certificate's dates on its Secret, and rotate it by 80% of its life at the latest. The \
rule reads those dates in the namespaces of the control plane and the network, and compares them with the time of the \
gather. From 90% it is a warning, and after the end critical. All overdue certificates are one finding.

A short life alone is no fault: a new cluster's first certificates last a day. The numbered copies that old revisions \
keep are ignored.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { NotRotated: "the operator did not rotate it" }

/// Where operators keep the certificates that they rotate. Parsing every namespace's Secrets would cost far more.
const NAMESPACES: [&str; 10] = [
    "openshift-config-managed",
    "openshift-etcd",
    "openshift-kube-apiserver",
    "openshift-kube-apiserver-operator",
    "openshift-kube-controller-manager",
    "openshift-kube-controller-manager-operator",
    "openshift-kube-scheduler",
    "openshift-machine-config-operator",
    "openshift-network-node-identity",
    "openshift-ovn-kubernetes",
];
const NOT_BEFORE: &str = "auth.openshift.io/certificate-not-before";
const NOT_AFTER: &str = "auth.openshift.io/certificate-not-after";
const CERTIFICATES_TOLD: usize = 6;

struct Certificate<'a> {
    secret: Object<'a>,
    due: Time,
    ends: Time,
}

fn overdue(secret: Object<'_>, now: Time) -> Option<Certificate<'_>> {
    let (begins, ends) = (secret.annotation(NOT_BEFORE).time()?, secret.annotation(NOT_AFTER).time()?);
    let tenth = (ends - begins).0 / 10;
    (!is_copy(secret) && now > ends - Span(tenth)).then(|| Certificate { secret, due: ends - Span(2 * tenth), ends })
}

fn check(case: &Case) -> Vec<Finding> {
    let secrets = NAMESPACES.into_iter().flat_map(|namespace| case.objects_in(SECRET, namespace));
    // Nothing rotates the certificates of an etcd member that was replaced.
    let is_of_lost_node = |secret: &Object| {
        let prefixes = ["etcd-peer-", "etcd-serving-metrics-", "etcd-serving-"];
        let node = prefixes.iter().find_map(|prefix| secret.name().strip_prefix(prefix));
        node.is_some_and(|node| case.object(kind::NODE, "", node).is_none())
    };
    let certificates =
        secrets.filter(|secret| !is_of_lost_node(secret)).filter_map(|secret| overdue(secret, case.now()));
    finding(case, &certificates.sorted_by_key(|certificate| certificate.ends).collect_vec()).into_iter().collect()
}

fn finding(case: &Case, certificates: &[Certificate]) -> Option<Finding> {
    let (first, now) = (certificates.first()?, case.now());
    let cite = |certificate: &Certificate| certificate.secret.place_of(certificate.secret.annotation(NOT_AFTER));
    let fate = |ends: Time| match ends <= now {
        true => format!("expired {} before the gather", now - ends),
        false => format!("expires {} after the gather", ends - now),
    };
    let (subject, title) = match certificates.len() {
        1 => (
            first.secret.reference(),
            format!("Certificate {} was not rotated, and {}", first.secret.name(), fate(first.ends)),
        ),
        all => (
            ObjectRef::component("control-plane"),
            format!("{all} certificates were not rotated; the first {}", fate(first.ends)),
        ),
    };
    let mut finding = Finding::new(RULE.name, subject, title, cite(first));
    let expired = certificates.iter().filter(|certificate| certificate.ends <= now).count();
    if expired > 0 {
        finding.severity = Severity::Critical;
    }
    finding.because(Why::NotRotated);
    finding.began = certificates.iter().map(|certificate| certificate.due).min();
    finding.say(format!(
        "{} should have been rotated by now: {}.",
        count(certificates.len(), "certificate"),
        list(certificates.iter().map(|certificate| certificate.secret.name()), 4)
    ));
    finding.say("That happens when the operator is not running or cannot write, or when the cluster was switched off.");
    finding.say("Components that rely on a certificate cannot talk to each other once it expires.");
    for certificate in certificates.iter().take(CERTIFICATES_TOLD) {
        let text = format!("{} was due for rotation, and {}", certificate.secret.reference(), fate(certificate.ends));
        finding.steps.push(Step::of_object("rotation-due", certificate.due, text, cite(certificate)));
    }
    finding.affected = certificates.iter().map(|certificate| certificate.secret.reference()).collect();
    finding.breaks(Need::Reconciled, finding.affected.clone());
    finding.advise(format!("See its issuer and dates: {}", command("describe", &first.secret.reference())));
    finding
        .advise("Check that the owning operator runs and is not unmanaged or paused; it rotates at once when it can.");
    finding.advise("Do not delete signer secrets: everything that they signed stops being trusted.");
    Some(finding)
}
