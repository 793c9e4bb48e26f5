//! What the three rules about refusals tell in the same way: status, victims and timeline.

use super::client::{Client, State};
use super::refusal::{Refusal, Requester};
use crate::rules::prelude::*;

const LONG: Span = Span::minutes(15);
const CLIENTS_TOLD: usize = 5;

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
        let example = lead.refusals.iter().max_by_key(|refusal| (refusal.is_state(), refusal.until))?;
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
        let named = self.current().filter(|client| !client.is_witness()).collect_vec();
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
        match owners.as_slice() {
            [only] => only.told(),
            [] if self.is_about_pods() => "pods".to_owned(),
            [] => "requests".to_owned(),
            many => format!("the pods of {}", count(many.len(), "workload")),
        }
    }

    /// Whether what was refused is pods.
    pub fn is_about_pods(&self) -> bool {
        let is_pod = |refusal: &Refusal| refusal.object.as_ref().is_some_and(|object| object.kind == "Pod");
        let owns_pods =
            |client: &&Client| matches!(&client.requester, Requester::Owner(owner) if owner.kind != "CronJob");
        self.victims().iter().any(owns_pods) || self.refusals().all(is_pod)
    }

    pub fn tense(&self, present: &'static str, past: &'static str) -> &'static str {
        if self.state == State::Ongoing { present } else { past }
    }

    /// A finding with its status, victims and timeline.
    pub fn finding(&self, rule: &str, need: Need, subject: ObjectRef, title: String) -> Finding {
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
        let tests = self.clients.iter().filter_map(|client| client.failed_test).map(Test::reference);
        finding.breaks(need, finding.affected.clone().into_iter().chain(tests).chain([finding.subject.clone()]));
        finding.steps = self.steps();
        let past = self.clients.iter().filter(|client| client.state < self.state && client.state == State::Over);
        let past = list(past.filter(|client| client.object().is_some()).map(Client::told), 3);
        if !past.is_empty() {
            finding.rule_out(format!("The same refusal of {past} is over."));
        }
        finding
    }

    fn list_victims(&self, client: &Client, finding: &mut Finding) {
        finding.affected.extend(client.refusals.iter().filter_map(|refusal| refusal.object.clone()));
        finding.affected.extend(client.object().cloned());
        finding.affected.extend(client.object().and_then(|object| Some(self.case.resolve(object)?.workload())));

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

        let (witnesses, named): (Vec<&Client>, Vec<&Client>) = self.current().partition(|client| client.is_witness());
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
