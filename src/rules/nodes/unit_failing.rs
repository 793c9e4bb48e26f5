use super::bootstrap;
use crate::case::names::generic;
use crate::rules::common::last_words::LastWords;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "unit-failing",
    summary: "A unit on a host keeps exiting: the kubelet, the runtime, the host's network setup or the bootstrap.",
    explanation: "\
Reads systemd's report of each exit, and the kubelet's and ovs-configuration's own last lines where systemd's are not \
kept. It quotes the error before the last exit. For bootkube it names the pods that the bootstrap waits for. The nodes \
on which a unit fails with one error are one finding.

It fires after three exits, or after one with which the unit's log ends. A loop that is over is told if it lasted 10 \
minutes. A unit that was told to stop has not failed. Units on which a cluster does not rest are information.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { #[tables("known-error")] Exits: "the unit exits with an error" }

const LOOP: usize = 3;
/// Each attempt of bootkube waits 20 minutes.
const SAME_EPISODE: Span = Span::minutes(45);
const MEMORABLE: Span = Span::minutes(10);
/// systemd restarts these units within seconds.
const RESTARTED_WITHIN: Span = Span::seconds(15);
/// A panic's stack traces stand between the error and the exit.
const SEARCHED_LINES: u32 = 2000;

/// By the start of a unit's name, what its failure means.
const EFFECTS: [(&[&str], &str); 7] = [
    (&["kubelet"], "Without it the node is not ready, and none of its pods is started or stopped."),
    (&["crio", "containerd", "docker"], "Without it the node runs no new container."),
    (
        &["kube-", "etcd", "k3s", "rke2", "microshift", "origin-", "atomic-openshift"],
        "The cluster cannot work without it.",
    ),
    (
        &["ovs", "openvswitch", "NetworkManager", "nodeip-configuration", "on-prem-resolv", "nmstate", "wait-for-"],
        "The node's network is not set up without it.",
    ),
    (&["machine-config-daemon"], "A new node does not start its kubelet before this unit has finished."),
    (&["rpm-ostreed", "ostree-finalize"], "The node's operating system cannot be updated without it."),
    (&["bootkube", "release-image", "node-image-pull"], "The install cannot go on before it has succeeded."),
];

/// The latest run of failures of one unit on one node.
struct Failures<'a> {
    unit: &'a str,
    node: &'a str,
    exits: Vec<Signal<'a>>,
    last: Signal<'a>,
    status: Status,
    /// The error, and its line.
    words: Option<(String, Place)>,
}

fn check(case: &Case) -> Vec<Finding> {
    let by_unit = |signature| group_by(case.signals(signature), |line| (line.get("name"), line.writer_node()));
    let (mut exits, mut last_lines, successes) =
        (by_unit("unit-exited"), by_unit("unit-gave-up"), by_unit("unit-succeeded"));
    let units: BTreeSet<_> = exits.keys().chain(last_lines.keys()).copied().collect();
    let failures = units.into_iter().filter_map(|key| {
        let succeeded = successes.get(&key).and_then(|lines| lines.last()).map(|line| line.at);
        let [exits, last_lines] = [&mut exits, &mut last_lines].map(|lines| lines.remove(&key).unwrap_or_default());
        Failures::new(case, exits, last_lines, succeeded)
    });
    let alike = group_by(failures, |it| (it.unit, it.status, it.words.as_ref().map(|(error, _)| generic(error))));
    alike.values().filter_map(|failures| finding(case, failures)).collect()
}

impl<'a> Failures<'a> {
    fn new(case: &Case, exits: Vec<Signal<'a>>, last_lines: Vec<Signal<'a>>, succeeded: Option<Time>) -> Option<Self> {
        let own = last_lines.last().copied();
        let exits = latest_run(if exits.is_empty() { last_lines } else { exits }, SAME_EPISODE);
        let (first, last) = (*exits.first()?, *exits.last()?);
        let (unit, node, number) = (last.get("name"), last.writer_node(), total(&exits));
        let is_loop = number >= LOOP;
        let pace = Span((last.at - first.at).0 / number.max(2).saturating_sub(1) as i64);
        let pause = match is_loop {
            _ if unit == bootstrap::UNIT => SAME_EPISODE,
            true => Span(2 * pace.0 + Span::minutes(1).0),
            false => RESTARTED_WITHIN,
        };
        let logs = [source::of_program(unit), last.source(), source::JOURNAL];
        let log = logs.into_iter().find(|log| case.has(log)).unwrap_or(last.source());
        let runs_pods = [source::KUBELET, source::RUNTIME].contains(&source::of_program(unit));
        let is_ready = case.object(kind::NODE, "", node).filter(|_| runs_pods).map(|node| node.is("Ready"));
        let status = match Watch::on(case, &[log], node).judge(last.at, pause) {
            _ if succeeded.is_some_and(|at| at >= last.at) => Status::Resolved,
            Status::Unknown if is_ready == Some(true) => Status::Resolved,
            Status::Unknown if is_ready == Some(false) => Status::Active,
            status => status,
        };
        let is_told = match status {
            Status::Resolved => is_loop && last.at - first.at >= MEMORABLE && pace < MEMORABLE,
            _ => is_loop || effect(unit).is_some(),
        };
        is_told.then_some(())?;
        let own = own.filter(|line| line.at >= first.at - MEMORABLE);
        let words = own.map(|line| (line.get("error").to_owned(), line.place)).or_else(|| last_words(case, last));
        Some(Failures { unit, node, exits, last, status, words })
    }
}

