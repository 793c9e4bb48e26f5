//! Kubernetes Events, each once, in order of time.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::{Case, ObjectRef, Place};
use crate::parse::object::EventFields;
use crate::time::Time;

/// An index and a row of its Events.
type Row = (u32, u32);

#[derive(Default)]
pub(super) struct Events {
    /// Those from terminal output, with what the index could not know of them.
    pasted: HashMap<Row, EventFields>,
    by_time: OnceLock<Vec<Row>>,
    by_reason: OnceLock<HashMap<Box<str>, Vec<Row>>>,
    by_object_name: OnceLock<HashMap<u64, Vec<Row>>>,
}

/// Dereferences to its [`EventFields`].
#[derive(Clone, Copy)]
pub struct Event<'a> {
    fields: &'a EventFields,
    /// The line of its message.
    pub place: Place,
}

impl std::ops::Deref for Event<'_> {
    type Target = EventFields;
    fn deref(&self) -> &EventFields {
        self.fields
    }
}

impl<'a> Event<'a> {
    /// The fields, borrowed from the case and not from this value.
    pub fn fields(self) -> &'a EventFields {
        self.fields
    }

    pub fn object(self) -> ObjectRef {
        ObjectRef::new(
            &self.object_kind,
            if &*self.object_kind == "Node" { "" } else { &self.object_namespace },
            &self.object_name,
        )
    }

    /// The message without the mark that folded Events start with.
    pub fn text(self) -> &'a str {
        self.fields.message.trim_start_matches("(combined from similar events): ")
    }

    /// Its `type`.
    pub fn sort(self) -> &'static str {
        if self.is_warning { "Warning" } else { "Normal" }
    }

    /// When it first and last happened.
    pub fn span(self) -> Option<(Time, Time)> {
        self.first.or(self.last).zip(self.last)
    }
}

fn hash(name: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes())
}

impl Case {
    /// All Events, by the time at which they last happened.
    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        self.event_rows().iter().map(|row| self.event_at(*row))
    }

    pub fn events_with(&self, reason: &str) -> Vec<Event<'_>> {
        let by_reason = self.events.by_reason.get_or_init(|| {
            let mut rows = HashMap::<&str, Vec<Row>>::default();
            self.event_rows()
                .iter()
                .for_each(|row| rows.entry(&self.event_at(*row).fields.reason).or_default().push(*row));
            rows.into_iter().map(|(reason, rows)| (reason.into(), rows)).collect()
        });
        by_reason.get(reason).into_iter().flatten().map(|row| self.event_at(*row)).collect()
    }

    pub fn events_about(&self, object: &ObjectRef) -> Vec<Event<'_>> {
        let by_name = self.events.by_object_name.get_or_init(|| {
            let mut rows = HashMap::<u64, Vec<Row>>::default();
            for row in self.event_rows() {
                let event = self.event_at(*row);
                rows.entry(hash(&event.object_name)).or_default().push(*row);
                rows.entry(hash(&event.object_name) ^ hash(&event.object_namespace).rotate_left(1))
                    .or_default()
                    .push(*row);
            }
            rows
        });
        // An Event about a cluster-scoped object may give any namespace.
        let key =
            hash(&object.name) ^ object.namespace.as_deref().map_or(0, |namespace| hash(namespace).rotate_left(1));
        let events = by_name.get(&key).into_iter().flatten().map(|row| self.event_at(*row));
        events.filter(|event| *event.object_kind == *object.kind && *event.object_name == *object.name).collect()
    }

    /// Gives pasted Events the times and the namespaces that only the rest of the case tells.
    pub(super) fn complete_pasted_events(&mut self) {
        let mut namespaces = HashMap::<&str, HashMap<&str, &str>>::default();
        let mut pasted = HashMap::default();
        for (number, index) in (0..).zip(&self.indexes) {
            for (row, event) in (0..).zip(index.events()) {
                let file = self.file_id(number as usize, event.header.member);
                if !self.member(file).origin.is_session || !event.header.uid.is_empty() {
                    continue;
                }
                let [first, last] = [event.first, event.last].map(|time| time.map(|time| time + self.delay_of(file)));
                let mut completed = EventFields { first, last, ..event.clone() };
                if event.header.namespace.is_empty() {
                    let of_kind = namespaces.entry(&event.object_kind).or_insert_with(|| {
                        let objects = self.kinds_named(&event.object_kind).flat_map(|kind| self.unparsed_objects(kind));
                        objects.map(|object| (object.name(), object.namespace())).collect()
                    });
                    completed.object_namespace = of_kind.get(&*event.object_name).copied().unwrap_or_default().into();
                    completed.header.namespace = completed.object_namespace.clone();
                }
                pasted.insert((number, row), completed);
            }
        }
        self.events = Events { pasted, ..Events::default() };
    }

    /// A pasted Event has a name of our making, so only its words show that the case has the Event itself.
    fn without_pasted_repeats(&self, mut rows: Vec<Row>) -> Vec<Row> {
        let pasted = &self.events.pasted;
        let words = |row: &Row| {
            let event = self.event_at(*row).fields;
            (&event.object_name, &event.reason, &event.message)
        };
        let real: HashSet<_> =
            rows.iter().filter(|row| !pasted.is_empty() && !pasted.contains_key(row)).map(words).collect();
        rows.retain(|row| !pasted.contains_key(row) || !real.contains(&words(row)));
        rows
    }

    fn event_at(&self, (index, row): Row) -> Event<'_> {
        let indexed = || &self.indexes[index as usize].events()[row as usize];
        let fields = self.events.pasted.get(&(index, row)).unwrap_or_else(indexed);
        let header = &fields.header;
        Event {
            fields,
            place: Place {
                file: self.file_id(index as usize, header.member),
                line: header.line,
                column: header.column,
            },
        }
    }

    fn event_rows(&self) -> &[Row] {
        self.events.by_time.get_or_init(|| {
            let mut newest = HashMap::<(&str, &str, &str), (u32, Option<Time>, Row)>::default();
            for (number, index) in (0..).zip(&self.indexes) {
                let current = (0..)
                    .zip(index.events())
                    .filter(|(_, event)| !self.is_outdated(number as usize, event.header.member));
                for (row, event) in current {
                    let event = self.events.pasted.get(&(number, row)).unwrap_or(event);
                    // Insights archives drop an Event's name.
                    let nameless = if event.header.name.is_empty() { &*event.message } else { "" };
                    let copy = (event.count, event.last, (number, row));
                    let known = newest.entry((&event.header.namespace, &event.header.name, nameless)).or_insert(copy);
                    if (copy.0, copy.1) > (known.0, known.1) {
                        *known = copy;
                    }
                }
            }
            let mut rows: Vec<_> = newest.into_values().map(|(_, last, row)| (last, row)).collect();
            rows.sort_unstable();
            self.without_pasted_repeats(rows.into_iter().map(|(_, row)| row).collect())
        })
    }
}
