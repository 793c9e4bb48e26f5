//! The names by which `oc` knows a kind: plural, singular or short, in any letter case, with or without its group.

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::case::{Case, Kind, Object, kind};
use crate::cluster::api::built_in_kinds;
use crate::query::miss::suggestion;
use crate::wording::plural;

/// What `oc get all` lists.
pub const ALL: &str = "pod,rc,svc,ds,deploy,rs,sts,hpa,cronjob,job,dc,bc,build,is,route";

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub kind: String,
    pub group: String,
    pub plural: String,
    pub is_namespaced: bool,
    other_names: Vec<String>,
}

impl Resource {
    pub fn kind(&self) -> Kind<'_> {
        Kind::new(&self.group, &self.kind)
    }

    pub fn singular(&self) -> String {
        self.kind.to_lowercase()
    }

    /// `deployment.apps` for `deployment`.
    pub fn with_group(&self, name: &str) -> String {
        if self.group.is_empty() { name.to_owned() } else { format!("{name}.{}", self.group) }
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        [self.plural.clone(), self.singular()].into_iter().chain(self.other_names.iter().cloned())
    }

    /// `typed` is in lower case. It may add a version, and the group or its first labels.
    fn answers_to(&self, typed: &str) -> bool {
        let (name, qualifier) = typed.split_once('.').unwrap_or((typed, ""));
        let (version, after_version) = qualifier.split_once('.').unwrap_or((qualifier, ""));
        let is_version = matches!(version.as_bytes(), [b'v', b'0'..=b'9', ..]);
        let group = if is_version { after_version } else { qualifier };
        let in_group = group.is_empty()
            || self.group.strip_prefix(group).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            || (self.group.is_empty() && (group == "core" || (group == "events.k8s.io" && self.kind == "Event")));
        in_group && self.names().any(|own| own == name)
    }
}

fn listed() -> impl Iterator<Item = Resource> {
    built_in_kinds().filter_map(|mut words| {
        let (kind, group, plural, scope) = words.next_tuple()?;
        Some(Resource {
            kind: kind.to_owned(),
            group: group.trim_start_matches('-').to_owned(),
            plural: plural.to_owned(),
            is_namespaced: scope == "namespaced",
            other_names: words.map(str::to_owned).collect(),
        })
    })
}

pub fn is_built_in(typed: &str) -> bool {
    listed().any(|resource| resource.answers_to(&typed.to_lowercase()))
}

fn built_in(case: &Case) -> impl Iterator<Item = Resource> {
    listed().map(|resource| {
        // Up to Kubernetes 1.15 workloads and Ingresses may be gathered from the group that they started in.
        let groups = case.kinds_named(&resource.kind).map(|kind| kind.group).collect_vec();
        let is_old = !groups.contains(&&*resource.group) && groups.contains(&"extensions");
        if is_old { Resource { group: "extensions".to_owned(), ..resource } } else { resource }
    })
}

/// Every kind of which the case has objects.
pub fn collected(case: &Case) -> Vec<Resource> {
    let all = built_in(case).chain(case.objects(kind::CRD).into_iter().map(defined_by)).chain(gathered(case, |_| true));
    let all = all.unique_by(|resource| (resource.group.clone(), resource.kind.clone()));
    all.filter(|resource| !case.unparsed_objects(resource.kind()).is_empty()).collect()
}

fn defined_by(crd: Object) -> Resource {
    let names = crd.get("spec.names");
    let others = names.key("shortNames").items().chain([names.key("singular")]);
    Resource {
        kind: names.key("kind").str().to_owned(),
        group: crd.get("spec.group").str().to_owned(),
        plural: names.key("plural").str().to_owned(),
        is_namespaced: crd.get("spec.scope").str() != "Cluster",
        other_names: others.map(|name| name.str().to_owned()).filter(|name| !name.is_empty()).collect(),
    }
}

/// The kinds of the gathered objects that `keep` picks, with the plural that convention gives them.
fn gathered(case: &Case, keep: impl Fn(&Resource) -> bool) -> Vec<Resource> {
    let kinds = case.indexes().iter().flat_map(|index| &index.catalog.kinds);
    let guessed = kinds.map(|table| Resource {
        kind: table.kind.clone(),
        group: table.group.clone(),
        plural: plural(&table.kind.to_lowercase()),
        is_namespaced: false,
        other_names: Vec::new(),
    });
    let scoped = |resource: Resource| {
        let is_namespaced = case.unparsed_objects(resource.kind()).iter().any(|object| !object.namespace().is_empty());
        Resource { is_namespaced, ..resource }
    };
    guessed.filter(keep).map(scoped).collect()
}

/// The resources that a word can mean, the one that `oc` would pick first. There is at least one.
pub fn named(case: &Case, typed: &str) -> Result<Vec<Resource>> {
    let lower = typed.to_lowercase();
    let answers = |resource: &Resource| resource.answers_to(&lower);
    let crds = || case.objects(kind::CRD).into_iter().map(defined_by);
    let known = built_in(case).filter(answers).collect_vec();
    // CRDs are large, so they are parsed only when nothing else answers.
    let mut others = if known.is_empty() { crds().filter(answers).collect_vec() } else { Vec::new() };
    others.extend(gathered(case, answers));
    others.sort_by_key(|resource| (resource.group != "config.openshift.io", resource.group.clone()));
    let all = known.into_iter().chain(others).unique_by(|resource| (resource.group.clone(), resource.kind.clone()));
    let all = all.collect_vec();
    if all.is_empty() {
        let every = built_in(case).chain(crds()).chain(gathered(case, |_| true)).collect_vec();
        let nearest = suggestion(lower.split('.').next().unwrap_or_default(), every.iter().flat_map(Resource::names));
        bail!("{typed}: no such kind is built in or was collected{nearest}");
    }
    Ok(all)
}
