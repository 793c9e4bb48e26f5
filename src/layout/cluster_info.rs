//! `kubectl cluster-info dump`, as a folder or as one stream.

use memchr::memmem;
use regex::bytes::regex;

use super::{Origin, Run, Section, loose};
use crate::parse::count_newlines;

const START: &str = "==== START logs for container ";
const END: &str = "==== END logs for container ";

pub fn classify(parts: &[&str], head: &[u8]) -> Option<Origin> {
    let [.., folder, file] = *parts else { return None };
    match file.rsplit_once('.')? {
        ("logs", "txt") if head.starts_with(START.as_bytes()) => {
            Some(Origin { has_sections: true, ..Origin::default() })
        }
        ("pods" | "events" | "services" | "daemonsets" | "deployments" | "replicasets", "json" | "yaml")
            if loose::is_objects(head) =>
        {
            Some(Origin::objects().in_namespace(folder))
        }
        _ => None,
    }
}

/// The container that a `START` line at the top of `text` names.
pub fn first_container(text: &[u8]) -> Option<Origin> {
    let first = str::from_utf8(crate::parse::lines(text).next()?.1).ok()?;
    let (container, pod) = first.strip_prefix(START)?.strip_suffix(" ====")?.split_once(" of pod ")?;
    let (namespace, pod) = pod.split_once('/')?;
    Some(Origin::container_log(namespace, pod, container, Run::Current))
}

/// Each container's log lies between two lines that name it.
pub fn logs_in(text: &[u8]) -> Vec<Section> {
    let starts: Vec<usize> = memmem::find_iter(text, START).chain([text.len()]).collect();
    let (mut counted_to, mut line) = (0, 1);
    let logs = starts.windows(2).filter_map(|pair| {
        let start = pair[0] + memchr::memchr(b'\n', &text[pair[0]..pair[1]])? + 1;
        let log = &text[start..pair[1]];
        let log = &log[..memmem::find(log, END.as_bytes()).unwrap_or(log.len())];
        line += count_newlines(&text[counted_to..start]);
        counted_to = start;
        // The client's own error stands in the place of a log that it could not fetch.
        let is_log = !regex!(r"(?-u)\A(?:Request log error: |Read log error: |\s*\z)").is_match(log);
        let origin = first_container(&text[pair[0]..]).filter(|_| is_log)?;
        Some(Section { origin, range: start..start + log.len(), first_line: line })
    });
    logs.collect()
}
