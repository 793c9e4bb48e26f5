use foldhash::HashMap;
use itertools::Itertools;

use super::listing;
use crate::case::{Case, Object, ObjectRef, kind};
use crate::rules::common::{command, group_by};
use crate::rules::{Confidence, Finding, Rule, Step, TestedOn};
use crate::time::Span;
use crate::wording::{count, list, shell_word};

pub const RULE: Rule = Rule {
    name: "deletion-stuck",
    summary: "Objects stay in Terminating because a finalizer, a pod or a node holds them.",
    explanation: "\
Reads the `deletionTimestamp` of objects of every kind, and fires if the gather began 10 minutes after it. For a pod, that time \
includes its grace period. It names what holds the object: a node that is not ready, the pod that still uses a claim, \
the claim that is still bound to a volume, a finalizer, or else the pod's kubelet. Objects with the same holder are one \
finding.

Namespaces, and objects in a namespace that is terminating, are left to `namespace-stuck`.",
    tested_on: &[TestedOn::Constructed],
    check,
};

const PATIENCE: Span = Span::minutes(10);
const TOLD: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hold {
    SilentNode,
    Kubelet,
    /// A pod of a claim, or a claim of a volume.
    User,
    Dependents,
    Finalizer,
    Unknown,
}

/// The pod that uses each claim, by the claim's namespace and name.
type Users<'a> = HashMap<(&'a str, &'a str), Object<'a>>;

fn check(case: &Case) -> Vec<Finding> {
    let listed = listing::earliest(case);
    let kinds = case.kinds().filter(|it| it.name != kind::EVENT.name && *it != kind::NAMESPACE);
    let overdue = kinds.flat_map(|kind| case.unparsed_objects(kind)).filter(|object| {
        object.deleted().is_some_and(|deadline| listed - deadline > PATIENCE)
            && case.object(kind::NAMESPACE, "", object.namespace()).is_none_or(|it| it.deleted().is_none())
    });
    let overdue = overdue.sorted_by_key(|object| object.deleted()).collect_vec();
    let users = if overdue.iter().any(|object| is_claim(*object)) { users(case) } else { Users::default() };
    let by_holder = group_by(overdue, |object| holder(case, *object, &users));
    by_holder.into_iter().filter_map(|((hold, holder), held)| finding(case, hold, holder, &held)).collect()
}

fn is_claim(object: Object) -> bool {
    object.kind.name == "PersistentVolumeClaim"
}

/// Any pod that has been given a node protects its claims, even one that has finished.
fn users(case: &Case) -> Users<'_> {
    let mut users = Users::default();
    for pod in case.objects(kind::POD).into_iter().filter(|pod| pod.get("spec.nodeName").exists()) {
        for volume in pod.get("spec.volumes").items() {
            users.entry((pod.namespace(), volume.get("persistentVolumeClaim.claimName").str())).or_insert(pod);
        }
    }
    users
}

fn holder(case: &Case, object: Object, users: &Users) -> (Hold, Option<ObjectRef>) {
    let finalizers = || object.get("metadata.finalizers").items().map(|finalizer| finalizer.str());
    let has = |name: &str| finalizers().any(|finalizer| finalizer == name);
    let node = Some(object.get("spec.nodeName").str()).filter(|node| object.kind == kind::POD && !node.is_empty());
    // Once the kubelet has stopped a pod, it sets the grace period to zero and only finalizers are left.
    let is_stopped = has_stopped(object) && finalizers().next().is_some();
    let node = node.filter(|_| !is_stopped).map(|node| ObjectRef::global("Node", node));
    let ready = node.as_ref().and_then(|node| case.resolve(node)?.condition("Ready"));
    let claim = object.get("spec.claimRef");
    let user = if is_claim(object) && has("kubernetes.io/pvc-protection") {
        users.get(&(object.namespace(), object.name())).map(|pod| pod.reference())
    } else {
        (has("kubernetes.io/pv-protection") && object.get("status.phase").str() == "Bound" && claim.exists())
            .then(|| ObjectRef::new("PersistentVolumeClaim", claim.key("namespace").str(), claim.key("name").str()))
    };
    match finalizers().next() {
        _ if ready.is_some_and(|ready| !ready.is_true()) => (Hold::SilentNode, node),
        _ if user.is_some() => (Hold::User, user),
        Some(name @ ("foregroundDeletion" | "orphan")) => {
            (Hold::Dependents, Some(ObjectRef::global("Finalizer", name)))
        }
        Some(name) => (Hold::Finalizer, Some(ObjectRef::global("Finalizer", name))),
        None if node.is_some() => (Hold::Kubelet, node),
        None => (Hold::Unknown, None),
    }
}

fn has_stopped(pod: Object) -> bool {
    pod.get("metadata.deletionGracePeriodSeconds").int() == Some(0)
}

