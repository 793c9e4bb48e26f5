use super::blocker::Why;
use super::blocker::{self, Blocker};
use super::namespace::{self, Deletion};
use super::pod_teardown::{PodLines, Teardown};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "namespace-stuck",
    summary: "A namespace is still terminating, and something holds it.",
    explanation: "\
Reads a terminating Namespace's conditions, the objects left in it and the namespace controller's failed passes, and \
names what holds it: an object and its finalizer, an unavailable API, a CRD's conversion webhook, an admission webhook, \
or pods. Namespaces that one culprit holds are one finding.

A namespace is stuck if a test gave up on it, if it has been terminating for over 10 minutes, or if for over a minute it \
has been held by something that cannot clear by itself: an APIService without a backend, a CRD that cannot be converted, \
or a pod on a node that has stopped reporting. Any other terminating namespace is left alone.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

const STUCK_AFTER: Span = Span::minutes(10);
/// A backend that merely restarts is back within this time.
const LASTING: Span = Span::minutes(1);

/// Whether the namespace was still there at the gather, by its object or else by the controller's log.
pub fn is_terminating(case: &Case, deletion: &Deletion) -> bool {
    let is_back_in_use = || case.object(kind::NAMESPACE, "", deletion.namespace).is_some();
    // Without a gather time the log may simply end here, in the backoff before the pass that succeeds.
    let is_watched = || {
        case.clock.is_stated
            || deletion
                .gave_up
                .is_none_or(|gave_up| deletion.failed_passes.last().is_some_and(|pass| pass.at > gave_up.at))
    };
    deletion.removed().is_none()
        && (deletion.object.is_some() || (deletion.fails_to_the_end(case) && !is_back_in_use() && is_watched()))
}

fn check(case: &Case) -> Vec<Finding> {
    let terminating = namespace::all(case).into_iter().filter(|deletion| is_terminating(case, deletion)).collect_vec();
    let lines = PodLines::of(case, terminating.iter().map(|deletion| deletion.namespace).collect());
    let held = terminating.into_iter().filter_map(|deletion| Held::new(case, deletion, &lines));
    let groups = group_by(held, |held| {
        held.blockers.first().and_then(Blocker::culprit).unwrap_or_else(|| held.deletion.reference())
    });
    groups.into_iter().filter_map(|(culprit, group)| finding(case, culprit, group)).collect()
}

struct Held<'a> {
    deletion: Deletion<'a>,
    since: Time,
    conditions: Vec<Condition<'a>>,
    /// The deepest cause first.
    blockers: Vec<Blocker>,
    /// The objects that are left in the namespace and explain the first blocker.
    content: Vec<Object<'a>>,
    teardowns: Vec<Teardown<'a>>,
}

