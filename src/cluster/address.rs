//! The servers that a container is told to call, and what a host name stands for inside the cluster.

use std::net::IpAddr;

use base64::Engine;
use itertools::Itertools;
use regex::regex;

use super::{Pod, workload};
use crate::case::{Case, Object, ObjectRef, Place, kind};
use crate::parse::document::Value;
use crate::parse::pasted::Detail;

/// A setting of a container. Its value may be a password, so only what [`Address`] takes from it may be told.
#[derive(Clone)]
pub struct Variable {
    pub sort: Sort,
    pub name: String,
    pub value: String,
    /// The ConfigMap or Secret that holds it.
    pub source: Option<ObjectRef>,
    /// For a Secret the line of its name, so that no citation shows the value.
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Environment,
    Command,
    /// A key of a ConfigMap that the pod mounts.
    File,
}

#[derive(Clone)]
pub struct Address {
    pub host: String,
    pub port: Option<u16>,
    pub host_from: Variable,
    /// The same, unless the port has a variable of its own.
    pub port_from: Variable,
}

/// Where a host name or an IP address leads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// It has the form of a Service's name, whether or not that exists.
    Service(ObjectRef),
    Pod(ObjectRef),
    /// The caller's own pod.
    Local,
    Outside,
}

impl Variable {
    /// `variable DB_HOST in Secret login`.
    pub fn told(&self) -> String {
        let source = self.source.as_ref().map(|it| format!(" in {} {}", it.kind, it.name)).unwrap_or_default();
        match self.sort {
            Sort::Environment => format!("variable {}{source}", self.name),
            Sort::Command => "its command".to_owned(),
            Sort::File => format!("the file {}{source}", self.name),
        }
    }
}

/// The entries of a ConfigMap or a Secret, if it was gathered.
fn entries(case: &Case, source: ObjectRef, key: Option<&str>) -> Vec<Variable> {
    let (gathered, is_secret) = (case.resolve(&source), source.kind == "Secret");
    // `describe` shows no Secret's values.
    let whole = gathered.filter(|it| it.detail() == Detail::Whole);
    let Some(object) = whole.or_else(|| case.manifest_of(&source)).or(gathered) else { return Vec::new() };
    let variable = |name: &str, value: Value, is_encoded: bool| {
        let decoded = || String::from_utf8(base64::prelude::BASE64_STANDARD.decode(value.str()).ok()?).ok();
        Some(Variable {
            sort: Sort::Environment,
            name: name.to_owned(),
            value: if is_encoded { decoded()? } else { value.str().to_owned() },
            source: Some(source.clone()),
            place: if is_secret { object.place() } else { object.place_of(value) },
        })
    };
    let maps = [("data", is_secret), ("stringData", false)].into_iter();
    let all = maps.flat_map(|(map, is_encoded)| object.get(map).entries().map(move |entry| (entry, is_encoded)));
    let wanted = all.filter(|((name, _), _)| key.is_none_or(|key| key == *name));
    wanted.filter_map(|((name, value), is_encoded)| variable(name, value, is_encoded)).collect()
}

/// The variables of a container of a pod or a workload, as far as their values were gathered.
pub fn variables(case: &Case, owner: Object, container: Value) -> Vec<Variable> {
    let read = |reference: Value, kind, key| {
        entries(case, ObjectRef::new(kind, owner.namespace(), reference.key("name").str()), key)
    };
    let mut variables = Vec::new();
    for from in container.key("envFrom").items() {
        let all = [read(from.key("configMapRef"), "ConfigMap", None), read(from.key("secretRef"), "Secret", None)];
        let prefixed = |it: Variable| Variable { name: format!("{}{}", from.key("prefix").str(), it.name), ..it };
        variables.extend(all.into_iter().flatten().map(prefixed));
    }
    for entry in container.key("env").items() {
        let (name, value) = (entry.key("name").str().to_owned(), entry.key("value"));
        for (path, kind) in [("valueFrom.configMapKeyRef", "ConfigMap"), ("valueFrom.secretKeyRef", "Secret")] {
            let Some(reference) = Some(entry.get(path)).filter(|it| it.exists()) else { continue };
            let found = read(reference, kind, Some(reference.key("key").str()));
            variables.extend(found.into_iter().map(|it| Variable { name: name.clone(), ..it }));
        }
        if value.exists() {
            variables.push(Variable {
                sort: Sort::Environment,
                name,
                value: value.str().to_owned(),
                source: None,
                place: owner.place_of(value),
            });
        }
    }
    // The last of a name counts.
    variables.into_iter().rev().unique_by(|variable| variable.name.clone()).collect()
}

