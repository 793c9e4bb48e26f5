//! Whom refusals hit, whether they still do, and the story that the three rules about refusals tell in the same way.

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;

use super::refusal::{Refusal, Requester};
use crate::case::test_run::{Outcome, Test};
use crate::case::{Case, Kind, Object, ObjectRef, kind};
use crate::layout::source;
use crate::rules::common::group_by;
use crate::rules::node::maintenance::Maintenance;
use crate::rules::{Finding, Severity, Status, Step};
use crate::time::{Span, Time};
use crate::wording::{count, list, shorten};

/// A controller retries at least every 1000 seconds, and a gather takes some minutes.
pub const RECENT: Span = Span::minutes(20);
/// Fewer or briefer refusals of a client that is no controller are a policy doing its job.
const INSISTENT: (usize, Span) = (5, Span::minutes(1));
const LONG: Span = Span::minutes(15);
const CLIENTS_TOLD: usize = 5;

/// From least to most pressing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Over,
    /// A few recent refusals, which nothing shows to have hurt.
    Occasional,
    /// It hurt, and nothing shows whether it still would.
    Unsettled,
    Ongoing,
}

/// One requester's refusals in one namespace.
pub struct Client<'a> {
    pub refusals: Vec<Refusal<'a>>,
    pub requester: Requester,
    pub namespace: String,
    pub first: Time,
    pub last: Time,
    pub state: State,
    pub failed_test: Option<&'a Test>,
}

/// What is needed to judge any client.
pub struct Judge<'a> {
    case: &'a Case,
    deleted_namespaces: HashSet<&'a str>,
}

