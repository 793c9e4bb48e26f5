use super::eviction::Eviction;
use super::incident::{self, Incident};
use super::obstacle::tally;
use super::waiting::{self, Waiting};
use super::{author, bystanders, family};
use crate::cluster::taint::{OUT_OF_SERVICE, is_built_in};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "taint-eviction",
    summary: "A NoExecute taint evicted pods, or keeps their replacements from a node.",
    explanation: "\
Reads evictions in the controller manager's log, Events and pod conditions. None of them names the taint, so it is taken \
from the pod's Node, the node controller's log or the scheduler's messages, and tolerations are matched against it. One \
finding has the taint, its nodes, who applied it by `managedFields` and the audit log, the evicted pods, the replacements \
that cannot be placed, and the toleration that they lack.

It is active while a replacement waits, and resolved once none does. Evictions by a taint that has gone again are `info`. \
A built-in taint reflects its node's state, and is shown as a symptom of `node-not-ready`. The control-plane taint evicts \
nothing, and a pod in ContainerCreating already has a node; the finding says so where they might mislead.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    NodeFailed: "a node failed",
    NotTolerated: "pods lack a toleration for a NoExecute taint",
    Unknown: "a NoExecute taint of unknown name",
}

const UNNAMED: &str = "unknown";
const DO_NOT_TOLERATE_ALL: &str = "Do not make pods tolerate every taint: they would then stay on failed nodes too.";

fn check(case: &Case) -> Vec<Finding> {
    let waiting = waiting::all(case);
    let incidents = incident::all(case, &waiting);
    let blocked = |incident: &Incident| incident.blocked.iter().filter_map(|index| waiting.get(*index)).collect_vec();
    incidents.iter().filter_map(|incident| finding(case, incident, &blocked(incident))).collect()
}

/// `the taint gpu=true:NoExecute`
fn told(incident: &Incident) -> String {
    match (incident.key, incident.value) {
        ("", _) => "a NoExecute taint".to_owned(),
        (key, "") => format!("the taint {key}:NoExecute"),
        (key, value) => format!("the taint {key}={value}:NoExecute"),
    }
}

fn finding(case: &Case, incident: &Incident, blocked: &[&Waiting]) -> Option<Finding> {
    let (taint, nodes, evicted) = (told(incident), incident.nodes(), incident.evictions.len());
    let on = match nodes.first() {
        None => String::new(),
        Some(node) if nodes.len() == 1 => format!(" on {node}"),
        Some(_) => format!(" on {} nodes", nodes.len()),
    };
    let effect = match (evicted, blocked.len()) {
        (_, 0) => format!("evicted {}", count(evicted, "pod")),
        (0, waiting) => format!("leaves {} without a node", count(waiting, "pod")),
        (_, waiting) => {
            format!("evicted {}, and {} cannot be placed", count(evicted, "pod"), count(waiting, "replacement"))
        }
    };
    let title = format!("{}{on} {effect}", taint.replacen("the t", "T", 1).replacen("a N", "A N", 1));
    let place = incident.standing.first().map(|it| it.place()).or(incident.evictions.first().map(|it| it.place))?;
    let subject = ObjectRef::global("Taint", if incident.key.is_empty() { UNNAMED } else { incident.key });
    let mut finding = Finding::new(RULE.name, subject, title, place);
    finding.cite(incident.standing.iter().take(TOLD).map(|taint| taint.place()));
    finding.culprits = nodes.iter().map(|node| ObjectRef::node(node)).collect();
    finding.affected =
        incident.evictions.iter().map(|it| it.reference()).chain(blocked.iter().map(|it| it.reference())).collect();
    [Need::Placed, Need::Runs].into_iter().for_each(|need| finding.breaks(need, finding.affected.clone()));
    finding.root = Some(finding.subject.clone());
    finding.steps = steps(incident, blocked);
    if incident.standing.is_empty() {
        finding.episode = incident.evictions.first()?.at.to_string();
        finding.confidence = Confidence::Likely;
    }
    let creating = bystanders::stuck_creating(case, incident);
    judge(case, incident, blocked, !creating.is_empty(), &mut finding);
    if is_built_in(incident.key) {
        explain_built_in(incident, &mut finding);
    } else {
        explain_custom(case, incident, &mut finding);
    }
    tell_victims(incident, blocked, &mut finding);
    bystanders::rule_out(case, incident, &creating, &mut finding);
    // A delayed eviction by a taint of unknown name is most often a failed node's.
    let may_be_node =
        |eviction: &&Eviction| is_built_in(incident.key) || (incident.key.is_empty() && !eviction.is_immediate);
    for eviction in incident.evictions.iter().filter(may_be_node).unique_by(|eviction| eviction.node) {
        let failure = incident.node_failures.first().filter(|_| incident.bystander.is_some());
        finding.needed(Need::Ready, ObjectRef::node(eviction.node), failure.map_or(eviction.at, |line| line.at));
    }
    for taint in incident.standing.iter().filter(|taint| is_built_in(taint.key)) {
        finding.needed(Need::Ready, taint.node.reference(), case.now());
    }
    Some(finding)
}

