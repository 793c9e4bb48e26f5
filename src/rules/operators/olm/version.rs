use super::{CAUTION, group, has_lasted};
use crate::cluster::operator::olm;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "olm-install-failed",
    summary: "An operator's ClusterServiceVersion has failed, or does not get installed.",
    explanation: "\
Fires on a ClusterServiceVersion that has been `Failed` or `Pending` for over 5 minutes or `Installing` for over 10, and \
on one that OLM keeps reinstalling: it has failed twice since it last succeeded. It names the requirements that are not \
met, or is linked to the fault of the operator's pods.

Copies in other namespaces do not count, and neither do the failures of one that has since succeeded. A fault of the \
OperatorGroup is `olm-group-unfit`.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Deployment: "its deployment does not come up",
    Requirements: "something that it requires is missing",
    Unknown: "OLM cannot install it",
}

const INSTALL_TAKES: Span = Span::minutes(10);
const REINSTALLS: usize = 2;

fn check(case: &Case) -> Vec<Finding> {
    let own = olm::versions(case).into_iter().filter(|version| group::complaint_of(case, *version).is_none());
    own.filter_map(|version| finding(case, version)).collect()
}

/// When it failed, each time since it last succeeded, the latest first.
fn failures(version: Object) -> Vec<Time> {
    let history = version.get("status.conditions").items().collect_vec();
    let since_success = history.into_iter().rev().take_while(|entry| entry.key("phase").str() != "Succeeded");
    let failed = since_success.filter(|entry| entry.key("phase").str() == "Failed");
    failed.filter_map(|entry| entry.key("lastTransitionTime").time()).collect()
}

/// Each with the line that names it. A service account's own entry only points to its permissions.
fn unmet(version: Object) -> Vec<(ObjectRef, String, Place)> {
    let requirements = version.get("status.requirementStatus").items();
    let told = |it: Value| {
        let [kind, name, message] = ["kind", "name", "message"].map(|key| it.key(key).str());
        let reference =
            ObjectRef::new(kind, if kind == "CustomResourceDefinition" { "" } else { version.namespace() }, name);
        (reference, format!("{kind} {name}{}", after(": ", quoted(message))), version.place_of(it.key("name")))
    };
    requirements.filter(|it| it.key("status").str() != "Present").map(told).collect()
}

fn finding(case: &Case, version: Object) -> Option<Finding> {
    let (since, failures) = (version.get("status.lastTransitionTime").time(), failures(version));
    let is_cycling = failures.len() >= REINSTALLS;
    let is_stuck = match version.phase() {
        "Failed" | "Pending" => is_cycling || (since.is_some() && has_lasted(case, since)),
        "InstallReady" | "Installing" => is_cycling || since.is_some_and(|since| case.now() - since > INSTALL_TAKES),
        _ => false,
    };
    if !is_stuck || version.deleted().is_some() {
        return None;
    }
    let [reason, message] = ["status.reason", "status.message"].map(|path| version.get(path).str());
    let unmet = if reason.starts_with("Requirements") { unmet(version) } else { Vec::new() };
    let why = match reason {
        _ if !unmet.is_empty() => Why::Requirements,
        "InstallCheckFailed" | "InstallWaiting" | "ComponentUnhealthy" | "NeedsReinstall" => Why::Deployment,
        _ if is_cycling => Why::Deployment,
        _ => Why::Unknown,
    };
    let title = match unmet.first() {
        Some((needed, ..)) => format!("Operator {} waits for {} {}", version.name(), needed.kind, needed.name),
        None => format!("Operator {} has failed to install: {why}", version.name()),
    };
    let place = version.cite(if message.is_empty() { "status.phase" } else { "status.message" });
    let mut finding = Finding::new(RULE.name, version.reference(), title, place);
    finding.because(why);
    finding.began = failures.last().copied().into_iter().chain(since).min();
    finding.tell_stated("phase-entered", since, format!("It became {}{}", version.phase(), after(": ", reason)), place);
    finding.say(format!("Nothing looks after the custom resources of this operator in {}.", version.namespace()));
    if let Some(first) = failures.last().filter(|_| is_cycling) {
        let (number, first) = (times(failures.len()), when(case, *first));
        finding.say(format!("It has failed {number} since {first}, and OLM installs it again each time."));
    }
    match &unmet[..] {
        [] if message.is_empty() => {}
        [] => finding.say(format!("OLM says \"{}\".", abridged(message))),
        _ => finding.say(format!("It lacks {}.", list(unmet.iter().map(|(_, told, _)| told), TOLD))),
    }
    finding.cite(unmet.iter().take(TOLD).map(|(.., place)| *place));
    finding.accuse(unmet.into_iter().map(|(reference, ..)| reference).filter(|it| *it != version.reference()));
    finding.breaks(Need::Runs, [version.reference()]);
    if why == Why::Requirements {
        // What is missing is usually a part of its own bundle that the plan did not get to create.
        let installs = |it: &Object| it.get("status.currentCSV").str() == version.name();
        let subscriptions = case.objects_in(olm::SUBSCRIPTION, version.namespace()).into_iter().filter(installs);
        for plan in subscriptions.filter_map(|it| olm::plan_of(case, it)) {
            finding.needed(Need::Runs, plan.reference(), case.now());
        }
        finding.advise(format!("Restore or install what it lacks: {}", command("describe", &version.reference())));
    } else {
        finding.needed(Need::Runs, version.reference(), case.now());
        if let Some(named) = regex!("deployment \"?([a-z0-9.-]+)\"? (?:to become|not)").captures(message) {
            finding.needed(Need::Runs, ObjectRef::new("Deployment", version.namespace(), &named[1]), case.now());
        }
        finding.advise(format!(
            "Look at the operator's own pods: `mustread get pods -n {}`",
            shell_word(version.namespace())
        ));
    }
    finding.advise(CAUTION);
    Some(finding)
}
