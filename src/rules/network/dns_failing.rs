use crate::cluster::path;
use crate::cluster::setting::host_of;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "dns-failing",
    summary: "Names do not resolve: a record is missing, or a DNS server does not answer.",
    explanation: "\
Tells three faults apart. An operator that fails on a lookup points to a missing record (`no such host`) or to the path \
to the server (a timeout). CoreDNS that logs timeouts towards its upstream points outside the cluster. Pods whose \
lookups time out point to the cluster's DNS pods or the network.

In logs it takes 30 failures over at least 5 minutes with no pause of 2, and for clients three pods, because healthy \
clusters lose a query now and then. A name that only one application cannot find is left alone, and so are the names of \
Services, which exist only while their Service does.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Upstream: "the upstream server does not answer",
    Server: "the DNS server does not answer",
    MissingRecord: "a record is missing",
}

const DNS: Kind = Kind::new("operator.openshift.io", "DNS");
const FORWARDERS: [&str; 2] =
    ["spec.servers[*].forwardPlugin.upstreams[*]", "spec.upstreamResolvers.upstreams[*].address"];
const PAUSE: Span = Span::minutes(2);
const LASTING: Span = Span::minutes(5);
const MANY: usize = 30;
const SEVERAL_PODS: usize = 3;
/// Logs are read some time before the gather ends.
const FRESH: Span = Span::minutes(5);
const CAUTION: &str = "Do not edit the nodes' resolver files or the managed DNS configuration by hand.";

fn check(case: &Case) -> Vec<Finding> {
    let upstream = outages(case, "coredns-upstream-failed", 1).into_iter().filter_map(|lines| upstream(case, &lines));
    let clients =
        outages(case, "dns-lookup-timed-out", SEVERAL_PODS).into_iter().filter_map(|lines| clients(case, &lines));
    upstream.chain(clients).map(|finding| finding.excused(case)).chain(of_operators(case)).collect()
}

fn writers(lines: &[Signal]) -> Vec<ObjectRef> {
    lines
        .iter()
        .unique_by(|line| line.place.file)
        .filter_map(|line| line.writer())
        .map(|(pod, _)| pod)
        .unique()
        .collect()
}

fn outages<'a>(case: &'a Case, signature: &str, pods: usize) -> Vec<Vec<Signal<'a>>> {
    let is_outage = |lines: &&[Signal]| {
        lines.first().zip(lines.last()).is_some_and(|(first, last)| last.at - first.at >= LASTING)
            && lines.iter().map(|line| line.count()).sum::<usize>() >= MANY
            && writers(lines).len().max(1) >= pods
    };
    episodes(&case.signals(signature), PAUSE, |line| line.at).filter(is_outage).map(<[_]>::to_vec).collect()
}

fn servers(lines: &[Signal]) -> String {
    list(lines.iter().map(|line| line.get("server")).unique(), TOLD)
}

fn logged(case: &Case, subject: &str, title: String, lines: &[Signal]) -> Option<Finding> {
    let (first, last) = (*lines.first()?, *lines.last()?);
    let mut finding = Finding::new(RULE.name, ObjectRef::component(subject), title, first.place);
    finding.episode = first.at.format("%Y-%m-%dT%H:%M");
    finding.status = Watch::of(case, &[last.source()]).judge(last.at, FRESH);
    finding.breaks(Need::Serves, [subject, "dns"].map(ObjectRef::component));
    finding.affected = writers(lines);
    finding.measure = Some((last.at - first.at, "of failed lookups"));
    finding.tell(Step::folded("lookup-failed", lines, format!("Queries to {} got no answer", servers(lines))));
    let failures = lines.iter().map(|line| line.count()).sum();
    let names = list(lines.iter().map(|line| line.get("host")).unique(), TOLD);
    finding.say(format!("{} failed in {}, for names such as {names}.", count(failures, "lookup"), last.at - first.at));
    Some(finding)
}

fn upstream(case: &Case, lines: &[Signal]) -> Option<Finding> {
    let mut finding =
        logged(case, "upstream-dns", format!("CoreDNS gets no answer from upstream {}", servers(lines)), lines)?;
    finding.because(Why::Upstream);

    finding.say("Pods cannot resolve names outside the cluster while that lasts.");
    finding.rule_out("CoreDNS itself is running: it logs these errors.");
    let forwarding = case.object(DNS, "", "default").and_then(|dns| Some((dns, forwarder(dns, lines)?)));
    if let Some((dns, address)) = forwarding {
        finding.say(format!("DNS default forwards to {}.", address.str()));
        finding.cite([dns.place_of(address)]);
        finding.accuse([dns.reference()]);
    }
    finding.advise("Query the upstream server from a node, and check the firewall on the way.");
    finding.advise(CAUTION);
    Some(finding)
}

