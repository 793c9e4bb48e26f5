//! The three ways in which an install plan stops: its bundle is not unpacked, a step fails, or nobody approves it.

use super::{CAUTION, has_lasted, package};
use crate::cluster::operator::olm;
use crate::rules::prelude::*;

pub const UNPACK_FAILED: Rule = Rule {
    name: "olm-unpack-failed",
    summary: "An operator's bundle could not be unpacked.",
    explanation: "\
Fires on a Subscription with a True `BundleUnpackFailed` condition, or with an `InstallPlanFailed` one whose error is \
about unpacking, which is how older releases report it. It is linked to the fault of an unpack pod that is still there. A \
failed unpack Job outlives its cause, so the fault may be older than it looks.",
    tested_on: &[TestedOn::Constructed],
    reasons: Reasons { own: &[("Bundle", UNPACK_CAUSE)], tables: &[] },
    check: |case| failures(case).filter(|it| it.is_unpack).map(|it| unpack_failed(case, it)).collect(),
};

pub const FAILED: Rule = Rule {
    name: "olm-plan-failed",
    summary: "A step of an operator's install plan failed.",
    explanation: "\
Reads the InstallPlan that each Subscription follows now, and quotes its error: the Subscription's own condition often \
has none. A plan that is still retrying counts after 5 minutes. Earlier plans are left alone, and so is one that fails \
for its OperatorGroup, which is `olm-group-unfit`.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check: |case| {
        let by_plan = group_by(failures(case).filter(|it| !it.is_unpack), |it| it.teller.reference());
        by_plan.values().map(|failures| failed(case, failures)).collect()
    },
};

pub const UNAPPROVED: Rule = Rule {
    name: "olm-approval-pending",
    summary: "An install plan waits for somebody to approve it.",
    explanation: "\
Tells of a plan that has been in `RequiresApproval` for 5 minutes. A waiting update is what manual approval is for, and \
is `info`. It is a warning if it holds back the first install of an operator whose Subscription is `Automatic`: a \
namespace's Subscriptions share one plan, so one that is `Manual` makes them all wait.",
    tested_on: &[TestedOn::Constructed],
    reasons: Reasons { own: &[("Approval", APPROVAL_CAUSE)], tables: &[] },
    check: |case| {
        let with_plan =
            case.objects(olm::SUBSCRIPTION).into_iter().filter_map(|it| Some((olm::plan_of(case, it)?, it)));
        let waiting =
            with_plan.filter(|(plan, _)| plan.phase() == "RequiresApproval" && has_lasted(case, plan.created()));
        let by_plan = group_by(waiting, |(plan, _)| plan.reference()).into_values();
        by_plan.map(|all| unapproved(all[0].0, &all.iter().map(|(_, it)| *it).collect_vec())).collect()
    },
};

reasons! { #[tables("install-error")] Step: "a step of its install plan failed" }

const UNPACK_CAUSE: &str = "its bundle could not be unpacked";
const APPROVAL_CAUSE: &str = "its plan is not approved";

struct Failed<'a> {
    subscription: Object<'a>,
    /// The plan, or the Subscription where that says more.
    teller: Object<'a>,
    condition: Condition<'a>,
    known: FieldList,
    is_unpack: bool,
}

fn failures(case: &Case) -> impl Iterator<Item = Failed<'_>> {
    case.objects(olm::SUBSCRIPTION).into_iter().filter_map(|subscription| {
        let of_plan = olm::plan_of(case, subscription).and_then(|plan| {
            let condition = plan.condition("Installed").filter(|it| it.is_false() && !it.message.is_empty())?;
            (plan.phase() == "Failed" || has_lasted(case, condition.since)).then_some((plan, condition))
        });
        let own = |name| Some((subscription, subscription.when_true(name)?));
        let (teller, condition) = own("BundleUnpackFailed").or(of_plan).or(own("InstallPlanFailed"))?;
        let known = case.read("install-error", condition.message).unwrap_or_default();
        let is_unpack = condition.name == "BundleUnpackFailed" || known.get("unpack") == "yes";
        let is_of_group = case.read("operator-group-error", condition.message).is_some();
        (!is_of_group).then_some(Failed { subscription, teller, condition, known, is_unpack })
    })
}

