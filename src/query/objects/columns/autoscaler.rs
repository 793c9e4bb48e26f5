//! An autoscaler's columns, in `v1` and `v2`.

use itertools::Itertools;

use super::{NONE, Row};
use crate::case::Object;
use crate::parse::document::Value;
use crate::wording::given;

const UNKNOWN: &str = "<unknown>";

pub fn fill(row: &mut Row) {
    let [kind, name] = ["kind", "name"].map(|key| row.object.get("spec.scaleTargetRef").key(key).str());
    let targets = targets(row.object);
    let more = if targets.len() > 2 { format!(" + {} more...", targets.len() - 2) } else { String::new() };
    row.cell("REFERENCE", format!("{kind}/{name}")).cell_or("TARGETS", targets.iter().take(2).join(", ") + &more, NONE);
    row.text_or("MINPODS", "spec.minReplicas", "<unset>").number("MAXPODS", "spec.maxReplicas");
    row.number("REPLICAS", "status.currentReplicas").age();
}

fn figures(current: Value, target: Value, unit: &str) -> String {
    format!("{}/{}{unit}", given(current.str()).map_or(UNKNOWN.to_owned(), |it| format!("{it}{unit}")), target.str())
}

fn targets(autoscaler: Object) -> Vec<String> {
    let of_cpu = autoscaler.get("spec.targetCPUUtilizationPercentage");
    if of_cpu.exists() {
        return vec![format!(
            "cpu: {}",
            figures(autoscaler.get("status.currentCPUUtilizationPercentage"), of_cpu, "%")
        )];
    }
    let statuses = autoscaler.get("status.currentMetrics");
    let target = |(position, metric): (usize, Value)| {
        let sort = metric.key("type").str();
        let key = heck::AsLowerCamelCase(sort).to_string();
        let (spec, status) = (metric.key(&key), statuses.items().nth(position).unwrap_or(statuses).key(&key));
        let measures = [("averageValue", ""), ("averageUtilization", "%"), ("value", "")];
        let (measure, unit) =
            measures.into_iter().find(|(it, _)| spec.key("target").key(it).exists()).unwrap_or(measures[2]);
        let figures = figures(status.key("current").key(measure), spec.key("target").key(measure), unit);
        match sort {
            "Resource" | "ContainerResource" => format!("{}: {figures}", spec.key("name").str()),
            "External" | "Object" if measure == "averageValue" => format!("{figures} (avg)"),
            _ => figures,
        }
    };
    autoscaler.get("spec.metrics").items().enumerate().map(target).collect()
}
