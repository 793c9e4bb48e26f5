//! What people, GitOps and installers changed in objects. Creations and deletions are told by the other sources.

use foldhash::HashSet;

use super::entry::{Entry, Tone};
use super::subject::Subject;
use crate::cluster::change::Changes;
use crate::query::View;
use crate::report::mask_secrets;

/// Adds each edit whose fields are known, in place of the bare request.
pub fn add(view: &View, subject: Option<&Subject>, entries: &mut Vec<Entry>) {
    let changes = Changes::of_intent(view.case);
    let objects = match subject {
        Some(subject) => changes.objects(|kind, namespace, name| subject.covers(kind, namespace, name)),
        None => changes.overview(),
    };
    let mut edits = changes.of_all(&objects, |at| view.includes(Some(at)));
    // The cluster's updates have entries of their own.
    edits.retain(|change| change.is_edit() && !change.fields.is_empty() && change.object.kind != "ClusterVersion");
    let told: HashSet<_> = edits.iter().filter(|change| change.count == 1).map(|change| change.place()).collect();
    entries
        .retain(|entry| entry.step.kind != "request" || !entry.step.evidence.iter().any(|place| told.contains(place)));
    entries.extend(edits.iter().map(|change| {
        let mut step = change.step("change");
        step.text = mask_secrets(&step.text).into_owned();
        Entry::new(step, Tone::Known, (&change.object, change.at))
    }));
}
