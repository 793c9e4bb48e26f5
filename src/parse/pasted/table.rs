//! A table that `get` prints, into an object for each row.

use serde_json::json;

use super::command::Command;
use super::kinds::{COMMON_COLUMNS, Form};
use super::outline::{self, Entry, Line};
use super::{events, values};
use crate::parse::document::Tree;

pub fn is_header(line: &str) -> bool {
    regex::regex!(r"^(?:NAMESPACE\s+)?(?:NAME|LAST SEEN)\s{2,}[A-Z][A-Z()/\s-]*$").is_match(line)
}

/// Rows whose header is not among `lines` are read by the columns that their kind has.
pub fn read(lines: &[Line], command: &Command) -> Vec<Tree> {
    let asked_for = Form::named(command.resource());
    let rows = match (lines.first(), asked_for) {
        (Some((_, first)), _) if is_header(first) => outline::rows(lines),
        (_, Some(form)) => lines.iter().filter_map(|line| bare_row(*line, form, command)).collect(),
        _ => lines.iter().filter_map(|line| events::bare_row(*line)).collect(),
    };
    if rows.first().is_some_and(|row| row.child("LAST SEEN").is_some()) {
        return events::listed(&rows, command);
    }
    // The columns of a kind that was asked for and is not known here may be like those of any other.
    let is_other_kind = !matches!(command.resource(), "" | "all") && !command.resource().contains(',');
    let form = asked_for.or_else(|| Form::of_table(rows.first().filter(|_| !is_other_kind)?));
    rows.iter().filter_map(|row| object(row, form, command)).collect()
}

fn bare_row<'a>((at, line): Line<'a>, form: &Form, command: &Command) -> Option<Entry<'a>> {
    let namespace = (command.is_for_all_namespaces() && form.is_namespaced).then_some(&"NAMESPACE");
    let wide: &[&str] = if form.kind == "Pod" { &["IP", "NODE"] } else { &[] };
    let columns: Vec<&str> = namespace.into_iter().chain(&["NAME"]).chain(form.header).copied().collect();
    let cells = outline::cells(line);
    let is_whole = form.header.last().is_some_and(|last| matches!(*last, "AGE" | "VERSION" | "SINCE"));
    let is_plain = matches!(command.option(&["-o", "--output"]), None | Some("wide"));
    (is_whole && is_plain && cells.len() >= columns.len()).then(|| {
        let cells =
            columns.iter().chain(wide).zip(cells).map(|(column, (start, it))| Entry::cell(at + start, column, it));
        Entry { at, children: cells.collect(), ..Entry::default() }
    })
}

fn object(row: &Entry, form: Option<&Form>, command: &Command) -> Option<Tree> {
    let name = row.of("NAME").trim_end_matches(" (default)");
    let (form, name) = match name.split_once('/') {
        Some((resource, name)) => (Form::named(resource)?, name),
        None => (form?, name),
    };
    // Not the dots that stand for omitted rows, nor a remark beneath the table.
    let is_row = regex::regex!(r"^[a-z0-9][\w.:-]*$").is_match(name) && row.children.len() > 1;
    let namespace =
        values::shown(row.of("NAMESPACE")).or(values::shown(&command.namespace)).filter(|_| form.is_namespaced);
    let identity =
        json!({"apiVersion": form.api_version, "kind": form.kind, "metadata": {"name": name, "namespace": namespace}});
    is_row.then(|| {
        row.tree(identity).with("", values::read(row, COMMON_COLUMNS)).with("", values::read(row, form.columns))
    })
}
