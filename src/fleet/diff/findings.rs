//! Pairs the findings of two reports.

use std::collections::VecDeque;

use foldhash::HashMap;
use serde::Serialize;

use crate::case::ObjectRef;
use crate::case::names::{generic, generic_object};
use crate::report::model::Finding;
use crate::rules::{Severity, Status};

/// From the surest to the loosest. The later ones find a fault again in a new episode, a new pod or another cluster.
const IDENTITIES: [fn(&Finding) -> String; 3] = [
    |finding| finding.id.clone(),
    |finding| format!("{}\0{}\0{}", finding.rule, finding.subject, finding.cause),
    |finding| format!("{}\0{}\0{}", finding.rule, generic_object(&finding.subject), generic(&finding.cause)),
];

#[derive(Default, Serialize)]
pub struct Findings<'a> {
    pub new: Vec<Entry<'a>>,
    /// Not in AFTER, or unresolved in BEFORE and resolved in AFTER.
    pub gone: Vec<Entry<'a>>,
    pub still_there: Vec<Entry<'a>>,
}

/// A finding as the last report that has it tells it.
#[derive(Serialize)]
pub struct Entry<'a> {
    pub id: &'a str,
    pub rule: &'a str,
    pub severity: Severity,
    pub status: Status,
    pub title: &'a str,
    pub cause: &'a str,
    pub subject: &'a ObjectRef,
    pub affected_count: usize,
    /// As BEFORE tells it, if both have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub was: Option<Box<Entry<'a>>>,
}

impl<'a> Entry<'a> {
    fn new(finding: &'a Finding, was: Option<&'a Finding>) -> Entry<'a> {
        Entry {
            id: &finding.id,
            rule: &finding.rule,
            severity: finding.severity,
            status: finding.status,
            title: &finding.title,
            cause: &finding.cause,
            subject: &finding.subject,
            affected_count: finding.affected.len(),
            was: was.map(|was| Box::new(Entry::new(was, None))),
        }
    }
}

pub fn compare<'a>(before: &'a [Finding], after: &'a [Finding]) -> Findings<'a> {
    let mut unpaired: Vec<Option<&Finding>> = before.iter().map(Some).collect();
    let mut partners: Vec<Option<&Finding>> = vec![None; after.len()];
    for identity in IDENTITIES {
        let mut waiting = HashMap::<String, VecDeque<&mut Option<&Finding>>>::default();
        for slot in &mut unpaired {
            if let Some(finding) = *slot {
                waiting.entry(identity(finding)).or_default().push_back(slot);
            }
        }
        for (finding, partner) in after.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            *partner = waiting.get_mut(&identity(finding)).and_then(|slots| slots.pop_front()?.take());
        }
    }
    let mut findings = Findings::default();
    for (finding, was) in after.iter().zip(partners) {
        let group = match was {
            None => &mut findings.new,
            // A later episode that happens to be over shows that the fault came back, not that it was fixed.
            Some(was)
                if was.id == finding.id && was.status != Status::Resolved && finding.status == Status::Resolved =>
            {
                &mut findings.gone
            }
            Some(_) => &mut findings.still_there,
        };
        group.push(Entry::new(finding, was));
    }
    findings.gone.extend(unpaired.into_iter().flatten().map(|finding| Entry::new(finding, None)));
    findings
}
