//! Whether a Service's selector and ports fit the pods that it is meant for.

use super::service_broken::Why;
use crate::cluster::selector::pairs;
use crate::cluster::service::{Port, declared_ports, is_proxied, ports};
use crate::cluster::{address, workload};
use crate::rules::prelude::*;

/// How alike two names must be for one to be a slip of the other, by Jaro and Winkler.
pub const ALIKE: f64 = 0.86;

pub struct Miswired<'a> {
    pub why: Why,
    /// Follows the Service's name in a title.
    pub short: String,
    pub told: String,
    pub advice: String,
    pub places: Vec<Place>,
    /// The pod or workload that the Service is meant for.
    pub backend: Option<Object<'a>>,
    /// The Service's port, if the others work.
    pub only_port: Option<Port<'a>>,
    pub proof: Proof,
}

/// What it takes to make an alarm of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    /// The objects show that it is a mistake.
    None,
    /// Something must need the Service.
    User,
    /// A call must have failed: the objects leave room for it to work.
    FailedCall,
}

pub fn of<'a>(case: &'a Case, service: &Service<'a>) -> Option<Miswired<'a>> {
    let object = service.object?;
    let is_fed = service.workloads.iter().any(|it| !workload::is_scaled_to_zero(*it));
    match service.pods.as_ref()?.iter().filter(|pod| pod.is_live()).collect_vec().as_slice() {
        [] if is_fed => None,
        [] => service
            .workloads
            .first()
            .map_or_else(|| Some(selector(case, object)), |it| scaled_to_zero(case, object, *it)),
        pods => {
            let faults = ports(object).filter_map(|port| {
                let mut faults = pods.iter().map(|pod| port_fault(object, port, **pod));
                faults.next()?.filter(|_| faults.all(|fault| fault.is_some()))
            });
            let faults = faults.collect_vec();
            let is_whole = faults.len() == ports(object).count();
            let first = faults.into_iter().min_by_key(|fault| fault.proof as u8)?;
            Some(if is_whole {
                Miswired { only_port: None, ..first }
            } else {
                Miswired { proof: Proof::FailedCall, ..first }
            })
        }
    }
}

fn scaled_to_zero<'a>(case: &Case, service: Object, backend: Object<'a>) -> Option<Miswired<'a>> {
    // An idled or autoscaled workload comes back with the first request.
    let marks = [service, backend]
        .into_iter()
        .flat_map(|it| ["metadata.annotations", "metadata.labels"].map(|path| it.get(path)));
    let mut keys = marks.flat_map(Value::entries).map(|(key, _)| key);
    (!keys.any(|key| regex!(r"^idling\.|knative\.dev/|keda\.sh/").is_match(key))).then_some(())?;
    let scaled = case.events_about(&backend.reference()).into_iter().rfind(|it| it.text().starts_with("Scaled down"));
    let when = scaled.and_then(|event| event.last).map(|at| format!(" since {}", when(case, at))).unwrap_or_default();
    let name = format!("{} {}", backend.kind.name, backend.name());
    Some(Miswired {
        why: Why::ScaledToZero,
        short: format!("has no pods: {name} is scaled to zero"),
        told: format!("It selects the pods of {name}, which has had 0 replicas{when}."),
        advice: format!(
            "Find out whether that was meant, and if not: `oc scale {} -n {} --replicas=1`",
            shell_word(&format!("{}/{}", backend.kind.name.to_lowercase(), backend.name())),
            shell_word(backend.namespace())
        ),
        places: [backend.cite("spec.replicas")].into_iter().chain(scaled.map(|event| event.place)).collect(),
        backend: Some(backend),
        only_port: None,
        proof: if scaled.is_some() { Proof::None } else { Proof::User },
    })
}

/// The label of a pod that stands nearest to a term of a selector, and how near.
fn counterpart<'a>(pod: Object<'a>, key: &str, value: &str) -> Option<(f64, &'a str, &'a str)> {
    let likeness = |(own_key, own): (&'a str, Value<'a>)| match (own_key == key, strsim::jaro_winkler(own.str(), value))
    {
        (true, alike) => Some((if alike >= ALIKE { alike } else { 0.0 }, own_key, own.str())),
        (false, _) => (own.str() == value).then_some((ALIKE, own_key, own.str())),
    };
    pod.get("metadata.labels").entries().filter_map(likeness).max_by(|a, b| a.0.total_cmp(&b.0))
}

