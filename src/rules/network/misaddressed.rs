//! Settings of a caller that cannot work: a host that is no Service, a port that the Service lacks, a resolver that
//! does not know the cluster, a password that differs from that of the other clients.

use super::calls::{self, Call};
use super::dependency::{Verdict, Why};
use super::wiring::ALIKE;
use crate::cluster::address::{self, Address, Sort, Target, Variable};
use crate::cluster::service::{declared_ports, is_proxied, ports};
use crate::cluster::workload;
use crate::rules::prelude::*;

/// The cluster's DNS Service by convention, and the node-local cache.
const CLUSTER_DNS: [&str; 3] = ["172.30.0.10", "10.96.0.10", "169.254.20.10"];

pub fn all<'a, 'c>(case: &'a Case, pods: &[Object<'a>], calls: &'c [Call<'a>]) -> Vec<Verdict<'a, 'c>> {
    let failed =
        calls.iter().filter(|call| !call.sign.is_answer()).into_group_map_by(|call| call.container.pod.namespace());
    let mut verdicts = Vec::new();
    for container in pods.iter().unique_by(|pod| pod.workload()).flat_map(|pod| pod.containers()) {
        let (pod, namespace) = (container.pod, container.pod.namespace());
        let nearby = failed.get(namespace).map_or(&[][..], Vec::as_slice);
        let own = nearby
            .iter()
            .filter(|call| call.container.pod.name() == pod.name() && call.container.name() == container.name());
        let in_files = own.filter_map(|call| call.address.clone()).filter(|it| it.host_from.sort == Sort::File);
        let addresses = address::of_container(case, pod, container.spec()).into_iter().chain(in_files).collect_vec();
        let is_mute = LazyCell::new(|| {
            calls::is_unwell(container) && container.restarts() > 1 && !calls::has_log(case, container)
        });
        let found = addresses.iter().filter_map(|address| {
            let target = Target::of(case, namespace, &address.host);
            let Target::Service(service) = &target else { return None };
            // Callers quote the errors of what they call, so any log of the namespace may show it.
            let is_to_it = |call: &&Call| {
                call.target == target && call.port.is_none_or(|it| address.port.is_none_or(|own| own == it))
            };
            let mut calls = nearby.iter().copied().filter(is_to_it).collect_vec();
            calls.sort_by_key(|call| call.container.pod.name() != pod.name());
            // A command has other things of the form `name:80`.
            (address.host_from.sort == Sort::Environment || !calls.is_empty()).then_some(())?;
            let verdict = match case.resolve(service) {
                Some(service) => wrong_port(container, address, service).or_else(|| {
                    (*is_mute).then(|| {
                        resolver(case, container, &address.host)
                            .or_else(|| odd_password(case, pods, container, address))
                    })?
                })?,
                None => wrong_host(case, container, (address, &addresses), service, !calls.is_empty())?,
            };
            let verdict = Verdict { calls, ..verdict };
            Some(if verdict.calls.is_empty() { verdict.with(Confidence::Likely) } else { verdict })
        });
        verdicts.extend(found);
    }
    verdicts
}

/// The workload that a missing Service is named after.
pub fn unexposed<'a>(case: &'a Case, service: &ObjectRef) -> Option<Object<'a>> {
    workload::SERVING.into_iter().find_map(|kind| case.object(kind, service.namespace(), &service.name))
}

fn set_by<'a, 'c>(mut verdict: Verdict<'a, 'c>, variable: &Variable) -> Verdict<'a, 'c> {
    verdict.places.push(variable.place);
    verdict.culprits.extend(variable.source.clone());
    verdict.advice = format!("Correct {}, and restart the pods.", variable.told());
    verdict
}

fn wrong_port<'a, 'c>(container: Container<'a>, address: &Address, service: Object) -> Option<Verdict<'a, 'c>> {
    let port = address.port.filter(|_| is_proxied(service) && ports(service).next().is_some())?;
    (!ports(service).any(|it| it.number == i64::from(port))).then_some(())?;
    let offered = list(ports(service).map(|it| it.number.to_string()).unique(), TOLD);
    let is_target = ports(service).any(|it| it.target().int() == Some(port.into()));
    let fault = format!("Service {} has port {offered}, not {port}", service.name());
    let mix_up = if is_target { " That is the port of the Service's pods, not its own." } else { "" };
    let told = format!("The port comes from {}.{mix_up}", address.port_from.told());
    let mut verdict = Verdict::new(container, Why::WrongPort, format!("{}:{port}", address.host), fault, told);
    verdict.places.push(service.cite("spec.ports"));
    verdict.service = Some(service.reference());
    Some(set_by(verdict, &address.port_from))
}

