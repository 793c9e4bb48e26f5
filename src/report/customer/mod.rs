//! The customer's copy: a root cause analysis that can be sent as it is. It names no rule and no command of ours.

mod advice;
mod document;

use itertools::Itertools;

use self::advice::{for_customer, prevention};
use self::document::{Block, Document};
use super::model::{Evidence, Finding, Step, trees};
use super::prose::{self, date_and_time};
use super::{Report, collect};
use crate::rules::{Confidence, Severity, Status};
use crate::time::Time;
use crate::wording::count;

const MOST_FAULTS: usize = 5;
const MOST_EFFECTS: usize = 6;
const MOST_STEPS: usize = 8;
const MOST_CITED: usize = 4;
const MOST_LISTED: usize = 20;

pub fn analysis(report: &Report) -> Document {
    let cluster = &report.cluster;
    let title = cluster
        .name
        .as_ref()
        .map_or("Root cause analysis".to_owned(), |name| format!("Root cause analysis for cluster {name}"));
    let collected = cluster.gathered_at.map(|at| format!("data collected {} UTC", date_and_time(at)));
    let mut document = Document::new(title, cluster.identity().into_iter().chain(collected).join(" · "));
    let faults = trees(&report.findings).into_iter().map(Fault::of).filter(|fault| !fault.alarms.is_empty());
    let (mut faults, mut cited): (Vec<Fault>, Vec<&Evidence>) = (faults.collect(), Vec::new());
    // What is over matters to the customer only when nothing else is wrong.
    let told = faults.iter().filter(|fault| fault.is_open()).count();
    faults.sort_by_key(|fault| !fault.is_open());
    let (told, others) = faults.split_at(if told == 0 { faults.len() } else { told }.min(MOST_FAULTS));
    match told {
        [] => document.section(
            2,
            "Result",
            [Block::List(report.verdict.iter().filter_map(|line| for_customer(line)).collect())],
        ),
        [fault] => fault.tell(&mut document, 2, &mut cited),
        _ => {
            let lead =
                Block::Paragraph(format!("We found {}. None of them explains another.", count(told.len(), "fault")));
            document.section(
                2,
                "Summary",
                [lead, Block::Steps(told.iter().map(|fault| headline(fault.root)).collect())],
            );
            for (number, fault) in (1..).zip(told) {
                document.blocks.push(Block::Heading(2, format!("Fault {number}: {}", fault.root.title)));
                fault.tell(&mut document, 3, &mut cited);
            }
        }
    }
    let listed = others.iter().take(MOST_LISTED).map(|fault| format!("{} {}", headline(fault.root), fault.period()));
    let more = others.len().checked_sub(MOST_LISTED + 1).map(|more| format!("And {} more.", more + 1));
    document.section(2, "Also seen", [Block::List(listed.chain(more).collect())]);
    let lines = (1..).zip(cited).flat_map(|(number, line)| {
        [format!("[{number}] {}, line {}", line.path, line.line), format!("    {}", line.text)]
    });
    document.section(2, "Appendix: evidence", [Block::Code(lines.collect())]);
    if !report.coverage.collect.is_empty() {
        let request = Block::Paragraph(collect::REQUEST.to_owned());
        document.section(2, collect::HEADING, [request, Block::Code(report.coverage.collect.clone())]);
    }
    document
}

fn headline(finding: &Finding) -> String {
    super::verdict::sentence(finding)
}

/// A root cause with its symptoms.
struct Fault<'a> {
    root: &'a Finding,
    /// Those of them that harmed someone.
    alarms: Vec<&'a Finding>,
}

impl<'a> Fault<'a> {
    fn of(tree: &'a [Finding]) -> Fault<'a> {
        Fault { root: &tree[0], alarms: tree.iter().filter(|finding| finding.severity > Severity::Info).collect() }
    }

    fn all(&self) -> impl Iterator<Item = &'a Finding> {
        [self.root].into_iter().chain(self.symptoms())
    }

