//! What a rule says. It cites places; the report looks up their text.

use super::reason::Reason;
use crate::case::{Case, ObjectRef, Place};
use crate::cluster::change::Change;
use crate::cluster::graph::Dependency;
use crate::cluster::maintenance::{Maintenance, Work};
use crate::cluster::{Link, Need};
use crate::evidence::{Status, Step};
use crate::time::{Span, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A cause is often noticed a little after its first effect: conditions are polled, and logs are written after retries.
const NOTICED_WITHIN: Span = Span::seconds(60);
/// An effect can surface after its cause is over: a lease runs out, a probe gives up.
const SURFACES_WITHIN: Span = Span::seconds(150);

/// The effect on the cluster's users.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    #[default]
    Warning,
    Critical,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Possible,
    Likely,
    #[default]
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
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Finding {
    pub rule: String,
    /// Tells this episode or reason from others of the same rule and subject. It must not change from gather to gather.
    pub episode: String,
    pub severity: Severity,
    pub status: Status,
    pub confidence: Confidence,
    pub title: String,
    /// For the verdict, if the title does not stand alone: it names the object, the cause and the effect.
    pub headline: Option<String>,
    /// Two to five plain sentences: what happened, why, and what it affects.
    pub summary: String,
    /// Set with [`Finding::because`].
    pub reason: Reason,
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
    /// Further objects that it concerns, besides its subject, culprits and victims. `-n` goes by them too.
    pub touches: Vec<ObjectRef>,
    /// Where `why` ends. Without it, at the first culprit or else the subject.
    pub root: Option<ObjectRef>,
    pub broken: Vec<Link>,
    /// Each with the time at which it was needed. Without one, that is when this began.
    pub(super) needs: Vec<(Link, Option<Time>)>,
    pub(super) suspects: Vec<Suspect>,
    /// The change that set it off. The engine finds it for a root cause, unless the rule knows it.
    pub trigger: Option<Change>,
    /// Set by linking.
    pub id: String,
    pub caused_by: Vec<String>,
    /// The path through the graph to its first cause.
    pub via: Vec<Dependency>,
}

/// From a rule file's `caused_by`: a finding of `rule` that involves `object` at the time `at` would be the cause.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Suspect {
    pub rule: String,
    pub object: ObjectRef,
    pub at: Option<Time>,
}

impl Finding {
    /// No finding exists without evidence. `place` is left out of the report's list if a step cites it.
    pub fn new(rule: &str, subject: ObjectRef, title: impl Into<String>, place: Place) -> Finding {
        Finding { rule: rule.to_owned(), title: title.into(), subject, evidence: vec![place], ..Finding::default() }
    }

    /// Adds a sentence to the summary.
    pub fn say(&mut self, sentence: impl AsRef<str>) {
        if !self.summary.is_empty() {
            self.summary.push(' ');
        }
        self.summary.push_str(sentence.as_ref());
    }

    /// Dates a fault that can recur, and names this episode after that.
    pub fn begins(&mut self, at: Time) {
        (self.began, self.episode) = (Some(at), crate::evidence::episode_name(at));
    }

    pub fn tell(&mut self, steps: impl IntoIterator<Item = Step>) {
        self.steps.extend(steps);
    }

    /// Adds a step for a time that an object states, if it states one.
    pub fn tell_stated(&mut self, kind: &str, at: Option<Time>, text: impl Into<String>, place: Place) {
        self.tell(at.map(|at| Step::of_object(kind, at, text, place)));
    }

    pub fn accuse(&mut self, culprits: impl IntoIterator<Item = ObjectRef>) {
        self.culprits.extend(culprits);
    }

    pub fn cite(&mut self, places: impl IntoIterator<Item = Place>) {
        self.evidence.extend(places);
    }

    /// Adds a next step. The safest comes first.
    pub fn advise(&mut self, step: impl Into<String>) {
        self.next_steps.extend(Some(step.into()).filter(|step| !step.is_empty()));
    }

    /// Says where the evidence stops.
    pub fn lacks(&mut self, sentence: impl Into<String>) {
        self.missing.push(sentence.into());
    }

    /// Says what looks guilty and is not, and why.
    pub fn rule_out(&mut self, sentence: impl Into<String>) {
        self.ruled_out.extend(Some(sentence.into()).filter(|sentence| !sentence.is_empty()));
    }

    pub fn because(&mut self, reason: impl Into<Reason>) {
        self.reason = reason.into();
    }

    /// Says that while this lasts, these objects do not meet a need.
    pub fn breaks(&mut self, need: Need, objects: impl IntoIterator<Item = ObjectRef>) {
        self.broken.extend(objects.into_iter().map(|object| Link { need, object }));
    }

    /// Says that this could have come from a need that an object did not meet at a time. Whatever broke that need then,
    /// or one beneath it in the graph, is the cause. Pick needs from the error, so that coinciding faults stay apart.
    pub fn needed(&mut self, needs: impl AsRef<[Need]>, object: ObjectRef, at: impl Into<Option<Time>>) {
        let at = at.into();
        self.needs.extend(needs.as_ref().iter().map(|&need| (Link { need, object: object.clone() }, at)));
    }

    /// Takes on another finding's objects, and what it broke and needed.
    pub fn absorb(&mut self, other: &Finding) {
        self.affected.extend(other.affected.iter().chain([&other.subject]).cloned());
        self.culprits.extend_from_slice(&other.culprits);
        self.touches.extend_from_slice(&other.touches);
        self.broken.extend_from_slice(&other.broken);
        self.needs.extend_from_slice(&other.needs);
    }

    /// The install or update within which it began and ended.
    pub fn within_maintenance(&self, case: &Case) -> Option<Work> {
        let work = Maintenance::of(case).at(self.start()?).filter(|_| self.status.is_over())?;
        self.end().is_some_and(|end| end <= work.to).then_some(work)
    }

    /// Makes history of it if it began and ended within an install or update.
    pub fn excused(mut self, case: &Case) -> Finding {
        if let Some(work) = self.within_maintenance(case) {
            self.severity = Severity::Info;
            self.title = format!("{}, during {}", self.title, work.name());
        }
        self
    }

    /// The subject, culprits, victims and whatever else it touches.
    pub fn objects(&self) -> impl Iterator<Item = &ObjectRef> {
        let others = self.culprits.iter().chain(&self.affected).chain(&self.touches);
        std::iter::once(&self.subject).chain(others).chain(self.broken.iter().map(|link| &link.object))
    }

    pub fn start(&self) -> Option<Time> {
        self.began.or_else(|| self.steps.iter().map(|step| step.at).min())
    }

    /// Whether it can explain what happened at a time, or without one what holds at the gather.
    pub fn was_under_way(&self, at: Option<Time>) -> bool {
        let Some(at) = at else { return !self.status.is_over() };
        self.start().is_none_or(|start| start <= at + NOTICED_WITHIN)
            && self.end().is_none_or(|end| at <= end + SURFACES_WITHIN)
    }

    /// The latest time that its steps tell of.
    pub fn last_sign(&self) -> Option<Time> {
        self.steps.iter().map(|step| step.until.unwrap_or(step.at)).max()
    }

    /// None while it lasts.
    pub fn end(&self) -> Option<Time> {
        self.ended.or_else(|| self.last_sign().filter(|_| self.status.is_over()))
    }
}
