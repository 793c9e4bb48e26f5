use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "deletion-stuck",
    summary: "Objects stay in Terminating because a finalizer, a pod or a node holds them.",
    explanation: "\
Reads the `deletionTimestamp` of objects of every kind, and fires if the gather began 10 minutes after it. For a pod, that time \
includes its grace period. A claim that a running pod mounts will never go by itself, and fires after one minute. It names what holds the object: a node that is not ready, the pod that still uses a claim, \
the claim that is still bound to a volume, a finalizer, or else the pod's kubelet. Objects with the same holder are one \
finding.

Namespaces, and objects in a namespace that is terminating, are left to `namespace-stuck`.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    SilentNode: "the node is not ready",
    Kubelet: "the kubelet has not stopped the pod",
    User: "the storage is still in use",
    Dependents: "the garbage collector has not finished",
    Finalizer: "a finalizer is not removed",
    Unknown: "nothing shows what holds it",
}

const PATIENCE: Span = Span::minutes(10);
/// Whoever removes an application deletes its claims and its pods within this.
const IN_ONE_GO: Span = Span::minutes(1);

fn check(case: &Case) -> Vec<Finding> {
    let listed = case.gather_start();
    let kinds = case.kinds().filter(|it| it.name != kind::EVENT.name && *it != kind::NAMESPACE);
    let overdue = kinds.flat_map(|kind| case.unparsed_objects(kind)).filter(|object| {
        object
            .deleted()
            .is_some_and(|deadline| listed - deadline > if is_claim(*object) { IN_ONE_GO } else { PATIENCE })
            && case.object(kind::NAMESPACE, "", object.namespace()).is_none_or(|it| it.deleted().is_none())
    });
    let overdue = overdue.sorted_by_key(|object| object.deleted()).collect_vec();
    let users = if overdue.iter().any(|object| is_claim(*object)) { pod::by_claim(case) } else { HashMap::default() };
    let is_hopeless = |claim: &Object| {
        users.get(&claim.reference()).into_iter().flatten().any(|pod| pod.is_live() && pod.phase() == "Running")
    };
    let overdue =
        overdue.into_iter().filter(|it| it.deleted().is_some_and(|at| listed - at > PATIENCE) || is_hopeless(it));
    let by_holder = group_by(overdue, |object| holder(case, *object, &users));
    by_holder.into_iter().filter_map(|((hold, holder), held)| finding(case, hold, holder, &held)).collect()
}

fn is_claim(object: Object) -> bool {
    object.kind.name == "PersistentVolumeClaim"
}

fn holder(case: &Case, object: Object, users: &HashMap<ObjectRef, Vec<Object>>) -> (Why, Option<ObjectRef>) {
    let has = |name: &str| object.finalizers().any(|finalizer| finalizer == name);
    let node = Some(object.node_name()).filter(|node| object.kind == kind::POD && !node.is_empty());
    // Once the kubelet has stopped a pod, it sets the grace period to zero and only finalizers are left.
    let is_stopped = has_stopped(object) && object.finalizers().next().is_some();
    let node = node.filter(|_| !is_stopped).map(ObjectRef::node);
    let ready = node.as_ref().and_then(|node| case.resolve(node)?.condition("Ready"));
    let claim = object.get("spec.claimRef");
    let user = if is_claim(object) && has("kubernetes.io/pvc-protection") {
        // Any pod that has been given a node protects its claims, even one that has finished.
        users
            .get(&object.reference())
            .into_iter()
            .flatten()
            .find(|pod| !pod.node_name().is_empty())
            .map(|pod| pod.reference())
    } else {
        (has("kubernetes.io/pv-protection") && object.phase() == "Bound" && claim.exists())
            .then(|| ObjectRef::new("PersistentVolumeClaim", claim.key("namespace").str(), claim.key("name").str()))
    };
    match object.finalizers().next() {
        _ if ready.is_some_and(|ready| !ready.is_true()) => (Why::SilentNode, node),
        _ if user.is_some() => (Why::User, user),
        Some(name @ ("foregroundDeletion" | "orphan")) => (Why::Dependents, Some(ObjectRef::global("Finalizer", name))),
        Some(name) => (Why::Finalizer, Some(ObjectRef::global("Finalizer", name))),
        None if node.is_some() => (Why::Kubelet, node),
        None => (Why::Unknown, None),
    }
}