fn selector<'a>(case: &'a Case, service: Object<'a>) -> Miswired<'a> {
    let (terms, namespace) = (service.get("spec.selector"), service.namespace());
    let is_namesake = |pod: Object| pod.workload().name == service.name();
    let likeness = |pod: Object<'a>| {
        let each = terms.entries().map(|(key, value)| counterpart(pod, key, value.str()).map_or(0.0, |it| it.0));
        each.sum::<f64>() / terms.entries().count() as f64 + f64::from(is_namesake(pod))
    };
    let pods = case.objects_in(kind::POD, namespace).into_iter().filter(|pod| pod.is_live());
    let nearest = pods.map(|pod| (likeness(pod), pod)).filter(|(it, _)| *it >= 0.5).max_by(|a, b| a.0.total_cmp(&b.0));
    let mut fault = Miswired {
        why: Why::Selector,
        short: format!("selects no pod: none has {}", pairs(terms)),
        told: format!("Its selector is {}, and no pod or workload in {namespace} has labels like that.", pairs(terms)),
        advice: "Deploy what it is meant for, or correct its selector.".to_owned(),
        places: vec![service.place_of(terms.entries().next().map_or(terms, |(_, value)| value))],
        backend: None,
        only_port: None,
        proof: Proof::User,
    };
    let Some((likeness, pod)) = nearest else { return fault };
    let failing = terms.entries().filter(|(key, value)| pod.label(key).str() != value.str()).collect_vec();
    let theirs = failing.iter().map(|(key, value)| match counterpart(pod, key, value.str()) {
        Some((_, key, value)) => format!("{key}={value}"),
        None => format!("no label {key}"),
    });
    let wanted = list(failing.iter().map(|(key, value)| format!("{key}={}", value.str())), TOLD);
    let (theirs, owner) = (list(theirs, TOLD), pod.workload());
    let others =
        case.objects_in(kind::SERVICE, namespace).into_iter().map(crate::cluster::selector::Selector::of_owner);
    let is_served = others.filter(|it| !it.is_empty()).any(|selector| selector.matches_labels(pod));
    fault.short = format!("selects no pod: its selector has {wanted}, the pods have {theirs}");
    fault.told = format!(
        "Its selector asks for {wanted}, which no pod has. The nearest are those of {} {}, which have {theirs}.",
        owner.kind, owner.name
    );
    fault.advice = "Correct the selector, or the labels in the pod template if those were changed.".to_owned();
    fault.places = failing.iter().map(|(_, value)| service.place_of(*value)).chain([pod.place()]).collect();
    fault.backend = Some(pod);
    // A Service for a role that no pod has at present, such as a standby's, stands beside one that works.
    fault.proof = if is_namesake(pod) || (likeness >= ALIKE && !is_served) { Proof::None } else { Proof::User };
    fault
}

/// Whether a probe shows that a container listens on a port, over TCP.
fn is_probed(pod: Object, port: Port) -> bool {
    let probes = workload::containers(pod)
        .flat_map(|container| ["readinessProbe", "livenessProbe", "startupProbe"].map(|key| container.key(key)));
    let probed = probes.flat_map(|probe| ["httpGet.port", "tcpSocket.port", "grpc.port"].map(|path| probe.get(path)));
    probed.filter(|it| it.exists()).any(|it| port.is(it))
}

/// Whether the number stands anywhere in a container's settings, as that of an undeclared port would.
fn is_mentioned(value: Value, number: &str) -> bool {
    let mut inner = value.items().chain(value.entries().map(|(_, inner)| inner));
    address::words(value.str()).any(|word| word == number) || inner.any(|inner| is_mentioned(inner, number))
}

fn reads_files(pod: Object) -> bool {
    pod.get("spec.volumes").items().any(|volume| volume.key("configMap").exists() || volume.key("secret").exists())
}

fn port_fault<'a>(service: Object<'a>, port: Port<'a>, pod: Object<'a>) -> Option<Miswired<'a>> {
    let (target, declared, owner) = (port.target(), declared_ports(pod).collect_vec(), pod.workload());
    let pods = format!("the pods of {} {}", owner.kind, owner.name);
    let fault = |why, short, told, advice: &str, shown_by, own: Option<&Port>, proof| Miswired {
        why,
        short,
        told,
        advice: advice.to_owned(),
        places: [service.place_of(shown_by)].into_iter().chain(own.map(|it| pod.place_of(it.entry))).collect(),
        backend: Some(pod),
        only_port: Some(port),
        proof,
    };
    let fitting = declared.iter().filter(|it| it.is(target)).collect_vec();
    if let Some(own) = fitting.first() {
        let has_twin = ports(service).any(|it| it.number == port.number && it.protocol == own.protocol);
        (fitting.iter().all(|it| it.protocol != port.protocol) && !has_twin).then_some(())?;
        let (number, ours, theirs) = (port.number, port.protocol, own.protocol);
        // A declaration without a protocol reads as TCP, whatever the program does.
        let is_certain =
            theirs != "TCP" || is_probed(pod, **own) || regex!("^(?:http|grpc|tcp|tls)").is_match(port.name);
        return Some(fault(
            Why::Protocol,
            format!("has port {number} as {ours}, but its pods serve {theirs}"),
            format!("Its port {number} is {ours}, while {pods} declare {} as {theirs}.", own.number),
            "Give the Service's port the protocol that the application speaks.",
            port.entry.key("protocol"),
            Some(own),
            if is_certain { Proof::None } else { Proof::FailedCall },
        ));
    }
    let is_known = workload::containers(pod).next().is_some();
    let is_undeclared_use =
        || declared.is_empty() || workload::containers(pod).any(|it| is_mentioned(it, target.str()));
    let proof = match target.int() {
        _ if !is_known => return None,
        None => Proof::None,
        Some(_) if !is_proxied(service) || is_undeclared_use() => return None,
        Some(_) if !declared.iter().any(|it| is_probed(pod, *it)) => Proof::FailedCall,
        // A file of settings may open more ports.
        Some(number) if number == port.number && number > 1024 && reads_files(pod) => Proof::FailedCall,
        Some(number) if number != port.number && owner.name == service.name() => Proof::None,
        Some(_) => Proof::User,
    };
    let named =
        |it: &Port| format!("{}{}", it.number, given(it.name).map(|name| format!(" ({name})")).unwrap_or_default());
    let theirs = if declared.is_empty() { "no port".to_owned() } else { list(declared.iter().map(named), TOLD) };
    Some(fault(
        Why::TargetPort,
        format!("sends to port {}, but its pods have {theirs}", target.str()),
        format!("Its port {} has the targetPort {}, while {pods} declare {theirs}.", port.number, target.str()),
        "Set targetPort to the port on which the application listens, or give that port its name back.",
        target,
        declared.first(),
        proof,
    ))
}
