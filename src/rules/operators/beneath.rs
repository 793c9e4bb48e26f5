//! Traces an operator's complaint to what is beneath it. An operator is nearly always a messenger.

use crate::rules::prelude::*;

reasons! {
    Node: "a node is not ready",
    Pool: "a pool is not ready",
    Monitoring: "it cannot query monitoring",
    Webhook: "a webhook stands in its way",
    Dns: "a name does not resolve",
    Certificate: "a certificate is not accepted",
    Route: "its route does not answer",
    AggregatedApi: "an aggregated API does not answer",
    EtcdMember: "an etcd member is unhealthy",
    Installer: "a static pod's installer fails",
    Pods: "its pods are not ready",
}

/// Most operators list these as related, and none runs its operands there.
const SHARED_NAMESPACES: [&str; 5] =
    ["openshift-config", "openshift-config-managed", "openshift", "kube-system", "default"];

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
    cause: Why,
    /// What to look at next.
    object: Option<ObjectRef>,
}

impl Clue {
    fn plain(cause: Why) -> Clue {
        Clue { what: cause.to_string(), cause, object: None }
    }
}

fn words(message: &str) -> impl Iterator<Item = &str> {
    let words = message.split(|c: char| !(c.is_ascii_alphanumeric() || c == '.' || c == '-'));
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}

fn reported_unready(case: &Case, message: &str) -> Vec<String> {
    crate::cluster::operator::unready_nodes_in(case, message).map(|fields| fields.get("node").to_owned()).collect()
}

impl<'a> Tracer<'a> {
    pub fn new(case: &'a Case, complaints: &[Complaint<'a>]) -> Tracer<'a> {
        let mut accusers = BTreeMap::<_, BTreeSet<_>>::new();
        for complaint in complaints {
            for node in reported_unready(case, complaint.condition.message) {
                accusers.entry(node).or_default().insert(complaint.operator.name());
            }
        }
        let unready = case.objects(kind::NODE).into_iter().filter(|node| node.down().is_some());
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
        finding.because(clue.cause);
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
            let masters = self.unready_nodes.values().filter(|node| node.is_control_plane());
            nodes.extend(masters.map(|node| node.name().to_owned()).chain(self.accusers.keys().cloned()));
        }
        let first = nodes.first()?;
        for node in nodes.iter().map(|node| ObjectRef::node(node)) {
            finding.needed(Need::Ready, node.clone(), self.case.now());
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
        Some(Clue { what, cause: Why::Node, object: Some(ObjectRef::node(first)) })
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
        waited_for.iter().for_each(|waited| finding.needed(Need::Updated, waited.reference(), self.case.now()));
        finding.accuse(waited_for.iter().map(|pool| pool.reference()));
        let first = waited_for.first()?;
        let what = format!("pool {} is not ready", first.name());
        Some(Clue { what, cause: Why::Pool, object: Some(first.reference()) })
    }

    /// The cluster's services that the message shows to be failing.
    fn services(&self, complaint: Complaint, finding: &mut Finding) -> Option<Clue> {
        let (case, operator, message) = (self.case, complaint.operator, complaint.condition.message);
        let says = |signature: &str| case.read(signature, message);
        let mut clues = Vec::new();
        let mut needed = |needs: &[Need], object: ObjectRef| finding.needed(needs, object, case.now());
        let is_monitoring = says("operator-cannot-fetch-rules").is_some();
        if is_monitoring {
            needed(&[Need::Healthy], ObjectRef::operator("monitoring"));
            clues.push(Clue::plain(Why::Monitoring));
        }
        if let Some(webhook) = says("blocked-by-webhook") {
            let name = webhook.get("webhook");
            needed(&[Need::Admitted], ObjectRef::webhook(name));
            clues.push(Clue { what: format!("webhook {name} stands in its way"), ..Clue::plain(Why::Webhook) });
        }
        if message.contains(" is forbidden: ") {
            needed(&[Need::Admitted, Need::Allowed], operator.reference());
        }
        if operator.name() == "ingress" || says("operator-cannot-reach-route").is_some() {
            needed(&[Need::Serves], ObjectRef::new("IngressController", "openshift-ingress-operator", "default"));
        }
        if says("dns-lookup-error").is_some() && !is_monitoring {
            needed(&[Need::Resolves], operator.reference());
            clues.push(Clue::plain(Why::Dns));
        }
        if says("operator-rejects-certificate").is_some() {
            needed(&[Need::Trusted], operator.reference());
            clues.push(Clue::plain(Why::Certificate));
        }
        if says("operator-cannot-reach-route").is_some() {
            clues.push(Clue::plain(Why::Route));
        }
        if says("operator-misses-api").is_some() {
            // Messages write `v1.apps.openshift.io` or `apps.openshift.io.v1`.
            let named: BTreeSet<&str> = words(message).collect();
            let is_named = |service: &Object| {
                let turned = service.name().split_once('.').map(|(version, group)| format!("{group}.{version}"));
                named.contains(service.name()) || turned.is_some_and(|turned| named.contains(turned.as_str()))
            };
            for service in case.unparsed_objects(kind::API_SERVICE).iter().filter(|service| is_named(service)) {
                needed(&[Need::Serves], service.reference());
            }
            needed(&[Need::Serves], ObjectRef::component("pod-network"));
            clues.push(Clue::plain(Why::AggregatedApi));
        }
        if says("operator-misses-etcd-member").is_some() {
            needed(&[Need::Member], ObjectRef::component("etcd"));
            clues.push(Clue::plain(Why::EtcdMember));
        }
        if says("operator-installer-fails").is_some() {
            needed(&[Need::Updated], operator.reference());
            clues.push(Clue::plain(Why::Installer));
        }
        if is_monitoring {
            finding.rule_out("Garbage collection is not known to fail: the operator only cannot read its alerts.");
        }
        clues.into_iter().next()
    }

    fn pods(&self, complaint: Complaint, finding: &mut Finding) -> Option<Clue> {
        let (case, message) = (self.case, complaint.condition.message);
        case.read("operator-speaks-of-pods", message)?;
        let related = complaint.operator.get("status.relatedObjects").items();
        let namespaces = related.filter(|it| it.key("resource").str() == "namespaces").map(|it| it.key("name").str());
        let namespaces: BTreeSet<_> = namespaces.filter(|namespace| !SHARED_NAMESPACES.contains(namespace)).collect();
        for deployment in namespaces.iter().flat_map(|namespace| case.objects_in(kind::DEPLOYMENT, namespace)) {
            if deployment.is("ReplicaFailure") {
                finding.needed(Need::Admitted, deployment.reference(), case.now());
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
        pods.iter().for_each(|pod| finding.needed(Need::Runs, pod.reference(), case.now()));
        finding.accuse(pods.iter().map(|pod| pod.reference()));
        finding.cite(pods.iter().take(TOLD).map(|pod| pod.condition("Ready").map_or(pod.place(), |it| it.place())));
        let first = pods.first()?;
        finding.say(format!("Not ready in its namespaces: {}.", list(pods.iter().map(|pod| pod.name()), TOLD)));
        let what = match pods.len() {
            1 => format!("pod {} is not ready", first.name()),
            many => format!("{} are not ready", count(many, "pod")),
        };
        Some(Clue { what, cause: Why::Pods, object: Some(first.reference()) })
    }
}
