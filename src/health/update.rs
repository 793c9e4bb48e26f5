//! The cluster's version, its history, and how far an update has got.

use itertools::Itertools;

use super::check::{Flaw, moment};
use super::{Exam, Outcome, Part, operators, pools, readiness};
use crate::case::{Case, Kind, Object, ObjectRef, kind};
use crate::cluster::Node;
use crate::cluster::update::Update;
use crate::wording::{after, count, list, quoted};

const MACHINE_CONFIG: Kind = Kind::new("machineconfiguration.openshift.io", "MachineConfig");
const UPDATED: &str = "Updated";
const UPDATING: &str = "Updating";

pub(super) fn examine(exam: &Exam, part: &mut Part) {
    let Some(&version) = exam.case.objects(kind::CLUSTER_VERSION).first() else {
        part.unknown("update-progress", "No ClusterVersion was collected");
        return;
    };
    let history = Update::of(version);
    match history.first() {
        Some(latest) => progress(exam, part, *latest, history.get(1).map_or("", |before| before.target)),
        None => part.unknown("update-progress", "The ClusterVersion has no history").advisory(),
    }

    let failing = version.when_true("Failing").map(|it| Flaw::stated(Outcome::Fail, version, "failing", it));
    let refused = version.condition("ReleaseAccepted").filter(|it| it.is_false());
    let refused = refused.map(|it| Flaw::stated(Outcome::Fail, version, "refusing its release", it));
    let well = ("The cluster version operator reports no failure", version.cite("status.conditions"));
    part.judge("update-failing", well, failing.into_iter().chain(refused)).explained_by_why();

    let overrides = version.get("spec.overrides").items().filter(|it| it.key("unmanaged").is_true()).map(|entry| {
        let [kind, namespace, name] = ["kind", "namespace", "name"].map(|key| entry.key(key).str());
        let flaw =
            Flaw::new(exam.blocker(), ObjectRef::new(kind, namespace, name), "unmanaged", version.place_of(entry));
        flaw.because("an override in the ClusterVersion holds every update")
    });
    part.judge("overrides", ("No component is overridden", version.place()), overrides)
        .fix("Remove spec.overrides from the ClusterVersion, and let the components be reconciled.");

    readiness::examine(exam, part, version);

    let row = |(age, update): (usize, &Update)| {
        let state = match (update.state, age) {
            ("Completed", _) => "Completed",
            (_, 0) => "Under way",
            _ => "Never completed",
        };
        let took = update.completed.unwrap_or(exam.case.now()) - update.started;
        let subject = if age == 0 { version.reference() } else { ObjectRef::default() };
        part.row(
            &subject,
            update.cite("version"),
            [&update.target, &state, &moment(update.started), &moment(update.completed), &took],
        )
    };
    let rows = history.iter().enumerate().map(row).collect();
    part.table("History", "Version | State | Started | Ended | Took", rows);
}

