//! What the pressures on memory, disk and process IDs share: the condition, the kubelet's Events and the pods that it evicts.

use super::alike;
use crate::rules::prelude::*;

reasons! {
    LowMemory: "little free memory",
    LowDiskSpace: "little free disk space",
    LowPids: "few free process IDs",
    ImageCleanup: "image cleanup fails",
}

const SAME_EPISODE: Span = Span::hours(1);
/// The kubelet keeps the condition for this long after the pressure ends, and cleans images this often.
const TRANSITION: Span = Span::minutes(5);
/// Image cleanup fails once on many boots, before the disk's size is known.
const FEWEST_FAILED_CLEANUPS: usize = 3;

pub struct Resource {
    pub rule: &'static str,
    /// As in "short of memory".
    pub noun: &'static str,
    pub condition: &'static str,
    pub need: Need,
    pub why: Why,
    /// What the kubelet calls it in messages.
    pub names: &'static [&'static str],
    /// The reasons of the Events with which the pressure begins, and of those that foretell it.
    pub onset: &'static str,
    pub failed_cleanups: &'static [&'static str],
    pub advice: &'static [&'static str],
}

enum What {
    Pressure,
    FailedCleanup,
    /// The pod, and what it was using if the kubelet says.
    Eviction(ObjectRef, String),
    /// The same where nothing dates it. The sign has the pod's creation time, which the eviction came after.
    LaterEviction(ObjectRef, String),
}

struct Sign<'a> {
    node: &'a str,
    seen: Sighting<'a>,
    what: What,
}

/// When a pod's status shows that it was stopped. Its other conditions date from its start.
fn stopped_at(pod: Object) -> Option<Time> {
    let turned = pod.conditions().filter(|condition| condition.is_false() || condition.name == "DisruptionTarget");
    let ended = pod.containers().map(|container| container.status.get("state.terminated.finishedAt").time());
    turned.map(|condition| condition.since).chain(ended).flatten().max().filter(|at| Some(*at) >= pod.created())
}

