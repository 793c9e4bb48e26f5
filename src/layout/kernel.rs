//! The output of `dmesg`, in a must-gather, in a sosreport or loose.

use regex::bytes::regex;

use super::{Format, Origin, source};
use crate::parse;

const SAMPLE_LINES: usize = 10;

pub fn classify(parts: &[&str], head: &[u8]) -> Option<Origin> {
    let node = match *parts {
        [.., "nodes", node, "dmesg"] => node,
        // The report is named `sosreport-<host>-<date>-<id>`.
        [.., report, "sos_commands", "kernel", "dmesg"] => {
            let host = regex::regex!(r"^sosreport-(.+?)-(?:\d+-)?\d{4}-\d\d-\d\d").captures(report);
            host.and_then(|host| host.get(1)).map_or("", |host| host.as_str())
        }
        // A container may print such lines too.
        _ if !parts.contains(&"pods") && is_dmesg(head) => "",
        _ => return None,
    };
    Some(Origin::new(Format::Log, source::KERNEL).on_node(node))
}

/// Its lines begin with the seconds since the boot, or with `-T` with a date. A prompt may come first.
fn is_dmesg(head: &[u8]) -> bool {
    let stamp = regex!(r"(?-u)\A\[(?: *\d+\.\d{6}|\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4})\]");
    let lines: Vec<_> = parse::lines(head).take(SAMPLE_LINES).map(|(_, line)| line).collect();
    let has_brackets = lines.iter().take(3).any(|line| line.starts_with(b"["));
    // A journal in `short-monotonic` form has a host and a program there too.
    let is_journal = lines.iter().any(|line| regex!(r"(?-u)\A\[ *\d+\.\d+\] \S+ [\w.-]+\[\d+\]: ").is_match(line));
    has_brackets && !is_journal && lines.iter().filter(|line| stamp.is_match(line)).count() * 2 > lines.len()
}
