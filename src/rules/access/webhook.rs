use super::client::{self, Client, Judge, RECENT, State};
use super::refusal::{self, Refusal, Requester, Sort};
use super::story::Story;
use crate::cluster::webhook::{Webhook, Webhooks};
use crate::rules::common::backend::{self, Why};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "webhook-unreachable",
    summary: "The API server cannot call an admission webhook, so requests that it matches fail.",
    explanation: "\
Joins `failed calling webhook` in any log, Event, condition, audit record or failed test, and the KubeAPIServer \
operator's webhook conditions, to the webhook's configuration, its Service and the pods behind that. The innermost \
error gives the cause. A fault of those pods, or of the webhook's certificate, is linked as the root.

It is a warning on the same terms as `admission-denied`, and also if the API server's calls failed 5 times over a minute \
in the last 20. It is critical while it holds up workloads in three namespaces, or lease updates. A webhook that fails \
open refuses nothing: it is information, and only if it failed 5 times over a minute, unless its timeouts delay the renewal of leases. Failures that a passing test \
provoked are ignored.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

const WIDESPREAD: usize = 3;
/// A leader gives a call to renew its lease no longer than this.
const LEASE_CALL_SECONDS: i64 = 5;

fn check(case: &Case) -> Vec<Finding> {
    let mut refusals = refusal::all(case, Sort::Webhook);
    refusals.extend(operator_conditions(case));
    if refusals.is_empty() {
        return Vec::new();
    }
    let (judge, webhooks) = (Judge::new(case), Webhooks::new(case));
    let findings =
        group_by(refusals, |refusal| refusal.get("webhook").to_owned()).into_iter().filter_map(|(name, all)| {
            let configured = webhooks.named(&name);
            let went_through = |refusal: &Refusal| match refusal.get("failing") {
                "as configured" => configured.is_some_and(Webhook::fails_open),
                failing => failing == "open",
            };
            let (open, closed): (Vec<_>, Vec<_>) = all.into_iter().partition(went_through);
            let fails_open = closed.is_empty();
            let mut clients = judge.clients(if fails_open { open } else { closed });
            if fails_open {
                clients.retain(|client| client.is_insistent() || client.state == State::Ongoing);
            }
            let outage = Outage { case, name: &name, configured, fails_open };
            let is_defused = webhooks.is_removed(&name) || (!fails_open && configured.is_some_and(Webhook::fails_open));
            clients.iter_mut().for_each(|client| client.state = outage.state(client, is_defused));
            Some(outage.finding(&Story::new(case, &client::in_order(clients))?))
        });
    findings.collect()
}

/// The operator dials every webhook's Service, and lists those that fail as `name: error`, one a line.
fn operator_conditions(case: &Case) -> Vec<Refusal<'_>> {
    let Some(operator) = case.object(Kind::new("operator.openshift.io", "KubeAPIServer"), "", "cluster") else {
        return Vec::new();
    };
    let is_failing =
        |condition: &Condition| condition.is_true() && condition.name.contains("AdmissionWebhookConfiguration");
    let failures = operator.conditions().filter(is_failing).flat_map(|condition| {
        let lines = condition.message.lines().filter_map(|line| line.split_once(": "));
        lines.filter(|(name, _)| !name.contains(' ')).map(move |(name, error)| {
            let mut fields = FieldList::default();
            [("webhook", name), ("error", error), ("failing", "as configured")]
                .iter()
                .for_each(|(field, value)| fields.add(field, value));
            Refusal::stated(fields, condition, Requester::Log(source::OBJECTS.to_owned()), case.now())
        })
    });
    failures.collect()
}

struct Outage<'a> {
    case: &'a Case,
    name: &'a str,
    configured: Option<Webhook<'a>>,
    fails_open: bool,
}

