use crate::rules::common::backend::{self, Why};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "apiservice-unavailable",
    summary: "An aggregated API does not answer.",
    explanation: "\
Reads each APIService's `Available` condition, the API server's checks of its backend, the controller manager's failed \
discovery, and terminating Namespaces' conditions. It follows the APIService to its Service and pods, and names what is \
wrong with those as the cause. APIs that share a Service and fail together are one finding.

An API that has been down for over a minute is a warning, and one of OpenShift's own is critical after 5 minutes. An \
outage that is over is left out if it was under a minute, and is `info` if it was under 10 minutes or began during the \
install.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

/// A backend that merely restarts is back within this time.
const LASTING: Span = Span::minutes(1);
const CRITICAL_AFTER: Span = Span::minutes(5);
const LONG: Span = Span::minutes(10);
/// Up to 1.15 the namespace controller can be silent for 5 minutes between tries.
const PAUSE: Span = Span::minutes(6);

struct Outage<'a> {
    name: String,
    object: Option<Object<'a>>,
    episode: Episode<'a>,
    status: Status,
}

fn check(case: &Case) -> Vec<Finding> {
    let outages = sightings(case).into_iter().flat_map(|(name, sightings)| outages(case, &name, sightings));
    let mut findings = Vec::new();
    for (_, mut outages) in group_by(outages, |outage| (outage.server(), outage.status)) {
        outages.sort_by_key(|outage| outage.episode.start);
        let together = |a: &Outage, b: &Outage| a.status == Status::Active || b.episode.start <= a.episode.end;
        findings.extend(outages.chunk_by(together).filter_map(|group| finding(case, group)));
    }
    findings
}

/// The APIs in a discovery error, each with its own part of the error.
fn failures(text: &str) -> impl Iterator<Item = (String, &str)> {
    let api = regex!(r#"(?:^|[ "])([a-z0-9-]+\.[a-z0-9.-]+/v[a-z0-9]+)\\?"?:"#);
    let names = api.captures_iter(text).filter_map(|found| Some(api_service_name(found.get(1)?.as_str())));
    // A client that cannot reach the API server fails on every group. A removed CRD's group is briefly not found.
    let is_elsewhere = |error: &str| {
        ["Get \"http", "Get \\\"http", "Get http", "could not find the requested", "empty response", "Unauthorized"]
            .iter()
            .any(|sign| error.contains(sign))
    };
    names.zip(api.split(text).skip(1)).filter(move |(_, error)| !is_elsewhere(error))
}

fn sightings(case: &Case) -> BTreeMap<String, Vec<Sighting<'_>>> {
    let mut all = BTreeMap::<String, Vec<Sighting>>::new();
    let mut note = |name: String, sighting| all.entry(name).or_default().push(sighting);
    for object in case.unparsed_objects(kind::API_SERVICE) {
        if let Some(available) = object.condition("Available").filter(|available| available.is_false()) {
            note(object.name().to_owned(), Sighting::of_condition(case, available));
        }
    }
    for seen in Sighting::of_signals(case.signals("api-check-failed")) {
        note(seen.get("name").to_owned(), seen.about(()));
    }
    for seen in Sighting::of_signals(case.signals("api-discovery-failed")) {
        failures(seen.get("failures")).for_each(|(name, error)| note(name, Sighting { error, ..seen.about(()) }));
    }
    for (name, changes) in group_by(case.signals("api-availability-changed"), |line| line.get("name")) {
        // Only changes are logged, so one holds until the next. A deleted APIService logs none.
        let ends = changes.iter().skip(1).map(|line| Some(line.at)).chain([None]);
        for (line, end) in changes.iter().zip(ends).filter(|(line, _)| line.get("status") == "False") {
            let has_witness = case.has(source::CONTROLLER_MANAGER) || case.kinds_named("APIService").next().is_some();
            let until = end.unwrap_or(if has_witness { line.at } else { Watch::of(case, &[line.source()]).end });
            note(name.to_owned(), Sighting { until, error: line.get("message"), ..line.into() });
        }
    }
    let terminating = case.unparsed_objects(kind::NAMESPACE).into_iter().filter(|it| it.deleted().is_some());
    let conditions = terminating.filter_map(|namespace| namespace.condition("NamespaceDeletionDiscoveryFailure"));
    for condition in conditions.filter(|condition| condition.is_true()) {
        let unseen = failures(condition.message).filter(|(name, _)| case.object(kind::API_SERVICE, "", name).is_none());
        unseen.for_each(|(name, error)| note(name, Sighting { error, ..Sighting::of_condition(case, condition) }));
    }
    all
}

