//! `get`: objects as tables, names, YAML, JSON or through a template.

use std::io::Write;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use super::columns::Columns;
use super::jsonpath::{Path, Template, split_outside, text_of};
use super::resource::Resource;
use super::select::Selection;
use super::{json, sort, yaml};
use crate::case::{Case, Object};
use crate::cluster::selector;
use crate::query::{View, table};
use crate::wording::printable;

#[derive(Clone, Debug)]
pub enum Output {
    Table,
    Wide,
    Name,
    Json,
    Yaml,
    JsonPath(Template),
    Columns(Vec<(String, Path)>),
}

impl FromStr for Output {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Output> {
        let (format, argument) = text.split_once('=').unwrap_or((text, ""));
        let column = |column: &str| {
            let (header, path) = column.split_once(':').context("give each column as HEADER:.path")?;
            Ok((header.to_owned(), Path::parse(path)?))
        };
        Ok(match (format.to_lowercase().as_str(), argument.is_empty()) {
            ("text", true) => Output::Table,
            ("wide", true) => Output::Wide,
            ("name", true) => Output::Name,
            ("json", true) => Output::Json,
            ("yaml", true) => Output::Yaml,
            ("jsonpath", false) => Output::JsonPath(Template::parse(argument)?),
            ("custom-columns", false) => {
                Output::Columns(split_outside(argument, ',').into_iter().map(column).collect::<Result<_>>()?)
            }
            _ => bail!("give wide, name, json, yaml, jsonpath=TEMPLATE or custom-columns=HEADER:PATH,..."),
        })
    }
}

pub struct Get {
    pub selection: Selection,
    pub output: Output,
    pub sort_by: Option<Path>,
    pub no_headers: bool,
    pub show_labels: bool,
    pub label_columns: Vec<String>,
    pub show_managed_fields: bool,
    pub cite: bool,
}

impl Get {
    pub fn run(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let mut selected = self.selection.select(view)?;
        if let Some(path) = &self.sort_by {
            selected.groups.iter_mut().try_for_each(|(_, objects)| sort_by(view.case, path, objects))?;
        }
        let groups = &selected.groups;
        let objects = groups.iter().flat_map(|(_, objects)| objects).copied().collect_vec();
        let is_single = matches!(self.selection.targets.as_slice(), [only] if only.name.is_some());
        let whole = || {
            let values: Vec<Value> = objects.par_iter().map(|object| self.value(view.case, *object)).collect();
            match <[Value; 1]>::try_from(values) {
                Ok([only]) if is_single => only,
                Ok(one) => json::list(one.into()),
                Err(values) => json::list(values),
            }
        };
        let text = match &self.output {
            _ if is_single && objects.is_empty() => String::new(),
            Output::Json => json::indented(&whole())?,
            Output::Yaml => yaml::render(&whole()),
            Output::JsonPath(template) => template.render(&whole()).split('\n').map(printable).join("\n"),
            Output::Name => (groups.iter())
                .flat_map(|(resource, objects)| objects.iter().map(|object| kind_and_name(resource, *object)))
                .map(|name| format!("{}\n", printable(&name)))
                .collect(),
            Output::Columns(columns) => self.custom_table(view, columns, &objects),
            Output::Table | Output::Wide => {
                groups.iter().map(|(resource, objects)| self.table(view, resource, objects)).join("\n")
            }
        };
        out.write_all(text.as_bytes())?;
        selected.conclude(view)
    }

    fn value(&self, case: &Case, object: Object) -> Value {
        let mut value = json::of(case, object);
        let is_hidden = !self.show_managed_fields && matches!(self.output, Output::Json | Output::Yaml);
        if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut).filter(|_| is_hidden) {
            metadata.shift_remove("managedFields");
        }
        value
    }

    fn table(&self, view: &View, resource: &Resource, objects: &[Object]) -> String {
        let targets = &self.selection.targets;
        let has_several_kinds =
            targets.iter().any(|target| target.kind != targets[0].kind || target.kind.eq_ignore_ascii_case("all"));
        let is_named = targets.iter().all(|target| target.name.is_some()) && !self.selection.all_namespaces;
        let shows_namespace = resource.is_namespaced && self.selection.namespace.is_none() && !is_named;
        let columns = Columns::of(view.case, resource);
        let row = |object: &Object| {
            let name = if has_several_kinds { kind_and_name(resource, *object) } else { object.name().to_owned() };
            let mut cells = columns.cells(*object, name, matches!(self.output, Output::Wide));
            if shows_namespace {
                cells.insert(0, ("NAMESPACE".to_owned(), object.namespace().to_owned()));
            }
            for key in &self.label_columns {
                let header = key.rsplit('/').next().unwrap_or(key).to_uppercase();
                cells.push((header, object.label(key).str().to_owned()));
            }
            if self.show_labels {
                let labels = selector::pairs(object.get("metadata.labels"));
                cells.push(("LABELS".to_owned(), if labels.is_empty() { "<none>".to_owned() } else { labels }));
            }
            cells
        };
        self.render(view, objects, row)
    }

    fn custom_table(&self, view: &View, columns: &[(String, Path)], objects: &[Object]) -> String {
        self.render(view, objects, |object| {
            let value = json::of(view.case, *object);
            let cell = |path: &Path| match path.find(&value).as_slice() {
                [] => "<none>".to_owned(),
                found => found.iter().copied().map(text_of).join(","),
            };
            columns.iter().map(|(header, path)| (header.clone(), cell(path))).collect()
        })
    }

    fn render(&self, view: &View, objects: &[Object], row: impl Fn(&Object) -> Vec<(String, String)> + Sync) -> String {
        let cited = |object: &Object| {
            let citation = self.cite.then(|| ("FILE".to_owned(), view.citation(object.place())));
            row(object).into_iter().chain(citation)
        };
        let header =
            objects.first().filter(|_| !self.no_headers).map(|first| cited(first).map(|cell| cell.0).collect());
        let rows: Vec<Vec<String>> =
            objects.par_iter().map(|object| cited(object).map(|cell| cell.1).collect()).collect();
        table::render(header.into_iter().chain(rows))
    }
}

fn kind_and_name(resource: &Resource, object: Object) -> String {
    format!("{}/{}", resource.with_group(&resource.singular()), object.name())
}

fn sort_by(case: &Case, path: &Path, objects: &mut Vec<Object>) -> Result<()> {
    let key = |object: &Object| sort::Key::of(path.find(&json::of(case, *object)).first().copied());
    let keys: Vec<sort::Key> = objects.par_iter().map(key).collect();
    if keys.iter().all(|key| *key == sort::Key::Missing) {
        bail!("--sort-by: none of the objects has that field; `-o yaml` shows which they have");
    }
    let keyed = keys.into_iter().zip(objects.iter().copied());
    *objects = keyed.sorted_by(|a, b| a.0.compare(&b.0)).map(|(_, object)| object).collect();
    Ok(())
}
