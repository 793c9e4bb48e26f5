//! A node's sosreport: its journals, its containers' logs and its time zone, out of some 50,000 files.

use super::{Format, Origin, loose, source};

/// The folders at the top of a sosreport.
const FOLDERS: [&str; 15] = [
    "boot",
    "dev",
    "etc",
    "lib",
    "opt",
    "proc",
    "root",
    "run",
    "sys",
    "usr",
    "var",
    "sos_commands",
    "sos_logs",
    "sos_reports",
    "sos_strings",
];

/// The logs in its `/var/log` are left to [`super::node_logs`].
pub fn classify(parts: &[&str], head: &[u8]) -> Option<Origin> {
    Some(match *within(parts)? {
        ref path if is_clock(path) => Origin::new(Format::Other, source::HOST_CLOCK),
        ref path if is_journal(path) => Origin::new(Format::Journal, source::JOURNAL),
        ["sos_commands", .., file] if file.starts_with("crictl_inspect_") => {
            Origin::new(Format::Data, source::CONTAINER_INFO)
        }
        // The case names the container. Which signatures apply has to be told from the lines.
        ["sos_commands", .., file] if file.starts_with("crictl_logs_") => {
            let writer = Some(loose::writer(head)).filter(|writer| source::CONTROL_PLANE.contains(writer));
            Origin::new(Format::Log, writer.unwrap_or(source::PODS))
        }
        _ => return None,
    })
}

/// Whether this is one of the files that say nothing about the cluster.
pub fn is_unrelated(parts: &[&str]) -> bool {
    within(parts).is_some_and(|path| {
        let is_cluster_log = matches!(path, ["var", "log", "pods" | "containers" | "kube-apiserver", ..]);
        let is_kernel = path == ["sos_commands", "kernel", "dmesg"];
        !(is_clock(path) || is_journal(path) || is_cluster_log || is_kernel || is_of_cluster(path))
    })
}

/// The path from the top of the sosreport.
fn within<'a>(parts: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let starts_at = |at: &usize| {
        let is_in_report = || parts[..*at].last().is_some_and(|parent| parent.starts_with("sosreport-"));
        FOLDERS.contains(&parts[*at]) && (parts[*at].starts_with("sos_") || is_in_report())
    };
    (0..parts.len()).find(starts_at).map(|at| &parts[at..])
}

/// What `crictl`, `oc` or `kubectl` printed of containers and objects.
fn is_of_cluster(path: &[&str]) -> bool {
    match path {
        ["sos_commands", "openshift" | "kubernetes" | "origin" | "microshift", ..] => true,
        ["sos_commands", .., file] => file.starts_with("crictl_logs_") || file.starts_with("crictl_inspect_"),
        _ => false,
    }
}

fn is_clock(path: &[&str]) -> bool {
    matches!(path, ["sos_commands", _, "timedatectl" | "date" | "date_--utc"])
}

/// The whole journal, or that of a unit which rules read. `sos_strings` has the end of one that was too long.
fn is_journal(path: &[&str]) -> bool {
    match *path {
        ["sos_commands" | "sos_strings", _, file] if file.starts_with("journalctl_") => {
            let is_other_output = ["--disk-usage", "--list-boots", "verbose"].iter().any(|flag| file.contains(flag));
            let is_wanted_unit = ["kube", "crio", "containerd", "openshift", "origin", "microshift"]
                .iter()
                .any(|unit| file.contains(unit));
            !is_other_output && (is_wanted_unit || !file.contains("--unit"))
        }
        ["var", "log", file] => file.starts_with("messages"),
        _ => false,
    }
}
