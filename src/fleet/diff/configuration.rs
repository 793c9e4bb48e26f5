//! Changes in what administrators set for the whole cluster, field by field.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{Change, side_by_side};
use crate::case::{Case, Kind, Object, kind};
use crate::cluster::machine_config;
use crate::parse::document::Value;
use crate::report::mask_secrets;
use crate::wording::{list, shorten};

/// These groups and their subgroups.
const GROUPS: [&str; 8] = [
    "config.openshift.io",
    "operator.openshift.io",
    "machineconfiguration.openshift.io",
    "security.openshift.io",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "storage.k8s.io",
];
/// Controllers write these; they are state.
const STATE_KINDS: [&str; 8] = [
    "ClusterOperator",
    "ControllerConfig",
    "MachineConfigNode",
    "CSINode",
    "CSIStorageCapacity",
    "VolumeAttachment",
    "RangeAllocation",
    "PodNetworkConnectivityCheck",
];
/// These differ between any two clusters or gathers, and say nothing.
const NOISY_KEYS: [&str; 4] = ["caBundle", "clusterID", "timeAdded", "openAPIV3Schema"];
/// Files and units of a MachineConfig can hold anything, pull secrets included.
const UNSHOWN_KEYS: [&str; 2] = ["contents", "passwd"];
const LONGEST_VALUE: usize = 300;

fn is_configuration(kind: &Kind) -> bool {
    let is_in =
        |group: &&str| kind.group.strip_suffix(group).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    GROUPS.iter().any(is_in) && !STATE_KINDS.contains(&kind.name)
}

pub fn changes(before: &Case, after: &Case, caveats: &mut Vec<String>) -> Vec<Change> {
    let kinds: BTreeSet<Kind> = before.kinds().chain(after.kinds()).filter(is_configuration).collect();
    let (mut changes, mut one_sided) = (Vec::new(), BTreeSet::new());
    // OpenShift's own settings first: they are what an administrator is most likely to have touched.
    for kind in kinds.into_iter().sorted_by_key(|kind| GROUPS.iter().position(|group| kind.group.ends_with(group))) {
        let (old, new) = (objects(before, kind), objects(after, kind));
        if !was_gathered(before, kind) || !was_gathered(after, kind) {
            one_sided.insert(format!("{}.{}", kind.name, kind.group).to_lowercase());
            continue;
        }
        for (subject, old, new) in side_by_side(&old, &new) {
            match (old, new) {
                (Some(old), Some(new)) => changes.extend(changed_fields(*old, *new, &compared_fields(*old, *new))),
                _ => changes.push(Change::new(subject, "", old.map(|_| "present"), new.map(|_| "present"))),
            }
        }
    }
    changes.extend(within_rendered_configs(before, after));
    if !one_sided.is_empty() {
        caveats.push(format!("Only one side has any {}; those were not compared.", list(one_sided, 6)));
    }
    changes
}

/// What differs on the nodes of each pool that has moved to another rendered config.
fn within_rendered_configs(before: &Case, after: &Case) -> Vec<Change> {
    fn rendered<'a>(case: &'a Case, pool: &str) -> Option<Object<'a>> {
        let pool = case.object(kind::MACHINE_CONFIG_POOL, "", pool)?;
        case.object(machine_config::KIND, "", pool.get("spec.configuration.name").str())
    }
    let of_pool = |pool: Object| {
        let (old, new) = (rendered(before, pool.name())?, rendered(after, pool.name())?);
        let subject = subject(pool);
        Some(machine_config::differences(old, new).into_iter().map(move |field| {
            let [before, after] =
                [field.before, field.after].map(|line| line.map(|line| mask_secrets(&line).into_owned()));
            let unshown = (before.is_none() && after.is_none()).then(|| "(not shown)".to_owned());
            Change::new(
                &subject,
                &format!("rendered {}", field.path.trim_matches(['[', ']'])),
                before.or(unshown.clone()),
                after.or(unshown),
            )
        }))
    };
    after.objects(kind::MACHINE_CONFIG_POOL).into_iter().filter_map(of_pool).flatten().collect()
}

