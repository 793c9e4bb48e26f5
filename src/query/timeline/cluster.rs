//! What changed anywhere in the cluster. It reads no log text, only what the index keeps.

use foldhash::HashSet;

use super::entry::{Entry, Request, Tone};
use super::states;
use crate::case::{Kind, Place, kind};
use crate::parse::record;
use crate::query::View;
use crate::rules::Step;
use crate::signature::{AUDIT, ERROR_LINE};

const WATCHED: [Kind; 7] = [
    kind::CLUSTER_VERSION,
    kind::CLUSTER_OPERATOR,
    kind::MACHINE_CONFIG_POOL,
    kind::NODE,
    kind::API_SERVICE,
    kind::NAMESPACE,
    kind::POD,
];

pub fn changes(view: &View) -> Vec<Entry> {
    let case = view.case;
    let mut entries = Entry::of_signals(case, |signal| signal.is_timed() && view.includes(Some(signal.at)));
    entries.extend(new_errors(view, &entries.iter().flat_map(|entry| &entry.step.evidence).map(line_of).collect()));
    entries.extend(
        WATCHED.into_iter().flat_map(|kind| case.objects(kind)).flat_map(|object| states::history(object, false)),
    );
    // A series that merely ran through the period is no change. Of one that ended in it, only the end is.
    let events = case.events().filter(|event| view.includes(event.first) || view.includes(event.last));
    entries.extend(events.filter_map(|event| Entry::of_event(event, true)).map(|mut entry| {
        if !view.includes(Some(entry.step.at)) {
            (entry.step.at, entry.step.until, entry.step.count) = (entry.end(), None, 1);
        }
        entry
    }));
    for signal in case.signals(AUDIT).into_iter().filter(|signal| view.includes(Some(signal.at))) {
        let request = Request::of_signal(signal);
        // What people did stands out. Controllers' status reports show as conditions and Events.
        let is_by_person = !request.user.starts_with("system:") || request.user == "system:admin";
        if request.subresource != "status" || request.code >= 500 {
            entries.push(Entry::of_request(&request, is_by_person, signal.at, signal.place).times(signal.count()));
        }
    }
    entries
}

fn line_of(place: &Place) -> Place {
    Place { column: 0, ..*place }
}

/// The error lines that no signature `told`, less those that their writer was already repeating before the period.
fn new_errors(view: &View, told: &HashSet<Place>) -> Vec<Entry> {
    let errors = view.case.signals(ERROR_LINE);
    let (before, during) =
        errors.split_at(errors.partition_point(|error| view.window.since.is_some_and(|since| error.at < since)));
    let old: HashSet<_> = before.iter().map(|error| (error.source(), error.get("template"))).collect();
    let new = during.iter().filter(|error| {
        view.includes(Some(error.at))
            && !old.contains(&(error.source(), error.get("template")))
            && !told.contains(&line_of(&error.place))
    });
    let mut messages = std::collections::HashMap::new();
    new.map(|error| {
        // The template folds repeats, but the line itself has the names and paths.
        let format = view.case.member(error.place.file).origin.format;
        let message = || record::peel(view.case.line(error.place).as_bytes(), format).message();
        let text = messages.entry((error.source(), error.get("template"))).or_insert_with(message).clone();
        Entry::new(Step::of_signal("error-log", *error, text), Tone::Trouble, ()).times(error.count())
    })
    .collect()
}
