//! etcd. Its rules judge it; this adds what they looked at, whether or not they fire.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use itertools::Itertools;

use super::check::{Flaw, Row, moment};
use super::{Exam, Outcome, Part};
use crate::case::{Case, ObjectRef, Place, Signal, kind};
use crate::cluster::Pod;
use crate::cluster::etcd::{self, Members, reported};
use crate::layout::source;
use crate::parse::document::Value;
use crate::rules::{Finding, Rule, Severity};
use crate::time::{Span, Time};

/// OpenShift's own defragmenter acts from 45% of free pages. Under a gigabyte the waste does no harm.
const FRAGMENTED: (u64, u64) = (45, 1 << 30);
const WAITS: [&str; 3] = ["etcd-request-slow", "etcd-sync-slow", "etcd-heartbeat-late"];

/// One member's answer to `etcdctl endpoint status`.
struct Status<'a> {
    member: &'a str,
    value: Value<'a>,
    place: Place,
}

impl Status<'_> {
    fn bytes(&self, key: &str) -> u64 {
        self.value.key(key).str().parse().unwrap_or(0)
    }

    fn leader(&self) -> Option<&str> {
        Some(self.value.key("leader").str()).filter(|id| !matches!(*id, "" | "0"))
    }

    fn is_leader(&self) -> bool {
        self.leader() == Some(self.value.get("header.member_id").str())
    }

    /// The share of the file that holds nothing.
    fn free_percent(&self) -> Option<u64> {
        let (size, in_use) = (self.bytes("dbSize"), self.bytes("dbSizeInUse"));
        (size > 0 && in_use > 0).then(|| size.saturating_sub(in_use).saturating_mul(100).div_ceil(size))
    }
}

/// A member's ID as the logs have it.
fn hex(id: Value) -> String {
    id.str().parse::<u64>().map(|id| format!("{id:x}")).unwrap_or_default()
}

/// What a rule finds that is not over.
fn faults(exam: &Exam, rule: &str, state: &str, outcome: impl Fn(Severity) -> Outcome) -> Vec<Flaw> {
    let findings = Rule::run_alone(rule, exam.case).into_iter();
    let current = findings.filter(|it| it.severity > Severity::Info && !it.status.is_over());
    let flaw = |it: Finding| {
        let flaw = Flaw::new(
            outcome(it.severity),
            it.culprits.first().unwrap_or(&it.subject).clone(),
            state,
            *it.evidence.first()?,
        );
        Some(flaw.saying(it.title))
    };
    current.filter_map(flaw).collect()
}

