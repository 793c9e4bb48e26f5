//! The checks of `health`: how each part of the cluster stood at the gather, and whether it could be updated.
//!
//! A rule speaks only of a fault. A check always answers, so that "no fault" comes with what was looked at, and what
//! was not collected is unknown. Nothing here opens a file or prints.

mod alerts;
mod apis;
mod certificates;
mod check;
mod drain;
mod etcd;
mod nodes;
mod olm;
mod operators;
mod pools;
mod readiness;
mod storage;
mod update;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use check::{Check, Outcome, Part, Table};
pub use nodes::unready_nodes;
pub use readiness::{Answer, answer};

use crate::case::{Case, Kind};
use crate::cluster::release::{self, Release};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    Update,
    #[value(alias = "co")]
    Operators,
    #[value(alias = "mcp")]
    Pools,
    Nodes,
    Etcd,
    Alerts,
    #[value(alias = "certs")]
    Certificates,
    Olm,
    Apis,
    Storage,
}

/// A case, and the release for which its readiness is asked.
pub struct Exam<'a> {
    case: &'a Case,
    pub current: Option<Release>,
    pub target: Option<Release>,
}

impl Section {
    pub fn all() -> &'static [Section] {
        clap::ValueEnum::value_variants()
    }

    pub fn title(self) -> String {
        match self {
            Section::Etcd => "etcd".to_owned(),
            Section::Olm => "OLM".to_owned(),
            Section::Apis => "APIs".to_owned(),
            _ => format!("{self:?}"),
        }
    }
}

impl<'a> Exam<'a> {
    pub fn new(case: &'a Case, target: Option<Release>) -> Exam<'a> {
        Exam { case, current: release::current(case), target }
    }

    pub fn run(&self, sections: &[Section]) -> Vec<Part> {
        sections.par_iter().map(|section| self.part(*section)).collect()
    }

    pub fn part(&self, section: Section) -> Part {
        let mut part = Part::new(section);
        let fill = match section {
            Section::Update => update::examine,
            Section::Operators => operators::examine,
            Section::Pools => pools::examine,
            Section::Nodes => nodes::examine,
            Section::Etcd => etcd::examine,
            Section::Alerts => alerts::examine,
            Section::Certificates => certificates::examine,
            Section::Olm => olm::examine,
            Section::Apis => apis::examine,
            Section::Storage => storage::examine,
        };
        fill(self, &mut part);
        part
    }

    /// Whether a list of this kind was collected for any namespace, even an empty one.
    fn lists(&self, kind: Kind) -> bool {
        let mut lists = self.case.files().flat_map(|(_, member)| &member.lists);
        lists.any(|((group, name), _)| Kind::new(group, name) == kind)
    }

    /// For what a cluster can live with, and an update cannot.
    fn blocker(&self) -> Outcome {
        Outcome::failing_if(self.target.is_some())
    }

    /// The target, unless it is a patch of the current minor release. Most gates hold only a minor update.
    fn minor_target(&self) -> Option<&Release> {
        self.target.as_ref().filter(|target| self.current.as_ref().is_none_or(|now| now.minor() < target.minor()))
    }
}
