//! The pods that the garbage collector should have deleted.

use crate::case::{Case, Kind, Object, kind};
use crate::parse::document::Value;
use crate::time::Span;

/// Lists are gathered one after another, so a new pod can be newer than the list of its owners.
const SETTLED_AFTER: Span = Span::minutes(1);

/// Pods whose every owner is absent from a list that was gathered whole.
pub fn pods(case: &Case) -> Vec<Object<'_>> {
    let mut pods = case.objects(kind::POD);
    pods.retain(|pod| {
        let mut owners = pod.get("metadata.ownerReferences").items().peekable();
        let is_settled = pod.deleted().is_none() && pod.created().is_none_or(|at| case.now() - at > SETTLED_AFTER);
        is_settled && owners.peek().is_some() && owners.all(|owner| is_gone(case, pod.namespace(), owner))
    });
    pods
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
