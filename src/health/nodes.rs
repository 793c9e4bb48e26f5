//! The nodes, their load and versions, and their Machines.

use foldhash::HashMap;
use itertools::Itertools;

use super::check::Flaw;
use super::{Exam, Outcome, Part, drain};
use crate::case::{Kind, Object, kind};
use crate::cluster::ailment::ailments;
use crate::cluster::load::{Amounts, Load};
use crate::cluster::release::Release;
use crate::cluster::{Node, pod};
use crate::wording::{count, list};

const MACHINE: Kind = Kind::new("machine.openshift.io", "Machine");
const FULL_PERCENT: f64 = 90.0;

pub fn unready_nodes<'a, 'case>(nodes: &'a [Object<'case>]) -> impl Iterator<Item = &'a Object<'case>> {
    nodes.iter().filter(|node| !node.is("Ready"))
}

pub(super) fn examine(exam: &Exam, part: &mut Part) {
    let nodes = exam.case.objects(kind::NODE);
    let Some(place) = nodes.first().map(|first| first.place()) else {
        part.unknown("node-not-ready", "No Nodes were collected");
        drain::budgets(exam, part, 0);
        return;
    };
    let unready = unready_nodes(&nodes).map(|node| {
        let outcome = if node.is_updating() { exam.blocker() } else { Outcome::Fail };
        match node.down() {
            Some(ready) => Flaw::stated(outcome, *node, "not ready", ready),
            None => Flaw::at(outcome, *node, "not ready", "status"),
        }
    });
    part.judge("node-not-ready", (format!("{0} of {0} nodes are ready", nodes.len()), place), unready)
        .explained_by_why();

    let pressed = nodes.iter().flat_map(|node| {
        ailments(*node).filter(|(condition, ..)| condition.name != "Ready").map(|(condition, ..)| {
            Flaw::stated(exam.blocker(), *node, &format!("reporting {}", condition.name), condition)
        })
    });
    part.judge("node-pressure", ("No node is short of memory, disk, process IDs or a network", place), pressed)
        .explained_by_why();

    let cordoned = nodes.iter().filter(|node| node.is_cordoned());
    let cordoned = cordoned.map(|node| Flaw::at(exam.blocker(), *node, "cordoned", "spec.unschedulable"));
    part.judge("node-cordoned", ("No node is cordoned", place), cordoned)
        .fix("It counts against its pool's maxUnavailable. Once the work on it is done: `oc adm uncordon NAME`");

    versions(part, &nodes);
    let phases = machines(exam, part);
    let pods = pod::by_node(exam.case);
    let loads =
        nodes.iter().map(|node| Load::of(*node, pods.get(node.name()).map_or(&[], Vec::as_slice))).collect_vec();
    fullness(part, &loads);
    drain::budgets(exam, part, nodes.len());
    drain::room(exam, part, &loads);

    part.counts(kind::NODE, nodes.len());
    let row = |node: &Object| {
        let ready = node.is("Ready").then_some("Ready");
        let ailing = ailments(*node).map(|(_, word, _)| word);
        let state = ready.into_iter().chain(ailing).chain(node.is_cordoned().then_some("Cordoned")).join(", ");
        let [kubelet, kernel] =
            ["kubeletVersion", "kernelVersion"].map(|key| node.get("status.nodeInfo").key(key).str());
        let phase = phases.get(node.name()).copied().unwrap_or_default();
        part.row(
            &node.reference(),
            node.place(),
            [&node.name(), &state, &node.roles().unique().join(","), &kubelet, &kernel, &phase],
        )
    };
    let rows = nodes.iter().map(row).collect();
    part.table("Nodes", "Name | State | Roles | Kubelet | Kernel | Machine", rows);
    let row = |load: &Load| {
        let [[cpu, memory], [cpu_limit, memory_limit]] =
            [load.requests, load.limits].map(|it| it.against(load.allocatable));
        let node = load.node;
        part.row(
            &node.reference(),
            node.cite("status.allocatable"),
            [&node.name(), &load.pods.len(), &cpu, &cpu_limit, &memory, &memory_limit],
        )
    };
    let rows = loads.iter().filter(|load| load.is_known()).map(row).collect();
    part.table(
        "Load of the collected pods against allocatable; usage was not collected",
        "Name | Pods | CPU requests | CPU limits | Memory requests | Memory limits",
        rows,
    );
}

fn versions(part: &mut Part, nodes: &[Object]) {
    const PATH: &str = "status.nodeInfo.kubeletVersion";
    let version =
        |node: &Object| Some((node.get(PATH).str().split('+').next()?.parse::<Release>().ok()?, node.cite(PATH)));
    let Some((newest, place)) = nodes.iter().filter_map(version).max() else { return };
    let behind = nodes.iter().filter_map(|node| {
        let (own, _) = version(node).filter(|(own, _)| own.is_before(&newest))?;
        let detail = format!("its kubelet is {own}, and the newest is {newest}");
        Some(Flaw::at(Outcome::Warn, *node, "behind", PATH).because(&detail))
    });
    part.judge("node-version-skew", (format!("Every kubelet is {newest}"), place), behind)
        .fix("Let its pool finish updating, or unpause it.")
        .advisory();
}

/// Returns the phase of each node's Machine.
fn machines<'a>(exam: &Exam<'a>, part: &mut Part) -> HashMap<&'a str, &'a str> {
    let machines = exam.case.objects(MACHINE);
    let phase = |machine: &Object<'a>| machine.get("status.phase").str();
    if let Some(first) = machines.first() {
        let others = machines.iter().filter(|it| phase(it) != "Running").map(|it| {
            let state = if phase(it).is_empty() { "without a phase".to_owned() } else { phase(it).to_lowercase() };
            let flaw = Flaw::at(Outcome::failing_if(phase(it) == "Failed"), *it, &state, "status.phase");
            flaw.because(it.get("status.errorMessage").str())
        });
        let well = format!("{0} of {0} Machines are running", machines.len());
        part.judge("machine-not-running", (well, first.place()), others).advisory();
    }
    machines.iter().map(|it| (it.get("status.nodeRef.name").str(), phase(it))).collect()
}

fn fullness(part: &mut Part, loads: &[Load]) {
    let known = loads.iter().filter(|load| load.is_known()).collect_vec();
    let Some(fullest) = known.iter().max_by(|a, b| a.fullness().total_cmp(&b.fullness())) else {
        return part.unknown("node-load", "No pods, or no node's allocatable resources, were collected").advisory();
    };
    let full = known.iter().filter(|load| load.fullness() >= FULL_PERCENT).map(|load| {
        let shares = Amounts::NAMES.iter().zip(load.requests.percent_of(load.allocatable));
        let shares = shares
            .filter(|(_, share)| *share >= FULL_PERCENT)
            .map(|(name, share)| format!("{}% of its {name}", share as u64));
        let detail = format!("pods request {}", list(shares, 2));
        Flaw::at(Outcome::Warn, load.node, "nearly full", "status.allocatable").because(&detail)
    });
    let pods = count(known.iter().map(|load| load.pods.len()).sum(), "collected pod");
    let well = format!("The {pods} request at most {}% of a node", fullest.fullness() as u64);
    part.judge("node-load", (well, fullest.node.cite("status.allocatable")), full).advisory();
}