/// Each `host:port` and each URL's host in a text.
pub fn hosts_in(text: &str) -> impl Iterator<Item = (&str, Option<u16>)> {
    let address = regex!(
        r"://(?:[^\s/@]*@)?([a-z0-9][a-z0-9.-]*)(?::([0-9]{2,5}))?|(?:^|[\s,=(/'\x22])([a-z][a-z0-9.-]*|[0-9]+(?:\.[0-9]+){3}):([0-9]{2,5})(?:$|[\s,/);'\x22]|[.:]\s|[.:]$)"
    );
    let mut from = 0;
    std::iter::from_fn(move || {
        let found = address.captures_at(text, from)?;
        let (host, port) = (found.get(1).or(found.get(3))?, found.get(2).or(found.get(4)));
        // The separator after one address may be the one before the next.
        from = port.unwrap_or(host).end();
        Some((host.as_str().trim_end_matches('.'), port.and_then(|port| port.as_str().parse().ok())))
    })
}

/// The words of a text that could be host names.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '.' | '_'));
    words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty())
}

/// The addresses in a container's variables, and in its command.
pub fn of_container(case: &Case, owner: Object, container: Value) -> Vec<Address> {
    let variables = variables(case, owner, container);
    let address = |host: &str, port, host_from: &Variable, port_from: &Variable| Address {
        host: host.to_owned(),
        port,
        host_from: host_from.clone(),
        port_from: port_from.clone(),
    };
    let mut addresses = Vec::new();
    let is_about_others = |it: &&Variable| !regex!("(?i)PASS|SECRET|TOKEN|_KEY|IMAGE|NO_PROXY").is_match(&it.name);
    for variable in variables.iter().filter(is_about_others) {
        addresses.extend(hosts_in(&variable.value).map(|(host, port)| address(host, port, variable, variable)));
        let role = regex!("(?i)(?:HOST|HOSTNAME|SERVER|ADDR|ADDRESS|ENDPOINT)$").find(&variable.name);
        if let Some(role) = role.filter(|_| regex!("^[a-z0-9][a-z0-9.-]*$").is_match(&variable.value)) {
            let port_name = format!("{}PORT", &variable.name[..role.start()]);
            // A bare PORT is the one that the container listens on.
            let port = variables.iter().find(|it| role.start() > 0 && it.name.eq_ignore_ascii_case(&port_name));
            let number = port.and_then(|port| port.value.parse().ok());
            addresses.push(address(&variable.value, number, variable, port.unwrap_or(variable)));
        }
    }
    for part in ["command", "args"].into_iter().flat_map(|key| container.key(key).items()) {
        let (name, value, source) = Default::default();
        let from = Variable { sort: Sort::Command, name, value, source, place: owner.place_of(part) };
        let is_service = |host: &&str| match Target::of(case, owner.namespace(), host) {
            Target::Service(service) => host.contains(".svc") || case.resolve(&service).is_some(),
            _ => false,
        };
        // A bare word is a host only to a tool that takes one.
        let takes_host = regex!(r"\b(?:nc|ncat|nslookup|getent|dig|ping|pg_isready|mysqladmin|redis-cli|wait-for\S*) ");
        let bare = words(part.str()).filter(|_| takes_host.is_match(part.str())).map(|word| (word, None));
        let named = hosts_in(part.str()).chain(bare.filter(|(host, _)| is_service(host))).unique_by(|(host, _)| *host);
        addresses.extend(named.map(|(host, port)| address(host, port, &from, &from)));
    }
    addresses
}

