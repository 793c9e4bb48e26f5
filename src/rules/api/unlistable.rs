//! The types that controllers cannot list, from conversion errors, the garbage collector's debug lines, or objects.

use crate::cluster::api::client_config;
use crate::rules::prelude::*;
use crate::signature::{AUDIT, Fields};

const PAUSE: Span = Span::minutes(6);
/// The collector waits 30 s for a type, and names healthy ones only in the first few.
const PERSISTS: Span = Span::seconds(25);
const BETWEEN_CHECKS: Span = Span::seconds(90);

pub struct Unlistable<'a> {
    /// `<plural>.<group>`, as a CRD is named.
    pub name: String,
    /// False if the plural had to be guessed from the kind.
    pub is_name_known: bool,
    /// As errors give it. Empty if none does.
    pub kind: String,
    pub crd: Option<Object<'a>>,
    /// The aggregated API that serves it, if it is no custom resource.
    pub api_service: Option<ObjectRef>,
    /// The latest episode of conversion errors.
    pub errors: Option<Episode<'a>>,
    /// The latest episode in which the collector waited for it.
    pub unsynced: Option<Episode<'a>>,
}

impl<'a> Unlistable<'a> {
    fn new(case: &'a Case, name: String) -> Unlistable<'a> {
        let crd = case.object(kind::CRD, "", &name);
        Unlistable {
            name,
            is_name_known: true,
            kind: String::new(),
            crd,
            api_service: None,
            errors: None,
            unsynced: None,
        }
    }

    pub fn group(&self) -> &str {
        self.name.split_once('.').map_or("", |(_, group)| group)
    }

    /// What to repair. None for one of Kubernetes' own types.
    pub fn culprit(&self) -> Option<ObjectRef> {
        let group = self.group();
        // The community's CRDs have a level more, as `gateway.networking.k8s.io` does.
        let is_built_in = !group.contains('.')
            || group.strip_suffix(".k8s.io").is_some_and(|area| {
                !area.contains('.') || area.ends_with(".authorization") || area.ends_with(".apiserver")
            });
        let is_custom = self.crd.is_some() || self.errors.is_some() || !is_built_in;
        self.api_service.clone().or_else(|| is_custom.then(|| ObjectRef::global(kind::CRD.name, &self.name)))
    }

    fn episodes(&self) -> impl Iterator<Item = &Episode<'a>> {
        self.errors.iter().chain(&self.unsynced)
    }

    pub fn period(&self) -> Option<(Time, Time)> {
        self.episodes().map(|episode| episode.start).min().zip(self.episodes().map(|episode| episode.end).max())
    }

    pub fn status(&self, case: &Case) -> Status {
        // From 1.32 the collector names the type during its one attempt, and then waits in silence.
        let waiting = self.unsynced.as_ref().filter(|_| self.errors.is_none()).map(|episode| {
            let has_synced =
                case.signals("gc-synced").iter().any(|it| it.at > episode.end && it.get("partly").is_empty());
            if has_synced { Status::Resolved } else { episode.status(case).max(Status::Unknown) }
        });
        waiting.or(self.errors.as_ref().map(|episode| episode.status(case))).unwrap_or(Status::Unknown)
    }
}

/// The names of the CRDs that could be at fault when nothing names one: those that have a conversion webhook.
pub fn suspects(case: &Case) -> Vec<&str> {
    case.objects(kind::CRD).into_iter().filter(|crd| client_config(*crd).is_some()).map(Object::name).collect()
}

pub fn all(case: &Case) -> Vec<Unlistable<'_>> {
    let mut types = BTreeMap::<String, Unlistable>::new();
    for (name, version, episode) in unsynced(case) {
        let mut found = Unlistable::new(case, name.clone());
        let api = case.object(kind::API_SERVICE, "", &format!("{version}.{}", found.group()));
        found.api_service = api.filter(|api| api.get("spec.service").exists()).map(Object::reference);
        types.insert(name, Unlistable { unsynced: Some(episode), ..found });
    }
    let has_timeouts = !case.signals("gc-sync-failed").is_empty();
    let mut errors = logged_errors(case);
    let is_unwitnessed = !case.has(source::CONTROLLER_MANAGER) || (has_timeouts && errors.is_empty());
    errors.extend(stated_errors(case, is_unwitnessed));
    for ((group, kind), errors) in group_by(errors, |error| (error.group.clone(), error.kind_or_plural())) {
        let plural = errors.iter().map(|error| &error.plural).find(|plural| !plural.is_empty());
        let guess = crd_name(case, &group, &kind);
        let stem = kind.to_lowercase();
        let is_plural = |name: &&String| {
            let ending = name.strip_prefix(stem.trim_end_matches('y')).and_then(|rest| rest.split_once('.'));
            ending.is_some_and(|(ending, rest)| ending.len() <= 3 && rest == group)
        };
        let named = plural.map(|plural| format!("{plural}.{group}"));
        let named = named.or_else(|| case.object(kind::CRD, "", &guess).map(|_| guess.clone()));
        let named = named.or_else(|| types.keys().find(is_plural).cloned());
        let name = named.clone().unwrap_or(guess);
        let found = types.entry(name.clone()).or_insert_with(|| Unlistable::new(case, name));
        found.is_name_known = named.is_some();
        found.kind = errors.first().map(|error| error.kind.clone()).unwrap_or_default();
        found.errors = Episode::split(errors.into_iter().map(|error| error.sighting).collect(), PAUSE).pop();
    }
    // CRDs are large, so they are all read only where no log would have told.
    if is_unwitnessed && types.values().all(|found| found.errors.is_none()) {
        for (crd, sighting) in
            case.objects(kind::CRD).into_iter().filter_map(|crd| Some((crd, dead_webhook(case, crd)?)))
        {
            let found =
                types.entry(crd.name().to_owned()).or_insert_with(|| Unlistable::new(case, crd.name().to_owned()));
            found.errors = Episode::split(vec![sighting], PAUSE).pop();
        }
    }
    types.into_values().collect()
}

