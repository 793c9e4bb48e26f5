//! The names that Kubernetes generates.

use regex::{Captures, bytes};

use crate::case::ObjectRef;
use regex::regex;

/// Kubernetes draws its name suffixes and template hashes from these, so that they spell no word.
const SUFFIX_ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";

/// `web-7d9c6b5f4d-x7k2p` becomes `web-*`, and `e2e-test-build-xvsrq` becomes `e2e-test-build-*`.
pub fn generic(text: &str) -> String {
    let generic_name = |name: &Captures| {
        let mut parts = Vec::new();
        for (position, part) in name[0].split('-').enumerate() {
            let part = if is_hash(part) || (position > 0 && is_suffix(part)) { "*" } else { part };
            if part != "*" || parts.last() != Some(&"*") {
                parts.push(part);
            }
        }
        parts.join("-")
    };
    regex!("[A-Za-z0-9]+(?:-[A-Za-z0-9]+)+").replace_all(text, generic_name).into_owned()
}

fn is_hash(part: &str) -> bool {
    part.len() >= 8 && part.chars().all(|c| c.is_ascii_hexdigit()) && part.contains(|c: char| c.is_ascii_digit())
}

fn is_suffix(part: &str) -> bool {
    (is_random(part) && part != "https") || part.chars().all(|c| c.is_ascii_digit())
}

/// Generated names avoid vowels and look-alike digits, so `web-admin` is never a pod of `web`.
pub fn generated_suffix(kind: &str) -> Option<bytes::Regex> {
    let pattern = match kind {
        "Deployment" => "-X{6,10}(-X{5})?",
        "ReplicaSet" | "DaemonSet" | "ReplicationController" => "-X{5}",
        "Job" => "(-[0-9]+)?-X{5}",
        "StatefulSet" => "-[0-9]+",
        "CronJob" => "-[0-9]{8,}(-X{5})?",
        "DeploymentConfig" => "-[0-9]+(-X{5}|-deploy)?",
        _ => return None,
    };
    bytes::Regex::new(&format!("^{}$", pattern.replace('X', &format!("[{SUFFIX_ALPHABET}]")))).ok()
}

/// The workload of a pod that was not gathered: `web` for `web-7c9d6b5f48-x2k4p`, and else the pod itself.
pub fn workload_by_name(pod: ObjectRef) -> ObjectRef {
    match *pod.name.rsplitn(3, '-').collect::<Vec<_>>() {
        [suffix, hash, name] if suffix.len() == 5 && hash.len() >= 8 && is_random(suffix) && is_random(hash) => {
            ObjectRef::new("Deployment", pod.namespace(), name)
        }
        _ => pod,
    }
}

fn is_random(part: &str) -> bool {
    matches!(part.len(), 5 | 8..=10) && part.chars().all(|c| SUFFIX_ALPHABET.contains(c))
}

pub fn generic_object(object: &ObjectRef) -> String {
    generic(&object.to_string())
}

#[cfg(test)]
mod tests {
    use super::generic;

    #[test]
    fn generated_parts_go_and_chosen_ones_stay() {
        for (text, expected) in [
            ("pod/web-7d9c6b5f4d-x7k2p -n e2e-test-build-xvsrq", "pod/web-* -n e2e-test-build-*"),
            ("job/report-28571940 in sched-pred-4936", "job/report-* in sched-pred-*"),
            ("rendered-worker-0f3a9c1be2d84477aa01", "rendered-worker-*"),
            ("node/prod-x7k2p-master-0", "node/prod-*-master-*"),
            ("kube-controller-manager metrics-https x509-check", "kube-controller-manager metrics-https x509-check"),
            ("exit code 137", "exit code 137"),
        ] {
            assert_eq!(generic(text), expected);
        }
    }
}
