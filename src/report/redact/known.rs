//! The names that a case states about itself: its nodes, its domain, its identity and its users.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::map::{Class, Map};
use super::shapes::{is_person, is_shared};
use crate::case::{Case, Kind, Object, kind};
use crate::layout::source;
use crate::report::Report;
use crate::report::citation::short_node_name;
use crate::signature;

const CONFIG: &str = "config.openshift.io";
/// A name this short is more often a word than the cluster.
const SHORTEST_CLUSTER_NAME: usize = 5;

fn texts<'a>(objects: &[Object<'a>], paths: &[&str]) -> Vec<&'a str> {
    let values = objects.iter().flat_map(|object| paths.iter().map(|path| object.get(path).str()));
    values.filter(|text| !text.is_empty()).collect()
}

pub fn learn(case: &Case, map: &mut Map) {
    nodes(case, map);
    cluster(case, map);
    people(case, map);
    case.indexes().iter().for_each(|index| add_input(map, &index.input));
}

/// What a saved report states.
pub fn learn_saved(report: &Report, map: &mut Map) {
    let cluster = &report.cluster;
    cluster.nodes.iter().flat_map(|nodes| &nodes.names).for_each(|node| add_node(map, "node", node, &[]));
    cluster.id.iter().for_each(|id| _ = map.pseudonym(Class::ClusterId, id));
    cluster.name.iter().for_each(|name| add_cluster(map, &[name]));
    report.findings.iter().flat_map(|finding| finding.citations()).for_each(|cited| add_input(map, &cited.input));
}

pub fn people(case: &Case, map: &mut Map) {
    let users = case.unparsed_objects(Kind::new("user.openshift.io", "User")).into_iter().map(Object::name);
    let callers = case.signals(signature::AUDIT).into_iter().flat_map(|it| [it.get("user"), it.get("as")]);
    users.chain(callers).collect::<BTreeSet<_>>().into_iter().for_each(|user| add_person(map, user));
}

pub fn add_person(map: &mut Map, user: &str) {
    if is_person(user) {
        map.pseudonym(if user.contains('@') { Class::Email } else { Class::User }, user);
    }
}

/// Uploads are named after customers and their tickets, and an archive's top folder is often named as the archive is.
pub fn add_input(map: &mut Map, name: &str) {
    let stem = regex::regex!(r"(?i)(?:\.(?:tar|t?[gx]z|t?bz2|zst|zip))+$").replace(name, "");
    if stem.len() > 2 {
        map.add(Class::Input, "", &[name, &stem]);
    }
}

/// A cluster's names, and the starts of them that hold a random part: a CI job's name is one.
fn add_cluster(map: &mut Map, names: &[&str]) {
    let starts = names.iter().flat_map(|name| name.match_indices('-').map(|(hyphen, _)| &name[..hyphen]));
    let starts = starts.filter(|start| regex::regex!(r"[0-9][a-z]+[0-9]").is_match(start));
    map.add(Class::Cluster, "", &names.iter().copied().chain(starts).collect_vec());
}

pub fn add_domain(map: &mut Map, domain: &str) {
    // The company's own domain is the cluster's less its first label.
    let (label, parent) = domain.split_once('.').unwrap_or((domain, ""));
    for domain in [domain, parent].into_iter().filter(|domain| !domain.is_empty() && !is_shared(domain)) {
        map.pseudonym(Class::Domain, domain);
    }
    if label.len() >= SHORTEST_CLUSTER_NAME && label.contains(|c: char| !c.is_ascii_alphabetic()) {
        add_cluster(map, &[label]);
    }
}

pub fn add_node(map: &mut Map, role: &str, name: &str, other_names: &[&str]) {
    if name.is_empty() || name == "localhost" || name.parse::<std::net::IpAddr>().is_ok() {
        return;
    }
    let names = std::iter::once(name).chain(other_names.iter().copied());
    let forms = names.flat_map(|name| [name, name.split('.').next().unwrap_or(name)]);
    // As in `kcm/master-1`. A bare role is an ordinary word.
    let short = short_node_name(name).filter(|short| *short != "control-plane");
    map.add(Class::Node, role, &forms.chain(short).filter(|form| *form != "localhost").collect_vec());
}

fn nodes(case: &Case, map: &mut Map) {
    for node in case.unparsed_objects(kind::NODE) {
        let has_role = |role: &str| node.label(&format!("node-role.kubernetes.io/{role}")).offset().is_some();
        let role = match ["master", "control-plane", "infra", "worker"].into_iter().find(|role| has_role(role)) {
            Some("control-plane") => "master",
            role => role.unwrap_or("node"),
        };
        let addresses =
            node.get("status.addresses").items().filter(|address| !address.key("type").str().ends_with("IP"));
        let machine = node.annotation("machine.openshift.io/machine").str().rsplit('/').next();
        let names = addresses.map(|address| address.key("address").str()).chain(machine);
        add_node(map, role, node.name(), &names.chain([node.label("kubernetes.io/hostname").str()]).collect_vec());
    }
    // Nodes that are gone, or whose objects were not gathered.
    let logs =
        case.files().flat_map(|(_, member)| member.spans.iter().map(|span| &*span.host).chain([&*member.origin.node]));
    let events = case.events().map(|event| event.fields()).filter_map(|event| match &*event.object_kind {
        "Node" => Some(&*event.object_name),
        // Other components give their pod as an Event's host.
        _ => (&*event.component == source::KUBELET).then_some(&*event.host),
    });
    let pods = texts(&case.unparsed_objects(kind::POD), &["spec.nodeName"]);
    // Longest first, so that a short host name joins its full one.
    for name in logs.chain(events).chain(pods).unique().sorted_by_key(|name| (std::cmp::Reverse(name.len()), *name)) {
        add_node(map, "node", name, &[]);
    }
}

fn cluster(case: &Case, map: &mut Map) {
    let infrastructure = case.unparsed_objects(kind::INFRASTRUCTURE);
    for id in texts(&case.unparsed_objects(kind::CLUSTER_VERSION), &["spec.clusterID"]) {
        map.pseudonym(Class::ClusterId, id);
    }
    let urls = texts(&infrastructure, &["status.apiServerURL", "status.apiServerInternalURI"]);
    let of_urls =
        urls.into_iter().filter_map(|url| url.split_once("://api")?.1.split_once('.')?.1.split([':', '/']).next());
    let of_routes = texts(&case.unparsed_objects(Kind::new(CONFIG, "Ingress")), &["spec.domain", "spec.appsDomain"]);
    let domains =
        texts(&case.unparsed_objects(Kind::new(CONFIG, "DNS")), &["spec.baseDomain"]).into_iter().chain(of_urls);
    let domains = domains.chain(of_routes.into_iter().map(|domain| domain.trim_start_matches("apps."))).collect_vec();
    let names = texts(&infrastructure, &["status.infrastructureName"]);
    let first_labels = domains.iter().filter_map(|domain| domain.split('.').next());
    let first_labels =
        first_labels.filter(|label| label.len() >= SHORTEST_CLUSTER_NAME && !["openshift", "cluster"].contains(label));
    if let Some(name) = names.first() {
        add_cluster(map, &std::iter::once(*name).chain(first_labels).collect_vec());
    }
    for account in texts(
        &infrastructure,
        &["status.platformStatus.gcp.projectID", "status.platformStatus.azure.resourceGroupName"],
    ) {
        map.pseudonym(Class::Cluster, account);
    }
    domains.into_iter().for_each(|domain| add_domain(map, domain));
}
