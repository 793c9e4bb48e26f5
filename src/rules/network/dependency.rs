use super::calls::{self, Call};
use super::diagnosis::Diagnosis;
use super::misaddressed;
use crate::cluster::address::{self, Target};
use crate::cluster::graph::Graph;
use crate::rules::prelude::*;

pub const RULE: Net = Net {
    name: "dependency-unreachable",
    summary: "An application cannot use a server that it calls, such as its database.",
    explanation: "\
Reads the ends of the logs of users' containers for failed calls, in the wordings of the common languages and database \
clients. It follows the host or address in the error, or else the container's variables, to a Service, and from there to \
the server's own fault, or to the variable, ConfigMap, Secret, DNS policy or NetworkPolicy that is wrong. Callers that \
fail for one reason on one server are one finding, and their crash loops, failed probes and waiting init containers are \
its symptoms.

An error counts if it ended the container's last run, or goes on to the end of the log. If no object shows why the call \
fails, the caller must be unready or the errors must span 2 minutes. Without any error it tells of a variable with a port \
that the Service lacks, or with a slip of a Service's name. It never prints a password.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    WrongHost: "it calls a host that does not exist",
    WrongPort: "it calls a port that the Service lacks",
    Resolver: "its lookups do not reach a DNS server that knows the name",
    NetworkPolicy: "a NetworkPolicy blocks the call",
    Credentials: "the server refuses its credentials",
    ReadOnly: "the server is read-only",
    Exhausted: "the server has no free connections",
    ServerDown: "the server is down",
    Refused: "the call fails, and nothing shows why",
}

/// Why one container cannot use one server.
pub struct Verdict<'a, 'c> {
    pub container: Container<'a>,
    pub why: Why,
    /// As the caller names it.
    pub server: String,
    pub service: Option<ObjectRef>,
    /// A clause that follows a colon.
    pub fault: String,
    pub told: String,
    pub advice: String,
    pub confidence: Confidence,
    pub culprits: Vec<ObjectRef>,
    pub places: Vec<Place>,
    pub calls: Vec<&'c Call<'a>>,
}

impl<'a, 'c> Verdict<'a, 'c> {
    pub fn new(container: Container<'a>, why: Why, server: String, fault: String, told: String) -> Verdict<'a, 'c> {
        let (service, advice, confidence, culprits, places, calls) = Default::default();
        Verdict { container, why, server, service, fault, told, advice, confidence, culprits, places, calls }
    }

    pub fn with(self, confidence: Confidence) -> Verdict<'a, 'c> {
        Verdict { confidence, ..self }
    }

    /// What callers must share to be one finding. A resolver is one fault, whatever names fail.
    fn key(&self) -> (Why, String, String) {
        let server = self.service.as_ref().map_or_else(|| self.server.clone(), ObjectRef::told);
        let caller = self.container.pod.workload().told();
        match self.why {
            Why::Resolver if self.confidence == Confidence::Confirmed => (self.why, caller, String::new()),
            Why::Resolver => (self.why, self.container.pod.namespace().to_owned(), self.fault.clone()),
            _ if self.service.is_none() && self.calls.iter().all(|it| it.host.is_empty()) => (self.why, caller, server),
            _ => (self.why, server, self.fault.clone()),
        }
    }
}

fn check(case: &Case, broken: &Broken) -> Vec<Finding> {
    let pods = calls::application_pods(case);
    let current = broken.findings.iter().filter(|finding| !finding.status.is_over());
    let troubled: HashSet<_> = current.flat_map(|it| &it.broken).map(|link| link.object.namespace()).collect();
    let calls = calls::failed(case, &pods, |namespace| troubled.contains(namespace));
    let mut verdicts = misaddressed::all(case, &pods, &calls);
    let explained: HashSet<_> = verdicts.iter().flat_map(|it| &it.calls).map(|call| call.last().place).collect();
    let mut diagnosis = Diagnosis { case, broken, graph: Graph::new(case) };
    let others = calls.iter().filter(|call| !explained.contains(&call.last().place));
    verdicts.extend(others.filter_map(|call| diagnosis.of(call)));
    let judged: HashSet<_> = verdicts.iter().map(|verdict| verdict.container.pod.reference()).collect();
    let unjudged = pods.iter().filter(|pod| !judged.contains(&pod.reference()));
    verdicts.extend(unjudged.flat_map(|pod| pod.containers()).filter_map(|it| waits_in_silence(case, broken, it)));
    group_by(verdicts, Verdict::key).into_values().map(|alike| finding(case, alike)).collect()
}

/// An init container that still runs, and is told of a Service whose pods a finding explains.
fn waits_in_silence<'a, 'c>(case: &'a Case, broken: &Broken, container: Container<'a>) -> Option<Verdict<'a, 'c>> {
    let pod = container.pod;
    let is_init = pod.get("spec.initContainers").find("name", container.name()).exists();
    (is_init && pod.phase() == "Pending" && calls::is_unwell(container)).then_some(())?;
    address::of_container(case, pod, container.spec()).into_iter().find_map(|address| {
        let Target::Service(reference) = Target::of(case, pod.namespace(), &address.host) else { return None };
        let service = Service::new(case, reference.clone());
        let is_explained = broken.has(Need::Serves, reference.clone())
            || service.pods.iter().flatten().any(|pod| broken.has(Need::Runs, pod.reference()));
        (service.failure().is_some() && is_explained).then_some(())?;
        let fault = format!("Service {} has no ready pod", reference.name);
        let told = format!("The address comes from {}.", address.host_from.told());
        let mut verdict = Verdict::new(container, Why::ServerDown, address.host, fault, told);
        (verdict.places, verdict.culprits) = (vec![address.host_from.place], vec![reference.clone()]);
        verdict.service = Some(reference);
        Some(verdict.with(Confidence::Likely))
    })
}