fn outline(rule: &Rule, failure: &Failed, reason: Reason) -> Finding {
    let Failed { subscription, condition, .. } = *failure;
    let (name, namespace) = (package(subscription), subscription.namespace());
    let title = format!("The install of operator {name} in {namespace} failed: {reason}");
    let mut finding = Finding::new(rule.name, subscription.reference(), title, condition.place());
    finding.because(reason);
    finding.tell_stated("install-failed", condition.since, "The install or update failed", condition.place());
    finding.say(match condition.message {
        "" => format!(
            "OLM could not finish, and gives only the reason {}.",
            given(condition.reason).unwrap_or(condition.name)
        ),
        message => format!("{} says \"{}\".", failure.teller.reference().told(), abridged(message)),
    });
    finding.breaks(Need::Runs, [subscription.reference(), failure.teller.reference()]);
    finding
}

fn unpack_failed(case: &Case, failure: Failed) -> Finding {
    let mut finding = outline(&UNPACK_FAILED, &failure, Reason::new("bundle", UNPACK_CAUSE));
    let catalog = olm::catalog_of(failure.subscription);
    finding.say("OLM does not try again while the failed Job is there, even once its cause is gone.");
    let unpacks = |pod: &Object| pod.get("spec.containers").find("name", "extract").exists();
    for pod in unready_pods(case, catalog.namespace()).filter(unpacks) {
        finding.needed(Need::Runs, pod.reference(), case.now());
    }
    let events = format!("`mustread events -n {} --types Warning`", shell_word(catalog.namespace()));
    finding
        .advise(format!("See why the unpack pod did not finish; often the bundle's image cannot be pulled: {events}"));
    finding.advise("Once that is fixed, delete the failed unpack Job and its ConfigMap, and reinstall the operator.");
    finding.advise(CAUTION);
    finding.needed(Need::Serves, catalog, case.now());
    finding
}

fn failed(case: &Case, failures: &[Failed]) -> Finding {
    let lead = &failures[0];
    let mut finding = outline(&FAILED, lead, Reason::read(&lead.known).unwrap_or(Why::Step.into()));
    finding.accuse([lead.teller.reference()]);
    finding.affected = failures.iter().map(|it| it.subscription.reference()).collect();
    finding.breaks(Need::Runs, finding.affected.clone());
    if lead.teller.kind != olm::PLAN {
        finding.lacks("The InstallPlan, which has the whole error, was not collected.");
    }
    if let Some(webhook) = given(lead.known.get("webhook")) {
        finding.needed(Need::Admitted, ObjectRef::webhook(webhook), lead.condition.since);
    }
    finding.needed([Need::Admitted, Need::Allowed], lead.teller.reference(), case.now());
    let advice = given(lead.known.get("advice")).unwrap_or("Fix what the error names");
    finding.advise(format!("{advice}: {}", command("describe", &lead.teller.reference())));
    finding.advise("A failed plan is not tried again. Once its cause is gone, recreate the Subscription and its ClusterServiceVersion.");
    finding.advise(CAUTION);
    finding
}

fn unapproved(plan: Object, subscriptions: &[Object]) -> Finding {
    let is_manual = |it: &&Object| it.get("spec.installPlanApproval").str() == "Manual";
    let (manual, held): (Vec<&Object>, Vec<&Object>) = subscriptions.iter().partition(is_manual);
    let names = |some: &[&Object]| list(some.iter().map(|it| package(**it)), TOLD);
    let all = names(&subscriptions.iter().collect_vec());
    let title = format!("The install plan for {all} in {} waits for approval", plan.namespace());
    let mut finding = Finding::new(UNAPPROVED.name, plan.reference(), title, plan.cite("status.phase"));
    finding.because(Reason::new("approval", APPROVAL_CAUSE));
    finding.tell_stated("plan-created", plan.created(), "OLM made the plan", plan.cite("status.phase"));
    let versions = list(plan.get("spec.clusterServiceVersionNames").items().map(Value::str), TOLD);
    finding.say(format!("InstallPlan {} installs {versions} only once it is approved.", plan.name()));
    if !held.is_empty() {
        let with = after(" with the Manual one for ", names(&manual));
        finding.say(format!("The Subscription for {} is Automatic, but shares the plan{with}.", names(&held)));
    }
    if held.iter().all(|it| it.get("status.installedCSV").exists()) {
        finding.severity = Severity::Info;
    }
    finding.affected = subscriptions.iter().map(|it| it.reference()).collect();
    let absent = subscriptions.iter().filter(|it| !it.get("status.installedCSV").exists());
    finding.breaks(Need::Runs, absent.map(|it| it.reference()));
    finding.advise(format!(
        "If all these versions are wanted, approve it: `oc patch installplan {} -n {} --type merge -p '{{\"spec\":{{\"approved\":true}}}}'`",
        shell_word(plan.name()),
        shell_word(plan.namespace())
    ));
    finding
}