fn judge(case: &Case, incident: &Incident, blocked: &[&Waiting], has_stuck_pods: bool, finding: &mut Finding) {
    let stands = !incident.standing.is_empty();
    let is_pinned = incident.evictions.iter().any(|eviction| eviction.pod.is_some()) && is_built_in(incident.key);
    let are_victims_seen =
        case.has(source::SCHEDULER) || incident.evictions.iter().all(|it| case.was_listed(kind::POD, it.name.0));
    let is_gone = !stands && case.kinds_named("Node").any(|kind| kind == kind::NODE);
    finding.status = match blocked.iter().map(|pod| pod.status).max() {
        Some(_) if !is_gone => Status::Active,
        _ if stands && (is_pinned || has_stuck_pods) => Status::Active,
        _ if are_victims_seen || is_gone => Status::Resolved,
        _ => Status::Unknown,
    };
    finding.severity = match finding.status {
        Status::Active
            if !is_built_in(incident.key) && blocked.iter().any(|pod| pod.name.0.starts_with("openshift-")) =>
        {
            Severity::Critical
        }
        _ if incident.bystander.is_some() => Severity::Warning,
        Status::Resolved if is_gone || is_built_in(incident.key) => Severity::Info,
        _ => Severity::Warning,
    };
    if finding.status == Status::Unknown {
        finding.lacks("Neither the evicted pods' namespaces nor the scheduler's log was gathered, so it is unknown whether they were replaced.");
    }
}

fn steps(incident: &Incident, blocked: &[&Waiting]) -> Vec<Step> {
    let by_node = group_by(&incident.evictions, |eviction| eviction.node);
    // A step for each of a few nodes, or one for them all.
    let groups = if by_node.len() > TOLD {
        vec![("", incident.evictions.iter().collect())]
    } else {
        by_node.into_iter().collect_vec()
    };
    let evictions = groups.into_iter().filter_map(|(node, evictions)| {
        let (first, last) = (evictions.first()?, evictions.last()?);
        let from = after(" from ", node);
        let text = format!("Evicted{from}: {}", list(evictions.iter().map(|eviction| eviction.name.1), TOLD));
        let step = Step::new("pods-evicted", first.source, first.at, text, first.place).citing(last.place);
        Some(if last.at - first.at >= Span::seconds(1) { step.until(last.at) } else { step })
    });
    let examples = blocked.iter().sorted_by_key(|pod| pod.episode.start).unique_by(|pod| family(pod.name)).take(TOLD);
    let waits = examples.filter_map(|pod| {
        let (first, text) =
            (pod.episode.sightings.first()?, format!("No node fits {}: {}", pod.name.1, tally(pod.message)));
        // Objects give whole seconds, which can put a replacement before the eviction that it follows.
        let same_second = incident.evictions.iter().map(|it| it.at).filter(|at| *at - first.at < Span::seconds(1));
        let at = same_second.chain([first.at]).max()?;
        Some(Step::new("pod-unschedulable", first.source, at, text, first.place).citing(pod.place))
    });
    evictions.chain(waits).collect()
}

fn explain_built_in(incident: &Incident, finding: &mut Finding) {
    let nodes = incident.nodes();
    finding.because(Why::NodeFailed);
    let failed = if nodes.is_empty() { "a node".to_owned() } else { list(&nodes, TOLD) };
    finding.say(format!(
        "Kubernetes itself set {} because of the state of {failed}, so the taint is a symptom.",
        told(incident)
    ));
    let text = |node| format!("Node {node} got {}", told(incident));
    let stated = incident
        .standing
        .iter()
        .filter_map(|it| Some(Step::of_object("taint-applied", it.added()?, text(it.node.name()), it.place())));
    let logged =
        incident.node_failures.iter().map(|line| Step::of_signal("taint-applied", *line, text(line.get("node"))));
    finding.tell(stated.chain(logged).unique_by(|step| step.text.clone()).take(TOLD));
    let look =
        finding.culprits.first().map(|node| format!(": {}", command("timeline", node))).unwrap_or(".".to_owned());
    if let Some(other) = incident.bystander {
        finding.say(format!(
            "The node had recovered by then, but this Kubernetes calls off an eviction only when no NoExecute taint is left, \
             and the node also has {other}."
        ));
        finding.cite([other.place()]);
        finding.rule_out(format!("The taint {other} did not evict them: they tolerate it."));
        finding.advise(format!("Find why the node was briefly not ready{look}"));
        return finding.advise("Update Kubernetes: later releases call off such an eviction.");
    }
    finding.advise(format!("Find what happened to the node; the taint goes when it recovers{look}"));
    finding.advise("Do not remove the taint by hand.");
    finding.advise("Do not force-delete stateful pods while the node may still be running them.");
}

