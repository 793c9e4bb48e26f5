use std::sync::LazyLock;

use regex::Regex;

use super::backend::{Backend, why_failing};
use super::unlistable::{self, Unlistable, client_config};
use crate::case::{Case, ObjectRef, kind};
use crate::layout::source;
use crate::rules::common::{command, crd_name};
use crate::rules::controllers::garbage::{self, history::Stall};
use crate::rules::controllers::spell::Sighting;
use crate::rules::{Confidence, Finding, Rule, Severity, Status, Step, TestedOn};
use crate::time::Span;
use crate::wording::shell_word;

pub const RULE: Rule = Rule {
    name: "crd-conversion-failing",
    summary: "A CRD's objects cannot be listed, because its conversion webhook fails.",
    explanation: "\
Reads conversion errors in the controller manager's and the API server's logs and in terminating Namespaces' conditions, \
and joins them to the CRD and its webhook's Service. At log level 4 it also takes the type that the garbage collector \
keeps waiting for, while healthy types are named only briefly. Neither needs the CRD to have been gathered. Without the \
controller manager's log it reads Events and audit records, and looks for a CRD of several versions whose Service is \
known to be missing or to have no ready pod.

Errors that last under a minute, as when the webhook restarts, are left out unless the garbage collector timed out on \
them. A failure that is over is `info` if it lasted under 10 minutes.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    check,
};

const LASTING: Span = Span::minutes(1);
const LONG: Span = Span::minutes(10);

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"https://(?:([a-z0-9-]+)\.([a-z0-9-]+)\.svc[:/.]|[^/"\\ ]+)"#).expect("a valid pattern")
});

fn check(case: &Case) -> Vec<Finding> {
    let types = unlistable::all(case);
    let stalls = if types.is_empty() { Vec::new() } else { Stall::all(case) };
    types
        .iter()
        .filter_map(|found| finding(case, found, stalls.iter().rfind(|stall| stall.waits_for(case, found))))
        .collect()
}

