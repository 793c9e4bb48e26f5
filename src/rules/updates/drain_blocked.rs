use super::eviction::{Holdout, holdouts};
use crate::cluster::budget::Budget;
use crate::cluster::pool::Report;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "drain-blocked",
    summary: "A node cannot be drained, usually because a disruption budget allows no eviction.",
    explanation: "\
Reads the machine config controller's and daemon's logs, evictions that the audit log shows refused, nodes that report \
`failed to drain node`, and the disruption budgets of the pods that stay. It tells a budget that can never allow an \
eviction from one that lacks a healthy replica, which it links to that replica's fault, from one that cannot be synced, and from a \
webhook's refusal and a pod that does not terminate. The nodes of one pool are one finding.

It fires when one pod has held a drain for 10 minutes, when a node reports the failure, or when the machine config \
controller has been draining a node for 10 minutes on which a pod's budget is at zero. A few retries are left alone, and \
so is a budget at zero where nobody drains.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    #[tables("eviction-error")]
    BudgetLacksReplica: "a budget lacks a healthy replica",
    BudgetTooStrict: "a budget can never allow an eviction",
    BudgetNotSynced: "a budget cannot count its pods",
    Unknown: "a pod cannot be evicted",
}

const BLOCKED_AFTER: Span = Span::minutes(10);

/// The drains of one pool, or of one node that has none.
#[derive(Default)]
struct Drains<'a> {
    nodes: BTreeSet<String>,
    reports: Vec<Report<'a>>,
    holdouts: Vec<Holdout<'a>>,
    /// Pods that no refusal names, but whose budget is at zero on a node that is being drained.
    guarded: Vec<Object<'a>>,
}

fn check(case: &Case) -> Vec<Finding> {
    let owner = |node: &str| match case.object(kind::NODE, "", node).and_then(Node::pool).unwrap_or_default() {
        "" => ObjectRef::node(node),
        name => pool::reference(name),
    };
    let mut drains = BTreeMap::<(bool, ObjectRef), Drains>::new();
    for report in pool::reports(case).into_iter().filter(|it| case.read("node-drain-timed-out", &it.error).is_some()) {
        let owner = if report.pool.is_empty() { owner(&report.node) } else { pool::reference(report.pool) };
        let drain = drains.entry((true, owner)).or_default();
        drain.nodes.insert(report.node.clone());
        drain.reports.push(report);
    }
    let reported: BTreeSet<String> = drains.values().flat_map(|drain| drain.nodes.iter().cloned()).collect();
    let only_reported = drains.keys().exactly_one().ok().map(|(_, owner)| owner.clone());
    let cordoned = case.objects(kind::NODE).into_iter().filter(|node| node.is_cordoned());
    let only_cordoned = cordoned.exactly_one().ok();
    for mut holdout in holdouts(case) {
        if let Some(node) = only_cordoned.filter(|_| holdout.node.is_empty() && holdout.is_active) {
            holdout.node = node.name();
        }
        if holdout.last - holdout.first < BLOCKED_AFTER && !(holdout.is_active && reported.contains(holdout.node)) {
            continue;
        }
        let owner = match holdout.node {
            "" => only_reported.clone().filter(|_| holdout.is_active).unwrap_or_else(|| holdout.reference()),
            node => owner(node),
        };
        let drain = drains.entry((holdout.is_active, owner)).or_default();
        drain.nodes.extend((!holdout.node.is_empty()).then(|| holdout.node.to_owned()));
        drain.holdouts.push(holdout);
    }
    for (node, pods) in guarded_pods(case, &reported) {
        let drain = drains.entry((true, owner(node))).or_default();
        if drain.holdouts.is_empty() {
            drain.nodes.insert(node.to_owned());
            drain.guarded.extend(pods);
        }
    }
    drains.into_iter().filter_map(|((is_active, owner), drains)| drains.finding(case, owner, is_active)).collect()
}

fn cordoned_at(node: Object) -> Option<(Time, Place)> {
    let added = node.get("spec.taints").find("key", "node.kubernetes.io/unschedulable").key("timeAdded");
    Some((added.time()?, node.place_of(added)))
}

