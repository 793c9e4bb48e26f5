//! The cluster's latest install or update, from the ClusterVersion.

use crate::case::{Case, Object, Place, kind};
use crate::time::Time;

#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub cluster_version: Object<'a>,
    pub target: &'a str,
    pub started: Time,
    /// When the control plane was done. Worker pools can take much longer.
    pub completed: Option<Time>,
    pub is_install: bool,
    /// The version before, if the update to that one never completed.
    pub abandoned: Option<&'a str>,
    pub place: Place,
}

impl<'a> Update<'a> {
    pub fn latest(case: &'a Case) -> Option<Update<'a>> {
        let cluster_version = *case.objects(kind::CLUSTER_VERSION).first()?;
        let mut history = cluster_version.get("status.history").items();
        let (entry, before) = (history.next()?, history.next());
        Some(Update {
            cluster_version,
            target: entry.key("version").str(),
            started: entry.key("startedTime").time()?,
            completed: entry.key("completionTime").time(),
            is_install: before.is_none(),
            abandoned: before.filter(|it| it.key("state").str() == "Partial").map(|it| it.key("version").str()),
            place: cluster_version.place_of(entry.key("startedTime")),
        })
    }

    pub fn under_way(case: &'a Case) -> Option<Update<'a>> {
        Update::latest(case).filter(|update| update.completed.is_none())
    }

    /// `Update to 4.15.2`.
    pub fn name(self) -> String {
        format!("{} {}", if self.is_install { "Install of" } else { "Update to" }, self.target)
    }
}
