//! What people, GitOps and installers changed in objects. Creations and deletions are told by the other sources.

use foldhash::HashSet;

use super::entry::{Entry, Tone};
use super::subject::Subject;
use crate::cluster::change::{Change, Changes};
use crate::query::View;
use crate::report::mask_secrets;

/// The edits whose fields are known.
pub fn about(view: &View, subject: Option<&Subject>) -> Vec<Change> {
    let changes = Changes::of_intent(view.case);
    let objects = changes.objects(|kind, namespace, name| subject.is_none_or(|it| it.covers(kind, namespace, name)));
    let mut edits = changes.of_all(&objects, |at| view.includes(Some(at)));
    // The cluster's updates have entries of their own.
    edits.retain(|change| change.is_edit() && !change.fields.is_empty() && change.object.kind != "ClusterVersion");
    edits
}

/// Adds each in place of its bare request.
pub fn add(edits: &[Change], entries: &mut Vec<Entry>) {
    let told: HashSet<_> = edits.iter().filter(|change| change.count == 1).map(|change| change.place()).collect();
    entries
        .retain(|entry| entry.step.kind != "request" || !entry.step.evidence.iter().any(|place| told.contains(place)));
    entries.extend(edits.iter().map(|change| {
        let mut step = change.step("change");
        step.text = mask_secrets(&step.text).into_owned();
        Entry::new(step, Tone::Known, (&change.object, change.at))
    }));
}
