use crate::cluster::pool::Report;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "config-drift",
    summary: "A node's files or operating system differ from its machine config, or the change cannot be applied.",
    explanation: "\
Reads the reason with which a machine config daemon marks its node degraded, from the Node, its pool or the daemon's log: \
a file that was changed or removed, an unexpected OS image, a rendered config that is gone, a failed OS update, a \
change that cannot be applied, or a first config that differs from the one rendered at bootstrap. \
Nodes of one pool with the same fault in the same file are one finding.

It is resolved once the node is no longer degraded. Without the Node, it is active if the daemon said so within 10 \
minutes of the gather. A complaint that passed within 5 minutes is left alone.",
    tested_on: &[TestedOn::Constructed],
    reasons: Reasons { own: &[], tables: &["node-config-error"] },
    check,
};

/// The daemon retries at least once a minute.
const FRESH: Span = Span::minutes(10);
/// During an install a daemon can look for its config before that is rendered.
const PASSING: Span = Span::minutes(5);

struct Drift<'a> {
    report: Report<'a>,
    why: FieldList,
    status: Status,
    is_only_logged: bool,
    lines: Vec<Signal<'a>>,
}

fn check(case: &Case) -> Vec<Finding> {
    let is_drift = |line: &Signal| case.read("node-config-error", line.get("error")).is_some();
    let lines = case.signals("node-marked-degraded").into_iter().filter(is_drift);
    // Without its Pod, the daemon's name has to stand for the node.
    let mut lines = group_by(lines, |line| match (line.writer_node(), line.writer()) {
        ("", Some((daemon, _))) => format!("of {}", daemon.name),
        (node, _) => node.to_owned(),
    });
    let mut drifts = Vec::new();
    for report in pool::reports(case) {
        let Some(why) = case.read("node-config-error", &report.error) else { continue };
        let lines = lines.remove(&report.node).unwrap_or_default();
        drifts.push(Drift { report, why, status: Status::Active, is_only_logged: false, lines });
    }
    drifts.extend(only_logged(case, lines));
    let alike = group_by(drifts, |drift| {
        (drift.report.pool, drift.status, drift.why.get("cause").to_owned(), drift.why.get("file").to_owned())
    });
    alike.values().filter_map(|drifts| finding(case, drifts)).collect()
}

fn only_logged<'a>(case: &'a Case, lines: BTreeMap<String, Vec<Signal<'a>>>) -> impl Iterator<Item = Drift<'a>> {
    lines.into_iter().filter_map(|(node, lines)| {
        let (last, object) = (*lines.last()?, case.object(kind::NODE, "", &node));
        let has_state = object.is_some_and(|node| node.machine_config("state").exists());
        let status = if has_state { Status::Resolved } else { Watch::of(case, &[last.source()]).judge(last.at, FRESH) };
        if last.at - lines.first()?.at < PASSING && (status == Status::Resolved || lines.len() == 1) {
            return None;
        }
        let (error, pool) = (last.get("error").to_owned(), object.and_then(Node::pool).unwrap_or_default());
        let why = case.read("node-config-error", &error)?;
        let report = Report { node, pool, error, since: None, place: last.place };
        Some(Drift { report, why, status, is_only_logged: true, lines })
    })
}

/// A loose log does not say which node wrote it.
fn told(node: &str) -> String {
    if node.is_empty() { "an unnamed node".to_owned() } else { format!("node {node}") }
}

fn finding(case: &Case, drifts: &[Drift]) -> Option<Finding> {
    let lead = drifts.iter().min_by_key(|drift| drift.lines.is_empty())?;
    let (report, cause, file) = (&lead.report, lead.why.get("cause"), lead.why.get("file"));
    let names = drifts.iter().map(|drift| drift.report.node.as_str());
    let nodes = names.clone().filter(|name| !name.is_empty()).map(ObjectRef::node).collect_vec();
    let node = nodes.first().cloned().unwrap_or_else(|| ObjectRef::component("machine-config-daemon"));
    let (subject, who) = match drifts.len() {
        many if many > 1 && !report.pool.is_empty() => {
            (pool::reference(report.pool), format!("{many} {} nodes", report.pool))
        }
        1 => (node, told(&report.node)),
        many => (node, format!("{many} nodes")),
    };
    let in_file = if file.is_empty() { String::new() } else { format!(" ({file})") };
    let mut finding =
        Finding::new(RULE.name, subject, format!("Machine config fails on {who}: {cause}{in_file}"), report.place);
    finding.episode = format!("{cause} {file} {}", lead.status);
    finding.status = lead.status;
    finding.because(Reason::read(&lead.why)?);
    finding.breaks(Need::Updated, nodes.clone());
    finding.touches.extend((!report.pool.is_empty()).then(|| pool::reference(report.pool)));
    finding.cite(drifts.iter().map(|drift| drift.report.place).unique().take(TOLD));
    let error = abridged(report.error.trim_matches('"'));
    finding.tell(Step::folded(
        "node-degraded",
        &lead.lines,
        format!("The daemon marked {} degraded", told(&report.node)),
    ));
    let text = format!("Pool {} reported degraded nodes", report.pool);
    finding.tell_stated("pool-degraded", report.since, text, report.place);
    finding.say(format!("The machine config daemon marked {} degraded.", list(names.map(told), TOLD)));
    finding.say(format!("It reports \"{error}\"."));
    finding.say(match lead.status {
        Status::Resolved => "It had stopped saying so by the gather.",
        _ => "A degraded node takes no further change, so an update stops at it.",
    });
    if !file.is_empty() {
        finding.lacks(format!(
            "The archive does not show who changed {file}. That may have been long before the daemon noticed."
        ));
    }
    if lead.is_only_logged && lead.status == Status::Active {
        finding.confidence = Confidence::Likely;
    }
    if let Some(config) = given(lead.why.get("config")) {
        finding.touches.push(ObjectRef::global("MachineConfig", config));
        finding.breaks(Need::Exists, [ObjectRef::global("MachineConfig", config)]);
    }
    if let Some(known) = case.read("known-error", &report.error).filter(|it| it.get("lies") != "own") {
        finding.advise(format!("{}.", known.get("advice")));
    }
    let look = nodes.first().map_or("`mustread grep -F Degraded`".to_owned(), |node| command("timeline", node));
    finding.advise(format!("{}: {look}", lead.why.get("advice").replace("NODE", &inert(&report.node))));
    finding.advise("Do not delete rendered configs.");
    finding.advise(
        "Do not edit the node's annotations or force the daemon past its check until the difference is understood.",
    );
    finding.affected = nodes;
    Some(finding.excused(case))
}
