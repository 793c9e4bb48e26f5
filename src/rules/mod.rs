//! The rules, and the linking of their findings by cause. Rules open no files and print nothing.
//!
//! A family is a folder for one subject: its `mod.rs` lists its rules, a file each, and its TOML files hold the
//! wordings that they read. No family imports another; what they share is in `common`, `cluster` or `evidence`.

mod access;
mod api;
mod certificates;
mod common;
mod components;
mod deletion;
mod engine;
mod errors;
mod etcd;
mod general;
mod machines;
mod network;
mod nodes;
mod operators;
mod pods;
mod prelude;
mod scheduling;
mod storage;
mod test_runs;
mod updates;
mod workloads;
mod writers;

pub use common::command;
pub use engine::declared::read_folder;
pub use engine::finding::{Confidence, Finding, Severity};
pub use engine::link::Broken;
pub use engine::manual;
pub use engine::reason::{Reason, Reasons, UNKNOWN as UNKNOWN_REASON};
pub use engine::scope::{Scope, Window};
pub use engine::set::RuleSet;
pub use engine::trigger;
pub use errors::leads;

use crate::case::Case;
pub use crate::evidence::{Status, Step};

pub struct Rule<Check = fn(&Case) -> Vec<Finding>> {
    /// Names the symptom. Scripts rely on it.
    pub name: &'static str,
    /// One line.
    pub summary: &'static str,
    /// What it looks at, when it fires and when it stays quiet. Markdown paragraphs.
    pub explanation: &'static str,
    pub tested_on: &'static [TestedOn],
    pub reasons: Reasons,
    pub check: Check,
}

/// A general rule. It is told what the rules and the nets before it found broken, so that it can yield to them.
pub type Net = Rule<fn(&Case, &Broken) -> Vec<Finding>>;

/// The sort of evidence on which a rule has been seen to fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestedOn {
    /// A fault injected into a real cluster.
    Recording,
    /// An archive of somebody else's cluster.
    PublicArchive,
    /// A small case written for the test, in the wording of the upstream source.
    Constructed,
}

struct Family {
    rules: &'static [Rule],
    nets: &'static [Net],
    /// The text of its TOML files: the signatures that its rules read, and its rules that are data.
    toml: &'static [&'static str],
}

/// Their nets run in this order.
const FAMILIES: &[Family] = &[
    access::FAMILY,
    api::FAMILY,
    certificates::FAMILY,
    components::FAMILY,
    deletion::FAMILY,
    etcd::FAMILY,
    machines::FAMILY,
    network::FAMILY,
    nodes::FAMILY,
    operators::FAMILY,
    pods::FAMILY,
    scheduling::FAMILY,
    storage::FAMILY,
    test_runs::FAMILY,
    updates::FAMILY,
    writers::FAMILY,
    workloads::FAMILY,
    errors::FAMILY,
    general::FAMILY,
];