    fn symptoms(&self) -> impl Iterator<Item = &'a Finding> {
        self.alarms.iter().copied().filter(|finding| finding.id != self.root.id)
    }

    fn is_open(&self) -> bool {
        self.alarms.iter().any(|finding| finding.status != Status::Resolved)
    }

    fn tell(&self, document: &mut Document, level: usize, cited: &mut Vec<&'a Evidence>) {
        let root = self.root;
        let mut marks = |lines: &mut dyn Iterator<Item = &'a Evidence>| -> String {
            let number = |line: &'a Evidence| {
                1 + cited.iter().position(|known| known.short == line.short).unwrap_or_else(|| {
                    cited.push(line);
                    cited.len() - 1
                })
            };
            lines.map(number).unique().map(|number| format!(" [{number}]")).collect()
        };
        document.section(level, "Impact", [Block::List(self.impact())]);
        document.section(level, "Start and end", [Block::Paragraph(self.period())]);
        let trigger =
            root.trigger_sentence().unwrap_or_else(|| "The data shows no change that set this off.".to_owned());
        document.section(level, "Trigger", [Block::Paragraph(trigger)]);
        let proof = marks(&mut root.evidence.iter().take(MOST_CITED));
        // The trigger has its own section.
        let story = root.summary.split(" It followed a change at ").next().unwrap_or_default();
        let cause = [headline(root), format!("{story}{proof}")].map(Block::Paragraph);
        document.section(level, "Root cause", cause);
        let row = |step: &'a Step| {
            let time = step.at.map_or_else(|| step.time_of_day.clone(), date_and_time);
            [time, step.text_with_repeats() + &marks(&mut step.evidence.iter().take(1))]
        };
        document.section(level, "Timeline", [Block::Timeline(self.steps().into_iter().map(row).collect())]);
        // Stopping the cause does not undo what it did to the same object.
        let harmed = self
            .all()
            .filter(|finding| finding.subject == root.subject && (finding.id == root.id || !finding.status.is_over()));
        let to_do =
            harmed.flat_map(|finding| &finding.next_steps).filter_map(|step| for_customer(step)).unique().collect();
        document.section(level, "What to do now", [Block::Steps(to_do)]);
        document.section(level, "How to prevent it", [Block::List(prevention(root))]);
        document.section(level, "What is still unknown", [Block::List(self.unknowns())]);
    }

    fn impact(&self) -> Vec<String> {
        let effects = self.symptoms().map(headline).unique().collect_vec();
        let more =
            effects.len().checked_sub(MOST_EFFECTS + 1).map(|more| format!("And {}.", count(more + 1, "more effect")));
        let own = effects.is_empty().then(|| headline(self.root));
        let victims = self.all().flat_map(|finding| &finding.affected).filter(|it| **it != self.root.subject);
        let victims = victims.cloned().sorted().dedup().collect_vec();
        let victims =
            (!victims.is_empty()).then(|| format!("Affected: {}.", prose::objects(&victims, prose::MOST_NAMES)));
        own.into_iter().chain(effects.into_iter().take(MOST_EFFECTS)).chain(more).chain(victims).collect()
    }

    fn period(&self) -> String {
        let told = |time: Time| format!("{} UTC", date_and_time(time));
        let start = self.all().filter_map(|finding| finding.began_at).min();
        let start = start.map_or("The data does not show when it began.".to_owned(), |at| {
            format!("The first sign of it is at {}.", told(at))
        });
        let end = self.alarms.iter().filter_map(|finding| finding.ended_at).max();
        let is_in = |status| self.alarms.iter().any(|finding| finding.status == status);
        let end = match end {
            _ if is_in(Status::Active) => "It was still going on when the data was collected.".to_owned(),
            _ if is_in(Status::Unknown) => "The data does not show whether it has ended.".to_owned(),
            Some(end) => format!("It ended at {}.", told(end)),
            None => "It was over when the data was collected.".to_owned(),
        };
        format!("{start} {end}")
    }

    /// The cause's first and last steps, and the moment of each symptom, in order of time.
    fn steps(&self) -> Vec<&'a Step> {
        let key = |finding: &'a Finding| {
            let steps = &finding.timeline.steps;
            steps.iter().find(|step| step.offset_seconds == 0.0).or(steps.first())
        };
        // Steps without a date can be ordered only within one finding.
        let effects =
            self.symptoms().filter_map(key).filter(|step| step.at.is_some()).take(MOST_STEPS / 3).collect_vec();
        let own = self.root.timeline.rows(MOST_STEPS - effects.len()).into_iter().filter_map(|row| match row {
            super::outline::Row::Step(step) => Some(step),
            super::outline::Row::LeftOut(_) => None,
        });
        own.chain(effects).unique_by(|step| (step.at, &step.text)).sorted_by_key(|step| step.at).collect()
    }

    fn unknowns(&self) -> Vec<String> {
        let doubt = match self.root.confidence {
            Confidence::Confirmed => None,
            Confidence::Likely => Some("This cause is likely, but the data does not prove it."),
            Confidence::Possible => Some("This cause is a possibility that the data neither proves nor rules out."),
        };
        let gaps = self.all().flat_map(|finding| &finding.missing).filter_map(|gap| advice::without_request(gap));
        let unknowns = doubt.map(str::to_owned).into_iter().chain(gaps).unique().take(MOST_EFFECTS).collect_vec();
        if unknowns.is_empty() { vec!["Nothing that bears on the cause.".to_owned()] } else { unknowns }
    }
}
