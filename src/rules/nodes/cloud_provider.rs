use crate::cluster::taint::Taint;
use crate::layout::Run;
use crate::parse::record::Level;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "node-uninitialized",
    summary: "The cloud controller manager has not initialised nodes, so they take no pods.",
    explanation: "\
A node joins with the taint `node.cloudprovider.kubernetes.io/uninitialized`, which the cloud controller manager \
removes once it has found the node's instance. The rule fires for nodes that still have it after 10 minutes, and quotes \
that controller's latest error about them. All such nodes are one finding, linked to a controller that does not run.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    #[tables("known-error")]
    NotInitialized: "the cloud controller manager does not initialise the node",
}

const TAINT: &str = "node.cloudprovider.kubernetes.io/uninitialized";
const PATIENCE: Span = Span::minutes(10);
const SEARCHED_LINES: usize = 300;

fn check(case: &Case) -> Vec<Finding> {
    let is_old = |node: &Object| node.created().is_some_and(|created| case.now() - created >= PATIENCE);
    let taints = case.objects(kind::NODE).into_iter().filter(is_old).flat_map(Taint::all_of);
    finding(case, &taints.filter(|taint| taint.key == TAINT).collect_vec()).into_iter().collect()
}

fn finding(case: &Case, taints: &[Taint]) -> Option<Finding> {
    let first = taints.iter().min_by_key(|taint| taint.node.created())?;
    let names = taints.iter().map(|taint| taint.node.name()).collect_vec();
    let is_controller = |pod: &Object| {
        (pod.name().contains("cloud-controller-manager") || pod.name().contains("cloud-node-manager"))
            && !pod.namespace().ends_with("-operator")
    };
    let controllers = case.unparsed_objects(kind::POD).into_iter().filter(is_controller).collect_vec();
    let logs = controllers.iter().flat_map(|pod| pod.containers()).filter_map(|container| {
        case.container_log(container.pod.namespace(), container.pod.name(), container.name(), Run::Current)
    });
    let errors = logs.flat_map(|log| log.tail(SEARCHED_LINES)).filter(|line| line.level >= Level::Error);
    let error = errors.max_by_key(|line| (names.iter().any(|name| line.message.contains(name)), line.at));
    let known = error.as_ref().and_then(|line| case.read("known-error", &line.message)).unwrap_or_default();
    let nodes = if names.len() > 1 { count(names.len(), "node") } else { format!("node {}", first.node.name()) };
    let title = format!("The cloud controller manager has not initialised {nodes}{}", after(": ", known.get("cause")));
    let mut finding = Finding::new(RULE.name, ObjectRef::component("cloud-controller-manager"), title, first.place());
    finding.because(Reason::read(&known).unwrap_or(Why::NotInitialized.into()));
    let joined = first.node.created()?;
    finding.say(format!(
        "{} joined no earlier than {}, and still had the taint {TAINT} at the gather.",
        list(&names, TOLD),
        when(case, joined)
    ));
    finding.say("Until it is removed, a node has no addresses from the cloud, and takes only pods that tolerate it.");
    finding.tell([Step::of_object("node-joined", joined, format!("Node {} joined", first.node.name()), first.place())]);
    match error {
        Some(line) => {
            finding.say(format!("The controller says \"{}\".", abridged(&line.message)));
            finding.cite([line.place]);
        }
        None if controllers.is_empty() => finding
            .lacks("No pod of a cloud controller manager is in the case: it was not collected, or none is installed."),
        None => finding.lacks("The controller's log was not collected, or ends without an error."),
    }
    finding.affected = names.iter().map(|name| ObjectRef::node(name)).collect();
    for need in [Need::Reconciled, Need::Unhindered] {
        finding.breaks(need, finding.affected.clone());
    }
    if controllers.iter().all(|pod| pod.is_unready()) {
        let started = controllers.iter().filter(|pod| pod.restarts() > 0);
        started.for_each(|pod| finding.needed(Need::Runs, pod.reference(), case.now()));
    }
    let advice = given(known.get("advice"));
    finding.advise(format!(
        "{}.",
        advice.unwrap_or("Check that the controller runs, and that the cloud knows an instance by the node's name")
    ));
    finding.advise("Do not remove the taint by hand: the node would stay without its provider ID and zone.");
    Some(finding)
}
