//! A pod or a pod template: its containers, their states, and its volumes.

use heck::ToLowerCamelCase;
use regex::regex;
use serde_json::{Value as Json, json};

use super::outline::Entry;
use super::values::*;
use crate::parse::document::Tree;

/// What a pod and a template share.
pub const SPEC: &[Field] = &[
    ("Service Account", "spec.serviceAccountName", text),
    ("Priority Class Name", "spec.priorityClassName", text),
    ("Runtime Class Name", "spec.runtimeClassName", text),
    ("Init Containers", "spec.initContainers", |it| containers(it, CONTAINER)),
    ("Containers", "spec.containers", |it| containers(it, CONTAINER)),
    ("Volumes", "spec.volumes", volumes),
    ("Node-Selectors", "spec.nodeSelector", labels),
    ("Tolerations", "spec.tolerations", taints),
    ("Topology Spread Constraints", "spec.topologySpreadConstraints", spread),
];

pub const POD: &[Field] = &[
    ("Priority", "spec.priority", number),
    ("Node", "spec.nodeName", |it| it.tree(it.value.split('/').next().and_then(shown))),
    ("Node", "status.hostIP", |it| it.tree(it.value.split('/').nth(1).and_then(shown))),
    ("", "", |it| read(it, SPEC)),
    ("Start Time", "status.startTime", time),
    ("Status", "", phase),
    ("Termination Grace Period", "metadata.deletionGracePeriodSeconds", number),
    ("Reason", "status.reason", text),
    ("Message", "status.message", text),
    ("IP", "status.podIP", text),
    ("NominatedNodeName", "status.nominatedNodeName", text),
    ("Init Containers", "status.initContainerStatuses", statuses),
    ("Containers", "status.containerStatuses", statuses),
    ("Readiness Gates", "spec.readinessGates", |it| table(it, &[("Type", "conditionType", text)])),
    ("QoS Class", "status.qosClass", text),
];

pub const POD_COLUMNS: &[Field] = &[
    ("IP", "status.podIP", text),
    ("NODE", "spec.nodeName", text),
    ("NOMINATED NODE", "status.nominatedNodeName", text),
    ("", "", summary),
];

const CONTAINER: &[Field] = &[
    ("Image", "image", text),
    ("", "ports", ports),
    ("Command", "command", lines),
    ("Args", "args", lines),
    ("Limits", "resources.limits", amounts),
    ("Requests", "resources.requests", amounts),
    ("Liveness", "livenessProbe", probe),
    ("Readiness", "readinessProbe", probe),
    ("Startup", "startupProbe", probe),
    ("Environment Variables from", "envFrom", sources),
    ("Environment", "env", |it| Tree::list(it.at, it.children.iter().map(variable))),
    ("Mounts", "volumeMounts", mounts),
];

const STATUS: &[Field] = &[
    ("Container ID", "containerID", text),
    ("Image", "image", text),
    ("Image ID", "imageID", text),
    ("State", "state", state),
    ("Last State", "lastState", state),
    ("Ready", "ready", boolean),
    ("Restart Count", "restartCount", number),
];

const STATE: &[Field] = &[
    ("Reason", "reason", text),
    ("Message", "message", text),
    ("Exit Code", "exitCode", number),
    ("Signal", "signal", number),
    ("Started", "startedAt", time),
    ("Finished", "finishedAt", time),
];

pub fn template(entry: &Entry) -> Tree {
    const METADATA: &[Field] =
        &[("Labels", "metadata.labels", labels), ("Annotations", "metadata.annotations", annotations)];
    read(entry, METADATA).with("", read(entry, SPEC))
}

fn named(entry: &Entry) -> Tree {
    entry.tree(json!({"name": entry.label}))
}

fn containers(entry: &Entry, fields: &[Field]) -> Tree {
    Tree::list(entry.at, entry.children.iter().map(|container| named(container).with("", read(container, fields))))
}

