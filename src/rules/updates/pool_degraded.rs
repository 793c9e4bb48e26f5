use crate::cluster::pool::Report;
use crate::rules::common::last_words::LastWords;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "pool-degraded",
    summary: "A machine config pool cannot bring its nodes to their configuration.",
    explanation: "\
Reads each MachineConfigPool's conditions, its nodes' annotations and its latest MachineOSBuild. It tells a configuration \
that cannot be rendered, and an OS image that cannot be built, from nodes that cannot apply it. It is shown as the symptom \
of a blocked drain or of config drift where the nodes report those. A pool that is merely updating or paused is left alone.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Render: "its configuration cannot be rendered",
    Build: "its OS image cannot be built",
    PinnedImages: "its pinned images cannot be pulled",
    Drain: "nodes cannot be drained",
    Apply: "nodes cannot apply their configuration",
}

const BUILD_NAMESPACE: &str = "openshift-machine-config-operator";

fn check(case: &Case) -> Vec<Finding> {
    let reports = LazyCell::new(|| group_by(pool::reports(case), |report| report.pool));
    let finding = |pool: Object| {
        // Before 4.20 a failed build does not show on its pool.
        let condition = pool::degradation(pool).or_else(|| pool::build(case, pool.name())?.when_true("Failed"))?;
        Some(finding(case, pool, condition, reports.get(pool.name()).map_or(&[], Vec::as_slice)))
    };
    case.objects(kind::MACHINE_CONFIG_POOL).into_iter().filter_map(finding).collect()
}

fn finding(case: &Case, pool: Object, condition: Condition, reports: &[Report]) -> Finding {
    let is_drain = |report: &Report| case.read("node-drain-timed-out", &report.error).is_some();
    let why = match condition.name {
        "RenderDegraded" => Why::Render,
        "ImageBuildDegraded" | "BuildFailed" | "Failed" => Why::Build,
        "PinnedImageSetsDegraded" => Why::PinnedImages,
        _ if !reports.is_empty() && reports.iter().all(is_drain) => Why::Drain,
        _ => Why::Apply,
    };
    let reports = if matches!(why, Why::Drain | Why::Apply) { reports } else { &[] };
    let told = match why {
        _ if reports.is_empty() => why.to_string(),
        Why::Drain => format!("{} cannot be drained", count(reports.len(), "node")),
        _ => format!("{} cannot apply the configuration", count(reports.len(), "node")),
    };
    let name = pool.name();
    let mut finding =
        Finding::new(RULE.name, pool.reference(), format!("Pool {name} is degraded: {told}"), condition.place());
    finding.because(why);
    finding.tell_stated("pool-degraded", condition.since, format!("Pool {name} became degraded"), condition.place());
    let age = condition.since.map(|since| format!(" {}", lasting(case, since))).unwrap_or_default();
    finding.say(format!("Pool {name} had been degraded{age}, with {} up to date.", pool::progress(pool)));
    if let Some(first) = reports.first() {
        finding.say(format!("Node {} reports \"{}\".", first.node, abridged(&first.error)));
        if reports.len() > 1 {
            finding.say(format!("The degraded nodes are {}.", list(reports.iter().map(|report| &report.node), TOLD)));
        }
        finding.cite(reports.iter().map(|report| report.place).unique().take(TOLD));
    } else if !condition.message.is_empty() {
        finding.say(format!("It reports \"{}\".", abridged(condition.message)));
    }
    finding.say("Until that is fixed, no configuration change or update completes on this pool.");
    finding.breaks(Need::Updated, [pool.reference()]);
    for node in reports.iter().map(|report| ObjectRef::node(&report.node)) {
        finding.needed(Need::Updated, node.clone(), case.now());
        finding.accuse([node]);
    }
    let describe = command("describe", &pool.reference());
    match why {
        Why::Build => tell_build(case, name, &mut finding),
        Why::Render => {
            let named = case.read("config-named", condition.message);
            finding.accuse(named.map(|it| ObjectRef::global("MachineConfig", it.get("name"))));
            finding.advise(format!("Correct or remove the MachineConfig that the error is about: {describe}"));
        }
        _ => finding.advise(match finding.culprits.first() {
            Some(node) => format!("See what happened on a degraded node: {}", command("timeline", node)),
            None => format!("Read the pool's conditions: {describe}"),
        }),
    }
    finding.advise("Do not delete rendered configs.");
    finding.advise("Do not edit the nodes' machine config annotations.");
    finding
}

/// The build's condition only says that its Job failed. The error is in the log of its pod.
fn tell_build(case: &Case, pool: &str, finding: &mut Finding) {
    let build = pool::build(case, pool);
    finding.accuse(build.map(Object::reference));
    finding.breaks(Need::Serves, finding.culprits.clone());
    let job = build.map_or(format!("build-{pool}-"), |build| format!("build-{}", build.name()));
    let pods = case.objects_in(kind::POD, BUILD_NAMESPACE).into_iter().filter(|pod| pod.name().starts_with(&job));
    let latest = pods.max_by_key(|pod| pod.created());
    let failed =
        latest.into_iter().flat_map(Pod::containers).filter(|it| it.last_exit().is_some_and(|exit| exit.code != 0));
    match failed.filter_map(|container| LastWords::of(case, container)).next() {
        Some(words) => {
            finding.say(format!("The build's log ends with \"{}\".", abridged(&words.text)));
            finding.cite([words.place]);
        }
        None => finding.lacks("The log of the build's pod, which has the error, was not collected."),
    }
    finding.breaks(Need::Runs, latest.into_iter().flat_map(|pod| [pod.reference(), pod.workload()]));
    finding.advise("Correct the Containerfile or the registry secrets in the pool's MachineOSConfig.");
    finding
        .advise("To build again without a change, give that the annotation machineconfiguration.openshift.io/rebuild.");
}
