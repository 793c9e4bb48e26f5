use super::misdirected::Misdirection;
use super::rejection::{self, Owner, Problem, Rejection};
use super::source::{Source, Sources};
use super::{account, clock_skew};
use crate::cluster::setting::{self, host_of};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "certificate-invalid",
    summary: "Connections fail because a certificate is expired, not yet valid, untrusted or for another name.",
    explanation: "\
Reads `x509:` errors in every log, in Events and in the conditions of operators and APIServices. It looks for the Secret or \
bundle behind each, by the configuration that serves the host, by the Service, or by the second at which the certificate \
ended. It then tells the certificate's names, issuer and dates, and who renews it. One certificate is one finding, \
whichever hosts it fails for. A certificate of the ingress or the API that has expired counts without any error.

A failing condition is enough by itself. A certificate outside its dates needs three errors. One that is untrusted or \
misnamed is common for a moment after a rotation or in a test, so it needs five errors over a minute while they go on, \
and ten over 5 minutes once they are over. A client's certificate always needs the latter. Errors are over after 10 \
minutes without one. It is critical while kubelets cannot use the API. A registry's certificate is left to \
`image-pull-failing`.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Expired: "certificate expired",
    NotYetValid: "certificate not yet valid",
    Untrusted: "certificate untrusted",
    WrongName: "certificate wrong name",
}

const PAUSE: Span = Span::minutes(10);
const WITNESSES_TOLD: usize = 4;
const CAUTION: &str = "Do not turn verification off.";

/// The rejections of one certificate for one problem, in order of time.
struct Fault<'a> {
    source: Option<Source<'a>>,
    rejections: Vec<&'a Rejection<'a>>,
}

