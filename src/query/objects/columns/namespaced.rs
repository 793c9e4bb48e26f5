//! The columns of the other common kinds that live in a namespace, and of volumes.

use itertools::Itertools;

use super::{NONE, Row, joined};
use crate::cluster::selector::pairs;
use crate::parse::document::Value;

pub fn columns(resource: &str) -> Option<fn(&mut Row)> {
    Some(match resource {
        "events" => event,
        "services" => service,
        "endpoints" => endpoints,
        "endpointslices.discovery.k8s.io" => |row| {
            let addresses = row.object.get("endpoints").items().flat_map(|endpoint| endpoint.key("addresses").items());
            let (addresses, ports) = (first_three(addresses.map(Value::str)), joined(row.object.get("ports"), "port"));
            row.text("ADDRESSTYPE", "addressType").cell_or("PORTS", ports, "<unset>");
            row.cell_or("ENDPOINTS", addresses, "<unset>").age();
        },
        "routes.route.openshift.io" => route,
        "networkpolicies.networking.k8s.io" => |row| {
            let selector = pairs(row.object.get("spec.podSelector.matchLabels"));
            row.cell_or("POD-SELECTOR", selector, NONE).age();
        },
        "configmaps" => |row| {
            let keys = row.object.get("data").entries().chain(row.object.get("binaryData").entries()).count();
            row.cell("DATA", keys).age();
        },
        "secrets" => |row| {
            let keys = row.object.get("data").entries().count();
            row.text("TYPE", "type").cell("DATA", keys).age();
        },
        "serviceaccounts" => |row| {
            let secrets = row.object.get("secrets").items().count();
            row.cell("SECRETS", secrets).age();
        },
        "resourcequotas" => quota,
        "poddisruptionbudgets.policy" => |row| {
            row.text_or("MIN AVAILABLE", "spec.minAvailable", "N/A");
            row.text_or("MAX UNAVAILABLE", "spec.maxUnavailable", "N/A");
            row.number("ALLOWED DISRUPTIONS", "status.disruptionsAllowed").age();
        },
        "horizontalpodautoscalers.autoscaling" => |row| {
            let [kind, name] = ["kind", "name"].map(|key| row.object.get("spec.scaleTargetRef").key(key).str());
            row.cell("REFERENCE", format!("{kind}/{name}")).text_or("MINPODS", "spec.minReplicas", "<unset>");
            row.number("MAXPODS", "spec.maxReplicas").number("REPLICAS", "status.currentReplicas").age();
        },
        "persistentvolumeclaims" => claim,
        "persistentvolumes" => volume,
        _ => return None,
    })
}

fn first_three<T: std::fmt::Display>(items: impl Iterator<Item = T> + Clone) -> String {
    let shown = items.clone().take(3).join(",");
    match items.count() {
        ..=3 => shown,
        all => format!("{shown} + {} more...", all - 3),
    }
}

fn event(row: &mut Row) {
    let event = row.object;
    let any = |paths: &[&str]| paths.iter().map(|path| event.get(path)).find(|value| !value.str().is_empty());
    let text = |paths: &[&str]| any(paths).map_or("", Value::str);
    let first = any(&["firstTimestamp", "eventTime", "metadata.creationTimestamp"]).and_then(Value::time);
    let last = any(&["series.lastObservedTime", "lastTimestamp"]).and_then(Value::time).or(first);
    let kind = text(&["involvedObject.kind", "regarding.kind"]).to_lowercase();
    let object =
        [&kind, text(&["involvedObject.name", "regarding.name"])].iter().filter(|part| !part.is_empty()).join("/");
    let source = [text(&["source.component", "reportingComponent"]), text(&["source.host", "reportingInstance"])];
    let name = row.cells.pop().unwrap_or_default().1;
    row.since("LAST SEEN", last, "<unknown>").text("TYPE", "type").text("REASON", "reason").cell("OBJECT", object);
    if row.wants_wide {
        row.text("SUBOBJECT", "involvedObject.fieldPath");
        row.cell("SOURCE", source.iter().filter(|part| !part.is_empty()).join(", "));
    }
    row.cell("MESSAGE", text(&["message", "note"]).trim()).wide().since("FIRST SEEN", first, "<unknown>");
    row.cell_or("COUNT", text(&["series.count", "count"]), "1").cell("NAME", name);
}

