//! One sort of refusal, gathered from everywhere that it shows: logs, Events, conditions, audit records and failed tests.

use crate::rules::prelude::*;
use crate::signature::{AUDIT, Fields};

/// The kinds that have a `ReplicaFailure` condition, and how many conditions they have at least when it is set.
const REPLICATING: [(Kind, usize); 3] = [
    (Kind::new("apps", "ReplicaSet"), 1),
    (Kind::new("", "ReplicationController"), 1),
    (Kind::new("apps", "Deployment"), 3),
];
pub const CATALOG: Kind = Kind::new("operators.coreos.com", "CatalogSource");
const COMMON_KINDS: [&str; 9] =
    ["Pod", "Namespace", "Service", "ConfigMap", "Secret", "PersistentVolumeClaim", "Deployment", "ReplicaSet", "Job"];

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Admission,
    Webhook,
    Access,
}

impl Sort {
    fn signature(self) -> &'static str {
        match self {
            Sort::Admission => "admission-refused",
            Sort::Webhook => "webhook-call-failed",
            Sort::Access => "access-refused",
        }
    }

    /// Reads an API error. Most messages are none, and a look for one word tells.
    pub fn read(self, case: &Case, text: &str) -> Option<FieldList> {
        let is_candidate = match self {
            Sort::Admission => text.contains("forbidden") || text.contains(" denied "),
            Sort::Webhook => text.contains("webhook"),
            Sort::Access => text.contains("forbidden"),
        };
        is_candidate.then(|| case.read(self.signature(), text))?
    }

    /// The same for a text that is known to be the answer to a request which RBAC let through.
    fn read_answer(self, case: &Case, text: &str) -> Option<FieldList> {
        let is_denial = || self == Sort::Admission && case.read("refused-but-not-denied", text).is_none();
        self.read(case, text).or_else(|| is_denial().then(|| case.read("refused-otherwise", text))?)
    }
}

pub enum Values<'a> {
    Scanned(Fields<'a>),
    Read(FieldList),
}

/// Who was refused.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Requester {
    Test(ObjectRef),
    /// A controller that creates pods for this object, and keeps trying.
    Owner(ObjectRef),
    /// A pod that logged the refusal, or an object whose Event or condition quotes it.
    Reporter(ObjectRef),
    User(String),
    /// Only the log that has the line is known.
    Log(String),
}

pub type Refusal<'a> = Sighting<'a, Request<'a>>;

pub struct Request<'a> {
    values: Values<'a>,

    pub requester: Requester,
    /// Of the request. Empty if it is not known.
    pub namespace: String,
    pub object: Option<ObjectRef>,

    /// The test that failed because of it.
    pub failed_test: Option<&'a Test>,
}

impl Request<'_> {
    pub fn get(&self, field: &str) -> &str {
        match &self.values {
            Values::Scanned(fields) => fields.get(field),
            Values::Read(fields) => fields.get(field),
        }
    }
}

impl<'a> Refusal<'a> {
    fn read(values: Values<'a>, seen: Sighting<'a>, requester: Requester) -> Refusal<'a> {
        let mut request = Request { values, requester, namespace: String::new(), object: None, failed_test: None };
        request.namespace = match &request.requester {
            Requester::Owner(owner) => owner.namespace(),
            _ => request.get("namespace"),
        }
        .to_owned();
        seen.about(request)
    }

    pub fn stated(fields: FieldList, condition: Condition, requester: Requester, now: Time) -> Refusal<'a> {
        Refusal::read(
            Values::Read(fields),
            Sighting::of_object(condition.since.unwrap_or(now), condition.place()),
            requester,
        )
    }

    fn in_namespace(mut self, namespace: Option<&String>) -> Refusal<'a> {
        if let Some(namespace) = namespace.filter(|_| self.namespace.is_empty()) {
            self.namespace.clone_from(namespace);
        }
        self
    }
}

/// In order of time, less those that a passing test provoked.
pub fn all(case: &Case, sort: Sort) -> Vec<Refusal<'_>> {
    let mut refusals = in_logs(case, sort);
    refusals.extend(in_events(case, sort).chain(in_conditions(case, sort)).chain(in_failed_tests(case, sort)));
    refusals.extend(in_audit(case, sort).chain(in_catalogs(case, sort)));
    refusals.retain(|refusal| refusal.failed_test.is_some() || !is_provoked(case, refusal));
    for refusal in refusals.iter_mut().filter(|refusal| refusal.object.is_none()) {
        refusal.object = refused_object(case, refusal);
    }
    refusals.sort_by_key(|refusal| (refusal.at, refusal.place));
    refusals
}

