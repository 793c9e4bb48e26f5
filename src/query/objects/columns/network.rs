//! The columns of Routes, Ingresses and the addresses behind a Service.

use itertools::Itertools;

use super::{NONE, Row, first_few, joined};
use crate::case::Object;
use crate::cluster::selector::listed;
use crate::parse::document::Value;

pub(super) fn columns(resource: &str) -> Option<fn(&mut Row)> {
    Some(match resource {
        "endpoints" => |row| {
            let addresses = first_few(addresses(row.object, "addresses").iter(), 3);
            row.cell_or("ENDPOINTS", addresses, NONE).age();
        },
        "endpointslices.discovery.k8s.io" => |row| {
            let addresses = row.object.get("endpoints").items().flat_map(|endpoint| endpoint.key("addresses").items());
            let ports = first_few(row.object.get("ports").items().map(|port| port.key("port").str()), 3);
            row.text("ADDRESSTYPE", "addressType").cell_or("PORTS", ports, "<unset>");
            row.cell_or("ENDPOINTS", first_few(addresses.map(Value::str), 3), "<unset>").age();
        },
        "routes.route.openshift.io" => route,
        "ingresses.networking.k8s.io" | "ingresses.apps" => ingress,
        "networkpolicies.networking.k8s.io" => |row| {
            let selector = listed(row.object.get("spec.podSelector"));
            row.cell_or("POD-SELECTOR", selector, NONE).age();
        },
        _ => return None,
    })
}

/// `10.0.0.4:80` and `[fd00::4]:80`.
pub fn host_and_port(host: &str, port: &str) -> String {
    match (port, host.contains(':')) {
        ("", _) => host.to_owned(),
        (_, true) => format!("[{host}]:{port}"),
        (_, false) => format!("{host}:{port}"),
    }
}

/// The `addresses` or `notReadyAddresses` of an Endpoints object, with each of their ports.
pub fn addresses(endpoints: Object, which: &str) -> Vec<String> {
    let of_subset = |subset: Value| {
        let ports = subset.key("ports").items().map(|port| port.key("port").str()).pad_using(1, |_| "");
        let pairs = ports.cartesian_product(subset.key(which).items());
        pairs.map(|(port, address)| host_and_port(address.key("ip").str(), port)).collect_vec()
    };
    endpoints.get("subsets").items().flat_map(of_subset).collect()
}

fn ingress(row: &mut Row) {
    let rules = row.object.get("spec.rules").items();
    let hosts = first_few(rules.map(|rule| rule.key("host").str()).filter(|host| !host.is_empty()), 3);
    let balancers = row.object.get("status.loadBalancer.ingress");
    let addresses = [joined(balancers, "ip"), joined(balancers, "hostname")].join(",");
    let ports = if row.object.get("spec.tls").items().next().is_some() { "80, 443" } else { "80" };
    row.text_or("CLASS", "spec.ingressClassName", NONE).cell_or("HOSTS", hosts, "*");
    row.cell("ADDRESS", addresses.split(',').filter(|it| !it.is_empty()).sorted().dedup().join(","));
    row.cell("PORTS", ports).age();
}

/// The host that a router admitted, or else why the routers did not.
fn route_host(route: Object) -> String {
    let (wanted, routers) = (route.get("spec.host").str(), route.get("status.ingress").items());
    let with = |status: &'static str| {
        routers.clone().filter(move |it| it.key("conditions").find("type", "Admitted").key("status").str() == status)
    };
    let (admitted, rejected) = (with("True").map(|it| it.key("host").str()).collect_vec(), with("False").count());
    let host = if admitted.contains(&wanted) { wanted } else { admitted.first().copied().unwrap_or(wanted) };
    match (admitted.len(), with("False").next()) {
        (0, Some(first)) => first.key("conditions").find("type", "Admitted").key("reason").str().to_owned(),
        (_, Some(_)) => format!("{host} ... {rejected} rejected"),
        (routers @ 2.., None) => format!("{host} ... {} more", routers - 1),
        _ => host.to_owned(),
    }
}

fn route(row: &mut Row) {
    let route = row.object;
    let backends = [route.get("spec.to")].into_iter().chain(route.get("spec.alternateBackends").items()).collect_vec();
    let weight = |backend: &Value| backend.key("weight").int().unwrap_or(100).clamp(0, 256);
    let total = backends.iter().map(weight).sum::<i64>();
    let service = |backend: &Value| match (backends.len(), total) {
        (1, 1..) => backend.key("name").str().to_owned(),
        _ => format!("{}({}%)", backend.key("name").str(), weight(backend) * 100 / total.max(1)),
    };
    let tls = ["termination", "insecureEdgeTerminationPolicy"].map(|key| route.get("spec.tls").key(key).str());
    row.cell("HOST/PORT", route_host(route))
        .text("PATH", "spec.path")
        .cell("SERVICES", backends.iter().map(service).join(","))
        .text_or("PORT", "spec.port.targetPort", "<all>")
        .cell("TERMINATION", tls.iter().filter(|part| !part.is_empty()).join("/"))
        .text("WILDCARD", "spec.wildcardPolicy");
}
