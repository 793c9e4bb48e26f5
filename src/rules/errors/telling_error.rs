use super::explained::Explained;
use super::repeated::{self, Repeated, Weight, gist};
use super::shortage::{self, Shortage};
use crate::case::errors::Minute;
use crate::rules::prelude::*;

pub const RULE: Net = Net {
    name: "telling-error",
    summary: "A program keeps logging an error that tells of a fault, and no other rule explains it.",
    explanation: "\
Reads every log, and knows errors by one small vocabulary. It fires for an error that goes on to the end of its log and is:

- a refusal of space, writes, files, memory or processes, five times over 3 minutes. It names the claim that holds the path;
- fatal, in three different minutes or as the last line of a case of a few logs;
- one that healthy clusters do not log in passing, such as refused credentials, and new in the last day;
- the commonest in the kubelet's log of a node that is not ready, or a known one in that of a platform pod that is not;
- any known error that is new and steady for 10 minutes, while no other finding gives a cause.

An alert, an operator's status or a failed test gives no cause, and never hides it. It yields to a rule that reads the \
same wording or cites the same log. Errors that fall short of this may still be leads.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    #[tables("known-error")]
    Fatal: "it exits on a fatal error",
    Repeated: "it keeps logging one error",
}

/// More than a few would only bury each other. The rest are leads.
const MOST: usize = 3;

fn check(case: &Case, broken: &Broken) -> Vec<Finding> {
    let explained = Explained::by(case, broken.findings);
    let is_untold = |it: &Shortage| {
        let is_joined = broken.has(Need::Unhindered, it.pod.clone().unwrap_or(ObjectRef::node(it.node)));
        // A crash's last words are quoted already, but not which claim they are about.
        let is_cited = explained.has_read(it.seen.place.file, &case.writer_at(it.seen.place));
        let is_logged = ![source::EVENTS, source::OBJECTS].contains(&it.seen.source);
        let is_news = it.claim.is_some() && it.matters(case) || is_logged && it.is_lasting() && !is_cited;
        is_news && !is_joined && !it.may_be_meant()
    };
    let shortages = shortage::all(case).into_iter().filter(is_untold).collect_vec();
    let by_subject =
        group_by(&shortages, |it| (it.workload(case).unwrap_or(ObjectRef::component(it.seen.source)), it.word()));
    let mut findings =
        by_subject.into_iter().filter_map(|((subject, _), all)| of_shortage(case, subject, &all)).collect_vec();

    let mut errors = repeated::all(case, broken);
    errors.sort_by_key(|it| (it.weight, it.known.get("word").is_empty(), Reverse(it.count())));
    let has_cause = !findings.is_empty() || errors.first().is_some_and(|it| it.weight < Weight::Alone);
    errors.retain(|it| !(has_cause && it.weight == Weight::Alone));
    // A program's other errors follow from its most telling one, and one error in several programs is one fault.
    let errors = errors.iter().unique_by(|it| subject(case, it)).collect_vec();
    let alike = group_by(errors, |it| given(it.known.get("word")).unwrap_or(&it.message));
    let alike = alike.into_values().sorted_by_key(|all| (all[0].weight, Reverse(all[0].count())));
    findings.extend(alike.take(MOST).filter_map(|all| of_errors(case, &all)));
    findings
}

fn told(subject: &ObjectRef) -> String {
    match (&*subject.kind, &*subject.name) {
        ("Component", source::UNKNOWN) => "The program that wrote this log".to_owned(),
        ("Component", name) => name.to_owned(),
        ("Node", name) => format!("The kubelet of node {name}"),
        _ => subject.told(),
    }
}

/// Says what it hinders, so that findings about a pod, its workload or its operator can rest on it.
fn hinder(case: &Case, finding: &mut Finding, pods: Vec<ObjectRef>) {
    let workloads = pods.iter().map(|pod| repeated::workload_of(case, pod)).collect_vec();
    let namespaces = pods.iter().map(|pod| ObjectRef::global("Namespace", pod.namespace())).collect_vec();
    let subject = [finding.subject.clone()];
    finding.breaks(Need::Unhindered, pods.iter().cloned().chain(workloads).chain(namespaces).chain(subject).unique());
    finding.affected = pods;
}

fn of_shortage(case: &Case, subject: ObjectRef, shortages: &[&Shortage]) -> Option<Finding> {
    let lead = *shortages.iter().max_by_key(|it| (it.claim.is_some(), it.seen.count))?;
    let claims: BTreeSet<_> = shortages.iter().filter_map(|it| it.claim.clone()).collect();
    let on = after(" on claim ", list(claims.iter().map(|claim| &claim.name), 1));
    let title = format!("{} keeps failing: {}{on}", told(&subject), lead.known.get("cause"));
    let mut finding = Finding::new(RULE.name, subject, title, lead.seen.place);
    finding.because(Reason::read(&lead.known)?);
    finding.status = shortages.iter().map(|it| it.status).max()?;
    (finding.began, finding.episode) = (shortages.iter().map(|it| it.seen.at).min(), lead.word().to_owned());
    let who = lead.pod.as_ref().map_or(told(&finding.subject), |pod| format!("Pod {}", pod.name));
    let how_often = times(lead.seen.count);
    let since = if lead.seen.count == 1 { ", at" } else { " since" };
    finding.say(format!("{who} has said \"{}\" {how_often}{since} {}.", gist(&lead.message), when(case, lead.seen.at)));
    if let Some(claim) = &lead.claim {
        let size = case.resolve(claim).map_or("", |claim| claim.get("status.capacity.storage").str());
        finding.say(format!("It writes to claim {}{}.", claim.name, after(", which has ", size)));
        finding.advise(format!("See the claim, and whether its class lets it grow: {}", command("describe", claim)));
    }
    let pods = shortages.iter().filter_map(|it| it.pod.clone()).unique().collect_vec();
    if pods.iter().filter_map(|pod| case.resolve(pod)).map(|pod| pod.is("Ready")).all_equal_value() == Ok(true) {
        finding.rule_out("Its pods read Ready, which proves nothing: their probes do not meet this error.");
    }
    finding.tell(shortages.iter().unique_by(|it| &it.pod).take(TOLD).filter_map(|it| it.step()));
    finding.accuse(claims);
    hinder(case, &mut finding, pods);
    for it in shortages.iter().filter(|it| it.claim.is_none() || it.word() != "no-space") {
        let lacked = if it.known.get("lies") == "storage" { Need::Disk } else { Need::Memory };
        finding.needed([lacked, Need::Unhindered], ObjectRef::node(it.node), case.now());
    }
    finding.advise(format!("{}.", lead.known.get("advice")));
    if lead.claim.is_some() {
        finding.advise("Do not delete the claim: its data goes with it.");
    }
    Some(finding)
}

