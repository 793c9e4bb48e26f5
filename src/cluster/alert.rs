//! The alerts that were firing or pending at the gather.

use itertools::Itertools;

use crate::case::{Case, FileId, Place};
use crate::layout::source;
use crate::parse::document::Value;
use crate::time::Time;

#[derive(Clone, Copy)]
pub struct Alert<'a> {
    file: FileId,
    value: Value<'a>,
}

/// What Prometheus or Alertmanager answered.
fn answers(case: &Case) -> impl Iterator<Item = (FileId, Value<'_>)> {
    let roots = case.data(source::ALERTS).flat_map(|(file, document)| document.roots().map(move |root| (file, root)));
    roots.filter(|(_, root)| root.is_list() || root.key("data").exists())
}

/// Each once.
fn in_state<'a>(case: &'a Case, is_wanted: impl Fn(Value) -> bool) -> Vec<Alert<'a>> {
    let alerts = answers(case).flat_map(|(file, root)| {
        // Prometheus lists alerts under its rules or alone, and Insights keeps Alertmanager's plain list.
        let rules = root.get("data.groups").items().flat_map(|group| group.key("rules").items());
        let listed = if root.is_list() { root } else { root.get("data.alerts") };
        rules.flat_map(|rule| rule.key("alerts").items()).chain(listed.items()).map(move |value| Alert { file, value })
    });
    // Watchdog always fires, to show that alerting works.
    let wanted = alerts.filter(|alert| is_wanted(alert.value) && !matches!(alert.name(), "" | "Watchdog"));
    wanted.unique_by(|alert| super::selector::pairs(alert.value.key("labels"))).collect()
}

/// Without those that are silenced or inhibited. None where alerts were not collected.
pub fn firing(case: &Case) -> Option<Vec<Alert<'_>>> {
    let is_firing = |value: Value| value.key("state").str() == "firing" || value.get("status.state").str() == "active";
    answers(case).next().map(|_| in_state(case, is_firing))
}

pub fn pending(case: &Case) -> Vec<Alert<'_>> {
    in_state(case, |value| value.key("state").str() == "pending")
}

/// Where the alerts are listed.
pub fn listing(case: &Case) -> Option<Place> {
    answers(case).next().map(|(file, root)| case.place_in(file, root))
}

impl<'a> Alert<'a> {
    pub fn name(self) -> &'a str {
        self.label("alertname")
    }

    pub fn label(self, name: &str) -> &'a str {
        self.value.key("labels").key(name).str()
    }

    /// The first of these that it has.
    pub fn annotation(self, names: &[&str]) -> Option<&'a str> {
        names.iter().map(|name| self.value.key("annotations").key(name).str()).find(|text| !text.is_empty())
    }

    pub fn summary(self) -> &'a str {
        self.annotation(&["summary", "message", "description"]).unwrap_or_default()
    }

    pub fn since(self) -> Option<Time> {
        self.value.key("activeAt").time().or(self.value.key("startsAt").time())
    }

    pub fn place(self, case: &Case) -> Place {
        case.place_in(self.file, self.value.get("labels.alertname"))
    }
}
