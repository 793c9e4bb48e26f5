//! Traces an operator's complaint to what is beneath it. An operator is nearly always a messenger.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::operator::Complaint;
use super::{OPERATOR_FAULTS, TOLD, pool};
use crate::case::{Case, Kind, Object, ObjectRef, kind};
use crate::rules::Finding;
use crate::rules::common::{command, component};
use crate::rules::node::machine::is_control_plane;
use crate::rules::workload::{POD_FAULTS, unready_pods};
use crate::wording::{count, list};

/// Most operators list these as related, and none runs its operands there.
const SHARED_NAMESPACES: [&str; 5] =
    ["openshift-config", "openshift-config-managed", "openshift", "kube-system", "default"];
const DEPLOYMENT: Kind = Kind::new("apps", "Deployment");

pub struct Tracer<'a> {
    case: &'a Case,
    /// The operators that say of each node that it is not ready.
    accusers: BTreeMap<String, BTreeSet<&'a str>>,
    unready_nodes: BTreeMap<&'a str, Object<'a>>,
}

/// One thing beneath an operator.
struct Clue {
    /// For the title.
    what: String,
    cause: &'static str,
    /// What to look at next.
    object: Option<ObjectRef>,
}

impl Clue {
    fn plain(cause: &'static str) -> Clue {
        Clue { what: cause.to_owned(), cause, object: None }
    }
}

fn words(message: &str) -> impl Iterator<Item = &str> {
    let words = message.split(|c: char| !(c.is_ascii_alphanumeric() || c == '.' || c == '-'));
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}

fn reported_unready(case: &Case, message: &str) -> Vec<String> {
    let clauses = message.split(" node \"").filter_map(|clause| case.read("operator-names-unready-node", clause));
    clauses.map(|fields| fields.get("node").to_owned()).collect()
}

