//! Signs of a fault over time, whatever tells of them. Nothing here knows a kind of object.

mod episode;
mod sighting;
mod status;
mod step;

use std::collections::BTreeMap;

pub use episode::{Episode, episode_name, episodes, few_episodes, latest_run};
pub use sighting::Sighting;
pub use status::{Status, Watch};
pub use step::Step;

pub use crate::signature::Failure;

/// Groups items by a key, keeping their order. The map is sorted, so findings come out the same on every run.
pub fn group_by<K: Ord, T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> BTreeMap<K, Vec<T>> {
    let mut groups = BTreeMap::<K, Vec<T>>::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}