/// A gather writes nothing for a kind without objects. The rest of its group shows that it looked.
fn was_gathered(case: &Case, kind: Kind) -> bool {
    case.was_listed(kind, "") || case.kinds().any(|other| other.group == kind.group)
}

fn objects<'a>(case: &'a Case, kind: Kind) -> BTreeMap<String, Object<'a>> {
    let is_rendered = |object: &Object| kind.name == "MachineConfig" && object.name().starts_with("rendered-");
    let objects = case.unparsed_objects(kind).into_iter().filter(|object| !is_rendered(object));
    objects.map(|object| (subject(object), object)).collect()
}

/// With its group, since `Network` and `DNS` are in several.
fn subject(object: Object) -> String {
    let mut reference = object.reference();
    if !object.kind.group.is_empty() {
        reference.kind = format!("{}.{}", object.kind.name, object.kind.group);
    }
    reference.to_string()
}

/// Some kinds, such as webhook configurations, have no `spec`.
fn compared_fields<'a>(old: Object<'a>, new: Object<'a>) -> Vec<&'a str> {
    if new.kind == kind::CRD {
        return vec!["spec.conversion", "spec.versions"];
    }
    let keys = old.body().entries().chain(new.body().entries()).map(|(key, _)| key);
    keys.filter(|key| !["apiVersion", "kind", "metadata", "status"].contains(key)).unique().collect()
}

pub fn changed_fields(old: Object, new: Object, fields: &[&str]) -> Vec<Change> {
    let leaves = |object: Object| {
        let mut leaves = BTreeMap::new();
        fields.iter().for_each(|field| flatten((*field).to_owned(), object.get(field), &mut leaves));
        leaves
    };
    let (subject, before, after) = (subject(new), leaves(old), leaves(new));
    side_by_side(&before, &after)
        .filter(|(_, before, after)| before != after)
        .map(|(path, before, after)| {
            let show = |value: &String| shown(path, value);
            Change::new(&subject, path, before.map(show), after.map(show))
        })
        .collect()
}

/// An item of a list goes by its name where it has one, so that adding an item does not change all that follow.
fn flatten(path: String, value: Value, leaves: &mut BTreeMap<String, String>) {
    if value.is_map() {
        for (key, value) in value.entries().filter(|(key, _)| !NOISY_KEYS.contains(key)) {
            flatten(format!("{path}.{key}"), value, leaves);
        }
    } else if value.items().any(|item| item.is_map() || item.is_list()) {
        let names = |key: &&str| value.items().map(|item| item.key(key).str()).collect_vec();
        let is_naming = |names: &Vec<&str>| !names.contains(&"") && names.iter().all_unique();
        let names = ["name", "key", "path", "source"].iter().map(names).find(is_naming).unwrap_or_default();
        for (position, item) in value.items().enumerate() {
            let label = names.get(position).map_or(position.to_string(), |name| (*name).to_owned());
            flatten(format!("{path}[{label}]"), item, leaves);
        }
    } else {
        let text = if value.is_list() { value.items().map(Value::str).join(", ") } else { value.str().to_owned() };
        leaves.extend((!text.is_empty()).then_some((path, text)));
    }
}

/// The masking looks at the key as well as the value.
fn shown(path: &str, value: &str) -> String {
    if path.split('.').any(|key| UNSHOWN_KEYS.contains(&key)) {
        return "(not shown)".to_owned();
    }
    let key = format!("{}: ", path.rsplit('.').next().unwrap_or(path));
    let masked = mask_secrets(&format!("{key}{value}")).into_owned();
    shorten(masked.strip_prefix(&key).unwrap_or("…"), LONGEST_VALUE).into_owned()
}
