//! The report for a ticket. Blocks are joined by blank lines, and it holds no HTML, so it also reads well raw.

pub mod digest;
pub mod escape;
pub mod health;

use itertools::Itertools;

use self::escape::code_block;
pub use self::escape::{code, escape, sentence};
use super::model::{Cluster, Coverage, Evidence, Finding, Lead, Timeline};
use super::outline::{Entry, Outline, Room, Row, Tree, left_out};
use super::prose::{self, date_and_time, period, short_source};
use super::{Options, Report, brief, collect};
use crate::wording::shorten;

const ROOM: Room = Room { roots_in_full: 25, symptoms_in_full: 5, symptoms: 30, findings: 250, history: 30 };
const MOST_STEPS: usize = 40;
const MOST_LISTED: usize = 20;
const DEEPEST: usize = 4;

pub fn render(report: &Report, options: &Options) -> String {
    let room = if options.is_brief { brief::ROOM } else { options.room(ROOM) };
    let outline = Outline::new(&report.findings, room, options.is_unfolded);
    let verdict = bullets(report.verdict.iter().map(|line| escape(line)));
    let mut blocks = match options.is_brief {
        true => in_brief(report, &outline, verdict),
        false => in_full(report, &outline, verdict, options),
    };
    blocks.extend(report.notes.iter().map(|note| escape(note)));
    if !options.is_brief && !report.coverage.collect.is_empty() {
        blocks.extend([
            format!("## {}", collect::HEADING),
            collect::REQUEST.to_owned(),
            code_block(&report.coverage.collect),
        ]);
    }
    document(blocks)
}

pub fn render_timeline(title: &str, timeline: &Timeline) -> String {
    document(vec![
        format!("# {}", escape(title)),
        steps(timeline, usize::MAX),
        evidence(timeline.steps.iter().flat_map(|step| &step.evidence), usize::MAX),
    ])
}

pub(super) fn document(blocks: Vec<String>) -> String {
    blocks.iter().filter(|block| !block.is_empty()).join("\n\n") + "\n"
}

pub(super) fn bullets(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {item}")).join("\n")
}

/// A block under its heading, or nothing.
fn section(heading: &str, block: String) -> String {
    if block.is_empty() { block } else { format!("{heading}\n\n{block}") }
}

/// Cells are escaped here, and padded where they are short, so that the raw table lines up.
pub(super) fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    const WIDEST_PADDED: usize = 60;
    let rows = rows.into_iter().map(|row| row.map(|cell| escape(&cell))).collect_vec();
    if rows.is_empty() {
        return String::new();
    }
    let header = header.map(str::to_owned);
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().chain([&header]).map(|row| row[column].chars().count()).max().unwrap_or(0).clamp(3, WIDEST_PADDED)
    });
    let line = |row: &[String; N]| {
        format!("| {} |", row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).join(" | "))
    };
    [&header, &widths.map(|width| "-".repeat(width))].into_iter().chain(&rows).map(line).join("\n")
}

fn identity(cluster: &Cluster) -> String {
    escape(&cluster.identity().into_iter().chain(cluster.gathered()).join(" · "))
}

fn in_full(report: &Report, outline: &Outline, verdict: String, options: &Options) -> Vec<String> {
    let cluster = &report.cluster;
    let facts = cluster.id.clone().map(|id| ("ID", id)).into_iter().chain(cluster.health());
    let facts = facts.map(|(label, phrase)| format!("{label}: {}", escape(&phrase)));
    let facts = Some(identity(cluster)).filter(|identity| !identity.is_empty()).into_iter().chain(facts);
    let mut blocks = vec![
        format!("# {}", escape(&cluster.heading())),
        section("## Verdict", verdict),
        section("## Cluster", bullets(facts)),
        section("## Findings", overview(&outline.faults, outline.faults_left_out)),
    ];
    let titles: foldhash::HashMap<&str, &str> =
        outline.entries().map(|entry| (&*entry.finding.id, &*entry.finding.title)).collect();
    for entry in outline.entries().filter(|entry| entry.in_full) {
        let causes = entry.finding.caused_by.iter().filter_map(|id| titles.get(id.as_str()).copied());
        blocks.extend(story(entry, causes.collect()));
    }
    for aside in &outline.asides {
        let rows = aside.entries.iter().map(|Entry { finding, .. }| {
            let began = finding.began_at.map(date_and_time).unwrap_or_default();
            [began, finding.status.to_string(), finding.title.clone(), finding.rule.clone()]
        });
        blocks.push(section(&format!("## {}", aside.title), table(["Began (UTC)", "Status", "What", "Rule"], rows)));
        blocks.extend((aside.left_out > 0).then(|| left_out(aside.left_out, "finding")));
    }
    blocks.push(section("## Leads\n\nErrors that no rule explains. They are not diagnoses.", leads(&report.leads)));
    blocks.extend(coverage(&report.coverage, options.most(MOST_LISTED)));
    blocks.push(section("**Inferred**", bullets(report.clock.inferred.iter().map(|line| sentence(line)))));
    blocks
}

