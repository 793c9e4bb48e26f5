//! Resolves the other names that logs use: hosts to Nodes, addresses to Services, and UIDs and container IDs to pods.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::{Case, ObjectRef, kind};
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
    services_by_ip: OnceLock<HashMap<Box<str>, ObjectRef>>,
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

    /// The Service, in any namespace, that has this cluster IP.
    pub fn service_at(&self, ip: &str) -> Option<&ObjectRef> {
        let all = || {
            let services = self.unparsed_objects(kind::SERVICE).into_iter().rev();
            services.map(|service| (service.get("spec.clusterIP").str().into(), service.reference())).collect()
        };
        self.names.services_by_ip.get_or_init(all).get(ip)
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
        let mut ids = Vec::new();
        self.each_pod_id(wanted, |id, _, _| ids.push(id));
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    fn pod_ids(&self) -> &PodsById {
        self.names.pods_by_id.get_or_init(|| {
            let mut pods = PodsById::default();
            let note = |id: &str, namespace: &str, name: &str| {
                if !pods.contains_key(id) {
                    pods.insert(id.into(), (namespace.into(), name.into()));
                }
            };
            self.each_pod_id(|_, _| true, note);
            pods
        })
    }

    /// Calls `visit` with an ID, a namespace and a name. Only the pods that are wanted are parsed.
    fn each_pod_id<'a>(
        &'a self,
        wanted: impl Fn(&str, &str) -> bool,
        mut visit: impl FnMut(&'a str, &'a str, &'a str),
    ) {
        for pod in self.unparsed_objects(kind::POD).into_iter().filter(|pod| wanted(pod.namespace(), pod.name())) {
            let statuses = ["status.containerStatuses", "status.initContainerStatuses"]
                .into_iter()
                .flat_map(|path| pod.get(path).items());
            let containers =
                statuses.flat_map(|status| [status.key("containerID"), status.get("lastState.terminated.containerID")]);
            let containers = containers.map(|id| id.str().rsplit('/').next().unwrap_or_default());
            // The kubelet knows a static pod by the hash of its file.
            let uids = [pod.uid(), pod.annotation("kubernetes.io/config.hash").str()];
            containers.chain(uids).filter(|id| !id.is_empty()).for_each(|id| visit(id, pod.namespace(), pod.name()));
        }
        for hit in NAMING_SIGNATURES.iter().flat_map(|name| self.indexes.iter().flat_map(|index| index.hits(name))) {
            let fields = Fields(&hit.fields);
            let (namespace, name) = (fields.get("namespace"), fields.get("pod"));
            if !name.is_empty() && wanted(namespace, name) {
                let ids = [fields.get("uid"), fields.get("container_id")];
                ids.into_iter().filter(|id| !id.is_empty()).for_each(|id| visit(id, namespace, name));
            }
        }
    }
}
