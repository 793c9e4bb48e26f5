use super::attach::VOLUME_ATTACHMENT;
use crate::rules::common::trouble::{got_further, stated};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "volume-mount-failing",
    summary: "Pods stay in ContainerCreating because a volume cannot be attached or mounted.",
    explanation: "\
Reads `FailedMount`, `FailedAttachVolume` and `FailedMapVolume` Events, the kubelet's and the controller manager's logs, \
and waiting pods that mount a Secret or ConfigMap which their namespace's list lacks. It names the missing object, the \
absent driver, the storage server's refusal, or for a Multi-Attach error the node that still holds the volume.

It fires for pods that have waited 2 minutes and got no further, and at once for an application's pod that lacks an object. Failures before a pod started are told only if they \
lasted 10 minutes, and a running pod whose volume cannot be refreshed is left alone. Workloads that lack the same \
object, or fail alike on one node, are one finding.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { #[tables("volume-error")] Unknown: "the volume does not become ready" }

const PATIENCE: Span = Span::minutes(2);
const LATER_STEPS: [&str; 4] = ["AddedInterface", "FailedCreatePodSandBox", "Pulling", "Pulled"];
/// A kind, the key of such a volume, and the key of its name.
const MOUNTED_OBJECTS: [(&str, &str, &str); 2] =
    [("Secret", "secret", "secretName"), ("ConfigMap", "configMap", "name")];

fn check(case: &Case) -> Vec<Finding> {
    let events = in_events(case, "Pod", &["FailedMount", "FailedAttachVolume", "FailedMapVolume"]);
    let stuck = case.objects(kind::POD).into_iter().filter(|pod| pod.is_being_created());
    let sightings = events.chain(logged(case)).chain(stuck.filter_map(|pod| absent_object(case, pod)));
    let still_waits =
        |pod: Object, seen: &[Trouble]| pod.is_being_created() && !got_further(case, pod, seen, &LATER_STEPS);
    let found = victims(case, kind::POD, sightings, still_waits).into_iter();
    let found = found.filter(|victim| !only_failed_to_refresh(victim)).map(|victim| explained(case, victim));
    let common = |victim: &Victim| Common {
        object: if victim.why.get("scope") == "node" { victim.node() } else { victim.named_object() },
        reason: victim.reason_or(Why::Unknown).cause,
    };
    let groups = groups(found.filter(|victim| victim.outlasts(case, PATIENCE)).collect(), 2, common);
    let attachments = LazyCell::new(|| {
        let attached = case.objects(VOLUME_ATTACHMENT).into_iter().filter(|it| it.get("status.attached").is_true());
        attached.map(|it| (it.get("spec.source.persistentVolumeName").str(), it)).collect::<HashMap<_, _>>()
    });
    let holder = |group: &Group| {
        let volume = given(group.lead.why.get("contested"))?;
        attachments.get(volume).copied().filter(|it| it.node_name() != group.lead.node_name())
    };
    groups.iter().map(|group| finding(case, group, holder(group))).collect()
}

/// A failed mount's line gives the pod's name without its namespace, which the kubelet's other lines supply.
fn logged(case: &Case) -> impl Iterator<Item = Trouble<'_>> {
    let waits: Vec<_> = in_logs(case, "pod-volumes-not-ready").chain(in_logs(case, "volume-attach-failed")).collect();
    let namespaces: HashMap<_, _> = waits.iter().map(|seen| (seen.name, seen.namespace)).collect();
    let mounts = in_logs(case, "volume-mount-failed").map(move |mut seen| {
        if seen.namespace.is_empty() {
            seen.namespace = namespaces.get(seen.name).copied().unwrap_or_default();
        }
        seen
    });
    mounts.chain(waits)
}

/// Its reason is the kind of the absent object, and its message the name.
fn absent_object<'a>(case: &'a Case, pod: Object<'a>) -> Option<Trouble<'a>> {
    let mut mounted = pod.get("spec.volumes").items().flat_map(|volume| {
        MOUNTED_OBJECTS.map(|(kind, key, name)| (Kind::new("", kind), volume.key(key), volume.key(key).key(name)))
    });
    let (kind, _, name) = mounted.find(|(kind, volume, name)| {
        name.exists()
            && !volume.key("optional").is_true()
            && case.was_listed(*kind, pod.namespace())
            && case.object(*kind, pod.namespace(), name.str()).is_none()
    })?;
    let since = pod.get("status.startTime").time().or(pod.created())?;
    Some(Trouble { error: name.str(), ..stated(case, pod, kind.name, Some(since), name) })
}

