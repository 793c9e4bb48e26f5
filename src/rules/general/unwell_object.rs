use crate::case::names;
use crate::cluster::graph::{Dependency, Graph};
use crate::cluster::unwell::{self, Unwell};
use crate::cluster::{references, workload};
use crate::rules::prelude::*;

pub const RULE: Net = Net {
    name: "object-unwell",
    summary: "An object of any kind says that it is not well, and no other rule tells of it.",
    explanation: "\
Reads the conditions, phase and error fields of custom resources and of every kind that has no rule of its own, and the \
replica counts of workloads. It quotes the message that is most likely to hold the cause. Objects of one kind and \
namespace that say the same are one finding, linked to the faults of what they own or refer to.

It waits 2 minutes, or 10 in the platform's namespaces and for a workload whose pods may still be starting. It is quiet about \
what is paused, suspended or being deleted, and about a workload whose pods another rule explains. A run that failed and \
ended over an hour before the gather, such as a build or a backup, is `info`, and so is one of OpenShift's own objects that \
is only degraded: its operator says so if that matters.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Condition: "its status tells of a fault",
    Replicas: "it has fewer ready pods than it wants",
}

const PATIENCE: Span = Span::minutes(2);
const LONG_PATIENCE: Span = Span::minutes(10);
/// Its containers are ready, and a controller withholds its word.
const GATED: &str = "ReadinessGatesNotReady";
const HISTORY: Span = Span::hours(1);
/// Their own rules know when such a state is harmless.
const JUDGED_ELSEWHERE: [&str; 18] = [
    "APIService",
    "CertificateSigningRequest",
    "ClusterOperator",
    "ClusterServiceVersion",
    "ClusterVersion",
    "CustomResourceDefinition",
    "HorizontalPodAutoscaler",
    "Job",
    "MachineConfigNode",
    "MachineConfigPool",
    "Namespace",
    "Node",
    "Pod",
    "PodNetworkConnectivityCheck",
    "ReplicaSet",
    "ReplicationController",
    "Route",
    "StorageVersionMigration",
];
/// Kinds of the platform that tell of a fault without a condition. Others are not parsed unless they have one.
const WITHOUT_CONDITIONS: [&str; 6] =
    ["BareMetalHost", "Machine", "PersistentVolume", "PersistentVolumeClaim", "VolumeAttachment", "VolumeSnapshot"];
const ENDS: [&str; 3] = ["status.completionTime", "status.completionTimestamp", "status.finishedAt"];

struct Sick<'a> {
    object: Object<'a>,
    state: Unwell<'a>,
    why: Why,
}

fn check(case: &Case, broken: &Broken) -> Vec<Finding> {
    let (spoken_for, mut graph) = (super::spoken_for(broken), Graph::new(case));
    let mut sick = candidates(case).filter_map(|object| Sick::of(case, object)).collect_vec();
    sick.retain(|Sick { object, .. }| {
        let reference = object.reference();
        let mut is_explained = || {
            let is_broken = |link: &_| broken.at(link, None).next().is_some();
            !graph.walk(Dependency::of_users(&reference), is_broken).is_empty()
        };
        !(spoken_for.contains(&reference) || (workload::SERVING.contains(&object.kind) && is_explained()))
    });
    let alike = group_by(sick, |Sick { object, state, .. }| {
        let said = names::generic(&state.message.replace(object.name(), "*"));
        (object.kind, object.namespace(), state.sign.clone(), said)
    });
    alike.values().map(|alike| finding(case, alike)).collect()
}

fn candidates(case: &Case) -> impl Iterator<Item = Object<'_>> {
    // A ClusterOperator sums up the conditions of its operator's own resource.
    let has_operators = case.kinds().contains(&kind::CLUSTER_OPERATOR);
    let is_summed_up = move |kind: Kind| has_operators && kind.group.ends_with("operator.openshift.io");
    let kinds = case.kinds().filter(move |kind| !JUDGED_ELSEWHERE.contains(&kind.name) && !is_summed_up(*kind));
    kinds.flat_map(|kind| {
        let is_read = WITHOUT_CONDITIONS.contains(&kind.name)
            || workload::SERVING.contains(&kind)
            || kind.group == "gateway.networking.k8s.io"
            || (references::is_custom(kind) && !kind.group.ends_with(".coreos.com"));
        let objects = if is_read { case.objects(kind) } else { case.unparsed_objects(kind) };
        objects.into_iter().filter(move |object| is_read || object.condition_count() > 0)
    })
}

