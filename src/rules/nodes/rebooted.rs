use super::alike;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "node-rebooted",
    summary: "A node rebooted, and nothing in the cluster had asked for it.",
    explanation: "\
Reads the kubelet's report of a new boot ID, as an Event or in its log. Without one, it goes by the containers of three \
pods that were all found dead in the same moment, as after a power loss. A reboot is planned if it falls in an install \
or update, or if the node was cordoned, drained or told to reboot in the hour before. Planned reboots are one piece of \
history for each pool.

Any other reboot is a warning that is over. It is active if the node rebooted three times, the last within 30 minutes \
of the gather.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { Unplanned: "no update or drain came before", Planned: "an update or a drain" }

/// A drain comes first, and the machine-config daemon allows it an hour.
const ORDERED_WITHIN: Span = Span::hours(1);
const SAME_EPISODE: Span = Span::hours(2);
const LOOP: usize = 3;
const RECENT: Span = Span::minutes(30);
const SAME_MOMENT: Span = Span::seconds(2);
const FEWEST_LOST: usize = 3;
/// A status keeps its last exit for months, and the Events that would show a plan only for hours.
const FORGOTTEN: Span = Span::hours(3);
const BOOTS_TOLD: usize = 6;

/// When each node was cordoned, drained or told to reboot, in order of time.
pub struct Orders<'a>(HashMap<&'a str, Vec<Time>>);

impl<'a> Orders<'a> {
    pub fn of(case: &'a Case) -> Orders<'a> {
        let reasons = ["Reboot", "Drain", "Cordon", "OSUpdateStarted", "PendingConfig", "NodeNotSchedulable"];
        let events = reasons.into_iter().flat_map(|reason| case.events_with(reason));
        let recorded = events
            .filter(|event| &*event.object_kind == "Node")
            .flat_map(|event| Sighting::ends_of(event).map(move |seen| (&*event.fields().object_name, seen.at)));
        let logged = case.signals("node-reboot-ordered").into_iter().map(|order| (order.writer_node(), order.at));
        let mut orders = HashMap::<_, Vec<_>>::default();
        recorded.chain(logged).sorted().for_each(|(node, at)| orders.entry(node).or_default().push(at));
        Orders(orders)
    }

    pub fn before(&self, node: &str, time: Time) -> bool {
        let orders = self.0.get(node).map_or(&[][..], Vec::as_slice);
        let next = orders.partition_point(|order| *order < time - ORDERED_WITHIN);
        orders.get(next).is_some_and(|order| *order <= time)
    }
}

type Boot<'a> = (String, Sighting<'a>);

fn boots(case: &Case) -> Vec<Boot<'_>> {
    let logged = case.signals("node-has-rebooted").into_iter();
    let logged =
        logged.map(|signal| (signal.get("node").into(), signal.get("boot").into(), Sighting::of_signal(signal)));
    let recorded = case.events_with("Rebooted").into_iter().filter_map(|event| {
        let boot = case.read("node-has-rebooted", event.text())?;
        Some((boot.get("node").to_owned(), boot.get("boot").to_owned(), Sighting::ends_of(event).next()?))
    });
    // The kubelet repeats the report until the new ID is stored.
    let reports = logged.chain(recorded).sorted_by_key(|(.., seen)| seen.at);
    let boots = reports.unique_by(|(node, boot, _): &(String, String, _)| (node.clone(), boot.clone()));
    let mut boots = boots.map(|(node, _, seen)| (node, Sighting { count: 1, ..seen })).collect_vec();
    let is_reported =
        |(node, seen): &Boot| boots.iter().any(|(other, boot)| other == node && (boot.at - seen.at).abs() < RECENT);
    let unreported = mass_exits(case).into_iter().filter(|exit| !is_reported(exit)).collect_vec();
    boots.extend(unreported);
    boots.sort_by_key(|(_, seen)| seen.at);
    boots
}

/// A runtime that starts and finds its containers gone reports exit code 255 for each, with the time at which it looked.
fn mass_exits(case: &Case) -> Vec<Boot<'_>> {
    let lost = live_containers(case).filter(|container| container.restarts() > 0).filter_map(|container| {
        let exit = container.previous_exit().filter(|exit| exit.code == 255)?;
        Some((container.pod, exit.finished.filter(|at| case.now() - *at < FORGOTTEN)?, exit.place))
    });
    let (mut boots, pods) = (Vec::new(), LazyCell::new(|| pod::by_node(case)));
    for (node, exits) in group_by(lost.sorted_by_key(|(_, at, _)| *at), |(pod, ..)| pod.node_name()) {
        let moments = episodes(&exits, SAME_MOMENT, |(_, at, _)| *at);
        // Replicas of one program exit together on one error, and klog's fatal errors end with 255 too.
        let unrelated =
            moments.filter(|exits| exits.iter().map(|(pod, ..)| pod.workload()).unique().count() >= FEWEST_LOST);
        let containers = pods.get(node).into_iter().flatten().flat_map(|pod| pod.containers());
        let oldest = containers.filter_map(Container::running_since).min();
        // No container outlives a reboot.
        let reboots = unrelated.filter(|exits| oldest.is_none_or(|oldest| oldest >= exits[0].1));
        boots.extend(reboots.map(|exits| (node.to_owned(), Sighting::of_object(exits[0].1, exits[0].2))));
    }
    boots
}