impl<'a> Judge<'a> {
    pub fn new(case: &'a Case) -> Judge<'a> {
        let deletions =
            ["namespace-removed", "test-deleting-namespace"].into_iter().flat_map(|name| case.signals(name));
        let mut deleted_namespaces: HashSet<&str> = deletions.map(|signal| signal.get("namespace")).collect();
        // A name can be used again.
        deleted_namespaces.retain(|name| {
            case.object(kind::NAMESPACE, "", name).is_none_or(|namespace| namespace.deleted().is_some())
        });
        Judge { case, deleted_namespaces }
    }

    /// The most pressing first.
    pub fn clients(&self, refusals: Vec<Refusal<'a>>) -> Vec<Client<'a>> {
        let groups = group_by(refusals, |refusal| (refusal.requester.clone(), refusal.namespace.clone()));
        let clients = groups.into_iter().filter_map(|((requester, namespace), refusals)| {
            let first = refusals.iter().map(|refusal| refusal.first).min()?;
            let last = refusals.iter().map(|refusal| refusal.last).max()?;
            let failed_test = refusals.iter().find_map(|refusal| refusal.failed_test);
            let mut client = Client { refusals, requester, namespace, first, last, state: State::Over, failed_test };
            client.failed_test = failed_test.or_else(|| self.test_that_waited_for(&client));
            client.state = self.state(&client);
            Some(client)
        });
        in_order(clients.collect())
    }

    /// A test that timed out while a controller in its namespace was refused again and again.
    fn test_that_waited_for(&self, client: &Client) -> Option<&'a Test> {
        let is_retried = matches!(client.requester, Requester::Owner(_)) && client.count() >= 3;
        let test = self.case.test_in(&client.namespace).filter(|test| is_retried && test.outcome != Outcome::Passed)?;
        (self.case.read("test-failure-shows", &test.error())?.get("shows") == "timeout").then_some(test)
    }

    fn state(&self, client: &Client) -> State {
        let case = self.case;
        if client.refusals.iter().any(|refusal| refusal.is_standing) {
            return State::Ongoing;
        }
        if let Some(test) = client.failed_test {
            return if test.outcome == Outcome::Failed { State::Unsettled } else { State::Over };
        }
        // Test output without a result is a ticket's excerpt: somebody pasted it because it hurt.
        if client.requester == Requester::Log(source::TEST.to_owned()) && case.tests().is_empty() {
            return State::Unsettled;
        }
        if case.now() - client.last > RECENT || self.deleted_namespaces.contains(&*client.namespace) {
            return State::Over;
        }
        match &client.requester {
            Requester::Owner(owner) if self.is_satisfied(owner) => State::Over,
            Requester::Owner(_) => State::Ongoing,
            _ if client.refusals.iter().all(|refusal| self.was_created_after(refusal)) => State::Over,
            Requester::Reporter(_) if client.is_insistent() => State::Ongoing,
            // A built-in controller's refusals are judged by the object that it works for, if that was gathered.
            Requester::User(user)
                if user.starts_with("system:serviceaccount:kube-system:") && self.has_owners(client) =>
            {
                State::Occasional
            }
            Requester::User(user) if user.starts_with("system:") && client.is_insistent() => State::Ongoing,
            _ => State::Occasional,
        }
    }

    fn has_owners(&self, client: &Client) -> bool {
        self.case.was_listed(Kind::new("apps", "ReplicaSet"), &client.namespace)
    }

    fn was_created_after(&self, refusal: &Refusal) -> bool {
        let created = refusal.object.as_ref().and_then(|object| self.case.resolve(object)?.created());
        created.is_some_and(|created| created >= refusal.last - Span::seconds(1))
    }

    /// Whether the owner has all the pods that it wants, or is gone.
    fn is_satisfied(&self, owner: &ObjectRef) -> bool {
        let Some(object) = self.case.resolve(owner) else {
            let group = match &*owner.kind {
                "ReplicationController" => "",
                "Job" | "CronJob" => "batch",
                _ => "apps",
            };
            return self.case.was_listed(Kind::new(group, &owner.kind), owner.namespace());
        };
        let number = |object: Object, path| object.get(path).int().unwrap_or(0);
        match &*owner.kind {
            "DaemonSet" => {
                number(object, "status.currentNumberScheduled") >= number(object, "status.desiredNumberScheduled")
            }
            "Job" => number(object, "status.active") > 0 || object.is("Complete"),
            "CronJob" => object.get("status.active").items().next().is_some(),
            _ => number(object, "status.replicas") >= object.get("spec.replicas").int().unwrap_or(1),
        }
    }
}

pub fn in_order(mut clients: Vec<Client>) -> Vec<Client> {
    clients.sort_by_cached_key(|client| (Reverse(client.state), client.requester.clone(), client.first));
    clients
}

impl Client<'_> {
    pub fn count(&self) -> usize {
        self.refusals.iter().map(|refusal| refusal.count).sum()
    }

    pub fn is_insistent(&self) -> bool {
        self.count() >= INSISTENT.0 && self.last - self.first >= INSISTENT.1
    }

    pub fn object(&self) -> Option<&ObjectRef> {
        match &self.requester {
            Requester::Owner(object) | Requester::Reporter(object) => Some(object),
            _ => None,
        }
    }

    /// Completes "refused …".
    fn told(&self) -> String {
        let named = |object: &ObjectRef| match object.namespace() {
            "" => format!("{} {}", object.kind, object.name),
            namespace => format!("{} {namespace}/{}", object.kind, object.name),
        };
        let what = self.refusals.iter().find_map(|refusal| refusal.object.as_ref());
        let what = what.map_or("a request".to_owned(), |object| format!("{} {}", object.kind, object.name));
        match &self.requester {
            Requester::Owner(owner) if owner.kind == "CronJob" => format!("the Jobs of {}", named(owner)),
            Requester::Owner(owner) => format!("the pods of {}", named(owner)),
            Requester::Reporter(object) => format!("a request that {} reports", named(object)),
            Requester::Test(_) => format!("{what} of a test"),
            Requester::User(user) => format!("{what} by {user}"),
            Requester::Log(_) => what,
        }
    }
}

/// The clients of one finding, the most pressing first.
pub struct Story<'a, 'b> {
    case: &'a Case,
    pub clients: &'b [Client<'a>],
    pub state: State,
    /// The refusal to quote.
    pub example: &'b Refusal<'a>,
}

