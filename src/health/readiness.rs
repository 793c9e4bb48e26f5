//! Whether the cluster may go to a release: the path there, its gates and its risks, and the answer of all checks.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check::Flaw;
use super::{Exam, Outcome, Part};
use crate::case::{Kind, Object};
use crate::cluster::release::{NEWEST_KNOWN, Release};
use crate::parse::document::Value;
use crate::wording::{after, list, quoted, shell_word};

const CONFIG_MAP: Kind = Kind::new("", "ConfigMap");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Go,
    NoGo,
    Unknown,
}

impl std::fmt::Display for Answer {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(&heck::AsKebabCase(format!("{self:?}")).to_string())
    }
}

/// The answer, and the checks that keep it from being go.
pub fn answer(parts: &[Part]) -> (Answer, Vec<&'static str>) {
    let with = |outcome| {
        let checks = parts.iter().flat_map(|part| &part.checks);
        checks.filter(|check| check.is_decisive && check.outcome == outcome).map(|check| check.name).collect_vec()
    };
    let answers = [(Answer::NoGo, with(Outcome::Fail)), (Answer::Unknown, with(Outcome::Unknown))];
    answers.into_iter().find(|(_, checks)| !checks.is_empty()).unwrap_or((Answer::Go, Vec::new()))
}

pub(super) fn examine(exam: &Exam, part: &mut Part, version: Object) {
    let Some(target) = &exam.target else { return };
    let Some(current) = &exam.current else {
        part.unknown("update-path", "The ClusterVersion names no release");
        return;
    };
    path(part, version, current, target);
    if target.minor() > NEWEST_KNOWN {
        let (major, minor) = NEWEST_KNOWN;
        part.unknown(
            "release-known",
            format!("This mustread knows releases up to {major}.{minor}; read the notes of {target}"),
        );
    }
    if exam.minor_target().is_some() {
        gates(exam, part, version, current);
    }
    risks(part, version, target);
}

fn path(part: &mut Part, version: Object, current: &Release, target: &Release) {
    let ((major, minor), next) = (current.minor(), target.minor());
    let step = format!("{major}.{}", minor.saturating_add(1));
    let (flaw, fix) = if target.is_before(current) {
        (
            Some(format!("{target} is older than {current}")),
            "OpenShift cannot be rolled back. Choose a newer release.".to_owned(),
        )
    } else if next.0 == major && next.1 - minor > 1 {
        let fix = format!(
            "Update to {step} first. The control plane passes through every minor release, even between two EUS releases."
        );
        (Some(format!("From {current} to {target} skips {step}")), fix)
    } else {
        (None, String::new())
    };
    let flaw =
        flaw.map(|text| Flaw::at(Outcome::Fail, version, "off the update path", "status.desired.version").saying(text));
    if flaw.is_none() && next.0 != major {
        part.unknown("update-path", format!("No path from {current} to another major release is known"));
        return;
    }
    part.judge(
        "update-path",
        (format!("From {current} to {target} skips no minor release"), version.cite("status.desired.version")),
        flaw,
    )
    .fix(fix);
}