fn is_provoked(case: &Case, refusal: &Refusal) -> bool {
    let service = case.read("service-address", refusal.get("error"));
    let namespaces = [&*refusal.namespace, service.as_ref().map_or("", |service| service.get("namespace"))];
    let mut tests = namespaces.into_iter().filter_map(|name| case.test_in(name));
    // The API server's line about a denial names no namespace. Kubernetes' own tests name their webhooks like this.
    let is_tests_webhook = refusal.get("policy").ends_with(".k8s.io") && !refusal.is_state();
    let ran_then =
        |test: &Test| test.start.zip(test.end).is_some_and(|(start, end)| (start..=end).contains(&refusal.at));
    // The cluster's logs also cover runs whose output is not in the case.
    let is_other_run = service.as_ref().is_some_and(|service| {
        service.get("name") == "e2e-test-webhook" && case.test_in(service.get("namespace")).is_none()
    });
    is_other_run
        || tests.any(|test| test.outcome == Outcome::Passed)
        || (is_tests_webhook && case.tests().iter().any(|test| test.outcome == Outcome::Passed && ran_then(test)))
}

fn in_logs(case: &Case, sort: Sort) -> Vec<Refusal<'_>> {
    let signals = case.signals(sort.signature());
    let owners = signals.iter().map(|signal| owner_in(case, *signal)).collect_vec();
    let stated = owners.iter().flatten().filter(|(_, is_guess)| !is_guess);
    let kinds: HashMap<(&str, &str), &str> =
        stated.map(|(owner, _)| ((owner.namespace(), &*owner.name), &*owner.kind)).collect();
    let refusal = |(signal, owner): (&Signal<'_>, &Option<(ObjectRef, bool)>)| {
        let owner = owner.as_ref().map(|(owner, is_guess)| {
            let is_controller = || case.object(REPLICATING[1].0, owner.namespace(), &owner.name).is_some();
            match kinds.get(&(owner.namespace(), &*owner.name)).filter(|_| *is_guess) {
                Some(kind) => ObjectRef::new(kind, owner.namespace(), &owner.name),
                None if *is_guess && is_controller() => {
                    ObjectRef { kind: REPLICATING[1].0.name.to_owned(), ..owner.clone() }
                }
                None => owner.clone(),
            }
        });
        let is_platform = source::CONTROL_PLANE.contains(&signal.source()) || signal.source() == source::TEST;
        let writer = signal.writer().filter(|_| !is_platform).map(|(pod, _)| Requester::Reporter(pod));
        owner.map(Requester::Owner).or(writer).unwrap_or_else(|| Requester::Log(signal.source().to_owned()))
    };
    let requesters = signals.iter().zip(&owners).map(refusal).collect_vec();
    let mut refusals = Vec::with_capacity(signals.len());
    for (signal, requester) in signals.into_iter().zip(requesters) {
        let test = (signal.source() == source::TEST).then(|| case.test_that_printed(signal.place)).flatten();
        // What a test met is told by its message. Its other lines are attempts that it may have expected to fail.
        if test.is_some_and(|test| test.outcome == Outcome::Passed || !matches!(requester, Requester::Owner(_))) {
            continue;
        }
        refusals.push(Refusal::read(Values::Scanned(signal.fields()), Sighting::of_signal(signal), requester));
    }
    refusals
}

/// The object for which a controller was refused, and whether its kind is a guess.
fn owner_in(case: &Case, signal: Signal) -> Option<(ObjectRef, bool)> {
    let is_controller = [source::CONTROLLER_MANAGER, source::UNKNOWN, source::TEST].contains(&signal.source());
    let fields = is_controller.then(|| case.read("refused-owner", signal.get("context")))??;
    let (namespace, name) =
        fields.get("object").split_once('/').unwrap_or((fields.get("namespace"), fields.get("name")));
    let of_test = || case.test_that_printed(signal.place)?.namespaces.first();
    let namespace = if namespace.is_empty() { of_test()? } else { namespace };
    Some((ObjectRef::new(fields.get("kind"), namespace, name), !fields.get("guessed").is_empty()))
}

fn in_events(case: &Case, sort: Sort) -> impl Iterator<Item = Refusal<'_>> {
    case.events().filter(|event| event.is_warning).filter_map(move |event| {
        let is_owner = event.reason.starts_with("Failed") && event.reason.ends_with("Create");
        let fields = if is_owner { sort.read_answer(case, event.text()) } else { sort.read(case, event.text()) }?;
        let requester = if is_owner { Requester::Owner(event.object()) } else { Requester::Reporter(event.object()) };
        Some(Refusal::read(Values::Read(fields), Sighting::of_event(event)?, requester))
    })
}

