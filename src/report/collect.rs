//! The commands that collect what a report's open questions need, as one block for the customer to paste.

use itertools::Itertools;

use super::Report;
use super::model::Finding;
use super::prose::{Piece, pieces};
use crate::case::{Case, ObjectRef, kind};
use crate::cluster::Node;
use crate::layout::source;
use crate::rules::Severity;
use crate::wording::shell_word;

pub const HEADING: &str = "To collect next";
pub const REQUEST: &str = "Please run these commands, and send us the files that they write.";
const INSPECT: &str = "oc adm inspect ";
const LONGEST_FILE_NAME: usize = 80;

pub fn commands(case: &Case, report: &Report) -> Vec<String> {
    let faults = report.findings.iter().filter(|finding| finding.severity > Severity::Info).collect_vec();
    // Without objects, or without the namespace asked about, the whole report is an open question.
    let is_basic = |source: &str| source == source::OBJECTS || source.starts_with("namespace ");
    let basics = report.coverage.missing.iter().filter(|it| is_basic(&it.source)).map(|it| it.collect_with.clone());
    let open = || faults.iter().filter(|finding| !finding.status.is_over()).flat_map(|finding| parties(finding));
    let namespaces = open().map(ObjectRef::namespace).filter(|name| !name.is_empty()).unique();
    let namespaces = namespaces.filter(|name| !is_collected(case, name));
    let namespaces = namespaces.map(|name| case.command(&format!("{INSPECT}ns/{}", shell_word(name))));
    let silent = open().filter(|object| object.kind == kind::NODE.name).map(|node| node.name.as_str()).unique();
    let silent = silent.filter(|node| case.covered(source::KUBELET).all(|log| log.node != *node)).collect_vec();
    let is_repeated =
        |command: &&str| command.contains(" -u kubelet") && command.split(' ').any(|word| silent.contains(&word));
    let asked = faults.iter().flat_map(|finding| asked_for(finding)).filter(|command| !is_repeated(command));
    let journals = silent.iter().map(|node| journal(case, node));
    let all = basics.chain(namespaces).chain(asked.map(str::to_owned)).chain(journals).unique();
    let (inspections, others): (Vec<_>, Vec<_>) = all.partition(|command| command.starts_with("oc adm inspect ns/"));
    let targets = inspections.iter().map(|command| &command[INSPECT.len()..]).join(" ");
    let inspection = (!targets.is_empty()).then(|| format!("{INSPECT}{targets}"));
    inspection.into_iter().chain(others).map(saved).collect()
}

/// Victims count only where they are what the finding is about, as the nodes of a pool are.
fn parties(finding: &Finding) -> impl Iterator<Item = &ObjectRef> {
    let is_about_nodes = [kind::NODE.name, kind::MACHINE_CONFIG_POOL.name].contains(&finding.subject.kind.as_str());
    let nodes = finding.affected.iter().filter(move |object| is_about_nodes && object.kind == kind::NODE.name);
    [&finding.subject].into_iter().chain(&finding.culprits).chain(nodes)
}

fn is_collected(case: &Case, namespace: &str) -> bool {
    case.was_listed(kind::POD, namespace) || !case.objects_in(kind::POD, namespace).is_empty()
}

/// The commands among its gaps that the customer can run as they stand.
fn asked_for(finding: &Finding) -> impl Iterator<Item = &str> {
    finding.missing.iter().flat_map(|sentence| pieces(sentence)).filter_map(|piece| match piece {
        Piece::Command(command) if !command.starts_with("mustread ") && !command.contains("NAME") => Some(command),
        _ => None,
    })
}

/// `oc adm node-logs` asks the node's kubelet, which a node that is down does not have.
fn journal(case: &Case, node: &str) -> String {
    let is_down = case.object(kind::NODE, "", node).is_some_and(|node| node.down().is_some());
    match is_down && !case.is_plain_kubernetes() {
        true => format!("ssh {} sudo journalctl --utc -u kubelet -u crio", shell_word(&format!("core@{node}"))),
        false => case.command(&format!("oc adm node-logs {} -u kubelet -u crio", shell_word(node))),
    }
}

/// A command that prints gets a file, named after its words.
fn saved(command: String) -> String {
    if ["must-gather", INSPECT, "--output-directory", " > "].iter().any(|writes| command.contains(writes)) {
        return command;
    }
    let is_filler =
        |word: &&str| word.starts_with('-') || ["", "oc", "adm", "kubectl", "ssh", "core", "sudo"].contains(word);
    let words =
        command.split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c)).filter(|word| !is_filler(word));
    let mut length = 0;
    let name = words.take_while_inclusive(|word| {
        length += word.len();
        length < LONGEST_FILE_NAME
    });
    format!("{command} > {}.txt", name.collect_vec().join("_"))
}
