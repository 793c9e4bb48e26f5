//! The state of operators, nodes, pools, etcd and alerts at the gather, and the upgrade history, as their objects give it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::alerts;
use super::exhibits::Tone;
use crate::case::{Case, Object, kind};
use crate::layout::source;
use crate::parse::document::Value;
use crate::time::Time;
use crate::wording::{count, shorten};

const MOST_ROWS: usize = 60;
const LONGEST_DETAIL: usize = 300;

#[derive(Serialize, Deserialize)]
pub struct Panel {
    pub title: String,
    pub headline: String,
    pub tone: Tone,
    /// The worst first.
    pub rows: Vec<Row>,
    pub left_out: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub tone: Tone,
    pub name: String,
    pub state: String,
    pub at: Option<Time>,
    pub detail: String,
}

/// A condition, the status that is not well, and how that shows.
pub type Ailment = (&'static str, &'static str, &'static str, Tone);

pub const OF_OPERATORS: [Ailment; 4] = [
    ("Available", "False", "Unavailable", Tone::Bad),
    ("Degraded", "True", "Degraded", Tone::Warn),
    ("Failing", "True", "Failing", Tone::Warn),
    ("Progressing", "True", "Progressing", Tone::Busy),
];
pub const OF_NODES: [Ailment; 6] = [
    ("Ready", "False", "Not ready", Tone::Bad),
    ("Ready", "Unknown", "Not ready", Tone::Bad),
    ("NetworkUnavailable", "True", "No network", Tone::Bad),
    ("MemoryPressure", "True", "Memory pressure", Tone::Warn),
    ("DiskPressure", "True", "Disk pressure", Tone::Warn),
    ("PIDPressure", "True", "PID pressure", Tone::Warn),
];
pub const OF_POOLS: [Ailment; 2] =
    [("Degraded", "True", "Degraded", Tone::Warn), ("Updating", "True", "Updating", Tone::Busy)];

pub fn panels(case: &Case) -> Vec<Panel> {
    let operators = case.objects(kind::CLUSTER_OPERATOR).into_iter().map(|operator| {
        let version = operator.get("status.versions").find("name", "operator").key("version").str();
        row(operator, &OF_OPERATORS, ("Available", "Available"), version.to_owned())
    });
    let pools = case.objects(kind::MACHINE_CONFIG_POOL).into_iter().map(|pool| {
        let [updated, all] =
            ["updatedMachineCount", "machineCount"].map(|key| pool.get("status").key(key).int().unwrap_or(0));
        let paused = if pool.get("spec.paused").is_true() { ", paused" } else { "" };
        row(pool, &OF_POOLS, ("Updated", "Updated"), format!("{updated} of {all} machines updated{paused}"))
    });
    vec![
        tally("Operators", operators.collect()),
        tally("Nodes", case.objects(kind::NODE).into_iter().map(node).collect()),
        tally("Pools", pools.collect()),
        tally("etcd", etcd(case)),
        firing(case),
        upgrades(case),
    ]
}

/// `well` is the condition that says so, and the word for it.
fn row(object: Object, ailments: &[Ailment], well: (&str, &str), facts: String) -> Row {
    let held = ailments.iter().filter_map(|&(name, status, label, tone)| {
        object.condition(name).filter(|condition| condition.status == status).map(|condition| (condition, label, tone))
    });
    let held = held.collect_vec();
    let (tone, state, at, message) = match (held.first(), object.condition(well.0).filter(|found| found.is_true())) {
        (Some((worst, _, tone)), _) => {
            (*tone, held.iter().map(|(_, label, _)| label).join(", "), worst.since, worst.message)
        }
        (None, Some(condition)) => (Tone::Good, well.1.to_owned(), condition.since, ""),
        (None, None) => (Tone::Unknown, format!("Not {}", well.1.to_lowercase()), None, ""),
    };
    let detail = [&*facts, &shorten(message, LONGEST_DETAIL)].iter().filter(|part| !part.is_empty()).join(" · ");
    Row { tone, name: object.name().to_owned(), state, at, detail }
}

fn node(node: Object) -> Row {
    let roles =
        node.get("metadata.labels").entries().filter_map(|(label, _)| label.strip_prefix("node-role.kubernetes.io/"));
    let cordoned = node.get("spec.unschedulable").is_true().then_some("cordoned");
    let facts = roles.chain([node.get("status.nodeInfo.kubeletVersion").str()]).chain(cordoned).join(", ");
    row(node, &OF_NODES, ("Ready", "Ready"), facts)
}

/// From `etcdctl`'s output, or else from the members' pods.
fn etcd(case: &Case) -> Vec<Row> {
    let outputs = case.data(source::ETCD_INFO).map(|(_, document)| document.root()).collect_vec();
    let listed = |list: &'static str| {
        outputs.iter().flat_map(move |root| if list.is_empty() { *root } else { root.key(list) }.items())
    };
    let member = |member: Value| {
        let id = member.key("ID").str();
        let status =
            listed("").map(|endpoint| endpoint.key("Status")).find(|status| status.get("header.member_id").str() == id);
        let alarms = listed("alarms").filter(|alarm| alarm.key("memberID").str() == id).count();
        let (tone, state) = match status {
            _ if alarms > 0 => (Tone::Bad, "Alarm raised"),
            Some(status) if status.key("leader").str() == id => (Tone::Good, "Leader"),
            Some(status) if status.key("leader").exists() => (Tone::Good, "Follower"),
            Some(_) => (Tone::Bad, "No leader"),
            None => (Tone::Unknown, "No status"),
        };
        let detail = status.map(|status| {
            let size = bytesize::ByteSize(status.key("dbSize").str().parse().unwrap_or(0));
            format!("{}, database {size}, term {}", status.key("version").str(), status.key("raftTerm").str())
        });
        Row {
            tone,
            name: member.key("name").str().to_owned(),
            state: state.to_owned(),
            at: None,
            detail: detail.unwrap_or_default(),
        }
    };
    let members = listed("members").map(member).collect_vec();
    let pods =
        case.objects_in(kind::POD, "openshift-etcd").into_iter().filter(|pod| pod.label("app").str() == source::ETCD);
    let pods = pods.map(|pod| row(pod, &OF_NODES[..2], ("Ready", "Ready"), String::new()));
    if members.is_empty() { pods.collect() } else { members }
}

