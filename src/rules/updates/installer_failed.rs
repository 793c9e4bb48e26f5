use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "installer-failed",
    summary: "A pod that installs a control-plane component's new revision on a node failed.",
    explanation: "\
Reads the `installer-` pods of etcd, the API server, the controller manager and the scheduler, and their operators' \
status for each node. A failure is history once the node has reached that revision or a later one, a later revision \
exists, or a first or second retry is running. All such failures are one finding.

If the newest revision failed on a node and has not been installed since, it is an active warning for that component.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { ApiUnreachable: "the installer could not reach the API", Unknown: "the installer failed" }

/// Each component, and the kind of its operator's resource.
const COMPONENTS: [(&str, &str); 4] = [
    ("etcd", "Etcd"),
    ("kube-apiserver", "KubeAPIServer"),
    ("kube-controller-manager", "KubeControllerManager"),
    ("kube-scheduler", "KubeScheduler"),
];
/// Past this many failures, a running retry is no reason for hope.
const PATIENCE: usize = 3;
const FAILURES_TOLD: usize = 10;

struct Attempt<'a> {
    component: &'static str,
    node: &'a str,
    revision: i64,
    at: Time,
    output: &'a str,
    place: Place,
    pod: Option<ObjectRef>,
}

impl Attempt<'_> {
    /// The last line that says more than that the installer gave up.
    fn error(&self) -> &str {
        let lines =
            || self.output.lines().rev().map(|line| line.split_once("] ").map_or(line, |(_, text)| text).trim());
        let telling = lines().take(2).find(|line| !line.is_empty() && *line != "timed out waiting for the condition");
        telling.or(lines().next()).unwrap_or_default()
    }

    fn step(&self) -> Step {
        let why = if self.error().is_empty() { String::new() } else { format!(": {}", after_request(self.error())) };
        let text = format!("Revision {} of {} failed on {}{why}", self.revision, self.component, self.node);
        Step::of_object("installer-failed", self.at, text, self.place)
    }
}

fn check(case: &Case) -> Vec<Finding> {
    let (mut findings, mut past) = (Vec::new(), Vec::new());
    for (name, operator) in COMPONENTS {
        let operator = case.object(Kind::new("operator.openshift.io", operator), "", "cluster");
        let (standing, overtaken) = failures(case, name, operator);
        findings.extend(stuck(case, &standing));
        past.extend(overtaken);
    }
    past.sort_by_key(|failure| failure.at);
    findings.into_iter().chain(history(case, &past)).collect()
}

/// A component's failures that still stand, and those that are overtaken.
fn failures<'a>(
    case: &'a Case,
    component: &'static str,
    operator: Option<Object<'a>>,
) -> (Vec<Attempt<'a>>, Vec<Attempt<'a>>) {
    let pods = case.objects_in(kind::POD, &format!("openshift-{component}")).into_iter();
    let revision = |pod: Object| pod.name().strip_prefix("installer-")?.split('-').next()?.parse::<i64>().ok();
    let installers = pods.filter_map(|pod| Some((pod, revision(pod)?))).collect_vec();
    let statuses = || operator.into_iter().flat_map(|operator| operator.get("status.nodeStatuses").items());
    let latest = operator.and_then(|operator| operator.get("status.latestAvailableRevision").int());
    let newest = installers.iter().map(|(_, revision)| *revision).chain(latest).max();
    let of_pod = |&(pod, revision): &(Object<'a>, i64)| {
        let ended = pod.container("installer").and_then(|container| container.last_exit());
        let (at, node) = (ended.and_then(|exit| exit.finished).or(pod.created())?, pod.node_name());
        let output = ended.map(|exit| exit.message).filter(|text| !text.is_empty());
        let (output, place) = (output.unwrap_or(pod.get("status.message").str()), pod.cite("status.phase"));
        let failure = Attempt { component, node, revision, at, output, place, pod: Some(pod.reference()) };
        (pod.phase() == "Failed").then_some(failure)
    };
    let mut failed = installers.iter().filter_map(of_pod).collect_vec();
    for status in statuses() {
        let (node, value) = (status.key("nodeName").str(), status.key("lastFailedRevision"));
        let (Some(revision), Some(operator)) = (value.int().filter(|revision| Some(*revision) == newest), operator)
        else {
            continue;
        };
        if !failed.iter().any(|failure| (failure.node, failure.revision) == (node, revision)) {
            let at = status.key("lastFailedTime").time().unwrap_or(case.now());
            let output = status.key("lastFailedRevisionErrors").items().last().map_or("", |error| error.str());
            failed.push(Attempt { component, node, revision, at, output, place: operator.place_of(value), pod: None });
        }
    }
    let (of_newest, mut overtaken): (Vec<_>, Vec<_>) =
        failed.into_iter().partition(|failure| Some(failure.revision) == newest);
    let mut standing = Vec::new();
    for (node, failures) in group_by(of_newest, |failure| failure.node) {
        let on_node = installers.iter().filter(|(pod, revision)| Some(*revision) == newest && pod.node_name() == node);
        let phases = on_node.map(|(pod, _)| pod.phase()).collect_vec();
        let status = statuses().find(|status| status.key("nodeName").str() == node);
        let is_installed =
            phases.contains(&"Succeeded") || status.is_some_and(|status| status.key("currentRevision").int() >= newest);
        let is_retrying =
            failures.len() < PATIENCE && phases.iter().any(|phase| ["Pending", "Running"].contains(phase));
        let is_removed = status.is_none() && statuses().next().is_some();
        if is_installed || is_retrying || is_removed { overtaken.extend(failures) } else { standing.extend(failures) }
    }
    standing.sort_by_key(|failure| failure.at);
    (standing, overtaken)
}

