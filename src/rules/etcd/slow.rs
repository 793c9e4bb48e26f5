use super::latency::{self, Latencies, Slowness, Symptom};
use crate::cluster::etcd::Members;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "etcd-slow",
    summary: "etcd answered slowly or not at all, because of its disk, its network or its load.",
    explanation: "\
Reads each member's slow requests, disk syncs, late heartbeats and delayed reads, and the API server's timeouts and \
traces of slow writes. An episode is reported if it has a wait of 5 seconds, two slow syncs, five requests of over a \
second or writes of over two, three timeouts, or five bad minutes. A minute is bad with any such line, 30 slow requests \
or 5 late heartbeats. Scattered requests of a few hundred milliseconds are normal. Percentiles are per member, over the waits \
that were long enough to be logged.

Only slow syncs put the blame on a disk. Without them, peers that time out or full send buffers put it on the network, \
and peers that refuse connections on a member that was down. Otherwise the cause is left open.

It is critical while the API server's calls time out. An episode that is over is history if it fell in an install or \
update, or began as a member joined.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    Disk: "slow disk",
    Network: "slow network between members",
    MemberDown: "a member was unreachable",
    Unknown: "no sign of a slow disk or network",
}

/// Peers are probed every 5 to 30 s.
const MARGIN: Span = Span::seconds(30);

fn check(case: &Case) -> Vec<Finding> {
    let episodes = latency::periods(case);
    let findings = episodes.iter().filter_map(|episode| Story::new(case, episode)?.finding());
    findings.map(|finding| finding.excused(case)).collect()
}

struct Story<'a> {
    case: &'a Case,
    episode: &'a Slowness<'a>,
    start: Time,
    end: Time,
    unreachable: Vec<Signal<'a>>,
    congested: Vec<Signal<'a>>,
}

fn within<'a>(case: &'a Case, signature: &str, from: Time, to: Time) -> Vec<Signal<'a>> {
    case.signals(signature).into_iter().filter(|signal| (from..=to).contains(&signal.at)).collect()
}

impl<'a> Story<'a> {
    fn new(case: &'a Case, episode: &'a Slowness<'a>) -> Option<Story<'a>> {
        let (start, end) = episode.period()?;
        let [unreachable, congested] = ["etcd-peer-unreachable", "etcd-peer-congested"]
            .map(|signature| within(case, signature, start - MARGIN, end + MARGIN));
        Some(Story { case, episode, start, end, unreachable, congested })
    }

    fn cause(&self) -> Why {
        let refused = self.unreachable.iter().filter(|probe| probe.get("error").contains("connection refused")).count();
        match self.episode.number(Symptom::Sync) {
            1.. => Why::Disk,
            0 if refused > 0 && refused * 2 >= self.unreachable.len() => Why::MemberDown,
            0 if !self.unreachable.is_empty() || !self.congested.is_empty() => Why::Network,
            0 => Why::Unknown,
        }
    }

    fn nodes_with(&self, symptom: Symptom) -> Vec<&'a str> {
        let nodes = self.episode.of(symptom).map(|line| line.signal.writer_node());
        nodes.filter(|node| !node.is_empty()).unique().sorted().collect()
    }

    fn finding(&self) -> Option<Finding> {
        let (case, episode, lasted) = (self.case, self.episode, self.end - self.start);
        let longest = episode.0.iter().map(|line| line.took).max().filter(|took| took.0 > 0);
        let timeouts = episode.number(Symptom::Timeout);
        // The longer it has come and gone, the longer a pause has to be to mean that it is over.
        let pause = Span(lasted.0 / 2).clamp(Span::seconds(10), Span::minutes(10));
        let status = Watch::of(case, &[source::ETCD, source::API_SERVER]).judge(self.end, pause);
        let is_active = !status.is_over();
        let (since, cause) = (when(case, self.start), self.cause());
        let state = if is_active {
            format!("has been slow since {since}")
        } else {
            format!("was slow for {lasted} from {since}")
        };

        let title = match (cause, longest) {
            (Why::Unknown, Some(longest)) => format!("etcd {state}, with waits of up to {}", longest.precisely()),
            (Why::Unknown, None) => format!("etcd {state}, and the API server's calls timed out"),
            _ => format!("etcd {state}: {cause}"),
        };
        let mut finding = Finding::new(RULE.name, ObjectRef::component("etcd"), title, episode.0.first()?.signal.place);
        finding.status = status;
        finding.breaks(Need::Speed, [finding.subject.clone()]);
        if status == Status::Active && timeouts > 0 {
            finding.severity = Severity::Critical;
        }
        finding.confidence = if cause == Why::Disk { Confidence::Confirmed } else { Confidence::Likely };
        (finding.began, finding.ended) = (Some(self.start), (!is_active).then_some(self.end));
        finding.episode = episode_name(self.start);
        finding.because(cause);
        finding.measure = longest.map(|longest| (longest, "for etcd's longest wait"));
        finding.say(match (episode.number(Symptom::Request), longest) {
            (requests @ 1.., Some(longest)) => format!(
                "From {since} to {} etcd logged {}, and waits of up to {}.",
                when_after(case, self.start, self.end),
                count(requests, "slow request"),
                longest.precisely()
            ),
            (0, Some(longest)) if episode.number(Symptom::Write) > 0 => format!(
                "From {since} to {} the API server waited up to {} for etcd to commit a write, and logged {}.",
                when_after(case, self.start, self.end),
                longest.precisely(),
                count(episode.number(Symptom::Write), "slow write")
            ),
            _ => format!("From {since} to {} etcd did not keep up.", when_after(case, self.start, self.end)),
        });
        finding.advise(format!("See what else happened then: {}", timeline_around(self.start)));
        self.explain(&mut finding, cause);
        let failed = timeouts + episode.number(Symptom::Leaderless);
        finding.say(match failed {
            0 => "Every API request waits for etcd, so the whole cluster is as slow.".to_owned(),
            _ => format!(
                "The API server logged {} from its calls to etcd, and passes such errors on to its clients.",
                count(failed, "error")
            ),
        });
        self.tell(&mut finding);
        finding.advise("Do not restart or defragment all members together: that loses quorum.");
        finding.advise("Do not benchmark the disk while it struggles: that adds to its load.");
        finding.needed(Need::Serves, finding.subject.clone(), self.end);
        Some(finding)
    }

