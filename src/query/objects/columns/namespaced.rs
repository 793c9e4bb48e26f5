//! The columns of the other common kinds that live in a namespace, and of volumes.

use itertools::Itertools;

use super::{NONE, Row, autoscaler};
use crate::cluster::selector::pairs;
use crate::parse::document::Value;

pub fn columns(resource: &str) -> Option<fn(&mut Row)> {
    Some(match resource {
        "events" => event,
        "services" => service,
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
        "horizontalpodautoscalers.autoscaling" => autoscaler::fill,
        "persistentvolumeclaims" => claim,
        "persistentvolumes" => volume,
        _ => return None,
    })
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

fn storage_class<'a>(row: &Row<'a>) -> &'a str {
    let annotated = row.object.annotation("volume.beta.kubernetes.io/storage-class");
    if annotated.exists() { annotated } else { row.object.get("spec.storageClassName") }.str()
}

fn claim(row: &mut Row) {
    let (phase, modes) = (storage_phase(row), access_modes(row.object.get("status.accessModes")));
    let class = storage_class(row);
    row.cell("STATUS", phase).text("VOLUME", "spec.volumeName").text("CAPACITY", "status.capacity.storage");
    row.cell("ACCESS MODES", modes).cell("STORAGECLASS", class);
    row.text_or("VOLUMEATTRIBUTESCLASS", "spec.volumeAttributesClassName", "<unset>").age();
    row.wide().text_or("VOLUMEMODE", "spec.volumeMode", "<unset>");
}

fn volume(row: &mut Row) {
    let (phase, modes) = (storage_phase(row), access_modes(row.object.get("spec.accessModes")));
    let class = storage_class(row);
    let claim = ["namespace", "name"].map(|key| row.object.get("spec.claimRef").key(key).str()).join("/");
    row.text("CAPACITY", "spec.capacity.storage").cell("ACCESS MODES", modes);
    row.text("RECLAIM POLICY", "spec.persistentVolumeReclaimPolicy").cell("STATUS", phase);
    row.cell("CLAIM", claim.trim_matches('/')).cell("STORAGECLASS", class);
    row.text_or("VOLUMEATTRIBUTESCLASS", "spec.volumeAttributesClassName", "<unset>");
    row.text("REASON", "status.reason").age().wide().text_or("VOLUMEMODE", "spec.volumeMode", "<unset>");
}