/// Where the DNS operator's configuration names a server that fails. Without that, the server is the nodes' own.
fn forwarder<'a>(dns: Object<'a>, lines: &[Signal]) -> Option<Value<'a>> {
    let mut addresses = FORWARDERS.into_iter().flat_map(|forwarders| path::select(dns.body(), forwarders));
    addresses.find(|address| lines.iter().any(|line| host_of(line.get("server")) == host_of(address.str())))
}

fn clients(case: &Case, lines: &[Signal]) -> Option<Finding> {
    let title = format!("DNS lookups of {} time out at {}", count(writers(lines).len(), "pod"), servers(lines));
    let mut finding = logged(case, "dns", title, lines)?;
    finding.because(Why::Server);
    finding.confidence = Confidence::Likely;
    finding.say("A timeout points to the server or the path to it, not to a record.");
    if finding.status == Status::Active {
        needs_path(case, &mut finding);
    }
    finding.advise("Query the same name from a pod, from its node, and at the upstream server.");
    finding.advise(CAUTION);
    Some(finding)
}

fn needs_path(case: &Case, finding: &mut Finding) {
    let upstream_pods = unready_pods(case, "kube-system").filter(|pod| pod.name().starts_with("coredns"));
    for pod in unready_pods(case, "openshift-dns").filter(|pod| pod.name().starts_with("dns-")).chain(upstream_pods) {
        finding.needed(Need::Runs, pod.reference(), case.now());
    }
    finding.needed(Need::Serves, ObjectRef::component("pod-network"), case.now());
    finding.needed(Need::Serves, ObjectRef::component("upstream-dns"), case.now());
}

fn of_operators(case: &Case) -> Vec<Finding> {
    let lasting = complaints(case).into_iter().filter(|it| !it.is_part_of_rollout(case));
    let failed = lasting.filter_map(|it| Some((it, case.read("dns-lookup-error", it.condition.message)?)));
    let is_missing = |error: &str| error == "no such host";
    let failed = failed.filter(|(complaint, lookup)| {
        let is_service = lookup.get("host").ends_with(".svc") || lookup.get("host").contains(".svc.");
        // The name of a proxy or an identity provider is as likely mistyped as missing.
        let is_configured = case.read("configuration-error", complaint.condition.message).is_some();
        !((is_service || is_configured) && is_missing(lookup.get("error")))
    });
    let finding = |(is_missing, failed): (bool, Vec<(Complaint, FieldList)>)| {
        let (first, lookup) = failed.first()?;
        let hosts = list(failed.iter().map(|(_, lookup)| lookup.get("host")).unique(), 2);
        let (title, cause) = match is_missing {
            true => (format!("DNS has no record for {hosts}"), Why::MissingRecord),
            false => (format!("DNS server {} does not answer for {hosts}", lookup.get("server")), Why::Server),
        };
        let mut finding = Finding::new(RULE.name, ObjectRef::component("dns"), title, first.condition.place());
        finding.episode = cause.to_string();
        finding.because(cause);
        finding.breaks(Need::Serves, [finding.subject.clone()]);
        finding.breaks(Need::Resolves, failed.iter().map(|(it, _)| it.operator.reference()));
        finding.affected = failed.iter().map(|(it, _)| it.operator.reference()).collect();
        let operators = failed.iter().map(|(it, _)| it).unique_by(|it| it.operator.name()).collect_vec();
        finding.tell(operators.iter().take(TOLD).filter_map(|it| it.step()));
        let names = list(operators.iter().map(|it| it.operator.name()), TOLD);
        let noun = if operators.len() == 1 { "operator" } else { "operators" };
        finding.say(format!(
            "For {noun} {names}, looking up {} fails with \"{}\".",
            lookup.get("host"),
            lookup.get("error")
        ));
        if is_missing {
            let is_route = lookup.get("host").contains(".apps.");
            let record = if is_route { "the wildcard record of the routes' domain" } else { "the record" };
            finding.say(format!("The server answered, so {record} is missing."));
        } else {
            finding.say("That points to the server or the path to it, not to a record.");
            needs_path(case, &mut finding);
        }
        finding.advise(format!(
            "Run `dig {}` from a pod, from a node, and against the upstream server.",
            shell_word(lookup.get("host"))
        ));
        finding.advise(CAUTION);
        Some(finding)
    };
    group_by(failed, |(_, lookup)| is_missing(lookup.get("error"))).into_iter().filter_map(finding).collect()
}
