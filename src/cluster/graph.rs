//! The graph of needs: what each object rests on. Linking findings and `why` are both this walk.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::service::Service;
use super::webhook::Webhooks;
use super::{Link, Need, Node, Pod, address, operator, pool, references, unwell, workload};
use crate::case::{Case, Kind, Object, ObjectRef, Place, kind};

/// One edge.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Dependency {
    /// Completes "the object above … this one".
    pub relation: &'static str,
    pub link: Link,
    /// The line that makes the connection.
    pub place: Option<Place>,
}

impl Dependency {
    pub fn new(relation: &'static str, need: Need, object: ObjectRef, place: Option<Place>) -> Dependency {
        Dependency { relation, link: Link { need, object }, place }
    }

    /// Where a walk from an object starts: at what its users need of it.
    pub fn of_users(object: &ObjectRef) -> Dependency {
        Dependency::new("needs", Need::of(&object.kind), object.clone(), None)
    }

    fn on(relation: &'static str, need: Need, object: Object) -> Dependency {
        Dependency::new(relation, need, object.reference(), Some(object.place()))
    }
}

/// Works out an object's edges when they are first asked for.
pub struct Graph<'a> {
    case: &'a Case,
    webhooks: Webhooks<'a>,
    edges: HashMap<Link, Rc<[Dependency]>>,
    /// For each namespace that was asked about, the pods of each workload and owner.
    pods: HashMap<String, ByOwner<'a>>,
    /// The same for what else can be owned and be at fault.
    parts: HashMap<String, ByOwner<'a>>,
}

type ByOwner<'a> = HashMap<ObjectRef, Vec<Object<'a>>>;

impl<'a> Graph<'a> {
    pub fn new(case: &'a Case) -> Graph<'a> {
        let (edges, pods, parts) = Default::default();
        Graph { case, webhooks: Webhooks::new(case), edges, pods, parts }
    }

    /// The path to the first broken link on each branch beneath `start`, the nearest first.
    pub fn walk(&mut self, start: Dependency, mut is_broken: impl FnMut(&Link) -> bool) -> Vec<Vec<Dependency>> {
        let (mut paths, mut seen) = (Vec::new(), HashSet::default());
        let mut pending = VecDeque::from([vec![start]]);
        while let Some(path) = pending.pop_front() {
            match path.last().map(|last| &last.link).filter(|link| seen.insert((*link).clone())) {
                Some(link) if is_broken(link) => paths.push(path),
                Some(link) => {
                    let edges = self.depends_on(link);
                    pending.extend(edges.iter().map(|edge| path.iter().chain([edge]).cloned().collect()));
                }
                None => {}
            }
        }
        paths
    }

    pub fn depends_on(&mut self, link: &Link) -> Rc<[Dependency]> {
        if !self.edges.contains_key(link) {
            let edges = self.edges_of(link).into();
            self.edges.insert(link.clone(), edges);
        }
        self.edges[link].clone()
    }

    /// Only what can be at fault: a ready pod has long since read its Secret, and a Service sends no call to an
    /// unready pod while it has a ready one.
    fn edges_of(&mut self, link: &Link) -> Vec<Dependency> {
        let (case, reference) = (self.case, &link.object);
        match (link.need, reference.kind.as_str(), case.resolve(reference)) {
            (Need::Runs, "Pod", Some(pod)) => {
                let (node, place) = (ObjectRef::node(pod.node_name()), Some(pod.cite("spec.nodeName")));
                let node = (!node.name.is_empty()).then(|| Dependency::new("runs on", Need::Ready, node, place));
                node.into_iter().chain(if pod.is_unready() { beneath_pod(case, pod) } else { Vec::new() }).collect()
            }
            (Need::Runs, kind, object) if kind::WORKLOADS.contains(&kind) => {
                let has_pods = self.pods_of(reference).iter().any(|pod| pod.is_live());
                let pods = self.pods_of(reference).iter().filter(|pod| pod.is_unready());
                let mut edges = pods.map(|pod| Dependency::on("runs", Need::Runs, *pod)).collect_vec();
                // A StatefulSet's new pod takes the name of the old one.
                let leaving =
                    self.pods_of(reference).iter().filter(|pod| kind == "StatefulSet" && pod.deleted().is_some());
                edges.extend(leaving.map(|pod| Dependency::on("waits for", Need::Gone, *pod)));
                edges.push(Dependency::new("needs", Need::Admitted, reference.clone(), None));
                edges.extend(object.filter(|_| !has_pods).into_iter().flat_map(|it| references::of(case, it)));
                edges
            }
            (Need::Serves, "Service", None) => [Need::Exists, Need::Admitted]
                .map(|need| Dependency::new("needs", need, reference.clone(), None))
                .into(),
            (Need::Exists, "Secret", None) => references::makers(case, reference)
                .map(|it| Dependency::on("is made by", Need::of(it.kind.name), it))
                .collect(),
            (Need::Serves, "Namespace", _) => {
                let pods = super::pod::unready_pods(case, &reference.name);
                pods.map(|pod| Dependency::on("holds", Need::Runs, pod)).collect()
            }
            (Need::Serves, "Service", _) => behind(&Service::new(case, reference.clone())),
            (Need::Serves, "Webhook", _) => {
                let service = self.webhooks.named(&reference.name).and_then(|webhook| {
                    let place = webhook.configuration.place_of(webhook.entry.get("clientConfig.service.name"));
                    Some(Dependency::new("is served by", Need::Serves, webhook.service()?, Some(place)))
                });
                service.into_iter().collect()
            }
            (Need::Serves, "CatalogSource", _) => {
                let pods = case.objects_in(kind::POD, reference.namespace()).into_iter();
                let own = pods.filter(|pod| pod.label("olm.catalogSource").str() == reference.name && pod.is_unready());
                own.map(|pod| Dependency::on("runs", Need::Runs, pod)).collect()
            }
            (Need::Updated, "MachineConfigPool", object) => {
                // A node that is down counts against `maxUnavailable`, so the next one is never started.
                let needs = |node: Object<'a>| {
                    [Some(Need::Updated), node.down().map(|_| Need::Ready)].into_iter().flatten().zip([node; 2])
                };
                pool::nodes(case, &reference.name)
                    .flat_map(needs)
                    .map(|(need, node)| Dependency::on("waits for", need, node))
                    .chain(object.into_iter().flat_map(|pool| references::of(case, pool)))
                    .collect()
            }
            (Need::Updated, "ClusterVersion", Some(version)) if version.is("Failing") => {
                let operators = operator::complaints(case).into_iter().map(|complaint| complaint.operator);
                operators.map(|operator| Dependency::on("waits for", Need::Healthy, operator)).collect()
            }
            (Need::Bound, _, Some(claim)) if claim.phase() == "Bound" => Vec::new(),
            (Need::Updated, "Node", Some(node)) => {
                references::required(node).into_iter().map(|reference| reference.dependency).collect()
            }
            (Need::Ready | Need::Healthy, _, Some(object)) if unwell::of(object).is_some() => {
                references::of(case, object)
            }
            (Need::Runs | Need::Serves | Need::Bound, _, Some(object)) => {
                let mut edges = references::of(case, object);
                edges.extend(metrics_api(object));
                if references::is_custom(object.kind) || object.kind.name == "MachineSet" {
                    edges.extend(self.parts_of(reference).map(|it| Dependency::on("owns", Need::of(it.kind.name), it)));
                }
                edges
            }
            _ => Vec::new(),
        }
    }

