use super::client::{self, Client, Judge, State};
use super::refusal::{self, Refusal, Sort};
use super::startup::Startup;
use super::story::Story;
use super::{plugin, quota, rbac};
use crate::cluster::webhook::Webhooks;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "admission-denied",
    summary: "An admission plugin refuses requests.",
    explanation: "\
A refusal rarely names its plugin, and the API server does not log it. This rule tells the plugin from the text, \
wherever that stands: a failed test, any client's log, an Event, a condition or an audit record. There is one finding \
for each plugin and reason. It names the field, quota, policy or webhook, lists what was refused and its owner, and says \
whether the API server's start-up lines show the plugin enabled.

It is a warning if a test failed on it, if a condition still states it, if a controller that lacks pods was refused in \
the last 20 minutes and has not fallen silent, or if another program was refused 5 times over a minute in that time. A few refusals of a person \
are a policy doing its job, and are information. So are refusals that are over, unless they went on for 15 minutes \
and ended outside an install or update.

It ignores warnings (`would violate PodSecurity`, `failing open`), refusals in a terminating namespace, and those that a \
passing test provoked. Refusals by RBAC are `access-denied`, and a webhook that cannot be called is \
`webhook-unreachable`.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Reasons { tables: &["admission-refused"], ..quota::Why::ALL },
    check,
};

/// These plugins decide by the requester's permissions, or may.
const ASK_RBAC: [&str; 4] =
    ["SecurityContextConstraint", "PodSecurityPolicy", "OwnerReferencesPermissionEnforcement", plugin::UNKNOWN];

fn check(case: &Case) -> Vec<Finding> {
    let refusals = refusal::all(case, Sort::Admission);
    if refusals.is_empty() {
        return Vec::new();
    }
    let (judge, startup, webhooks) = (Judge::new(case), Startup::of(case), Webhooks::new(case));
    let reason = |refusal: &Refusal| {
        let is_mutating = refusal.get("plugin").ends_with("Webhook")
            && webhooks.named(refusal.get("policy")).is_some_and(|webhook| webhook.is_mutating());
        let plugin = if is_mutating { "MutatingAdmissionWebhook" } else { refusal.get("plugin") };
        (plugin.to_owned(), refusal.get("reason").to_owned(), plugin::offenders(refusal).join(" "))
    };
    let judged = group_by(refusals, reason).into_iter().map(|(reason, refusals)| {
        let mut clients = judge.clients(refusals);
        clients.iter_mut().filter(|client| is_supplied(case, client)).for_each(|client| client.state = State::Over);
        (reason, clients)
    });
    // An install leaves a trail of brief refusals that differ only in a name. They are one piece of history.
    let folded = group_by(judged, |((plugin, reason, offender), clients)| {
        let is_trail = clients.iter().all(|client| client.state == State::Over && client.failed_test.is_none());
        (plugin.clone(), reason.clone(), if is_trail { None } else { Some(offender.clone()) })
    });
    let findings = folded.into_iter().filter_map(|((plugin, reason, offender), groups)| {
        let clients: Vec<Client> = client::in_order(groups.into_iter().flat_map(|(_, clients)| clients).collect());
        let mut finding = finding(case, &plugin, &Story::new(case, &clients)?, &startup);
        finding.episode = format!("{reason} {}", offender.unwrap_or_default());
        Some(finding)
    });
    findings.collect()
}

/// Whether the object for want of which it was refused exists by now. Manifests often create it just after the workload.
fn is_supplied(case: &Case, client: &Client) -> bool {
    let lacking =
        client.refusals.last().filter(|it| it.get("word").starts_with("missing-") && it.failed_test.is_none());
    lacking.is_some_and(|refusal| plugin::culprits(case, refusal).iter().any(|it| case.resolve(it).is_some()))
}

