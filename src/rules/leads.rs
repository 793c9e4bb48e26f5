//! What no rule knows: error lines, grouped by template, that are worth a look.

use super::Finding;
use crate::case::{Case, Place};
use crate::time::Time;

pub struct Lead {
    /// The component, container or unit.
    pub source: String,
    pub template: String,
    /// Why it is shown: it is new, it bursts, or it is close in time to a finding.
    pub reason: String,
    pub count: usize,
    pub first: Time,
    pub last: Time,
    pub place: Place,
}

pub fn find(_case: &Case, _findings: &[Finding]) -> Vec<Lead> {
    Vec::new()
}
