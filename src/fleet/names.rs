//! Takes generated names out of text, so that the same fault reads the same in every run.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::case::ObjectRef;

/// Kubernetes draws its name suffixes and template hashes from these, so that they spell no word.
const SUFFIX_ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";

/// `web-7d9c6b5f4d-x7k2p` becomes `web-*`, and `e2e-test-build-xvsrq` becomes `e2e-test-build-*`.
pub fn generic(text: &str) -> String {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Za-z0-9]+(?:-[A-Za-z0-9]+)+").expect("a valid pattern"));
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
    NAME.replace_all(text, generic_name).into_owned()
}

fn is_hash(part: &str) -> bool {
    part.len() >= 8 && part.chars().all(|c| c.is_ascii_hexdigit()) && part.contains(|c: char| c.is_ascii_digit())
}

fn is_suffix(part: &str) -> bool {
    let is_random = matches!(part.len(), 5 | 8..=10) && part.chars().all(|c| SUFFIX_ALPHABET.contains(c));
    (is_random && part != "https") || part.chars().all(|c| c.is_ascii_digit())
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
