use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::backend::{Backend, NO_SERVICE, why_failing};
use super::unlistable::{self, Unlistable, client_config};
use crate::case::{Case, ObjectRef, Signal, kind};
use crate::layout::source;
use crate::rules::common::{command, crd_name};
use crate::rules::controllers::garbage;
use crate::rules::controllers::garbage::history::{Stall, attempt};
use crate::rules::controllers::spell::{Sighting, Spell};
use crate::rules::{Confidence, Finding, Rule, Severity, Status, Step, TestedOn};
use crate::time::{Span, Time};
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
    let held = stalls.iter().flat_map(|stall| stall.awaited(case, &types).into_iter().map(move |it| (&it.name, stall)));
    let held: BTreeMap<_, _> = held.collect();
    let timeouts = case.signals("gc-sync-failed");
    let failures =
        types.iter().filter_map(|found| Failure::new(case, found, held.get(&found.name).copied(), &timeouts));
    failures.filter(|failure| !failure.is_passing(case)).map(|failure| finding(case, &failure)).collect()
}

struct Failure<'a> {
    found: &'a Unlistable<'a>,
    /// Its errors, or else the collector's waiting.
    spell: &'a Spell<'a>,
    start: Time,
    end: Time,
    status: Status,
    stall: Option<&'a Stall<'a>>,
    /// The collector's last timeout meanwhile.
    timeout: Option<Signal<'a>>,
}

impl<'a> Failure<'a> {
    fn new(
        case: &Case,
        found: &'a Unlistable<'a>,
        stall: Option<&'a Stall<'a>>,
        timeouts: &[Signal<'a>],
    ) -> Option<Failure<'a>> {
        found.culprit().filter(|culprit| culprit.kind == kind::CRD.name)?;
        // Without a webhook it is the CRD's fault all the same, but not one of conversion.
        if found.errors.is_none() && found.crd.is_some_and(|crd| client_config(crd).is_none()) {
            return None;
        }
        let ((start, end), spell) = (found.period()?, found.errors.as_ref().or(found.unsynced.as_ref())?);
        // Only the sync that ends a stall shows that the type was listed. Any other passes on a cache filled earlier.
        let is_listed = stall.and_then(|stall| stall.recovery).is_some_and(|recovery| {
            let is_full = |sync: &Signal| sync.place == recovery.place && sync.get("partly").is_empty();
            recovery.at > end && case.signals("gc-synced").iter().any(is_full)
        });
        let status = match is_listed {
            true => Status::Resolved,
            false => stall.map_or(Status::Resolved, |stall| stall.status).max(found.status(case)),
        };
        let timeout = timeouts.iter().copied().rfind(|timeout| start <= timeout.at && timeout.at <= end + LASTING);
        Some(Failure { found, spell, start, end, status, stall, timeout })
    }

    /// The errors, latest first.
    fn errors(&self) -> impl Iterator<Item = &'a str> {
        self.spell.sightings.iter().rev().map(|sighting| sighting.error).filter(|error| !error.is_empty())
    }

    /// Whether a webhook that merely restarts would look the same.
    fn is_passing(&self, case: &Case) -> bool {
        // A missing Service has no time of its own.
        let is_undated = self.start == case.now() && self.errors().next().is_none();
        // An excerpt of a log is short however long the fault has lasted.
        let is_excerpt = !case.clock.is_stated && self.status == Status::Active;
        let holds_collector = self.stall.is_some() || (self.timeout.is_some() && self.status != Status::Resolved);
        self.end - self.start < LASTING && !(is_undated || is_excerpt || holds_collector)
    }

    /// The webhook's Service, by the CRD or else by the address in an error.
    fn backend(&self, case: &'a Case) -> Option<Backend<'a>> {
        let config = self.found.crd.and_then(client_config);
        config.and_then(|config| Backend::referred_to(case, config.key("service"))).or_else(|| {
            let address = self.errors().find_map(|error| ADDRESS.captures(error))?;
            Some(Backend::new(case, address.get(2)?.as_str(), address.get(1)?.as_str()))
        })
    }
}