fn service(row: &mut Row) {
    let spec = row.object.get("spec");
    let balancers = row.object.get("status.loadBalancer.ingress").items();
    let balancers = balancers
        .filter_map(|ingress| ["ip", "hostname"].map(|key| ingress.key(key)).into_iter().find(|at| at.exists()));
    let external = balancers.chain(spec.key("externalIPs").items()).chain([spec.key("externalName")]);
    let port = |port: Value| {
        let on_node = port.key("nodePort").int().map(|number| format!(":{number}")).unwrap_or_default();
        format!("{}{on_node}/{}", port.key("port").str(), port.key("protocol").str())
    };
    let unassigned = if spec.key("type").str() == "LoadBalancer" { "<pending>" } else { NONE };
    row.text("TYPE", "spec.type")
        .text_or("CLUSTER-IP", "spec.clusterIP", NONE)
        .cell_or("EXTERNAL-IP", external.filter(|address| address.exists()).map(Value::str).join(","), unassigned)
        .cell_or("PORT(S)", spec.key("ports").items().map(port).join(","), NONE)
        .age()
        .wide()
        .cell_or("SELECTOR", pairs(spec.key("selector")), NONE);
}

fn endpoints(row: &mut Row) {
    let mut all = Vec::new();
    for subset in row.object.get("subsets").items() {
        let addresses = subset.key("addresses").items().map(|address| address.key("ip").str());
        let ports = subset
            .key("ports")
            .items()
            .map(|port| format!(":{}", port.key("port").str()))
            .pad_using(1, |_| String::new());
        all.extend(ports.cartesian_product(addresses).map(|(port, address)| format!("{address}{port}")));
    }
    row.cell_or("ENDPOINTS", first_three(all.iter()), NONE).age();
}

fn route(row: &mut Row) {
    let tls = ["termination", "insecureEdgeTerminationPolicy"].map(|key| row.object.get("spec.tls").key(key).str());
    row.text("HOST/PORT", "spec.host")
        .text("PATH", "spec.path")
        .text("SERVICES", "spec.to.name")
        .text_or("PORT", "spec.port.targetPort", "<all>")
        .cell("TERMINATION", tls.iter().filter(|part| !part.is_empty()).join("/"))
        .text("WILDCARD", "spec.wildcardPolicy");
}

fn quota(row: &mut Row) {
    let status = row.object.get("status");
    let usage = |of_limits: bool| {
        let hard = status.key("hard").entries().filter(|(name, _)| name.starts_with("limits.") == of_limits);
        hard.map(|(name, hard)| format!("{name}: {}/{}", status.key("used").key(name).str(), hard.str())).join(", ")
    };
    row.cell("REQUEST", usage(false)).cell("LIMIT", usage(true)).age();
}

fn access_modes(modes: Value) -> String {
    let short = |mode: Value| mode.str().replace("Many", "X").chars().filter(char::is_ascii_uppercase).join("");
    modes.items().map(short).join(",")
}

fn storage_phase<'a>(row: &Row<'a>) -> &'a str {
    if row.object.deleted().is_some() { "Terminating" } else { row.object.get("status.phase").str() }
}

fn claim(row: &mut Row) {
    let (phase, modes) = (storage_phase(row), access_modes(row.object.get("status.accessModes")));
    row.cell("STATUS", phase).text("VOLUME", "spec.volumeName").text("CAPACITY", "status.capacity.storage");
    row.cell("ACCESS MODES", modes).text("STORAGECLASS", "spec.storageClassName").age();
    row.wide().text_or("VOLUMEMODE", "spec.volumeMode", "<unset>");
}

fn volume(row: &mut Row) {
    let (phase, modes) = (storage_phase(row), access_modes(row.object.get("spec.accessModes")));
    let claim = ["namespace", "name"].map(|key| row.object.get("spec.claimRef").key(key).str()).join("/");
    row.text("CAPACITY", "spec.capacity.storage").cell("ACCESS MODES", modes);
    row.text("RECLAIM POLICY", "spec.persistentVolumeReclaimPolicy").cell("STATUS", phase);
    row.cell("CLAIM", claim.trim_matches('/')).text("STORAGECLASS", "spec.storageClassName");
    row.text("REASON", "status.reason").age().wide().text_or("VOLUMEMODE", "spec.volumeMode", "<unset>");
}
