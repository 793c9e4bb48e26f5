use super::restart::{self, Killer, is_looping};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "probe-failing",
    summary: "A probe keeps restarting a container, or keeps it out of service.",
    explanation: "\
Reads `Unhealthy` and `Killing` Events, the kubelet's log and container statuses. It fires for a restart loop whose runs \
a liveness or startup probe ends, and for a running container that its readiness probe keeps unready: for 90 seconds \
and 10 failures, or 5 minutes where fewer are on record. The platform's own pods get 10 minutes, since guard pods and \
servers that shut down fail their probes in every rollout.

Readiness failures that are over, and those of terminating pods, are left alone. Probes of three or more workloads that \
time out on one node are one finding about that node.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    LivenessPort: "nothing listens on the probed port",
    LivenessTiming: "the probe times out",
    LivenessUnhealthy: "the application reports itself unhealthy",
    ReadinessPort: "nothing listens on the probed port",
    ReadinessTiming: "the probe times out",
    ReadinessUnhealthy: "the application reports itself unhealthy",
    Unknown: "the probe fails",
}

const OFTEN: usize = 10;
const WHEN_OFTEN: Span = Span::seconds(90);
const WHEN_SELDOM: Span = Span::minutes(5);
const IN_THE_PLATFORM: Span = Span::minutes(10);
const READINESS: &str = "Readiness";

fn check(case: &Case) -> Vec<Finding> {
    let killed = restart::loops(case, Killer::Probe);
    let events = in_events(case, "Pod", &["Unhealthy"]).filter_map(|seen| {
        let (probe, rest) = seen.error.split_once(" probe ")?;
        Some(Trouble { reason: probe, error: rest.split_once(':').map_or(rest, |(_, output)| output), ..seen })
    });
    let (readiness, deadly): (Vec<_>, Vec<_>) =
        events.chain(in_logs(case, "container-probe-failed")).partition(|seen| seen.reason == READINESS);
    let unready = unready(case, readiness, &killed);
    let mut failures = HashMap::<_, Vec<Trouble>>::default();
    deadly
        .into_iter()
        .for_each(|seen| failures.entry((seen.namespace, seen.name, seen.container)).or_default().push(seen));
    let killed = killed.into_iter().map(|mut victim| {
        let of_victim = failures.get(&(victim.namespace, victim.name, victim.container_name));
        if let Some(latest) = of_victim.into_iter().flatten().max_by_key(|seen| seen.until) {
            victim.telling = *latest;
            victim.why = case.read("probe-error", latest.error).unwrap_or_default();
        }
        victim
    });
    let common = |victim: &Victim| Common {
        object: victim.node().filter(|_| victim.why.get("scope") == "node"),
        reason: if victim.why.get("scope") == "node" { "timeout" } else { probe_of(victim) }.to_owned(),
    };
    groups(killed.chain(unready).collect(), 3, common).iter().map(|group| finding(case, group)).collect()
}

fn unready<'a>(case: &'a Case, failures: Vec<Trouble<'a>>, killed: &[Victim<'a>]) -> Vec<Victim<'a>> {
    // A container that keeps restarting is unready for that reason.
    let restarting = killed.iter().map(|victim| (victim.namespace, victim.name, victim.container_name));
    let backing_off = in_logs(case, "container-backing-off").chain(in_events(case, "Pod", &["BackOff"]));
    let backing_off = backing_off.filter(|seen| case.now() - seen.until < IN_THE_PLATFORM);
    let restarting: HashSet<_> =
        restarting.chain(backing_off.map(|seen| (seen.namespace, seen.name, seen.container))).collect();
    let states = live_containers(case).filter(|container| !container.is_ready()).filter_map(|container| {
        let probe = Some(container.spec().key("readinessProbe")).filter(|probe| probe.exists())?;
        let probed_from =
            container.running_since()? + Span::seconds(probe.key("initialDelaySeconds").int().unwrap_or(0));
        // Until its startup probe passes, nothing else is probed.
        let has_started = container.status.key("started").str() != "false";
        let since = container.unready_since().max(Some(probed_from));
        (has_started && !is_looping(case, container))
            .then(|| of_container(case, container, "Running but not ready", since, container.status.key("ready")))
    });
    let is_lasting = |victim: &Victim| {
        let patience = match victim.times_seen() {
            _ if is_platform(victim.namespace) => IN_THE_PLATFORM,
            OFTEN.. => WHEN_OFTEN,
            _ => WHEN_SELDOM,
        };
        let is_restarting = restarting.contains(&(victim.namespace, victim.name, victim.container_name));
        match victim.sightings.iter().find(|seen| seen.is_state()) {
            _ if is_restarting => false,
            // Earlier failures may belong to an earlier rollout.
            Some(state) => case.now() - state.at >= patience,
            None => !victim.is_over() && victim.times_seen() >= OFTEN && victim.outlasts(case, patience),
        }
    };
    let found = victims(case, kind::POD, states.chain(failures), is_stated).into_iter().filter(is_lasting);
    found.map(|victim| victim.explained(case, "probe-error")).collect()
}

