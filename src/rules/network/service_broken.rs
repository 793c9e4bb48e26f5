use super::calls::{self, Call};
use super::entrance::{self, Entrance};
use super::misaddressed;
use super::wiring::{self, Miswired, Proof};
use crate::cluster::address::{self, Target};
use crate::cluster::workload;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "service-broken",
    summary: "A Service, or the Route or Ingress in front of it, leads nowhere.",
    explanation: "\
Compares each Service's selector, target ports and protocols with its pods, and names the label or port that differs from \
the nearest ones. It also tells of a Service that is missing, scaled to zero or without a ready pod, and of a Route or \
Ingress that is rejected, asks for a port that the Service lacks, or is cut off by NetworkPolicies.

A Service without pods is often harmless, so it fires only if a Route, an Ingress or a pod's settings need the Service, a \
call to it fails, it was scaled down lately, or pods that are plainly meant for it stand unselected. A container may \
listen on a port that it does not declare, so a numeric target port takes a probe of another port or a failed call. In \
the platform's namespaces only a Route makes it fire. Idled workloads are left alone.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Selector: "its selector does not fit its pods",
    TargetPort: "its target port fits no port of its pods",
    Protocol: "its protocol is not that of its pods",
    ScaledToZero: "its workload is scaled to zero",
    Missing: "the Service does not exist",
    NoReadyPod: "none of its pods is ready",
    Rejected: "the router rejects the Route",
    RoutePort: "the Service lacks the port that is asked for",
    NetworkPolicy: "a NetworkPolicy keeps the router out",
}

/// Pods come some time after their Service, and a restart leaves a gap.
const PATIENCE: Span = Span::minutes(2);

/// Who needs a Service.
#[derive(Default)]
struct Users<'a, 'c> {
    entrances: Vec<Entrance<'a>>,
    calls: Vec<&'c Call<'a>>,
    /// The workloads whose settings name it.
    clients: Vec<(ObjectRef, Place)>,
}

fn check(case: &Case) -> Vec<Finding> {
    let mut users = BTreeMap::<ObjectRef, Users>::new();
    entrance::all(case).into_iter().for_each(|it| users.entry(it.service.clone()).or_default().entrances.push(it));
    let own = case.unparsed_objects(kind::SERVICE).into_iter().filter(|it| !is_platform(it.namespace()));
    own.for_each(|service| _ = users.entry(service.reference()).or_default());
    let services = users.keys().map(|reference| Service::new(case, reference.clone())).collect_vec();
    let faults = services.iter().map(|service| wiring::of(case, service)).collect_vec();
    let suspects: HashSet<_> = services
        .iter()
        .zip(&faults)
        .filter(|(_, fault)| fault.is_some())
        .map(|(it, _)| it.reference.namespace())
        .collect();
    let pods = calls::application_pods(case);
    let calls = calls::failed(case, &pods, |namespace| suspects.contains(namespace));
    for call in calls.iter().filter(|call| !call.sign.is_answer()) {
        if let Target::Service(service) = &call.target {
            users.entry(service.clone()).or_default().calls.push(call);
        }
    }
    for pod in pods.iter().filter(|pod| suspects.contains(pod.namespace())).unique_by(|pod| pod.workload()) {
        for (service, place) in address::services_called(case, *pod) {
            users.entry(service).or_default().clients.push((pod.workload(), place));
        }
    }
    let mut findings = entrance::rejected(case).collect_vec();
    for (service, fault) in services.iter().zip(faults) {
        let users = &users[&service.reference];
        let own = fault.and_then(|fault| miswired(case, service, fault, users));
        match own.or_else(|| without_ready_pod(case, service, users)) {
            Some(finding) => findings.push(finding),
            None => findings.extend(users.entrances.iter().filter_map(|entrance| {
                entrance.wrong_port(service.object?).or_else(|| entrance.walled_off(case, service))
            })),
        }
    }
    findings.extend(users.iter().filter(|(it, _)| case.lacks(it)).filter_map(|(it, users)| missing(case, it, users)));
    findings
}

