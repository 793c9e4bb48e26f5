//! The report for a terminal.

pub mod health;
mod sheet;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use self::sheet::{BOLD, COMMAND, DIM, PLAIN, Sheet};
use super::model::{Coverage, Finding, Lead, Timeline};
use super::outline::{Aside, Entry, Outline, Room, Row, left_out};
use super::prose::{self, date_and_time, one_line, short_source};
use super::{Options, Report, brief, collect};
use crate::layout::source;
use crate::rules::{Severity, Status};
use crate::time::Time;
use crate::wording::{count, list, shorten};

const ROOM: Room = Room { roots_in_full: 15, symptoms_in_full: 4, symptoms: 20, findings: 150, history: 8 };
const MOST_STEPS: usize = 30;
/// Of damaged files, and of lines that no step cites.
const MOST_LISTED: usize = 5;
/// With the control plane's, the logs that coverage names first.
const TELLING_LOGS: [&str; 4] = [source::KUBELET, source::AUDIT, source::TEST, "pods"];
const DEEPEST: usize = 4;
const LONGEST_SOURCE: usize = 16;

pub fn render(report: &Report, options: &Options) -> String {
    let mut sheet = Sheet::new(options.width, options.has_colour);
    opening(&mut sheet, report, options.is_brief);
    let outline = Outline::new(
        &report.findings,
        if options.is_brief { brief::ROOM } else { options.room(ROOM) },
        options.is_unfolded,
    );
    let mut was_in_full = true;
    for tree in &outline.faults {
        for entry in &tree.entries {
            if entry.in_full || was_in_full {
                sheet.blank();
            }
            was_in_full = entry.in_full;
            finding(&mut sheet, entry, options.is_brief);
        }
        if tree.left_out > 0 {
            sheet.line(&[("  ", PLAIN), (&left_out(tree.left_out, "symptom"), DIM)]);
        }
    }
    if outline.faults_left_out > 0 {
        sheet.line(&[(&left_out(outline.faults_left_out, "finding"), DIM)]);
    }
    if options.is_brief {
        sheet.blank();
        brief::closing(report).iter().for_each(|sentence| sheet.sentence("", sentence));
    } else {
        outline.asides.iter().for_each(|it| aside(&mut sheet, it));
        leads(&mut sheet, &report.leads);
        coverage(&mut sheet, &report.coverage, options);
        labelled(&mut sheet, "Inferred", &report.clock.inferred);
    }
    labelled(&mut sheet, "Note", &report.notes);
    if !options.is_brief && !report.coverage.collect.is_empty() {
        heading(&mut sheet, collect::HEADING, collect::REQUEST);
        report.coverage.collect.iter().for_each(|command| sheet.line(&[("  ", PLAIN), (command, COMMAND)]));
    }
    sheet.finish()
}

pub fn render_timeline(title: &str, steps: &Timeline) -> String {
    let mut sheet = Sheet::new(Options::default().width, false);
    sheet.row(&[], (title, BOLD), "");
    timeline(&mut sheet, steps, usize::MAX);
    sheet.finish()
}

/// The left column of a list, which only its first item fills.
fn labels(label: &str) -> impl Iterator<Item = String> {
    std::iter::once(label).chain(std::iter::repeat("")).map(|label| format!("  {label:11}"))
}

fn labelled(sheet: &mut Sheet, label: &str, sentences: &[String]) {
    labels(label).zip(sentences).for_each(|(label, sentence)| sheet.sentence(&label, sentence));
}

fn heading(sheet: &mut Sheet, title: &str, remark: &str) {
    sheet.blank();
    sheet.row(&[(title, BOLD), ("  ", PLAIN)], (remark, DIM), "");
}

fn opening(sheet: &mut Sheet, report: &Report, is_brief: bool) {
    let cluster = &report.cluster;
    let facts = cluster.identity().into_iter().chain(cluster.gathered()).join(" · ");
    sheet.row(&[(&cluster.heading(), BOLD), ("  ", PLAIN)], (&facts, PLAIN), "");
    if !is_brief {
        let id = cluster.id.clone().map(|id| ("ID", id));
        id.into_iter().chain(cluster.health()).for_each(|(label, phrase)| labelled(sheet, label, &[phrase]));
    }
    sheet.blank();
    for (label, line) in std::iter::once("Verdict  ").chain(std::iter::repeat("         ")).zip(&report.verdict) {
        sheet.row(&[(label, BOLD), ("• ", DIM)], (line, BOLD), "");
    }
}

fn colour(finding: &Finding) -> Style {
    let colour = match finding.severity {
        Severity::Critical => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Info => AnsiColor::Blue,
    };
    if finding.status == Status::Resolved { colour.on_default() } else { colour.on_default().bold() }
}

fn finding(sheet: &mut Sheet, entry: &Entry, is_brief: bool) {
    let (finding, margin) = (entry.finding, "   ".repeat(entry.depth.min(DEEPEST)));
    let branch = margin.strip_suffix("   ").map(|outer| format!("{outer}└─ ")).unwrap_or_default();
    let severity = format!("{:9}", finding.severity.to_string().to_uppercase());
    let title = (&*finding.title, if entry.in_full { BOLD } else { PLAIN });
    let state = format!("{} · {}", finding.status, finding.confidence);
    sheet.row(&[(&branch, DIM), (&severity, colour(finding))], title, &state);
    if !entry.in_full {
        return;
    }
    sheet.margin = margin;
    if is_brief {
        sheet.row(&[("  ", PLAIN)], (&shorten(&finding.summary, brief::LONGEST_SUMMARY), PLAIN), "");
        labelled(sheet, "Next", &finding.next_steps[..finding.next_steps.len().min(1)]);
    } else {
        story(sheet, entry);
    }
    sheet.margin.clear();
}

