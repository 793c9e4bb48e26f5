//! The columns of nodes, operators and the other common kinds that span a cluster.

use itertools::Itertools;

use super::{NONE, Row, age, joined};
use crate::time::Span;

pub fn columns(resource: &str) -> Option<fn(&mut Row)> {
    Some(match resource {
        "nodes" => node,
        "clusteroperators.config.openshift.io" => operator,
        "apiservices.apiregistration.k8s.io" => api_service,
        "customresourcedefinitions.apiextensions.k8s.io"
        | "clusterroles.rbac.authorization.k8s.io"
        | "roles.rbac.authorization.k8s.io"
        | "limitranges" => |row| _ = row.text("CREATED AT", "metadata.creationTimestamp"),
        "clusterrolebindings.rbac.authorization.k8s.io" | "rolebindings.rbac.authorization.k8s.io" => binding,
        "mutatingwebhookconfigurations.admissionregistration.k8s.io"
        | "validatingwebhookconfigurations.admissionregistration.k8s.io" => |row| {
            let webhooks = row.object.get("webhooks").items().count();
            row.cell("WEBHOOKS", webhooks).age();
        },
        "certificatesigningrequests.certificates.k8s.io" => |row| {
            let decided = joined(row.object.get("status.conditions"), "type");
            let issued = if row.object.get("status.certificate").exists() { ",Issued" } else { "" };
            row.age().text_or("SIGNERNAME", "spec.signerName", NONE).text("REQUESTOR", "spec.username");
            let duration = row.object.get("spec.expirationSeconds").int().map(|seconds| age(Span::seconds(seconds)));
            row.cell_or("REQUESTEDDURATION", duration.unwrap_or_default(), NONE);
            row.cell("CONDITION", if decided.is_empty() { "Pending" } else { &decided }.to_owned() + issued);
        },
        "priorityclasses.scheduling.k8s.io" => |row| {
            row.number("VALUE", "value").text_or("GLOBAL-DEFAULT", "globalDefault", "false").age();
            row.text("PREEMPTIONPOLICY", "preemptionPolicy");
        },
        "flowschemas.flowcontrol.apiserver.k8s.io" => |row| {
            let dangling = row.object.condition("Dangling").map(|it| it.status);
            row.text("PRIORITYLEVEL", "spec.priorityLevelConfiguration.name");
            row.number("MATCHINGPRECEDENCE", "spec.matchingPrecedence");
            row.text_or("DISTINGUISHERMETHOD", "spec.distinguisherMethod.type", NONE).age();
            row.cell("MISSINGPL", dangling.unwrap_or("?"));
        },
        "prioritylevelconfigurations.flowcontrol.apiserver.k8s.io" => |row| {
            row.text("TYPE", "spec.type");
            row.text_or("NOMINALCONCURRENCYSHARES", "spec.limited.nominalConcurrencyShares", NONE);
            for field in ["queues", "handSize", "queueLengthLimit"] {
                row.text_or(&field.to_uppercase(), &format!("spec.limited.limitResponse.queuing.{field}"), NONE);
            }
            row.age();
        },
        "csinodes.storage.k8s.io" => |row| {
            let drivers = row.object.get("spec.drivers").items().count();
            row.cell("DRIVERS", drivers).age();
        },
        "csidrivers.storage.k8s.io" => |row| {
            let [audiences, modes] = [("spec.tokenRequests", "audience"), ("spec.volumeLifecycleModes", "")]
                .map(|(list, path)| joined(row.object.get(list), path));
            row.text_or("ATTACHREQUIRED", "spec.attachRequired", "true").text_or(
                "PODINFOONMOUNT",
                "spec.podInfoOnMount",
                "false",
            );
            row.text_or("STORAGECAPACITY", "spec.storageCapacity", "false").cell_or(
                "TOKENREQUESTS",
                audiences,
                "<unset>",
            );
            row.text_or("REQUIRESREPUBLISH", "spec.requiresRepublish", "false").cell_or("MODES", modes, NONE).age();
        },
        "storageclasses.storage.k8s.io" => |row| {
            let is_default = row.object.annotation("storageclass.kubernetes.io/is-default-class").is_true();
            row.cells.iter_mut().filter(|_| is_default).for_each(|(_, name)| name.push_str(" (default)"));
            row.text("PROVISIONER", "provisioner").text_or("RECLAIMPOLICY", "reclaimPolicy", "Delete");
            row.text_or("VOLUMEBINDINGMODE", "volumeBindingMode", "Immediate");
            row.text_or("ALLOWVOLUMEEXPANSION", "allowVolumeExpansion", "false").age();
        },
        _ => return None,
    })
}