fn in_brief(report: &Report, outline: &Outline, verdict: String) -> Vec<String> {
    let mut blocks = vec![format!("**{}** {}", escape(&report.cluster.heading()), identity(&report.cluster)), verdict];
    let told = outline.faults.iter().take_while(|tree| tree.entries[0].in_full).count();
    for tree in &outline.faults[..told] {
        let root = tree.entries[0].finding;
        blocks.push(headline(root));
        blocks.push(sentence(&shorten(&root.summary, brief::LONGEST_SUMMARY)));
        let symptoms = tree.entries[1..]
            .iter()
            .map(|entry| format!("Symptom ({}): {}", entry.finding.severity, escape(&entry.finding.title)));
        let more = (tree.left_out > 0).then(|| left_out(tree.left_out, "symptom"));
        let at_anchor = root.timeline.steps.iter().filter(|step| step.offset_seconds == 0.0);
        let cited = at_anchor.flat_map(|step| &step.evidence).chain(root.citations()).next();
        let cited = cited.map(|cited| format!("Evidence: {}", code(&cited.short)));
        let next = root.next_steps.first().map(|next| format!("Next: {}", sentence(next)));
        blocks.push(bullets(symptoms.chain(more).chain(cited).chain(next)));
    }
    blocks.push(section("Also found:", overview(&outline.faults[told..], outline.faults_left_out)));
    blocks.extend(brief::closing(report).iter().map(|line| escape(line)));
    blocks
}

fn headline(finding: &Finding) -> String {
    format!("**{}**, {}: {}", finding.severity.to_string().to_uppercase(), finding.status, escape(&finding.title))
}

/// Root causes, with their symptoms nested.
fn overview(trees: &[Tree], findings_left_out: usize) -> String {
    let lines = trees.iter().flat_map(|tree| {
        let line = |entry: &Entry| format!("{}- {}", "  ".repeat(entry.depth.min(DEEPEST)), headline(entry.finding));
        let more = (tree.left_out > 0).then(|| format!("  - {}", left_out(tree.left_out, "symptom")));
        tree.entries.iter().map(line).chain(more)
    });
    lines.chain((findings_left_out > 0).then(|| format!("- {}", left_out(findings_left_out, "finding")))).join("\n")
}

fn story(entry: &Entry, causes: Vec<&str>) -> Vec<String> {
    let &Entry { finding, depth, .. } = entry;
    let heading = if depth == 0 { "###" } else { "#### Symptom:" };
    let Finding { severity, status, confidence, .. } = finding;
    let (subject, rule) = (code(&finding.subject.to_string()), code(&finding.rule));
    let causes = causes.into_iter().map(|title| format!("Caused by: {}", escape(title)));
    let parties = finding.parties().into_iter();
    let parties = parties.map(|(label, objects)| {
        format!("{label}: {}", escape(&prose::objects(objects, entry.most(prose::MOST_NAMES))))
    });
    let mut blocks = vec![
        format!("{heading} {}", escape(&finding.title)),
        format!("**{}** · {status} · {confidence} · {subject} · {rule}", severity.to_string().to_uppercase()),
        sentence(&finding.summary),
        bullets(causes.chain(parties)),
        steps(&finding.timeline, entry.most(MOST_STEPS)),
    ];
    blocks.extend(finding.advice().map(|(label, sentences)| {
        section(&format!("**{label}**"), bullets(sentences.iter().map(|line| sentence(line))))
    }));
    blocks.push(section("**Evidence**", evidence(finding.citations(), entry.most(MOST_STEPS))));
    blocks
}

fn steps(timeline: &Timeline, most: usize) -> String {
    let rows = timeline.rows(most).into_iter().map(|row| match row {
        Row::LeftOut(number) => ["", "", "", &left_out(number, "step"), ""].map(str::to_owned),
        Row::Step(step) => {
            let cited = step.evidence.first().map_or("", |evidence| &evidence.short);
            [&step.offset(), &step.time_of_day, short_source(&step.source), &step.text_with_repeats(), cited]
                .map(str::to_owned)
        }
    });
    let table = table(["Offset", "UTC", "Source", "What happened", "Cited"], rows);
    match timeline.anchor {
        Some(anchor) => section(&format!("T is {} UTC.", date_and_time(anchor)), table),
        None => table,
    }
}

fn evidence<'a>(citations: impl Iterator<Item = &'a Evidence>, most: usize) -> String {
    let citations = citations.unique_by(|cited| &cited.short).collect_vec();
    let lines = citations.iter().take(most).flat_map(|cited| [cited.short.clone(), format!("    {}", cited.text)]);
    let more = (citations.len() > most).then(|| left_out(citations.len() - most, "line"));
    if citations.is_empty() { String::new() } else { code_block(&lines.chain(more).collect_vec()) }
}

fn leads(leads: &[Lead]) -> String {
    bullets(leads.iter().map(|lead| {
        let (template, cited) = (code(&lead.template), code(&lead.evidence.short));
        format!("{}: {template} ({}) {cited}", escape(&lead.source), escape(&lead.circumstances()))
    }))
}

fn coverage(coverage: &Coverage, most: usize) -> [String; 4] {
    let sources = coverage.by_source().into_iter().map(|logs| {
        let nodes = if logs.nodes > 0 { logs.nodes.to_string() } else { String::new() };
        [logs.source.to_owned(), nodes, logs.span.map(|(from, to)| period(from, to)).unwrap_or_default()]
    });
    let missing = coverage.missing.iter().map(|missing| {
        format!("{}, for {}: {}", escape(&missing.source), escape(&missing.matters_for), code(&missing.collect_with))
    });
    let damaged = coverage.damaged.iter().map(|file| format!("{}: {}", code(&file.path), escape(&file.problem)));
    let more = (coverage.damaged.len() > most).then(|| left_out(coverage.damaged.len() - most, "file"));
    [
        "## Coverage".to_owned(),
        table(["Log", "Nodes", "Period (UTC)"], sources),
        section("**Missing**", bullets(missing)),
        section("**Damaged**", bullets(damaged.take(most).chain(more))),
    ]
}
