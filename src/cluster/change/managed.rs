//! What an object says of its own past: its `managedFields`, and when it was created and deleted.

use super::author::{is_controller, is_delivery_tool, is_hand_tool};
use super::field::{self, Field, ITEM_KEYS};
use super::{Change, SAME_MOMENT, Witness};
use crate::case::{Case, Object, kind};
use crate::cluster::maintenance::Maintenance;
use crate::cluster::pod::is_platform;
use crate::parse::document::Value;

/// Kinds that only programs write.
const DERIVED: [&str; 12] = [
    "Lease",
    "Endpoints",
    "EndpointSlice",
    "ControllerRevision",
    "CertificateSigningRequest",
    "APIRequestCount",
    "CSINode",
    "VolumeAttachment",
    "Image",
    "ImageStreamTag",
    "PackageManifest",
    "OAuthAccessToken",
];

pub(super) fn is_derived(kind: &str) -> bool {
    DERIVED.contains(&kind)
}

/// Whether any of its writes can have been meant, as far as its header tells. Most objects need not be parsed.
pub(super) fn may_be_meant(object: Object) -> bool {
    let is_users = !is_derived(object.kind.name) && !is_in_platform(object);
    let is_meant =
        |manager| is_hand_tool(manager) || is_delivery_tool(manager) || (is_users && !is_controller(manager));
    object.managers().any(is_meant) || (is_users && (object.deleted().is_some() || object.managers().next().is_none()))
}

/// `has_revisions` says that the pod template's history is known, which tells more exactly when that changed.
/// Without `has_echoes`, writes that nobody meant are left out.
pub(super) fn changes(case: &Case, object: Object, has_revisions: bool, has_echoes: bool) -> Vec<Change> {
    let change = |at, verb, witness, place, manager: &str| {
        let mut change = Change::new(at, object.reference(), verb, witness, place);
        change.author.with = manager.to_owned();
        change
    };
    let (mut changes, mut creators) = (Vec::new(), Vec::new());
    let mut has_managers = false;
    for entry in object.get("metadata.managedFields").items() {
        let (manager, Some(at)) = (entry.key("manager"), entry.key("time").time()) else { continue };
        let fields = || {
            let mut fields = Vec::new();
            owned("", entry.key("fieldsV1"), object.body(), &mut fields);
            fields
        };
        let has_content = ["f:spec", "f:data"].iter().any(|part| entry.key("fieldsV1").key(part).exists());
        let is_status =
            entry.key("subresource").str() == "status" || (!has_content && fields().iter().all(Field::is_bookkeeping));
        let is_meant = !is_status && is_intent(case, object, manager.str());
        has_managers = true;
        if !is_status && object.created().is_some_and(|created| at - created < SAME_MOMENT) {
            creators.push((at, !is_meant, manager.str()));
            // A second manager in the same moment made a change of its own.
            if creators.len() == 1 || !is_meant {
                continue;
            }
        }
        if !is_meant && !has_echoes {
            continue;
        }
        let mut fields = if is_status { vec![Field::possibly("status", None)] } else { fields() };
        fields.retain(|field| is_status || !field.is_bookkeeping());
        if object.kind.name == "Secret" {
            fields = fields.into_iter().map(Field::without_values).collect();
        }
        let is_in_template = |field: &Field| field.path.starts_with("spec.template");
        if has_revisions && fields.iter().any(is_in_template) {
            fields.retain(|field| !is_in_template(field));
            fields.insert(0, Field::possibly("spec.template", None));
        }
        let verb = if entry.key("operation").str() == "Apply" { "patch" } else { "update" };
        let written = change(at, verb, Witness::ManagedFields, object.place_of(manager), manager.str());
        changes.push(Change { fields, is_intent: is_meant, ..written });
    }
    if let Some(at) = object.created() {
        let creator = creators.iter().min();
        let is_meant = match creator {
            Some((_, is_echo, _)) => !is_echo,
            None if has_managers => changes.iter().any(|it| it.is_intent) && is_users_own(case, object),
            None => is_users_own(case, object),
        };
        let (manager, place) = (creator.map_or("", |(.., manager)| manager), object.cite("metadata.creationTimestamp"));
        changes.push(Change { is_intent: is_meant, ..change(at, "create", Witness::Timestamp, place, manager) });
    }
    if let Some(at) = object.delete_requested() {
        // What a namespace holds is deleted with it.
        let home = case.object(kind::NAMESPACE, "", object.namespace());
        let is_intent = is_users_own(case, object) && home.is_none_or(|namespace| namespace.deleted().is_none());
        let place = object.cite("metadata.deletionTimestamp");
        changes.push(Change { is_intent, ..change(at, "delete", Witness::Timestamp, place, "") });
    }
    changes
}

/// Whether a manager's write was meant, where no audit log names the user.
fn is_intent(case: &Case, object: Object, manager: &str) -> bool {
    let is_node = || case.object(kind::NODE, "", case.node_named(manager)).is_some();
    let is_users = || !is_controller(manager) && !is_node() && !is_platforms(object);
    is_hand_tool(manager) || (!is_derived(object.kind.name) && (is_delivery_tool(manager) || is_users()))
}

fn is_in_platform(object: Object) -> bool {
    let namespace = if object.kind == kind::NAMESPACE { object.name() } else { object.namespace() };
    // Administrators keep the platform's settings there.
    is_platform(namespace) && object.namespace() != "openshift-config"
}

fn is_platforms(object: Object) -> bool {
    is_in_platform(object)
        || object.get("metadata.ownerReferences").items().any(|owner| owner.key("controller").is_true())
}

/// A guess for an object whose writer nothing names: what no controller makes, outside the platform and its updates.
fn is_users_own(case: &Case, object: Object) -> bool {
    let is_in_every_namespace = regex::regex!(
        r"^(default|builder|deployer|kubernetes|kube-root-ca\.crt|openshift-service-ca\.crt|system:.*|.*-(token|dockercfg)-\w{5})$"
    );
    !is_derived(object.kind.name)
        && !is_platforms(object)
        && object.owner().is_none()
        && (object.kind == kind::NAMESPACE || !is_in_every_namespace.is_match(object.name()))
        && object.created().is_none_or(|at| !object.namespace().is_empty() || Maintenance::of(case).at(at).is_none())
}

/// The leaves of a set of fields, with the values that they have now. A manager owns a field until another changes it.
fn owned(path: &str, set: Value, value: Value, fields: &mut Vec<Field>) {
    let mut members = set.entries().filter(|(key, _)| *key != ".").peekable();
    if members.peek().is_none() && !path.is_empty() {
        fields.push(Field::possibly(path, field::text(&field::json(value)).as_deref()));
    }
    for (key, within) in members {
        match key.split_once(':') {
            Some(("f", name)) => owned(&field::child(path, name), within, value.key(name), fields),
            Some(("k", keys)) => {
                let keys: serde_json::Map<_, _> = serde_json::from_str(keys).unwrap_or_default();
                let is_it =
                    |item: &Value| keys.iter().all(|(key, it)| field::text(it).as_deref() == Some(item.key(key).str()));
                let name = ITEM_KEYS.iter().find_map(|key| keys.get(*key)).or(keys.values().next());
                let path = format!("{path}[{}]", name.and_then(field::text).unwrap_or_default());
                owned(&path, within, value.items().find(is_it).unwrap_or(value.key("")), fields);
            }
            Some((_, member)) => fields.push(Field::possibly(path, Some(member.trim_matches('"')))),
            None => {}
        }
    }
}