/// `held` has the longest overdue first.
fn finding(case: &Case, hold: Hold, holder: Option<ObjectRef>, held: &[Object]) -> Option<Finding> {
    let (first, now) = (*held.first()?, case.now());
    let (deadline, name) = (first.deleted()?, holder.as_ref().map_or("", |holder| holder.name.as_str()));
    let user = holder.as_ref().map(|holder| format!("{} {name}", holder.kind)).unwrap_or_default();
    let (cause, held_by, why, advice) = match hold {
        Hold::SilentNode => (
            "the node is not ready",
            format!("node {name} is not ready"),
            "A pod goes only when its kubelet confirms that it has stopped.",
            "Bring the node back, or delete the Node once its machine is certainly off",
        ),
        Hold::Kubelet => (
            "the kubelet has not stopped the pod",
            format!("the kubelet on {name} has not confirmed the stop"),
            "It has no finalizer, so it waits for its containers to stop and its volumes to be unmounted.",
            "Look for errors about stopping a container or unmounting a volume",
        ),
        Hold::User => (
            "the storage is still in use",
            format!("{user} still uses the storage"),
            "Kubernetes keeps a claim while a pod uses it, and a volume while a claim is bound to it.",
            "Check that the data can go, since the deletion cannot be undone, and only then remove its user",
        ),
        Hold::Dependents => (
            "the garbage collector has not finished",
            format!("finalizer {name} remains"),
            "The garbage collector removes that finalizer once it has dealt with every dependent.",
            "Find the objects that it still owns",
        ),
        Hold::Finalizer => (
            "a finalizer is not removed",
            format!("finalizer {name} remains"),
            "The controller that owns this finalizer has not finished its clean-up, or no longer runs.",
            "Find the finalizer's controller and read its log",
        ),
        Hold::Unknown => (
            "nothing shows what holds it",
            "nothing shows why".to_owned(),
            "It has no finalizer and waits for no node.",
            "Check whether it is still there",
        ),
    };
    let what = match (held.len(), held.iter().map(|object| object.kind.name).all_equal()) {
        (1, _) if first.namespace().is_empty() => format!("{} {}", first.kind.name, first.name()),
        (1, _) => format!("{} {}/{}", first.kind.name, first.namespace(), first.name()),
        (many, is_one_kind) => count(many, if is_one_kind { first.kind.name } else { "object" }),
    };
    let subject = holder.clone().filter(|_| held.len() > 1).unwrap_or(first.reference());
    let place = first.cite(if first.finalizer_count() > 0 { "metadata.finalizers" } else { "metadata.name" });
    let mut finding = Finding::new(RULE.name, subject, format!("{what} stuck in Terminating: {held_by}"), place);
    finding.cause = cause.to_owned();
    finding.began = Some(deadline);
    finding.affected = held.iter().map(|object| object.reference()).collect();
    finding.culprits.extend(holder.clone());
    finding.steps.extend(held.iter().take(TOLD).filter_map(|object| {
        let text = format!("{} {} was due to be deleted", object.kind.name, object.name());
        Some(Step::of_object("deletion-due", object.deleted()?, text, object.cite("metadata.deletionTimestamp")))
    }));
    finding.say(format!(
        "{} {} was still there {} after it was due to go.",
        first.kind.name,
        first.name(),
        now - deadline
    ));
    finding.say(why);
    if held.len() > 1 {
        finding.say(format!("The same goes for {}.", list(held.iter().skip(1).map(|object| object.name()), TOLD)));
    }
    match (hold, holder.clone()) {
        (Hold::SilentNode, Some(node)) => finding.blame_at(&["node-not-ready"], node, now),
        (Hold::Kubelet, Some(node)) => {
            finding.confidence = Confidence::Likely;
            finding.blame_at(&["runtime-timeout", "pleg-unhealthy"], node, now);
            let logs = format!("`oc adm node-logs {} -u kubelet -u crio`", shell_word(name));
            finding.missing.push(format!("The pod does not say what the kubelet waits for. The journal may: {logs}."));
        }
        (Hold::User, Some(user)) => {
            finding.blame_at(&["namespace-stuck"], ObjectRef::global("Namespace", user.namespace()), now);
            finding.blame_at(&["deletion-stuck"], user, now);
        }
        (Hold::Unknown, _) => finding.confidence = Confidence::Possible,
        _ => {
            let rules = &["finalizer-pileup", "garbage-collector-stalled"];
            held.iter().for_each(|object| finding.blame_at(rules, object.reference(), now));
            finding.missing.push("An object does not record why a finalizer stays.".to_owned());
        }
    }
    let look_at = holder.filter(|holder| holder.kind != "Finalizer" && hold != Hold::Kubelet);
    finding.next_steps.push(format!("{advice}: {}", command("timeline", &look_at.unwrap_or(first.reference()))));
    finding.next_steps.push(
        "Do not force the deletion or strip finalizers as a first move: that skips the clean-up, and can leave a \
         process running or storage behind."
            .to_owned(),
    );
    Some(finding)
}
