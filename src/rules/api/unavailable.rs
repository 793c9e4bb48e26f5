use super::cut_off;
use super::fault::Fault;
use super::fault::Why;
use super::outage::{self, FailedCall, Outage};
use crate::layout::Run;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "apiserver-unavailable",
    summary: "The Kubernetes API did not answer its clients.",
    explanation: "\
Kubelets and leaders renew a lease every few seconds, so the rule reads their failed calls: refused, unanswered or \
timed out. It is an outage if at least two clients fail for 10 seconds or more, and no fewer kubelets fail than carry \
on. One node's trouble is not an outage, and neither is a rollout in which the servers restart one at a time while \
clients carry on. The API servers' own logs add whether one was shut down or died, and when it served again.

If pods or Events were created meanwhile, the API was not down, and the finding says which clients were cut off. Clients \
that wait for a new cluster's first start are left alone.

Each outage is a finding: critical while it lasts, and a warning once it is over. It is history if it fell in an \
install or update, or followed an orderly shutdown and was over in 3 minutes. The outages of an install are told as one.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

/// A server goes on serving for up to 129 s after it is told to stop.
const SHUTDOWN_DELAY: Span = Span::seconds(140);
/// Where there is one server, a rollout leaves none for a minute or two.
const LONGEST_ROLLOUT: Span = Span::minutes(3);
/// Clients notice a death at their next call, and a return once the server is ready.
const NOTICED_WITHIN: Span = Span::seconds(30);
const OUTAGES_TOLD: usize = 6;
const NAMESPACES: [&str; 2] = ["openshift-kube-apiserver", "kube-system"];

fn check(case: &Case) -> Vec<Finding> {
    let outages = outage::all(case);
    if outages.is_empty() {
        return Vec::new();
    }
    let (maintenance, servers) = (Maintenance::of(case), Servers::of(case));
    let in_install = |outage: &Outage| maintenance.at(outage.end).is_some_and(|work| work.is_install);
    let (whole, partial): (Vec<_>, Vec<_>) = outages.into_iter().partition(|outage| outage.served.is_empty());
    let mut findings = Vec::new();
    for outages in [whole, partial] {
        let (of_install, later) = outages.split_at(outages.iter().take_while(|outage| in_install(outage)).count());
        let episodes = [of_install].into_iter().chain(few_episodes(later, Span::seconds(1), |outage| outage.start));
        findings.extend(episodes.filter_map(|outages| match outages.first()?.served.is_empty() {
            true => finding(case, outages, &servers),
            false => cut_off::finding(case, outages),
        }));
    }
    findings.into_iter().map(|found| found.excused(case)).collect()
}

/// What the API servers did themselves.
struct Servers<'a> {
    stops: Vec<Signal<'a>>,
    starts: Vec<Signal<'a>>,
    /// Containers that ended and were restarted in the same pod, which a rollout never does.
    deaths: Vec<(Object<'a>, Step)>,
}