fn finding<'a>(case: &'a Case, failure: &Failure<'a>) -> Finding {
    let Failure { found, start, end, status, .. } = *failure;
    let (name, is_over, backend) = (&found.name, status == Status::Resolved, failure.backend(case));
    let why = failure.errors().find_map(why_failing).or_else(|| backend.as_ref()?.why_dead());
    let title = match why {
        _ if is_over => format!("CRD {name} could not be listed for {}", end - start),
        Some(why) => format!("The conversion webhook of CRD {name} fails: {why}"),
        None if found.errors.is_some() => format!("The conversion webhook of CRD {name} fails"),
        None => format!("CRD {name} cannot be listed, probably because its conversion webhook fails"),
    };
    let mut finding = Finding::new(RULE.name, ObjectRef::global(kind::CRD.name, name), title, failure.spell.place);
    finding.status = status;
    finding.cause = why.unwrap_or("its objects cannot be listed").to_owned();
    finding.began = Some(failure.stall.map_or(start, |stall| stall.onset.min(start)));
    finding.ended = is_over.then_some(end);
    if is_over && end - start < LONG {
        finding.severity = Severity::Info;
    }
    if failure.errors().next().is_none() {
        finding.confidence = Confidence::Likely;
    }
    if !found.kind.is_empty() {
        // Other rules know it only from an error, and guess its plural.
        finding.touches.push(ObjectRef::global(kind::CRD.name, &crd_name(case, found.group(), &found.kind)));
    }
    let waited = |_: &Sighting| format!("Garbage collector kept waiting for {name}");
    finding.steps.extend(found.errors.iter().flat_map(|spell| spell.steps("conversion-failed", tell)));
    finding.steps.extend(found.unsynced.iter().flat_map(|spell| spell.steps("type-not-synced", waited)));
    finding.evidence.extend(found.crd.and_then(|crd| Some(crd.place_of(client_config(crd)?))));
    let address = match &backend {
        Some(backend) => Some(format!(" at Service {}", backend.name())),
        None => failure.errors().find_map(|error| ADDRESS.find(error)).map(|url| format!(" at {}", url.as_str())),
    };
    finding.say(match found.errors {
        Some(_) => format!(
            "Listing {name} needs a webhook{} to convert between the CRD's versions, and that {}{}.",
            address.unwrap_or_default(),
            if is_over { "failed" } else { "fails" },
            why.map(|why| format!(" because {why}")).unwrap_or_default()
        ),
        None => {
            format!("The garbage collector kept waiting for {name}, while a healthy type is listed within seconds.")
        }
    });
    backend.iter().for_each(|backend| backend.accuse(&mut finding, if is_over { start } else { end }));
    if is_over {
        finding.say(format!("The errors stopped at {}.", end.clock()));
        finding.next_steps.push(format!("If it recurs, start from `mustread grep -F {}`", shell_word(found.group())));
        return finding;
    }
    match backend {
        _ if why == Some(NO_SERVICE) => {
            finding.say("That is what an uninstalled product leaves behind when its CRD is not removed with it.");
        }
        Some(backend) => backend.explain(&mut finding),
        None => {}
    }
    tell_effect(case, failure, &mut finding);
    advise(found, &mut finding);
    finding
}

fn tell_effect(case: &Case, failure: &Failure, finding: &mut Finding) {
    finding.say("Its objects cannot be read or collected, and a namespace that holds any cannot finish deleting.");
    match failure.timeout.filter(|timeout| attempt(*timeout) == 0) {
        _ if failure.stall.is_some() => {
            finding.say("This one type also stops garbage collection in the whole cluster.")
        }
        Some(timeout) => {
            let text = "Garbage collector gave up waiting, and carried on";
            finding.steps.push(Step::of_signal("gc-carried-on", timeout, text));
            finding.ruled_out.push("Garbage collection has not stopped. From Kubernetes 1.32 the collector logs the timeout and carries on with all other types.".to_owned());
            finding.ruled_out.extend(garbage::false_leads(case));
        }
        None if garbage::can_stall(case) => {
            finding.say("Before Kubernetes 1.32 it also stops all garbage collection, from the next restart of the controller manager at the latest.");
        }
        None => {}
    }
}

fn tell(sighting: &Sighting) -> String {
    let why = why_failing(sighting.error).map(|why| format!(": {why}")).unwrap_or_default();
    match sighting.source {
        source::OBJECTS if sighting.error.is_empty() => {
            "The webhook's Service was missing or had no ready pod".to_owned()
        }
        source::OBJECTS => format!("A namespace's deletion failed on the conversion webhook{why}"),
        source::API_SERVER => format!("API server could not call the conversion webhook{why}"),
        source::CONTROLLER_MANAGER => "Controllers could not list the type".to_owned(),
        _ => format!("Requests failed on the conversion webhook{why}"),
    }
}

fn advise(found: &Unlistable, finding: &mut Finding) {
    let (name, group) = (shell_word(&found.name), shell_word(found.group()));
    let look = match found.crd {
        Some(_) => command("describe", &ObjectRef::global("crd", &found.name)),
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
