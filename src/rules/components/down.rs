use super::neglect::{self, Lease, Undone};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "component-down",
    summary: "The scheduler, the controller manager, etcd, kube-proxy, a kubelet or a container runtime does not run.",
    explanation: "\
Reads `systemctl status` for a unit that is inactive, has failed or keeps being restarted. The scheduler and the controller \
manager are also down if their leader lease has run out, or if their work has been left for a minute: pods that have neither \
a node nor a scheduling condition or Event, and two or more workloads whose generation their controller has not seen. \
Undone work alone gives `likely`. A pod that names a scheduler of its own is put on that one.

It is quiet about a runtime while another runs on that node, about kube-proxy's unit where it runs as a pod, and about \
undone work while the lease is renewed or later pods were placed. The component's own pods, if they fail, are the cause.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Kubelet: "the kubelet does not run",
    Runtime: "the container runtime does not run",
    KubeProxy: "kube-proxy does not run",
    KubeScheduler: "the scheduler does not run",
    KubeControllerManager: "the controller manager does not run",
    Etcd: "etcd does not run",
}

/// Undone work of fewer workloads may be their own affair.
const SEVERAL: usize = 2;

impl Why {
    fn of_unit(unit: Object) -> Option<Why> {
        Some(match unit_name(unit) {
            source::KUBELET => Why::Kubelet,
            "containerd" | "crio" | "cri-o" | "cri-docker" => Why::Runtime,
            "kube-proxy" => Why::KubeProxy,
            source::SCHEDULER => Why::KubeScheduler,
            source::CONTROLLER_MANAGER => Why::KubeControllerManager,
            source::ETCD => Why::Etcd,
            _ => return None,
        })
    }

    fn effect(self) -> &'static str {
        match self {
            Why::Kubelet => "the node starts no pod and reports nothing",
            Why::Runtime => "no container can start there",
            Why::KubeProxy => "pods there miss every change to a Service",
            Why::KubeScheduler => "new pods get no node",
            Why::KubeControllerManager => "no workload is scaled, rolled out or repaired",
            Why::Etcd => "the cluster's store lacks that member",
        }
    }
}

fn unit_name(unit: Object<'_>) -> &str {
    unit.get("spec.unit").str()
}

fn is_stopped(unit: Object) -> bool {
    matches!(unit.get("status.activeState").str(), "inactive" | "failed")
        || unit.get("status.subState").str() == "auto-restart"
}

/// All that shows one component to be down.
struct Outage<'a> {
    name: &'a str,
    why: Why,
    units: Vec<Object<'a>>,
    lease: Option<Lease<'a>>,
    undone: Vec<Undone<'a>>,
}

fn check(case: &Case) -> Vec<Finding> {
    let units = case.objects(kind::UNIT);
    let stopped = units.iter().copied().filter(|unit| is_stopped(*unit) && !is_spare(case, *unit, &units));
    let mut stopped = group_by(stopped, |unit| unit_name(*unit));
    let mut unscheduled = neglect::unscheduled(case);
    unscheduled.entry(source::SCHEDULER).or_default();
    let leaders = unscheduled.into_iter().map(|(name, pods)| (name, Why::KubeScheduler, pods));
    let leaders =
        leaders.chain([(source::CONTROLLER_MANAGER, Why::KubeControllerManager, neglect::unreconciled(case))]);
    let leaders = leaders.map(|(name, why, undone)| Outage {
        name,
        why,
        units: stopped.remove(name).unwrap_or_default(),
        lease: Lease::of(case, name),
        undone,
    });
    let mut outages = leaders.filter(|outage| outage.is_leaderless(case)).collect_vec();
    outages.extend(stopped.into_iter().filter_map(|(name, units)| {
        Some(Outage { name, why: Why::of_unit(*units.first()?)?, units, lease: None, undone: Vec::new() })
    }));
    outages.iter().filter_map(|outage| outage.finding(case)).collect()
}

