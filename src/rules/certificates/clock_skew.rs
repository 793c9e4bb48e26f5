use super::rejection::{self, Problem, Rejection};
use crate::cluster::etcd::Members;
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "clock-skew",
    summary: "The clocks of the cluster's machines disagree.",
    explanation: "\
Reads etcd's reports of a peer whose clock is over a second off, and certificates that were rejected as not valid for \
another minute or more. Three such lines over at least 30 seconds are a warning, active until there has been none for \
10 minutes. Where several pairs of members disagree, the node that is in all of them is named.

A certificate that is over a day ahead may simply bear a wrong date. It counts only if a second certificate or etcd \
shows a gap of over a day too, and is otherwise left to `certificate-invalid`.",
    tested_on: &[TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! { Unsynchronised: "clocks are not synchronised" }

const FEWEST: usize = 3;
/// One slow probe looks like drift.
const SHORTEST: Span = Span::seconds(30);
/// Issuers backdate certificates by a second to a few minutes, so this much is a real difference.
const EARLY: Span = Span::minutes(1);
/// No mistaken time zone explains more.
const FAR: Span = Span::hours(24);
const PAUSE: Span = Span::minutes(10);
const PAIRS_TOLD: usize = 6;

struct Reading<'a> {
    seen: Sighting<'a>,
    node: &'a str,
    /// The other etcd member. None where the other clock is a certificate issuer's.
    peer: Option<&'a str>,
    apart: Span,
    /// Tells one certificate from another.
    valid_from: Option<Time>,
    /// What failed because of it.
    victim: Option<ObjectRef>,
}

/// What links a symptom to a skew that is large enough to explain it.
pub fn clock_off_by(gap: Span) -> ObjectRef {
    ObjectRef::component(if gap > FAR { "calendar" } else { "clock" })
}

fn check(case: &Case) -> Vec<Finding> {
    let members = Members::of(case);
    let drifts = case.signals("etcd-clock-drift").into_iter().filter_map(|signal| {
        let apart = ["drift", "rtt"].iter().filter_map(|field| Span::parse(signal.get(field))).max()?;
        let peer = Some(members.name(signal.get("peer")));
        let (seen, node) = (Sighting::of_signal(signal), signal.writer_node());
        Some(Reading { seen, node, peer, apart, valid_from: None, victim: None })
    });
    let early = rejection::all(case).into_iter().filter_map(|rejection| {
        let (now, valid_from) = rejection.times.filter(|_| rejection.problem == Problem::NotYetValid)?;
        let (Rejection { seen, node, victim, .. }, apart) = (rejection, valid_from - now);
        (apart >= EARLY).then_some(Reading { seen, node, peer: None, apart, valid_from: Some(valid_from), victim })
    });
    let mut readings = drifts.chain(early).sorted_by_key(|reading| reading.seen.at).collect_vec();
    if readings.iter().filter(|reading| reading.apart > FAR).map(|reading| reading.valid_from).all_equal() {
        readings.retain(|reading| reading.apart <= FAR || reading.peer.is_some());
    }
    let episodes = few_episodes(&readings, Span::hours(1), |reading| reading.seen.at).into_iter();
    episodes.filter_map(|readings| finding(case, readings)).map(|finding| finding.excused(case)).collect()
}

fn finding(case: &Case, readings: &[Reading]) -> Option<Finding> {
    let (first, last) = (readings.first()?.seen, readings.last()?.seen);
    if readings.iter().map(|reading| reading.seen.count).sum::<usize>() < FEWEST || last.at - first.at < SHORTEST {
        return None;
    }
    let pairs = group_by(readings, |reading| match reading.peer {
        Some(peer) => (reading.node.min(peer), Some(reading.node.max(peer))),
        None => (reading.node, None),
    });
    let nodes = pairs.keys().flat_map(|(node, peer)| [Some(*node), *peer]).flatten().filter(|node| !node.is_empty());
    let nodes = nodes.unique().collect_vec();
    let in_all = nodes.iter().filter(|node| pairs.keys().all(|(one, other)| one == *node || *other == Some(node)));
    let odd_one = in_all.exactly_one().ok().copied();
    let most = readings.iter().map(|reading| reading.apart).max()?;
    let apart = if most < Span::minutes(1) { most.precisely() } else { most.to_string() };
    let has_etcd = readings.iter().any(|reading| reading.peer.is_some());
    let (subject, title) = match odd_one {
        Some(node) if has_etcd => {
            (ObjectRef::node(node), format!("The clock of node {node} is {apart} off the others"))
        }
        Some(node) => {
            (ObjectRef::node(node), format!("The clock of node {node} is {apart} behind a certificate's issuer"))
        }
        None => (ObjectRef::component("control-plane"), format!("Clocks in the cluster are {apart} apart")),
    };
    let mut finding = Finding::new(RULE.name, subject, title, last.place);
    finding.status = Watch::of(case, &[last.source]).judge(last.at, PAUSE);
    finding.confidence = if has_etcd { Confidence::Confirmed } else { Confidence::Likely };
    finding.episode = episode_name(first.at);
    finding.because(Why::Unsynchronised);
    finding.measure = Some((most, "between clocks"));
    let (since, on) = (when(case, first.at), if nodes.is_empty() { "the cluster".to_owned() } else { list(&nodes, 3) });
    finding.say(match has_etcd {
        true => format!("From {since} etcd found the clocks of {on} up to {apart} apart."),
        false => format!("From {since} certificates were rejected on {on} as not valid for another {apart}."),
    });
    finding.say("New certificates and tokens fail on a clock that is behind.");
    finding.say("Times from different nodes in this report may be out of order by as much.");
    for ((node, peer), readings) in pairs.iter().take(PAIRS_TOLD) {
        let text = match peer {
            Some(peer) => format!("The clocks of {node} and {peer} disagree"),
            None => format!("A certificate is not yet valid{}{node}", if node.is_empty() { "" } else { " on " }),
        };
        finding.tell(Step::folded("clocks-disagree", readings.iter().map(|reading| reading.seen), text));
    }
    finding.touches = nodes.iter().map(|node| ObjectRef::node(node)).collect();
    finding.breaks(Need::Clock, [Span(0), most].map(clock_off_by));
    finding.breaks(Need::Trusted, readings.iter().filter_map(|reading| reading.victim.as_ref()).unique().cloned());
    let node = odd_one.or(nodes.first().copied()).map_or("NODE".to_owned(), shell_word);
    finding.advise(format!(
        "Check each node's time source, and its hypervisor's: `oc debug node/{node} -- chroot /host chronyc tracking`"
    ));
    finding.advise("Do not reissue certificates.");
    finding.advise("Do not step the clocks of all control-plane nodes at once.");
    Some(finding)
}
