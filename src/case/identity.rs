//! Resolves the other names that logs use: hosts to Nodes, and UIDs and container IDs to pods.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::{Case, kind};
use crate::layout::Origin;
use crate::signature::Fields;

/// The signatures whose lines give a pod's name beside its UID or one of its containers' IDs.
const NAMING_SIGNATURES: [&str; 4] = ["container-event", "container-stopping", "runtime-container", "pod-delete-seen"];

/// A namespace and a name for each UID and container ID.
type PodsById = HashMap<Box<str>, (Box<str>, Box<str>)>;

#[derive(Default)]
pub(super) struct Names {
    nodes_by_host: OnceLock<HashMap<Box<str>, Box<str>>>,
    /// Sorted by pod, container and run.
    pub(super) container_logs: OnceLock<Vec<super::FileId>>,
    pods_by_id: OnceLock<PodsById>,
}

impl Case {
    /// The Node for a journal's host, which is often the short form of its name.
    pub fn node_named<'a>(&'a self, host: &'a str) -> &'a str {
        let nodes = self.names.nodes_by_host.get_or_init(|| {
            let names: Vec<&str> = self.unparsed_objects(kind::NODE).iter().map(|node| node.name()).collect();
            let short = names.iter().map(|name| (name.split('.').next().unwrap_or(name), *name));
            short
                .chain(names.iter().map(|name| (*name, *name)))
                .map(|(host, name)| (host.into(), name.into()))
                .collect()
        });
        nodes.get(host).or_else(|| nodes.get(host.split('.').next()?)).map_or(host, |name| name)
    }

    /// The node on which a log's line was written, or empty.
    pub fn node_of<'a>(&'a self, origin: &'a Origin, host: &'a str) -> &'a str {
        match (origin.node.as_str(), host) {
            ("", "") => {
                self.object(kind::POD, &origin.namespace, &origin.pod).map_or("", |pod| pod.get("spec.nodeName").str())
            }
            ("", name) | (name, _) => self.node_named(name),
        }
    }

    /// The namespace and name of the pod that has this UID, or a container with this ID, even if it is long deleted.
    pub fn pod_with_id(&self, id: &str) -> Option<(&str, &str)> {
        if id.is_empty() {
            return None;
        }
        self.pod_ids().get(id).map(|(namespace, name)| (&**namespace, &**name))
    }

    /// The UIDs and container IDs of the pods that `wanted` picks by namespace and name, sorted.
    pub fn ids_of_pods(&self, wanted: impl Fn(&str, &str) -> bool) -> Vec<&str> {
        let mut ids: Vec<&str> = self
            .pod_ids()
            .iter()
            .filter(|(_, (namespace, name))| wanted(namespace, name))
            .map(|(id, _)| &**id)
            .collect();
        ids.sort_unstable();
        ids
    }

    fn pod_ids(&self) -> &PodsById {
        self.names.pods_by_id.get_or_init(|| {
            let mut pods = HashMap::default();
            let mut note = |id: &str, namespace: &str, name: &str| {
                if !id.is_empty() && !name.is_empty() && !pods.contains_key(id) {
                    pods.insert(id.into(), (namespace.into(), name.into()));
                }
            };
            for pod in self.unparsed_objects(kind::POD) {
                let statuses = ["status.containerStatuses", "status.initContainerStatuses"]
                    .into_iter()
                    .flat_map(|path| pod.get(path).items());
                let containers = statuses
                    .flat_map(|status| [status.key("containerID"), status.get("lastState.terminated.containerID")]);
                let containers = containers.map(|id| id.str().rsplit("://").next().unwrap_or_default());
                // The kubelet knows a static pod by the hash of its file.
                let uids = [pod.uid(), pod.annotation("kubernetes.io/config.hash").str()];
                containers.chain(uids).for_each(|id| note(id, pod.namespace(), pod.name()));
            }
            for hit in NAMING_SIGNATURES.iter().flat_map(|name| self.indexes.iter().flat_map(|index| index.hits(name)))
            {
                let fields = Fields(&hit.fields);
                let (namespace, name) = (fields.get("namespace"), fields.get("pod"));
                [fields.get("uid"), fields.get("container_id")].into_iter().for_each(|id| note(id, namespace, name));
            }
            pods
        })
    }
}
