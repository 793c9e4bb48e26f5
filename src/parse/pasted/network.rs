//! The fields of Services, Endpoints, Ingresses, Routes and NetworkPolicies that are more than one value.

use regex::regex;
use serde_json::{Value as Json, json};

use super::outline::{self, Entry};
use super::values::*;
use crate::parse::document::Tree;

/// Each `Port: http 80/TCP` is followed by its own `TargetPort` and `NodePort`.
pub fn service_ports(service: &Entry) -> Tree {
    let ports = service.children.chunk_by(|_, next| next.label != "Port").filter(|fields| fields[0].label == "Port");
    let number =
        |entry: &Entry| entry.value.split_whitespace().last().and_then(|it| it.split('/').next()).map(number_or_text);
    let port = |fields: &[Entry]| {
        let name = fields[0].value.split_once(char::is_whitespace).and_then(|(name, _)| shown(name));
        let protocol = fields[0].value.rsplit_once('/').map(|(_, protocol)| protocol);
        let port = fields[0].tree(json!({"name": name, "port": number(&fields[0]), "protocol": protocol}));
        fields.iter().fold(port, |port, field| match field.label {
            "TargetPort" => port.with("targetPort", field.tree(number(field))),
            "NodePort" => port.with("nodePort", field.tree(number(field))),
            _ => port,
        })
    };
    Tree::list(service.at, ports.map(port))
}

/// `80:30080/TCP,53/UDP`
pub fn listed_ports(entry: &Entry) -> Tree {
    each_word(entry, |port| {
        let Some((numbers, protocol)) = port.split_once('/') else { return Json::Null };
        let mut numbers = numbers.split(':').map(number_or_text);
        json!({"port": numbers.next(), "nodePort": numbers.next(), "protocol": protocol})
    })
}

pub fn subsets(entry: &Entry) -> Tree {
    const PORT: &[Field] = &[("Name", "name", text), ("Port", "port", number), ("Protocol", "protocol", text)];
    const SUBSET: &[Field] = &[
        ("Addresses", "addresses", |it| each_word(it, |ip| json!({"ip": ip}))),
        ("NotReadyAddresses", "notReadyAddresses", |it| each_word(it, |ip| json!({"ip": ip}))),
        ("Ports", "ports", |it| table(it, PORT)),
    ];
    let subsets = entry.children.chunk_by(|_, next| next.label != "Addresses");
    Tree::list(entry.at, subsets.map(|fields| read(&Entry { children: fields.to_vec(), ..Entry::default() }, SUBSET)))
}

/// `10.0.0.1:80,10.0.0.2:80 + 3 more...`
pub fn listed_endpoints(entry: &Entry) -> Tree {
    let addresses = each_word(entry, |it| json!(it.rsplit_once(':').map(|(ip, _)| json!({"ip": ip}))));
    Tree::list(entry.at, [Tree::default().with("addresses", addresses)])
}

/// `web:80 (10.0.0.1:8080)`
pub fn backend(entry: &Entry) -> Tree {
    let service = regex!(r"^([\w-]+):([\w-]+)").captures(entry.value).map(|found| {
        let port = number_or_text(&found[2]);
        json!({"service": {"name": &found[1], "port": {if port.is_number() { "number" } else { "name" }: port}}})
    });
    entry.tree(service)
}

/// A line for each host, and beneath it one for each path.
pub fn ingress_rules(entry: &Entry) -> Tree {
    let path = |line: &Entry| {
        let cells = outline::cells(line.text);
        let path = cells.first().map(|(_, path)| *path).filter(|path| path.starts_with('/'));
        let service = cells.last().map(|(_, service)| backend(&Entry::cell(line.at, "", service)));
        line.tree(json!({"path": path})).with("backend", service.unwrap_or_default())
    };
    let hosts = entry.children.iter().filter(|host| !host.children.is_empty()).map(|host| {
        let paths = Tree::list(host.at, host.children.iter().map(path));
        host.tree(json!({"host": Some(host.text).filter(|host| *host != "*")})).with("http.paths", paths)
    });
    Tree::list(entry.at, hosts)
}

/// Beneath a Route's host stands what each router made of it.
pub fn admissions(entry: &Entry) -> Tree {
    let verdicts = entry.children.iter().filter_map(|line| {
        let found = regex!(r"^(exposed on|rejected by) router ([\w-]+)(?:.*[:)] ?([A-Z]\w+))?").captures(line.text)?;
        let status = if &found[1] == "exposed on" { "True" } else { "False" };
        let message = line.children.first().map(|message| message.text);
        let admitted =
            json!({"type": "Admitted", "status": status, "reason": found.get(3).map(|it| it.as_str()), "message": message});
        Some(line.tree(json!({"host": entry.value, "routerName": &found[2], "conditions": [admitted]})))
    });
    Tree::list(entry.at, verdicts)
}

/// The rules beneath `Allowing ingress traffic`, with a line of dashes between two.
pub fn policy_rules(entry: &Entry) -> Tree {
    const PEER: &[Field] = &[
        ("NamespaceSelector", "namespaceSelector", selector),
        ("PodSelector", "podSelector", selector),
        ("IPBlock/CIDR", "ipBlock.cidr", text),
        ("IPBlock/Except", "ipBlock.except", words),
    ];
    let port = |line: &Entry| {
        let (port, protocol) = line.value.split_once('/').filter(|_| line.label.starts_with("To Port"))?;
        let mut range = port.splitn(if line.label == "To Port Range" { 2 } else { 1 }, '-').map(number_or_text);
        Some(line.tree(json!({"port": range.next(), "endPort": range.next(), "protocol": protocol})))
    };
    let rules = entry.children.split(|line| line.text.starts_with("--")).filter_map(|lines| {
        let first = lines.first().filter(|line| !line.text.starts_with("<none>"))?;
        let peers = |label| Tree::list(first.at, lines.iter().filter(|it| it.label == label).map(|it| read(it, PEER)));
        let ports = Tree::list(first.at, lines.iter().filter_map(port));
        Some(first.tree(json!({})).with("ports", ports).with("from", peers("From")).with("to", peers("To")))
    });
    Tree::list(entry.at, rules)
}
