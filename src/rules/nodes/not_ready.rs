use super::{alike, rebooted, slow_join};
use crate::cluster::readiness::{self, Outage, Readiness};
use crate::rules::prelude::*;

pub const RULE: Rule = Rule {
    name: "node-not-ready",
    summary: "A node is not ready or unreachable, or was for a while.",
    explanation: "\
Reads each Node's Ready condition, and for the past its Events and the logs of the kubelet and the controller manager. \
A control-plane node that only the operators name is reported too. The condition's message gives the reason: a silent \
kubelet, the network plugin, PLEG, the runtime or a shutdown. Three or more nodes of a pool that fail alike within 10 \
minutes of each other are one finding.

It is critical while a control-plane node, or a third of all nodes, is down. An outage that is over is a warning if it \
lasted a minute or came three times. The rule is quiet for 20 minutes about a node that reboots for an update or is \
being removed, and for 10 about one that is joining. Nodes that took over 2 minutes to become ready during the install \
are history.",
    tested_on: &[TestedOn::Recording, TestedOn::PublicArchive, TestedOn::Constructed],
    reasons: Why::ALL,
    check,
};

reasons! {
    KubeletSilent: "the kubelet stopped reporting",
    RuntimeStalled: "the container runtime stalled",
    RuntimeDown: "the container runtime is down",
    NetworkPlugin: "the network plugin is not ready",
    Shutdown: "the node was shut down",
    Joining: "the nodes were joining",
    Unknown: "no known reason",
}

/// A kubelet that merely restarts is not ready for some seconds.
const NOTABLE: Span = Span::minutes(1);
const FLAPPING: usize = 3;
const SAME_EPISODE: Span = Span::minutes(30);
/// Bare metal can take a quarter of an hour to boot.
const PLANNED_REBOOT: Span = Span::minutes(20);
const JOINING: Span = Span::minutes(10);
const OUTAGES_TOLD: usize = 4;

impl Why {
    pub fn of(message: &str) -> Why {
        // A stalled runtime reports the network as not ready too, so the order matters.
        let marks = [
            ("posting node status", Why::KubeletSilent),
            ("never posted node status", Why::KubeletSilent),
            ("node is shutting down", Why::Shutdown),
            ("pleg was last seen active", Why::RuntimeStalled),
            ("container runtime is down", Why::RuntimeDown),
            ("container runtime not ready", Why::RuntimeDown),
            ("NetworkReady=false", Why::NetworkPlugin),
        ];
        marks.into_iter().find(|(mark, _)| message.contains(mark)).map_or(Why::Unknown, |(_, reason)| reason)
    }
}

fn check(case: &Case) -> Vec<Finding> {
    let (nodes, maintenance) = (readiness::of_all(case), Maintenance::of(case));
    let pods = LazyCell::new(|| pod::by_node(case));
    let heartbeats = LazyCell::new(|| group_by(case.signals("node-heartbeat-failed"), |signal| signal.writer_node()));
    let orders = LazyCell::new(|| rebooted::Orders::of(case));
    let gathered = nodes.values().filter_map(|readiness| readiness.node).collect_vec();
    let down = gathered.iter().filter(|node| node.down().is_some()).count();
    let mut findings = Vec::new();
    for (name, readiness) in &nodes {
        let mut outages = readiness.outages(case.now());
        outages.retain(|outage| {
            let length = outage.up.map_or(case.now(), |up| up.at) - outage.down.at;
            let is_planned = match (outage.up, readiness.node) {
                (Some(_), _) => maintenance.at(outage.down.at).is_some() || orders.before(name, outage.down.at),
                (None, Some(node)) => node.is_updating() || node.is_being_removed(),
                // A node that was scaled down goes silent first, and then its object goes.
                (None, None) => {
                    return !readiness.named_by.is_empty() || gathered.is_empty() || case.is_damaged(source::OBJECTS);
                }
            };
            !(is_planned && length < PLANNED_REBOOT || is_joining(readiness, outage) && length < JOINING)
        });
        for outages in few_episodes(&outages, SAME_EPISODE, |outage| outage.down.at) {
            let [first, ..] = outages else { continue };
            let last = outages.last().unwrap_or(first);
            let story = Story { case, name, readiness, outages, first, last, reason: Why::of(&last.why) };
            if last.up.is_none() || story.downtime() >= NOTABLE || outages.len() >= FLAPPING {
                let heartbeats = heartbeats.get(name.as_str()).map_or(&[][..], Vec::as_slice);
                findings.push(story.finding(&pods, heartbeats, down * 3 >= gathered.len().max(1)));
            }
        }
    }
    let findings = alike::fold(case, findings, ["are not ready", "were not ready"]);
    let slow_joins = slow_join::history(nodes.values(), &maintenance);
    findings.into_iter().chain(slow_joins).collect()
}