/// A pod without a node has none.
fn statuses(entry: &Entry) -> Tree {
    if entry.children.iter().any(|it| it.child("State").is_some()) {
        containers(entry, STATUS)
    } else {
        Tree::default()
    }
}

fn state(entry: &Entry) -> Tree {
    Tree::default().with(&entry.value.to_lowercase(), entry.tree(json!({})).with("", read(entry, STATE)))
}

/// `Ports: 80/TCP (http), 53/UDP`. Older releases leave the names out.
fn ports(container: &Entry) -> Tree {
    let either = |one, many| container.child(one).or(container.child(many));
    let Some(entry) = either("Port", "Ports") else { return Tree::default() };
    let mut on_host = either("Host Port", "Host Ports").map_or("", |it| it.value).split(", ");
    let ports = regex!(r"([0-9]+)/(\w+)(?: \(([^)]+)\))?").captures_iter(entry.value).map(|port| {
        let host_port = on_host.next().and_then(|it| it.split('/').next()).filter(|it| *it != "0").map(number_or_text);
        let (number, name) = (number_or_text(&port[1]), port.get(3).map(|name| name.as_str()));
        entry.tree(json!({"name": name, "containerPort": number, "protocol": &port[2], "hostPort": host_port}))
    });
    Tree::list(entry.at, ports)
}

/// `http-get http://:8080/healthz delay=0s timeout=1s period=10s #success=1 #failure=3`
fn probe(entry: &Entry) -> Tree {
    let form = regex!(r"^(\S+) (.*?) *delay=(\d+)s timeout=(\d+)s period=(\d+)s #success\w*=(\d+) #failure\w*=(\d+)");
    // A script runs over several lines.
    let whole = text(entry).str().replace('\n', " ");
    let Some((_, [action, target, numbers @ ..])) = form.captures(&whole).map(|found| found.extract::<7>()) else {
        return Tree::default();
    };
    let address = regex!(r"^(?:(\w+)://)?(.*?):([\w-]+)(?:$|[ ]+(.*)|(/.*))").captures(target);
    let part = |group| address.as_ref()?.get(group).map(|it| it.as_str()).filter(|it| !it.is_empty());
    let (host, port) = (part(2), part(3).map(number_or_text));
    let action = match action {
        "http-get" => {
            json!({"httpGet": {"scheme": part(1).map(str::to_uppercase), "host": host, "port": port, "path": part(5)}})
        }
        "tcp-socket" => json!({"tcpSocket": {"host": host, "port": port}}),
        "grpc" => json!({"grpc": {"port": port, "service": part(4)}}),
        "exec" => json!({"exec": {"command": target.trim_matches(['[', ']']).split(' ').collect::<Vec<_>>()}}),
        _ => json!({}),
    };
    let keys = ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"];
    keys.iter()
        .zip(numbers)
        .fold(entry.tree(action), |probe, (key, it)| probe.with(key, entry.tree(number_or_text(it))))
}

fn variable(entry: &Entry) -> Tree {
    let from_key = regex!(r"^<set to the key '(.*)' (?:in|of) (secret|config map) '(.*)'>\s+Optional: (\w+)");
    let value = if let Some((_, [key, kind, name, optional])) = from_key.captures(entry.value).map(|it| it.extract()) {
        let reference = json!({"name": name, "key": key, "optional": optional == "true"});
        json!({"valueFrom": {if kind == "secret" { "secretKeyRef" } else { "configMapKeyRef" }: reference}})
    } else if let Some(field) = regex!(r"\(v1:(\S+)\)$").captures(entry.value) {
        json!({"valueFrom": {"fieldRef": {"fieldPath": &field[1]}}})
    } else if let Some(field) = regex!(r"\(((?:limits|requests)\.\S+)\)$").captures(entry.value) {
        json!({"valueFrom": {"resourceFieldRef": {"resource": &field[1]}}})
    } else {
        json!({"value": text(entry).str()})
    };
    if entry.label.is_empty() { Tree::default() } else { named(entry).with("", entry.tree(value)) }
}

