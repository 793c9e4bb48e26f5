//! A member's path and first bytes into an [`Origin`]: which log, of which component, on which node.
//!
//! Each archive family has a file here. None reads a whole member, and none may count on the order of members.

mod cluster_info;
mod insights;
mod kernel;
mod loose;
mod must_gather;
mod node_logs;
mod own;
mod prow;
mod resource;
mod session;
mod sonobuoy;
mod sosreport;
mod support_bundle;

use std::ops::Range;

pub use crate::parse::Format;
pub use own::is_own_output;
use serde::{Deserialize, Serialize};

/// The names of the sources that signatures, rules and reports know. Any other log is named after its container or unit.
pub mod source {
    pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";
    pub const API_SERVER: &str = "kube-apiserver";
    pub const SCHEDULER: &str = "kube-scheduler";
    pub const ETCD: &str = "etcd";
    pub const KUBELET: &str = "kubelet";
    /// CRI-O or containerd.
    pub const RUNTIME: &str = "crio";
    /// `dmesg`, or the kernel's lines in a journal.
    pub const KERNEL: &str = "kernel";
    pub const AUDIT: &str = "audit";
    pub const TEST: &str = "test";
    /// Every container but the control plane's, where their coverage is told as one.
    pub const PODS: &str = "pods";
    pub const EVENTS: &str = "events";
    pub const OBJECTS: &str = "objects";
    /// A journal of several units. Each of its lines has a source of its own.
    pub const JOURNAL: &str = "journal";
    /// A log whose writer cannot be told. Every signature applies to it.
    pub const UNKNOWN: &str = "log";
    /// The collection script's own output.
    pub const GATHER: &str = "gather";
    /// Prometheus' rules, with their alerts.
    pub const ALERTS: &str = "alerts";
    /// `etcdctl` output.
    pub const ETCD_INFO: &str = "etcd-info";
    /// The API server's dumps of its priority levels and queued requests.
    pub const FAIRNESS: &str = "priority-and-fairness";
    /// The API server's `/version` answer.
    pub const SERVER_VERSION: &str = "server-version";
    /// `timedatectl` or `date` on a node whose journal is in local time.
    pub const HOST_CLOCK: &str = "host-clock";

    /// `crictl inspect`, which names the container whose log lies beside it.
    pub const CONTAINER_INFO: &str = "container-info";
    /// Objects in a form that is not read, such as the table of a custom kind.
    pub const UNREAD: &str = "unread";
    /// This program's own output.
    pub const OWN: &str = "mustread";

    pub const CONTROL_PLANE: [&str; 4] = [CONTROLLER_MANAGER, API_SERVER, SCHEDULER, ETCD];

    /// The source of a journal line, from the name of the program that wrote it.
    pub fn of_program(program: &str) -> &str {
        match program {
            "kubelet" | "kubelet.sh" | "hyperkube" | "kubenswrapper" | "atomic-openshift-node" | "origin-node" => {
                KUBELET
            }
            "crio" | "containerd" => RUNTIME,
            "atomic-openshift-master-api" | "origin-master-api" => API_SERVER,
            "atomic-openshift-master-controllers" | "origin-master-controllers" => CONTROLLER_MANAGER,
            // One process that is API server and controllers at once.
            "atomic-openshift-master" | "origin-master" | "k3s" | "microshift" => UNKNOWN,
            other => other,
        }
    }
}

/// The [`Origin::namespace`] of a list that spans the whole cluster.
pub const ALL_NAMESPACES: &str = "*";

/// Which run of a container a log is from, oldest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Run {
    /// A file from the node. The number is the container's restart count.
    Rotated(u32),
    Previous,
    #[default]
    Current,
}

/// What a member is. A name that is not known is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    pub format: Format,
    pub source: String,
    pub namespace: String,
    pub pod: String,
    pub container: String,
    pub node: String,
    pub run: Run,
    /// `apiVersion` and `kind` for objects that do not state them.
    pub implied_kind: Option<(String, String)>,
    /// An older copy of the cluster's state. It never overrides or adds to a current one.
    pub snapshot: bool,
    /// Only some of the log's lines were kept.
    pub is_excerpt: bool,
    /// Its objects are in what a terminal printed, and not in YAML or JSON.
    pub is_session: bool,
    /// Logs may lie within it, as in a session or a dump.
    pub has_sections: bool,
    /// A log within such a file, whose path and line numbers it shares.
    pub is_section: bool,
}

/// A log within a member.
pub struct Section {
    pub origin: Origin,
    pub range: Range<usize>,
    pub first_line: u32,
}

impl Origin {
    fn new(format: Format, source: &str) -> Origin {
        Origin { format, source: source.to_owned(), ..Origin::default() }
    }

    fn objects() -> Origin {
        Origin::new(Format::Objects, source::OBJECTS)
    }

