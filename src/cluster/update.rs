//! The cluster's install and its updates, from the ClusterVersion.

use crate::case::{Case, Condition, Object, Place, kind};
use crate::parse::document::Value;
use crate::time::Time;

#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub cluster_version: Object<'a>,
    pub target: &'a str,
    /// `Completed` or `Partial`.
    pub state: &'a str,
    pub started: Time,
    /// When the control plane was done, or the update was given up. Worker pools can take much longer.
    pub completed: Option<Time>,
    pub is_install: bool,
    /// The version before, if the update to that one never completed.
    pub abandoned: Option<&'a str>,
    entry: Value<'a>,
}

impl<'a> Update<'a> {
    /// Newest first. Pruning always keeps the install.
    pub fn history(case: &'a Case) -> Vec<Update<'a>> {
        case.unparsed_objects(kind::CLUSTER_VERSION).first().map(|version| Update::of(*version)).unwrap_or_default()
    }

    pub fn of(cluster_version: Object<'a>) -> Vec<Update<'a>> {
        let entries = cluster_version.get("status.history").items();
        let update = |(entry, before): (Value<'a>, Option<Value<'a>>)| {
            Some(Update {
                cluster_version,
                target: entry.key("version").str(),
                state: entry.key("state").str(),
                started: entry.key("startedTime").time()?,
                completed: entry.key("completionTime").time(),
                is_install: before.is_none(),
                abandoned: before.filter(|it| it.key("state").str() == "Partial").map(|it| it.key("version").str()),
                entry,
            })
        };
        entries.clone().zip(entries.skip(1).map(Some).chain([None])).filter_map(update).collect()
    }

    pub fn latest(case: &'a Case) -> Option<Update<'a>> {
        Update::history(case).first().copied()
    }

    pub fn under_way(case: &'a Case) -> Option<Update<'a>> {
        Update::latest(case).filter(|update| update.completed.is_none())
    }

    /// The cluster version operator's word, from 4.19, that an operator takes longer than it should.
    pub fn slowness(self) -> Option<Condition<'a>> {
        self.cluster_version.condition("Failing").filter(|failing| failing.reason == "SlowClusterOperator")
    }

    /// The line of one of its fields.
    pub fn cite(self, field: &str) -> Place {
        self.cluster_version.place_of(self.entry.key(field))
    }

    /// `Update to 4.15.2`.
    pub fn name(self) -> String {
        format!("{} {}", if self.is_install { "Install of" } else { "Update to" }, self.target)
    }
}