pub(super) fn examine(exam: &Exam, part: &mut Part) {
    const FIX: &str = "See the cause and the next steps in `mustread analyze`.";
    let (case, names) = (exam.case, Members::of(exam.case));
    let statuses = reported(case, "Status").map(|(file, entry)| Status {
        member: names
            .node(&hex(entry.get("Status.header.member_id")))
            .unwrap_or(names.name(entry.key("Endpoint").str())),
        value: entry.key("Status"),
        place: case.place_in(file, entry.key("Endpoint")),
    });
    let statuses = statuses.unique_by(|status| status.member).collect_vec();
    let by_severity = |severity| if severity == Severity::Critical { Outcome::Fail } else { exam.blocker() };

    let rules = [("etcd-member-down", "down"), ("etcd-unreachable", "unreachable"), ("etcd-corrupt", "corrupt")];
    let down = rules.iter().flat_map(|(rule, state)| faults(exam, rule, state, |_| Outcome::Fail)).collect_vec();
    let members = members(case, &statuses);
    let silent = members.iter().filter(|member| !member.is_up && down.is_empty());
    let silent = silent
        .map(|it| {
            Flaw::new(exam.blocker(), ObjectRef::node(it.name), "not answering", it.place)
                .saying(format!("etcd on {} is not shown to be up", it.name))
        })
        .collect_vec();
    if members.is_empty() && down.is_empty() {
        part.unknown("etcd-members", "Neither etcdctl's output nor etcd's pods were collected");
    } else {
        part.counts(kind::NODE, members.len());
        let well = (format!("{0} of {0} members are up", members.len()), members.first().map(|it| it.place));
        part.judge("etcd-members", well, down.into_iter().chain(silent)).fix(FIX);
    }

    if let Some(largest) = statuses.iter().max_by_key(|status| status.bytes("dbSize")) {
        let leader = statuses.iter().find(|status| status.is_leader());
        let well = leader.map_or("The members that answered have a leader".to_owned(), |it| {
            format!("{} leads, in term {}", it.member, it.value.key("raftTerm").str())
        });
        let leaderless = statuses.iter().filter(|status| status.leader().is_none()).map(|it| {
            Flaw::new(Outcome::Fail, ObjectRef::node(it.member), "without a leader", it.place)
                .saying(format!("etcd on {} has no leader", it.member))
        });
        let elections = faults(exam, "etcd-elections", "changing leaders", by_severity);
        part.judge("etcd-leader", (well, leader.unwrap_or(largest).place), leaderless.chain(elections)).fix(FIX);

        let well = format!("The largest database takes {}", ByteSize(largest.bytes("dbSize")));
        part.judge(
            "etcd-size",
            (well, largest.place),
            faults(exam, "etcd-database-large", "near its quota", by_severity),
        )
        .fix(FIX);
        fragmentation(part, &statuses);
    } else if !members.is_empty() {
        part.unknown("etcd-size", "etcdctl's output was not collected: no size, leader or alarms").advisory();
    }
    alarms(case, part, &names, !statuses.is_empty());

    let hours = hours(case);
    let slow = faults(exam, "etcd-slow", "slow", by_severity);
    match hours.values().flatten().filter_map(|waits| waits.longest).max_by_key(|(took, _)| *took) {
        None if !case.has(source::ETCD) && slow.is_empty() => {
            part.unknown("etcd-latency", "etcd's logs were not collected").advisory()
        }
        None => _ = part.judge("etcd-latency", ("etcd logged no long wait", None), slow).fix(FIX),
        Some((took, signal)) => {
            let well = format!(
                "etcd was not slow at the gather; its longest wait was {} at {}",
                took.precisely(),
                signal.at.format("%F %T")
            );
            part.judge("etcd-latency", (well, signal.place), slow).fix(FIX);
        }
    }

    let rows = members.iter().map(|member| member.row(part, &statuses)).collect();
    part.table("Members", "Name | ID | Address | Role | Version | Size | In use | Free | Term | Index", rows);
    let row = |((member, hour), waits): (&(&str, Time), &[Waits; 3])| {
        let [requests, syncs, heartbeats] = waits;
        let longest = |waits: &Waits| waits.longest.map(|(took, _)| took.precisely()).unwrap_or_default();
        let (_, signal) = waits.iter().filter_map(|it| it.longest).max_by_key(|(took, _)| *took)?;
        let cells: [&dyn ToString; 7] = [
            member,
            &moment(*hour),
            &requests.count,
            &longest(requests),
            &syncs.count,
            &longest(syncs),
            &heartbeats.count,
        ];
        Some(part.row(&ObjectRef::default(), signal.place, cells))
    };
    let rows = hours.iter().filter_map(row).collect();
    part.table(
        "Waits that were long enough to be logged",
        "Member | Hour | Slow requests | Longest | Slow syncs | Longest | Late heartbeats",
        rows,
    );
}

struct Member<'a> {
    name: &'a str,
    /// Its entry in `etcdctl member list`.
    listed: Option<Value<'a>>,
    is_up: bool,
    place: Place,
}

/// By the member list, or else by who answered, or else by the pods.
fn members<'a>(case: &'a Case, statuses: &[Status<'a>]) -> Vec<Member<'a>> {
    let names = Members::of(case);
    let is_ready = |pod: crate::case::Object| pod.container("etcd").map_or(pod.is("Ready"), |it| it.is_ready());
    let is_up = |name: &str| {
        let mut healthy = reported(case, "health").filter(|(_, answer)| answer.key("health").is_true());
        statuses.iter().any(|status| status.member == name)
            || healthy.any(|(_, answer)| names.name(answer.key("endpoint").str()) == name)
            || etcd::pods(case).any(|pod| pod.node_name() == name && is_ready(pod))
    };
    let listed = reported(case, "members").flat_map(|(file, list)| {
        let members = list.key("members").items();
        members.map(move |it| (case.node_named(it.key("name").str()), Some(it), case.place_in(file, it.key("ID"))))
    });
    let answered = statuses.iter().map(|status| (status.member, None, status.place)).collect_vec();
    let pods = etcd::pods(case).map(|pod| (pod.node_name(), None, pod.place())).collect_vec();
    let known = [listed.collect_vec(), answered, pods].into_iter().find(|members| !members.is_empty());
    let known = known.into_iter().flatten().unique_by(|(name, ..)| *name);
    known.map(|(name, listed, place)| Member { name, listed, is_up: is_up(name), place }).collect()
}

impl Member<'_> {
    fn row(&self, part: &Part, statuses: &[Status]) -> Row {
        let status = statuses.iter().find(|status| status.member == self.name);
        let id = self.listed.map(|it| hex(it.key("ID")));
        let address = self.listed.and_then(|it| it.key("clientURLs").items().next()).map_or("", Value::str);
        let role = match status {
            _ if self.listed.is_some_and(|it| it.key("isLearner").is_true()) => "Learner",
            Some(status) if status.is_leader() => "Leader",
            Some(status) if status.leader().is_some() => "Follower",
            Some(_) => "No leader",
            None if self.is_up => "Up",
            None => "No answer",
        };
        let [version, term, index] =
            ["version", "raftTerm", "raftIndex"].map(|key| status.map_or("", |it| it.value.key(key).str()));
        let [size, in_use] = ["dbSize", "dbSizeInUse"].map(|key| {
            status
                .map(|it| it.bytes(key))
                .filter(|bytes| *bytes > 0)
                .map(|bytes| ByteSize(bytes).to_string())
                .unwrap_or_default()
        });
        let free = status.and_then(Status::free_percent).map(|share| format!("{share}%")).unwrap_or_default();
        part.row(
            &ObjectRef::node(self.name),
            self.place,
            [&self.name, &id.unwrap_or_default(), &address, &role, &version, &size, &in_use, &free, &term, &index],
        )
    }
}