/// What tells one certificate from another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity<'a> {
    Kept(ObjectRef),
    /// The routes of one domain share a wildcard certificate.
    Routes(&'a str),
    Owner(&'a Owner),
}

fn check(case: &Case) -> Vec<Finding> {
    let (rejections, sources) = (rejection::all(case), Sources::new(case));
    let misdirected: HashSet<_> =
        Misdirection::among(case, &rejections).rejections.iter().map(|it| it.seen.place).collect();
    let own = rejections.iter().filter(|rejection| !misdirected.contains(&rejection.seen.place));
    let mut faults = BTreeMap::<(Identity, Problem), Fault>::new();
    for ((owner, problem), alike) in group_by(own, |rejection| (&rejection.owner, rejection.problem)) {
        let bursts = episodes(&alike, PAUSE, |rejection| rejection.seen.at);
        // Once it is a fault, a client that tries only now and then counts too.
        let notable = bursts.skip_while(|burst| !is_notable(case, burst)).flatten().copied().collect_vec();
        let Some(&fullest) = notable.iter().max_by_key(|it| (it.service.is_some(), it.times.is_some())) else {
            continue;
        };
        let source = sources.of(fullest);
        let domain = fullest.host().and_then(|host| host_of(host).split_once('.')).map(|(_, domain)| domain);
        let identity = match (&source, domain.filter(|domain| domain.starts_with("apps."))) {
            (Some(source), _) => Identity::Kept(source.reference.clone()),
            (None, Some(domain)) => Identity::Routes(domain),
            (None, None) => Identity::Owner(owner),
        };
        let fault = faults.entry((identity, problem)).or_insert(Fault { source, rejections: Vec::new() });
        fault.rejections.extend(notable);
        fault.rejections.sort_by_key(|rejection| (rejection.seen.at, rejection.seen.place));
    }
    let is_told = |source: &Source| faults.contains_key(&(Identity::Kept(source.reference.clone()), Problem::Expired));
    let untold = sources.of_platform().filter(|source| !is_told(source)).unique_by(|source| source.reference.clone());
    let rejected = faults.values().filter_map(|fault| finding(case, &sources, fault)).map(|it| it.excused(case));
    rejected.chain(untold.filter_map(|source| expired_unseen(case, &source))).collect()
}

/// Its clients are outside the cluster, so their errors are in no log.
fn expired_unseen(case: &Case, source: &Source) -> Option<Finding> {
    let store = source.store.as_ref().filter(|store| case.clock.is_dated && store.ends() < case.now())?;
    let title = format!("{} expired at {}", account::named(source), store.ends().format("%F %T"));
    let mut finding = Finding::new(RULE.name, source.reference.clone(), title, store.object.place());
    finding.episode = "expired".to_owned();
    finding.because(Why::Expired);
    finding.tell_stated("certificate-expired", Some(store.ends()), "The certificate expired", store.object.place());
    finding.say("Every client that checks it is turned away.");
    account::accuse(source, &mut finding);
    account::tell_served(case, source, Problem::Expired, &mut finding);
    finding.breaks(Need::Trusted, finding.culprits.clone());
    finding.advise(CAUTION);
    Some(finding)
}

fn status(case: &Case, rejections: &[&Rejection]) -> Status {
    let last = rejections.last().filter(|_| !rejections.iter().any(|rejection| rejection.is_current));
    last.map_or(Status::Active, |last| Watch::of(case, &[last.seen.source]).judge(last.seen.at, PAUSE))
}

fn number(rejections: &[&Rejection]) -> usize {
    rejections.iter().map(|rejection| rejection.seen.count).sum()
}

fn is_notable(case: &Case, burst: &[&Rejection]) -> bool {
    let (Some(first), Some(last)) = (burst.first(), burst.last()) else { return false };
    let (fewest, shortest) = match (&first.owner, first.problem) {
        (Owner::Kubelet(_), _) => (1, Span(0)),
        (Owner::ClientOf(_), _) => (10, Span::minutes(5)),
        (_, Problem::Expired) => (3, Span(0)),
        // A certificate that was issued this second is ahead of any clock that is a little behind.
        (_, Problem::NotYetValid) => (3, Span::seconds(10)),
        _ if !status(case, burst).is_over() => (5, Span::minutes(1)),
        _ => (10, Span::minutes(5)),
    };
    burst.iter().any(|rejection| rejection.is_current)
        || (number(burst) >= fewest && last.seen.at - first.seen.at >= shortest)
}

/// The subject, and how a title names the certificate.
fn identify(case: &Case, owner: &Owner) -> (ObjectRef, String) {
    match owner {
        Owner::Webhook(name) => (ObjectRef::webhook(name), format!("The certificate of webhook {name}")),
        Owner::Provider(name) => {
            (ObjectRef::global(setting::OAUTH.name, "cluster"), format!("The certificate of identity provider {name}"))
        }
        Owner::Kubelet(node) => (ObjectRef::node(node), format!("The client certificate of the kubelet on {node}")),
        Owner::ClientOf(log) if is_anonymous(log) => {
            (ObjectRef::component("unknown"), "The certificate of a client".to_owned())
        }
        Owner::PeerOf(log) if is_anonymous(log) => {
            (ObjectRef::component("unknown"), "The certificate of a peer".to_owned())
        }
        Owner::PeerOfWebhook(name) => (ObjectRef::component(name), format!("A certificate that webhook {name} checks")),
        Owner::ClientOf(server) => (ObjectRef::component(server), format!("The certificate of a client of {server}")),
        Owner::PeerOf(client) => (ObjectRef::component(client), format!("A certificate that {client} checks")),
        Owner::Host(host) => {
            let node = host.strip_suffix(":10250").and_then(|address| {
                let mut nodes = case.objects(kind::NODE).into_iter();
                nodes.find(|node| {
                    node.get("status.addresses").find("address", address.trim_matches(['[', ']'])).exists()
                })
            });
            match node {
                Some(node) => (node.reference(), format!("The serving certificate of the kubelet on {}", node.name())),
                None => (ObjectRef::component(host_of(host)), format!("The certificate of {host}")),
            }
        }
    }
}

/// Whether a source's name says nothing about the program that wrote it.
fn is_anonymous(log: &str) -> bool {
    [source::UNKNOWN, source::JOURNAL].contains(&log)
}

/// The same for a whole fault, with the name of its episode.
fn heading(case: &Case, Fault { source, rejections }: &Fault, last: &Rejection) -> (ObjectRef, String, String) {
    let is_shared = !rejections.iter().map(|rejection| &rejection.owner).all_equal();
    let domain = last.host().and_then(|host| host_of(host).split_once('.')).map_or("", |(_, domain)| domain);
    match source {
        Some(source) if source.is_trust && is_shared => {
            (source.reference.clone(), "The certificate of each outside host".to_owned(), String::new())
        }
        Some(source) if !source.is_trust && (is_shared || (source.config.is_some() && last.host().is_some())) => {
            let certificate = format!("The certificate in {}", source.reference.told());
            let named = if source.role.is_empty() { certificate } else { account::named(source) };
            (source.reference.clone(), named, String::new())
        }
        None if is_shared => {
            (ObjectRef::component(&format!("*.{domain}")), format!("The certificate of *.{domain}"), String::new())
        }
        _ => {
            let (subject, certificate) = identify(case, &last.owner);
            (subject, certificate, format!(" {:?}", last.owner))
        }
    }
}

fn finding(case: &Case, sources: &Sources, fault: &Fault) -> Option<Finding> {
    let rejections = &fault.rejections[..];
    let (first, last) = (rejections.first()?, *rejections.last()?);
    let (subject, certificate, episode) = heading(case, fault, last);
    let limit = rejections.iter().rev().find_map(|rejection| rejection.times).map(|(_, limit)| limit);
    let date = limit.map(|limit| limit.format("%F %T"));
    let (state, cause, why, remedy) = match last.problem {
        Problem::Expired => (
            date.map_or("has expired".to_owned(), |date| format!("expired at {date}")),
            "expired",
            Why::Expired,
            "Renew it, and restart what serves or uses it.",
        ),
        Problem::NotYetValid => (
            date.map_or("is not yet valid".to_owned(), |date| format!("is not valid before {date}")),
            "not yet valid",
            Why::NotYetValid,
            "Compare the clocks of the issuer and the checker; a new certificate would fail the same way.",
        ),
        Problem::Untrusted => (
            "is signed by an unknown authority".to_owned(),
            "untrusted",
            Why::Untrusted,
            match last.service {
                Some(_) => "Serve the whole chain, or add the issuer to the client's CA bundle.",
                None => {
                    "Serve the whole chain, or add the issuer to the client's CA bundle; check for a proxy that intercepts TLS."
                }
            },
        ),
        Problem::WrongName => (
            "is for another name".to_owned(),
            "wrong name",
            Why::WrongName,
            "Check that the name resolves to the right server, then reissue the certificate with that name.",
        ),
    };
    let mut finding = Finding::new(RULE.name, subject, format!("{certificate} {state}"), last.seen.place);
    finding.status = status(case, rejections);
    let is_active = !finding.status.is_over();
    finding.episode = format!("{cause}{episode}");
    finding.because(why);
    finding.ended = (!is_active).then_some(last.seen.at);
    // A condition dates only its own turn, and may since have taken on this message.
    let expired_at = limit.filter(|limit| last.problem == Problem::Expired && *limit < first.seen.at && is_active);
    finding.began = expired_at.or(Some(first.seen.at));
    tell_rejections(case, rejections, &mut finding);
    if last.problem == Problem::Expired && limit.is_none() && !matches!(last.owner, Owner::Kubelet(_)) {
        finding.confidence = Confidence::Likely;
        finding.lacks("The error gives no dates, so the certificate may instead be not yet valid.");
    }
    match fault.source.as_ref().filter(|_| is_active) {
        Some(bundle) if bundle.is_trust && last.problem == Problem::Untrusted => {
            account::tell_trust(bundle, None, &mut finding)
        }
        Some(served) => {
            account::accuse(served, &mut finding);
            account::tell_served(case, served, last.problem, &mut finding);
            if let Some(trust) = sources.trust_for(last, served).filter(|_| last.problem == Problem::Untrusted) {
                account::tell_trust(&trust, Some(served), &mut finding);
            }
        }
        None => {}
    }
    link(&mut finding, rejections, last);
    if finding.next_steps.is_empty() {
        let needle = last.host().map_or("x509: ", host_of);
        let needle = if let Owner::Webhook(name) = &last.owner { name } else { needle };
        finding.advise(format!("Find every log that has the error: `mustread grep -F {}`", shell_word(needle)));
        finding.advise(remedy);
    }
    finding.advise(CAUTION);
    Some(finding)
}

/// Who fails on it, with what error, and since when.
fn tell_rejections(case: &Case, rejections: &[&Rejection], finding: &mut Finding) {
    let Some((first, last)) = rejections.first().zip(rejections.last()) else { return };
    let by_source = group_by(rejections.iter().copied(), |rejection| rejection.seen.source);
    let hosts = after(" to ", list(rejections.iter().filter_map(|rejection| rejection.host()).unique(), 2));
    let error =
        format!("x509: certificate {}", shorten(last.text.split(": current time").next().unwrap_or_default(), 200));
    let since = when(case, first.seen.at);
    finding.say(match finding.status.is_over() {
        true => format!(
            "From {since} to {}, connections{hosts} failed with \"{error}\".",
            when_after(case, first.seen.at, last.seen.at)
        ),
        false => format!("Since {since}, connections{hosts} have failed with \"{error}\"."),
    });
    for (source, met) in by_source.iter().sorted_by_key(|(_, met)| Reverse(met.len())).take(WITNESSES_TOLD) {
        let victims = met.iter().filter_map(|rejection| rejection.victim.as_ref()).unique();
        let who = match *source {
            source::OBJECTS | source::EVENTS => list(victims.map(ObjectRef::told), 2),
            log if is_anonymous(log) => format!("The {log}"),
            log => log.to_owned(),
        };
        let step =
            Step::folded("certificate-rejected", met.iter().map(|it| it.seen), format!("{who} reported the error"));
        // Two objects' conditions are no repeats of one another.
        finding.tell(
            step.map(|step| if *source == source::OBJECTS { Step { count: 1, until: None, ..step } } else { step }),
        );
    }
}

fn link(finding: &mut Finding, rejections: &[&Rejection], last: &Rejection) {
    // A server that turns a client or a webhook away is no victim itself.
    let is_hurt = |rejection: &&&Rejection| {
        !matches!(rejection.owner, Owner::ClientOf(_)) && rejection.seen.source != source::API_SERVER
    };
    finding.affected = rejections.iter().filter(is_hurt).filter_map(|rejection| rejection.victim.clone()).collect();
    finding.touches.extend(last.host().map(|host| ObjectRef::global("Host", host_of(host))));
    finding.touches.extend(rejections.iter().filter_map(|rejection| rejection.service.as_ref()).unique().cloned());
    let deniers = rejections.iter().map(|rejection| &rejection.denier).filter(|denier| !denier.is_empty());
    finding.touches.extend(deniers.unique().map(|denier| ObjectRef::component(denier)));
    finding.breaks(Need::Trusted, finding.objects().cloned().collect_vec());
    finding.breaks(Need::Reaches, finding.affected.iter().filter(|it| it.kind == "Pod").cloned().collect_vec());
    let is_api = matches!(last.owner, Owner::Kubelet(_)) || last.host().is_some_and(|host| host.ends_with(":6443"));
    let kubelets = rejections.iter().filter(|rejection| is_api && rejection.seen.source == source::KUBELET);
    for node in kubelets.map(|rejection| rejection.node).filter(|node| !node.is_empty()).unique() {
        finding.breaks(Need::Credentials, [ObjectRef::node(node)]);
        if finding.status == Status::Active {
            finding.severity = Severity::Critical;
        }
    }
    match (&last.owner, last.problem) {
        (Owner::Kubelet(node), _) => finding.needed(Need::Credentials, ObjectRef::node(node), last.seen.at),
        (_, Problem::NotYetValid) => {
            let gap = last.times.map_or(Span(0), |(now, valid_from)| valid_from - now);
            finding.needed(Need::Clock, clock_skew::clock_off_by(gap), last.seen.at);
        }
        _ => {}
    }
}
