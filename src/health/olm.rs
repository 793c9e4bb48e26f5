//! The operators that the Operator Lifecycle Manager installs, with their Subscriptions and catalogs.

use foldhash::HashMap;
use itertools::Itertools;

use super::check::Flaw;
use super::{Exam, Outcome, Part};
use crate::case::{Case, Kind, Object, kind};
use crate::cluster::release::Release;
use crate::wording::{count, none_of};

const CSV: Kind = Kind::new("operators.coreos.com", "ClusterServiceVersion");
const SUBSCRIPTION: Kind = Kind::new("operators.coreos.com", "Subscription");
const CATALOG: Kind = Kind::new("operators.coreos.com", "CatalogSource");
const STUCK: [&str; 5] =
    ["ResolutionFailed", "InstallPlanFailed", "BundleUnpackFailed", "InstallPlanMissing", "CatalogSourcesUnhealthy"];

/// OLM copies a CSV into every namespace that its operator watches.
fn originals(case: &Case) -> Vec<Object<'_>> {
    let is_copy = |csv: &Object| csv.label("olm.copiedFrom").exists() || csv.get("status.reason").str() == "Copied";
    case.objects(CSV).into_iter().filter(|csv| !is_copy(csv)).collect()
}

/// The newest OpenShift that an operator supports, and the annotation that says so.
fn maximum(csv: Object) -> Option<(Release, crate::case::Place)> {
    ["operatorframework.io/properties", "olm.properties"].into_iter().find_map(|key| {
        let annotation = csv.annotation(key);
        // The value may be a bare number, in which 4.10 must stay 4.10.
        let property = regex::regex!(r#"\{[^{}]*"olm\.maxOpenShiftVersion"[^{}]*\}"#).find(annotation.str())?;
        let value = regex::regex!(r#""value"\s*:[\s\\"]*([0-9.]+)"#).captures(property.as_str())?;
        Some((value[1].parse().ok()?, csv.place_of(annotation)))
    })
}

pub(super) fn examine(exam: &Exam, part: &mut Part) {
    let (csvs, subscriptions) = (originals(exam.case), exam.case.objects(SUBSCRIPTION));
    if let Some(first) = csvs.first() {
        let unwell = csvs.iter().filter(|csv| csv.get("status.phase").str() != "Succeeded").map(|csv| {
            let phase = csv.get("status.phase").str();
            let state = if phase.is_empty() { "without a phase".to_owned() } else { phase.to_lowercase() };
            Flaw::at(Outcome::failing_if(phase == "Failed"), *csv, &state, "status.phase")
                .because(csv.get("status.message").str())
        });
        part.when_well = Some(format!("{} installed", count(csvs.len(), "operator")));
        part.judge(
            "olm-operator-failed",
            (format!("{0} of {0} operators are installed", csvs.len()), first.place()),
            unwell,
        )
        .explained_by_why()
        .advisory();
    } else {
        part.unknown("olm-operator-failed", "No ClusterServiceVersions were collected").advisory();
    }
    limits(exam, part, &csvs);
    if let Some(first) = subscriptions.first() {
        let stuck = subscriptions.iter().filter_map(|it| {
            let failed = STUCK.iter().find_map(|name| {
                Some(Flaw::stated(Outcome::failing_if(name.ends_with("Failed")), *it, "stuck", it.when_true(name)?))
            });
            let pending = it.when_true("InstallPlanPending").filter(|pending| pending.reason == "RequiresApproval");
            failed.or(pending.map(|pending| Flaw::stated(Outcome::Warn, *it, "waiting for approval", pending)))
        });
        let well = format!("{} is stuck", none_of(subscriptions.len(), "Subscription"));
        part.judge("olm-subscription-stuck", (well, first.place()), stuck).advisory();
    }
    let catalogs = exam.case.objects(CATALOG);
    if let Some(first) = catalogs.first() {
        const STATE: &str = "status.connectionState.lastObservedState";
        let unready = catalogs.iter().filter(|it| !matches!(it.get(STATE).str(), "READY" | "IDLE" | ""));
        let unready = unready.map(|it| Flaw::at(Outcome::Warn, *it, "not ready", STATE).because(it.get(STATE).str()));
        let well = format!("{} is unreachable", none_of(catalogs.len(), "catalog"));
        part.judge("olm-catalog-unready", (well, first.place()), unready).advisory();
    }
    table(part, &csvs, &subscriptions);
}

fn limits(exam: &Exam, part: &mut Part, csvs: &[Object]) {
    const NAME: &str = "olm-max-version";
    let Some(target) = exam.minor_target() else { return };
    // OLM's own Upgradeable condition speaks for the operators that were not collected.
    let manager = exam.case.object(kind::CLUSTER_OPERATOR, "", "operator-lifecycle-manager");
    let Some(place) = csvs.first().copied().or(manager.filter(|it| it.is("Upgradeable"))).map(|it| it.place()) else {
        part.unknown(NAME, "No operator's maximum OpenShift version was collected");
        return;
    };
    let limited = csvs.iter().filter_map(|csv| {
        let (newest, place) = maximum(*csv).filter(|(newest, _)| newest.minor() < target.minor())?;
        let text = format!("{} supports OpenShift only up to {newest}", csv.reference().told());
        Some(Flaw::new(Outcome::Fail, csv.reference(), "too old", place).saying(text))
    });
    part.judge(NAME, (format!("No operator's maximum version is below {target}"), place), limited)
        .fix(format!("Update each of them to a version that supports {target}, or remove it."));
}

fn table(part: &mut Part, csvs: &[Object], subscriptions: &[Object]) {
    let mut by_csv: HashMap<_, _> =
        subscriptions.iter().map(|it| ((it.namespace(), it.get("status.installedCSV").str()), *it)).collect();
    let installed = csvs.iter().map(|csv| (*csv, by_csv.remove(&(csv.namespace(), csv.name())))).collect_vec();
    let used: foldhash::HashSet<_> = installed.iter().filter_map(|(_, it)| Some(it.as_ref()?.reference())).collect();
    let alone = subscriptions.iter().filter(|it| !used.contains(&it.reference())).map(|it| (*it, Some(*it)));
    let row = |(object, subscription): (Object, Option<Object>)| {
        let [channel, catalog, approval, state] =
            ["spec.channel", "spec.source", "spec.installPlanApproval", "status.state"]
                .map(|path| subscription.map_or("", |it| it.get(path).str()));
        let [version, phase] = ["spec.version", "status.phase"].map(|path| object.get(path).str());
        let newest = maximum(object).map(|(newest, _)| newest.to_string()).unwrap_or_default();
        let mut row = part.row(
            &object.reference(),
            object.place(),
            [&object.name(), &object.namespace(), &version, &phase, &channel, &catalog, &approval, &state, &newest],
        );
        row.outcome =
            subscription.map_or(row.outcome, |it| part.row(&it.reference(), row.place, []).outcome.max(row.outcome));
        row
    };
    let rows = installed.iter().copied().chain(alone).map(row).collect();
    part.table(
        "Operators",
        "Name | Namespace | Version | Phase | Channel | Catalog | Approval | Subscription | Up to OpenShift",
        rows,
    );
}
