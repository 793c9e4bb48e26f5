//! OpenShift's own histories: of the cluster's version, an operator's, a pool's configuration, and a static pod.

use itertools::Itertools;

use super::field::{self, Field};
use super::{Change, Witness};
use crate::case::{Case, Kind, Object, Place};
use crate::cluster::machine_config;
use crate::cluster::update::Update;
use crate::time::Time;

const CONFIG_MAP: Kind = Kind::new("", "ConfigMap");
/// The operators' kinds, and the namespaces that keep their static pods' revisions.
const STATIC_PODS: [(&str, &str); 4] = [
    ("KubeAPIServer", "openshift-kube-apiserver"),
    ("KubeControllerManager", "openshift-kube-controller-manager"),
    ("KubeScheduler", "openshift-kube-scheduler"),
    ("Etcd", "openshift-etcd"),
];

pub(super) fn has_history(kind: &str) -> bool {
    matches!(kind, "ClusterVersion" | "ClusterServiceVersion" | "MachineConfigPool")
        || STATIC_PODS.iter().any(|it| it.0 == kind)
}

pub(super) fn changes(case: &Case, object: Object) -> Vec<Change> {
    let revision = |at: Time, verb, fields, place: Place| Change {
        fields,
        is_intent: true,
        ..Change::new(at, object.reference(), verb, Witness::Revision, place)
    };
    match object.kind.name {
        "ClusterVersion" => {
            let update = |(later, earlier): (Update, Update)| {
                let version = Field::changed("spec.desiredUpdate.version", Some(earlier.target), Some(later.target));
                revision(later.started, "update", vec![version], later.cite("startedTime"))
            };
            Update::of(object).into_iter().tuple_windows().map(update).collect()
        }
        // An operator's CSV is copied into every namespace that it serves.
        "ClusterServiceVersion" if !object.label("olm.copiedFrom").exists() => {
            let replaced = Some(object.get("spec.replaces").str()).filter(|name| !name.is_empty());
            let fields = vec![Field::changed("version", replaced, Some(object.name()))];
            Vec::from_iter(object.created().map(|at| revision(at, "create", fields, object.place())))
        }
        "MachineConfigPool" => {
            let rendering = |(earlier, later): (Object, Object)| {
                let name = Field::changed("spec.configuration.name", Some(earlier.name()), Some(later.name()));
                let fields = machine_config::differences(earlier, later).into_iter().chain([name]).collect();
                Some(revision(later.created()?, "update", fields, later.place()))
            };
            machine_config::rendered_for(case, object.name())
                .into_iter()
                .tuple_windows()
                .filter_map(rendering)
                .collect()
        }
        kind => {
            let namespace = STATIC_PODS.iter().find(|(operator, _)| *operator == kind).map(|(_, namespace)| *namespace);
            let revisions = namespace.into_iter().flat_map(|namespace| static_pod_revisions(case, namespace));
            let change = |(status, fields): (Object, Vec<Field>)| {
                // Most revisions follow a rotated certificate, which nobody asked for.
                let is_intent = fields.len() > 1;
                Some(Change { is_intent, ..revision(status.created()?, "update", fields, status.place()) })
            };
            revisions.filter_map(change).collect()
        }
    }
}

/// Each revision's status, with what changed in its configuration and then its number and reason.
fn static_pod_revisions<'a>(case: &'a Case, namespace: &str) -> Vec<(Object<'a>, Vec<Field>)> {
    let configuration = |number: i64| {
        let text = case.object(CONFIG_MAP, namespace, &format!("config-{number}"))?.get("data").key("config.yaml");
        serde_json::from_str(text.str()).ok()
    };
    let revision = |status: Object<'a>| {
        let number: i64 = status.name().strip_prefix("revision-status-")?.parse().ok()?;
        let both = configuration(number.checked_sub(1)?).zip(configuration(number));
        let mut fields = both.map(|(before, after)| field::differences("config", &before, &after)).unwrap_or_default();
        let reason = crate::wording::after(", as ", status.get("data.reason").str());
        fields.push(Field::changed("revision", Some(&(number - 1).to_string()), Some(&format!("{number}{reason}"))));
        Some((status, fields))
    };
    case.objects_in(CONFIG_MAP, namespace).into_iter().filter_map(revision).collect()
}
