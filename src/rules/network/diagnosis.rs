//! From a failed call to what is at fault: the server, the path to it, or the caller's resolver or password.

use super::calls::{self, Call, Sign};
use super::dependency::{Verdict, Why};
use super::misaddressed;
use crate::cluster::address::Target;
use crate::cluster::graph::{Dependency, Graph};
use crate::cluster::network_policy::{self, Block, Direction};
use crate::cluster::service::{declared_ports, is_proxied, ports};
use crate::rules::prelude::*;

/// A restart of its server may fail a call, and is no fault yet.
const PATIENCE: Span = Span::seconds(90);

pub struct Diagnosis<'a, 'b> {
    pub case: &'a Case,
    pub broken: &'b Broken<'b>,
    pub graph: Graph<'a>,
}

impl<'a> Diagnosis<'a, '_> {
    pub fn of<'c>(&mut self, call: &'c Call<'a>) -> Option<Verdict<'a, 'c>> {
        let case = self.case;
        let service = match &call.target {
            Target::Service(service) => Some(Service::new(case, service.clone())),
            _ => None,
        };
        let mut verdict = match (&call.target, &service) {
            _ if is_api_server(call) => return None,
            _ if call.sign.is_answer() => answered(case, call, service.as_ref()),
            (Target::Local, _) => misaddressed::itself(call).filter(|_| call.is_serious()),
            (_, Some(service)) if call.sign.is_lookup() && service.object.is_some_and(is_proxied) => {
                unresolved(case, call)
            }
            (_, Some(service)) => {
                self.server_down(call, service).or_else(|| on_the_way(case, call, service.ready_pods().collect()))
            }
            (Target::Pod(pod), _) => on_the_way(case, call, case.resolve(pod).into_iter().collect()),
            _ => on_the_way(case, call, Vec::new()),
        }?;
        verdict.service = service.map(|service| service.reference);
        verdict.calls = vec![call];
        Some(verdict)
    }

    fn server_down<'c>(&mut self, call: &Call<'a>, service: &Service) -> Option<Verdict<'a, 'c>> {
        let (reference, broken) = (&service.reference, self.broken);
        let is_miswired = broken.has(Need::Serves, reference.clone());
        let is_dead = service.object.is_some() && service.failure().is_some();
        let mut is_explained = || {
            let paths = self.graph.walk(Dependency::of_users(reference), |link| broken.at(link, None).next().is_some());
            !paths.is_empty()
        };
        let has_lasted = service.last_change().is_some_and(|since| self.case.now() - since >= PATIENCE);
        let is_down = is_miswired || ((is_dead || service.is_missing) && (is_explained() || has_lasted));
        is_down.then_some(())?;
        let state = match service.pods.as_deref() {
            _ if service.is_missing => "does not exist",
            Some([]) => "has no pods",
            _ if is_dead => "has no ready pod",
            _ => "does not lead to its pods",
        };
        let mut verdict = verdict(call, Why::ServerDown, format!("Service {} {state}", reference.name), "");
        verdict.culprits.push(reference.clone());
        verdict.advice = format!("Mend the server first: {}", command("why", reference));
        Some(verdict)
    }
}

fn verdict<'a, 'c>(call: &Call<'a>, why: Why, fault: String, told: &str) -> Verdict<'a, 'c> {
    let server = match &call.target {
        Target::Service(service) if call.host.parse::<std::net::IpAddr>().is_ok() => service.name.clone(),
        _ if call.host.is_empty() => "its server".to_owned(),
        _ => call.host.clone(),
    };
    let from = call.address.as_ref().map(|it| format!("The address comes from {}.", it.host_from.told()));
    let mut verdict = Verdict::new(call.container, why, server, fault, format!("{} {told}", from.unwrap_or_default()));
    verdict.places.extend(call.address.iter().map(|address| address.host_from.place));
    verdict
}

/// The rules about the API server tell of its clients.
fn is_api_server(call: &Call) -> bool {
    let is_its_service = matches!(&call.target, Target::Service(it) if it.name == "kubernetes");
    is_its_service || call.port == Some(6443) || (call.port == Some(443) && call.host.ends_with(".0.1"))
}

/// The server is reached, and says no.
fn answered<'a, 'c>(case: &'a Case, call: &Call<'a>, service: Option<&Service>) -> Option<Verdict<'a, 'c>> {
    let pod = call.container.pod;
    // A server logs the same words when it turns a client away.
    let is_server = call.target == Target::Local
        || service.is_some_and(|it| it.pods.iter().flatten().any(|own| own.workload() == pod.workload()));
    (call.is_serious() && !is_server && (!call.host.is_empty() || calls::is_unwell(call.container))).then_some(())?;
    let (why, advice) = match call.sign {
        Sign::Credentials => {
            (Why::Credentials, "Compare the caller's user and password with those that the server has.")
        }
        Sign::ReadOnly => (
            Why::ReadOnly,
            "Find why the server is read-only: a replica taken for the primary, a full disk or a setting. Do not make a replica writable.",
        ),
        _ => (
            Why::Exhausted,
            "Find who holds the server's connections, and compare the clients' pools with its limit before raising that.",
        ),
    };
    let mut verdict = verdict(call, why, why.to_string(), "The network is not at fault: the server answers.");
    verdict.advice = advice.to_owned();
    if why != Why::Credentials {
        verdict.culprits.extend(service.filter(|it| it.object.is_some()).map(|service| service.reference.clone()));
    } else if let Some((_, password)) =
        call.address.as_ref().and_then(|it| misaddressed::login(case, call.container, it))
    {
        verdict.told += &format!(" The password comes from {}.", password.told());
        verdict.culprits.extend(password.source);
    } else if let Some(secret) = password_secret(call.container) {
        verdict.told += &format!(" The password comes from Secret {}.", secret.name);
        verdict.culprits.push(secret);
    }
    Some(verdict)
}

