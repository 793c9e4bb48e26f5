use bytesize::ByteSize;

use crate::cluster::api::kind_of_resource;
use crate::cluster::change::{Author, Change, Changes, field};
use crate::cluster::etcd;
use crate::rules::prelude::*;

pub const RULE: Net = Net {
    name: "object-flood",
    summary: "One kind of object, or one client's writes, fill etcd.",
    explanation: "\
Fires when `etcd_info` counts 50,000 or more objects of one kind (200,000 Events), and they are at least half of all. \
It names the namespace that holds most of the gathered ones, and the user who created most by the audit log. It is a \
warning if etcd is short of space, or a container that caches this kind was killed for lack of memory, and else `info`.

When etcd is out of space it also weighs the audit log's writes of the hour before by the size of their objects, and \
names a user who wrote more than all others together.",
    tested_on: &[TestedOn::Recording, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { ManyObjects: "one kind of object piles up in etcd", Rewrites: "one client's writes fill etcd" }

const MANY_OBJECTS: u64 = 50_000;
const MANY_EVENTS: u64 = 200_000;
const LOOKED_BACK: Span = Span::hours(1);
/// For an object that was not gathered.
const USUAL_SIZE: u64 = 4 << 10;
const LEAST_WRITTEN: u64 = 16 << 20;
/// A writer with less than a tenth of the database did not fill it.
const LEAST_PART_OF_DATABASE: u64 = 10;

fn check(case: &Case, broken: &Broken) -> Vec<Finding> {
    let etcd = ObjectRef::component("etcd");
    let is_short = |finding: &&Finding| {
        finding.broken.iter().any(|link| link.object == etcd && matches!(link.need, Need::Writable | Need::Disk))
    };
    let shortage = broken.findings.iter().filter(is_short).min_by_key(|finding| finding.start());
    let found = many_objects(case, shortage.is_some()).or_else(|| rewrites(case, shortage?));
    Vec::from_iter(found.map(|mut finding| {
        finding.breaks(Need::Disk, shortage.map(|_| etcd.clone()));
        finding
    }))
}

fn writes(case: &Case) -> impl Iterator<Item = Signal<'_>> {
    let is_write =
        |it: &Signal| matches!(it.get("verb"), "create" | "update" | "patch") && it.get("code").starts_with('2');
    case.signals(AUDIT).into_iter().filter(is_write)
}

fn total<'a>(writes: impl IntoIterator<Item = &'a Signal<'a>>) -> usize {
    writes.into_iter().map(|write| write.count()).sum()
}

fn many_objects(case: &Case, is_short_of_space: bool) -> Option<Finding> {
    let (resource, number, place) = etcd::dominant_kind(case)?;
    if number < if resource == "events" { MANY_EVENTS } else { MANY_OBJECTS } {
        return None;
    }
    let title = format!("etcd holds {number} {resource}, more than all other objects together");
    let mut finding = Finding::new(RULE.name, ObjectRef::component("etcd"), title, place);
    let flooded = ObjectRef::global("Resource", resource);
    finding.because(Why::ManyObjects);
    finding.say(format!("Every controller that caches {resource} has to list them all and keep them in memory."));
    finding.breaks(Need::Memory, [flooded.clone()]);
    let is_starved = |it: Container| it.was_oom_killed() && etcd::cached_by(case, it).contains(&flooded);
    if !is_short_of_space && !case.objects(kind::POD).into_iter().flat_map(Pod::containers).any(is_starved) {
        finding.severity = Severity::Info;
    }
    finding.accuse([flooded]);
    let kind = kind_of_resource(case, "", resource);
    let gathered = case.kinds_named(&kind).flat_map(|kind| case.unparsed_objects(kind)).collect_vec();
    let alike =
        group_by(&gathered, |it| (it.namespace(), it.name().rsplit_once('-').map_or(it.name(), |(stem, _)| stem)));
    let commonest =
        alike.into_iter().max_by_key(|(_, own)| own.len()).filter(|(_, own)| own.len() * 2 > gathered.len().max(TOLD));
    if let Some(((namespace, stem), own)) = commonest {
        let (home, all) = (after(" in namespace ", namespace), gathered.len());
        finding.say(format!("Of the {all} that were gathered, {} are named {stem}-*{home}.", own.len()));
        finding.cite([own[0].place()]);
        finding.accuse(given(namespace).map(|name| ObjectRef::global("Namespace", name)));
    }
    let created = writes(case).filter(|it| it.get("verb") == "create" && it.get("resource") == resource).collect_vec();
    let creators = group_by(created.iter().copied(), |write| write.get("user"));
    match creators.into_iter().find(|(_, own)| total(own) * 2 > total(&created) && total(own) >= 100) {
        Some((user, own)) => {
            finding.say(format!("{user} created {} of them in {}.", total(&own), own[own.len() - 1].at - own[0].at));
            finding.tell(Step::folded("created", &own, format!("{user} created {resource}")));
            finding.root = Some(Author::reference(user));
            finding.accuse(finding.root.clone());
        }
        None if case.has(source::AUDIT) => {
            finding.lacks("The audit log shows no one client that creates most of them.")
        }
        None => finding.lacks(
            "The audit logs name the client that creates them: `oc adm must-gather -- /usr/bin/gather_audit_logs`.",
        ),
    }
    finding.advise("Stop whatever creates them. Then delete them in batches, and set a ResourceQuota on their number.");
    finding.advise("Do not delete all at once, or list them across the cluster: either can overload the API server.");
    Some(finding)
}

