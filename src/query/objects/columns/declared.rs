//! Columns that are a path each: a CRD's printer columns, or those of `declared.txt`.

use itertools::Itertools;

use super::Row;
use crate::case::{Case, Object, kind};
use crate::parse::document::Value;
use crate::query::objects::json;
use crate::query::objects::jsonpath::{Path, text_of};
use crate::time::Time;

pub struct Column {
    header: String,
    /// `date` shows as an age, `list` as all its values, and any other as its first value.
    sort: String,
    path: Option<Path>,
    is_wide: bool,
}

impl Column {
    fn new(header: &str, sort: &str, path: &str, is_wide: bool) -> Column {
        Column { header: header.to_uppercase(), sort: sort.to_owned(), path: Path::parse(path).ok(), is_wide }
    }
}

/// `resource` is named as its CRD would be.
pub fn columns(case: &Case, resource: &str) -> Vec<Column> {
    let lines = include_str!("declared.txt").lines().skip_while(|line| *line != resource).skip(1);
    let built_in = lines.map_while(|line| {
        let (header, sort, path) = line.strip_prefix("  ")?.split(" | ").next_tuple()?;
        Some(Column::new(header, sort, path, line.ends_with(" | wide")))
    });
    case.object(kind::CRD, "", resource).map_or_else(|| built_in.collect(), printer_columns)
}

fn printer_columns(crd: Object) -> Vec<Column> {
    let of_version = crd.get("spec.versions").find("storage", "true").key("additionalPrinterColumns");
    // `v1beta1` has them for all versions at once, and spells the path's key differently.
    let listed = if of_version.exists() { of_version } else { crd.get("spec.additionalPrinterColumns") };
    let column = |column: Value| {
        let path = column.key(if column.key("jsonPath").exists() { "jsonPath" } else { "JSONPath" });
        let is_wide = column.key("priority").int().is_some_and(|priority| priority > 0);
        Column::new(column.key("name").str(), column.key("type").str(), path.str(), is_wide)
    };
    listed.items().map(column).collect()
}

pub fn fill(case: &Case, columns: &[Column], row: &mut Row) {
    if columns.is_empty() {
        row.age();
        return;
    }
    let (object, wants_wide) = (json::of(case, row.object), row.wants_wide);
    for column in columns.iter().filter(|column| wants_wide || !column.is_wide) {
        let found = column.path.iter().flat_map(|path| path.find(&object));
        let mut texts = found.filter(|value| !value.is_null()).map(text_of);
        match column.sort.as_str() {
            "date" => row.since(&column.header, texts.filter_map(|text| Time::parse(&text)).max(), ""),
            "list" => row.cell(&column.header, texts.join(",")),
            _ => row.cell(&column.header, texts.next().unwrap_or_default()),
        };
    }
}