fn probe_of(victim: &Victim) -> &'static str {
    let says = |text: &str| victim.sightings.iter().any(|seen| seen.error.contains(text));
    match victim.telling.reason {
        _ if !victim.sightings.iter().any(|seen| seen.reason == "Killing") => READINESS,
        "Startup" => "Startup",
        "Liveness" => "Liveness",
        _ if says("startup probe") => "Startup",
        _ => "Liveness",
    }
}

/// `GET /healthz on port 8080`.
fn action(probe: Value) -> Option<String> {
    let (http, command) = (probe.key("httpGet"), probe.get("exec.command"));
    if http.exists() {
        Some(format!("GET {} on port {}", http.key("path").str(), http.key("port").str()))
    } else if command.exists() {
        Some(format!("running {}", innermost(&command.items().map(Value::str).join(" "))))
    } else {
        let port =
            ["tcpSocket.port", "grpc.port"].into_iter().map(|path| probe.get(path)).find(|port| port.exists())?;
        Some(format!("connecting to port {}", port.str()))
    }
}

fn finding(case: &Case, group: &Group) -> Finding {
    let lead = &group.lead;
    let probe = probe_of(lead);
    let (name, is_readiness) = (probe.to_lowercase(), probe == READINESS);
    let spec = lead.container().map(|container| container.spec().key(&format!("{name}Probe")));
    let how = spec.and_then(action).map(|action| format!(" ({action})")).unwrap_or_default();
    let output =
        Some(innermost(lead.telling.error)).filter(|output| lead.telling.reason == probe && !output.is_empty());
    let what = if is_readiness {
        let (container, period) = (lead.container_name, group.period(case));
        format!(
            "Container {container} of pod {} has failed its readiness probe{how} {period}, so Services send it no traffic.",
            lead.name
        )
    } else {
        format!("{}, because the kubelet kills it when its {name} probe{how} fails.", restart::told(lead))
    };
    let title = match (group.is_shared(), is_readiness) {
        (true, _) => format!("Probes of {} time out on node {}", group.who(), group.subject.name),
        (false, true) => format!("Readiness probe keeps {} out of service", group.who()),
        (false, false) => format!("{probe} probe keeps restarting {}", group.who()),
    };
    let said = output.as_ref().map(|output| format!("The probe reports \"{output}\".")).unwrap_or_default();
    let mut finding = group.finding(case, &RULE, title, &[what, said]);
    finding.because(match (is_readiness, lead.why.get("word")) {
        (false, "port") => Why::LivenessPort,
        (false, "timing") => Why::LivenessTiming,
        (false, "unhealthy") => Why::LivenessUnhealthy,
        (true, "port") => Why::ReadinessPort,
        (true, "timing") => Why::ReadinessTiming,
        (true, "unhealthy") => Why::ReadinessUnhealthy,
        _ => Why::Unknown,
    });
    if !is_readiness {
        finding.steps = restart::steps(lead);
        let ending = lead
            .container()
            .and_then(Container::last_exit)
            .map(|exit| format!(" Exit code {} only reflects the kill.", exit.code));
        finding.rule_out(format!("The application does not crash by itself.{}", ending.unwrap_or_default()));
    }
    if output.is_none() {
        finding.lacks("No Event or kubelet line gives the probe's output.");
    }
    if lead.why.get("scope") == "node" {
        group.needed_nodes(case, [Need::Memory, Need::Runtime], &mut finding);
    }
    finding.needed(Need::Allowed, lead.reference(), group.moment(case));
    let advice = lead.why_or("advice", "Find why the check fails, or whether it checks the right thing");
    finding.advise(format!("{advice}: {}", command("describe", &lead.reference())));
    finding.advise("Do not remove the probe: that hides the fault and sends traffic to a broken pod.");
    finding
}