fn in_conditions(case: &Case, sort: Sort) -> Vec<Refusal<'_>> {
    let mut refusals = Vec::new();
    let mut note = |condition: Condition, requester: Requester| {
        let fields = match requester {
            Requester::Owner(_) => sort.read_answer(case, condition.message),
            _ => sort.read(case, condition.message),
        };
        refusals.extend(fields.map(|fields| Refusal::stated(fields, condition, requester, case.now())));
    };
    for (kind, conditions) in REPLICATING {
        // A Deployment only copies its ReplicaSet's condition.
        let is_copy =
            |owner: &Object| kind.name == "Deployment" && case.was_listed(REPLICATING[0].0, owner.namespace());
        let owners = case.unparsed_objects(kind).into_iter();
        for owner in owners.filter(|owner| owner.condition_count() >= conditions && !is_copy(owner)) {
            let failure = owner.when_true("ReplicaFailure");
            failure.into_iter().for_each(|failure| note(failure, Requester::Owner(owner.reference())));
        }
    }
    let terminating =
        case.unparsed_objects(kind::NAMESPACE).into_iter().filter(|namespace| namespace.deleted().is_some());
    for object in case.unparsed_objects(kind::CLUSTER_OPERATOR).into_iter().chain(terminating) {
        let is_bad = |condition: &Condition| match condition.name {
            "Available" => condition.is_false(),
            "Degraded" | "NamespaceDeletionContentFailure" => condition.is_true(),
            _ => false,
        };
        object
            .conditions()
            .filter(is_bad)
            .for_each(|condition| note(condition, Requester::Reporter(object.reference())));
    }
    refusals
}

/// A CatalogSource owns a pod, and states its refusal without a condition.
fn in_catalogs(case: &Case, sort: Sort) -> impl Iterator<Item = Refusal<'_>> {
    case.unparsed_objects(CATALOG).into_iter().filter_map(move |catalog| {
        let fields = sort.read(case, catalog.get("status.message").str())?;
        let seen = Sighting::of_object(catalog.created().unwrap_or(case.now()), catalog.cite("status.message"));
        Some(Refusal::read(Values::Read(fields), seen, Requester::Owner(catalog.reference())))
    })
}

fn in_failed_tests(case: &Case, sort: Sort) -> impl Iterator<Item = Refusal<'_>> {
    case.tests().iter().filter(|test| test.outcome != Outcome::Passed).filter_map(move |test| {
        let values = Values::Read(sort.read_answer(case, &test.error())?);
        let (at, place) = (test.failed_at.unwrap_or(case.now()), test.message_place.unwrap_or(test.place));
        let mut refusal =
            Refusal::read(values, Sighting::new(source::TEST, at, place), Requester::Test(test.reference()));
        refusal.failed_test = Some(test);
        Some(refusal.in_namespace(test.namespaces.first()))
    })
}

fn in_audit(case: &Case, sort: Sort) -> impl Iterator<Item = Refusal<'_>> {
    case.signals(AUDIT).into_iter().filter_map(move |record| {
        let fields = match (record.get("code"), sort) {
            ("200" | "201" | "404" | "409", _) => return None,
            ("403", Sort::Access) if record.get("decision") == "forbid" => {
                // Older API servers record no message.
                let mut fields = FieldList::default();
                ["user", "verb", "resource", "group", "namespace"]
                    .iter()
                    .for_each(|name| fields.add(name, record.get(name)));
                fields
            }
            ("403", _) if record.get("decision") == "allow" => sort.read_answer(case, record.get("message"))?,
            _ => sort.read(case, record.get("message"))?,
        };
        let (namespace, name) = (record.get("namespace").to_owned(), record.get("name"));
        let user = Requester::User(record.get("user").to_owned());
        let object = (!name.is_empty() && sort != Sort::Access)
            .then(|| object_named(case, record.get("resource"), &namespace, name));
        let mut refusal = Refusal::read(Values::Read(fields), Sighting::of_signal(record), user);
        refusal.object = object;
        Some(refusal.in_namespace(Some(&namespace)))
    })
}

fn refused_object(case: &Case, refusal: &Refusal) -> Option<ObjectRef> {
    let fields = case.read("refused-object", refusal.get("context"))?;
    // A name that ends in a dash is the prefix from which one would have been generated.
    let name = Some(fields.get("name")).filter(|name| !name.ends_with('-'))?;
    Some(object_named(case, fields.get("resource"), &refusal.namespace, name))
}

fn object_named(case: &Case, resource: &str, namespace: &str, name: &str) -> ObjectRef {
    let mut kinds = COMMON_KINDS.into_iter().chain(case.kinds().map(|kind| kind.name));
    let kind = kinds.find(|kind| plural(&kind.to_lowercase()) == resource).unwrap_or(resource);
    ObjectRef::new(kind, if kind == "Namespace" { "" } else { namespace }, name)
}
