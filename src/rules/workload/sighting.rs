//! One witness's word that a pod or a claim is in trouble. Statuses, Events and log lines all take this form.

use crate::case::{Case, Event, Object, Place, Signal};
use crate::layout::source;
use crate::time::Time;

#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    /// Empty if the trouble is the whole pod's.
    pub container: &'a str,
    pub node: &'a str,
    /// A source. What [`source::OBJECTS`] says holds at the gather.
    pub witness: &'a str,
    pub first: Time,
    pub last: Time,
    pub count: usize,
    pub reason: &'a str,
    pub message: &'a str,
    pub place: Place,
}

impl<'a> Sighting<'a> {
    fn of_event(event: Event<'a>) -> Option<Sighting<'a>> {
        let (fields, (first, last)) = (event.fields(), event.span()?);
        Some(Sighting {
            namespace: &fields.object_namespace,
            name: &fields.object_name,
            container: fields.field_path.split_once('{').map_or("", |(_, name)| name.trim_end_matches('}')),
            node: &fields.host,
            witness: source::EVENTS,
            first,
            last,
            count: fields.count as usize,
            reason: &fields.reason,
            message: event.text(),
            place: event.place,
        })
    }

    fn of_signal(signal: Signal<'a>) -> Sighting<'a> {
        let (namespace, name) = signal.pod().unwrap_or((signal.get("namespace"), signal.get("name")));
        Sighting {
            namespace,
            name,
            container: signal.get("container"),
            node: if signal.source() == source::CONTROLLER_MANAGER { "" } else { signal.writer_node() },
            witness: signal.source(),
            first: signal.at,
            last: signal.at,
            count: signal.count(),
            reason: signal.get("reason"),
            message: signal.get("error"),
            place: signal.place,
        }
    }

    pub fn is_state(&self) -> bool {
        self.witness == source::OBJECTS
    }
}

/// The Events with one of these reasons about objects of a kind.
pub fn in_events<'a>(case: &'a Case, kind: &str, reasons: &[&str]) -> impl Iterator<Item = Sighting<'a>> {
    let events = reasons.iter().flat_map(|reason| case.events_with(reason));
    events.filter(move |event| *event.object_kind == *kind).filter_map(Sighting::of_event)
}

pub fn in_logs<'a>(case: &'a Case, signature: &str) -> impl Iterator<Item = Sighting<'a>> + use<'a> {
    case.signals(signature).into_iter().map(Sighting::of_signal).filter(|sighting| !sighting.name.is_empty())
}

/// Whether an Event shows that the kubelet got past the step that these sightings are about.
pub fn got_further(case: &Case, pod: Object, sightings: &[Sighting], later_steps: &[&str]) -> bool {
    let last = sightings.iter().filter(|seen| !seen.is_state()).map(|seen| seen.last).max();
    let events = case.events_about(&pod.reference());
    events.iter().any(|event| later_steps.contains(&&*event.reason) && event.last >= last.or(pod.created()))
}