/// The acknowledgements that an administrator owes, and what else the ClusterVersion says against a minor update.
fn gates(exam: &Exam, part: &mut Part, version: Object, current: &Release) {
    let map = |namespace, name| exam.case.object(CONFIG_MAP, namespace, name);
    let (gates, acks) = (map("openshift-config-managed", "admin-gates"), map("openshift-config", "admin-acks"));
    let prefix = format!("ack-{}.{}-", current.minor().0, current.minor().1);
    let is_owed =
        |key: &str| key.starts_with(&prefix) && acks.is_none_or(|acks| acks.get("data").key(key).str() != "true");
    let has_acks = acks.is_some() || exam.case.was_listed(CONFIG_MAP, "openshift-config");
    let owed = gates.iter().filter(|_| has_acks).flat_map(|gates| {
        gates.get("data").entries().filter(|(key, _)| is_owed(key)).map(|(key, text)| (*gates, key, text))
    });
    let owed = owed.collect_vec();
    let held = version.conditions().filter(|it| it.name.starts_with("Upgradeable") && it.is_false()).collect_vec();
    let is_ack =
        |it: &&crate::case::Condition| it.reason == "AdminAckRequired" || it.name == "UpgradeableAdminAckRequired";
    let stated = held.iter().find(is_ack).filter(|_| owed.is_empty());
    let stated = stated.map(|it| Flaw::stated(Outcome::Fail, version, "waiting for an acknowledgement", *it));
    let flaws = owed.iter().map(|(gates, key, text)| {
        let flaw = Flaw::new(Outcome::Fail, gates.reference(), "unacknowledged", gates.place_of(*text));
        flaw.saying(format!("{key} is not acknowledged")).because(text.str())
    });
    let keys = if owed.is_empty() { vec!["GATE"] } else { owed.iter().map(|(_, key, _)| *key).collect() };
    let patch = serde_json::json!({"data": serde_json::Map::from_iter(keys.iter().map(|key| ((*key).to_owned(), "true".into())))});
    let patch = shell_word(&patch.to_string().replace('`', ""));
    let well = ("No acknowledgement is owed", gates.unwrap_or(version).place());
    part.judge("admin-ack", well, flaws.chain(stated)).fix(format!(
        "Do what the gate asks, and only then acknowledge it: `oc -n openshift-config patch cm admin-acks --type merge -p {patch}`"
    ));

    // The summary condition repeats the others, which have checks of their own.
    let is_told = part
        .checks
        .iter()
        .any(|check| matches!(check.name, "admin-ack" | "overrides") && check.outcome == Outcome::Fail);
    let other = held
        .iter()
        .find(|it| it.name == "Upgradeable")
        .filter(|it| !(is_told && matches!(it.reason, "AdminAckRequired" | "ClusterVersionOverridesSet")));
    let other = other.map(|it| Flaw::stated(Outcome::Fail, version, "not upgradeable", *it));
    part.judge(
        "version-not-upgradeable",
        ("Nothing else in the ClusterVersion holds a minor update", version.cite("status.conditions")),
        other,
    )
    .fix("Do what the Upgradeable=False message asks. Do not force the update.");
}

/// What the update service said of the target. For a minor release, one recommended patch of it is enough.
fn risks(part: &mut Part, version: Object, target: &Release) {
    let release = |value: Value| value.str().parse::<Release>().ok().filter(|release| target.covers(release));
    let is_recommended = |update: &Value| update.key("conditions").find("type", "Recommended").key("status").is_true();
    let conditional = version.get("status.conditionalUpdates").items();
    let (cleared, risky): (Vec<_>, Vec<_>) =
        conditional.filter(|it| release(it.get("release.version")).is_some()).partition(is_recommended);
    let available = version.get("status.availableUpdates").items().map(|it| it.key("version"));
    let recommended = available.chain(cleared.iter().map(|it| it.get("release.version")));
    if let Some((release, value)) = recommended.filter_map(|it| Some((release(it)?, it))).max_by(|a, b| a.0.cmp(&b.0)) {
        part.judge("update-risks", (format!("The update service recommends {release}"), version.place_of(value)), None);
    } else if let Some(update) = risky.iter().max_by_key(|it| release(it.get("release.version"))) {
        let condition = update.key("conditions").find("type", "Recommended");
        let names = list(update.key("risks").items().map(|risk| risk.key("name").str()), 5);
        let (outcome, verdict) = match condition.key("status").str() {
            "False" => (Outcome::Fail, "is not recommended for this cluster"),
            _ => (Outcome::Unknown, "has risks that the cluster could not evaluate"),
        };
        let text = format!(
            "{} {verdict}{}{}",
            update.get("release.version").str(),
            after("; its risks are ", names),
            after(": ", quoted(condition.key("message").str()))
        );
        let flaw = Flaw::new(outcome, version.reference(), "at risk", version.place_of(update.get("release.version")));
        part.judge("update-risks", ("", None), [flaw.saying(text)])
            .fix("Choose a recommended release, or read each risk before you accept it: `oc adm upgrade --include-not-recommended`");
    } else {
        let channel = version.get("spec.channel").str();
        let source = if channel.is_empty() {
            "No channel is set, so the cluster".to_owned()
        } else {
            format!("In channel {channel} the cluster")
        };
        part.unknown(
            "update-risks",
            format!("{source} was offered no update to {target}, and its risks are not known"),
        )
        .advisory();
    }
}