fn check(case: &Case) -> Vec<Finding> {
    let boots = boots(case);
    if boots.is_empty() {
        return Vec::new();
    }
    let (maintenance, orders) = (Maintenance::of(case), Orders::of(case));
    let node = |name: &str| case.object(kind::NODE, "", name);
    let (planned, sudden): (Vec<_>, Vec<_>) = boots.into_iter().partition(|(name, boot)| {
        maintenance.at(boot.at).is_some() || orders.before(name, boot.at) || node(name).is_some_and(Node::is_updating)
    });
    let mut findings = Vec::new();
    for boots in group_by(sudden, |(name, _)| name.clone()).values() {
        let episodes = few_episodes(boots, SAME_EPISODE, |(_, boot)| boot.at);
        findings.extend(episodes.into_iter().filter_map(|boots| unplanned(case, boots)));
    }
    let by_pool = group_by(planned, |(name, _)| node(name).map_or("worker", Node::pool_or_role));
    let history = by_pool.iter().filter_map(|(pool, boots)| history(pool, boots));
    alike::fold(case, findings, ["keep rebooting", "rebooted"]).into_iter().chain(history).collect()
}

fn tell(finding: &mut Finding, boots: &[Boot]) {
    let told = boots.iter().rev().take(BOOTS_TOLD).rev();
    finding.tell(
        told.map(|(node, boot)| {
            Step::of_sighting("node-rebooted", *boot, format!("Node {node} is back from a reboot"))
        }),
    );
}

fn unplanned(case: &Case, boots: &[Boot]) -> Option<Finding> {
    let ((name, first), (_, last)) = (boots.first()?, boots.last()?);
    let (node, at) = (ObjectRef::node(name), when(case, last.at));
    let title = match boots.len() {
        1 => format!("Node {name} rebooted unexpectedly, and was back at {at}"),
        boots => format!("Node {name} rebooted unexpectedly {}, last at {at}", times(boots)),
    };
    let mut finding = Finding::new(RULE.name, node.clone(), title, last.place);
    finding.status = if boots.len() < LOOP {
        Status::Resolved
    } else {
        Watch::on(case, &[last.source], name).judge(last.at, RECENT)
    };
    finding.confidence = Confidence::Likely;
    finding.because(Why::Unplanned);
    finding.begins(first.at);
    finding.say(match last.is_state() {
        true => {
            format!("The containers of node {name} were all found dead at {at}, as after a restart of the machine.")
        }
        false => format!("The kubelet of node {name} reported a new boot at {at}."),
    });
    finding
        .say("No cordon, drain or update came before it, which leaves a crash, a power loss, a watchdog or a person.");
    finding.say("Every pod on the node was restarted.");
    tell(&mut finding, boots);
    finding.breaks(Need::Uptime, [node.clone()]);
    finding.needed([Need::Memory, Need::Unhindered], node.clone(), first.at - Span::minutes(2));
    finding.advise(format!("See what came before: {}", command("timeline", &node)));
    finding.advise(format!(
        "Read the end of the previous boot's journal: `oc adm node-logs {} --boot=-1 --tail=200`",
        shell_word(name)
    ));
    finding.advise(
        "If that ends abruptly, ask for the hypervisor's or the management controller's log, and any kernel dump.",
    );
    finding.lacks("Only the kernel's journal of the earlier boot can show why, and a must-gather does not have it.");
    Some(finding)
}

fn history(pool: &str, boots: &[Boot]) -> Option<Finding> {
    let (_, first) = boots.first()?;
    let nodes = boots.iter().map(|(node, _)| node.as_str()).unique().collect_vec();
    let title = format!("{} of pool {pool} rebooted as planned", count(nodes.len(), "node"));
    let mut finding = Finding::new(RULE.name, ObjectRef::global("MachineConfigPool", pool), title, first.place);
    (finding.severity, finding.status) = (Severity::Info, Status::Resolved);
    finding.episode = "planned".to_owned();
    finding.because(Why::Planned);
    finding.began = Some(first.at);
    finding.say(format!("{} rebooted during an update, or after a cordon or drain.", list(&nodes, 3)));
    finding.say("Restarts and failed probes on those nodes at the time are to be expected.");
    finding.affected = nodes.into_iter().map(ObjectRef::node).collect();
    tell(&mut finding, boots);
    finding.advise("Nothing needs doing.");
    Some(finding)
}