    fn of_kind(self, api_version: &str, kind: &str) -> Origin {
        Origin { implied_kind: Some((api_version.to_owned(), kind.to_owned())), ..self }
    }

    fn in_namespace(self, namespace: &str) -> Origin {
        Origin { namespace: namespace.to_owned(), ..self }
    }

    fn on_node(self, node: &str) -> Origin {
        Origin { node: node.to_owned(), ..self }
    }

    /// A log that is not of one container. It counts as that of the pod's control plane component, or else as `name`.
    fn whole_pod_log(namespace: &str, pod: &str, name: &str) -> Origin {
        let is_run_by = |program: &&str| {
            pod.trim_start_matches("openshift-").strip_prefix(program).is_some_and(|node| !node.contains("guard-"))
        };
        let program = source::CONTROL_PLANE.into_iter().find(is_run_by).unwrap_or(name);
        Origin { container: String::new(), ..Origin::container_log(namespace, pod, program, Run::Current) }
    }

    pub fn container_log(namespace: &str, pod: &str, container: &str, run: Run) -> Origin {
        // OpenShift 4.2 and 4.3 add the revision to the container's name, and call etcd's `etcd-member`.
        let program =
            container.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('-').trim_end_matches("-member");
        let program =
            if program == "scheduler" && pod.contains(source::SCHEDULER) { source::SCHEDULER } else { program };
        let is_platform = namespace == "kube-system" || namespace.strip_prefix("openshift-") == Some(program);
        let (source, node) = if source::CONTROL_PLANE.contains(&program) && is_platform {
            let after_program = pod.split_once(&format!("{program}-")).map_or("", |(_, node)| node);
            (program.to_owned(), after_program.trim_start_matches("member-"))
        } else if is_reserved(container) {
            // A tenant's own etcd must not pass for the cluster's.
            (format!("{namespace}/{container}"), "")
        } else {
            (container.to_owned(), "")
        };
        let (namespace, pod, container) = (namespace.to_owned(), pod.to_owned(), container.to_owned());
        Origin { namespace, pod, container, run, ..Origin::new(Format::Log, &source).on_node(node) }
    }
}

fn is_reserved(name: &str) -> bool {
    use source::*;
    CONTROL_PLANE.contains(&name)
        || [KUBELET, RUNTIME, KERNEL, AUDIT, TEST, EVENTS, OBJECTS, JOURNAL, UNKNOWN, GATHER].contains(&name)
        || [ALERTS, ETCD_INFO, SERVER_VERSION, HOST_CLOCK, CONTAINER_INFO, UNREAD, OWN].contains(&name)
}

/// A layout's answer for the parts of a path and the member's first bytes, if the path is one of its own.
type Layout = fn(&[&str], &[u8]) -> Option<Origin>;

const LAYOUTS: [Layout; 9] = [
    kernel::classify,
    must_gather::classify,
    sonobuoy::classify,
    support_bundle::classify,
    insights::classify,
    prow::classify,
    sosreport::classify,
    node_logs::classify,
    cluster_info::classify,
];

/// A path within its innermost archive, without the ending of its compression.
fn parts(path: &str) -> Vec<&str> {
    let innermost = path.rsplit('!').next().unwrap_or(path);
    let uncompressed = [".gz", ".xz", ".zst", ".bz2"].iter().find_map(|suffix| innermost.strip_suffix(suffix));
    uncompressed.unwrap_or(innermost).split(['/', '\\']).collect()
}

pub fn classify(path: &str, head: &[u8]) -> Origin {
    let parts = parts(path);
    let origin =
        LAYOUTS.iter().find_map(|layout| layout(&parts, head)).unwrap_or_else(|| loose::classify(&parts, head));
    Origin { snapshot: is_snapshot(path), ..origin }
}

/// The logs within a member, from all of its text.
pub fn sections(whole: &Origin, text: &[u8]) -> Vec<Section> {
    let mut sections = if whole.is_session { session::logs_in(text) } else { cluster_info::logs_in(text) };
    sections.iter_mut().for_each(|section| section.origin.is_section = true);
    sections
}

/// For a member that is too large to be cut into sections.
pub fn classify_as_one_output(head: &[u8]) -> Origin {
    cluster_info::first_container(head).unwrap_or_else(|| loose::one_output(&[], head))
}

/// Whether a member lies among the older Insights archives that a must-gather brings along.
pub fn is_snapshot(path: &str) -> bool {
    path.contains("insights-data/") || path.contains("insights-data\\")
}

/// Whether a member is not worth reading: thousands of files about a node's hardware, or a database.
pub fn is_unrelated(path: &str) -> bool {
    let is_dump = ["/sysinfo.tgz", "/ovnk_database_store.tar.gz"].iter().any(|name| path.ends_with(name))
        || path.contains("metrics/prometheus") && path.contains(".tar");
    is_dump || path.contains("sos") && sosreport::is_unrelated(&parts(path))
}
