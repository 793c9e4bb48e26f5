//! What changed anywhere in the cluster. It tells the signals of the period, and searches no log text.

use foldhash::HashSet;

use super::entry::{Entry, Request, Tone};
use super::states;
use crate::case::{Excerpt, Kind, Place, kind};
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

pub fn changes(view: &View, every_line: bool) -> Vec<Entry> {
    let case = view.case;
    let excerpt = case.excerpt(view.window.since, view.window.until, every_line);
    let mut entries = Entry::of_signals(case, &excerpt, |signal| signal.is_timed());
    let told = entries.iter().flat_map(|entry| &entry.step.evidence).map(line_of).collect();
    entries.extend(new_errors(view, &excerpt, &told));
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
    for signal in excerpt.signals(AUDIT) {
        let request = Request::of_signal(signal);
        // What people did stands out. Controllers' status reports show as conditions and Events.
        let is_by_person = !request.user.starts_with("system:") || request.user == "system:admin";
        if request.subresource != "status" || request.code >= 500 {
            entries.push(Entry::of_request(&request, is_by_person, signal.at, signal.place).repeated_like(signal));
        }
    }
    entries
}

fn line_of(place: &Place) -> Place {
    Place { column: 0, ..*place }
}

/// The error lines that no signature `told`, less those that their writer was already repeating before the period.
fn new_errors(view: &View, excerpt: &Excerpt, told: &HashSet<Place>) -> Vec<Entry> {
    let (errors, during) = (view.case.signals(ERROR_LINE), excerpt.signals(ERROR_LINE));
    let before = errors.iter().take_while(|error| view.window.since.is_some_and(|since| error.at < since));
    let old: HashSet<_> = before.map(|error| (error.source(), error.get("template"))).collect();
    let new = during.iter().filter(|error| {
        !old.contains(&(error.source(), error.get("template"))) && !told.contains(&line_of(&error.place))
    });
    let mut messages = std::collections::HashMap::new();
    new.map(|error| {
        // The template folds repeats, but the line itself has the names and paths.
        let format = view.case.member(error.place.file).origin.format;
        let message = || record::peel(view.case.line(error.place).as_bytes(), format).message();
        let text = messages.entry((error.source(), error.get("template"))).or_insert_with(message).clone();
        Entry::new(Step::of_signal("error-log", *error, text), Tone::Trouble, ()).repeated_like(*error)
    })
    .collect()
}
