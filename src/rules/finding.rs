//! What a rule says, and the steps of its story. It cites places; the report looks up their text.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::{Event, ObjectRef, Place, Signal};
use crate::layout::source;
use crate::time::{Span, Time};

/// The effect on the cluster's users.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

/// Whether the fault still held when the archive was gathered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Resolved,
    Unknown,
    Active,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Possible,
    Likely,
    Confirmed,
}

macro_rules! display_in_lower_case {
    ($($name:ident),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad(&format!("{self:?}").to_lowercase())
            }
        }
    )*};
}
display_in_lower_case!(Severity, Status, Confidence);

/// Starts as an active, confirmed warning. Rules set the fields that they know.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: String,
    /// Tells this episode or reason from others of the same rule and subject. It must not change from gather to gather.
    pub episode: String,
    pub severity: Severity,
    pub status: Status,
    pub confidence: Confidence,
    pub title: String,
    /// Two to five plain sentences: what happened, why, and what it affects.
    pub summary: String,
    /// The cause in a few words, without names or numbers, such as "pods held it". Batches group cases by it.
    pub cause: String,
    /// The figure that sums up this finding across many cases, and what it measures.
    pub measure: Option<(Span, &'static str)>,
    pub subject: ObjectRef,
    pub culprits: Vec<ObjectRef>,
    /// Every victim, not a sample.
    pub affected: Vec<ObjectRef>,
    /// T. Without one, the first step is.
    pub anchor: Option<Time>,
    pub steps: Vec<Step>,
    pub evidence: Vec<Place>,
    pub ruled_out: Vec<String>,
    /// Safest first. Commands stand in backticks, with archive text passed through `wording::shell_word`.
    pub next_steps: Vec<String>,
    /// Where the evidence stops.
    pub missing: Vec<String>,
    /// When the fault began, at the latest. Without it, the first step.
    pub began: Option<Time>,
    /// When a resolved fault ended. Without it, the last step.
    pub ended: Option<Time>,
    /// Further objects through which this can cause other findings, besides its subject, culprits and victims.
    pub touches: Vec<ObjectRef>,
    pub(super) suspects: Vec<Suspect>,
    /// Set by linking.
    pub id: String,
    pub caused_by: Vec<String>,
}

/// A finding of `rule` that involves `object` at the time `at` would be the cause.
#[derive(Clone, Debug)]
pub(super) struct Suspect {
    pub rule: Cow<'static, str>,
    pub object: ObjectRef,
    pub at: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: String,
    pub source: String,
    pub at: Time,
    /// The last of its repeats, or the end of a state.
    pub until: Option<Time>,
    pub count: usize,
    pub text: String,
    pub evidence: Vec<Place>,
}

impl Finding {
    /// No finding exists without evidence. `place` is left out of the report's list if a step cites it.
    pub fn new(rule: &str, subject: ObjectRef, title: impl Into<String>, place: Place) -> Finding {
        Finding {
            rule: rule.to_owned(),
            episode: String::new(),
            severity: Severity::Warning,
            status: Status::Active,
            confidence: Confidence::Confirmed,
            title: title.into(),
            summary: String::new(),
            cause: String::new(),
            measure: None,
            subject,
            culprits: Vec::new(),
            affected: Vec::new(),
            anchor: None,
            steps: Vec::new(),
            evidence: vec![place],
            ruled_out: Vec::new(),
            next_steps: Vec::new(),
            missing: Vec::new(),
            began: None,
            ended: None,
            touches: Vec::new(),
            suspects: Vec::new(),
            id: String::new(),
            caused_by: Vec::new(),
        }
    }

    /// Adds a sentence to the summary.
    pub fn say(&mut self, sentence: impl AsRef<str>) {
        if !self.summary.is_empty() {
            self.summary.push(' ');
        }
        self.summary.push_str(sentence.as_ref());
    }

    /// Names as its cause any finding of these rules that involves `object` and was under way when this one began.
    pub fn blame(&mut self, rules: &'static [&'static str], object: ObjectRef) {
        rules.iter().for_each(|rule| self.suspect((*rule).into(), object.clone(), None));
    }

    /// The same, for a cause that has to be under way at another time, such as the gather.
    pub fn blame_at(&mut self, rules: &'static [&'static str], object: ObjectRef, at: Time) {
        rules.iter().for_each(|rule| self.suspect((*rule).into(), object.clone(), Some(at)));
    }

    pub(super) fn suspect(&mut self, rule: Cow<'static, str>, object: ObjectRef, at: Option<Time>) {
        self.suspects.push(Suspect { rule, object, at });
    }

    /// The subject, culprits, victims and whatever else it touches.
    pub fn objects(&self) -> impl Iterator<Item = &ObjectRef> {
        std::iter::once(&self.subject).chain(&self.culprits).chain(&self.affected).chain(&self.touches)
    }

    pub fn start(&self) -> Option<Time> {
        self.began.or_else(|| self.steps.iter().map(|step| step.at).min())
    }

    /// None while it lasts.
    pub fn end(&self) -> Option<Time> {
        let last_step = || self.steps.iter().map(|step| step.until.unwrap_or(step.at)).max();
        self.ended.or_else(|| (self.status == Status::Resolved).then(last_step)?)
    }
}

impl Step {
    pub fn new(kind: &str, source: &str, at: Time, text: impl Into<String>, place: Place) -> Step {
        Step {
            kind: kind.to_owned(),
            source: source.to_owned(),
            at,
            until: None,
            count: 1,
            text: text.into(),
            evidence: vec![place],
        }
    }

    /// A time that an object states.
    pub fn of_object(kind: &str, at: Time, text: impl Into<String>, place: Place) -> Step {
        Step::new(kind, source::OBJECTS, at, text, place)
    }

    pub fn of_signal(kind: &str, signal: Signal, text: impl Into<String>) -> Step {
        Step::new(kind, signal.source(), signal.at, text, signal.place)
    }

    /// Repeats as one step, citing the first and the last. Renderers add the count, so the text need not have it.
    pub fn folded(kind: &str, signals: &[Signal], text: impl Into<String>) -> Option<Step> {
        let (first, last) = (*signals.first()?, *signals.last()?);
        let step =
            Step { count: signals.iter().map(|signal| signal.count()).sum(), ..Step::of_signal(kind, first, text) };
        Some(if signals.len() > 1 { step.until(last.at).citing(last.place) } else { step })
    }

    /// Events as one step, citing the one that happened last.
    pub fn of_events(kind: &str, events: &[Event], text: impl Into<String>) -> Option<Step> {
        let first = events.iter().filter_map(|event| event.span()).map(|(first, _)| first).min()?;
        let latest = events.iter().max_by_key(|event| event.last)?;
        let count = events.iter().map(|event| event.count as usize).sum();
        Some(Step {
            count,
            until: latest.last.filter(|last| *last > first),
            ..Step::new(kind, source::EVENTS, first, text, latest.place)
        })
    }

    pub fn until(self, until: Time) -> Step {
        Step { until: Some(until), ..self }
    }

    pub fn citing(mut self, place: Place) -> Step {
        if !self.evidence.contains(&place) {
            self.evidence.push(place);
        }
        self
    }
}