impl Outage<'_> {
    /// Unlike a denial, a failed call is a fault whoever made the request.
    fn state(&self, client: &Client, is_defused: bool) -> State {
        let is_recent = self.case.now() - client.last <= RECENT;

        match client.state {
            State::Unsettled => State::Unsettled,
            _ if is_defused => State::Over,
            State::Occasional
                if client.is_witness() && is_recent && client.is_insistent() && !self.has_recovered(client) =>
            {
                State::Ongoing
            }
            state => state,
        }
    }

    /// Whether a pod behind it became ready after the last failure.
    fn has_recovered(&self, client: &Client) -> bool {
        let service = client.refusals.last().and_then(|refusal| self.service(refusal));
        let Some(pods) = service.and_then(|service| Service::new(self.case, service).pods) else { return false };
        let ready_since = |pod: &Object| pod.when_true("Ready")?.since;
        pods.iter().filter_map(ready_since).any(|since| since >= client.last - Span::seconds(10))
    }

    fn service(&self, refusal: &Refusal) -> Option<ObjectRef> {
        self.configured.and_then(Webhook::service).or_else(|| service::named_in(self.case, refusal.get("error")))
    }

    fn finding(&self, story: &Story) -> Finding {
        // The latest error may only say that the client gave up.
        let latest_first = story.refusals().sorted_by_key(|refusal| Reverse((refusal.is_state(), refusal.until)));
        let mut known = latest_first.filter_map(|refusal| Some((refusal, Some(Why::in_error(refusal.get("error"))?))));
        let (example, fault) = known.next().unwrap_or((story.example, None));
        let (name, error) = (self.name, without_trailer(example.get("error"), 240));
        let why = Why::or(fault, "its answer is not usable");
        let cannot = story.tense("cannot", "could not");
        let title = match self.fails_open {
            true => format!("Webhook {name} {} skipped because {why}", story.tense("is", "was")),
            false => format!("Webhook {name} {cannot} be called: {why}"),
        };
        let subject = ObjectRef::webhook(name);
        let mut finding = story.finding(RULE.name, Need::Admitted, subject.clone(), title);
        finding.because(why);
        finding.say(format!("The API server {cannot} call admission webhook {name}: \"{error}\"."));
        if self.fails_open {
            finding.severity = Severity::Info;
            finding.steps.iter_mut().for_each(|step| {
                (step.kind, step.text) =
                    ("webhook-skipped".to_owned(), "The call failed, and the request went through".to_owned());
            });
            finding.say("It fails open, so no request was refused, but none was checked or changed by it either.");
            if fault == Some(Why::Timeout) {
                self.weigh_delay(story, &mut finding);
            }
        } else {
            let refuses = story.tense("refuses", "refused");
            finding.say(format!("It fails closed, so the API server {refuses} {}.", story.whom()));
            finding.say(story.outlook());
            finding.rule_out("The webhook's policy and the requests' content: the webhook gave no verdict on them.");
            finding.breaks(Need::Serves, [subject.clone()]);
            self.weigh(story, &mut finding);
        }
        let service = self.service(example);
        let is_certificate =
            matches!(fault, Some(Why::CertificateExpired | Why::CertificateUntrusted | Why::Certificate));
        if is_certificate {
            [subject].into_iter().chain(service.clone()).for_each(|object| finding.needed(Need::Trusted, object, None));
            finding.advise(
                "Renew the webhook's serving certificate, or put its issuer into the configuration's caBundle.",
            );
        }
        match &service {
            Some(service) => self.follow(service, is_certificate, story, &mut finding),
            None => finding.advise("The webhook is a URL, not a Service: check its server, and the way to it from the control-plane nodes."),
        }
        finding.root.get_or_insert(finding.subject.clone());
        self.cite_configuration(&mut finding);
        finding
    }

    /// Each write waits out the webhook's timeout before it goes through, and a leader gives up on its lease sooner.
    fn weigh_delay(&self, story: &Story, finding: &mut Finding) {
        let locks = [("coordination.k8s.io", "leases"), ("", "configmaps")];
        let delays_locks = |webhook: &Webhook| {
            let takes_locks = locks.iter().any(|(group, resource)| webhook.intercepts("UPDATE", group, resource));
            takes_locks && webhook.is_cluster_wide()
        };
        let timeout = self.configured.filter(delays_locks).map(|it| it.entry.key("timeoutSeconds").int().unwrap_or(10));
        if let Some(seconds) = timeout.filter(|seconds| *seconds >= LEASE_CALL_SECONDS && story.state > State::Over) {
            finding.severity = Severity::Warning;
            finding.say(format!(
                "But each write waits up to {seconds}s for it, which is too long to renew a leader's lease."
            ));
            finding.breaks(Need::Speed, [ObjectRef::component(source::API_SERVER)]);
        }
    }

    fn weigh(&self, story: &Story, finding: &mut Finding) {
        let held_up = story.current().filter(|client| client.state == State::Ongoing && client.object().is_some());
        let is_lease = |refusal: &Refusal| {
            refusal.object.as_ref().is_some_and(|object| matches!(&*object.kind, "Lease" | "leases"))
                || refusal.get("context").contains("Failed to update lock")
        };
        let blocks_leases = story.refusals().any(is_lease);
        if blocks_leases {
            finding
                .touches
                .extend(["control-plane", source::CONTROLLER_MANAGER, source::SCHEDULER].map(ObjectRef::component));
        }
        let is_widespread = held_up.unique_by(|client| &client.namespace).count() >= WIDESPREAD;
        if story.state == State::Ongoing && (blocks_leases || is_widespread) {
            finding.severity = Severity::Critical;
        }
    }

    /// From the Service to the pods, and to the findings about them.
    fn follow(&self, service: &ObjectRef, is_certificate: bool, story: &Story, finding: &mut Finding) {
        let (backend, namespace) = (Service::new(self.case, service.clone()), service.namespace());
        finding.touches.push(service.clone());
        if story.state > State::Over && !is_certificate {
            backend::explain(&backend, finding);
            backend::accuse(&backend, finding, story.example.until);
            finding.accuse(backend.pods.iter().flatten().filter(|pod| !pod.is("Ready")).map(|pod| pod.reference()));
        }
        let is_own = |client: &Client| matches!(client.requester, Requester::Owner(_)) && client.namespace == namespace;
        if story.current().any(|client| client.state == State::Ongoing && is_own(client)) {
            finding.next_steps.insert(0, format!("It refuses pods in its own namespace, so it cannot recover by itself: exempt {namespace} in its namespaceSelector."));
        }
        if finding.next_steps.is_empty() {
            finding.advise(format!("Restore what is behind the Service: {}", command("describe", service)));
        }
    }

    fn cite_configuration(&self, finding: &mut Finding) {
        match self.configured {
            Some(webhook) => {
                let configuration = webhook.configuration;
                let place = configuration.place_of(webhook.entry.key("name"));
                let scope = if webhook.is_cluster_wide() { "in every namespace" } else { "where its selectors match" };
                let text = format!("Webhook configured for {} {scope}", list(webhook.resources().iter().unique(), 4));
                let created = configuration.created().filter(|created| Some(*created) <= finding.began);
                finding.tell_stated("webhook-configured", created, text, place);
                finding.anchor = finding.began;
                finding.evidence.push(place);
                finding.culprits.push(configuration.reference());
                if !self.is_openshifts_own() {
                    let look = command("describe", &configuration.reference());
                    finding.advise(format!(
                        "If the product is gone for good, save its configuration and then remove it: {look}"
                    ));
                }
            }
            None => finding.lacks("Its configuration is not in the archive, so what else it matches is not known."),
        }
        finding.advise(match self.is_openshifts_own() {
            true => "Do not remove this webhook: it is part of OpenShift, and its operator puts it back.",
            false => "Do not delete other webhooks. Do not leave a security policy failing open.",
        });
    }

    /// Add-ons use OpenShift's names too, but OLM installs them.
    fn is_openshifts_own(&self) -> bool {
        let is_add_on = self.configured.is_some_and(|webhook| webhook.configuration.label("olm.owner").exists());
        let service = self.configured.and_then(Webhook::service);
        let is_in_platform = service
            .is_some_and(|it| it.namespace().starts_with("openshift-") && it.namespace() != "openshift-operators");
        !is_add_on && (self.name.ends_with(".openshift.io") || is_in_platform)
    }
}