fn firing(case: &Case) -> Panel {
    let Some(alerts) = alerts::firing(case) else { return tally("Alerts", Vec::new()) };
    let rows = alerts.iter().map(|alert| Row {
        tone: alert.tone,
        name: alert.name.to_owned(),
        state: alert.severity.to_owned(),
        at: alert.since,
        detail: [alert.namespace, &shorten(alert.says, LONGEST_DETAIL)]
            .iter()
            .filter(|part| !part.is_empty())
            .join(" · "),
    });
    let panel = tally("Alerts", rows.collect());
    match alerts.len() {
        0 => Panel { headline: "None firing".to_owned(), tone: Tone::Good, ..panel },
        number => Panel { headline: format!("{number} firing"), ..panel },
    }
}

fn upgrades(case: &Case) -> Panel {
    let history =
        case.objects(kind::CLUSTER_VERSION).into_iter().flat_map(|version| version.get("status.history").items());
    let rows = history.enumerate().map(|(age, update)| {
        let (started, completed) = (update.key("startedTime").time(), update.key("completionTime").time());
        let (tone, state) = match (update.key("state").str(), age) {
            ("Completed", _) => (Tone::Good, "Completed"),
            (_, 0) => (Tone::Busy, "Under way"),
            _ => (Tone::Note, "Never completed"),
        };
        let detail = started.map(|started| match completed {
            Some(completed) => format!("took {}", completed - started),
            None => format!("{} so far", case.now() - started),
        });
        Row {
            tone,
            name: update.key("version").str().to_owned(),
            state: state.to_owned(),
            at: started,
            detail: detail.unwrap_or_default(),
        }
    });
    let mut rows = rows.collect_vec();
    let Some(latest) = rows.first() else { return tally("Upgrades", rows) };
    let headline = match (latest.tone, rows.len()) {
        (Tone::Busy, 1) => "Installing".to_owned(),
        (Tone::Busy, _) => "Under way".to_owned(),
        (_, 1) => "None since install".to_owned(),
        (_, all) => format!("{} since install", count(all - 1, "upgrade")),
    };
    let (tone, left_out) = (latest.tone, rows.len().saturating_sub(MOST_ROWS));
    rows.truncate(MOST_ROWS);
    Panel { title: "Upgrades".to_owned(), headline, tone, rows, left_out }
}

/// A panel that is headed by its worst state. Not collected is never "healthy".
fn tally(title: &str, mut rows: Vec<Row>) -> Panel {
    rows.sort_by_key(|row| std::cmp::Reverse(row.tone));
    let (tone, all) = (rows.first().map_or(Tone::Unknown, |worst| worst.tone), rows.len());
    let headline = match rows.first() {
        None => "Not collected".to_owned(),
        Some(_) if tone == Tone::Good => format!("{all} of {all} healthy"),
        Some(worst) => {
            let state = worst.state.split(',').next().unwrap_or_default();
            format!(
                "{} of {all} {}",
                rows.iter().filter(|row| row.state.starts_with(state)).count(),
                state.to_lowercase()
            )
        }
    };
    rows.truncate(MOST_ROWS);
    Panel { title: title.to_owned(), headline, tone, left_out: all - rows.len(), rows }
}
