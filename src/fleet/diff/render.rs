//! A difference as text or Markdown. Both tell the same sections.

use itertools::Itertools;

use super::errors::NewError;
use super::findings::Entry;
use super::{Change, Described, Diff};
use crate::report::markdown::escape;
use crate::rules::{Severity, Status};
use crate::wording::{count, printable, times};

const MOST_ROWS: usize = 20;

/// A line, and perhaps a note beneath it.
type Row = (String, Option<String>);

struct Section {
    heading: String,
    rows: Vec<Row>,
    left_out: Option<String>,
}

pub fn text(diff: &Diff, is_whole: bool) -> String {
    let mut lines = vec![format!("Before  {}", side(&diff.before)), format!("After   {}", side(&diff.after))];
    lines.extend([String::new(), verdict(diff)]);
    lines.extend(diff.caveats.iter().map(|caveat| format!("Note: {caveat}")));
    for section in sections(diff, is_whole) {
        lines.extend([String::new(), section.heading]);
        for (line, note) in section.rows {
            lines.push(format!("  {line}"));
            lines.extend(note.map(|note| format!("      {note}")));
        }
        lines.extend(section.left_out.map(|left_out| format!("  {left_out}")));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}

pub fn markdown(diff: &Diff, is_whole: bool) -> String {
    let (before, after) = (side(&diff.before), side(&diff.after));
    let mut blocks = vec![
        "# What changed".to_owned(),
        format!("- **Before**: {}\n- **After**: {}", escape(&before), escape(&after)),
        verdict(diff),
    ];
    blocks.extend(diff.caveats.iter().map(|caveat| format!("> {}", escape(caveat))));
    for section in sections(diff, is_whole) {
        let item = |(line, note): &Row| {
            format!("- {}{}", escape(line), note.iter().map(|note| format!("\n  - {}", escape(note))).join(""))
        };
        blocks.extend([format!("## {}", section.heading), section.rows.iter().map(item).join("\n")]);
        blocks.extend(section.left_out);
    }
    blocks.join("\n\n") + "\n"
}

fn side(Described { input, cluster }: &Described) -> String {
    let gathered = cluster.gathered_at.map(|time| time.format("gathered %F %T UTC"));
    let version = cluster.version.as_ref().or(cluster.kubernetes_version.as_ref());
    let known = [cluster.name.as_ref(), version, gathered.as_ref()].into_iter().flatten().join(", ");
    if known.is_empty() { (*input).to_owned() } else { format!("{input} ({known})") }
}

fn verdict(diff: &Diff) -> String {
    let [new, gone, still_there] = [&diff.findings.new, &diff.findings.gone, &diff.findings.still_there];
    let is_open = |entry: &&Entry| entry.severity > Severity::Info && entry.status != Status::Resolved;
    let open = match new.iter().chain(still_there).filter(is_open).count() {
        0 => "No unresolved fault was found in AFTER".to_owned(),
        open => format!("AFTER has {}", count(open, "unresolved fault")),
    };
    format!("Findings: {} new, {} gone, {} still there. {open}.", new.len(), gone.len(), still_there.len())
}

fn sections(diff: &Diff, is_whole: bool) -> Vec<Section> {
    let findings = |entries: &[Entry]| entries.iter().map(finding).collect_vec();
    let changes = |changes: &[Change]| changes.iter().map(change).collect_vec();
    let all = [
        ("New findings", findings(&diff.findings.new)),
        ("Gone", findings(&diff.findings.gone)),
        ("Still there", findings(&diff.findings.still_there)),
        ("Version", changes(&diff.version)),
        ("Nodes", changes(&diff.nodes)),
        ("Operators", changes(&diff.operators)),
        ("Restarts", changes(&diff.restarts)),
        ("Configuration", changes(diff.configuration.as_deref().unwrap_or_default())),
        ("New errors in the logs", diff.new_errors.iter().flatten().map(error).collect()),
    ];
    let section = |(heading, mut rows): (&str, Vec<Row>)| {
        let heading = format!("{heading} ({})", rows.len());
        let left_out = (!is_whole && rows.len() > MOST_ROWS)
            .then(|| format!("{} more; `--all` lists them", rows.drain(MOST_ROWS..).count()));
        Section { heading, rows, left_out }
    };
    all.into_iter().filter(|(_, rows)| !rows.is_empty()).map(section).collect()
}

fn finding(entry: &Entry) -> Row {
    let mut notes = vec![entry.rule.to_owned(), entry.subject.to_string()];
    match entry.was.as_deref() {
        None => notes.push(entry.status.to_string()),
        Some(was) => {
            notes.push(match was.status == entry.status {
                true => format!("{} in both", entry.status),
                false => format!("was {}, now {}", was.status, entry.status),
            });
            notes.extend((was.severity != entry.severity).then(|| format!("was {}", was.severity)));
            notes.extend((was.subject != entry.subject).then(|| format!("was about {}", was.subject)));
            notes.extend((was.cause != entry.cause).then(|| format!("the cause was: {}", was.cause)));
            let (old, new) = (was.affected_count, entry.affected_count);
            notes.extend((old != new).then(|| format!("affected {old} → {new}")));
        }
    }
    (format!("{}: {}", entry.severity, entry.title), Some(notes.join(" · ")))
}

fn change(Change { subject, field, before, after }: &Change) -> Row {
    let told = match (before, after) {
        (Some(before), Some(after)) if before == after => "changed in a part that is not shown".to_owned(),
        (Some(before), Some(after)) => format!("{before} → {after}"),
        (_, None) if field.is_empty() => "only in BEFORE".to_owned(),
        (None, _) if field.is_empty() => "only in AFTER".to_owned(),
        _ => format!("{} → {}", before.as_deref().unwrap_or("(none)"), after.as_deref().unwrap_or("(none)")),
    };
    (format!("{}: {told}", format!("{subject} {field}").trim_end()), None)
}

fn error(error: &NewError) -> Row {
    let unseen = if error.source_was_collected { "" } else { "; BEFORE has no log of this source" };
    let note = format!("{}, first at {}{unseen}", times(error.count), error.evidence.short);
    (format!("{}: {}", error.source, error.template), Some(note))
}
