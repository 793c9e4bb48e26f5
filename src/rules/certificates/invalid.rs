use super::clock_skew;
use super::rejection::{self, Owner, Problem, Rejection};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "certificate-invalid",
    summary: "Connections fail because a certificate is expired, not yet valid, untrusted or for another name.",
    explanation: "\
Reads `x509:` errors in every log, in Events and in the conditions of operators and APIServices. There is a finding for \
each problem and owner of the certificate: a webhook, a host, a node's kubelet, or the clients of a server.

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

fn check(case: &Case) -> Vec<Finding> {
    let rejections = rejection::all(case);
    let alike = group_by(&rejections, |rejection| (&rejection.owner, rejection.problem));
    let findings = alike.values().filter_map(|rejections| {
        let bursts = episodes(rejections, PAUSE, |rejection| rejection.seen.at);
        let notable = bursts.filter(|burst| is_notable(case, burst)).flatten().copied().collect_vec();
        finding(case, &notable)
    });
    findings.map(|finding| finding.excused(case)).collect()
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
                None => (ObjectRef::component(without_port(host)), format!("The certificate of {host}")),
            }
        }
    }
}

/// Whether a source's name says nothing about the program that wrote it.
fn is_anonymous(log: &str) -> bool {
    [source::UNKNOWN, source::JOURNAL].contains(&log)
}

fn without_port(host: &str) -> &str {
    host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name)
}

fn finding(case: &Case, rejections: &[&Rejection]) -> Option<Finding> {
    let (first, last) = (rejections.first()?, rejections.last()?);
    let (subject, certificate) = identify(case, &last.owner);
    let limit = rejections.iter().rev().find_map(|rejection| rejection.times).map(|(_, limit)| limit);
    let date = limit.map(|limit| limit.format("%F %T"));
    let (state, cause, why, remedy) = match last.problem {
        Problem::Expired => (
            date.map_or("has expired".to_owned(), |date| format!("expired at {date}")),
            "expired",
            Why::Expired,
            "Renew it, restart what serves or uses it, and find why it was not rotated.",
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
            "Serve the whole chain, or add the issuer to the client's CA bundle; check for a proxy that intercepts TLS.",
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
    finding.episode = format!("{cause} {:?}", last.owner);
    finding.because(why);
    finding.ended = (!is_active).then_some(last.seen.at);
    // A condition dates only its own turn, and may since have taken on this message.
    let expired_at = limit.filter(|limit| last.problem == Problem::Expired && *limit < first.seen.at && is_active);
    finding.began = expired_at.or(Some(first.seen.at));
    let by_source = group_by(rejections.iter().copied(), |rejection| rejection.seen.source);
    // One rejection is often told by the server, its client and an Event.
    finding.say(format!(
        "{certificate} was rejected {} from {} on, with \"x509: certificate {}\".",
        times(by_source.values().map(|met| number(met)).max()?),
        when(case, first.seen.at),
        shorten(&last.text, 200)
    ));
    finding.say(match is_active {
        true => "Every connection that depends on it fails until that is put right.".to_owned(),
        false => format!("The errors stopped at {}.", when(case, last.seen.at)),
    });
    if last.problem == Problem::Expired && limit.is_none() && !matches!(last.owner, Owner::Kubelet(_)) {
        finding.confidence = Confidence::Likely;
        finding.lacks("The error gives no dates, so the certificate may instead be not yet valid.");
    }
    for (source, met) in by_source.iter().sorted_by_key(|(_, met)| Reverse(met.len())).take(WITNESSES_TOLD) {
        let victims = met.iter().filter_map(|rejection| rejection.victim.as_ref()).unique();
        let who = match *source {
            source::OBJECTS | source::EVENTS => list(victims.map(ObjectRef::to_string), 2),
            log if is_anonymous(log) => format!("The {log}"),
            log => log.to_owned(),
        };
        let text = format!("{who} reports the certificate as {cause}");
        finding.tell(Step::folded("certificate-rejected", met.iter().map(|rejection| rejection.seen), text));
    }
    link(&mut finding, rejections, last);
    let needle = last.host().map_or("x509: certificate", without_port);
    let needle = if let Owner::Webhook(name) = &last.owner { name } else { needle };
    finding.advise(format!("See who else meets it: `mustread grep -F {}`", shell_word(needle)));
    finding.advise(remedy);
    finding.advise("Do not turn verification off, and do not delete signer secrets.");
    Some(finding)
}

fn link(finding: &mut Finding, rejections: &[&Rejection], last: &Rejection) {
    // A server that turns a client or a webhook away is no victim itself.
    let is_hurt = |rejection: &&&Rejection| {
        !matches!(rejection.owner, Owner::ClientOf(_)) && rejection.seen.source != source::API_SERVER
    };
    finding.affected = rejections.iter().filter(is_hurt).filter_map(|rejection| rejection.victim.clone()).collect();
    finding.touches.extend(last.host().map(|host| ObjectRef::global("Host", without_port(host))));
    finding.touches.extend(rejections.iter().filter_map(|rejection| rejection.service.as_ref()).unique().cloned());
    let deniers = rejections.iter().map(|rejection| &rejection.denier).filter(|denier| !denier.is_empty());
    finding.touches.extend(deniers.unique().map(|denier| ObjectRef::component(denier)));
    finding.breaks(Need::Trusted, finding.objects().cloned().collect_vec());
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
