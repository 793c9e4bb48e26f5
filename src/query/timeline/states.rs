//! What objects and Events say of their own past.

use itertools::Itertools;

use super::entry::{Entry, Tone, hash};
use super::subject::Subject;
use crate::case::{Case, Condition, Event, Object, kind};
use crate::cluster::Pod;
use crate::cluster::container::Container;
use crate::cluster::update::Update;
use crate::rules::Step;
use crate::time::Time;

pub fn about(case: &Case, subject: &Subject, all: bool) -> Vec<Entry> {
    let name = &subject.reference.name;
    let is_itself = |event: Event| subject.is_itself(&event.object_kind, &event.object_namespace, &event.object_name);
    let is_on_node = |event: Event| {
        subject.is(kind::NODE)
            && (all || event.is_warning)
            && (*event.host == **name
                || subject.has_member(&event.object_kind, &event.object_namespace, &event.object_name))
    };
    let events = case.events().filter(|event| {
        subject.covers(&event.object_kind, &event.object_namespace, &event.object_name)
            || is_on_node(*event)
            || (event.message.contains(name) && subject.is_named_in(event.message.as_bytes(), &event.object_namespace))
    });
    let own = subject.object.into_iter().flat_map(|object| history(object, true));
    let members = subject.members.iter().flat_map(|member| history(*member, false));
    let told = own.chain(members).chain(conditions_naming(case, subject));
    told.chain(events.filter_map(|event| Entry::of_event(event, !is_itself(event)))).collect()
}

/// Operators and pools say in their conditions which node or workload they are waiting for.
fn conditions_naming(case: &Case, subject: &Subject) -> Vec<Entry> {
    let kinds = [kind::CLUSTER_VERSION, kind::CLUSTER_OPERATOR, kind::MACHINE_CONFIG_POOL];
    let mut entries = Vec::new();
    for object in kinds.into_iter().flat_map(|kind| case.objects(kind)) {
        let label = format!("{}/{}", object.kind.name.to_lowercase(), object.name());
        let is_other = !subject.is_itself(object.kind.name, "", object.name());
        for condition in object.conditions().filter(|own| is_other && subject.is_named_in(own.message.as_bytes(), "")) {
            let text = format!("{label} {}", changes(&[condition]));
            let step = condition.since.map(|since| Step::of_object("condition", since, text, condition.place()));
            entries.extend(step.map(|step| Entry::new(step, Tone::Known, &label)));
        }
    }
    entries
}

/// The times that an object states. Another's story leaves out a pod's conditions, which its containers tell better.
pub fn history(object: Object, is_subject: bool) -> Vec<Entry> {
    let label = format!("{}/{}", object.kind.name.to_lowercase(), object.name());
    let mut entries = Vec::new();
    let mut add = |kind: &str, at: Option<Time>, text: String, tone, place: &dyn Fn() -> _| {
        let Some(at) = at else { return };
        let step = Step::of_object(kind, at, format!("{label} {text}"), place());
        let entry = Entry::new(step, if is_subject { Tone::Known } else { tone }, (object.namespace(), &label, &text));
        // Ready and not ready must never share a row.
        let state = text.split(':').next().filter(|_| matches!(kind, "condition" | "update"));
        entries.push(Entry { family: hash((kind, object.kind.name, tone, state)), ..entry });
    };
    let cite = |path| move || object.cite(path);
    add("created", object.created(), "was created".into(), Tone::Routine, &cite("metadata.creationTimestamp"));
    let requested = object.delete_requested();
    add(
        "delete-requested",
        requested,
        "was marked for deletion".into(),
        Tone::Known,
        &cite("metadata.deletionTimestamp"),
    );

    let conditions = object
        .conditions()
        .filter(|condition| is_subject || object.kind != kind::POD || condition.name == "DisruptionTarget");
    for (since, changed) in &conditions.sorted_by_key(|condition| condition.since).chunk_by(|condition| condition.since)
    {
        let is_minor = |condition: &Condition| !["Ready", "Available", "Degraded"].contains(&condition.name);
        let changed = changed.sorted_by_key(is_minor).collect_vec();
        add("condition", since, changes(&changed), Tone::Known, &|| changed[0].place());
    }
    for Container { status, .. } in object.containers() {
        let container = status.key("name").str();
        for run in ["lastState.terminated", "state.terminated", "state.running"].map(|path| status.get(path)) {
            let (start, end, code) = (run.key("startedAt"), run.key("finishedAt"), run.key("exitCode").str());
            add("container-started", start.time(), format!("started container {container}"), Tone::Routine, &|| {
                object.place_of(start)
            });
            let text = format!("saw container {container} exit with {code} ({})", run.key("reason").str());
            let tone = if code == "0" { Tone::Routine } else { Tone::Known };
            add("container-exited", end.time(), text, tone, &|| object.place_of(end));
        }
    }
    for update in Update::of(object).into_iter().filter(|_| object.kind == kind::CLUSTER_VERSION) {
        let ended = format!("ended the move to {}: {}", update.target, update.state);
        add("update", Some(update.started), format!("began to move to {}", update.target), Tone::Known, &|| {
            update.cite("startedTime")
        });
        add("update", update.completed, ended, Tone::Known, &|| update.cite("completionTime"));
    }
    entries
}

/// `became Ready=False (KubeletNotReady): message`. A message that is shared is told once.
fn changes(conditions: &[Condition]) -> String {
    let states = conditions.iter().map(|condition| match condition.reason {
        "" => format!("{}={}", condition.name, condition.status),
        reason => format!("{}={} ({reason})", condition.name, condition.status),
    });
    let messages =
        conditions.iter().map(|condition| condition.message).filter(|message| !message.is_empty()).unique().join("; ");
    format!("became {}{}{messages}", states.format(", "), if messages.is_empty() { "" } else { ": " })
}