fn subject(case: &Case, error: &Repeated) -> ObjectRef {
    let writer = &error.writer;
    match &writer.pod {
        _ if source::CONTROL_PLANE.contains(&&*writer.source) => ObjectRef::component(&writer.source),
        Some(pod) => repeated::workload_of(case, pod),
        None if writer.source == source::KUBELET && !writer.node.is_empty() => ObjectRef::node(&writer.node),
        None => ObjectRef::component(&writer.source),
    }
}

/// `errors` has the most telling first.
fn of_errors(case: &Case, errors: &[&Repeated]) -> Option<Finding> {
    let (lead, others) = errors.split_first()?;
    let (subject, first, known) = (subject(case, lead), lead.minutes.first()?, &lead.known);
    let (who, is_fatal) = (told(&subject), lead.weight == Weight::Fatal);
    let error = given(known.get("cause")).filter(|_| !is_fatal).map_or_else(|| gist(&lead.message), str::to_owned);
    let does = match lead.count() {
        1 => "ended on a fatal error",
        _ if is_fatal => "keeps exiting on a fatal error",
        _ => "keeps failing",
    };
    let mut finding = Finding::new(RULE.name, subject.clone(), format!("{who} {does}: {error}"), lead.last.place);
    finding.because(Reason::read(known).unwrap_or(if is_fatal { Why::Fatal } else { Why::Repeated }.into()));
    finding.status = lead.status;
    finding.confidence = match lead.weight {
        Weight::Fatal => Confidence::Confirmed,
        Weight::Lasting => Confidence::Likely,
        Weight::OfUnwell | Weight::Alone => Confidence::Possible,
    };
    (finding.began, finding.episode) = (Some(first.at), finding.reason.word.clone());
    finding.say(format!("{who} says \"{}\".", abridged(&lead.message)));
    finding.say(format!("Its log has that {} since {}, up to its end.", times(lead.count()), when(case, first.at)));
    if !others.is_empty() {
        let names = others.iter().map(|it| told(&self::subject(case, it)));
        finding.say(format!("The same sort of error is logged by {}.", list(names, TOLD)));
    }
    for error in errors.iter().take(TOLD) {
        let seen = |it: &Minute| Sighting { count: it.count, ..Sighting::new(&error.writer.source, it.at, it.place) };
        finding.tell(Step::folded("error-logged", error.minutes.iter().map(seen), gist(&error.message)));
    }
    finding.accuse(named_object(lead));
    hinder(case, &mut finding, errors.iter().filter_map(|it| it.writer.pod.clone()).collect());
    link(case, lead, &mut finding);
    finding.advise(given(known.get("advice")).map(|advice| format!("{advice}.")).unwrap_or_default());
    finding.advise(match case.clock.is_dated {
        true => format!("See what happened as it began: {}", timeline_around(first.at)),
        false => "Find what was changed before the first of these lines.".to_owned(),
    });
    Some(finding)
}

/// The Secret or ConfigMap that the error says is missing, or cannot be read from etcd.
fn named_object(error: &Repeated) -> Option<ObjectRef> {
    if let Some(key) =
        regex!(r"/(?:registry|kubernetes\.io)/(secrets|configmaps)/([\w.-]+)/([\w.-]+)").captures(&error.message)
    {
        return Some(ObjectRef::new(if &key[1] == "secrets" { "Secret" } else { "ConfigMap" }, &key[2], &key[3]));
    }
    Some(ObjectRef::new(
        given(error.known.get("kind"))?,
        error.writer.pod.as_ref()?.namespace(),
        error.known.get("name"),
    ))
}

fn link(case: &Case, error: &Repeated, finding: &mut Finding) {
    let writer = error.writer.pod.clone().unwrap_or(finding.subject.clone());
    let (need, object) = match error.known.get("word") {
        "certificate" | "certificate-expired" | "untrusted" => (Need::Trusted, writer),
        "access-denied" => (Need::Allowed, writer),
        "no-such-host" => (Need::Serves, ObjectRef::component("dns")),
        "unreachable" => (Need::Serves, ObjectRef::component("pod-network")),
        "refused" if error.message.contains(":2379") => (Need::Member, ObjectRef::component(source::ETCD)),
        "refused" if error.message.contains(":6443") => (Need::Serves, ObjectRef::component(source::API_SERVER)),
        _ => return,
    };
    finding.needed(need, object, case.now());
}
