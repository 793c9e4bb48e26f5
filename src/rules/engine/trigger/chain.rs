//! The objects whose change could have set off a fault: those that it names, and what lies around them.

use itertools::Itertools;

use super::fit::Fit;
use crate::case::{Case, Object, ObjectRef, kind};
use crate::cluster::api::kind_of_resource;
use crate::cluster::change::Changes;
use crate::cluster::selector::Selector;
use crate::cluster::service::Service;
use crate::cluster::webhook::Webhooks;
use crate::cluster::{Pod, references};
use crate::time::Time;

/// Victims that share a fault share its trigger, so a few of them stand for all.
const MOST_VICTIMS: usize = 20;
const MOST_OWNERS: usize = 4;
/// The cluster-wide settings that an operator reads, beyond those that it lists as related.
const SETTINGS: [(&str, &[&str]); 5] = [
    ("authentication", &["OAuth", "Authentication", "APIServer", "Proxy"]),
    ("console", &["Console", "Proxy"]),
    ("kube-apiserver", &["APIServer", "FeatureGate"]),
    ("machine-config", &["Proxy", "Image"]),
    ("network", &["Network", "Proxy"]),
];

pub struct Chain<'a> {
    case: &'a Case,
    pub objects: Vec<ObjectRef>,
    /// What the finding holds responsible, other than its victims.
    pub blamed: Vec<ObjectRef>,
    /// Objects that nothing ties to the fault but their kind and place.
    pub around: Vec<ObjectRef>,
    /// When the oldest victim was created. What was changed before that is how it found things.
    pub victims_since: Option<Time>,
    pods: Vec<Object<'a>>,
}

impl<'a> Chain<'a> {
    pub fn new<'r>(case: &'a Case, victims: impl Iterator<Item = &'r ObjectRef>, blamed: Vec<ObjectRef>) -> Chain<'a> {
        let workload = |object: &ObjectRef| case.resolve(object).map_or(object.clone(), Object::workload);
        let victims = victims.take(MOST_VICTIMS * 50).unique_by(|it| (it.kind.clone(), workload(it)));
        let victims = victims.take(MOST_VICTIMS).cloned().collect_vec();
        let workloads = victims.iter().map(workload).collect_vec();
        let is_made_by_users = |object: &&ObjectRef| object.namespace.is_some();
        let created = workloads.iter().filter(is_made_by_users).filter_map(|it| case.resolve(it)?.created());
        let mut chain = Chain {
            case,
            victims_since: created.min(),
            objects: Vec::new(),
            around: Vec::new(),
            pods: Vec::new(),
            blamed: blamed.iter().map(workload).filter(|it| !workloads.contains(it)).unique().collect(),
        };
        victims.iter().chain(blamed.iter().take(MOST_VICTIMS)).for_each(|object| chain.add(object));
        chain.objects = chain.objects.into_iter().unique().collect();
        chain
    }

    /// Adds an object with its namespace, its owners and what it refers to.
    pub fn add(&mut self, reference: &ObjectRef) {
        let case = self.case;
        let owners = std::iter::successors(Some(reference.clone()), |it| case.resolve(it)?.owner());
        self.objects.extend(owners.take(MOST_OWNERS));
        self.objects.extend(reference.namespace.iter().map(|name| ObjectRef::global("Namespace", name)));
        if reference.kind == "Webhook" {
            self.objects.extend(Webhooks::new(case).named(&reference.name).map(|it| it.configuration.reference()));
        }
        let Some(object) = case.resolve(reference) else { return };
        self.objects.push(object.workload());
        self.objects.extend(references::of(case, object).into_iter().map(|edge| edge.link.object));
        match object.kind {
            kind::POD => self.pods.push(object),
            kind::SERVICE => {
                let service = Service::new(case, reference.clone());
                let pods = service.pods.iter().flatten().take(MOST_VICTIMS);
                self.objects.extend(pods.chain(&service.workloads).map(|it| it.workload()));
                self.pods.extend(service.pods.iter().flatten().next());
            }
            kind::CLUSTER_OPERATOR => self.objects.extend(settings_of(case, object)),
            _ => {}
        }
    }

