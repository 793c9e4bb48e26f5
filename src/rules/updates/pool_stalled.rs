use crate::cluster::taint::{self, Taint};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "pool-stalled",
    summary: "A machine config pool is updating, reports no fault, and gets no further.",
    explanation: "\
Looks at a pool that has been updating for an hour, and is neither paused nor degraded. It fires if a node was told to \
update and has no ready machine config daemon, and then names the taint that keeps the daemon off. It also fires if \
nodes that somebody cordoned use up the pool's `maxUnavailable`, so that no other node is started. A pool in which a node \
is at work is left alone.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check: |case| case.objects(kind::MACHINE_CONFIG_POOL).into_iter().filter_map(|it| finding(case, it)).collect(),
};

reasons! {
    Daemon: "a node has no machine config daemon",
    Cordon: "cordoned nodes use up maxUnavailable",
}

const NAMESPACE: &str = "openshift-machine-config-operator";
const DAEMON: &str = "machine-config-daemon";
const STALLED_AFTER: Span = Span::hours(1);

pub fn is_stalled(case: &Case, pool: Object) -> bool {
    pool.kind == kind::MACHINE_CONFIG_POOL && obstacle(case, pool).is_some()
}

fn daemon_on<'a>(case: &'a Case, node: Object) -> Option<Object<'a>> {
    let mut pods = case.objects_in(kind::POD, NAMESPACE).into_iter();
    pods.find(|pod| pod.name().starts_with(DAEMON) && pod.node_name() == node.name())
}

/// Why a pool gets no further, and on which nodes.
fn obstacle<'a>(case: &'a Case, pool: Object) -> Option<(Why, Vec<Object<'a>>)> {
    let since = pool.when_true("Updating")?.since?;
    if case.now() - since < STALLED_AFTER || pool::is_degraded(pool) || pool.get("spec.paused").is_true() {
        return None;
    }
    let nodes = pool::nodes(case, pool.name()).collect_vec();
    let is_asked =
        |node: &Object| node.machine_config("currentConfig").str() != node.machine_config("desiredConfig").str();
    let has_daemons = case.objects_in(kind::POD, NAMESPACE).iter().any(|pod| pod.name().starts_with(DAEMON));
    let lacks_daemon =
        |node: &Object| has_daemons && node.is("Ready") && !daemon_on(case, *node).is_some_and(|it| it.is("Ready"));
    let (asked, idle): (Vec<Object>, Vec<Object>) = nodes.iter().partition(|node| is_asked(node));
    if !asked.is_empty() {
        return asked.iter().all(|node| lacks_daemon(node) && !node.is_updating()).then_some((Why::Daemon, asked));
    }
    let target = pool.get("spec.configuration.name").str();
    let is_waiting =
        |node: &Object| !node.is_cordoned() && ![target, ""].contains(&node.machine_config("currentConfig").str());
    let cordoned = idle.iter().copied().filter(|node| node.is_cordoned() && !node.is_draining()).collect_vec();
    (!target.is_empty() && idle.iter().any(is_waiting) && cordoned.len() >= max_unavailable(pool, nodes.len()))
        .then_some((Why::Cordon, cordoned))
}

/// A percentage is rounded down, and one node is always allowed.
fn max_unavailable(pool: Object, nodes: usize) -> usize {
    let stated = pool.get("spec.maxUnavailable").str();
    let share = stated
        .strip_suffix('%')
        .and_then(|percent| percent.parse::<usize>().ok())
        .map(|it| nodes.saturating_mul(it) / 100);
    share.or(stated.parse().ok()).unwrap_or(1).max(1)
}

fn finding(case: &Case, pool: Object) -> Option<Finding> {
    let ((why, nodes), updating) = (obstacle(case, pool)?, pool.when_true("Updating")?);
    let (name, first, names) = (pool.name(), *nodes.first()?, list(nodes.iter().map(|node| node.name()), TOLD));
    let mut finding =
        Finding::new(RULE.name, pool.reference(), format!("Pool {name} gets no further: {why}"), updating.place());
    finding.because(why);
    finding.tell_stated("rollout-started", updating.since, format!("Pool {name} began to update"), updating.place());
    finding.say(format!(
        "Pool {name} had been updating {}, with {} done.",
        lasting(case, updating.since?),
        pool::progress(pool)
    ));
    finding.accuse(nodes.iter().map(|node| node.reference()));
    finding.breaks(Need::Updated, finding.culprits.iter().cloned().chain([pool.reference()]).collect_vec());
    if why == Why::Cordon {
        let most = count(max_unavailable(pool, pool::nodes(case, name).count()), "node");
        finding.say(format!(
            "It may have {most} unavailable, and the cordon on {names}, which is not its own, uses that up."
        ));
        finding.cite(nodes.iter().take(TOLD).map(|node| node.cite("spec.unschedulable")));
        finding.advise(format!(
            "If the cordon has served its purpose, lift it: `oc adm uncordon {}`",
            shell_word(first.name())
        ));
        finding.advise("Do not raise maxUnavailable for the control plane.");
        return Some(finding);
    }
    finding.say(format!("It waits for {names}, where no machine config daemon is ready to do the work."));
    finding.cite([first.place_of(first.machine_config("desiredConfig"))]);
    let daemon_set = ObjectRef::new("DaemonSet", NAMESPACE, DAEMON);
    let gathered = case.resolve(&daemon_set);
    let keeps_off = |it: &Taint| !taint::is_built_in(it.key) && gathered.is_some_and(|daemons| !it.admits(daemons));
    match (daemon_on(case, first), Taint::all_of(first).find(keeps_off)) {
        (Some(pod), _) => finding.needed(Need::Runs, pod.reference(), case.now()),
        (None, Some(taint)) => {
            finding.say(format!("DaemonSet {DAEMON} does not tolerate its taint {taint}."));
            finding.cite([taint.place()]);
            finding.accuse([daemon_set, ObjectRef::global("Taint", taint.key)]);
            finding.advise("Lift the taint until the node has been updated.");
        }
        (None, None) => finding.needed(Need::Runs, daemon_set, case.now()),
    }
    finding.advise(format!("See which nodes have a daemon: `mustread get pods -n {NAMESPACE} -o wide`"));
    Some(finding)
}
