use super::client::{self, Client, Judge, RECENT, State};
use super::refusal::{self, Refusal, Requester, Sort};
use super::story::Story;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "access-denied",
    summary: "RBAC refuses a test or a workload a permission that it needs.",
    explanation: "\
Reads `User … cannot …` in any log, Event, condition or failed test, and audit records whose decision is `forbid`. There \
is one finding for each user, with the permissions that it lacks.

Every boot and rollout logs such errors until the API server's caches have filled, and many programs probe for rights \
that they can do without. So it fires only if a test failed on the refusal, if a condition still states it, if the log \
of a pod that is not ready ends on it, or if a program was refused 10 times over 5 minutes without a pause and until its \
log ends. That is only information where the audit log alone shows it, or where the program is a platform pod that is \
ready. Nodes and anonymous clients are left to the rules about nodes and certificates.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { NoBinding: "RBAC grants no such permission" }

const GRANTS: [&str; 4] = ["RoleBinding", "Role", "ClusterRoleBinding", "ClusterRole"];
const PERSISTENT: (usize, Span) = (10, Span::minutes(5));
/// An informer retries at least every minute.
const PAUSE: Span = Span::minutes(3);
/// A program that cannot go on without the permission exits at once, or when its caches time out.
const LAST_WORDS: Span = Span::seconds(30);

fn check(case: &Case) -> Vec<Finding> {
    let is_node = |user: &str| user == "system:anonymous" || user.starts_with("system:node:");
    let mut refusals = refusal::all(case, Sort::Access);
    let failed_a_test = |refusal: &Refusal| refusal.failed_test.is_some_and(|test| test.outcome == Outcome::Failed);
    refusals.retain(|refusal| failed_a_test(refusal) || !is_node(refusal.get("user")));
    let judge = Judge::new(case);
    let findings =
        group_by(refusals, |refusal| refusal.get("user").to_owned()).into_iter().filter_map(|(user, all)| {
            let mut clients = judge.clients(all);
            clients.iter_mut().for_each(|client| client.state = state(case, client));
            clients.retain(|client| client.state > State::Over || client.failed_test.is_some());
            Some(finding(case, &user, &Story::new(case, &client::in_order(clients))?))
        });
    findings.collect()
}

fn state(case: &Case, client: &Client) -> State {
    if client.state == State::Unsettled || client.refusals.iter().any(|refusal| refusal.is_state()) {
        return client.state;
    }
    let Some(last) = client.refusals.iter().max_by_key(|refusal| refusal.until) else { return State::Over };
    let silence = case.log_end(last.place.file).unwrap_or(case.now()) - last.until;
    let pod = client.object().filter(|object| object.kind == "Pod").and_then(|pod| case.resolve(pod));
    let is_failing = || pod.is_some_and(|pod| pod.is_unready() && pod.phase() == "Running");
    match client.requester {
        _ if case.now() - last.until > RECENT || silence > PAUSE => State::Over,
        Requester::Owner(_) => client.state,
        _ if silence <= LAST_WORDS && is_failing() => State::Ongoing,
        _ if !is_persistent(&client.refusals) => State::Over,
        Requester::User(_) => State::Occasional,
        // Healthy clusters have platform pods that ask for ever for something that they do not need.
        _ if pod.is_some_and(|pod| pod.is("Ready") && pod.namespace().starts_with("openshift-")) => State::Occasional,
        _ => State::Ongoing,
    }
}

/// Whether the latest run of refusals is long. One that stands for many bridges the gap before it.
fn is_persistent(refusals: &[Refusal]) -> bool {
    let run = refusals
        .chunk_by(|earlier, later| later.count > 1 || later.at - earlier.until <= PAUSE)
        .last()
        .unwrap_or_default();
    let span = run.first().zip(run.iter().map(|refusal| refusal.until).max()).map(|(first, last)| last - first.at);
    run.iter().map(|refusal| refusal.count).sum::<usize>() >= PERSISTENT.0 && span >= Some(PERSISTENT.1)
}

/// `secrets`, `routes.route.openshift.io` or `/metrics`.
fn target(refusal: &Refusal) -> String {
    match (refusal.get("resource"), refusal.get("group")) {
        ("", _) => refusal.get("path").to_owned(),
        (resource, "") => resource.to_owned(),
        (resource, group) => resource
            .split_once('/')
            .map_or(format!("{resource}.{group}"), |(resource, part)| format!("{resource}.{group}/{part}")),
    }
}

fn permission(refusal: &Refusal) -> String {
    let scope = match refusal.get("namespace") {
        "" if refusal.get("resource").is_empty() => String::new(),
        "" => " cluster-wide".to_owned(),
        namespace => format!(" in {namespace}"),
    };
    format!("{} {}{scope}", refusal.get("verb"), target(refusal))
}

/// The subject of a user's finding, and how a sentence begins with it.
pub fn identify(user: &str) -> (ObjectRef, String) {
    let account = user.strip_prefix("system:serviceaccount:").and_then(|account| account.split_once(':'));
    match account {
        Some((namespace, name)) => {
            (ObjectRef::new("ServiceAccount", namespace, name), format!("Service account {namespace}/{name}"))
        }
        None => (ObjectRef::global("User", user), format!("User {user}")),
    }
}