impl<'a> Servers<'a> {
    fn of(case: &'a Case) -> Servers<'a> {
        let pods = NAMESPACES.into_iter().flat_map(|namespace| case.objects_in(kind::POD, namespace));
        let deaths = pods.filter(|pod| pod.name().starts_with("kube-apiserver-")).filter_map(|pod| {
            let exit = pod.container(source::API_SERVER)?.previous_exit()?;
            let text =
                format!("The API server on {} exited with code {} ({})", pod.node_name(), exit.code, exit.reason);
            Some((pod, Step::of_object("apiserver-exited", exit.finished?, text, exit.place)))
        });
        Servers {
            stops: case.signals("apiserver-stopping"),
            starts: case.signals("apiserver-serving"),
            deaths: deaths.collect(),
        }
    }

    /// The end of an earlier run's log, where no pod says how that run ended.
    fn last_words(&self, case: &Case, period: (Time, Time)) -> Vec<(ObjectRef, Step)> {
        let of_run = |start: &Signal| {
            let (pod, container) = start.writer().filter(|_| start.run() == Run::Current)?;
            let last = case.container_log(pod.namespace(), &pod.name, container, Run::Previous)?.tail(1).pop()?;
            // A quiet server's last line can be well before its end, but not its successor's first.
            let at =
                last.at.filter(|at| *at <= period.1 && (period.0..=period.1 + NOTICED_WITHIN).contains(&start.at))?;
            let text = format!("Last line of the API server on {}", start.writer_node());
            Some((pod, Step::new("apiserver-exited", start.source(), at, text, last.place)))
        };
        self.starts.iter().filter_map(of_run).collect()
    }

    fn deaths_in(&self, case: &Case, period: (Time, Time)) -> Vec<(ObjectRef, Step)> {
        let stated = self.deaths.iter().filter(|(_, step)| (period.0 - NOTICED_WITHIN..=period.1).contains(&step.at));
        let stated = stated.map(|(pod, step)| (pod.reference(), step.clone()));
        stated.chain(self.last_words(case, period)).unique_by(|(pod, _)| pod.clone()).collect()
    }
}

/// The first signal of each node in a period.
fn first_by_node<'a>(signals: &[Signal<'a>], from: Time, to: Time) -> Vec<Signal<'a>> {
    let in_period = signals.iter().copied().filter(|signal| (from..=to).contains(&signal.at));
    in_period.unique_by(|signal| signal.writer_node()).collect()
}

fn finding(case: &Case, outages: &[Outage], servers: &Servers) -> Option<Finding> {
    let (start, end) = (outages.first()?.start, outages.last()?.end);
    let failures = || outages.iter().flat_map(|outage| &outage.failures);
    let faults = group_by(failures(), |failure| &failure.fault);
    let (&fault, _) = faults.iter().max_by_key(|(_, failures)| failures.len())?;
    let downtime = Span(outages.iter().map(|outage| (outage.end - outage.start).0).sum());
    let returns = first_by_node(&servers.starts, start, end + NOTICED_WITHIN);
    let is_back = returns.iter().any(|started| started.at + NOTICED_WITHIN >= end);
    let status = if is_back {
        Status::Resolved
    } else {
        Watch::of(case, &[source::KUBELET, source::API_SERVER]).judge(end, NOTICED_WITHIN)
    };
    let is_active = !status.is_over();
    let since = when(case, start);
    let title = match (is_active, outages.len()) {
        (true, _) => format!("The API has not been answering since {since}"),
        (false, 1) => format!("The API did not answer for {downtime} from {since}"),
        (false, outages) => format!("The API did not answer {} from {since}, {downtime} in all", times(outages)),
    };
    let mut finding =
        Finding::new(RULE.name, ObjectRef::component("kube-apiserver"), title, failures().next()?.signal.place);
    finding.status = status;
    finding.severity = if status == Status::Active { Severity::Critical } else { Severity::Warning };
    (finding.began, finding.anchor, finding.ended) = (Some(start), Some(start), (!is_active).then_some(end));
    finding.episode = episode_name(start);
    finding.measure = Some((downtime, "without the API"));
    finding.because(fault.why);
    let clients = outages.iter().map(Outage::clients).max()?;
    let nodes = outages.iter().flat_map(Outage::nodes).sorted().dedup().collect_vec();
    let on_nodes = if nodes.len() > 1 { format!(" on {}", count(nodes.len(), "node")) } else { String::new() };
    finding.say(format!(
        "Between {since} and {}, {}{on_nodes} failed to renew their leases: {}.",
        when_after(case, start, end),
        count(clients, "client"),
        fault.why
    ));
    for outage in outages.iter().rev().take(OUTAGES_TOLD) {
        finding.tell(failed_calls(&outage.failures));
    }
    for started in &returns {
        let text = format!("The API server on {} is serving", started.writer_node());
        finding.steps.push(Step::of_signal("apiserver-serving", *started, text));
    }
    finding.advise(format!("See what else happened then: {}", timeline_around(start)));
    explain(case, &mut finding, servers, (start, end), fault);
    finding.say(match is_active {
        true => "While it lasts nothing can be scheduled or changed, and controllers lose their leases.",
        false => "Running pods carried on, but nothing could be scheduled or changed meanwhile.",
    });
    finding.advise("Do not restart the controllers that complain: they recover by themselves.");
    finding.breaks(Need::Serves, [finding.subject.clone()]);
    finding.breaks(Need::ApiAccess, nodes.into_iter().map(ObjectRef::node));
    fault.needs(case, &mut finding);
    Some(finding)
}

