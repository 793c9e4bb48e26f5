//! The log lines and audit records that speak of the subject.

use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use super::entry::{Entry, Request, Tone, hash};
use super::subject::Subject;
use crate::case::{Case, FileId, Place, kind};
use crate::index::Member;
use crate::layout::{Format, source};
use crate::parse::record::{self, Level, Line};
use crate::parse::{self, audit, colour};
use crate::query::View;
use crate::query::lines::{self, LineClock};
use crate::query::search::{self, Part};
use crate::rules::Step;
use crate::signature::{AUDIT, Literals};
use crate::time::Time;

/// The time and level with which logrus starts, and the wrapping of an Event that a controller also logs.
static PREAMBLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)^(?:time="[-+0-9:. TZ]*" level=[a-z]+ msg=|Event\(v1\.ObjectReference\{[ -|]*\}\): type: '[A-Za-z]+' reason: )"#)
        .expect("a valid pattern")
});

pub fn about(view: &View, subject: &Subject, all: bool) -> Result<Vec<Entry>> {
    let case = view.case;
    // Only nodes know pods by their IDs, and a search for many words is slower than one for a few.
    let is_of_node = |member: &Member| {
        member.origin.format == Format::Journal
            || [source::KUBELET, source::RUNTIME, source::UNKNOWN].contains(&&*member.origin.source)
    };
    let logs = case.files().filter(|(_, member)| member.origin.format.is_log());
    let (of_nodes, others): (Vec<_>, Vec<_>) = logs.partition(|(_, member)| is_of_node(member));
    let aliases = subject.aliases.iter().map(String::as_str);
    let mut entries = Vec::new();
    for (files, ids) in [(of_nodes, &subject.ids[..]), (others, &[])] {
        let certain = aliases.clone().chain(ids.iter().copied()).collect_vec();
        entries.extend(search(view, subject, files.into_iter().map(|(file, _)| file), &certain, all)?);
    }
    if subject.is(kind::NODE) {
        let is_of_node = |log: &str| !source::CONTROL_PLANE.contains(&log);
        let name = &subject.reference.name;
        entries.extend(Entry::of_signals(case, &case.excerpt(view.window.since, view.window.until, all), |signal| {
            is_of_node(signal.source()) && signal.writer().is_none() && signal.writer_node() == name
        }));
    }
    let first_heard =
        entries.iter().map(|entry| entry.step.at).min().or(subject.object.and_then(|object| object.created()));
    entries.extend(first_heard.into_iter().flat_map(|since| sweeps(case, subject, since)));
    Ok(entries)
}

/// The requests that delete an object without naming it: that of its namespace, and that of all its kind.
fn sweeps(case: &Case, subject: &Subject, since: Time) -> Vec<Entry> {
    let Some(namespace) = &subject.reference.namespace else { return Vec::new() };
    let signals = case.signals(AUDIT).into_iter().filter(|signal| signal.at >= since);
    let sweeps = signals.filter(|signal| match (signal.get("verb"), signal.get("resource")) {
        ("delete", "namespaces") => signal.get("name") == namespace,
        ("deletecollection", resource) => resource == subject.resource.plural && signal.get("namespace") == namespace,
        _ => false,
    });
    // The namespace controller repeats its request until all is gone, which is the namespace's story.
    let first_of_each = sweeps.unique_by(|signal| (signal.get("verb"), signal.get("user")));
    first_of_each.map(|signal| Entry::of_request(&Request::of_signal(signal), true, signal.at, signal.place)).collect()
}