fn has_stopped(pod: Object) -> bool {
    pod.get("metadata.deletionGracePeriodSeconds").int() == Some(0)
}

/// `held` has the longest overdue first.
fn finding(case: &Case, hold: Why, holder: Option<ObjectRef>, held: &[Object]) -> Option<Finding> {
    let (first, now) = (*held.first()?, case.now());
    let (deadline, name) = (first.deleted()?, holder.as_ref().map_or("", |holder| holder.name.as_str()));
    let user = holder.as_ref().map(|holder| format!("{} {name}", holder.kind)).unwrap_or_default();
    let (held_by, why, advice) = match hold {
        Why::SilentNode => (
            format!("node {name} is not ready"),
            "A pod goes only when its kubelet confirms that it has stopped.",
            "Bring the node back, or delete the Node once its machine is certainly off",
        ),
        Why::Kubelet => (
            format!("the kubelet on {name} has not confirmed the stop"),
            "It has no finalizer, so it waits for its containers to stop and its volumes to be unmounted.",
            "Look for errors about stopping a container or unmounting a volume",
        ),
        Why::User => (
            format!("{user} still uses the storage"),
            if is_claim(first) {
                "Finalizer kubernetes.io/pvc-protection keeps a claim for as long as a pod uses it."
            } else {
                "Finalizer kubernetes.io/pv-protection keeps a volume for as long as a claim is bound to it."
            },
            "Check that the data can go, since the deletion cannot be undone, and only then remove its user",
        ),
        Why::Dependents => (
            format!("finalizer {name} remains"),
            "The garbage collector removes that finalizer once it has dealt with every dependent.",
            "Find the objects that it still owns",
        ),
        Why::Finalizer => (
            format!("finalizer {name} remains"),
            "The controller that owns this finalizer has not finished its clean-up, or no longer runs.",
            "Find the finalizer's controller and read its log",
        ),
        Why::Unknown => (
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
    finding.because(hold);
    finding.breaks(Need::Gone, held.iter().map(|object| object.reference()));
    finding.began = Some(deadline);
    finding.affected = held.iter().map(|object| object.reference()).collect();
    finding.accuse(holder.clone());
    finding.tell(held.iter().take(TOLD).filter_map(|object| {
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
        (Why::SilentNode, Some(node)) => finding.needed(Need::Ready, node, now),
        (Why::Kubelet, Some(node)) => {
            finding.confidence = Confidence::Likely;
            held.iter().for_each(|pod| finding.needed(Need::Unhindered, pod.reference(), now));
            finding.needed(Need::Runtime, node, now);
            let logs = format!("`oc adm node-logs {} -u kubelet -u crio`", shell_word(name));
            finding.lacks(format!("The pod does not say what the kubelet waits for. The journal may: {logs}."));
        }
        (Why::User, Some(user)) => {
            finding.needed(Need::Gone, ObjectRef::global("Namespace", user.namespace()), now);
            finding.needed(Need::Gone, user, now);
        }
        (Why::Unknown, _) => finding.confidence = Confidence::Possible,
        _ => {
            held.iter().for_each(|object| finding.needed(Need::Reconciled, object.reference(), now));
            finding.lacks("An object does not record why a finalizer stays.");
        }
    }
    let look_at = holder.filter(|holder| holder.kind != "Finalizer" && hold != Why::Kubelet);
    finding.advise(format!("{advice}: {}", command("timeline", &look_at.unwrap_or(first.reference()))));
    finding.advise(
        "Do not force the deletion or strip finalizers as a first move: that skips the clean-up, and can leave a \
         process running or storage behind.",
    );
    Some(finding)
}
