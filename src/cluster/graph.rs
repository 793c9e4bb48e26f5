//! The graph of needs: what each object rests on. Linking findings and `why` are both this walk.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::service::Service;
use super::webhook::Webhooks;
use super::{Link, Need, Node, Pod, operator, pool, references};
use crate::case::{Case, Object, ObjectRef, Place, kind};

/// One edge.
#[derive(Clone, Debug)]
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
    pods: HashMap<String, HashMap<ObjectRef, Vec<Object<'a>>>>,
}

impl<'a> Graph<'a> {
    pub fn new(case: &'a Case) -> Graph<'a> {
        Graph { case, webhooks: Webhooks::new(case), edges: HashMap::default(), pods: HashMap::default() }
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
                node.into_iter().chain(if pod.is_unready() { references::of(pod) } else { Vec::new() }).collect()
            }
            (Need::Runs, kind, _) if kind::WORKLOADS.contains(&kind) => {
                let pods = self.pods_of(reference).iter().filter(|pod| pod.is_unready());
                let admitted = Dependency::new("needs", Need::Admitted, reference.clone(), None);
                pods.map(|pod| Dependency::on("runs", Need::Runs, *pod)).chain([admitted]).collect()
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
            (Need::Updated, "MachineConfigPool", _) => {
                // A node that is down counts against `maxUnavailable`, so the next one is never started.
                let needs = |node: Object<'a>| {
                    [Some(Need::Updated), node.down().map(|_| Need::Ready)].into_iter().flatten().zip([node; 2])
                };
                pool::nodes(case, &reference.name)
                    .flat_map(needs)
                    .map(|(need, node)| Dependency::on("waits for", need, node))
                    .collect()
            }
            (Need::Updated, "ClusterVersion", Some(version)) if version.is("Failing") => {
                let operators = operator::complaints(case).into_iter().map(|complaint| complaint.operator);
                operators.map(|operator| Dependency::on("waits for", Need::Healthy, operator)).collect()
            }
            (Need::Bound, _, Some(claim)) if claim.phase() == "Bound" => Vec::new(),
            (Need::Runs | Need::Serves | Need::Bound, _, Some(object)) => references::of(object),
            _ => Vec::new(),
        }
    }

    fn pods_of(&mut self, workload: &ObjectRef) -> &[Object<'a>] {
        let (case, namespace) = (self.case, workload.namespace());
        let by_owner = self.pods.entry(namespace.to_owned()).or_insert_with(|| {
            let owners = |pod: Object<'a>| pod.owner().into_iter().chain([pod.workload()]).dedup().zip([pod; 2]);
            case.objects_in(kind::POD, namespace).into_iter().flat_map(owners).into_group_map().into_iter().collect()
        });
        by_owner.get(workload).map_or(&[], Vec::as_slice)
    }
}

fn behind(service: &Service) -> Vec<Dependency> {
    let is_dead = service.failure().is_some();
    let pods = service.pods.iter().flatten().filter(|pod| is_dead || pod.is("Ready"));
    let deployments = service.deployments.iter().filter(|_| is_dead);
    pods.chain(deployments).map(|object| Dependency::on("selects", Need::Runs, *object)).collect()
}
