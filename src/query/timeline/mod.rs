//! `timeline`: all that the case says about one object, or about one period, as one story.

mod cluster;
mod edits;
mod entry;
mod fold;
mod logs;
mod mention;
mod states;
pub mod subject;
mod text;

use std::io::Write;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use regex::Regex;

use super::moment::Moment;
use super::{Miss, View};
use crate::report::{self, Format};
use crate::time::Time;
use entry::Entry;
use subject::Subject;
pub use text::Page;

/// What T is.
#[derive(Clone, Debug)]
pub enum Anchor {
    First,
    Last,
    At(Moment),
    /// The first entry whose text matches.
    Matching(Regex),
}

impl FromStr for Anchor {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Anchor> {
        Ok(match (text, text.parse()) {
            ("first", _) => Anchor::First,
            ("last", _) => Anchor::Last,
            (_, Ok(moment)) => Anchor::At(moment),
            _ => Anchor::Matching(
                Regex::new(&format!("(?i){text}")).ok().context("give a time, first, last or a regular expression")?,
            ),
        })
    }
}

pub struct Timeline {
    /// A kind as typed, and a name. Without them, the whole cluster.
    pub object: Option<(String, String)>,
    pub namespace: Option<String>,
    pub anchor: Anchor,
    /// Fold nothing, and keep the audit log's reads.
    pub all: bool,
    pub format: Format,
    pub page: Page,
}

/// Whether any log, Event or object tells of a subject, and where it last does.
pub fn last_mention(view: &View, subject: &Subject) -> Result<Option<crate::evidence::Step>> {
    let entries = logs::about(view, subject, false)?.into_iter().chain(states::about(view.case, subject, false));
    Ok(entries.map(|entry| entry.step).max_by_key(|step| step.at))
}

impl Timeline {
    pub fn run(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let of_namespace = || Some(("namespace".to_owned(), self.namespace.clone()?));
        let object = self.object.clone().or_else(of_namespace);
        let subject = object.map(|(kind, name)| Subject::find(view.case, &kind, &name, self.namespace.as_deref()));
        let subject = subject.transpose()?;
        let told = || match &subject {
            Some(subject) => {
                let (logged, stated) = rayon::join(
                    || logs::about(view, subject, self.all),
                    || states::about(view.case, subject, self.all),
                );
                logged.map(|logged| logged.into_iter().chain(stated).collect())
            }
            None => Ok(cluster::changes(view, self.all)),
        };
        let (edited, told) = rayon::join(|| edits::about(view, subject.as_ref()), told);
        let mut entries = told?;
        edits::add(&edited, &mut entries);
        entries.retain(|entry| view.window.overlaps(Some(entry.step.at), Some(entry.end())));
        let entries = entry::in_order(entries);
        let name = subject.as_ref().map_or("the cluster".to_owned(), |subject| subject.reference.to_string());
        if entries.is_empty() {
            let nearest = subject.map(|subject| subject.suggestion(view.case)).unwrap_or_default();
            bail!(Miss(format!("nothing that was collected tells of {name}{}{nearest}", view.during())));
        }
        let (anchor, silences) = (self.anchor(view, &entries)?, fold::silences(&entries));
        let rows = if self.all { entries } else { fold::fold(entries, &silences) };
        let title = format!("Timeline of {name}{}", view.during());
        let rendered = match self.format {
            Format::Text => self.page.render(view, &title, anchor, &rows, &silences, self.all),
            format => {
                let steps = rows.into_iter().map(Entry::into_step).collect();
                let page = (title, report::timeline(view.case, view.citer(), Some(anchor), steps));
                let (title, timeline) = if format == Format::Html { (view.redact_page)(page)? } else { page };
                report::render_timeline(format, &title, &timeline)?
            }
        };
        view.case.check()?;
        Ok(out.write_all(rendered.as_bytes())?)
    }

    fn anchor(&self, view: &View, entries: &[Entry]) -> Result<Time> {
        let entry = match &self.anchor {
            Anchor::At(moment) => return moment.resolve(view.case.now(), &view.zone),
            Anchor::First => entries.first(),
            Anchor::Last => entries.last(),
            Anchor::Matching(regex) => {
                let is_written =
                    |entry: &&Entry| entry.step.evidence.iter().any(|at| regex.is_match(&view.case.line(*at)));
                entries
                    .iter()
                    .find(|entry| regex.is_match(&entry.step.text))
                    .or_else(|| entries.iter().find(is_written))
            }
        };
        entry
            .map(|entry| entry.step.at)
            .context("--anchor: no step matches it; give a time, first, last or other words")
    }
}
