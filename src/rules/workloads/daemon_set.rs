use crate::case::names::generated_suffix;
use crate::cluster::selector::Selector;
use crate::cluster::taint::{self, Taint};
use crate::cluster::workload::{self, DAEMON_SET};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "daemonset-off-node",
    summary: "A DaemonSet no longer runs on a node where it did.",
    explanation: "\
A DaemonSet does not count the nodes that it may not run on, so its status stays clean when a taint or a lost label keeps \
it off one. This fires when an Event shows that one of its pods was placed on a node, the node has none now, and the \
template does not tolerate one of the node's taints or does not select its labels. Nodes that it never ran on, and \
Kubernetes' own taints, are left alone.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Taint: "it does not tolerate the node's taint",
    NodeSelector: "the node lacks the label that it selects",
}

fn check(case: &Case) -> Vec<Finding> {
    let placings = LazyCell::new(|| group_by(case.events_with("Scheduled"), |event| &*event.fields().object_namespace));
    let Some(suffix) = generated_suffix(DAEMON_SET.name) else { return Vec::new() };
    let sets = case.unparsed_objects(DAEMON_SET).into_iter();
    let mut findings = Vec::new();
    for set in sets.filter(|set| set.deleted().is_none() && case.was_listed(kind::POD, set.namespace())) {
        let is_its_pod =
            |name: &str| name.strip_prefix(set.name()).is_some_and(|rest| suffix.is_match(rest.as_bytes()));
        let pods = case.objects_in(kind::POD, set.namespace()).into_iter().filter(|pod| is_its_pod(pod.name()));
        let served: HashSet<_> = pods.filter(|pod| pod.is_live()).map(|pod| pod.node_name()).collect();
        let placed = placings.get(set.namespace()).into_iter().flatten().filter(|event| is_its_pod(&event.object_name));
        let nodes =
            placed.filter_map(|event| Some((case.object(kind::NODE, "", event.text().rsplit(' ').next()?)?, *event)));
        let left = nodes.filter(|(node, _)| !served.contains(node.name()) && !node.is_being_removed());
        findings.extend(left.unique_by(|(node, _)| node.name()).filter_map(|(node, event)| finding(set, node, event)));
    }
    findings
}

fn finding(set: Object, node: Object, placed: Event) -> Option<Finding> {
    let spec = workload::template(set).key("spec");
    let is_barring = |it: &Taint| !taint::is_built_in(it.key) && it.effect != "PreferNoSchedule" && !it.admits(set);
    let selector = Selector::of(spec.key("nodeSelector"));
    let (why, fault, place) = match Taint::all_of(node).find(is_barring) {
        Some(taint) => (Why::Taint, format!("it does not tolerate the taint {taint}"), taint.place()),
        None if !selector.matches_labels(node) => {
            (Why::NodeSelector, format!("the node lacks the label {selector}"), set.place_of(spec.key("nodeSelector")))
        }
        None => return None,
    };
    let own = set.reference();
    let title = format!("{} no longer runs on node {}: {fault}", own.told(), node.name());
    let mut finding = Finding::new(RULE.name, own.clone(), title, place);
    finding.episode = node.name().to_owned();
    finding.because(why);
    finding.confidence = Confidence::Likely;
    finding.say(format!(
        "Its pod {} ran on {}, and was not replaced, because {fault}.",
        placed.object_name,
        node.name()
    ));
    finding.say("The DaemonSet no longer counts that node, so its own status shows nothing.");
    finding.cite([placed.place]);
    finding.accuse([node.reference()]);
    finding.breaks(Need::Runs, [own]);
    finding.advise(match why {
        Why::Taint => {
            "If it should run there, add a toleration to its template. Do not remove a taint that somebody needs."
        }
        Why::NodeSelector => "If it should run there, give the node its label back.",
    });
    Some(finding)
}
