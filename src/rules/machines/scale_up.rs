use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "scale-up-failing",
    summary: "Pods wait for nodes that the cluster autoscaler cannot add.",
    explanation: "\
Reads the autoscaler's Events of the last half hour: a scale-up that failed or timed out, and one that it did not start \
because a group is at its maximum or in back-off. It fires only while pods have waited 5 minutes for a node. A pod that \
no new node would fit is left to `pod-unschedulable`.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    #[tables("known-error")]
    Failed: "adding a node fails",
    TimedOut: "new nodes do not join in time",
    AtMaximum: "it has reached its limit",
}

/// A group that failed is left alone for up to this long.
const BACK_OFF: Span = Span::minutes(30);
const PATIENCE: Span = Span::minutes(5);

fn why(event: Event) -> Option<Why> {
    match &*event.reason {
        "ScaleUpTimedOut" => Some(Why::TimedOut),
        "NotTriggerScaleUp"
            if regex!("max (?:node group size|cluster .* limit|total nodes.*) reached").is_match(event.text()) =>
        {
            Some(Why::AtMaximum)
        }
        "NotTriggerScaleUp" => event.text().contains("in backoff after failed scale-up").then_some(Why::Failed),
        _ => Some(Why::Failed),
    }
}

fn check(case: &Case) -> Vec<Finding> {
    let reasons = ["FailedToScaleUpGroup", "ScaleUpFailed", "FailedScaleUp", "ScaleUpTimedOut", "NotTriggerScaleUp"];
    let is_waiting = |pod: Object| {
        pod.is_live() && pod.node_name().is_empty() && pod.created().is_some_and(|at| case.now() - at >= PATIENCE)
    };
    let events = reasons.into_iter().flat_map(|reason| case.events_with(reason));
    let recent = events.filter(|event| event.last.is_some_and(|last| case.now() - last <= BACK_OFF));
    let current =
        recent.filter(|event| &*event.object_kind != "Pod" || case.resolve(&event.object()).is_some_and(is_waiting));
    let events = current.filter_map(|event| Some((why(event)?, event))).collect_vec();
    // A warning has the cloud's error, which the note on a pod lacks.
    let Some(&(why, lead)) = events.iter().max_by_key(|(_, event)| (event.is_warning, event.last)) else {
        return Vec::new();
    };
    let waiting = case.objects(kind::POD).into_iter().filter(|pod| is_waiting(*pod)).collect_vec();
    let Some(first) = waiting.first() else { return Vec::new() };
    let known = case.read("known-error", lead.text()).filter(|_| why == Why::Failed).unwrap_or_default();
    let reason = Reason::read(&known).unwrap_or(why.into());
    let title = format!("The cluster autoscaler adds no node: {reason}");
    let mut finding = Finding::new(RULE.name, ObjectRef::component("cluster-autoscaler"), title, lead.place);
    finding.because(reason);
    finding.say(format!("The autoscaler says \"{}\".", abridged(lead.text())));
    finding.say(format!("Meanwhile {} had no node, such as {}.", count(waiting.len(), "pod"), first.name()));
    finding.tell(Step::of_events("scale-up-failed", &[lead], quoted(lead.text())));
    finding.affected = events.iter().map(|(_, event)| event.object()).filter(|it| it.kind == "Pod").collect();
    finding.breaks(Need::Exists, [super::new_nodes()]);
    finding.advise(match (why, given(known.get("advice"))) {
        (_, Some(advice)) => format!("{advice}."),
        (Why::AtMaximum, _) => {
            "Raise the node group's maximum or the autoscaler's resource limits, or lower the demand.".into()
        }
        _ => "Find why the group's newest machines did not become nodes.".into(),
    });
    // A Machine's own error says more than the autoscaler's timeout.
    let machines = case.kinds_named("Machine").flat_map(|kind| case.objects(kind)).filter(|_| why != Why::AtMaximum);
    let new = machines.filter(|machine| !machine.get("status.nodeRef").exists());
    new.for_each(|machine| finding.needed(Need::Runs, machine.reference(), case.now()));
    vec![finding]
}
