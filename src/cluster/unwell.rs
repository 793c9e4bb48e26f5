//! Whether an object of any kind, a custom one too, says of itself that it is not well.

use itertools::Itertools;
use regex::regex;

use super::ailment::{Degree, ailments};
use super::path;
use crate::case::{Object, Place};
use crate::parse::document::Value;
use crate::time::Time;
use crate::wording::given;

/// Conditions that sum an object up. While one is true, the others that are false tell of optional parts.
const SUMMARIES: [&str; 3] = ["Ready", "Available", "Healthy"];
const GOOD_WHEN_TRUE: [&str; 16] = [
    "Ready",
    "Available",
    "Healthy",
    "AbleToScale",
    "Accepted",
    "Admitted",
    "Deployed",
    "Installed",
    "Programmed",
    "Provisioned",
    "Reconciled",
    "ResolvedRefs",
    "ScalingActive",
    "Succeeded",
    "Synced",
    "Valid",
];
/// A Route and the Gateway API's routes keep a list for each router.
const CONDITIONS: [&str; 3] = ["status.conditions[*]", "status.ingress.conditions[*]", "status.parents.conditions[*]"];
const PHASES: [&str; 4] = ["status.phase", "status.state", "status.status", "status.health.status"];
const ERRORS: [&str; 6] = [
    "status.attachError.message",
    "status.detachError.message",
    "status.error.message",
    "status.error",
    "status.errorMessage",
    "status.failureMessage",
];
const MESSAGES: [&str; 4] = ["status.message", "status.health.message", "status.failureReason", "status.reason"];

pub struct Unwell<'a> {
    /// `Ready=False`, `phase Failed` or `an error`.
    pub sign: String,
    pub reason: &'a str,
    /// The one most likely to hold the cause.
    pub message: &'a str,
    pub since: Option<Time>,
    pub place: Place,
}

pub fn of(object: Object<'_>) -> Option<Unwell<'_>> {
    by_conditions(object).or_else(|| by_fields(object))
}

fn is_bad(condition: Value, is_summed_up_well: bool) -> bool {
    let [name, status, reason] = ["type", "status", "reason"].map(|key| condition.key(key).str());
    let is_meant =
        regex!("(?i)paused|suspend|disabled|stopped|halted|hibernat|scaledtozero|notraffic|vminotexists|cancel");
    let is_fault = regex!("(?:Failed|Failure|Failing|Errors?|Errored|Degraded|Stalled|Unhealthy|Invalid)$");
    match status {
        _ if is_meant.is_match(reason) || condition.key("severity").str() == "Info" => false,
        "True" => is_fault.is_match(name) && !regex!("^Not?[A-Z]").is_match(name),
        "False" if name == "Progressing" => reason == "ProgressDeadlineExceeded",
        "False" => GOOD_WHEN_TRUE.contains(&name) && (!is_summed_up_well || name == "Synced"),
        _ => false,
    }
}

fn by_conditions(object: Object<'_>) -> Option<Unwell<'_>> {
    let summary = SUMMARIES.into_iter().find_map(|name| object.when_true(name));
    let since = |condition: &Value| condition.key("lastTransitionTime").time();
    // Some kinds keep a history, in which the last of a type is current and a failure stays after the recovery.
    let lists = CONDITIONS.into_iter().flat_map(|path| path::select(object.body(), path));
    let current = lists.rev().unique_by(|condition| condition.key("type").str()).collect_vec();
    let is_past = |condition: &Value| {
        !condition.key("type").str().ends_with("Degraded") && summary.is_some_and(|it| it.since > since(condition))
    };
    let known = ailments(object).filter(|(it, _, degree)| *degree != Degree::Busy && it.status == "Unknown");
    let bad = current.iter().copied().filter(|it| is_bad(*it, summary.is_some()) && !is_past(it));
    let bad = bad.chain(known.map(|(condition, ..)| condition.value)).collect_vec();
    let first = *bad.iter().min_by_key(|it| !SUMMARIES.contains(&it.key("type").str()))?;
    // A summary often only points to the part that fails.
    let is_failing_part = |it: &&Value| it.key("status").str() == "False" && it.key("type").str().ends_with("Ready");
    let parts = current.iter().filter(is_failing_part).filter(|_| summary.is_none());
    let telling = *parts.chain(&bad).max_by_key(|it| it.key("message").str().len())?;
    let shown = ["message", "reason", "status"].into_iter().map(|key| telling.key(key)).find(|it| it.exists())?;
    Some(Unwell {
        sign: format!("{}={}", first.key("type").str(), first.key("status").str()),
        reason: given(telling.key("reason").str()).unwrap_or(first.key("reason").str()),
        message: telling.key("message").str(),
        since: since(&first),
        place: object.place_of(shown),
    })
}

fn by_fields(object: Object<'_>) -> Option<Unwell<'_>> {
    let stated = |paths: &[&str]| paths.iter().map(|path| object.get(path)).find(|value| !value.str().is_empty());
    let is_bad = regex!("(?i)^(?:(?:partially)?failed|failure|error(?:ed)?|degraded|unhealthy|invalid|lost)$");
    let phase = PHASES.into_iter().map(|path| object.get(path)).find(|phase| is_bad.is_match(phase.str()));
    let error = stated(&ERRORS).filter(|error| error.str() != "false");
    let message = error.or_else(|| stated(&MESSAGES));
    let place = object.place_of(phase.and(message).or(phase).or(error)?);
    let sign = phase.map_or("an error".to_owned(), |phase| format!("the state {}", phase.str()));
    Some(Unwell { sign, reason: "", message: message.map_or("", Value::str), since: None, place })
}
