use crate::cluster::pool::Report;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "pool-degraded",
    summary: "A machine config pool cannot bring its nodes to their configuration.",
    explanation: "\
Reads each MachineConfigPool's `Degraded`, `NodeDegraded` and `RenderDegraded` conditions and its nodes' annotations. It \
tells a configuration that cannot be rendered from nodes that cannot apply it, and is shown as the symptom of a blocked \
drain or of config drift where the nodes report those. A pool that is merely updating or paused is left alone.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Render: "its configuration cannot be rendered",
    Drain: "nodes cannot be drained",
    Apply: "nodes cannot apply their configuration",
}

fn check(case: &Case) -> Vec<Finding> {
    let degraded = case.objects(kind::MACHINE_CONFIG_POOL).into_iter().filter(|pool| pool::is_degraded(*pool));
    let reports = LazyCell::new(|| group_by(pool::reports(case), |report| report.pool));
    degraded.filter_map(|pool| finding(case, pool, reports.get(pool.name()).map_or(&[], Vec::as_slice))).collect()
}

fn finding(case: &Case, pool: Object, reports: &[Report]) -> Option<Finding> {
    let mut conditions =
        ["RenderDegraded", "NodeDegraded", "Degraded"].into_iter().filter_map(|name| pool.condition(name));
    let condition = conditions.find(|condition| condition.is_true())?;
    let name = pool.name();
    let all_report =
        |signature| !reports.is_empty() && reports.iter().all(|it| case.read(signature, &it.error).is_some());
    let nodes = count(reports.len(), "node");
    let (cause, why) = match condition.name {
        "RenderDegraded" => (Why::Render, None),
        _ if all_report("node-drain-timed-out") => (Why::Drain, Some(format!("{nodes} cannot be drained"))),
        _ if reports.is_empty() => (Why::Apply, None),
        _ => (Why::Apply, Some(format!("{nodes} cannot apply the configuration"))),
    };
    let title = format!("Pool {name} is degraded: {}", why.unwrap_or(cause.to_string()));
    let mut finding = Finding::new(RULE.name, pool.reference(), title, condition.place());
    finding.because(cause);
    let text = format!("Pool {name} became degraded: {}", quoted(condition.message));
    finding.tell_stated("pool-degraded", condition.since, text, condition.place());
    finding.culprits = reports.iter().map(|report| ObjectRef::node(&report.node)).collect();
    let age = condition.since.map(|since| format!(" {}", lasting(case, since))).unwrap_or_default();
    finding.say(format!("Pool {name} had been degraded{age}, with {} up to date.", pool::progress(pool)));
    match reports.first().filter(|_| condition.name != "RenderDegraded") {
        Some(first) => {
            finding.say(format!("The degraded nodes are {}.", list(reports.iter().map(|report| &report.node), TOLD)));
            finding.say(format!("{} reports \"{}\".", first.node, quoted(&first.error)));
            finding.cite(reports.iter().map(|report| report.place).unique().take(TOLD));
            finding
                .advise(format!("Start with a degraded node: {}", command("timeline", &ObjectRef::node(&first.node))));
        }
        None if condition.message.is_empty() => {}
        None => finding.say(format!("It reports \"{}\".", innermost(condition.message))),
    }
    finding.say("Until that is fixed, no configuration change or update completes on this pool.");
    finding.breaks(Need::Updated, [pool.reference()]);
    for node in finding.culprits.clone() {
        finding.needed(Need::Updated, node, case.now());
    }
    let advice = if condition.name == "RenderDegraded" {
        "Correct or remove the MachineConfig that the error names"
    } else {
        "Read the pool's conditions"
    };
    finding.advise(format!("{advice}: {}", command("describe", &pool.reference())));
    finding.advise("Do not delete rendered configs or edit the nodes' machine config annotations.");
    Some(finding)
}
