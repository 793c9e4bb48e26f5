//! What a trigger finds in a case: signals, Events or objects, seen alike.

use std::borrow::Cow;

use super::Trigger;
use crate::case::{Case, Condition, Event, Object, ObjectRef, Place, Signal};
use crate::cluster::path;
use crate::layout::source;
use crate::signature::{AUDIT, FieldList};
use crate::time::Time;

pub struct Match<'a> {
    /// An object's state may have no time.
    pub first: Option<Time>,
    pub last: Option<Time>,
    pub count: usize,
    pub place: Place,
    pub source: &'a str,
    witness: Witness<'a>,
}

enum Witness<'a> {
    Line(Signal<'a>),
    /// With what the trigger's wordings read from its message.
    Event(Event<'a>, FieldList),
    State(Object<'a>, Option<Condition<'a>>),
}

impl Trigger {
    /// In order of time.
    pub fn matches<'a>(&self, case: &'a Case) -> Vec<Match<'a>> {
        let mut all: Vec<Match> = match (&self.object, &self.event, &self.signal) {
            (Some(kind), ..) => {
                objects_of(case, kind).into_iter().filter_map(|object| self.of_object(object)).collect()
            }
            (None, Some(reason), _) => {
                case.events_with(reason).into_iter().filter_map(|event| self.of_event(case, event)).collect()
            }
            (None, None, signature) => signature.iter().flat_map(|name| case.signals(name)).map(of_signal).collect(),
        };
        all.retain_mut(|found| self.passes(found, case.now()));
        all.sort_by_key(|found| found.first);
        all
    }

    fn of_event<'a>(&self, case: &Case, event: Event<'a>) -> Option<Match<'a>> {
        let fields =
            self.signal.as_ref().map_or(Some(FieldList::default()), |signature| case.read(signature, event.text()))?;
        let (first, last, count, place) = (event.first, event.last, event.count as usize, event.place);
        Some(Match { first, last, count, place, source: source::EVENTS, witness: Witness::Event(event, fields) })
    }

    fn of_object<'a>(&self, object: Object<'a>) -> Option<Match<'a>> {
        let condition = self.condition.as_ref().map_or(Some(None), |name| object.condition(name).map(Some))?;
        let asks_for_status = self.tests.iter().any(|test| test.get_ref().field == "status");
        if condition.is_some_and(|condition| !asks_for_status && !condition.is_true()) {
            return None;
        }
        let (since, place) =
            (condition.and_then(|condition| condition.since), condition.map_or(object.place(), Condition::place));
        let witness = Witness::State(object, condition);
        Some(Match { first: since, last: since, count: 1, place, source: source::OBJECTS, witness })
    }

    /// An object that passes is then cited at the value that the first test looked at.
    fn passes(&self, found: &mut Match, now: Time) -> bool {
        self.tests.iter().rev().map(|test| test.get_ref()).all(|test| match found.witness {
            Witness::State(object, condition) if test.field.contains(['.', '[']) => {
                let values = path::select(object.body(), &test.field);
                let telling = values.iter().find(|value| test.holds(Some(value.str()), now));
                telling
                    .filter(|_| condition.is_none())
                    .into_iter()
                    .for_each(|value| found.place = object.place_of(*value));
                telling.is_some() || (values.is_empty() && test.holds(None, now))
            }
            _ => test.holds(Some(&*found.field(&test.field)).filter(|value| !value.is_empty()), now),
        })
    }
}

fn objects_of<'a>(case: &'a Case, name: &str) -> Vec<Object<'a>> {
    let (name, group) = name.split_once('.').map_or((name, None), |(name, group)| (name, Some(group)));
    let is_meant = |kind: &crate::case::Kind| {
        kind.name.eq_ignore_ascii_case(name) && group.is_none_or(|group| kind.group == group)
    };
    let kinds: Vec<_> = case.kinds().filter(is_meant).collect();
    // A bare `Node` is the core one, although `config.openshift.io` has one too.
    let has_core = kinds.iter().any(|kind| kind.group.is_empty());
    kinds.into_iter().filter(|kind| !has_core || kind.group.is_empty()).flat_map(|kind| case.objects(kind)).collect()
}

fn of_signal(signal: Signal) -> Match {
    let (first, last, count, place) = (Some(signal.at), Some(signal.until()), signal.count(), signal.place);
    Match { first, last, count, place, source: signal.source(), witness: Witness::Line(signal) }
}

impl Match<'_> {
    pub fn is_state(&self) -> bool {
        matches!(self.witness, Witness::State(..))
    }

    /// Empty if there is none of that name.
    pub fn field(&self, name: &str) -> Cow<'_, str> {
        let text = match (&self.witness, name) {
            (Witness::Line(signal), _) if !signal.get(name).is_empty() => signal.get(name),
            (Witness::Event(_, fields), _) if !fields.get(name).is_empty() => fields.get(name),
            (_, "source") => self.source,
            (Witness::Line(signal), "node") => signal.writer_node(),
            (Witness::Event(event, _), "node") => &event.host,
            (Witness::State(object, _), "node") => object.get("spec.nodeName").str(),
            (_, "kind") => return self.object().kind.into(),
            (_, "name") => return self.object().name.into(),
            (_, "namespace") => return self.object().namespace.unwrap_or_default().into(),
            (_, "pod") if self.object().kind == "Pod" => return self.object().name.into(),
            (_, "pod") => "",
            (Witness::Event(event, _), "reason") => &event.reason,
            (Witness::Event(event, _), "message") => event.text(),
            (Witness::Event(event, _), "type") => event.sort(),
            (Witness::State(_, Some(condition)), _) if !name.contains(['.', '[']) => {
                condition.value.key(if name == "since" { "lastTransitionTime" } else { name }).str()
            }
            (Witness::State(object, _), _) => path::select(object.body(), name).first().map_or("", |value| value.str()),
            _ => "",
        };
        text.into()
    }

    /// What it is about: the object that a line names, or else whoever wrote the line.
    pub fn object(&self) -> ObjectRef {
        let signal = match &self.witness {
            Witness::Line(signal) => *signal,
            Witness::Event(event, _) => return event.object(),
            Witness::State(object, _) => return object.reference(),
        };
        let [kind, resource, namespace, name, node] =
            ["kind", "resource", "namespace", "name", "node"].map(|field| signal.get(field));
        match (signal.pod(), signal.writer()) {
            (Some((namespace, pod)), _) => ObjectRef::new("Pod", namespace, pod),
            _ if !kind.is_empty() && !name.is_empty() => ObjectRef::new(kind, namespace, name),
            _ if signal.source() == AUDIT && !name.is_empty() => ObjectRef::new(resource, namespace, name),
            _ if !node.is_empty() => ObjectRef::global("Node", node),
            _ if !namespace.is_empty() => ObjectRef::global("Namespace", namespace),
            _ if source::CONTROL_PLANE.contains(&signal.source()) => ObjectRef::global("Component", signal.source()),
            (None, Some((pod, _))) => pod,
            _ if !signal.writer_node().is_empty() => ObjectRef::global("Node", signal.writer_node()),
            _ => ObjectRef::global("Component", signal.source()),
        }
    }
}