impl<'a, 'b> Story<'a, 'b> {
    pub fn new(case: &'a Case, clients: &'b [Client<'a>]) -> Option<Story<'a, 'b>> {
        let lead = clients.first()?;
        let example = lead.refusals.iter().max_by_key(|refusal| (refusal.is_standing, refusal.last))?;
        Some(Story { case, clients, state: lead.state, example })
    }

    /// Old refusals are no part of the story of a present fault.
    pub fn current(&self) -> impl Iterator<Item = &'b Client<'a>> + Clone + use<'a, 'b> {
        let is_history = self.state == State::Over;
        self.clients.iter().filter(move |client| is_history || client.state > State::Over)
    }

    pub fn refusals(&self) -> impl Iterator<Item = &'b Refusal<'a>> + Clone + use<'a, 'b> {
        self.current().flat_map(|client| &client.refusals)
    }

    /// The clients that name a victim, or else those that only witnessed one.
    fn victims(&self) -> Vec<&'b Client<'a>> {
        let is_named = |client: &&Client| !matches!(client.requester, Requester::User(_) | Requester::Log(_));
        let named = self.current().filter(is_named).collect_vec();
        if named.is_empty() { self.current().collect() } else { named }
    }

    /// Completes "refuses …".
    pub fn whom(&self) -> String {
        let (tests, others): (Vec<&Client>, Vec<&Client>) =
            self.victims().into_iter().partition(|client| matches!(client.requester, Requester::Test(_)));
        let tests = match tests.as_slice() {
            [] => None,
            [only] => Some(only.told()),
            all => Some(format!("requests of {}", count(all.len(), "test"))),
        };
        list(others.iter().map(|client| client.told()).unique().chain(tests), 3)
    }

    /// The same, short enough for a title.
    pub fn whom_briefly(&self) -> String {
        let victims = self.victims();
        let owners = victims.iter().filter(|client| matches!(client.requester, Requester::Owner(_))).collect_vec();
        let is_pod = |refusal: &Refusal| refusal.object.as_ref().is_some_and(|object| object.kind == "Pod");
        match owners.as_slice() {
            [only] => only.told(),
            [] if self.refusals().all(is_pod) => "pods".to_owned(),
            [] => "requests".to_owned(),
            many => format!("the pods of {}", count(many.len(), "workload")),
        }
    }

    pub fn tense(&self, present: &'static str, past: &'static str) -> &'static str {
        if self.state == State::Ongoing { present } else { past }
    }

    /// A finding with its status, victims and timeline.
    pub fn finding(&self, rule: &str, subject: ObjectRef, title: String) -> Finding {
        let mut finding = Finding::new(rule, subject, title, self.example.place);
        let last = self.current().map(|client| client.last).max();
        let hurt_long = |client: &Client| {
            client.object().is_some()
                && client.is_insistent()
                && client.last - client.first >= LONG
                && Maintenance::of(self.case).at(client.last).is_none()
        };
        (finding.severity, finding.status) = match self.state {
            State::Ongoing => (Severity::Warning, Status::Active),
            State::Unsettled => (Severity::Warning, Status::Unknown),
            State::Occasional => (Severity::Info, Status::Unknown),
            State::Over if self.current().any(hurt_long) => (Severity::Warning, Status::Resolved),
            State::Over => (Severity::Info, Status::Resolved),
        };
        finding.began = self.current().map(|client| client.first).min();
        finding.ended = last.filter(|_| self.state == State::Over);
        self.clients.iter().for_each(|client| self.list_victims(client, &mut finding));
        finding.steps = self.steps();
        let past = self.clients.iter().filter(|client| client.state < self.state && client.state == State::Over);
        let past = list(past.filter(|client| client.object().is_some()).map(Client::told), 3);
        if !past.is_empty() {
            finding.ruled_out.push(format!("The same refusal of {past} is over."));
        }
        finding
    }

