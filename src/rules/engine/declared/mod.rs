//! Rules that are data: the users' own, and the simple built-in ones. `docs/writing-rules.md` describes the language.
//!
//! Users keep their files across releases, so a key may be added here but never renamed, removed or made required.

mod check;
mod file;
mod matching;

mod template;
mod test;

use serde::Deserialize;
use toml::Spanned;

pub use file::{RuleFile, read_folder};

use crate::rules::{Confidence, Severity, TestedOn};
use crate::signature::Wording;
use crate::time::Span;
use test::Test;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declared {
    pub name: Spanned<String>,
    title: Spanned<String>,
    /// What the rule is, for `mustread rules`.
    #[serde(default)]
    pub summary: String,
    #[serde(default)]
    pub explanation: String,
    #[serde(default)]
    pub tested_on: Vec<TestedOn>,
    /// The finding's summary.
    says: Option<Spanned<String>>,
    #[serde(default)]
    pub cause: String,
    /// The cause as one stable word.
    pub reason: Option<String>,
    severity: Option<Severity>,
    severity_when_over: Option<Severity>,
    confidence: Option<Confidence>,
    subject: Option<Subject>,
    #[serde(default)]
    advice: Vec<Spanned<String>>,
    #[serde(default)]
    ruled_out: Vec<String>,
    pub link: Option<String>,
    #[serde(default)]
    versions: Versions,
    #[serde(default)]
    breaks: Vec<Needed>,
    #[serde(default)]
    needed: Vec<Needed>,
    /// Rules whose findings explain this one, if they involve its subject or one of `through`.
    #[serde(default)]
    pub caused_by: Vec<Spanned<String>>,
    #[serde(default)]
    through: Vec<Subject>,
    /// A fault that shows in logs or Events is resolved once they have been silent this long.
    over_after: Option<Duration>,
    when: Spanned<Trigger>,
    then: Option<Spanned<Trigger>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Needed {
    need: crate::cluster::Need,
    /// Without it, the finding's subject and victims.
    of: Option<Subject>,
}

/// Each part is a template.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Subject {
    kind: String,
    #[serde(default)]
    namespace: String,
    name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Versions {
    openshift: Option<semver::VersionReq>,
    kubernetes: Option<semver::VersionReq>,
}

/// Something that happened, or a state: log lines, Events or objects.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Trigger {
    /// A signature by name. Wordings written in place get one when the file is read.
    signal: Option<String>,
    #[serde(default)]
    sources: Vec<String>,
    #[serde(default)]
    wordings: Vec<Wording>,
    /// An Event's reason.
    event: Option<String>,
    /// `Kind` or `Kind.group`.
    object: Option<String>,
    condition: Option<String>,
    #[serde(default, rename = "where")]
    tests: Vec<Spanned<Test>>,
    at_least: Option<usize>,
    within: Option<Duration>,
    /// Its step in the timeline.
    says: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Duration(Span);

impl TryFrom<String> for Duration {
    type Error = String;

    fn try_from(text: String) -> Result<Duration, String> {
        let span = Span::parse(&text).filter(|span| *span >= Span(0));
        span.map(Duration)
            .ok_or_else(|| format!("\"{text}\" is no duration; write one like \"90s\", \"5m\" or \"36h\""))
    }
}

impl Declared {
    pub fn name(&self) -> &str {
        self.name.get_ref()
    }

    /// The summary, or for a rule that has none its title.
    pub fn headline(&self) -> &str {
        if self.summary.is_empty() { self.title.get_ref() } else { &self.summary }
    }
}