fn fragmentation(part: &mut Part, statuses: &[Status]) {
    let shares = statuses.iter().filter_map(|status| Some((status.free_percent()?, status))).collect_vec();
    let Some((most, worst)) = shares.iter().max_by_key(|(share, _)| *share) else { return };
    let wasteful = shares.iter().filter(|(share, it)| *share >= FRAGMENTED.0 && it.bytes("dbSize") >= FRAGMENTED.1);
    let wasteful = wasteful.map(|(share, it)| {
        let text = format!("{share}% of the {} on {} holds nothing", ByteSize(it.bytes("dbSize")), it.member);
        Flaw::new(Outcome::Warn, ObjectRef::node(it.member), "fragmented", it.place).saying(text)
    });
    part.judge("etcd-fragmentation", (format!("At most {most}% of a database holds nothing"), worst.place), wasteful)
        .fix("Defragment one member at a time, the leader last.")
        .advisory();
}

/// `etcdctl` writes an empty list as an object with at most a header.
fn alarms(case: &Case, part: &mut Part, names: &Members, has_status: bool) {
    let raised = reported(case, "alarms").flat_map(|(file, list)| list.key("alarms").items().map(move |it| (file, it)));
    let raised = raised.map(|(file, alarm)| {
        let id = hex(alarm.key("memberID"));
        let member = names.node(&id).unwrap_or(&id);
        let name = match alarm.key("alarm").str() {
            "1" => "NOSPACE",
            "2" => "CORRUPT",
            name => name,
        };
        let flaw = Flaw::new(Outcome::Fail, ObjectRef::node(member), "with an alarm", case.place_in(file, alarm));
        flaw.saying(format!("etcd on {member} has raised its {name} alarm"))
    });
    let raised = raised.collect_vec();
    let mut documents = case.data(source::ETCD_INFO).map(|(file, document)| (file, document.root()));
    let none =
        documents.find(|(_, root)| root.is_map() && root.entries().all(|(key, _)| matches!(key, "header" | "alarms")));
    if none.is_some() || !raised.is_empty() {
        part.judge("etcd-alarms", ("No alarm is raised", none.map(|(file, root)| case.place_in(file, root))), raised)
            .fix("Remove its cause before you disarm it.");
    } else if has_status {
        part.unknown("etcd-alarms", "The list of alarms was not collected").advisory();
    }
}

#[derive(Default)]
struct Waits<'a> {
    count: usize,
    longest: Option<(Span, Signal<'a>)>,
}

/// For each member and hour, the waits of each of [`WAITS`].
fn hours(case: &Case) -> BTreeMap<(&str, Time), [Waits<'_>; 3]> {
    let mut hours = BTreeMap::<_, [Waits; 3]>::new();
    for (sort, signature) in WAITS.iter().enumerate() {
        for signal in case.signals(signature) {
            let hour = signal.at - Span(signal.at.0.rem_euclid(Span::hours(1).0));
            let waits = &mut hours.entry((signal.writer_node(), hour)).or_default()[sort];
            let took = Span::parse(signal.get("took")).unwrap_or_default();
            waits.count += signal.count();
            waits.longest = waits.longest.filter(|(longest, _)| *longest >= took).or(Some((took, signal)));
        }
    }
    hours
}