/// The addresses in the ConfigMaps that a pod mounts. Many are in comments, or never called.
pub fn in_files(case: &Case, pod: Object) -> Vec<Address> {
    let mounted = pod.get("spec.volumes").items().map(|volume| volume.get("configMap.name").str());
    let files = mounted.flat_map(|name| entries(case, ObjectRef::new("ConfigMap", pod.namespace(), name), None));
    let addresses = |file: Variable| {
        let from = Variable { sort: Sort::File, value: String::new(), ..file };
        let keyed = regex!(r#"(?im)host(?:name)?["']?\s*[:=]\s*["']?([a-z0-9][a-z0-9.-]*)["',;]*\s*$"#)
            .captures_iter(&file.value);
        let hosts = hosts_in(&file.value).chain(keyed.filter_map(|found| Some((found.get(1)?.as_str(), None))));
        hosts
            .map(|(host, port)| Address {
                host: host.to_owned(),
                port,
                host_from: from.clone(),
                port_from: from.clone(),
            })
            .collect_vec()
    };
    files.flat_map(addresses).collect()
}

/// The Services that exist and that any container of a pod or a workload is told to call, each with its line.
pub fn services_called(case: &Case, owner: Object) -> Vec<(ObjectRef, Place)> {
    let addresses = workload::containers(owner).flat_map(|container| of_container(case, owner, container));
    let services = addresses.filter_map(|address| match Target::of(case, owner.namespace(), &address.host) {
        Target::Service(service) => case.resolve(&service).map(|_| (service, address.host_from.place)),
        _ => None,
    });
    services.unique_by(|(service, _)| service.clone()).collect()
}

impl Target {
    /// As a pod in this namespace would resolve it.
    pub fn of(case: &Case, namespace: &str, host: &str) -> Target {
        match host.parse::<IpAddr>() {
            Ok(ip) if ip.is_loopback() || ip.is_unspecified() => return Target::Local,
            Ok(_) => return Target::at(case, namespace, host),
            Err(_) => {}
        }
        let labels = host.trim_end_matches('.').split('.').collect_vec();
        let service = |namespace, name| Target::Service(ObjectRef::new(kind::SERVICE.name, namespace, name));
        let is_namespace = |name: &str| name == namespace || case.object(kind::NAMESPACE, "", name).is_some();
        let exists = |namespace, name| case.object(kind::SERVICE, namespace, name).is_some();
        match (labels.iter().position(|label| *label == "svc"), labels.as_slice()) {
            (_, ["localhost"]) => Target::Local,
            (Some(at @ 2..), _) => service(labels[at - 1], labels[at - 2]),
            (_, [name]) => service(namespace, name),
            (_, [name, within] | [_, name, within]) if is_namespace(within) || exists(within, name) => {
                service(within, name)
            }
            (_, [_pod, name]) if exists(namespace, name) => service(namespace, name),
            _ => Target::Outside,
        }
    }

    fn at(case: &Case, namespace: &str, ip: &str) -> Target {
        let has_it = |service: &Object| service.get("spec.clusterIP").str() == ip;
        let near = case.objects_in(kind::SERVICE, namespace).into_iter().find(has_it);
        let service = near.map(Object::reference).or_else(|| case.service_at(ip).cloned());
        let pod = || {
            let mut pods = case.objects_in(kind::POD, namespace).into_iter();
            pods.find(|pod| {
                pod.get("status.podIP").str() == ip && pod.is_live() && !pod.get("spec.hostNetwork").is_true()
            })
        };
        service
            .map(Target::Service)
            .or_else(|| pod().map(|pod| Target::Pod(pod.reference())))
            .unwrap_or(Target::Outside)
    }
}
