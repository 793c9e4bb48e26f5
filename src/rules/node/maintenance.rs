//! The periods in which the cluster was being installed or updated. What happened then, and is over, is history.

use crate::case::{Case, kind};
use crate::rules::{Finding, Severity, Status};
use crate::time::{Span, Time};

/// Operators go on rolling out revisions for a while after the version is reported complete.
const SETTLING: Span = Span::minutes(10);
/// An update that has run this long is stuck, and no longer excuses anything.
const LONGEST: Span = Span::hours(6);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Work {
    pub is_install: bool,
    pub from: Time,
    to: Time,
}

pub struct Maintenance(Vec<Work>);

impl Work {
    pub fn name(self) -> &'static str {
        if self.is_install { "the install" } else { "an update" }
    }
}

impl Maintenance {
    pub fn of(case: &Case) -> Maintenance {
        let mut periods = Vec::new();
        for version in case.objects(kind::CLUSTER_VERSION) {
            // The history is newest first, and pruning always keeps the install.
            let mut entries = version.get("status.history").items().peekable();
            while let Some(entry) = entries.next() {
                let Some(from) = entry.key("startedTime").time() else { continue };
                let to = entry.key("completionTime").time().unwrap_or(case.now()).min(from + LONGEST) + SETTLING;
                periods.push(Work { is_install: entries.peek().is_none(), from, to });
            }
        }
        Maintenance(periods)
    }

    pub fn at(&self, time: Time) -> Option<Work> {
        // The first machines boot before there is a ClusterVersion.
        let start = |work: &Work| if work.is_install { work.from - Span::hours(1) } else { work.from };
        self.0.iter().copied().find(|work| (start(work)..=work.to).contains(&time))
    }

    /// The work within which a finding began and ended.
    pub fn around(&self, finding: &Finding) -> Option<Work> {
        let work = self.at(finding.start()?).filter(|_| finding.status == Status::Resolved)?;
        finding.end().is_some_and(|end| end <= work.to).then_some(work)
    }

    /// Makes history of a finding that began and ended within an install or update.
    pub fn excuse(&self, mut finding: Finding) -> Finding {
        if let Some(work) = self.around(&finding) {
            finding.severity = Severity::Info;
            finding.title = format!("{}, during {}", finding.title, work.name());
        }
        finding
    }
}
