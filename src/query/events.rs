//! `events`: Kubernetes Events, by the time at which each last happened.

use std::io::Write;

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::miss::suggestion;
use super::objects::resource;
use super::objects::select::nearest_namespace;
use super::{View, table};
use crate::case::{Event, kind};

pub struct Events {
    pub namespace: Option<String>,
    /// A kind as typed, and a name.
    pub about: Option<(String, String)>,
    /// `Normal` or `Warning`. Empty means both.
    pub types: Vec<&'static str>,
    pub reasons: Vec<String>,
    pub json: bool,
    pub no_headers: bool,
    pub cite: bool,
}

/// A series counts if any of it lies within the period.
pub fn is_within(view: &View, event: Event) -> bool {
    view.window.is_open() || event.span().is_some_and(|(first, last)| view.window.overlaps(Some(first), Some(last)))
}

/// The message, and how often it was repeated.
pub fn message(view: &View, event: Event) -> String {
    let since = |(first, last)| match view.date(first) == view.date(last) {
        true => view.format(first, "%T"),
        false => view.date_and_time(first),
    };
    match event.span().filter(|_| event.count > 1) {
        Some(span) => format!("{} (x{} since {})", event.message.trim(), event.count, since(span)),
        None => event.message.trim().to_owned(),
    }
}

impl Events {
    pub fn run(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let case = view.case;
        let (mut kind, mut namespace) = (None, self.namespace.as_deref());
        if let Some((typed, _)) = &self.about {
            // Events outlive their objects, and name kinds of which nothing else was gathered.
            let stated = || case.events().find(|event| event.object_kind.eq_ignore_ascii_case(typed));
            kind = Some(match resource::named(case, typed) {
                Ok(resources) => {
                    namespace = namespace.filter(|_| resources[0].is_namespaced);
                    resources[0].kind.clone()
                }
                Err(unknown) => stated().ok_or(unknown)?.object_kind.to_string(),
            });
        }
        let is_in_namespace = |event: &Event| namespace.is_none_or(|name| *event.header.namespace == *name);
        let of_kind = case.events().filter(is_in_namespace);
        let of_kind =
            of_kind.filter(|event| kind.as_ref().is_none_or(|kind| *event.object_kind == **kind)).collect_vec();
        let is_wanted = |event: &Event| {
            self.about.as_ref().is_none_or(|(_, name)| *event.object_name == **name)
                && (self.types.is_empty() || self.types.contains(&event.sort()))
                && (self.reasons.is_empty()
                    || self.reasons.iter().any(|reason| reason.eq_ignore_ascii_case(&event.reason)))
                && is_within(view, *event)
        };
        let events = of_kind.iter().copied().filter(is_wanted).collect_vec();
        if events.is_empty() {
            (view.note)(&self.why_none(view, namespace, &of_kind));
        } else if self.json {
            events.into_iter().try_for_each(|event| write_json(view, event, out))?;
        } else {
            out.write_all(self.table(view, &events).as_bytes())?;
        }
        Ok(())
    }

    fn table(&self, view: &View, events: &[Event]) -> String {
        let is_shown = [true, self.namespace.is_none(), true, true, true, self.cite, true];
        let shown = |cells: [&str; 7]| {
            cells.into_iter().zip(is_shown).filter(|(_, is_shown)| *is_shown).map(|(cell, _)| cell.to_owned()).collect()
        };
        let header = shown(["LAST SEEN", "NAMESPACE", "TYPE", "REASON", "OBJECT", "FILE", "MESSAGE"]);
        let rows = events.iter().map(|&event| {
            let last = event.last.map_or("-".to_owned(), |time| view.date_and_time(time));
            let object = format!("{}/{}", event.object_kind.to_lowercase(), event.object_name);
            let file = if self.cite { view.citation(event.place) } else { String::new() };
            shown([
                &last,
                &event.header.namespace,
                event.sort(),
                &event.reason,
                &object,
                &file,
                &crate::wording::shorten(&message(view, event), super::lines::LONGEST_LINE),
            ])
        });
        table::render((!self.no_headers).then_some(header).into_iter().chain(rows))
    }

    fn why_none(&self, view: &View, namespace: Option<&str>, of_kind: &[Event]) -> String {
        let case = view.case;
        let has_some = case.events().any(|event| namespace.is_none_or(|name| *event.header.namespace == *name));
        let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
        if !has_some && !case.was_listed(kind::EVENT, namespace.unwrap_or("default")) {
            let nearest = namespace.map(|namespace| nearest_namespace(case, namespace)).unwrap_or_default();
            return format!("Events{place} were not collected, so some may exist{nearest}");
        }
        let names = of_kind.iter().map(|event| &*event.fields().object_name).unique().collect_vec();
        let unknown = self.about.as_ref().filter(|(_, name)| !names.contains(&name.as_str()));
        let nearest = unknown.map(|(_, name)| suggestion(name, names)).unwrap_or_default();
        match has_some {
            true => format!("none of the collected Events{place} matches{}{nearest}", view.during()),
            false => format!("no Events exist{place}; they expire after a few hours"),
        }
    }
}

fn write_json(view: &View, event: Event, out: &mut dyn Write) -> Result<()> {
    let fields = json!({
        "first_at": view.dated(event.first),
        "count": event.count,
        "type": event.sort(),
        "reason": event.reason,
        "namespace": event.header.namespace,
        "name": event.header.name,
        "object": event.object(),
        "component": event.component,
        "host": event.host,
        "message": event.message,
    });
    view.write_json(out, event.last, event.place, fields)
}
