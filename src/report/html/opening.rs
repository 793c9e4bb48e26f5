//! The first screen: each line of the verdict with the fault that it tells of, and the faults that have no line.

use crate::report::model::Finding;
use crate::report::outline::Outline;
use crate::report::{Report, verdict};

pub struct Opening<'a> {
    pub lines: Vec<Line<'a>>,
    pub others: Vec<&'a Finding>,
}

pub struct Line<'a> {
    pub text: String,
    pub fault: Option<&'a Finding>,
    pub trigger: Option<String>,
    pub is_main: bool,
}

impl<'a> Opening<'a> {
    pub fn of(report: &'a Report, outline: &Outline<'a>) -> Opening<'a> {
        let mut others: Vec<&Finding> = outline.faults.iter().map(|tree| tree.entries[0].finding).collect();
        let main = verdict::main_fault(&report.findings).map(|(root, _)| &root.id);
        let line = |text: &'a String| {
            let told = others.iter().position(|root| text.contains(&verdict::sentence(root)));
            let fault = told.map(|position| others.remove(position));
            let is_main = fault.is_some_and(|root| Some(&root.id) == main);
            // The trigger has a paragraph of its own.
            let text = fault.map_or(text.clone(), |root| text.replace(&verdict::trigger_clause(root), ""));
            Line { text, fault, trigger: fault.and_then(Finding::trigger_sentence), is_main }
        };
        Opening { lines: report.verdict.iter().map(line).collect(), others }
    }
}