impl<'a> Tracer<'a> {
    pub fn new(case: &'a Case, complaints: &[Complaint<'a>]) -> Tracer<'a> {
        let mut accusers = BTreeMap::<_, BTreeSet<_>>::new();
        for complaint in complaints {
            for node in reported_unready(case, complaint.condition.message) {
                accusers.entry(node).or_default().insert(complaint.operator.name());
            }
        }
        let unready =
            case.objects(kind::NODE).into_iter().filter(|node| node.condition("Ready").is_some_and(|it| !it.is_true()));
        Tracer { case, accusers, unready_nodes: unready.map(|node| (node.name(), node)).collect() }
    }

    /// Adds suspects, culprits and a sentence. Returns the deepest clue in a few words.
    pub fn trace(&self, complaint: Complaint<'a>, finding: &mut Finding) -> Option<String> {
        let clues = [
            self.nodes(complaint, finding),
            self.pools(complaint, finding),
            self.services(complaint, finding),
            self.pods(complaint, finding),
        ];
        let clue = clues.into_iter().flatten().next()?;
        finding.cause = clue.cause.to_owned();
        finding.next_steps.extend(clue.object.map(|object| {
            let verb = if self.case.resolve(&object).is_some() { "describe" } else { "timeline" };
            format!("Start beneath the operator: {}", command(verb, &object))
        }));
        Some(clue.what)
    }

    fn nodes(&self, complaint: Complaint, finding: &mut Finding) -> Option<Clue> {
        let (operator, message) = (complaint.operator.name(), complaint.condition.message);
        let mut nodes: BTreeSet<String> = reported_unready(self.case, message).into_iter().collect();
        nodes.extend(words(message).filter(|word| self.unready_nodes.contains_key(word)).map(str::to_owned));
        // Its replicas are the control plane's machines, and its messages name none.
        if operator == "control-plane-machine-set" && complaint.condition.reason.contains("Replicas") {
            let masters = self.unready_nodes.values().filter(|node| is_control_plane(**node));
            nodes.extend(masters.map(|node| node.name().to_owned()).chain(self.accusers.keys().cloned()));
        }
        let first = nodes.first()?;
        for node in nodes.iter().map(|node| ObjectRef::global("Node", node)) {
            finding.blame_at(&["node-not-ready"], node.clone(), self.case.now());
            finding.culprits.push(node);
        }
        let others = self.accusers.get(first).into_iter().flatten().filter(|other| **other != operator).collect_vec();
        if !others.is_empty() {
            finding
                .say(format!("Node {first}, which is not ready, is also behind the complaint of {}.", list(others, 5)));
        }
        let what = match nodes.len() {
            1 => format!("node {first} is not ready"),
            many => format!("{many} nodes are not ready"),
        };
        Some(Clue { what, cause: "a node is not ready", object: Some(ObjectRef::global("Node", first)) })
    }

    fn pools(&self, complaint: Complaint, finding: &mut Finding) -> Option<Clue> {
        let message = complaint.condition.message;
        self.case.read("operator-waits-for-pool", message)?;
        let pools = self.case.objects(kind::MACHINE_CONFIG_POOL);
        let is_named = |pool: &&Object| words(message).contains(&pool.name());
        let mut waited_for = pools.iter().filter(is_named).collect_vec();
        if waited_for.is_empty() {
            waited_for = pools.iter().filter(|pool| pool::is_degraded(**pool)).collect();
        }
        waited_for.iter().for_each(|waited| pool::blame_for_stall(self.case, **waited, finding));
        finding.culprits.extend(waited_for.iter().map(|pool| pool.reference()));
        let first = waited_for.first()?;
        let what = format!("pool {} is not ready", first.name());
        Some(Clue { what, cause: "a pool is not ready", object: Some(first.reference()) })
    }

    /// The cluster's services that the message shows to be failing.
    fn services(&self, complaint: Complaint, finding: &mut Finding) -> Option<Clue> {
        let (case, operator, message) = (self.case, complaint.operator, complaint.condition.message);
        let says = |signature: &str| case.read(signature, message);
        let mut clues = Vec::new();
        let mut blame = |rules: &'static [&'static str], object: ObjectRef| finding.blame_at(rules, object, case.now());
        let is_monitoring = says("operator-cannot-fetch-rules").is_some();
        if is_monitoring {
            blame(OPERATOR_FAULTS, ObjectRef::global("ClusterOperator", "monitoring"));
            clues.push(Clue::plain("it cannot query monitoring"));
        }
        if let Some(webhook) = says("blocked-by-webhook") {
            let name = webhook.get("webhook");
            blame(&["webhook-unreachable", "admission-denied"], ObjectRef::global("Webhook", name));
            clues.push(Clue {
                what: format!("webhook {name} stands in its way"),
                ..Clue::plain("a webhook stands in its way")
            });
        }
        if message.contains(" is forbidden: ") {
            blame(&["admission-denied", "access-denied"], operator.reference());
        }
        if operator.name() == "ingress" || says("operator-cannot-reach-route").is_some() {
            blame(&["ingress-unavailable"], component("ingress"));
        }
        if says("dns-lookup-error").is_some() && !is_monitoring {
            blame(&["dns-failing"], operator.reference());
            clues.push(Clue::plain("a name does not resolve"));
        }
        if says("operator-rejects-certificate").is_some() {
            blame(&["certificate-invalid", "clock-skew"], operator.reference());
            clues.push(Clue::plain("a certificate is not accepted"));
        }
        if says("operator-cannot-reach-route").is_some() {
            clues.push(Clue::plain("its route does not answer"));
        }
        if says("operator-misses-api").is_some() {
            // Messages write `v1.apps.openshift.io` or `apps.openshift.io.v1`.
            let named: BTreeSet<&str> = words(message).collect();
            let is_named = |service: &Object| {
                let turned = service.name().split_once('.').map(|(version, group)| format!("{group}.{version}"));
                named.contains(service.name()) || turned.is_some_and(|turned| named.contains(turned.as_str()))
            };
            for service in case.unparsed_objects(kind::API_SERVICE).iter().filter(|service| is_named(service)) {
                blame(&["apiservice-unavailable"], service.reference());
            }
            blame(&["connectivity-failing"], component("pod-network"));
            clues.push(Clue::plain("an aggregated API does not answer"));
        }
        if says("operator-misses-etcd-member").is_some() {
            blame(&["etcd-member-down"], component("etcd"));
            clues.push(Clue::plain("an etcd member is unhealthy"));
        }
        if says("operator-installer-fails").is_some() {
            blame(&["installer-failed"], component(operator.name()));
            clues.push(Clue::plain("a static pod's installer fails"));
        }
        if is_monitoring {
            finding
                .ruled_out
                .push("Garbage collection is not known to fail: the operator only cannot read its alerts.".to_owned());
        }
        clues.into_iter().next()
    }

    fn pods(&self, complaint: Complaint, finding: &mut Finding) -> Option<Clue> {
        let (case, message) = (self.case, complaint.condition.message);
        case.read("operator-speaks-of-pods", message)?;
        let related = complaint.operator.get("status.relatedObjects").items();
        let namespaces = related.filter(|it| it.key("resource").str() == "namespaces").map(|it| it.key("name").str());
        let namespaces: BTreeSet<_> = namespaces.filter(|namespace| !SHARED_NAMESPACES.contains(namespace)).collect();
        for deployment in namespaces.iter().flat_map(|namespace| case.objects_in(DEPLOYMENT, namespace)) {
            if deployment.is("ReplicaFailure") {
                finding.blame_at(&["admission-denied", "webhook-unreachable"], deployment.reference(), case.now());
            }
        }
        let mut pods = namespaces.iter().flat_map(|namespace| unready_pods(case, namespace)).collect_vec();
        // Where the message names pods or their workloads, the other unready ones are a coincidence.
        let named: BTreeSet<&str> =
            words(message).flat_map(|word| [word, word.split('.').next().unwrap_or(word)]).collect();
        let is_named = |pod: &Object| named.contains(pod.name()) || named.contains(pod.workload().name.as_str());
        if pods.iter().any(is_named) {
            pods.retain(is_named);
        }
        for pod in &pods {
            finding.blame_at(POD_FAULTS, pod.reference(), case.now());
            if let Some(node) = self.unready_nodes.get(pod.get("spec.nodeName").str()) {
                finding.blame_at(&["node-not-ready"], node.reference(), case.now());
            }
        }
        finding.culprits.extend(pods.iter().map(|pod| pod.reference()));
        finding
            .evidence
            .extend(pods.iter().take(TOLD).map(|pod| pod.condition("Ready").map_or(pod.place(), |it| it.place())));
        let first = pods.first()?;
        finding.say(format!("Not ready in its namespaces: {}.", list(pods.iter().map(|pod| pod.name()), TOLD)));
        let what = match pods.len() {
            1 => format!("pod {} is not ready", first.name()),
            many => format!("{} are not ready", count(many, "pod")),
        };
        Some(Clue { what, cause: "its pods are not ready", object: Some(first.reference()) })
    }
}