fn node(row: &mut Row) {
    let node = row.object;
    let ready = node.condition("Ready").map_or("Unknown", |ready| if ready.is_true() { "Ready" } else { "NotReady" });
    let cordoned = if node.get("spec.unschedulable").is_true() { ",SchedulingDisabled" } else { "" };
    let roles = node.get("metadata.labels").entries().filter_map(|(key, value)| match key {
        "kubernetes.io/role" => Some(value.str()),
        _ => key.strip_prefix("node-role.kubernetes.io/"),
    });
    let address = |kind| node.get("status.addresses").find("type", kind).key("address").str();
    row.cell("STATUS", format!("{ready}{cordoned}"))
        .cell_or("ROLES", roles.filter(|role| !role.is_empty()).sorted().dedup().join(","), NONE)
        .age()
        .text("VERSION", "status.nodeInfo.kubeletVersion")
        .wide()
        .cell_or("INTERNAL-IP", address("InternalIP"), NONE)
        .cell_or("EXTERNAL-IP", address("ExternalIP"), NONE)
        .text_or("OS-IMAGE", "status.nodeInfo.osImage", "<unknown>")
        .text_or("KERNEL-VERSION", "status.nodeInfo.kernelVersion", "<unknown>")
        .text_or("CONTAINER-RUNTIME", "status.nodeInfo.containerRuntimeVersion", "<unknown>");
}

fn operator(row: &mut Row) {
    let operator = row.object;
    let [available, progressing, degraded] =
        ["Available", "Progressing", "Degraded"].map(|name| operator.condition(name));
    let telling = (available.filter(|available| available.is_false()))
        .or(degraded.filter(|degraded| degraded.is_true()))
        .or(progressing.filter(|progressing| progressing.is_true()));
    row.cell("VERSION", operator.get("status.versions").find("name", "operator").key("version").str());
    for (header, condition) in [("AVAILABLE", available), ("PROGRESSING", progressing), ("DEGRADED", degraded)] {
        row.cell(header, condition.map_or("", |condition| condition.status));
    }
    let message = telling.map_or("", |condition| condition.message.trim());
    row.since("SINCE", available.and_then(|available| available.since), "");
    row.cell("MESSAGE", message.split_once('\n').map_or(message.to_owned(), |(first, _)| format!("{first}...")));
}

fn api_service(row: &mut Row) {
    let service = ["namespace", "name"].map(|key| row.object.get("spec.service").key(key).str()).join("/");
    let available = row.object.condition("Available").map(|available| match available.is_true() {
        true => available.status.to_owned(),
        false => format!("{} ({})", available.status, available.reason),
    });
    row.cell_or("SERVICE", service.trim_matches('/'), "Local");
    row.cell_or("AVAILABLE", available.unwrap_or_default(), "Unknown").age();
}

fn binding(row: &mut Row) {
    let binding = row.object;
    row.cell("ROLE", ["kind", "name"].map(|key| binding.get("roleRef").key(key).str()).join("/")).age().wide();
    for (header, kind) in [("USERS", "User"), ("GROUPS", "Group"), ("SERVICEACCOUNTS", "ServiceAccount")] {
        let subjects = binding.get("subjects").items().filter(|subject| subject.key("kind").str() == kind);
        let names = subjects.map(|subject| ["namespace", "name"].map(|key| subject.key(key).str()).join("/"));
        row.cell(header, names.map(|name| name.trim_start_matches('/').to_owned()).join(", "));
    }
}
