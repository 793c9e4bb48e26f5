//! Pods that a taint took from their node, and pods that find no node.

mod author;
mod bystanders;
mod clause;
mod eviction;
mod incident;
mod obstacle;
mod placement;
mod room;
mod stuck;
mod taint_eviction;
mod unschedulable;
mod waiting;
mod wishes;

pub(super) const FAMILY: super::Family = super::Family {
    rules: &[taint_eviction::RULE, unschedulable::RULE],
    nets: &[],
    toml: &[include_str!("signatures.toml")],
};

/// A pod's namespace and name.
type PodName<'a> = (&'a str, &'a str);

/// What a pod's name shares with its replacements: all but the last part, which is random or an ordinal.
fn family<'a>((namespace, name): PodName<'a>) -> PodName<'a> {
    (namespace, name.rsplit_once('-').map_or(name, |(stem, _)| stem))
}