fn wrong_host<'a, 'c>(
    case: &Case,
    container: Container<'a>,
    (address, all): (&Address, &[Address]),
    service: &ObjectRef,
    has_failed: bool,
) -> Option<Verdict<'a, 'c>> {
    (case.lacks(service) && unexposed(case, service).is_none()).then_some(())?;
    let could_be_meant = |other: &Object| {
        address.port.is_none_or(|port| ports(*other).any(|it| it.number == i64::from(port)))
            && !all.iter().any(|it| it.host.split('.').next() == Some(other.name()))
    };
    let near = case.objects_in(kind::SERVICE, service.namespace()).into_iter().filter(could_be_meant);
    let near = near.map(|other| (strsim::jaro_winkler(other.name(), &service.name), other)).filter(|it| it.0 >= ALIKE);
    let near = near.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other);
    // Settings for a part that is not deployed are common, and harmless until they are used.
    (has_failed || (near.is_some() && address.port.is_some())).then_some(())?;
    let elsewhere = || case.unparsed_objects(kind::SERVICE).into_iter().find(|other| other.name() == service.name);
    let hint = match near.or_else(elsewhere) {
        Some(other) if other.namespace() == service.namespace() => format!(" The nearest name is {}.", other.name()),
        Some(other) => {
            format!(" There is one in another namespace, whose address is {}.{}.svc.", other.name(), other.namespace())
        }
        None => String::new(),
    };
    let fault = format!("no Service is named {}", service.name);
    let told = format!("The host comes from {}.{hint}", address.host_from.told());
    let mut verdict = Verdict::new(container, Why::WrongHost, address.host.clone(), fault, told);
    verdict.service = Some(service.clone());
    Some(set_by(verdict, &address.host_from))
}

/// A container that calls its own pod, where nothing declares that port.
pub fn itself<'a, 'c>(call: &Call<'a>) -> Option<Verdict<'a, 'c>> {
    let (address, port) = (call.address.as_ref()?, call.port?);
    let is_alone = call.container.pod.get("spec.containers").items().count() == 1;
    (is_alone && !declared_ports(call.container.pod).any(|it| it.number == i64::from(port))).then_some(())?;
    let told = format!("The host comes from {}.", address.host_from.told());
    let verdict = Verdict::new(call.container, Why::WrongHost, call.server(), "that is its own pod".to_owned(), told);
    Some(set_by(verdict, &address.host_from))
}

/// A DNS policy under which the names of Services are not found.
pub fn resolver<'a, 'c>(case: &'a Case, container: Container<'a>, host: &str) -> Option<Verdict<'a, 'c>> {
    let holder = workload::specified(case, container.pod)?;
    let spec = workload::template(holder).key("spec");
    let (policy, servers) = (spec.key("dnsPolicy"), spec.get("dnsConfig.nameservers").items().map(Value::str));
    let is_the_clusters = |server: &str| {
        CLUSTER_DNS.contains(&server) || matches!(Target::of(case, holder.namespace(), server), Target::Service(_))
    };
    let fault = match policy.str() {
        "None" if !servers.clone().any(is_the_clusters) => {
            format!("its dnsPolicy None sends lookups to {}", list(servers, TOLD))
        }
        "None" if !spec.get("dnsConfig.searches").exists() && !host.contains(".svc.") => {
            "its dnsPolicy None leaves it without search domains".to_owned()
        }
        "Default" => "its dnsPolicy Default sends lookups to the node's resolver".to_owned(),
        "ClusterFirst" | "" if spec.key("hostNetwork").is_true() => {
            "on the host's network, its dnsPolicy ClusterFirst sends lookups to the node's resolver".to_owned()
        }
        _ => return None,
    };
    let told = "Only the cluster's DNS, with its search domains, knows the names of Services.".to_owned();
    let mut verdict = Verdict::new(container, Why::Resolver, host.to_owned(), fault, told);
    verdict.places.push(holder.place_of(policy));
    verdict.advice = "Set dnsPolicy to ClusterFirst, or to ClusterFirstWithHostNet on the host's network.".to_owned();
    Some(verdict)
}

/// The user and the password that go with an address: `DB_USER` and `DB_PASSWORD` for `DB_HOST`.
pub fn login(case: &Case, container: Container, address: &Address) -> Option<(Variable, Variable)> {
    let prefix = address.host_from.name.rsplit_once('_')?.0;
    let variables = address::variables(case, container.pod, container.spec());
    let ending =
        |end: &Regex| variables.iter().find(|it| it.name.starts_with(prefix) && end.is_match(&it.name)).cloned();
    ending(regex!("(?i)USER(?:NAME)?$")).zip(ending(regex!("(?i)PASS(?:WORD|WD)?$")))
}

/// Without a log: the clients that are well log in to this host as the same user, all with another password.
fn odd_password<'a, 'c>(
    case: &Case,
    pods: &[Object],
    container: Container<'a>,
    address: &Address,
) -> Option<Verdict<'a, 'c>> {
    let (user, password) = login(case, container, address)?;
    let well = pods.iter().filter(|pod| pod.namespace() == container.pod.namespace() && pod.is("Ready"));
    let logins = well.unique_by(|pod| pod.workload()).flat_map(|pod| pod.containers()).filter_map(|other| {
        let same =
            address::of_container(case, other.pod, other.spec()).into_iter().find(|it| it.host == address.host)?;
        login(case, other, &same).filter(|(theirs, _)| theirs.value == user.value)
    });
    let theirs = logins.map(|(_, password)| password.value).collect_vec();
    (!theirs.is_empty() && !theirs.contains(&password.value)).then_some(())?;
    let fault = "its password is not that of the clients that work".to_owned();
    let told = format!(
        "It comes from {}, and differs from that of {} of the same user.",
        password.told(),
        count(theirs.len(), "ready client")
    );
    Some(set_by(Verdict::new(container, Why::Credentials, address.host.clone(), fault, told), &password))
}
