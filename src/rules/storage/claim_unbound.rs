use super::fit::{self, Misfit, Volumes};
use crate::rules::common::trouble::stated;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "claim-unbound",
    summary: "A PersistentVolumeClaim gets no volume.",
    explanation: "\
Reads claims that are Pending or Lost, their Events and the controller manager's log, and tells a storage class that does \
not exist from a provisioner that fails or does not answer. A claim that no provisioner serves is compared with each volume: \
class, size, access mode, selector, volume mode, and whether it is taken or Released. Such a mismatch, or a missing class, \
counts at once, another error after 2 minutes, and silence after 5. Claims that fail alike in one class are one finding, \
with the pods that wait for them.

A claim that waits for its first consumer is left alone until the scheduler has picked a node for it or found no volume: until then the pod \
holds up the claim, not the claim the pod.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    #[tables("claim-error", "claim-waiting", "claim-misfit")]
    VolumeLost: "its volume is gone",
    Unknown: "no volume has been bound",
}

const STORAGE_CLASS: Kind = Kind::new("storage.k8s.io", "StorageClass");

fn check(case: &Case) -> Vec<Finding> {
    let (users, volumes) = (LazyCell::new(|| pod::by_claim(case)), LazyCell::new(|| Volumes::of(case)));
    let finds_no_volume = |claim: Object| {
        let mut refusals =
            users.get(&claim.reference()).into_iter().flatten().filter_map(|it| it.condition("PodScheduled"));
        refusals.any(|refusal| refusal.message.contains("available persistent volumes to bind"))
    };
    let states = case.objects(kind::CLAIM).into_iter().filter_map(|claim| unbound(case, claim, finds_no_volume));
    let events = in_events(
        case,
        kind::CLAIM.name,
        &["ProvisioningFailed", "FailedBinding", "ExternalProvisioning", "ClaimLost"],
    );
    let sightings = states.chain(events).chain(in_logs(case, "claim-not-provisioned"));
    let found = victims(case, kind::CLAIM, sightings, is_stated).into_iter().map(|it| explained(case, it, &volumes));
    let found = found.filter(|victim| {
        let has_error = !victim.why.get("cause").is_empty() && victim.why.get("passing").is_empty();
        victim.outlasts(case, Span::minutes(if has_error { 2 } else { 5 }))
    });
    let common = |victim: &Victim| Common {
        object: class_of(victim).map(|class| ObjectRef::global(STORAGE_CLASS.name, class)),
        reason: victim.reason_or(Why::Unknown).cause,
    };
    groups(found.collect(), 2, common).iter().map(|group| finding(case, group, &users, &volumes)).collect()
}

fn unbound<'a>(case: &'a Case, claim: Object<'a>, finds_no_volume: impl Fn(Object) -> bool) -> Option<Trouble<'a>> {
    let phase = Some(claim.phase()).filter(|phase| matches!(*phase, "Pending" | "Lost"))?;
    let is_late_binding = match case.object(STORAGE_CLASS, "", claim.get("spec.storageClassName").str()) {
        Some(class) => class.get("volumeBindingMode").str() == "WaitForFirstConsumer",
        None => case.events_about(&claim.reference()).last().is_some_and(|event| event.reason.starts_with("WaitFor")),
    };
    let awaits_pod = phase == "Pending"
        && is_late_binding
        && !claim.annotation("volume.kubernetes.io/selected-node").exists()
        && !finds_no_volume(claim);
    (claim.deleted().is_none() && !awaits_pod)
        .then(|| stated(case, claim, phase, claim.created(), claim.get("status.phase")))
}

fn misfits<'a>(case: &Case, victim: &Victim<'a>, volumes: &Volumes<'a>) -> Vec<Misfit<'a>> {
    let Some(claim) = victim.object.filter(|claim| claim.phase() == "Pending") else { return Vec::new() };
    let is_static = match (fit::class(claim), case.object(STORAGE_CLASS, "", fit::class(claim))) {
        ("", _) => true,
        (_, Some(class)) => class.get("provisioner").str() == "kubernetes.io/no-provisioner",
        // Volumes that are made by hand need no class object.
        (name, None) => {
            volumes.has_class(name) && !victim.sightings.iter().any(|it| it.reason == "ExternalProvisioning")
        }
    };
    volumes.misfits(claim, is_static)
}