    fn pods_of(&mut self, owner: &ObjectRef) -> &[Object<'a>] {
        let (case, namespace) = (self.case, owner.namespace());
        let by_owner =
            self.pods.entry(namespace.to_owned()).or_insert_with(|| workload::pods_by_owner(case, namespace));
        by_owner.get(owner).map_or(&[], Vec::as_slice)
    }

    fn parts_of(&mut self, owner: &ObjectRef) -> impl Iterator<Item = Object<'a>> {
        let (case, namespace) = (self.case, owner.namespace());
        let by_owner = self.parts.entry(namespace.to_owned()).or_insert_with(|| {
            let can_fail = |it: &Kind| {
                references::is_custom(*it)
                    || kind::WORKLOADS.contains(&it.name)
                    || ["Machine", "PersistentVolumeClaim", "Pod"].contains(&it.name)
            };
            let objects = case.kinds().filter(can_fail).flat_map(|kind| case.objects_in(kind, namespace));
            objects.filter_map(|object| Some((object.owner()?, object))).into_group_map().into_iter().collect()
        });
        by_owner.get(owner).into_iter().flatten().copied()
    }
}

fn beneath_pod(case: &Case, pod: Object) -> Vec<Dependency> {
    let images = pod
        .containers()
        .filter(|it| !it.waits_for().is_empty())
        .map(|container| Dependency::new("runs", Need::Exists, ObjectRef::global("Image", container.image()), None));
    // A pod that has not started has called nothing.
    let has_run = pod.containers().any(|it| it.running_since().is_some() || it.last_exit().is_some());
    let services = if has_run { address::services_called(case, pod) } else { Vec::new() };
    let calls =
        services.into_iter().map(|(service, place)| Dependency::new("calls", Need::Serves, service, Some(place)));
    references::of(case, pod).into_iter().chain(images).chain(calls).collect()
}

fn behind(service: &Service) -> Vec<Dependency> {
    let is_dead = service.failure().is_some();
    let pods = service.pods.iter().flatten().filter(|pod| is_dead || pod.is("Ready"));
    let workloads = service.workloads.iter().filter(|_| is_dead);
    pods.chain(workloads).map(|object| Dependency::on("selects", Need::Runs, *object)).collect()
}

/// The API that fails an autoscaler.
pub fn metrics_api(scaler: Object) -> Option<Dependency> {
    let blind = scaler.condition("ScalingActive").filter(|it| it.is_false())?;
    let group = match blind.reason {
        "FailedGetResourceMetric" | "FailedGetContainerResourceMetric" => "metrics.k8s.io",
        "FailedGetExternalMetric" => "external.metrics.k8s.io",
        "FailedGetPodsMetric" | "FailedGetObjectMetric" => "custom.metrics.k8s.io",
        _ => return None,
    };
    let api = ObjectRef::global(kind::API_SERVICE.name, &format!("v1beta1.{group}"));
    let is_asked = blind.message.contains("unable to fetch metrics from");
    is_asked.then(|| Dependency::new("reads", Need::Serves, api, Some(blind.place())))
}
