use crate::cluster::graph::{Dependency, Graph};
use crate::cluster::workload::{self, revision};
use crate::rules::prelude::*;

pub const RULE: Net = Net {
    name: "rollout-stuck",
    summary: "A workload does not get to its new template, or a StatefulSet to its next pod.",
    explanation: "\
Tells what a pod's fault means for its workload: whether the old pods still serve, and what waits behind it. It fires for \
a Deployment, StatefulSet or DaemonSet whose newest pods are not ready, or cannot be created, while older ones are, and \
for a StatefulSet that starts its pods in order and is held at one. That takes a finding about those pods, which is then \
the cause, or the Deployment's own `ProgressDeadlineExceeded`. A rollout that is merely under way is left alone. \
A Deployment that has been paused for 2 minutes with a change still to roll out is told too.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    NewPods: "its new pods do not become ready",
    NoNewPod: "its new pods are not created",
    Paused: "it is paused with a change still to roll out",
    Ordered: "a pod that is not ready holds up those after it",
}

const PATIENCE: Span = Span::minutes(2);

fn check(case: &Case, broken: &Broken) -> Vec<Finding> {
    let current = broken.findings.iter().filter(|it| !it.status.is_over() && it.severity > Severity::Info);
    let troubled: HashSet<_> = current.flat_map(|it| &it.broken).map(|link| link.object.namespace()).collect();
    let workloads = workload::SERVING.into_iter().flat_map(|kind| case.objects(kind));
    let suspects = workloads.filter(|it| troubled.contains(it.namespace()) || overdue(*it).is_some());
    let mut findings = case.objects(kind::DEPLOYMENT).into_iter().filter_map(|it| paused(case, it)).collect_vec();
    let mut graph = Graph::new(case);
    for (namespace, suspects) in group_by(suspects, |it| it.namespace()) {
        let by_owner = workload::pods_by_owner(case, namespace);
        for object in suspects.into_iter().filter(|it| !it.get("spec.paused").is_true() && it.deleted().is_none()) {
            let own = by_owner.get(&object.reference()).into_iter().flatten();
            let pods = own.copied().filter(|pod| pod.is_live()).collect_vec();
            let Some(finding) = stuck(case, object, &pods) else { continue };
            let is_broken = |link: &crate::cluster::Link| broken.at(link, None).next().is_some();
            if overdue(object).is_some() || !graph.walk(Dependency::of_users(&object.reference()), is_broken).is_empty()
            {
                findings.push(finding);
            }
        }
    }
    findings
}

fn paused(case: &Case, deployment: Object) -> Option<Finding> {
    let condition = deployment.condition("Progressing").filter(|it| it.reason == "DeploymentPaused")?;
    let [updated, all] =
        ["status.updatedReplicas", "status.replicas"].map(|path| deployment.get(path).int().unwrap_or(0));
    let since = condition.since.filter(|since| updated < all && case.now() - *since >= PATIENCE)?;
    let own = deployment.reference();
    let title = format!("Rollout of {} is paused, with {updated} of {all} pods updated", own.told());
    let mut finding = Finding::new(RULE.name, own.clone(), title, deployment.cite("spec.paused"));
    finding.because(Why::Paused);
    finding.confidence = Confidence::Likely;
    finding.say(format!(
        "It has been paused {}, so the change to its template does not reach its pods.",
        lasting(case, since)
    ));
    finding.say("The old pods still serve.");
    finding.tell_stated("paused", Some(since), "The rollout was paused", condition.place());
    let (name, namespace) = (shell_word(&own.name), shell_word(own.namespace()));
    finding.advise(format!("Find out why, and then: `oc rollout resume deployment/{name} -n {namespace}`"));
    Some(finding)
}

fn overdue(workload: Object<'_>) -> Option<Condition<'_>> {
    workload.condition("Progressing").filter(|it| it.reason == "ProgressDeadlineExceeded")
}

fn stuck(case: &Case, object: Object, pods: &[Object]) -> Option<Finding> {
    let (own, newest) = (object.reference(), *pods.iter().max_by_key(|pod| pod.created())?);
    let (_, wanted) = workload::readiness(object)?;
    let is_set = object.kind == workload::STATEFUL_SET;
    // The controller leaves out a count of zero.
    let has_no_new_pod = object.when_true("ReplicaFailure").is_some()
        && object.get("status.replicas").exists()
        && object.get("status.updatedReplicas").int().unwrap_or(0) == 0;
    let (new, old): (Vec<Object>, Vec<Object>) =
        pods.iter().partition(|pod| !has_no_new_pod && revision(**pod) == revision(newest));
    let (held, serving) = (new.iter().find(|pod| pod.is_unready()), old.iter().filter(|pod| pod.is("Ready")).count());
    let is_ordered = is_set && object.get("spec.podManagementPolicy").str() != "Parallel" && pods.len() < wanted;
    let still = format!("{} still {}", count(serving, "old pod"), if serving == 1 { "serves" } else { "serve" });
    let (why, title, told) = match held {
        Some(held) if serving > 0 => (
            Why::NewPods,
            format!("Rollout of {} is stuck; {still}", own.told()),
            format!("The new pod {} does not become ready, so the rollout goes no further.", held.name()),
        ),
        None if serving > 0 && has_no_new_pod => (
            Why::NoNewPod,
            format!("Rollout of {} is stuck; {still}", own.told()),
            "No pod of the new template could be created.".to_owned(),
        ),
        Some(held) if is_ordered => (
            Why::Ordered,
            format!("{} is held at pod {}, with {} of {wanted} created", own.told(), held.name(), pods.len()),
            format!("It starts its pods in order, and creates no more until {} is ready.", held.name()),
        ),
        _ => return None,
    };
    let place = overdue(object).map(Condition::place).or(held.map(|pod| pod.place())).unwrap_or(object.place());
    let mut finding = Finding::new(RULE.name, own.clone(), title, place);
    finding.because(why);
    finding.say(told);
    finding.tell(held.and_then(|pod| {
        Some(Step::of_object("pod-created", pod.created()?, format!("{} was created", pod.name()), pod.place()))
    }));
    if let Some(overdue) = overdue(object) {
        finding.tell_stated(
            "deadline-exceeded",
            overdue.since,
            "The rollout passed its progress deadline",
            overdue.place(),
        );
    }
    if serving > 0 {
        finding.say(format!("The application is not down: {still}, with the earlier settings."));
        finding.cite(old.first().map(|pod| pod.place()));
        let (name, namespace) = (format!("{}/{}", own.kind.to_lowercase(), own.name), shell_word(own.namespace()));
        finding
            .advise(format!("Mend the template, or go back: `oc rollout undo {} -n {namespace}`", shell_word(&name)));
        finding.advise("Do not delete the old pods: they are all that serves.");
    }
    if let Some(held) = held.filter(|_| is_set) {
        finding.advise(format!("If you change the template, delete pod {} afterwards: a StatefulSet does not replace a pod that never became ready.", held.name()));
    }
    finding.needed(Need::Runs, held.map_or(own, |pod| pod.reference()), case.now());
    Some(finding)
}