impl Users<'_, '_> {
    fn finding(&self, case: &Case, service: &ObjectRef, why: Why, fault: &str, told: &str, place: Place) -> Finding {
        let mut finding = Finding::new(RULE.name, service.clone(), format!("{} {fault}", service.told()), place);
        finding.because(why);
        finding.say(told);
        let entrances = self.entrances.iter().map(|it| it.object.reference()).unique().collect_vec();
        let callers = self.calls.iter().map(|call| call.container.pod.workload()).unique().collect_vec();
        let clients =
            self.clients.iter().map(|(client, _)| client.clone()).filter(|it| !callers.contains(it)).collect_vec();
        let names = |objects: &[ObjectRef]| list(objects.iter().map(|it| format!("{} {}", it.kind, it.name)), TOLD);
        if !entrances.is_empty() {
            finding.say(format!("Requests through {} find no backend.", names(&entrances)));
        }
        match self.calls.first() {
            Some(call) => finding.say(format!("Calls from {} fail with \"{}\".", names(&callers), call.error())),
            None if clients.is_empty() => {}
            None => finding.say(format!("The settings of {} name it.", names(&clients))),
        }
        finding.cite(self.entrances.iter().map(|it| it.place).chain(self.clients.iter().map(|it| it.1)).take(TOLD));
        finding.tell(self.calls.iter().take(TOLD).filter_map(|call| call.step(case)));
        finding.breaks(Need::Serves, [service.clone()]);
        finding.affected = [entrances, callers, clients].concat();
        finding
    }
}

fn is_young(case: &Case, object: Object) -> bool {
    case.clock.is_stated && object.created().is_some_and(|created| case.now() - created < PATIENCE)
}

fn miswired(case: &Case, service: &Service, fault: Miswired, users: &Users) -> Option<Finding> {
    let is_hit = |call: &&Call| {
        !call.sign.is_lookup() && fault.only_port.is_none_or(|it| call.port.map(i64::from) == Some(it.number))
    };
    let users = Users {
        entrances: users
            .entrances
            .iter()
            .filter(|it| fault.only_port.is_none_or(|port| it.uses(port)))
            .cloned()
            .collect(),
        calls: users.calls.iter().copied().filter(is_hit).collect(),
        clients: users.clients.clone(),
    };
    let is_needed = !users.entrances.is_empty() || !users.clients.is_empty();
    let is_early = fault.backend.is_none() && is_young(case, service.object?);
    let is_proven = fault.proof == Proof::None || (fault.proof == Proof::User && is_needed && !is_early);
    (is_proven || !users.calls.is_empty()).then_some(())?;
    let mut finding = users.finding(case, &service.reference, fault.why, &fault.short, &fault.told, fault.places[0]);
    finding.cite(fault.places);
    if users.calls.is_empty() && users.entrances.is_empty() {
        finding.confidence = Confidence::Likely;
    }
    match fault.backend {
        Some(backend) if workload::is_scaled_to_zero(backend) => {
            finding.accuse([backend.reference()]);
            finding.breaks(Need::Runs, [backend.reference()]);
        }
        Some(pod) => {
            finding.touches.push(pod.workload());
            if pod.is("Ready") {
                finding.rule_out(format!("The application is not down: pod {} is ready.", pod.name()));
            }
        }
        None => {}
    }
    finding.advise(format!("Compare the Service with its pods: {}", command("describe", &service.reference)));
    finding.advise(fault.advice);
    Some(finding)
}

/// The pods' own fault is the cause. This tells what it takes down.
fn without_ready_pod(case: &Case, service: &Service, users: &Users) -> Option<Finding> {
    let entrance = users.entrances.first().filter(|_| !is_platform(service.reference.namespace()))?;
    let (pods, since) = (service.pods.as_ref()?, service.last_change()?);
    (service.failure().is_some() && case.now() - since >= PATIENCE).then_some(())?;
    let told = format!("None of its pods is ready: {}.", list(pods.iter().map(|pod| pod.name()), TOLD));
    let mut finding =
        users.finding(case, &service.reference, Why::NoReadyPod, "has no ready pod", &told, entrance.place);
    finding.began = Some(since);
    finding.needed(Need::Serves, service.reference.clone(), case.now());
    finding.advise(format!("See why they are not ready: {}", command("describe", &pods.first()?.reference())));
    Some(finding)
}

fn missing(case: &Case, service: &ObjectRef, users: &Users) -> Option<Finding> {
    let entrance = users.entrances.iter().find(|entrance| !is_young(case, entrance.object));
    // A name that nothing in the namespace stands for is the caller's mistake.
    let orphan = misaddressed::unexposed(case, service);
    let call = users.calls.first().filter(|_| orphan.is_some());
    let place = entrance.map(|entrance| entrance.place).or(call.map(|call| call.last().place))?;
    let present = case.objects_in(kind::SERVICE, service.namespace()).into_iter().map(Object::name);
    let hint = match orphan {
        Some(orphan) => format!(", although {} {} is there", orphan.kind.name, orphan.name()),
        None => nearest(&service.name, present),
    };
    let told = format!("The namespace {} has no Service {}{hint}.", service.namespace(), service.name);
    let mut finding = users.finding(case, service, Why::Missing, "does not exist", &told, place);
    finding.needed([Need::Exists, Need::Admitted], service.clone(), case.now());
    finding.advise("Create the Service again, or correct its name where it is used.");
    Some(finding)
}
