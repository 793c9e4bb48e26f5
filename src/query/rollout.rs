//! `rollout history`: a workload's revisions, with who made each and what it changed.

use std::io::Write;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::objects::yaml;
use super::timeline::subject::Subject;
use super::{Miss, View, table};
use crate::cluster::change::revision::Revision;
use crate::cluster::change::{Changes, Witness, field};
use crate::report::mask_secrets;
use crate::wording::list;

const FIELDS_SHOWN: usize = 3;

pub struct History {
    /// A kind as typed, and a name.
    pub object: (String, String),
    pub namespace: Option<String>,
    /// Print this one's pod template.
    pub revision: Option<i64>,
}

impl History {
    pub fn run(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let (case, (kind, name)) = (view.case, &self.object);
        let subject = Subject::find(case, kind, name, self.namespace.as_deref())?;
        let workload = &subject.reference;
        let object =
            subject.object.ok_or_else(|| Miss(format!("{workload} was not collected{}", subject.suggestion(case))))?;
        let history = Revision::history(case, object)
            .context("only a Deployment, DeploymentConfig, StatefulSet or DaemonSet has revisions")?;
        if history.is_empty() {
            bail!(Miss(format!("the revisions of {workload} were not collected")));
        }
        if let Some(number) = self.revision {
            let kept = list(history.iter().map(|it| it.number.to_string()), 12);
            let revision = history.iter().find(|it| it.number == number);
            let revision =
                revision.ok_or_else(|| Miss(format!("{workload} has no revision {number}; it keeps {kept}")))?;
            return Ok(out.write_all(yaml::render(&field::json(revision.template)).as_bytes())?);
        }
        let changes = Changes::new(case, true).of(workload);
        let row = |revision: &Revision| {
            let change = changes.iter().find(|it| it.seen.contains(&(Witness::Revision, revision.holder.place())));
            let author = change.map(|it| it.author.name().unwrap_or_else(|| it.author.with.clone()));
            let fields = change.map(|it| mask_secrets(it.detail(FIELDS_SHOWN).trim_start_matches(": ")).into_owned());
            let cause = revision.holder.annotation("kubernetes.io/change-cause").str().to_owned();
            let since = revision.since.map(|at| view.date_and_time(at));
            let cells = [Some(revision.number.to_string()), Some(cause), since, author, fields].into_iter();
            cells.map(|cell| cell.filter(|it| !it.is_empty()).unwrap_or_else(|| "<none>".to_owned())).collect_vec()
        };
        let rows = history.iter().filter(|revision| view.includes(revision.since)).map(row);
        let header = table::row(&["REVISION", "CHANGE-CAUSE", "SINCE", "BY", "CHANGED"]);
        Ok(out.write_all(table::render([header].into_iter().chain(rows)).as_bytes())?)
    }
}