impl Resource {
    pub fn check(&self, case: &Case) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (node, mut signs) in group_by(self.signs(case), |sign| sign.node) {
            signs.sort_by_key(|sign| (sign.seen.at, sign.seen.place));
            let object = case.object(kind::NODE, "", node);
            // While the condition holds, all that came since it turned is one episode.
            let current = object.and_then(|node| node.condition(self.condition)).filter(|state| state.is_true());
            let cut = current.map(|state| state.since.unwrap_or(case.now()));
            let episodes = few_episodes(&signs, SAME_EPISODE, |sign| sign.seen.at.min(cut.unwrap_or(sign.seen.at)));
            for (signs, from_last) in episodes.iter().rev().zip(0..) {
                findings.extend(self.finding(case, signs, object, current.is_some() && from_last == 0));
            }
        }
        let states = [format!("are short of {}", self.noun), format!("ran short of {}", self.noun)];
        alike::fold(case, findings, states.each_ref().map(String::as_str))
    }

    /// For a message about this resource, what it says a container was using.
    fn usage_in(&self, case: &Case, message: &str) -> Option<String> {
        let starved = case.read("node-starved-of", message).filter(|read| self.names.contains(&read.get("starved")))?;
        Some(starved.get("usage").to_owned())
    }

    fn signs<'a>(&self, case: &'a Case) -> Vec<Sign<'a>> {
        let mut signs = Vec::new();
        for node in case.objects(kind::NODE) {
            if let Some(state) = node.condition(self.condition).filter(|state| state.is_true()) {
                let seen = Sighting::of_object(state.since.unwrap_or(case.now()), state.place());
                signs.push(Sign { node: node.name(), seen, what: What::Pressure });
            }
        }
        for signal in case.signals("node-reclaiming") {
            if self.names.contains(&signal.get("starved")) {
                signs.push(Sign {
                    node: signal.writer_node(),
                    seen: Sighting::of_signal(signal),
                    what: What::Pressure,
                });
            }
        }
        let reasons = [self.onset, "EvictionThresholdMet", "Evicted"];
        for event in reasons.iter().chain(self.failed_cleanups).flat_map(|reason| case.events_with(reason)) {
            let fields = event.fields();
            let node = if &*fields.object_kind == "Node" { &fields.object_name } else { case.node_named(&fields.host) };
            signs.extend(Sighting::ends_of(event).filter_map(|seen| {
                let what = match &*fields.reason {
                    "Evicted" => What::Eviction(event.object(), self.usage_in(case, event.text())?),
                    "EvictionThresholdMet" => self.usage_in(case, event.text()).map(|_| What::Pressure)?,
                    reason if reason == self.onset => What::Pressure,
                    _ => What::FailedCleanup,
                };
                Some(Sign { node, seen, what })
            }));
        }
        let told = signs.iter().filter_map(|sign| match &sign.what {
            What::Eviction(pod, _) => Some(pod.clone()),
            _ => None,
        });
        let told: HashSet<_> = told.collect();
        // An evicted pod stays long after its Events have expired.
        for pod in case.objects(kind::POD).into_iter().filter(|pod| pod.get("status.reason").str() == "Evicted") {
            let stopped = stopped_at(pod);
            let at = stopped.or(pod.created().filter(|_| !told.contains(&pod.reference())));
            let eviction = if stopped.is_some() { What::Eviction } else { What::LaterEviction };
            if let Some((at, usage)) = at.zip(self.usage_in(case, pod.get("status.message").str())) {
                let (node, seen) = (pod.node_name(), Sighting::of_object(at, pod.cite("status.message")));
                signs.push(Sign { node, seen, what: eviction(pod.reference(), usage) });
            }
        }
        signs.retain(|sign| !sign.node.is_empty());
        signs
    }

    fn finding(&self, case: &Case, signs: &[Sign], object: Option<Object>, holds: bool) -> Option<Finding> {
        let dated = signs.iter().find(|sign| !matches!(sign.what, What::LaterEviction(..)));
        let (first, last, noun) = (dated.or(signs.first())?, signs.last()?, self.noun);
        let (name, node) = (first.node, ObjectRef::node(first.node));
        let sightings =
            |wanted: fn(&What) -> bool| signs.iter().filter(move |sign| wanted(&sign.what)).map(|sign| sign.seen);
        let cleanups = sightings(|what| matches!(what, What::FailedCleanup)).collect_vec();
        let is_only_near = cleanups.len() == signs.len();
        if is_only_near && cleanups.iter().map(|seen| seen.count).sum::<usize>() < FEWEST_FAILED_CLEANUPS {
            return None;
        }
        let evictions = signs.iter().filter_map(|sign| match &sign.what {
            What::Eviction(pod, usage) | What::LaterEviction(pod, usage) => Some((pod, usage, sign)),
            _ => None,
        });
        let evictions = evictions.unique_by(|(pod, ..)| *pod).collect_vec();
        let watched = Watch::on(case, &[last.seen.source], name).judge(last.seen.at, Span(2 * TRANSITION.0));
        let is_cleared = object.and_then(|node| node.condition(self.condition)).is_some_and(|state| state.is_false());
        let status = if holds {
            Status::Active
        } else if is_cleared && !is_only_near {
            Status::Resolved
        } else {
            watched
        };
        let is_active = !status.is_over();
        let evicted = match evictions.len() {
            0 => String::new(),
            pods => format!("; {} evicted", count(pods, "pod")),
        };
        let since = when(case, first.seen.at);
        let (at, by) = if dated.is_some() { ("at", "by") } else { ("some time after", "some time after") };
        let title = match (is_only_near, is_active) {
            (true, _) => format!("Node {name} could not free {noun} by removing images"),
            (false, true) => format!("Node {name} has been short of {noun} since {since}{evicted}"),
            (false, false) => format!("Node {name} ran short of {noun} {at} {since}{evicted}"),
        };
        let mut finding = Finding::new(self.rule, node.clone(), title, first.seen.place);
        finding.status = status;
        if holds && object.is_some_and(Node::is_control_plane) {
            finding.severity = Severity::Critical;
        }
        finding.begins(first.seen.at);
        finding.because(if is_only_near { Why::ImageCleanup } else { self.why });
        finding.ended = (!is_active).then(|| last.seen.at + TRANSITION);
        finding.say(match is_only_near {
            true => format!("From {since} on, the kubelet of node {name} failed to remove enough unused images."),
            false => format!("Node {name} fell below the kubelet's eviction threshold for {noun} {by} {since}."),
        });
        if !evictions.is_empty() {
            let used = |(pod, usage, _): &(&ObjectRef, &String, _)| match usage.as_str() {
                "" => pod.name.clone(),
                usage => format!("{} (using {usage})", pod.name),
            };
            finding.say(format!("The kubelet evicted {}.", list(evictions.iter().map(used), 3)));
            finding.rule_out(format!(
                "An evicted pod need not be what used up the {noun}: pods go in order of priority and of use above their request."
            ));
        }
        finding.say(match (is_only_near, is_active) {
            (true, _) => "Something other than unused images fills the disk, and evictions follow if it grows.",
            (false, true) => "While that lasts the node is tainted, and turns new pods away.",
            (false, false) => "The pressure was over by the gather.",
        });
        let pressure = sightings(|what| matches!(what, What::Pressure));
        let timed = evictions.iter().filter(|(.., sign)| matches!(sign.what, What::Eviction(..)));
        let untimed = sightings(|what| matches!(what, What::LaterEviction(..)));
        let steps = [
            Step::folded(
                "pods-created",
                untimed,
                format!("Pods were created that the kubelet of {name} later evicted"),
            ),
            Step::folded("cleanup-failed", cleanups, format!("Kubelet of {name} could not remove enough images")),
            Step::folded("node-pressure", pressure, format!("Node {name} is short of {noun}")),
            Step::folded("pods-evicted", timed.map(|(.., sign)| sign.seen), format!("Kubelet of {name} evicted pods")),
        ];
        finding.tell(steps.into_iter().flatten());
        finding.affected = evictions.iter().map(|(pod, ..)| (*pod).clone()).collect();
        finding.breaks(self.need, [node.clone()]);
        finding.advise(format!("See the node's capacity and conditions: {}", command("describe", &node)));
        finding.next_steps.extend(self.advice.iter().map(|advice| (*advice).to_owned()));
        finding.lacks(format!("The case has no usage figures over time, so it does not show what took the {noun}."));
        Some(finding)
    }
}
