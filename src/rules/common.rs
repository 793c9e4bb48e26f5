//! What several families of rules need.

use std::collections::BTreeMap;

use crate::case::{Case, Object, ObjectRef, kind};
use crate::time::{Span, Time};
use crate::wording::shell_word;

/// Groups items by a key, keeping their order. The map is sorted, so findings come out the same on every run.
pub fn group_by<K: Ord, T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> BTreeMap<K, Vec<T>> {
    let mut groups = BTreeMap::<K, Vec<T>>::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}

/// Splits items that are in order of time wherever more than `gap` lies between two.
pub fn episodes<T>(items: &[T], gap: Span, at: impl Fn(&T) -> Time) -> impl Iterator<Item = &[T]> {
    items.chunk_by(move |earlier, later| at(later) - at(earlier) <= gap)
}

/// A look-up command about an object, in backticks and safe to paste: `command("timeline", pod)`.
pub fn command(verb: &str, object: &ObjectRef) -> String {
    let target = shell_word(&format!("{}/{}", object.kind.to_lowercase(), object.name));
    let namespace =
        object.namespace.as_ref().map(|namespace| format!(" -n {}", shell_word(namespace))).unwrap_or_default();
    format!("`mustread {verb} {target}{namespace}`")
}

pub fn component(name: &str) -> ObjectRef {
    ObjectRef::global("Component", name)
}

/// The CRD that serves a kind, if it was gathered.
pub fn crd_of<'a>(case: &'a Case, group: &str, kind: &str) -> Option<Object<'a>> {
    let of_group = |crd: &Object| crd.name().split_once('.').is_some_and(|(_, rest)| rest == group);
    case.unparsed_objects(kind::CRD).into_iter().filter(of_group).find(|crd| crd.get("spec.names.kind").str() == kind)
}

/// The name of a kind's CRD. Errors give only the kind, so without the CRD its plural follows the usual convention.
pub fn crd_name(case: &Case, group: &str, kind: &str) -> String {
    let guess = || format!("{}.{group}", crate::wording::plural(&kind.to_lowercase()));
    crd_of(case, group, kind).map_or_else(guess, |crd| crd.name().to_owned())
}

/// `metrics.k8s.io/v1beta1` as its APIService is named: `v1beta1.metrics.k8s.io`.
pub fn api_service_name(group_version: &str) -> String {
    group_version.split_once('/').map_or(format!("{group_version}."), |(group, version)| format!("{version}.{group}"))
}