fn guarded_pods<'a>(case: &'a Case, reported: &BTreeSet<String>) -> BTreeMap<&'a str, Vec<Object<'a>>> {
    let is_overdue =
        |node: Object| node.is_draining() && cordoned_at(node).is_some_and(|(at, _)| case.now() - at > BLOCKED_AFTER);
    let nodes = case.objects(kind::NODE).into_iter().filter(|node| reported.contains(node.name()) || is_overdue(*node));
    let nodes: BTreeSet<&str> = nodes.map(Object::name).collect();
    if nodes.is_empty() {
        return BTreeMap::new();
    }
    let is_guarded = |pod: &Object| {
        nodes.contains(pod.node_name())
            && pod.phase() == "Running"
            && pod.owner().is_none_or(|owner| owner.kind != "DaemonSet" && owner.kind != "Node")
            && Budget::guarding(case, *pod).iter().any(|budget| budget.allows_nothing())
    };
    group_by(case.objects(kind::POD).into_iter().filter(is_guarded), |pod| pod.node_name())
}

impl<'a> Drains<'a> {
    fn finding(mut self, case: &'a Case, owner: ObjectRef, is_active: bool) -> Option<Finding> {
        self.holdouts.sort_by_key(|holdout| holdout.first);
        let nodes = self.nodes.iter().map(|node| ObjectRef::node(node)).collect_vec();
        let pods = self
            .holdouts
            .iter()
            .map(Holdout::reference)
            .chain(self.guarded.iter().map(|pod| pod.reference()))
            .collect_vec();
        let objects = self.holdouts.iter().filter_map(|holdout| holdout.pod).chain(self.guarded.iter().copied());
        let budgets =
            objects.flat_map(|pod| Budget::guarding(case, pod)).filter(|budget| is_active && budget.allows_nothing());
        let budgets = budgets.unique_by(|budget| budget.0.reference()).collect_vec();
        let (subject, who) = match nodes.as_slice() {
            [] => (owner.clone(), "a node".to_owned()),
            [only] => (only.clone(), format!("node {}", only.name)),
            many => (owner.clone(), format!("{} {} nodes", many.len(), owner.name)),
        };
        let by = match (pods.as_slice(), budgets.as_slice()) {
            (_, [only]) => format!(" by disruption budget {}/{}", only.0.namespace(), only.0.name()),
            ([], _) => String::new(),
            ([only], _) if only.namespace.is_some() => format!(" by pod {}/{}", only.namespace(), only.name),
            (many, _) => format!(" by {}", count(many.len(), "pod")),
        };
        let refusal = self.holdouts.first().and_then(|holdout| holdout.refusals.last()).map(|signal| signal.place);
        let place = refusal
            .or(self.reports.first().map(|report| report.place))
            .or(budgets.first().map(|budget| budget.place()))?;
        let title = format!("Drain of {who} {} blocked{by}", if is_active { "is" } else { "was" });
        let mut finding = Finding::new(RULE.name, subject, title, place);
        if !is_active {
            (finding.status, finding.episode) = (Status::Resolved, "over".to_owned());
        } else if self.reports.is_empty() && self.guarded.is_empty() && self.holdouts.iter().all(|it| it.is_stale) {
            finding.status = Status::Unknown;
        }
        self.tell(case, &mut finding);
        self.explain(case, &budgets, &mut finding);
        finding.accuse(pods.into_iter().chain(budgets.iter().map(|budget| budget.0.reference())));
        finding.breaks(Need::Updated, if nodes.is_empty() { vec![owner.clone()] } else { nodes.clone() });
        finding.affected = nodes;
        finding.touches.push(owner);
        finding.advise("Do not delete the budget or the pod to get past this, above all for etcd or storage: the budget guards its data or its service.");
        Some(finding.excused(case))
    }

    /// The timeline, and the sentence that says what was seen.
    fn tell(&self, case: &Case, finding: &mut Finding) {
        let nodes = self.nodes.iter().take(TOLD).filter_map(|node| case.object(kind::NODE, "", node));
        finding.tell(
            nodes
                .filter(|_| finding.status == Status::Active)
                .filter_map(|node| {
                    let (at, place) = cordoned_at(node)?;
                    Some(Step::of_object("node-cordoned", at, format!("Node {} was cordoned", node.name()), place))
                })
                .collect_vec(),
        );
        finding.tell(self.holdouts.iter().take(TOLD).flat_map(Holdout::steps));
        if let Some(report) = self.reports.first() {
            let names = list(self.reports.iter().map(|report| &report.node), TOLD);
            finding.say(format!("The machine config daemon reports a failed drain on {names}, and its pool cannot finish until that succeeds."));
            finding.tell_stated(
                "drain-failed",
                report.since,
                format!("The drain of {} timed out", report.node),
                report.place,
            );
            finding.cite(self.reports.iter().map(|report| report.place).unique().take(TOLD));
        }
        if let Some(lead) = self.holdouts.first() {
            let span = lead.last - lead.first;
            let others = list(self.holdouts.iter().skip(1).map(|holdout| holdout.name), TOLD);
            let others = if others.is_empty() { others } else { format!(", and neither could {others}") };
            finding.say(format!("Pod {} could not be evicted in {span} of trying{others}.", lead.name));
            finding.measure = Some((span, "of refused evictions"));
        } else if !self.guarded.is_empty() {
            finding.confidence = Confidence::Likely;
            finding.say(format!(
                "Still running there under a budget at zero: {}.",
                list(self.guarded.iter().map(|pod| pod.name()), TOLD)
            ));
        }
    }

