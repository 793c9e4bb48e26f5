//! Whom refusals hit, and whether they still do.

use super::refusal::{Refusal, Requester};
use crate::rules::prelude::*;

/// A controller retries at least every 1000 seconds, and a gather takes some minutes.
pub const RECENT: Span = Span::minutes(20);
/// Events and logs may have been collected this long before the gather's end.
const GATHERING: Span = Span::minutes(10);
const RETRY_SLACK: Span = Span::minutes(1);
/// Fewer or briefer refusals of a client that is no controller are a policy doing its job.
const INSISTENT: (usize, Span) = (5, Span::minutes(1));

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
            let first = refusals.iter().map(|refusal| refusal.at).min()?;
            let last = refusals.iter().map(|refusal| refusal.until).max()?;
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
        if client.refusals.iter().any(|refusal| refusal.is_state()) {
            return State::Ongoing;
        }
        if let Some(test) = client.failed_test {
            return if test.outcome == Outcome::Failed { State::Unsettled } else { State::Over };
        }
        // Test output without a result is a ticket's excerpt: somebody pasted it because it hurt.
        if client.requester == Requester::Log(source::TEST.to_owned()) && case.tests().is_empty() {
            return State::Unsettled;
        }
        let is_answered = || matches!(&client.requester, Requester::Owner(owner) if self.is_satisfied(owner, client));
        match client.watch(case).judge(client.last, RECENT) {
            _ if self.deleted_namespaces.contains(&*client.namespace) => return State::Over,
            Status::Resolved => return State::Over,
            Status::Unknown if !is_answered() && client.is_insistent() => return State::Unsettled,
            _ if case.now() - client.last > RECENT => return State::Over,
            _ => {}
        }
        match &client.requester {
            Requester::Owner(owner) if self.is_satisfied(owner, client) => State::Over,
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
        created.is_some_and(|created| created >= refusal.until - Span::seconds(1))
    }

    /// A controller doubles its pause after each refusal, so a longer silence means that it is no longer refused.
    fn has_stopped_retrying(&self, client: &Client) -> bool {
        let next_retry = client.last + (client.last - client.first) + (client.last - client.first) + RETRY_SLACK;
        let is_logged = client.refusals.iter().any(|refusal| refusal.source == source::CONTROLLER_MANAGER);
        let watched_until = if is_logged {
            Watch::of(self.case, &[source::CONTROLLER_MANAGER]).end
        } else {
            self.case.now() - GATHERING
        };
        watched_until > next_retry
    }

    /// Whether the owner has all the pods that it wants, or is gone.
    fn is_satisfied(&self, owner: &ObjectRef, client: &Client) -> bool {
        let Some(object) = self.case.resolve(owner) else {
            let group = match &*owner.kind {
                "ReplicationController" => "",
                "Job" | "CronJob" => "batch",
                _ => "apps",
            };
            let is_success = |event: &Event| &*event.reason == "SuccessfulCreate" && event.last > Some(client.last);
            return self.case.was_listed(Kind::new(group, &owner.kind), owner.namespace())
                || self.case.events_about(owner).iter().any(is_success)
                || self.has_stopped_retrying(client);
        };
        let number = |object: Object, path| object.get(path).int().unwrap_or(0);
        match &*owner.kind {
            "DaemonSet" => {
                number(object, "status.currentNumberScheduled") >= number(object, "status.desiredNumberScheduled")
            }
            "Job" => number(object, "status.active") > 0 || object.is("Complete") || object.is("Failed"),
            "CronJob" => object.get("status.lastScheduleTime").time() >= Some(client.last - RETRY_SLACK),
            _ => number(object, "status.replicas") >= object.get("spec.replicas").int().unwrap_or(1),
        }
    }
}

pub fn in_order(mut clients: Vec<Client>) -> Vec<Client> {
    clients.sort_by_cached_key(|client| (Reverse(client.state), client.requester.clone(), client.first));
    clients
}

impl Client<'_> {
    /// By the witness of its latest refusal.
    pub fn watch(&self, case: &Case) -> Watch {
        Watch::of(case, self.refusals.iter().max_by_key(|refusal| refusal.until).map(|last| last.source).as_slice())
    }

    pub fn count(&self) -> usize {
        self.refusals.iter().map(|refusal| refusal.count).sum()
    }

    pub fn is_insistent(&self) -> bool {
        self.count() >= INSISTENT.0 && self.last - self.first >= INSISTENT.1
    }

    /// Whether it shows only that somebody was refused, and not what that held up.
    pub fn is_witness(&self) -> bool {
        matches!(self.requester, Requester::User(_) | Requester::Log(_))
    }

    pub fn object(&self) -> Option<&ObjectRef> {
        match &self.requester {
            Requester::Owner(object) | Requester::Reporter(object) => Some(object),
            _ => None,
        }
    }

    /// Completes "refused …".
    pub fn told(&self) -> String {
        let what = self.refusals.iter().find_map(|refusal| refusal.object.as_ref());
        let what = what.map_or("a request".to_owned(), |object| format!("{} {}", object.kind, object.name));
        match &self.requester {
            Requester::Owner(owner) if owner.kind == "CronJob" => format!("the Jobs of {}", owner.told()),
            Requester::Owner(owner) => format!("the pods of {}", owner.told()),
            Requester::Reporter(object) => format!("requests of {}", object.told()),
            Requester::Test(_) => format!("{what} of a test"),
            Requester::User(user) => format!("{what} by {user}"),
            Requester::Log(_) => what,
        }
    }
}
