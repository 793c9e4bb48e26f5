//! The columns of `oc get`. The API server computes them, so an archive does not hold them.

mod autoscaler;
mod cluster;
mod declared;
mod namespaced;
pub mod network;
mod pod;
mod workload;

use itertools::Itertools;

use super::resource::Resource;
use crate::case::{Case, Object};
use crate::parse::document::Value;
use crate::query::lines::LONGEST_LINE;
use crate::time::{Span, Time};
use crate::wording::shorten;

const NONE: &str = "<none>";

pub struct Columns<'a> {
    case: &'a Case,
    computed: Option<fn(&mut Row)>,
    declared: Vec<declared::Column>,
}

impl<'a> Columns<'a> {
    pub fn of(case: &'a Case, resource: &Resource) -> Columns<'a> {
        let name = resource.with_group(&resource.plural).replace(".extensions", ".apps");
        let computed = workload::columns(&name)
            .or(namespaced::columns(&name))
            .or(network::columns(&name))
            .or(cluster::columns(&name));
        let declared = if computed.is_some() { Vec::new() } else { declared::columns(case, &name) };
        Columns { case, computed, declared }
    }

    /// Headers and values, starting with the name.
    pub fn cells(&self, object: Object, name: String, wide: bool) -> Vec<(String, String)> {
        let cells = vec![("NAME".to_owned(), name)];
        let mut row = Row { object, now: self.case.now(), cells, wants_wide: wide, is_adding: true };
        match self.computed {
            Some(fill) => fill(&mut row),
            None => declared::fill(self.case, &self.declared, &mut row),
        }
        row.cells
    }
}

/// One object's cells, under construction.
struct Row<'a> {
    object: Object<'a>,
    now: Time,
    cells: Vec<(String, String)>,
    wants_wide: bool,
    is_adding: bool,
}

impl Row<'_> {
    fn cell(&mut self, header: &str, value: impl ToString) -> &mut Self {
        if self.is_adding {
            self.cells.push((header.to_owned(), shorten(&value.to_string(), LONGEST_LINE).into_owned()));
        }
        self
    }

    fn cell_or(&mut self, header: &str, value: impl AsRef<str>, if_empty: &str) -> &mut Self {
        self.cell(header, Some(value.as_ref()).filter(|value| !value.is_empty()).unwrap_or(if_empty))
    }

    fn text(&mut self, header: &str, path: &str) -> &mut Self {
        self.text_or(header, path, "")
    }

    fn text_or(&mut self, header: &str, path: &str, if_empty: &str) -> &mut Self {
        self.cell_or(header, self.object.get(path).str(), if_empty)
    }

    fn number(&mut self, header: &str, path: &str) -> &mut Self {
        self.text_or(header, path, "0")
    }

    fn since(&mut self, header: &str, time: Option<Time>, if_unset: &str) -> &mut Self {
        self.cell(header, time.map_or(if_unset.to_owned(), |time| age(self.now - time)))
    }

    fn age(&mut self) -> &mut Self {
        self.since("AGE", self.object.created(), "<unknown>")
    }

    /// The cells from here on show only with `-o wide`.
    fn wide(&mut self) -> &mut Self {
        self.is_adding = self.wants_wide;
        self
    }
}

/// The texts at a path within each item of a list, with commas between. An empty path means the item itself.
fn joined(list: Value, path: &str) -> String {
    list.items().map(|item| if path.is_empty() { item } else { item.get(path) }.str()).join(",")
}

/// `a,b,c + 2 more...`
fn first_few<T: std::fmt::Display>(items: impl Iterator<Item = T> + Clone, most: usize) -> String {
    let shown = items.clone().take(most).join(",");
    match items.count().saturating_sub(most) {
        0 => shown,
        more => format!("{shown} + {more} more..."),
    }
}

/// As `oc` rounds an age: two units while the first is small, then one.
pub fn age(span: Span) -> String {
    let seconds = span.0.max(0) / 1_000_000;
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    let both = |major: i64, major_unit: char, minor: i64, minor_unit: char| match minor {
        0 => format!("{major}{major_unit}"),
        _ => format!("{major}{major_unit}{minor}{minor_unit}"),
    };
    match minutes {
        ..2 => format!("{seconds}s"),
        2..10 => both(minutes, 'm', seconds % 60, 's'),
        10..180 => format!("{minutes}m"),
        180..480 => both(hours, 'h', minutes % 60, 'm'),
        _ if hours < 48 => format!("{hours}h"),
        _ if days < 8 => both(days, 'd', hours % 24, 'h'),
        _ if days < 2 * 365 => format!("{days}d"),
        _ if days < 8 * 365 => both(days / 365, 'y', days % 365, 'd'),
        _ => format!("{}y", days / 365),
    }
}
