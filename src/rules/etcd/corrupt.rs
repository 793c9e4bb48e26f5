use super::alarm::Alarm;
use crate::cluster::etcd::{self, Members};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "etcd-corrupt",
    summary: "An etcd member's data differs from that of its peers.",
    explanation: "\
Fires on the CORRUPT alarm in `etcd_info`, on `etcdserver: corrupt cluster` in the control plane's logs, and on a member \
that exits because its data is inconsistent with its peers'. It names the member where the alarm or the member's own log does.

It is critical while the alarm stands or requests are refused. One member that refuses to start is a warning.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { DataDiffers: "a member's data differs from its peers'" }

/// A member that exits is restarted at least this often.
const PAUSE: Span = Span::minutes(10);

fn check(case: &Case) -> Vec<Finding> {
    finding(case).into_iter().collect()
}

fn finding(case: &Case) -> Option<Finding> {
    let (alarms, members) = (Alarm::Corrupt.raised(case), Members::of(case));
    let [refusals, exits] =
        ["etcd-refused-as-corrupt", "etcd-inconsistent"].map(|it| latest_run(case.signals(it), PAUSE));
    let last = refusals.last().into_iter().chain(exits.last()).max_by_key(|line| line.at);
    let place = alarms.first().map(|(_, place)| *place).or(last.map(|line| line.place))?;
    let alarmed = alarms.iter().filter_map(|(id, _)| members.node(id));
    let nodes = alarmed.chain(exits.iter().filter_map(|line| given(line.writer_node()))).sorted().dedup().collect_vec();
    let whose = given(&list(&nodes, TOLD)).map_or("a member".to_owned(), |nodes| format!("member {nodes}"));
    let is_refusing = !alarms.is_empty() || !refusals.is_empty();
    let effect = if is_refusing { "so etcd refuses requests" } else { "so it cannot start" };
    let title =
        format!("The data of etcd {} is corrupt, {effect}", if nodes.is_empty() { "on a member" } else { &whose });
    let mut finding = Finding::new(RULE.name, ObjectRef::component(source::ETCD), title, place);
    finding.because(Why::DataDiffers);
    if let Some(last) = last.filter(|_| alarms.is_empty()) {
        finding.status = Watch::of(case, &[last.source()]).judge(last.at, PAUSE);
    }
    if is_refusing && !finding.status.is_over() {
        finding.severity = Severity::Critical;
    }
    finding.say(format!("etcd compared its members' data, and found that of {whose} to differ."));
    if !alarms.is_empty() {
        finding.say("It has raised its CORRUPT alarm, and while that stands the API can neither read nor write.");
    }
    if let Some(first) = refusals.first() {
        let number = count(refusals.iter().map(|line| line.count()).sum(), "logged request");
        finding.say(format!("From {} it answered {number} with \"corrupt cluster\".", when(case, first.at)));
    }
    finding.tell(Step::folded("request-refused", &refusals, "etcd refuses a request: corrupt cluster"));
    finding.tell(Step::folded("member-exited", &exits, "A member finds its data inconsistent, and exits"));
    finding.accuse(nodes.iter().map(|node| ObjectRef::node(node)));
    for need in [Need::Serves, Need::Writable].into_iter().filter(|_| is_refusing) {
        finding.breaks(need, [ObjectRef::component(source::ETCD)]);
    }
    let stopped = etcd::pods(case).filter(|pod| nodes.contains(&pod.node_name()));
    finding.breaks(Need::Runs, stopped.map(|pod| pod.reference()));
    finding.advise("Copy each member's data directory, and compare their hashes: `etcdctl endpoint hashkv --cluster`");
    finding.advise(format!(
        "If the others agree, replace {whose} by the documented procedure, so that it copies their data."
    ));
    finding.advise("If no majority agrees, restore the latest backup.");
    finding.advise("Do not disarm the alarm before that: clients would read different data from different members.");
    if nodes.is_empty() {
        finding.lacks("Nothing collected names the member. `etcdctl alarm list` does.");
    }
    Some(finding)
}