/// etcd keeps every version of an object until it compacts.
fn rewrites(case: &Case, shortage: &Finding) -> Option<Finding> {
    let full_at = shortage.start()?;
    let recent = writes(case).filter(|write| (full_at - LOOKED_BACK..=full_at).contains(&write.at));
    let by_target =
        group_by(recent, |it| ["user", "group", "resource", "namespace", "name"].map(|field| it.get(field)));
    let mut kinds = HashMap::default();
    let weighed = by_target.into_iter().map(|([user, group, resource, namespace, name], own)| {
        let kind = kinds.entry((group, resource)).or_insert_with(|| kind_of_resource(case, group, resource));
        let object = ObjectRef::new(kind, namespace, name);
        let gathered = case.resolve(&object).filter(|_| total(&own) > TOLD);
        let size = gathered.map_or(USUAL_SIZE, |it| field::json(it.body()).to_string().len() as u64);
        (user, size * total(&own) as u64, object, size, own)
    });
    let weighed = weighed.collect_vec();
    let all: u64 = weighed.iter().map(|(_, bytes, ..)| bytes).sum();
    let by_user = group_by(&weighed, |(user, ..)| *user).into_iter();
    let (written, user, targets) =
        by_user.map(|(user, own)| (own.iter().map(|it| it.1).sum::<u64>(), user, own)).max_by_key(|it| it.0)?;
    let database =
        etcd::reported(case, "Status").filter_map(|(_, it)| it.get("Status.dbSize").str().parse::<u64>().ok()).max();
    if written * 2 <= all || written < LEAST_WRITTEN.max(database.unwrap_or(0) / LEAST_PART_OF_DATABASE) {
        return None;
    }
    let (_, _, object, size, own) = targets.into_iter().max_by_key(|(_, bytes, ..)| *bytes)?;
    let (first, last, client) = (own.first()?, own.last()?, Author::reference(user));
    let title = format!("{} filled etcd by writing {} over and over", client.told(), object.told());
    let mut finding = Finding::new(RULE.name, ObjectRef::component("etcd"), title, last.place);
    finding.because(Why::Rewrites);
    (finding.status, finding.confidence, finding.ended) = (shortage.status, Confidence::Likely, shortage.end());
    finding.begins(first.at);
    finding.say(format!(
        "{user} wrote it {} in {}, at about {} each, and etcd keeps every version until it compacts.",
        times(total(own)),
        last.at - first.at,
        ByteSize(*size)
    ));
    finding.tell(Step::folded("written", own, format!("{user} wrote {}", object.told())));
    finding.trigger =
        Changes::new(case, true).of(object).into_iter().find(|change: &Change| change.place() == first.place);
    finding.accuse([client, object.clone()]);
    finding.advise("Stop that client before etcd is compacted and defragmented, or it will fill it again.");
    Some(finding)
}