    fn list_victims(&self, client: &Client, finding: &mut Finding) {
        finding.affected.extend(client.refusals.iter().filter_map(|refusal| refusal.object.clone()));
        finding.affected.extend(client.object().cloned());
        finding.affected.extend(client.object().and_then(|object| Some(self.case.resolve(object)?.workload())));
        finding.touches.extend(client.failed_test.map(Test::reference));
        if !client.namespace.is_empty() && client.state == self.state {
            finding.touches.push(ObjectRef::global("Namespace", &client.namespace));
        }
    }

    /// One step for each client, which cites each source that shows it.
    fn steps(&self) -> Vec<Step> {
        let step = |client: &Client| {
            let by_source = group_by(&client.refusals, |refusal| refusal.source);
            let counted = |refusals: &[&Refusal]| refusals.iter().map(|refusal| refusal.count).sum::<usize>();
            // Sources repeat each other, and the controller manager logs each refusal twice, so Events count best.
            let (source, fullest) =
                by_source.iter().max_by_key(|(source, refusals)| (**source == source::EVENTS, counted(refusals)))?;
            let text = match client.failed_test.filter(|_| client.object().is_none()) {
                Some(test) => format!("Refused {}: {}", client.told(), shorten(&test.name, 100)),
                None => format!("Refused {}", client.told()),
            };
            let step = Step::new("request-refused", source, client.first, text, fullest.first()?.place);
            let step =
                Step { count: counted(fullest), until: Some(client.last).filter(|last| *last > client.first), ..step };
            Some(
                by_source
                    .values()
                    .filter_map(|refusals| refusals.last())
                    .fold(step, |step, last| step.citing(last.place)),
            )
        };
        let is_named = |client: &&Client| !matches!(client.requester, Requester::User(_) | Requester::Log(_));
        let (named, witnesses): (Vec<&Client>, Vec<&Client>) = self.current().partition(is_named);
        let mut steps = named.into_iter().take(CLIENTS_TOLD).filter_map(step).collect_vec();
        match steps.first_mut() {
            // Audit records and the API server's lines are the same requests again.
            Some(first) => first
                .evidence
                .extend(witnesses.iter().take(2).filter_map(|client| Some(client.refusals.first()?.place))),
            None => steps.extend(witnesses.into_iter().take(CLIENTS_TOLD).filter_map(step)),
        }
        steps
    }

    /// The sentence that says how things stand.
    pub fn outlook(&self) -> String {
        let failed =
            self.current().filter_map(|client| client.failed_test).filter(|test| test.outcome == Outcome::Failed);
        let failed = failed.unique_by(|test| &test.name).count();
        let last = self.current().map(|client| client.last).max().unwrap_or(self.case.now());
        let age = self.case.now() - last;
        match self.state {
            State::Ongoing if failed > 0 => {
                format!("It still held at the gather, and failed {}.", count(failed, "test"))
            }
            State::Ongoing => "It still held at the gather.".to_owned(),
            State::Unsettled if failed > 0 => {
                format!("That failed {}, and nothing shows that it has changed since.", count(failed, "test"))
            }
            State::Unsettled => "Nothing shows that it has changed since.".to_owned(),
            State::Occasional => "Nothing shows that a workload is held up by it.".to_owned(),
            State::Over => format!("It is over: the last refusal was {age} before the gather."),
        }
    }
}

/// The end of a refusal's text, without what the logger or Go put behind it.
pub fn quoted(text: &str, most: usize) -> String {
    let ends = ["\", Reason:", "\" logger=", "\" controller=", "\" pod=", "\n"];
    let end = ends.iter().filter_map(|end| text.find(end)).min().unwrap_or(text.len());
    let text = text[..end].replace("\\\"", "\"");
    let text = text.strip_suffix('"').filter(|_| text.matches('"').count() % 2 == 1).unwrap_or(&text);
    shorten(text.trim().trim_end_matches('.'), most).into_owned()
}
