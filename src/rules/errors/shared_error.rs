//! The part of `shared-fault` that is about workloads whose containers end with one error.

use super::shared_fault::{RULE, Why};
use crate::case::names::generic;
use crate::cluster::Link;
use crate::cluster::address::Target;
use crate::rules::common::last_words::LastWords;
use crate::rules::prelude::*;

const FEWEST_FOR_SERVER: usize = 2;
/// Programs that share a library share its errors by chance.
const FEWEST_FOR_TEXT: usize = 3;
/// "exit status 1" is common to all.
const FEWEST_WORDS: usize = 5;

/// The API's Service, by its name and by its usual addresses on OpenShift and with kubeadm.
const API_HOSTS: [&str; 3] = ["kubernetes.default.svc", "172.30.0.1", "10.96.0.1"];

/// The failing pods of one workload, told by the first.
struct Casualty<'a> {
    workload: ObjectRef,
    pods: Vec<Object<'a>>,
    since: Time,
    words: LastWords,
    known: FieldList,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Shared {
    Server { server: ObjectRef, word: String },
    Text(String),
}

/// `joined` are the pods that a fault of their node explains.
pub fn findings(case: &Case, broken: &Broken, joined: &HashSet<ObjectRef>) -> Vec<Finding> {
    let failing = live_containers(case).filter(|container| {
        let (pod, has_failed) = (container.pod, container.last_exit().is_some_and(|exit| exit.code != 0));
        has_failed && !container.is_ready() && !container.was_oom_killed() && broken.has(Need::Runs, pod.reference())
    });
    let by_workload = group_by(failing.filter(|it| !joined.contains(&it.pod.reference())), |it| it.pod.workload());
    if by_workload.len() < FEWEST_FOR_SERVER {
        return Vec::new();
    }
    let casualties = by_workload.into_iter().filter_map(|(workload, containers)| {
        let words = containers.iter().take(TOLD).find_map(|it| LastWords::of(case, *it)).filter(|it| it.is_error)?;
        let since = containers.iter().filter_map(|it| it.unready_since()).min().unwrap_or(case.now());
        let known = case.read("known-error", &words.text).unwrap_or_default();
        Some(Casualty { workload, pods: containers.iter().map(|it| it.pod).collect(), since, words, known })
    });
    let by_shared = group_by(casualties, |casualty| casualty.shares(case));
    let finding = |(shared, casualties): (Option<Shared>, Vec<Casualty>)| {
        let shared = shared?;
        let fewest = if matches!(shared, Shared::Text(_)) { FEWEST_FOR_TEXT } else { FEWEST_FOR_SERVER };
        (casualties.len() >= fewest && !is_told(broken, &shared, &casualties))
            .then(|| finding(case, shared, &casualties))?
    };
    by_shared.into_iter().filter_map(finding).collect()
}

impl Casualty<'_> {
    fn shares(&self, case: &Case) -> Option<Shared> {
        let is_of_call = matches!(self.known.get("lies"), "server" | "path");
        let named = [&self.words.text, &self.words.context].into_iter().find_map(|it| case.read("server-in-error", it));
        let Some(named) = named.filter(|_| is_of_call) else {
            let text = generic(&innermost(&self.words.text));
            return (text.split(' ').count() >= FEWEST_WORDS && !is_of_call).then_some(Shared::Text(text));
        };
        let host = named.get("host");
        let server = match (Target::of(case, self.workload.namespace(), host), named.get("port")) {
            (_, "53") => ObjectRef::component("dns"),
            (_, "6443") => ObjectRef::component(source::API_SERVER),
            _ if API_HOSTS.contains(&host) => ObjectRef::component(source::API_SERVER),
            (Target::Service(server) | Target::Pod(server), _) => server,
            (Target::Outside, _) => ObjectRef::component(host),
            (Target::Local, _) => return None,
        };
        Some(Shared::Server { server, word: self.known.get("word").to_owned() })
    }
}