fn explain_custom(case: &Case, incident: &Incident, finding: &mut Finding) {
    let (taint, nodes) = (told(incident), incident.nodes());
    finding.because(Why::NotTolerated);
    let applications = author::applications(case, incident, &taint);
    let authors = list(applications.iter().filter_map(|it| it.by.as_ref()).unique(), TOLD);
    let all = case.unparsed_objects(kind::NODE).len();
    let which = match nodes.len() {
        0 => "nodes that nothing gathered names".to_owned(),
        some if all > some => format!("{some} of {all} nodes ({})", list(&nodes, TOLD)),
        _ => list(&nodes, TOLD),
    };
    let when = applications.first().map(|first| format!(" at {}", first.step.at.clock())).unwrap_or_default();
    let who = if authors.is_empty() { "Someone" } else { &authors };
    finding.say(format!(
        "{who} put {taint} on {which}{when}, and that evicts every pod there which does not tolerate it."
    ));
    finding.tell(applications.into_iter().take(TOLD).map(|application| application.step));
    if authors.is_empty() {
        finding.lacks("Neither managedFields nor an audit log shows who applied the taint. Ask for `oc adm must-gather -- /usr/bin/gather_audit_logs`.");
    }
    if incident.key.is_empty() {
        finding.because(Why::Unknown);
        finding.lacks(match all {
            0 => "No log line names the taint, and no Node was gathered. Ask for `oc get nodes -o yaml`.".to_owned(),
            _ => {
                "No log line names the taint, and no gathered Node has one that fits: it was removed again.".to_owned()
            }
        });
    }
    let look =
        finding.culprits.first().map(|node| format!(": {}", command("timeline", node))).unwrap_or(".".to_owned());
    let targets =
        if nodes.is_empty() { "NODE".to_owned() } else { nodes.iter().map(|node| shell_word(node)).join(" ") };
    let remove = format!("`oc adm taint nodes {targets} {}`", shell_word(&format!("{}:NoExecute-", incident.key)));
    if incident.key == OUT_OF_SERVICE {
        finding.advise(format!("Check that the node has recovered, and that its pods have moved{look}"));
        finding.advise(format!("Then remove the taint by hand, since Kubernetes never does: {remove}"));
        return finding.advise("Do not tolerate this taint.");
    }
    finding.advise(format!("Confirm that the taint was meant, and for these nodes{look}"));
    if finding.severity > Severity::Info && incident.key.is_empty() {
        finding.advise("Read the taint in the Nodes' `spec.taints`, and either give the workloads a toleration for it or remove it.");
        return finding.advise(DO_NOT_TOLERATE_ALL.to_owned());
    }
    if finding.severity == Severity::Info {
        finding.advise("Before a NoExecute taint is applied, give the pods that must stay a toleration for it.");
        return;
    }
    let matcher = match incident.value {
        "" => "operator: Exists".to_owned(),
        value => format!("operator: Equal, value: {value:?}"),
    };
    finding.advise(format!(
        "If it was, add the toleration that the pods lack to the workloads that belong there, through their operator where they have one: `{{key: {:?}, {matcher}, effect: NoExecute}}`",
        incident.key
    ));
    finding.advise(format!("If it was not, remove it: {remove}"));
    finding.advise(DO_NOT_TOLERATE_ALL.to_owned());
}

fn tell_victims(incident: &Incident, blocked: &[&Waiting], finding: &mut Finding) {
    if !incident.evictions.is_empty() {
        let namespaces = incident.evictions.iter().map(|eviction| eviction.name.0).sorted().dedup();
        finding.say(format!("It evicted {} in {}.", count(incident.evictions.len(), "pod"), list(namespaces, TOLD)));
    }
    if blocked.is_empty() {
        if finding.status == Status::Resolved {
            finding.say("No replacement was seen waiting for a node.");
        }
        return;
    }
    let workloads = list(blocked.iter().map(|pod| pod.workload().name).unique(), TOLD);
    let pods = count(blocked.len(), "Pending pod");
    if is_built_in(incident.key) {
        return finding.say(format!("That leaves {pods} of {workloads}, which no other node fits."));
    }
    finding.say(format!("That leaves {pods} of {workloads} without a toleration for it, and no other node fits."));
    let has_tried = |pod: &Object| pod.get("spec.tolerations").find("key", incident.key).exists();
    if let Some(pod) = blocked.iter().filter_map(|pod| pod.pod).find(has_tried) {
        finding
            .say(format!("Pod {} does have a toleration with that key, but its value or effect differs.", pod.name()));
        finding.evidence.push(pod.place_of(pod.get("spec.tolerations").find("key", incident.key)));
    }
}