impl<'a> Sick<'a> {
    fn of(case: &'a Case, object: Object<'a>) -> Option<Sick<'a>> {
        let is_halted = ["spec.paused", "spec.suspend"].iter().any(|path| object.get(path).is_true());
        if is_halted || object.deleted().is_some() || workload::is_scaled_to_zero(object) {
            return None;
        }
        let is_workload = workload::SERVING.contains(&object.kind);
        let short = is_workload.then(|| short(case, object)).flatten().map(|state| (state, Why::Replicas));
        let (state, why) = short.or_else(|| Some((unwell::of(object)?, Why::Condition)))?;
        let may_be_starting = is_workload && state.reason != GATED;
        let patience = if may_be_starting || is_platform(object.namespace()) { LONG_PATIENCE } else { PATIENCE };
        // Of loose files the latest time stands for the gather, and that may be this very condition's.
        let is_timed = case.clock.is_stated || is_workload;
        let is_young = is_timed && state.since.or(object.created()).is_some_and(|since| case.now() - since < patience);
        (!is_young).then_some(Sick { object, state, why })
    }
}

/// A workload with too few ready pods, since the last change among them.
fn short<'a>(case: &'a Case, object: Object<'a>) -> Option<Unwell<'a>> {
    let (ready, wanted) = workload::readiness(object).filter(|(ready, wanted)| ready < wanted)?;
    let reference = object.reference();
    let pods = case.objects_in(kind::POD, object.namespace()).into_iter().filter(|pod| pod.workload() == reference);
    let pods = pods.collect_vec();
    let changes = pods.iter().flat_map(|pod| [pod.created(), pod.condition("Ready").and_then(|it| it.since)]);
    let since = changes.chain(object.conditions().map(|it| it.since)).max()?;
    let of_pod = || pods.iter().filter(|pod| pod.is_unready()).find_map(|pod| pod.condition("Ready"));
    let (reason, message, place) = match object.when_true("ReplicaFailure").or_else(of_pod) {
        Some(condition) => (condition.reason, condition.message, condition.place()),
        None => unwell::of(object).map_or(("", "", object.place()), |it| (it.reason, it.message, it.place)),
    };
    Some(Unwell { sign: format!("{ready} of {} ready", count(wanted, "pod")), reason, message, since, place })
}

fn finding(case: &Case, alike: &[Sick]) -> Finding {
    let Sick { object, state, why } = &alike[0];
    let (subject, references) = (object.reference(), alike.iter().map(|it| it.object.reference()).collect_vec());
    let who = match alike.len() {
        1 => format!("{} reports", subject.told()),
        many => format!("{}{} report", count(many, object.kind.name), after(" in ", object.namespace())),
    };
    let said = innermost(given(state.message).unwrap_or(state.reason));
    let title = format!("{who} {}{}", state.sign, after(": ", shorten(&said, 90)));
    let mut finding = Finding::new(RULE.name, subject.clone(), title, state.place);
    finding.because(*why);
    finding.confidence = Confidence::Likely;
    finding.began = state.since;
    let lasted = state.since.map(|since| lasting(case, since)).unwrap_or_default();
    let reason = given(state.reason).map(|reason| format!(" ({reason})")).unwrap_or_default();
    finding.say(format!("{} has reported {}{reason}{}.", subject.told(), state.sign, after(" ", lasted)));
    if !state.message.is_empty() {
        finding.say(format!("It says \"{}\".", abridged(state.message)));
    }
    if alike.len() > 1 {
        finding.say(format!("The same goes for {}.", list(alike[1..].iter().map(|it| it.object.name()), TOLD)));
        finding.affected.clone_from(&references);
    }
    finding.tell_stated("unwell", state.since, format!("{} reports {}", subject.told(), state.sign), state.place);
    if let Some(event) = case.events_about(&subject).into_iter().rfind(|event| event.is_warning) {
        finding.tell(Step::of_events("last-event", &[event], format!("{}: {}", event.reason, innermost(event.text()))));
    }
    for edge in references::of(case, *object).into_iter().filter(|edge| case.lacks(&edge.link.object)).take(TOLD) {
        finding.say(format!("It {} {}, which does not exist.", edge.relation, edge.link.object.told()));
        finding.cite(edge.place);
        finding.accuse([edge.link.object]);
    }
    let ends = alike.iter().map(|sick| ENDS.iter().find_map(|path| sick.object.get(path).time()));
    let is_history =
        ends.collect::<Option<Vec<_>>>().is_some_and(|ends| ends.iter().all(|end| case.now() - *end > HISTORY));
    let is_blemish = state.sign == "Degraded=True" && object.kind.group.ends_with(".openshift.io");
    if is_history || is_blemish {
        finding.severity = Severity::Info;
    }
    let need = Need::of(&subject.kind);
    references.iter().for_each(|reference| finding.needed(need, reference.clone(), case.now()));
    if *why == Why::Replicas {
        let pods = unready_pods(case, object.namespace()).filter(|pod| references.contains(&pod.workload()));
        finding.breaks(Need::Runs, pods.map(Object::reference));
    }
    finding.breaks(need, references);
    finding.advise(format!("Read its whole status and its Events: {}", command("describe", &subject)));
    finding.advise("Look for its name in the log of the controller that looks after it.");
    finding
}