fn progress(exam: &Exam, part: &mut Part, latest: Update, before: &str) {
    let case = exam.case;
    let operators = case
        .objects(kind::CLUSTER_OPERATOR)
        .into_iter()
        .map(|it| (it, operator_stage(it, latest.target)))
        .collect_vec();
    let nodes = case.objects(kind::NODE).into_iter().filter(|node| node.pool().is_some());
    let nodes = nodes.map(|node| (node, node_stage(case, node, latest))).collect_vec();
    let at = |stages: &[(Object, &str)], stage| stages.iter().filter(|(_, own)| *own == stage).count();
    let name = match latest.is_install {
        true => format!("The install of {}", latest.target),
        false => format!("The update{} to {}", after(" from ", before), latest.target),
    };
    let (subject, place) = (latest.cluster_version.reference(), latest.cite("state"));
    let nodes_done = format!("{} of {} updated", at(&nodes, UPDATED), count(nodes.len(), "node"));
    let (well, flaw) = match latest.completed {
        Some(end) => {
            let done = format!("{name} ended at {} after {}", end.format("%F %T"), end - latest.started);
            let is_partial = !latest.is_install && nodes.iter().any(|(node, _)| lags(case, *node, latest));
            let flaw = Flaw::new(exam.blocker(), subject, "under way", place);
            (done.clone(), is_partial.then(|| flaw.saying(format!("{done} on the control plane only: {nodes_done}"))))
        }
        None => {
            let updating = operators.iter().filter(|(_, stage)| *stage == UPDATING).map(|(it, _)| it.name());
            let tallies = [
                (!operators.is_empty())
                    .then(|| format!("{} of {} updated", at(&operators, UPDATED), count(operators.len(), "operator"))),
                Some(list(updating, 3)).filter(|names| !names.is_empty()).map(|names| format!("{names} updating")),
                (!nodes.is_empty()).then_some(nodes_done),
            ];
            let text = format!(
                "{name} has run for {}{}",
                case.now() - latest.started,
                after(": ", tallies.iter().flatten().join("; "))
            );
            (String::new(), Some(Flaw::new(exam.blocker(), subject, "under way", place).saying(text)))
        }
    };
    let is_under_way = flaw.is_some();
    part.when_well = Some(if latest.is_install { "None since install" } else { "Completed" }.to_owned());
    part.judge("update-progress", (well, place), flaw).fix("Let it finish before the next one starts.");
    if !is_under_way {
        return;
    }
    let marked = |stage: &str| if stage == UPDATED { Outcome::Pass } else { Outcome::Warn };
    let operator_row = |(operator, stage): &(Object, &str)| {
        let message = quoted(operator.when_true("Progressing").map_or("", |it| it.message));
        let mut row = part.row(
            &operator.reference(),
            operator.place(),
            [&operator.name(), stage, &operators::version(*operator), &message],
        );
        row.outcome = marked(stage);
        row
    };
    let rows = operators.iter().filter(|_| latest.completed.is_none()).map(operator_row).collect();
    part.table("Progress by operator", "Name | Stage | Version | Message", rows);
    let node_row = |(node, stage): &(Object, &str)| {
        let down = node.down().map(|_| "Not ready");
        let message = quoted(down.unwrap_or(node.machine_config("reason").str()));
        let mut row = part.row(
            &node.reference(),
            node.place(),
            [&node.name(), &node.pool_or_role(), stage, &kubelet(*node), &message],
        );
        row.outcome = if *stage == "Degraded" { Outcome::Fail } else { marked(stage) };
        row
    };
    let rows = nodes.iter().map(node_row).collect();
    part.table("Progress by node", "Name | Pool | Stage | Kubelet | Message", rows);
}

fn kubelet(node: Object<'_>) -> &str {
    node.get("status.nodeInfo.kubeletVersion").str()
}

fn operator_stage(operator: Object, target: &str) -> &'static str {
    match operators::version(operator) == target {
        true => UPDATED,
        false if operator.is("Progressing") => UPDATING,
        false => "Waiting",
    }
}

/// The release that rendered a node's current configuration, if that was collected.
fn release_of<'a>(case: &'a Case, node: Object) -> Option<&'a str> {
    let config = case.object(MACHINE_CONFIG, "", node.machine_config("currentConfig").str())?;
    crate::wording::given(config.annotation("machineconfiguration.openshift.io/release-image-version").str())
}

/// Whether a node has yet to get a release that the control plane has. A later rollout of other changes is no update.
fn lags(case: &Case, node: Object, update: Update) -> bool {
    let pool = case.object(kind::MACHINE_CONFIG_POOL, "", node.pool_or_role());
    let behind = pool.and_then(|pool| pool.condition("Updated")).filter(|updated| updated.is_false());
    let by_pool = behind.is_some_and(|behind| behind.since <= update.completed);
    release_of(case, node).map_or(by_pool, |release| release != update.target)
}

fn node_stage(case: &Case, node: Object, update: Update) -> &'static str {
    let pool = case.object(kind::MACHINE_CONFIG_POOL, "", node.pool_or_role());
    let wanted = pool.map_or(node.machine_config("desiredConfig"), |pool| pool.get("spec.configuration.name")).str();
    // Until the machine config operator has its turn, a pool still wants the configuration of the old release.
    let turn = case.object(kind::CLUSTER_OPERATOR, "", "machine-config").map(|it| operator_stage(it, update.target));
    let is_rolling = pool.is_some_and(|pool| pool.get("status.configuration.name").str() != wanted);
    let wants_new = update.completed.is_some() || turn == Some(UPDATED) || (turn == Some(UPDATING) && is_rolling);
    let is_current = node.machine_config("currentConfig").str() == wanted && wants_new;
    match node.machine_config("state").str() {
        "Degraded" | "Unreconcilable" => "Degraded",
        _ if release_of(case, node).map_or(is_current, |release| release == update.target) => UPDATED,
        _ if node.is_draining() => "Draining",
        _ if node.is_updating() => UPDATING,
        _ if pool.is_some_and(pools::is_paused) => "Paused",
        _ => "Waiting",
    }
}
