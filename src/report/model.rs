//! The report, field for field as `analyze -o json` prints it.
//!
//! Scripts and stored reports rely on these names: add fields with `#[serde(default)]`, and rename or remove none.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::ObjectRef;
use crate::rules::{Confidence, Severity, Status};
use crate::time::Time;

pub const SCHEMA_VERSION: u32 = 1;

/// What `mustread` found in one case. Times are UTC, and a value that is not known is null.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub schema_version: u32,
    pub cluster: Cluster,
    /// The report in at most five lines.
    #[serde(default)]
    pub verdict: Vec<String>,
    /// The most important root cause first, each followed by its symptoms.
    pub findings: Vec<Finding>,
    /// Errors that no rule explains. They are leads, not diagnoses.
    #[serde(default)]
    pub leads: Vec<Lead>,
    pub clock: Clock,
    pub coverage: Coverage,
    /// How the report was narrowed or redacted.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The flags that chose among its findings by rule or severity.
    #[serde(default)]
    pub selection: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Cluster {
    pub id: Option<String>,
    pub name: Option<String>,
    /// The OpenShift version. During an upgrade, the one that it is heading for.
    pub version: Option<String>,
    /// During an upgrade, the version that it started from.
    #[serde(default)]
    pub updating_from: Option<String>,
    pub kubernetes_version: Option<String>,
    pub platform: Option<String>,
    /// The end of the gather, or else the latest time in the case.
    pub gathered_at: Option<Time>,
    pub nodes: Option<Nodes>,
    pub operators: Option<Operators>,
    pub pods: Option<Pods>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Nodes {
    pub total: usize,
    pub ready: usize,
    #[serde(default)]
    pub names: Vec<String>,
    #[serde(default)]
    pub not_ready: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Operators {
    pub total: usize,
    pub degraded: Vec<String>,
    pub unavailable: Vec<String>,
    pub progressing: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pods {
    pub total: usize,
    pub by_phase: BTreeMap<String, usize>,
    /// The restarts of all containers, init containers too.
    #[serde(default)]
    pub restarts: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Unique, and stable for the same rule, subject and episode or reason.
    pub id: String,
    pub rule: String,
    /// A stable word for the kind of cause, or `unknown`. The manual lists each rule's.
    #[serde(default = "unknown")]
    pub reason: String,
    pub severity: Severity,
    pub status: Status,
    pub confidence: Confidence,
    pub title: String,
    /// Its line in the verdict, where the title does not stand alone.
    #[serde(default)]
    pub headline: Option<String>,
    pub summary: String,
    /// The cause in a few words, without generated names.
    #[serde(default)]
    pub cause: String,
    #[serde(default)]
    pub measure: Option<Measure>,
    /// When the fault began, at the latest.
    #[serde(default)]
    pub began_at: Option<Time>,
    #[serde(default)]
    pub ended_at: Option<Time>,
    pub subject: ObjectRef,
    pub culprits: Vec<ObjectRef>,
    /// Every victim, not a sample.
    pub affected: Vec<ObjectRef>,
    /// The ids of other findings. Reports nest this one under the first.
    pub caused_by: Vec<String>,
    /// The change that set it off.
    #[serde(default)]
    pub trigger: Option<super::changes::Change>,
    pub timeline: Timeline,
    /// What no step cites.
    pub evidence: Vec<Evidence>,
    /// What looks guilty and is not, and why.
    pub ruled_out: Vec<String>,
    /// Safest first. Commands stand in backticks.
    pub next_steps: Vec<String>,
    /// Where the evidence stops.
    #[serde(default)]
    pub missing: Vec<String>,
}

fn unknown() -> String {
    crate::rules::UNKNOWN_REASON.to_owned()
}

/// The length of time that sums up a finding.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Measure {
    pub seconds: f64,
    /// Completes "14 s …".
    pub of: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Timeline {
    /// T.
    pub anchor: Option<Time>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub kind: String,
    pub source: String,
    /// Null where nothing in the case gives a year.
    pub at: Option<Time>,
    /// The last of its repeats, or the end of a state.
    pub until: Option<Time>,
    pub count: usize,
    /// From the anchor.
    pub offset_seconds: f64,
    /// From `at` to `until`.
    #[serde(default)]
    pub duration_seconds: Option<f64>,
    /// `HH:MM:SS`, which is known even without a year.
    #[serde(default)]
    pub time_of_day: String,
    pub text: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub input: String,
    /// As `tar -t` prints it, or relative to a directory, or a loose file's name. `!` joins a nested archive's member.
    pub path: String,
    /// From 1, after inflating.
    pub line: u32,
    /// The line without colour codes, with `…` where it was cut or a secret was masked.
    pub text: String,
    /// A short `PATH:LINE` that `mustread show` takes.
    #[serde(default)]
    pub short: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Lead {
    pub source: String,
    /// The message, with `*` for what varies.
    pub template: String,
    /// Why it is shown.
    pub reason: String,
    pub count: usize,
    pub from: Option<Time>,
    pub to: Option<Time>,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Clock {
    /// Which year, zone or gather time was inferred, and from what.
    pub inferred: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    pub sources: Vec<CoveredSource>,
    pub missing: Vec<MissingSource>,
    pub damaged: Vec<Damaged>,
    /// The commands that collect what the open questions need. Empty when nothing is needed.
    #[serde(default)]
    pub collect: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CoveredSource {
    pub source: String,
    pub node: Option<String>,
    pub from: Option<Time>,
    pub to: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MissingSource {
    pub source: String,
    pub matters_for: String,
    pub collect_with: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Damaged {
    pub input: String,
    /// The input's own name where it is damaged as a whole.
    pub path: String,
    pub problem: String,
}

impl Finding {
    /// Every line that it cites.
    pub fn citations(&self) -> impl Iterator<Item = &Evidence> {
        self.timeline.steps.iter().flat_map(|step| &step.evidence).chain(&self.evidence)
    }
}

/// Each finding's depth below its root cause. A finding whose cause is not among them is a root.
pub fn depths(findings: &[Finding]) -> Vec<usize> {
    let mut by_id = std::collections::HashMap::new();
    let depth = |finding: &Finding| {
        let depth = finding.caused_by.first().and_then(|cause| by_id.get(cause)).map_or(0, |depth| depth + 1);
        by_id.insert(finding.id.clone(), depth);
        depth
    };
    findings.iter().map(depth).collect()
}

/// Each root cause followed by its symptoms.
pub fn trees(findings: &[Finding]) -> Vec<&[Finding]> {
    let mut depths = depths(findings).into_iter().skip(1);
    findings.chunk_by(|_, _| depths.next().is_some_and(|depth| depth > 0)).collect()
}