pub fn failed_calls(failures: &[FailedCall]) -> Option<Step> {
    let by_fault = group_by(failures, |failure| &failure.fault);
    let typical = by_fault.values().max_by_key(|failures| failures.len())?.first()?;
    let signals = failures.iter().map(|failure| failure.signal).collect_vec();
    let such_as = if by_fault.len() > 1 { ", with errors such as" } else { "" };
    let text = format!("Clients cannot reach the API{such_as}: {}", after_request(typical.signal.get("error")));
    Step::folded("api-unreachable", &signals, text)
}

/// Tells a server that died from one that was shut down, and both from servers that ran all along.
fn explain(case: &Case, finding: &mut Finding, servers: &Servers, (start, end): (Time, Time), fault: &Fault) {
    let stops = first_by_node(&servers.stops, start - SHUTDOWN_DELAY, end);
    let deaths = servers.deaths_in(case, (start, end));
    for stop in &stops {
        let text = format!("The API server on {} shuts down", stop.writer_node());
        finding.steps.push(Step::of_signal("apiserver-stopping", *stop, text));
    }
    let ran = case.covered(source::API_SERVER).filter(|log| log.from <= start && end <= log.to).collect_vec();
    if let Some((pod, _)) = deaths.first() {
        let pods = list(deaths.iter().map(|(pod, _)| &pod.name), 3);
        let how = if stops.is_empty() { "ended without shutting down" } else { "was stopped" };
        finding.say(format!("In {pods} the server {how}, and was restarted in the same pod."));
        finding.because(Why::ServerDied);
        finding.rule_out("It was no rollout: that replaces the pod, after an orderly shutdown.");
        let (name, namespace) = (shell_word(&pod.name), shell_word(pod.namespace()));
        let command = format!("`mustread logs {name} -n {namespace} -c kube-apiserver --previous`");
        finding.next_steps.insert(0, format!("Read the server's last lines: {command}"));
    } else if let Some(stop) = stops.first() {
        let nodes = list(stops.iter().map(|stop| stop.writer_node()), 3);
        finding.say(format!(
            "From {} the server on {nodes} shut down in order, as in a rollout, and no other took over its clients.",
            when(case, stop.at)
        ));
        finding.because(Why::ServerRestarted);
        if finding.status == Status::Resolved && end - start <= LONGEST_ROLLOUT {
            finding.severity = Severity::Info;
        }
        finding.advise("If other servers were up, check that the load balancer probes /readyz.");
    } else if ran.is_empty() {
        finding.confidence = Confidence::Likely;
        finding.lacks("No API server's log covers the outage, so it may have been the load balancer's.");
    } else if fault.why == Why::Timeout {
        finding.say("The API servers kept running, so they were overloaded or waiting, as for etcd or a webhook.");
    } else {
        finding.say("The API servers kept running, which points at the load balancer or the network before them.");
        finding.advise("Check the internal API load balancer's health checks and its log.");
    }
    for (pod, step) in deaths {
        finding.needed(Need::Memory, pod.clone(), None);
        if let Some(node) = case.resolve(&pod).map(|pod| ObjectRef::node(pod.node_name())) {
            finding.needed(Need::Uptime, node.clone(), end);
            finding.needed(Need::Memory, node, None);
        }
        finding.culprits.push(pod);
        finding.steps.push(step);
    }
}