/// The controller says "waiting for the provisioner" all along, even while that provisioner reports an error.
fn explained<'a>(case: &Case, victim: Victim<'a>, volumes: &Volumes<'a>) -> Victim<'a> {
    let mut victim = victim.explained(case, "claim-error");
    if let Some(nearest) = misfits(case, &victim, volumes).first() {
        victim.why = case.meaning("claim-misfit", nearest.flaws[0].0);
    }
    if victim.why.get("cause").is_empty() {
        victim = victim.explained(case, "claim-waiting");
    }
    let is_absent = |class: &&str| {
        let are_gathered = case.was_listed(STORAGE_CLASS, "") || !case.unparsed_objects(STORAGE_CLASS).is_empty();
        are_gathered && !case.is_damaged(source::OBJECTS) && case.object(STORAGE_CLASS, "", class).is_none()
    };
    if victim.why.get("cause").is_empty() && class_of(&victim).filter(is_absent).is_some() {
        victim.why = case.meaning("claim-error", "storage-class");
    }
    victim
}

fn class_of<'v>(victim: &'v Victim) -> Option<&'v str> {
    let stated = victim.object.map(fit::class);
    stated.into_iter().chain([victim.why.get("class")]).find(|class| !class.is_empty())
}

/// A sentence on what the claim asks for, and why the nearest volumes are not that.
fn compared(claim: Object, misfits: &[Misfit]) -> String {
    let told = |it: &Misfit| format!("{} {}", it.volume.name(), list(it.flaws.iter().map(|flaw| &flaw.2), TOLD));
    let others = misfits.len().checked_sub(TOLD).filter(|others| *others > 0);
    let others = others.map(|others| format!(" Nor do {} fit.", count(others, "other volume"))).unwrap_or_default();
    let asks =
        given(&fit::demand(claim)).map_or("No volume fits:".to_owned(), |it| format!("It asks for {it}, but volume"));
    format!("{asks} {}.{others}", misfits.iter().take(TOLD).map(told).join("; "))
}

fn finding<'a>(
    case: &Case,
    group: &Group<'a>,
    users: &HashMap<ObjectRef, Vec<Object>>,
    volumes: &Volumes<'a>,
) -> Finding {
    let (lead, misfits) = (&group.lead, misfits(case, &group.lead, volumes));
    let is_lost = lead.sightings.iter().any(|seen| seen.reason == "Lost");
    let cause = if is_lost { Why::VolumeLost.into() } else { lead.reason_or(Why::Unknown) };
    let pods = group.victims().filter(|claim| !claim.is_over()).filter_map(|claim| users.get(&claim.reference()));
    let pods = pods.flatten().filter(|pod| pod.is_live()).map(|pod| pod.reference()).unique().collect_vec();
    let class = class_of(lead).map(|class| format!(" of storage class {class}")).unwrap_or_default();
    let said = given(lead.telling.error).map(|error| format!("The error ends in \"{}\".", innermost(error)));
    let said =
        lead.object.filter(|_| !misfits.is_empty()).map(|claim| compared(fit::asking(case, claim), &misfits)).or(said);
    let waiting = match pods.len() {
        0 if lead.object.is_none() || lead.is_over() => String::new(),
        0 => "No gathered pod uses it.".to_owned(),
        many => format!("That holds up {}: {}.", count(many, "pod"), list(pods.iter().map(|pod| &pod.name), 3)),
    };
    let story = [
        format!("Claim {}{class} had no volume {}.", lead.name, group.period(case)),
        said.unwrap_or_default(),
        waiting,
    ];
    let who = match group.victims().count() {
        1 => format!("claim {}/{}", lead.namespace, lead.name),
        many => format!("{many} claims{class}"),
    };
    let mut finding = group.finding(case, &RULE, format!("No volume for {who}: {cause}"), &story);
    finding.because(cause);
    finding.affected.extend(pods);
    finding.cite(misfits.iter().take(TOLD).map(|it| it.volume.cite(it.flaws[0].1)));
    match misfits.first() {
        Some(nearest) if lead.why.get("word").starts_with("volume-") => finding.accuse([nearest.volume.reference()]),
        Some(_) => finding.root = Some(lead.reference()),
        None => finding.accuse(class_of(lead).map(|class| ObjectRef::global(STORAGE_CLASS.name, class))),
    }
    if lead.why.get("passing") == "yes" {
        let operator = ObjectRef::operator("storage");
        finding.needed(Need::Healthy, operator, group.moment(case));
    }
    let advice = lead.why_or("advice", "Check the storage class, its provisioner's log and the backend");
    finding.advise(format!("{advice}: {}", command("describe", &lead.reference())));
    finding.advise(
        lead.why_or("caution", "Do not delete bound claims or volumes to make room: their data may go with them."),
    );
    finding
}