fn is_joining(readiness: &Readiness, outage: &Outage) -> bool {
    let is_new = readiness.node.and_then(Object::created).is_some_and(|created| outage.down.at - created < NOTABLE);
    is_new && outage.up.is_none() && !readiness.has_been_up() && Why::of(&outage.why) != Why::KubeletSilent
}

struct Story<'a> {
    case: &'a Case,
    name: &'a str,
    readiness: &'a Readiness<'a>,
    outages: &'a [Outage<'a>],
    first: &'a Outage<'a>,
    last: &'a Outage<'a>,
    reason: Why,
}

impl Story<'_> {
    fn end(&self, outage: &Outage) -> Time {
        outage.up.map_or(self.case.now(), |up| up.at).max(outage.down.at)
    }

    fn downtime(&self) -> Span {
        Span(self.outages.iter().map(|outage| (self.end(outage) - outage.down.at).0).fold(0, i64::saturating_add))
    }

    fn state(&self) -> String {
        let (name, since) = (self.name, when(self.case, self.last.down.at));
        match (self.last.up, self.outages.len()) {
            (None, _) => format!("Node {name} has not been ready since {since}"),
            (Some(_), 1) => format!("Node {name} was not ready for {} from {since}", self.downtime()),
            (Some(_), outages) => format!("Node {name} was not ready {}, {} in all", times(outages), self.downtime()),
        }
    }

    fn title(&self) -> String {
        if self.reason == Why::Unknown { self.state() } else { format!("{}: {}", self.state(), self.reason) }
    }

    fn finding(&self, pods: &HashMap<&str, Vec<Object>>, heartbeats: &[Signal], are_many_down: bool) -> Finding {
        let (readiness, node) = (self.readiness, ObjectRef::node(self.name));
        let is_master = readiness.node.is_some_and(Node::is_control_plane) || !readiness.named_by.is_empty();
        let mut finding = Finding::new(RULE.name, node, self.title(), self.last.down.place);
        finding.status = match (self.last.up, readiness.node.is_some() || is_master) {
            (Some(_), _) => Status::Resolved,
            (None, true) => Status::Active,
            (None, false) => Status::Unknown,
        };
        if finding.status == Status::Active && (is_master || are_many_down) {
            finding.severity = Severity::Critical;
        }
        finding.because(self.reason);
        finding.episode = episode_name(self.first.down.at);
        finding.measure = Some((self.downtime(), "not ready"));
        finding.anchor = Some(self.last.down.at);
        // The controller manager waits 40 to 50 s before it calls a silent node unreachable.
        let grace = Span::seconds(if self.reason == Why::KubeletSilent { 50 } else { 0 });
        finding.began = Some(self.first.down.at - grace);
        finding.ended = self.last.up.map(|up| up.at);
        finding.steps = self.steps();

        let period = self.last.down.at - Span::minutes(2)..=self.end(self.last);
        let failures = heartbeats.iter().copied().filter(|failure| period.contains(&failure.at));
        // A joining kubelet is refused its lease until its Node exists.
        let failures = failures.filter(|failure| !failure.get("error").contains("not found")).collect_vec();
        let pods = pods.get(self.name).into_iter().flatten().copied().filter(|pod| !pod.has_finished());
        let pods = pods.collect_vec();
        self.summarise(&mut finding, is_master, pods.len());
        if self.reason == Why::KubeletSilent {
            self.explain_silence(&mut finding, &failures);
        }
        self.link(&mut finding, &pods);
        self.advise(&mut finding, &pods);
        finding
    }

    fn steps(&self) -> Vec<Step> {
        let told = self.outages.iter().rev().take(OUTAGES_TOLD).rev();
        told.flat_map(|outage| {
            let why = if outage.why.is_empty() { String::new() } else { format!(": {}", shorten(&outage.why, 160)) };
            let down =
                Step::of_sighting("node-not-ready", outage.down, format!("Node {} is not ready{why}", self.name));
            let up =
                outage.up.map(|up| Step::of_sighting("node-ready", up, format!("Node {} is ready again", self.name)));
            [Some(down), up].into_iter().flatten()
        })
        .collect()
    }

    fn summarise(&self, finding: &mut Finding, is_master: bool, pods: usize) {
        let (role, name) = (if is_master { "Control-plane node" } else { "Node" }, self.name);
        let since = when(self.case, self.last.down.at);
        finding.say(match (self.reason, self.last.why.as_str()) {
            (Why::KubeletSilent, _) => {
                format!("{role} {name} was marked unreachable at {since}, when its kubelet had stopped reporting.")
            }
            (_, "") => format!("{role} {name} stopped being ready at {since}; nothing in the case kept the reason."),
            (_, why) => format!("{role} {name} turned not ready at {since}, saying \"{}\".", shorten(why, 240)),
        });
        if self.outages.len() > 1 {
            let first = when(self.case, self.first.down.at);
            finding.say(format!("It went down {}, first at {first}.", times(self.outages.len())));
        }
        match (self.last.up, pods) {
            (Some(up), _) => finding.say(format!("It has been ready again since {}.", when(self.case, up.at))),
            (None, 0) => finding.say("It takes no new pods, and by default its pods are evicted after 5 minutes."),
            (None, pods) => finding.say(format!(
                "It holds at least {}. By default, pods are evicted from such a node after 5 minutes.",
                count(pods, "pod")
            )),
        }
        let operators = self.readiness.named_by.iter().map(|(operator, _)| &operator.name).unique().collect_vec();
        if self.last.up.is_none() && !operators.is_empty() {
            finding.say(format!("It is why these operators are degraded: {}.", list(operators, 6)));
            finding.cite(self.readiness.named_by.iter().map(|(_, place)| *place));
        }
        if self.last.up.is_none() && self.readiness.node.is_none() {
            finding.confidence = Confidence::Likely;
            finding.lacks("The Node object is not in the case, so its present state is not confirmed.");
        }
    }

    /// Tells a kubelet that cannot reach the API from one that is not running.
    fn explain_silence(&self, finding: &mut Finding, failures: &[Signal]) {
        let log = self.case.covered(source::KUBELET).find(|covered| covered.node == self.name);
        match (failures.last(), log) {
            (Some(failure), _) => {
                let error = failure.get("error");
                let text = format!("Kubelet could not report: {}", shorten(error.rsplit("\": ").next().unwrap_or(error), 140));
                finding.tell(Step::folded("heartbeat-failed", failures, text));
                if let Some(known) = self.case.read("known-error", error).filter(|_| self.last.up.is_none()) {
                    finding.title = format!("{}: its kubelet cannot report, because {}", self.state(), known.get("cause"));
                    finding.advise(format!("{}.", known.get("advice")));
                }
                finding.say(format!("Its calls to the API failed with \"{}\".", after_request(error)));
                finding.rule_out("The machine did not go down: its kubelet ran, and failed to reach the API.");
            }
            (None, Some(log)) if self.last.up.is_none() && log.to <= self.last.down.at => finding.say(format!(
                "The kubelet's log ends at {} with no error about the API, so the kubelet or its machine stopped.",
                when(self.case, log.to)
            )),
            (None, Some(_)) => {}
            (None, None) => finding.lacks(
                "There is no kubelet log of this node, so a dead machine cannot be told from a network or certificate fault.",
            ),
        }
        if self.last.up.is_none() {
            finding.rule_out("Pods on the node may still read Running: nothing updates their status.");
        }
    }

    fn link(&self, finding: &mut Finding, pods: &[Object]) {
        let (node, down_at) = (ObjectRef::node(self.name), self.last.down.at);
        finding.breaks(Need::Ready, [node.clone()]);
        for pod in pods {
            // A pod on the host's network needs no plugin.
            let is_spared = pod::is_of_network(*pod) || pod.get("spec.hostNetwork").is_true();
            if self.reason != Why::NetworkPlugin || !is_spared {
                finding.breaks(Need::Runs, [pod.reference()]);
                finding.affected.extend(self.last.up.is_none().then(|| pod.reference()));
            } else if pod::is_of_network(*pod) && !pod.is_being_created() {
                finding.needed(Need::Runs, pod.reference(), self.end(self.last));
            }
        }
        finding.touches.extend(self.readiness.named_by.iter().map(|(operator, _)| operator.clone()));
        let needs: &[Need] = match self.reason {
            Why::NetworkPlugin => &[],
            Why::RuntimeDown => &[Need::Runtime, Need::Memory, Need::Disk],
            Why::KubeletSilent | Why::Unknown => &[Need::Runtime, Need::Memory, Need::ApiAccess],
            _ => &[Need::Runtime, Need::Memory],
        };
        finding.needed(needs, node.clone(), down_at);
        // A unit that fails at boot, or a Machine whose instance is gone, tells of it only after the node went down.
        for at in [down_at, self.end(self.last)] {
            finding.needed(Need::Unhindered, node.clone(), at);
        }
        if needs.contains(&Need::ApiAccess) {
            finding.needed(Need::Credentials, node.clone(), self.end(self.last));
        }
        // A reboot is only reported when the node is back.
        self.last.up.into_iter().for_each(|up| finding.needed(Need::Uptime, node.clone(), up.at));
    }

    fn advise(&self, finding: &mut Finding, pods: &[Object]) {
        let node = ObjectRef::node(self.name);
        finding.advise(format!("See what led up to it: {}", command("timeline", &node)));
        finding.advise(match self.reason {
            Why::KubeletSilent if self.last.up.is_none() => format!(
                "Check the machine's power, console and network. Save its journal before any reboot, over SSH or the \
                 console, since nothing gets it through a silent kubelet: `ssh {} sudo journalctl -u kubelet`",
                shell_word(&format!("{}{}", if self.case.is_plain_kubernetes() { "" } else { "core@" }, self.name))
            ),
            Why::KubeletSilent | Why::Shutdown => {
                "Check the machine's power, console and network, and save its journal before any reboot.".to_owned()
            }
            Why::NetworkPlugin if !pods.iter().any(|pod| pod::is_of_network(*pod)) => {
                "No pod of a network plugin was collected on this node. Check that it has one: `oc get pods -A -o wide`"
                    .into()
            }
            Why::NetworkPlugin => {
                "Examine the network plugin's pod on this node: it has not written its CNI configuration.".into()
            }
            Why::RuntimeStalled | Why::RuntimeDown => {
                format!("Read the runtime's journal: {}", journal_command(self.name, "crio"))
            }
            _ => format!("Read the kubelet's journal: {}", journal_command(self.name, "kubelet")),
        });
        if self.last.up.is_none() && matches!(self.reason, Why::KubeletSilent | Why::Unknown) {
            finding.advise("Do not delete the Node while its machine may still be running.");
            finding.advise("Do not force-delete its stateful pods before then either: they could run twice.");
        }
    }
}