/// `certain` is text that means the subject wherever it stands.
fn search(
    view: &View,
    subject: &Subject,
    files: impl Iterator<Item = FileId>,
    certain: &[&str],
    all: bool,
) -> Result<Vec<Entry>> {
    let case = view.case;
    let words = [&*subject.reference.name].into_iter().chain(certain.iter().copied()).collect_vec();
    let literals = Literals::new(words.iter().copied());
    let occurrences = |text: &[u8]| {
        let mut found = Vec::new();
        literals.find(text, &mut found);
        found
    };
    let is_meant = |text: &[u8], namespace: &str| {
        subject.is_named_in(text, namespace) || occurrences(text).iter().any(|(_, word)| *word > 0)
    };
    let read = |part: &Part, text: &[u8]| {
        let origin = &part.member.origin;
        let text = if origin.format == Format::TestLog { colour::strip_pasted(text) } else { colour::strip(text) };
        let found = occurrences(&text);
        let find = |from: usize| {
            let (at, _) = found.get(found.partition_point(|(at, _)| (*at as usize) < from))?;
            Some(*at as usize..*at as usize + 1)
        };
        let (mut clock, mut entries) = (LineClock::new(case, part, &text), Vec::new());
        for raw in lines::candidates(part, &text, find) {
            if origin.format == Format::Audit {
                entries.extend(request(subject, raw.text, raw.place, all));
                continue;
            }
            let mut line = record::peel(raw.text, origin.format);
            if !is_meant(&line.payload, &origin.namespace) {
                continue;
            }
            if line.is_open() {
                line.join(parse::lines(&text[raw.offset..]).skip(1).map(|(_, line)| line), origin.format);
            }
            let at = clock.at(raw).filter(|at| view.includes(Some(*at)));
            entries.extend(at.map(|at| told(case, subject, &line, at, raw.place)));
        }
        entries
    };
    let (parts, mut entries) = (search::parts(case, files, view.window), Vec::new());
    search::read_in_order(
        case,
        &parts,
        |text| !occurrences(text).is_empty(),
        read,
        |_, found| {
            entries.extend(found);
            Ok(())
        },
    )?;
    Ok(entries)
}

fn request(subject: &Subject, line: &[u8], place: Place, all: bool) -> Option<Entry> {
    (all || !audit::is_plain_read(line)).then_some(())?;
    let record =
        audit::parse(line).filter(|record| record.is_notable() || (all && record.stage != "RequestReceived"))?;
    let (target, status) = (&record.object_ref, &record.response_status);
    let is_covered = subject.covers(&target.resource, &target.namespace, &target.name);
    let is_blamed = || status.code >= 400 && subject.is_named_in(status.message.as_bytes(), &target.namespace);
    (is_covered || (!subject.is(kind::NODE) && is_blamed())).then_some(())?;
    let request = Request {
        user: &record.user.username,
        verb: &record.verb,
        resource: &target.resource,
        subresource: &target.subresource,
        namespace: &target.namespace,
        name: &target.name,
        code: status.code,
        message: &status.message,
    };
    let is_central = subject.is_itself(&target.resource, &target.namespace, &target.name) || target.resource == "pods";
    let entry = Entry::of_request(&request, is_central, Time::parse(&record.stage_timestamp)?, place);
    Some(Entry { fingerprint: Some(hash((&record.id, &record.stage))), ..entry })
}

/// In plain words if a signature knows the line, and else as it is.
fn told(case: &Case, subject: &Subject, line: &Line, at: Time, place: Place) -> Entry {
    let (origin, signatures, message) = (&case.member(place.file).origin, case.signatures(), line.message());
    let is_mixed = origin.source == source::JOURNAL && !line.host.is_empty();
    let log = if is_mixed { source::of_program(line.program()) } else { &origin.source };
    let (matcher, mut literals, mut known) = (signatures.matcher(&origin.source), Vec::new(), Vec::new());
    matcher.literals.find(&line.payload, &mut literals);
    matcher.confirm(signatures.all(), log, &message, &mut literals, |id, _, fields| {
        known.extend(
            signatures
                .all()
                .get(id)
                .filter(|signature| !signature.says.is_empty())
                .map(|signature| (signature, fields)),
        );
    });
    // One line can list several pods.
    let ours = known.iter().find(|(_, fields)| subject.covers("Pod", fields.get("namespace"), fields.get("pod")));
    let entry = match ours.or(known.first()) {
        Some((signature, fields)) => Entry::known(signature, fields.fields(), log, at, place),
        None => {
            let (kind, tone) = match line.level() {
                Level::Info => ("log", Tone::Routine),
                Level::Warning => ("warning-log", Tone::Trouble),
                Level::Error | Level::Fatal => ("error-log", Tone::Trouble),
            };
            Entry::new(Step::new(kind, log, at, PREAMBLE.replace(&message, ""), place), tone, ())
        }
    };
    // A klog header makes a line unique. Other lines can be the same in two pods.
    let writer = if parse::klog::has_header(&line.payload) { None } else { Some((&origin.pod, &line.host)) };
    Entry { fingerprint: Some(hash((line.payload.trim_ascii(), writer))), ..entry }
}