    fn explain(&self, finding: &mut Finding, cause: Why) {
        let members = Members::of(self.case);
        let peers =
            self.unreachable.iter().map(|probe| members.name(probe.get("peer"))).unique().sorted().collect_vec();
        let mut suspects = self.nodes_with(Symptom::Request);
        match cause {
            Why::Disk => {
                suspects = self.nodes_with(Symptom::Sync);
                finding.say(format!(
                    "Syncs to disk took up to {}{}, where etcd needs about 10ms.",
                    Latencies::of(self.episode.of(Symptom::Sync)).percentile(100).precisely(),
                    if suspects.is_empty() { String::new() } else { format!(" on {}", list(&suspects, 3)) }
                ));
                finding.culprits = suspects.iter().map(|node| ObjectRef::node(node)).collect();
                finding.advise(
                    "Check etcd_disk_wal_fsync_duration_seconds per member (p99 under 10ms); remove competing I/O or move to faster storage.",
                );
            }
            Why::Network => {
                finding.say("The members could not get through to each other in time, while no disk sync was slow.");
                finding.advise(
                    "Check etcd_network_peer_round_trip_time_seconds (p99 under 50ms), packet loss and the MTU between the control-plane nodes.",
                );
            }
            Why::MemberDown => {
                finding
                    .say(format!("Member {} refused connections then, and the others waited for it.", list(&peers, 3)));
                for peer in &peers {
                    finding.needed([Need::Member, Need::Ready], ObjectRef::node(peer), None);
                }
                let has_joined =
                    !within(self.case, "etcd-member-added", self.start - MARGIN, self.start + Span::seconds(2))
                        .is_empty();
                if has_joined && finding.status == Status::Resolved && self.end - self.start <= Span::minutes(2) {
                    finding.severity = Severity::Info;
                    finding
                        .say("A member had just been added, and etcd has no quorum to spare until a new one starts.");
                }
            }
            Why::Unknown => {
                finding.say(
                    "That fits a starved or frozen node, costly requests, or a disk whose syncs stay under a second.",
                );
                finding.advise(
                    "Check CPU, steal time and disk latency on the control-plane nodes, and who lists the most.",
                );
                finding.lacks("The case has no metrics, which would tell CPU from disk.");
            }
        }
        let has_log = self.case.covered(source::ETCD).any(|log| log.from <= self.start + MARGIN);
        if cause != Why::Disk && has_log && !self.case.is_damaged(source::ETCD) {
            let guess = match self.episode.number(Symptom::Heartbeat) {
                0 => "",
                _ => " etcd's \"likely from slow disk\" on a late heartbeat is only its guess.",
            };
            finding.rule_out(format!("No member logged a disk sync of over a second.{guess}"));
        }
        if !has_log {
            finding.lacks("No etcd log covers all of this time.");
        }
        for node in suspects {
            finding.needed(Need::Memory, ObjectRef::node(node), None);
        }
    }

    fn tell(&self, finding: &mut Finding) {
        let per_member = [
            (Symptom::Sync, "sync-slow", "Slow disk syncs"),
            (Symptom::Request, "request-slow", "Slow requests"),
            (Symptom::Write, "write-slow", "The API server waits for writes"),
            (Symptom::Heartbeat, "heartbeat-late", "Late heartbeats"),
        ];
        for (symptom, kind, what) in per_member {
            for (node, lines) in group_by(self.episode.of(symptom), |line| line.signal.writer_node()) {
                let on = after(" on ", node);
                let text = format!("{what}{on}: {}", Latencies::of(lines.iter().copied()));
                let step = Step::folded(kind, &lines.iter().map(|line| line.signal).collect_vec(), text);
                let worst = lines.iter().max_by_key(|line| line.took);
                finding.tell(step.zip(worst).map(|(step, worst)| step.citing(worst.signal.place)));
            }
        }
        let signals = |symptom| self.episode.of(symptom).map(|line| line.signal).collect_vec();
        let lost_quorum = within(self.case, "etcd-quorum-lost", self.start - MARGIN, self.end);
        let steps = [
            Step::folded("read-waiting", &signals(Symptom::Read), "Reads wait for the other members"),
            Step::folded("peer-unreachable", &self.unreachable, "A member cannot reach a peer"),
            Step::folded("peer-congested", &self.congested, "Messages to a peer are dropped"),
            Step::folded("quorum-lost", &lost_quorum, "The leader steps down for lack of a quorum"),
            Step::folded("client-timeout", &signals(Symptom::Timeout), "The API server's calls to etcd time out"),
            Step::folded(
                "client-leaderless",
                &signals(Symptom::Leaderless),
                "The API server's calls find no steady leader",
            ),
        ];
        finding.tell(steps.into_iter().flatten());
    }
}