    /// Why the pods stay, and what to do about it.
    fn explain(&self, case: &'a Case, budgets: &[Budget<'a>], finding: &mut Finding) {
        let lead = self.holdouts.first();
        let why = |field: &str| lead.map_or("", |holdout| holdout.why.get(field));
        finding.because(lead.and_then(|holdout| Reason::read(&holdout.why)).unwrap_or(Why::Unknown.into()));
        for (number, budget) in budgets.iter().enumerate().take(TOLD) {
            let unready = if budget.lacks_replicas() { budget.unready_pods(case) } else { Vec::new() };
            for pod in &unready {
                finding.needed(Need::Runs, pod.reference(), case.now());
            }
            finding.evidence.push(budget.place());
            finding.breaks(Need::Healthy, [budget.0.reference()]);
            finding.root.get_or_insert(budget.0.reference());
            if number == 0 {
                let (cause, advice) = match budget.lacks_replicas() {
                    _ if budget.sync_failure().is_some() => (
                        Why::BudgetNotSynced,
                        "Have the workload's owner give the budget a whole number in minAvailable, which needs no count from the pods' controller",
                    ),
                    true => {
                        (Why::BudgetLacksReplica, "Heal the budget's unready pods; the drain then goes on by itself")
                    }
                    false => (Why::BudgetTooStrict, "Have the workload's owner add a replica or relax the budget"),
                };
                finding.because(cause);
                finding.say(told(*budget, &unready));
                finding.advise(format!("{advice}: {}", command("describe", &budget.0.reference())));
            }
        }
        if !why("webhook").is_empty() {
            finding.needed(Need::Admitted, ObjectRef::webhook(why("webhook")), None);
        }
        if let Some(holdout) = lead.filter(|_| why("beneath") == "node") {
            finding.needed([Need::Ready, Need::Runtime], ObjectRef::node(holdout.node), holdout.last);
            finding.rule_out("No disruption budget is in the way: the eviction was accepted.");
        }
        match lead {
            _ if !budgets.is_empty() => {}
            Some(holdout) => {
                finding.say(format!("The drain cannot go on because {}.", finding.reason));
                finding.advise(format!("Find why the pod stays: {}", command("timeline", &holdout.reference())));
                if holdout.pod.is_none() && holdout.is_active && !holdout.namespace.is_empty() {
                    finding.lacks(format!(
                        "The pod and its budget were not gathered. {}",
                        ask_to_inspect(holdout.namespace)
                    ));
                }
            }
            None => {
                finding.say("Nothing gathered names the pods that stay; the usual cause is a disruption budget that allows no eviction.");
                finding.lacks(
                    "The machine config controller's log names the pods, and is not here or does not show them.",
                );
                finding.advise("Ask for `oc logs -n openshift-machine-config-operator deployment/machine-config-controller` and `oc get pdb -A`.");
            }
        }
    }
}

fn told(budget: Budget, unready: &[Object]) -> String {
    if let Some(failure) = budget.sync_failure() {
        return format!(
            "Budget {} allows nothing because it cannot be synced: \"{}\".",
            budget.0.name(),
            quoted(failure.message)
        );
    }
    let [healthy, desired, expected] =
        ["currentHealthy", "desiredHealthy", "expectedPods"].map(|field| budget.number(field));
    let (name, pods) = (budget.0.name(), count(expected.max(0) as usize, "pod"));
    let names = list(unready.iter().map(|pod| pod.name()), TOLD);
    match (budget.lacks_replicas(), unready) {
        (false, _) => {
            format!("Budget {name} asks for {desired} healthy of {pods}, so it can never allow an eviction.")
        }
        (true, []) => format!("Budget {name} needs {desired} of {pods} healthy, and has {healthy}."),
        (true, _) => {
            format!("Budget {name} needs {desired} of {pods} healthy, and has {healthy}; not ready: {names}.")
        }
    }
}
