use crate::cluster::Link;
use crate::rules::prelude::*;

pub const RULE: Net = Net {
    name: "host-network-failing",
    summary: "NetworkManager began to fail on nodes just before the pod network broke or they turned not ready.",
    explanation: "\
Reads NetworkManager's journal for a dispatcher script that fails, an interface that does not come up and an address \
that another host has. Healthy hosts log these too, for an unused interface, so the rule speaks only where another \
finding says that the pod network or that node is down, and the error first appeared in the hour before. The link is \
one of time, so its confidence is `possible`.",
    tested_on: &[TestedOn::Constructed],
    reasons: Reasons { own: &[], tables: &["host-network-trouble"] },
    check,
};

const BEFORE: Span = Span::hours(1);
const AFTER: Span = Span::minutes(1);

fn check(case: &Case, broken: &Broken) -> Vec<Finding> {
    let network = ObjectRef::component("pod-network");
    let follows = |line: &Signal, need, object| {
        let link = Link { need, object };
        let mut starts = broken.at(&link, None).filter_map(|index| broken.findings[index].start());
        starts.any(|start| (start - BEFORE..=start + AFTER).contains(&line.at))
    };
    let by_trouble = group_by(case.signals("host-network-trouble"), |line| (line.get("word"), line.get("device")));
    let findings = by_trouble.into_values().filter_map(|lines| {
        let firsts = lines.into_iter().unique_by(|line| line.writer_node()).collect_vec();
        if firsts.first().is_some_and(|line| follows(line, Need::Serves, network.clone())) {
            return finding(case, &firsts, Some(network.clone()));
        }
        let down = firsts.into_iter().filter(|line| follows(line, Need::Ready, ObjectRef::node(line.writer_node())));
        finding(case, &down.collect_vec(), None)
    });
    findings.collect()
}

/// `firsts` has each node's first line.
fn finding(case: &Case, firsts: &[Signal], network: Option<ObjectRef>) -> Option<Finding> {
    let first = *firsts.first()?;
    let says = first.get("says").replace("{device}", first.get("device"));
    let names = firsts.iter().map(|line| line.writer_node()).collect_vec();
    let on = if names.len() > 1 { count(names.len(), "node") } else { format!("node {}", first.writer_node()) };
    let subject = network.clone().unwrap_or(ObjectRef::node(first.writer_node()));
    let mut finding = Finding::new(RULE.name, subject, format!("NetworkManager {says} on {on}"), first.place);
    finding.because(Reason::new(first.get("word"), first.get("cause")));
    (finding.confidence, finding.episode) = (Confidence::Possible, first.get("device").to_owned());
    finding.say(format!("NetworkManager {says} on {}: \"{}\".", list(&names, TOLD), abridged(first.get("error"))));
    let effect = if network.is_some() { "traffic between pods stopped" } else { "the node stopped being ready" };
    finding.say(format!("That first happened at {}, shortly before {effect}.", when(case, first.at)));
    if regex!("udp.tnl|offload").is_match(first.get("device")) {
        finding.say("By its name the script turns off tunnel offload, with which some NICs drop overlay traffic.");
        finding.advise("See whether the offload is on, with `ethtool -k` for the node's interface.");
    }
    for line in firsts.iter().take(TOLD) {
        finding.tell([Step::of_signal(
            "host-network-failed",
            *line,
            format!("NetworkManager on {} {says}", line.writer_node()),
        )]);
    }
    finding.accuse(names.iter().map(|name| ObjectRef::node(name)));
    finding.breaks(Need::Unhindered, finding.culprits.clone().into_iter().chain(network));
    finding.advise(match first.get("word") {
        "script-failed" => "Check the script's mode, owner and SELinux label, and the MachineConfig that writes it.",
        _ => "Compare `nmcli device` and `nmcli connection` on the node with those of a node that works.",
    });
    finding.lacks("Only the order in time ties this to the network's failure.");
    Some(finding)
}
