//! The rules, and the linking of their findings by cause. Rules open no files and print nothing.
//!
//! A folder here is a family: its `mod.rs` lists its rules, a file each, and its `signatures.toml` holds the wordings
//! that they read.

mod admission;
mod common;
mod control_plane;
mod controllers;
mod declared;
mod finding;
pub mod leads;
mod link;
pub mod manual;
mod namespace;
mod node;
mod openshift;
mod scope;
mod set;
mod workload;

pub use declared::read_folder;
pub use finding::{Confidence, Finding, Severity, Status, Step};
pub use scope::{Scope, Window};
pub use set::RuleSet;

use crate::case::Case;

pub struct Rule {
    /// Names the symptom. Scripts rely on it.
    pub name: &'static str,
    /// One line.
    pub summary: &'static str,
    /// What it looks at, when it fires and when it stays quiet. Markdown paragraphs.
    pub explanation: &'static str,
    pub tested_on: &'static [TestedOn],
    pub check: fn(&Case) -> Vec<Finding>,
}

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
    /// The text of its TOML files: the signatures that its rules read.
    toml: &'static [&'static str],
}

const FAMILIES: [Family; 7] = [
    namespace::FAMILY,
    controllers::FAMILY,
    admission::FAMILY,
    control_plane::FAMILY,
    node::FAMILY,
    workload::FAMILY,
    openshift::FAMILY,
];