fn explained<'a>(case: &Case, mut victim: Victim<'a>) -> Victim<'a> {
    let Some(absent) = victim.sightings.iter().copied().find(Trouble::is_state) else {
        return victim.explained(case, "volume-error");
    };
    victim.sightings.retain(|seen| !seen.is_state());
    let mut victim = victim.explained(case, "volume-error");
    if victim.why.get("cause").is_empty() {
        victim.why = case
            .meaning("volume-error", if absent.reason == "Secret" { "missing-secret" } else { "missing-config-map" });
        victim.why.add("name", absent.error);
        victim.telling = Trouble { reason: "Mounts what its namespace lacks", ..absent };
        victim.sightings.push(victim.telling);
    }
    victim
}

/// The kubelet remounts a running pod's Secrets, and complains for as long as one is gone. That holds nothing up.
fn only_failed_to_refresh(victim: &Victim) -> bool {
    match victim.object.and_then(|pod| pod.condition("Ready")) {
        Some(ready) if victim.is_over() => ready.since.is_none_or(|since| since < victim.last()),
        // The kubelet gives up on the whole pod every two minutes, but only on one that is starting.
        None if victim.is_over() => victim.sightings.iter().all(|seen| seen.error.starts_with("MountVolume.SetUp")),
        _ => false,
    }
}

fn volumes(case: &Case, victim: &Victim) -> Vec<ObjectRef> {
    let claims = victim.object.into_iter().flat_map(Pod::claims);
    let bound =
        claims.filter_map(|name| given(case.object(kind::CLAIM, victim.namespace, name)?.get("spec.volumeName").str()));
    let named = victim.telling.error.split("for volume \"").nth(1).and_then(|rest| rest.split('"').next());
    bound.chain(named).map(|name| ObjectRef::global("PersistentVolume", name)).collect()
}

fn is_issued_by_service_ca(case: &Case, secret: &ObjectRef) -> bool {
    let keys = ["beta", "alpha"].map(|stage| format!("service.{stage}.openshift.io/serving-cert-secret-name"));
    let asks_for_it = |service: &Object| keys.iter().any(|key| service.annotation(key).str() == secret.name);
    secret.kind == "Secret" && case.objects_in(kind::SERVICE, secret.namespace()).iter().any(asks_for_it)
}

fn finding(case: &Case, group: &Group, holder: Option<Object>) -> Finding {
    let lead = &group.lead;
    let (cause, named) = (lead.reason_or(Why::Unknown), lead.named_object());
    let why = match &named {
        Some(named) if lead.why.get("scope") == "absent" => format!("{} {} does not exist", named.kind, named.name),
        _ => cause.to_string(),
    };
    let said = match lead.telling.is_state() {
        true => format!("It mounts what its namespace lacks: {why}."),
        false => format!("The error ends in \"{}\".", innermost(lead.telling.error)),
    };
    let old_node = holder.map(|attachment| ObjectRef::node(attachment.node_name()));
    let held = old_node
        .as_ref()
        .map(|node| format!("Volume {} is still attached to node {}.", lead.why.get("contested"), node.name));
    let waited =
        format!("Pod {} waited for a volume {}, and no container starts without it.", lead.name, group.period(case));
    let title = format!("Volume cannot be mounted for {}: {why}", group.who());
    let mut finding = group.finding(case, &RULE, title, &[waited, said, held.unwrap_or_default()]);
    finding.because(cause);
    finding.cite(holder.map(|attachment| attachment.cite("spec.nodeName")));
    let user = case.object(kind::POD, lead.namespace, lead.why.get("user"));
    let old_node = old_node.or(user.map(|pod| ObjectRef::node(pod.node_name())));
    if let Some(node) = old_node {
        finding.needed(Need::Ready, node, group.moment(case));
    }
    for volume in group.victims().flat_map(|victim| volumes(case, victim)) {
        finding.needed(Need::Bound, volume, group.moment(case));
    }
    if named.as_ref().is_some_and(|secret| is_issued_by_service_ca(case, secret)) {
        finding.say("The service CA should have issued that Secret for a Service.");
        let issuer = ObjectRef::new("Deployment", "openshift-service-ca", "service-ca");
        finding.needed(Need::Runs, issuer, group.moment(case));
    }
    finding.accuse(named.into_iter().chain(holder.into_iter().chain(user).map(Object::reference)));
    finding.rule_out("Images and the pod network play no part yet: volumes are mounted before either is needed.");
    let advice = lead.why_or("advice", "Read the storage driver's log on the pod's node, and check the backend");
    finding.advise(format!("{advice}: {}", command("describe", &lead.reference())));
    finding.advise(lead.why.get("caution"));
    finding
}
