//! Sightings of a pod or a claim in trouble, from statuses, Events and log lines.

use crate::rules::prelude::*;

pub type Trouble<'a> = Sighting<'a, Troubled<'a>>;

#[derive(Clone, Copy)]
pub struct Troubled<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    /// Empty if the trouble is the whole pod's.
    pub container: &'a str,
    pub node: &'a str,
}

/// An object's state as a witness, from `since` to the gather.
pub fn stated<'a>(
    case: &Case,
    object: Object<'a>,
    reason: &'a str,
    since: Option<Time>,
    shown_by: Value,
) -> Trouble<'a> {
    let seen = Sighting::standing(case, since.map(|since| since.min(case.now())), object.place_of(shown_by), "");
    let about =
        Troubled { namespace: object.namespace(), name: object.name(), container: "", node: object.node_name() };
    Sighting { reason, ..seen }.about(about)
}

/// The same for a container.
pub fn of_container<'a>(
    case: &Case,
    container: Container<'a>,
    reason: &'a str,
    since: Option<Time>,
    shown_by: Value,
) -> Trouble<'a> {
    let mut seen = stated(case, container.pod, reason, since, shown_by);
    (seen.container, seen.error) = (container.name(), container.status.get("state.waiting.message").str());
    seen
}

/// The containers that wait for one of these reasons.
pub fn waiting<'a>(case: &'a Case, reasons: &[&str]) -> Vec<Trouble<'a>> {
    let waiting = live_containers(case).filter(|container| reasons.contains(&container.waits_for()));
    waiting
        .map(|it| of_container(case, it, it.waits_for(), it.unready_since(), it.status.get("state.waiting.reason")))
        .collect()
}

/// The Events with one of these reasons about objects of a kind.
pub fn in_events<'a>(case: &'a Case, kind: &str, reasons: &[&str]) -> impl Iterator<Item = Trouble<'a>> {
    let events = reasons.iter().flat_map(|reason| case.events_with(reason));
    events.filter(move |event| *event.object_kind == *kind).filter_map(|event| {
        let fields = event.fields();
        let container = fields.field_path.split_once('{').map_or("", |(_, name)| name.trim_end_matches('}'));
        let (namespace, name, node) = (&*fields.object_namespace, &*fields.object_name, &*fields.host);
        Some(Sighting::of_event(event)?.about(Troubled { namespace, name, container, node }))
    })
}

pub fn in_logs<'a>(case: &'a Case, signature: &str) -> impl Iterator<Item = Trouble<'a>> + use<'a> {
    case.signals(signature).into_iter().filter_map(|signal| {
        let (namespace, name) = signal.pod().unwrap_or((signal.get("namespace"), signal.get("name")));
        let node = if signal.source() == source::CONTROLLER_MANAGER { "" } else { signal.writer_node() };
        let about = Troubled { namespace, name, container: signal.get("container"), node };
        (!name.is_empty()).then(|| Sighting::of_signal(signal).about(about))
    })
}

/// Whether an Event shows that the kubelet got past the step that these sightings are about.
pub fn got_further(case: &Case, pod: Object, sightings: &[Trouble], later_steps: &[&str]) -> bool {
    let last = sightings.iter().filter(|seen| !seen.is_state()).map(|seen| seen.until).max();
    let events = case.events_about(&pod.reference());
    events.iter().any(|event| later_steps.contains(&&*event.reason) && event.last >= last.or(pod.created()))
}
