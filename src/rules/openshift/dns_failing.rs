use itertools::Itertools;

use super::TOLD;
use super::operator::{Complaint, complaints};
use crate::case::{Case, ObjectRef, Signal};
use crate::rules::common::{command, component, episodes, group_by};
use crate::rules::node::maintenance::Maintenance;
use crate::rules::workload::{POD_FAULTS, unready_pods};
use crate::rules::{Confidence, Finding, Rule, Status, Step, TestedOn};
use crate::signature::FieldList;
use crate::time::Span;
use crate::wording::{count, list, shell_word};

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
    check,
};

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
    let maintenance = Maintenance::of(case);
    upstream.chain(clients).map(|finding| maintenance.excuse(finding)).chain(of_operators(case)).collect()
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
    let mut finding = Finding::new(RULE.name, component(subject), title, first.place);
    finding.episode = first.at.format("%Y-%m-%dT%H:%M");
    finding.status = if case.now() - last.at < FRESH { Status::Active } else { Status::Resolved };
    finding.affected = writers(lines);
    finding.measure = Some((last.at - first.at, "of failed lookups"));
    finding.steps.extend(Step::folded("lookup-failed", lines, format!("Queries to {} got no answer", servers(lines))));
    let failures = lines.iter().map(|line| line.count()).sum();
    let names = list(lines.iter().map(|line| line.get("host")).unique(), TOLD);
    finding.say(format!("{} failed in {}, for names such as {names}.", count(failures, "lookup"), last.at - first.at));
    Some(finding)
}

fn upstream(case: &Case, lines: &[Signal]) -> Option<Finding> {
    let mut finding =
        logged(case, "upstream-dns", format!("CoreDNS gets no answer from upstream {}", servers(lines)), lines)?;
    finding.cause = "the upstream server does not answer".to_owned();
    finding.touches.push(component("dns"));
    finding.say("Pods cannot resolve names outside the cluster while that lasts.");
    finding.ruled_out.push("CoreDNS itself is running: it logs these errors.".to_owned());
    finding.next_steps = vec![
        "Query the upstream server from a node, and check the firewall on the way.".to_owned(),
        CAUTION.to_owned(),
    ];
    Some(finding)
}

fn clients(case: &Case, lines: &[Signal]) -> Option<Finding> {
    let title = format!("DNS lookups of {} time out at {}", count(writers(lines).len(), "pod"), servers(lines));
    let mut finding = logged(case, "dns", title, lines)?;
    finding.cause = "the DNS server does not answer".to_owned();
    finding.confidence = Confidence::Likely;
    finding.say("A timeout points to the server or the path to it, not to a record.");
    if finding.status == Status::Active {
        blame_path(case, &mut finding);
    }
    finding.next_steps = vec![
        "Query the same name from a pod, from its node, and at the upstream server.".to_owned(),
        CAUTION.to_owned(),
    ];
    Some(finding)
}

fn blame_path(case: &Case, finding: &mut Finding) {
    let upstream_pods = unready_pods(case, "kube-system").filter(|pod| pod.name().starts_with("coredns"));
    for pod in unready_pods(case, "openshift-dns").filter(|pod| pod.name().starts_with("dns-")).chain(upstream_pods) {
        finding.blame_at(POD_FAULTS, pod.reference(), case.now());
    }
    finding.blame_at(&["connectivity-failing"], component("pod-network"), case.now());
    finding.blame_at(&["dns-failing"], component("upstream-dns"), case.now());
}

fn of_operators(case: &Case) -> Vec<Finding> {
    let lasting = complaints(case).into_iter().filter(|it| !it.is_part_of_rollout(case));
    let failed = lasting.filter_map(|it| Some((it, case.read("dns-lookup-error", it.condition.message)?)));
    let is_missing = |error: &str| error == "no such host";
    let failed = failed.filter(|(_, lookup)| {
        let is_service = lookup.get("host").ends_with(".svc") || lookup.get("host").contains(".svc.");
        !(is_service && is_missing(lookup.get("error")))
    });
    let finding = |(is_missing, failed): (bool, Vec<(Complaint, FieldList)>)| {
        let (first, lookup) = failed.first()?;
        let hosts = list(failed.iter().map(|(_, lookup)| lookup.get("host")).unique(), 2);
        let (title, cause) = match is_missing {
            true => (format!("DNS has no record for {hosts}"), "a record is missing"),
            false => (
                format!("DNS server {} does not answer for {hosts}", lookup.get("server")),
                "the DNS server does not answer",
            ),
        };
        let mut finding = Finding::new(RULE.name, component("dns"), title, first.condition.place());
        (finding.episode, finding.cause) = (cause.to_owned(), cause.to_owned());
        finding.affected = failed.iter().map(|(it, _)| it.operator.reference()).collect();
        let operators = failed.iter().map(|(it, _)| it).unique_by(|it| it.operator.name()).collect_vec();
        finding.steps.extend(operators.iter().take(TOLD).filter_map(|it| it.step()));
        let names = list(operators.iter().map(|it| it.operator.name()), TOLD);
        finding.say(format!("Looking up {} fails with \"{}\" for {names}.", lookup.get("host"), lookup.get("error")));
        if is_missing {
            finding.say("The server answered, so the record is missing; for a route that is the wildcard record of the apps domain.");
        } else {
            finding.say("That points to the server or the path to it, not to a record.");
            blame_path(case, &mut finding);
        }
        finding.next_steps = vec![
            format!(
                "Run `dig {}` from a pod, from a node, and against the upstream server.",
                shell_word(lookup.get("host"))
            ),
            format!("Read the whole error: {}", command("describe", &first.operator.reference())),
            CAUTION.to_owned(),
        ];
        Some(finding)
    };
    group_by(failed, |(_, lookup)| is_missing(lookup.get("error"))).into_iter().filter_map(finding).collect()
}
