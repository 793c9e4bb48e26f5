//! `systemctl status`. A unit becomes an object, so that rules find and cite it like any other.

use regex::regex;
use serde_json::json;

use super::command::Command;
use super::outline::{Entry, Line};
use super::values::{age, number_or_text, shown};
use crate::parse::document::Tree;
use crate::parse::{Format, record};

/// The unit in `● kubelet.service - Kubernetes Kubelet`.
pub fn heading(line: &str) -> Option<&str> {
    regex!(r"^(?:\S{1,3} )?([\w@.:-]+)\.service(?: - |\s*$)").captures(line).map(|found| found.extract::<1>().1[0])
}

pub fn read(lines: &[Line], command: &Command) -> Option<Tree> {
    let unit = heading(lines.first()?.1)?;
    let entries = || lines.iter().map(|line| Entry::of_line(*line));
    let active = entries().find(|entry| entry.label == "Active")?;
    let (_, [state, detail, rest]) = regex!(r"^(\w+)(?: \(|)([^)]*)\)?(.*)").captures(active.value)?.extract();
    let logged =
        lines.iter().map(|(_, line)| record::peel(line.as_bytes(), Format::Journal).host).find(|it| !it.is_empty());
    let node = logged.map_or_else(|| command.host.clone(), |host| String::from_utf8_lossy(&host).into_owned());
    let main = entries().find(|entry| entry.label == "Main PID");
    let exit = main.and_then(|main| regex!(r"status=(\d+)").captures(main.value).map(|code| number_or_text(&code[1])));
    let result = regex!(r"Result: ([\w-]+)").captures(active.value).map(|found| found[1].to_owned());
    let object = active.tree(json!({
        "apiVersion": "systemd/v1",
        "kind": "Unit",
        "metadata": {"name": shown(&node).map_or_else(|| unit.to_owned(), |node| format!("{unit}@{node}"))},
        "spec": {"unit": unit, "nodeName": shown(&node)},
        "status": {"activeState": state, "subState": shown(detail).filter(|it| !it.contains(':')), "result": result, "exitCode": exit},
    }));
    Some(object.with("status.since", Tree::ago(active.at, rest.split_once("; ").and_then(|(_, since)| age(since)))))
}
