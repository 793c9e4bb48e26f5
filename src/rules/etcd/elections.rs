use crate::cluster::etcd::Members;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "etcd-elections",
    summary: "etcd keeps electing leaders, with no restart or rollout to explain it.",
    explanation: "\
Every member logs every election, and logs the current leader again when it restarts, so the rule counts distinct \
terms. It leaves out a term that began with a deliberate handover, in an install or update, or around a member's \
start: from 10 minutes before, which covers a reboot, to a minute after.

Three other elections with less than an hour between them are a warning, active if the last was within 15 minutes of \
the gather.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { MissedHeartbeats: "members miss the leader's heartbeats" }

const FEWEST: usize = 3;
const SAME_EPISODE: Span = Span::hours(1);
const RECENT: Span = Span::minutes(15);
const REBOOT: Span = Span::minutes(10);
const CATCH_UP: Span = Span::minutes(1);
const HANDOVER: Span = Span::seconds(5);
const ELECTIONS_TOLD: usize = 8;

fn any_within(signals: &[Signal], from: Time, to: Time) -> bool {
    signals.get(signals.partition_point(|signal| signal.at < from)).is_some_and(|signal| signal.at <= to)
}

fn check(case: &Case) -> Vec<Finding> {
    let (starts, handovers) = (case.signals("etcd-started"), case.signals("etcd-leader-transferred"));
    let maintenance = Maintenance::of(case);
    let terms = case.signals("etcd-leader-elected").into_iter().unique_by(|election| election.get("term"));
    let unexplained = terms.filter(|election| {
        !any_within(&starts, election.at - CATCH_UP, election.at + REBOOT)
            && !any_within(&handovers, election.at - HANDOVER, election.at + HANDOVER)
            && maintenance.at(election.at).is_none()
    });
    let unexplained = unexplained.collect_vec();
    let repeated = episodes(&unexplained, SAME_EPISODE, |election| election.at);
    let repeated = repeated.filter(|elections| elections.len() >= FEWEST).flatten().copied().collect_vec();
    let episodes = few_episodes(&repeated, SAME_EPISODE, |election| election.at);
    episodes.into_iter().filter_map(|elections| finding(case, elections)).collect()
}

fn finding(case: &Case, elections: &[Signal]) -> Option<Finding> {
    let (first, last, members) = (elections.first()?, elections.last()?, Members::of(case));
    let (number, since) = (count(elections.len(), "election"), when(case, first.at));
    let title = format!("etcd held {number} in {} from {since}", last.at - first.at);
    let mut finding = Finding::new(RULE.name, ObjectRef::component("etcd"), title, first.place);
    finding.status = Watch::of(case, &[source::ETCD]).judge(last.at, RECENT);
    finding.breaks(Need::Speed, [finding.subject.clone()]);
    finding.begins(first.at);
    finding.because(Why::MissedHeartbeats);
    finding.say(format!(
        "Between {since} and {} etcd held {number}, from term {} to term {}.",
        when(case, last.at),
        first.get("term"),
        last.get("term")
    ));
    finding.say("A member calls one when the leader's heartbeats stop, which a slow disk, a starved node or the network can cause.");
    finding.say("Writes stall during each, and the API server's calls fail with \"leader changed\".");
    for election in elections.iter().rev().take(ELECTIONS_TOLD) {
        let text = format!("{} leads from term {}", members.name(election.get("leader")), election.get("term"));
        finding.steps.push(Step::of_signal("leader-elected", *election, text));
        finding.needed(Need::Speed, ObjectRef::component("etcd"), election.at);
    }
    finding.rule_out("No member restarted or handed over its leadership at these times.");
    finding.advise(format!("See what the leader was doing before it was replaced: {}", timeline_around(last.at)));
    finding.advise("Check disk sync latency, CPU and round trips between the control-plane nodes.");
    finding.advise(
        "Do not only raise the election timeout: requests stay as slow, and a real failure takes longer to heal.",
    );
    Some(finding)
}