impl<'a> Held<'a> {
    fn new(case: &'a Case, deletion: Deletion<'a>, lines: &PodLines<'a>) -> Option<Held<'a>> {
        let (namespace, since) = (deletion.namespace, deletion.start()?);
        let conditions = deletion
            .object
            .into_iter()
            .flat_map(Object::conditions)
            .filter(|condition| condition.is_true())
            .collect_vec();
        let left = case.kinds().filter(|kind| *kind != kind::EVENT).flat_map(|kind| case.objects_in(kind, namespace));
        let left = left.filter(|object| object.deleted().is_some()).collect_vec();
        let mut blockers =
            conditions.iter().flat_map(|condition| blocker::named_in(case, condition.message)).collect_vec();
        if blockers.is_empty() && deletion.fails_to_the_end(case) {
            blockers = deletion.logged_blockers(case);
        }
        blockers
            .extend(left.iter().flat_map(|object| object.finalizers()).map(|name| Blocker::Finalizer(name.to_owned())));
        blockers
            .extend(left.iter().any(|object| object.kind == kind::POD).then(|| Blocker::Content("pods".to_owned())));
        if let Some(object) = deletion.object.filter(|_| blockers.is_empty()) {
            let others =
                object.get("spec.finalizers").items().map(|name| name.str()).filter(|name| *name != "kubernetes");
            blockers.extend(object.finalizers().chain(others).map(|name| Blocker::Finalizer(name.to_owned())));
        }
        // Kubernetes' own finalizers only wait for pods that are still there.
        let waits_for_pods = |name: &str| {
            name == "foregroundDeletion"
                || name == "kubernetes.io/pvc-protection"
                || name == "batch.kubernetes.io/job-tracking"
        };
        if blockers.iter().any(Blocker::is_pods) {
            blockers.retain(|blocker| !matches!(blocker, Blocker::Finalizer(name) if waits_for_pods(name)));
        }
        let blockers = blockers
            .into_iter()
            .sorted_by_key(|blocker| (matches!(blocker, Blocker::Content(_)), !blocker.is_pods(), blocker.clone()))
            .dedup()
            .collect_vec();
        let explains = |object: &Object| match blockers.first() {
            Some(Blocker::Finalizer(_)) => object.finalizer_count() > 0,
            Some(blocker) if blocker.is_pods() => object.kind == kind::POD,
            _ => false,
        };
        let content = left.into_iter().filter(explains).collect_vec();
        let mut teardowns = lines.teardowns(namespace, since - STUCK_AFTER, case.now());
        teardowns.retain(|pod| {
            blockers.first().is_some_and(Blocker::is_pods) && pod.removed().is_none() && pod.trouble().is_some()
        });
        Some(Held { deletion, since, conditions, blockers, content, teardowns })
    }

    /// The nodes of its pods that have stopped reporting.
    fn silent_nodes(&self, case: &'a Case) -> Vec<Object<'a>> {
        let nodes = self.content.iter().filter_map(|pod| case.object(kind::NODE, "", pod.node_name()));
        nodes
            .filter(|node| node.condition("Ready").is_some_and(|ready| ready.status == "Unknown"))
            .unique_by(|node| node.name())
            .collect()
    }

    fn cannot_clear(&self, case: &'a Case) -> bool {
        match self.blockers.first() {
            Some(Blocker::ApiService(name)) => {
                let available =
                    case.object(kind::API_SERVICE, "", name).and_then(|service| service.condition("Available"));
                available.is_some_and(|available| {
                    available.is_false() && available.since.is_some_and(|since| case.now() - since > LASTING)
                })
            }
            Some(Blocker::Conversion(_)) => true,
            _ => !self.silent_nodes(case).is_empty(),
        }
    }

    fn is_stuck(&self, case: &'a Case) -> bool {
        let age = case.now() - self.since;
        self.deletion.gave_up.is_some() || age > STUCK_AFTER || (age > LASTING && self.cannot_clear(case))
    }

    fn steps(&self, case: &Case) -> Vec<Step> {
        let deletion = &self.deletion;
        let conditions = self.conditions.iter().filter_map(|condition| {
            Some(Step::of_object(
                "namespace-condition",
                condition.since?,
                shorten(condition.message, 200),
                condition.place(),
            ))
        });
        let content = self.content.iter().take(TOLD).filter_map(|object| {
            let (kept_by, path) = match list(object.finalizers().unique(), TOLD) {
                names if names.is_empty() => ("it has not gone since".to_owned(), "metadata.deletionTimestamp"),
                names => (format!("{names} keeps it"), "metadata.finalizers"),
            };
            let text = format!("{} {} was marked for deletion, and {kept_by}", object.kind.name, object.name());
            Some(Step::of_object("content-remaining", object.delete_requested()?, text, object.cite(path)))
        });
        let pods = self.teardowns.iter().take(TOLD).flat_map(Teardown::steps);
        [deletion.request_step(), deletion.blocked_step(case), deletion.gave_up_step()]
            .into_iter()
            .flatten()
            .chain(conditions)
            .chain(content)
            .chain(pods)
            .collect()
    }
}

fn finding<'a>(case: &'a Case, culprit: ObjectRef, group: Vec<Held<'a>>) -> Option<Finding> {
    // One namespace tells the story: one that a test gave up on, or else the oldest.
    let lead = group
        .iter()
        .filter(|held| held.is_stuck(case))
        .min_by_key(|held| (held.deletion.gave_up.is_none(), held.since))?;
    let (namespace, age, blocker) = (lead.deletion.namespace, case.now() - lead.since, lead.blockers.first());
    let held_by = blocker.map(|blocker| format!(", held by {}", blocker.told())).unwrap_or_default();
    let (subject, title) = match group.len() {
        1 => (lead.deletion.reference(), format!("Namespace {namespace} is stuck terminating{held_by}")),
        many => (culprit, format!("{many} namespaces are stuck terminating{held_by}")),
    };
    let mut finding = Finding::new(RULE.name, subject, title, lead.deletion.place()?);
    finding.began = group.iter().map(|held| held.since).min();
    finding.anchor = lead.deletion.gave_up_at();
    finding.steps = lead.steps(case);
    finding.because(blocker.map_or(Why::Unknown.into(), Blocker::cause));
    finding.measure = Some((age, "terminating at the gather"));
    if lead.deletion.object.is_none() || blocker.is_none() {
        finding.confidence = Confidence::Likely;
    }
    for held in &group {
        finding.breaks(Need::Gone, [held.deletion.reference()]);
        held.blockers.iter().for_each(|blocker| blocker.accuse(&mut finding, case.now()));
        finding.accuse(
            held.content.iter().map(|object| object.reference()).chain(held.teardowns.iter().map(Teardown::reference)),
        );
        held.silent_nodes(case).iter().for_each(|node| finding.needed(Need::Ready, node.reference(), case.now()));
    }
    let at_least = if lead.deletion.is_request_known() { "" } else { "at least " };
    finding
        .say(format!("Namespace {namespace} had been terminating for {at_least}{age} when the archive was gathered."));
    explain(case, lead, &mut finding);
    if group.len() > 1 {
        finding.affected = group.iter().map(|held| held.deletion.reference()).collect();
        let others = group.iter().filter(|held| held.deletion.namespace != namespace);
        finding.say(format!("The same holds {}.", list(others.clone().map(|held| held.deletion.namespace), TOLD)));
        finding.cite(others.take(TOLD).filter_map(|held| held.deletion.place()));
    }
    if lead.deletion.object.is_none() {
        finding.lacks(format!(
            "The Namespace was not gathered; the controller was still failing when its log ends. {}",
            ask_to_inspect(namespace)
        ));
    }
    finding.advise("Do not strip finalizers or force the namespace's finalize call: that strands its objects and whatever they made outside.");
    Some(finding)
}

/// Adds why the blocker blocks, what that rules out, and the safe next step.
fn explain<'a>(case: &'a Case, held: &Held<'a>, finding: &mut Finding) {
    let names = list(held.content.iter().map(|object| format!("{} {}", object.kind.name, object.name())), TOLD);
    let inspect =
        |otherwise: String| held.content.first().map_or(otherwise, |object| command("describe", &object.reference()));
    let timeline = command("timeline", &held.deletion.reference());
    let (why, next) = match held.blockers.first() {
        Some(Blocker::ApiService(name)) => (
            format!(
                "The namespace controller must list every API before it can finish, and {name} does not answer. No namespace can be removed until it does."
            ),
            format!(
                "Repair the API's backend, or remove the APIService if its product is gone: {}",
                command("describe", &ObjectRef::global("APIService", name))
            ),
        ),
        Some(Blocker::Conversion(name)) => (
            format!("The namespace controller cannot list {name}, because that CRD's conversion webhook fails."),
            format!(
                "Restore the conversion webhook's Service: {}",
                command("describe", &ObjectRef::global("crd", name))
            ),
        ),
        Some(Blocker::Webhook(name)) => (
            format!("The namespace controller's delete calls do not get past the admission webhook {name}."),
            format!(
                "Restore the webhook's backend, or have its owner allow the deletion: `mustread grep -F {}`",
                shell_word(name)
            ),
        ),
        Some(Blocker::Finalizer(name)) => (
            match held.content.len() {
                0 => format!(
                    "The finalizer {name} has not been removed, which is the job of the controller that set it."
                ),
                _ => format!(
                    "{names} cannot go until the controller that set the finalizer {name} removes it, and it has not."
                ),
            },
            format!(
                "Find the controller that owns {name} and bring it back, so that it finishes its cleanup: {}",
                inspect(timeline)
            ),
        ),
        Some(Blocker::Content(resource)) => {
            (pods_explained(case, held, resource, &names), format!("Find why they do not go: {}", inspect(timeline)))
        }
        None => (
            "Neither its conditions nor the controller's log say what holds it.".to_owned(),
            format!("Check that a controller manager is leading: {timeline}"),
        ),
    };
    finding.say(why);
    finding.advise(next);
    if held.deletion.test_found_it_empty()
        && matches!(held.blockers.first(), Some(Blocker::ApiService(_) | Blocker::Conversion(_)))
    {
        finding.rule_out("The test's \"namespace is empty but is not yet removed\" is no slow pod and no race: waiting longer would not help.");
    }
    let is_clear =
        |name| held.deletion.object.and_then(|object| object.condition(name)).is_some_and(Condition::is_false);
    if is_clear("NamespaceDeletionDiscoveryFailure") {
        finding.rule_out("No API is unavailable: the namespace controller's discovery succeeded.");
    }
    if is_clear("NamespaceFinalizersRemaining") && !matches!(held.blockers.first(), Some(Blocker::Finalizer(_))) {
        finding.rule_out("No finalizer remains on the content that could be listed.");
    }
}

fn pods_explained<'a>(case: &'a Case, held: &Held<'a>, resource: &str, names: &str) -> String {
    let silent = held.silent_nodes(case);
    let what = if names.is_empty() {
        format!("Some {resource} remain")
    } else {
        format!("{} left: {names}", count(held.content.len(), "pod"))
    };
    match held.teardowns.iter().find_map(Teardown::trouble) {
        _ if !silent.is_empty() => format!(
            "{what}. Only a kubelet can confirm that a pod has stopped, and {} has stopped reporting.",
            list(silent.iter().map(|node| node.name()), TOLD)
        ),
        Some(trouble) => format!("{what}, because {trouble}."),
        None => format!("{what}."),
    }
}
