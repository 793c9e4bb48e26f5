//! Tells the errors that the rules have already dealt with.

use std::sync::OnceLock;

use foldhash::HashSet;

use crate::case::errors::Group;
use crate::case::writer::Writer;
use crate::case::{Case, FileId, Place};
use crate::rules::{Finding, Severity};

/// A crash's last words span a few lines, of which a finding cites one.
const LAST_WORDS: u32 = 40;

/// Whether a finding is an alarm that gives a cause. Alerts, operators, updates and tests only report that there is one.
pub fn explains(finding: &Finding) -> bool {
    let is_messenger = matches!(&*finding.subject.kind, "Alert" | "ClusterOperator" | "ClusterVersion" | "Test");
    finding.severity > Severity::Info && !is_messenger
}

pub struct Explained<'a> {
    case: &'a Case,
    findings: &'a [Finding],
    /// Sorted.
    cited: OnceLock<Vec<Place>>,
    names: OnceLock<HashSet<&'a str>>,
}

impl<'a> Explained<'a> {
    pub fn by(case: &'a Case, findings: &'a [Finding]) -> Explained<'a> {
        Explained { case, findings, cited: OnceLock::new(), names: OnceLock::new() }
    }

    pub fn covers(&self, group: &Group, place: Place, message: &str) -> bool {
        let reach = if group.is_fatal { LAST_WORDS } else { 0 };
        self.is_cited(place, reach)
            || self.cites(group)
            || self.has_signature(group.source, message)
            || (!group.is_fatal && self.names_object(message))
    }

    pub fn cites(&self, group: &Group) -> bool {
        group.minutes.iter().any(|minute| self.is_cited(minute.place, 0))
    }

    /// Whether a finding that is not over cites this log. A journal has several writers, so there it must name this one.
    pub fn has_read(&self, file: FileId, writer: &Writer) -> bool {
        let is_about_writer =
            |finding: &Finding| writer.pod.is_some() || writer.node.is_empty() || finding.subject.name == writer.source;
        let open = self.findings.iter().filter(|it| it.severity > Severity::Info && !it.status.is_over());
        let mut cited = open
            .filter(|it| is_about_writer(it))
            .flat_map(|finding| finding.steps.iter().flat_map(|step| &step.evidence).chain(&finding.evidence));
        cited.any(|place| place.file == file)
    }

    fn is_cited(&self, place: Place, reach: u32) -> bool {
        let cited = self.cited.get_or_init(|| {
            let of_steps = self.findings.iter().flat_map(|finding| &finding.steps).flat_map(|step| &step.evidence);
            let mut cited: Vec<Place> =
                self.findings.iter().flat_map(|finding| &finding.evidence).chain(of_steps).copied().collect();
            cited.sort_unstable();
            cited
        });
        let from =
            cited.partition_point(|cited| (cited.file, cited.line) < (place.file, place.line.saturating_sub(reach)));
        cited.get(from).is_some_and(|cited| cited.file == place.file && cited.line.abs_diff(place.line) <= reach)
    }

    /// A rule has read this wording. If it found nothing in it, that is its verdict.
    fn has_signature(&self, source: &str, message: &str) -> bool {
        let signatures = self.case.signatures().all().iter().filter(|signature| signature.name != "resource-error");
        let mut applying = signatures.filter(|signature| signature.applies_to(source));
        applying.any(|signature| self.case.read(&signature.name, message).is_some())
    }

    /// Whether the line is about something that a finding already covers.
    fn names_object(&self, message: &str) -> bool {
        let names = self.names.get_or_init(|| {
            let alarms = self.findings.iter().filter(|finding| explains(finding));
            let objects = alarms
                .flat_map(|finding| [&finding.subject].into_iter().chain(&finding.culprits).chain(&finding.affected));
            // Components and nodes are named in all sorts of lines, and a name such as `cluster` is just a word.
            let particular =
                objects.filter(|object| !matches!(&*object.kind, "Component" | "ClusterOperator" | "Node"));
            particular.map(|object| &*object.name).filter(|name| name.contains(['-', '.'])).collect()
        });
        message.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.').any(|word| names.contains(word))
    }
}
