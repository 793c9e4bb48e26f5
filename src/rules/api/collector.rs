//! The garbage collector, which deletes objects whose owner is gone.

use crate::rules::prelude::*;

/// Kubernetes 1.32 dropped the lock that kept all workers waiting for the slowest type.
const FIRST_MINOR_WITHOUT_STALL: u32 = 32;

/// False if the cluster is known to be too new. No kubelet is newer than its control plane.
pub fn can_stall(case: &Case) -> bool {
    let nodes = case.unparsed_objects(kind::NODE);
    let mut minors = nodes
        .iter()
        .filter_map(|node| node.get("status.nodeInfo.kubeletVersion").str().split('.').nth(1)?.parse().ok());
    !minors.any(|minor: u32| minor >= FIRST_MINOR_WITHOUT_STALL)
}

/// The errors that stand beside a type that cannot be listed, and that look like a cause.
pub fn false_leads(case: &Case) -> Vec<String> {
    let total = |signature| case.signals(signature).into_iter().map(Signal::count).sum::<usize>();
    let mut leads = Vec::new();
    if let retries @ 1.. = total("cronjob-write-retried") {
        leads.push(format!(
            "The CronJob controller's \"requeuing\" errors about lost writes ({}) are harmless: it retries them. That controller deletes old Jobs and leaves their pods to the garbage collector.",
            count(retries, "line")
        ));
    }
    if total("quota-sync-failed") > 0 {
        leads.push("The quota controller's timeouts are no second fault: it waits for the same type.".to_owned());
    }
    leads
}

/// Lists are gathered one after another, so a new pod can be newer than the list of its owners.
const SETTLED_AFTER: Span = Span::minutes(1);

const FEWEST_ORPHANS: usize = 3;
/// The kinds that pile up when their owners go.
const OWNED: [Kind; 3] = [kind::POD, Kind::new("apps", "ReplicaSet"), Kind::new("batch", "Job")];

/// Objects whose every owner is absent from a list that was gathered whole.
pub fn orphans(case: &Case) -> Vec<Object<'_>> {
    let is_orphan = |object: &Object| {
        let mut owners = object.get("metadata.ownerReferences").items().peekable();
        let is_settled =
            object.deleted().is_none() && object.created().is_none_or(|at| case.now() - at > SETTLED_AFTER);
        let is_going = || case.object(kind::NAMESPACE, "", object.namespace()).is_some_and(|it| it.deleted().is_some());
        is_settled && owners.peek().is_some() && owners.all(|it| is_gone(case, object.namespace(), it)) && !is_going()
    };
    OWNED.into_iter().flat_map(|kind| case.objects(kind)).filter(is_orphan).collect()
}

/// One owner may have been deleted between the gathering of two lists.
pub fn is_piling_up(orphans: &[Object]) -> bool {
    orphans.len() >= FEWEST_ORPHANS && !orphans.iter().map(|orphan| orphan.owner()).all_equal()
}

fn is_gone(case: &Case, namespace: &str, owner: Value) -> bool {
    let group = owner.key("apiVersion").str().split_once('/').map_or("", |(group, _)| group);
    let (kind, name, uid) =
        (Kind::new(group, owner.key("kind").str()), owner.key("name").str(), owner.key("uid").str());
    match case.object(kind, namespace, name).or_else(|| case.object(kind, "", name)) {
        Some(namesake) => kind != kind::NODE && !uid.is_empty() && !namesake.uid().is_empty() && namesake.uid() != uid,
        None => case.was_listed(kind, namespace),
    }
}