fn outages<'a>(case: &'a Case, name: &str, sightings: Vec<Sighting<'a>>) -> Vec<Outage<'a>> {
    let object = case.object(kind::API_SERVICE, "", name);
    if object.is_some_and(|object| !object.get("spec.service").exists()) {
        return Vec::new();
    }
    let back_since = available_since(object);
    let outage = |episode: Episode<'a>| {
        // Discovery can stay stale while the backend passes its checks.
        let is_back = back_since.is_some_and(|since| episode.end - since.max(episode.start) < LASTING);
        let status = if is_back { Status::Resolved } else { episode.status(case) };
        let is_stated = episode.sightings.iter().any(|sighting| sighting.source == source::OBJECTS);
        (is_stated || episode.length() >= LASTING).then(|| Outage { name: name.to_owned(), object, episode, status })
    };
    Episode::split(sightings, PAUSE).into_iter().filter_map(outage).collect()
}

fn available_since(object: Option<Object>) -> Option<Time> {
    object?.when_true("Available")?.since
}

impl Outage<'_> {
    fn reference(&self) -> ObjectRef {
        ObjectRef::global("APIService", &self.name)
    }

    fn is_platform(&self) -> bool {
        self.name.ends_with(".openshift.io")
    }

    /// The namespace and name of its Service.
    fn service(&self) -> Option<(&str, &str)> {
        let stated = self.object.map(|object| object.get("spec.service"));
        stated.map(|service| (service.key("namespace").str(), service.key("name").str())).or_else(|| {
            let found =
                self.episode.sightings.iter().find_map(|sighting| {
                    regex!(r#"service/([a-z0-9-]+) in "([a-z0-9-]+)""#).captures(sighting.error)
                })?;
            Some((found.get(2)?.as_str(), found.get(1)?.as_str()))
        })
    }

    /// The API server's requests for its list of resources that its server answered with an error meanwhile.
    fn refusals_of_discovery<'c>(&self, case: &'c Case) -> Vec<Signal<'c>> {
        let (service, period) = (self.service(), self.episode.start - PAUSE..=self.episode.end + PAUSE);
        let is_own = |line: &Signal| service == Some((line.get("namespace"), line.get("name")));
        case.signals("api-discovery-refused").into_iter().filter(|it| is_own(it) && period.contains(&it.at)).collect()
    }

    /// The same for APIs that one server serves.
    fn server(&self) -> String {
        match self.service() {
            Some((namespace, name)) => format!("{namespace}/{name}"),
            None if self.is_platform() => "openshift".to_owned(),
            None => self.name.split_once('.').map_or("", |(_, group)| group).to_owned(),
        }
    }
}

