//! The cluster's identity and health: what a support engineer checks first.

use itertools::Itertools;

use super::model::{Cluster, Nodes, Operators, Pods};
use crate::case::{Case, Object, kind};
use crate::cluster::Pod;
use crate::cluster::update::Update;
use crate::health::{Exam, Section, unready_nodes};
use crate::layout::source;

fn known(values: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    values.into_iter().flatten().find(|text| !text.is_empty())
}

fn text(object: Option<Object>, path: &str) -> Option<String> {
    object.map(|object| object.get(path).str().to_owned())
}

pub fn describe(case: &Case) -> Cluster {
    let first = |kind| case.unparsed_objects(kind).first().copied();
    let (version, infrastructure) = (first(kind::CLUSTER_VERSION), first(kind::INFRASTRUCTURE));
    let (nodes, operators, pods) =
        (case.objects(kind::NODE), case.objects(kind::CLUSTER_OPERATOR), case.objects(kind::POD));
    let not_ready = unready_nodes(&nodes).map(|node| node.name().to_owned()).collect_vec();
    let checked = Exam::new(case, None).part(Section::Operators);
    Cluster {
        id: known([text(version, "spec.clusterID")]),
        name: known([text(infrastructure, "status.infrastructureName")]),
        version: known([text(version, "status.desired.version")]),
        updating_from: updating_from(case),
        kubernetes_version: kubernetes_version(case, &nodes),
        platform: known([text(infrastructure, "status.platformStatus.type"), text(infrastructure, "status.platform")]),
        gathered_at: super::dated(case, case.now()),
        nodes: (!nodes.is_empty()).then(|| Nodes {
            total: nodes.len(),
            ready: nodes.len() - not_ready.len(),
            names: nodes.iter().map(|node| node.name().to_owned()).collect(),
            not_ready,
        }),
        operators: (!operators.is_empty()).then(|| Operators {
            total: operators.len(),
            degraded: checked.flawed("operator-degraded"),
            unavailable: checked.flawed("operator-unavailable"),
            progressing: checked.flawed("operator-progressing"),
        }),
        pods: (!pods.is_empty()).then(|| Pods {
            total: pods.len(),
            by_phase: pods
                .iter()
                .map(|pod| known([text(Some(*pod), "status.phase")]).unwrap_or("Unknown".to_owned()))
                .counts()
                .into_iter()
                .collect(),
            restarts: pods.iter().map(|pod| pod.restarts() as u64).fold(0, u64::saturating_add),
        }),
    }
}

fn updating_from(case: &Case) -> Option<String> {
    match Update::history(case).as_slice() {
        [running, before, ..] if running.completed.is_none() => known([Some(before.target.to_owned())]),
        _ => None,
    }
}

/// The API server's version where something states it, and else the one that most kubelets have.
fn kubernetes_version(case: &Case, nodes: &[Object]) -> Option<String> {
    let stated = case.data(source::SERVER_VERSION).flat_map(|(_, answer)| {
        ["gitVersion", "info.gitVersion"].map(|path| Some(answer.root().get(path).str().to_owned()))
    });
    let operator = case.object(kind::CLUSTER_OPERATOR, "", source::API_SERVER);
    let operand =
        operator.map(|operator| operator.get("status.versions").find("name", source::API_SERVER).key("version").str());
    let kubelets = nodes.iter().map(|node| node.get("status.nodeInfo.kubeletVersion").str()).counts();
    let commonest =
        kubelets.into_iter().max_by_key(|(version, count)| (*count, *version)).map(|(version, _)| version.to_owned());
    let version = known(stated.chain([operand.map(str::to_owned), commonest]))?;
    Some(format!("v{}", version.trim_start_matches('v').split('+').next().unwrap_or_default()))
}