fn finding(case: &Case, found: &Unlistable, stall: Option<&Stall>) -> Option<Finding> {
    let subject = found.culprit().filter(|culprit| culprit.kind == kind::CRD.name)?;
    let ((start, end), spell) = (found.period()?, found.errors.as_ref().or(found.unsynced.as_ref())?);
    // Without a webhook it is the CRD's fault all the same, but not one of conversion.
    if found.errors.is_none() && found.crd.is_some_and(|crd| client_config(crd).is_none()) {
        return None;
    }
    let status = stall.map_or(Status::Resolved, |stall| stall.status).max(found.status(case));
    let timeouts = case.signals("gc-sync-failed");
    let timeout = timeouts.iter().rfind(|timeout| start <= timeout.at && timeout.at <= end + LASTING);
    let is_inferred = found.errors.as_ref().is_none_or(|spell| spell.sightings.iter().all(|it| it.error.is_empty()));
    let is_stated =
        spell.sightings.iter().any(|it| it.source == source::OBJECTS && (it.at == it.until || !is_inferred));
    let is_excerpt = !case.clock.is_stated && status == Status::Active;
    if end - start < LASTING
        && stall.is_none()
        && !is_stated
        && !is_excerpt
        && (timeout.is_none() || status == Status::Resolved)
    {
        return None;
    }
    let errors = || spell.sightings.iter().rev().map(|sighting| sighting.error);
    let address = errors().find_map(|error| ADDRESS.captures(error));
    let backend =
        found.crd.and_then(client_config).and_then(|config| Backend::referred_to(case, config.key("service")));
    let backend = backend.or_else(|| {
        let address = address.as_ref()?;
        Some(Backend::new(case, address.get(2)?.as_str(), address.get(1)?.as_str()))
    });
    let stated_why = backend.as_ref().filter(|backend| backend.is_dead()).map(|backend| {
        if backend.is_missing() { "its Service does not exist" } else { "its Service has no ready pod" }
    });
    let why = errors().find_map(why_failing).or(stated_why);
    let (name, is_over) = (&found.name, status == Status::Resolved);
    let title = match why {
        _ if is_over => format!("CRD {name} could not be listed for {}", end - start),
        Some(why) => format!("The conversion webhook of CRD {name} fails: {why}"),
        None if found.errors.is_some() => format!("The conversion webhook of CRD {name} fails"),
        None => format!("CRD {name} cannot be listed, probably because its conversion webhook fails"),
    };
    let mut finding = Finding::new(RULE.name, subject.clone(), title, spell.place);
    finding.status = status;
    finding.cause = why.unwrap_or("its objects cannot be listed").to_owned();
    finding.began = Some(stall.map_or(start, |stall| stall.onset.min(start)));
    finding.ended = is_over.then_some(end);
    if is_over && end - start < LONG {
        finding.severity = Severity::Info;
    }
    if is_inferred {
        finding.confidence = Confidence::Likely;
    }
    if !found.kind.is_empty() {
        // Other rules know it only from an error, and guess its plural.
        finding.touches.push(ObjectRef::global(kind::CRD.name, &crd_name(case, found.group(), &found.kind)));
    }
    finding.steps.extend(found.errors.iter().flat_map(|spell| spell.steps("conversion-failed", tell)));
    finding.steps.extend(
        found
            .unsynced
            .iter()
            .flat_map(|spell| spell.steps("type-not-synced", |_| format!("Garbage collector kept waiting for {name}"))),
    );
    finding.evidence.extend(found.crd.and_then(|crd| Some(crd.place_of(client_config(crd)?))));
    let webhook = backend.as_ref().map(|backend| format!(" at Service {}", backend.name()));
    let webhook = webhook.or_else(|| Some(format!(" at {}", address?.get(0)?.as_str()))).unwrap_or_default();
    finding.say(match found.errors {
        Some(_) => format!(
            "Listing {name} needs a webhook{webhook} to convert between the CRD's versions, and that {}{}.",
            if is_over { "failed" } else { "fails" },
            why.map(|why| format!(" because {why}")).unwrap_or_default()
        ),
        None => format!("The garbage collector kept waiting for {name}, while it listed every healthy type at once."),
    });
    backend.iter().for_each(|backend| backend.accuse(&mut finding, if is_over { start } else { end }));
    if is_over {
        finding.say(format!("The errors stopped at {}.", end.clock()));
        finding.next_steps.push(format!("If it recurs, start from `mustread grep -F {}`", shell_word(found.group())));
        return Some(finding);
    }
    backend.iter().filter(|backend| !backend.is_missing() || why != stated_why).for_each(|it| it.explain(&mut finding));
    if why == Some("its Service does not exist") {
        finding.say("That is what an uninstalled product leaves behind when its CRD is not removed with it.");
    }
    match timeout.filter(|timeout| timeout.get("attempt").is_empty()) {
        _ if stall.is_some() => finding.say("This one type stops garbage collection in the whole cluster, and no namespace can finish deleting while it cannot be listed."),
        Some(timeout) => {
            finding.steps.push(Step::of_signal("gc-carried-on", *timeout, "Garbage collector gave up waiting, and carried on"));
            finding.say("Its own objects cannot be read or collected, and a namespace that holds any cannot finish deleting.");
            finding.ruled_out.push("Garbage collection has not stopped. From Kubernetes 1.32 the collector logs the timeout and carries on with all other types.".to_owned());
            finding.ruled_out.extend(garbage::false_leads(case));
        }
        None if garbage::can_stall(case) => finding.say("Its own objects cannot be read, and before Kubernetes 1.32 the next restart of the controller manager stops garbage collection in the whole cluster."),
        None => finding.say("Its own objects cannot be read or collected, and a namespace that holds any cannot finish deleting."),
    }
    advise(found, &subject, &mut finding);
    Some(finding)
}

fn tell(sighting: &Sighting) -> String {
    let why = why_failing(sighting.error).map(|why| format!(": {why}")).unwrap_or_default();
    match sighting.source {
        source::OBJECTS if sighting.error.is_empty() => "The webhook's Service had no ready pod".to_owned(),
        source::OBJECTS => format!("A namespace's deletion failed on the conversion webhook{why}"),
        source::API_SERVER => format!("API server could not call the conversion webhook{why}"),
        source::CONTROLLER_MANAGER => "Controllers could not list the type".to_owned(),
        _ => format!("Requests failed on the conversion webhook{why}"),
    }
}

fn advise(found: &Unlistable, subject: &ObjectRef, finding: &mut Finding) {
    let (name, group) = (shell_word(&found.name), shell_word(found.group()));
    let look = match found.crd {
        Some(_) => command("describe", &ObjectRef::global("crd", &subject.name)),
        None => format!("`mustread grep -F {group}`"),
    };
    finding
        .next_steps
        .insert(0, format!("Find which product owns the CRD, and restore its webhook if it is in use: {look}"));
    finding.next_steps.push(format!(
        "If the product is gone, save the objects in their stored version, which needs no webhook, and then `oc delete crd {name}`."
    ));
    finding.next_steps.push("Do not delete a CRD that is in use: all its objects go with it. Restarting the controller manager does not help.".to_owned());
    if found.crd.is_none() {
        let guessed = if found.is_name_known { "" } else { ", so its plural is guessed from its kind" };
        finding.missing.push(format!("The CRD was not gathered{guessed}. Ask for `oc get crd {name} -o yaml`."));
    }
    if found.errors.is_none() {
        finding
            .missing
            .push("No gathered log has the error itself. The API server's log would say why listing fails.".to_owned());
    }
}
