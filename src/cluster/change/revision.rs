//! A workload's earlier pod templates, from its ReplicaSets, ControllerRevisions or ReplicationControllers.

use itertools::Itertools;

use super::field::{self, Field};
use super::{Change, Witness};
use crate::case::{Case, Kind, Object};
use crate::cluster::pod::is_platform;
use crate::parse::document::Value;
use crate::time::Time;

#[derive(Clone, Copy)]
pub struct Revision<'a> {
    pub number: i64,
    /// What keeps it.
    pub holder: Object<'a>,
    pub template: Value<'a>,
    /// When it became current. None for a rollback that nothing dates.
    pub since: Option<Time>,
}

impl<'a> Revision<'a> {
    /// Oldest first. None for a kind that keeps no history.
    pub fn history(case: &'a Case, workload: Object<'a>) -> Option<Vec<Revision<'a>>> {
        let (holders, number, template): (_, fn(Object<'a>) -> Value<'a>, _) = match workload.kind.name {
            "Deployment" => (
                Kind::new("apps", "ReplicaSet"),
                |it| it.annotation("deployment.kubernetes.io/revision"),
                "spec.template",
            ),
            "DeploymentConfig" => (
                Kind::new("", "ReplicationController"),
                |it| it.annotation("openshift.io/deployment-config.latest-version"),
                "spec.template",
            ),
            "StatefulSet" | "DaemonSet" => {
                (Kind::new("apps", "ControllerRevision"), |it| it.get("revision"), "data.spec.template")
            }
            _ => return None,
        };
        let owner = Some(workload.reference());
        let own = case.objects_in(holders, workload.namespace()).into_iter();
        let own = own.filter(|holder| holder.name().starts_with(workload.name()) && holder.owner() == owner);
        let revision = |holder: Object<'a>| {
            Some(Revision {
                number: number(holder).int()?,
                holder,
                template: holder.get(template),
                since: holder.created(),
            })
        };
        let mut history = own.filter_map(revision).sorted_by_key(|revision| revision.number).collect_vec();
        // A rollback gives an old holder a new number.
        let mut latest = None;
        for revision in &mut history {
            if revision.since < latest {
                revision.since = revived(case, workload, revision.holder, latest);
            }
            latest = latest.max(revision.since);
        }
        Some(history)
    }

    pub fn differences_from(self, earlier: Revision) -> Vec<Field> {
        field::differences("spec.template", &field::json(earlier.template), &field::json(self.template))
    }
}

/// When an old holder was taken up again: at its first scaling after the revision before, or else at its last write.
fn revived(case: &Case, workload: Object, holder: Object, after: Option<Time>) -> Option<Time> {
    let events = case.events_about(&workload.reference()).into_iter();
    let scaled = events.filter(|event| event.text().starts_with("Scaled up") && event.text().contains(holder.name()));
    let scaled = scaled.flat_map(|event| [event.first, event.last]).filter(|at| *at > after).min().flatten();
    let writes = holder.get("metadata.managedFields").items().filter(|entry| !entry.key("subresource").exists());
    scaled.or_else(|| writes.map(|entry| entry.key("time").time()).filter(|at| *at > after).min().flatten())
}

/// None unless the history was gathered.
pub(super) fn changes(case: &Case, workload: Object) -> Option<Vec<Change>> {
    let history = Revision::history(case, workload).filter(|history| !history.is_empty())?;
    let change = |(earlier, revision): (Revision, Revision)| {
        let place = revision.holder.place();
        let change = Change::new(revision.since?, workload.reference(), "update", Witness::Revision, place);
        let fields = revision.differences_from(earlier);
        (!fields.is_empty()).then(|| Change { fields, is_intent: !is_platform(workload.namespace()), ..change })
    };
    Some(history.into_iter().tuple_windows().filter_map(change).collect())
}
