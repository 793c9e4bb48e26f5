//! What a Pod says of itself: where it runs, what it mounts, and how far it has got.

use foldhash::HashMap;
use itertools::Itertools;

use super::container::Container;
use super::quantity::quantity;
use crate::case::{Case, Object, ObjectRef, kind};
use crate::parse::document::Value;

pub trait Pod<'a>: Copy + Into<Object<'a>> {
    /// Empty until it is scheduled.
    fn node_name(self) -> &'a str {
        self.into().get("spec.nodeName").str()
    }

    fn phase(self) -> &'a str {
        self.into().get("status.phase").str()
    }

    fn has_finished(self) -> bool {
        matches!(self.phase(), "Succeeded" | "Failed")
    }

    /// Neither finished nor on its way out.
    fn is_live(self) -> bool {
        self.into().deleted().is_none() && !self.has_finished()
    }

    fn is_unready(self) -> bool {
        self.is_live() && !self.into().is("Ready")
    }

    /// Whether it has a node, and the kubelet has not got as far as any container.
    fn is_being_created(self) -> bool {
        let is_untouched = |it: Container| matches!(it.waits_for(), "ContainerCreating" | "PodInitializing");
        self.is_live() && !self.node_name().is_empty() && self.containers().all(is_untouched)
    }

    /// Those that its status tells of, init containers first.
    fn containers(self) -> impl Iterator<Item = Container<'a>> {
        let pod = self.into();
        let statuses = ["status.initContainerStatuses", "status.containerStatuses"].map(|path| pod.get(path));
        statuses.into_iter().flat_map(Value::items).map(move |status| Container { pod, status })
    }

    fn container(self, name: &str) -> Option<Container<'a>> {
        self.containers().find(|container| container.name() == name)
    }

    fn restarts(self) -> usize {
        self.containers().map(Container::restarts).fold(0, usize::saturating_add)
    }

    /// The names of the claims that it mounts.
    fn claims(self) -> impl Iterator<Item = &'a str> {
        let names = self.into().get("spec.volumes").items().map(|it| it.get("persistentVolumeClaim.claimName").str());
        names.filter(|name| !name.is_empty())
    }
}

impl<'a> Pod<'a> for Object<'a> {}

/// A pod's or a template's `requests` or `limits` of a resource: all containers together, or its largest init container.
pub fn demand(spec: Value, sort: &str, resource: &str) -> f64 {
    let of = |container: Value| quantity(container.key("resources").key(sort).key(resource).str()).unwrap_or(0.0);
    let is_sidecar = |container: &Value| container.key("restartPolicy").str() == "Always";
    let first = spec.key("initContainers").items();
    let together = spec.key("containers").items().chain(first.clone().filter(is_sidecar)).map(of).sum();
    first.map(of).fold(together, f64::max) + quantity(spec.key("overhead").key(resource).str()).unwrap_or(0.0)
}

pub fn is_platform(namespace: &str) -> bool {
    namespace.starts_with("openshift-") || namespace == "kube-system"
}

pub fn unready_pods<'a>(case: &'a Case, namespace: &str) -> impl Iterator<Item = Object<'a>> + use<'a> {
    case.objects_in(kind::POD, namespace).into_iter().filter(|pod| pod.is_unready())
}

const NETWORK_NAMESPACES: [&str; 6] =
    ["openshift-ovn-kubernetes", "openshift-sdn", "openshift-multus", "calico-system", "kube-flannel", "cilium"];
const NETWORK_PLUGINS: [&str; 8] = ["calico", "cilium", "flannel", "weave", "kindnet", "aws-node", "antrea", "multus"];

pub fn is_of_network(pod: Object) -> bool {
    let is_plugin = || pod.namespace() == "kube-system" && NETWORK_PLUGINS.iter().any(|name| pod.name().contains(name));
    NETWORK_NAMESPACES.contains(&pod.namespace()) || is_plugin()
}

pub fn unready_network_pods(case: &Case) -> impl Iterator<Item = Object<'_>> {
    case.unparsed_objects(kind::POD).into_iter().filter(|pod| is_of_network(*pod) && pod.is_unready())
}

pub fn by_node(case: &Case) -> HashMap<&str, Vec<Object<'_>>> {
    case.objects(kind::POD).into_iter().into_group_map_by(|pod| pod.node_name()).into_iter().collect()
}

/// The pods that mount each claim.
pub fn by_claim(case: &Case) -> HashMap<ObjectRef, Vec<Object<'_>>> {
    let mounts = case.objects(kind::POD).into_iter().flat_map(|pod| pod.claims().map(move |name| (name, pod)));
    let by_claim = mounts.map(|(name, pod)| (ObjectRef::new(kind::CLAIM.name, pod.namespace(), name), pod));
    by_claim.into_group_map().into_iter().collect()
}
