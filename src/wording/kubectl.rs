//! Rules write their commands for OpenShift. This gives each one for a cluster that has no `oc`.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex, regex};

/// A pattern for a whole command, and what to run instead. The first that fits counts.
const EQUIVALENTS: &[(&str, &str)] = &[
    (
        r"oc adm inspect ns/openshift-(etcd|kube-apiserver|kube-controller-manager|kube-scheduler)",
        "kubectl logs -n kube-system -l component=$1 --prefix --timestamps --tail=-1",
    ),
    (r"oc adm inspect ns/openshift-\S+", "kubectl cluster-info dump --namespaces kube-system --output-directory dump"),
    (r"oc adm inspect (?:ns|namespace)/(\S+)", "kubectl cluster-info dump --namespaces $1 --output-directory dump"),
    (r"oc adm inspect (.*)", "kubectl get $1 -o yaml"),
    (
        r"oc adm must-gather .*gather_audit_logs",
        "kubectl get pods -n kube-system -l component=kube-apiserver -o yaml | grep audit-log-path",
    ),
    (r"oc adm must-gather.*", "kubectl cluster-info dump --all-namespaces --output-directory dump"),
    (r"oc adm node-logs ([^- ]\S*) .*?--path=(\S+)", "ssh $1 sudo cat /var/log/$2"),
    (r"oc adm node-logs ([^- ]\S*)((?: -u \S+)*)", "ssh $1 sudo journalctl --utc$2"),
    (r"oc adm node-logs .*?((?: -u \S+)*)", "journalctl --utc$1"),
    (r"oc debug (node/\S+)(.*)", "kubectl debug $1 -it --image=busybox$2"),
    (r"oc (?:adm )?(.*)", "kubectl $1"),
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    EQUIVALENTS.iter().map(|(from, _)| Regex::new(&format!("^{from}$")).expect("a valid pattern")).collect()
});

/// `runtime` is the unit of the nodes' container runtime.
pub fn without_oc(command: &str, runtime: &str) -> String {
    let one = |command: &str| match PATTERNS.iter().zip(EQUIVALENTS).find(|(from, _)| from.is_match(command)) {
        Some((from, (_, to))) => from.replace(command, *to).into_owned(),
        None => command.to_owned(),
    };
    let plain = command.split(" | ").map(one).join(" | ").replace("xargs oc adm ", "xargs kubectl ");
    let plain = regex!(r"-n openshift-(?:etcd|dns|kube-[a-z-]+)").replace_all(&plain, "-n kube-system");
    plain.replace("-u crio", &format!("-u {runtime}"))
}

/// A sentence in which `change` has seen each command.
pub fn with_commands(sentence: &str, change: impl Fn(&str) -> String) -> String {
    regex!("`([^`]+)`").replace_all(sentence, |found: &Captures| format!("`{}`", change(&found[1]))).into_owned()
}
