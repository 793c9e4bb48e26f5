//! The alerts that were firing at the gather, as the health panel and the chart both show them.

use super::exhibits::Tone;
use crate::case::{Case, FileId};
use crate::layout::source;
use crate::parse::document::Value;
use crate::time::Time;

pub struct Alert<'a> {
    pub name: &'a str,
    pub severity: &'a str,
    pub namespace: &'a str,
    pub says: &'a str,
    pub since: Option<Time>,
    pub tone: Tone,
    pub file: FileId,
    pub value: Value<'a>,
}

/// None where alerts were not collected.
pub fn firing(case: &Case) -> Option<Vec<Alert<'_>>> {
    let (file, document) = case.data(source::ALERTS).next()?;
    let root = document.root();
    let rules = root.get("data.groups").items().flat_map(|group| group.key("rules").items());
    // Prometheus lists alerts under its rules or alone, and Insights keeps Alertmanager's plain list.
    let of_prometheus = rules.flat_map(|rule| rule.key("alerts").items()).chain(root.get("data.alerts").items());
    let firing = of_prometheus.filter(|alert| alert.key("state").str() == "firing").chain(root.items());
    let alert = |value| read(file, value);
    // Watchdog always fires, to show that alerting works.
    let alerts = firing.map(alert).filter(|alert| !matches!(alert.name, "" | "Watchdog"));
    (root.is_list() || root.key("data").exists()).then(|| alerts.collect())
}

fn read(file: FileId, value: Value) -> Alert {
    let severity = value.get("labels.severity").str();
    let says = ["summary", "message", "description"].map(|key| value.key("annotations").key(key).str());
    Alert {
        name: value.get("labels.alertname").str(),
        severity,
        namespace: value.get("labels.namespace").str(),
        says: says.into_iter().find(|text| !text.is_empty()).unwrap_or_default(),
        since: value.key("activeAt").time().or(value.key("startsAt").time()),
        tone: match severity {
            "critical" => Tone::Bad,
            "warning" => Tone::Warn,
            _ => Tone::Note,
        },
        file,
        value,
    }
}
