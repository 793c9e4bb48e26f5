//! Whether the cluster is OpenShift, which decides the commands that its engineer can run.

use super::{Case, kind};
use crate::layout::Format;
use crate::wording::without_oc;

impl Case {
    /// True only where something shows it. A lone log or object could be either, and counts as OpenShift's.
    pub fn is_plain_kubernetes(&self) -> bool {
        self.plain_runtime().is_some()
    }

    /// An `oc` command as this cluster's engineer would run it.
    pub fn command(&self, command: &str) -> String {
        self.plain_runtime().map_or_else(|| command.to_owned(), |runtime| without_oc(command, runtime))
    }

    /// The unit of the container runtime, if this is plain Kubernetes.
    fn plain_runtime(&self) -> Option<&'static str> {
        *self.plain_runtime.get_or_init(|| {
            let (nodes, pods) = (self.unparsed_objects(kind::NODE), self.unparsed_objects(kind::POD));
            let members = || self.files().map(|(_, member)| member);
            let namespaces = || {
                let of_files = members().map(|member| member.origin.namespace.as_str());
                of_files.chain(pods.iter().map(|pod| pod.namespace()))
            };
            let of_node = |field| nodes.first().map_or("", |node| node.get("status.nodeInfo").key(field).str());
            let is_openshift = self.kinds().any(|kind| kind.group.ends_with("openshift.io"))
                || namespaces().any(|namespace| namespace.starts_with("openshift"))
                || members().any(|it| it.origin.format == Format::GatherTime && it.path.ends_with("timestamp"))
                || nodes.first().is_some_and(|node| node.label("node.openshift.io/os_id").exists())
                || of_node("osImage").contains("CoreOS");
            let is_shown = !of_node("kubeletVersion").is_empty() || namespaces().any(|it| it == "kube-system");
            let runtime = match of_node("containerRuntimeVersion").split(':').next() {
                Some("cri-o") => "crio",
                Some("docker") => "docker",
                _ => "containerd",
            };
            (is_shown && !is_openshift).then_some(runtime)
        })
    }
}