/// Whether one finding has them all already, or their own findings lead to a part of the platform that was down.
fn is_told(broken: &Broken, shared: &Shared, casualties: &[Casualty]) -> bool {
    let has_all = |finding: &Finding| {
        let objects: HashSet<_> = finding.objects().collect();
        casualties.iter().all(|it| objects.contains(&it.workload) || objects.contains(&it.pods[0].reference()))
    };
    let is_down = |server: &ObjectRef| {
        let link = Link { need: Need::Serves, object: server.clone() };
        server.kind == "Component" && casualties.iter().any(|it| broken.at(&link, it.words.at).next().is_some())
    };
    matches!(shared, Shared::Server { server, .. } if is_down(server))
        || broken.findings.iter().filter(|it| !it.status.is_over() && super::explained::explains(it)).any(has_all)
}

fn finding(case: &Case, shared: Shared, casualties: &[Casualty]) -> Option<Finding> {
    let lead = casualties.iter().min_by_key(|it| it.since)?;
    let pods = casualties.iter().flat_map(|it| &it.pods).collect_vec();
    let only_node = pods.iter().map(|pod| pod.node_name()).all_equal_value().ok();
    let only_node = only_node.filter(|_| case.unparsed_objects(kind::NODE).len() > 1).map(ObjectRef::node);
    let (who, cause) = (count(casualties.len(), "workload"), lead.known.get("cause"));
    let called = |server: &ObjectRef| if server.kind == "Component" { server.name.clone() } else { server.told() };
    let (subject, title) = match (&shared, only_node.clone()) {
        (Shared::Server { server, word }, Some(node)) if word == "unreachable" => {
            (node.clone(), format!("{who} on node {} cannot reach {}", node.name, called(server)))
        }
        (Shared::Server { server, .. }, _) => (server.clone(), format!("{who} fail on {}: {cause}", called(server))),
        (Shared::Text(_), node) => {
            let on = after(" on node ", node.as_ref().map_or("", |node| &node.name));
            let title = format!("{who}{on} fail with one error: {}", innermost(&lead.words.text));
            (node.unwrap_or(lead.workload.clone()), title)
        }
    };
    let mut finding = Finding::new(RULE.name, subject, title, lead.words.place);
    finding.because(Reason::read(&lead.known).unwrap_or(Why::SameError.into()));
    finding.confidence = Confidence::Likely;
    (finding.began, finding.episode) = (Some(lead.since), finding.reason.word.clone());
    finding.say(format!("{} all end on the same error.", list(casualties.iter().map(|it| it.workload.told()), 4)));
    finding.say(format!("{} says \"{}\".", lead.workload.name, lead.words.quoted()));
    finding.rule_out("They are not separate faults of the applications.");
    finding.tell(casualties.iter().take(TOLD).map(|it| it.words.step(&it.workload.name, case.now())));
    finding.affected = pods.iter().map(|pod| pod.reference()).collect();
    finding.breaks(Need::Unhindered, finding.affected.clone());
    if let Shared::Server { server, .. } = shared {
        finding.needed(Need::Serves, server, case.now());
    }
    if lead.known.get("lies") == "path" {
        finding.needed(Need::Serves, ObjectRef::component("pod-network"), case.now());
        let nodes: HashSet<&str> = pods.iter().map(|pod| pod.node_name()).collect();
        let network = pod::unready_network_pods(case).filter(|pod| nodes.contains(pod.node_name()));
        let others = network.map(Object::reference).filter(|pod| !finding.affected.contains(pod)).collect_vec();
        others.into_iter().for_each(|pod| finding.needed(Need::Runs, pod, case.now()));
    }
    only_node.into_iter().for_each(|node| finding.needed(Need::Unhindered, node, case.now()));
    let advice = given(lead.known.get("advice")).unwrap_or(
        "Look for what they share and what changed in it: a base image, a configuration or an injected container",
    );
    finding.advise(format!("{advice}."));
    finding.advise("Do not restart the workloads one by one: each meets the same error again.");
    Some(finding)
}
