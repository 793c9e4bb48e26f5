//! Changes, field for field as their JSON has them, and as text and Markdown.

use std::fmt::Write;

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::markdown::escape::{code, escape};
use super::{Citer, DocumentFormat, dated};
use crate::case::{Case, ObjectRef};
use crate::cluster::change::{self, Actor, Witness, field};
use crate::time::Time;
use crate::wording::{count, given, printable, times};

const FIELDS_SHOWN: usize = 4;

/// One change to one object, however many sources saw it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub at: Option<Time>,
    pub object: ObjectRef,
    /// `create`, `update`, `patch`, `delete`, `deletecollection` or `evict`.
    pub verb: String,
    /// The user, if an audit log says.
    pub by: Option<String>,
    /// The field manager or client.
    pub with: Option<String>,
    pub actor: Actor,
    pub fields: Vec<Field>,
    pub input: String,
    pub path: String,
    pub line: u32,
    /// A short `PATH:LINE` that `mustread show` takes.
    pub short: String,
    /// The user who impersonated `by`.
    pub through: Option<String>,
    /// Where the request came from.
    pub address: Option<String>,
    /// Which of `audit`, `managed-fields`, `timestamp`, `revision` and `event` tell of it.
    pub sources: Vec<String>,
    /// More than one where it stands for like changes up to `until`.
    pub count: usize,
    pub until: Option<Time>,
    /// The change in one sentence.
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Field {
    pub path: String,
    /// Null where nothing kept it, where it is secret, or where the field was not there.
    pub before: Option<String>,
    pub after: Option<String>,
    /// False where the writer is only known to own the field, which that write need not have changed.
    pub certain: bool,
}

impl Change {
    pub fn cited(case: &Case, citer: &Citer, change: &change::Change) -> Change {
        let (place, known) = (change.place(), |text: &str| given(text).map(str::to_owned));
        let field = |it: &change::Field| Field {
            path: it.path.clone(),
            before: it.before.clone(),
            after: it.after.clone(),
            certain: it.is_certain,
        };
        let source = |(witness, _): &(Witness, _)| heck::AsKebabCase(format!("{witness:?}")).to_string();
        Change {
            at: dated(case, change.at),
            object: change.object.clone(),
            verb: change.verb.to_owned(),
            by: known(&change.author.by),
            with: known(&change.author.with),
            actor: change.author.actor(),
            fields: change.fields.iter().map(field).collect(),
            input: case.index_of(place.file).input.clone(),
            path: case.member(place.file).path.clone(),
            line: place.line,
            short: format!("{}:{}", citer.short_name(place.file), place.line),
            through: known(&change.author.through),
            address: known(&change.author.address),
            sources: change.seen.iter().map(source).collect(),
            count: change.count,
            until: change.until.and_then(|until| dated(case, until)),
            text: change.told(),
        }
    }

    pub fn masked(self) -> Change {
        super::masked(self)
    }

    /// Who did what and when, without the fields.
    pub fn brief(&self) -> String {
        let headline = self.text.split(": ").next().unwrap_or_default();
        format!("{headline}{}", self.at.map(|at| format!(" at {}", at.clock())).unwrap_or_default())
    }

    fn author(&self) -> String {
        let parts = [("", &self.by), ("through ", &self.through), ("with ", &self.with), ("from ", &self.address)];
        parts.into_iter().filter_map(|(word, part)| Some(format!("{word}{}", part.as_ref()?))).join(" ")
    }

    fn field_lines(&self, most: usize) -> Vec<String> {
        let told =
            self.fields.iter().take(most).map(|it| field::told(&it.path, it.before.as_deref(), it.after.as_deref()));
        let more = self.fields.len().saturating_sub(most);
        told.chain((more > 0).then(|| format!("and {}", count(more, "more field")))).collect()
    }
}

/// The answer of `changes`.
#[derive(Serialize, Deserialize)]
pub struct ChangeList {
    /// Oldest first.
    pub changes: Vec<Change>,
    /// What the sources cannot know.
    pub notes: Vec<String>,
}

/// How a list is printed.
pub struct Layout<'a> {
    pub time: &'a dyn Fn(Time) -> String,
    pub is_cited: bool,
    pub has_every_field: bool,
}

impl ChangeList {
    pub fn render(&self, format: DocumentFormat, layout: &Layout) -> Result<String> {
        let mut text = String::new();
        let most = if layout.has_every_field { usize::MAX } else { FIELDS_SHOWN };
        if matches!(format, DocumentFormat::Markdown) && !self.changes.is_empty() {
            text += "| Time | Change | Who | Fields | Source |\n|---|---|---|---|---|\n";
        }
        for change in &self.changes {
            let time = change.at.map_or("-".to_owned(), layout.time);
            let until = change.until.map(|until| format!(" up to {}", (layout.time)(until))).unwrap_or_default();
            let repeats = if change.count > 1 { format!(", {}{until}", times(change.count)) } else { String::new() };
            let (verb, object, author) = (&change.verb, change.object.to_string(), change.author());
            match format {
                DocumentFormat::Json => writeln!(text, "{}", serde_json::to_string(change)?)?,
                DocumentFormat::Markdown => {
                    let cell = |text: &str| code(text).replace('|', "\\|");
                    let fields = change.field_lines(most).iter().map(|line| cell(line)).join("; ");
                    let (object, author, source) = (cell(&object), escape(&author), cell(&change.short));
                    writeln!(text, "| {time} | {verb} {object}{repeats} | {author} | {fields} | {source} |")?;
                }
                DocumentFormat::Text => {
                    let source = if layout.is_cited { &change.short } else { "" };
                    let line = format!("{time}  {verb:6}  {object}{repeats}  {author}  {source}");
                    writeln!(text, "{}", printable(line.trim_end()))?;
                    change.field_lines(most).iter().try_for_each(|line| writeln!(text, "    {}", printable(line)))?;
                }
            }
        }
        if !matches!(format, DocumentFormat::Json) {
            self.notes.iter().try_for_each(|note| write!(text, "\n{note}"))?;
            text += if self.notes.is_empty() { "" } else { "\n" };
        }
        Ok(text)
    }
}
