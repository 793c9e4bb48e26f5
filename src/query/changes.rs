//! `changes`: what was changed, when, and by whom.

use std::borrow::Cow;

use anyhow::{Result, bail};
use itertools::Itertools;
use rayon::prelude::*;

use super::timeline::subject::Subject;
use super::{Miss, View};
use crate::case::kind;
use crate::cluster::change::{self, Witness};
use crate::layout::source;
use crate::report::changes::{Change, ChangeList};

pub struct Changes {
    /// A kind as typed, and a name. A namespace stands for all that it holds, and a workload for its pods too.
    pub object: Option<(String, String)>,
    pub namespace: Option<String>,
    /// Also status, leases and controllers' echoes.
    pub all: bool,
}

impl Changes {
    /// With secrets masked. `usual` gives the changes of intent in the whole case, which may be known already.
    pub fn answer<'a>(&self, view: &View, usual: impl FnOnce() -> &'a [change::Change]) -> Result<ChangeList> {
        let is_usual = self.object.is_none() && self.namespace.is_none() && !self.all && view.window.is_open();
        let found = if is_usual { Cow::Borrowed(usual()) } else { self.find(view)?.into() };
        let citer = view.citer();
        let changes = found.par_iter().map(|change| Change::cited(view.case, citer, change).masked()).collect();
        Ok(ChangeList { changes, notes: self.notes(view, &found) })
    }

    fn find(&self, view: &View) -> Result<Vec<change::Change>> {
        let (case, namespace) = (view.case, self.namespace.as_deref());
        let subject =
            self.object.as_ref().map(|(kind, name)| Subject::find(case, kind, name, namespace)).transpose()?;
        let changes = change::Changes::new(case, self.all);
        let objects = changes.objects(|kind, home, name| match (&subject, namespace) {
            (Some(subject), _) => subject.covers(kind, home, name),
            (None, Some(wanted)) => wanted == if kind == kind::NAMESPACE.name { name } else { home },
            (None, None) => true,
        });
        match (&subject, namespace) {
            (Some(subject), _) if objects.is_empty() => {
                bail!(Miss(format!(
                    "nothing that was collected tells of {}{}",
                    subject.reference,
                    subject.suggestion(case)
                )))
            }
            (None, Some(name)) if objects.is_empty() => bail!(Miss(format!("namespace {name} was not collected"))),
            _ => {}
        }
        Ok(changes.of_all(&objects, |at| view.includes(Some(at))))
    }

    fn notes(&self, view: &View, found: &[change::Change]) -> Vec<String> {
        let audited = view.case.covered(source::AUDIT).flat_map(|covered| [covered.from, covered.to]).minmax();
        let audit = match audited.into_option() {
            Some((from, to)) => {
                format!("The audit logs name users from {} to {}.", view.date_and_time(from), view.date_and_time(to))
            }
            None => {
                "No audit log was collected, so users and most deletions are not known. Ask for `oc adm must-gather \
                     -- /usr/bin/gather_audit_logs`."
                    .to_owned()
            }
        };
        let is_managed = |change: &change::Change| change.is_seen_by(Witness::ManagedFields);
        let managed = "managedFields keeps only each manager's last write, with all the fields that it owns and their present values.";
        let none = format!("No change was found{}.", view.during());
        let hidden = "--all adds status, leases and what controllers did in answer.";
        let notes = [
            found.is_empty().then_some(none),
            Some(audit),
            found.iter().any(is_managed).then(|| managed.to_owned()),
            (found.is_empty() && !self.all).then(|| hidden.to_owned()),
        ];
        notes.into_iter().flatten().collect()
    }
}