/// What each line that fits `form` says.
fn each_line<const N: usize>(entry: &Entry, form: &regex::Regex, item: impl Fn([&str; N]) -> Json) -> Tree {
    let read = |(at, line)| Some(Tree::new(at, item(form.captures(line)?.extract().1)));
    Tree::list(entry.at, entry.values().into_iter().filter_map(read))
}

fn sources(entry: &Entry) -> Tree {
    let form = regex!(r"^(\S+)\s+(ConfigMap|Secret)(?: with prefix '|)([^'\s]*)'?\s+Optional: (\w+)");
    each_line(entry, form, |[name, kind, prefix, optional]| {
        let reference = json!({"name": name, "optional": optional == "true"});
        json!({"prefix": shown(prefix), format!("{}Ref", kind.to_lower_camel_case()): reference})
    })
}

fn mounts(entry: &Entry) -> Tree {
    each_line(
        entry,
        regex!(r#"^(.+) from (\S+) \((r[ow])(?:,path="|)([^")]*)"#),
        |[path, name, mode, within]| json!({"name": name, "mountPath": path, "readOnly": mode == "ro", "subPath": shown(within)}),
    )
}

fn spread(entry: &Entry) -> Tree {
    let form = regex!(r"^(\S+):(\w+) when max skew (\d+) is exceeded(?: for selector |)(.*)");
    each_line(entry, form, |[key, otherwise, skew, of_pods]| {
        let labels: serde_json::Map<_, _> =
            of_pods.split(',').filter_map(|it| it.split_once('=')).map(|(key, it)| (key.into(), json!(it))).collect();
        json!({"topologyKey": key, "whenUnsatisfiable": otherwise, "maxSkew": number_or_text(skew),
            "labelSelector": {"matchLabels": labels}})
    })
}

fn volumes(entry: &Entry) -> Tree {
    Tree::list(entry.at, entry.children.iter().map(|volume| named(volume).with("", volume_source(volume))))
}

/// `Type: HostPath (bare host directory volume)`, with that type's own fields beside it.
pub fn volume_source(entry: &Entry) -> Tree {
    let sort = match entry.of("Type").split(' ').next().unwrap_or_default() {
        "" => return Tree::default(),
        "LocalVolume" => "local".to_owned(),
        "EphemeralVolume" => "ephemeral".to_owned(),
        "DownwardAPI" => "downwardAPI".to_owned(),
        "Projected" => return Tree::default().with("projected", projected(entry)),
        other => other.to_lower_camel_case(),
    };
    let fields =
        entry.children.iter().filter(|field| !matches!(field.label, "Type" | "")).map(|field| match field.label {
            "HostPathType" => ("type".to_owned(), text(field)),
            "ReadOnly" | "Optional" => (field.label.to_lower_camel_case(), boolean(field)),
            "VolumeAttributes" => ("volumeAttributes".to_owned(), labels(field)),
            label => (label.to_lower_camel_case(), text(field)),
        });
    Tree::default().with(&sort, Tree::map(entry.at, fields))
}

fn projected(entry: &Entry) -> Tree {
    let sources = entry.children.iter().enumerate().map(|(index, field)| {
        let is_optional =
            entry.children.get(index + 1).is_some_and(|next| next.label.contains("Optional") && next.value == "true");
        let source = json!({"name": field.value, "optional": is_optional.then_some(true)});
        field.tree(match field.label {
            "ConfigMapName" => json!({"configMap": source}),
            "SecretName" => json!({"secret": source}),
            "TokenExpirationSeconds" => {
                json!({"serviceAccountToken": {"expirationSeconds": number_or_text(field.value)}})
            }
            _ => Json::Null,
        })
    });
    Tree::default().with("sources", Tree::list(entry.at, sources))
}

/// A row of `get pods`. Its STATUS is a phase, or the reason of a container that it does not name.
fn summary(row: &Entry) -> Tree {
    let Some(status) = row.child("STATUS") else { return Tree::default() };
    let is_ready = row.of("READY").split_once('/').is_some_and(|(ready, all)| ready == all);
    let (list, reason) = match status.value.strip_prefix("Init:") {
        Some(reason) => ("initContainerStatuses", reason),
        None => ("containerStatuses", status.value),
    };
    let is_exit = matches!(reason, "Error" | "OOMKilled" | "StartError" | "ContainerCannotRun") || reason.contains(':');
    let is_pod_failure = matches!(reason, "Evicted" | "Failed" | "NodeAffinity" | "DeadlineExceeded" | "Shutdown")
        || ["OutOf", "UnexpectedAdmission", "ContainerStatusUnknown"].iter().any(|start| reason.starts_with(start));
    let (phase, state) = match reason {
        "Terminating" => return phase(status),
        "Pending" | "SchedulingGated" => return status.tree(json!({"status": {"phase": "Pending"}})),
        "Completed" | "Succeeded" => return status.tree(json!({"status": {"phase": "Succeeded"}})),
        "Unknown" => return status.tree(json!({"status": {"phase": reason}})),
        _ if is_pod_failure => return status.tree(json!({"status": {"phase": "Failed", "reason": reason}})),
        "Running" | "NotReady" => ("Running", json!({"running": {}})),
        _ if reason.contains('/') => ("Pending", json!({"running": {}})),
        _ if is_exit => {
            ("Running", json!({"terminated": {"reason": reason, "exitCode": (reason == "OOMKilled").then_some(137)}}))
        }
        "CrashLoopBackOff" if list == "containerStatuses" => ("Running", json!({"waiting": {"reason": reason}})),
        _ => ("Pending", json!({"waiting": {"reason": reason}})),
    };
    let mut container = status.tree(json!({"state": state, "ready": is_ready}));
    if let Some(restarts) = row.child("RESTARTS") {
        container.set("restartCount", number(restarts));
        let since = restarts.value.split_once('(').and_then(|(_, since)| age(since));
        container.set("lastState.terminated.finishedAt", Tree::ago(restarts.at, since));
    }
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
    let of_pod =
        status.tree(json!({"phase": phase, "conditions": [ready]})).with(list, Tree::list(status.at, [container]));
    Tree::default().with("status", of_pod)
}

/// Adds what `describe` leaves out of a pod's status, and its Events tell: why it has no node, and why a container waits.
pub fn explain(pod: &mut Tree, events: &[Tree]) {
    let last = |reason: &str, start: &str| {
        let fits = |it: &&Tree| it.key("reason").str() == reason && it.key("message").str().starts_with(start);
        events.iter().filter(fits).min_by_key(|event| event.key("lastTimestamp").age()).map(|it| it.key("message"))
    };
    if let Some(message) = last("FailedScheduling", "").filter(|_| !pod.get("spec.nodeName").is_known()) {
        let condition = Tree::new(message.at, json!({"type": "PodScheduled", "reason": "Unschedulable"}));
        pod.set("status.conditions", Tree::list(message.at, [condition.with("message", message.clone())]));
    }
    for path in ["status.initContainerStatuses", "status.containerStatuses"] {
        let explained = pod.get(path).items().iter().filter_map(|container| {
            let message = match container.get("state.waiting.reason").str() {
                "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
                    last("Failed", "Error: ")
                }
                "InvalidImageName" => last("InspectFailed", ""),
                _ => None,
            }?;
            let text = Tree::new(message.at, message.str().trim_start_matches("Error: "));
            Some(Tree::default().with("name", container.key("name").clone()).with("state.waiting.message", text))
        });
        let explained = Tree::list(pod.at, explained);
        pod.set(path, explained);
    }
}
