use super::collector;
use super::collector_history::{Stall, attempt};
use super::unlistable::{self, Unlistable};
use crate::cluster::api::client_config;
use crate::rules::common::backend::{self, Why};
use crate::rules::prelude::*;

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
    reasons: Why::ALL,
    check,
};

const LASTING: Span = Span::minutes(1);
const LONG: Span = Span::minutes(10);

fn check(case: &Case) -> Vec<Finding> {
    let types = unlistable::all(case);
    let stalls = if types.is_empty() { Vec::new() } else { Stall::all(case) };
    let held = stalls.iter().flat_map(|stall| stall.awaited(case, &types).into_iter().map(move |it| (&it.name, stall)));
    let held: BTreeMap<_, _> = held.collect();
    let timeouts = case.signals("gc-sync-failed");
    let failures = types.iter().filter_map(|found| Outage::new(case, found, held.get(&found.name).copied(), &timeouts));
    failures.filter(|failure| !failure.is_passing(case)).map(|failure| finding(case, &failure)).collect()
}

struct Outage<'a> {
    found: &'a Unlistable<'a>,
    /// Its errors, or else the collector's waiting.
    episode: &'a Episode<'a>,
    start: Time,
    end: Time,
    status: Status,
    stall: Option<&'a Stall<'a>>,
    /// The collector's last timeout meanwhile.
    timeout: Option<Signal<'a>>,
}

impl<'a> Outage<'a> {
    fn new(
        case: &Case,
        found: &'a Unlistable<'a>,
        stall: Option<&'a Stall<'a>>,
        timeouts: &[Signal<'a>],
    ) -> Option<Outage<'a>> {
        found.culprit().filter(|culprit| culprit.kind == kind::CRD.name)?;
        // Without a webhook it is the CRD's fault all the same, but not one of conversion.
        if found.errors.is_none() && found.crd.is_some_and(|crd| client_config(crd).is_none()) {
            return None;
        }
        let ((start, end), episode) = (found.period()?, found.errors.as_ref().or(found.unsynced.as_ref())?);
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
        Some(Outage { found, episode, start, end, status, stall, timeout })
    }

    /// The errors, latest first.
    fn errors(&self) -> impl Iterator<Item = &'a str> {
        self.episode.sightings.iter().rev().map(|sighting| sighting.error).filter(|error| !error.is_empty())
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
    fn backend(&self, case: &'a Case) -> Option<Service<'a>> {
        let config = self.found.crd.and_then(client_config);
        let stated = config.and_then(|config| service::referred_to(config.key("service")));
        Some(Service::new(case, stated.or_else(|| self.errors().find_map(|error| service::named_in(case, error)))?))
    }
}

fn finding<'a>(case: &'a Case, failure: &Outage<'a>) -> Finding {
    let Outage { found, start, end, status, .. } = *failure;
    let (name, is_over, backend) = (&found.name, status == Status::Resolved, failure.backend(case));
    let why = failure.errors().find_map(Why::in_error).or_else(|| backend.as_ref()?.failure().map(Why::of));
    let title = match why {
        _ if is_over => format!("CRD {name} could not be listed for {}", end - start),
        Some(why) => format!("The conversion webhook of CRD {name} fails: {why}"),
        None if found.errors.is_some() => format!("The conversion webhook of CRD {name} fails"),
        None => format!("CRD {name} cannot be listed, probably because its conversion webhook fails"),
    };
    let mut finding = Finding::new(RULE.name, ObjectRef::global(kind::CRD.name, name), title, failure.episode.place);
    finding.status = status;
    finding.because(Why::or(why, "its objects cannot be listed"));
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
        finding.breaks(Need::Serves, [ObjectRef::global(kind::CRD.name, &crd_name(case, found.group(), &found.kind))]);
    }
    finding.breaks(Need::Serves, [finding.subject.clone()]);
    let waited = |_: &Sighting| format!("Garbage collector kept waiting for {name}");
    finding.tell(found.errors.iter().flat_map(|episode| episode.steps("conversion-failed", tell)));
    finding.tell(found.unsynced.iter().flat_map(|episode| episode.steps("type-not-synced", waited)));
    finding.cite(found.crd.and_then(|crd| Some(crd.place_of(client_config(crd)?))));
    let address = match &backend {
        Some(backend) => Some(format!(" at Service {}", backend.name())),
        None => failure
            .errors()
            .find_map(|error| regex!(r#"https://[^/"\\ ]+"#).find(error))
            .map(|url| format!(" at {}", url.as_str())),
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
    backend.iter().for_each(|backend| backend::accuse(backend, &mut finding, if is_over { start } else { end }));
    if is_over {
        finding.say(format!("The errors stopped at {}.", end.clock()));
        finding.advise(format!("If it recurs, start from `mustread grep -F {}`", shell_word(found.group())));
        return finding;
    }
    match backend {
        _ if why == Some(Why::NoService) => {
            finding.say("That is what an uninstalled product leaves behind when its CRD is not removed with it.");
        }
        Some(backend) => backend::explain(&backend, &mut finding),
        None => {}
    }
    finding.root = None;
    tell_effect(case, failure, &mut finding);
    advise(found, &mut finding);
    finding
}

fn tell_effect(case: &Case, failure: &Outage, finding: &mut Finding) {
    finding.say("Its objects cannot be read or collected, and a namespace that holds any cannot finish deleting.");
    match failure.timeout.filter(|timeout| attempt(*timeout) == 0) {
        _ if failure.stall.is_some() => {
            finding.say("This one type also stops garbage collection in the whole cluster.")
        }
        Some(timeout) => {
            let text = "Garbage collector gave up waiting, and carried on";
            finding.steps.push(Step::of_signal("gc-carried-on", timeout, text));
            finding.rule_out("Garbage collection has not stopped. From Kubernetes 1.32 the collector logs the timeout and carries on with all other types.");
            finding.ruled_out.extend(collector::false_leads(case));
        }
        None if collector::can_stall(case) => {
            finding.say("Before Kubernetes 1.32 it also stops all garbage collection, from the next restart of the controller manager at the latest.");
        }
        None => {}
    }
}

fn tell(sighting: &Sighting) -> String {
    let why = Why::in_error(sighting.error).map(|why| format!(": {why}")).unwrap_or_default();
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
    finding.advise(format!(
        "If the product is gone, save the objects in their stored version, which needs no webhook, and then `oc delete crd {name}`."
    ));
    finding.advise("Do not delete a CRD that is in use: all its objects go with it. Restarting the controller manager does not help.");
    if found.crd.is_none() {
        let guessed = if found.is_name_known { "" } else { ", so its plural is guessed from its kind" };
        finding.lacks(format!("The CRD was not gathered{guessed}. Ask for `oc get crd {name} -o yaml`."));
    }
    if found.errors.is_none() {
        finding.lacks("No gathered log has the error itself. The API server's log would say why listing fails.");
    }
}