fn finding(case: &Case, plugin: &str, story: &Story, startup: &Startup) -> Finding {
    let (example, subject) = (story.example, ObjectRef::global("AdmissionPlugin", plugin));
    let of_each_client = || story.current().filter_map(|client| client.refusals.first());
    let offenders = list(of_each_client().flat_map(plugin::offenders).filter(|name| !name.is_empty()).unique(), 4);
    let mut meaning = plugin::meaning(example, &offenders, plugin::culprits(case, example).first());
    let is_known = plugin != plugin::UNKNOWN;
    let refuses = story.tense("refuses", "refused");
    let who = if is_known { plugin } else { "Admission" };
    let title = format!("{who} {refuses} {}: {}", story.whom_briefly(), meaning.headline);
    let mut finding = story.finding(RULE.name, Need::Admitted, subject.clone(), title);
    finding.because(reason(example).told(format!("{who}: {}", example.get("reason"))));
    finding.culprits = of_each_client().flat_map(|refusal| plugin::culprits(case, refusal)).collect();
    // A log that does not give the namespace still means the same quota.
    if finding.culprits.iter().any(|culprit| culprit.namespace.is_some()) {
        finding.culprits.retain(|culprit| culprit.namespace.is_some());
    }
    finding.breaks(Need::Admitted, finding.culprits.clone().into_iter().filter(|it| it.kind != "Namespace"));
    finding.root = finding.culprits.first().cloned();
    finding.culprits.push(subject);
    // A catalog is served by the one pod that was refused.
    let catalogs = story.current().filter_map(Client::object).filter(|object| object.kind == refusal::CATALOG.name);
    finding.breaks(Need::Serves, catalogs.cloned());

    let who = if is_known { format!("The admission plugin {plugin}") } else { "An admission plugin".to_owned() };
    finding.say(format!("{who} {refuses} {}.", story.whom()));
    finding.say(meaning.explanation);
    let quota = finding.root.as_ref().filter(|_| example.get("word") == "quota-exceeded");
    let largest = quota.and_then(|quota| quota::largest_user(case, quota.namespace(), example.get("field")));
    largest.into_iter().for_each(|told| finding.say(told));
    match startup.says(plugin) {
        _ if !is_known => finding.confidence = Confidence::Likely,
        Some(enabled) => {
            let (at, place, text) = enabled.line;
            finding.say(enabled.sentence);
            finding.anchor = finding.began;
            // A later start is evidence, but no part of what led to the refusal.
            if finding.began.is_some_and(|began| at <= began) {
                finding.steps.push(Step::new("plugins-loaded", source::API_SERVER, at, text, place));
            }
            finding.evidence.push(place);
        }
        None => finding.lacks(
            "No log has the API server's start-up lines, which list the enabled plugins; the plugin is told from the refusal's text.",
        ),
    }
    finding.say(story.outlook());

    // A denial that quotes one of these errors is a check that could not be made, and no verdict of a policy.
    let lacking = Sort::Access.read(case, &example.get("detail").replace("\\\"", "\""));
    if let Some(lacking) = &lacking {
        let (account, who) = rbac::identify(lacking.get("user"));
        finding.needed(Need::Allowed, account, example.until);
        meaning.fix = format!("{who} lacks the permission that the answer names: restore its role or binding.");
        meaning.unsafe_fix = "Do not grant cluster-admin. Do not switch the check off.";
    } else if plugin.ends_with("Webhook") && example.get("detail").contains("x509: certificate ") {
        finding.needed(Need::Trusted, ObjectRef::component(example.get("policy")), example.until);
        meaning.fix =
            "Find which certificate the webhook rejects, and renew it or have the webhook trust its issuer.".to_owned();
        meaning.unsafe_fix = "Do not turn verification off. Do not delete the webhook's configuration.";
    }
    if lacking.is_none() && !ASK_RBAC.contains(&plugin) {
        finding
            .rule_out("RBAC: the request was authorised before admission saw it, so more permissions will not help.");
    }
    if example.get("detail").contains("not usable by user or serviceaccount") && !offenders.is_empty() {
        finding.rule_out(
            "The \"not usable by user or serviceaccount\" clauses only list the constraints that were never granted.",
        );
    }
    if example.get("word") == "uid-range" {
        finding.needed(Need::Serves, ObjectRef::component(source::CONTROLLER_MANAGER), example.until);
    }
    if story.is_about_pods() {
        finding.rule_out("The scheduler and the nodes: a refused pod is never created, so they never saw it.");
    }
    if example.get("word") == "quota-not-computed" {
        // The quota controller watches every type as the collector does, and stalls on the same ones.
        finding.needed(Need::Reconciled, ObjectRef::component(source::CONTROLLER_MANAGER), None);
    }
    let victim = story.current().find_map(Client::object);
    if story.state > State::Over {
        finding.advise(meaning.fix);
    }
    finding.next_steps.extend(victim.map(|victim| format!("See every refusal: {}", command("timeline", victim))));
    if story.state > State::Over {
        finding.advise(meaning.unsafe_fix.to_owned());
    }
    finding
}

/// A quota that is used up goes by the first resource that it lacks.
fn reason(refusal: &Refusal) -> Reason {
    let quota = quota::Why::of(refusal.get("field")).filter(|_| refusal.get("word") == "quota-exceeded");
    quota.map_or_else(|| Reason::new(refusal.get("word"), ""), Reason::from)
}
