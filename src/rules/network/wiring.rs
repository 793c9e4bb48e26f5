//! Whether a Service's selector and ports fit the pods that it is meant for.

use super::service_broken::Why;
use crate::cluster::selector::pairs;
use crate::cluster::service::{Port, declared_ports, is_proxied, ports};
use crate::cluster::{address, workload};
use crate::parse::pasted::Detail;
use crate::rules::prelude::*;

/// How alike two names must be for one to be a slip of the other, by Jaro and Winkler.
pub const ALIKE: f64 = 0.86;

const ENDPOINTS: Kind = Kind::new("", "Endpoints");
const ENDPOINT_SLICE: Kind = Kind::new("discovery.k8s.io", "EndpointSlice");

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
    let Some(pods) = &service.pods else { return without_selector(case, object) };
    let pods = pods.iter().copied().filter(|pod| pod.is_live()).unique_by(|pod| pod.owner().unwrap_or(pod.reference()));
    match (pods.collect_vec().as_slice(), service.workloads.as_slice()) {
        ([], []) => Some(selector(case, object)),
        ([], all) if all.iter().all(|it| workload::is_scaled_to_zero(*it)) => scaled_to_zero(case, object, all[0]),
        ([], _) => None,
        _ if object.detail() == Detail::Row => None,
        (pods, _) => of_ports(case, object, pods).or_else(|| too_broad(object, pods)),
    }
}

fn of_ports<'a>(case: &'a Case, service: Object<'a>, pods: &[Object<'a>]) -> Option<Miswired<'a>> {
    let faults = ports(service).filter_map(|port| {
        let mut faults = pods.iter().map(|pod| port_fault(case, service, port, *pod));
        faults.next()?.filter(|_| faults.all(|fault| fault.is_some()))
    });
    let faults = faults.collect_vec();
    let is_whole = faults.len() == ports(service).count();
    let first = faults.into_iter().min_by_key(|fault| fault.proof as u8)?;
    Some(if is_whole { Miswired { only_port: None, ..first } } else { Miswired { proof: Proof::FailedCall, ..first } })
}

/// Nothing fills its Endpoints.
fn without_selector<'a>(case: &'a Case, service: Object<'a>) -> Option<Miswired<'a>> {
    let (namespace, name) = (service.namespace(), service.name());
    let is_bare = service.detail() > Detail::Row && service.get("spec.selector").entries().next().is_none();
    (is_bare && service.get("spec.type").str() != "ExternalName" && case.was_listed(ENDPOINTS, namespace))
        .then_some(())?;
    let slices = case.objects_in(ENDPOINT_SLICE, namespace).into_iter();
    let mut slices = slices.filter(|slice| slice.label("kubernetes.io/service-name").str() == name);
    let is_filled = case
        .object(ENDPOINTS, namespace, name)
        .is_some_and(|it| it.detail() < Detail::Whole || it.get("subsets").exists())
        || slices.any(|slice| slice.get("endpoints").items().next().is_some());
    let namesake = super::misaddressed::unexposed(case, &service.reference());
    (!is_filled).then(|| Miswired {
        why: Why::Selector,
        short: "has no selector and no endpoints".to_owned(),
        told: "Without a selector its Endpoints must be written by hand or by a controller, and they are empty."
            .to_owned(),
        advice: "Give it a selector, or Endpoints with the server's address.".to_owned(),
        places: vec![service.place()],
        backend: namesake.filter(|it| !workload::is_scaled_to_zero(*it)),
        only_port: None,
        proof: if namesake.is_some() { Proof::None } else { Proof::User },
    })
}

/// It also sends calls to another application's pods, which have other ports.
fn too_broad<'a>(service: Object<'a>, pods: &[Object<'a>]) -> Option<Miswired<'a>> {
    let port = ports(service).exactly_one().ok().filter(|port| port.target().int().is_some() && is_proxied(service))?;
    let (own, others): (Vec<Object>, Vec<Object>) =
        pods.iter().partition(|pod| declared_ports(**pod).any(|it| it.is(port.target())));
    let is_foreign = |pod: &&Object| {
        pod.is("Ready")
            && declared_ports(**pod).next().is_some()
            && own.iter().all(|own| own.workload() != pod.workload())
            && !workload::containers(**pod).any(|container| is_mentioned(container, port.target().str()))
    };
    let (meant, foreign) = (own.first()?.workload(), *others.iter().find(is_foreign)?);
    let (other, terms) = (foreign.workload(), service.get("spec.selector"));
    Some(Miswired {
        why: Why::Selector,
        short: format!(
            "also selects the pods of {} {}, which lack port {}",
            other.kind,
            other.name,
            port.target().str()
        ),
        told: format!(
            "Its selector {} fits {} as well as {}, so some calls go to the wrong pods.",
            pairs(terms),
            other.name,
            meant.name
        ),
        advice: "Add a label to the selector that only the right pods have.".to_owned(),
        places: vec![service.place_of(terms), foreign.place()],
        backend: Some(foreign),
        only_port: None,
        proof: if meant.name == service.name() { Proof::None } else { Proof::User },
    })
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
    workload::template(pod)
        .get("spec.volumes")
        .items()
        .any(|volume| volume.key("configMap").exists() || volume.key("secret").exists())
}

fn port_fault<'a>(case: &'a Case, service: Object<'a>, port: Port<'a>, pod: Object<'a>) -> Option<Miswired<'a>> {
    let (target, owner, backend) = (port.target(), pod.workload(), Some(pod));
    // `describe` may leave out the names of ports.
    let pod = if target.int().is_some() { pod } else { workload::specified(case, pod)? };
    let declared = declared_ports(pod).collect_vec();
    let pods = format!("the pods of {} {}", owner.kind, owner.name);
    let fault = |why, short, told, advice: &str, shown_by, own: Option<&Port>, proof| Miswired {
        why,
        short,
        told,
        advice: advice.to_owned(),
        places: [service.place_of(shown_by)].into_iter().chain(own.map(|it| pod.place_of(it.entry))).collect(),
        backend,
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
    let is_known = pod.detail() > Detail::Row && workload::containers(pod).next().is_some();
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
