//! Narrows findings to a ticket's namespace and time, keeping their causes wherever those lie.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use crate::rules::Finding;
use crate::time::Time;

/// A period that may be open at either end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl Window {
    pub fn is_open(self) -> bool {
        self.since.is_none() && self.until.is_none()
    }

    /// An end that is not known counts as reaching as far as needed.
    pub fn overlaps(self, start: Option<Time>, end: Option<Time>) -> bool {
        self.since.zip(end).is_none_or(|(since, end)| since <= end)
            && self.until.zip(start).is_none_or(|(until, start)| start <= until)
    }

    pub fn contains(self, time: Time) -> bool {
        self.overlaps(Some(time), Some(time))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub namespace: Option<String>,
    pub window: Window,
}

impl Scope {
    fn touches(&self, finding: &Finding) -> bool {
        let is_in = |namespace: &String| {
            finding.objects().any(|object| {
                object.namespace() == namespace || (object.kind == "Namespace" && object.name == *namespace)
            })
        };
        self.namespace.as_ref().is_none_or(is_in) && self.window.overlaps(finding.start(), finding.end())
    }

    /// The findings to tell: those in the scope with their causes, and each recurring fault once.
    pub fn narrow<'a>(&self, findings: &'a [Finding]) -> Cow<'a, [Finding]> {
        let narrowed = self.with_causes(findings);
        super::recurring::fold(&narrowed).map_or(narrowed, Cow::Owned)
    }

    fn with_causes<'a>(&self, findings: &'a [Finding]) -> Cow<'a, [Finding]> {
        if self.namespace.is_none() && self.window.is_open() {
            return findings.into();
        }
        let by_id: HashMap<&str, &Finding> = findings.iter().map(|finding| (finding.id.as_str(), finding)).collect();
        let mut pending: Vec<&Finding> = findings.iter().filter(|finding| self.touches(finding)).collect();
        let mut kept = HashSet::default();
        while let Some(finding) = pending.pop() {
            if kept.insert(finding.id.clone()) {
                pending.extend(finding.caused_by.iter().filter_map(|id| by_id.get(id.as_str())));
            }
        }
        findings.iter().filter(|finding| kept.contains(&finding.id)).cloned().collect()
    }
}