fn finding(case: &Case, group: &[Outage]) -> Option<Finding> {
    let lead = group.iter().min_by_key(|outage| &outage.name)?;
    let start = group.iter().map(|outage| outage.episode.start).min()?;
    let end = group.iter().map(|outage| outage.episode.end).max()?;
    let (length, is_over) = (end - start, lead.status == Status::Resolved);
    let errors =
        lead.episode.sightings.iter().sorted_by_key(|sighting| (sighting.source == source::OBJECTS, sighting.at));
    let why = errors.rev().find_map(|sighting| Why::in_error(sighting.error));
    let names = group.iter().map(|outage| &outage.name).sorted().dedup().collect_vec();
    let what = match names.len() {
        1 => format!("API {} {}", lead.name, if is_over { "was" } else { "is" }),
        many => format!("{many} APIs, such as {}, {}", lead.name, if is_over { "were" } else { "are" }),
    };
    let refusals = lead.refusals_of_discovery(case);
    let code = refusals.last().map(|line| line.get("code"));
    let title = match why {
        _ if is_over => format!("{what} unavailable for {length}"),
        Some(why) if names.len() > 1 => {
            format!("The server of {}, is unavailable: {why}", what.trim_end_matches(", are"))
        }
        Some(why) => format!("{what} unavailable: {why}"),
        None => {
            format!("{what} unavailable{}", after(": its server answers discovery with ", code.unwrap_or_default()))
        }
    };
    let mut finding = Finding::new(RULE.name, lead.reference(), title, lead.episode.place);
    finding.status = lead.status;
    finding.severity = severity(case, lead, start, length);
    finding.because(Why::or(why, "its backend does not answer"));
    finding.measure = Some((length, "unavailable"));
    (finding.began, finding.ended) = (Some(start), is_over.then_some(end));
    finding.episode = if is_over { start.to_string() } else { String::new() };
    finding.affected = group.iter().filter(|it| it.name != lead.name).map(Outage::reference).collect();
    finding.breaks(Need::Serves, group.iter().map(Outage::reference));
    finding.steps = lead.episode.steps("api-unavailable", tell);
    let text = format!("Its server answers the request for discovery with {}", code.unwrap_or_default());
    finding.tell(Step::folded("discovery-refused", &refusals, text));
    let back = lead.object.zip(available_since(lead.object)).filter(|(_, since)| (*since - end).abs() < PAUSE);
    finding.tell(back.filter(|_| is_over).map(|(object, since)| {
        Step::of_object("api-available", since, "The APIService became available", object.cite("status.conditions"))
    }));
    let because = why.filter(|why| *why != Why::Timeout).map(|why| format!(", because {why}")).unwrap_or_default();
    finding.say(format!(
        "The API server hands {} to another server, which did not answer for at least {length} from {}{because}.",
        list(&names, TOLD),
        start.clock()
    ));
    let backend =
        lead.service().map(|(namespace, name)| Service::new(case, ObjectRef::new("Service", namespace, name)));
    backend.iter().for_each(|backend| backend::accuse(backend, &mut finding, if is_over { start } else { end }));
    if is_over {
        finding.say("No namespace could finish deleting meanwhile, but the failures have stopped.");
        finding.advise(format!("If it recurs, start from {}", command("timeline", &lead.reference())));
    } else {
        backend.iter().for_each(|backend| backend::explain(backend, &mut finding));
        advise(lead, code, &mut finding);
    }
    Some(finding)
}

fn severity(case: &Case, lead: &Outage, start: Time, length: Span) -> Severity {
    let installed = Update::history(case).last().and_then(|install| install.completed);
    match lead.status {
        Status::Resolved if length < LONG || installed.is_some_and(|installed| start < installed) => Severity::Info,
        Status::Active if length > CRITICAL_AFTER && lead.is_platform() => Severity::Critical,
        _ if length < LASTING => Severity::Info,
        _ => Severity::Warning,
    }
}

fn tell(sighting: &Sighting) -> String {
    let error = shorten(sighting.error.split("\" logger=").next().unwrap_or_default().trim_matches([' ', ',']), 160);
    match sighting.source {
        source::OBJECTS => format!("The API was marked unavailable: {error}"),
        source::API_SERVER => format!("API server found the backend unavailable: {error}"),
        _ => format!("Controllers could not discover the API: {error}"),
    }
}

/// `code` is its server's answer to discovery.
fn advise(lead: &Outage, code: Option<&str>, finding: &mut Finding) {
    finding.say("Until it answers, its clients fail and no namespace in the cluster can finish deleting.");
    if lead.object.is_none() {
        finding.confidence = Confidence::Likely;
        let name = shell_word(&lead.name);
        finding.lacks(format!("The APIService was not gathered. Ask for `oc get apiservice {name} -o yaml`."));
        finding.advise(format!("See who fails on it: `mustread grep -F {}`", shell_word(&lead.server())));
    } else {
        if let Some(code) = code.filter(|_| available_since(lead.object).is_some()) {
            finding.say(format!("The APIService passes its own check, but its server answers the request for its resources with {code}, so the API server marks the group as stale."));
            finding.advise("Update the server to a version whose discovery this Kubernetes version can read.");
        } else if available_since(lead.object).is_some() {
            finding.confidence = Confidence::Possible;
            finding.say("The APIService itself says that it is available, so only some API servers may be failing.");
        }
        finding.advise(format!("Read the APIService's own account: {}", command("describe", &lead.reference())));
    }
    finding.rule_out(
        "The controllers that log these errors are only callers. The garbage collector skips an API that it cannot discover, and carries on.",
    );
    finding.advise(match lead.is_platform() {
        true => "Do not delete this APIService, which is part of OpenShift.",
        false => "Remove the APIService only if its product is gone for good.",
    });
    finding.advise("Do not finalize namespaces by force.");
}
