//! Pods that a taint took from their node, and pods that find no node.

mod author;
mod bystanders;
mod clause;
mod eviction;
mod incident;
mod obstacle;
mod placement;
mod stuck;
mod taint;
pub mod taint_eviction;
pub mod unschedulable;
mod waiting;

/// A pod's namespace and name.
type PodName<'a> = (&'a str, &'a str);

/// What a pod's name shares with its replacements: all but the last part, which is random or an ordinal.
fn family<'a>((namespace, name): PodName<'a>) -> PodName<'a> {
    (namespace, name.rsplit_once('-').map_or(name, |(stem, _)| stem))
}