/// The name and version of each type that the collector kept waiting for.
fn unsynced(case: &Case) -> Vec<(String, &str, Episode<'_>)> {
    let lines = Sighting::of_signals(case.signals("type-not-synced"));
    let by_type = group_by(lines, |line| (line.get("resource"), line.get("group"), line.get("version")));
    let latest = by_type.into_iter().filter_map(|((resource, group, version), lines)| {
        let episode = Episode::split(lines.iter().map(Sighting::from).collect(), BETWEEN_CHECKS).pop()?;
        Some((format!("{resource}.{group}").trim_end_matches('.').to_owned(), version, episode))
    });
    let (lasting, brief): (Vec<_>, Vec<_>) = latest.partition(|(.., episode)| episode.length() >= PERSISTS);
    if !lasting.is_empty() {
        return lasting;
    }
    // An excerpt may have too few lines to show that. The type named last is then the one on which time ran out.
    let timeout = case.signals("gc-sync-failed").first().map(|timeout| timeout.at - Span::seconds(2));
    let last = brief.into_iter().max_by_key(|(.., episode)| episode.end);
    last.filter(|(.., episode)| timeout.is_some_and(|timeout| episode.end >= timeout)).into_iter().collect()
}

struct ConversionError<'a> {
    group: String,
    kind: String,
    plural: String,
    sighting: Sighting<'a>,
}

impl<'a> ConversionError<'a> {
    fn new(fields: Fields, sighting: Sighting<'a>) -> ConversionError<'a> {
        let [group, kind, plural] = ["group", "kind", "resource"].map(|field| fields.get(field).to_owned());
        ConversionError { group, kind, plural, sighting }
    }

    fn kind_or_plural(&self) -> String {
        if self.kind.is_empty() { &self.plural } else { &self.kind }.clone()
    }
}

fn logged_errors(case: &Case) -> Vec<ConversionError<'_>> {
    let lines = Sighting::of_signals(case.signals("crd-conversion-failed"));
    lines.into_iter().map(|seen| ConversionError::new(seen.fields(), seen.about(()))).collect()
}

/// The errors in terminating Namespaces' conditions, and if `thorough` those in Events and audit records.
fn stated_errors(case: &Case, thorough: bool) -> Vec<ConversionError<'_>> {
    let terminating = case.unparsed_objects(kind::NAMESPACE).into_iter().filter(|it| it.deleted().is_some());
    let conditions =
        terminating.filter_map(|it| it.condition("NamespaceDeletionContentFailure")).filter(|it| it.is_true());
    let mut sightings = conditions.map(|condition| Sighting::of_condition(case, condition)).collect_vec();
    if thorough {
        sightings.extend(case.events().filter(|event| event.is_warning).filter_map(Sighting::of_event));
        let failed = case.signals(AUDIT).into_iter().filter(|record| record.get("code") == "500").collect();
        let records = Sighting::of_signals(failed).into_iter();
        sightings.extend(records.map(|seen| Sighting { error: seen.get("message"), ..seen.about(()) }));
    }
    let read = |it| {
        let sighting: Sighting = it;
        Some(ConversionError::new(case.read("crd-conversion-failed", sighting.error)?.fields(), sighting))
    };
    sightings.into_iter().filter_map(read).collect()
}

/// A webhook that is needed, because there are versions to convert between, and that cannot answer.
fn dead_webhook<'a>(case: &'a Case, crd: Object<'a>) -> Option<Sighting<'a>> {
    let service = client_config(crd)?.key("service");
    let backend = Service::new(case, service::referred_to(service)?);
    backend.failure()?;
    crd.get("spec.versions").items().nth(1)?;
    Some(Sighting::standing(case, backend.last_change(), crd.place_of(service.key("name")), ""))
}