fn outline(subject: ObjectRef, title: String, failures: &[Attempt]) -> Option<Finding> {
    let mut finding = Finding::new(RULE.name, subject, title, failures.last()?.place);
    finding.began = Some(failures.first()?.at);
    finding.steps = failures.iter().rev().take(FAILURES_TOLD).map(Attempt::step).collect();
    finding.affected = failures.iter().filter_map(|failure| failure.pod.clone()).collect();
    let cut_off = failures.iter().filter(|failure| Failure::of(failure.error()).is_some_and(Failure::is_no_answer));
    let cut_off = cut_off.collect_vec();
    finding.because(Why::Unknown);
    if let Some(last) = cut_off.last().filter(|_| cut_off.len() * 2 > failures.len()) {
        finding.because(Why::ApiUnreachable);
        finding.needed(Need::Serves, ObjectRef::component("kube-apiserver"), last.at);
    }
    Some(finding)
}

fn stuck(case: &Case, failures: &[Attempt]) -> Option<Finding> {
    let last = failures.last()?;
    let (name, revision) = (last.component, last.revision);
    let nodes = failures.iter().map(|failure| failure.node).unique().collect_vec();
    let title = format!("The newest revision of {name}, {revision}, failed to install on {}", list(&nodes, 3));
    let mut finding = outline(ObjectRef::component(name), title, failures)?;
    finding.say(format!(
        "The installer of revision {revision} failed {}, last at {}.",
        times(failures.len()),
        when(case, last.at)
    ));
    if !last.error().is_empty() {
        finding.say(format!("Its error was \"{}\".", after_request(last.error())));
    }
    finding.say("The node keeps its older revision, and the rollout waits there while the operator retries.");
    finding.breaks(Need::Updated, [ObjectRef::operator(name)]);
    for node in nodes {
        finding.needed([Need::Ready, Need::Disk, Need::Runtime], ObjectRef::node(node), last.at);
    }
    finding
        .next_steps
        .extend(last.pod.iter().map(|pod| format!("See how the installer failed: {}", command("timeline", pod))));
    finding.advise("Fix what the error names; the operator retries by itself, at most 10 minutes apart.");
    finding.advise("Do not edit the static pod's manifest on the node.");
    finding.advise("Do not force a new revision before the error is fixed.");
    Some(finding)
}

fn history(case: &Case, failures: &[Attempt]) -> Option<Finding> {
    let last = failures.last()?;
    let (number, until) = (count(failures.len(), "static-pod installer"), when(case, last.at));
    let title = format!("{number} failed up to {until}; later attempts took over");
    let mut finding = outline(ObjectRef::component("control-plane"), title, failures)?;
    (finding.severity, finding.status) = (Severity::Info, Status::Resolved);
    let components = list(failures.iter().map(|failure| failure.component).unique(), 4);
    finding.say(format!("{number} of {components} failed, the last at {until}."));
    finding
        .say("A retry or a later revision has taken the place of each, and the failed pods are only kept as a record.");
    finding.advise("Nothing needs doing.");
    Some(finding)
}
