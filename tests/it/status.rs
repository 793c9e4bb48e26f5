//! No rule may call a fault resolved because its log merely ends.

use std::collections::BTreeSet;

use crate::support::build::{klog, kubelet};
use crate::support::{Gather, text};

const KCM: &str = "kube-controller-manager";

/// A rule, the log that shows its fault, and the line that repeats. `{n}` counts the repeats.
const FAULTS: &[(&str, &str, &str)] = &[
    (
        "access-denied",
        "app",
        r#"failed to list: secrets is forbidden: User "system:serviceaccount:shop:web" cannot list resource "secrets" in API group "" in the namespace "shop""#,
    ),
    (
        "admission-denied",
        KCM,
        r#"sync "shop/web-6b7f9c5d48" failed with pods "web-" is forbidden: exceeded quota: small, requested: pods=1, used: pods=2, limited: pods=2"#,
    ),
    (
        "apiservice-unavailable",
        KCM,
        "unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1: the server is currently unable to handle the request",
    ),
    ("certificate-invalid", "app", r#"Get "https://db.example.com": x509: certificate signed by unknown authority"#),
    ("clock-skew", "etcd", "the clock difference against peer 8e9e05c52164694d is too high [3.2s > 1s]"),
    (
        "config-drift",
        "machine-config-daemon",
        r#"Marking Degraded due to: content mismatch for file "/etc/chrony.conf""#,
    ),
    (
        "crash-loop",
        "kubelet",
        r#""Error syncing pod, skipping" err="failed to \"StartContainer\" for \"app\" with CrashLoopBackOff: x" pod="shop/web-1""#,
    ),
    ("crd-conversion-failing", KCM, "conversion webhook for example.com/v1, Kind=Widget failed: connection refused"),
    (
        "dns-failing",
        "dns",
        "[ERROR] plugin/errors: 2 example.com. A: read udp 10.128.0.4:41234->10.0.0.2:53: i/o timeout",
    ),
    (
        "drain-blocked",
        "machine-config-controller",
        r#"error when evicting pods/"db-0" -n "shop" (will retry after 5s): Cannot evict pod as it would violate the pod's disruption budget."#,
    ),
    ("etcd-database-full", "kube-apiserver", "etcdserver: mvcc: database space exceeded"),
    ("etcd-elections", "etcd", "raft.node: a1 elected leader b2 at term {n}"),
    ("etcd-slow", "etcd", "sync duration of 2.5s, expected less than 1s"),
    (
        "garbage-collector-stalled",
        KCM,
        "timed out waiting for dependency graph builder sync during GC sync (attempt {n})",
    ),
    (
        "image-pull-failing",
        "kubelet",
        r#""Error syncing pod, skipping" err="failed to \"StartContainer\" for \"app\" with ErrImagePull: manifest unknown" pod="shop/web-1""#,
    ),
    (
        "leader-election-lost",
        KCM,
        "failed to renew lease kube-system/kube-controller-manager: context deadline exceeded",
    ),
    ("node-memory-pressure", "kubelet", r#""Eviction manager: must evict pod(s) to reclaim" resourceName="memory""#),
    ("object-too-large", "kube-apiserver", "etcdserver: request is too large"),
    ("pleg-unhealthy", "kubelet", "PLEG is not healthy: pleg was last seen active 3m10s ago; threshold is 3m0s"),
    (
        "pod-unschedulable",
        "kube-scheduler",
        r#""Unable to schedule pod; no fit; waiting" pod="shop/web-1" err="0/3 nodes are available: 3 Insufficient cpu.""#,
    ),
    (
        "runtime-timeout",
        "kubelet",
        r#""ListContainers from runtime service failed" err="rpc error: code = DeadlineExceeded""#,
    ),
    (
        "sandbox-failing",
        "kubelet",
        r#""CreatePodSandbox for pod failed" err="failed to assign an IP address" pod="shop/web-1""#,
    ),
    (
        "webhook-unreachable",
        "kube-apiserver",
        r#"Failed calling webhook, failing closed guard.example.com: failed calling webhook "guard.example.com": connection refused"#,
    ),
];

/// The line twice a minute from 13:00 to 13:20, and then, if the log goes on, another at the gather.
fn statuses(rule: &str, log: &str, line: &str, goes_on: bool) -> BTreeSet<String> {
    let write = |clock: &str, message: &str| {
        if log == "kubelet" { kubelet("worker-1", clock, message) } else { klog(clock, message) }
    };
    let repeats =
        (1..=40).map(|n| write(&format!("13:{:02}:{:02}", n / 2, n % 2 * 30), &line.replace("{n}", &n.to_string())));
    let lines: String = repeats.chain(goes_on.then(|| write("14:59:50", "all is well"))).collect();
    let gather = if log == "kubelet" {
        Gather::new().journal(log, &lines)
    } else {
        Gather::new().control_plane_log(log, "master-0", &lines)
    };
    gather.analyze().of(rule).iter().map(|finding| text(&finding["status"]).to_owned()).collect()
}

#[test]
fn a_fault_is_unknown_where_its_log_ends_and_resolved_where_the_log_goes_on() {
    let misjudged = FAULTS.iter().filter_map(|(rule, log, line)| {
        let [ended, went_on] = [false, true].map(|goes_on| statuses(rule, log, line, goes_on));
        // Only a sync shows that the garbage collector has recovered.
        let is_over = went_on.iter().all(|status| status == "resolved") || *rule == "garbage-collector-stalled";
        (ended != ["unknown".to_owned()].into() || !is_over).then(|| format!("{rule}: {ended:?}, then {went_on:?}"))
    });
    assert_eq!(misjudged.collect::<Vec<_>>(), [""; 0]);
}