fn finding(case: &Case, mut alike: Vec<Verdict>) -> Finding {
    // Whoever is told of the server speaks before those that quote its error, and an application before its sidecar.
    let is_told = |verdict: &Verdict| verdict.calls.iter().any(|call| call.address.is_some());
    alike.sort_by_key(|it| (!is_told(it), !calls::is_unwell(it.container), Reverse(it.confidence)));
    let (lead, callers) = (&alike[0], alike.iter().map(|it| it.container.pod.workload()).unique().collect_vec());
    let (pod, container) = (lead.container.pod, lead.container.name());
    let is_init = pod.get("spec.initContainers").find("name", container).exists() && pod.phase() == "Pending";
    let who = if callers.len() == 1 {
        callers[0].told()
    } else {
        format!("{} in {}", count(callers.len(), "workload"), pod.namespace())
    };
    let verb = match lead.why {
        Why::Credentials => "cannot log in to",
        Why::ReadOnly => "cannot write to",
        Why::Exhausted => "cannot connect to",
        _ if is_init && callers.len() == 1 => "waits for",
        _ => "cannot reach",
    };
    let calls = alike.iter().flat_map(|verdict| &verdict.calls).collect_vec();
    let place = calls.first().map(|call| call.last().place).or(lead.places.first().copied()).unwrap_or(pod.place());
    let title = format!("{who} {verb} {}: {}", lead.server, lead.fault);
    let mut finding = Finding::new(RULE.name, callers[0].clone(), title, place);
    finding.episode = format!("{} {}", lead.why as u8, lead.server);
    finding.because(lead.why);
    finding.confidence = lead.confidence;
    let caller = if is_init {
        format!("Init container {container} of pod {}", pod.name())
    } else {
        container_of(container, pod.name())
    };
    finding.say(format!("{caller} {verb} {}: {}.", lead.server, lead.fault));
    match calls.first() {
        Some(call) if call.container.pod.name() == pod.name() => finding.say(format!("It logs \"{}\".", call.error())),
        Some(call) => {
            finding.say(format!("Pod {} passes the error on: \"{}\".", call.container.pod.name(), call.error()))
        }
        None => finding.lacks("No log that was collected shows the call failing, so this rests on the settings alone."),
    }
    given(lead.told.trim()).into_iter().for_each(|told| finding.say(told));
    if callers.len() > 1 {
        finding.say(format!("The same goes for {}.", list(callers[1..].iter().map(|it| &it.name), TOLD)));
    }
    finding.tell(calls.iter().take(TOLD).filter_map(|call| call.step(case)));
    // The end of a log does not tell when its errors began.
    let unwell = alike.iter().map(|it| it.container).filter(|it| calls::is_unwell(*it));
    finding.began = unwell.filter_map(Container::unready_since).chain(finding.start()).min();
    finding.cite(lead.places.iter().copied());
    finding.accuse(alike.iter().flat_map(|verdict| verdict.culprits.clone()));
    finding.advise(&lead.advice);
    finding.advise(format!("Read the caller's log: `mustread {}`", logs_of(pod.namespace(), pod.name(), container)));
    link(case, &alike, &callers, &mut finding);
    finding
}

fn link(case: &Case, alike: &[Verdict], callers: &[ObjectRef], finding: &mut Finding) {
    let (lead, now) = (&alike[0], case.now());
    let namespaces = callers.iter().map(ObjectRef::namespace).unique();
    let pods = namespaces.flat_map(|namespace| case.objects_in(kind::POD, namespace)).filter(|pod| pod.is_live());
    // In a rollout only the pods of one template may have the wrong settings.
    let is_alike = |pod: &Object| {
        alike.iter().any(|it| {
            it.container
                .pod
                .owner()
                .map_or_else(|| it.container.pod.workload() == pod.workload(), |owner| pod.owner() == Some(owner))
        })
    };
    let pods = pods.filter(is_alike).collect_vec();
    finding.affected = callers.iter().cloned().chain(pods.iter().map(|pod| pod.reference())).collect();
    finding.breaks(Need::Reaches, pods.iter().map(|pod| pod.reference()));
    finding.touches.extend(lead.service.clone());
    let needs: &[Need] = match lead.why {
        Why::ServerDown | Why::Refused => &[Need::Serves],
        Why::WrongHost => &[Need::Exists, Need::Admitted],
        _ => &[],
    };
    lead.service.iter().for_each(|service| finding.needed(needs, service.clone(), now));
    let beneath: &[&str] = match lead.why {
        Why::Refused => &["kube-proxy", "pod-network"],
        Why::Resolver if lead.confidence < Confidence::Confirmed => &["dns", "kube-proxy", "pod-network"],
        _ => &[],
    };
    beneath.iter().for_each(|part| finding.needed(Need::Serves, ObjectRef::component(part), now));
    if !beneath.is_empty() {
        finding.needed(Need::Ready, ObjectRef::node(lead.container.pod.node_name()), now);
        finding.needed(Need::Reaches, lead.container.pod.reference(), now);
    }
}