fn story(sheet: &mut Sheet, entry: &Entry) {
    let (finding, most_listed) = (entry.finding, entry.most(MOST_LISTED));
    let anchor = finding.timeline.anchor.map(|anchor| format!("T = {} UTC", date_and_time(anchor)));
    let about = format!("{} · {}", finding.subject, finding.rule);
    sheet.row(&[("         ", PLAIN)], (&about, DIM), &anchor.unwrap_or_default());
    sheet.blank();
    sheet.row(&[("  ", PLAIN)], (&finding.summary, PLAIN), "");
    if !finding.timeline.steps.is_empty() {
        sheet.blank();
        timeline(sheet, &finding.timeline, entry.most(MOST_STEPS));
    }
    sheet.blank();
    for (label, cited) in labels("Evidence").zip(finding.evidence.iter().take(most_listed)) {
        sheet.row(&[(&label, BOLD)], (&shorten(&cited.text, entry.most(2 * sheet.room())), PLAIN), &cited.short);
    }
    if finding.evidence.len() > most_listed {
        labelled(sheet, "", &[left_out(finding.evidence.len() - most_listed, "line")]);
    }
    for (label, objects) in finding.parties() {
        labelled(sheet, label, &[prose::objects(objects, entry.most(prose::MOST_NAMES))]);
    }
    finding.advice().for_each(|(label, sentences)| labelled(sheet, label, sentences));
}

fn timeline(sheet: &mut Sheet, timeline: &Timeline, most: usize) {
    let source_of = |source| one_line(&shorten(short_source(source), LONGEST_SOURCE));
    let offsets = timeline.steps.iter().map(|step| step.offset().len()).max().unwrap_or(0);
    let sources = timeline.steps.iter().map(|step| source_of(&step.source).chars().count()).max().unwrap_or(0);
    for row in timeline.rows(most) {
        match row {
            Row::LeftOut(number) => sheet.line(&[("  ", PLAIN), (&left_out(number, "step"), DIM)]),
            Row::Step(step) => {
                let style = if step.offset() == "T" { BOLD } else { PLAIN };
                let offset = format!("  {:offsets$}  ", step.offset());
                let origin = format!("{}  {:sources$}  ", step.time_of_day, source_of(&step.source));
                let cited = step.evidence.first().map_or("", |evidence| &evidence.short);
                sheet.row(&[(&offset, style), (&origin, DIM)], (&step.text_with_repeats(), style), cited);
            }
        }
    }
}

fn aside(sheet: &mut Sheet, aside: &Aside) {
    heading(sheet, aside.title, &format!("{}; --rule NAME tells one in full", aside.remark));
    for Entry { finding, depth, .. } in &aside.entries {
        let began = finding.began_at.map_or(String::new(), |began| began.format("%m-%d %H:%M"));
        let lead = format!("  {began:11}  {}", if *depth > 0 { "└─ " } else { "" });
        let rule = &finding.rule;
        let room = sheet.room().saturating_sub(lead.chars().count() + rule.len() + 3).max(40);
        sheet.row(&[(&lead, DIM)], (&shorten(&finding.title, room), PLAIN), rule);
    }
    if aside.left_out > 0 {
        sheet.line(&[("  ", PLAIN), (&left_out(aside.left_out, "finding"), DIM)]);
    }
}

fn leads(sheet: &mut Sheet, leads: &[Lead]) {
    if !leads.is_empty() {
        heading(sheet, "Leads", "errors that no rule explains; not diagnoses");
    }
    for lead in leads {
        let message = format!("{}: {}", short_source(&lead.source), lead.template);
        sheet.row(&[("  ", PLAIN)], (&shorten(&message, sheet.room().saturating_sub(3).max(60)), PLAIN), "");
        sheet.row(&[("    ", PLAIN)], (&lead.circumstances(), DIM), &lead.evidence.short);
    }
}

fn coverage(sheet: &mut Sheet, coverage: &Coverage, options: &Options) {
    let most_listed = options.most(MOST_LISTED);
    heading(sheet, "Coverage", "");
    let mut sources = coverage.by_source();
    sources.sort_by_key(|logs| !source::CONTROL_PLANE.contains(&logs.source) && !TELLING_LOGS.contains(&logs.source));
    let last = sources.iter().filter_map(|logs| logs.span).map(|(_, to)| to).max();
    let day = |time: Time| time.format("%F");
    let period = |(from, to): (Time, Time)| {
        let pattern = if last.map(day) == Some(day(from)) { "%H:%M" } else { "%F %H:%M" };
        format!(" {}–{}", from.format(pattern), to.format(if day(to) == day(from) { "%H:%M" } else { pattern }))
    };
    let spans = sources.iter().map(|logs| {
        let nodes = if logs.nodes > 1 { format!(" ({})", count(logs.nodes, "node")) } else { String::new() };
        let span = logs.span.map(period).unwrap_or_default();
        format!("{}{span}{nodes}", short_source(logs.source))
    });
    let spans = if sources.is_empty() {
        "none".to_owned()
    } else {
        list(spans, options.most(source::CONTROL_PLANE.len() + TELLING_LOGS.len()))
    };
    labelled(sheet, "Logs", &[spans]);
    let missing = coverage
        .missing
        .iter()
        .map(|missing| format!("{}, for {}: `{}`", missing.source, missing.matters_for, missing.collect_with));
    labelled(sheet, "Missing", &missing.collect_vec());
    let damaged = coverage.damaged.iter().take(most_listed).map(|file| format!("{}: {}", file.path, file.problem));
    let more = (coverage.damaged.len() > most_listed).then(|| left_out(coverage.damaged.len() - most_listed, "file"));
    labelled(sheet, "Damaged", &damaged.chain(more).collect_vec());
}