fn total(exits: &[Signal]) -> usize {
    exits.iter().map(|exit| exit.count()).sum()
}

fn effect(unit: &str) -> Option<&'static str> {
    EFFECTS.iter().find(|(starts, _)| starts.iter().any(|start| unit.starts_with(start))).map(|(_, effect)| *effect)
}

/// A journal does not say which unit a line is of. Among several programs, only the one named like the unit is sure.
fn last_words(case: &Case, exit: Signal) -> Option<(String, Place)> {
    let mut lines = case.journal_before(exit, SEARCHED_LINES);
    let is_shell_trace = |message: &str| message.starts_with('+');
    lines.retain(|(program, line)| program != "systemd" && !is_shell_trace(&line.message));
    let is_own = |program: &str| program.starts_with(source::of_program(exit.get("name")));
    let is_mixed = exit.source() == "systemd" && !lines.iter().map(|(program, _)| program).all_equal();
    lines.retain(|(program, _)| !is_mixed || is_own(program));
    let words = LastWords::in_lines(case, lines.into_iter().map(|(_, line)| line).collect())?;
    Some((words.text, words.place))
}

fn finding(case: &Case, failures: &[Failures]) -> Option<Finding> {
    let lead = failures.iter().max_by_key(|it| total(&it.exits))?;
    let (unit, began) = (lead.unit, failures.iter().filter_map(|it| it.exits.first()).map(|exit| exit.at).min()?);
    let names = failures.iter().filter_map(|it| given(it.node)).collect_vec();
    let on = if names.len() > 1 { format!(" on {}", count(names.len(), "node")) } else { after(" on ", lead.node) };
    let error = lead.words.as_ref().map_or("", |(error, _)| error);
    let known = case.read("known-error", error).unwrap_or_default();
    let fails = match (lead.status, total(&lead.exits)) {
        (Status::Resolved, _) => "kept failing",
        (_, exits) if exits < LOOP => "has failed",
        _ => "keeps failing",
    };
    let title = format!("Unit {unit} {fails}{on}{}", after(": ", innermost(error)));
    let mut finding = Finding::new(RULE.name, ObjectRef::component(unit), title, lead.last.place);
    finding.status = lead.status;
    finding.begins(began);
    finding.because(Reason::read(&known).unwrap_or(Why::Exits.into()));
    let is_master = |name: &&str| case.object(kind::NODE, "", name).is_some_and(Node::is_control_plane);
    finding.severity = match effect(unit) {
        None => Severity::Info,
        Some(_) if lead.status == Status::Active && names.iter().any(is_master) => Severity::Critical,
        Some(_) => Severity::Warning,
    };
    finding.say(format!(
        "Unit {unit}{} failed {}, last at {}{}.",
        after(" on ", lead.node),
        times(total(&lead.exits)),
        when(case, lead.last.at),
        after(" with status ", lead.last.get("status"))
    ));
    match &lead.words {
        Some((error, place)) => {
            finding.say(format!("It said \"{}\".", abridged(error)));
            finding.cite([*place]);
        }
        None => finding.lacks("The unit's own output is not in the case, so its error is not known."),
    }
    if unit == bootstrap::UNIT {
        bootstrap::explain(case, &mut finding);
    }
    if names.len() > 1 {
        finding.say(format!("The error is the same on {}, so look for what they share.", list(&names, TOLD)));
    }
    effect(unit).filter(|_| !lead.status.is_over()).into_iter().for_each(|effect| finding.say(effect));
    for it in failures.iter().take(TOLD) {
        finding.tell(Step::folded("unit-failed", &it.exits, format!("Unit {unit} failed{}", after(" on ", it.node))));
    }
    link(&mut finding, unit, &names, &known);
    finding.advise(given(known.get("advice")).map(|advice| format!("{advice}.")).unwrap_or_default());
    finding.advise(format!("Read the unit's whole journal on the host: `journalctl -b -u {}`", shell_word(unit)));
    finding.advise("Do not only reboot: the unit starts again with the same files.");
    Some(finding.excused(case))
}

fn link(finding: &mut Finding, unit: &str, names: &[&str], known: &FieldList) {
    let nodes = names.iter().map(|name| ObjectRef::node(name)).collect_vec();
    finding.accuse(nodes.clone());
    if finding.severity == Severity::Info {
        return;
    }
    finding.breaks(Need::Serves, [ObjectRef::component(unit)]);
    // Nodes and their pods do not rest on these from one minute to the next.
    if unit.contains("ostree") {
        return finding.breaks(Need::Updated, nodes);
    }
    if !unit.starts_with("kube-") {
        finding.breaks(Need::Unhindered, nodes.clone());
    }
    if source::of_program(unit) == source::RUNTIME {
        finding.breaks(Need::Runtime, nodes.clone());
    }
    let needs: &[Need] = match known.get("lies") {
        "storage" => &[Need::Disk, Need::Runtime],
        "host" => &[Need::Memory],
        _ if unit == source::KUBELET => &[Need::Runtime],
        _ => &[],
    };
    let last = finding.last_sign();
    nodes.into_iter().for_each(|node| finding.needed(needs, node, last));
}
