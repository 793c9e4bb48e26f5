use super::upgrade_stuck::Stall;
use crate::cluster::address::words;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "version-failing",
    summary: "The cluster version operator reports Failing, and no update is stuck.",
    explanation: "\
The cluster version operator keeps applying the current release, and reports `Failing` when it cannot. That is a warning \
after 10 minutes. Where it only repeats the complaints of operators, their findings tell that and this one is left out. \
Where the operators that it names are well again, it is `info`: the condition lags by some minutes.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check: |case| finding(case).into_iter().collect(),
};

reasons! {
    Recovered: "operators failed until a moment ago",
    Manifest: "a part of the release cannot be applied",
}

const PATIENCE: Span = Span::minutes(10);

fn finding(case: &Case) -> Option<Finding> {
    let update = Update::latest(case).filter(|update| update.completed.is_some())?;
    let (version, failing) = (update.cluster_version, update.cluster_version.when_true("Failing")?);
    let is_of_operators = failing.reason.starts_with("ClusterOperator") || failing.message.contains("Cluster operator");
    let operators = case.objects(kind::CLUSTER_OPERATOR).into_iter();
    let named = operators.filter(|it| is_of_operators && words(failing.message).contains(&it.name())).collect_vec();
    let is_repeated = complaints(case).iter().any(|it| named.iter().any(|named| named.name() == it.operator.name()));
    let is_brief = named.is_empty() && failing.since.is_some_and(|since| case.now() - since < PATIENCE);
    if is_repeated || is_brief || Stall::of(case).is_some() {
        return None;
    }
    let names = list(named.iter().map(|operator| operator.name()), TOLD);
    let title = match given(&names) {
        Some(names) => format!("ClusterVersion is still failing on {names}, which recovered before the gather"),
        None => format!("The cluster version operator cannot apply release {}", update.target),
    };
    let mut finding = Finding::new(RULE.name, version.reference(), title, failing.place());
    finding.tell_stated("version-failing", failing.since, "ClusterVersion became Failing", failing.place());
    finding.say(format!("The cluster version operator reports \"{}\".", abridged(failing.message)));
    finding.breaks(Need::Updated, [version.reference()]);
    if named.is_empty() {
        finding.because(Why::Manifest);
        finding.say(
            "Until that is fixed, changes to the platform's objects are not undone, and an update would stop here.",
        );
        needs_of(case, version, failing, &mut finding);
        finding.advise(format!(
            "Fix what the error names; it tries again by itself: {}",
            command("describe", &version.reference())
        ));
        return Some(finding);
    }
    finding.because(Why::Recovered);
    finding.severity = Severity::Info;
    for operator in named.iter().take(TOLD) {
        let Some(available) = operator.when_true("Available").filter(|it| it.since > failing.since) else { continue };
        let text = format!("Operator {} became available", operator.name());
        finding.tell_stated("operator-recovered", available.since, text, available.place());
    }
    finding.affected = named.iter().map(|operator| operator.reference()).collect();
    finding.say("Those operators have no complaint now, and this condition follows within minutes.");
    finding.advise("If it is still Failing in a quarter of an hour, gather again.");
    Some(finding)
}

/// What can keep the cluster version operator from applying a manifest, by its error.
pub fn needs_of(case: &Case, version: Object, failing: Condition, finding: &mut Finding) {
    if let Some(webhook) = case.read("blocked-by-webhook", failing.message) {
        finding.needed(Need::Admitted, ObjectRef::webhook(webhook.get("webhook")), case.now());
    }
    if let Some(named) = regex!(r#"deployment "?([a-z0-9-]+)/([a-z0-9.-]+)"#).captures(failing.message) {
        finding.needed(Need::Runs, ObjectRef::new("Deployment", &named[1], &named[2]), case.now());
    }
    if failing.message.contains("forbidden") {
        finding.needed([Need::Admitted, Need::Allowed], version.reference(), case.now());
    }
}
