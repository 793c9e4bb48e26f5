//! The conditions that say of each kind that it is not well.

use crate::case::{Condition, Object};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Degree {
    Busy,
    Impaired,
    Down,
}

/// A condition, the status that is not well, the word for that, and how bad it is.
pub type Ailment = (&'static str, &'static str, &'static str, Degree);

/// The worst first.
pub fn ailments_of(kind: &str) -> &'static [Ailment] {
    use Degree::{Busy, Down, Impaired};
    match kind {
        "ClusterOperator" | "ClusterVersion" => &[
            ("Available", "False", "Unavailable", Down),
            ("Degraded", "True", "Degraded", Impaired),
            ("Failing", "True", "Failing", Impaired),
            ("Progressing", "True", "Progressing", Busy),
        ],
        "Node" => &[
            ("Ready", "False", "Not ready", Down),
            ("Ready", "Unknown", "Not ready", Down),
            ("NetworkUnavailable", "True", "No network", Down),
            ("MemoryPressure", "True", "Memory pressure", Impaired),
            ("DiskPressure", "True", "Disk pressure", Impaired),
            ("PIDPressure", "True", "PID pressure", Impaired),
        ],
        "MachineConfigPool" => &[("Degraded", "True", "Degraded", Impaired), ("Updating", "True", "Updating", Busy)],
        _ => &[
            ("Failed", "True", "Failed", Down),
            ("PodScheduled", "False", "Not scheduled", Down),
            ("Ready", "False", "Not ready", Down),
            ("Ready", "Unknown", "Not ready", Down),
            ("ReplicaFailure", "True", "Short of pods", Impaired),
            ("Available", "False", "Unavailable", Down),
            ("Degraded", "True", "Degraded", Impaired),
            ("Stalled", "True", "Stalled", Impaired),
        ],
    }
}

/// The ailments that an object has, the worst first.
pub fn ailments(object: Object<'_>) -> impl Iterator<Item = (Condition<'_>, &'static str, Degree)> {
    ailments_of(object.kind.name).iter().filter_map(move |&(name, status, word, degree)| {
        Some((object.condition(name).filter(|condition| condition.status == status)?, word, degree))
    })
}
