//! How an object stands at the gather, by its own account. `why` tells this of each object on its way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ailment::{Degree, ailments};
use super::service::Service;
use super::{Pod, unwell, workload};
use crate::case::{Case, Object, ObjectRef, Place};
use crate::wording::{after, count, given, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Broken,
    Healthy,
    Unknown,
}

pub struct Health {
    pub state: State,
    /// Follows the object's name.
    pub text: String,
    pub place: Option<Place>,
}

impl Health {
    pub fn of(case: &Case, reference: &ObjectRef) -> Health {
        let Some(object) = case.resolve(reference) else {
            let (state, text) = match case.lacks(reference) {
                true => (State::Broken, "does not exist"),
                false => (State::Unknown, "was not collected"),
            };
            return Health { state, text: text.to_owned(), place: None };
        };
        let tally = tally(case, object);
        match (halted(object).or_else(|| ailing(object)), tally) {
            (Some((text, place)), _) => Health { state: State::Broken, text, place: Some(place) },
            (None, Some(tally)) => tally,
            (None, None) => well(object),
        }
    }
}

/// Somebody may have meant it, but the object does not do its job.
fn halted(object: Object) -> Option<(String, Place)> {
    let signs = [
        (object.deleted().is_some(), "is being deleted", "metadata.deletionTimestamp"),
        (object.get("spec.suspend").is_true(), "is suspended", "spec.suspend"),
        (object.get("spec.paused").is_true(), "is paused", "spec.paused"),
        (object.get("spec.parallelism").int() == Some(0), "has a parallelism of zero", "spec.parallelism"),
        (workload::is_scaled_to_zero(object), "is scaled to zero", "spec.replicas"),
    ];
    signs.into_iter().find(|(holds, ..)| *holds).map(|(_, text, path)| (text.to_owned(), object.cite(path)))
}

fn ailing(object: Object) -> Option<(String, Place)> {
    let phase = Some(object.phase()).filter(|phase| matches!(*phase, "Pending" | "Lost" | "Failed"));
    let worst = ailments(object).find(|(.., degree)| *degree != Degree::Busy).filter(|_| object.phase() != "Succeeded");
    let Some((condition, word, _)) = worst else {
        let otherwise = unwell::of(object).filter(|_| object.phase() != "Succeeded").map(|it| {
            let detail = given(it.message).unwrap_or(it.reason);
            (format!("reports {}{}", it.sign, after(": ", quoted(detail))), it.place)
        });
        return otherwise.or_else(|| Some((format!("is {}", phase?), object.cite("status.phase"))));
    };
    let waiting = object.containers().map(|container| container.waits_for());
    let detail = waiting.chain([condition.message, condition.reason]).find(|text| !text.is_empty());
    let since = condition.since.map(|at| format!(" since {}", at.format("%F %T"))).unwrap_or_default();
    let detail = detail.map(|text| format!(": {}", quoted(text))).unwrap_or_default();
    Some((format!("reports \"{}\"{since}{detail}", word.to_lowercase()), condition.place()))
}

/// For what stands or falls with its pods.
fn tally(case: &Case, object: Object) -> Option<Health> {
    let (ready, all, wanted) = match object.kind.name {
        "Service" => {
            let service = Service::new(case, object.reference());
            (service.ready_pods().count(), service.pods.as_ref()?.len(), 1)
        }
        _ => workload::readiness(object).map(|(ready, wanted)| (ready, wanted, wanted.max(1)))?,
    };
    let text = if all == 0 { "has no pods".to_owned() } else { format!("has {ready} of {} ready", count(all, "pod")) };
    Some(Health {
        state: if ready < wanted { State::Broken } else { State::Healthy },
        text,
        place: Some(object.place()),
    })
}

fn well(object: Object) -> Health {
    let stated = ["Ready", "Available", "Updated", "Complete"].into_iter().find_map(|name| object.when_true(name));
    let (text, place) = match (stated, object.phase()) {
        (Some(condition), _) => (format!("is {}", condition.name), condition.place()),
        (None, "") => ("exists, and reports nothing wrong".to_owned(), object.place()),
        (None, phase) => (format!("is {phase}"), object.cite("status.phase")),
    };
    Health { state: State::Healthy, text, place: Some(place) }
}
