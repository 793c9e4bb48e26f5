//! A terminal session. Its objects are read from the whole of it, and each log in it is a member of its own.

use regex::bytes::regex;

use super::{Format, Origin, Run, loose, source};
use crate::parse::pasted::command::{Command, Section, sections};
use crate::parse::{self, colour, pasted, record};

/// Whether it takes more than reading the text as one log or as documents.
pub fn is_session(head: &[u8]) -> bool {
    let sections = sections(head);
    let has_output = |section: &&Section| !head[section.range.clone()].trim_ascii().is_empty();
    let outputs = sections.iter().filter(has_output).count();
    if outputs < 2 && loose::is_objects(head) {
        return false;
    }
    sections.iter().filter(has_output).any(|section| match &*section.command.verb {
        "logs" => true,
        _ if section.command.prints_log() && outputs > 1 => true,
        _ => !section.command.prints_documents() && pasted::is_readable(&head[section.range.clone()], &section.command),
    })
}

pub fn logs_in(text: &[u8]) -> Vec<super::Section> {
    let log = |Section { command, mut range, mut first_line }: Section| {
        let output = &text[range.clone()];
        let origin = if command.verb == "logs" {
            let remarks = parse::lines(output).take_while(|(_, line)| is_clients_own(line)).count();
            let start = parse::lines(output).nth(remarks)?.0;
            (range.start, first_line) = (range.start + start, first_line + remarks as u32);
            pod_log(&command, &String::from_utf8_lossy(&output[..start]), &output[start..])?
        } else if parse::lines(output).take(4).any(|(_, line)| line.trim_ascii_start().starts_with(b"Loaded: ")) {
            Origin::new(Format::Journal, source::JOURNAL)
        } else if command.prints_documents() || !has_timed_lines(output) && pasted::is_readable(output, &command) {
            return None;
        } else {
            Some(loose::one_output(&[], output)).filter(|origin| origin.format.is_log())?
        };
        Some(super::Section { origin, range, first_line })
    };
    sections(text).into_iter().filter_map(log).filter(|log| !text[log.range.clone()].trim_ascii().is_empty()).collect()
}

/// Without prompts, a log and a description may stand side by side.
fn has_timed_lines(output: &[u8]) -> bool {
    let unindented = parse::lines(output).filter(|(_, line)| !line.starts_with(b" "));
    unindented.filter(|(_, line)| record::peel(line, Format::Journal).is_timed()).nth(1).is_some()
}

/// What `kubectl logs` says itself, before the log or in its place.
fn is_clients_own(line: &[u8]) -> bool {
    let remark = regex!(
        r"(?-u)^(?:Error: )?(?:Error from server|Default(?:ed|ing) container |Found \d+ pods, using |[Uu]nable to retrieve container logs|error: (?:container \S+ is not valid|a container name must|timed out waiting|You must be logged in))"
    );
    line.trim_ascii().is_empty() || remark.is_match(&colour::strip(line))
}

/// The pod is `Kind/name` where the command names only its owner. The case finds the pod then, and its container.
fn pod_log(command: &Command, remarks: &str, log: &[u8]) -> Option<Origin> {
    let unnamed = loose::one_output(&[], log);
    let Some(target) =
        command.operands.first().filter(|_| matches!(unnamed.format, Format::Log | Format::Other | Format::Journal))
    else {
        return unnamed.format.is_log().then_some(unnamed);
    };
    let remarked = |form: &regex::Regex| form.captures(remarks).map(|found| found.extract::<1>().1[0]);
    let target = remarked(regex::regex!(r"using (pod/\S+)")).unwrap_or(target);
    let (resource, name) = target.split_once('/').unwrap_or(("pod", target));
    let container = command.option(&["-c", "--container"]).or(command.operands.get(1).map(String::as_str));
    let mut origin = match container.or(remarked(regex::regex!(r#"Defaulted container "([^"]+)""#))) {
        Some(container) => Origin::container_log(&command.namespace, name, container, Run::Current),
        None => Origin::whole_pod_log(&command.namespace, name, name),
    };
    if source::CONTROL_PLANE.contains(&&*unnamed.source) && command.namespace.is_empty() {
        origin.source = unnamed.source;
    }
    if let Some(kind) = pasted::kind_named(resource).filter(|kind| *kind != "Pod") {
        origin.pod = format!("{kind}/{name}");
    }
    let run = if command.option(&["-p", "--previous"]).is_some() { Run::Previous } else { Run::Current };
    Some(Origin { run, ..origin })
}
