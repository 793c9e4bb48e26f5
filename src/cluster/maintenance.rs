//! The periods in which the cluster was being installed or updated. What happened then, and is over, is history.

use super::update::Update;
use crate::case::Case;
use crate::time::{Span, Time};

/// Operators go on rolling out revisions for a while after the version is reported complete.
const SETTLING: Span = Span::minutes(10);
/// An update that has run this long is stuck, and no longer excuses anything.
const LONGEST: Span = Span::hours(6);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Work {
    pub is_install: bool,
    pub from: Time,
    pub to: Time,
}

pub struct Maintenance(Vec<Work>);

impl Work {
    pub fn name(self) -> &'static str {
        if self.is_install { "the install" } else { "an update" }
    }
}

impl Maintenance {
    pub fn of(case: &Case) -> Maintenance {
        let work = |Update { is_install, started, completed, .. }| Work {
            is_install,
            from: started,
            to: completed.unwrap_or(case.now()).min(started + LONGEST) + SETTLING,
        };
        Maintenance(Update::history(case).into_iter().map(work).collect())
    }

    pub fn at(&self, time: Time) -> Option<Work> {
        // The first machines boot before there is a ClusterVersion.
        let start = |work: &Work| if work.is_install { work.from - Span::hours(1) } else { work.from };
        self.0.iter().copied().find(|work| (start(work)..=work.to).contains(&time))
    }
}