/// The role or binding that somebody deleted or changed just before the refusals began.
fn withdrawn<'a>(case: &'a Case, namespace: &str, began: Time) -> Option<(ObjectRef, Signal<'a>)> {
    let changed = |record: Signal<'a>| {
        let kind = GRANTS.into_iter().find(|kind| plural(&kind.to_lowercase()) == record.get("resource"))?;
        let object = ObjectRef::new(kind, record.get("namespace"), record.get("name"));
        let is_lasting = match record.get("verb") {
            "delete" => case.resolve(&object).is_none(),
            verb => matches!(verb, "patch" | "update") && !record.get("user").starts_with("system:"),
        };
        let is_near = ["", namespace].contains(&object.namespace()) && record.get("code") == "200";
        (is_lasting && is_near).then_some((object, record))
    };
    let before = case.signals(AUDIT).into_iter().filter(|record| (began - RECENT..=began).contains(&record.at));
    before.filter_map(changed).max_by_key(|(object, record)| (object.namespace.is_some(), record.at))
}

/// A binding in the namespace that is for the account's namesake elsewhere, as after copying manifests, and that subject.
fn misbound<'a>(case: &'a Case, account: &ObjectRef, namespace: &str) -> Option<(Object<'a>, Value<'a>)> {
    let bindings = case.objects_in(Kind::new("rbac.authorization.k8s.io", "RoleBinding"), namespace);
    bindings.into_iter().find_map(|binding| {
        let is_namesake = |it: &Value| it.key("kind").str() == account.kind && it.key("name").str() == account.name;
        let subject = binding.get("subjects").items().filter(is_namesake).exactly_one().ok()?;
        (!["", account.namespace()].contains(&subject.key("namespace").str())).then_some((binding, subject))
    })
}

fn finding(case: &Case, user: &str, story: &Story) -> Finding {
    let (example, (subject, who)) = (story.example, identify(user));
    let is_late = |refusal: &&Refusal| {
        refusal.is_state() || refusal.failed_test.is_some() || example.until - refusal.until <= RECENT
    };
    let lacking = [example].into_iter().chain(story.refusals().filter(is_late)).map(permission).unique().collect_vec();
    let may = if story.state == State::Over { "was not allowed to" } else { "may not" };
    let mut finding = story.finding(RULE.name, Need::Allowed, subject, format!("{who} {may} {}", list(&lacking, 1)));
    finding.because(Why::NoBinding);
    finding.say(format!("{who} {may} {}.", list(&lacking, 6)));
    finding.say(format!(
        "No role binding grants that, so the API server {} {}.",
        story.tense("refuses", "refused"),
        story.whom()
    ));
    finding.say(story.outlook());
    let namespace = given(example.get("namespace")).unwrap_or(finding.subject.namespace());
    let misbound = misbound(case, &finding.subject, namespace);
    if let Some((grant, record)) = finding.began.and_then(|began| withdrawn(case, namespace, began)) {
        let how = if record.get("verb") == "delete" { "deleted" } else { "changed" };
        let told = format!("{} was {how}", grant.told());
        finding.say(format!("{told} just before the first refusal."));
        finding.steps.push(Step::of_signal("grant-withdrawn", record, told));
        finding.accuse([grant]);
    }
    if let Some((binding, subject)) = misbound {
        let (told, elsewhere) = (binding.reference().told(), subject.key("namespace"));
        finding.say(format!("{told} names a service account of that name in {} instead.", elsewhere.str()));
        finding.cite([binding.place_of(elsewhere)]);
        finding.accuse([binding.reference()]);
    }
    if story.refusals().all(|refusal| refusal.source != source::TEST && !refusal.is_state()) {
        finding.confidence = Confidence::Likely;
    }
    finding.rule_out(
        "Admission and the credentials: the API server knew who asked, and refused before any plugin saw the request.",
    );
    let scope = match example.get("namespace") {
        "" => "--all-namespaces".to_owned(),
        namespace => format!("-n {}", shell_word(namespace)),
    };
    let target = target(example);
    let target = match target.split_once('/').filter(|(resource, _)| !resource.is_empty()) {
        Some((resource, part)) => format!("{} --subresource={}", shell_word(resource), shell_word(part)),
        None => shell_word(&target),
    };
    finding.advise(format!(
        "See whether it still holds: `oc auth can-i {} {target} {scope} --as {}`",
        shell_word(example.get("verb")),
        shell_word(user)
    ));
    let victim = story.current().find_map(Client::object);
    finding
        .next_steps
        .extend(victim.map(|victim| format!("See what it does to the workload: {}", command("timeline", victim))));
    finding.advise(match misbound {
        Some(_) => "Correct the namespace of that binding's subject, if it was meant for this service account.",
        None => "Grant just these verbs, or restore the role or binding if one went missing.",
    });
    finding.advise("Do not grant cluster-admin.");
    finding
}