    /// Adds the objects of the fit's kinds that bear on the chain, unless the finding has named one of that kind.
    pub fn widen(&mut self, changes: &Changes, fit: &Fit) {
        for kind in fit.kinds.keys().filter(|kind| self.blamed.iter().all(|it| it.kind != **kind)) {
            let namespaces = self.objects.iter().filter_map(|it| it.namespace.as_deref()).unique();
            let in_namespaces = || namespaces.clone().flat_map(|it| changes.objects_in(kind, it)).collect_vec();
            let found = match kind.as_str() {
                "Node" => self.former_nodes(),
                "LimitRange" if !self.has_defaults_or_no_pods() => Vec::new(),
                "LimitRange" | "ResourceQuota" | "RoleBinding" | "Role" => in_namespaces(),
                "NetworkPolicy" => self.keep(in_namespaces(), |policy| {
                    self.pods.iter().any(|pod| Selector::of(policy.get("spec.podSelector")).matches_labels(*pod))
                }),
                "ValidatingAdmissionPolicyBinding" => self.keep(changes.objects_in(kind, ""), |binding| {
                    self.blamed.iter().any(|policy| policy.name == binding.get("spec.policyName").str())
                }),
                "MachineConfig" | "KubeletConfig" | "ContainerRuntimeConfig" => changes.objects_in(kind, ""),
                kind if kind.starts_with("Image") => changes.objects_in(kind, ""),
                _ => Vec::new(),
            };
            self.around.extend(found.into_iter().filter(|object| !self.objects.contains(object)));
        }
    }

    fn keep(&self, objects: Vec<ObjectRef>, holds: impl Fn(Object) -> bool) -> Vec<ObjectRef> {
        objects.into_iter().filter(|object| self.case.resolve(object).is_some_and(&holds)).collect()
    }

    /// Admission notes on a pod that a LimitRange gave it a value.
    fn has_defaults_or_no_pods(&self) -> bool {
        self.pods.is_empty() || self.pods.iter().any(|pod| pod.annotation("kubernetes.io/limit-ranger").exists())
    }

    /// The nodes on which the chain's workloads run, or ran as long as Events remember.
    fn former_nodes(&self) -> Vec<ObjectRef> {
        let workloads = self.objects.iter().filter(|it| kind::WORKLOADS.contains(&&*it.kind)).collect_vec();
        let is_own = |namespace: &str, pod: &str| {
            let is_of = |it: &&ObjectRef| pod.strip_prefix(&it.name).is_some_and(|rest| rest.starts_with('-'));
            workloads.iter().filter(|it| it.namespace() == namespace).any(is_of)
        };
        let events = self.case.events_with("Scheduled").into_iter();
        let past = events.filter(|it| is_own(&it.object_namespace, &it.object_name));
        let past = past.filter_map(|event| event.text().rsplit(' ').next());
        let pods =
            workloads.iter().map(|it| it.namespace()).unique().flat_map(|it| self.case.objects_in(kind::POD, it));
        let present = pods.filter(|pod| is_own(pod.namespace(), pod.name())).map(Pod::node_name);
        past.chain(present).filter(|node| !node.is_empty()).unique().map(ObjectRef::node).collect()
    }

    /// Whether a node's label is one that the chain's pods ask for.
    pub fn asks_for_label(&self, key: &str) -> bool {
        let asks = |pod: &Object| {
            let affinity = crate::cluster::change::field::json(pod.get("spec.affinity.nodeAffinity")).to_string();
            pod.get("spec.nodeSelector").key(key).offset().is_some() || affinity.contains(&format!("\"{key}\""))
        };
        self.pods.iter().any(asks)
    }
}

fn settings_of(case: &Case, operator: Object) -> Vec<ObjectRef> {
    let related = operator.get("status.relatedObjects").items();
    let related = related.filter(|it| matches!(it.key("group").str(), "config.openshift.io" | "operator.openshift.io"));
    let related = related.flat_map(|entry| {
        let [group, resource, namespace, name] =
            ["group", "resource", "namespace", "name"].map(|key| entry.key(key).str());
        let kind = kind_of_resource(case, group, resource);
        let objects = case.objects_in(crate::case::Kind::new(group, &kind), namespace).into_iter();
        objects.filter(|it| name.is_empty() || it.name() == name).map(Object::reference).collect_vec()
    });
    let read = SETTINGS.iter().filter(|(name, _)| *name == operator.name()).flat_map(|(_, kinds)| *kinds);
    related.chain(read.map(|kind| ObjectRef::global(kind, "cluster"))).collect()
}