/// A must-gather holds no Secret's values, but a variable's name tells.
fn password_secret(container: Container) -> Option<ObjectRef> {
    let passwords = container.spec().key("env").items().filter(|it| regex!("(?i)PASS").is_match(it.key("name").str()));
    let secrets = passwords.filter_map(|entry| given(entry.get("valueFrom.secretKeyRef.name").str()));
    secrets.unique().exactly_one().ok().map(|name| ObjectRef::new("Secret", container.pod.namespace(), name))
}

/// The lookup fails although the name may be right.
fn unresolved<'a, 'c>(case: &'a Case, call: &Call<'a>) -> Option<Verdict<'a, 'c>> {
    let is_internal = call.target != Target::Outside;
    let own =
        misaddressed::resolver(case, call.container, &call.host).filter(|it| is_internal || it.fault.contains("None"));
    let blocked = || Some(policy(call, network_policy::to_dns(case, call.container.pod)?, "to DNS"));
    own.or_else(blocked).or_else(|| {
        call.is_serious().then_some(())?;
        let mut verdict = verdict(call, Why::Resolver, "DNS does not resolve it".to_owned(), "");
        verdict.advice = "Resolve the name from the pod, and look at the cluster's DNS pods.".to_owned();
        Some(verdict.with(Confidence::Likely))
    })
}

/// Nothing is known to be wrong with the server, whose pods these are.
fn on_the_way<'a, 'c>(case: &'a Case, call: &Call<'a>, servers: Vec<Object>) -> Option<Verdict<'a, 'c>> {
    let service = match &call.target {
        Target::Service(service) => Some(service),
        _ => None,
    };
    let (object, pod) = (service.and_then(|service| case.resolve(service)), call.container.pod);
    let is_missing = service.is_some_and(|service| case.lacks(service));
    if call.sign == Sign::NoResolver || (call.sign == Sign::NoSuchHost && !is_missing && service.is_some()) {
        return unresolved(case, call);
    }
    let port_on = |server: Object| {
        let called = i64::from(call.port?);
        let Some(service) = object.filter(|it| is_proxied(*it)) else { return Some(called) };
        let target = ports(service).find(|it| it.number == called)?.target();
        target.int().or_else(|| declared_ports(server).find(|it| it.is(target)).map(|it| it.number))
    };
    let blocks = servers.iter().map(|server| network_policy::between(case, pod, *server, port_on(*server)));
    let outside = || network_policy::to_outside(case, pod, call.port.map(i64::from));
    let block = blocks.collect::<Option<Vec<_>>>().and_then(|blocks| blocks.into_iter().next());
    let block = block.or_else(|| (call.target == Target::Outside && call.sign == Sign::Silent).then(outside)?);
    if let Some(block) = block {
        return Some(policy(call, block, &format!("to {}", call.server())));
    }
    let is_unwell = calls::is_unwell(call.container);
    (call.is_serious() && (is_unwell || call.address.is_some() || !servers.is_empty())).then_some(())?;
    if is_missing || call.sign == Sign::NoSuchHost {
        let fault = if is_missing { "no Service has that name" } else { "DNS has no such name" };
        let mut verdict = verdict(call, Why::WrongHost, fault.to_owned(), "");
        verdict.culprits.extend(call.address.iter().filter_map(|address| address.host_from.source.clone()));
        verdict.advice = "Correct the host in the caller's settings, or bring back what had that name.".to_owned();
        return Some(verdict.with(Confidence::Likely));
    }
    let fault = if call.sign == Sign::Refused { "the connection is refused" } else { "it gets no answer" };
    let told = match servers.iter().filter(|server| server.is("Ready")).count() {
        0 => "The server was not gathered.".to_owned(),
        ready => format!("The server has {}, and nothing that was collected shows why.", count(ready, "ready pod")),
    };
    let mut verdict = verdict(call, Why::Refused, fault.to_owned(), &told);
    verdict.advice =
        "Check the port, and that the server listens on its pod's address and not only on localhost.".to_owned();
    Some(verdict.with(if is_unwell { Confidence::Likely } else { Confidence::Possible }))
}

fn policy<'a, 'c>(call: &Call<'a>, block: Block, whither: &str) -> Verdict<'a, 'c> {
    let names = list(block.policies.iter().map(|policy| policy.name()), TOLD);
    let told = match block.direction {
        Direction::Ingress => {
            "The server's pods accept only what a policy allows, and no ingress rule admits this caller on that port."
                .to_owned()
        }
        Direction::Egress => {
            format!("The caller may send only what a policy allows, and no egress rule allows traffic {whither}.")
        }
    };
    let fault = if block.policies.len() == 1 {
        format!("NetworkPolicy {names} blocks it")
    } else {
        format!("NetworkPolicies {names} block it")
    };
    let mut verdict = verdict(call, Why::NetworkPolicy, fault, "");
    verdict.told = told;
    verdict.places.extend(block.policies.iter().map(|policy| policy.place()));
    verdict.culprits = block.policies.iter().map(|policy| policy.reference()).collect();
    verdict.advice = "Add a rule that allows this one connection. Do not delete the policy.".to_owned();
    verdict
}