/// Whether something else does the job of a stopped unit on its node.
fn is_spare(case: &Case, unit: Object, units: &[Object]) -> bool {
    let does_the_same =
        |other: &Object| other.node_name() == unit.node_name() && Why::of_unit(*other) == Why::of_unit(unit);
    let runs_as_pod =
        || own_pods(case, unit_name(unit)).any(|pod| pod.node_name() == unit.node_name() && pod.is("Ready"));
    units.iter().any(|other| does_the_same(other) && !is_stopped(*other)) || runs_as_pod()
}

fn own_pods<'a>(case: &'a Case, component: &str) -> impl Iterator<Item = Object<'a>> {
    let is_own = move |pod: &Object| {
        pod.name().trim_start_matches("openshift-").starts_with(component)
            && is_platform(pod.namespace())
            && !pod.namespace().ends_with("-operator")
            && !pod.name().contains("-guard-")
    };
    case.unparsed_objects(kind::POD).into_iter().filter(is_own)
}

impl Outage<'_> {
    fn is_leaderless(&self, case: &Case) -> bool {
        match (&self.lease, self.undone.first()) {
            _ if !self.units.is_empty() => true,
            (Some(lease), _) => lease.has_run_out,
            (None, Some(_)) if self.why == Why::KubeControllerManager => self.undone.len() >= SEVERAL,
            (None, Some(oldest)) => !neglect::has_scheduled_since(case, self.name, oldest.since),
            (None, None) => false,
        }
    }

    fn stale_lease(&self) -> Option<&Lease<'_>> {
        self.lease.as_ref().filter(|lease| lease.has_run_out)
    }

    fn finding(&self, case: &Case) -> Option<Finding> {
        let (name, subject) = (self.name, ObjectRef::component(self.name));
        let nodes = self.units.iter().filter_map(|unit| given(unit.node_name())).collect_vec();
        let places = self.units.iter().map(|unit| unit.cite("status.activeState"));
        let places = places.chain(self.stale_lease().map(|lease| lease.object.cite("spec.renewTime")));
        let places = places.chain(self.undone.iter().take(TOLD).map(|undone| undone.place)).collect_vec();
        let title = format!("{name} is down{}: {}", after(" on ", list(&nodes, TOLD)), self.why.effect());
        let mut finding = Finding::new(RULE.name, subject.clone(), title, *places.first()?);
        finding.because(self.why);
        finding.cite(places);
        finding.root = Some(subject.clone());
        finding.breaks(Need::Serves, [subject]);
        self.tell_units(case, &mut finding);
        if matches!(self.why, Why::KubeScheduler | Why::KubeControllerManager) {
            self.tell_leader(case, &mut finding);
        }
        let nodes = nodes.into_iter().map(ObjectRef::node).collect_vec();
        self.link(case, &nodes, &mut finding);
        finding.accuse(nodes);
        Some(finding)
    }

    fn tell_units(&self, case: &Case, finding: &mut Finding) {
        let Some(unit) = self.units.first() else { return };
        let (name, since) = (shell_word(self.name), unit.get("status.since").time());
        let state = match (unit.get("status.activeState").str(), unit.get("status.exitCode").int()) {
            ("inactive", _) => "was stopped, and has not been started again".to_owned(),
            (_, Some(code)) => format!("has failed with exit code {code}"),
            _ => "has failed".to_owned(),
        };
        let age = since.map(|since| format!(" It had been down {}.", lasting(case, since))).unwrap_or_default();
        finding.say(format!("The unit {name}{} {state}.{age}", after(" on node ", unit.node_name())));
        for unit in self.units.iter().take(TOLD) {
            let text = format!("{} stopped{}", self.name, after(" on ", unit.node_name()));
            finding.tell_stated("unit-stopped", unit.get("status.since").time(), text, unit.cite("status.activeState"));
        }
        finding.advise(format!("On the node, find who or what stopped it: `journalctl -u {name} -n 100`"));
        finding.advise(format!("Then start it: `systemctl start {name}`"));
    }

    fn tell_leader(&self, case: &Case, finding: &mut Finding) {
        if let Some(lease) = self.stale_lease() {
            let holder = after(" from node ", lease.node().unwrap_or_default());
            finding.say(format!(
                "Its lease was last renewed at {}{holder}, and no other copy has taken over.",
                when(case, lease.renewed)
            ));
            finding.tell_stated(
                "lease-renewed",
                Some(lease.renewed),
                "Last renewal of the lease",
                lease.object.cite("spec.renewTime"),
            );
            finding
                .accuse(lease.node().filter(|node| case.object(kind::NODE, "", node).is_some()).map(ObjectRef::node));
        }
        if let Some(oldest) = self.undone.first() {
            let (first, number) = (oldest.object.reference().told(), self.undone.len());
            finding.say(match self.why {
                Why::KubeScheduler => format!(
                    "No scheduler has looked at {}: {first} has been Pending since {}, with no scheduling condition or Event.",
                    count(number, "pod"),
                    when(case, oldest.since)
                ),
                _ => format!("It has not acted on the last change to {}.", list(self.undone.iter().map(|it| it.object.reference().told()), TOLD)),
            });
            finding.began = finding.start().or(Some(oldest.since));
            finding.affected =
                self.undone.iter().flat_map(|it| [it.object.reference(), it.object.workload()]).collect();
            finding.breaks(Need::Runs, finding.affected.clone());
        }
        let is_built_in = source::CONTROL_PLANE.contains(&self.name);
        if is_built_in && (self.stale_lease().is_some() || !self.undone.is_empty()) {
            finding.severity = Severity::Critical;
        }
        if self.units.is_empty() && self.stale_lease().is_none() {
            finding.confidence = Confidence::Likely;
            finding.lacks("Its lease was not collected, so only the undone work shows that it is down.");
        }
        finding.rule_out("Pods that already run are not affected.");
        match own_pods(case, self.name).min_by_key(|pod| pod.is("Ready")) {
            _ if !self.units.is_empty() => {}
            Some(pod) => finding.advise(format!("Find why its pod does not work: {}", command("describe", &pod.reference()))),
            None if is_built_in => finding.advise(
                "On a control-plane node, check its manifest in /etc/kubernetes/manifests or its unit, and read its last log.",
            ),
            None => finding.advise("Start that scheduler, or correct schedulerName in the pods' template."),
        }
    }

    fn link(&self, case: &Case, nodes: &[ObjectRef], finding: &mut Finding) {
        let (now, on_nodes) = (case.now(), nodes.iter().cloned());
        match self.why {
            Why::Kubelet | Why::Runtime => {
                finding.breaks(Need::Runtime, on_nodes.clone());
                finding.breaks(Need::Ready, on_nodes.clone());
                on_nodes.for_each(|node| finding.needed(Need::Unhindered, node, now));
            }
            Why::KubeProxy => {
                let pods = case.objects(kind::POD).into_iter().filter(|pod| pod.is_live());
                let here = pods.filter(|pod| nodes.iter().any(|node| node.name == pod.node_name()));
                finding.breaks(Need::Reaches, here.map(Object::reference));
                finding.say("Its old rules stay, so only calls to Services whose pods have changed since then fail.");
            }
            Why::Etcd => finding.breaks(Need::Member, on_nodes),
            Why::KubeScheduler | Why::KubeControllerManager => {
                finding.breaks(Need::Reconciled, finding.affected.clone().into_iter().chain([finding.subject.clone()]));
                own_pods(case, self.name).for_each(|pod| finding.needed(Need::Runs, pod.reference(), now));
                finding.needed(Need::Writable, ObjectRef::component(source::ETCD), now);
                finding.needed(Need::Serves, ObjectRef::component(source::API_SERVER), now);
            }
        }
    }
}
