//! The wording that several families of rules share.

pub mod backend;
pub mod group;
pub mod last_words;
pub mod trouble;
pub mod victim;

use crate::case::{Case, ObjectRef};
use crate::time::Time;
use crate::wording::{after, given, shell_word};

/// How many names a sentence lists, and how many like steps a timeline has.
pub const TOLD: usize = 3;

/// A look-up command about an object, in backticks and safe to paste: `command("timeline", pod)`.
pub fn command(verb: &str, object: &ObjectRef) -> String {
    let target = shell_word(&format!("{}/{}", object.kind.to_lowercase(), object.name));
    let namespace =
        object.namespace.as_ref().map(|namespace| format!(" -n {}", shell_word(namespace))).unwrap_or_default();
    format!("`mustread {verb} {target}{namespace}`")
}

/// The arguments that print a container's log. A row of a table does not name its container.
pub fn logs_of(namespace: &str, pod: &str, container: &str) -> String {
    let container = given(container).map(shell_word).unwrap_or_default();
    format!("logs {} -n {}{}", shell_word(pod), shell_word(namespace), after(" -c ", container))
}

/// `Container app of pod web-1`, or without the container's name the pod.
pub fn container_of(container: &str, pod: &str) -> String {
    given(container).map_or(format!("Pod {pod}"), |container| format!("Container {container} of pod {pod}"))
}

/// The command that shows what else happened at a time.
pub fn timeline_around(time: Time) -> String {
    format!("`mustread timeline --around {}`", time.format("%FT%TZ"))
}

/// The command that fetches a unit's journal from a live node.
pub fn journal_command(node: &str, unit: &str) -> String {
    format!("`oc adm node-logs {} -u {unit}`", shell_word(node))
}

/// A time of day, with its date unless that is the gather's.
pub fn when(case: &Case, time: Time) -> String {
    if time.format("%F") == case.now().format("%F") { time.clock() } else { time.format("%H:%M:%S on %-d %B") }
}

/// The end of a period whose start was just told, so that a date is not repeated.
pub fn when_after(case: &Case, start: Time, end: Time) -> String {
    if start.format("%F") == end.format("%F") { end.clock() } else { when(case, end) }
}

/// `for 58m18s at the gather`. Loose files need not have been saved together, so there an age would be a guess.
pub fn lasting(case: &Case, since: Time) -> String {
    match case.clock.is_stated {
        true => format!("for {} at the gather", case.now() - since),
        false => format!("since {}", since.format("%Y-%m-%d %H:%M:%S")),
    }
}

/// The sentence that asks for a namespace which was not gathered.
pub fn ask_to_inspect(namespace: &str) -> String {
    format!("Ask for `oc adm inspect ns/{}`.", shell_word(namespace))
}
