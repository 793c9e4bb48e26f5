//! The state of operators, nodes, pools, etcd and alerts at the gather, and the upgrade history, as their objects give it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::exhibits::Tone;
use crate::case::ObjectRef;
use crate::case::{Case, Object, kind};
use crate::cluster::update::Update;
use crate::cluster::{Node, ailment, alert, etcd};
use crate::parse::document::Value;
use crate::report::Report;
use crate::rules::Severity;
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

pub fn panels(case: &Case, report: &Report) -> Vec<Panel> {
    let operators = case.objects(kind::CLUSTER_OPERATOR).into_iter().map(|operator| {
        let version = operator.get("status.versions").find("name", "operator").key("version").str();
        row(operator, "Available", version.to_owned())
    });
    let pools = case.objects(kind::MACHINE_CONFIG_POOL).into_iter().map(|pool| {
        let [updated, all] =
            ["updatedMachineCount", "machineCount"].map(|key| pool.get("status").key(key).int().unwrap_or(0));
        let paused = if pool.get("spec.paused").is_true() { ", paused" } else { "" };
        row(pool, "Updated", format!("{updated} of {all} machines updated{paused}"))
    });
    vec![
        tally("Operators", operators.collect()),
        tally("Nodes", case.objects(kind::NODE).into_iter().map(node).collect()),
        tally("Pools", pools.collect()),
        tally("etcd", etcd(case, report)),
        firing(case),
        upgrades(case),
    ]
}

/// `well` is the condition that says so.
fn row(object: Object, well: &str, facts: String) -> Row {
    let held = ailment::ailments(object).collect_vec();
    let (tone, state, at, message) = match (held.first(), object.when_true(well)) {
        (Some((worst, _, tone)), _) => {
            (Tone::from(*tone), held.iter().map(|(_, label, _)| label).join(", "), worst.since, worst.message)
        }
        (None, Some(condition)) => (Tone::Good, well.to_owned(), condition.since, ""),
        (None, None) => (Tone::Unknown, format!("Not {}", well.to_lowercase()), None, ""),
    };
    let detail = [&*facts, &shorten(message, LONGEST_DETAIL)].iter().filter(|part| !part.is_empty()).join(" · ");
    Row { tone, name: object.name().to_owned(), state, at, detail }
}

fn node(node: Object) -> Row {
    let cordoned = node.is_cordoned().then_some("cordoned");
    let facts = node.roles().chain([node.get("status.nodeInfo.kubeletVersion").str()]).chain(cordoned).join(", ");
    row(node, "Ready", facts)
}

/// From `etcdctl`'s output, or else from the members' pods. None shows as well under a finding about etcd.
fn etcd(case: &Case, report: &Report) -> Vec<Row> {
    let listed = |key| etcd::reported(case, key).flat_map(move |(_, entry)| entry.key(key).items());
    let member = |member: Value| {
        let id = member.key("ID").str();
        let status = etcd::reported(case, "Status")
            .map(|(_, endpoint)| endpoint.key("Status"))
            .find(|status| status.get("header.member_id").str() == id);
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
    let members = if members.is_empty() {
        etcd::pods(case).map(|pod| row(pod, "Ready", String::new())).collect()
    } else {
        members
    };
    let faults = report.findings.iter().filter(|it| {
        it.subject == ObjectRef::component("etcd") && it.severity > Severity::Info && !it.status.is_over()
    });
    let worst = faults.max_by_key(|finding| finding.severity);
    let marked = |row: Row| match worst.filter(|_| row.tone == Tone::Good) {
        Some(fault) => Row {
            tone: Tone::of(fault),
            state: format!("At risk, {}", row.state.to_lowercase()),
            detail: fault.title.clone(),
            ..row
        },
        None => row,
    };
    members.into_iter().map(marked).collect()
}

fn firing(case: &Case) -> Panel {
    let Some(alerts) = alert::firing(case) else { return tally("Alerts", Vec::new()) };
    let rows = alerts.iter().map(|alert| Row {
        tone: Tone::of_alert(*alert),
        name: alert.name().to_owned(),
        state: alert.label("severity").to_owned(),
        at: alert.since(),
        detail: [alert.label("namespace"), &shorten(alert.summary(), LONGEST_DETAIL)]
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
    let rows = Update::history(case).into_iter().enumerate().map(|(age, update)| {
        let (tone, state) = match (update.state, age) {
            ("Completed", _) => (Tone::Good, "Completed"),
            (_, 0) => (Tone::Busy, "Under way"),
            _ => (Tone::Note, "Never completed"),
        };
        let detail = match update.completed {
            Some(completed) => format!("took {}", completed - update.started),
            None => format!("{} so far", case.now() - update.started),
        };
        Row { tone, name: update.target.to_owned(), state: state.to_owned(), at: Some(update.started), detail }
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
