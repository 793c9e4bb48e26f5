use crate::cluster::etcd::{self, Members, reported};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "etcd-member-down",
    summary: "An etcd member is down at gather time, so quorum is at risk or lost.",
    explanation: "\
A member is down if `etcdctl endpoint health` or the etcd operator says so, if its container has not been ready for 5 \
minutes, or if its peers have failed to reach it for as long and still do. A member that answers `etcdctl` with a \
leader is up, whatever the rest says. A health check that fails for every member is ignored.

It is a warning while a majority is left, and critical once it is not. The rule is quiet about a single member that has \
been down for less than 20 minutes during an install, an update or a rollout of etcd.",
    tested_on: &[TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { MemberDown: "a member is down", QuorumLost: "quorum is lost" }

const LASTING: Span = Span::minutes(5);
const PLANNED: Span = Span::minutes(20);
/// An unreachable peer is probed every 5 s.
const PAUSE: Span = Span::minutes(1);
const FIRST_WITH_QUORUM_RESTORE: u32 = 18;

#[derive(Default)]
struct Roll {
    /// What shows each member to be down.
    down: BTreeMap<String, Vec<Step>>,
    total: usize,
}

impl Roll {
    fn call(case: &Case) -> Roll {
        let (mut roll, members) = (Roll::default(), Members::of(case));
        roll.ask_operator(case);
        roll.ask_pods(case);
        roll.ask_peers(case, &members);
        let answers = reported(case, "health").collect_vec();
        let listed = reported(case, "members").map(|(_, list)| list.key("members").items().count()).max();
        roll.total = listed.unwrap_or(roll.total.max(answers.len()).max(case.covered(source::ETCD).count()));
        // Where no check passes, the fault is the checker's or an alarm's: the gather itself needed a quorum.
        let is_telling = answers.iter().any(|(_, answer)| answer.key("health").is_true());
        for (file, answer) in answers.into_iter().filter(|_| is_telling) {
            let member = members.name(answer.key("endpoint").str());
            if answer.key("health").is_true() {
                roll.down.remove(member);
            } else if members.node(answer.key("endpoint").str()).is_some() || listed.is_none() {
                let text = format!("{member} fails its health check: {}", shorten(answer.key("error").str(), 120));
                let place = case.place_in(file, answer.key("endpoint"));
                roll.note(member, Step::new("member-unhealthy", source::ETCD_INFO, case.now(), text, place));
            }
        }
        for (_, status) in reported(case, "Status") {
            if !matches!(status.get("Status.leader").str(), "" | "0") {
                roll.down.remove(members.name(status.key("Endpoint").str()));
            }
        }
        // Without the member list, an address or an ID may be a member that is already down by name.
        let is_named = |member: &String| !member.contains("://") && u64::from_str_radix(member, 16).is_err();
        if roll.down.keys().any(is_named) {
            roll.down.retain(|member, _| is_named(member));
        } else if roll.down.keys().any(|member| member.contains("://")) {
            roll.down.retain(|member, _| member.contains("://"));
        }
        roll
    }

    fn note(&mut self, member: &str, step: Step) {
        self.down.entry(member.to_owned()).or_default().push(step);
    }

    fn ask_operator(&mut self, case: &Case) -> Option<()> {
        let degraded = case.object(kind::CLUSTER_OPERATOR, "", "etcd")?.when_true("Degraded")?;
        let read = case.read("etcd-members-available", degraded.message)?;
        self.total = read.get("total").parse().ok()?;
        for clause in read.get("members").split(", ") {
            let Some(member) = clause.strip_suffix(" is unhealthy").or(clause.strip_suffix(" has not started")) else {
                continue;
            };
            let (since, text) =
                (degraded.since.unwrap_or(case.now()), format!("The etcd operator is degraded: {clause}"));
            self.note(member, Step::of_object("member-unhealthy", since, text, degraded.place()));
        }
        Some(())
    }

    fn ask_pods(&mut self, case: &Case) {
        let pods = etcd::pods(case).collect_vec();
        self.total = self.total.max(pods.len());
        for pod in pods {
            let Some(ready) = pod.container("etcd").map(|container| container.status.key("ready")) else { continue };
            let since = pod.condition("Ready").filter(|ready| ready.is_false()).and_then(|ready| ready.since);
            if let Some(since) = since.filter(|since| ready.str() == "false" && case.now() - *since >= LASTING) {
                let text = format!("The etcd container of {} is not ready", pod.name());
                self.note(pod.node_name(), Step::of_object("member-not-ready", since, text, pod.place_of(ready)));
            }
        }
    }

    fn ask_peers(&mut self, case: &Case, members: &Members) {
        for (peer, probes) in group_by(case.signals("etcd-peer-unreachable"), |probe| probe.get("peer")) {
            let latest = latest_run(probes, PAUSE);
            let [first, .., last] = *latest else { continue };
            if last.at - first.at >= LASTING && Watch::of(case, &[source::ETCD]).judge(last.at, PAUSE) == Status::Active
            {
                let text = format!("Peers cannot reach {}: {}", members.name(peer), shorten(last.get("error"), 120));
                Step::folded("peer-unreachable", &latest, text)
                    .into_iter()
                    .for_each(|step| self.note(members.name(peer), step));
            }
        }
    }
}

fn check(case: &Case) -> Vec<Finding> {
    finding(case, Roll::call(case)).into_iter().collect()
}

fn finding(case: &Case, roll: Roll) -> Option<Finding> {
    let first = roll.down.values().flatten().min_by_key(|step| step.at)?;
    let (since, down) = (first.at, roll.down.len());
    // Members whose logs and pods were not gathered may be well, and no cluster that has peers has fewer than three.
    let total = if roll.total == 1 && first.kind != "peer-unreachable" { 1 } else { roll.total.max(down).max(3) };
    let has_quorum = (total - down.min(total)) * 2 > total;
    let is_rolling = case.object(kind::CLUSTER_OPERATOR, "", "etcd").is_some_and(|operator| operator.is("Progressing"))
        || roll.down.keys().filter_map(|member| case.object(kind::NODE, "", member)).any(Node::is_updating)
        || Maintenance::of(case).at(case.now()).is_some();
    if down == 1 && is_rolling && case.now() - since < PLANNED {
        return None;
    }
    let names = list(roll.down.keys(), 3);
    let title = match (has_quorum, down) {
        (true, 1) => format!("etcd member {names} is down; {} of {total} are left", total - 1),
        (true, _) => format!("{down} of {total} etcd members are down"),
        (false, _) => format!("etcd has lost quorum: {down} of {} down", count(total, "member")),
    };
    let mut finding = Finding::new(RULE.name, ObjectRef::component("etcd"), title, *first.evidence.first()?);
    finding.because(if has_quorum { Why::MemberDown } else { Why::QuorumLost });
    finding.say(format!("etcd on {names} has been down since {} at the latest.", when(case, since)));
    finding.say(match (has_quorum, (total - down.min(total)).saturating_sub(1) * 2 > total) {
        (true, true) => "The others hold quorum, and can lose one more.",
        (true, false) => {
            "The others hold quorum, but one more failure stops the API, so no other control-plane node can be drained."
        }
        (false, _) => "Without a majority etcd serves nothing, and the API is down with it.",
    });
    if !has_quorum {
        finding.severity = Severity::Critical;
        finding.breaks(Need::Serves, [finding.subject.clone()]);
    }
    finding.breaks(Need::Member, [finding.subject.clone()]);
    finding.touches.push(ObjectRef::operator("etcd"));
    let nodes = roll.down.keys().filter(|member| !member.contains("://") && u64::from_str_radix(member, 16).is_err());
    for node in nodes.map(|node| ObjectRef::node(node)) {
        finding.breaks(Need::Member, [node.clone()]);
        finding.needed([Need::Ready, Need::Disk], node.clone(), case.now());
        finding.culprits.push(node);
    }
    for pod in etcd::pods(case).filter(|pod| roll.down.contains_key(pod.node_name())) {
        finding.needed(Need::Runs, pod.reference(), case.now());
        finding.advise(format!("See why the member stopped: {}", command("timeline", &pod.reference())));
        finding.affected.push(pod.reference());
    }
    advise(case, &mut finding, total - down.min(total), total);
    finding.steps = roll.down.into_values().flatten().collect();
    Some(finding)
}

fn advise(case: &Case, finding: &mut Finding, up: usize, total: usize) {
    let lacking = (total / 2 + 1).saturating_sub(up);
    if lacking == 0 {
        finding.advise(
            "Take an etcd backup, then bring the node back or replace the one member by the documented procedure.",
        );
        finding.advise("Do not restore a backup or wipe a data directory while quorum holds.");
        finding.advise("Do not reboot another control-plane node.");
        return;
    }
    let back = count(lacking, "member");
    finding.advise(format!("Bring back {back}: quorum returns with {} of {total}, and no data is lost.", up + lacking));
    let rebuild = "If they are gone for good, rebuild etcd from the survivor, which needs no backup";
    let script = "run /usr/local/bin/quorum-restore.sh as root on its node";
    finding.advise(match minor_version(case) {
        _ if up == 0 => String::new(),
        _ if case.is_plain_kubernetes() => format!("{rebuild}: start it once with --force-new-cluster."),
        Some(FIRST_WITH_QUORUM_RESTORE..) => format!("{rebuild}: {script}."),
        Some(_) => String::new(),
        None => format!("{rebuild}: from OpenShift 4.{FIRST_WITH_QUORUM_RESTORE}, {script}."),
    });
    finding.advise("Restore from a backup only as the last resort, and copy each data directory first.");
}

/// Of the last OpenShift version that was reached, whose scripts are on the nodes.
fn minor_version(case: &Case) -> Option<u32> {
    let reached = Update::history(case).into_iter().find(|update| update.state == "Completed")?;
    reached.target.strip_prefix("4.")?.split('.').next()?.parse().ok()
}
